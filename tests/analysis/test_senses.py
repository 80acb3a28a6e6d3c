"""Senses recover which of several merged words each occurrence was."""

import re

import numpy as np
import pytest

import permutext as pt


@pytest.fixture(scope="module")
def merged(documents):
    return [re.sub("fruita|shipb", "merged", text) for text in documents]


@pytest.mark.parametrize("preset", ["default", "ppmi-svd"])
def test_two_merged_words_are_separated(documents, merged, preset):
    model = pt.preset(preset, size=16).update(merged)
    analysis = pt.CorpusAnalysis(model, merged)
    is_fruit = np.array([w == "fruita" for w in re.findall("fruita|shipb", " ".join(documents))])
    labels = np.array(analysis.label_senses("merged", 2).column("sense"))
    assert ((labels == 1) == is_fruit).mean() > 0.85
    first, second = analysis.cluster_senses("merged", 2, n=3)
    assert (first[0], second[0]) == (1, 2) and first[1] == pytest.approx((labels == 1).mean())
    assert first[2].count("fruit") == second[2].count("ship") == 3
    assert "merged" in first[3] and first[3].count("fruit") > first[3].count("ship")


def test_the_number_of_senses_follows_the_data(model, documents):
    texts = [re.sub("fruita|shipa|birda", "merged", text) for text in documents]
    analysis = pt.CorpusAnalysis(model, [*texts, "the hapax"])
    assert analysis.cluster_senses("toola")[0][1] > 0.8
    assert min(analysis.cluster_senses("merged").column("share")[:3]) > 0.25
    assert [row[:2] for row in analysis.cluster_senses("hapax", 3)] == [(1, 1.0)]
