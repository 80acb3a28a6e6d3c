import random
import textwrap

import pytest
from format_writers import SENTENCES, write_wrapped

import permutext as pt
from permutext.corpus import wrapping
from permutext.corpus.ranges import BLANK_LINE, LINE_END, can_split_at, get_split_pattern

SHUFFLED = random.Random(0).choices(SENTENCES, k=60)
PARAGRAPHS = [" ".join(SHUFFLED[start : start + 4]) for start in range(0, 60, 4)]
UNPUNCTUATED = [sentence[:-1].lower() for sentence in SHUFFLED]


def tokenize_lines(lines):
    return list(map(" ".join, pt.Tokenizer(wrapped=False).sentences("\n".join(lines))))


@pytest.mark.parametrize("width", [30, 55, 72, 120])
@pytest.mark.parametrize("separator", ["\n\n", "\n"])
def test_wrapped_text_equals_unwrapped_text(read_sentences, width, separator):
    paragraphs = ["The reef", *PARAGRAPHS[:7], "A short heading", *PARAGRAPHS[7:]]
    text = separator.join(textwrap.fill(paragraph, width) for paragraph in paragraphs)
    assert read_sentences("a.txt", text) == tokenize_lines(paragraphs)
    assert list(map(" ".join, pt.Tokenizer().sentences(text))) == tokenize_lines(paragraphs)


def test_verse_among_wrapped_prose_is_read_as_with_the_option(read_sentences):
    verse = "  The lamp was lit,\n  The fog came in,"
    text = "\n\n".join(f"{textwrap.fill(paragraph, 70)}\n\n{verse}" for paragraph in PARAGRAPHS)
    assert read_sentences("a.txt", text) == read_sentences(
        "a.txt", text, pt.Tokenizer(wrapped=True)
    )


def test_chinese_lines_are_joined_without_a_space(read_sentences):
    paragraph = "灯塔的看守人在大雾到来之前点亮了灯。她的弟弟划着小船给码头送去面包。" * 4
    text = "\n\n".join([textwrap.fill(paragraph, 30)] * 3)
    assert read_sentences("a.txt", text) == tokenize_lines([paragraph] * 3)


@pytest.mark.parametrize(
    "lines",
    [
        SHUFFLED,
        UNPUNCTUATED,
        [sentence[:-1] for sentence in SHUFFLED],
        [
            f"{'ann' if n % 3 else 'bob'}: {text}{'.' * (n % 4 == 0)}"
            for n, text in enumerate(UNPUNCTUATED)
        ],
        [
            f"Jan  8 10:00:{n:02} host cron[{n + 100}]: Job done. Sleeping for a while"
            for n in range(60)
        ],
        [f"And all the ships that sailed beyond the bay{',;.'[n % 3]}" for n in range(60)],
        [" ".join(f"w{(row * 7 + column) % 90 + 10}" for column in range(15)) for row in range(60)],
    ],
    ids=["sentences", "lowercase", "no periods", "chat", "log", "verse", "ids"],
)
def test_text_with_a_unit_on_each_line_is_not_joined(read_sentences, lines):
    assert read_sentences("a.txt", "\n".join(lines)) == tokenize_lines(lines)


def test_source_files_are_not_unwrapped(read_sentences):
    text = write_wrapped(SHUFFLED)
    assert read_sentences("module.py", text) == tokenize_lines([text])


def test_wrapped_text_without_punctuation_needs_the_option(read_sentences):
    text = textwrap.fill(" ".join(UNPUNCTUATED), 70)
    with pytest.raises(pt.InputError, match=r"a\.txt may be hard-wrapped.*--wrapped.*--no-wrapped"):
        read_sentences("a.txt", text)
    assert len(read_sentences("a.txt", text, pt.Tokenizer(wrapped=True))) == 1
    assert read_sentences("a.txt", text, pt.Tokenizer(wrapped=False)) == tokenize_lines([text])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the govern-\nment and the commit-\n  tee", "the government and the committee"),
        ("die Regie-\r\nrung und Ein-\r\nund Ausgang", "die regierung und ein und ausgang"),
        ("a govern\xad\nment", "a government"),
        ("a govern-\nment of Austria-\nHungary", "a government of austria hungary"),
        ("a govern-\nment, a well-\nknown one", "a government a well known one"),
        ("a sea-wall, a sea-\nwall, a wall, a wa-\nll", "a sea wall a sea wall a wall a wall"),
        ("a sea-wall, a sea-\nwall, a tide-\nmark", "a sea wall a sea wall a tide mark"),
        ("from 1990-\n1995 -\nthen", "from 1990 1995 then"),
    ],
)
def test_hyphens_at_line_ends(read_sentences, text, expected):
    assert read_sentences("a.txt", text, pt.Tokenizer(wrapped=True)) == [expected]


def test_rules_1_never_joins_hyphenated_words(read_sentences):
    tokenizer = pt.Tokenizer(wrapped=True, rules=1)
    assert read_sentences("a.txt", "the govern-\nment", tokenizer) == ["the govern ment"]


def test_a_very_long_line_is_streamed(monkeypatch):
    monkeypatch.setattr(wrapping, "_MAX_BUFFERED_LENGTH", 2000)
    text = "first\n" + "word " * 2000 + "govern-\nment\n\nlast"
    unwrapper = wrapping.Unwrapper(wrapping.LineLayout().is_soft_break, text)
    blocks = list(
        unwrapper.unwrap_blocks(text[start : start + 99] for start in range(0, len(text), 99))
    )
    assert "".join(blocks) == "first " + "word " * 2000 + "government\n\nlast"
    assert max(map(len, blocks)) < 2000


def test_a_wrapped_file_is_split_only_between_paragraphs(tmp_path):
    text = write_wrapped(SHUFFLED).encode()
    (tmp_path / "a.txt").write_bytes(text)
    corpus = pt.read(tmp_path / "a.txt")
    (file,), arguments = corpus.files, (corpus.options, pt.Tokenizer(), LINE_END)
    assert get_split_pattern(file, *arguments) == BLANK_LINE
    assert not can_split_at(file, text.index(b"\n", 1000) + 1, *arguments)
    offset = text.index(b"\n\n", 1000) + 2
    assert can_split_at(file, offset, *arguments)
    ranges = [file._replace(stop=offset), file._replace(start=offset)]
    assert list(corpus.with_files(ranges)) == list(corpus)


def test_verse_with_lowercase_lines_is_not_joined(read_sentences):
    stanza = [
        "The keeper climbs the winding stair at dusk,",
        "and trims the wick, and wipes the glass,",
        "while far below the grey boats turn for home",
        "across the bar where gulls have gone,",
        "and all the harbour waits to see the light.",
    ]
    text = "\n\n".join(["\n".join(stanza)] * 4)
    assert read_sentences("a.txt", text) == tokenize_lines(stanza * 4)


@pytest.mark.parametrize("width", [36, 45, 60])
def test_one_short_paragraph_that_fills_a_width_is_joined(read_sentences, width):
    text = "The keeper of the northern lighthouse climbed the stair at dusk and trimmed the wick."
    assert read_sentences("a.txt", textwrap.fill(text, width)) == tokenize_lines([text])


def test_a_rare_final_hyphen_belongs_to_a_compound(read_sentences):
    paragraphs = [textwrap.fill(paragraph, 60) for paragraph in PARAGRAPHS[:8]]
    text = "\n\n".join([*paragraphs, "The reef is home to some egg-\nlaying fish."])
    assert read_sentences("a.txt", text)[-1] == "the reef is home to some egg laying fish"
