"""Cross-validated ridge regression from word vectors to word norms."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from threadpoolctl import threadpool_limits

from permutext.errors import InputError
from permutext.runtime.parallel import split_range
from permutext.space.space import Space

FOLD_COUNT = 10
MIN_WORDS = FOLD_COUNT
MAX_FEATURES = 1024  # wider vectors are first reduced by a truncated SVD
REDUCED_FEATURES = 300

_PENALTIES = np.logspace(-3, 4, 29)  # multiples of the mean eigenvalue of the Gram matrix
_BLOCK_ROWS = 4096


@dataclass(frozen=True)
class NormRegression:
    """A linear map from the unit vectors of a space to a norm.

    Attributes:
        cross_validated: (words,) each training word's prediction by the folds that exclude it.
        folds: (words,) the fold that holds each training word out.
        fold_predictions: (folds, words) each fold's prediction of every training word.
        weights: (dimensions,) the coefficients, fitted on all training words.
        intercept: The constant term.
    """

    cross_validated: np.ndarray = field(repr=False)
    folds: np.ndarray = field(repr=False)
    fold_predictions: np.ndarray = field(repr=False)
    weights: np.ndarray = field(repr=False)
    intercept: float
    space: Space = field(repr=False)

    def predict(self, indices: Sequence[int] | np.ndarray) -> np.ndarray:
        """Return the predicted norm of the rows of the space at `indices`."""
        rows = np.asarray(indices, np.intp)
        products = np.empty(len(rows))
        for block in split_range(len(rows), _BLOCK_ROWS):
            products[block] = self.space.vectors[rows[block]] @ self.weights
        return products * self.space.cosine_index.inverse_norms[rows] + self.intercept


def fit_norms(
    space: Space, words: Sequence[str], values: Sequence[float] | np.ndarray
) -> NormRegression:
    """Regress `values` on the unit vectors of `words`, with ten-fold cross-validation.

    Each fit selects its penalty by generalized cross-validation on its own training words. The
    folds depend only on the set of words, and spellings that differ only in case share a fold.

    Raises:
        UnknownWordError: A word has no vector.
        InputError: There are fewer than `MIN_WORDS` distinct words.
    """
    distinct, word_ids = np.unique([word.casefold() for word in words], return_inverse=True)
    if len(distinct) < MIN_WORDS:
        raise InputError(
            f"Predicting a norm needs at least {MIN_WORDS} rated words that have a vector, "
            f"not {len(distinct)}."
        )
    folds = np.random.default_rng(0).permutation(len(distinct))[word_ids] % FOLD_COUNT
    features, axes = _build_features(space, np.array([space.index(word) for word in words]))
    targets = np.asarray(values, np.float64)
    # Columns: the features, the centered target and a constant.
    design = np.column_stack([features, targets - targets.mean(), np.ones(len(targets))])
    moments = design.T @ design
    fold_predictions = np.empty((FOLD_COUNT, len(targets)))
    with threadpool_limits(1, "blas"):  # on a busy machine, threads stall these small solves
        for fold in range(FOLD_COUNT):
            held_out = design[folds == fold]
            weights, intercept = _solve_ridge(moments - held_out.T @ held_out)
            fold_predictions[fold] = features @ weights + intercept + targets.mean()
        weights, intercept = _solve_ridge(moments)
    predictions = fold_predictions[folds, np.arange(len(targets))]
    return NormRegression(
        predictions,
        folds,
        fold_predictions,
        weights if axes is None else weights @ axes,
        float(intercept + targets.mean()),
        space,
    )


def _build_features(space: Space, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Return float64 (rows, features), and the axes (features, dimensions) if they are reduced."""
    if space.dimensions <= MAX_FEATURES:
        return space.cosine_index.get_unit_rows(rows), None
    from scipy.sparse import csr_array

    from permutext.linalg.sparse_matmul import read_rows
    from permutext.linalg.svd import compute_truncated_svd

    units = space.vectors[rows] * space.cosine_index.inverse_norms[rows, None].astype(np.float32)
    if not abs(units).sum():
        return np.zeros((len(rows), 1)), np.zeros((1, space.dimensions))
    size = min(REDUCED_FEATURES, len(rows) - 1)
    _, singular_values, panels = compute_truncated_svd(csr_array(units), size)
    axes = read_rows(panels, slice(None))[:, : len(singular_values)].T.astype(np.float64)
    return units @ axes.T, axes


def _solve_ridge(moments: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the weights and intercept, given the cross-products of (features, target, 1)."""
    row_count = moments[-1, -1]
    means = moments[-1, :-1] / row_count
    centered = moments[:-1, :-1] - row_count * np.outer(means, means)
    eigenvalues, eigenvectors = np.linalg.eigh(centered[:-1, :-1])
    eigenvalues = np.maximum(eigenvalues, 0)
    covariances = eigenvectors.T @ centered[:-1, -1]
    inverses = 1 / (eigenvalues + _PENALTIES[:, None] * max(eigenvalues.mean(), 1e-9))
    residuals = centered[-1, -1] - (inverses * (2 - eigenvalues * inverses)) @ covariances**2
    degrees_of_freedom = row_count - 1 - inverses @ eigenvalues
    weights = eigenvectors @ (covariances * inverses[np.argmin(residuals / degrees_of_freedom**2)])
    return weights, float(means[-1] - means[:-1] @ weights)
