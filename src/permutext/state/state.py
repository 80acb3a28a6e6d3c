"""The state of a model: a sum of segments, which adds and subtracts exactly."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from permutext.errors import ModelError
from permutext.io.model_directory import compute_checksum
from permutext.runtime.limits import get_available_memory
from permutext.runtime.memory import iter_byte_chunks, release_pages
from permutext.runtime.parallel import parallel_map, split_by_cost
from permutext.state.bit_plane_rows import BitPlaneRows, add_bit_plane_rows
from permutext.state.compaction import select_full_tier
from permutext.state.encoded_rows import OVERFLOW_MESSAGE, EncodedRows
from permutext.state.ragged_bytes import RaggedBytes
from permutext.state.rice_rows import RiceRows, add_rows, pack_csr
from permutext.state.segment import Segment
from permutext.state.varint_rows import VarintRows, pack_varints
from permutext.state.word_table import WordTable, find_key_indices

BLOCK_BYTES = 1 << 20
MAX_TOKENS = 1 << 62


class SubtractionError(ModelError):
    """The subtracted text is not part of the model."""

    @classmethod
    def from_evidence(cls, evidence: str) -> Self:
        """Return the error with a clause that says how the text and the model differ."""
        return cls(f"Cannot subtract text that the model never learned: {evidence}.")

    @classmethod
    def from_invalid_row(cls, words: WordTable, index: int | np.integer) -> Self:
        """Return the error for word `index`, whose remaining row no text could produce."""
        word = words.take(np.array([index])).to_strings()[0]
        return cls.from_evidence(f"{word!r} has other contexts in the model")


@dataclass(frozen=True, eq=False)
class State:
    """Words, counts and rows, as the sum of `segments`. Operations return a new state."""

    channels: tuple[str, ...]
    segments: tuple[Segment, ...] = ()
    token_count: int = 0

    @property
    def words(self) -> WordTable:
        """All words, sorted by key. A word index refers to this table."""
        return self._vocabulary[0]

    @property
    def counts(self) -> np.ndarray:
        """The int64 number of occurrences of each word."""
        return self._vocabulary[1]

    @cached_property
    def _vocabulary(self) -> tuple[WordTable, np.ndarray]:
        if len(self.segments) == 1:
            return self.segments[0].words, self.segments[0].counts
        all_words = WordTable.concatenate([segment.words for segment in self.segments])
        order = np.argsort(all_words.keys, kind="stable")
        words = all_words.take(order[np.diff(all_words.keys[order], prepend=-1) != 0])
        counts = np.zeros(len(words), np.int64)
        for segment in self.segments:
            counts[find_key_indices(words.keys, segment.keys)] += segment.counts
        return words, counts

    @cached_property
    def ranking(self) -> np.ndarray:
        """The word indices by descending count, and then by ascending key."""
        return np.argsort(-self.counts, kind="stable")

    def get_rows(self, channel: str, indices: np.ndarray) -> EncodedRows:
        """Return the rows of the words at `indices`, summed over the segments."""
        return _sum_rows(self.segments, [1] * len(self.segments), channel, self.words.keys[indices])

    def contains_keys(self, keys: np.ndarray) -> np.ndarray:
        """Return a mask of the `keys` that occur, without merging the segments' word tables."""
        is_present = np.zeros(len(keys), bool)
        for segment in self.segments:
            is_present |= find_key_indices(segment.keys, keys) >= 0
        return is_present

    def add_segment(
        self, words: WordTable, counts: np.ndarray, blocks: Callable[[str], Iterable[EncodedRows]]
    ) -> State:
        """Return this state plus the rows of `words`, which `blocks(channel)` yields in order."""
        segment = Segment.build(words, counts, self.channels, blocks, self._get_memory_budget())
        return self + State(self.channels, (segment,), int(counts.sum()))

    def __add__(self, other: State) -> State:
        if (token_count := self.token_count + other.token_count) > MAX_TOKENS:
            raise ModelError(OVERFLOW_MESSAGE)
        state = State(self.channels, self.segments + other.segments, token_count)
        while tier := select_full_tier([segment.total_bytes for segment in state.segments]):
            state = state.merge_segments([state.segments[index] for index in tier])
        return state

    def __sub__(self, other: State) -> State:
        """Return the difference as one segment, without the words whose count becomes zero."""
        indices = find_key_indices(self.words.keys, other.words.keys)
        available_counts = np.append(self.counts, 0)[indices]
        if len(exceeding := np.flatnonzero(available_counts < other.counts)):
            word = other.words.take(exceeding[:1]).to_strings()[0]
            raise SubtractionError.from_evidence(
                f"{word!r} occurs {other.counts[exceeding[0]]:,} times in it, and "
                f"{available_counts[exceeding[0]]:,} times in the model"
            )
        counts = self.counts.copy()
        counts[indices] -= other.counts
        segments = self.segments + other.segments
        signs = [1] * len(self.segments) + [-1] * len(other.segments)
        removed_words = self.words.take(np.flatnonzero(counts == 0))
        for channel in self.channels:
            blocks = _iter_summed_blocks(segments, signs, channel, removed_words.keys)
            residuals = RaggedBytes.concatenate(blocks)
            if len(residuals.data):
                index = np.diff(residuals.offsets).argmax()
                raise SubtractionError.from_invalid_row(removed_words, index)
        if not len(remaining := np.flatnonzero(counts)):
            return State(self.channels)
        segment = self._sum_segments(segments, signs, self.words.take(remaining), counts[remaining])
        return State(self.channels, (segment,), self.token_count - other.token_count)

    def merge_segments(self, segments: Sequence[Segment] | None = None) -> State:
        """Return an equal state in which `segments` (by default, all) are merged into one."""
        segments = self.segments if segments is None else segments
        if len(segments) < 2:
            return self
        subset = State(self.channels, tuple(segments))
        merged = self._sum_segments(segments, [1] * len(segments), subset.words, subset.counts)
        unchanged = (segment for segment in self.segments if segment not in segments)
        return replace(self, segments=(*unchanged, merged))

    def compute_digest(self) -> str:
        """Return a checksum that depends on neither the segments nor the encoding of the rows."""
        checksums: dict[str, str] = {}
        for segment in self.merge_segments().segments:
            names = set(segment.arrays)
            for channel in self.channels:
                if not isinstance(rows := segment.get_rows(channel), VarintRows):
                    name = segment.get_array_name(channel)
                    names -= {name, f"{name}.bounds"}
                    pair = _compute_varint_checksums(rows)
                    checksums[channel], checksums[f"{channel}.bounds"] = pair
            for name in names:
                checksums[name] = compute_checksum(iter_byte_chunks(segment.get_array(name)))
        return compute_checksum(checksums[name].encode() for name in sorted(checksums))

    def _sum_segments(
        self, segments: Sequence[Segment], signs: list[int], words: WordTable, counts: np.ndarray
    ) -> Segment:
        return Segment.build(
            words,
            counts,
            self.channels,
            lambda channel: _iter_summed_blocks(segments, signs, channel, words.keys),
            self._get_memory_budget(),
        )

    def _get_memory_budget(self) -> int:
        """Return how many more bytes of rows may be resident."""
        resident_bytes = sum(segment.resident_bytes for segment in self.segments)
        return get_available_memory() // 4 - resident_bytes


def _iter_summed_blocks(
    segments: Sequence[Segment], signs: list[int], channel: str, keys: np.ndarray
) -> Iterator[EncodedRows]:
    """Apply `_sum_rows` in parallel to consecutive blocks of `keys`."""
    row_bytes = np.ones(len(keys), np.int64)
    for segment in segments:
        sizes = np.append(np.diff(segment.get_rows(channel).offsets), 0)
        row_bytes += sizes[find_key_indices(segment.keys, keys)]
    spans = split_by_cost(row_bytes, BLOCK_BYTES)
    return parallel_map(lambda span: _sum_rows(segments, signs, channel, keys[span]), spans)


def _sum_rows(
    segments: Sequence[Segment], signs: list[int], channel: str, keys: np.ndarray
) -> EncodedRows:
    terms = []
    for segment in segments:
        rows = segment.get_rows(channel)
        terms.append(rows.take(find_key_indices(segment.keys, keys)))
        release_pages(rows.data)
    if signs == [1]:
        return terms[0]
    # Format version 1 stored all rows as varints, which are converted here.
    if any(isinstance(rows, BitPlaneRows) for rows in terms):
        dense = [
            rows if isinstance(rows, BitPlaneRows) else BitPlaneRows.from_rows(rows)
            for rows in terms
        ]
        return add_bit_plane_rows(dense, signs)
    sparse = [
        rows if isinstance(rows, RiceRows) else pack_csr(*rows.to_csr_arrays()) for rows in terms
    ]
    return add_rows(sparse, signs)


def _compute_varint_checksums(rows: EncodedRows) -> tuple[str, str]:
    """Return the checksums that the data and the offsets of `rows` would have as `VarintRows`."""
    sizes = [np.zeros(1, np.int64)]

    def encode_block(span: slice) -> VarintRows:
        block = rows.take(np.arange(span.start, span.stop))
        release_pages(rows.data)
        return pack_varints(*block.to_csr_arrays())

    def iter_data() -> Iterator[memoryview]:
        spans = split_by_cost(np.diff(rows.offsets), BLOCK_BYTES // 4)
        for block in parallel_map(encode_block, spans):
            sizes.append(np.diff(block.offsets))
            yield block.data.data

    data_checksum = compute_checksum(iter_data())
    return data_checksum, compute_checksum(iter_byte_chunks(np.cumsum(np.concatenate(sizes))))
