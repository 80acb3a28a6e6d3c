from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from definitions import generate_sentences

import permutext as pt

TEXT = ["Martin Luther King spoke. Martin Luther wrote. The king sat. The dog sat. The cat sat."]


@pytest.mark.parametrize("offset", [-2, -1, 1, 2])
def test_both_rankings_equal_their_definitions(offset):
    sentences = generate_sentences(3, 200)
    model = pt.RandomIndexing(1_000_003).update(sentences)  # so wide that nothing collides
    word = model.words[3]
    pair_counts = Counter(
        words[position + offset]
        for words in sentences
        for position in range(len(words))
        if words[position] == word and 0 <= position + offset < len(words)
    )
    dice = {w: 2 * n / (model.count(w) + model.count(word)) for w, n in pair_counts.items()}
    assert dict(model.at(word, offset, 100)) == pytest.approx(dice)

    probe = np.roll(model.vector(word, "order"), -offset)
    for candidate, score in model.at(word, offset, 5, ranking="cosine"):
        index = model.index_vector(candidate, "order")
        assert score == pytest.approx(probe @ index / np.linalg.norm(probe) / np.linalg.norm(index))


@pytest.mark.parametrize("name", ["default", "order", "direction"])
@pytest.mark.parametrize("ranking", ["association", "cosine"])
def test_fill_before_and_after_return_the_observed_word(name, ranking):
    model = pt.preset(name).update(TEXT)
    assert model.fill("Martin _ KING", 1, ranking=ranking)[0].word == "luther"
    assert model.before("luther", 1, ranking=ranking)[0].word == "martin"
    assert model.after("martin", 1, ranking=ranking)[0].word == "luther"


def test_association_discounts_frequent_words():
    filler = [f"the thing{n}" for n in range(500)]
    model = pt.RandomIndexing().update(["the president"] * 20 + ["vice president"] * 8 + filler)
    assert model.before("president")[0].word == "vice"
    assert model.before("president", ranking="cosine")[0].word == "the"


def test_invalid_queries_raise_errors():
    model = pt.RandomIndexing().update(TEXT)
    for phrase in ["no gap", "_", "a _ b _"]:
        with pytest.raises(pt.SettingError, match="one gap"):
            model.fill(phrase)
    with pytest.raises(pt.ModelError, match="offset 3: the model encodes offsets up to 2"):
        model.at("king", 3)
    with pytest.raises(pt.UnknownWordError):
        model.fill("martian _")
    with pytest.raises(pt.ModelError, match="no order channel"):
        pt.preset("ri").update(TEXT).before("king")


def count_pairs(sentences):
    return Counter(pair for words in sentences for pair in pairwise(words))


@pytest.mark.parametrize("ranking", ["association", "cosine"])
def test_words_that_only_collide_with_a_neighbor_are_omitted(ranking):
    sentences = [["cue", f"seen{n}"] for n in range(40)]
    sentences += [[f"unrelated{n}", f"other{n}"] for n in range(2000)]
    model = pt.RandomIndexing(4096, nonzeros=1).update(sentences)
    unchecked = model.fill("cue _", 100, ranking=ranking, method="decoding").column("word")
    assert any(not word.startswith("seen") for word in unchecked)
    expected = {f"seen{n}" for n in range(40)} - {"seen21", "seen25"}  # These two cancel out.
    assert set(model.after("cue", 100, ranking=ranking).column("word")) == expected
    assert set(model.after("cue", 3, ranking=ranking).column("word")) < expected


@pytest.mark.parametrize("method", ["combined", "decoding", "resonance"])
def test_every_method_reads_exact_counts_without_collisions(method):
    sentences = generate_sentences(5, 200)
    model, pairs = pt.RandomIndexing(1_000_003).update(sentences), count_pairs(sentences)
    word = model.words[4]
    expected = {
        second: 2 * count / (model.count(word) + model.count(second))
        for (first, second), count in pairs.items()
        if first == word
    }
    assert dict(model.fill(f"{word} _", 100, method=method)) == pytest.approx(expected)


def test_rare_pairs_of_a_frequent_word_are_omitted_unless_requested(cli, tmp_path):
    model = pt.RandomIndexing().update(["in paris"] * 300 + ["dehumidifiers paris", "to rome"])
    assert model.before("paris").column("word") == ["in"]
    assert model.before("paris", min_count=1).column("word") == ["in", "dehumidifiers"]
    assert model.before("rome").column("word") == ["to"]
    model.save(tmp_path / "m")
    assert "dehumidifiers" in cli("before", tmp_path / "m", "paris", "--min-count", 1).out
    assert "lower min_count" in cli("before", tmp_path / "m", "paris", "--min-count", 301).err
    with pytest.raises(pt.SettingError, match="method"):
        model.fill("in _", method="guess")


def test_an_unknown_integer_is_an_unknown_word():
    with pytest.raises(pt.UnknownWordError, match="'101'"):
        pt.preset("order").update(["route 66"]).before(101)
