"""Assembling a matrix of vectors from blocks of rows, in memory or in a temporary file."""

import tempfile
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike

from permutext.io.model_directory import map_file

# Ascending row indices, and the C-contiguous rows that belong at them
type RowBlock = tuple[np.ndarray, np.ndarray]


def assemble_rows(
    blocks: Iterable[RowBlock],
    shape: tuple[int, int],
    is_resident: bool,
    dtype: DTypeLike = np.float32,
) -> np.ndarray:
    """Return the matrix that `blocks` cover. Unless `is_resident`, it is a read-only mapping."""
    if is_resident:
        matrix = np.empty(shape, dtype)
        for indices, rows in blocks:
            matrix[indices] = rows
        return matrix
    with tempfile.TemporaryFile() as file:
        for indices, rows in blocks:
            run_starts = np.flatnonzero(np.diff(indices, prepend=-2) != 1).tolist()
            for start, stop in pairwise([*run_starts, len(indices)]):
                file.seek(int(indices[start]) * rows[0].nbytes)
                file.write(rows[start:stop].data)
        file.flush()
        return np.frombuffer(map_file(file), dtype).reshape(shape)
