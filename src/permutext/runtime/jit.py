"""Decorators for compiled kernels, and the scalar instructions that Numba lacks."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, overload

import numba
from llvmlite import ir
from numba.core import cgutils, event, types
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic

from permutext.runtime.kernel_cache import KernelCache, get_cache_directory
from permutext.runtime.logging import log

type Kernel = Callable[..., Any]
"""A compiled function. Numba casts its arguments and results, so Python's types do not apply."""

type Operands = Sequence[ir.Value]
type Lowering = tuple[Signature, Callable[[BaseContext, ir.IRBuilder, Signature, Operands], object]]
"""What an intrinsic returns: its signature, and the function that emits its LLVM instructions."""


@overload
def kernel(function: Kernel, /, **options: object) -> Kernel: ...
@overload
def kernel(**options: object) -> Callable[[Kernel], Kernel]: ...
def kernel(function: Kernel | None = None, /, **options: object) -> Kernel:
    """Compile a serial kernel that releases the GIL and is cached on disk.

    `options` are passed to `numba.njit`.
    """
    if function is None:
        return partial(kernel, **options)
    defaults = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher = numba.njit(**defaults | options)(function)
    dispatcher._cache = KernelCache(dispatcher)
    return dispatcher


def noalloc_kernel(function: Kernel) -> Kernel:
    """Compile a kernel that allocates nothing, and so need not count references to its arrays."""
    return kernel(function, _nrt=False)


def inline_kernel(function: Kernel) -> Kernel:
    """Compile a small function that only kernels call, and that is inlined into them."""
    return numba.njit(
        forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, error_model="numpy"
    )(function)


def internal_kernel(function: Kernel) -> Kernel:
    """Compile a function that only kernels call. It is cached as part of its callers."""
    return numba.njit(
        _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, error_model="numpy"
    )(function)


class _CompilationListener(event.Listener):
    def on_start(self, compilation: event.Event) -> None:
        if compilation.data["dispatcher"].py_func.__module__.startswith("permutext."):
            _log_first_compilation()

    def on_end(self, compilation: event.Event) -> None:
        pass


@cache
def _log_first_compilation() -> None:
    if get_cache_directory() is None:
        log.warning(
            "Compiling kernels, which every run repeats because no cache directory is writable. "
            "Set NUMBA_CACHE_DIR to a writable directory."
        )
    else:
        log.info("Compiling for this machine; later runs skip this.")


event.register("numba:compile", _CompilationListener())


def get_element_pointer(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, operands: Operands
) -> ir.Value:
    """Emit a pointer to `array[index]`, for an intrinsic whose first operands are those two.

    The array is contiguous and the index is flat.
    """
    array = context.make_array(signature.args[0])(context, builder, operands[0])
    index = context.cast(builder, operands[1], signature.args[1], types.intp)
    return builder.gep(array.data, [index])


@intrinsic
def prefetch(typing_context: Context, array: types.Array, index: types.Integer) -> Lowering:
    """Start loading element `index` of a contiguous array. Any index is safe."""

    def emit_ir(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, operands: Operands
    ) -> ir.Value:
        pointer = get_element_pointer(context, builder, signature, operands)
        address, int32 = builder.bitcast(pointer, cgutils.voidptr_t), cgutils.int32_t
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, [address, int32(0), int32(3), int32(1)])
        return context.get_dummy_value()

    return types.void(array, index), emit_ir


@intrinsic
def load_uint64(typing_context: Context, array: types.Array, index: types.Integer) -> Lowering:
    """Load the eight bytes that start at element `index` as one little-endian uint64."""

    def emit_ir(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, operands: Operands
    ) -> ir.Value:
        pointer = get_element_pointer(context, builder, signature, operands)
        return builder.load(builder.bitcast(pointer, ir.IntType(64).as_pointer()), align=1)

    return types.uint64(array, index), emit_ir


@intrinsic
def store_uint64(
    typing_context: Context, array: types.Array, index: types.Integer, bits: types.Integer
) -> Lowering:
    """Store a uint64 in the eight bytes that start at element `index`, little-endian."""

    def emit_ir(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, operands: Operands
    ) -> ir.Value:
        pointer = get_element_pointer(context, builder, signature, operands)
        builder.store(operands[2], builder.bitcast(pointer, ir.IntType(64).as_pointer()), align=1)
        return context.get_dummy_value()

    return types.void(array, index, types.uint64), emit_ir


@intrinsic
def count_leading_zeros(typing_context: Context, bits: types.Integer) -> Lowering:
    """Count the zero bits above the highest set bit of a 64-bit integer; 64 for zero."""
    return types.int64(bits), lambda context, builder, signature, operands: builder.ctlz(
        operands[0], cgutils.false_bit
    )


@intrinsic
def count_trailing_zeros(typing_context: Context, bits: types.Integer) -> Lowering:
    """Count the zero bits below the lowest set bit of a 64-bit integer; 64 for zero."""
    return types.int64(bits), lambda context, builder, signature, operands: builder.cttz(
        operands[0], cgutils.false_bit
    )
