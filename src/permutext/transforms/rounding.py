"""Rounding refined vectors to int8, which is the form in which they are queried and stored."""

import numpy as np

from permutext.linalg.int8_matrix import Int8Matrix, quantize_int8
from permutext.runtime.memory import get_memory_map, release_pages
from permutext.runtime.parallel import parallel_map, split_range
from permutext.transforms.row_assembly import RowBlock, assemble_rows

ENTRIES_PER_TASK = 1 << 18


def round_unit_rows(vectors: np.ndarray) -> Int8Matrix:
    """Return the rows with int8 directions and unit length. A zero row stays zero.

    A row's result depends on no other row, and rounding it again changes no bit. If `vectors` is
    memory-mapped, so are the codes.
    """
    steps, inverse_norms = np.zeros(len(vectors), np.float32), np.zeros(len(vectors))

    def round_span(span: slice) -> RowBlock:
        codes = quantize_int8(vectors[span])[0]
        release_pages(vectors)
        rows = codes.astype(np.float32)
        steps[span] = _compute_inverse_norms(rows)
        rows *= steps[span, None]
        inverse_norms[span] = _compute_inverse_norms(rows)
        return np.arange(span.start, span.stop), codes

    spans = split_range(len(vectors), max(ENTRIES_PER_TASK // max(vectors.shape[1], 1), 1))
    blocks, is_resident = parallel_map(round_span, spans), get_memory_map(vectors) is None
    codes = assemble_rows(blocks, (len(vectors), vectors.shape[1]), is_resident, np.int8)
    return Int8Matrix(codes, steps, inverse_norms)


def _compute_inverse_norms(rows: np.ndarray) -> np.ndarray:
    norms = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))
    return np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)
