"""Proposes the sides of polygons: each segment in either direction, and the chains of segments that continue it."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices
from mmlvision.casts import uint64
from mmlvision.compiling import inlined, kernel, part
from mmlvision.ranking import first_from
from mmlvision.sets.line import Scatter, across_error, main_direction

SLACK = 3.0  # pixels by which blur and noise move a segment's end
WARP = 0.02  # share of its length by which a side may stray from straight, as paper does
KINK = math.cos(math.radians(20))  # the least cosine between a side and a piece of it
BRIDGE = 2.0  # of the longer piece: the longest gap in a side
SHOWN = 0.7  # of that gap: the least that its pieces show
PETTY = 1 / 40  # of the longer piece: a shorter one neither continues it nor meets it
JOININGS = 16  # rounds, in each of which a side may double
BAND = 64  # pixels: the height of the bands in which sides are filed,
SHORT = 16.0  # and the length below which they share the first octave
SIDE = np.dtype(
    [
        *((name, float, 2) for name in ("start", "end", "direction", "middle")),
        ("length", float),
        ("seen", float),  # the length of its segments,
        ("lighter", float),  # of those that are lighter on the right,
        ("darker", float),  # and of those that are darker there. The rest are strokes
        ("ink", float),  # the sum of their lengths times their contrasts
        ("spread", float, 3),  # their second moments about the middle: xx, xy, yy
        ("parts", np.int64, 2),  # the two sides that it joins; or its segment, and -1
    ]
)
Sides = np.ndarray


class Starts(NamedTuple):
    """Some sides, to find those that have one end near a place: by octave of length, then by band of y, then by x."""

    rows: Indices  # in the order of x alone
    filed: Indices  # the side in each slot
    bands: int
    firsts: Indices  # the first slot of each octave's each band, and then the number of slots
    xs: Floats
    ys: Floats
    lengths: Floats
    dxs: Floats
    dys: Floats


def single_sides(ends: Floats, contrasts: Floats, strokes: Flags) -> Sides:
    """Segments (k, 2, 2) forward, then backward."""
    sides, signs = np.zeros(2 * len(ends), SIDE), np.append(contrasts * ~strokes, -contrasts * ~strokes)
    sides["start"], sides["end"] = np.vstack([ends, ends[:, ::-1]]).swapaxes(0, 1)
    steps = sides["end"] - sides["start"]
    sides["length"] = sides["seen"] = lengths = np.hypot(*steps.T)
    sides["direction"], sides["middle"] = steps / lengths[:, None], sides["start"] + steps / 2
    sides["lighter"], sides["darker"] = lengths * (signs > 0), lengths * (signs < 0)
    sides["ink"] = lengths * np.tile(abs(contrasts), 2)
    sides["spread"] = steps[:, [0, 0, 1]] * steps[:, [0, 1, 1]] * (lengths[:, None] / 12)
    sides["parts"] = np.column_stack([np.arange(len(sides)), np.full(len(sides), -1)])
    return sides


def sorted_by(sides: Sides, rows: Indices, end: str) -> Starts:
    rows = rows[sides[end][rows, 0].argsort()]
    places, lengths = sides[end][rows], sides["length"][rows]
    bands, octaves = (places[:, 1].clip(0) / BAND).astype(int), np.frexp(lengths / SHORT)[1].clip(0)
    count = int(bands.max(initial=0)) + 1
    files = octaves * count + bands
    sizes = np.bincount(files, minlength=count * (octaves.max(initial=0) + 1))
    order = files.astype(np.min_scalar_type(len(sizes))).argsort(kind="stable")  # small integers sort in one pass
    (xs, ys), (dxs, dys) = places[order].T.copy(), sides["direction"][rows[order]].T.copy()
    return Starts(rows, rows[order], count, np.append(0, sizes.cumsum()), xs, ys, lengths[order], dxs, dys)


@inlined
def cross(ax: float, ay: float, bx: float, by: float) -> float:
    return ax * by - ay * bx


class Wanted(NamedTuple):
    """Sides that are no longer than `length`, have an end within `reach` of a place, and point about one way."""

    x: float
    y: float
    length: float
    reach: float
    dx: float
    dy: float
    cosine: float  # the least
    aside: float  # how far from the place, at right angles to that way, the end may lie,
    ahead: float  # and how far along it, in lengths of its own side


@inlined
def is_wanted(others: Starts, slot: int, wanted: Wanted) -> bool:
    x, y, length, reach, dx, dy, cosine, aside, ahead = wanted
    u, v, size = others.xs[slot] - x, others.ys[slot] - y, others.lengths[slot]
    fits = (abs(v) < reach) & (PETTY * length < size) & (size <= length) & (abs(u * dy - v * dx) < aside)
    fits &= abs(u * dx + v * dy) < ahead * size + 2 * SLACK
    return fits & (others.dxs[slot] * dx + others.dys[slot] * dy > cosine)


@part
def list_near(others: Starts, wanted: Wanted, near: Indices) -> int:
    """Returns their number. Each octave is searched in a box of its own."""
    (x, y, length, reach, dx, dy, _, aside, ahead), count, longest = wanted, 0, SHORT / 2
    for octave in range(0, len(others.firsts) - 1, others.bands):
        longest *= 2
        if longest < PETTY * length or (octave and longest > 2 * length):
            continue
        along, across = min(ahead * longest + 2 * SLACK, 2 * reach), min(aside, 2 * reach)
        wide, high = min(along * abs(dx) + across * abs(dy), reach), min(along * abs(dy) + across * abs(dx), reach)
        for band in range(int(max(y - high, 0.0) / BAND), min(int(max(y + high, 0.0) / BAND) + 1, others.bands)):
            stop = others.firsts[octave + band + 1]
            slot = first_from(others.xs, x - wide, others.firsts[octave + band], stop)
            while slot < stop and others.xs[uint64(slot)] < x + wide:
                near[uint64(count)] = others.filed[uint64(slot)]
                count, slot = count + is_wanted(others, uint64(slot), wanted), slot + 1
    return count


@part
def union_of(sides: Sides, first: int, second: int) -> Scatter:
    one, other = sides[first], sides[second]
    mass, dx, dy = one.seen + other.seen, other.middle[0] - one.middle[0], other.middle[1] - one.middle[1]
    share, lever = other.seen / mass, one.seen * other.seen / mass
    xx, xy = one.spread[0] + other.spread[0] + lever * dx * dx, one.spread[1] + other.spread[1] + lever * dx * dy
    yy = one.spread[2] + other.spread[2] + lever * dy * dy
    return Scatter(mass, one.middle[0] + share * dx, one.middle[1] + share * dy, xx, xy, yy)


@part
def joining_cost(sides: Sides, first: int, second: int) -> float:
    """How badly the second continues the first, from 0 up; infinite if it does not."""
    one, other = sides[first], sides[second]
    if one.direction[0] * other.direction[0] + one.direction[1] * other.direction[1] < KINK:
        return np.inf
    longer, shorter = max(one.length, other.length), min(one.length, other.length)
    dx, dy = one.direction if one.length > other.length else other.direction
    x, y, union = other.start[0] - one.end[0], other.start[1] - one.end[1], union_of(sides, first, second)
    gap, step = x * dx + y * dy, abs(cross(x, y, dx, dy)) / (SLACK / 2 + WARP * (shorter + math.hypot(x, y)))
    warp = math.sqrt(abs(across_error(union)) / union.mass) / (SLACK / 6 + WARP / 2 * (longer + shorter + gap))
    if not (-shorter / 2 < gap < BRIDGE * longer and step < 1 and warp < 1 and union.mass > SHOWN * gap):
        return np.inf
    unlike = (one.lighter - one.darker) * (other.lighter - other.darker) < 0
    return (abs(gap) + SLACK * (1 + step)) / shorter + warp + unlike


@part
def fill_union(sides: Sides, first: int, second: int, row: int) -> None:
    one, other, side, union = sides[first], sides[second], sides[row], union_of(sides, first, second)
    dx, dy = main_direction(union)
    sign = math.copysign(1.0, dx * one.direction[0] + dy * one.direction[1])
    side.direction[0], side.direction[1], side.middle[0], side.middle[1] = sign * dx, sign * dy, union.x, union.y
    side.spread[0], side.spread[1], side.spread[2] = union.xx, union.xy, union.yy
    side.start[0], side.start[1], side.end[0], side.end[1] = one.start[0], one.start[1], other.end[0], other.end[1]
    side.length = math.hypot(side.end[0] - side.start[0], side.end[1] - side.start[1])
    side.seen, side.lighter, side.darker = union.mass, one.lighter + other.lighter, one.darker + other.darker
    side.ink, side.parts[0], side.parts[1] = one.ink + other.ink, first, second


@kernel
def join_neighbours(sides: Sides, count: int, starts: Starts, ends: Starts, hopeful: Flags) -> tuple[int, Indices]:
    """Adds a side for each two that are each other's best continuation. Returns the new count, and the open sides."""
    costs, partners = np.full((2, count), np.inf), np.full((2, count), -1)
    near, left, size = np.empty(len(starts.rows) + 1, np.int64), np.empty(len(starts.rows), np.int64), 0
    closest, apart = np.full((2, count), -1), np.full((2, count), np.inf)
    for row in starts.rows:
        length, (dx, dy) = sides[row].length, sides[row].direction
        for backward in range(2 * hopeful[row]):
            others, (x, y) = (ends, sides[row].start) if backward else (starts, sides[row].end)
            aside = SLACK + (1 + BRIDGE) * WARP * length
            wanted = Wanted(x, y, length, BRIDGE * length + SLACK, dx, dy, KINK, aside, np.inf)
            for other in near[: list_near(others, wanted, near)]:
                first, second = (other, row) if backward else (row, other)
                cost, (u, v) = joining_cost(sides, first, second), sides[other].end if backward else sides[other].start
                if other != row and abs(u - x) + abs(v - y) < apart[backward, row]:
                    closest[backward, row], apart[backward, row] = other, abs(u - x) + abs(v - y)
                if cost < costs[0, first]:
                    costs[0, first], partners[0, first] = cost, second
                if cost < costs[1, second]:
                    costs[1, second], partners[1, second] = cost, first
    taken = np.zeros(count, np.bool_)
    for first in starts.rows:  # of two joints on one side, the better is made first
        second = partners[0, first]
        mutual = second >= 0 and partners[1, second] == first and not (taken[first] or taken[second])
        if mutual and costs[0, first] <= 2 * min(costs[1, first], costs[0, second]):
            fill_union(sides, first, second, count)
            taken[first], taken[second], left[size], size, count = True, True, count, size + 1, count + 1
    for row in starts.rows:
        hopeful[row] = partners[0, row] >= 0 or partners[1, row] >= 0
        for way in range(2):  # a piece that is too short to be joined yet may be growing
            hopeful[row] |= closest[way, row] >= 0 and partners[way, closest[way, row]] >= 0
        if not taken[row]:
            left[size], size = row, size + 1
    return count, left[:size]


def propose_sides(ends: Floats, contrasts: Floats, strokes: Flags) -> Sides:
    """The pieces stay beside their unions: the sides of tiles in a row continue each other too."""
    singles = single_sides(ends, contrasts, strokes)
    sides, count = np.concatenate([singles, singles]), len(singles)
    rows: Indices = np.arange(count)
    hopeful = np.ones(len(sides), bool)  # a side that can expect no partner does not look again
    for _ in range(JOININGS):
        before = count
        count, rows = join_neighbours(
            sides, count, sorted_by(sides, rows, "start"), sorted_by(sides, rows, "end"), hopeful
        )
        if count == before:
            break
    return sides[:count]
