"""Training batches: long arrays of word ids over one word table."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import pairwise
from operator import call
from typing import Any

import numpy as np

from permutext.runtime.jit import noalloc_kernel, prefetch
from permutext.runtime.limits import get_available_memory, get_thread_count
from permutext.runtime.parallel import parallel_for, parallel_map, split_range
from permutext.state.word_table import ALL_KEYS, WordTable
from permutext.tokenization.id_table import KeyToIdTable, count_ids, remap_ids
from permutext.tokenization.pipeline import TokenizedChunk
from permutext.tokenization.scanner import DOCUMENT_END, SENTENCE_END

SMALL_BATCH_TOKENS, MAX_BATCH_TOKENS = 1 << 18, 1 << 27
PREFETCH_DISTANCE = 32  # in tokens
BYTES_PER_TOKEN = 20  # An upper bound for a batch's ids, postings and words.


@dataclass(frozen=True, eq=False)
class Batch:
    """Text as ids. Only tokens in `focus` are learned; those outside it are context."""

    words: WordTable  # sorted by key
    ids: np.ndarray  # int32: indices into `words`, and negative boundary markers
    focus: slice
    partition_counts: np.ndarray  # (partitions, words) int32: counts in equal parts of `focus`
    first_seen: np.ndarray  # (words,): an upper bound on the position of the first occurrence
    key_range: range = field(default=ALL_KEYS, kw_only=True)  # Other words have no postings.

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of occurrences of each word in `focus`."""
        counts: np.ndarray = self.partition_counts.sum(axis=0, dtype=np.int64)
        return counts

    @cached_property
    def postings(self) -> tuple[np.ndarray, np.ndarray]:
        """`positions, offsets`: word w is in focus at `positions[offsets[w]:offsets[w + 1]]`."""
        offsets = np.concatenate([[0], np.cumsum(self.counts)])
        positions = np.empty(offsets[-1], np.int32)
        cursors = np.cumsum(self.partition_counts, axis=0, dtype=np.int32)
        cursors += offsets[:-1].astype(np.int32)
        cursors -= self.partition_counts
        partitions = _partition_slice(self.focus, len(cursors))

        def write_partition(index: int) -> None:
            span = partitions[index]
            _write_postings(self.ids[span], span.start, cursors[index], positions)

        parallel_for(write_partition, range(len(partitions)))
        span = self.words.find_key_range(self.key_range)
        return positions, offsets.clip(offsets[span.start], offsets[span.stop])


def get_batch_size() -> int:
    """Return the number of tokens in a batch. Larger batches leave fewer segments to merge."""
    return min(MAX_BATCH_TOKENS, get_available_memory() // BYTES_PER_TOKEN)


def build_batches(
    chunks: Iterable[TokenizedChunk],
    boundary_marker: int = SENTENCE_END,
    window_radius: int | None = None,
    bytes_per_word: int = 0,
) -> Iterator[Batch]:
    """Join tokenized chunks into batches that fit the memory limit.

    Args:
        chunks: The tokens, in order.
        boundary_marker: The marker at which a batch may end: SENTENCE_END or DOCUMENT_END.
        window_radius: If the model reads only this many tokens on each side, a sentence that
            fills a batch is split, and both batches include the tokens around the split.
        bytes_per_word: The memory that training needs for each distinct word.
    """
    batch_size, builder = get_batch_size(), _BatchBuilder()
    if boundary_marker == DOCUMENT_END:  # Each token also needs a document id and its own entry.
        batch_size -= batch_size // 2
    for chunk in chunks:
        builder.add_chunk(chunk, batch_size, boundary_marker)
        if builder.length + builder.word_count * bytes_per_word // BYTES_PER_TOKEN < batch_size:
            continue
        if builder.last_boundary > builder.focus_start:
            focus_stop = next_start = stop = builder.last_boundary
        elif window_radius is not None and builder.length - builder.focus_start > 2 * window_radius:
            stop = builder.length
            focus_stop, next_start = stop - window_radius, stop - 2 * window_radius
        else:
            continue
        batch, remainder = builder.split_batch(focus_stop, stop, next_start)
        builder = _BatchBuilder(focus_start=focus_stop - next_start)
        builder.add_chunk(remainder, batch_size, boundary_marker)
        yield batch
        del batch
    if builder.length:
        batch = builder.split_batch(builder.length, builder.length, builder.length)[0]
        del builder
        yield batch


class _BatchBuilder:
    """Accumulates tokenized chunks under one assignment of word ids."""

    def __init__(self, focus_start: int = 0) -> None:
        self.focus_start, self.length, self.last_boundary = focus_start, 0, 0
        self._ids = np.empty(0, np.int32)
        self._id_table = KeyToIdTable(1 << 12)
        self._new_words: list[WordTable] = []  # for each chunk
        self._chunk_stops: list[int] = []

    @property
    def word_count(self) -> int:
        return self._id_table.count

    def add_chunk(self, chunk: TokenizedChunk, batch_size: int, boundary_marker: int) -> None:
        batch_ids, new_indices = self._id_table.assign_ids(chunk.words.keys)
        self._new_words.append(chunk.words.take(new_indices))
        stop = self.length + len(chunk.ids)
        if stop > len(self._ids):  # Overallocation is free, since untouched pages are not resident.
            capacity = max(batch_size, stop) * 5 // 4
            if stop <= SMALL_BATCH_TOKENS:
                capacity = min(32 * stop, capacity)
            resized = np.empty(capacity, np.int32)
            resized[: self.length] = self._ids[: self.length]
            self._ids = resized
        remap_ids(chunk.ids, batch_ids, self._ids[self.length : stop])
        if boundary := _find_last_boundary(chunk.ids, boundary_marker):
            self.last_boundary = self.length + boundary
        self.length = stop
        self._chunk_stops.append(stop)

    def split_batch(
        self, focus_stop: int, stop: int, next_start: int
    ) -> tuple[Batch, TokenizedChunk]:
        """Return the batch of `ids[:stop]`, and the chunk of `ids[next_start:]`."""
        words = WordTable.concatenate(self._new_words)
        remainder = self._ids[next_start : self.length].copy()
        remainder_words = np.flatnonzero(np.bincount(remainder[remainder >= 0]))
        remap_ids(remainder, _invert_indices(remainder_words, len(words)), remainder)

        ids, focus = self._ids[:stop], slice(self.focus_start, focus_stop)
        partition_count = min(get_thread_count(), 1 + len(ids) // (8 * len(words) + 1))
        partitions = _partition_slice(focus, partition_count)
        counts = np.zeros((partition_count, len(words)), np.int32)
        counters = [partial(count_ids, ids[span], counts[i]) for i, span in enumerate(partitions)]
        by_key = _call_concurrently(partial(np.argsort, words.keys), counters, len(ids))
        is_present = counts.max(axis=0)
        context_ids = np.concatenate([ids[: self.focus_start], ids[focus_stop:]])
        is_present[context_ids[context_ids >= 0]] = 1
        order = by_key[is_present[by_key] > 0]
        table, spans = _invert_indices(order, len(words)), split_range(stop, 1 << 21)
        remappers = [partial(remap_ids, ids[span], table, ids[span]) for span in spans]
        sorted_words = _call_concurrently(partial(words.take, order), remappers, len(ids))
        first_seen = np.repeat(self._chunk_stops, list(map(len, self._new_words)))[order]
        batch = Batch(sorted_words, ids, focus, counts.take(order, axis=1), first_seen)
        return batch, TokenizedChunk(words.take(remainder_words), remainder)


def _call_concurrently[T](
    function: Callable[[], T], others: Iterable[Callable[[], object]], token_count: int
) -> T:
    """Return `function()`, and call `others` beside it unless the batch is too small to gain."""
    tasks: list[Callable[[], Any]] = [function, *others]
    if token_count <= SMALL_BATCH_TOKENS:
        results = list(map(call, tasks))
    else:
        results = list(parallel_map(call, tasks, buffer_per_thread=len(tasks)))
    result: T = results[0]
    return result


def _invert_indices(indices: np.ndarray, length: int) -> np.ndarray:
    inverse = np.zeros(length, np.int32)
    inverse[indices] = np.arange(len(indices))
    return inverse


def _partition_slice(span: slice, count: int) -> list[slice]:
    edges = (span.start + (span.stop - span.start) * index // count for index in range(count + 1))
    return [slice(start, stop) for start, stop in pairwise(edges)]


@noalloc_kernel
def _find_last_boundary(ids: np.ndarray, marker: int) -> int:
    """Return the position after the last of the int32 `ids` that is at most `marker`, or 0."""
    position = len(ids)
    while position and ids[position - 1] > marker:
        position -= 1
    return position


@noalloc_kernel
def _write_postings(
    ids: np.ndarray,  # (tokens,) int32
    offset: int,
    cursors: np.ndarray,  # (words,) int32: each word's next free index in `positions`
    positions: np.ndarray,  # (tokens in focus,) int32, output
) -> None:
    for position in range(len(ids)):
        if position + 2 * PREFETCH_DISTANCE < len(ids):
            prefetch(cursors, ids[np.uint64(position + 2 * PREFETCH_DISTANCE)])
            upcoming = max(ids[np.uint64(position + PREFETCH_DISTANCE)], 0)
            prefetch(positions, cursors[np.uint64(upcoming)] if len(cursors) else 0)
        if ids[position] >= 0:
            word = np.uint64(ids[position])
            positions[np.uint64(cursors[word])] = offset + position
            cursors[word] += 1
