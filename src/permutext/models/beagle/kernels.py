"""BEAGLE's three sums over word ids, in which a negative id ends a sentence.

One word at a time is summed over all its occurrences, so its row stays in cache. An occurrence
appends the table rows of its terms to a list, which `row_sums` adds up. All sums are exact.
"""

from typing import NamedTuple

import numpy as np

from permutext.models.beagle.row_sums import (
    CACHE_LINE_BYTES,
    MAX_ROW_COUNT,
    VECTOR_BYTES,
    BitVector,
    count_set_bits,
    sum_byte_rows,
)
from permutext.runtime import simd
from permutext.runtime.jit import inline_kernel, kernel, noalloc_kernel, prefetch

NGRAMS, ROTATIONS, SENTENCES = range(3)  # The sums that `sum_rows` computes
MAX_SQUARED_OPERAND = 1 << 22  # Squares of values up to this cannot overflow a row's sum.
MAX_PENDING_ROWS = 128  # With more n-grams, their buffer outgrows the L1 cache.

type Phases = tuple[BitVector, BitVector]  # The high and low bits of 256 phases


class VectorTable(NamedTuple):
    """Environment vectors, as int8 elements or as the two bit planes of their phases."""

    data: np.ndarray  # int8, flat: rows of `stride` bytes, of which the last is zero
    stride: int
    total_count: int  # of the column sums or bit counts of a row
    # For bit planes, uint32 (2, dimensions): the two bit counts that give each stored coordinate.
    # For int8 elements, (2, 0).
    total_indices: np.ndarray
    real_count: int  # of the stored coordinates, those that are real parts


class Text(NamedTuple):
    """What a sum reads. Only `SENTENCES` uses the fields after `ids`."""

    kind: int
    radius: int  # max_ngram - 1
    ids: np.ndarray  # int32 (positions,): table rows; for `SENTENCES`, without stop words or ends
    sentence_offsets: np.ndarray  # int64 (sentences + 1,), into `ids`
    cache_rows: np.ndarray  # int32 (sentences,): the row of `cached_sums`, or -1
    cached_sums: np.ndarray  # int64 (long sentences, dimensions)


class Scratch(NamedTuple):
    """One thread's working memory."""

    offsets: np.ndarray  # int64 (MAX_ROW_COUNT + 1,): the list of rows to sum
    window: np.ndarray  # int64 (2 · radius + 1,): table offsets of the words around a token
    ngrams: np.ndarray  # int8 ((MAX_ROW_COUNT + 1) · stride,): bit planes; the last row is zero
    partial_sums: np.ndarray  # int16 (dimensions,)
    totals: np.ndarray  # int64 (total_count,), zero between calls
    vector: np.ndarray  # int64 (dimensions,)
    # For `SENTENCES` only:
    word_counts: np.ndarray  # int64 (table rows,), zero between calls
    words: np.ndarray  # int64 (table rows,): the rows with a nonzero count
    listed_counts: np.ndarray  # int64 (table rows,): the count of each of `words`


@noalloc_kernel
def sum_rows(
    text: Text,
    table: VectorTable,
    occurrences: np.ndarray,  # int32: positions, or sentence indices for `SENTENCES`
    starts: np.ndarray,  # int64 (rows,): each row sums `occurrences[start:stop]`
    stops: np.ndarray,  # int64 (rows,)
    own_ids: np.ndarray,  # int32 (rows,): for `SENTENCES`, the word's own table row, or -1
    weights: np.ndarray,  # int32 (dimensions,): each coordinate's weight in a squared norm
    target_norm: float,  # Each token's vector is scaled to this norm and rounded; 0 for no scaling.
    scratch: Scratch,
    out: np.ndarray,  # int64 (rows, dimensions), in stored coordinates
) -> None:
    """Compute each word's order or context vector."""
    for row in range(len(out)):
        out[row, :] = 0
        vector = scratch.vector if target_norm else out[row]
        step = 1 if target_norm else max(stops[row] - starts[row], 1)
        for start in range(starts[row], stops[row], step):
            vector[:] = 0
            if text.kind == SENTENCES:
                _add_sentences(
                    text, table, occurrences[start:], step, own_ids[row], scratch, vector
                )
            else:
                _add_windows(text, table, occurrences[start:], step, scratch, vector)
            if target_norm:
                _add_normalized(vector, weights, target_norm, out[row])


@noalloc_kernel
def _add_windows(
    text: Text,
    table: VectorTable,
    positions: np.ndarray,
    token_count: int,
    scratch: Scratch,
    vector: np.ndarray,
) -> None:
    """Add the order vectors of the tokens at the first `token_count` `positions` to `vector`."""
    ids, radius, window, offsets = text.ids, text.radius, scratch.window, scratch.offsets
    is_bound = text.kind == NGRAMS
    data = scratch.ngrams if is_bound else table.data
    max_terms = radius * (radius + 3) // 2 if is_bound else 2 * radius
    window[radius] = len(table.data) - 2 * table.stride  # Φ precedes the zero row.
    pending_count = term_count = np.int64(0)
    for token in range(token_count):
        _prefetch_windows(ids, positions, token, radius, table)
        position, left, right = positions[token], 0, 0
        while left < min(radius, position) and ids[position - left - 1] >= 0:
            left += 1
            window[radius - left] = ids[position - left] * table.stride
        while right < min(radius, len(ids) - position - 1) and ids[position + right + 1] >= 0:
            right += 1
            window[radius + right] = ids[position + right] * table.stride
        if is_bound:
            pending_count = _bind_ngrams(table, radius, left, right, scratch, pending_count)
        else:
            # A table row is padded circularly by `radius`, so Πʲ is an offset into it.
            for offset in range(-left, right + 1):
                offsets[pending_count] = window[radius + offset] + radius - offset
                pending_count += offset != 0
        if pending_count + max_terms > MAX_PENDING_ROWS or token == token_count - 1:
            _add_pending_rows(table, data, pending_count, scratch)
            pending_count, term_count = np.int64(0), term_count + pending_count
    _move_totals(table, scratch.totals, term_count, 1, vector)


@inline_kernel
def _prefetch_windows(
    ids: np.ndarray, positions: np.ndarray, token: int, radius: int, table: VectorTable
) -> None:
    """Prefetch the ids around a later token, and the table rows around the token after next."""
    position = positions[min(token + 8, len(positions) - 1)]
    prefetch(ids, position - radius)
    prefetch(ids, position + radius)
    position = positions[min(token + 2, len(positions) - 1)]
    for index in range(max(position - radius, 0), min(position + radius + 1, len(ids))):
        _prefetch_row(table, ids[np.uint64(index)] * table.stride)


@inline_kernel
def _prefetch_row(table: VectorTable, offset: int) -> None:
    """Prefetch the start of the table row at `offset`. An out-of-range `offset` is safe."""
    for line in range(3):
        prefetch(table.data, offset + line * CACHE_LINE_BYTES)


@inline_kernel
def _bind_ngrams(
    table: VectorTable, radius: int, left: int, right: int, scratch: Scratch, row_count: int
) -> int:
    """Append the spectra of a window's n-grams that contain Φ, and return the new row count.

    A phase is two bits, the power of i. Convolution adds phases modulo 4, and permuting a vector k
    times is an offset of k bytes. A spectrum is written in Gray code: high, and high XOR low.
    """
    data, stride, window, ngrams = table.data, table.stride, scratch.window, scratch.ngrams
    plane_bytes, row = stride // 2, row_count
    last_column = plane_bytes - radius - VECTOR_BYTES
    for chunk in range(0, plane_bytes - radius, 3 * VECTOR_BYTES):
        # Three vectors of each plane share the loops, whose branches are hard to predict.
        i, j = min(chunk, last_column), min(chunk + VECTOR_BYTES, last_column)
        k, row = min(chunk + 2 * VECTOR_BYTES, last_column), row_count
        for last in range(radius, radius + right + 1):
            zero = simd.broadcast_byte(0)
            first, second, third = (zero, zero), (zero, zero), (zero, zero)
            for shift in range(min(radius, last - radius + left) + 1):
                source = window[np.uint64(last - shift)] + shift
                first = _add_phases(first, data, source + i, plane_bytes)
                second = _add_phases(second, data, source + j, plane_bytes)
                third = _add_phases(third, data, source + k, plane_bytes)
                if shift >= max(last - radius, 1):
                    _store_gray_code(first, ngrams, row * stride + i, plane_bytes)
                    _store_gray_code(second, ngrams, row * stride + j, plane_bytes)
                    _store_gray_code(third, ngrams, row * stride + k, plane_bytes)
                    row += 1
    for index in range(row_count, row):
        scratch.offsets[np.uint64(index)] = index * stride
    return row


@inline_kernel
def _add_phases(phases: Phases, data: np.ndarray, index: int, plane_bytes: int) -> Phases:
    high, low = phases
    other_low = simd.load_bits(data, index + plane_bytes)
    return high ^ simd.load_bits(data, index) ^ (low & other_low), low ^ other_low


@inline_kernel
def _store_gray_code(phases: Phases, out: np.ndarray, index: int, plane_bytes: int) -> None:
    high, low = phases
    simd.store_vector(out, index, high)
    simd.store_vector(out, index + plane_bytes, high ^ low)


@noalloc_kernel
def _add_sentences(
    text: Text,
    table: VectorTable,
    sentences: np.ndarray,
    token_count: int,
    own_id: int,
    scratch: Scratch,
    vector: np.ndarray,
) -> None:
    """Add the sums of the first `token_count` `sentences`, each less one e(`own_id`)."""
    ids, sentence_offsets = text.ids, text.sentence_offsets
    counts, words = scratch.word_counts, scratch.words
    word_count = cached_count = np.int64(0)
    for token in range(token_count):
        upcoming = sentences[min(token + 8, len(sentences) - 1)]
        prefetch(sentence_offsets, upcoming)
        prefetch(text.cache_rows, upcoming)
        first_id = sentence_offsets[sentences[min(token + 4, len(sentences) - 1)]]
        prefetch(ids, first_id)
        prefetch(ids, first_id + CACHE_LINE_BYTES // 4)
        sentence = sentences[token]
        if text.cache_rows[sentence] >= 0:
            cached_sum = text.cached_sums[text.cache_rows[sentence]]
            for i in range(len(vector)):
                vector[i] += cached_sum[i]
            cached_count += 1
            continue
        for index in range(sentence_offsets[sentence], sentence_offsets[sentence + 1]):
            word = np.uint64(ids[np.uint64(index)])
            words[np.uint64(word_count)] = word
            word_count += counts[word] == 0
            counts[word] += 1
    if own_id >= 0:
        counts[own_id] -= token_count - cached_count
    _add_counted_rows(table, word_count, np.int64(1), scratch, vector)
    if cached_count and own_id >= 0:
        words[0], counts[own_id] = own_id, 1
        _add_counted_rows(table, np.int64(1), -cached_count, scratch, vector)


@noalloc_kernel
def _add_counted_rows(
    table: VectorTable, word_count: int, factor: int, scratch: Scratch, vector: np.ndarray
) -> None:
    """Add `factor` · count · e(w) for the first `word_count` listed words, and clear their counts.

    The counts are applied bit by bit, by Horner's rule, so that every step is a plain sum of rows.
    """
    words, counts, offsets = scratch.words, scratch.listed_counts, scratch.offsets
    all_bits = term_count = np.int64(0)
    for i in range(word_count):
        word = np.uint64(words[i])
        counts[i], scratch.word_counts[word] = scratch.word_counts[word], 0
        all_bits, term_count = all_bits | counts[i], term_count + counts[i]
    top_bit = 0
    while all_bits >> (top_bit + 1):
        top_bit += 1
    for bit in range(top_bit, -1, -1):
        for i in range(len(scratch.totals) if bit < top_bit else 0):
            scratch.totals[i] *= 2
        row_count = np.int64(0)
        for i in range(word_count):
            offsets[np.uint64(row_count)] = words[i] * table.stride
            row_count += counts[i] >> bit & 1
            if row_count == MAX_ROW_COUNT or (row_count and i == word_count - 1):
                for row in range(row_count):
                    _prefetch_row(table, offsets[row])
                _add_pending_rows(table, table.data, row_count, scratch)
                row_count = np.int64(0)
    _move_totals(table, scratch.totals, term_count, factor, vector)


@inline_kernel
def _add_pending_rows(
    table: VectorTable, data: np.ndarray, row_count: int, scratch: Scratch
) -> None:
    """Add the listed rows of `data`, which is laid out like `table`, to `scratch.totals`."""
    offsets, zero_offset = scratch.offsets, len(data) - table.stride
    if table.total_indices.shape[1]:
        count_set_bits(data, offsets, row_count, zero_offset, scratch.totals)
    else:
        sum_byte_rows(data, offsets, row_count, zero_offset, scratch.partial_sums, scratch.totals)


@noalloc_kernel
def _move_totals(
    table: VectorTable, totals: np.ndarray, term_count: int, factor: int, vector: np.ndarray
) -> None:
    """Add `factor` times the sum of `term_count` rows to `vector`, and clear `totals`."""
    first, second = table.total_indices[0], table.total_indices[1]
    if len(first):
        # In Gray code, the first bit counts the values -1 and -i, and the second i and -1.
        for i in range(table.real_count):
            vector[i] += factor * (term_count - totals[first[i]] - totals[second[i]])
        for i in range(np.uint64(table.real_count), np.uint64(len(vector))):
            vector[i] += factor * (totals[second[i]] - totals[first[i]])
    else:
        for i in range(len(vector)):
            vector[i] += factor * totals[i]
    totals[:] = 0


@inline_kernel
def _add_normalized(
    vector: np.ndarray, weights: np.ndarray, target_norm: float, row: np.ndarray
) -> None:
    """Scale `vector` to `target_norm`, round it, and add it to `row`."""
    shift = 0
    while True:
        bits = squares = np.int64(0)
        for i in range(len(vector)):
            value = vector[i] >> shift
            bits |= abs(value)
            squares += np.int64(np.int32(value)) * np.int32(value * weights[i])
        if bits < MAX_SQUARED_OPERAND:
            break
        shift += 1
    factor = target_norm / np.sqrt(squares if squares else 1)
    for i in range(len(vector)):
        row[i] += np.int32(np.rint(np.int32(vector[i] >> shift) * factor))


@noalloc_kernel
def map_levels(
    levels: np.ndarray,  # uint16 (words, levels)
    columns: np.ndarray,  # uint32 (columns,)
    table_rows: np.ndarray,  # uint8 (columns,)
    table: np.ndarray,  # int8 (table rows, choices)
    out: np.ndarray,  # int8 (words, columns)
) -> None:
    """Set `out[:, i]` to the entry of `table[table_rows[i]]` at `levels[:, columns[i]]`.

    The levels are mapped uniformly to the table's columns.
    """
    choice_count = np.uint64(table.shape[1])
    for row in range(len(out)):
        for i in range(out.shape[1]):
            choice = (levels[row, columns[i]] * choice_count) >> np.uint64(16)
            out[row, i] = table[table_rows[i], choice]


@kernel
def index_sentences(
    ids: np.ndarray,  # int32 (positions,)
    table_rows: np.ndarray,  # int32 (words,): -1 for a stop word
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return `Text.ids`, `Text.sentence_offsets`, and the sentence index of each position."""
    content_ids, sentence_indices = np.empty(len(ids), np.int32), np.empty(len(ids), np.int32)
    sentence_offsets = np.empty(len(ids) + 2, np.int64)  # Only the pages written become resident.
    sentence_offsets[0] = content_count = sentence = 0
    for position in range(len(ids)):
        sentence_indices[position] = sentence
        if ids[position] < 0:
            sentence += 1
            sentence_offsets[sentence] = content_count
        else:
            content_ids[content_count] = table_rows[ids[position]]
            content_count += table_rows[ids[position]] >= 0
    sentence_offsets[sentence + 1] = content_count
    return content_ids[:content_count], sentence_offsets[: sentence + 2], sentence_indices


@noalloc_kernel
def split_bit_planes(
    codes: np.ndarray,  # int8 (words, 8, plane bytes): two-bit values
    planes: np.ndarray,  # int8 (words, 2, plane bytes), zero: the high bits, then the low bits
) -> None:
    """Set bit b of each byte of `planes` from `codes[:, b]`."""
    for row in range(len(codes)):
        high, low = planes[row, 0], planes[row, 1]
        for bit in range(8):
            source, flag = codes[row, bit], np.int8(1 << bit)
            for i in range(len(source)):
                high[i] |= flag if np.int8(source[i] & 2) else np.int8(0)
                low[i] |= flag if np.int8(source[i] & 1) else np.int8(0)
