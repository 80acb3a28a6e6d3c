"""Memory-mapped arrays and per-thread scratch buffers."""

import mmap
import threading
from collections.abc import Iterator
from contextlib import suppress
from math import prod
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

CHUNK_BYTES = 1 << 22

_scratch_buffers = threading.local()


def get_memory_map(array: object) -> mmap.mmap | None:
    """Return the memory map that backs `array`, or None if it is in ordinary memory."""
    while isinstance(array, np.ndarray | memoryview):
        array = array.base if isinstance(array, np.ndarray) else array.obj
    return array if isinstance(array, mmap.mmap) else None


def release_pages(array: np.ndarray) -> None:
    """Drop a read-only mapping's pages from the resident set. A private one would lose its data."""
    memory_map = get_memory_map(array)
    if memory_map and memoryview(memory_map).readonly and hasattr(memory_map, "madvise"):
        memory_map.madvise(mmap.MADV_DONTNEED)


def iter_byte_chunks(array: np.ndarray) -> Iterator[memoryview]:
    """Yield an array's bytes in chunks, releasing a memory-mapped array's pages after each."""
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    for start in range(0, len(data), CHUNK_BYTES):
        yield data[start : start + CHUNK_BYTES].data
        release_pages(data)


def allocate_mmap_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Return zeros in an anonymous mapping, which is returned to the system when it is freed."""
    pages = mmap.mmap(-1, prod(shape) * np.dtype(dtype).itemsize + 1, access=mmap.ACCESS_COPY)
    with suppress(AttributeError, OSError):  # Only Linux has huge pages.
        pages.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(pages, dtype, prod(shape)).reshape(shape)


def get_scratch_buffer(name: str, size: int, dtype: DTypeLike) -> np.ndarray:
    """Return an uninitialised array that this thread reuses, to avoid page faults."""
    buffer: np.ndarray | None = getattr(_scratch_buffers, name, None)
    if buffer is None or len(buffer) < size:
        buffer = np.empty(size + size // 4, dtype)
        setattr(_scratch_buffers, name, buffer)
    return buffer[:size]
