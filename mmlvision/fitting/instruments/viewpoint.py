"""Where a depth camera or a scanner stood, if the rows are still in the order of its beams.

Where a beam slips off a near thing onto a far one, two rows that follow each other lie on almost one ray.
"""

import math

import numpy as np

from mmlvision.arrays import TINY, Floats, Indices
from mmlvision.casts import uint32
from mmlvision.compiling import inlined, part, step
from mmlvision.fitting.scene import thin_out
from mmlvision.sets.vectors import Vector, dot, plus, point_at, unit

JUMP = 12.0  # times as long as the steps before and after it; the beam turns up to so many times less in one
RUN = 12  # rows before and after a jump, over which the beam's way is read
JUMPS = 12, 128  # the fewest that can show a place, and the most that are looked at
UNKNOWN = math.nan, math.nan, math.nan


@inlined
def way(points: Floats, start: int, end: int) -> Vector:
    return plus(point_at(points, end), -1.0, point_at(points, start))


@inlined
def beam(points: Floats, row: int, place: Vector) -> Vector:
    return unit(plus(point_at(points, uint32(row)), -1.0, place))


@inlined
def turn(one: Vector, other: Vector) -> float:
    """About the squared angle between two beams."""
    chord = plus(one, -1.0, other)
    return dot(chord, chord) + TINY


@part
def crossing(points: Floats, one: int, other: int) -> Vector:
    """The place on the line of one jump that is nearest to the line of another."""
    u, v, apart = unit(way(points, one, one + 1)), unit(way(points, other, other + 1)), way(points, one, other)
    return plus(point_at(points, one), (dot(apart, u) - dot(u, v) * dot(apart, v)) / (1 - dot(u, v) ** 2), u)


@part
def evidence_for(points: Floats, jumps: Indices, place: Vector) -> float:
    """The nats that the jumps save if the beam hardly turns in them, and then goes on the way that it came."""
    nats = 0.0
    for row in jumps:
        earlier, own = beam(points, row - RUN, place), beam(points, row, place)
        before, across = turn(earlier, own), turn(own, beam(points, row + 1, place))
        if across < before < turn(earlier, beam(points, row + RUN, place)):
            nats += math.log(min(before / across, JUMP**2)) / 2
    return nats


@step
def find_viewpoint(points: Floats) -> Vector:
    """The place that the jumps point at, if stating it saves a nat for every other one, and a dozen more."""
    rows, count, before, own = np.empty(len(points), np.int32), 0, np.inf, np.inf
    for row in range(RUN, len(points) - RUN):
        after = dot(way(points, row + 1, row + 2), way(points, row + 1, row + 2))
        rows[count], count = row, count + (own > JUMP**2 * max(before, after))
        before, own = own, after
    jumps = rows[: thin_out(rows[:count], JUMPS[1], rows)]
    few = rows[len(jumps) : len(jumps) + thin_out(jumps, JUMPS[0], rows[len(jumps) :])]
    best, most = UNKNOWN, len(jumps) / 2 + JUMPS[0]
    for trial in range(len(jumps) if len(jumps) > JUMPS[0] else 0):
        place = crossing(points, jumps[trial], jumps[int(len(jumps) * (trial * math.e % 1))])
        hopeful = evidence_for(points, few, place) > len(few) / 4  # most trials end here
        nats = evidence_for(points, jumps, place) if hopeful else 0.0
        if nats > most:
            best, most = place, nats
    return best
