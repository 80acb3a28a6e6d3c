"""Principal component analysis, without forming the dense centered matrix."""

import numpy as np
from scipy.sparse import csr_array

from permutext.errors import ModelError
from permutext.linalg.svd import RANK_TOLERANCE, compute_truncated_svd
from permutext.transforms.config import MAX_SIZE
from permutext.transforms.pipeline import PipelineState

OVERSAMPLING = 32  # singular vectors computed in addition to those requested
CENTERED_ITERATIONS = 2


def reduce_by_pca(state: PipelineState) -> np.ndarray:
    """Return U·S^power of the column-centered matrix."""
    left, values = compute_principal_components(state.require_nonzero_matrix(), state.config.size)
    return np.asarray(left * values**state.config.power, np.float32)


def compute_principal_components(matrix: csr_array, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the left singular vectors and the singular values of the column-centered matrix.

    Centering is a rank-one update, so a slightly larger plain SVD is a good starting subspace.
    """
    left, uncentered_values = compute_truncated_svd(matrix, min(size + OVERSAMPLING, MAX_SIZE))[:2]
    for _iteration in range(CENTERED_ITERATIONS):
        centered = (left - left.mean(axis=0, dtype=np.float64)).astype(np.float32)
        product = matrix @ (matrix.T @ centered)
        left = np.linalg.qr(product - product.mean(axis=0, dtype=np.float64))[0]
    left -= left.mean(axis=0)
    loadings = (matrix.T @ left.astype(np.float32)).astype(np.float64)
    variances, rotation = np.linalg.eigh(loadings.T @ loadings)
    selected = np.flatnonzero(variances > (RANK_TOLERANCE * uncentered_values[0]) ** 2)[::-1][:size]
    if not len(selected):
        raise ModelError("All the words have the same row, so there are no principal components.")
    return left @ rotation[:, selected], np.sqrt(variances[selected])
