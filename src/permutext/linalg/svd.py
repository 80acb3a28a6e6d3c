"""Randomized truncated SVD of a sparse matrix, by shifted subspace iteration.

Dense products run in fixed blocks with single-threaded BLAS, so the result has the same bits for
any thread count.
"""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from permutext.linalg import sparse_matmul
from permutext.linalg.sparse_matmul import CsrBlock
from permutext.runtime.parallel import parallel_for, parallel_map, split_range
from permutext.runtime.progress import ProgressCallback, track_progress

type MatrixReader = Callable[[], Iterable[list[CsrBlock]]]  # one pass, in groups of blocks

OVERSAMPLING = 16  # directions iterated in addition to those requested
DENSE_BLOCK_ROWS = 2048
RANK_TOLERANCE = 1e-5  # in float32, singular values below this fraction of the largest are noise


def compute_truncated_svd(
    matrix: csr_array, size: int, iterations: int = 6
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return (u, s, v) with matrix ≈ (u * s) @ v.T, for the min(size, rank) largest values.

    v is in the panel layout, and has further columns after those that `s` describes.
    """
    block = CsrBlock.from_csr(matrix)
    scale = float(np.abs(block.values).max(initial=0)) or 1.0  # Fourth powers must not overflow.
    blocks = [block._replace(values=block.values / np.float32(scale))]
    with threadpool_limits(1, "blas"), track_progress("Reducing", iterations) as advance:
        left = generate_random_start(matrix.shape[0], size)
        iterate_subspace(lambda: [blocks], matrix.shape[1], left, iterations, advance)
        panels, values = compute_right_vectors(lambda: [blocks], matrix.shape[1], left)
    rank = min(size, len(values))
    left[:] = 0
    sparse_matmul.multiply(blocks, panels, left)
    return left[:, :rank] / values[:rank], values[:rank] * np.float32(scale), panels


def get_subspace_size(row_count: int, size: int) -> int:
    """Return the number of directions that are iterated to find `size` singular vectors."""
    return sparse_matmul.get_padded_size(min(size + OVERSAMPLING, max(row_count, 1)))


def generate_random_start(row_count: int, size: int) -> np.ndarray:
    """Return a random float32 matrix of shape (row_count, subspace size)."""
    subspace_size = get_subspace_size(row_count, size)
    bits = np.random.PCG64(0).random_raw(row_count * subspace_size // 8)  # NumPy fixes this stream.
    return bits.view(np.int8).reshape(row_count, subspace_size) + np.float32(0.5)


def iterate_subspace(
    read_matrix: MatrixReader,
    column_count: int,
    left: np.ndarray,
    iterations: int,
    advance: ProgressCallback,
    is_rounded: bool = False,
) -> None:
    """Move `left`, in place, towards an orthonormal basis of the top left singular vectors.

    With `is_rounded`, the right vectors are bfloat16. That is faster, but loses the singular values
    below about a thousandth of the largest.
    """
    panels = sparse_matmul.allocate_panels(column_count, left.shape[1])
    shift = 0.0
    for iteration in range(iterations):
        panels[:] = 0
        for blocks in read_matrix():
            sparse_matmul.multiply_transposed(blocks, left, panels)
        left *= np.float32(-shift)
        operand = sparse_matmul.round_to_bfloat16(panels) if is_rounded else panels
        for blocks in read_matrix():
            sparse_matmul.multiply(blocks, operand, left)
        min_singular_value = _orthonormalize_columns(left)
        if iteration:
            shift = (shift + min_singular_value) / 2
        advance()


def compute_right_vectors(
    read_matrix: MatrixReader, column_count: int, left: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the right singular vectors, as panels, and the singular values of left.T @ matrix."""
    panels = sparse_matmul.allocate_panels(column_count, left.shape[1])
    for blocks in read_matrix():
        sparse_matmul.multiply_transposed(blocks, left, panels)
    spans = split_range(column_count, DENSE_BLOCK_ROWS)
    read_rows = partial(sparse_matmul.read_rows, panels)
    values, axes = _decompose_gram_matrix(read_rows, spans, left.shape[1])
    values = values[values > RANK_TOLERANCE * values[0]]
    whitening = (axes[:, : len(values)] / values).astype(np.float32)
    parallel_for(
        lambda span: sparse_matmul.write_rows(panels, span, read_rows(span) @ whitening), spans
    )
    return panels, values.astype(np.float32)


def _orthonormalize_columns(matrix: np.ndarray) -> float:
    """Replace `matrix` by an orthonormal basis of its span; return its smallest singular value."""
    spans = split_range(len(matrix), DENSE_BLOCK_ROWS)
    values, axes = _decompose_gram_matrix(matrix.__getitem__, spans, matrix.shape[1])
    if values[-1] <= RANK_TOLERANCE * values[0]:  # rank-deficient, or too ill-conditioned
        basis = np.linalg.qr(matrix).Q
        matrix[:] = np.pad(basis, [(0, 0), (0, matrix.shape[1] - basis.shape[1])])
        return 0.0
    whitening = (axes / values).astype(np.float32)
    parallel_for(lambda span: np.copyto(matrix[span], matrix[span] @ whitening), spans)
    return float(values[-1])


def _decompose_gram_matrix(
    read_rows: Callable[[slice], np.ndarray], spans: list[slice], column_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return a tall matrix's singular values, descending, and its right singular vectors."""

    def compute_gram_matrix(dtype: DTypeLike, span: slice) -> np.ndarray:
        block = read_rows(span).astype(dtype, copy=False)
        return block.T @ block

    for dtype in (np.float32, np.float64):  # float64 only if float32 is too imprecise
        terms = parallel_map(partial(compute_gram_matrix, dtype), spans)
        variances, axes = np.linalg.eigh(sum(terms, np.zeros((column_count, column_count))))
        if variances[0] > 1e-6 * variances[-1]:
            break
    return np.sqrt(variances[::-1].clip(0)), axes[:, ::-1]
