"""Parallel execution of BEAGLE's kernels over a batch, within the memory limit."""

from collections.abc import Iterator
from functools import cache
from threading import get_ident

import numpy as np

from permutext.models.beagle import kernels
from permutext.models.beagle.bindings import Binding
from permutext.models.beagle.kernels import Scratch, Text, VectorTable
from permutext.models.beagle.row_sums import MAX_ROW_COUNT
from permutext.runtime.limits import get_available_memory, get_thread_count
from permutext.runtime.memory import allocate_mmap_zeros, get_scratch_buffer
from permutext.runtime.parallel import parallel_for, parallel_map, split_by_cost
from permutext.state.bit_plane_rows import BitPlaneRows, pack_bit_planes
from permutext.tokenization.batches import Batch

BLOCK_ENTRIES = 1 << 18  # of the dense rows that a thread sums before it packs them
TOKENS_PER_ROW_COST = 16  # Packing a row costs about as much as summing this many tokens.
MAX_BUFFERED_BLOCKS, BUDGET_PER_BUFFERED_BLOCK = 64, 1 << 24  # for each thread
MAX_CACHE_BYTES = 1 << 29  # for the sums of long sentences


class RowAccumulator:
    """Computes one batch's rows. Words outside `row_mask` get empty rows."""

    def __init__(
        self, binding: Binding, batch: Batch, row_mask: np.ndarray, target_norm: float
    ) -> None:
        self._binding, self._batch, self._target_norm = binding, batch, target_norm
        self._counts = batch.counts * row_mask

    def iter_order_rows(self) -> Iterator[BitPlaneRows]:
        """Yield the order vectors of the batch's words, in blocks."""
        binding, batch = self._binding, self._batch
        table = binding.build_order_table(batch.words.keys)
        text = _create_text(binding, binding.order_kind, batch.ids, np.zeros(1, np.int64))
        return self._iter_rows(text, table, np.full(len(batch.words), -1, np.int32), None)

    def iter_context_rows(self, stop_word_mask: np.ndarray) -> Iterator[BitPlaneRows]:
        """Yield the context vectors of the batch's words, in blocks."""
        binding, batch = self._binding, self._batch
        table = binding.build_context_table(batch.words.keys[~stop_word_mask])
        table_rows = np.where(stop_word_mask, -1, np.cumsum(~stop_word_mask) - 1).astype(np.int32)
        ids, sentence_offsets, sentence_indices = kernels.index_sentences(batch.ids, table_rows)
        text = _create_text(binding, kernels.SENTENCES, ids, sentence_offsets)
        text = self._cache_long_sentences(text, table)
        return self._iter_rows(text, table, table_rows, sentence_indices)

    def _iter_rows(
        self,
        text: Text,
        table: VectorTable,
        own_ids: np.ndarray,
        sentence_indices: np.ndarray | None,
    ) -> Iterator[BitPlaneRows]:
        positions, posting_offsets = self._batch.postings
        dimensions = self._binding.dimensions

        @cache
        def get_scratch(thread_id: int) -> Scratch:
            return self._create_scratch(text, table)

        def compute_block(span: slice) -> BitPlaneRows:
            first = posting_offsets[span.start]
            occurrences = positions[first : posting_offsets[span.stop]]
            if sentence_indices is not None:
                occurrences = sentence_indices.take(occurrences)
            words = span.start + np.flatnonzero(self._counts[span])
            starts = posting_offsets[words] - first
            sums = get_scratch_buffer("sums", len(words) * dimensions, np.int64)
            sums = sums.reshape(len(words), dimensions)
            kernels.sum_rows(
                text, table, occurrences, starts, starts + self._counts[words], own_ids[words],
                self._binding.weights, self._target_norm, get_scratch(get_ident()), sums,
            )  # fmt: skip
            rows = pack_bit_planes(sums)
            row_ends = np.append(0, np.cumsum(self._counts[span] > 0))
            return BitPlaneRows(rows.data, rows.offsets[row_ends])

        costs = self._counts / TOKENS_PER_ROW_COST + (self._counts > 0)
        spans = split_by_cost(costs, BLOCK_ENTRIES / dimensions)
        # One frequent word can take longer than many blocks, so results are buffered deeply.
        buffer_size = get_available_memory() // (BUDGET_PER_BUFFERED_BLOCK * get_thread_count())
        return parallel_map(compute_block, spans, min(max(buffer_size, 2), MAX_BUFFERED_BLOCKS))

    def _cache_long_sentences(self, text: Text, table: VectorTable) -> Text:
        """Sum the longest sentences once, since summing one for each of its tokens is quadratic."""
        binding, lengths = self._binding, np.diff(text.sentence_offsets)
        capacity = min(get_available_memory() // 8, MAX_CACHE_BYTES) // (8 * binding.dimensions)
        sentences = np.flatnonzero(lengths >= binding.min_cached_length).astype(np.int32)
        sentences = sentences[np.argsort(-lengths[sentences], kind="stable")[:capacity]]
        sums = np.empty((len(sentences), binding.dimensions), np.int64)

        def sum_sentences(span: slice) -> None:
            starts = np.arange(span.start, span.stop)
            kernels.sum_rows(
                text, table, sentences, starts, starts + 1, np.full(len(starts), -1, np.int32),
                binding.weights, 0.0, self._create_scratch(text, table), sums[span],
            )  # fmt: skip

        parallel_for(sum_sentences, split_by_cost(lengths[sentences], BLOCK_ENTRIES))
        text.cache_rows[sentences] = np.arange(len(sentences))
        return text._replace(cached_sums=sums)

    def _create_scratch(self, text: Text, table: VectorTable) -> Scratch:
        dimensions, is_bound = self._binding.dimensions, text.kind == kernels.NGRAMS
        row_count = len(table.data) // table.stride if text.kind == kernels.SENTENCES else 0
        counters = allocate_mmap_zeros((3, row_count), np.int64)
        return Scratch(
            offsets=np.empty(MAX_ROW_COUNT + 1, np.int64),
            window=np.empty(2 * self._binding.radius + 1, np.int64),
            ngrams=np.zeros((MAX_ROW_COUNT + 1) * table.stride * is_bound, np.int8),
            partial_sums=np.empty(dimensions, np.int16),
            totals=np.zeros(table.total_count, np.int64),
            vector=np.empty(dimensions, np.int64),
            word_counts=counters[0],
            words=counters[1],
            listed_counts=counters[2],
        )


def _create_text(binding: Binding, kind: int, ids: np.ndarray, offsets: np.ndarray) -> Text:
    """Create the kernel's input, with no cached sentence sums."""
    cache_rows = np.full(len(offsets) - 1, -1, np.int32)
    no_sums = np.empty((0, binding.dimensions), np.int64)
    return Text(kind, binding.radius, ids, offsets, cache_rows, no_sums)
