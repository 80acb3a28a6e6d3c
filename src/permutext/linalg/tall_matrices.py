"""Products of tall dense matrices, in fixed blocks of rows, so that threads change no bit."""

import numpy as np

from permutext.runtime.parallel import parallel_for, parallel_map, split_range

ROWS_PER_TASK = 512


def multiply_rows(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Return rows @ matrix as float32."""
    out, matrix = np.empty((len(rows), matrix.shape[1]), np.float32), matrix.astype(np.float32)
    spans = split_range(len(rows), ROWS_PER_TASK)
    parallel_for(lambda span: np.matmul(rows[span], matrix, out=out[span]), spans)
    return out


def multiply_transposed(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return left.T @ right as float64."""
    spans = split_range(len(left), 2 * ROWS_PER_TASK)
    total = np.zeros((left.shape[1], right.shape[1]))
    for term in parallel_map(lambda span: left[span].T @ right[span], spans):
        total += term
    return total
