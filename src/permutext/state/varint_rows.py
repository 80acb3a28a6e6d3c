"""Sparse integer rows as varints: the form that defines a digest, and that format 1 stored.

A row is its nonzero entries by ascending column. An entry is two LEB128 varints: the number of
columns skipped since the previous entry, then the zigzag-encoded value.
"""

import numpy as np
from numpy.typing import DTypeLike

from permutext.runtime.jit import inline_kernel, load_uint64, noalloc_kernel
from permutext.runtime.memory import get_scratch_buffer
from permutext.state.encoded_rows import CsrArrays, EncodedRows
from permutext.state.ragged_bytes import as_readonly

MAX_ENTRY_BYTES = 21  # Two ten-byte varints, and one byte that the encoder may write after them.


class VarintRows(EncodedRows):
    """Rows of two varints for each nonzero."""

    array_suffix = ""

    def to_csr_arrays(self, dtype: DTypeLike = np.int64) -> CsrArrays:
        data = as_readonly(self.data)
        entry_count = _count_entries(data)
        values, columns = np.empty(entry_count, dtype), np.empty(entry_count, np.int64)
        row_offsets = np.zeros(len(self) + 1, np.int64)
        _unpack_rows(data, as_readonly(self.offsets), row_offsets, columns, values)
        return values[: row_offsets[-1]], columns[: row_offsets[-1]], row_offsets


def pack_varints(values: np.ndarray, columns: np.ndarray, row_offsets: np.ndarray) -> VarintRows:
    """Encode the int64 result of `to_csr_arrays`."""
    out = get_scratch_buffer("rows", MAX_ENTRY_BYTES * len(values), np.uint8)
    out_offsets = np.zeros(len(row_offsets), np.int64)
    _pack_rows(values, columns, row_offsets, out, out_offsets)
    return VarintRows(out[: out_offsets[-1]].copy(), out_offsets)


@inline_kernel
def _write_varint(number: np.uint64, out: np.ndarray, offset: int) -> int:
    """Write `number` to the uint8 array `out` at `offset`, and return the offset after it."""
    while number >= np.uint64(1 << 14):
        out[np.uint64(offset)] = number | np.uint64(128)
        number >>= np.uint64(7)
        offset += 1
    # A branch on one byte or two would be unpredictable, so both are written.
    has_second_byte = np.uint64(number >= np.uint64(128))
    out[np.uint64(offset)] = number | (has_second_byte << np.uint64(7))
    out[np.uint64(offset + 1)] = number >> np.uint64(7)
    return int(offset + 1 + np.int64(has_second_byte))


@inline_kernel
def _read_varint(data: np.ndarray, offset: int, stop: int) -> tuple[np.uint64, int]:
    """Return the varint at `offset` of uint8 `data`, and its end: `stop + 1` if truncated."""
    number, shift = np.uint64(0), np.uint64(0)
    while offset < stop:
        byte = np.uint64(data[np.uint64(offset)])
        offset += 1
        number |= (byte & np.uint64(127)) << (shift & np.uint64(63))
        if byte < np.uint64(128):
            return number, offset
        shift += np.uint64(7)
    return number, stop + 1


@inline_kernel
def _decode_short_varint(bits: np.uint64) -> tuple[np.uint64, np.uint64, np.uint64]:
    """Return the varint in the low two bytes, its size, and whether it has further bytes."""
    one = np.uint64(1)
    has_second_byte = bits >> np.uint64(7) & one
    high_bits = (bits >> one & np.uint64(127 << 7)) * has_second_byte
    is_long = bits >> np.uint64(15) & has_second_byte
    return bits & np.uint64(127) | high_bits, one + has_second_byte, is_long


@inline_kernel
def _unpack_row(
    data: np.ndarray,  # (bytes,) uint8
    offset: int,
    stop: int,
    columns: np.ndarray,  # (entries,) int64, output
    values: np.ndarray,  # (entries,) any numeric dtype, output
    count: int,
) -> int:
    """Decode `data[offset:stop]` into the outputs from index `count`. Return the new count."""
    column = np.int64(-1)
    while offset < stop:
        # Nearly every entry has two varints of one or two bytes, which decode without branches.
        bits = load_uint64(data, offset) if offset + 8 <= len(data) else ~np.uint64(0)
        gap, gap_size, is_gap_long = _decode_short_varint(bits)
        zigzag, value_size, is_value_long = _decode_short_varint(bits >> (gap_size << np.uint64(3)))
        if is_gap_long | is_value_long:
            gap, offset = _read_varint(data, offset, stop)
            zigzag, offset = _read_varint(data, offset, stop)
        else:
            offset += int(np.int64(gap_size + value_size))
        if offset > stop:
            break
        column += np.int64(gap) + 1
        columns[np.uint64(count)] = column
        values[np.uint64(count)] = np.int64(zigzag >> np.uint64(1)) ^ -(np.int64(zigzag) & 1)
        count += 1
    return count


@noalloc_kernel
def _count_entries(data: np.ndarray) -> int:
    """Return an upper bound on the number of entries in uint8 `data`."""
    varint_count = 0
    for i in range(len(data)):
        varint_count += data[i] < 128
    return varint_count // 2


@noalloc_kernel
def _unpack_rows(
    data: np.ndarray,  # (bytes,) uint8
    byte_offsets: np.ndarray,  # (rows + 1,) int64
    row_offsets: np.ndarray,  # (rows + 1,) int64, output
    columns: np.ndarray,  # (entries,) int64, output
    values: np.ndarray,  # (entries,) any numeric dtype, output
) -> None:
    for row in range(len(byte_offsets) - 1):
        start, stop = byte_offsets[row], byte_offsets[row + 1]
        row_offsets[row + 1] = _unpack_row(data, start, stop, columns, values, row_offsets[row])


@noalloc_kernel
def _pack_rows(
    values: np.ndarray,  # (entries,) int64
    columns: np.ndarray,  # (entries,) int64
    row_offsets: np.ndarray,  # (rows + 1,) int64
    out: np.ndarray,  # (bytes,) uint8, output
    out_offsets: np.ndarray,  # (rows + 1,) int64, output
) -> None:
    for row in range(len(row_offsets) - 1):
        offset, next_column = out_offsets[row], 0
        for i in range(np.uint64(row_offsets[row]), np.uint64(row_offsets[row + 1])):
            column, value = columns[i], values[i]
            offset = _write_varint(np.uint64(column - next_column), out, offset)
            offset = _write_varint(np.uint64((value << 1) ^ (value >> 63)), out, offset)
            next_column = column + 1
        out_offsets[row + 1] = offset
