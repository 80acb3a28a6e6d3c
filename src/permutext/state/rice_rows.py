"""Sparse integer rows, as bit streams of Rice-coded gaps and Elias-coded values.

A row is its nonzero entries by ascending column. Bits fill each byte from the least significant,
and unary(q) is q zeros and a one. The header has 6 bits each for the parameters g and v and for a
width w, and then the entry count in w bits. Each entry then has

    unary(gap >> g), unary(s), the low g bits of gap, the low v + max(s - 1, 0) bits of code

where gap is the number of columns skipped, code is the zigzag-encoded value less 1, and s is the
bit length of code >> v. Any int64 fits. The parameters depend on the row alone, so equal rows have
equal bytes.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from permutext.errors import ModelError
from permutext.runtime.jit import (
    count_leading_zeros,
    count_trailing_zeros,
    inline_kernel,
    internal_kernel,
    load_uint64,
    noalloc_kernel,
    store_uint64,
)
from permutext.runtime.memory import get_scratch_buffer
from permutext.state.encoded_rows import OVERFLOW_MESSAGE, CsrArrays, EncodedRows, validate_column
from permutext.state.ragged_bytes import as_readonly

MAX_ENTRY_BYTES = 25  # on average over a row, since its quotients sum to under 2 for each entry
MAX_ROW_OVERHEAD_BYTES = 20  # the header, and the eight bytes that the encoder writes at once
MIN_ENTRY_BITS = 2
FIELD_BITS = 6
MAX_PUT_BITS = 56  # An unaligned 64-bit load or store covers this many bits at any position.
PARAMETER_SAMPLE_COUNT = 16
COLUMN_LIMIT = 1 << 63
INVALID_COLUMN = ~np.uint64(0)

_ZERO, _ONE = np.uint64(0), np.uint64(1)

type _Writer = tuple[np.uint64, np.uint64]  # the bit position, and the bits of its partial byte


class RiceRows(EncodedRows):
    """The encoding in which sparse rows are learned and stored."""

    array_suffix = ".rice"

    def to_csr_arrays(self, dtype: DTypeLike = np.int64) -> CsrArrays:
        return self._decode_validated(COLUMN_LIMIT, dtype)

    def _decode_validated(self, column_count: int, dtype: DTypeLike) -> CsrArrays:
        column_dtype = np.int32 if column_count < 2**31 else np.int64
        row_offsets = self.compute_entry_offsets()
        values, columns = np.empty(row_offsets[-1], dtype), np.empty(row_offsets[-1], column_dtype)
        data, offsets = as_readonly(self.data), as_readonly(self.offsets)
        validate_column(_unpack_rows(data, offsets, row_offsets, columns, values), column_count)
        return values, columns, row_offsets

    def compute_entry_offsets(self) -> np.ndarray:
        """Return the int64 row offsets of the CSR form, from the rows' headers."""
        row_offsets = np.zeros(len(self) + 1, np.int64)
        _sum_entry_counts(as_readonly(self.data), as_readonly(self.offsets), row_offsets)
        return row_offsets


def allocate_output(row_count: int, max_entry_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a scratch buffer that `pack_row` cannot overrun, and zeroed row offsets."""
    capacity = MAX_ROW_OVERHEAD_BYTES * row_count + MAX_ENTRY_BYTES * max_entry_count
    return get_scratch_buffer("rows", capacity, np.uint8), np.zeros(row_count + 1, np.int64)


def pack_csr(values: np.ndarray, columns: np.ndarray, row_offsets: np.ndarray) -> RiceRows:
    """Encode CSR arrays of nonzero values. Columns that do not ascend are a ModelError."""
    out, out_offsets = allocate_output(len(row_offsets) - 1, len(values))
    arrays = [np.require(array, np.int64, ["C", "W"]) for array in (values, columns, row_offsets)]
    validate_column(_pack_rows(*arrays, out, out_offsets), COLUMN_LIMIT)
    return RiceRows(out[: out_offsets[-1]].copy(), out_offsets)


def add_rows(terms: Sequence[RiceRows], signs: Sequence[int]) -> RiceRows:
    """Return the signed sum of `terms`, which have equal row counts. Overflow is a ModelError."""
    data = np.concatenate([rows.data for rows in terms])
    term_starts = np.cumsum([0, *(len(rows.data) for rows in terms[:-1])])
    offsets = np.stack([rows.offsets for rows in terms]) + term_starts[:, None]
    # A truncated header extends into the next term, so it is read from `data`, as the kernel does.
    entry_counts = np.diff([RiceRows(data, term).compute_entry_offsets() for term in offsets])
    scratch = np.empty((6, entry_counts.sum(axis=0).max(initial=0) + 1), np.int64)
    out, out_offsets = allocate_output(len(terms[0]), int(entry_counts.sum()))
    sign_array = np.array(signs, np.int64)
    has_overflow, last_column = _sum_terms(
        as_readonly(data), offsets, sign_array, scratch, out, out_offsets
    )
    validate_column(last_column, COLUMN_LIMIT)
    if has_overflow:
        raise ModelError(OVERFLOW_MESSAGE)
    return RiceRows(out[: out_offsets[-1]].copy(), out_offsets)


@inline_kernel
def _get_bit_length(number: np.uint64) -> np.uint64:
    return np.uint64(64 - count_leading_zeros(number))


@inline_kernel
def _get_low_bits(number: np.uint64, width: np.uint64) -> np.uint64:
    """Return the low `width` bits, for a `width` below 64."""
    return number & ((_ONE << width) - _ONE)


@inline_kernel
def _encode_value(value: int) -> np.uint64:
    return np.uint64((value << 1) ^ (value >> 63)) - _ONE


@inline_kernel
def _put_bits(out: np.ndarray, writer: _Writer, bits: np.uint64, width: np.uint64) -> _Writer:
    """Append `bits`, which fit in `width` ≤ MAX_PUT_BITS bits, to the uint8 array `out`."""
    position, pending = writer
    pending_width = position & np.uint64(7)
    pending |= bits << pending_width
    store_uint64(out, position >> np.uint64(3), pending)
    return position + width, pending >> ((pending_width + width) & np.uint64(56))


@internal_kernel
def _put_wide_bits(out: np.ndarray, writer: _Writer, bits: np.uint64, width: np.uint64) -> _Writer:
    """Append the low `width` bits of `bits`, which zeros extend to any `width`."""
    while width:
        part = min(width, np.uint64(MAX_PUT_BITS))
        writer = _put_bits(out, writer, _get_low_bits(bits, part), part)
        bits, width = bits >> part, width - part
    return writer


@internal_kernel
def pack_row(
    columns: np.ndarray,  # (at least count,) int64, ascending
    values: np.ndarray,  # (at least count,) int64, nonzero
    count: int,
    out: np.ndarray,  # (bytes,) uint8, from `allocate_output`
    offset: int,
) -> int:
    """Encode `count` entries at byte `offset`, and return the offset after them."""
    if count == 0:
        return offset
    entry_count, field_bits = np.uint64(count), np.uint64(FIELD_BITS)
    mean_gap = (np.uint64(columns[entry_count - _ONE]) + _ONE - entry_count) // entry_count
    gap_width = _get_bit_length(mean_gap >> _ONE)
    # Values are heavy-tailed, so the parameter follows their mean bit length and not their mean.
    sample_count, length_sum = min(entry_count, np.uint64(PARAMETER_SAMPLE_COUNT)), _ZERO
    for sample in range(sample_count):
        length_sum += _get_bit_length(_encode_value(values[sample]) | _ONE)
    value_width = max((length_sum - (sample_count >> _ONE)) // sample_count, _ONE)
    value_width = min(value_width, np.uint64(63))
    count_width = _get_bit_length(entry_count)
    header = gap_width | (value_width | count_width << field_bits) << field_bits
    writer = _put_bits(out, (np.uint64(8 * offset), _ZERO), header, np.uint64(3 * FIELD_BITS))
    writer = _put_bits(out, writer, entry_count, count_width)
    next_column, value_mask = _ZERO, _get_low_bits(~_ZERO, value_width)
    for i in range(entry_count):
        column, code = np.uint64(columns[i]), _encode_value(values[i])
        gap, next_column = column - next_column, column + _ONE
        quotient, length = gap >> gap_width, _get_bit_length(code | value_mask)
        scale, code_width = length - value_width, max(length - _ONE, value_width)
        prefix_width = quotient + scale + np.uint64(2)
        width = prefix_width + gap_width + code_width
        if width <= np.uint64(MAX_PUT_BITS):
            suffix = _get_low_bits(gap, gap_width) | _get_low_bits(code, code_width) << gap_width
            bits = ((suffix + suffix + _ONE) << (scale + _ONE) | _ONE) << quotient
            writer = _put_bits(out, writer, bits, width)
        else:
            writer = _put_bits(out, _put_wide_bits(out, writer, _ZERO, quotient), _ONE, _ONE)
            writer = _put_wide_bits(out, writer, _ONE << scale, scale + _ONE)
            writer = _put_wide_bits(out, writer, gap, gap_width)
            writer = _put_wide_bits(out, writer, code, code_width)
    return int(np.int64((writer[0] + np.uint64(7)) >> np.uint64(3)))


@inline_kernel
def _peek_bits(data: np.ndarray, position: np.uint64) -> np.uint64:
    """Return at least MAX_PUT_BITS bits from `position`. Bits after uint8 `data` are zero."""
    offset, size, bits = position >> np.uint64(3), np.uint64(len(data)), _ZERO
    if offset + np.uint64(8) <= size:
        bits = load_uint64(data, offset)
    else:
        while size > offset:
            size -= _ONE
            bits = bits << np.uint64(8) | np.uint64(data[size])
    return bits >> (position & np.uint64(7))


@internal_kernel
def _read_wide_bits(data: np.ndarray, position: np.uint64, width: np.uint64) -> np.uint64:
    half = np.uint64(32)
    bits = _get_low_bits(_peek_bits(data, position), half)
    return _get_low_bits(bits | _peek_bits(data, position + half) << half, width)


@internal_kernel
def _read_unary(data: np.ndarray, position: np.uint64, stop: np.uint64) -> np.uint64:
    """Return the number of zeros from `position`. The search ends soon after `stop`."""
    end = position
    while end < stop:
        bits = _peek_bits(data, end)
        if bits != _ZERO:
            return end + np.uint64(count_trailing_zeros(bits)) - position
        end += np.uint64(MAX_PUT_BITS)
    return end - position


@inline_kernel
def _read_header(
    data: np.ndarray, start: int, stop: int
) -> tuple[np.uint64, np.uint64, np.uint64, np.uint64]:
    """Return g, v, the entry count, and the bit position of the first entry of a row.

    The count is limited to what `data[start:stop]` can hold, since the row may be corrupt.
    """
    position, field_bits = np.uint64(8 * start), np.uint64(FIELD_BITS)
    header = _peek_bits(data, position)
    gap_width = _get_low_bits(header, field_bits)
    value_width = _get_low_bits(header >> field_bits, field_bits)
    count_width = _get_low_bits(header >> (field_bits + field_bits), field_bits)
    position += np.uint64(3 * FIELD_BITS)
    count = _get_low_bits(_peek_bits(data, position), count_width)
    max_count = np.uint64(8 // MIN_ENTRY_BITS * (stop - start))
    return gap_width, value_width, min(count, max_count), position + count_width


@inline_kernel
def _unpack_row(
    data: np.ndarray,  # (bytes,) uint8
    start: int,
    stop: int,
    columns: np.ndarray,  # (entries,) any integer dtype, output
    values: np.ndarray,  # (entries,) any numeric dtype, output
) -> tuple[int, np.uint64]:
    """Decode `data[start:stop]`.

    Return the entry count and the last column, which is INVALID_COLUMN unless the columns ascend
    within int64. `pack_row` would overrun its output on such a row.
    """
    gap_width, value_width, count, position = _read_header(data, start, stop)
    next_column, sign_bits, bit_stop = _ZERO, _ZERO, np.uint64(8 * stop)
    fixed_width = _ONE + gap_width + value_width
    bits, max_width = _peek_bits(data, position), np.uint64(MAX_PUT_BITS)
    for i in range(count):
        quotient = np.uint64(count_trailing_zeros(bits))
        prefix_end = np.uint64(count_trailing_zeros(bits & (bits - _ONE)))
        # Each entry's position depends on the last one's width, so this takes the fewest steps.
        extra_width = max(int(np.int64(prefix_end - (quotient + np.uint64(2)))), 0)
        width = prefix_end + fixed_width + np.uint64(extra_width)
        code_width = value_width + np.uint64(extra_width)
        has_top_bit = np.uint64(prefix_end != quotient + _ONE)
        if width <= max_width:
            suffix = bits >> prefix_end >> _ONE
            gap = _get_low_bits(suffix, gap_width)
            code = _get_low_bits(suffix >> gap_width, code_width)
            # This load does not wait for `width`, as one at the next position would.
            bits = bits >> width | _peek_bits(data, position + max_width) << (max_width - width)
            position += width
        else:
            quotient = _read_unary(data, position, bit_stop)
            scale = _read_unary(data, position + quotient + _ONE, bit_stop)
            position += quotient + scale + np.uint64(2)
            has_top_bit = np.uint64(scale != _ZERO)
            code_width = (value_width + scale - has_top_bit) & np.uint64(63)
            gap = _read_wide_bits(data, position, gap_width)
            code = _read_wide_bits(data, position + gap_width, code_width)
            position += gap_width + code_width
            bits = _peek_bits(data, position)
        gap |= quotient << gap_width
        columns[i] = column = next_column + gap
        next_column, sign_bits = column + _ONE, sign_bits | gap | column
        zigzag = (code | has_top_bit << code_width) + _ONE
        values[i] = np.int64(zigzag >> _ONE) ^ -(np.int64(zigzag) & 1)
    last_column = max(next_column, _ONE) - _ONE
    return int(np.int64(count)), INVALID_COLUMN if np.int64(sign_bits) < 0 else last_column


@noalloc_kernel
def _sum_entry_counts(
    data: np.ndarray,  # (bytes,) uint8
    byte_offsets: np.ndarray,  # (rows + 1,) int64
    row_offsets: np.ndarray,  # (rows + 1,) int64, output
) -> None:
    for row in range(len(byte_offsets) - 1):
        count = _read_header(data, byte_offsets[row], byte_offsets[row + 1])[2]
        row_offsets[row + 1] = row_offsets[row] + np.int64(count)


@noalloc_kernel
def _unpack_rows(
    data: np.ndarray,  # (bytes,) uint8
    byte_offsets: np.ndarray,  # (rows + 1,) int64
    row_offsets: np.ndarray,  # (rows + 1,) int64
    columns: np.ndarray,  # (entries,) any integer dtype, output
    values: np.ndarray,  # (entries,) any numeric dtype, output
) -> np.uint64:
    """Return the largest column."""
    max_column = _ZERO
    for row in range(len(byte_offsets) - 1):
        start, stop, first = byte_offsets[row], byte_offsets[row + 1], row_offsets[row]
        _, column = _unpack_row(data, start, stop, columns[first:], values[first:])
        max_column = max(max_column, column)
    return max_column


@noalloc_kernel
def _pack_rows(
    values: np.ndarray,  # (entries,) int64
    columns: np.ndarray,  # (entries,) int64
    row_offsets: np.ndarray,  # (rows + 1,) int64
    out: np.ndarray,  # (bytes,) uint8, output
    out_offsets: np.ndarray,  # (rows + 1,) int64, output
) -> np.uint64:
    """Return INVALID_COLUMN if a row's columns do not ascend from 0, and otherwise 0."""
    for row in range(len(row_offsets) - 1):
        first, last = row_offsets[row], row_offsets[row + 1]
        for i in range(first, last):
            if columns[i] <= (columns[i - 1] if i > first else -1):
                return INVALID_COLUMN
        offset = out_offsets[row]
        out_offsets[row + 1] = pack_row(columns[first:], values[first:], last - first, out, offset)
    return _ZERO


@noalloc_kernel
def _sum_terms(
    data: np.ndarray,  # (bytes,) uint8: all terms, concatenated
    offsets: np.ndarray,  # (terms, rows + 1) int64
    signs: np.ndarray,  # (terms,) int64
    scratch: np.ndarray,  # (6, maximum entries in a row) int64
    out: np.ndarray,  # (bytes,) uint8, output
    out_offsets: np.ndarray,  # (rows + 1,) int64, output
) -> tuple[bool, np.uint64]:
    """Merge each row's terms. Return whether a sum overflowed, and 0 or INVALID_COLUMN."""
    columns, values, next_columns, next_values = scratch[0], scratch[1], scratch[2], scratch[3]
    term_columns, term_values = scratch[4], scratch[5]
    overflow_bits = 0
    for row in range(len(out_offsets) - 1):
        count = np.int64(0)
        for term in range(len(signs)):
            start, stop, sign = offsets[term, row], offsets[term, row + 1], signs[term]
            term_count, last_column = _unpack_row(data, start, stop, term_columns, term_values)
            if last_column == INVALID_COLUMN:
                return False, last_column
            if count == 0 and sign == 1:
                columns, term_columns = term_columns, columns
                values, term_values = term_values, values
                count = term_count
            elif term_count:
                count, overflow = _merge_rows(
                    columns, values, count, term_columns, term_values, term_count, sign,
                    next_columns, next_values,
                )  # fmt: skip
                columns, next_columns = next_columns, columns
                values, next_values = next_values, values
                overflow_bits |= overflow
        out_offsets[row + 1] = pack_row(columns, values, count, out, out_offsets[row])
    return overflow_bits < 0, _ZERO


@inline_kernel
def _merge_rows(
    columns: np.ndarray,  # Every array is one-dimensional int64.
    values: np.ndarray,
    count: int,
    other_columns: np.ndarray,
    other_values: np.ndarray,
    other_count: int,
    sign: int,
    out_columns: np.ndarray,
    out_values: np.ndarray,
) -> tuple[int, int]:
    """Add two rows without branches. Return the entry count, and a negative number on overflow."""
    i = j = merged = np.uint64(0)
    overflow = 0
    while i < np.uint64(count) and j < np.uint64(other_count):
        uses_i, uses_j = columns[i] <= other_columns[j], other_columns[j] <= columns[i]
        a, b = values[i] & -np.int64(uses_i), other_values[j] * sign & -np.int64(uses_j)
        overflow |= (a ^ (a + b)) & (b ^ (a + b))
        out_columns[merged], out_values[merged] = min(columns[i], other_columns[j]), a + b
        i, j = i + np.uint64(uses_i), j + np.uint64(uses_j)
        merged += np.uint64(a + b != 0)
    for k in range(i, np.uint64(count)):
        out_columns[merged], out_values[merged] = columns[k], values[k]
        merged += _ONE
    for k in range(j, np.uint64(other_count)):
        out_columns[merged], out_values[merged] = other_columns[k], other_values[k] * sign
        merged += _ONE
    return int(np.int64(merged)), overflow
