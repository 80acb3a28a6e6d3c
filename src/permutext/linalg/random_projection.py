"""Sparse random projection."""

import numpy as np
from scipy.sparse import csr_array

from permutext.algebra.ternary import generate_index_entries, unpack_index_entries

NONZEROS = 8  # in each row of the projection


def project_randomly(matrix: csr_array, size: int) -> np.ndarray:
    """Return matrix @ R as float32, where row i of R is the ternary index vector of the key i."""
    is_used = np.zeros(matrix.shape[1], bool)
    is_used[matrix.indices] = True
    used_columns = np.flatnonzero(is_used)
    compact_columns = (np.cumsum(is_used, dtype=np.int32) - 1)[matrix.indices]
    compact = csr_array(
        (matrix.data, compact_columns, matrix.indptr), (matrix.shape[0], len(used_columns))
    )
    nonzeros = min(NONZEROS, size)
    columns, signs = unpack_index_entries(generate_index_entries(used_columns, size, nonzeros, 0))
    offsets = np.arange(len(used_columns) + 1) * nonzeros
    projection = csr_array(
        (signs.ravel().astype(np.float32), columns.ravel(), offsets), (len(used_columns), size)
    )
    return np.asarray((compact @ projection).toarray(), np.float32)
