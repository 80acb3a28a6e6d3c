"""Byte strings of varying length, stored contiguously."""

import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Self

import numpy as np

from permutext.io.model_directory import map_file
from permutext.runtime.jit import load_uint64, noalloc_kernel, store_uint64
from permutext.runtime.limits import get_available_memory

MIN_SPARE_BYTES = 1 << 22  # A smaller result is copied, and keeps no spare capacity.
GROWTH_FACTOR = 32


def as_readonly(array: np.ndarray) -> np.ndarray:
    """Return a read-only view, so that one kernel signature serves mapped and resident arrays."""
    view = array.view()
    view.flags.writeable = False
    return view


@dataclass(frozen=True, eq=False)
class RaggedBytes:
    """Item i is `data[offsets[i]:offsets[i + 1]]`."""

    data: np.ndarray  # uint8
    offsets: np.ndarray  # (items + 1,) int64, from 0 to len(data)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @classmethod
    def from_spans(cls, data: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> Self:
        """Copy each span `data[start:stop]` into an item."""
        offsets = np.zeros(len(starts) + 1, np.int64)
        np.cumsum(stops - starts, out=offsets[1:])
        out = np.empty(offsets[-1], np.uint8)
        _copy_spans(as_readonly(data), starts.astype(np.int64), offsets, out)
        return cls(out, offsets)

    def take(self, indices: np.ndarray) -> Self:
        """Return the items at `indices`. A negative index selects an empty item."""
        starts = self.offsets[indices]
        return self.from_spans(
            self.data, starts, np.where(indices < 0, starts, self.offsets[indices + 1])
        )

    @classmethod
    def concatenate(cls, blocks: Iterable[RaggedBytes], memory_budget: float = np.inf) -> Self:
        """Join `blocks`, in a mapped temporary file if they exceed `memory_budget` bytes."""
        offsets, byte_count = [np.zeros(1, np.int64)], 0
        resident, file = np.empty(0, np.uint8), None
        with ExitStack() as stack:
            for block in blocks:
                offsets.append(block.offsets[1:] + byte_count)
                start, byte_count = byte_count, byte_count + len(block.data)
                if file is None and byte_count > max(memory_budget, 0):
                    file = stack.enter_context(tempfile.TemporaryFile())
                    file.write(resident[:start].data)
                    resident = resident[:0].copy()
                if file is not None:
                    file.write(block.data.data)
                    continue
                if byte_count > len(resident):
                    previous, capacity = resident, _choose_capacity(byte_count, memory_budget)
                    resident = np.empty(capacity, np.uint8)
                    resident[:start] = previous[:start]
                    del previous
                resident[start:byte_count] = block.data
            if file is not None:
                file.flush()
                return cls(np.frombuffer(map_file(file), np.uint8), np.concatenate(offsets))
        data = resident[:byte_count]
        return cls(data.copy() if byte_count < MIN_SPARE_BYTES else data, np.concatenate(offsets))

    def is_valid(self, item_count: int) -> bool:
        """Return whether the arrays describe `item_count` items that kernels can safely read."""
        data, offsets = self.data, self.offsets
        return bool(
            (data.dtype, data.ndim, offsets.dtype, offsets.shape)
            == (np.uint8, 1, np.int64, (item_count + 1,))
            and (offsets[0], offsets[-1]) == (0, len(data))
            and (offsets[1:] >= offsets[:-1]).all()
        )


def _choose_capacity(byte_count: int, memory_budget: float) -> int:
    """Return the size of a new buffer for `byte_count` bytes, which are within `memory_budget`.

    Untouched pages are not resident, so a large buffer grows steeply. It is then seldom copied,
    and NumPy gives it huge pages.
    """
    if byte_count < MIN_SPARE_BYTES:
        return 4 * byte_count
    capacity = max(min(GROWTH_FACTOR * byte_count, get_available_memory()), 2 * byte_count)
    return int(memory_budget) if 4 * capacity > memory_budget else capacity


@noalloc_kernel
def _copy_spans(
    data: np.ndarray,  # (bytes,) uint8
    starts: np.ndarray,  # (items,) int64
    offsets: np.ndarray,  # (items + 1,) int64: into `out`
    out: np.ndarray,  # (offsets[-1],) uint8, output
) -> None:
    for item in range(len(starts)):
        source, target = np.uint64(starts[item]), np.uint64(offsets[item])
        size, half = np.uint64(offsets[item + 1] - offsets[item]), np.uint64(8)
        # Most words fit in 16 bytes, and the next item overwrites the excess.
        if 0 < size <= 16 and starts[item] + 16 <= len(data) and offsets[item] + 16 <= len(out):
            store_uint64(out, target, load_uint64(data, source))
            store_uint64(out, target + half, load_uint64(data, source + half))
            continue
        for i in range(size):
            out[target + i] = data[source + i]
