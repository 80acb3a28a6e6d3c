"""The results of a test."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from permutext.evaluation.items import Kind
from permutext.evaluation.kinds.registry import KINDS
from permutext.evaluation.statistics import Interval
from permutext.results import Table

COLUMNS = (
    *("test", "section", "model", "measure", "score", "low", "high", "p_value"),
    *("coverage", "scored", "items", "unknown"),
)


@dataclass(frozen=True)
class Evaluation:
    """The result of one space on one test.

    Attributes:
        test: The test's name.
        kind: The kind of test.
        score: The value of `measure`, or NaN if it is undefined.
        interval: The 95% interval of the score.
        p_value: One-tailed, against chance.
        coverage: The fraction of items whose words are all in the space.
        scored: The number of items that contribute to the score.
        items: The number of items in the test.
        unknown: How items with an unknown word were treated: "skip" or "wrong".
        note: Why the score is undefined; otherwise empty.
        unknown_words: The test's words that have no vector.
        sections: The result on each section of the test.
        details: Secondary statistics. For associations, "median_rank" and "candidates".
    """

    test: str
    kind: Kind
    score: float
    interval: Interval
    p_value: float
    coverage: float
    scored: int
    items: int
    unknown: str
    note: str = field(default="", repr=False)
    unknown_words: list[str] = field(default_factory=list, repr=False)
    sections: dict[str, Evaluation] = field(default_factory=dict, repr=False)
    details: dict[str, float] = field(default_factory=dict, repr=False)

    @property
    def measure(self) -> str:
        """The name of the score, which is "spearman", "accuracy", "pearson", "mrr" or "purity"."""
        return KINDS[self.kind].measure

    def table(self) -> Table:
        """Tabulate the result.

        Returns:
            A row for the whole test, then a row for each section.
        """
        results = [(None, self), *self.sections.items()]
        return Table([_build_row(result, section, None) for section, result in results], COLUMNS)

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()


@dataclass(frozen=True)
class Difference:
    """The difference between the scores of two spaces on the same items.

    Attributes:
        first: The name of the first space.
        second: The name of the second space.
        score: The first score minus the second.
        interval: The 95% paired bootstrap interval.
        p_value: Two-tailed and paired.
    """

    first: str
    second: str
    score: float
    interval: Interval
    p_value: float


@dataclass(frozen=True)
class SideBySide:
    """The results of several spaces on the same items.

    Attributes:
        results: The result of each space, by name.
        differences: The difference for each pair of spaces.
        sections: The same comparison on each section of the test.
    """

    results: dict[str, Evaluation]
    differences: list[Difference]
    sections: dict[str, SideBySide] = field(default_factory=dict, repr=False)

    def table(self) -> Table:
        """Tabulate the comparison.

        Returns:
            A row for each space and each difference: for the whole test, then for each section.
        """
        parts = [(None, self), *self.sections.items()]
        return Table([row for section, part in parts for row in part._iter_rows(section)], COLUMNS)

    def _iter_rows(self, section: str | None) -> Iterator[tuple[object, ...]]:
        for model, result in self.results.items():
            yield _build_row(result, section, model)
        for difference in self.differences:
            result = self.results[difference.first]
            yield (
                *(result.test, section, f"{difference.first} - {difference.second}", "difference"),
                *(difference.score, *difference.interval, difference.p_value),
                *(None, result.scored, result.items, result.unknown),
            )

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()


def _build_row(result: Evaluation, section: str | None, model: str | None) -> tuple[object, ...]:
    return (
        *(result.test, section, model, result.measure),
        *(result.score, *result.interval, result.p_value),
        *(result.coverage, result.scored, result.items, result.unknown),
    )
