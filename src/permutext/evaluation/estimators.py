"""Scores with their intervals and p-values, for one space and for the difference of two."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from permutext.evaluation import statistics
from permutext.evaluation.lookup import ItemLookup

type Correlation = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Estimate(NamedTuple):
    """A score, its 95% interval and its p-value."""

    score: float
    interval: statistics.Interval
    p_value: float


class Estimator(Protocol):
    """Statistics over the same items for several spaces, which are identified by index."""

    def estimate_score(self, index: int) -> Estimate: ...

    def estimate_difference(self, first: int, second: int) -> Estimate: ...


class BootstrapEstimator:
    """Percentile intervals from paired bootstrap samples.

    Args:
        scores: (spaces,) the statistic on the items.
        samples: (spaces, samples) the statistic on bootstrap samples of the items.
        p_values: (spaces,) one-tailed p-values against chance.
    """

    def __init__(self, scores: np.ndarray, samples: np.ndarray, p_values: Sequence[float]) -> None:
        self._scores, self._samples, self._p_values = scores.tolist(), samples, p_values

    def estimate_score(self, index: int) -> Estimate:
        interval = statistics.compute_percentile_interval(self._samples[index])
        return Estimate(self._scores[index], interval, self._p_values[index])

    def estimate_difference(self, first: int, second: int) -> Estimate:
        differences = self._samples[first] - self._samples[second]
        return Estimate(
            self._scores[first] - self._scores[second],
            statistics.compute_percentile_interval(differences),
            statistics.compute_bootstrap_p(differences),
        )


def build_correlation_estimator(
    correlate: Correlation,
    bootstrap: Correlation,
    lookups: Sequence[ItemLookup],
    items: np.ndarray,
    responses: np.ndarray,
) -> Estimator:
    """Build the estimator for the correlation of `responses` with the ratings of `items`."""
    ratings = np.asarray(lookups[0].test.ratings)[items]
    scores = correlate(ratings, responses)
    p_values = [statistics.compute_correlation_p(score, len(items)) for score in scores.tolist()]
    return BootstrapEstimator(scores, bootstrap(ratings, responses), p_values)


class ProportionEstimator:
    """Wilson intervals for proportions, and McNemar's test for their differences.

    Args:
        outcomes: (spaces, items); 1 for a correct item and 0 otherwise.
        p_values: (spaces,) one-tailed p-values against chance.
    """

    def __init__(self, outcomes: np.ndarray, p_values: Sequence[float]) -> None:
        self._outcomes, self._p_values, self._item_count = outcomes, p_values, outcomes.shape[1]

    @classmethod
    def from_chances(cls, outcomes: np.ndarray, chances: Sequence[float]) -> ProportionEstimator:
        """Use a binomial test against each space's probability of guessing an item."""
        p_values = [
            statistics.compute_binomial_p(int(row.sum()), len(row), chance)
            for row, chance in zip(outcomes, chances, strict=True)
        ]
        return cls(outcomes, p_values)

    def estimate_score(self, index: int) -> Estimate:
        successes = int(self._outcomes[index].sum())
        interval = statistics.compute_wilson_interval(successes, self._item_count)
        return Estimate(successes / self._item_count, interval, self._p_values[index])

    def estimate_difference(self, first: int, second: int) -> Estimate:
        wins = int(np.sum(self._outcomes[first] > self._outcomes[second]))
        losses = int(np.sum(self._outcomes[first] < self._outcomes[second]))
        samples = statistics.bootstrap_accuracy_difference(wins, losses, self._item_count)
        return Estimate(
            (wins - losses) / self._item_count,
            statistics.compute_percentile_interval(samples),
            statistics.compute_mcnemar_p(wins, losses),
        )
