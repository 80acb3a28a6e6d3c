"""Vertical files, tagged text and the placeholders of extractors."""

import pytest

import permutext as pt


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<s>\nOne\nword\n<g/>\n's\n</s>\n<s>\nTwo\n</s>\n", ["one word's", "two"]),
        ("The\tDT\tthe\nlamp\tNN\tlamp\n.\tSENT\t.\nIt\tPP\tit\n", ["the lamp", "it"]),
        ("word\tpos\nThe\tDT\nlamp\tNN\nshone\tVBD\n", ["the lamp shone"]),
        ("# id: 4\nThe\tDT\n<\tSYM\nlamp\tNN\n\n# text = Go\nGo\tVB\n", ["the lamp", "go"]),
        (
            "#begin document (a); part 0\n"
            + "".join(
                f"a  0  {n}  {word}  NN{'S' * n}  *\n"
                for n, word in enumerate(["one", "two", "three"])
            )
            + "\n#end document\n",
            ["one two three"],
        ),
        ("1\tDogs\t_\tNN\t_\t_\t0\tx\t_\t_\n2\t,\t_\t,\t_\t_\t1\tp\t_\t_\n", ["dogs"]),
        ("The/at-tl 1/2/cd mile/nn ran/vbd ./.\n", ["the 1 2 mile ran"]),
        ("The|DT lamp|NN shone|VBD .|.\n", ["the lamp shone"]),
        ("The|DT|the lamps|NNS|lamp shone|VBD|shine\n", ["the lamps shone"]),
        ("Gary|IN\nOmaha|NE\nBowie|MD\n", ["gary in", "omaha ne", "bowie md"]),
        ("Gary\tIN\nOmaha\tNE\nBowie\tMD\n", ["gary in", "omaha ne", "bowie md"]),
        ("Gary IN\nOmaha NE\nBowie MD\n", ["gary in", "omaha ne", "bowie md"]),
        ("New_York_NP1 is_VBZ big_JJ ._.\n", ["new_york is big"]),
        ("我们/r  点亮/v  灯塔/n  。/w\n", ["我们 点亮 灯塔"]),
        (
            "======\n\n[ The/DT lamp/NN ]\nshone/VBD \n\n[ all/DT night/NN ]\n./. \n",
            ["the lamp shone all night"],
        ),
        ("the lamp shone __label__1\nall night __label__0\n", ["the lamp shone", "all night"]),
        (
            '<doc id="1" title="T">\nT\nSo formula_1 holds in codice_22 too\n</doc>\n',
            ["so holds in too"],
        ),
    ],
)
def test_only_the_words_are_read(read_sentences, text, expected):
    assert read_sentences("data", text) == expected


def test_rules_1_keeps_placeholders_and_other_treebanks_punctuation(read_sentences):
    rules_1 = pt.Tokenizer(rules=1)
    article = '<doc id="1" title="T">\nT\nSo formula_1 holds\n</doc>\n'
    assert read_sentences("wiki_00", article, rules_1) == ["so formula_1 holds"]
    treebank = "1\tDogs\t_\tNN\t_\t_\t0\tx\t_\t_\n2\t,\t_\t,\t_\t_\t1\tp\t_\t_\n"
    assert read_sentences("data", treebank, rules_1) == ["dogs ,"]


def test_each_text_of_a_vertical_file_is_a_document(tmp_path):
    sentence = "<p>\n<s>\nThe\tDT\nlamp\tNN\n</s>\n</p>\n"
    (tmp_path / "a.vrt").write_text(
        f"<text>\n{sentence * 2}</text>\n<text id='2'>\n{sentence}</text>\n"
    )
    documents = [list(map(str.strip, text.split("\n"))) for text in pt.read(tmp_path / "a.vrt")]
    assert documents == [["The lamp", "The lamp"], ["The lamp"]]


def test_concatenated_gutenberg_books_are_all_read(read_sentences):
    book = (
        "A\nby Anon\n\n***START OF THE PROJECT GUTENBERG EBOOK A***\n{}\n"
        "***END OF THE PROJECT GUTENBERG EBOOK A***\n\nLicence.\n\n"
    )
    assert read_sentences("a.txt", book.format("One.") + book.format("Two.")) == ["one", "two"]


@pytest.mark.parametrize("separator", [". ", ") ", " "])
def test_consecutive_numbers_before_many_sentences_are_not_words(read_sentences, separator):
    lines = [f"{number}{separator}The lamp shone.\n" for number in range(1, 31)]
    assert read_sentences("a.txt", "".join(lines)) == ["the lamp shone"] * 30
    assert read_sentences("a.txt", "".join(lines[:5]))[0].startswith("1")


@pytest.mark.parametrize(
    "text",
    [
        "# id 1\nThe _ _ O\nlamp _ _ B-X\nshone _ _ O\n",
        '<doc id="1" url="u" title="T">\nT\nSection::::The BULLET::::- lamp shone\n</doc>\n',
        "Title: A * B\n\n*** START OF THE PROJECT GUTENBERG EBOOK 1 ***\nThe lamp shone\n",
    ],
)
def test_comments_markers_and_headers_are_not_words(read_sentences, text):
    assert read_sentences("a.txt", text) == ["the lamp shone"]
