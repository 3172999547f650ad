"""Running sums across the lanes of float32 vectors, added in one order on every processor."""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from latentia.core.vector import FLOATS, HALF_FLOATS, HALF_LANES, LANES, Vector, address_of, shuffle

_I64 = ir.IntType(64)


def _addends() -> Iterator[list[int | None]]:
    """Yield, for each of the four stages of a prefix sum, the lane that is added to each lane."""
    for shift in (1, 2):  # within each four lanes, which is cheap where a vector is several registers
        yield [lane - shift if lane % 4 >= shift else None for lane in range(LANES)]
    for shift in (4, 8):  # the sum of the four, and then of the eight, that come before
        yield [lane // shift * shift - 1 if lane & shift else None for lane in range(LANES)]


@intrinsic
def prefix_sum(typing: Any, vector: Any) -> Any:
    """Return the running sums across the lanes, in four shuffles and additions."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums, nothing = values[0], ir.Constant(values[0].type, None)
        for addends in _addends():
            lanes = [lane if other is None else LANES + other for lane, other in enumerate(addends)]
            sums = builder.fadd(sums, shuffle(builder, nothing, sums, lanes))
        return sums

    return FLOATS(FLOATS), emit


@intrinsic
def prefix_sums(typing: Any, array: Any, index: Any, stride: Any) -> Any:
    """Return the `prefix_sum` of eight vectors that lie `stride` apart, transposed: a half vector for each lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def four(row: int, lane: int) -> Any:
            place = builder.add(values[1], builder.add(builder.mul(values[2], _I64(row)), _I64(lane)))
            address = address_of(context, builder, array, values[0], place, 4)
            return builder.load(builder.bitcast(address, ir.VectorType(ir.FloatType(), 4).as_pointer()), align=1)

        sums = []
        for lane in range(0, LANES, 4):  # two squares of four by four are transposed at once
            rows = [shuffle(builder, four(row, lane), four(row + 4, lane), list(range(8))) for row in range(4)]
            for order in [0, 8, 1, 9, 4, 12, 5, 13], [0, 1, 8, 9, 4, 5, 12, 13]:
                orders = order, [at + 2 for at in order]
                rows = [shuffle(builder, rows[at], rows[at + 1], own) for own in orders for at in (0, 2)]
            sums += [rows[at] for at in (0, 2, 1, 3)]
        for addends in _addends():
            sums = [own if at is None else builder.fadd(own, sums[at]) for own, at in zip(sums, addends, strict=True)]
        return context.make_tuple(builder, signature.return_type, sums)

    return types.UniTuple(HALF_FLOATS, LANES)(array, types.uintp, types.uintp), emit


@intrinsic
def half_sums(typing: Any, vector: Any) -> Any:
    """Return the running sums across eight lanes, and as soon as those, the whole sum in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums, nothing = values[0], ir.Constant(values[0].type, None)
        for shift in (1, 2):
            lanes = [HALF_LANES + lane - shift if lane % 4 >= shift else lane for lane in range(HALF_LANES)]
            sums = builder.fadd(sums, shuffle(builder, nothing, sums, lanes))
        fours = shuffle(builder, sums, sums, [3, 3, 3, 3, 7, 7, 7, 7])
        swapped = shuffle(builder, fours, fours, [4, 5, 6, 7, 0, 1, 2, 3])
        sums = builder.fadd(sums, shuffle(builder, nothing, swapped, [0, 1, 2, 3, 12, 13, 14, 15]))
        return context.make_tuple(builder, signature.return_type, [sums, builder.fadd(fours, swapped)])

    return types.UniTuple(HALF_FLOATS, 2)(HALF_FLOATS), emit


@intrinsic
def count_up_to(typing: Any, vectors: Any, limits: Any) -> Any:
    """Return, lane by lane, how many of a tuple of half vectors are at most the limit."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = context.get_value_type(signature.return_type)
        found = ir.Constant(kind, None)
        for own in cgutils.unpack_tuple(builder, values[0]):
            found = builder.sub(found, builder.sext(builder.fcmp_ordered("<=", own, values[1]), kind))
        return found

    return Vector(types.uint32, HALF_LANES)(vectors, HALF_FLOATS), emit
