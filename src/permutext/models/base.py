"""The base class of all models: an integer sum over text that adds and subtracts exactly."""

from __future__ import annotations

import copy
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, Unpack

import numpy as np
from numpy.typing import DTypeLike

from permutext.algebra.hashing import hash_strings
from permutext.corpus.reader import Corpus, CorpusSource, as_corpus
from permutext.errors import InputError, ModelError, SettingError, UnknownWordError, check_choice
from permutext.io import model_directory
from permutext.io.model_directory import StrPath, Tree
from permutext.models import counting, decoding, description, explanation
from permutext.models.contents import ModelContents
from permutext.models.input_files import expand_unrecorded_files
from permutext.models.input_planner import InputPlanner, LedgerConflictError
from permutext.models.learning import ContentsBuilder
from permutext.models.ledger import Ledger
from permutext.models.pending import PendingText
from permutext.models.settings import (
    ModelOptions,
    ModelSettings,
    override_tokenizer,
    validate_compatibility,
)
from permutext.results import Table
from permutext.runtime.limits import limits
from permutext.runtime.progress import track_progress
from permutext.space.space import Space
from permutext.space.vocabulary import convert_key
from permutext.state.encoded_rows import EncodedRows
from permutext.state.hash_multiset import HashMultiset
from permutext.state.state import State
from permutext.state.word_table import ALL_KEYS, find_key_indices
from permutext.tokenization.batches import Batch
from permutext.tokenization.chunking import Chunk
from permutext.tokenization.collocations import resolve_auto_phrases
from permutext.tokenization.config import AUTO_PHRASES, Segmenter, TokenizerOptions
from permutext.tokenization.pipeline import TokenizedChunk, split_into_chunks, tokenize_records
from permutext.tokenization.scanner import DOCUMENT_END, SENTENCE_END
from permutext.tokenization.tokenizer import Tokenizer
from permutext.transforms.cache import SpaceCache
from permutext.transforms.config import SpaceConfig, SpaceOptions
from permutext.transforms.row_source import RowProjector, RowSource

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from permutext.transforms.basis import Basis

__all__ = ["Model", "ModelOptions", "RawVectors"]

type RawVectors = np.ndarray | csr_array

MAX_SUGGESTION_CANDIDATES = 100_000


class Model(ABC):
    """A sum over text, from which word vectors are derived.

    Threads may update and query one model at the same time.

    Create one with `pt.RandomIndexing`, `pt.Beagle`, `pt.preset` or `pt.load`. A subclass sets
    `kind`, `settings` and `channels`, and implements `_compute_rows` and `_read_channel_rows`.

    Args:
        tokenizer: A `Tokenizer`, or a segmenter for the default one.
        channel: This and the following keywords set the defaults of `space`.
        tokenizer_options: Settings that override those of `tokenizer`.

    Raises:
        SettingError: If a setting is unknown or invalid.
    """

    kind: ClassVar[str]
    default_space_config: ClassVar[SpaceConfig] = SpaceConfig()
    has_word_columns = False  # Whether each column counts one context word.
    settings: ModelSettings
    channels: tuple[str, ...]

    _boundary_marker = SENTENCE_END  # Batches end only at this marker...
    _window_radius: int | None = None  # ...unless contexts extend at most this many tokens.
    _bytes_per_word = 0  # Memory that `_compute_rows` needs for each distinct word of a batch.

    def __init__(
        self,
        tokenizer: Tokenizer | Segmenter | str | None = None,
        *,
        channel: str | None = None,
        refine: bool | None = None,
        center: bool | None = None,
        size: int | None = None,
        min_count: int | None = None,
        spelling: bool | None = None,
        weighting: str | None = None,
        reduction: str | None = None,
        power: float | None = None,
        context_words: StrPath | Iterable[str] | None = None,
        **tokenizer_options: Unpack[TokenizerOptions],
    ) -> None:
        if unknown := tokenizer_options.keys() - TokenizerOptions.__optional_keys__:
            raise SettingError(f"{type(self).__name__} has no setting {min(unknown)!r}.")
        if not isinstance(tokenizer, Tokenizer):
            tokenizer = Tokenizer(segmenter=tokenizer)
        self.tokenizer = override_tokenizer(tokenizer, tokenizer_options)
        self.space_config = self.default_space_config.with_overrides(
            channel=channel,
            refine=refine,
            center=center,
            size=size,
            min_count=min_count,
            spelling=spelling,
            weighting=weighting,
            reduction=reduction,
            power=power,
            context_words=context_words,
        )
        self._initialize(None)

    def _initialize(self, contents: ModelContents | None) -> None:
        """Set every attribute that a clone must not share with its original."""
        self._lock = threading.RLock()  # Guards changes to the contents, buffer and ledger.
        self.ledger = Ledger()
        self.resume_cursors: dict[str, Tree] = {}
        self._saved_revisions: dict[Path, str] = {}  # Last read or written, by directory.
        self._set_contents(contents)

    def _set_contents(self, contents: ModelContents | None) -> None:
        self._contents = contents if contents and contents.state.segments else None
        self._pending = PendingText()
        self._space_cache = SpaceCache()

    # Subclass interface

    @abstractmethod
    def _compute_rows(self, batch: Batch, channel: str) -> Iterable[EncodedRows]:
        """Yield the rows of all the batch's words, in order, in blocks."""

    @abstractmethod
    def _read_channel_rows(
        self, channel: str, indices: np.ndarray, dtype: DTypeLike = np.float32
    ) -> RawVectors:
        """Return one channel's raw vectors for the words at `indices` of the state."""

    @property
    def _needs_counting_pass(self) -> bool:
        """Whether `_freeze_count_settings` must run before any text is learned."""
        return False

    def _freeze_count_settings(self, counted: State) -> None:
        """Replace the settings that depend on word counts with explicit word lists."""
        raise NotImplementedError

    def _validate_subtraction(self, rest: State, changed: np.ndarray) -> None:  # noqa: B027
        """Raise if no text could have produced the rows of `rest` at the indices `changed`."""

    def _combine_channels(self, parts: list[RawVectors]) -> RawVectors:
        """Return the composite vectors, given those of each channel."""
        return sum(parts[1:], parts[0])

    def _explain_missing_vector(self, word: str) -> str:
        """Return why a word that has occurred is excluded by `_get_row_mask`."""
        return "it has no vector"

    def _get_row_mask(self) -> np.ndarray | bool:
        """Return which words of the state have vectors."""
        return True

    def create_row_source(self, config: SpaceConfig) -> RowSource:
        """Return the raw sums from which the space of `config` is built."""
        state, indices = self.materialize_state(), self.select_word_indices(config)
        settings = model_directory.encode_canonical_json(self.get_compatibility_settings())
        return RowSource(
            words=state.words.take(indices).to_strings(),
            counts=state.counts[indices],
            min_count=config.resolve_min_count(self.tokens),
            channels=self.resolve_channels(config.channel),
            tokenizer=self.tokenizer,
            coordinates=model_directory.compute_checksum([settings]),
            is_first_order=self.is_first_order(config),
            read_rows=lambda channel, span: self.read_raw_vectors(channel, indices[span]),
        )

    def is_first_order(self, config: SpaceConfig) -> bool:
        """Return whether `config` scores two words by their matrix entry, not by a cosine."""
        return False

    @property
    def context_unit(self) -> str:
        """The unit that must not be split: "sentence", "document" or "tuple"."""
        return "document" if self._boundary_marker == DOCUMENT_END else "sentence"

    @property
    def decoding_radius(self) -> int:
        """The largest offset that the order channel encodes."""
        raise NotImplementedError

    def score_gap(self, query: decoding.GapQuery) -> np.ndarray:
        """Return the score in a gap of each word of the state; 0 for a word that is no match."""
        raise NotImplementedError

    def explain_empty_gap(self, query: decoding.GapQuery) -> str:
        """Return why `score_gap` may find no match."""
        raise NotImplementedError

    # Learning

    def update(
        self,
        text: CorpusSource,
        *,
        allow_duplicates: bool = False,
        threads: int | None = None,
        memory: int | str | None = None,
    ) -> Self:
        """Learn more text. On failure the model is unchanged.

        A file that the model has already learned is skipped, and of a file that has grown only the
        appended text is learned. Strings and streamed lines always count.

        Args:
            text: A path, directory, glob or URL, `read(...)`, or an iterable of texts or of
                token lists.
            allow_duplicates: Learn every file in full, even if the model has learned it.
            threads: The maximum number of threads.
            memory: The memory limit, in bytes or as a string such as "2GB".

        Returns:
            This model.

        Raises:
            InputError: If the input cannot be read, contains no words, or is a learned file that
                has been rewritten.
        """
        with limits(threads, memory):
            corpus = as_corpus(text).with_duplicates() if allow_duplicates else as_corpus(text)
            with self._lock:
                # Other threads must wait until the settings are final.
                if self._needs_counting_pass or self.tokenizer.phrases == AUTO_PHRASES:
                    previous = self.settings, self.tokenizer
                    try:
                        self.resolve_count_settings(corpus)._learn_corpus(corpus, allow_duplicates)
                    except BaseException:
                        self.settings, self.tokenizer = previous
                        raise
                    return self
            while True:
                try:
                    self._learn_corpus(corpus, allow_duplicates)
                    return self
                except LedgerConflictError:
                    if not corpus.rereadable:
                        raise

    def resolve_count_settings(
        self,
        text: CorpusSource,
        count_words: Callable[[Corpus, Tokenizer], State] = counting.count_words,
    ) -> Self:
        """Run the passes that find phrases and count words, if a setting still needs them."""
        if self.tokenizer.phrases == AUTO_PHRASES:
            self.tokenizer = resolve_auto_phrases(as_corpus(text), self.tokenizer)
        if self._needs_counting_pass:
            corpus = as_corpus(text)
            if not corpus.rereadable:
                raise InputError(
                    "These settings need a counting pass, and this input can be read only once. "
                    "Give stop_words or vocabulary as a list, such as `permutext vocabulary` "
                    "writes."
                )
            self._freeze_count_settings(count_words(corpus, self.tokenizer))
        return self

    def train_delta(
        self,
        text: CorpusSource,
        learn: Callable[[Corpus], ModelContents] | None = None,
        allow_duplicates: bool = False,
    ) -> Self:
        """Return a model with these settings that contains only `text`, to add or subtract.

        `learn` replaces the counting pass and `learn_contents`.
        """
        corpus = as_corpus(text).with_duplicates() if allow_duplicates else as_corpus(text)
        if learn is None:
            learn = self.resolve_count_settings(corpus).learn_contents
        planner, ledger = InputPlanner(self.clone_with_contents(), allow_duplicates), Ledger()
        contents = learn(planner.select_inputs(corpus))
        if not contents.state.segments:
            raise counting.EmptyCorpusError
        planner.verify_inputs()
        planner.record_inputs(ledger)
        return self.clone_with_contents(contents, ledger)

    def update_tokenized(self, chunks: Iterable[TokenizedChunk], *, partial: bool = False) -> Self:
        """Learn tokenized text. A counting pass iterates over `chunks` too.

        With `partial`, the chunks are only part of a corpus, so they may be a single document.
        """
        if self._needs_counting_pass:
            self._freeze_count_settings(counting.count_tokenized_chunks(chunks))
        delta = self._create_builder().learn_tokenized(chunks, not (partial or self.tokens))
        if not delta.state.segments:
            raise counting.EmptyCorpusError
        with self._lock:
            self._contents = self._get_contents() + delta
            self._space_cache = SpaceCache(self._space_cache.projection)
            self.ledger.has_unlisted_text = True
        return self

    def learn_contents(
        self, corpus: Corpus, is_complete_corpus: bool = False, key_range: range = ALL_KEYS
    ) -> ModelContents:
        """Return the sums of `corpus` alone, without changing the model or reading its ledger.

        The rows of words whose keys are outside `key_range` are not computed, and must be dropped.
        """
        builder = replace(self._create_builder(), key_range=key_range)
        return builder.learn_corpus(corpus, is_complete_corpus)

    def hash_units(self, corpus: Corpus) -> HashMultiset:
        """Return the hashes that learning `corpus` would add, without computing its sums."""
        return self._create_builder().hash_units(corpus)

    def _learn_corpus(self, corpus: Corpus, allow_duplicates: bool) -> None:
        """Learn the new text of a corpus without the lock, and then add it under the lock."""
        cursors = self.resume_cursors.items()
        resumable_runs = [key for key, cursor in cursors if not cursor["finished"]]
        planner = InputPlanner(self, allow_duplicates, resumable_runs=resumable_runs)
        delta, small_chunks = self._learn_or_defer(planner.select_inputs(corpus))
        if not (delta is None or delta.state.segments or planner.known_count):
            raise counting.EmptyCorpusError
        planner.verify_inputs()
        planner.log_skipped_files()
        with self._lock:
            if not planner.has_inputs:
                planner.record_inputs(self.ledger)
                return
            contents = self._get_contents() + planner.tail_contents
            contents = contents if delta is None else contents + delta
            planner.record_inputs(self.ledger)
            self._contents, self._space_cache = contents, SpaceCache(self._space_cache.projection)
            self._pending.extend(small_chunks)
            if self._pending.is_full():
                self.materialize_contents()

    def _learn_or_defer(self, corpus: Corpus) -> tuple[ModelContents | None, list[Chunk]]:
        """Return the sums of a corpus, or else its one chunk if that cannot fail to tokenize."""
        if self._contents is None or self.context_unit == "tuple":
            return self.learn_contents(corpus, self._contents is None), []
        chunks = split_into_chunks(corpus.iter_records(self.tokenizer), self.tokenizer)
        head = list(islice(chunks, 2))
        is_deferrable = (len(head) == 1 and head[0].is_valid()) if head else not corpus.files
        if is_deferrable:
            return None, head
        return self._create_builder().learn_corpus(corpus, chunks=chain(head, chunks)), []

    def _create_builder(self) -> ContentsBuilder:
        return ContentsBuilder(
            tokenizer=self.tokenizer,
            channels=self.channels,
            reads_tuples=self.context_unit == "tuple",
            boundary_marker=self._boundary_marker,
            window_radius=self._window_radius,
            bytes_per_word=self._bytes_per_word,
            add_batch=self._learn_batch,
        )

    def _learn_batch(self, state: State, batch: Batch) -> State:
        def iter_blocks(channel: str) -> Iterator[EncodedRows]:
            with track_progress(f"Learning {channel}", len(batch.words)) as advance:
                for rows in self._compute_rows(batch, channel):
                    advance(len(rows))
                    yield rows

        return state.add_segment(batch.words, batch.counts, iter_blocks)

    def _get_contents(self) -> ModelContents:
        """Return the contents without the pending text."""
        return self._contents or ModelContents(State(self.channels))

    def materialize_contents(self) -> ModelContents:
        """Learn the text that small updates have buffered, and return all that is learned."""
        if self._pending.chunks:
            with self._lock:
                chunks = tokenize_records(self._pending.chunks, self.tokenizer)
                delta = self._create_builder().learn_tokenized(chunks)
                self._contents, self._pending = self._get_contents() + delta, PendingText()
        return self._get_contents()

    def materialize_state(self) -> State:
        """Learn the text that small updates have buffered, and return the sums."""
        return self.materialize_contents().state

    # Adding and subtracting

    def __add__(self, other: Model) -> Self:
        return self.merge(other) if isinstance(other, Model) else NotImplemented

    def __radd__(self, other: int) -> Self:
        return copy.copy(self) if other == 0 else NotImplemented  # `sum` starts from 0.

    def merge(self, other: Model, *, allow_duplicates: bool = False) -> Self:
        """Return the sum of two models, as `a + b` does.

        Args:
            other: A model with the same settings.
            allow_duplicates: Permit files that both models have learned, which then count twice.

        Returns:
            A new model of both texts.

        Raises:
            ModelError: If the settings differ, or both models have learned the same file.
        """
        self._validate_operand(other)
        first, second = copy.copy(self), copy.copy(other)
        ledger = first.ledger.merge(second.ledger, allow_duplicates)
        return self.clone_with_contents(first._get_contents() + second._get_contents(), ledger)

    def __sub__(self, other: Model) -> Self:
        if not isinstance(other, Model):
            return NotImplemented
        self._validate_operand(other)
        first, second = copy.copy(self), copy.copy(other)
        rest = first._get_contents().subtract(second._get_contents(), self.context_unit)
        if not rest.state.segments:
            return self.clone_with_contents()
        if not rest.is_fully_hashed:  # The hashes proved nothing, so check the sums.
            changed = find_key_indices(rest.state.words.keys, second.materialize_state().words.keys)
            self._validate_subtraction(rest.state, changed[changed >= 0])
        return self.clone_with_contents(rest, first.ledger.subtract(second.ledger))

    def _validate_operand(self, other: Model) -> None:
        validate_compatibility(
            self.get_compatibility_settings(), other.get_compatibility_settings()
        )

    def forget(self, text: CorpusSource, *, allow_duplicates: bool = False) -> Self:
        """Subtract learned text exactly. On failure the model is unchanged.

        Args:
            text: The text as it was learned, in any form that `update` accepts.
            allow_duplicates: Subtract a file once for each time that `text` names it.

        Returns:
            This model.

        Raises:
            ModelError: If the model never learned the text.
            InputError: If the input cannot be read, or contains no words.
        """
        delta = self.train_subtrahend(text, allow_duplicates)
        with self._lock:
            rest = self - delta
            self._set_contents(rest._contents)
            self.ledger = rest.ledger
        return self

    def train_subtrahend(self, text: CorpusSource, allow_duplicates: bool) -> Self:
        """Return the model that `forget` subtracts."""
        if not (allow_duplicates or self._get_contents().is_fully_hashed):
            text, allow_duplicates = expand_unrecorded_files(self.ledger, as_corpus(text)), True
        return self.clone_with_contents().train_delta(text, allow_duplicates=allow_duplicates)

    def compact(self) -> Self:
        """Merge the state into one segment, which minimizes its size, and return this model."""
        with self._lock:
            if self._contents is not None:
                self._contents = self.materialize_contents().compact()
        return self

    def clone_with_contents(
        self, contents: ModelContents | None = None, ledger: Ledger | None = None
    ) -> Self:
        """Return a model with these settings and only `contents`; by default an empty one."""
        clone = object.__new__(type(self))
        vars(clone).update(vars(self))
        clone._initialize(contents)
        clone.ledger = ledger or clone.ledger
        return clone

    def clone_with_state(self, state: State | None = None) -> Self:
        """Return a model with these settings and only `state`; by default an empty one."""
        return self.clone_with_contents(None if state is None else ModelContents.from_state(state))

    def __copy__(self) -> Self:
        with self._lock:
            return self.clone_with_contents(self.materialize_contents(), self.ledger.copy())

    def _take_snapshot(self) -> Self:
        """Return a read-only model that later updates do not change. It shares the space cache."""
        with self._lock:
            snapshot = self.clone_with_contents(self.materialize_contents(), self.ledger)
            snapshot._space_cache = self._space_cache
        return snapshot

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(copy.copy(self)).items() if name != "_lock"}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes, _lock=threading.RLock())

    def get_compatibility_settings(self) -> Tree:
        """Return the settings that models must share to be added or subtracted."""
        return {"kind": self.kind} | self.settings.to_json() | self.tokenizer.get_word_settings()

    def fingerprint(self) -> str:
        """Return a digest of the settings and the sums.

        Returns:
            32 hexadecimal digits, equal for models of the same text and settings whatever the
            order of updates, the number of threads or the machine.
        """
        settings = model_directory.encode_canonical_json(self.get_compatibility_settings())
        sums = self.materialize_state().compute_digest().encode()
        return model_directory.compute_checksum([settings, sums])

    # Words

    @property
    def tokens(self) -> int:
        """The number of tokens learned."""
        return self.materialize_state().token_count

    @property
    def words(self) -> list[str]:
        """The words that have vectors, by descending count."""
        with self._lock:
            return self.materialize_state().words.take(self.rank_words()).to_strings()

    def count(self, word: str) -> int:
        """Return the number of occurrences of a word.

        Args:
            word: Looked up as typed, and then in its normalized form.

        Returns:
            The count, which is 0 for an unknown word.
        """
        with self._lock:
            index = self.find_word_index(word)
            return int(self.materialize_state().counts[index]) if index >= 0 else 0

    def __contains__(self, word: object) -> bool:
        with self._lock:
            is_key = isinstance(word, str | int | np.integer) and not isinstance(word, bool)
            index = self.find_word_index(convert_key(word)) if is_key else -1
            word_count = len(self.materialize_state().words)
            return index >= 0 and bool(np.broadcast_to(self._get_row_mask(), word_count)[index])

    def find_word_index(self, word: str) -> int:
        """Return the index in the state of `word`, as typed or normalized, or -1."""
        word = convert_key(word)
        keys = hash_strings([word, self.tokenizer.normalize(word)])
        typed, normalized = find_key_indices(self.materialize_state().words.keys, keys)
        return int(typed if typed >= 0 else normalized)

    def require_word_index(self, word: str) -> int:
        """Return the index in the state of a word that has a vector, or raise UnknownWordError."""
        if word not in self:
            reason = self._explain_missing_vector(word) if self.count(word) else ""
            indices = self.rank_words()[:MAX_SUGGESTION_CANDIDATES]
            candidates = self.materialize_state().words.take(indices).to_strings()
            raise UnknownWordError.from_vocabulary(convert_key(word), candidates, reason)
        return self.find_word_index(word)

    def rank_words(self, min_count: int = 1) -> np.ndarray:
        """Return the indices of the words with vectors and `min_count`, by descending count."""
        state = self.materialize_state()
        return state.ranking[((state.counts >= min_count) & self._get_row_mask())[state.ranking]]

    def select_word_indices(self, config: SpaceConfig) -> np.ndarray:
        """Return the indices of the words in the space of `config`, by descending count.

        Raises ModelError if there are none, or if `config.context_words` is not supported.
        """
        min_count = config.resolve_min_count(self.tokens)
        if not self.tokens:
            raise ModelError("The model has learned nothing yet; call update first.")
        if not len(indices := self.rank_words(min_count)):
            raise ModelError(
                f"No word occurs {min_count:,} times or more; lower the minimum count."
            )
        if config.context_words and not self.has_word_columns:
            raise ModelError(
                "context_words can be chosen only for hal, pmi and ppmi-svd, which have a column "
                "for each context word."
            )
        return indices

    # Vectors

    def resolve_channels(self, channel: str | None) -> tuple[str, ...]:
        """Return the stored channels that make up "context", "order" or "composite" (None)."""
        if channel is None or channel == "composite":
            return self.channels
        if check_choice("channel", channel, ["context", "order", "composite"]) not in self.channels:
            raise ModelError(f"This model has no {channel} channel.")
        return (channel,)

    def read_raw_vectors(
        self, channel: str | None, indices: np.ndarray, dtype: DTypeLike = np.float32
    ) -> RawVectors:
        """Return the raw vectors of the words at `indices` of the state."""
        channels = self.resolve_channels(channel)
        parts = [self._read_channel_rows(name, indices, dtype) for name in channels]
        return parts[0] if len(parts) == 1 else self._combine_channels(parts)

    def vector(self, word: str, channel: str | None = None) -> np.ndarray:
        """Return a word's raw sum.

        Args:
            word: A word of the model.
            channel: "context", "order" or "composite", which is the default.

        Returns:
            A dense float64 vector.

        Raises:
            UnknownWordError: If the word has no vector.
            ModelError: If the model lacks the channel.
        """
        with self._lock:
            indices = np.array([self.require_word_index(word)])
            row = self.read_raw_vectors(channel, indices, np.float64)
        return np.asarray(row if isinstance(row, np.ndarray) else row.toarray())[0]

    def space(
        self,
        channel: str | None = None,
        /,
        *,
        basis: Basis | None = None,
        **options: Unpack[SpaceOptions],
    ) -> Space:
        """Return the word vectors, for queries. Omitted options take the model's defaults.

        Args:
            channel: "context", "order" or "composite".
            basis: Project through this basis instead of fitting a new one.
            options: `refine` weights and reduces the sums, which are otherwise raw, as in the
                papers. `size` is the number of refined dimensions. `min_count` omits rarer words;
                by default 5, or less for a small corpus. `spelling` blends in the vectors of
                similarly spelled words. `weighting`, `reduction`, `power` and `context_words`
                select a classic method instead of refinement, and `center` mean centring.

        Returns:
            The space, which is cached until the model changes.

        Raises:
            ModelError: If no word reaches `min_count`, or the model lacks the channel.
            SettingError: If the options contradict each other.
        """
        options.setdefault("channel", channel)
        if basis is not None and options.get("refine") is None:
            options["refine"] = True
        config = self.space_config.with_overrides(**options)
        snapshot = self._take_snapshot()
        return snapshot._space_cache.get_space(
            config, snapshot.create_row_source, self.tokenizer, self.space_config, basis
        )

    def basis(
        self, channel: str | None = None, *, size: int | None = None, min_count: int | None = None
    ) -> Basis:
        """Return the basis of the refined space.

        Args:
            channel: "context", "order" or "composite".
            size: The number of dimensions.
            min_count: Fit the basis without rarer words.

        Returns:
            A basis for `space(basis=...)`. Vectors projected through one basis are comparable.

        Raises:
            ModelError: If no word reaches `min_count`, or the model's columns are not fixed.
        """
        config = self.space_config.with_overrides(
            channel=channel, refine=True, size=size, min_count=min_count, spelling=False
        )
        snapshot = self._take_snapshot()
        space = snapshot._space_cache.get_space(
            config, snapshot.create_row_source, self.tokenizer, self.space_config
        )
        return snapshot._space_cache.get_basis(config, space)

    def build_default_space(self, project_rows: RowProjector) -> None:
        """Build and cache the default space; see `RowSource` for `project_rows`."""
        snapshot = self._take_snapshot()
        snapshot._space_cache.get_space(
            self.space_config,
            lambda config: replace(snapshot.create_row_source(config), project_rows=project_rows),
            self.tokenizer,
            self.space_config,
        )

    def store_default_space(self) -> None:
        """Build the default space, and make `save` store it even if it is not reduced."""
        snapshot = self._take_snapshot()
        snapshot._space_cache.store_space(self.space_config, snapshot.space())

    def explain_similarity(self, first: str, second: str, n: int = 10) -> Table:
        """List the shared contexts that contribute most to the similarity of two words.

        Args:
            first: A word of the model.
            second: Another word of the model.
            n: The maximum number of results.

        Returns:
            The columns `context`, `channel` and `contribution`, by descending contribution. A
            contribution is that context word's additive share of the cosine. In the "context"
            channel it occurred near both words, and in "order" at the same offset from both.

        Raises:
            UnknownWordError: If a word has no vector.
            ModelError: If the model is not Random Indexing over words, or its space is neither
                refined nor raw.
        """
        return explanation.explain_similarity(self._take_snapshot(), first, second, n)

    # Word order

    def at(
        self,
        word: str,
        offset: int,
        n: int = 10,
        *,
        ranking: str = "association",
        min_count: int | None = None,
    ) -> Table:
        """Return the words that occurred at an offset from a word.

        Args:
            word: A word of the model.
            offset: The distance in tokens; negative is to the left.
            n: The maximum number of results.
            ranking: "association" is the Dice coefficient of the two words. "cosine" is the
                papers' ranking, which favours frequent words.
            min_count: Omit pairs that occurred fewer times. By default 3, or 1% of the word's
                count if that is less.

        Returns:
            A table of `word` and `score`, by descending score. Matches at the noise level are
            omitted; if none remains, a logged warning gives the reason.

        Raises:
            UnknownWordError: If the word has no vector.
            ModelError: If the model has no order channel, or it does not extend to `offset`.
        """
        with self._lock:
            return decoding.decode_offset(self, word, offset, n, ranking, min_count)

    def before(
        self, word: str, n: int = 10, *, ranking: str = "association", min_count: int | None = None
    ) -> Table:
        """Return the words that occurred directly before a word.

        Args:
            word: The word.
            n: The maximum number of results.
            ranking: As for `at`.
            min_count: As for `at`.

        Returns:
            The result of `at` with offset -1.

        Raises:
            UnknownWordError: If the word has no vector.
            ModelError: If the model has no order channel.
        """
        return self.at(word, -1, n, ranking=ranking, min_count=min_count)

    def after(
        self, word: str, n: int = 10, *, ranking: str = "association", min_count: int | None = None
    ) -> Table:
        """Return the words that occurred directly after a word.

        Args:
            word: The word.
            n: The maximum number of results.
            ranking: As for `at`.
            min_count: As for `at`.

        Returns:
            The result of `at` with offset 1.

        Raises:
            UnknownWordError: If the word has no vector.
            ModelError: If the model has no order channel.
        """
        return self.at(word, 1, n, ranking=ranking, min_count=min_count)

    def fill(
        self, phrase: str, n: int = 10, *, ranking: str = "association", method: str = "combined"
    ) -> Table:
        """Return the words that fit the gap in a phrase.

        Args:
            phrase: Words and one gap, written as an underscore: "martin _ king".
            n: The maximum number of results.
            ranking: As for `at`.
            method: "decoding" reads the vectors of the phrase's words, "resonance" those of the
                candidates, and "combined" both.

        Returns:
            A table of `word` and `score`, by descending score. Matches at the noise level are
            omitted; if none remains, a logged warning gives the reason.

        Raises:
            SettingError: If the phrase has no words, or not exactly one gap.
            UnknownWordError: If a word of the phrase is unknown.
            ModelError: If the model has no order channel.
        """
        with self._lock:
            return decoding.fill_gap(self, phrase, n, ranking, method)

    # Description and storage

    def info(self) -> Tree:
        """Describe the model.

        Returns:
            JSON values: the settings, size, fingerprint, cached vectors, learned files
            (`sources`), unfinished runs, vocabulary growth, and a paragraph for the methods
            section of a paper (`methods`).
        """
        with self._lock:
            return description.describe_model(self, self._space_cache.get_descriptions())

    def __repr__(self) -> str:
        word_count = len(self.rank_words())
        return f"<{type(self).__name__} of {word_count:,} words from {self.tokens:,} tokens>"

    def save(self, path: StrPath, *, force: bool = False) -> None:
        """Store the model atomically, with the refined vectors built so far.

        Args:
            path: The model directory.
            force: Replace any model at `path`. Otherwise only the model that this one was loaded
                from or last saved as is replaced, and only if no other writer has changed it.

        Raises:
            ModelError: If `path` may not be replaced, or cannot be written.
        """
        with self._lock:
            expected_revision = self._saved_revisions.get(Path(path).resolve())
            model_directory.validate_target(path, force or expected_revision is not None)
            tree = self.serialize_settings() | self.materialize_contents().to_tree()
            tree |= {"ledger": self.ledger.to_tree(), "progress": self.resume_cursors}
            tree["cache"] = self._space_cache.tree.copy()
            with model_directory.lock_directory(path):
                model_directory.write_tree(path, tree, force=force, replaces=expected_revision)
                projection = self._space_cache.projection
                self._restore_contents(path, model_directory.read_tree(path))
                self._space_cache.projection = projection

    @classmethod
    def from_tree(cls, path: StrPath, tree: Tree) -> Self:
        """Return the model that `save` stored as `tree` in the directory `path`."""
        model = cls(**tree["settings"], tokenizer=Tokenizer.from_json(tree["tokenizer"]))
        model.space_config = SpaceConfig.from_json(tree["view"])
        model._restore_contents(path, tree)
        return model

    def serialize_settings(self) -> Tree:
        """Return the stored form of the model's, the tokenizer's and the space's settings."""
        return {
            "kind": self.kind,
            "settings": self.settings.to_json(),
            "tokenizer": self.tokenizer.to_json(),
            "view": self.space_config.to_json(),
        }

    def _restore_contents(self, path: StrPath, tree: Tree) -> None:
        self._set_contents(ModelContents.from_tree(tree, self.channels))
        self.ledger = Ledger.from_tree(tree["ledger"])
        self._space_cache.tree, self.resume_cursors = tree["cache"], tree["progress"]
        self._saved_revisions[Path(path).resolve()] = tree["revision"]
