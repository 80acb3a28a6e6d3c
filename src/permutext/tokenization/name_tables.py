"""Constant sets of short ASCII names, which kernels search by hash."""

from collections.abc import Iterable

import numpy as np

from permutext.runtime.jit import internal_kernel

_MODULUS = 2**55 - 55  # A prime. Names of up to 6 bytes cannot collide.
MAX_NAME_BYTES = 32


def hash_name(name: str) -> int:
    """Return the hash under which a table lists `name`."""
    return int.from_bytes(name.encode()) % _MODULUS


def build_name_table(names: Iterable[str]) -> np.ndarray:
    """Return the ascending int64 hashes of `names`."""
    return np.array(sorted(map(hash_name, names)), np.int64)


@internal_kernel
def find_name(
    table: np.ndarray,  # (names,) int64, ascending
    data: np.ndarray,  # (bytes,) uint8
    start: int,
    stop: int,
    ignore_case: bool,
) -> int:
    """Return the index of `data[start:stop]` in `table`, or -1. Case is folded to lowercase."""
    if stop - start > MAX_NAME_BYTES:
        return -1
    name_hash = np.int64(0)
    for offset in range(start, stop):
        byte = np.int64(data[np.uint64(offset)])
        byte += 32 * (ignore_case & (np.uint64(byte - ord("A")) < 26))
        name_hash = name_hash << 8 | byte
        if name_hash >= _MODULUS:
            name_hash %= _MODULUS
    index, length = 0, len(table)
    while length > 1:  # A binary search without unpredictable branches.
        half = length >> 1
        index += half * (table[np.uint64(index + half)] <= name_hash)
        length -= half
    return index if table[index] == name_hash else -1
