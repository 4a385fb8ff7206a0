"""Fills lanes with values that lie apart, or at the very end of an array, and puts them back.

The processors' own instructions for gathering are slower than loading a few values for each lane and transposing them.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from mmlvision.lanes import (
    FLOATS,
    INDICES,
    LANES,
    WHOLES,
    WIDTH,
    address,
    built_in,
    operation,
    repeated,
    spread_over_lanes,
)

BYTE = 8  # lanes whose flags look up one row of the next table: for each byte, the places of its set bits and the rest
FLAGGED_FIRST = bytes(bit for byte in range(256) for bit in sorted(range(BYTE), key=lambda bit: ~byte >> bit & 1))
WORD = 4  # bytes of a lane
QUAD = ir.VectorType(WHOLES.element, 4)


def type_for(entry: Any) -> Any:
    return LANES if isinstance(entry, types.Float) else INDICES


def resized(builder: Any, values: Any, target: Any) -> Any:
    """Floats or whole numbers in another width. Narrow whole numbers have no sign."""
    if isinstance(target.element, ir.IntType):
        return (builder.zext if values.type.element.width < target.element.width else builder.trunc)(values, target)
    return (builder.fpext if values.type == FLOATS else builder.fptrunc)(values, target)


def as_lanes(builder: Any, values: Any) -> Any:
    return resized(builder, values, WHOLES if isinstance(values.type.element, ir.IntType) else FLOATS)


def rest_of(context: Any, builder: Any, kinds: Any, array: Any, first: Any) -> tuple[Any, Any, str]:
    """The address of an array's entries from the first on, which of the lanes those fill, and LLVM's name for them."""
    fields, first = (
        context.make_array(kinds[0])(context, builder, array),
        context.cast(builder, first, kinds[1], types.intp),
    )
    entries, left = ir.VectorType(context.get_data_type(kinds[0].dtype), WIDTH), builder.sub(fields.nitems, first)
    mask = builder.icmp_signed("<", WHOLES([*range(WIDTH)]), repeated(builder, builder.trunc(left, WHOLES.element)))
    place = builder.bitcast(builder.gep(fields.data, [first]), entries.as_pointer())
    return place, mask, f"v{WIDTH}{entries.element.intrinsic_name}.p0"


@operation(lambda array, first: type_for(array.dtype))
def load_rest(context: Any, builder: Any, kinds: Any, array: Any, first: Any) -> Any:
    """The entries of a contiguous array from the first on, and zeros past its end."""
    place, mask, name = rest_of(context, builder, kinds, array, first)
    none = place.type.pointee(None)
    return as_lanes(builder, built_in(builder, f"masked.load.{name}", none.type, place, WHOLES.element(1), mask, none))


@operation(types.none)
def store_rest(context: Any, builder: Any, kinds: Any, array: Any, first: Any, lanes: Any) -> Any:
    """Overwrites the entries from the first on, as far as the array goes."""
    place, mask, name = rest_of(context, builder, kinds, array, first)
    values = resized(
        builder, spread_over_lanes(context, builder, kinds[2], lanes, type_for(kinds[0].dtype)), place.type.pointee
    )
    built_in(builder, f"masked.store.{name}", ir.VoidType(), values, place, WHOLES.element(1), mask)
    return context.get_dummy_value()


def addresses(context: Any, builder: Any, kind: Any, array: Any, rows: list[Any], span: int = 1) -> list[Any]:
    """Of some rows of a contiguous array, from each of which `span` entries are used."""
    fields = context.make_array(kind)(context, builder, array)
    for row in rows if context.enable_boundscheck else ():
        cgutils.do_boundscheck(context, builder, row, builder.sub(fields.nitems, row.type(span - 1)))
    return [builder.bitcast(builder.gep(fields.data, [row]), cgutils.voidptr_t) for row in rows]


def fetching(to_write: bool) -> Any:
    @operation(types.none)
    def prefetch(context: Any, builder: Any, kinds: Any, array: Any, index: Any) -> Any:
        """Has an entry of a contiguous array brought into the cache while the work goes on. Any index is safe."""
        fields, to_keep, as_data = context.make_array(kinds[0])(context, builder, array), 3, 1
        place = builder.gep(fields.data, [context.cast(builder, index, kinds[1], types.intp)])
        hints = map(WHOLES.element, (int(to_write), to_keep, as_data))
        built_in(builder, "prefetch.p0", ir.VoidType(), builder.bitcast(place, cgutils.voidptr_t), *hints)
        return context.get_dummy_value()

    return prefetch


prefetch, prefetch_to_write = fetching(False), fetching(True)


def apart(builder: Any, indices: Any) -> list[Any]:
    return [
        builder.zext(builder.extract_element(indices, WHOLES.element(lane)), cgutils.intp_t) for lane in range(WIDTH)
    ]


def at_byte(builder: Any, place: Any, offset: int, entry: Any) -> Any:
    return builder.bitcast(builder.gep(place, [cgutils.intp_t(offset)]), entry.as_pointer())


def transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """Four vectors, with rows and columns swapped in each of their four squares of four by four words."""
    for pairs, words in (((0, 1), (2, 3)), (0, WIDTH, 1, WIDTH + 1)), (((0, 2), (1, 3)), (0, 1, WIDTH, WIDTH + 1)):
        orders = [WHOLES([quad + half + word for quad in range(0, WIDTH, 4) for word in words]) for half in (0, 2)]
        rows = [builder.shuffle_vector(rows[one], rows[other], order) for one, other in pairs for order in orders]
    return rows


def words_at(builder: Any, places: list[Any], offset: int) -> list[Any]:
    """The four words that begin so many bytes from each lane's place."""

    def joined(left: Any, right: Any) -> Any:
        size = 2 * left.type.count
        return builder.shuffle_vector(left, right, ir.VectorType(WHOLES.element, size)([*range(size)]))

    quads = [builder.load(at_byte(builder, place, offset, QUAD), align=1) for place in places]
    return transposed(builder, [joined(joined(*quads[row:8:4]), joined(*quads[row + 8 :: 4])) for row in range(4)])


@operation(lambda array, indices: type_for(array.dtype), count=4)
def fours(context: Any, builder: Any, kinds: Any, array: Any, indices: Any) -> Any:
    """The entries of float32 or int32 at some indices, and the next three after each."""
    words = words_at(builder, addresses(context, builder, kinds[0], array, apart(builder, indices), 4), 0)
    return cgutils.pack_array(
        builder, [builder.bitcast(word, FLOATS) for word in words] if kinds[0].dtype == types.float32 else words
    )


def one_by_one(builder: Any, places: list[Any], offset: int, entry: Any) -> Any:
    values = ir.VectorType(entry, WIDTH)(None)
    for lane, place in enumerate(places):
        loaded = builder.load(at_byte(builder, place, offset, entry), align=1)
        values = builder.insert_element(values, loaded, WHOLES.element(lane))
    return values


@operation(lambda array, indices: type_for(array.dtype))
def entries_at(context: Any, builder: Any, kinds: Any, array: Any, indices: Any) -> Any:
    places = addresses(context, builder, kinds[0], array, apart(builder, indices))
    return as_lanes(builder, one_by_one(builder, places, 0, context.get_data_type(kinds[0].dtype)))


def fields_of(records: Any) -> list[tuple[Any, int]]:
    return [(kind, records.dtype.offset(name)) for name, kind in records.dtype.members]


def quad_of(records: Any, offset: int) -> tuple[int, int]:
    """Where the four words begin that are read with a record's field, and which of them it lies in."""
    first = min(offset // (4 * WORD) * 4 * WORD, records.dtype.size - 4 * WORD)
    return first, (offset - first) // WORD


@operation(lambda records, rows: types.Tuple([type_for(kind) for kind, _ in fields_of(records)]))
def fields_at(context: Any, builder: Any, kinds: Any, records: Any, rows: Any) -> Any:
    """The fields of some records of sixteen bytes or more, in order. Those that nobody uses cost nothing."""
    places, fields = addresses(context, builder, kinds[0], records, apart(builder, rows)), []
    for kind, offset in fields_of(kinds[0]):
        entry, (first, word) = context.get_data_type(kind), quad_of(kinds[0], offset)
        if kind.bitwidth > 8 * WORD:
            values = one_by_one(builder, places, offset, entry)
        else:
            values = builder.lshr(words_at(builder, places, first)[word], WHOLES(offset % WORD * 8))
            values = (builder.bitcast if kind == types.float32 else builder.trunc)(values, ir.VectorType(entry, WIDTH))
        fields.append(as_lanes(builder, values))
    return cgutils.make_anonymous_struct(builder, fields)


@operation(types.none)
def put_fields(context: Any, builder: Any, kinds: Any, records: Any, first: Any, fields: Any) -> Any:
    """Overwrites the records from the first on, as far as the array goes. No field may be wider than a lane."""
    size, words = (
        context.make_array(kinds[0])(context, builder, records).nitems,
        [WHOLES(0)] * (kinds[0].dtype.size // WORD),
    )
    for (kind, offset), own, value in zip(
        fields_of(kinds[0]), kinds[2], cgutils.unpack_tuple(builder, fields), strict=True
    ):
        value = builder.bitcast(spread_over_lanes(context, builder, own, value, type_for(kind)), WHOLES)
        words[offset // WORD] = builder.or_(words[offset // WORD], builder.shl(value, WHOLES(offset % WORD * 8)))
    rows, last = [builder.add(first, first.type(lane)) for lane in range(WIDTH)], builder.sub(size, size.type(1))
    rows = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in rows]
    places, starts = (
        addresses(context, builder, kinds[0], records, rows),
        {quad_of(kinds[0], offset)[0] for _, offset in fields_of(kinds[0])},
    )
    quads = {start: transposed(builder, words[start // WORD :][:4]) for start in sorted(starts)}
    for lane in reversed(range(WIDTH)):  # those past the end go to the last record, before its own
        for start, own in quads.items():
            quad = builder.shuffle_vector(own[lane % 4], own[0], QUAD([*range(lane // 4 * 4, lane // 4 * 4 + 4)]))
            builder.store(quad, at_byte(builder, places[lane], start, QUAD), align=1)
    return context.get_dummy_value()


@operation(lambda *kinds: LANES if LANES in kinds else types.float64, count=2)
def pick(context: Any, builder: Any, kinds: Any, array: Any, pitch: Any, rows: Any, columns: Any) -> Any:
    """The pixels at whole rows and columns, lanes or numbers, of a flat array of float32; and those to their right."""
    both = ir.DoubleType()  # one load takes two
    if kinds[2] != LANES:
        index = builder.add(builder.mul(builder.fptosi(rows, pitch.type), pitch), builder.fptosi(columns, pitch.type))
        (place,) = addresses(context, builder, kinds[0], array, [index], 2)
        pair = builder.load(at_byte(builder, place, 0, ir.VectorType(FLOATS.element, 2)), align=1)
        sides = [builder.fpext(builder.extract_element(pair, WHOLES.element(side)), both) for side in (0, 1)]
        return cgutils.pack_array(builder, sides)
    pitches = repeated(builder, builder.trunc(pitch, WHOLES.element))
    indices = builder.add(builder.mul(builder.fptosi(rows, WHOLES), pitches), builder.fptosi(columns, WHOLES))
    places = addresses(context, builder, kinds[0], array, apart(builder, indices), 2)
    return cgutils.pack_array(builder, unzipped(builder, one_by_one(builder, places, 0, both), FLOATS.element))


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


@operation(types.int64)
def keep(context: Any, builder: Any, kinds: Any, mask: Any, lanes: Any, target: Any, slot: Any) -> Any:
    """Puts the lanes that a mask flags into an array of their type from a slot on, and returns their number.

    The entries after them are spoiled, up to WIDTH in all. LLVM's own instruction for this branches on each lane before
    AVX-512. No branch, as of a slice, may stand between two uses of one mask: the second would go lane by lane.
    """
    place = address(context, builder, kinds[2:], target, slot)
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
