"""Thresholding of every entry to -1, 0 or 1."""

import numpy as np
from scipy.sparse import csr_array

from permutext.transforms.pipeline import PipelineState


def apply_sign(state: PipelineState) -> csr_array:
    """Replace each entry by its sign."""
    matrix = state.get_sparse_matrix()
    np.sign(matrix.data, out=matrix.data)
    return matrix
