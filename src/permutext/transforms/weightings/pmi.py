"""Positive pointwise mutual information: max(0, log₂ P(context | word) / P(context))."""

import numpy as np
from scipy.sparse import csr_array

from permutext.transforms.pipeline import PipelineState
from permutext.transforms.weightings.row_operations import repeat_by_row, sum_by_row

CONTEXT_SMOOTHING = 0.75


def apply_pmi(state: PipelineState) -> csr_array:
    """Weight by positive PMI."""
    return _compute_positive_pmi(state.require_counts("The weighting pmi"), 1)


def apply_smoothed_pmi(state: PipelineState) -> csr_array:
    """Weight by positive PMI, with P(context) from totals raised to `CONTEXT_SMOOTHING`."""
    return _compute_positive_pmi(state.require_counts("The weighting ppmi"), CONTEXT_SMOOTHING)


def _compute_positive_pmi(matrix: csr_array, smoothing: float) -> csr_array:
    if matrix.nnz:
        totals = np.bincount(matrix.indices, matrix.data, matrix.shape[1]) ** smoothing
        expected = repeat_by_row(matrix, sum_by_row(matrix, matrix.data))
        expected *= (totals / totals.sum()).astype(np.float32)[matrix.indices]
        matrix.data /= expected
        np.log2(np.maximum(matrix.data, 1, out=matrix.data), out=matrix.data)
        matrix.eliminate_zeros()
    return matrix
