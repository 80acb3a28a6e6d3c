"""Non-negative matrix factorization."""

import numpy as np

from permutext.errors import import_extra
from permutext.transforms.pipeline import PipelineState
from permutext.transforms.reductions.estimators import fit_estimator


def reduce_by_nmf(state: PipelineState) -> np.ndarray:
    """Return W, where the matrix ≈ W·H and neither factor has a negative entry."""
    matrix = state.require_nonzero_matrix()
    state.require_counts("The reduction nmf")
    decomposition = import_extra("sklearn.decomposition", "sklearn")
    component_count = min(state.config.size, *matrix.shape)
    return fit_estimator(decomposition.NMF(component_count, random_state=0), matrix)
