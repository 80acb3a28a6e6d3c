"""Exact word-by-word counts within a window."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Unpack

import numpy as np
from numpy.typing import DTypeLike

from permutext.errors import ModelError, check_choice, check_range
from permutext.io.model_directory import Tree
from permutext.models.baselines.exact_counts import (
    ExactCounts,
    count_cooccurrences,
    iter_stored_blocks,
    read_stored_matrix,
    reject_invalid_entries,
)
from permutext.models.random_indexing import MAX_WINDOW
from permutext.models.settings import ModelOptions
from permutext.models.superposition import WindowTerm
from permutext.runtime.logging import log
from permutext.state.rice_rows import RiceRows
from permutext.state.state import State
from permutext.state.word_table import find_key_indices
from permutext.tokenization.batches import Batch
from permutext.transforms.config import SpaceConfig

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The integer weight of a context at a distance, within a window.
WINDOW_WEIGHTS: dict[str, Callable[[int, int], int]] = {
    "linear": lambda distance, window: window - distance + 1,
    "flat": lambda distance, window: 1,
    "power": lambda distance, window: max(round(32 / distance**1.5), 1),
}


@dataclass(frozen=True)
class Settings:
    """The window's radius in tokens, and its weights: a key of `WINDOW_WEIGHTS`."""

    window: int
    weights: str

    def to_json(self) -> Tree:
        """Return the stored form, whose keys are keywords of the constructor."""
        return {"window": self.window, "weights": self.weights}


class Cooccurrence(ExactCounts):
    """Stores the counts of the following words only; the preceding words are the transpose."""

    settings: Settings
    has_word_columns = True
    _side_count = 2

    def __init__(self, window: int, weights: str, **options: Unpack[ModelOptions]) -> None:
        super().__init__(**options)
        self.settings = Settings(
            check_range("window", window, 1, MAX_WINDOW),
            check_choice("weights", weights, WINDOW_WEIGHTS),
        )
        self._window_radius = self.settings.window

    def _compute_rows(self, batch: Batch, channel: str) -> Iterator[RiceRows]:
        window, get_weight = self.settings.window, WINDOW_WEIGHTS[self.settings.weights]
        terms = [
            WindowTerm(offset, 0, get_weight(offset, window)) for offset in range(1, window + 1)
        ]
        return count_cooccurrences(batch, batch.words.keys, batch.ids, terms)

    def _combine_sides(self, before: csr_array, after: csr_array) -> csr_array:
        """Return the words' rows, from the counts of the preceding and the following words."""
        return before + after

    def _build_count_matrix(
        self, indices: np.ndarray, contexts: np.ndarray, dtype: DTypeLike
    ) -> csr_array:
        state = self.materialize_state()
        before = read_stored_matrix(state, contexts, state.words.keys[indices], dtype).T.tocsr()
        if np.array_equal(indices, contexts):
            return self._combine_sides(before, before.T.tocsr())
        after = read_stored_matrix(state, indices, state.words.keys[contexts], dtype)
        after.sort_indices()
        return self._combine_sides(before, after)

    def _select_contexts(self, config: SpaceConfig | None) -> np.ndarray:
        """Return the indices of the words that have columns, by descending count."""
        if config is None:
            return self.rank_words()
        if not config.context_words:
            return self.rank_words(config.resolve_min_count(self.tokens))
        indices = np.array([self.find_word_index(word) for word in config.context_words])
        if (indices < 0).all():
            raise ModelError("None of the context words occurs in the text.")
        if missing_count := np.count_nonzero(indices < 0):
            log.warning(
                f"{missing_count:,} of the {len(indices):,} context words never occur in the text."
            )
        ranked = self.rank_words()
        return np.asarray(ranked[np.isin(ranked, indices)])

    def _validate_subtraction(self, remainder: State, changed: np.ndarray) -> None:
        # A removed word may still be a context in any row, changed or not.
        for block in iter_stored_blocks(remainder, np.arange(len(remainder.words))):
            is_removed = find_key_indices(remainder.words.keys, block.keys) < 0
            reject_invalid_entries((block.values < 0) | is_removed, block, remainder)
