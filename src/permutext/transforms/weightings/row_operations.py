"""Conversions between one value for each row and one value for each nonzero of a CSR array."""

import numpy as np
from scipy.sparse import csr_array


def sum_by_row(matrix: csr_array, values: np.ndarray) -> np.ndarray:
    """Return the float64 row sums of `values`, which are aligned with `matrix.data`."""
    sums, is_nonempty = np.zeros(matrix.shape[0]), np.diff(matrix.indptr) > 0
    sums[is_nonempty] = np.add.reduceat(values, matrix.indptr[:-1][is_nonempty], dtype=np.float64)
    return sums


def repeat_by_row(matrix: csr_array, row_values: np.ndarray) -> np.ndarray:
    """Return each row's value once for each of its nonzeros, as float32."""
    return np.repeat(row_values.astype(np.float32), np.diff(matrix.indptr))
