"""Removal of a common direction from rows."""

from typing import TYPE_CHECKING

import numpy as np

from permutext.linalg.normalization import compute_row_norms, normalize_rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MIN_RESIDUAL_NORM = 1e-4  # of a unit vector; a smaller residual is rounding error


def center_rows(rows: np.ndarray | csr_array, direction: np.ndarray) -> np.ndarray:
    """Subtract from each row its own multiple of the mean `direction`, and normalize it.

    One mean for all rows would leave frequent words, which hold more of it, alike.
    """
    vectors = to_unit_rows(rows)
    vectors -= np.einsum("ij,j->i", vectors, direction)[:, None] * direction
    vectors[compute_row_norms(vectors) < MIN_RESIDUAL_NORM] = 0
    return normalize_rows(vectors, vectors)


def to_unit_rows(rows: np.ndarray | csr_array) -> np.ndarray:
    """Return dense float32 copies of `rows` with unit norm."""
    dense = rows if isinstance(rows, np.ndarray) else rows.toarray()
    return normalize_rows(np.ascontiguousarray(dense, np.float32))
