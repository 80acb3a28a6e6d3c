"""Log-entropy weighting: log₂(1 + tf) · (1 + Σ p log p / log N).

Here p is a word's distribution over the N contexts.
"""

import numpy as np
from scipy.sparse import csr_array

from permutext.transforms.pipeline import PipelineState
from permutext.transforms.weightings.row_operations import repeat_by_row, sum_by_row

MIN_WEIGHT = 1e-6  # A uniformly distributed word gets weight 0, not a rounding error.


def apply_log_entropy(state: PipelineState) -> csr_array:
    """Weight by log-entropy."""
    matrix = state.require_counts(f"The weighting {state.config.weighting}")
    probabilities = matrix.data / repeat_by_row(matrix, sum_by_row(matrix, matrix.data))
    entropies = -sum_by_row(matrix, probabilities * np.log(probabilities))
    weights = 1 - entropies / np.log(max(matrix.shape[1], 2))
    weights[weights < MIN_WEIGHT] = 0
    matrix.data = np.log2(1 + matrix.data) * repeat_by_row(matrix, weights)
    matrix.eliminate_zeros()
    return matrix


def apply_unit_log_entropy(state: PipelineState) -> csr_array:
    """Weight by log-entropy, then scale each column to unit norm."""
    matrix = apply_log_entropy(state)
    column_norms = np.sqrt(np.bincount(matrix.indices, matrix.data**2), dtype=np.float32)
    matrix.data /= column_norms[matrix.indices]
    return matrix
