"""Refinement and its basis."""

import copy
from pathlib import Path

import numpy as np
import pytest

import permutext as pt
from permutext.errors import ModelError, SettingError
from permutext.linalg import sparse_matmul
from permutext.runtime import limits as limits_module
from permutext.runtime.limits import limits
from permutext.runtime.memory import get_memory_map
from permutext.transforms import basis_fit, blocks, frequency_axis, refinement
from permutext.transforms.pipeline import PipelineState
from permutext.transforms.rounding import round_unit_rows

TOPICS, WORDS = 8, 40


def generate_topic_sentences(seed, sentence_count=2500):
    """Sentences that each draw on the words of one topic, and on a few common ones."""
    rng = np.random.default_rng(seed)
    return [
        [f"t{topic}w{n}" if n < WORDS else f"the{n % 3}" for n in rng.integers(0, WORDS + 10, 8)]
        for topic in rng.integers(0, TOPICS, sentence_count)
    ]


@pytest.fixture(scope="module")
def model():
    return pt.RandomIndexing(size=12).update(generate_topic_sentences(0))


def run_refinement(model, size):
    """Return the vectors and the basis, bypassing the model's cache."""
    config = model.space_config.with_overrides(size=size)
    state = PipelineState(model.create_row_source(config), config)
    return refinement.refine_rows(state), state.basis


@pytest.mark.parametrize(
    "settings",
    [{}, {"window": 0}, {"order_window": 0}, {"dimensions": 512}, {"contexts": "documents"}],
    ids=str,
)
def test_neighbors_share_a_topic(settings):
    space = pt.RandomIndexing(**settings).update(generate_topic_sentences(0)).space(size=8)
    words = [word for word in space.words if not word.startswith("the")]
    nearest = [matches[0].word for matches in space.neighbors_many(words, 1)]
    assert np.mean([a[:2] == b[:2] for a, b in zip(words, nearest, strict=True)]) > 0.95
    np.testing.assert_allclose(np.linalg.norm(space.vectors, axis=1), 1, rtol=1e-5)


def test_three_sentences_are_enough():
    texts = ["The cat sat on the mat.", "The dog sat on the rug.", "Birds sing."]
    space = pt.RandomIndexing().update(texts).space()
    assert space.vectors.shape == (9, 300)
    assert space.neighbors("cat", 1)[0].word == "dog"


@pytest.mark.parametrize("texts", [["alone"], ["a a a"], ["a b", "alone"]])
@pytest.mark.parametrize("size", [1, 300])
def test_a_word_without_contexts_gets_a_zero_vector(texts, size):
    space = pt.RandomIndexing().update(texts).space(size=size)
    assert np.isfinite(space.vectors).all()
    assert ("alone" in space and not space["alone"].any()) or space["a"].any()


def test_threads_and_memory_change_no_bit(model, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_NONZEROS", 4096)
    monkeypatch.setattr(sparse_matmul, "NONZEROS_PER_TASK", 4096)
    monkeypatch.setattr(frequency_axis, "FREQUENT_FRACTION", 0.2)
    monkeypatch.setattr(basis_fit, "FREQUENCY_SHRINKAGES", (0.75, 0.75))
    monkeypatch.setattr(basis_fit, "MAX_SVD_WORDS", 250)
    monkeypatch.setattr(basis_fit, "LOGISTIC_WORDS", 1300)
    assert (
        160 < basis_fit.count_fitted_words(model.create_row_source(model.space_config), 40)[1] < 250
    )
    results = set()
    for threads, group_bytes, cache_bytes in [(1, 10**9, 10**9), (3, 1, 0), (2, 50_000, 100_000)]:
        monkeypatch.setattr(blocks, "MAX_GROUP_BYTES", group_bytes)
        monkeypatch.setattr(blocks, "MAX_CACHE_BYTES", cache_bytes)
        with limits(threads):
            vectors, basis = run_refinement(model, size=40)
        results.add(vectors.tobytes() + basis.codes.tobytes())
    assert len(results) == 1


def test_an_impossible_memory_limit_is_rejected_with_one_that_is_enough(model, monkeypatch):
    monkeypatch.setattr(limits_module, "RUNTIME_MEMORY", 340 * 10**6)
    with limits(memory="400MB"), pytest.raises(SettingError, match="at least") as error:
        run_refinement(model, size=1000)
    with limits(memory=str(error.value).split("at least ")[1].split(".")[0]):
        assert run_refinement(model, size=1000)[0].any()


def test_vectors_that_exceed_the_memory_limit_go_to_a_file(model, monkeypatch):
    expected = model.space().cosine_index.matrix.codes
    monkeypatch.setattr(refinement, "MAX_COLUMNS", (10**12,))  # Only in the estimate.
    codes = copy.copy(model).space().cosine_index.matrix.codes
    assert get_memory_map(codes) is not None and get_memory_map(expected) is None
    np.testing.assert_array_equal(codes, expected)


def test_a_saved_basis_gives_the_same_vectors(model, tmp_path):
    np.savez(tmp_path / "basis.npz", **model.basis().to_arrays())
    basis = pt.Basis.from_arrays(np.load(tmp_path / "basis.npz"))
    np.testing.assert_array_equal(model.space(basis=basis).vectors, model.space().vectors)


def test_one_basis_makes_other_text_comparable(model):
    other = pt.RandomIndexing(size=12).update(generate_topic_sentences(1, 5000))
    first, second = model.space(), other.space(basis=model.basis())
    words = [word for word in first.words if not word.startswith("the")]
    assert np.mean([first[word] @ second[word] for word in words]) > 0.75
    assert abs(np.mean([first[w] @ second[f"t{(int(w[1]) + 1) % 8}{w[2:]}"] for w in words])) < 0.2


def test_a_basis_that_does_not_fit_is_rejected(model):
    with pytest.raises(ModelError, match="other settings"):
        pt.RandomIndexing(seed=1).update(["a b"]).space(basis=model.basis())
    with pytest.raises(ModelError, match="same channel"):
        model.space("order", basis=model.basis())
    arrays = model.basis().to_arrays()
    with pytest.raises(ModelError, match="corrupt"):
        pt.Basis.from_arrays(arrays | {"codes": arrays["codes"][:5]})
    with pytest.raises(ModelError, match="do not hold"):
        pt.Basis.from_arrays({})


def test_a_basis_projects_rows_of_sums_in_any_order(model):
    source, order = model.create_row_source(model.space_config), [40, 3, 200]
    sums = {channel: source.read_matrix(channel)[order] for channel in source.channels}
    vectors = round_unit_rows(model.basis().project(sums))[:]
    np.testing.assert_array_equal(vectors, model.space().vectors[order])


def test_a_basis_of_format_1_gives_the_vectors_that_it_gave():
    stored = np.load(Path(__file__).with_name("format-1-basis.npz"))
    texts = ["The cat sat on the mat.", "The dog sat on the rug.", "Birds sing."]
    space = pt.RandomIndexing(rules=1).update(texts).space(basis=pt.Basis.from_arrays(stored))
    np.testing.assert_allclose(space.vectors, round_unit_rows(stored["expected"])[:], atol=1e-6)


def test_attributions_sum_to_the_product_with_a_direction(model):
    source, vectors = model.create_row_source(model.space_config), model.space().vectors
    sums = {channel: source.read_rows(channel, slice(9, 10)) for channel in source.channels}
    terms = model.basis().attribute(sums, vectors[30])
    expected = model.basis().project(sums)[0] @ vectors[30]
    assert sum(map(np.sum, terms.values())) == pytest.approx(expected, abs=1e-5)
    for channel in sums:
        assert set(np.flatnonzero(terms[channel])) <= set(sums[channel].indices)


@pytest.mark.parametrize("settings", [{}, {"dimensions": 2048}], ids=str)
def test_a_little_more_text_barely_moves_the_vectors(settings):
    model = pt.RandomIndexing(size=12, **settings).update(generate_topic_sentences(0))
    before = model.space()
    after = model.update(generate_topic_sentences(1, 3)).space()
    assert before.words != after.words
    assert np.mean([before[word] @ after[word] for word in before.words]) > 0.98


def test_words_whose_contexts_are_outside_the_basis_get_vectors(monkeypatch):
    monkeypatch.setattr(basis_fit, "MAX_SVD_WORDS", 100)
    monkeypatch.setattr(basis_fit, "LOGISTIC_WORDS", 100)
    isolated = [["left", "x", "y"], ["right", "x", "y"], ["other", "p", "q"]]
    model = pt.RandomIndexing(size=64).update(generate_topic_sentences(0) + isolated)
    space = model.space()
    np.testing.assert_allclose(np.linalg.norm(space.vectors, axis=1), 1, rtol=1e-5)
    assert space.similarity("left", "right") == pytest.approx(1)
    assert abs(space.similarity("left", "other")) < 0.5


@pytest.mark.parametrize(
    ("preset", "options"),
    [
        ("ppmi-svd", {}),
        ("lsa", {}),
        ("hal", {"refine": True, "size": 100}),
        ("ri", {"reduction": "random"}),
        ("ri", {}),
        ("beagle", {}),
    ],
    ids=str,
)
def test_every_model_rejects_a_low_limit_with_a_sufficient_one(preset, options, monkeypatch):
    model = pt.preset(preset).update(generate_topic_sentences(0, 300))
    monkeypatch.setattr(limits_module, "RUNTIME_MEMORY", 3466 * 10**5)
    with limits(memory="400MB"), pytest.raises(SettingError, match="at least") as error:
        model.space(**options)
    with limits(memory=str(error.value).split("at least ")[1].split(".")[0]):
        assert len(model.space(**options)) > 100


def test_the_regression_fits_targets_outside_the_eigenvectors():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(120, 6)) @ rng.normal(size=(6, 4000)) + rng.normal(size=(120, 4000))
    gram = rows @ rows.T
    values, vectors = (array[..., ::-1][..., :12] for array in np.linalg.eigh(gram))
    eigenpairs = basis_fit.Eigenpairs(values, *(vectors.astype(np.float32),) * 2)
    targets, norms = rng.normal(size=(100, 3)).astype(np.float32), rng.uniform(1, 2, 100)
    coefficients = basis_fit._regress_vectors(eigenpairs, targets, norms.astype(np.float32))
    errors = (gram @ coefficients)[:100] / norms[:, None] - targets
    assert np.linalg.norm(errors) < 0.35 * np.linalg.norm(targets)


def test_shrinking_the_frequency_axis_moves_rare_words_towards_frequent_ones(monkeypatch):
    rng = np.random.default_rng(0)
    probabilities = 1 / np.arange(1, 201)
    sentences = [
        [f"t{topic}w{n}" for n in rng.choice(200, 8, p=probabilities / probabilities.sum())] + ["a"]
        for topic in rng.integers(0, 4, 3000)
    ]
    model = pt.RandomIndexing(min_count=2).update(sentences)

    def measure_distance():
        vectors = run_refinement(model, size=24)[0]
        return np.linalg.norm(vectors[:40].mean(axis=0) - vectors[-300:].mean(axis=0))

    uncorrected = measure_distance()
    monkeypatch.setattr(basis_fit, "FREQUENCY_SHRINKAGES", (0.75, 0.75))
    assert measure_distance() < 0.8 * uncorrected
