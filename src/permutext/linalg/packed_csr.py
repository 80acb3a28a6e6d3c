"""A CSR matrix in narrow integer types, which NumPy alone can query."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from permutext.runtime.memory import get_scratch_buffer
from permutext.runtime.parallel import parallel_map, split_by_cost, split_range

if TYPE_CHECKING:
    from scipy.sparse import csr_array

BLOCK_NONZEROS = 1 << 18
NARROW_DTYPES = np.int8, np.int16, np.uint16
SAMPLE_SIZE = 1 << 16


class PatchedArray(NamedTuple):
    """A lossless encoding of a vector: narrow `codes`, and the values that do not fit them."""

    codes: np.ndarray
    positions: np.ndarray  # ascending, int64
    exceptions: np.ndarray  # the value at each of `positions`, in the original dtype

    @classmethod
    def encode(cls, values: np.ndarray) -> PatchedArray:
        """Encode in the dtype that is smallest for a sample of `values`."""
        sample = values[:: max(1, len(values) // SAMPLE_SIZE)]
        candidates = (cls._encode_as(sample, dtype) for dtype in (values.dtype, *NARROW_DTYPES))
        smallest = min(candidates, key=lambda arrays: sum(array.nbytes for array in arrays))
        return cls._encode_as(values, smallest.codes.dtype)

    @classmethod
    def _encode_as(cls, values: np.ndarray, dtype: np.dtype | type) -> PatchedArray:
        with np.errstate(invalid="ignore"):  # A value that overflows becomes an exception.
            codes = values.astype(dtype, copy=False)
        parts = [
            span.start + np.flatnonzero(codes[span] != values[span])
            for span in split_range(len(values), BLOCK_NONZEROS)
        ]
        positions = np.concatenate([np.zeros(0, np.int64), *parts])
        return cls(codes, positions, values[positions])

    def decode(self, start: int, stop: int, out: np.ndarray | None = None) -> np.ndarray:
        """Return the original values from `start` to `stop`: in `out`, or possibly as a view."""
        if out is None:
            values = self.codes[start:stop].astype(self.exceptions.dtype, copy=False)
        else:
            np.copyto(values := out, self.codes[start:stop])
        first, last = np.searchsorted(self.positions, (start, stop))
        if first < last:
            values[self.positions[first:last] - start] = self.exceptions[first:last]
        return values


class PackedCsr:
    """A float32 CSR matrix whose `data` and `indices` are each a `PatchedArray`."""

    ndim = 2

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Wrap the result of `pack_csr`, without reading its entries."""
        self._data, self._indices = (
            PatchedArray(*(arrays[f"{name}.{field}"] for field in PatchedArray._fields))
            for name in ("data", "indices")
        )
        self._indptr = arrays["indptr"]
        self.shape: tuple[int, ...] = tuple(arrays["shape"].tolist())

    def to_csr(self) -> csr_array:
        """Decode the whole matrix."""
        from scipy.sparse import csr_array

        return csr_array((*self._decode_rows(0, self.shape[0]), self._indptr), shape=self.shape)

    def _decode_rows(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        bounds = self._indptr[start], self._indptr[stop]
        return self._data.decode(*bounds), self._indices.decode(*bounds)

    def get_rows(self, indices: np.ndarray) -> np.ndarray:
        """Return a dense copy of the rows at `indices`."""
        rows = np.zeros((len(indices), self.shape[1]), np.float32)
        for row, index in zip(rows, np.arange(self.shape[0])[indices], strict=True):
            values, columns = self._decode_rows(index, index + 1)
            row[columns] = values
        return rows

    def multiply_rows(self, indices: np.ndarray, vector: np.ndarray) -> np.ndarray:
        """Return the float64 products of some rows with `vector`, summed in SciPy's order."""
        products = np.zeros(len(indices))
        for position, index in enumerate(indices):
            values, columns = self._decode_rows(index, index + 1)
            if len(values):
                products[position] = np.cumsum(values * vector[columns])[-1]
        return products

    def multiply_vector(self, vector: np.ndarray) -> np.ndarray:
        """Return the float32 product of every row with a float32 `vector`."""
        lengths = np.diff(self._indptr)

        def multiply_span(span: slice) -> np.ndarray:
            start, stop = self._indptr[[span.start, span.stop]].tolist()
            # With new arrays for each block, page faults would take most of the time.
            columns = get_scratch_buffer("packed_columns", stop - start, np.intp)
            values = get_scratch_buffer("packed_values", stop - start, np.float32)
            terms = get_scratch_buffer("packed_terms", stop - start, np.float32)
            vector.take(self._indices.decode(start, stop, columns), out=terms, mode="clip")
            terms *= self._data.decode(start, stop, values)
            nonempty = np.flatnonzero(lengths[span])
            offsets = self._indptr[span][nonempty] - start
            products = np.zeros(span.stop - span.start, np.float32)
            products[nonempty] = np.add.reduceat(terms, offsets)
            return products

        spans = split_by_cost(lengths, BLOCK_NONZEROS)
        return np.concatenate(list(parallel_map(multiply_span, spans)))


def pack_csr(matrix: csr_array) -> dict[str, np.ndarray]:
    """Return the named arrays of the `PackedCsr` that equals a canonical float32 `matrix`."""
    arrays = {"indptr": matrix.indptr, "shape": np.array(matrix.shape)}
    for name in ("data", "indices"):
        encoded = PatchedArray.encode(getattr(matrix, name))
        arrays |= {f"{name}.{field}": array for field, array in encoded._asdict().items()}
    return arrays
