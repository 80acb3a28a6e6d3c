"""The truncated SVD, against NumPy."""

import numpy as np
import pytest
from scipy import sparse

from permutext.linalg.sparse_matmul import read_rows
from permutext.linalg.svd import compute_truncated_svd
from permutext.runtime.limits import limits


def compute_svd(matrix, *arguments):
    u, s, panels = compute_truncated_svd(matrix, *arguments)
    return u, s, read_rows(panels, slice(None))[:, : len(s)]


def generate_matrix_with_spectrum(values, row_count=150, column_count=200):
    rng = np.random.default_rng(0)
    left, right = (
        np.linalg.qr(rng.standard_normal((n, len(values))))[0] for n in (row_count, column_count)
    )
    return sparse.csr_array((left * values) @ right.T)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e12])
@pytest.mark.parametrize("decay", [0.5, 1.5, 2.5])
def test_svd_is_as_good_as_the_exact_one(decay, scale):
    values = scale * np.arange(1, 151) ** -decay
    matrix = generate_matrix_with_spectrum(values)
    u, s, v = compute_svd(matrix, 40)
    np.testing.assert_allclose(s, values[:40], rtol=2e-3)
    np.testing.assert_allclose(v.T @ v, np.eye(40), atol=2e-3)
    error = np.linalg.norm(matrix.toarray() - (u * s) @ v.T)
    assert error < 1.01 * np.linalg.norm(values[40:])


@pytest.mark.parametrize(
    ("rank", "row_count", "column_count"), [(1, 1, 1), (3, 3, 99), (5, 99, 7), (32, 32, 40)]
)
def test_svd_stops_at_the_rank(rank, row_count, column_count):
    matrix = generate_matrix_with_spectrum(np.linspace(9, 1, rank), row_count, column_count)
    u, s, v = compute_svd(matrix, 50)
    assert len(s) == rank
    np.testing.assert_allclose((u * s) @ v.T, matrix.toarray(), atol=1e-3)


def test_svd_of_zeros_is_empty():
    u, s, v = compute_svd(sparse.csr_array((4, 6)), 3)
    assert (u.shape, s.shape, v.shape) == ((4, 0), (0,), (6, 0))


def test_svd_has_the_same_bits_on_any_number_of_threads():
    matrix, results = sparse.random_array((4500, 300), density=0.02, format="csr", rng=0), []
    for threads in (1, 3):
        with limits(threads):
            results.append([part.tobytes() for part in compute_svd(matrix, 40, 2)])
    assert results[0] == results[1]
