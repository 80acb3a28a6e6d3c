import json
import random

import pytest

import permutext as pt
from permutext.explorer.handlers import RequestHandlers

WORDS = ["1945", "2001", "город", "дом", "πόλη", "東", "שלום", "बड़ा", "a", "mill", "new", "york"]


@pytest.fixture(scope="module")
def models():
    rng = random.Random(0)
    sentences = [rng.choices(WORDS, k=6) for _ in range(300)] + [["rare", "york"]]
    return {
        "default": pt.RandomIndexing(size=4, min_count=2).update(sentences),
        "raw": pt.preset("rpm", stop_words=1, min_count=2).update(sentences),
        "beagle": pt.preset("beagle", dimensions=256).update(sentences),
    }


@pytest.fixture(scope="module")
def handlers(models):
    return RequestHandlers(models)


@pytest.mark.parametrize("model", ["default", "raw", "beagle"])
def test_every_word_and_every_linked_word_has_a_page(handlers, model):
    linked = set()
    for word in [*WORDS, "new york"]:
        page = handlers.describe_word(model, word, 400)
        assert page["word"] == word and len(page["map"]["markers"]) == len(page["neighbors"]) + 1
        assert "NaN" not in json.dumps(page)
        order = handlers.decode_order(model, word)
        linked.update(order["before"].column("word"), order["after"].column("word"))
    assert linked and all(handlers.describe_word(model, word, 400)["count"] for word in linked)


def test_a_word_below_the_minimum_count_has_its_count_and_order(handlers):
    page = handlers.describe_word("default", "rare", 400)
    assert (page["count"], page["neighbors"], page["map"]) == (1, [], None)
    assert handlers.decode_order("default", "rare")["after"][0].word == "york"


def test_a_phrase_has_the_neighbors_of_its_text_vector(handlers, models):
    page = handlers.describe_word("default", "New York", 400)
    assert page["word"] == "new york" and not {"new", "york"} & {*page["neighbors"].column("word")}
    word, score = page["neighbors"][0]
    expected = pt.Workbench(models["default"], spelling=page["spelling"]).matrix(["new york", word])
    assert score == pytest.approx(expected[0][2], abs=1e-5)


def test_models_that_cannot_be_added_are_shown_side_by_side(handlers):
    comparison = handlers.compare_neighbors("mill")
    for model, column in zip(
        comparison["models"], zip(*comparison["rows"], strict=True), strict=True
    ):
        expected = handlers.describe_word(model, "mill", 400)["neighbors"].column("word")
        assert list(filter(None, column)) == expected
    overview = handlers.rank_changes()
    assert overview["changes"] is None and overview["examples"] and overview["note"]
