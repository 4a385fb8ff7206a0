"""How an edge leaves a shape: by a corner, as where it is hidden, or smoothly, as if it were a longer curve's."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Indices, Records
from mmlvision.compiling import inlined, part
from mmlvision.detection.proposals import AHEAD, LINE
from mmlvision.edges.tolerances import LINK

SMOOTH = 0.788  # the cosine of the most that an edge turns at an exit with no corner,
OUTWARD = 0.0885  # and the sine, away from the shape's middle: an outline that passes behind another turns so


class Exits(NamedTuple):
    """Shares of the ends of a shape's stretches. At the others the edge just stops."""

    smooth: float
    corners: float
    stretches: int


@inlined
def leaves(points: Records, shape: np.record, end: int, way: int) -> tuple[bool, bool]:
    """Whether the edge goes on past the end of a stretch, and whether it does so smoothly."""
    if not 0 <= end + AHEAD * way < len(points):
        return False, False
    behind, here, ahead = points[end - AHEAD * way], points[end], points[end + AHEAD * way]
    ax, ay, bx, by = here.x - behind.x, here.y - behind.y, ahead.x - here.x, ahead.y - here.y
    lengths = math.sqrt((ax * ax + ay * ay) * (bx * bx + by * by))
    side = (shape.kind != LINE) * np.sign(ax * (shape.y - here.y) - ay * (shape.x - here.x))
    linked = bx * bx + by * by < (LINK * AHEAD) ** 2
    joins = (shape.kind != LINE) & (shape.gap == 0) & (ahead.gap != 0)  # a lash or a wire is another thing
    even = (ax * bx + ay * by > SMOOTH * lengths) & (side * (ax * by - ay * bx) > -OUTWARD * lengths)
    return linked, linked & even & (not joins)


@part
def count_exits(points: Records, shape: np.record, members: Indices) -> Exits:
    ends = linked = smooth = opening = 0
    for stop in range(1, len(members) + 1):
        if stop == len(members) or not 0 < members[stop] - members[stop - 1] <= AHEAD:
            first, last, opening = members[opening], members[stop - 1], stop
            for way in range(-1, 2 if last - first >= AHEAD else -1, 2):
                goes_on, smoothly = leaves(points, shape, last if way > 0 else first, way)
                ends, linked, smooth = ends + 1, linked + goes_on, smooth + smoothly
    return Exits(smooth / max(ends, 2), (linked - smooth) / max(ends, 2), ends // 2)


@inlined
def lopsidedness(points: Records, shape: np.record, members: Indices) -> float:
    """How far the middle of an outline's points lies from its centre, in radii, beyond what the border explains."""
    middle = 0j
    for index in range(0, len(members), 2):
        middle += complex(points[members[index]].x - shape.x, points[members[index]].y - shape.y)
    middle *= complex(shape.cos, -shape.sin) * (1 / (len(members) + 1 >> 1))
    return max(math.sqrt((middle.real / shape.a) ** 2 + (middle.imag / shape.b) ** 2) - (1 - shape.in_view), 0.0)


@part
def share_of_turn(points: Records, shape: np.record, members: Indices) -> float:
    """How much of its full turn an outline is seen to make. A flat ellipse's flanks, like any two bows, make little."""
    turn = 0.0
    for index in range(len(members)):
        point = points[members[index]]
        along = point.nx * shape.cos + point.ny * shape.sin
        reach = shape.b**2 + (shape.a**2 - shape.b**2) * along * along  # squared, from the centre to its tangent
        turn += point.length * reach * math.sqrt(reach)
    return turn / (math.tau * (shape.a * shape.b) ** 2 * (1 + (shape.gap != 0)))
