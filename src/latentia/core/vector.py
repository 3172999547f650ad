"""Vectors of 16 numbers, or of 8 in double precision or as half a vector, as values inside kernels.

They are LLVM's portable vector types: one register with AVX-512, two with AVX2, four with SSE or
NEON. The lane count and the order of additions are the same on all of them, and only `multiply_add`
is fused, so without it every processor computes the same bits. Floats take `+`, `-` and `*`,
integers `&`, and both `<` and `<=`, with a vector or a scalar on the right. Indices are flat offsets
into a contiguous array.
"""

import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import DTypeLike, NDArray

LANES, HALF_LANES, DOUBLE_LANES = 16, 8, 8

# Numba turns a sum of signed and unsigned integers into a float, so constants are unsigned too.
Index = np.uint64
ZERO, ONE, VECTOR, HALF, DOUBLES = Index(0), Index(1), Index(LANES), Index(HALF_LANES), Index(DOUBLE_LANES)

_I32, _I64 = ir.IntType(32), ir.IntType(64)


def aligned_zeros(size: int, dtype: DTypeLike) -> NDArray[Any]:
    """Return zeros that start on a cache line and share their last one with no other array."""
    length = size * np.dtype(dtype).itemsize
    raw = np.zeros(length + 128, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + length].view(dtype)


def padded(size: int, lanes: int = LANES) -> int:
    """Return the length of the fewest whole vectors that hold `size` numbers."""
    return -(-size // lanes) * lanes


class Vector(types.Type):
    """The Numba type of a vector of one dtype."""

    def __init__(self, dtype: Any, lanes: int | None = None) -> None:
        self.dtype, self.lanes = dtype, lanes or (DOUBLE_LANES if dtype == types.float64 else LANES)
        super().__init__(name=f"Vector({dtype}, {self.lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


FLOATS, HALF_FLOATS = Vector(types.float32), Vector(types.float32, HALF_LANES)


def address_of(context: Any, builder: Any, kind: Any, array: Any, index: Any, span: int = 0) -> Any:
    """Point at `array.flat[index]`; under NUMBA_BOUNDSCHECK, check `span` items from there."""
    view = context.make_array(kind)(context, builder, array)
    if config.BOUNDSCHECK and span:
        for edge in (index, builder.add(index, index.type(span - 1))):
            cgutils.do_boundscheck(context, builder, edge, view.nitems)
    return builder.gep(view.data, [index])


def shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    """Return these lanes of two vectors, counted through both."""
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_I32, len(lanes)), lanes))


def _spread(builder: Any, scalar: Any, lanes: int) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, lanes), None)
    return shuffle(builder, builder.insert_element(empty, scalar, _I32(0)), empty, [0] * lanes)


def _call(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _emit_load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    vector = signature.return_type
    address = address_of(context, builder, signature.args[0], values[0], values[1], vector.lanes)
    return builder.load(builder.bitcast(address, context.get_value_type(vector).as_pointer()), align=1)


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """Return the vector that starts at `array.flat[index]`."""
    return Vector(array.dtype)(array, types.uintp), _emit_load


@intrinsic
def load_half(typing: Any, array: Any, index: Any) -> Any:
    """Return the eight numbers that start at `array.flat[index]`."""
    return Vector(array.dtype, HALF_LANES)(array, types.uintp), _emit_load


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Set the vector that starts at `array.flat[index]`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = address_of(context, builder, array, values[0], values[1], vector.lanes)
        builder.store(values[2], builder.bitcast(address, values[2].type.as_pointer()), align=1)

    return types.void(array, types.uintp, Vector(array.dtype, vector.lanes)), emit


@intrinsic
def store_where(typing: Any, array: Any, index: Any, vector: Any, mask: Any) -> Any:
    """Set only the lanes of the mask. The others need not exist."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(
            address_of(context, builder, array, values[0], values[1], 1), values[2].type.as_pointer()
        )
        name = f"llvm.masked.store.v{vector.lanes}f{vector.dtype.bitwidth}.p0"
        _call(builder, name, ir.VoidType(), [values[2], address, _I32(1), values[3]])

    return types.void(array, types.uintp, Vector(array.dtype), mask), emit


@intrinsic
def store_whole(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Store floats that are small whole numbers into an array of 8 or 16 bits."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind = ir.VectorType(context.get_value_type(array.dtype), vector.lanes)
        numbers = builder.trunc(builder.fptosi(values[2], ir.VectorType(_I32, vector.lanes)), kind)
        address = address_of(context, builder, array, values[0], values[1], vector.lanes)
        builder.store(numbers, builder.bitcast(address, kind.as_pointer()), align=1)

    return types.void(array, types.uintp, vector), emit


@intrinsic
def gather_half(typing: Any, array: Any, keys: Any, index: Any) -> Any:
    """Return `array.flat[load_half(keys, index) >> 16]`, for int32 keys.

    Eight plain loads beat the processor's gather instruction, where there is one. The keys' loads are
    atomic only so that the compiler does not merge them, and then spend longer taking the vector apart.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first_key = address_of(context, builder, keys, values[1], values[2], HALF_LANES)
        halves = builder.bitcast(first_key, ir.IntType(16).as_pointer())
        result = ir.Constant(context.get_value_type(signature.return_type), None)
        for lane in range(HALF_LANES):
            high_half = builder.gep(halves, [_I32(2 * lane + (sys.byteorder == "little"))])
            place = builder.zext(builder.load_atomic(high_half, "unordered", 2), _I64)
            item = builder.load(address_of(context, builder, array, values[0], place, span=1))
            result = builder.insert_element(result, item, _I32(lane))
        return result

    return Vector(array.dtype, HALF_LANES)(array, keys, types.uintp), emit


@intrinsic
def transpose(typing: Any, source: Any, starts: Any, shift: Any, target: Any, index: Any) -> Any:
    """Load a vector from each of sixteen `starts + shift`, and store their lanes 0, then 1… from `index` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = context.get_value_type(FLOATS).as_pointer()

        def at(kind: Any, array: Any, place: Any) -> Any:
            return builder.bitcast(address_of(context, builder, kind, array, place, LANES), pointer)

        places = (builder.load(address_of(context, builder, starts, values[1], _I64(row), 1)) for row in range(LANES))
        rows = [builder.load(at(source, values[0], builder.add(place, values[2])), align=1) for place in places]
        for bit in (1, 2, 4, 8):  # swap this bit of the row's number with the same bit of the lane's
            low = [LANES + lane - bit if lane & bit else lane for lane in range(LANES)]
            rows = [
                shuffle(builder, rows[row & ~bit], rows[row | bit], [lane + (row & bit) for lane in low])
                for row in range(LANES)
            ]
        for row, vector in enumerate(rows):
            builder.store(vector, at(target, values[3], builder.add(values[4], _I64(row * LANES))), align=1)

    return types.void(source, starts, types.uintp, target, types.uintp), emit


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start fetching the cache line of `array.flat[index]`, which need not exist."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(address_of(context, builder, array, *values), cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), [address, _I32(0), _I32(3), _I32(1)])

    return types.void(array, types.uintp), emit


@intrinsic
def step_if(typing: Any, condition: Any, step: Any) -> Any:
    """Return `step` or zero with no branch, for a condition that nobody could predict."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        chosen = builder.select(values[0], values[1], values[1].type(0))
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return step(types.boolean, step), emit


def _emit_zeros(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return ir.Constant(context.get_value_type(signature.return_type), None)


@intrinsic
def zeros(typing: Any) -> Any:
    """Return a float32 vector of zeros."""
    return FLOATS(), _emit_zeros


@intrinsic
def half_zeros(typing: Any) -> Any:
    """Return eight float32 zeros."""
    return HALF_FLOATS(), _emit_zeros


@intrinsic
def widened(typing: Any, half: Any) -> Any:
    """Return eight floats and then −0.0, which is the one number whose addition the compiler may drop."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return shuffle(builder, values[0], ir.Constant(values[0].type, [-0.0] * HALF_LANES), list(range(LANES)))

    return FLOATS(HALF_FLOATS), emit


@intrinsic
def floats(typing: Any, vector: Any) -> Any:
    """Convert integers to float32."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convert = builder.sitofp if vector.dtype.signed else builder.uitofp
        return convert(values[0], context.get_value_type(signature.return_type))

    return Vector(types.float32, vector.lanes)(vector), emit


@intrinsic
def positive(typing: Any, vector: Any) -> Any:
    """Return the floats with zero in place of each negative one."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        nothing = ir.Constant(values[0].type, None)
        return builder.select(builder.fcmp_ordered(">", values[0], nothing), values[0], nothing)

    return FLOATS(FLOATS), emit


@intrinsic
def filled(typing: Any, number: Any) -> Any:
    """Return a vector of its own type with this number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _spread(builder, values[0], Vector(number).lanes)

    return Vector(number)(number), emit


@intrinsic
def repeated(typing: Any, vector: Any, lane: Any) -> Any:
    """Return one lane in every lane. It is one shuffle if the lane is a constant."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _spread(builder, builder.extract_element(*values), vector.lanes)

    return vector(vector, types.intp), emit


@intrinsic
def where(typing: Any, mask: Any, if_true: Any, if_false: Any) -> Any:
    """Choose lane by lane between two vectors."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(*values)

    return if_true(mask, if_true, if_true), emit


def _math(name: str, vector: Vector = FLOATS) -> Any:
    """Return the code of one of LLVM's functions of vectors."""
    name = f"llvm.{name}.v{vector.lanes}f{vector.dtype.bitwidth}"
    return lambda context, builder, _, values: _call(builder, name, values[0].type, values)


@intrinsic
def multiply_add(typing: Any, first: Any, second: Any, addend: Any) -> Any:
    """Return `first * second + addend`, rounded once or twice as the processor prefers."""
    return first(first, first, first), _math("fmuladd", first)


@intrinsic
def absolute(typing: Any, vector: Any) -> Any:
    """Return the floats without their signs."""
    return FLOATS(FLOATS), _math("fabs")


@intrinsic
def root(typing: Any, vector: Any) -> Any:
    """Return the square roots."""
    return FLOATS(FLOATS), _math("sqrt")


@intrinsic
def load_apart(typing: Any, array: Any, index: Any, stride: Any) -> Any:
    """Return eight numbers that lie `stride` apart."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = ir.Constant(context.get_value_type(signature.return_type), None)
        for lane in range(HALF_LANES):
            place = builder.add(values[1], builder.mul(values[2], _I64(lane)))
            item = builder.load(address_of(context, builder, array, values[0], place, span=1))
            result = builder.insert_element(result, item, _I32(lane))
        return result

    return Vector(array.dtype, HALF_LANES)(array, types.uintp, types.uintp), emit


def _fold(combine: Callable[[Any, Any, Any], Any]) -> Any:
    """Return the code that combines a vector's halves until one lane is left."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        folded, half = values[0], signature.args[0].lanes // 2
        while half:
            parts = (shuffle(builder, folded, folded, list(range(start, start + half))) for start in (0, half))
            folded, half = combine(builder, *parts), half // 2
        return builder.extract_element(folded, _I32(0))

    return emit


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """Return the sum of the lanes."""
    return vector.dtype(vector), _fold(lambda builder, low, high: builder.fadd(low, high))


@intrinsic
def greatest(typing: Any, vector: Any) -> Any:
    """Return the greatest lane."""
    return vector.dtype(vector), _fold(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@intrinsic
def first_lanes(typing: Any, number: Any) -> Any:
    """Return the mask of so many of eight lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = ir.Constant(ir.VectorType(_I64, DOUBLE_LANES), list(range(DOUBLE_LANES)))
        return builder.icmp_unsigned("<", lanes, _spread(builder, values[0], DOUBLE_LANES))

    return Vector(types.boolean, DOUBLE_LANES)(types.uint64), emit


@intrinsic
def power_of_two(typing: Any, vector: Any) -> Any:
    """Return 2ⁿ for doubles that have the integer n in their lowest bits."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = ir.VectorType(_I64, DOUBLE_LANES)
        biased = builder.add(builder.bitcast(values[0], whole), ir.Constant(whole, 1023))
        return builder.bitcast(builder.shl(biased, ir.Constant(whole, 52)), values[0].type)

    return vector(vector), emit


@intrinsic
def first(typing: Any, vector: Any) -> Any:
    """Return the first lane."""
    return vector.dtype(vector), lambda context, builder, _, values: builder.extract_element(values[0], _I32(0))


@intrinsic
def last(typing: Any, vector: Any) -> Any:
    """Return the last lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(values[0], _I32(LANES - 1))

    return vector.dtype(vector), emit


@intrinsic
def count(typing: Any, mask: Any) -> Any:
    """Return how many lanes are true."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.zext(builder.bitcast(values[0], ir.IntType(mask.lanes)), _I64)
        return builder.ctpop(bits)

    return types.uint64(mask), emit


def _define(operation: Callable[[Any, Any], Any], symbol: str) -> None:
    """Give vectors one binary operator."""
    arithmetic = {"+": "fadd", "-": "fsub", "*": "fmul", "&": "and_"}.get(symbol)

    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            first, second = values
            if not isinstance(right, Vector):
                second = _spread(builder, context.cast(builder, second, right, left.dtype), left.lanes)
            if arithmetic:
                return getattr(builder, arithmetic)(first, second)
            if isinstance(left.dtype, types.Float):
                return builder.fcmp_ordered(symbol, first, second)
            return builder.icmp_signed(symbol, first, second)

        return (left if arithmetic else Vector(types.boolean, left.lanes))(left, right), emit

    @overload(operation, jit_options={"_nrt": False, "forceinline": True})
    def _(left, right):  # type: ignore[no-untyped-def]  # Numba compares it with the lambda
        return (lambda left, right: apply(left, right)) if isinstance(left, Vector) else None


for _operation, _symbol in (
    (operator.add, "+"),
    (operator.sub, "-"),
    (operator.mul, "*"),
    (operator.and_, "&"),
    (operator.lt, "<"),
    (operator.le, "<="),
):
    _define(_operation, _symbol)
