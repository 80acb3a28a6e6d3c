"""An open-addressing hash table that assigns dense ids to keys."""

import numpy as np

from permutext.runtime.jit import noalloc_kernel, prefetch


class KeyToIdTable:
    """Assigns ids 0, 1, 2, ... to keys in order of first occurrence."""

    def __init__(self, expected_count: int) -> None:
        self.count = 0
        self._allocate_arrays(expected_count)

    def _allocate_arrays(self, min_capacity: int) -> None:
        capacity = 1 << max(min_capacity, 16).bit_length()
        self._keys = np.empty(capacity, np.int64)
        self._slots = np.full(4 * capacity, -1, np.int32)

    def assign_ids(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each key's int32 id, and the position in `keys` at which each new id first occurs.

        A negative key is a marker, and is its own id.
        """
        ids, first_positions = np.empty(len(keys), np.int32), np.empty(len(keys), np.int32)
        initial_count, position = self.count, 0
        while True:
            position, self.count = _insert_keys(
                keys, position, self._slots, self._keys, self.count, ids, first_positions,
                initial_count,
            )  # fmt: skip
            if position == len(keys):
                return ids, first_positions[: self.count - initial_count]
            previous_keys = self._keys
            self._allocate_arrays(self.count)
            self.count = 0
            self.assign_ids(previous_keys)


@noalloc_kernel
def _insert_keys(
    keys: np.ndarray,  # (tokens,) int64
    start: int,
    slots: np.ndarray,  # (4 * capacity,) int32: an id, or -1
    keys_by_id: np.ndarray,  # (capacity,) int64
    count: int,
    ids: np.ndarray,  # (tokens,) int32, output
    first_positions: np.ndarray,  # (tokens,) int32, output
    initial_count: int,
) -> tuple[int, int]:
    """Insert `keys[start:]` until the table is full. Return the next position and the id count."""
    mask = np.uint64(len(slots) - 1)
    for position in range(start, len(keys)):
        if position + 16 < len(keys):
            prefetch(slots, np.uint64(keys[np.uint64(position + 16)]) & mask)
        key = key_id = keys[np.uint64(position)]
        slot = np.uint64(key) & mask
        while key >= 0:
            key_id = slots[slot]
            if key_id < 0:
                if count == len(keys_by_id):
                    return position, count
                key_id = slots[slot] = count
                keys_by_id[count], first_positions[count - initial_count] = key, position
                count += 1
                break
            if keys_by_id[np.uint64(key_id)] == key:
                break
            slot = (slot + np.uint64(1)) & mask
        ids[np.uint64(position)] = key_id
    return len(keys), count


@noalloc_kernel
def remap_ids(
    ids: np.ndarray,  # (tokens,) int32
    table: np.ndarray,  # (words,) int32
    out: np.ndarray,  # (tokens,) int32; may be `ids`
) -> None:
    """Write `table[id]` for each id to `out`. Negative ids are copied."""
    for position in range(len(ids)):
        old_id = ids[position]
        new_id = table[np.uint64(0 if old_id < 0 else old_id)] if len(table) else old_id
        out[position] = old_id if old_id < 0 else new_id


@noalloc_kernel
def count_ids(
    ids: np.ndarray,  # (tokens,) int32
    counts: np.ndarray,  # (words,) int32 or int64
) -> None:
    """Add the occurrences of each non-negative id to `counts`."""
    for position in range(len(ids)):
        if ids[position] >= 0:
            counts[np.uint64(ids[position])] += 1
