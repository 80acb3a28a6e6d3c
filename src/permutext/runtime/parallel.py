"""The thread pool, and the partitioning of work for it."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import pairwise

import numpy as np

from permutext.runtime.limits import get_thread_count


def parallel_map[T, R](
    function: Callable[[T], R], items: Iterable[T], buffer_per_thread: int = 2
) -> Iterator[R]:
    """Map on a thread pool, in order, with at most `buffer_per_thread` results pending a thread."""
    is_single_item = isinstance(items, list | tuple | range) and len(items) < 2
    if is_single_item or (thread_count := get_thread_count()) == 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(thread_count)
    try:
        yield from pool.map(function, items, buffersize=buffer_per_thread * thread_count)
    finally:
        pool.shutdown(cancel_futures=True)


def parallel_for[T](function: Callable[[T], object], items: Iterable[T]) -> None:
    """Call `function` on every item, on a thread pool. The first error cancels the rest."""
    pending = deque(items)

    def process_pending() -> None:
        # Each thread takes its next item itself, so none waits for the caller or for a slow item.
        while True:
            try:
                item = pending.popleft()
            except IndexError:
                return
            function(item)

    thread_count = min(get_thread_count(), len(pending)) if len(pending) > 1 else 1
    if thread_count == 1:
        process_pending()
        return
    with ThreadPoolExecutor(thread_count) as pool:
        try:
            for future in as_completed([pool.submit(process_pending) for _ in range(thread_count)]):
                future.result()
        finally:
            pending.clear()


def split_range(length: int, size: int) -> list[slice]:
    """Split `range(length)` into consecutive slices of at most `size` items."""
    return [slice(start, stop) for start, stop in pairwise([*range(0, length, size), length])]


def split_by_cost(costs: np.ndarray, size: float) -> list[slice]:
    """Split items into consecutive slices that cost about `size`, or hold one costlier item."""
    preceding_costs = np.cumsum(costs, dtype=np.float64) - costs
    starts = np.flatnonzero(np.diff(preceding_costs // size, prepend=-1))
    return [slice(start, stop) for start, stop in pairwise([*starts.tolist(), len(costs)])]
