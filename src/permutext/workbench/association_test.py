"""The word embedding association test (WEAT) of Caliskan, Bryson and Narayanan (2017)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from permutext.errors import InputError
from permutext.results import Table
from permutext.space.space import Space


@dataclass(frozen=True)
class WeatResult:
    """The result of `Workbench.compute_weat`.

    Attributes:
        effect_size: The difference between the two target lists' mean associations, divided by
            the sample standard deviation over both. It is positive if the first targets are more
            associated with the first attributes than the second targets are.
        p_value: The one-sided probability of so large a difference if the target words were
            assigned to the two lists at random.
        associations: A row for each target word that has a vector: `list` (1 or 2), `word`, and
            `association`, its mean similarity to the first attributes minus that to the second.
    """

    effect_size: float
    p_value: float
    associations: Table

    def to_table(self) -> Table:
        """Return one row: `effect_size`, `p_value`, and the number of words used of each list."""
        lists = self.associations.column("list")
        row = self.effect_size, self.p_value, lists.count(1), lists.count(2)
        return Table([row], ["effect_size", "p_value", "first_targets", "second_targets"])


class RowLists(NamedTuple):
    """Two lists of row indices."""

    first: list[int]
    second: list[int]


def run_weat(
    space: Space, targets: RowLists, attributes: RowLists, permutations: int, seed: int
) -> WeatResult:
    """Run the test. It is exact if the targets have at most `permutations` partitions."""
    from scipy.stats import permutation_test

    rows = targets.first + targets.second
    first_means, second_means = (
        space.cosine_index.compute_cosine_matrix(rows, each).mean(axis=1, dtype=np.float64)
        for each in attributes
    )
    associations = first_means - second_means
    if not (deviation := associations.std(ddof=1)) > 0:
        raise InputError("All targets have the same association; the attribute lists must differ.")
    first, second = np.split(associations, [len(targets.first)])
    result = permutation_test(
        (first, second),
        lambda first, second, axis: first.mean(axis) - second.mean(axis),
        n_resamples=permutations,
        batch=4096,
        alternative="greater",
        rng=seed,
    )
    labels = [1] * len(first) + [2] * len(second)
    words = [space.words[row] for row in rows]
    return WeatResult(
        float(result.statistic / deviation),
        float(result.pvalue),
        Table(
            zip(labels, words, associations.tolist(), strict=True), ["list", "word", "association"]
        ),
    )
