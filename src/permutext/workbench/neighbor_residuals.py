"""A nonlinear correction of a norm regression, from the residuals of rated neighbours."""

import numpy as np

from permutext.evaluation.norm_regression import NormRegression
from permutext.runtime.parallel import split_range
from permutext.search.top_k import select_top_indices

NEIGHBOR_COUNT = 30
WEIGHT_EXPONENT = 4  # A neighbour's weight is its cosine to this power.
PRIOR_WEIGHT = 0.5**WEIGHT_EXPONENT  # shrinks the correction of a word with no close neighbour
BLOCK_ENTRIES = 1 << 23


def correct_predictions(
    regression: NormRegression, rated_rows: np.ndarray, ratings: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the corrected cross-validated predictions, and the predictions for unrated `rows`.

    A held-out word's neighbours and their residuals both come from its own fold's training words.
    """
    space, predictions = regression.space, regression.predict(rows)
    if not isinstance(space.vectors, np.ndarray):  # All sparse cosines would take too long.
        return regression.cross_validated, predictions
    rated_vectors, corrections = space.get_unit_vectors(rated_rows), np.zeros(len(ratings))
    for fold, fitted in enumerate(regression.fold_predictions):
        is_held_out = regression.folds == fold
        corrections[is_held_out] = _average_residuals(
            rated_vectors[is_held_out],
            rated_vectors[~is_held_out],
            (ratings - fitted)[~is_held_out],
        )
    # The correction is scaled down, to nothing if need be, as far as it does not help.
    errors = ratings - regression.cross_validated
    scale = np.clip(errors @ corrections / (corrections @ corrections or 1), 0, 1)
    residuals = ratings - regression.predict(rated_rows)
    predictions += scale * _average_residuals(
        space.get_unit_vectors(rows), rated_vectors, residuals
    )
    return regression.cross_validated + scale * corrections, predictions


def _average_residuals(queries: np.ndarray, rated: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Return the weighted mean residual of the `rated` unit vectors nearest to each query."""
    count, means = min(NEIGHBOR_COUNT, len(rated)), np.zeros(len(queries))
    for span in split_range(len(queries), 1 + BLOCK_ENTRIES // len(rated)):
        cosines = queries[span] @ rated.T
        nearest = np.array([select_top_indices(row, count) for row in cosines])
        weights = np.take_along_axis(cosines, nearest, axis=1).clip(0) ** WEIGHT_EXPONENT
        means[span] = (weights * residuals[nearest]).sum(axis=1) / (
            weights.sum(axis=1) + PRIOR_WEIGHT
        )
    return means
