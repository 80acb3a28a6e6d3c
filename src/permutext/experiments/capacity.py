"""Experiment 1: how many pairs one trace can hold, bound by convolution or by permutation."""

from itertools import product

import numpy as np
from scipy import special
from threadpoolctl import threadpool_limits

from permutext.algebra.memory import BINDINGS, CleanupMemory, PairMemory
from permutext.algebra.vectors import gaussian_vectors
from permutext.evaluation.statistics import compute_wilson_interval
from permutext.experiments import figures
from permutext.experiments.report import Report, format_score
from permutext.results import Table
from permutext.runtime.progress import track_progress

DIMENSIONS, PAIR_COUNTS = (256, 512, 1024, 2048), range(2, 15)
POOL_SIZE, PROBE_COUNT = 1000, 500
ROTATION_COUNT = 2 * max(PAIR_COUNTS)  # the number of rotations that are searched for a probe
COLUMNS = ("binding", "dimensions", "pairs", "probes", "accuracy", "low", "high", "theory")


def count_recalled(
    pool: np.ndarray, cleanup: CleanupMemory, binding: str, pairs: int, rng: np.random.Generator
) -> int:
    """Return how many of `PROBE_COUNT` probes recall their associate."""
    samples = rng.integers(len(pool), size=(-(-PROBE_COUNT // pairs), 2, pairs))
    tries = ROTATION_COUNT if binding == "permutation" else None
    noisy = [
        PairMemory(cleanup, binding).store(pool[ys], pool[xs]).decode(pool[ys], tries=tries)
        for ys, xs in samples
    ]
    results = cleanup.recall(np.concatenate(noisy)[:PROBE_COUNT])
    return int(np.sum(results == samples[:, 1].ravel()[:PROBE_COUNT]))


def compute_expected_accuracy(binding: str, dimensions: int, pairs: int) -> float:
    """Return the theoretical recall accuracy.

    The target makes up 1 / (k + 1) of a decoded convolution trace of k pairs, and 1 / 2k of a
    permutation trace, in which the probe must first be found. If the probe's vector is
    drawn twice, either of two associates can be recalled.
    """
    if binding == "convolution":
        unique_accuracy, repeated_accuracy = (
            _compute_win_probability(pairs + 1, dimensions, POOL_SIZE, copies) for copies in (1, 2)
        )
        other_count = 2 * pairs - 2
    else:
        cleanup_probability = _compute_win_probability(2 * pairs, dimensions, POOL_SIZE, 1)
        unique_accuracy, repeated_accuracy = (
            _compute_win_probability(2 * pairs, dimensions, ROTATION_COUNT, copies)
            * cleanup_probability
            for copies in (1, 2)
        )
        other_count = 2 * pairs - 1
    unique_probability = (1 - 1 / POOL_SIZE) ** other_count
    return unique_probability * unique_accuracy + (1 - unique_probability) * repeated_accuracy


def _compute_win_probability(terms: int, dimensions: int, candidates: int, copies: int) -> float:
    """Return the probability that a term, one of `copies`, is the candidate nearest to its sum.

    After Fisher's transformation every cosine is normal, with variance 1 / (D − 2).
    """
    z, weights = special.roots_hermitenorm(101)
    margin = np.arctanh(terms**-0.5) * np.sqrt(dimensions - 2)
    win_probabilities = special.ndtr(z + margin) ** (candidates - copies) * special.ndtr(z) ** (
        copies - 1
    )
    return float(np.average(win_probabilities, weights=weights))


def run_experiment(report: Report, seed: int) -> None:
    """Reproduce Figures 1 and 2 of the paper, with the theoretical curves."""
    table, rng = Table(columns=COLUMNS), np.random.default_rng(seed)
    with (
        track_progress("Storing and recalling", len(DIMENSIONS)) as advance,
        threadpool_limits(1, "blas"),
    ):
        for dimensions in DIMENSIONS:
            pool = gaussian_vectors(POOL_SIZE, dimensions, seed=seed)
            cleanup = CleanupMemory(pool)
            for binding, pairs in product(BINDINGS, PAIR_COUNTS):
                correct_count = count_recalled(pool, cleanup, binding, pairs, rng)
                measured = (
                    correct_count / PROBE_COUNT,
                    *compute_wilson_interval(correct_count, PROBE_COUNT),
                )
                table.append(
                    (
                        binding,
                        dimensions,
                        pairs,
                        PROBE_COUNT,
                        *measured,
                        compute_expected_accuracy(binding, dimensions, pairs),
                    )
                )
            advance()

    covered_count = sum(low <= expected <= high for *_, low, high, expected in table)
    residuals = np.subtract(table.column("accuracy"), table.column("theory"))
    rows_by_setting = {row[:3]: row for row in table}
    interval_pairs = [
        [rows_by_setting[binding, *setting][5:7] for binding in BINDINGS]
        for setting in product(DIMENSIONS, PAIR_COUNTS)
    ]
    win_counts = [
        sum(pair[index][0] > pair[1 - index][1] for pair in interval_pairs) for index in (0, 1)
    ]
    report.add_markdown(
        "# Capacity",
        f"Experiment 1 of Recchia et al. (2010). Pairs are drawn with replacement from "
        f"{POOL_SIZE:,} Gaussian vectors and summed into traces; each cell is {PROBE_COUNT} "
        f"probes. Seed {seed}.",
        "The paper finds that permutation loses capacity more slowly than convolution as "
        f"dimensions fall. Here, by 95% intervals that do not overlap, convolution is ahead in "
        f"{win_counts[0]} of {len(interval_pairs)} settings, and permutation in {win_counts[1]}.",
        f"Theory lies within the 95% interval in {covered_count} of {len(table)} cells, and the "
        f"mean difference from it is {format_score(residuals.mean(), 4, '+')}. It stands in "
        f"brackets below.",
    )
    displayed_pair_counts = PAIR_COUNTS[::4]
    rows = []
    for dimensions, binding in product(DIMENSIONS, BINDINGS):
        results = [rows_by_setting[binding, dimensions, pairs] for pairs in displayed_pair_counts]
        rows.append(
            [
                str(dimensions),
                binding,
                *(f"{format_score(r[4])} ({format_score(r[7])})" for r in results),
            ]
        )
    report.add_table(
        ["Dimensions", "Binding", *(f"{pairs} pairs" for pairs in displayed_pair_counts)], rows
    )
    labels = "Pairs stored in the trace", "Share of probes recalled"
    axes = figures.plot_curves(table, "binding", "dimensions", "pairs", "accuracy", labels)
    for binding, ax in axes.items():
        for dimensions in DIMENSIONS:
            expected = [rows_by_setting[binding, dimensions, pairs][7] for pairs in PAIR_COUNTS]
            ax.plot(
                PAIR_COUNTS,
                expected,
                "k--",
                linewidth=0.8,
                label="theory" * (dimensions == DIMENSIONS[0]),
            )
        ax.set_ylim(0, 1.03)
    report.add_figure(
        figures.add_legend(axes), "Accuracy against pairs stored, for each dimensionality"
    )
    report.add_csv(table)
