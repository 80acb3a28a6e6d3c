"""SIMD vectors of 256 bits or of float32 that a kernel keeps in registers.

Numba keeps only scalars in registers across loop iterations. These intrinsics emit generic LLVM
vector operations, which run on any processor. Bit vectors support `&`, `|` and `^`, and `+`, `<<`
and `>>` within each 64-bit lane.
"""

import operator
from collections.abc import Callable, Iterable

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from permutext.runtime.jit import Lowering, Operands, get_element_pointer

BYTE_LANE_COUNT, INT32_LANE_COUNT, FLOAT_LANE_COUNT = 32, 8, 32


class _VectorType(types.Type):
    def __init__(self, name: str, llvm_type: ir.VectorType) -> None:
        super().__init__(name)
        self.llvm_type = llvm_type


register_model(_VectorType)(
    lambda manager, vector_type: models.PrimitiveModel(manager, vector_type, vector_type.llvm_type)
)
_BYTE_LANES = ir.VectorType(ir.IntType(8), BYTE_LANE_COUNT)
_INT32_LANES = ir.VectorType(cgutils.int32_t, INT32_LANE_COUNT)
_BITS = _VectorType("bit vector", ir.VectorType(ir.IntType(64), BYTE_LANE_COUNT // 8))
_FLOATS = _VectorType("float vector", ir.VectorType(ir.FloatType(), FLOAT_LANE_COUNT))


def _emit_splat(llvm_type: ir.VectorType, builder: ir.IRBuilder, scalar: ir.Value) -> ir.Value:
    first_lane = builder.insert_element(llvm_type(None), scalar, cgutils.int32_t(0))
    zero_mask = ir.VectorType(cgutils.int32_t, llvm_type.count)(None)
    return builder.shuffle_vector(first_lane, first_lane, zero_mask)


@intrinsic
def load_bits(typing_context: Context, array: types.Array, index: types.Integer) -> Lowering:
    """Load `BYTE_LANE_COUNT` bytes of a contiguous array, starting at flat `index`."""

    def emit_ir(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, operands: Operands
    ) -> ir.Value:
        pointer = get_element_pointer(context, builder, signature, operands)
        return builder.load(builder.bitcast(pointer, _BITS.llvm_type.as_pointer()), align=1)

    return _BITS(array, index), emit_ir


@intrinsic
def load_floats(typing_context: Context, array: types.Array, index: types.Integer) -> Lowering:
    """Load `FLOAT_LANE_COUNT` numbers from a contiguous array, starting at flat `index`.

    The array is float32, int8, or uint32. A uint32 is two bfloat16 numbers: its low half belongs to
    the first half of the lanes, and its high half to the second.
    """

    def emit_ir(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, operands: Operands
    ) -> ir.Value:
        count = FLOAT_LANE_COUNT // 2 if array.dtype == types.uint32 else FLOAT_LANE_COUNT
        stored_type = ir.VectorType(context.get_data_type(array.dtype), count)
        pointer = get_element_pointer(context, builder, signature, operands)
        vector = builder.load(builder.bitcast(pointer, stored_type.as_pointer()), align=1)
        if array.dtype == types.int8:
            return builder.sitofp(vector, _FLOATS.llvm_type)
        if array.dtype == types.uint32:
            low = builder.shl(vector, stored_type([16] * count))
            high = builder.and_(vector, stored_type([-1 << 16] * count))
            lanes = ir.VectorType(cgutils.int32_t, 2 * count)(list(range(2 * count)))
            return builder.bitcast(builder.shuffle_vector(low, high, lanes), _FLOATS.llvm_type)
        return vector

    return _FLOATS(array, index), emit_ir


@intrinsic
def store_vector(
    typing_context: Context, array: types.Array, index: types.Integer, vector: _VectorType
) -> Lowering:
    """Store a vector in a contiguous array, starting at flat `index`."""

    def emit_ir(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, operands: Operands
    ) -> ir.Value:
        pointer = get_element_pointer(context, builder, signature, operands)
        builder.store(operands[2], builder.bitcast(pointer, vector.llvm_type.as_pointer()), align=1)
        return context.get_dummy_value()

    return types.void(array, index, vector), emit_ir


@intrinsic
def add_scaled(
    typing_context: Context, total: _VectorType, factor: types.Float, vector: _VectorType
) -> Lowering:
    """Compute total + factor · vector in float32."""

    def emit_ir(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, operands: Operands
    ) -> ir.Value:
        factors = _emit_splat(_FLOATS.llvm_type, builder, operands[1])
        product = builder.fmul(factors, operands[2], flags=["contract"])
        return builder.fadd(operands[0], product, flags=["contract"])

    return _FLOATS(_FLOATS, types.float32, _FLOATS), emit_ir


@intrinsic
def broadcast_byte(typing_context: Context, value: types.Integer) -> Lowering:
    """Build a bit vector with `value` in every byte."""
    return _BITS(types.uint8), lambda _, builder, signature, operands: builder.bitcast(
        _emit_splat(_BYTE_LANES, builder, operands[0]), _BITS.llvm_type
    )


@intrinsic
def accumulate_bytes(
    typing_context: Context, totals: types.Array, index: types.Integer, vector: _VectorType
) -> Lowering:
    """Add the unsigned bytes of a bit vector to a contiguous integer array, from flat `index`."""

    def emit_ir(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, operands: Operands
    ) -> ir.Value:
        wide_type = ir.VectorType(context.get_data_type(totals.dtype), BYTE_LANE_COUNT)
        pointer = get_element_pointer(context, builder, signature, operands)
        pointer = builder.bitcast(pointer, wide_type.as_pointer())
        increments = builder.zext(builder.bitcast(operands[2], _BYTE_LANES), wide_type)
        builder.store(builder.add(builder.load(pointer, align=1), increments), pointer, align=1)
        return context.get_dummy_value()

    return types.void(totals, index, _BITS), emit_ir


def _emit_shuffle(builder: ir.IRBuilder, vector: ir.Value, lanes: Iterable[int]) -> ir.Value:
    return builder.shuffle_vector(vector, vector, _INT32_LANES(list(lanes)))


@intrinsic
def reverse_int32(typing_context: Context, vector: _VectorType) -> Lowering:
    """Reverse the order of a bit vector's int32 lanes."""

    def emit_ir(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, operands: Operands
    ) -> ir.Value:
        lanes = builder.bitcast(operands[0], _INT32_LANES)
        lanes = _emit_shuffle(builder, lanes, reversed(range(INT32_LANE_COUNT)))
        return builder.bitcast(lanes, _BITS.llvm_type)

    return _BITS(_BITS), emit_ir


@intrinsic
def fill_from_negative(
    typing_context: Context, vector: _VectorType, filler: types.Integer
) -> Lowering:
    """Replace the first negative int32 lane of a bit vector, and all later ones, by `filler`."""

    def emit_ir(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, operands: Operands
    ) -> ir.Value:
        signs = lanes = builder.bitcast(operands[0], _INT32_LANES)
        for distance in 1, 2, 4:  # a prefix OR
            earlier = (max(lane - distance, 0) for lane in range(INT32_LANE_COUNT))
            signs = builder.or_(signs, _emit_shuffle(builder, signs, earlier))
        is_replaced = builder.icmp_signed("<", signs, _INT32_LANES(None))
        lanes = builder.select(is_replaced, _emit_splat(_INT32_LANES, builder, operands[1]), lanes)
        return builder.bitcast(lanes, _BITS.llvm_type)

    return _BITS(_BITS, types.int32), emit_ir


def _register_operator(function: Callable[..., object], instruction: str) -> None:
    """Define `function` on two bit vectors, or on a bit vector and an integer for every lane."""

    @type_callable(function)
    def infer_type(typing_context: Context) -> Callable[..., types.Type | None]:
        return lambda left, right: _BITS if left == _BITS else None

    @lower_builtin(function, _VectorType, types.Any)
    def emit_ir(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, operands: Operands
    ) -> ir.Value:
        left, right = operands
        if signature.args[1] != _BITS:
            scalar = context.cast(builder, right, signature.args[1], types.int64)
            right = _emit_splat(_BITS.llvm_type, builder, scalar)
        return getattr(builder, instruction)(left, right)


_register_operator(operator.add, "add")
_register_operator(operator.and_, "and_")
_register_operator(operator.or_, "or_")
_register_operator(operator.xor, "xor")
_register_operator(operator.lshift, "shl")
_register_operator(operator.rshift, "lshr")
