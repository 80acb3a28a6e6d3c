"""A matrix with symmetric int8 quantization and one step size for each row."""

from dataclasses import dataclass

import numpy as np

from permutext.runtime.parallel import split_range

INT8_MAX = 127
_BLOCK_ENTRIES = 1 << 17


def quantize_int8(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return int8 codes and float32 (rows,) steps, such that `codes * steps[:, None]` ≈ `rows`."""
    steps = np.abs(rows).max(axis=1, keepdims=True) / INT8_MAX
    codes = np.rint(rows / np.where(steps, steps, 1)).clip(-INT8_MAX, INT8_MAX)
    return codes.astype(np.int8), steps[:, 0]


@dataclass(frozen=True)
class Int8Matrix:
    """A read-only float32 matrix whose rows are dequantized on access, so `codes` can stay mapped.

    Attributes:
        codes: int8 (rows, columns).
        steps: float32 (rows,); the value of one unit of a row's codes.
        inverse_norms: float64 (rows,); the reciprocal of each row's norm, or 0 for a zero row.
    """

    codes: np.ndarray
    steps: np.ndarray
    inverse_norms: np.ndarray
    ndim = 2

    @property
    def shape(self) -> tuple[int, ...]:
        return self.codes.shape

    @property
    def size(self) -> int:
        return self.codes.size

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        # For a few rows, `take` is several times as fast as indexing.
        codes = self.codes[rows] if isinstance(rows, slice) else self.codes.take(rows, axis=0)
        values = codes.astype(np.float32)
        values *= self.steps[rows][..., None]
        return values

    def multiply_rows(self, queries: np.ndarray) -> np.ndarray:
        """Return `queries @ matrix.T` in float32, dequantizing one block at a time."""
        products = np.empty((len(queries), len(self.codes)), np.float32)
        for block in split_range(len(self.codes), max(1, _BLOCK_ENTRIES // self.shape[1])):
            products[:, block] = queries @ self.codes[block].astype(np.float32).T
        products *= self.steps
        return products
