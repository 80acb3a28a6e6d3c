"""Sparse ternary index vectors, as a pure function of a key and a seed."""

import numpy as np

from permutext.algebra.hashing import derive_stream_seed, generate_uint64
from permutext.runtime.jit import noalloc_kernel
from permutext.runtime.parallel import parallel_for, split_range


def generate_index_entries(
    keys: np.ndarray, dimensions: int, nonzeros: int, seed: int
) -> np.ndarray:
    """Return each key's index vector as (keys, nonzeros) uint32: 2 * column, plus 1 if negative.

    Columns are distinct, and signs alternate from a random first sign.
    """
    entries = np.empty((len(keys), nonzeros), np.uint32)
    keys = np.array(keys, np.int64)
    parallel_for(
        lambda span: _sample_entries(keys[span], dimensions, seed, entries[span]),
        split_range(len(keys), 1 << 16),
    )
    return entries


@noalloc_kernel
def _sample_entries(
    keys: np.ndarray,  # (keys,) int64
    dimensions: int,
    seed: int,
    entries: np.ndarray,  # (keys, nonzeros) uint32, output
) -> None:
    for row in range(len(keys)):
        stream_seed = derive_stream_seed(keys[row], seed, 0)
        sign = np.int64(generate_uint64(stream_seed, 0) & np.uint64(1))
        entry_count, sample_index = 0, 1
        while entry_count < entries.shape[1]:
            high_bits = generate_uint64(stream_seed, sample_index) >> np.uint64(32)
            column = np.int64((high_bits * np.uint64(dimensions)) >> np.uint64(32))
            sample_index += 1
            is_distinct = True
            for previous in range(entry_count):
                is_distinct &= entries[row, previous] >> 1 != column
            if is_distinct:
                entries[row, entry_count] = 2 * column + ((sign + entry_count) & 1)
                entry_count += 1


def unpack_index_entries(entries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the int64 columns of `entries`, and their signs as +1 or -1."""
    signed = entries.astype(np.int64)
    return signed >> 1, 1 - 2 * (signed & 1)
