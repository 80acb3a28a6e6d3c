"""Dense integer rows, each packed with as many bits as its largest value needs.

A row is one byte that holds its bit width B, then B bit planes of its zigzag-encoded values, least
significant first. A plane has G = ceil(columns / 8) bytes, and column c is bit c // G of its byte
c % G. A row of zeros is empty.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from permutext.errors import ModelError
from permutext.runtime.jit import inline_kernel, noalloc_kernel
from permutext.runtime.memory import get_scratch_buffer
from permutext.state.encoded_rows import (
    OVERFLOW_MESSAGE,
    CsrArrays,
    EncodedRows,
    convert_dense_to_csr,
)
from permutext.state.ragged_bytes import as_readonly

MAX_BIT_WIDTH = 64


class BitPlaneRows(EncodedRows):
    """The encoding in which dense rows are learned and stored."""

    array_suffix = ".planes"

    @classmethod
    def from_rows(cls, rows: EncodedRows) -> BitPlaneRows:
        """Re-encode `rows`, up to their last nonzero column."""
        column_count = int(rows.to_csr_arrays()[1].max(initial=0)) + 1
        return pack_bit_planes(rows.to_dense(column_count))

    def to_csr_arrays(self, dtype: DTypeLike = np.int64) -> CsrArrays:
        return convert_dense_to_csr(self.to_dense(8 * self.compute_plane_bytes(), dtype))

    def to_dense(self, column_count: int, dtype: DTypeLike = np.int64) -> np.ndarray:
        plane_bytes = -(-column_count // 8)
        if self.compute_plane_bytes() > plane_bytes:
            raise ModelError(f"The model is corrupt: a row has more than {column_count:,} columns.")
        matrix = np.empty((len(self), column_count), dtype)
        data, offsets = as_readonly(self.data), as_readonly(self.offsets)
        _unpack_rows(data, offsets, *_allocate_row_scratch(plane_bytes), matrix)
        return matrix

    def compute_plane_bytes(self) -> int:
        """Return the largest plane size of any row, and validate each row's bit width."""
        sizes = np.diff(self.offsets)
        bit_widths = self.data[self.offsets[:-1][sizes > 0]].astype(np.int64)
        plane_bytes, remainders = np.divmod(sizes[sizes > 0] - 1, bit_widths.clip(1))
        if remainders.any() or not ((bit_widths > 0) & (bit_widths <= MAX_BIT_WIDTH)).all():
            raise ModelError("The model is corrupt: a row's size does not match its bit width.")
        return int(plane_bytes.max(initial=0))


def pack_bit_planes(matrix: np.ndarray) -> BitPlaneRows:
    """Encode a dense int64 matrix."""
    plane_bytes = -(-matrix.shape[1] // 8)
    out, offsets = _allocate_output(len(matrix), plane_bytes)
    _pack_rows(matrix, np.zeros(8 * plane_bytes, np.uint8), out, offsets)
    return BitPlaneRows(out[: offsets[-1]].copy(), offsets)


def add_bit_plane_rows(terms: Sequence[BitPlaneRows], signs: Sequence[int]) -> BitPlaneRows:
    """Return the signed sum of `terms`, which have equal row counts. Overflow is a ModelError."""
    plane_bytes = max(rows.compute_plane_bytes() for rows in terms)
    data = as_readonly(np.concatenate([rows.data for rows in terms]))
    term_starts = np.cumsum([0, *(len(rows.data) for rows in terms[:-1])])
    offsets = np.stack([rows.offsets for rows in terms]) + term_starts[:, None]
    out, out_offsets = _allocate_output(len(terms[0]), plane_bytes)
    digits, values = _allocate_row_scratch(plane_bytes)
    sums, sign_array = np.empty_like(values), np.array(signs, np.int64)
    if not _sum_terms(data, offsets, sign_array, digits, values, sums, out, out_offsets):
        raise ModelError(OVERFLOW_MESSAGE)
    return BitPlaneRows(out[: out_offsets[-1]].copy(), out_offsets)


def _allocate_output(row_count: int, plane_bytes: int) -> tuple[np.ndarray, np.ndarray]:
    capacity = row_count * (1 + MAX_BIT_WIDTH * plane_bytes)
    return get_scratch_buffer("rows", capacity, np.uint8), np.zeros(row_count + 1, np.int64)


def _allocate_row_scratch(plane_bytes: int) -> tuple[np.ndarray, np.ndarray]:
    return np.empty(8 * plane_bytes, np.uint8), np.empty(8 * plane_bytes, np.int64)


@inline_kernel
def _encode_zigzag(value: int) -> np.uint64:
    return np.uint64((value << 1) ^ (value >> 63))


@noalloc_kernel
def _pack_row(
    values: np.ndarray,  # int64 (columns,)
    digits: np.ndarray,  # uint8 (8 · plane bytes,), scratch, zero from `columns` on
    out: np.ndarray,  # uint8
    offset: int,
) -> int:
    """Write a row to `out` at `offset`, and return the offset after it."""
    all_bits, bit_width, plane_bytes = np.uint64(0), 0, len(digits) // 8
    for i in range(len(values)):
        all_bits |= _encode_zigzag(values[i])
    while all_bits:
        all_bits, bit_width = all_bits >> np.uint64(1), bit_width + 1
    if not bit_width:
        return offset
    out[offset] = bit_width
    for bit in range(bit_width):
        if bit % 8 == 0:
            for i in range(len(values)):
                digits[i] = _encode_zigzag(values[i]) >> np.uint64(bit)
        plane, mask = out[offset + 1 + bit * plane_bytes :], np.uint8(1 << bit % 8)
        plane[:plane_bytes] = 0
        for group in range(8):
            source, flag = digits[group * plane_bytes :], np.uint8(1 << group)
            for i in range(plane_bytes):
                plane[i] |= flag if np.uint8(source[i] & mask) else np.uint8(0)
    return offset + 1 + bit_width * plane_bytes


@noalloc_kernel
def _unpack_row(
    row: np.ndarray,  # uint8: one validated row
    digits: np.ndarray,  # uint8 (at least 8 · plane bytes,), scratch
    values: np.ndarray,  # int64 (len(digits),), output
) -> None:
    values[:] = 0
    bit_width = row[0] if len(row) else 0
    plane_bytes = (len(row) - 1) // max(bit_width, 1)
    for low_bit in range(0, bit_width, 8):
        digits[:] = 0
        for bit in range(low_bit, min(low_bit + 8, bit_width)):
            plane, flag = row[1 + bit * plane_bytes :], np.uint8(1 << bit % 8)
            for group in range(8):
                target, mask = digits[group * plane_bytes :], np.uint8(1 << group)
                for i in range(plane_bytes):
                    target[i] |= flag if np.uint8(plane[i] & mask) else np.uint8(0)
        for i in range(len(values)):
            values[i] |= np.int64(digits[i]) << low_bit
    for i in range(len(values)):
        values[i] = np.int64(np.uint64(values[i]) >> np.uint64(1)) ^ -(values[i] & 1)


@noalloc_kernel
def _pack_rows(
    matrix: np.ndarray,  # int64 (rows, columns)
    digits: np.ndarray,  # uint8 (8 · plane bytes,), zero
    out: np.ndarray,  # uint8
    offsets: np.ndarray,  # int64 (rows + 1,), output
) -> None:
    for row in range(len(matrix)):
        offsets[row + 1] = _pack_row(matrix[row], digits, out, offsets[row])


@noalloc_kernel
def _unpack_rows(
    data: np.ndarray,  # uint8
    offsets: np.ndarray,  # int64 (rows + 1,)
    digits: np.ndarray,  # uint8 (8 · plane bytes,), scratch
    values: np.ndarray,  # int64 (8 · plane bytes,), scratch
    matrix: np.ndarray,  # (rows, columns), output
) -> None:
    for row in range(len(matrix)):
        _unpack_row(data[offsets[row] : offsets[row + 1]], digits, values)
        for i in range(matrix.shape[1]):
            matrix[row, i] = values[i]


@noalloc_kernel
def _sum_terms(
    data: np.ndarray,  # uint8: the terms' rows
    offsets: np.ndarray,  # int64 (terms, rows + 1), into `data`
    signs: np.ndarray,  # int64 (terms,)
    digits: np.ndarray,  # uint8 (8 · plane bytes,), scratch
    values: np.ndarray,  # int64 (8 · plane bytes,), scratch
    sums: np.ndarray,  # int64 (8 · plane bytes,), scratch
    out: np.ndarray,  # uint8
    out_offsets: np.ndarray,  # int64 (rows + 1,), output
) -> bool:
    """Add each row's terms, and return whether every sum fits in 64 bits."""
    overflow_bits = 0
    for row in range(len(out_offsets) - 1):
        term_count = last_term = 0
        for term in range(len(signs)):
            if offsets[term, row + 1] > offsets[term, row]:
                term_count, last_term = term_count + 1, term
        if term_count <= 1 and signs[last_term] == 1:  # Most rare words are in one term only.
            source = data[offsets[last_term, row] : offsets[last_term, row + 1]]
            target = out[out_offsets[row] :]
            for i in range(len(source)):
                target[i] = source[i]
            out_offsets[row + 1] = out_offsets[row] + len(source)
            continue
        sums[:] = 0
        for term in range(len(signs)):
            _unpack_row(data[offsets[term, row] : offsets[term, row + 1]], digits, values)
            sign_mask = signs[term] >> 63
            for i in range(len(sums)):
                a, b = sums[i], (values[i] ^ sign_mask) - sign_mask
                overflow_bits |= (a ^ (a + b)) & (b ^ (a + b))
                sums[i] = a + b
        out_offsets[row + 1] = _pack_row(sums, digits, out, out_offsets[row])
    return overflow_bits >= 0
