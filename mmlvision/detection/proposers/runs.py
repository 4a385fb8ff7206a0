"""Cuts chains into runs that are each one straight line or one circular arc."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices, Records, Singles
from mmlvision.casts import int64, uint64
from mmlvision.compiling import inlined, kernel, part
from mmlvision.edges.atlas import Edges
from mmlvision.edges.subpixel import Chains
from mmlvision.sets.algebraic import Moments, no_moments, scatter, taubin_circle, with_point
from mmlvision.sets.line import across_error, main_direction

BEND = 0.5  # pixels off the chord at which a clear chain is cut; pieces that belong together are joined again
WOBBLE = 1.0  # pixels that an edge point strays, per unit of the gradient's noise over its strength
LEAST_STRAY = 0.13  # pixels: the grid and the lens leave this much in the clearest edge
MOST_STRAY = 0.55  # pixels rms: a run that strays more is neither line nor arc
TIED = 3.0  # pixels of a chain that blur ties together
LINE_PRICE = 4.0  # nats to state a run that begins where the last one ended
STUB = 10  # pixels: the places of a run no longer than this cannot show that it bends
CLEAR_TURN = 0.5  # the sine between the normals at a run's quarters that noise does not explain
MIN_RUN = 3  # points
MIN_ARC = 5  # points: a circle fits any fewer

# A run holds the points from `first` up to `stop`, which stand for `size` pixels.
# Its scatter and direction are those of its best line.
RUN = np.dtype(
    [
        *((name, np.int32) for name in ("first", "stop", "size", "chain_size")),
        *((name, np.float64) for name in ("x", "y", "xx", "xy", "yy", "dx", "dy", "length")),
        ("turn", np.float32),  # radians from end to end if an arc is the shorter description, else 0
        ("gap", np.float32),  # for the side of a stroke, the way along the normal to the other side; else 0
    ]
)


class Terms(NamedTuple):
    """What a chain's runs are judged by."""

    stray: float  # pixels rms that its points are off by noise alone
    widest: float  # pixels: the largest radius of an arc
    arc_price: float  # nats
    stride: int


@inlined
def moments(points: Floats, first: int, stop: int, origin: int) -> Moments:
    m, x, y = no_moments(), points[origin, 0], points[origin, 1]
    for point in range(uint64(first), uint64(stop)):
        m = with_point(m, points[point, 0] - x, points[point, 1] - y)
    return m


@inlined
def added(a: Moments, b: Moments) -> Moments:
    return Moments(
        a.n + b.n, a.x + b.x, a.y + b.y, a.xx + b.xx, a.xy + b.xy, a.yy + b.yy, a.xz + b.xz, a.yz + b.yz, a.zz + b.zz
    )


@part
def describe(m: Moments, terms: Terms) -> tuple[float, float]:
    """The nats that the points take as a line or as an arc, whichever is less, and the arc's radius or else 0."""
    per_variance, floor = m.n * terms.stride / (2 * TIED), terms.stray**2
    variance = across_error(scatter(m)) / m.n
    price, radius = LINE_PRICE, 0.0
    nats = per_variance * math.log(1 + variance / floor)
    if m.n >= MIN_ARC and nats > terms.arc_price - LINE_PRICE:
        _, _, arc_radius, error = taubin_circle(m)
        arc_nats = per_variance * math.log(1 + error / m.n / floor)
        if arc_radius < terms.widest and arc_nats + terms.arc_price < nats + LINE_PRICE:
            nats, price, radius, variance = arc_nats, terms.arc_price, arc_radius, error / m.n
    return (nats + price if variance < MOST_STRAY**2 + floor else np.inf), radius


@part
def set_line(run: np.record, chains: Chains, m: Moments) -> None:
    """Records the best line of a run, from its moments about its first point. The brighter side is on its left."""
    s, points, first, last = scatter(m), chains.points, run.first, run.stop - 1
    dx, dy = main_direction(s)
    along = (points[last, 0] - points[first, 0]) * dx + (points[last, 1] - points[first, 1]) * dy
    way = math.copysign(1.0, chains.normals[(first + last) // 2, 0] * dy - chains.normals[(first + last) // 2, 1] * dx)
    run.x, run.y, run.xx, run.xy, run.yy = points[first, 0] + s.x, points[first, 1] + s.y, s.xx, s.xy, s.yy
    run.dx, run.dy, run.length = way * dx, way * dy, abs(along)


@inlined
def hidden_turn(normals: Singles, first: int, last: int) -> float:
    """The turn of a run too short for its places to show that it bends, if its normals do; else 0."""
    one, other = first + (last - first) // 4, last - (last - first) // 4
    sine = abs(normals[one, 0] * normals[other, 1] - normals[one, 1] * normals[other, 0])
    return 2 * sine if sine > CLEAR_TURN else 0.0


@inlined
def farthest(points: Floats, first: int, last: int) -> tuple[int, float]:
    """The point that lies farthest from a chord, and its distance. On a loop, that farthest from the start."""
    x, y = points[first, 0], points[first, 1]
    dx, dy = points[last, 0] - x, points[last, 1] - y
    chord, most, where = math.sqrt(dx * dx + dy * dy), 0.0, uint64(first)
    if 2 * chord < last - first and last - first > 1:
        return (first + last) // 2, np.inf
    for point in range(uint64(first + 1), uint64(last)):
        off = abs((points[point, 0] - x) * dy - (points[point, 1] - y) * dx)
        where = point if off > most else where
        most = off if off > most else most
    return int64(where), most / chord


@part
def cut_chain(chains: Chains, start: int, end: int, terms: Terms, corners: Indices, runs: Records) -> int:
    """Cuts one chain at its corners, and joins each piece to the run before it if that shortens the description."""
    points = chains.points
    count, first, begin, depth, corners[0] = 0, start, start, 1, end - 1
    run, nats, radius = no_moments(), 0.0, 0.0
    while True:
        piece, own, own_radius, stop = no_moments(), 0.0, 0.0, end
        if depth:
            corner, off = farthest(points, begin - (begin > start), corners[depth - 1])
            if off > BEND + 2 * (terms.stray - LEAST_STRAY):
                corners[depth], depth = corner, depth + 1
                continue
            depth -= 1
            stop = corners[depth] + 1
            piece = moments(points, begin, stop, first)
            own, own_radius = describe(piece, terms)
            both = added(run, piece)
            joined, joined_radius = describe(both, terms) if run.n else (own, own_radius)
            if joined <= nats + own:
                run, nats, radius, begin = both, joined, joined_radius, stop
                continue
        if run.n >= MIN_RUN:
            record = runs[count]
            record.first, record.stop, record.gap, record.turn = first, begin, 0.0, 0.0
            record.size, record.chain_size = (begin - first) * terms.stride, (end - start) * terms.stride
            set_line(record, chains, run)
            if radius:
                sine = record.length / (2 * radius)
                record.turn = (
                    2 * math.asin(sine) if record.size < 2.2 * radius and sine < 1 else 1.1 * record.size / radius
                )
            elif record.size <= STUB:
                record.turn = hidden_turn(chains.normals, first, begin - 1)
            count += 1
        if not piece.n:
            return count
        run, nats, radius, first, begin = moments(points, begin, stop, begin), own, own_radius, begin, stop


@kernel
def cut_chains(edges: Edges, first: int, stop: int, arc_price: float) -> Records:
    """The runs of some chains, in order."""
    chains = edges.chains
    size = chains.starts[stop] - chains.starts[first]
    runs, corners, count = np.empty(size // MIN_RUN + 1, RUN), np.empty(size + 1, np.int32), 0
    for chain in range(first, stop):
        start, end, strength = chains.starts[chain], chains.starts[chain + 1], 0.0
        for point in range(uint64(start), uint64(end)):
            strength += chains.strengths[point]
        layer, noise = (
            edges.layers[edges.lineage.layers[start]],
            edges.noise.white[edges.lineage.tiles[(start + end) // 2]],
        )
        stray = math.sqrt(LEAST_STRAY**2 + (WOBBLE * noise * (end - start) / strength) ** 2)
        terms = Terms(stray, float(layer.width + layer.height), arc_price, int64(chains.strides[start]))
        count += cut_chain(chains, start, end, terms, corners, runs[count:])
    return runs[:count]
