"""Sixteen float32 values that a kernel computes with at once, as if they were one number.

Numba vectorises a loop only if it is long and plain, and takes long to decide. Arithmetic, comparisons, `abs`,
`math.sqrt` and `math.floor` work on lanes, and a number among them counts for each lane. LLVM maps them to the
processor's own vectors.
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
BYTE = 8  # lanes whose flags look up one row of the next table: for each byte, the places of its set bits and the rest
FLAGGED_FIRST = bytes(bit for byte in range(256) for bit in sorted(range(BYTE), key=lambda bit: ~byte >> bit & 1))
Lanes = Any  # to a type checker; comparing them gives a mask
FLOATS, WHOLES, FLAGS = (ir.VectorType(lane, WIDTH) for lane in (ir.FloatType(), ir.IntType(32), ir.IntType(1)))


class Vector(types.Type):
    pass


LANES, MASK = Vector("lanes"), Vector("mask")


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, FLOATS if kind == LANES else FLAGS)


def repeated(builder: Any, value: Any) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, WIDTH)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, WHOLES(None))


def spread_over_lanes(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, Vector):
        return value
    return repeated(builder, context.cast(builder, value, kind, types.float32))


def built_in(builder: Any, name: str, result: Any, *values: Any, **flags: Any) -> Any:
    """Calls one of LLVM's own functions."""
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}"), values, **flags)


def overload_operator(function: Any, takes: Vector, gives: Vector, emit: Callable[..., Any], operands: int = 2) -> None:
    def result(*kinds: Any) -> Vector | None:
        fits = takes in kinds and all(kind == takes or isinstance(kind, types.Number) for kind in kinds)
        return gives if fits else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(signature.args, values, strict=True)
        return emit(builder, *(spread_over_lanes(context, builder, *pair) for pair in pairs))

    type_callable(function)(lambda _: (lambda a, b: result(a, b)) if operands == 2 else (lambda a: result(a)))
    for kinds in [(Vector, Vector), (Vector, types.Number), (types.Number, Vector)] if operands == 2 else [(Vector,)]:
        lower_builtin(function, *kinds)(lower)


for name, instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    for function in (getattr(operator, name), getattr(operator, f"i{name}")):
        overload_operator(function, LANES, LANES, getattr(ir.IRBuilder, instruction))
for function, sign in ((operator.lt, "<"), (operator.gt, ">"), (operator.ge, ">=")):
    overload_operator(function, LANES, MASK, lambda builder, a, b, sign=sign: builder.fcmp_ordered(sign, a, b))
overload_operator(operator.and_, MASK, MASK, ir.IRBuilder.and_)
for function, name in ((abs, "fabs"), (math.sqrt, "sqrt"), (math.floor, "floor")):
    overload_operator(function, LANES, LANES, lambda b, a, name=name: built_in(b, f"{name}.v{WIDTH}f32", FLOATS, a), 1)


def operation(gives: Any, count: int = 0) -> Callable[[Callable[..., Any]], Any]:
    """Makes a function for kernels of one that emits its instructions. It gets the context, the builder, the types of
    its arguments and then their values. If it `gives` None, it gives lanes where it takes any, and else a number:
    one, or a tuple of so many as the `count`."""

    def define(emit: Callable[..., Any]) -> Any:
        def typed(*kinds: Any) -> Any:
            result = gives or (LANES if any(isinstance(kind, Vector) for kind in kinds) else types.float64)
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


@operation(LANES)
def load(context: Any, builder: Any, kinds: Any, array: Any, index: Any) -> Any:
    """The entries from an index on, of float32, uint16 or uint8."""
    entries = builder.load(address(context, builder, kinds, array, index), align=1)
    return entries if entries.type == FLOATS else builder.sitofp(builder.zext(entries, WHOLES), FLOATS)


@operation(None, count=2)
def pick(context: Any, builder: Any, kinds: Any, array: Any, pitch: Any, rows: Any, columns: Any) -> Any:
    """The pixels at whole rows and columns, lanes or numbers, of a flat array of float32; and those to their right."""
    fields, both = context.make_array(kinds[0])(context, builder, array), ir.DoubleType()  # one load takes two

    def pixels(index: Any) -> Any:
        for end in (index, builder.add(index, index.type(1))) if context.enable_boundscheck else ():
            cgutils.do_boundscheck(context, builder, end, fields.nitems)
        return builder.load(builder.bitcast(builder.gep(fields.data, [index]), both.as_pointer()), align=1)

    if kinds[2] != LANES:
        row, column = builder.fptosi(rows, pitch.type), builder.fptosi(columns, pitch.type)
        pair = builder.bitcast(pixels(builder.add(builder.mul(row, pitch), column)), ir.VectorType(FLOATS.element, 2))
        sides = [builder.fpext(builder.extract_element(pair, WHOLES.element(side)), both) for side in (0, 1)]
        return cgutils.pack_array(builder, sides)
    pitches, picked = repeated(builder, builder.trunc(pitch, WHOLES.element)), ir.VectorType(both, WIDTH)(None)
    indices = builder.add(builder.mul(builder.fptosi(rows, WHOLES), pitches), builder.fptosi(columns, WHOLES))
    for slot in map(WHOLES.element, range(WIDTH)):
        index = builder.zext(builder.extract_element(indices, slot), pitch.type)
        picked = builder.insert_element(picked, pixels(index), slot)
    return cgutils.pack_array(builder, unzipped(builder, picked, FLOATS.element))


def unzipped(builder: Any, pairs: Any, entry: Any) -> list[Any]:
    """The first and the second entries of each lane."""
    both = builder.bitcast(pairs, ir.VectorType(entry, 2 * WIDTH))
    return [builder.shuffle_vector(both, both, WHOLES([*range(side, 2 * WIDTH, 2)])) for side in (0, 1)]


@operation(LANES, count=2)
def pick_pairs(context: Any, builder: Any, kinds: Any, picture: Any, origin: Any, rows: Any, columns: Any) -> Any:
    """The pixels of any real type and layout, so many rows and columns from an origin; and those to their right.

    The origin is a row, a column and a level, which is taken off before the pixels lose digits.
    """
    fields, kind = context.make_array(kinds[0])(context, builder, picture), kinds[0].dtype
    *corner, level = cgutils.unpack_tuple(builder, origin)
    wide, entry = ir.VectorType(ir.IntType(64), WIDTH), context.get_data_type(kind)
    start, offsets = builder.bitcast(fields.data, cgutils.voidptr_t), wide(None)
    for axis, (first, steps) in enumerate(zip(corner, (rows, columns), strict=True)):
        stride, steps = builder.extract_value(fields.strides, axis), builder.sext(builder.fptosi(steps, WHOLES), wide)
        start = builder.gep(start, [builder.mul(first, stride)])
        offsets = builder.add(offsets, builder.mul(steps, repeated(builder, stride)))
        for slot in map(WHOLES.element, range(WIDTH * bool(context.enable_boundscheck))):
            index, size = (
                builder.add(first, builder.extract_element(steps, slot)),
                builder.extract_value(fields.shape, axis),
            )
            cgutils.do_boundscheck(context, builder, index, builder.sub(size, size.type(axis)))

    def picked(first: Any, unit: Any) -> Any:
        """Narrow units are packed into words first, which leaves the vector units less to do."""
        word = ir.IntType(64) if isinstance(unit, ir.IntType) else unit
        each = word.width // unit.width if word != unit else 1
        words, packed = ir.VectorType(word, WIDTH // each)(None), None
        for slot in range(WIDTH):
            place = builder.gep(first, [builder.extract_element(offsets, WHOLES.element(slot))])
            loaded = builder.zext(builder.load(builder.bitcast(place, unit.as_pointer()), align=1), word)
            packed = builder.or_(packed, builder.shl(loaded, word(slot % each * unit.width))) if slot % each else loaded
            words = builder.insert_element(words, packed, WHOLES.element(slot // each))
        return builder.bitcast(words, ir.VectorType(unit, WIDTH))

    def converted(pixels: Any) -> Any:
        exact = types.float32 if kind.bitwidth <= 16 or kind == types.float32 else types.float64
        if isinstance(kind, types.Integer):
            convert = builder.uitofp if kind in types.unsigned_domain else builder.sitofp
            pixels = convert(pixels, ir.VectorType(context.get_data_type(exact), WIDTH))
        pixels = builder.fsub(pixels, repeated(builder, context.cast(builder, level, types.float64, exact)))
        return pixels if exact == types.float32 else builder.fptrunc(pixels, FLOATS)

    if kinds[0].layout == "C" and kind.bitwidth <= 32:  # one load takes both
        sides = unzipped(builder, picked(start, ir.IntType(2 * kind.bitwidth)), entry)
    else:
        sides = [picked(start, entry), picked(builder.gep(start, [stride]), entry)]
    return cgutils.pack_array(builder, [*map(converted, sides)])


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


@operation(None)
def where(context: Any, builder: Any, kinds: Any, mask: Any, yes: Any, no: Any) -> Any:
    def converted(kind: Any, value: Any) -> Any:
        if kinds[0] == MASK:
            return spread_over_lanes(context, builder, kind, value)
        return context.cast(builder, value, kind, types.float64)

    return builder.select(mask, converted(kinds[1], yes), converted(kinds[2], no))


@operation(LANES)
def pair_sums(context: Any, builder: Any, kinds: Any, left: Any, right: Any) -> Any:
    """The sums of each two neighbours, in a row of twice the width."""
    evens, odds = (builder.shuffle_vector(left, right, WHOLES([*range(first, 2 * WIDTH, 2)])) for first in (0, 1))
    return builder.fadd(evens, odds)


@operation(LANES)
def counting(context: Any, builder: Any, kinds: Any, first: Any) -> Any:
    """A number, one more, and so on."""
    return builder.fadd(FLOATS([*range(WIDTH)]), spread_over_lanes(context, builder, kinds[0], first))


@operation(types.float32)
def lane(context: Any, builder: Any, kinds: Any, lanes: Any, index: Any) -> Any:
    return builder.extract_element(lanes, index)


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
def bit_count(context: Any, builder: Any, kinds: Any, number: Any) -> Any:
    return builder.ctpop(number)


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


@operation(types.int64)
def keep(context: Any, builder: Any, kinds: Any, mask: Any, lanes: Any, target: Any) -> Any:
    """Puts the lanes that a mask flags at the front of an array of float32, and returns their number. The entries
    after them are spoiled, up to WIDTH in all. LLVM's own instruction for this branches on each lane before AVX-512."""
    place = address(context, builder, (kinds[2], types.intp), target, context.get_constant(types.intp, 0))
    place, flags = builder.bitcast(place, FLOATS.element.as_pointer()), builder.bitcast(mask, ir.IntType(WIDTH))
    orders = context.insert_unique_const(builder.module, ".orders", cgutils.make_bytearray(FLAGGED_FIRST))
    orders, count = builder.bitcast(orders, ir.VectorType(ir.IntType(8), BYTE).as_pointer()), cgutils.intp_t(0)
    for first in range(0, WIDTH, BYTE):
        own = builder.zext(builder.trunc(builder.lshr(flags, flags.type(first)), ir.IntType(BYTE)), count.type)
        order = builder.zext(builder.load(builder.gep(orders, [own]), align=1), ir.VectorType(WHOLES.element, BYTE))
        source = builder.shuffle_vector(lanes, lanes, order.type([*range(first, first + BYTE)]))
        sorted_lanes = source
        for slot in map(WHOLES.element, range(BYTE)):  # LLVM makes one permutation of these
            chosen = builder.extract_element(source, builder.extract_element(order, slot))
            sorted_lanes = builder.insert_element(sorted_lanes, chosen, slot)
        builder.store(sorted_lanes, builder.bitcast(builder.gep(place, [count]), source.type.as_pointer()), align=1)
        count = builder.add(count, builder.ctpop(own))
    return count
