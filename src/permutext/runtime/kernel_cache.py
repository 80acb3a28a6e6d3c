"""The disk cache of compiled kernels, addressed by everything that their machine code depends on.

Numba's own cache checks only the file that defines a kernel, so it serves stale code after an
inlined function or a constant in another file has changed. This module uses Numba's private cache
interface, which is why `pyproject.toml` caps Numba's version.
"""

import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from inspect import CO_HAS_DOCSTRING, getfile
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

import llvmlite
import numba
import numpy as np
import xxhash
from numba.core import caching, serialize
from numba.core.base import BaseContext
from numba.core.compiler import CompileResult
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic
from numba.core.runtime import rtsys

_CHECKSUM_BYTES = 16


@cache
def get_cache_directory() -> Path | None:
    """Return the first writable one of Numba's cache locations, or None if there is none."""
    try:
        locator = caching.CompileResultCacheImpl(hash_dependencies).locator
    except RuntimeError:
        return None
    return Path(locator.get_cache_path(), "kernels")


def _read_cache_file(path: Path) -> bytes | None:
    """Return the payload, or None if the file is missing or corrupt."""
    try:
        data = path.read_bytes()
    except OSError:
        return None
    checksum, payload = data[:_CHECKSUM_BYTES], data[_CHECKSUM_BYTES:]
    return payload if checksum == xxhash.xxh3_128_digest(payload) else None


def _write_cache_file(path: Path, payload: bytes) -> None:
    """Store a payload. A failure to write costs only the next run's time."""
    with suppress(OSError):  # No atomic write is needed: a partial file fails its checksum.
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(xxhash.xxh3_128_digest(payload) + payload)


def load_cached_table(key: object, build_table: Callable[[], bytes]) -> bytes:
    """Return a kernel's lookup table. The `repr` of `key` must determine its content."""
    if (directory := get_cache_directory()) is None:
        return build_table()
    path = directory / f"table-{xxhash.xxh3_128_hexdigest(repr(key).encode())}.bin"
    if (table := _read_cache_file(path)) is None:
        _write_cache_file(path, table := build_table())
    return table


def hash_dependencies(dispatcher: Dispatcher) -> str:
    """Hash a kernel's bytecode and options, and every function and constant that it refers to."""
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    package = dispatcher.py_func.__module__.partition(".")[0]
    description = [*versions, *_describe_value(dispatcher, (), package, {})]
    return xxhash.xxh3_128_hexdigest(repr(description).encode())


def _describe_value(
    value: object, attribute_names: tuple[str, ...], package: str, visited: dict[int, int]
) -> Iterator[object]:
    """Yield what identifies `value` across processes. Other packages' objects yield their names."""

    def describe_child(child: object, names: tuple[str, ...] = ()) -> Iterator[object]:
        return _describe_value(child, names, package, visited)

    if isinstance(value, Dispatcher):
        yield from describe_child(sorted(value.targetoptions.items()))
        yield from describe_child(value.py_func)
    elif isinstance(value, _Intrinsic):  # Its module also registers the types that it lowers.
        yield xxhash.xxh3_128_hexdigest(Path(getfile(value._defn)).read_bytes())
        yield from describe_child(value._defn)
    elif isinstance(value, ModuleType):
        yield value.__name__
        if value.__name__.partition(".")[0] == package:
            for name in attribute_names:  # Each name is followed once, so the recursion ends.
                remaining_names = tuple(other for other in attribute_names if other != name)
                yield from describe_child(vars(value).get(name), remaining_names)
    elif isinstance(value, FunctionType) and value.__module__.partition(".")[0] == package:
        if id(value) in visited:
            yield visited[id(value)]
            return
        visited[id(value)] = len(visited)
        yield value.__module__, value.__qualname__
        yield from describe_child(value.__defaults__)
        yield from describe_child([cell.cell_contents for cell in value.__closure__ or ()])
        for code in _iter_code_objects(value.__code__):
            constants = code.co_consts[bool(code.co_flags & CO_HAS_DOCSTRING) :]
            yield code.co_code, code.co_names, code.co_varnames[: code.co_argcount]
            yield from describe_child([c for c in constants if not isinstance(c, CodeType)])
            for name in code.co_names:
                yield from describe_child(value.__globals__.get(name), code.co_names)
    elif isinstance(value, np.ndarray):
        yield value.dtype.str, value.shape, xxhash.xxh3_128_hexdigest(value.tobytes())
    elif isinstance(value, list | tuple | set | frozenset):
        yield type(value).__name__, len(value)
        for item in value if isinstance(value, list | tuple) else sorted(value, key=repr):
            yield from describe_child(item)
    elif hasattr(value, "__qualname__"):
        yield value.__module__, value.__qualname__, getattr(value, "_fields", None)
    else:
        yield type(value).__name__, str(value)


def _iter_code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iter_code_objects(constant)


class KernelCache(caching.NullCache):
    """One checksummed file for each kernel, signature and processor.

    Loading skips the half second that Numba's cache spends preparing the compiler.
    """

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher

    @cached_property
    def _dependency_hash(self) -> str:
        return hash_dependencies(self._dispatcher)

    def _get_path(self, directory: Path, signature: object) -> Path:
        processor = self._dispatcher.targetctx.codegen().magic_tuple()
        key = f"{self._dependency_hash} {signature} {processor}".encode()
        return directory / f"{self._dispatcher.__name__}-{xxhash.xxh3_128_hexdigest(key)}.nbc"

    def load_overload(self, signature: object, context: BaseContext) -> CompileResult | None:
        """Return the cached code, or None if its file is missing or corrupt."""
        if (directory := get_cache_directory()) is None:
            return None
        if (payload := _read_cache_file(self._get_path(directory, signature))) is None:
            return None
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: object, result: CompileResult) -> None:
        """Store compiled code."""
        if (directory := get_cache_directory()) is None or result.library.has_dynamic_globals:
            return
        _write_cache_file(self._get_path(directory, signature), serialize.dumps(result._reduce()))
