"""How an edge leaves a shape: by a corner, as where it is hidden, or smoothly, as if it were a longer curve's."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.casts import uint32
from mmlvision.compiling import inlined, part

AHEAD = 3  # points past the end of a shape's stretch, at which its edge is seen to go on
STEP = 3.0  # pixels from one point of a chain to the next, at most
SMOOTH = 0.82  # the cosine of the most that an edge turns there with no corner,
OUTWARD = 0.1  # and the sine, away from the shape's middle: an outline that passes behind another turns so


class Exits(NamedTuple):
    """Shares of the ends of a shape's stretches. At the others the edge just stops."""

    smooth: float
    corners: float


@inlined
def step_between(points: Floats, one: int, other: int) -> tuple[float, float, float]:
    """From one point to another, and the length of that. It is infinite unless they may be of one chain."""
    if not (0 <= one < len(points) and 0 <= other < len(points)):
        return 0.0, 0.0, math.inf
    dx, dy = points[other, 0] - points[one, 0], points[other, 1] - points[one, 1]
    length = math.sqrt(dx * dx + dy * dy)
    return dx, dy, length if length < STEP * AHEAD else math.inf


@part
def count_exits(points: Floats, members: Indices, middle: Floats, stamps: Indices, stamp: int) -> Exits:
    """`stamps` has AHEAD spare entries before and after those of the points, and none is `stamp` yet.

    `middle` is that of an outline. It is empty for a line, which has no outside.
    """
    ends = linked = smooth = 0
    for index in range(len(members)):
        stamps[uint32(members[index]) + AHEAD] = stamp
    for index in range(len(members)):
        point, at = members[index], members[index] + AHEAD
        if (stamps[at - 1] == stamp) == (stamps[at + 1] == stamp):
            continue
        way = 1 if stamps[at - 1] == stamp else -1
        if stamps[at + 2 * way] == stamp or stamps[at + AHEAD * way] == stamp:
            continue
        x, y = points[point, 0], points[point, 1]
        ax, ay, before = step_between(points, point - AHEAD * way, point)
        bx, by, beyond = step_between(points, point, point + AHEAD * way)
        side = np.sign(ax * (middle[1] - y) - ay * (middle[0] - x)) if len(middle) else 0.0
        cosine, inward = (ax * bx + ay * by) / (before * beyond), side * (ax * by - ay * bx) / (before * beyond)
        ends, linked = ends + 1, linked + (beyond < math.inf)
        smooth += stamps[at - AHEAD * way] == stamp and cosine > SMOOTH and inward > -OUTWARD
    return Exits(smooth / max(ends, 2), (linked - smooth) / max(ends, 2))
