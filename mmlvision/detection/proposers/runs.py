"""Cuts chains into runs that are each one straight line or one circular arc."""

import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Indices, Records
from mmlvision.casts import float64, int64, uint64
from mmlvision.compiling import inlined, part
from mmlvision.edges.find import Edges
from mmlvision.edges.tolerances import BOLD, LEAST_STRAY
from mmlvision.sets.algebraic import Moments, no_moments, scatter, taubin_circle, with_point
from mmlvision.sets.line import Scatter, across_error, main_direction

BEND = 0.85  # pixels off the chord at which a chain is cut; pieces that belong together are joined again
TIED = 3.0  # pixels of a chain that blur ties together
LINE_PRICE = 4.0  # nats to state a run that begins where the last one ended
DIGITS = 1 << np.finfo(float).nmant
HOOK = 0.5  # the sine by which the normal at the end of a straight run has turned into a corner
NORMAL_LEVER = 5.0  # pixels of a run that tell its direction as well as its middle normal: corners bend the ends
MIN_RUN = 2  # points
MIN_WEAK = 12  # pixels: a shorter run of the finest layer is mostly texture, unless its edge is BOLD
MIN_ARC = 5  # points: a circle fits any fewer

# A run holds the points from `first` up to `stop`, which stand for so many `pixels`.
# Its scatter and direction are those of its best line.
RUN = np.dtype(
    [
        *((name, np.int32) for name in ("first", "stop", "pixels", "layer")),
        *((name, np.float32) for name in ("x", "y", "xx", "xy", "yy", "dx", "dy", "length")),
        ("turn", np.float32),  # radians from end to end if an arc is the shorter description, else 0
        ("gap", np.float32),  # for the side of a stroke, the way along the normal to the other side; else 0
        ("is_texture", np.int32),
    ]
)


class Terms(NamedTuple):
    """What a chain's runs are judged by."""

    widest: float  # pixels: the largest radius of an arc
    arc_price: float  # nats
    stride: int


class Piece(NamedTuple):
    """Some points of a chain, as a line or an arc, whichever is the shorter description."""

    sums: Moments
    nats: float
    radius: float  # 0 for a line
    variance: float


@inlined
def stride_of(length: Any) -> Any:
    """The number of its chain's pixels that a point of some length stands for: one is at most a diagonal."""
    return 1 + (length + 0.5 >= 2)


@part
def moments(points: Records, first: int, stop: int, origin: int) -> Moments:
    m, x, y = no_moments(), float64(points[origin].x), float64(points[origin].y)
    for point in range(uint64(first), uint64(stop)):
        m = with_point(m, points[point].x - x, points[point].y - y)
    return m


@inlined
def added(a: Moments, b: Moments) -> Moments:
    return Moments(
        a.n + b.n, a.x + b.x, a.y + b.y, a.xx + b.xx, a.xy + b.xy, a.yy + b.yy, a.xz + b.xz, a.yz + b.yz, a.zz + b.zz
    )


@inlined
def rough_log(value: float) -> float:
    """Within 0.004, from the number's own exponent and digits. Unlike a call, it overlaps with the work around it."""
    pattern, one = np.float64(value).view(np.int64), np.float64(1).view(np.int64)
    digits = (pattern & (DIGITS - 1)) / DIGITS
    return ((pattern - one) / DIGITS + 0.3466 * digits * (1 - digits)) * math.log(2)


@part
def describe(m: Moments, terms: Terms) -> Piece:
    per_variance, floor = m.n * terms.stride / (2 * TIED), LEAST_STRAY**2
    variance = across_error(scatter(m)) / m.n
    nats, radius = per_variance * rough_log(1 + variance / floor) + LINE_PRICE, 0.0
    if m.n >= MIN_ARC and nats > terms.arc_price:
        _, _, arc_radius, error = taubin_circle(m)
        arc_nats = per_variance * rough_log(1 + error / m.n / floor) + terms.arc_price
        if arc_radius < terms.widest and arc_nats < nats:
            nats, radius, variance = arc_nats, arc_radius, error / m.n
    return Piece(m, nats if variance < BEND**2 else np.inf, radius, variance)


@inlined
def set_line(run: np.record, points: Records, m: Moments, span: range) -> None:
    """Records the best line of a run, from its moments about the first of the points that it spans. The brighter side
    is on its left."""
    s, first, last = scatter(m), points[uint64(span.start)], points[uint64(span.stop - 1)]
    middle, other = points[uint64(run.first + run.stop - 1 >> 1)], points[uint64(run.first + run.stop >> 1)]
    nx, ny = NORMAL_LEVER * (middle.nx + other.nx) / 2, NORMAL_LEVER * (middle.ny + other.ny) / 2
    dx, dy = main_direction(Scatter(s.mass, s.x, s.y, s.xx + ny * ny, s.xy - nx * ny, s.yy + nx * nx))
    way = math.copysign(1.0, middle.nx * dy - middle.ny * dx)
    run.x, run.y, run.xx, run.xy, run.yy = first.x + s.x, first.y + s.y, s.xx, s.xy, s.yy
    run.dx, run.dy, run.length = way * dx, way * dy, abs((last.x - first.x) * dx + (last.y - first.y) * dy)


@inlined
def set_run(run: np.record, points: Records, first: int, piece: Piece, stride: int) -> None:
    """A straight run sheds the ends that have turned into a corner."""
    sums, count = piece.sums, int(piece.sums.n)
    head, tail = points[uint64(first)], points[uint64(first + count - 1)]
    dx, dy = float64(tail.x) - head.x, float64(tail.y) - head.y
    chord = dx * dx + dy * dy
    hooked, hooks = (
        (head.nx * dx + head.ny * dy) ** 2 > HOOK**2 * chord,
        (tail.nx * dx + tail.ny * dy) ** 2 > HOOK**2 * chord,
    )
    shed = (not piece.radius) & (count - hooked - hooks >= MIN_RUN)
    hooked, hooks = hooked & shed, hooks & shed
    run.first, run.stop, run.pixels, run.gap, run.turn = first + hooked, first + count - hooks, count * stride, 0, 0
    n, x, y = sums.n - hooked - hooks, hooks * dx, hooks * dy
    sums = Moments(n, sums.x - x, sums.y - y, sums.xx - x * x, sums.xy - x * y, sums.yy - y * y, 0.0, 0.0, 0.0)
    set_line(run, points, sums, range(first, first + count))
    middle = points[uint64(run.first + run.stop >> 1)]
    run.layer, run.is_texture = head.layer, (run.pixels < MIN_WEAK) & (middle.strength < BOLD) & (not head.layer)
    if piece.radius:  # a shallow arc's chord tells its turn best
        sine, turn = run.length / (2 * piece.radius), count * head.length / piece.radius
        run.turn = 2 * math.asin(sine) if turn < 2 and sine < 1 else turn


@inlined
def farthest(points: Records, first: int, last: int) -> tuple[int, float]:
    """The point that lies farthest from a chord, and its distance. On a loop, that farthest from the start."""
    x, y = points[first].x, points[first].y
    dx, dy = points[last].x - x, points[last].y - y
    chord, most, where = math.sqrt(dx * dx + dy * dy), np.float32(0), uint64(first)
    if 2 * chord < last - first and last - first > 1:
        return (first + last) // 2, np.inf
    for point in range(uint64(first + 1), uint64(last)):
        off = abs((points[point].x - x) * dy - (points[point].y - y) * dx)
        where = point if off > most else where
        most = off if off > most else most
    return int64(where), float64(most / chord)


@part
def cut_chain(points: Records, start: int, end: int, terms: Terms, corners: Indices, runs: Records) -> int:
    """Cuts one chain at its corners, and joins each piece to the run before it if that shortens the description.

    A stretch that bulges in its middle, and is an arc as closely as edges ever are, need not be cut.
    """
    count, first, begin, depth, corners[0] = 0, start, start, 1, end - 1
    run = piece = Piece(no_moments(), 0.0, 0.0, 0.0)
    while True:
        stop = end
        if depth:
            stop = corners[depth - 1] + 1
            corner, off = farthest(points, begin - (begin > start), stop - 1)
            bulges = stop - begin > 2 * MIN_ARC and abs(begin + stop - 2 * corner) < (stop - begin) // 4
            if bulges or not off > BEND:
                piece = describe(moments(points, begin, stop, first), terms)
            if off > BEND and not (bulges and piece.variance < LEAST_STRAY**2):
                corners[depth], depth = corner, depth + 1
                continue
            depth -= 1
            both = describe(added(run.sums, piece.sums), terms) if begin > first else piece
            if both.nats <= run.nats + piece.nats:
                run, begin = both, stop
                continue
        if run.sums.n >= MIN_RUN:
            set_run(runs[count], points, first, run, terms.stride)
            count += 1
        if begin == end:
            return count
        run = Piece(moments(points, begin, stop, begin), piece.nats, piece.radius, piece.variance)
        first, begin = begin, stop


@part
def cut_chains(edges: Edges, starts: Indices, arc_price: float, corners: Indices, runs: Records) -> int:
    """Fills in the runs of some chains, in order, and returns their number."""
    count = 0
    for chain in range(len(starts) - 1):
        point = edges.points[starts[chain]]
        layer = edges.layers[point.layer]
        terms = Terms(float(layer.width + layer.height), arc_price, stride_of(point.length))
        count += cut_chain(edges.points, starts[chain], starts[chain + 1], terms, corners, runs[count:])
    return count
