import random

import pytest

import permutext as pt

_rng = random.Random(0)
WORDS = ["a", "sailor", "found", "the", "ladder", "before", "storm", "near", "and/or", "baker"]
SENTENCES = [" ".join(_rng.choices(WORDS, k=8)) for _ in range(20)]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([[sentence] for sentence in SENTENCES], "whole sentences"),
        ([SENTENCES[:10], SENTENCES[10:]], "whole sentences"),
        ([[f"{sentence}.", f"{sentence[:16]} too!"] for sentence in SENTENCES], "whole sentences"),
        ([*" ".join(SENTENCES).replace("and/or", "or").split(), "and/or"], "single word"),
        ([["我爱北京"]] * 60, "one token"),
        ([list(sentence) for sentence in SENTENCES], "one character"),
        (iter(["word"] * 10_000), "first 5,000 texts"),
    ],
    ids=range(7),
)
def test_input_of_the_wrong_shape_is_an_error_that_shows_the_call(source, message):
    model = pt.RandomIndexing().update(["one text"])
    with pytest.raises(pt.InputError, match=rf"{message}.*update\("):
        model.update(source)
    assert model.tokens == 2


@pytest.mark.parametrize(
    "source",
    [
        ["one", "two", "three"],
        [[SENTENCES[0]]],
        [["new york", "is", "a big city"]] * 100,
        [["WHITE HANGING HEART T LIGHT HOLDER", "SET OF 3 RED CAKE TINS"]] * 100,
        [list("1234567"), list("ACGT")] * 50,
        [list("我爱北京 天安门")] * 100,
        ["我爱北京天安门"] * 100,
        ["a,b,c"] * 100,
        ["yes"] * 200 + SENTENCES,
    ],
    ids=range(9),
)
def test_short_updates_ids_and_chinese_characters_are_valid(source):
    assert pt.RandomIndexing().update(source).tokens


def test_version_1_models_accept_any_shape():
    assert pt.RandomIndexing(rules=1).update(["word"] * 100).tokens == 100


def test_files_without_words_are_named_among_others(tmp_path, caplog):
    contents = {
        "good.txt": "some words",
        "empty.txt": "",
        "dots.txt": "...\n",
        "no.csv": "text\n-\n",
    }
    for name, content in contents.items():
        (tmp_path / name).write_text(content)
    assert pt.RandomIndexing().update(tmp_path).tokens == 2
    assert [name for name in contents if name not in caplog.text] == ["good.txt"]
