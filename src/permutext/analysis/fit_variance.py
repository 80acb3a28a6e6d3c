"""The variance of a similarity that is due to fitting the basis on one particular sample.

Resampling through a fixed basis omits this variance, which is about half of the total.
One half of the corpus is therefore fitted anew. The difference between that space and the same
half projected through the fixed basis is measured on probe pairs, and a pair gets the variance of
the differences among the probe pairs that resemble it in similarity and counts.
"""

import numpy as np
from scipy.spatial import KDTree

from permutext.analysis.resampling import Resampler
from permutext.space.space import Space

SEED_WORD_COUNT = 500  # probe words, at geometric steps of frequency rank
NEIGHBORS_PER_SEED = 2  # supply the probe pairs of high similarity
MAX_PAIRS_PER_CELL = 40  # in a grid of unit cells over the features
NEAREST_PAIR_COUNT = 80
# A difference between two fits has all the variance of one fit where that is due to the text, but
# twice as much where it is numerical noise that the fits do not share. This is the midpoint.
DIFFERENCE_SHARE = 0.75
FEATURE_SCALES = np.array([16, 2, 1.4])  # similarity, log of the lower and of the higher count


class FitVariance:
    """Estimates the variance for any pair of words of `space`, at the cost of one half-size fit."""

    def __init__(self, space: Space, resampler: Resampler) -> None:
        self._counts = space.require_counts()
        refitted = resampler.train_space(0)
        rows = _select_probe_rows(space, refitted)
        words = [space.words[row] for row in rows]
        first, second = np.triu_indices(len(rows), 1)
        self._differences = np.zeros(0)
        if len(first) < 2:
            return
        projected = next(resampler.iter_spaces(words, 1))
        similarities, after, before = (
            _compute_cosine_matrix(each, words)[first, second]
            for each in (space, refitted, projected)
        )
        features = self._compute_features(similarities, rows[first], rows[second])
        selected = _thin_dense_cells(features, resampler.create_rng(1))
        self._tree, self._differences = KDTree(features[selected]), (after - before)[selected]

    def estimate_variances(
        self, similarities: np.ndarray, first_rows: np.ndarray, second_rows: np.ndarray
    ) -> np.ndarray:
        """Return the variance for each pair of rows, whose similarity is given."""
        if len(self._differences) < 2:
            return np.zeros(len(similarities))
        features = self._compute_features(similarities, first_rows, second_rows)
        nearest = self._tree.query(features, min(NEAREST_PAIR_COUNT, len(self._differences)))[1]
        return np.asarray(DIFFERENCE_SHARE * self._differences[nearest].var(axis=1, ddof=1))

    def _compute_features(
        self, similarities: np.ndarray, first_rows: np.ndarray, second_rows: np.ndarray
    ) -> np.ndarray:
        counts = np.sort([self._counts[first_rows], self._counts[second_rows]], axis=0)
        return np.column_stack([similarities, *np.log(counts)]) * FEATURE_SCALES


def _select_probe_rows(space: Space, refitted: Space) -> np.ndarray:
    is_shared = np.array([word in refitted for word in space.words])
    candidates = np.flatnonzero(is_shared)
    if len(candidates) <= SEED_WORD_COUNT:
        return candidates
    seeds = candidates[np.unique(np.geomspace(1, len(candidates), SEED_WORD_COUNT).astype(int)) - 1]
    rankings = space.cosine_index.iter_neighbors(seeds, NEIGHBORS_PER_SEED, is_shared)
    return np.unique(np.concatenate([seeds, *(rows for rows, _ in rankings)]))


def _compute_cosine_matrix(space: Space, words: list[str]) -> np.ndarray:
    rows = list(map(space.index, words))
    return space.cosine_index.compute_cosine_matrix(rows, rows).astype(np.float64)


def _thin_dense_cells(features: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the indices of a sample in which the many unrelated pairs do not dominate."""
    grid = np.floor(features - features.min(axis=0)).astype(np.int64)
    cells = np.ravel_multi_index(tuple(grid.T), tuple(grid.max(axis=0) + 1))
    return np.flatnonzero(rng.random(len(cells)) * np.bincount(cells)[cells] < MAX_PAIRS_PER_CELL)
