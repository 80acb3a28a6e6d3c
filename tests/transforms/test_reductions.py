"""Each classic reduction against an independent implementation or its defining property."""

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import svds
from scipy.spatial.distance import pdist

import permutext as pt
from permutext.transforms.config import SpaceConfig
from permutext.transforms.pipeline import PipelineState


def reduce_matrix(matrix, reduction, size, power=1):
    config = SpaceConfig(refine=False, reduction=reduction, size=size, power=power)
    state = PipelineState(None, config, matrix)
    state.run_steps(config.step_names)
    return state.matrix


@pytest.fixture(scope="module")
def counts():
    """Counts with a decaying spectrum, of higher rank than the subspace that the SVD iterates."""
    random = np.random.default_rng(0)
    rates = (random.gamma(0.3, 1, (400, 30)) * 0.85 ** np.arange(30)) @ random.gamma(
        0.3, 1, (30, 250)
    )
    return sparse.csr_array(random.poisson(rates).astype(np.float32))


def is_close_up_to_signs(first, second, tolerance):
    signs = np.sign((first * second).sum(axis=0))
    return np.allclose(first * signs, second, atol=tolerance * abs(second).max())


@pytest.mark.parametrize("power", [0, 0.5, 1])
def test_svd_agrees_with_scipy(counts, power):
    u, s, _ = svds(counts.astype(float), 10)
    assert is_close_up_to_signs(
        reduce_matrix(counts, "svd", 10, power), (u * s**power)[:, ::-1], 0.01
    )


def test_pca_is_the_svd_of_centred_columns(counts):
    u, s, _ = np.linalg.svd(counts.toarray() - counts.mean(axis=0), full_matrices=False)
    assert is_close_up_to_signs(reduce_matrix(counts, "pca", 8), (u * s)[:, :8], 0.01)


def test_variance_keeps_the_columns_that_vary_most(counts):
    dense = counts.toarray()
    assert np.array_equal(
        reduce_matrix(counts, "variance", 7), dense[:, np.argsort(-dense.var(0))[:7]]
    )


def test_random_projection_keeps_distances(counts):
    ratios = pdist(reduce_matrix(counts, "random", 1024)) / pdist(counts.toarray()) / np.sqrt(8)
    assert abs(ratios - 1).max() < 0.2


def test_ica_finds_independent_sources():
    random = np.random.default_rng(0)
    sources = random.uniform(size=(2000, 3))
    mixed = sparse.csr_array((sources @ random.uniform(size=(3, 20))).astype(np.float32))
    correlations = np.corrcoef(sources.T, reduce_matrix(mixed, "ica", 3).T)[:3, 3:]
    assert abs(correlations).max(axis=1).min() > 0.99


def test_nmf_finds_parts():
    blocks = sparse.csr_array(np.kron(np.diag([3, 2, 1]), np.ones((4, 5))).astype(np.float32))
    rows = reduce_matrix(blocks, "nmf", 3)
    groups = rows.argmax(axis=1).reshape(3, 4)
    assert rows.min() >= 0
    assert sorted(groups[:, 0]) == [0, 1, 2]
    assert (groups == groups[:, :1]).all()


@pytest.mark.parametrize("reduction", ["svd", "pca", "ica", "nmf", "random", "variance"])
def test_a_tiny_corpus_gives_finite_vectors_or_a_message(reduction):
    model = pt.preset("hal").update(["The baby fed the bear. The bear slept."])
    assert np.isfinite(model.space(reduction=reduction).vectors).all()
    with pytest.raises(pt.ModelError, match="nothing to reduce"):
        pt.preset("hal").update(["Word."]).space(reduction=reduction)
