"""Euclidean row norms and row normalization, without Numba or SciPy."""

import numpy as np

from permutext.runtime.parallel import parallel_for, split_range

ROWS_PER_TASK = 4096


def compute_row_norms(rows: np.ndarray) -> np.ndarray:
    """Return the Euclidean norm of each row of a float matrix, in the matrix's dtype."""
    norms: np.ndarray = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return norms


def normalize_rows(rows: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Scale each row of a float matrix to unit norm. A zero row stays zero.

    The result is written to `out`, which may be `rows`, or else to a new array, and is returned.
    """
    normalized = np.empty_like(rows) if out is None else out

    def normalize_block(block: slice) -> None:
        norms = compute_row_norms(rows[block])
        np.divide(rows[block], np.where(norms > 0, norms, 1)[:, None], out=normalized[block])

    parallel_for(normalize_block, split_range(len(rows), ROWS_PER_TASK))
    return normalized


def normalize_vector(vector: np.ndarray) -> np.ndarray:
    """Return a copy of a float vector with unit norm, or zeros for a zero vector."""
    unit_vector: np.ndarray = normalize_rows(vector[None])[0]
    return unit_vector
