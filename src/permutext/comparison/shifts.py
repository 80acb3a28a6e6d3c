"""Semantic shift between two spaces, standardized against words of similar frequency."""

from typing import NamedTuple

import numpy as np

from permutext.space.space import Space

PEER_BIN_SIZE = 150  # words in one frequency bin
MIN_PEER_COUNT = 30
MIN_STANDARD_DEVIATION = 0.005  # Prevents rounding errors from scoring high where nothing changed.
MAD_TO_STANDARD_DEVIATION = 1.4826  # for a normal distribution


class Shifts(NamedTuple):
    """Parallel arrays with an entry for each word that two spaces share."""

    first_rows: np.ndarray
    second_rows: np.ndarray
    similarity: np.ndarray  # the cosine of the word's two vectors
    typical: np.ndarray  # the median similarity of its peers
    change: np.ndarray  # typical - similarity, in the peers' standard deviations


def compute_shifts(first: Space, second: Space, min_count: int) -> Shifts:
    """Compare two spaces of one basis, on the words whose count is at least `min_count` in both."""
    second_row_by_word = {second.words[row]: row for row in _select_rows(second, min_count)}
    row_pairs = [
        (row, second_row_by_word[first.words[row]])
        for row in _select_rows(first, min_count)
        if first.words[row] in second_row_by_word
    ]
    first_rows, second_rows = np.array(row_pairs, np.intp).reshape(-1, 2).T
    vectors = first.get_unit_vectors(first_rows), second.get_unit_vectors(second_rows)
    similarity = np.einsum("ij,ij->i", *vectors).clip(-1, 1)
    # The sampling variance of a difference is proportional to the sum of the reciprocal counts.
    variance = 1 / first.require_counts()[first_rows] + 1 / second.require_counts()[second_rows]
    typical, deviation = compute_peer_statistics(np.log(variance), similarity)
    return Shifts(first_rows, second_rows, similarity, typical, (typical - similarity) / deviation)


def _select_rows(space: Space, min_count: int) -> list[int]:
    is_nonzero = space.cosine_index.inverse_norms > 0
    return np.flatnonzero((space.require_counts() >= min_count) & is_nonzero).tolist()


def compute_peer_statistics(
    covariate: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the median and robust standard deviation of `values` at each item's `covariate`.

    Both are interpolated between bins, and are NaN if there are fewer than `MIN_PEER_COUNT` items.
    """
    item_count = len(covariate)
    if item_count < MIN_PEER_COUNT:
        return np.full(item_count, np.nan), np.full(item_count, np.nan)
    bins = np.array_split(np.argsort(covariate, kind="stable"), max(item_count // PEER_BIN_SIZE, 1))
    bin_centers = [np.median(covariate[indices]) for indices in bins]

    def interpolate_medians(data: np.ndarray) -> np.ndarray:
        return np.interp(covariate, bin_centers, [np.median(data[indices]) for indices in bins])

    medians = interpolate_medians(values)
    deviations = MAD_TO_STANDARD_DEVIATION * interpolate_medians(np.abs(values - medians))
    return medians, np.maximum(deviations, MIN_STANDARD_DEVIATION)
