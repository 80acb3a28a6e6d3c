"""Random Indexing and Random Permutations: a word's vector is a sum of index vectors."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from math import ceil
from typing import Unpack

import numpy as np
from numpy.typing import DTypeLike

from permutext.algebra.hashing import hash_strings
from permutext.algebra.ternary import generate_index_entries, unpack_index_entries
from permutext.algebra.vectors import MAX_DIMENSIONS, MAX_NONZEROS, MAX_SEED
from permutext.errors import SettingError, check_choice, check_range
from permutext.io.model_directory import Tree
from permutext.models import counting, subtraction
from permutext.models.base import Model, ModelOptions, RawVectors
from permutext.models.contents import ModelContents
from permutext.models.contexts import WEIGHT_UNIT, TupleBatch, index_documents
from permutext.models.decoding import GapQuery
from permutext.models.index_decoding import IndexDecoder
from permutext.models.superposition import Contexts, WindowTerm, superpose_contexts
from permutext.state.rice_rows import RiceRows
from permutext.state.state import State
from permutext.tokenization.batches import Batch
from permutext.tokenization.scanner import DOCUMENT_END, SENTENCE_END
from permutext.transforms.config import SpaceConfig
from permutext.transforms.row_source import RowSource

DEDUPLICATED_CONTEXTS = 4096  # Refinement reads one entry of each of these index vectors.
MAX_WINDOW = 1000
MIN_SPARSE_DIMENSIONS = 1 << 15  # From this width, one or two nonzeros distinguish the contexts.


@dataclass(frozen=True)
class RandomIndexingSettings:
    """The settings that determine a Random Indexing model's sums."""

    dimensions: int
    nonzeros: int
    order_nonzeros: int
    seed: int
    window: int
    weights: str
    order_window: int
    order: str
    contexts: str
    stop_words: tuple[str, ...] | int  # An int is replaced by words in the counting pass.

    def to_json(self) -> Tree:
        """Return the stored form, whose keys are keywords of the constructor."""
        return {
            "dimensions": self.dimensions,
            "nonzeros": self.nonzeros,
            "order_nonzeros": self.order_nonzeros,
            "seed": self.seed,
            "window": self.window,
            "weights": self.weights,
            "order_window": self.order_window,
            "order": self.order,
            "contexts": self.contexts,
            "stop_words": self.stop_words,
        }


class RandomIndexing(Model):
    """Word vectors as sums of sparse, ternary index vectors.

    Args:
        dimensions: The length of every vector.
        nonzeros: Non-zero entries in an index vector. By default 1 for context and 2 for order
            from 32,768 dimensions on, and otherwise 8.
        order_nonzeros: The same, for the order channel alone.
        seed: Seeds the index vectors.
        window: Words on each side that count as context; 0 for no context channel.
        weights: "linear" (window - distance + 1) or "flat".
        order_window: Words on each side in the order channel; 0 for none. By default 2 where
            the contexts are words.
        order: "position" rotates by the offset, "direction" by its sign.
        contexts: "words", "documents", or "tuples" of (word, context, weight).
        stop_words: Words left out of the context channel: a list, a file, "function-words" for
            those of `language`, or a number of the most frequent words, which takes a counting
            pass.
        options: Any setting of `Tokenizer`, a `tokenizer`, and defaults for `space`.

    Raises:
        SettingError: If a setting is unknown, out of range, or contradicts another.
    """

    kind = "random-indexing"
    settings: RandomIndexingSettings

    def __init__(
        self,
        dimensions: int = 262_144,
        *,
        nonzeros: int | None = None,
        order_nonzeros: int | None = None,
        seed: int = 0,
        window: int = 8,
        weights: str = "linear",
        order_window: int | None = None,
        order: str = "position",
        contexts: str = "words",
        stop_words: counting.StopWords = (),
        **options: Unpack[ModelOptions],
    ) -> None:
        super().__init__(**options)
        dimensions = check_range("dimensions", dimensions, 1, MAX_DIMENSIONS)
        default_nonzeros = (
            (1, 2) if dimensions >= MIN_SPARSE_DIMENSIONS else (min(8, dimensions),) * 2
        )
        if order_nonzeros is None:
            order_nonzeros = default_nonzeros[1] if nonzeros is None else nonzeros
        if order_window is None:
            order_window = 2 if contexts == "words" else 0
        max_nonzeros = min(dimensions, MAX_NONZEROS)
        self.settings = RandomIndexingSettings(
            dimensions,
            check_range(
                "nonzeros", default_nonzeros[0] if nonzeros is None else nonzeros, 1, max_nonzeros
            ),
            check_range("order_nonzeros", order_nonzeros, 1, max_nonzeros),
            check_range("seed", seed, 0, MAX_SEED),
            check_range("window", window, 0, MAX_WINDOW),
            check_choice("weights", weights, ["linear", "flat"]),
            check_range("order_window", order_window, 0, MAX_WINDOW),
            check_choice("order", order, ["position", "direction"]),
            check_choice("contexts", contexts, ["words", "documents", "tuples"]),
            counting.resolve_stop_words(stop_words, self.tokenizer),
        )
        has_channel = {"context": window or contexts != "words", "order": order_window}
        self.channels = tuple(channel for channel in has_channel if has_channel[channel])
        if not self.channels:
            raise SettingError("window and order_window are both 0, which leaves nothing to learn.")
        if contexts == "tuples" and order_window:
            raise SettingError("Tuples have no word order; order_window must be 0.")
        if contexts != "words" and self.settings.stop_words:
            raise SettingError(f"stop_words applies only to contexts='words', not {contexts!r}.")
        self.settings = _canonicalize_unused(self.settings)
        self._boundary_marker = DOCUMENT_END if contexts == "documents" else SENTENCE_END
        self._window_radius = max(window, order_window) if contexts == "words" else None

    def _initialize(self, contents: ModelContents | None) -> None:
        super()._initialize(contents)
        # The word keys of the state last decoded, and their index vectors
        self._order_entries = np.empty(0, np.int64), np.empty((0, 0), np.intp)

    def get_window_terms(self, channel: str) -> list[WindowTerm]:
        """Return the terms that one token adds: Σ weight · Π^rotation r(context at offset)."""
        settings = self.settings
        if channel == "order":
            by_position = settings.order == "position"
            return [
                WindowTerm(j, j if by_position else j // abs(j))
                for j in _iter_offsets(settings.order_window)
            ]
        if settings.contexts != "words":
            return [WindowTerm(0)]
        is_linear = settings.weights == "linear"
        return [
            WindowTerm(j, 0, settings.window - abs(j) + 1 if is_linear else 1)
            for j in _iter_offsets(settings.window)
        ]

    def generate_index_entries(self, context_keys: np.ndarray, channel: str) -> np.ndarray:
        """Return the index vectors of `context_keys`, as (keys, nonzeros) packed entries."""
        settings = self.settings
        nonzeros = settings.order_nonzeros if channel == "order" else settings.nonzeros
        return generate_index_entries(context_keys, settings.dimensions, nonzeros, settings.seed)

    def index_vector(self, word: str, channel: str | None = None) -> np.ndarray:
        """Return the index vector r(word).

        Args:
            word: Any word, learned or not, or the context of a tuple.
            channel: "context" or "order"; by default the model's first channel.

        Returns:
            A dense int64 vector of -1, 0 and 1.

        Raises:
            SettingError: If `channel` is neither "context" nor "order".
        """
        if word not in self and self.settings.contexts != "tuples":
            normalized = self.tokenizer.normalize(word)
            word = normalized if normalized in self or not self.tokenizer.pretokenized else word
        channel = check_choice("channel", channel or self.channels[0], ["context", "order"])
        columns, signs = unpack_index_entries(
            self.generate_index_entries(hash_strings([word]), channel)[0]
        )
        vector = np.zeros(self.settings.dimensions, np.int64)
        vector[columns] = signs
        return vector

    def _compute_rows(self, batch: Batch, channel: str) -> Iterator[RiceRows]:
        contexts = self.create_contexts(batch, channel)
        return superpose_contexts(batch.postings, contexts, self.get_window_terms(channel))

    def create_contexts(self, batch: Batch, channel: str) -> Contexts:
        """Return the context at each position of `batch`, and the contexts' index vectors."""
        settings = self.settings
        context_keys, ids, stop_word_mask, weights = batch.words.keys, batch.ids, None, None
        if isinstance(batch, TupleBatch):
            context_keys, ids, weights = batch.context_keys, batch.context_ids, batch.weights
        elif channel == "context" and settings.contexts == "documents":
            context_keys, ids = index_documents(batch)
        elif (
            channel == "context" and settings.stop_words and isinstance(settings.stop_words, tuple)
        ):
            stop_word_mask = counting.get_stop_word_mask(batch, settings.stop_words, self.tokenizer)
        return Contexts(
            ids,
            self.generate_index_entries(context_keys, channel),
            settings.dimensions,
            stop_word_mask,
            weights,
        )

    @property
    def context_unit(self) -> str:
        return "tuple" if self.settings.contexts == "tuples" else super().context_unit

    def _read_channel_rows(
        self, channel: str, indices: np.ndarray, dtype: DTypeLike = np.float32
    ) -> RawVectors:
        rows = self.materialize_state().get_rows(channel, indices)
        matrix = rows.to_sparse(self.settings.dimensions, dtype)
        return matrix / WEIGHT_UNIT if self.settings.contexts == "tuples" else matrix

    def create_row_source(self, config: SpaceConfig) -> RowSource:
        source, settings = super().create_row_source(config), self.settings
        max_nonzeros = max(settings.nonzeros, settings.order_nonzeros)
        is_sparse = 2 * settings.dimensions >= MIN_SPARSE_DIMENSIONS * max(max_nonzeros, 2)
        if not is_sparse or settings.contexts == "tuples":  # The weights of tuples are not counts.
            return source
        keys = hash_strings(source.words[:DEDUPLICATED_CONTEXTS])

        def find_duplicate_columns(channel: str) -> np.ndarray:
            """Return the entries of frequent words' index vectors, except the first of each."""
            if channel == "context" and settings.contexts != "words":
                return np.zeros(0, np.int64)
            rotations = np.unique([term.rotation for term in self.get_window_terms(channel)])
            entries = self.generate_index_entries(keys, channel).astype(np.int64)
            rotated = (entries + 2 * rotations[:, None, None]) % (2 * settings.dimensions)
            return np.setdiff1d(rotated[..., 1:], rotated[..., 0])

        return replace(
            source, has_count_columns=True, find_duplicate_columns=find_duplicate_columns
        )

    @property
    def _needs_counting_pass(self) -> bool:
        return isinstance(self.settings.stop_words, int)

    def _freeze_count_settings(self, counted: State) -> None:
        if isinstance(count := self.settings.stop_words, int):
            stop_words = counting.select_most_frequent(counted, count, self.tokenizer)
            self.settings = replace(self.settings, stop_words=stop_words)

    def _validate_subtraction(self, rest: State, changed: np.ndarray) -> None:
        settings = self.settings
        for channel in self.channels if settings.contexts != "tuples" else ():
            has_word_contexts = channel == "order" or settings.contexts == "words"
            entries = self.generate_index_entries(rest.words.keys, channel)
            subtraction.validate_subtraction(
                rest,
                changed,
                channel,
                entries,
                self.get_window_terms(channel),
                settings.dimensions,
                has_word_contexts,
            )

    def score_gap(self, query: GapQuery) -> np.ndarray:
        rotations = {term.offset: term.rotation for term in self.get_window_terms("order")}
        state = self.materialize_state()
        keys, entries = self._order_entries
        if keys is not state.words.keys:
            entries = self.generate_index_entries(state.words.keys, "order").T.astype(np.intp, "C")
            self._order_entries = state.words.keys, entries
        decoder = IndexDecoder(state, query, self.settings.dimensions, rotations, entries)
        return decoder.compute_scores()

    def explain_empty_gap(self, query: GapQuery) -> str:
        if query.min_count > 1:
            return f"none occurred there {ceil(query.min_count):,} times or more; lower min_count."
        return "the sums show none there that is more than a collision of index vectors."

    @property
    def decoding_radius(self) -> int:
        return self.settings.order_window


def _canonicalize_unused(settings: RandomIndexingSettings) -> RandomIndexingSettings:
    """Give settings that have no effect a fixed value, so that equal models stay compatible."""
    if settings.contexts != "words":
        settings = replace(settings, window=0, weights="flat")
    elif not settings.window:
        settings = replace(
            settings, weights="flat", nonzeros=settings.order_nonzeros, stop_words=()
        )
    return (
        settings
        if settings.order_window
        else replace(settings, order="position", order_nonzeros=settings.nonzeros)
    )


def _iter_offsets(window: int) -> Iterable[int]:
    return (j for j in range(-window, window + 1) if j)
