"""Superposition of index vectors into words' rows: the kernel of Random Indexing.

One word at a time is summed in a dense accumulator that stays in cache, and then packed. Column c
is accumulator slot c + padding, so a rotation is an index offset; the slots in the padding are
wrapped around once for each row. A slot holds two sums, of the positive and of the negative terms,
which an entry of an index vector (2 · column + sign bit) addresses directly.

Windows, index vectors and sums are accessed in separate loops without data-dependent branches,
over a group of tokens at a time. Their cache misses then overlap.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from permutext.runtime.jit import (
    count_trailing_zeros,
    inline_kernel,
    load_uint64,
    noalloc_kernel,
    prefetch,
    store_uint64,
)
from permutext.runtime.memory import allocate_mmap_zeros, get_scratch_buffer
from permutext.runtime.parallel import parallel_map, split_by_cost
from permutext.runtime.simd import (
    INT32_LANE_COUNT,
    fill_from_negative,
    load_bits,
    reverse_int32,
    store_vector,
)
from permutext.state.ragged_bytes import as_readonly
from permutext.state.rice_rows import RiceRows, allocate_output, pack_row

ADDITIONS_PER_BLOCK = 1 << 22
ADDITIONS_PER_GROUP = 1024
PREFETCH_DISTANCE = 32  # in postings

# Strategies for finding a row's nonzero slots: scan all slots, scan a bitmap of the modified slots,
# or scan a summary bitmap with one bit for each 64-bit word of that bitmap.
FULL_SCAN, BITMAP, TWO_LEVEL_BITMAP = range(3)


class WindowTerm(NamedTuple):
    """The term weight · Π^rotation r(context at offset) of a window's sum."""

    offset: int
    rotation: int = 0
    weight: int = 1


class Contexts(NamedTuple):
    """The context at each position of a batch, and the contexts' index vectors."""

    ids: np.ndarray  # int32 (positions,): rows of `entries`; a negative id ends a window
    entries: np.ndarray  # uint32 (contexts, nonzeros), from `generate_index_entries`
    column_count: int
    stop_word_mask: np.ndarray | None = None  # bool (contexts,): occupy a position, add nothing
    weights: np.ndarray | None = None  # int64 (positions,): multiplies the terms' weights
    column_keys: np.ndarray | None = None  # ascending int64 (column_count,): the stored columns


def superpose_contexts(
    postings: tuple[np.ndarray, np.ndarray], contexts: Contexts, terms: Sequence[WindowTerm]
) -> Iterator[RiceRows]:
    """Yield each word's sum over all its positions and all `terms`, in blocks of rows.

    The offsets of `terms` are 0 alone, or else -1, -2, ... and 1, 2, ... without gaps.
    """
    positions, posting_offsets = postings
    ids, entries, column_count, stop_word_mask, weights, column_keys = contexts
    padding, nonzeros = max(abs(term.rotation) for term in terms), entries.shape[1]
    # Stop words, and a last context for positions outside the sentence, address an unread slot.
    null_context, null_entry = len(entries), 2 * (column_count + 2 * padding)
    entries = allocate_mmap_zeros((null_context + INT32_LANE_COUNT, nonzeros), np.uint32)  # aligned
    entries[:null_context], entries[null_context:] = contexts.entries, null_entry
    if stop_word_mask is not None:
        entries[:null_context][stop_word_mask] = null_entry
    # Each side of the window is traversed outwards, so that a sentence boundary truncates it.
    terms = sorted(terms, key=lambda term: (term.offset >= 0, abs(term.offset)))
    left_count = sum(term.offset < 0 for term in terms)
    offsets = np.array([term.offset for term in terms])
    shifts = np.array([2 * (term.rotation + padding) for term in terms], np.uint64)
    shifts |= shifts << np.uint64(32)
    addition_weights = np.repeat([term.weight for term in terms], nonzeros)
    empty = np.empty(0, np.int64)
    weights = empty if weights is None else weights
    column_keys = as_readonly(empty if column_keys is None else column_keys)
    addition_counts = np.diff(posting_offsets) * len(addition_weights)
    is_uniform = not len(weights) and len({term.weight for term in terms}) == 1
    uniform_weight = terms[0].weight if is_uniform else 0
    max_sum = int(addition_counts.max(initial=0)) * max(abs(term.weight) for term in terms)
    dtype = np.int32 if max_sum < 2**31 and not len(weights) else np.int64
    group_size = max(ADDITIONS_PER_GROUP // len(addition_weights), 1)

    def compute_block(span: slice) -> RiceRows:
        slot_count = column_count + 4 * padding + 1
        sums = get_scratch_buffer("sums", 2 * slot_count, np.int64).view(dtype)[: 2 * slot_count]
        sums.fill(0)
        bitmap = np.zeros(slot_count // 64 + 1, np.int64)
        summary = np.zeros(slot_count // 4096 + 1, np.int64)
        max_nonzeros = np.minimum(addition_counts[span], column_count)
        capacity = max_nonzeros.max() + 4 * padding + 8
        columns, values = get_scratch_buffer("nonzeros", 2 * capacity, np.int64).reshape(2, -1)
        out, out_offsets = allocate_output(len(max_nonzeros), max_nonzeros.sum())
        windows = np.empty(group_size * len(terms) + INT32_LANE_COUNT, np.uint32)
        addresses = np.empty(group_size * len(addition_weights) + INT32_LANE_COUNT, np.uint32)
        _superpose_rows(
            positions, posting_offsets[span.start :], ids, weights, entries, left_count,
            offsets, shifts, addition_weights, uniform_weight, column_count, padding,
            column_keys, group_size, windows, addresses, sums, bitmap, summary, columns,
            values, out, out_offsets,
        )  # fmt: skip
        return RiceRows(out[: out_offsets[-1]].copy(), out_offsets)

    # Packing an entry costs several times as much as an addition.
    costs = addition_counts + 6 * np.minimum(addition_counts, column_count) + 64
    spans = split_by_cost(costs, max(ADDITIONS_PER_BLOCK, column_count))
    # One frequent word can take longer than many blocks, so results are buffered deeply.
    return parallel_map(compute_block, spans, buffer_per_thread=16)


@noalloc_kernel
def _superpose_rows(
    positions: np.ndarray,  # int32 (tokens,), grouped by word
    posting_offsets: np.ndarray,  # int64 (at least rows + 1,), into `positions`
    ids: np.ndarray,  # int32 (positions,)
    weights: np.ndarray,  # int64 (positions,), or empty
    entries: np.ndarray,  # uint32 (contexts + INT32_LANE_COUNT null contexts, nonzeros)
    left_count: int,  # the number of terms with negative offsets
    offsets: np.ndarray,  # int64 (terms,)
    shifts: np.ndarray,  # uint64 (terms,): the rotation within `sums`, in both 32-bit halves
    addition_weights: np.ndarray,  # int64 (terms · nonzeros,)
    uniform_weight: int,  # the weight of every addition, or 0 if they differ
    column_count: int,
    padding: int,
    column_keys: np.ndarray,  # int64 (column_count,), or empty
    group_size: int,
    windows: np.ndarray,  # uint32 (group_size · terms, and padding), scratch
    addresses: np.ndarray,  # uint32 (group_size · terms · nonzeros, and padding), scratch
    sums: np.ndarray,  # int32 or int64 (2 · slots,), zero on entry and on return
    bitmap: np.ndarray,  # int64 (slots / 64,), likewise
    summary: np.ndarray,  # int64 (slots / 4096,), likewise
    columns: np.ndarray,  # int64 (nonzeros of a row,), scratch
    values: np.ndarray,  # int64 (nonzeros of a row,), scratch
    out: np.ndarray,  # uint8: the packed rows
    out_offsets: np.ndarray,  # int64 (rows + 1,), into `out`
) -> None:
    width = len(addition_weights)
    group_start = group_end = posting_offsets[0]
    for row in range(len(out_offsets) - 1):
        first, last = posting_offsets[row], posting_offsets[row + 1]
        load = 2 * (last - first) * width
        strategy = (
            FULL_SCAN
            if load >= column_count
            else (BITMAP if load >= len(bitmap) else TWO_LEVEL_BITMAP)
        )
        while first < last:
            if first == group_end:
                group_start, group_end = first, min(first + group_size, len(positions))
                token_count = group_end - first
                _gather_windows(
                    positions[first:], token_count, ids, offsets, left_count, entries, windows
                )
                _gather_addresses(windows, token_count, entries, shifts, addresses)
            stop = min(last, group_end)
            part = addresses[(first - group_start) * width : (stop - group_start) * width]
            if uniform_weight:
                for i in range(np.uint64(len(part))):
                    sums[part[i]] += uniform_weight
            else:
                _add_terms(part, positions[first:stop], weights, addition_weights, sums)
            _mark_slots(part, strategy, bitmap, summary)
            first = stop
        _wrap_padding(sums, column_count, padding, strategy, bitmap, summary)
        count = _extract_nonzeros(
            sums, column_count, padding, strategy, bitmap, summary, columns, values
        )
        for entry in range(count if len(column_keys) else 0):
            columns[entry] = column_keys[np.uint64(columns[entry])]
        out_offsets[row + 1] = pack_row(columns, values, count, out, out_offsets[row])


@inline_kernel
def _gather_windows(
    positions: np.ndarray,
    token_count: int,
    ids: np.ndarray,
    offsets: np.ndarray,
    left_count: int,
    entries: np.ndarray,
    windows: np.ndarray,
) -> None:
    """Write the context of each term of the first `token_count` positions to `windows`."""
    term_count, null_context = len(offsets), len(entries) - INT32_LANE_COUNT
    right_count, margin = term_count - left_count, term_count + INT32_LANE_COUNT
    for token in range(token_count):
        upcoming = positions[np.uint64(min(token + PREFETCH_DISTANCE, len(positions) - 1))]
        prefetch(ids, upcoming - left_count)
        prefetch(ids, upcoming + right_count)
        position, start = positions[np.uint64(token)], token * term_count
        # For a narrow window, vector loads would touch more cache lines.
        if term_count > INT32_LANE_COUNT and margin <= position < len(ids) - margin:
            left, right = position - INT32_LANE_COUNT, position + 1
            _copy_side(ids, left, -1, left_count, null_context, windows, start)
            _copy_side(ids, right, 1, right_count, null_context, windows, start + left_count)
            continue
        sign_bits = np.int64(0)
        for term in range(np.uint64(term_count)):
            index = np.uint64(position + offsets[term])
            context = ids[index] if index < np.uint64(len(ids)) else -1
            sign_bits = (0 if offsets[term] == 1 else sign_bits) | np.int64(context)
            outside_mask = sign_bits >> 63
            windows[np.uint64(start) + term] = context & ~outside_mask | null_context & outside_mask
            prefetch(entries, context * entries.shape[1])


@inline_kernel
def _copy_side(
    ids: np.ndarray, index: int, step: int, count: int, null: int, out: np.ndarray, offset: int
) -> None:
    """Copy `count` ids in the direction `step`, from the vector at `index`, to `out[offset:]`.

    The ids from the first negative one become `null`.
    """
    stop, lanes = offset + count, load_bits(ids, index)
    while True:
        lanes = reverse_int32(lanes) if step < 0 else lanes
        store_vector(out, offset, fill_from_negative(lanes, null))
        offset += INT32_LANE_COUNT
        if offset >= stop:
            return
        index += step * INT32_LANE_COUNT
        lanes = load_bits(ids, index) | -np.int64(out[np.uint64(offset - 1)] == null)


@inline_kernel
def _gather_addresses(
    windows: np.ndarray,
    token_count: int,
    entries: np.ndarray,
    shifts: np.ndarray,
    addresses: np.ndarray,
) -> None:
    """Write the rotated index vector of each context in `windows`, as indices into the sums."""
    nonzeros, term_count = entries.shape[1], len(shifts)
    # Each store is as wide as a register, and the next one overwrites its excess lanes.
    for token in range(token_count):
        first = token * term_count
        if nonzeros <= 2:
            for term in range(np.uint64(term_count)):
                i = np.uint64(first) + term
                pair = load_uint64(entries, windows[i] * nonzeros) + shifts[term]
                store_uint64(addresses, i * np.uint64(nonzeros), pair)
            continue
        for term in range(np.uint64(term_count)):
            i, k = np.uint64(first) + term, 0
            while k < nonzeros:
                lanes = load_bits(entries, windows[i] * nonzeros + k) + shifts[term]
                store_vector(addresses, np.int64(i) * nonzeros + k, lanes)
                k += INT32_LANE_COUNT


@inline_kernel
def _add_terms(
    addresses: np.ndarray,
    positions: np.ndarray,
    weights: np.ndarray,
    addition_weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add the weighted terms of the tokens at `positions` to `sums`."""
    width = np.uint64(len(addition_weights))
    for token in range(np.uint64(len(positions))):
        scale = weights[positions[token]] if len(weights) else 1
        for j in range(width):
            sums[addresses[token * width + j]] += addition_weights[j] * scale


@inline_kernel
def _mark_slots(
    addresses: np.ndarray, strategy: int, bitmap: np.ndarray, summary: np.ndarray
) -> None:
    for i in range(np.uint64(0 if strategy == FULL_SCAN else len(addresses))):
        _set_bit(bitmap, addresses[i] >> np.uint64(1))
    for i in range(np.uint64(len(addresses) if strategy == TWO_LEVEL_BITMAP else 0)):
        _set_bit(summary, addresses[i] >> np.uint64(7))


@inline_kernel
def _set_bit(bitmap: np.ndarray, index: np.uint64) -> None:
    bitmap[index >> np.uint64(6)] |= 1 << np.int64(index & np.uint64(63))


@inline_kernel
def _wrap_padding(
    sums: np.ndarray,
    column_count: int,
    padding: int,
    strategy: int,
    bitmap: np.ndarray,
    summary: np.ndarray,
) -> None:
    """Move the values in the padding to their columns modulo `column_count`."""
    for index in range(2 * padding):
        slot = index if index < padding else index + column_count
        value = _pop_slot(sums, slot)
        if value != 0:
            target = np.uint64((slot - padding) % column_count + padding)
            sums[target + target] += value
            if strategy != FULL_SCAN:
                _set_bit(bitmap, target)
            if strategy == TWO_LEVEL_BITMAP:
                _set_bit(summary, target >> np.uint64(6))


@inline_kernel
def _extract_nonzeros(
    sums: np.ndarray,
    column_count: int,
    padding: int,
    strategy: int,
    bitmap: np.ndarray,
    summary: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
) -> int:
    """Move the row's nonzero entries to `columns` and `values`, and return their count."""
    marked_count = word_count = count = np.int64(0)
    if strategy == TWO_LEVEL_BITMAP:
        word_count = _pop_set_bits(summary, columns, _list_nonzero_words(summary, columns), values)
    elif strategy == BITMAP:
        word_count = _list_nonzero_words(bitmap, values)
    marked_count = _pop_set_bits(bitmap, values, word_count, columns)
    for index in range(column_count if strategy == FULL_SCAN else marked_count):
        column = index if strategy == FULL_SCAN else columns[np.uint64(index)] - padding
        value = _pop_slot(sums, column + padding)
        columns[np.uint64(count)], values[np.uint64(count)] = column, value
        count += (value != 0) & (np.uint64(column) < np.uint64(column_count))
    return int(count)


@inline_kernel
def _pop_slot(sums: np.ndarray, slot: int) -> int:
    """Return the value of `slot`, and clear it."""
    index = np.uint64(2 * slot)
    value: int = sums[index] - sums[index + np.uint64(1)]
    sums[index] = sums[index + np.uint64(1)] = 0
    return value


@inline_kernel
def _list_nonzero_words(bitmap: np.ndarray, out: np.ndarray) -> np.int64:
    """Write the indices of the nonzero elements of `bitmap` to `out`, and return their count."""
    count = np.uint64(0)
    for word in range(np.uint64(len(bitmap))):
        out[count] = word
        count += np.uint64(bitmap[word] != 0)
    return np.int64(count)


@inline_kernel
def _pop_set_bits(
    bitmap: np.ndarray, words: np.ndarray, word_count: int, out: np.ndarray
) -> np.int64:
    """Move the indices of the set bits in `bitmap[words[:word_count]]` to `out`, and count them."""
    count = np.uint64(0)
    for i in range(np.uint64(word_count)):
        word = words[i]
        bits, bitmap[np.uint64(word)] = bitmap[np.uint64(word)], 0
        while True:
            for _ in range(4):  # Redundant iterations cost less than a mispredicted branch.
                out[count] = 64 * word + count_trailing_zeros(bits)
                count += np.uint64(bits != 0)
                bits &= bits - 1
            if not bits:
                break
    return np.int64(count)
