"""The sums of a model with their hashes and growth record, as one immutable value."""

from dataclasses import dataclass, field, replace

import numpy as np

from permutext.io.model_directory import Tree
from permutext.models.growth import Growth, extend_growth
from permutext.state.hash_multiset import HashMultiset
from permutext.state.segment import Segment
from permutext.state.state import State, SubtractionError


@dataclass(frozen=True, eq=False)
class ModelContents:
    """What a model has learned.

    Attributes:
        state: The sums.
        hashes: A hash for each learned sentence, document or tuple.
        growth: The vocabulary size at some token counts.
        is_fully_hashed: False if `hashes` lacks some text, which format version 1 stored.
    """

    state: State
    hashes: HashMultiset = field(default_factory=HashMultiset)
    growth: Growth = ()
    is_fully_hashed: bool = True

    @classmethod
    def from_state(cls, state: State, hashes: HashMultiset | None = None) -> ModelContents:
        """Return contents whose growth record has only the final point."""
        if not state.segments:
            return cls(state)
        growth = ((state.token_count, len(state.words)),)
        return cls(state, hashes or HashMultiset(), growth, hashes is not None)

    def __add__(self, other: ModelContents) -> ModelContents:
        if not (self.state.segments and other.state.segments):
            return self if self.state.segments else other
        new_word_count = int(np.count_nonzero(~self.state.contains_keys(other.state.words.keys)))
        return ModelContents(
            self.state + other.state,
            self.hashes + other.hashes,
            extend_growth(self.growth, other.state.token_count, new_word_count),
            self.is_fully_hashed and other.is_fully_hashed,
        )

    def subtract(self, other: ModelContents, unit: str) -> ModelContents:
        """Return the difference, or raise SubtractionError if a `unit` of `other` is absent."""
        hashes, absent_count = self.hashes.subtract(other.hashes)
        if absent_count and self.is_fully_hashed:
            raise SubtractionError.from_evidence(
                f"{absent_count:,} of its {unit}s {'is' if absent_count == 1 else 'are'} not in "
                "the model. Give the text as it was learned, with the same column and layout"
            )
        rest = ModelContents.from_state(self.state - other.state, hashes)
        is_fully_hashed = self.is_fully_hashed and other.is_fully_hashed
        return replace(rest, is_fully_hashed=is_fully_hashed or not rest.state.segments)

    def compact(self) -> ModelContents:
        """Return the same contents in one segment."""
        return replace(self, state=self.state.merge_segments(), hashes=self.hashes.compact())

    def to_tree(self) -> Tree:
        """Return the stored form, in which all segments that are not yet stored are merged."""
        unstored = [segment for segment in self.state.segments if not segment.is_stored]
        return {
            "tokens": self.state.token_count,
            "growth": self.growth,
            "runs": [segment.to_tree() for segment in self.state.merge_segments(unstored).segments],
            "hashes": {
                "runs": self.hashes.compact(only_unstored=True).segments,
                "complete": self.is_fully_hashed,
            },
        }

    @classmethod
    def from_tree(cls, tree: Tree, channels: tuple[str, ...]) -> ModelContents:
        """Invert `to_tree`."""
        return cls(
            State(channels, tuple(map(Segment, tree["runs"])), tree["tokens"]),
            HashMultiset(tuple(tree["hashes"]["runs"])),
            tuple((tokens, words) for tokens, words in tree["growth"]),
            tree["hashes"]["complete"],
        )
