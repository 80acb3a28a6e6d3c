import logging
import pickle
from itertools import permutations

import beagle_definition as definition
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import permutext as pt
from permutext import algebra
from permutext.models.beagle import accumulation
from permutext.models.beagle.model import BINDINGS as BINDING_CLASSES

BINDINGS = ["convolution", "permutation"]
NAMES = ["king", "sjö", "भाषा", "语言", "🙂"]


def generate_sentences(lengths, word_count=12, seed=0):
    random = np.random.default_rng(seed)
    return [[f"w{n}" for n in random.integers(0, word_count, length)] for length in lengths]


def assert_equals_definition(model, sentences, **options):
    tolerance = 1e-4 if model.settings.normalize else 1e-12
    for (word, channel), expected in definition.compute_memory_vectors(
        model, sentences, **options
    ).items():
        error = np.linalg.norm(model.vector(word, channel) - expected)
        assert error <= tolerance * max(np.linalg.norm(expected), 1), (word, channel)


@pytest.mark.parametrize("binding", BINDINGS)
@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize(
    "dimensions, max_ngram", [(1024, 7), (2048, 3), (1000, 5), (101, 7), (30, 2), (255, 22)]
)
def test_vectors_equal_the_definition(binding, normalize, dimensions, max_ngram):
    sentences = [
        *generate_sentences([1, 2, 3, 7, 2 * max_ngram - 1]),
        ["w3"] * 9,
        ["once", "w2"],
        ["alone"],
    ]
    model = pt.Beagle(
        dimensions, max_ngram=max_ngram, binding=binding, normalize=normalize, stop_words=["W1"]
    )
    assert_equals_definition(model.update(sentences), sentences)


@settings(max_examples=40)
@given(
    st.integers(2, 70),
    st.integers(2, 8),
    st.sampled_from(BINDINGS),
    st.lists(st.lists(st.sampled_from(NAMES), min_size=1, max_size=10), min_size=1, max_size=3),
)
def test_any_dimensions_equal_direct_convolution(dimensions, max_ngram, binding, sentences):
    model = pt.Beagle(dimensions, max_ngram=max_ngram, binding=binding, seed=dimensions)
    assert_equals_definition(
        model.update(sentences), sentences, convolve=definition.convolve_directly
    )


@pytest.mark.parametrize("binding", BINDINGS)
@pytest.mark.parametrize("normalize", [False, True])
def test_long_sentence_is_not_truncated_and_does_not_overflow(binding, normalize):
    half = 150_000  # Context sums exceed 32 bits.
    model = pt.Beagle(16, binding=binding, normalize=normalize)
    model.update([["a"] * half + ["b"] + ["a"] * half])
    a, b = map(model.environment_vector, "ab")
    context = (2 * half - 1) * a + b
    scale = np.linalg.norm(context) if normalize else 1
    assert model.vector("a", "context") == pytest.approx(
        2 * half * context / scale, abs=half * 1e-4
    )
    short, longer = (
        definition.compute_memory_vectors(model, [["a"] * n + ["b"] + ["a"] * n]) for n in (12, 13)
    )
    for word in "ab":
        first, second = short[word, "order"], longer[word, "order"]
        expected = first + (half - 12) * (second - first)
        error = np.linalg.norm(model.vector(word, "order") - expected)
        assert error < (1e-4 if normalize else 1e-9) * np.linalg.norm(expected)


def test_environment_vectors_equal_the_algebra_vectors():
    actual = [pt.Beagle(90, seed=5).environment_vector(word) for word in NAMES]
    assert np.allclose(actual, algebra.unitary_vectors(NAMES, 90, seed=5, phases=4))
    actual = [pt.Beagle(64, binding="permutation", seed=5).environment_vector(w) for w in NAMES]
    assert np.array_equal(actual, np.rint(128 * algebra.gaussian_vectors(NAMES, 64, seed=5)) / 128)


@pytest.mark.parametrize(
    "binding, normalize, digest",
    [
        ("convolution", False, "aeb1abf2e08d60b7123947dfc341cca9"),
        ("convolution", True, "7ce4d21714911bc355afb14f1a74f963"),
        ("permutation", False, "e24ec8dfafeb8c65053741ca5441f07d"),
        ("permutation", True, "c2bb7913fa9c911b90e542518f5842a2"),
    ],
)
def test_state_digest_is_pinned(binding, normalize, digest):
    model = pt.Beagle(binding=binding, normalize=normalize, seed=7).update([NAMES * 2])
    assert model.materialize_state().compute_digest() == digest


@pytest.mark.parametrize("dimensions", [1024, 1022, 1023, 1021, 1000])
def test_distinct_ngrams_are_nearly_orthogonal(dimensions):
    model = pt.Beagle(dimensions)
    left, right = map(algebra.Permutation, model.permutations)
    ngrams = {*permutations("abcd"), *permutations("aaaabbb"), *(("a",) * n for n in range(1, 8))}
    ngrams |= {("a",) * n + ("b",) for n in range(7)}
    vectors, environment = [], {word: model.environment_vector(word) for word in "abcd"}
    for first, *rest in sorted(ngrams):
        vectors.append(environment[first])
        for word in rest:
            vectors[-1] = algebra.convolve(left(vectors[-1]), right(environment[word]))
    cosines = np.inner(vectors, vectors)[np.triu_indices(len(vectors), 1)]
    assert abs(cosines).max() < 0.16 and cosines.std() < 0.036


@pytest.mark.parametrize("binding", BINDINGS)
@pytest.mark.parametrize("normalize", [False, True])
def test_fingerprint_is_independent_of_partitioning(binding, normalize, monkeypatch):
    sentences = generate_sentences([1, 5, 40, 12] * 80, word_count=150)
    vocabulary = [f"w{n}" for n in range(100)]

    def train_model(corpus, threads=1):
        model = pt.Beagle(
            40, binding=binding, normalize=normalize, vocabulary=vocabulary, stop_words=["w1"]
        )
        with pt.limits(threads=threads):
            return model.update(corpus).compact()

    combined, first, second = (
        train_model(sentences),
        train_model(sentences[:99]),
        train_model(sentences[:98:-1]),
    )
    assert (first + second).fingerprint() == combined.fingerprint()
    assert (combined - second).fingerprint() == first.fingerprint()
    assert train_model(sentences, 2).fingerprint() == combined.fingerprint()
    monkeypatch.setattr(accumulation, "BLOCK_ENTRIES", 200)
    assert train_model(sentences, 3).fingerprint() == combined.fingerprint()
    for cached_length, cache_bytes in (2, 1 << 20), (2, 2000), (10**6, 0):
        monkeypatch.setattr(BINDING_CLASSES[binding], "min_cached_length", cached_length)
        monkeypatch.setattr(accumulation, "MAX_CACHE_BYTES", cache_bytes)
        assert train_model(sentences).fingerprint() == combined.fingerprint()


@pytest.mark.parametrize("preset", ["beagle", "beagle-rp"])
def test_ten_updates_from_iterators_equal_one_update(preset, tmp_path):
    parts = [generate_sentences([3, 20, 9], word_count=10 * n, seed=n) for n in range(1, 11)]
    expected = pt.preset(preset, dimensions=50).update([s for part in parts for s in part])
    pt.preset(preset, dimensions=50).update(iter(parts[0])).save(tmp_path / "m")
    for part in parts[1:]:
        pt.load(tmp_path / "m").update(iter(part)).save(tmp_path / "m", force=True)
    actual = pt.load(tmp_path / "m")
    assert actual.fingerprint() == expected.fingerprint()
    assert actual.space().words == expected.space().words
    assert np.array_equal(actual.space().vectors, expected.space().vectors)


def test_min_count_filters_the_space_and_not_the_sums():
    model = pt.Beagle(16, min_count=3).update([["a", "rare", "b"], ["a", "b"], ["b", "a"]])
    assert sorted(model.space().words) == ["a", "b"]
    assert model.vector("rare").any() and "rare" in model.space(min_count=1)
    assert "rare" in model.update([["rare"] * 2]).space()


def test_a_word_seen_once_takes_under_six_bits_a_value():
    model = pt.Beagle().update([[f"w{n}{m}" for m in "abcdefghijklmnop"] for n in range(20)])
    assert model.materialize_state().segments[0].total_bytes < 320 * 2 * 1024 * 6 / 8


def test_a_word_outside_the_vocabulary_is_still_context():
    sentences = [["a", "rare", "b"], ["a", "b"], ["b", "a", "the"], ["the"] * 4]
    model = pt.Beagle(vocabulary=["the", "b", "a"], stop_words=1).update(sentences)
    assert set(model.words) == set(model.space().words) == {"a", "b", "the"}
    unrestricted = pt.Beagle(stop_words=["the"]).update(iter(sentences))
    assert np.array_equal(model.vector("a"), unrestricted.vector("a"))
    assert model.count("rare") == 1 and "rare" not in model.after("a").column("word")
    assert model.fill("_ rare")[0].word == "a"
    with pytest.raises(pt.UnknownWordError, match="count 1, but is not in the model's fixed"):
        model.vector("rare")
    explicit = pt.preset("beagle", vocabulary=["the", "b", "a"], stop_words=["the"])
    assert explicit.update(iter(sentences)).fingerprint() == model.fingerprint()


def test_a_vocabulary_matches_as_typed_or_normalised():
    model = pt.Beagle(8, vocabulary=["King", "Queen"]).update([["King", "and", "queen"]])
    assert sorted(model.words) == ["King", "queen"]


def test_composite_sums_unit_channels():
    model = pt.Beagle(64).update(generate_sentences([9] * 9))
    parts = [model.vector("w1", channel) for channel in ("context", "order")]
    assert np.allclose(model.vector("w1"), algebra.normalize(parts).sum(axis=0))
    assert np.allclose(model.space()["w1"], model.vector("w1"), atol=1e-6)
    assert np.allclose(model.space("order")["w1"], parts[1], atol=1e-4)
    assert model.space(refine=True, size=4).dimensions == 4


@pytest.mark.parametrize("name", ["beagle", "beagle-rp"])
def test_saved_or_pickled_model_can_be_updated(name, tmp_path):
    model = pt.preset(name, dimensions=32, stop_words=2, normalize=True).update(
        generate_sentences([9] * 9)
    )
    model.save(tmp_path / "m")
    copies = pt.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))
    more = generate_sentences([5, 5], word_count=20, seed=1)
    assert len({copy.update(more).fingerprint() for copy in (model, *copies)}) == 1
    assert np.array_equal(copies[0].space().vectors, model.space().vectors)


def test_memory_estimate_is_logged(caplog):
    with caplog.at_level(logging.INFO, "permutext"):
        pt.Beagle(vocabulary=["a"]).update(["a b c"]).compact()
    assert "1 of 3 words get a vector" in caplog.text and "MB of memory" in caplog.text


@pytest.mark.parametrize(
    "action, message",
    [
        (lambda: pt.Beagle(1), "dimensions"),
        (lambda: pt.Beagle(max_ngram=1), "max_ngram"),
        (lambda: pt.Beagle(max_ngram=23), "max_ngram"),
        (lambda: pt.Beagle(binding="xor"), "binding"),
        (lambda: pt.Beagle(min_count=0), "min_count"),
        (lambda: pt.Beagle(vocabulary=[]), "no words"),
        (lambda: pt.Beagle(window=2), "window"),
        (lambda: pt.Beagle(stop_words=2).update(iter(["a a"])), "only once"),
        (lambda: pt.Beagle(min_count=3).update(["a a"]).space(), "lower the minimum"),
        (lambda: pt.Beagle(8, vocabulary=["b"]).update(["a a"]).space(), "No word"),
        (lambda: pt.Beagle(8, context=False).update(["a b"]).space("context"), "no context"),
        (lambda: pt.Beagle(binding="permutation").permutations, "rotation"),
        (lambda: pt.Beagle(vocabulary=["a"]) + pt.Beagle(vocabulary=["b"]), "vocabulary"),
    ],
)
def test_invalid_use_raises_a_specific_error(action, message):
    with pytest.raises(pt.PermutextError, match=message):
        action()
