import pytest

from permutext.errors import InputError, SettingError
from permutext.evaluation import read_test

PAIRS = [["cat", "dog"], ["sun", "moon"], ["car", "x-ray"]]
QUESTIONS = [["quick", "fast", "green", "heavy", "late"], ["big", "large", "wet", "old", "red"]]
ANALOGIES = [["man", "king", "woman", "queen"], ["go", "went", "see", "saw"]]


@pytest.fixture
def read_content(tmp_path):
    def write_and_read(text, **options):
        (tmp_path / "test.txt").write_bytes(text.encode(options.get("encoding", "utf-8")))
        return read_test(tmp_path / "test.txt", **options)

    return write_and_read


def format_ratings(head, row):
    values = zip(PAIRS, (7.5, 6, 0.25), strict=True)
    return head + "".join(
        row.format(a=a, b=b, x=x, i=i, comma=str(x).replace(".", ","))
        for i, ((a, b), x) in enumerate(values)
    )


@pytest.mark.parametrize(
    ("head", "row"),
    [
        ("", "{a}\t{b}\t{x}\n"),
        ("", "{a}  {b} {x} \r\n\r\n"),
        ("", "{a} | {b} | {x}\n"),
        ("", "{a}-n {b}-j {x}\n"),
        ("", "{a}_NOUN,{b}_VERB,{x}\n"),
        ("", "{a}\tN\t{b}\tV\t{x}\n"),
        ("", "{a}\t{b}\tV\t{x}\tSYNONYMS\n"),
        ("", "{x} {a} {b}\n"),
        ("", "{i} {a} {b} {x}\n"),
        ("", "{a}\t{b}\t{x}\t0\t9\t4\n"),
        ("", "{a} {b} {x}\n# a remark on 3 words\n"),
        ("\ufeffWord 1,Word 2,Human (mean)\r\n", "{a},{b},{x}\r\n"),
        ("Word 1 Word 2 Human (mean)\n", "{a} {b} {x}\n"),
        ("Wort A;Wort B;Wert\n", "{a};{b};{comma}\n"),
        ("Our ratings,,\n,,\nleft,right,value\n", "{a},{b},{x}\n"),
        ("Ratings from our second study\n\n", "{a} {b} {x}\n"),
        ("# Ratings\n# Word 1\tWord 2\tSD\tMean\n", "{a}\t{b}\t1.{i}\t{x}\n"),
        (",word1,word2,similarity\n", "{i},{a},{b},{x}\n"),
        (",0,1,2\n", "{i},{a},{b},{x}\n"),
        ('"word1" "word2" "score"\n', '"{i}" "{a}" "{b}" {x}\n'),
        ("word1\tword2\tPOS\tconc(w1)\tSimLex999\tSD(SimLex)\n", "{a}\t{b}\tA\t2.{i}\t{x}\t1\n"),
        ("rating,source,word2,word1,notes\n", "{x},web,{b},{a},\n"),
        ("Word 1\tWord 2\tHuman (mean)\t1\t2\t\n", "{a}\t{b}\t{x}\t3\t4\t\n"),
    ],
)
def test_ratings_parse_in_every_saved_form(read_content, head, row):
    test = read_content(format_ratings(head, row))
    assert (test.kind, test.items, test.ratings) == ("ratings", PAIRS, [7.5, 6, 0.25])


@pytest.mark.parametrize(
    "pairs",
    [
        [["vitamin-a", "vitamin-c"], ["x-ray", "run-down"]],
        [["nan", "infinity"], ["null", "none"]],
        [["word", "question"], ["answer", "score"], ["cat", "dog"]],
        [["w1", "w2"], ["w3", "w4"]],
        [["a", "b"], ["c", "d"]],
        [["#love", "#hate"], ["#cats", "dogs"]],
        [["new york", "city"], ["1990", "year"], ["cat", "dog"], ["sun", "moon"], ["up", "down"]],
    ],
)
def test_unusual_words_are_unchanged(read_content, pairs):
    assert (
        read_content("".join(f"{a}\t{b}\t{i}\n" for i, (a, b) in enumerate(pairs))).items == pairs
    )


@pytest.mark.parametrize(
    "text",
    [
        "quick | fast | green | heavy | late\r\nbig | large | wet | old | red\r\n",
        "quick fast green heavy late\nbig large wet old red",
        "1. quick fast green heavy late\n2. big large wet old red",
        "quick,fast,green,fast,heavy,late\nbig,large,wet,old,red,large",
        "question,answer,0,1,2,3\nquick,fast,green,fast,heavy,late\nbig,large,wet,old,red,Large",
        ",question,answer,0,1,2,3\n0,quick,fast,green,fast,heavy,late\n1,big,large,wet,old,red,large",
        "Test\nstem;answer;foil1;foil2;foil3;notes\nquick;fast;green;heavy;late;\n"
        "big;large;wet;old;red;easy",
        "stem,choice1,choice2,choice3,choice4\nquick,fast,green,heavy,late\nbig,large,wet,old,red",
        "word,A,B,C,D,answer\nquick,green,fast,heavy,late,B\nbig,wet,old,red,large,d",
        "question,0,1,2,3,answer\nquick,green,fast,heavy,late,1\nbig,wet,old,red,large,3",
    ],
)
def test_synonym_questions_parse_in_every_saved_form(read_content, text):
    test = read_content(text)
    assert (test.kind, test.items) == ("synonyms", QUESTIONS)


@pytest.mark.parametrize(
    ("text", "sections"),
    [
        ("man king woman queen\ngo went see saw\n", ()),
        ("man\tking\twoman\tqueen\r\ngo\twent\tsee\tsaw\r\n", ()),
        ("a,b,c,d\nman,king,woman,queen\ngo,went,see,saw\n", ()),
        ("word4,word3,word2,word1\nqueen,woman,king,man\nsaw,see,went,go\n", ()),
        (": royal\nman king woman queen\n: past tense\ngo went see saw\n", ["royal", "past tense"]),
        (": royal\nman\tking\twoman\tqueen\n: past\ngo\twent\tsee\tsaw\n", ["royal", "past"]),
        ("section,a,b,c,d\nroyal,man,king,woman,queen\npast,go,went,see,saw\n", ["royal", "past"]),
    ],
)
def test_analogies_parse_in_every_saved_form(read_content, text, sections):
    test = read_content(text)
    assert (test.kind, test.items, test.sections) == ("analogies", ANALOGIES, sections)


@pytest.mark.parametrize(
    "text",
    [
        "question answer problem solution\ngo went see saw",
        "big large wet old red\ntype category key green late\nsad blue wet old red",
        "w1 w2 w3 w4\nw5 w6 w7 w8",
        "stem stalk leaf root bud\nbig large wet old red",
        "stem stalk leaf root bud\nbig large wet old red thin",
    ],
)
def test_a_row_of_words_is_not_a_header(read_content, text):
    assert read_content(text).items == [line.split() for line in text.splitlines()]


@pytest.mark.parametrize("head", ["", "word1\tword2\tscore\n"])
@pytest.mark.parametrize("value", ["", "NaN", "n/a", "inf", "#DIV/0!", "about 6.5", "6.5?"])
@pytest.mark.parametrize("position", [0, 2])
def test_a_malformed_rating_is_never_skipped(read_content, head, value, position):
    rows = [f"cat\tdog{i}\t{value if i == position else i + 0.5}\n" for i in range(8)]
    with pytest.raises(InputError, match=f"line {position + 1 + bool(head)}:"):
        read_content(head + "".join(rows))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no test items"),
        ("cat dog\nsun moon\n", "no test items"),
        ("word1,word2,score\n", "no test items"),
        ("cat dog pet\nsun moon sky\n", "no column of ratings"),
        ("1 cat dog\n2 sun moon\n", "no column of ratings"),
        ("cat dog 1.5 2\nsun moon 2.5 3\n", "column 3, 4.*--score-column"),
        ("w1,w2,similarity,relatedness\ncat,dog,1,2\n", "'similarity'.*'relatedness'"),
        ("word1,word2,score\ncat,dog,7,5\nsun,moon,6\nup,down,2\n", "line 2.*decimal comma"),
        ("left,right,value\ncat,dog,\nsun,moon,6\nup,down,2\n", "line 2.*and a rating"),
        ("cat,dog,7,5\nsun,moon,6\nup,down,2\n", "line 1.*decimal comma"),
        ("go went see saw\nman king woman\ngo went be was\n", "line 2.*four words"),
        ("go went see saw\nbig large wet old red\ngo went be was\n", "line 2.*four words"),
        ("big large wet old red\ngo went be was\nbig large wet old red\n", "line 2.*distractors"),
        ("quick green fast heavy late 2\nbig wet old red large 4\n", "Add a header"),
        ("quick green fast heavy late B\nbig wet old red large D\n", "Add a header"),
        ("quick green fast heavy late fast\nbig wet old red large large\n", "Add a header"),
        ("stem,answer,0,1\nbig,large,large,wet\nquick,fsat,late,fast\n", "line 3.*not among"),
        ("stem,0,1,answer\nbig,large,wet,1\nquick,late,fast,2\n", "line 3.*heading of a choice"),
        ("stem,answer,0,1\n,large,large,wet\n", "line 2"),
        ("past go went see saw\n" * 4, "--kind"),
    ],
)
def test_an_ambiguous_file_is_rejected_with_the_cause(read_content, text, message):
    with pytest.raises(InputError, match=message):
        read_content(text)


@pytest.mark.parametrize("column", ["relatedness", "Relatedness", 4, "4"])
def test_the_score_column_can_be_selected(read_content, column):
    text = "word1,word2,similarity,relatedness\ncat,dog,1,2\nsun,moon,3,4\n"
    assert read_content(text, score_column=column).ratings == [2, 4]


@pytest.mark.parametrize("column", ["nope", 0, 9, 1])
def test_a_wrong_score_column_is_rejected(read_content, column):
    with pytest.raises(InputError):
        read_content("word1,word2,score\ncat,dog,1\n", score_column=column)


@pytest.mark.parametrize(
    ("text", "sections"),
    [
        (",type,word1,word2,word3,target\n0,0,{}\n1,1,{}\n", ["0", "1"]),
        ("word1,word2,word3,word4,label\n{},1\n{},1\n", ["1", "1"]),
        ("label,word1,word2,word3,word4\nroyal,{}\npast,{}\n", ["royal", "past"]),
        ("id,a,b,c,d\n7,{}\n9,{}\n", ()),
    ],
)
def test_analogies_with_a_label_column_are_not_ratings(read_content, text, sections):
    test = read_content(text.format(*map(",".join, ANALOGIES)))
    assert (test.kind, test.items, test.sections) == ("analogies", ANALOGIES, sections)


@pytest.mark.parametrize("head", ["", "word1,word2,word3,word4,difficulty\n"])
def test_four_words_and_an_unnamed_number_require_the_kind(read_content, head):
    text = head + "".join(f"{','.join(item)},2.5\n" for item in ANALOGIES)
    with pytest.raises(InputError, match="--kind"):
        read_content(text)
    assert read_content(text, kind="analogies").items == ANALOGIES


def test_an_empty_row_with_a_row_number_is_skipped(read_content):
    test = read_content(format_ratings(",word1,word2,similarity\n", "{i},{a},{b},{x}\n") + "3,,,\n")
    assert test.items == PAIRS


@pytest.mark.parametrize(
    "text",
    [
        "cat\t4.5\nice cream\t2\n",
        "Norms of 2020\nWord;Concreteness\ncat;4,5\nidea;NA\nice cream;2\n",
        "word,value\ncat,4.5\nice cream,2\nTotal,6.5\n",
        ",word,value\n0,cat,4.5\n1,ice cream,2\n",
        "Word,Mean,SD,Dom_Pos\ncat,4.5,1.1,Noun\nice cream,2,0.3,Noun\n",
    ],
)
def test_norms_parse_in_every_saved_form(read_content, text):
    test = read_content(text)
    assert (test.kind, test.items, test.ratings) == ("norms", [["cat"], ["ice cream"]], [4.5, 2])


@pytest.mark.parametrize(
    ("head", "row"),
    [
        ("", "{word} {category}\n"),
        ("", "{category}\t{word}\n"),
        ("Word;Category\n", "{word};{category}\n"),
        (",category,word\n9,pet,\n", "{index},{category},{word}\n"),
    ],
)
def test_categories_parse_in_every_saved_form(read_content, head, row):
    words, categories = ["cat", "dog", "sun", "moon"], ["pet", "pet", "sky", "sky"]
    rows = [row.format(index=i, word=words[i], category=categories[i]) for i in range(4)]
    test = read_content(head + "".join(rows))
    assert (test.kind, test.categories) == ("categories", categories)
    assert test.items == [[word] for word in words]


def test_an_unrecognized_header_is_not_a_category(read_content):
    with pytest.raises(InputError, match=r"line 1.*may be a header"):
        read_content("Wort,Art\n" + "".join(f"wort{i},{'xy'[i % 2]}\n" for i in range(8)))


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("CUE,TARGET,#G,FSG,BSG\ncat,pet,9,.1,.9\ncat,dog,9,.6,.1\nsun,moon,9,.5,.2\n", None),
        ("cue,response\ncat,dog\ncat,pet\nsun,moon\n", None),
        ("sun moon 0.5\ncat pet 0.3\ncat dog 0.3\n", "associations"),
    ],
)
def test_associations_keep_the_strongest_response_of_each_cue(read_content, text, kind):
    test = read_content(text, kind=kind)
    assert (test.kind, test.items) == ("associations", [["cat", "dog"], ["sun", "moon"]])
    assert test.candidates == ["dog", "moon", "pet"]


def test_the_kind_can_be_selected(read_content):
    assert read_content("big large wet old\n", kind="synonyms").kind == "synonyms"
    assert read_content("past go went see saw\n" * 4, kind="analogies").sections == ["past"] * 4
    with pytest.raises(SettingError, match="kind must be"):
        read_content("big large wet old\n", kind="toefl")


def test_the_encoding_can_be_selected(read_content):
    assert read_content("café thé 3\n", encoding="cp1252").items == [["café", "thé"]]


def test_a_workbook_is_read(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in [["Study 2"], [], ["word1", "word2", "score"], ["cat", "dog", 7.5]]:
        book.active.append(row)
    book.save(tmp_path / "ratings.xlsx")
    assert read_test(tmp_path / "ratings.xlsx").ratings == [7.5]


TWINS = {
    "EN-MC-30.txt": "mc30",
    "EN-MEN-TR-3k.txt": "men3000",
    "EN-RG-65.txt": "rg65",
    "EN-RW-STANFORD.txt": "rw2034",
    "EN-SIMLEX-999.txt": "simlex999",
    "EN-WS-353-ALL.txt": "ws353",
    "EN-WS-353-REL.txt": "ws353-rel",
    "EN-WS-353-SIM.txt": "ws353-sim",
    "MEN_dataset_lemma_form.all": "men3000",
    "SimLex-999.txt": "simlex999",
    "combined.csv": "ws353",
    "men.csv": "men3000",
    "questions-words.txt": "google-analogies",
    "rw-all.csv": "rw2034",
    "wordsim353.tsv": "ws353",
}


@pytest.mark.parametrize(("published", "clean"), TWINS.items())
def test_published_files_read_as_their_clean_twins(data, published, clean):
    def read_sorted(path):
        test = read_test(data / path)
        return test.kind, sorted(zip(test.items, test.ratings or test.sections, strict=True))

    assert read_sorted(f"ratings-as-published/{published}") == read_sorted(f"ratings/{clean}.tsv")
