"""The thread and memory limits of the current job."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from permutext.errors import SettingError, check_range

MAX_THREADS = 1024
RUNTIME_MEMORY = 200 * 10**6  # Bytes that Python, NumPy and Numba take once loaded.
MIN_MEMORY = 400 * 10**6

_limits: ContextVar[tuple[int | None, int | None]] = ContextVar("limits", default=(None, None))


@contextmanager
def limits(threads: int | None = None, memory: int | str | None = None) -> Iterator[None]:
    """Limit the threads and the memory used inside a `with` block. Neither changes a result.

    Args:
        threads: The maximum thread count. By default, the enclosing block's, or else one for each
            core that the process's CPU affinity and quota allow.
        memory: The maximum resident memory of the process, in bytes or as a size such as "700MB".
            By default, the enclosing block's, or else half of the machine's memory or of the
            tightest cgroup limit.

    Raises:
        SettingError: `threads` is not from 1 to 1,024, or `memory` is not a size of 400MB or more.
    """
    outer_threads, outer_memory = _limits.get()
    token = _limits.set(
        (
            outer_threads if threads is None else check_range("threads", threads, 1, MAX_THREADS),
            outer_memory if memory is None else _parse_memory_size(memory),
        )
    )
    try:
        yield
    finally:
        _limits.reset(token)


def _parse_memory_size(size: int | str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([KMGT])(I?))?B?", str(size).strip().upper())
    if not match:
        raise SettingError(f"memory must be a size such as 700MB or 4GB, not {size!r}.")
    number, prefix, is_binary = match.groups()
    byte_count = int(float(number) * (1024 if is_binary else 1000) ** " KMGT".index(prefix or " "))
    if byte_count < MIN_MEMORY:
        raise SettingError(f"memory must be at least {MIN_MEMORY // 10**6}MB, not {size}.")
    return byte_count


def get_thread_count() -> int:
    """Return the number of threads to use."""
    return _limits.get()[0] or min(os.process_cpu_count() or 1, _get_cpu_quota())


def get_memory_limit() -> int:
    """Return the bytes that the whole process may keep resident."""
    return _limits.get()[1] or max(_get_total_memory() // 2, MIN_MEMORY)


def get_available_memory() -> int:
    """Return the memory limit less `RUNTIME_MEMORY`."""
    return get_memory_limit() - RUNTIME_MEMORY


@cache
def _get_cpu_quota() -> int:
    import proclimits

    return math.ceil(proclimits.get_cpu_limit() or MAX_THREADS)


@cache
def _get_total_memory() -> int:
    import proclimits

    budget = proclimits.get_memory_budget()
    return budget.limit if budget else proclimits.get_machine_memory_bytes() or 0
