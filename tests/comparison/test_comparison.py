import random
from itertools import islice

import numpy as np
import pytest

import permutext as pt
from permutext.comparison.shifts import compute_peer_statistics

SIZE = 50


@pytest.fixture(scope="module")
def halves():
    """The sentences of sixty speeches, split at random into two halves."""
    tokenizer = pt.Tokenizer()
    sentences = [s for text in islice(pt.read(pt.SPEECHES), 60) for s in tokenizer.sentences(text)]
    random.Random(0).shuffle(sentences)
    return sentences[::2], sentences[1::2]


@pytest.fixture(scope="module")
def models(halves):
    """In the second, "treaty" is used as "money" was; and "treasury" is only much rarer."""
    swap, rng = {"treaty": "money", "money": "treaty"}, random.Random(1)
    retained = [s for s in halves[1] if "treasury" not in s or rng.random() < 0.2]
    planted = [[swap.get(word, word) for word in sentence] for sentence in retained]
    return {
        "old": pt.RandomIndexing().update(halves[0]),
        "new": pt.RandomIndexing().update(planted),
    }


@pytest.fixture(scope="module")
def comparison(models):
    return pt.Comparison(models, size=SIZE, min_count=5)


def test_a_planted_change_ranks_first_and_rarity_does_not(comparison):
    table = comparison.changes(10_000, least=5)
    words = table.column("word")
    assert {"treaty", "money"} <= set(words[:10])
    assert words.index("treasury") > 50

    def compute_median_count(subset):
        return np.median([comparison.spaces["old"].counts[old.index(word)] for word in subset])

    old = comparison.spaces["old"]
    least_similar = [row[0] for row in sorted(table, key=lambda row: row[2])]
    assert compute_median_count(least_similar[:100]) < 0.7 * compute_median_count(words)
    assert compute_median_count(words[:100]) > 0.7 * compute_median_count(words)


def test_vectors_are_projected_through_the_basis_of_the_sum(models, comparison):
    basis = (models["old"] + models["new"]).basis(size=SIZE, min_count=5)
    old, new = (m.space(basis=basis, spelling=False, min_count=5) for m in models.values())
    word, _, similarity, *_ = comparison.changes(1)[0]
    assert similarity == pytest.approx(old[word] @ new[word], abs=1e-5)
    assert comparison.neighbors("war", 4).column("new") == new.neighbors("war", 4).column("word")


def test_drift_and_affinities_show_a_planted_change(comparison, models):
    start, end = comparison.drift("Treaty")
    assert start[:3] == ("old", models["old"].count("treaty"), pytest.approx(1))
    assert end[1] == models["new"].count("treaty") and end[2] < end[3] - 0.15
    before, after = comparison.affinities("treaty", ["convention"]).column("convention")
    assert before > after + 0.15
    before, after = (row[1:] for row in comparison.affinities("treaty"))
    assert before[0] > after[0] and before[-1] < after[-1]


def test_peer_statistics_recover_a_known_trend_and_spread():
    rng = np.random.default_rng(0)
    covariate = rng.uniform(1, 2, 6000)
    values = covariate + rng.normal(0, covariate / 10)
    values[::100] = -50
    typical, spread = compute_peer_statistics(covariate, values)
    assert np.abs(typical - covariate).mean() < 0.02
    assert np.abs(spread / (covariate / 10) - 1).mean() < 0.1


@pytest.fixture(scope="module")
def small_models():
    texts = "the cat ate the fish. the dog ate the bone.", "the cat saw a bird. a fox saw the hen."
    return [pt.RandomIndexing().update([text]) for text in texts]


def test_words_that_a_model_lacks_give_empty_cells(small_models):
    comparison = pt.Comparison(small_models)
    assert comparison.neighbors("fox", 2).column("model 1") == [None, None]
    assert comparison.drift("fox")[0] == ("model 1", None, None, None, "")
    with pytest.raises(pt.UnknownWordError, match="'bird'"):
        comparison.neighbors("birds")
    with pytest.raises(pt.ModelError, match="too few to tell"):
        comparison.changes()


def test_no_cosine_crosses_separate_spaces(small_models):
    other = pt.RandomIndexing(seed=1).update(["the cat ran. the rat ran."])
    for second, cause in [(other, "seed"), (small_models[1].space(), "set of vectors")]:
        comparison = pt.Comparison([small_models[0], second])
        assert all(comparison.neighbors("cat", 1)[0])
        for query, words in [("changes", []), ("drift", ["cat"]), ("affinities", ["cat"])]:
            with pytest.raises(pt.ModelError, match=f"{cause}.*share no basis"):
                getattr(comparison, query)(*words)


def test_invalid_models_are_rejected(small_models):
    for models in (
        small_models[0],
        small_models[:1],
        [small_models[0], 3],
        [small_models[0], pt.RandomIndexing()],
    ):
        with pytest.raises(pt.SettingError):
            pt.Comparison(models)


def test_commands_separate_models_from_words(small_models, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    pt.save_models(dict(zip("ab", small_models, strict=True)), "both")
    (tmp_path / "cat").mkdir()  # A directory that is not a model does not shadow the word.
    result = cli("compare", "both/a.ptx", "both/b.ptx", "cat", "fox", "-n", 2)
    rows = [line.split("\t") for line in result.out.splitlines()]
    assert (
        rows[0] == ["query", "a", "b"] and [row[0] for row in rows[1:]] == ["cat"] * 2 + ["fox"] * 2
    )
    assert "'fox' is too rare or unseen in a" in result.err
    assert cli("compare", "both", "cat", "fox", "-n", 2).out == result.out
    assert "too few to tell" in cli("compare", "both").err
    assert "typo.ptx" in cli("compare", "both/a.ptx", "typo.ptx", "cat").err
    assert "two models" in cli("compare", "both/a.ptx", "cat").err

    result = cli("drift", "both", "cat", "--plot", "cat.svg", "--against", "dog", "fox")
    assert result.out.splitlines()[1].startswith("a\t1\t1.000000")
    assert ">fox<" in (tmp_path / "cat.svg").read_text()
    assert "exists" in cli("drift", "both", "cat", "--plot", "cat.svg").err
    assert "Give the word" in cli("drift", "both").err
