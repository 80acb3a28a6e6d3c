"""Products of a sparse matrix, read in blocks of rows, with a dense matrix.

The cost is dominated by loading one dense row for each nonzero. The dense matrix is therefore
split into panels of `PANEL_WIDTH` columns that fit the cache, and each sum stays in registers. One
thread computes a whole sum, in the order of the nonzeros, so the result has the same bits for any
thread count and block size.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_array

from permutext.runtime import simd
from permutext.runtime.jit import Kernel, kernel, prefetch
from permutext.runtime.parallel import parallel_for

PANEL_WIDTH = simd.FLOAT_LANE_COUNT
CACHE_LINE_BYTES = 64
PREFETCH_DISTANCE = 24  # in nonzeros
NONZEROS_PER_TASK = 1 << 20


class CsrBlock(NamedTuple):
    """Consecutive rows of a sparse matrix. Blocks that cover the same rows are summed."""

    first_row: int
    offsets: np.ndarray  # (rows + 1,) int64
    columns: np.ndarray  # (nonzeros,) uint32
    values: np.ndarray  # (nonzeros,) float32

    @property
    def row_count(self) -> int:
        return len(self.offsets) - 1

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self[1:])

    @classmethod
    def from_csr(cls, matrix: csr_array, first_row: int = 0) -> CsrBlock:
        """Wrap a SciPy CSR array, copying only the arrays that have another dtype."""
        parts = (matrix.indptr, np.int64), (matrix.indices, np.int32), (matrix.data, np.float32)
        offsets, columns, values = (np.require(array, dtype, ["C", "W"]) for array, dtype in parts)
        return cls(first_row, offsets, columns.view(np.uint32), values)


def get_padded_size(size: int) -> int:
    """Round `size` up to a whole number of panels."""
    return -(-size // PANEL_WIDTH) * PANEL_WIDTH


def allocate_aligned(shape: Sequence[int], dtype: DTypeLike = np.float32) -> np.ndarray:
    """Return a zero array that starts at a cache line."""
    length = int(np.prod(shape))
    buffer = np.zeros(length + CACHE_LINE_BYTES, dtype)
    start = -buffer.ctypes.data % CACHE_LINE_BYTES // buffer.itemsize
    return buffer[start : start + length].reshape(shape)


def allocate_panels(row_count: int, size: int, dtype: DTypeLike = np.float32) -> np.ndarray:
    """Return a zero matrix of `size` columns, in the layout (panels, row_count, PANEL_WIDTH)."""
    return allocate_aligned((get_padded_size(size) // PANEL_WIDTH, row_count, PANEL_WIDTH), dtype)


def read_rows(panels: np.ndarray, span: slice) -> np.ndarray:
    """Copy the rows in `span` out of the panel layout."""
    return np.concatenate(panels[:, span], axis=1)


def write_rows(panels: np.ndarray, span: slice, rows: np.ndarray) -> None:
    """Copy `rows` into the rows in `span` of the panel layout."""
    for start, panel in zip(range(0, rows.shape[1], PANEL_WIDTH), panels, strict=False):
        part = rows[:, start : start + PANEL_WIDTH]
        panel[span, : part.shape[1]] = part


def round_to_bfloat16(panels: np.ndarray) -> np.ndarray:
    """Return float32 `panels` with 8 significant bits, in half the bytes, for `multiply` only."""
    rounded = allocate_aligned((*panels.shape[:2], PANEL_WIDTH // 2), np.uint32)
    bits = panels.view(np.uint32)
    parallel_for(lambda index: _pack_bfloat16(bits[index], rounded[index]), range(len(panels)))
    return rounded


def multiply(blocks: Iterable[CsrBlock], panels: np.ndarray, out: np.ndarray) -> None:
    """Compute out += sparse @ panels, where `out` is row-major and of padded width."""
    _run_per_panel(_gather_rows, _split_independent_blocks(blocks), panels, out)


def multiply_transposed(blocks: Iterable[CsrBlock], dense: np.ndarray, panels: np.ndarray) -> None:
    """Compute panels += sparse.T @ dense, where `dense` is row-major and of padded width."""
    _run_per_panel(_scatter_rows, [list(blocks)], panels, dense)


def _split_independent_blocks(blocks: Iterable[CsrBlock]) -> list[list[CsrBlock]]:
    """Split blocks, in order of their rows, into parts that share no row."""
    parts: list[list[CsrBlock]] = []
    nonzero_count, row_stop = NONZEROS_PER_TASK, 0
    for block in blocks:
        if nonzero_count >= NONZEROS_PER_TASK and block.first_row >= row_stop:
            parts.append([])
            nonzero_count = 0
        parts[-1].append(block)
        nonzero_count += len(block.values)
        row_stop = max(row_stop, block.first_row + block.row_count)
    return parts


def _run_per_panel(
    product: Kernel, parts: list[list[CsrBlock]], panels: np.ndarray, dense: np.ndarray
) -> None:
    def process_task(task: tuple[int, list[CsrBlock]]) -> None:
        index, blocks = task
        for first_row, offsets, columns, values in blocks:
            product(offsets, columns, values, panels[index], dense[first_row:], index * PANEL_WIDTH)

    parallel_for(process_task, [(index, part) for index in range(len(panels)) for part in parts])


@kernel
def _pack_bfloat16(
    bits: np.ndarray,  # (rows, PANEL_WIDTH) uint32, a view of finite float32 values
    out: np.ndarray,  # (rows, PANEL_WIDTH / 2) uint32
) -> None:
    for row in range(len(bits)):
        for lane in range(PANEL_WIDTH // 2):
            low, high = bits[row, lane] + 0x8000, bits[row, lane + PANEL_WIDTH // 2] + 0x8000
            out[row, lane] = (low >> 16) | (high & 0xFFFF0000)


@kernel
def _gather_rows(
    offsets: np.ndarray,  # (rows + 1,) int64
    columns: np.ndarray,  # (nonzeros,) uint32
    values: np.ndarray,  # (nonzeros,) float32
    panel: np.ndarray,  # (columns, PANEL_WIDTH) float32 or int8, or from `round_to_bfloat16`
    dense: np.ndarray,  # (rows, padded size) float32, updated
    dense_column: int,
) -> None:
    width = panel.shape[1]
    has_second_line = width * panel.itemsize > CACHE_LINE_BYTES
    for row in range(len(offsets) - 1):
        position = row * dense.shape[1] + dense_column
        total = simd.load_floats(dense, position)
        lookahead = np.uint64(min(PREFETCH_DISTANCE, len(columns) - offsets[row + 1]))
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            upcoming = columns[entry + lookahead] * width
            prefetch(panel, upcoming)
            if has_second_line:
                prefetch(panel, upcoming + PANEL_WIDTH // 2)
            terms = simd.load_floats(panel, columns[entry] * width)
            total = simd.add_scaled(total, values[entry], terms)
        simd.store_vector(dense, position, total)


@kernel
def _scatter_rows(
    offsets: np.ndarray,  # (rows + 1,) int64
    columns: np.ndarray,  # (nonzeros,) uint32
    values: np.ndarray,  # (nonzeros,) float32
    panel: np.ndarray,  # (columns, PANEL_WIDTH) float32, updated
    dense: np.ndarray,  # (rows, padded size) float32
    dense_column: int,
) -> None:
    for row in range(len(offsets) - 1):
        terms = simd.load_floats(dense, row * dense.shape[1] + dense_column)
        lookahead = np.uint64(min(PREFETCH_DISTANCE, len(columns) - offsets[row + 1]))
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            upcoming = columns[entry + lookahead] * PANEL_WIDTH
            prefetch(panel, upcoming)
            prefetch(panel, upcoming + PANEL_WIDTH // 2)
            position = columns[entry] * PANEL_WIDTH
            total = simd.add_scaled(simd.load_floats(panel, position), values[entry], terms)
            simd.store_vector(panel, position, total)
