"""Running scikit-learn's iterative decompositions."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

import numpy as np

from permutext.runtime.logging import log

if TYPE_CHECKING:
    from sklearn.decomposition import NMF, FastICA

    from permutext.transforms.row_source import Matrix


def fit_estimator(estimator: NMF | FastICA, matrix: Matrix) -> np.ndarray:
    """Return `estimator.fit_transform(matrix)` as float32, and log a failure to converge."""
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        rows = estimator.fit_transform(matrix)
    if estimator.n_iter_ >= estimator.max_iter:
        name = type(estimator).__name__
        log.warning(f"{name} had not converged after {estimator.max_iter} iterations.")
    return np.asarray(rows, np.float32)
