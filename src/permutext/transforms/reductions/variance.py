"""Column selection by variance, as in HAL (Lund & Burgess 1996)."""

import numpy as np

from permutext.transforms.pipeline import PipelineState


def reduce_by_variance(state: PipelineState) -> np.ndarray:
    """Return the `size` columns with the highest variance, by descending variance."""
    matrix = state.require_nonzero_matrix()
    row_count, column_count = matrix.shape
    sums = np.bincount(matrix.indices, matrix.data, column_count)
    squares = np.bincount(matrix.indices, np.square(matrix.data, dtype=np.float64), column_count)
    columns = np.argsort(sums**2 / row_count - squares, kind="stable")[: state.config.size]
    return np.asarray(matrix[:, columns].toarray(), np.float32)
