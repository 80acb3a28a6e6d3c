"""Truncated singular value decomposition."""

import numpy as np

from permutext.linalg.svd import compute_truncated_svd
from permutext.transforms.pipeline import PipelineState


def reduce_by_svd(state: PipelineState) -> np.ndarray:
    """Return U·S^power, with `size` columns, or fewer if the matrix has a lower rank."""
    left, values = compute_truncated_svd(state.require_nonzero_matrix(), state.config.size)[:2]
    left *= values**state.config.power
    return left
