"""Independent component analysis."""

import numpy as np

from permutext.errors import import_extra
from permutext.transforms.pipeline import PipelineState
from permutext.transforms.reductions.estimators import fit_estimator
from permutext.transforms.reductions.pca import compute_principal_components


def reduce_by_ica(state: PipelineState) -> np.ndarray:
    """Return the whitened principal components, rotated by FastICA."""
    matrix = state.require_nonzero_matrix()
    decomposition = import_extra("sklearn.decomposition", "sklearn")
    whitened = compute_principal_components(matrix, state.config.size)[0] * matrix.shape[0] ** 0.5
    return fit_estimator(decomposition.FastICA(whiten=False, random_state=0), whitened)
