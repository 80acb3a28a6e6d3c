"""The interface of encoded integer rows, whatever their encoding."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import DTypeLike

from permutext.errors import ModelError
from permutext.state.ragged_bytes import RaggedBytes

if TYPE_CHECKING:
    from scipy.sparse import csr_array

OVERFLOW_MESSAGE = "A sum exceeds 64 bits, so it cannot be stored exactly."

type CsrArrays = tuple[np.ndarray, np.ndarray, np.ndarray]


class EncodedRows(RaggedBytes, ABC):
    """One row of int64 values for each word. A row of zeros has no bytes."""

    array_suffix: ClassVar[str]  # follows the channel in the names of a segment's arrays

    @abstractmethod
    def to_csr_arrays(self, dtype: DTypeLike = np.int64) -> CsrArrays:
        """Decode the nonzeros to values of `dtype`, int64 columns and int64 row offsets."""

    def to_sparse(self, column_count: int, dtype: DTypeLike = np.float32) -> csr_array:
        """Decode the rows to a SciPy CSR array."""
        from scipy.sparse import csr_array

        values, columns, row_offsets = self._decode_validated(column_count, dtype)
        index_dtype = np.int32 if max(column_count, len(values)) < 2**31 else np.int64
        arrays = values, columns.astype(index_dtype, copy=False), row_offsets.astype(index_dtype)
        return csr_array(arrays, (len(self), column_count))

    def to_dense(self, column_count: int, dtype: DTypeLike = np.int64) -> np.ndarray:
        """Decode the rows to a dense matrix."""
        values, columns, row_offsets = self._decode_validated(column_count, dtype)
        matrix = np.zeros((len(self), column_count), dtype)
        matrix[np.repeat(np.arange(len(self)), np.diff(row_offsets)), columns] = values
        return matrix

    def _decode_validated(self, column_count: int, dtype: DTypeLike) -> CsrArrays:
        """Return `to_csr_arrays`, with columns of any integer type and below `column_count`."""
        values, columns, row_offsets = self.to_csr_arrays(dtype)
        validate_column(int(columns.view(np.uint64).max(initial=0)), column_count)
        return values, columns, row_offsets


def validate_column(max_column: int, column_count: int) -> None:
    """Raise ModelError if the largest stored column is out of range."""
    if max_column >= max(column_count, 1):
        raise ModelError(f"The model is corrupt: a row has more than {column_count:,} columns.")


def convert_dense_to_csr(matrix: np.ndarray) -> CsrArrays:
    """Return the CSR arrays of the nonzeros of `matrix`."""
    indices = np.flatnonzero(is_nonzero := matrix != 0)
    row_offsets = np.concatenate([[0], np.cumsum(is_nonzero.sum(axis=1))])
    return matrix.ravel()[indices], indices % matrix.shape[1], row_offsets
