"""Reading a `RowSource` in blocks within a memory budget, so that it need not fit in memory."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from permutext.linalg.sparse_matmul import CsrBlock
from permutext.runtime.limits import (
    get_thread_count,
    limits,
)
from permutext.runtime.parallel import parallel_map, split_by_cost
from permutext.transforms.memory import THREAD_BYTES, require_memory
from permutext.transforms.row_source import RowSource

BLOCK_NONZEROS = 1 << 19
MAX_BLOCK_ROWS = 2048
MAX_GROUP_BYTES = 100 * 10**6  # enough to amortize one pass over the panels
MAX_CACHE_BYTES = 1200 * 10**6


def split_rows(source: RowSource, start: int, stop: int) -> list[slice]:
    """Split a range of rows into spans with similar nonzero counts, estimated from word counts."""
    costs = np.minimum(source.counts[start:stop] * 8.0, source.column_count)
    spans = split_by_cost(costs + BLOCK_NONZEROS // MAX_BLOCK_ROWS, BLOCK_NONZEROS)
    return [slice(start + span.start, start + span.stop) for span in spans]


def read_block(source: RowSource, channel: str, span: slice) -> CsrBlock:
    """Return the raw sums of one channel for the rows in `span`."""
    return CsrBlock.from_csr(csr_array(source.read_rows(channel, span)), span.start)


class BlockCache:
    """A matrix whose blocks are computed span by span, and cached up to `capacity` bytes."""

    def __init__(self, compute_blocks: Callable[[slice], list[CsrBlock]], capacity: int) -> None:
        self._compute_blocks, self._capacity, self._lock = compute_blocks, capacity, Lock()
        self._cached: dict[int, list[CsrBlock]] = {}

    def read_span(self, span: slice) -> list[CsrBlock]:
        """Return the blocks of one span."""
        if span.start in self._cached:
            return self._cached[span.start]
        blocks = self._compute_blocks(span)
        with self._lock:
            self._capacity -= sum(block.nbytes for block in blocks)
            if self._capacity >= 0:
                self._cached[span.start] = blocks
        return blocks

    def stop_caching(self) -> None:
        """Cache no further blocks."""
        self._capacity = 0

    def iter_groups(
        self, spans: list[slice], max_bytes: int, bytes_per_row: int = 0
    ) -> Iterator[list[CsrBlock]]:
        """Yield the blocks in order, in groups of about `max_bytes` of uncached data.

        `bytes_per_row` is the memory that the caller allocates for each row of a group.
        """
        group: list[CsrBlock] = []
        group_bytes = 0
        for span, blocks in zip(spans, parallel_map(self.read_span, spans), strict=True):
            group += blocks
            group_bytes += bytes_per_row * (span.stop - span.start)
            group_bytes += sum(block.nbytes for block in blocks if span.start not in self._cached)
            if group_bytes >= max_bytes or span is spans[-1]:
                yield group
                group, group_bytes = [], 0


class MemoryBudget(NamedTuple):
    """The bytes available for one group of blocks, and for all cached blocks."""

    group_bytes: int
    cache_bytes: int


@contextmanager
def reserve_memory(required_bytes: int, word_count: int) -> Iterator[MemoryBudget]:
    """Reserve `required_bytes`, cap the thread count to fit the rest, and limit BLAS to one thread.

    Raises:
        SettingError: The memory limit is too low. The message states a sufficient one.
    """
    free_bytes = require_memory(required_bytes, word_count)
    thread_count = min(get_thread_count(), max(free_bytes // (2 * THREAD_BYTES), 1))
    free_bytes -= thread_count * THREAD_BYTES
    group_bytes = min(MAX_GROUP_BYTES, free_bytes // 3)
    with limits(thread_count), threadpool_limits(1, "blas"):
        yield MemoryBudget(group_bytes, min(MAX_CACHE_BYTES, free_bytes - 3 * group_bytes))
