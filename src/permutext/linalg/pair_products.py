"""Dot products of many pairs of sparse rows."""

from typing import TYPE_CHECKING

import numpy as np

from permutext.runtime.jit import kernel
from permutext.runtime.parallel import parallel_for, split_range

if TYPE_CHECKING:
    from scipy.sparse import csr_array

PAIRS_PER_TASK = 4096


def compute_pair_products(matrix: csr_array, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the float64 dot product of rows `first[i]` and `second[i]`, for each i.

    The row with more nonzeros is scattered into a dense buffer once for all of its pairs.
    """
    indptr = matrix.indptr
    swap = indptr[first + 1] - indptr[first] < indptr[second + 1] - indptr[second]
    longer, shorter = np.where(swap, second, first), np.where(swap, first, second)
    order, products = np.argsort(longer), np.empty(len(first))

    def multiply_block(block: slice) -> None:
        buffer = np.zeros(matrix.shape[1], np.float32)
        _multiply_pairs(
            matrix.data, matrix.indices, indptr, longer, shorter, order[block], buffer, products
        )

    parallel_for(multiply_block, split_range(len(order), PAIRS_PER_TASK))
    return products


@kernel(fastmath={"reassoc"})
def _multiply_pairs(
    data: np.ndarray,  # float32[nnz]
    columns: np.ndarray,  # int32 or int64[nnz]
    indptr: np.ndarray,  # int32 or int64[row_count + 1]
    longer: np.ndarray,  # intp[pair_count]: row indices
    shorter: np.ndarray,  # intp[pair_count]: row indices
    pair_indices: np.ndarray,  # intp[:]: the pairs to compute, sorted by `longer`
    buffer: np.ndarray,  # float32[column_count]: zeros on entry
    products: np.ndarray,  # float64[pair_count]: output
) -> None:
    start = stop = np.uint64(0)  # the range of nonzeros that is scattered into `buffer`
    for pair in pair_indices:
        row = longer[pair]
        if indptr[row] != start or indptr[row + 1] != stop:
            for i in range(start, stop):
                buffer[np.uint64(columns[i])] = 0
            start, stop = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
            for i in range(start, stop):
                buffer[np.uint64(columns[i])] = data[i]
        total = 0.0
        for i in range(np.uint64(indptr[shorter[pair]]), np.uint64(indptr[shorter[pair] + 1])):
            total += np.float64(data[i]) * buffer[np.uint64(columns[i])]
        products[pair] = total
