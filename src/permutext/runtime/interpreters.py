"""A pool of subinterpreters, for pure Python work that the GIL would serialize on threads."""

import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import InterpreterPoolExecutor
from functools import partial

from permutext.runtime.limits import get_available_memory, get_thread_count

MAX_INTERPRETERS = 16
BYTES_PER_INTERPRETER = 30 * 10**6  # with its pending arguments and results


def get_interpreter_count() -> int:
    """Return how many subinterpreters fit the thread limit and a quarter of the memory."""
    affordable_count = get_available_memory() // (4 * BYTES_PER_INTERPRETER)
    return max(1, min(get_thread_count(), affordable_count, MAX_INTERPRETERS))


def map_in_interpreters[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Map in order. The module of `function` must not import NumPy, which supports only one."""
    if (count := get_interpreter_count()) == 1:
        yield from map(function, items)
        return
    copy_path = f"import sys; sys.path[:] = {list(map(str, sys.path))!r}"
    pool = InterpreterPoolExecutor(count, initializer=partial(exec, copy_path, {}))
    # Before the pool pickles a list or a dict, it formats the object's repr into an error that it
    # then discards. For long texts that costs a fifth as much as the work, so only bytes are sent.
    calls = (pickle.dumps(partial(function, item)) for item in items)
    try:
        yield from map(pickle.loads, pool.map(_run_pickled_call, calls, buffersize=2 * count))
    finally:
        pool.shutdown(cancel_futures=True)


def _run_pickled_call(call: bytes) -> bytes:
    return pickle.dumps(pickle.loads(call)())
