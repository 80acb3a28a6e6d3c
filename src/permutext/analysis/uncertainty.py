"""Standard errors of similarities, and the stability of neighbour lists."""

from functools import cached_property

import numpy as np

from permutext.analysis.fit_variance import FitVariance
from permutext.analysis.resampling import (
    Intervals,
    Resampler,
    compute_intervals,
    score_word_pairs,
)
from permutext.results import Table
from permutext.space.first_order import FirstOrderSpace
from permutext.space.space import Space

CANDIDATES_PER_NEIGHBOR, MIN_CANDIDATES = 5, 100  # the words that compete for a neighbour list


class UncertaintyEstimator:
    """Estimates how the similarities of `space` vary between samples of text.

    Args:
        space: The model's vectors.
        resampler: Resamples that space.
        has_own_basis: Whether the space's basis was fitted on this corpus alone.
    """

    def __init__(self, space: Space, resampler: Resampler, has_own_basis: bool) -> None:
        self.space, self.resampler = space, resampler
        self._omits_fit = has_own_basis and resampler.embedder is not None

    @cached_property
    def _fit_variance(self) -> FitVariance:
        return FitVariance(self.space, self.resampler)

    def estimate_intervals(
        self, first_rows: np.ndarray, second_rows: np.ndarray, samples: int, confidence: float
    ) -> Intervals:
        """Return the interval of the similarity of each pair of rows."""
        similarities = self.space.compute_cosines(first_rows, second_rows).astype(np.float64)
        variances = self._resample_scores(first_rows, second_rows, samples).var(axis=0, ddof=1)
        variances += self._estimate_fit_variances(similarities, first_rows, second_rows)
        bound = np.inf if isinstance(self.space, FirstOrderSpace) else 1.0
        if bound == 1.0:
            variances[first_rows == second_rows] = 0
        degrees_of_freedom = self.resampler.get_degrees_of_freedom(samples)
        return compute_intervals(similarities, variances, degrees_of_freedom, confidence, bound)

    def estimate_stability(self, word: str, n: int, samples: int) -> Table:
        """Return the `n` neighbours of `word`, and the share of samples whose list has each."""
        candidates = self.space.neighbors(word, max(CANDIDATES_PER_NEIGHBOR * n, MIN_CANDIDATES))
        table = Table(columns=["word", "score", "stability"])
        if not candidates:
            return table
        similarities = np.array(candidates.column("score"))
        rows = np.array(list(map(self.space.index, candidates.column("word"))))
        target_rows = np.full(len(rows), self.space.index(word))
        scores = self._resample_scores(target_rows, rows, samples)
        # Half the text lowers the scores of rare words most, so only the deviations are used.
        is_present = scores != 0
        scores += similarities - scores.sum(axis=0) / is_present.sum(axis=0).clip(1)
        fit_errors = np.sqrt(self._estimate_fit_variances(similarities, target_rows, rows))
        scores += fit_errors * self.resampler.create_rng(2).standard_normal(scores.shape)
        scores[~is_present] = -np.inf
        ranks = np.argsort(np.argsort(-scores, axis=1, kind="stable"), axis=1)
        stabilities = ((ranks < n) & is_present).mean(axis=0).tolist()
        table += [
            (*match, value) for match, value in zip(candidates[:n], stabilities, strict=False)
        ]
        return table

    def _resample_scores(
        self, first_rows: np.ndarray, second_rows: np.ndarray, samples: int
    ) -> np.ndarray:
        """Return the (samples, pairs) similarities on halves of the corpus."""
        rows, indices = np.unique([first_rows, second_rows], return_inverse=True)
        words, (first, second) = [self.space.words[row] for row in rows], indices.reshape(2, -1)
        halves = self.resampler.iter_spaces(words, samples)
        return np.array([score_word_pairs(half, words, first, second) for half in halves])

    def _estimate_fit_variances(
        self, similarities: np.ndarray, first_rows: np.ndarray, second_rows: np.ndarray
    ) -> np.ndarray:
        if not self._omits_fit:
            return np.zeros(len(similarities))
        return self._fit_variance.estimate_variances(similarities, first_rows, second_rows)
