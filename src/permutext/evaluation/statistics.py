"""Correlations, significance tests and intervals. An undefined statistic is NaN."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import special

from permutext.runtime.parallel import split_range

RESAMPLE_COUNT = 2000
TIE_TOLERANCE = 1e-6  # cosines that differ by less are equal up to rounding
Interval = tuple[float, float]

_QUANTILES = (0.025, 0.975)
_BLOCK_ENTRIES = 1 << 16


def compute_spearman(ratings: np.ndarray, cosines: np.ndarray) -> np.ndarray:
    """Return Spearman's ρ of `ratings` (items,) with each row of `cosines` (spaces, items)."""
    return _correlate_ranks(_compute_ranks(ratings, cosines), np.ones((len(ratings), 1)))[:, 0]


def bootstrap_spearman(ratings: np.ndarray, cosines: np.ndarray) -> np.ndarray:
    """Return ρ on paired bootstrap samples of the items, as (spaces, RESAMPLE_COUNT).

    The samples are seeded, and independent of the order of the items.
    """
    order = np.lexsort([*cosines, ratings])
    ranks = _compute_ranks(ratings[order], cosines[:, order])
    return np.hstack([_correlate_ranks(ranks, block) for block in _iter_samples(len(order))])


def compute_pearson(values: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """Return Pearson's r of `values` (items,) with each row of `predictions` (spaces, items)."""
    return _correlate_moments(_build_moment_terms(values, predictions).mean(axis=-1))


def bootstrap_pearson(values: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """Return r on paired bootstrap samples of the items, as (spaces, RESAMPLE_COUNT)."""
    terms = _build_moment_terms(values, predictions)
    means = bootstrap_mean(terms.reshape(-1, len(values)))
    return _correlate_moments(means.reshape(*terms.shape[:2], -1))


def bootstrap_mean(values: np.ndarray) -> np.ndarray:
    """Return the mean of each row of `values` on paired bootstrap samples of its columns."""
    values, item_count = values[:, np.lexsort(values.round(9)[::-1])], values.shape[1]
    return np.hstack([values @ block for block in _iter_samples(item_count)]) / item_count


def _iter_samples(item_count: int) -> Iterator[np.ndarray]:
    """Yield seeded blocks (items, samples) of each item's multiplicity in each sample."""
    rng = np.random.default_rng(0)
    for samples in split_range(RESAMPLE_COUNT, max(1, _BLOCK_ENTRIES // max(item_count, 1))):
        shape = item_count, samples.stop - samples.start
        entries = rng.integers(item_count, size=shape) * shape[1] + np.arange(shape[1])
        yield np.bincount(entries.ravel(), minlength=math.prod(shape)).reshape(shape).astype(float)


def _build_moment_terms(values: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """Return x, y, x², y² and xy for the centered variables, as (5, spaces, items)."""
    x, y = np.broadcast_arrays(values - values.mean(), predictions - predictions.mean(1)[:, None])
    return np.array([x, y, x * x, y * y, x * y])


def _correlate_moments(moments: np.ndarray) -> np.ndarray:
    x, y, xx, yy, xy = moments
    variances = np.array([xx - x * x, yy - y * y])
    variances[variances <= 1e-12 * np.array([xx, yy])] = np.nan  # constant up to rounding
    return np.clip((xy - x * y) / np.sqrt(variances.prod(axis=0)), -1, 1)


def _compute_ranks(ratings: np.ndarray, cosines: np.ndarray) -> list[np.ndarray]:
    """Return the dense ranks 0, 1, 2... of each variable."""
    rows = (row * 0 if row.size and np.ptp(row) <= TIE_TOLERANCE else row for row in cosines)
    return [np.unique(values, return_inverse=True)[1] for values in (ratings, *rows)]


def _correlate_ranks(ranks: list[np.ndarray], multiplicities: np.ndarray) -> np.ndarray:
    """Return ρ of the first variable with each other one, in each sample.

    Sample j contains item i `multiplicities[i, j]` times. The cumulative sum of the multiplicities
    gives each item's midrank, so no sample is sorted.
    """
    item_count, sample_count = multiplicities.shape
    centered = []
    for rank in ranks:
        entries = rank[:, None] * sample_count + np.arange(sample_count)
        ties = np.bincount(entries.ravel(), multiplicities.ravel()).reshape(-1, sample_count)
        centered.append((ties.cumsum(axis=0) - (ties + item_count) / 2)[rank])

    def sum_products(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij,ij->j", multiplicities, x, y)

    x, x_squares = centered[0], sum_products(centered[0], centered[0])
    with np.errstate(invalid="ignore"):
        return np.array(
            [sum_products(x, y) / np.sqrt(x_squares * sum_products(y, y)) for y in centered[1:]]
        )


def compute_correlation_p(rho: float, n: int) -> float:
    """Return the one-tailed p for ρ > 0, from Student's t with n − 2 degrees of freedom."""
    t = rho * math.sqrt(max(n - 2, 0) / (1 - rho**2)) if abs(rho) < 1 else rho * math.inf
    return float(special.stdtr(n - 2, -t))


def compute_percentile_interval(samples: np.ndarray) -> Interval:
    """Return the central 95% of the bootstrap samples that are not NaN."""
    samples = samples[~np.isnan(samples)]
    low, high = np.quantile(samples, _QUANTILES) if len(samples) else (math.nan, math.nan)
    return float(low), float(high)


def compute_bootstrap_p(differences: np.ndarray) -> float:
    """Return the two-tailed p for a zero difference, from its bootstrap samples."""
    tail_count = min(np.sum(differences <= 0), np.sum(differences >= 0))
    sample_count = np.sum(~np.isnan(differences))
    return min(1.0, float(2 * (tail_count + 1) / (sample_count + 1))) if sample_count else math.nan


def compute_monte_carlo_p(score: float, null_scores: np.ndarray) -> float:
    """Return the one-tailed p of `score`, given scores simulated under the null hypothesis."""
    return float((np.sum(null_scores >= score) + 1) / (len(null_scores) + 1))


def compute_binomial_p(successes: int, n: int, chance: float) -> float:
    """Return the probability of at least `successes` in `n` trials of probability `chance`."""
    return float(special.bdtrc(successes - 1, n, chance))


def compute_wilson_interval(successes: int, n: int) -> Interval:
    """Return Wilson's 95% interval for a proportion."""
    z = float(special.ndtri(_QUANTILES[1]))
    center = successes + z**2 / 2
    radius = z * math.sqrt(successes * (n - successes) / n + z**2 / 4)
    low, high = (center - radius) / (n + z**2), (center + radius) / (n + z**2)
    return low if successes else 0.0, high if successes < n else 1.0


def compute_mcnemar_p(wins: int, losses: int) -> float:
    """Return McNemar's exact two-tailed p, from the counts of discordant items."""
    return min(1.0, 2 * compute_binomial_p(max(wins, losses), wins + losses, 0.5))


def bootstrap_accuracy_difference(wins: int, losses: int, n: int) -> np.ndarray:
    """Return the difference in accuracy on seeded bootstrap samples of `n` items."""
    proportions = np.array([wins, losses, n - wins - losses]) / n
    counts = np.random.default_rng(0).multinomial(n, proportions, RESAMPLE_COUNT)
    return (counts[:, 0] - counts[:, 1]) / n
