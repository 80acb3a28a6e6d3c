"""The group test is unbiased, holds its level, and finds a planted difference."""

import csv
from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import permutext as pt
from permutext.analysis import group_test
from permutext.analysis.group_test import DocumentVectors, compute_distances, run_permutation_test


@settings(max_examples=15)
@given(st.lists(st.integers(2, 5), min_size=2, max_size=4), st.integers(0, 100))
def test_the_distance_equals_its_definition(sizes, seed):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(range(len(sizes)), sizes))
    vectors = rng.normal(size=(len(groups), 3)).astype(np.float32)
    weights = rng.uniform(1, 3, len(groups)).astype(np.float32)

    def compute_mean_product(first, second):
        pairs = [(i, j) for i, j in permutations(range(len(groups)), 2)]
        pairs = [(i, j) for i, j in pairs if (groups[i], groups[j]) == (first, second)]
        products = [vectors[i] @ vectors[j] for i, j in pairs]
        return np.average(products, weights=[weights[i] * weights[j] for i, j in pairs])

    expected = [
        compute_mean_product(a, a) + compute_mean_product(b, b) - 2 * compute_mean_product(a, b)
        for a, b in combinations(range(len(sizes)), 2)
    ]
    actual = compute_distances(DocumentVectors(vectors, weights), groups[None])[0]
    assert actual == pytest.approx(np.mean(expected), abs=1e-4)


def test_unequal_groups_that_do_not_differ_give_zero_distance_and_uniform_p_values():
    rng, results = np.random.default_rng(0), []
    for _ in range(200):
        vectors = (1 + rng.normal(size=(40, 5))).astype(np.float32)
        documents = DocumentVectors(vectors, np.ones(40, np.float32))
        results.append(run_permutation_test(documents, (np.arange(40) < 4) * 1, 19, rng))
    distances, p_values = np.array(results).T
    assert abs(distances.mean()) < 0.2  # The uncorrected distance would be 5/4 + 5/36.
    assert 0.4 < (p_values <= 0.5).mean() < 0.6


def test_a_planted_word_differs_and_an_unchanged_one_does_not(model, documents, monkeypatch):
    labels = ["left" if index // 4 % 2 else "right" for index in range(len(documents))]
    texts = [
        text.replace("fruita" if label == "left" else "shipa", "target")
        for text, label in zip(documents, labels, strict=True)
    ]
    analysis = pt.CorpusAnalysis(model, texts)
    planted, unchanged = (
        analysis.compare_groups(word, labels, n=3) for word in ("target", "toola")
    )
    assert planted.p_value == 0.001 and unchanged.p_value > 0.05
    assert planted.distance > 10 * abs(unchanged.distance)
    assert planted.neighbors.column("group") == ["left", "right"]
    left, right = planted.neighbors.column("neighbors")
    assert left.count("fruit") == right.count("ship") == 3
    monkeypatch.setattr(group_test, "MAX_DOCUMENTS", 40)
    assert analysis.compare_groups("target", labels).p_value < 0.05


def test_groups_come_from_a_column_with_periods_and_gaps(model, documents, tmp_path, caplog):
    years = [str(1990 + index // 4) for index in range(78)] + ["", "2020"]
    with (tmp_path / "texts.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("year", "text"), *zip(years, documents, strict=True)])
    analysis = pt.CorpusAnalysis(model, tmp_path / "texts.csv")
    table = analysis.compare_groups("the", "year", period=10, permutations=9).neighbors
    counts = [sum("the" in text for text in part) for part in (documents[:40], documents[40:78])]
    assert [row[:2] for row in table] == [("1990-1999", counts[0]), ("2000-2009", counts[1])]
    assert "2020-2029" in caplog.text
    selected = analysis.compare_groups("the", "year", groups=[1995, 1991], permutations=9)
    assert selected.neighbors.column("group") == ["1995", "1991"]
    for arguments, message in [
        ({"by": "party"}, "party"),
        ({"by": ["a", "b"]}, "2 labels"),
        ({"by": "year", "groups": ["1990", "1880"]}, "no group '1880'"),
        ({"by": "year", "groups": ["1990", "2020"]}, "needs two groups"),
    ]:
        with pytest.raises(pt.PermutextError, match=message):
            analysis.compare_groups("the", **arguments)


def test_only_missing_labels_have_no_group():
    texts = ["the cat sat", "a cat ran"] * 3
    analysis = pt.CorpusAnalysis(pt.RandomIndexing(size=4).update(texts), texts)
    result = analysis.compare_groups("cat", by=["None", "nan", "None", "nan", None, np.nan])
    assert sorted(row[:2] for row in result.neighbors) == [("None", 2), ("nan", 2)]


def test_integer_labels_with_gaps_name_the_same_groups_as_integers():
    texts = ["the cat sat", "a cat ran", "my cat fed", "his cat slept", "one cat left"]
    analysis = pt.CorpusAnalysis(pt.RandomIndexing().update(texts), texts)
    result = analysis.compare_groups("cat", np.array([1, 1, 2, 2, np.nan]), groups=[2, 1])
    assert result.neighbors.column("group") == ["2", "1"]
