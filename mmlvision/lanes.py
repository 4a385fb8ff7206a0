"""Sixteen float32 values that a kernel computes with at once, as if they were one number.

Numba vectorises a loop only if it is long and plain, and takes long to decide. Arithmetic, comparisons, `abs`,
`math.sqrt`, `log` and `floor` work on lanes, and a number among them counts for each lane. Indices are lanes of int32.
LLVM maps them to the processor's own vectors. `picking.py` fills them with values that lie apart.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16
Lanes = Any  # to a type checker; comparing them gives a mask
FLOATS, WHOLES, FLAGS = (ir.VectorType(lane, WIDTH) for lane in (ir.FloatType(), ir.IntType(32), ir.IntType(1)))


class Vector(types.Type):
    pass


LANES, INDICES, MASK = Vector("lanes"), Vector("indices"), Vector("mask")
FORMS = {LANES: FLOATS, INDICES: WHOLES, MASK: FLAGS}


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, FORMS[kind])


def repeated(builder: Any, value: Any) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, WIDTH)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, WHOLES(None))


def spread_over_lanes(context: Any, builder: Any, kind: Any, value: Any, target: Vector = LANES) -> Any:
    """A number, a mask or indices as the `target` type. A true lane counts as one."""
    if not isinstance(kind, Vector):
        return repeated(builder, context.cast(builder, value, kind, types.float32 if target == LANES else types.int32))
    if kind == MASK != target:
        return builder.select(value, FORMS[target](1), FORMS[target](0))
    return value if kind == target else builder.sitofp(value, FLOATS)


def common_type(*kinds: Any) -> Vector:
    """Indices stay whole among whole numbers."""
    exact = all(kind in (INDICES, MASK) or isinstance(kind, types.Integer | types.Boolean) for kind in kinds)
    return INDICES if exact and INDICES in kinds else LANES


def built_in(builder: Any, name: str, result: Any, *values: Any, **flags: Any) -> Any:
    """Calls one of LLVM's own functions."""
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}"), values, **flags)


def overload_operator(function: Any, emits: dict[Vector, Any], gives: Vector | None = None, operands: int = 2) -> None:
    """`emits` has the instructions for each type. Operands of a type that it lacks become that of its first."""

    def taken(*kinds: Any) -> Vector:
        return common_type(*kinds) if common_type(*kinds) in emits else next(iter(emits))

    def result(*kinds: Any) -> Vector | None:
        others = [kind for kind in kinds if not isinstance(kind, Vector)]
        fits = len(others) < len(kinds) and all(isinstance(kind, types.Number | types.Boolean) for kind in others)
        return gives or taken(*kinds) if fits and (MASK not in emits or {*kinds} == {MASK}) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs, target = zip(signature.args, values, strict=True), taken(*signature.args)
        return emits[target](builder, *(spread_over_lanes(context, builder, *pair, target) for pair in pairs))

    type_callable(function)(lambda _: (lambda a, b: result(a, b)) if operands == 2 else (lambda a: result(a)))
    for kinds in [(Vector, Vector), (Vector, types.Any), (types.Any, Vector)] if operands == 2 else [(Vector,)]:
        lower_builtin(function, *kinds)(lower)


def comparisons(sign: str) -> dict[Vector, Any]:
    return {LANES: lambda b, *both: b.fcmp_ordered(sign, *both), INDICES: lambda b, *both: b.icmp_signed(sign, *both)}


for name in ("add", "sub", "mul"):
    for function in (getattr(operator, name), getattr(operator, f"i{name}")):
        overload_operator(function, {LANES: getattr(ir.IRBuilder, f"f{name}"), INDICES: getattr(ir.IRBuilder, name)})
for function, sign in ((operator.lt, "<"), (operator.gt, ">"), (operator.ge, ">=")):
    overload_operator(function, comparisons(sign), MASK)
overload_operator(operator.truediv, {LANES: ir.IRBuilder.fdiv})
overload_operator(operator.neg, {LANES: ir.IRBuilder.fneg, INDICES: ir.IRBuilder.neg}, operands=1)
overload_operator(operator.rshift, {INDICES: ir.IRBuilder.ashr})
overload_operator(operator.and_, {MASK: ir.IRBuilder.and_})
overload_operator(operator.or_, {MASK: ir.IRBuilder.or_})
overload_operator(operator.invert, {MASK: ir.IRBuilder.not_}, operands=1)
for function, name in ((abs, "fabs"), (math.sqrt, "sqrt"), (math.floor, "floor"), (math.log, "log")):
    overload_operator(
        function, {LANES: lambda b, a, name=name: built_in(b, f"{name}.v{WIDTH}f32", FLOATS, a)}, operands=1
    )


def operation(gives: Any, count: int = 0) -> Callable[[Callable[..., Any]], Any]:
    """Makes a function for kernels of one that emits its instructions. It gets the context, the builder, the types of
    its arguments and then their values. It `gives` a type, or that which a function makes of theirs: one value, or a
    tuple of so many as the `count`."""

    def define(emit: Callable[..., Any]) -> Any:
        def typed(*kinds: Any) -> Any:
            result = gives if isinstance(gives, types.Type) else gives(*kinds)
            result = types.UniTuple(result, count) if count else result
            return result(*kinds), lambda context, builder, signature, values: emit(
                context, builder, signature.args, *values
            )

        forms = [lambda _, a: typed(a), lambda _, a, b: typed(a, b), lambda _, a, b, c: typed(a, b, c)]
        forms.append(lambda _, a, b, c, d: typed(a, b, c, d))
        form = forms[emit.__code__.co_argcount - 4]
        form.__name__ = emit.__name__
        return intrinsic(form)

    return define


def address(context: Any, builder: Any, kinds: Any, array: Any, index: Any) -> Any:
    """That of so many entries of a flat, contiguous array."""
    fields = context.make_array(kinds[0])(context, builder, array)
    index = context.cast(builder, index, kinds[1], types.intp)
    for end in (index, builder.add(index, index.type(WIDTH - 1))) if context.enable_boundscheck else ():
        cgutils.do_boundscheck(context, builder, end, fields.nitems)
    entries = ir.VectorType(context.get_data_type(kinds[0].dtype), WIDTH)
    return builder.bitcast(builder.gep(fields.data, [index]), entries.as_pointer())


@operation(lambda array, index: INDICES if array.dtype == types.int32 else LANES)
def load(context: Any, builder: Any, kinds: Any, array: Any, index: Any) -> Any:
    """The entries from an index on, of float32, int32, uint16 or uint8."""
    entries = builder.load(address(context, builder, kinds, array, index), align=1)
    return entries if entries.type in (FLOATS, WHOLES) else builder.sitofp(builder.zext(entries, WHOLES), FLOATS)


@operation(types.none)
def store(context: Any, builder: Any, kinds: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Overwrites the entries from an index on. Whole numbers are rounded down, and must fit."""
    place, lanes = address(context, builder, kinds, array, index), spread_over_lanes(context, builder, kinds[2], lanes)
    if kinds[0].dtype != types.float32:
        entries = ir.VectorType(context.get_data_type(kinds[0].dtype), WIDTH)
        lanes = builder.trunc(builder.fptosi(lanes, WHOLES), entries)
    builder.store(lanes, place, align=1)
    return context.get_dummy_value()


@operation(LANES)
def filled(context: Any, builder: Any, kinds: Any, number: Any) -> Any:
    return spread_over_lanes(context, builder, kinds[0], number)


@operation(INDICES)
def whole(context: Any, builder: Any, kinds: Any, lanes: Any) -> Any:
    """As `int`, for values that fit."""
    return builder.fptosi(lanes, WHOLES)


@operation(lambda mask, *kinds: common_type(*kinds) if mask == MASK else types.float64)
def where(context: Any, builder: Any, kinds: Any, mask: Any, yes: Any, no: Any) -> Any:
    def converted(kind: Any, value: Any) -> Any:
        if kinds[0] == MASK:
            return spread_over_lanes(context, builder, kind, value, common_type(*kinds[1:]))
        return context.cast(builder, value, kind, types.float64)

    return builder.select(mask, converted(kinds[1], yes), converted(kinds[2], no))


@operation(LANES)
def pair_sums(context: Any, builder: Any, kinds: Any, left: Any, right: Any) -> Any:
    """The sums of each two neighbours, in a row of twice the width."""
    evens, odds = (builder.shuffle_vector(left, right, WHOLES([*range(first, 2 * WIDTH, 2)])) for first in (0, 1))
    return builder.fadd(evens, odds)


@operation(LANES)
def swapped(context: Any, builder: Any, kinds: Any, lanes: Any) -> Any:
    """The first lane and the second change places, and so on."""
    return builder.shuffle_vector(lanes, lanes, WHOLES([slot ^ 1 for slot in range(WIDTH)]))


@operation(LANES)
def clipped(context: Any, builder: Any, kinds: Any, lanes: Any, low: Any, high: Any) -> Any:
    """NaN becomes the low bound."""
    for sign, kind, bound in (">", kinds[1], low), ("<", kinds[2], high):
        bound = spread_over_lanes(context, builder, kind, bound)
        lanes = builder.select(builder.fcmp_ordered(sign, lanes, bound), lanes, bound)
    return lanes


@operation(LANES)
def counting(context: Any, builder: Any, kinds: Any, first: Any) -> Any:
    """A number, one more, and so on."""
    return builder.fadd(FLOATS([*range(WIDTH)]), spread_over_lanes(context, builder, kinds[0], first))


@operation(INDICES)
def rows_from(context: Any, builder: Any, kinds: Any, first: Any, stop: Any) -> Any:
    """The indices from the first on. The last before `stop` stands in for those past it."""
    first, stop = (
        spread_over_lanes(context, builder, *pair, INDICES) for pair in zip(kinds, (first, stop), strict=True)
    )
    rows = builder.add(WHOLES([*range(WIDTH)]), first)
    return built_in(builder, f"smin.v{WIDTH}i32", WHOLES, rows, builder.sub(stop, WHOLES(1)))


@operation(lambda lanes, index: types.int32 if lanes == INDICES else types.float32)
def lane(context: Any, builder: Any, kinds: Any, lanes: Any, index: Any) -> Any:
    return builder.extract_element(lanes, index)


@operation(LANES)
def lanes_at(context: Any, builder: Any, kinds: Any, lanes: Any, indices: Any) -> Any:
    """`lane` for sixteen indices, which LLVM makes one instruction."""
    chosen = FLOATS(None)
    for slot in map(WHOLES.element, range(WIDTH)):
        chosen = builder.insert_element(
            chosen, builder.extract_element(lanes, builder.extract_element(indices, slot)), slot
        )
    return chosen


@operation(LANES)
def rises(context: Any, builder: Any, kinds: Any, lanes: Any) -> Any:
    """The next lane less the one before. The first and the last stand in for their missing neighbours."""
    after, before = [*range(1, WIDTH), WIDTH - 1], [0, *range(WIDTH - 1)]
    return builder.fsub(*(builder.shuffle_vector(lanes, lanes, WHOLES(order)) for order in (after, before)))


@operation(LANES, count=WIDTH + 1)
def windows(context: Any, builder: Any, kinds: Any, left: Any, right: Any) -> Any:
    """Those that begin at each lane of a row of twice the width. A load across two lines of the cache costs more."""
    orders = (WHOLES([*range(first, first + WIDTH)]) for first in range(WIDTH + 1))
    return cgutils.pack_array(builder, [builder.shuffle_vector(left, right, order) for order in orders])


@operation(MASK)
def first_lanes(context: Any, builder: Any, kinds: Any, count: Any) -> Any:
    return builder.fcmp_ordered("<", FLOATS([*range(WIDTH)]), spread_over_lanes(context, builder, kinds[0], count))


@operation(types.int64)
def bits(context: Any, builder: Any, kinds: Any, mask: Any) -> Any:
    """A whole number whose lowest bit is the first lane."""
    return builder.zext(builder.bitcast(mask, ir.IntType(WIDTH)), ir.IntType(64))


@operation(types.int64)
def count_of(context: Any, builder: Any, kinds: Any, mask: Any) -> Any:
    return builder.zext(builder.ctpop(builder.bitcast(mask, ir.IntType(WIDTH))), ir.IntType(64))


@operation(MASK)
def equal(context: Any, builder: Any, kinds: Any, indices: Any, other: Any) -> Any:
    return builder.icmp_signed("==", indices, spread_over_lanes(context, builder, kinds[1], other, INDICES))


@operation(types.int64)
def lowest_bit(context: Any, builder: Any, kinds: Any, number: Any) -> Any:
    """The place of the lowest bit that is set, in a number of 64."""
    return builder.cttz(number, cgutils.false_bit)


@operation(types.float32)
def total(context: Any, builder: Any, kinds: Any, lanes: Any) -> Any:
    single = ir.FloatType()
    return built_in(builder, f"vector.reduce.fadd.v{WIDTH}f32", single, single(0), lanes, fastmath=("reassoc",))


@operation(types.float32)
def least(context: Any, builder: Any, kinds: Any, lanes: Any) -> Any:
    return built_in(builder, f"vector.reduce.fmin.v{WIDTH}f32", ir.FloatType(), lanes, fastmath=("nnan",))


@operation(types.float32)
def most(context: Any, builder: Any, kinds: Any, lanes: Any) -> Any:
    return built_in(builder, f"vector.reduce.fmax.v{WIDTH}f32", ir.FloatType(), lanes, fastmath=("nnan",))
