"""Decoding the order channel of Random Indexing.

The count of a pair is stored twice, once in each word's row. Decoding reads it from the neighbor's
row, where other words can collide with the candidate. Resonance reads it from the candidate's row.
"""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from permutext.algebra.ternary import unpack_index_entries
from permutext.linalg.dice import compute_dice
from permutext.models.decoding import GapQuery
from permutext.runtime.parallel import parallel_map, split_by_cost
from permutext.state.state import State

UNSEEN_PAIR_SCORE = 1e-7  # A gap candidate's score with a neighbor that it never occurred with.
BLOCK_ENTRIES = 1 << 20


class IndexDecoder:
    """Scores all words of `state` for one query.

    Args:
        state: The sums.
        query: The gap.
        dimensions: The number of columns.
        rotations: The rotation of the index vector at each offset.
        entries: The (nonzeros, words) packed entries of the words' index vectors.
    """

    def __init__(
        self,
        state: State,
        query: GapQuery,
        dimensions: int,
        rotations: Mapping[int, int],
        entries: np.ndarray,
    ) -> None:
        self._state, self._query, self._dimensions = state, query, dimensions
        self._neighbors = np.array(list(query.neighbors.values()))
        self._rotations = np.array([rotations[offset] for offset in query.neighbors])
        self._entries = entries
        self._neighbor_counts = state.counts[self._neighbors, None]

    def compute_scores(self) -> np.ndarray:
        """Return each word's score. Those of at least the best `query.n` words are final."""
        word_counts = self._state.counts
        if self._query.method == "resonance":
            words = np.arange(len(word_counts))
            return self._score_words(words, *self._read_candidate_rows(words))
        words, pair_counts, cosines = self._read_neighbor_rows()
        scores = np.zeros(len(word_counts))
        scores[words] = self._score_words(words, pair_counts, cosines)
        if self._query.method == "decoding":
            return scores
        # The rarer word's row has fewer collisions. Checking it can only lower a score, so the
        # candidates are checked from the best down, until the top `n` no longer change.
        order = np.argsort(-scores[words])
        ranked, start, stop, n = words[order], 0, 4 * self._query.n, self._query.n
        while start < len(ranked):
            columns = order[start:stop]
            columns = columns[word_counts[words[columns]] <= self._neighbor_counts.max()]
            checked, counts = words[columns], pair_counts[:, columns]
            own_counts = self._read_candidate_rows(checked)[0]
            is_rarer = word_counts[checked] <= self._neighbor_counts
            counts = np.where(is_rarer, np.minimum(counts, own_counts), counts)
            rescored = self._score_words(checked, counts, cosines[:, columns])
            scores[checked] = np.minimum(scores[checked], rescored)
            if stop < len(ranked) and (scores[ranked[:stop]] > scores[ranked[stop]]).sum() >= n:
                break
            start, stop = stop, 4 * stop
        return scores

    def _read_neighbor_rows(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the words that match a neighbor, and their (neighbors, words) counts, cosines."""
        rows = self._state.get_rows("order", self._neighbors)
        values, columns, offsets = rows.to_csr_arrays()
        readings, norms = [], []
        for (start, stop), rotation in zip(pairwise(offsets), self._rotations, strict=True):
            # A packed entry, 2 · column + sign bit, indexes the interleaved row and its negative.
            row = np.zeros((self._dimensions, 2), np.float32)
            aligned_columns = (columns[start:stop] + rotation) % self._dimensions
            row[aligned_columns] = values[start:stop, None] * [1, -1]
            readings.append(row.ravel().take(self._entries))
            norms.append(np.linalg.norm(values[start:stop]))
        counts = np.array([estimate_counts(reading) for reading in readings])
        words = np.flatnonzero((counts >= self._query.min_count).any(axis=0))
        pairs = zip(readings, norms, strict=True)
        cosines = [_compute_cosines(reading[:, words], norm) for reading, norm in pairs]
        return words, counts[:, words].astype(np.float64), np.array(cosines)

    def _read_candidate_rows(self, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the (neighbors, `words`) estimated pair counts and cosines."""
        columns, signs = unpack_index_entries(self._entries[:, self._neighbors])
        columns = (columns + self._rotations) % self._dimensions
        selected, inverse = np.unique(columns, return_inverse=True)

        def read_block(span: slice) -> np.ndarray:
            rows = self._state.get_rows("order", words[span])
            values, row_columns, row_offsets = rows.to_csr_arrays()
            row_indices = np.repeat(np.arange(len(rows)), np.diff(row_offsets))
            norms = np.sqrt(np.bincount(row_indices, np.square(values, dtype=float), len(rows)))
            hits = np.flatnonzero(np.isin(row_columns, selected, kind="sort"))
            dense = np.zeros((len(selected), len(rows)), np.int64)
            dense[np.searchsorted(selected, row_columns[hits]), row_indices[hits]] = values[hits]
            readings = dense[inverse] * signs[..., None]
            return np.array([estimate_counts(readings), _compute_cosines(readings, norms)])

        costs = np.minimum(8 * self._state.counts[words], self._dimensions)
        blocks = parallel_map(read_block, split_by_cost(costs, BLOCK_ENTRIES))
        counts, cosines = np.concatenate([np.empty((2, len(self._neighbors), 0)), *blocks], axis=2)
        return counts, cosines

    def _score_words(
        self, words: np.ndarray, pair_counts: np.ndarray, cosines: np.ndarray
    ) -> np.ndarray:
        """Return the mean cosine, or geometric mean Dice coefficient, over the neighbors."""
        word_counts = self._state.counts[words]
        pair_counts = np.minimum(pair_counts, np.minimum(word_counts, self._neighbor_counts))
        is_seen = pair_counts >= self._query.min_count
        if self._query.ranking == "cosine":
            return np.asarray(cosines.mean(axis=0) * is_seen.any(axis=0))
        dice = compute_dice(pair_counts, word_counts, self._neighbor_counts)
        logs = np.log(np.where(is_seen, dice, 0).clip(UNSEEN_PAIR_SCORE))
        return np.asarray(np.exp(logs.mean(axis=0)) * is_seen.any(axis=0))


def estimate_counts(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """Estimate counts from the signed values at an index vector's nonzeros, along `axis`.

    Collisions mostly inflate a value, so a low order statistic is used.
    """
    rank = values.shape[axis] // 4
    return np.asarray(
        np.partition(values, rank, axis).take(rank, axis) if rank else values.min(axis)
    )


def _compute_cosines(values: np.ndarray, row_norms: np.ndarray | np.floating) -> np.ndarray:
    return np.asarray(
        values.sum(axis=0, dtype=float) / (np.maximum(row_norms, 1) * np.sqrt(len(values)))
    )
