"""Sparse random projection."""

import numpy as np

from permutext.linalg.random_projection import project_randomly
from permutext.transforms.pipeline import PipelineState


def reduce_by_random_projection(state: PipelineState) -> np.ndarray:
    """Return A·R, where each row of R is a sparse ternary index vector."""
    return project_randomly(state.require_nonzero_matrix(), state.config.size)
