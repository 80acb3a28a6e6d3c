"""The content of a test set."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["ratings", "synonyms", "analogies", "norms", "associations", "categories"]


@dataclass(frozen=True)
class ItemSet:
    """The items of one test.

    Attributes:
        name: The test's name in results.
        kind: The kind of test.
        items: The words of each item. For ratings, a pair; for synonyms, the stem, the answer and
            the distractors; for analogies, (a, b, c, d), where a is to b as c is to d; for
            associations, a cue and its first associate; for norms and categories, one word.
        ratings: The human rating of each item, for ratings and norms.
        sections: The section of each item, or empty if the test has no sections.
        categories: The category of each item, for categories.
        candidates: The words among which a first associate is ranked, for associations.
    """

    name: str
    kind: Kind
    items: Sequence[Sequence[str]] = field(repr=False)
    ratings: Sequence[float] = field(default=(), repr=False)
    sections: Sequence[str] = field(default=(), repr=False)
    categories: Sequence[str] = field(default=(), repr=False)
    candidates: Sequence[str] = field(default=(), repr=False)
