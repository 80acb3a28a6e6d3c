"""Quantized copies of a matrix, for single queries, whose cost is memory bandwidth.

Each class approximates the cosine of a unit query with every row, and bounds the absolute error.
"""

from typing import TYPE_CHECKING

import numpy as np

from permutext.linalg.int8_matrix import INT8_MAX, Int8Matrix, quantize_int8
from permutext.runtime.jit import kernel
from permutext.runtime.limits import get_thread_count
from permutext.runtime.parallel import parallel_for, split_by_cost, split_range

if TYPE_CHECKING:
    from scipy.sparse import csr_array

COLUMN_ALIGNMENT = 32  # rows are padded to a whole number of SIMD registers
ENTRIES_PER_TASK = 2**17
SIGN_BIT = np.uint32(1 << 31)
IMPLICIT_EXPONENT_BITS = np.uint32(3 << 28)  # set in every float32 from 2⁻³¹ to 1
MIN_MAGNITUDE = 2.0**-31


def quantize_rows(
    vectors: np.ndarray | Int8Matrix | csr_array, inverse_norms: np.ndarray
) -> Int8Rows | PackedSparseRows:
    """Quantize the rows of a dense or sparse matrix, scaled to unit norm by `inverse_norms`."""
    if isinstance(vectors, np.ndarray | Int8Matrix):
        return Int8Rows(vectors, inverse_norms)
    return PackedSparseRows(vectors, inverse_norms)


class Int8Rows:
    """Dense unit rows with int8 quantization and a step size for each row."""

    def __init__(self, vectors: np.ndarray | Int8Matrix, inverse_norms: np.ndarray) -> None:
        row_count, column_count = vectors.shape
        padded_shape = row_count + -row_count % 4, column_count + -column_count % COLUMN_ALIGNMENT
        self.codes = np.zeros(padded_shape, np.int8)
        self.steps = np.empty(row_count, np.float32)
        squared_errors = np.empty(row_count, np.float32)

        def encode_block(block: slice) -> None:
            rows = vectors[block] * inverse_norms[block, None]
            codes, steps = quantize_int8(rows)
            rows -= codes * steps[:, None]
            self.codes[block, :column_count], self.steps[block] = codes, steps
            squared_errors[block] = np.einsum("ij,ij->i", rows, rows)

        parallel_for(encode_block, split_range(row_count, max(1, ENTRIES_PER_TASK // column_count)))
        self.max_error = float(np.sqrt(squared_errors.max()))

    def approximate_scores(self, query: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the cosine of a unit `query` with every row, and a bound on its error."""
        # The second term keeps every sum of products within int32.
        step = max(np.abs(query).max() / 2**14, INT8_MAX * np.abs(query).sum() / 2**29)
        query_codes = np.zeros(self.codes.shape[1], np.int16)
        query_codes[: len(query)] = np.rint(query / step)
        products = np.empty(len(self.codes), np.float32)
        _multiply_int8_rows(self.codes, query_codes, products)
        scores = products[: len(self.steps)]
        scores *= self.steps
        scores *= np.float32(step)
        query_error = float(step * np.sqrt(len(query)) / 2)
        return scores, self.max_error + (1 + self.max_error) * query_error


@kernel
def _multiply_int8_rows(
    codes: np.ndarray,  # int8[row_count, column_count]: row_count is a multiple of 4
    query: np.ndarray,  # int16[column_count]
    products: np.ndarray,  # float32[row_count]: output
) -> None:
    """Read four distant rows at a time, since several streams raise one core's bandwidth."""
    stride = len(codes) // 4
    for row in range(stride):
        a = b = c = d = np.int32(0)
        for column in range(codes.shape[1]):
            value = np.int32(query[column])
            a = np.int32(a + value * np.int32(codes[row, column]))
            b = np.int32(b + value * np.int32(codes[row + stride, column]))
            c = np.int32(c + value * np.int32(codes[row + 2 * stride, column]))
            d = np.int32(d + value * np.int32(codes[row + 3 * stride, column]))
        products[row], products[row + stride] = a, b
        products[row + 2 * stride], products[row + 3 * stride] = c, d


class PackedSparseRows:
    """Sparse unit rows with one uint32 for each nonzero: a truncated float, then the column.

    An entry of a unit row has a magnitude of at most 1, so the top three bits of its float32
    exponent are constant. They are dropped in favor of three more mantissa bits.
    """

    def __init__(self, vectors: csr_array, inverse_norms: np.ndarray) -> None:
        self.indptr = vectors.indptr.astype(np.int64)
        self.column_mask = mask = np.uint32(2 ** (vectors.shape[1] - 1).bit_length() - 1)
        self.entries = np.empty(vectors.nnz, np.uint32)

        def encode_block(rows: slice) -> None:
            indptr = self.indptr[rows.start : rows.stop + 1]
            nonzeros = slice(indptr[0], indptr[-1])
            values = vectors.data[nonzeros] * np.repeat(inverse_norms[rows], np.diff(indptr))
            magnitudes = np.abs(values).clip(MIN_MAGNITUDE, 1).view(np.uint32)
            magnitudes = (magnitudes & ~IMPLICIT_EXPONENT_BITS) << 3
            rounded = (magnitudes + mask // 2) & ~mask | values.view(np.uint32) & SIGN_BIT
            self.entries[nonzeros] = rounded | vectors.indices[nonzeros].astype(np.uint32)

        parallel_for(encode_block, split_by_cost(np.diff(self.indptr), ENTRIES_PER_TASK))
        self.max_error = (int(mask) + 8) * 2.0**-27 + MIN_MAGNITUDE * vectors.shape[1] ** 0.5

    def approximate_scores(self, query: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the cosine of a unit `query` with every row, and a bound on its error."""
        query, scores = query.astype(np.float32), np.empty(len(self.indptr) - 1, np.float32)
        task_count = 4 * get_thread_count()
        boundaries = self.indptr.searchsorted(np.linspace(0, len(self.entries), task_count + 1))
        boundaries[-1] = len(scores)

        def multiply_block(task_index: int) -> None:
            start, stop = boundaries[task_index : task_index + 2]
            _multiply_packed_rows(
                self.entries, self.indptr, self.column_mask, query, start, stop, scores
            )

        parallel_for(multiply_block, range(task_count))
        return scores, self.max_error


@kernel(fastmath={"reassoc", "contract"})
def _multiply_packed_rows(
    entries: np.ndarray,  # uint32[nnz]
    indptr: np.ndarray,  # int64[row_count + 1]
    column_mask: np.uint32,
    query: np.ndarray,  # float32[column_count]
    start_row: int,
    stop_row: int,
    scores: np.ndarray,  # float32[row_count]: output
) -> None:
    for row in range(start_row, stop_row):
        total = np.float32(0)
        for i in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            entry = entries[i]
            magnitude = (entry & ~column_mask & ~SIGN_BIT) >> 3 | IMPLICIT_EXPONENT_BITS
            bits = np.uint32(magnitude | entry & SIGN_BIT)
            total += bits.view(np.float32) * query[entry & column_mask]
        scores[row] = total
