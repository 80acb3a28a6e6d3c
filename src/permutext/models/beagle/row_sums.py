"""Kernels that sum a list of table rows column by column: rows of int8, or rows of single bits.

A row is given by its flat offset into the table. A list holds at most `MAX_ROW_COUNT` rows, so
that the partial sums fit in 16-bit lanes or in eight bit planes.
"""

from typing import Any

import numpy as np

from permutext.runtime import simd
from permutext.runtime.jit import inline_kernel, noalloc_kernel, prefetch

MAX_ROW_COUNT = 255
GROUP_SIZE = 16  # A list is padded with the zero row to a multiple of this.
CACHE_LINE_BYTES = 64
VECTOR_BYTES = simd.BYTE_LANE_COUNT

type BitVector = Any  # 256 bits in a register; see `runtime.simd`.


def get_total_indices(byte_offsets: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """Return the indices in the `totals` of `count_set_bits` for these bits of a row."""
    chunks, remainders = np.divmod(byte_offsets, VECTOR_BYTES)
    return np.asarray((8 * chunks + bits) * VECTOR_BYTES + remainders)


@noalloc_kernel
def sum_byte_rows(
    table: np.ndarray,  # int8, flat
    offsets: np.ndarray,  # int64 (MAX_ROW_COUNT + 1,): the first `row_count` are summed
    row_count: int,
    zero_offset: int,  # of a row of zeros
    partial_sums: np.ndarray,  # int16 (columns,), scratch
    totals: np.ndarray,  # int64 (columns,): the sums are added to it
) -> None:
    """Add int8 rows to `totals`."""
    offsets[row_count : (row_count + 3) & ~3] = zero_offset
    partial_sums[:] = 0
    for row in range(0, row_count, 4):
        for upcoming in range(row + 4, min(row + 8, row_count)):
            for column in range(0, len(totals), CACHE_LINE_BYTES):
                prefetch(table, offsets[upcoming] + column)
        a, b = table[offsets[row] :], table[offsets[row + 1] :]
        c, d = table[offsets[row + 2] :], table[offsets[row + 3] :]
        for i in range(len(totals)):
            partial_sums[i] += a[i] + b[i] + c[i] + d[i]
    for i in range(len(totals)):
        totals[i] += partial_sums[i]


@noalloc_kernel
def count_set_bits(
    table: np.ndarray,  # int8, flat
    offsets: np.ndarray,  # int64 (MAX_ROW_COUNT + 1,): the first `row_count` are counted
    row_count: int,
    zero_offset: int,  # of a row of zeros
    totals: np.ndarray,  # int64 (bits in a row,), indexed by `get_total_indices`
) -> None:
    """Add to `totals` how many rows have each bit set: a Harley-Seal positional popcount."""
    offsets[row_count : (row_count + GROUP_SIZE - 1) & -GROUP_SIZE] = zero_offset
    for column in range(0, len(totals) // 8, VECTOR_BYTES):
        # pN is the bit plane of weight 2^N of 256 counters.
        p0 = p1 = p2 = p3 = p4 = p5 = p6 = p7 = simd.broadcast_byte(0)
        for row in range(0, row_count, GROUP_SIZE):
            p0, p1, p2, first_carry = _add_eight_rows(table, offsets, row, column, p0, p1, p2)
            p0, p1, p2, carry = _add_eight_rows(table, offsets, row + 8, column, p0, p1, p2)
            p3, carry = _add_with_carry(p3, first_carry, carry)
            p4, carry = p4 ^ carry, p4 & carry
            p5, carry = p5 ^ carry, p5 & carry
            p6, p7 = p6 ^ carry, p7 | (p6 & carry)
        # An 8 × 8 bit transpose turns the planes into one byte for each counter.
        p0, p1, p2, p3 = _transpose_four(p0, p1, p2, p3)
        p4, p5, p6, p7 = _transpose_four(p4, p5, p6, p7)
        _accumulate_pair(totals, 8 * column, p0, p4)
        _accumulate_pair(totals, 8 * column + VECTOR_BYTES, p1, p5)
        _accumulate_pair(totals, 8 * column + 2 * VECTOR_BYTES, p2, p6)
        _accumulate_pair(totals, 8 * column + 3 * VECTOR_BYTES, p3, p7)


@inline_kernel
def _add_with_carry(a: BitVector, b: BitVector, c: BitVector) -> tuple[BitVector, BitVector]:
    """Return the sum and carry bits of a full adder."""
    parity = a ^ b
    return parity ^ c, (a & b) | (parity & c)


@inline_kernel
def _add_two_rows(
    table: np.ndarray, offsets: np.ndarray, row: int, column: int, p0: BitVector
) -> tuple[BitVector, BitVector]:
    first = simd.load_bits(table, offsets[np.uint64(row)] + column)
    second = simd.load_bits(table, offsets[np.uint64(row + 1)] + column)
    result: tuple[BitVector, BitVector] = _add_with_carry(first, second, p0)
    return result


@inline_kernel
def _add_eight_rows(
    table: np.ndarray,
    offsets: np.ndarray,
    row: int,
    column: int,
    p0: BitVector,
    p1: BitVector,
    p2: BitVector,
) -> tuple[BitVector, BitVector, BitVector, BitVector]:
    """Add eight rows to three bit planes, and return these and the carry of weight 8."""
    p0, first_twos = _add_two_rows(table, offsets, row, column, p0)
    p0, second_twos = _add_two_rows(table, offsets, row + 2, column, p0)
    p1, first_fours = _add_with_carry(first_twos, second_twos, p1)
    p0, first_twos = _add_two_rows(table, offsets, row + 4, column, p0)
    p0, second_twos = _add_two_rows(table, offsets, row + 6, column, p0)
    p1, second_fours = _add_with_carry(first_twos, second_twos, p1)
    p2, eights = _add_with_carry(first_fours, second_fours, p2)
    return p0, p1, p2, eights


@inline_kernel
def _swap_bits(a: BitVector, b: BitVector, shift: int, mask: int) -> tuple[BitVector, BitVector]:
    """Exchange the bits `mask << shift` of each byte of `a` with the bits `mask` of `b`."""
    difference = ((a >> shift) ^ b) & simd.broadcast_byte(mask)
    return a ^ (difference << shift), b ^ difference


@inline_kernel
def _transpose_four(
    a: BitVector, b: BitVector, c: BitVector, d: BitVector
) -> tuple[BitVector, BitVector, BitVector, BitVector]:
    """Transpose the 4 × 4 bit matrix that each nibble of the four vectors forms."""
    a, b = _swap_bits(a, b, 1, 0x55)
    c, d = _swap_bits(c, d, 1, 0x55)
    a, c = _swap_bits(a, c, 2, 0x33)
    b, d = _swap_bits(b, d, 2, 0x33)
    return a, b, c, d


@inline_kernel
def _accumulate_pair(totals: np.ndarray, index: int, low: BitVector, high: BitVector) -> None:
    """Join low and high nibbles to the counts of two bits, four apart, and add them to `totals`."""
    low, high = _swap_bits(low, high, 4, 0x0F)
    simd.accumulate_bytes(totals, index, low)
    simd.accumulate_bytes(totals, index + 4 * VECTOR_BYTES, high)
