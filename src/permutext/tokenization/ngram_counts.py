"""Exact counts of all frequent n-grams, within the memory limit.

The corpus is spooled once as word ids. Each position's following words are then grouped by the
word at that position, and each group is split recursively while it is frequent, as in PrefixSpan.
If the groups do not fit in memory, they are built in several passes over the spool.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from permutext.runtime.jit import noalloc_kernel
from permutext.runtime.limits import get_available_memory, get_thread_count
from permutext.runtime.memory import release_pages
from permutext.runtime.parallel import parallel_for, parallel_map, split_by_cost, split_range
from permutext.state.ragged_bytes import RaggedBytes, as_readonly
from permutext.state.word_table import WordTable
from permutext.tokenization.id_table import KeyToIdTable, count_ids, remap_ids
from permutext.tokenization.pipeline import TokenizedChunk

MAX_LENGTH = 5
BOUNDARY, RARE_WORD = -1, -2
BLOCK_TOKENS = 1 << 20
_SUFFIX_LENGTH = MAX_LENGTH - 1
_BYTES_PER_POSITION = 4 * _SUFFIX_LENGTH


@dataclass(frozen=True, eq=False)
class SpooledTokens:
    """A corpus as word ids, in a temporary file if it is large."""

    words: WordTable
    counts: np.ndarray  # (words,) int64
    ids: np.ndarray  # int32, with negative boundary markers; it ends with MAX_LENGTH markers


class NgramCounts(NamedTuple):
    """N-grams of 2 to MAX_LENGTH words."""

    ids: np.ndarray  # (n-grams, MAX_LENGTH) int32, padded with -1
    counts: np.ndarray  # (n-grams,) int64
    final_counts: np.ndarray  # (n-grams,) int64: occurrences before a boundary; 0 at MAX_LENGTH
    word_final_counts: np.ndarray  # (words,) int64: the same for single words


def spool_tokens(chunks: Iterable[TokenizedChunk]) -> SpooledTokens:
    """Assign corpus-wide ids to the tokens of `chunks`, and count them."""
    id_table, new_words, counts = KeyToIdTable(1 << 16), [], np.zeros(0, np.int64)

    def iter_blocks() -> Iterator[np.ndarray]:
        nonlocal counts
        for chunk in chunks:
            corpus_ids, new_indices = id_table.assign_ids(chunk.words.keys)
            new_words.append(chunk.words.take(new_indices))
            if id_table.count > len(counts):
                counts = np.pad(counts, (0, 2 * id_table.count - len(counts)))
            ids = np.empty_like(chunk.ids)
            remap_ids(chunk.ids, corpus_ids, ids)
            count_ids(ids, counts)
            yield ids
        yield np.full(MAX_LENGTH, BOUNDARY, np.int32)

    blocks = (RaggedBytes(ids.view(np.uint8), np.array([0, ids.nbytes])) for ids in iter_blocks())
    spool = RaggedBytes.concatenate(blocks, get_available_memory() // 8)
    ids = as_readonly(spool.data.view(np.int32))
    return SpooledTokens(WordTable.concatenate(new_words), counts[: id_table.count], ids)


def count_ngrams(
    ids: np.ndarray, id_map: np.ndarray, word_count: int, min_count: int
) -> NgramCounts:
    """Count the n-grams of `SpooledTokens.ids` that occur at least `min_count` times.

    `id_map` (int32) maps each word id to an id below `word_count`, BOUNDARY or RARE_WORD.
    """
    id_map = np.append(id_map, [BOUNDARY, BOUNDARY]).astype(np.int32)  # Markers index the end.
    pass_count = 1 + len(ids) * _BYTES_PER_POSITION // (get_available_memory() // 3)
    word_final_counts = np.zeros(word_count, np.int64)
    results = [(np.empty((0, MAX_LENGTH), np.int32), np.empty((0, 2), np.int64))]
    for pass_index in range(pass_count):
        suffixes, offsets, word_final_counts = _group_suffixes(
            ids, id_map, word_count, pass_index, pass_count
        )
        results += _mine_groups(suffixes, offsets, min_count)
        del suffixes
    ngram_ids, counts = map(np.concatenate, zip(*results, strict=True))
    return NgramCounts(ngram_ids, counts[:, 0], counts[:, 1], word_final_counts)


def _group_suffixes(
    ids: np.ndarray, id_map: np.ndarray, word_count: int, pass_index: int, pass_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return one pass's suffixes by first word, their offsets, and each word's final count."""
    blocks = split_range(len(ids) - _SUFFIX_LENGTH, BLOCK_TOKENS)
    thread_count = min(get_thread_count(), len(blocks), 1 + len(ids) // (16 * word_count + 1))
    sizes, final_counts = np.zeros((2, thread_count, word_count), np.int64)

    def scan_blocks(thread: int, cursors: np.ndarray, finals: np.ndarray, out: np.ndarray) -> None:
        mapped = np.empty(BLOCK_TOKENS + _SUFFIX_LENGTH, np.int32)
        for block in blocks[thread::thread_count]:
            block_ids = ids[block.start : block.stop + _SUFFIX_LENGTH]
            _distribute_suffixes(
                block_ids,
                id_map,
                mapped,
                pass_index,
                pass_count,
                cursors[thread],
                finals[thread],
                out,
            )
            release_pages(ids)

    no_suffixes = np.empty((0, _SUFFIX_LENGTH), np.int32)
    parallel_for(lambda i: scan_blocks(i, sizes, final_counts, no_suffixes), range(thread_count))
    offsets = np.concatenate([[0], np.cumsum(sizes.sum(axis=0))])
    cursors = offsets[:-1] + np.cumsum(sizes, axis=0) - sizes
    suffixes = np.empty((offsets[-1], _SUFFIX_LENGTH), np.int32)
    parallel_for(lambda i: scan_blocks(i, cursors, sizes, suffixes), range(thread_count))
    return suffixes, offsets, final_counts.sum(axis=0)


def _mine_groups(
    suffixes: np.ndarray, offsets: np.ndarray, min_count: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the frequent n-grams of ranges of first words, and their two counts."""
    sizes = np.diff(offsets)

    def mine_span(span: slice) -> tuple[np.ndarray, np.ndarray]:
        capacity = int(sizes[span].sum()) * _SUFFIX_LENGTH // min_count + 1
        ngrams = np.empty((capacity, MAX_LENGTH), np.int32)
        nodes = np.empty((capacity, 4), np.int64)
        scratch = np.empty((sizes[span].max(), _SUFFIX_LENGTH), np.int32)
        cursors = np.zeros(len(sizes) + 2, np.int64)
        count = _mine_ngrams(
            suffixes, offsets, span.start, span.stop, min_count, cursors, scratch, ngrams, nodes
        )
        return ngrams[:count].copy(), nodes[:count, :2].copy()

    return parallel_map(mine_span, split_by_cost(sizes, BLOCK_TOKENS // 4))


@noalloc_kernel
def _distribute_suffixes(
    ids: np.ndarray,  # (positions + 4,) int32
    id_map: np.ndarray,  # (all words + 2,) int32
    mapped: np.ndarray,  # (at least positions + 4,) int32, scratch
    pass_index: int,
    pass_count: int,
    cursors: np.ndarray,  # (words,) int64: each word's next row of `suffixes`, incremented
    final_counts: np.ndarray,  # (words,) int64, incremented
    suffixes: np.ndarray,  # (rows, 4) int32, output; with no rows, the kernel only counts
) -> None:
    for position in range(len(ids)):
        mapped[position] = id_map[ids[position]]
    for position in range(len(ids) - _SUFFIX_LENGTH):
        if mapped[position] < 0:
            continue
        first, second = np.uint64(mapped[position]), mapped[position + 1]
        if second < 0:
            final_counts[first] += second == BOUNDARY
        elif pass_count == 1 or (np.int64(first) * 31 + second) % pass_count == pass_index:
            row = np.uint64(cursors[first])
            cursors[first] += 1
            if len(suffixes):
                for column in range(_SUFFIX_LENGTH):
                    suffixes[row, column] = mapped[position + 1 + column]


@noalloc_kernel
def _mine_ngrams(
    suffixes: np.ndarray,  # (rows, 4) int32; the rows of the first words are overwritten
    offsets: np.ndarray,  # (words + 1,) int64
    first_start: int,
    first_stop: int,
    min_count: int,
    cursors: np.ndarray,  # (words + 2,) int64: zeros, indexed by id + 2
    scratch: np.ndarray,  # (largest group, 4) int32
    ngrams: np.ndarray,  # (capacity, 5) int32, output
    nodes: np.ndarray,  # (capacity, 4) int64, output: count, final count, first row, length
) -> int:
    """Expand each first word breadth-first, with the outputs as the queue. Return their length."""
    node_count = 0
    for first in range(first_start, first_stop):
        parent, next_parent = -1, node_count
        start, stop, length = offsets[first], offsets[first + 1], 1
        while True:
            column, first_child, next_row = length - 1, node_count, 0
            for row in range(start, stop):
                cursors[np.uint64(suffixes[np.uint64(row), column] + 2)] += 1
            if parent >= 0:
                nodes[parent, 1] = cursors[BOUNDARY + 2]
            # A frequent word's count is replaced by the complement of its next row in `scratch`.
            for row in range(start, stop):
                word = suffixes[np.uint64(row), column]
                slot = np.uint64(word + 2)
                if cursors[slot] >= min_count and word >= 0:
                    for i in range(MAX_LENGTH):
                        ngrams[node_count, i] = ngrams[parent, i] if parent >= 0 else -1
                    ngrams[node_count, 0], ngrams[node_count, length] = first, word
                    nodes[node_count, 0], nodes[node_count, 1] = cursors[slot], 0
                    nodes[node_count, 2], nodes[node_count, 3] = start + next_row, length + 1
                    cursors[slot], next_row = ~next_row, next_row + cursors[slot]
                    node_count += 1
                if cursors[slot] >= 0:
                    cursors[slot] = 0
                else:
                    for i in range(_SUFFIX_LENGTH):
                        scratch[np.uint64(~cursors[slot]), i] = suffixes[np.uint64(row), i]
                    cursors[slot] -= 1
            for child in range(first_child, node_count):
                cursors[ngrams[child, length] + 2] = 0
            for row in range(next_row):
                for i in range(_SUFFIX_LENGTH):
                    suffixes[np.uint64(start + row), i] = scratch[row, i]
            if next_parent == node_count or nodes[next_parent, 3] == MAX_LENGTH:
                break
            parent, next_parent = next_parent, next_parent + 1
            start, length = nodes[parent, 2], nodes[parent, 3]
            stop = start + nodes[parent, 0]
    return node_count
