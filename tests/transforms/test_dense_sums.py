"""Centring and refinement of dense sums."""

import random

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import permutext as pt
from permutext.transforms.basis import Basis

TOPICS = {topic: [f"{topic}{letter}" for letter in "abcdefgh"] for topic in "pqrstu"}


def generate_topic_sentences(seed, count=600):
    """Each sentence has one topic, and mostly filler words that all topics share."""
    rng = random.Random(seed)
    return [
        rng.choices(TOPICS[rng.choice("pqrstu")] + ["x", "y", "z"] * 12, k=12) for _ in range(count)
    ]


@pytest.fixture(scope="module")
def model():
    return pt.Beagle(256).update(generate_topic_sentences(0))


def measure_topic_margin(space):
    words = [word for topic in TOPICS.values() for word in topic]
    vectors = pt.algebra.normalize([space[word] for word in words])
    is_same = np.equal.outer(*[[word[0] for word in words]] * 2)
    cosines = vectors @ vectors.T
    return cosines[is_same & ~np.eye(len(words), dtype=bool)].mean() - cosines[~is_same].mean()


@pytest.mark.parametrize("preset", ["beagle", "rpm"])
def test_centered_vectors_equal_the_definition(preset):
    model = pt.preset(preset, dimensions=64, stop_words=[]).update(generate_topic_sentences(1, 50))
    space, expected = model.space(center=True), 0
    for channel in ("context", "order"):
        rows = pt.algebra.normalize([model.vector(word, channel) for word in space.words])
        direction = pt.algebra.normalize(rows.mean(axis=0))
        expected += pt.algebra.normalize(rows - np.outer(rows @ direction, direction))
    assert_allclose(space.vectors, expected, atol=1e-4)
    assert space.description["centered"]


@pytest.mark.parametrize("options", [{"center": True}, {"refine": True, "size": 8}], ids=str)
def test_topics_separate_more_than_in_the_raw_space(model, options):
    assert measure_topic_margin(model.space()) < 0.1
    assert measure_topic_margin(model.space(**options)) > 0.3


def test_the_basis_is_stored_and_projects_another_model(model, tmp_path):
    space, basis = model.space(refine=True, size=8), model.basis(size=8)
    np.savez(tmp_path / "basis.npz", **basis.to_arrays())
    with np.load(tmp_path / "basis.npz") as arrays:
        restored = Basis.from_arrays(arrays)
    assert_array_equal(model.space(basis=restored).vectors, space.vectors)
    other = pt.Beagle(256).update(generate_topic_sentences(2)).space(basis=restored)
    centroids = np.array([np.mean([space[word] for word in TOPICS[t]], axis=0) for t in TOPICS])
    for index, words in enumerate(TOPICS.values()):
        assert (centroids @ np.mean([other[word] for word in words], axis=0)).argmax() == index
    with pytest.raises(pt.ModelError, match="other settings"):
        pt.Beagle(256, seed=1).update(["a b"]).space(basis=restored)


@pytest.mark.parametrize("texts", [["a"], ["a b"], ["a b c. c b a d"]])
@pytest.mark.parametrize("options", [{"center": True}, {"refine": True}], ids=str)
def test_tiny_corpora_give_finite_vectors(texts, options):
    assert np.isfinite(pt.Beagle(32).update(texts).space(**options).vectors).all()


def test_center_is_rejected_where_it_does_not_apply(model):
    for options in {"refine": True}, {"weighting": "sign"}:
        with pytest.raises(pt.SettingError, match="center applies to raw sums"):
            model.space(center=True, **options)
    with pytest.raises(pt.ModelError, match="at most 65,536 dimensions"):
        pt.RandomIndexing().update(["a b"]).space(center=True)
