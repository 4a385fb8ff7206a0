"""Grows a circle or an ellipse: gather the edge points along it, fit them, and repeat."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.casts import float64, uint32, uint64
from mmlvision.compiling import inlined, part
from mmlvision.detection.proposers.grid import CELL, Grid, cell, stretch
from mmlvision.edges.subpixel import Chains
from mmlvision.sets.algebraic import Oval, fit_circle, fit_ellipse
from mmlvision.sets.ellipse import perimeter

BAND = 0.9  # pixels to each side of a small outline in which its points lie
BAND_SHARE = 0.06  # of the semi-minor axis, besides: real outlines are not quite round
LUMPY = 20.0  # pixels of that axis: a wider band would take in the next edge
FAR_SHARE = 0.001  # the share that still counts beyond it
MAX_SINE = 0.35  # of the angle between a point's normal and the outline's
LEAST_AXIS = 1.2  # pixels: blur leaves no smaller outline
FLATTEST = 0.07  # axis ratio: a flatter ellipse is a bar with two straight sides
REACH = 6.0  # times the spread of its points, beyond which a semi-axis is a guess
MAX_GROWTHS = 6
WHOLE = 0.85  # share of an outline, in worth, beyond which there is nothing left to find
LEAST_GAIN = 0.05  # share of its worth that an outline must gain to be grown again
SNUG = 0.95  # worth per length at which another fit could gain nothing
PIXEL_STEP = 1.11  # the distance between the pixels of a chain, averaged over all directions


class Box(NamedTuple):
    """The cells of the grid that one layer covers, ends included."""

    left: int
    top: int
    right: int
    bottom: int


class Scene(NamedTuple):
    """What outlines are grown on, with room to work."""

    chains: Chains
    grid: Grid
    box: Box
    members: Indices  # the points last gathered
    system: Floats  # (6, 6)


class Grown(NamedTuple):
    oval: Oval
    worth: float  # pixels of outline, each counted by how closely it fits
    length: float  # pixels of outline near enough to count at all
    points: int


@inlined
def band(oval: Oval) -> float:
    return BAND + BAND_SHARE * (oval.b if oval.b < LUMPY else LUMPY) + FAR_SHARE * oval.b


@inlined
def deviation(oval: Oval, x: float, y: float, nx: float, ny: float) -> tuple[float, float]:
    """A point's squared distance from the outline, to first order, and the squared sine of its normal's turn."""
    x, y = x - oval.x, y - oval.y
    u, v = (x * oval.cos + y * oval.sin) / oval.a, (y * oval.cos - x * oval.sin) / oval.b
    gu, gv, level = u / oval.a, v / oval.b, math.sqrt(u * u + v * v)
    cross = (gu * oval.cos - gv * oval.sin) * ny - (gu * oval.sin + gv * oval.cos) * nx
    inverse = 1 / (gu * gu + gv * gv)
    return ((level - 1) * level) ** 2 * inverse, cross * cross * inverse


@inlined
def point_deviation(oval: Oval, chains: Chains, point: int) -> tuple[float, float]:
    at = uint64(point)
    return deviation(oval, chains.points[at, 0], chains.points[at, 1], chains.normals[at, 0], chains.normals[at, 1])


@inlined
def half_chord(oval: Oval, grown_by: float, y: float) -> float:
    """Half the width, at a height over the centre, of the oval scaled so that its minor axis is longer by so much."""
    tall_squared = (oval.a * oval.sin) ** 2 + (oval.b * oval.cos) ** 2
    rest = (1 + grown_by / oval.b) ** 2 - y * y / tall_squared
    return oval.a * oval.b * math.sqrt(rest / tall_squared) if rest > 0 and oval.b + grown_by > 0 else 0.0


@part
def gather(scene: Scene, oval: Oval, slack: float) -> Grown:
    """Lists the points within `slack` bands of an outline in `scene.members`."""
    grid, reach, count, worth, length = scene.grid, slack * band(oval), 0, 0.0, 0
    per_off, per_turn = 1 / reach**2, 1 / (slack * MAX_SINE) ** 2
    tall = math.sqrt((oval.a * oval.sin) ** 2 + (oval.b * oval.cos) ** 2)
    shear = (oval.a**2 - oval.b**2) * oval.cos * oval.sin / tall**2
    box = scene.box

    def column(x: float) -> int:
        return box.left + cell(x - CELL * box.left, box.right - box.left + 1)

    top, bottom = cell(oval.y - tall - reach, grid.rows), cell(oval.y + tall + reach, grid.rows)
    for row in range(top if top > box.top else box.top, (bottom if bottom < box.bottom else box.bottom) + 1):
        y = (row + 0.5) * CELL - oval.y
        middle, slant = oval.x + shear * y, abs(shear) * CELL / 2
        outer = half_chord(oval, reach, abs(y) - CELL / 2 if abs(y) > CELL / 2 else 0.0) + slant
        inner = half_chord(oval, -reach, abs(y) + CELL / 2) - slant
        first, stop = stretch(grid, row, column(middle - outer), column(middle + outer))
        skip, resume = stop, stop
        if inner > CELL:
            skip, resume = stretch(grid, row, column(middle - inner) + 1, column(middle + inner) - 1)
            resume = resume if resume > skip else skip
        for slot in range(first, stop - (resume - skip)):
            node = uint64(slot if slot < skip else slot + resume - skip)
            off, turn = deviation(
                oval, grid.nodes[node, 0], grid.nodes[node, 1], grid.nodes[node, 2], grid.nodes[node, 3]
            )
            scene.members[count] = point = uint32(grid.sources[node])
            near = (off * per_off < 1) & (turn * per_turn < 1)
            pixels = near * scene.chains.strides[point]
            worth += pixels * (1 - (off * per_off + turn * per_turn) / 2) ** 2 if near else 0.0
            count, length = count + near, length + pixels
    return Grown(oval, worth * PIXEL_STEP, length * PIXEL_STEP, count)


@inlined
def is_within_reach(scene: Scene, oval: Oval, members: Indices) -> bool:
    """Whether the points spread far enough to speak for so large an outline. Gathering along it would be dear."""
    points, first = scene.chains.points, members[0]
    for index in range(len(members) - 1, 0, -1):
        apart = abs(points[members[index], 0] - points[first, 0]) + abs(points[members[index], 1] - points[first, 1])
        if REACH * apart > oval.a:
            return True
    return False


@part
def fitted(scene: Scene, count: int, circular: bool) -> Oval:
    """The circle or ellipse through the first members. Its axes are NaN if it is no outline worth growing."""
    members = scene.members[:count]
    if count < (4 if circular else 6):
        return Oval(0.0, 0.0, np.nan, np.nan, 1.0, 0.0)
    oval = (
        fit_circle(scene.chains.points, members)
        if circular
        else fit_ellipse(scene.chains.points, members, scene.system)
    )
    if (
        oval.b > LEAST_AXIS
        and FLATTEST * oval.a < oval.b
        and oval.a < CELL * max(scene.box.right - scene.box.left + 1, scene.box.bottom - scene.box.top + 1)
        and is_within_reach(scene, oval, members)
    ):
        return oval
    return Oval(0.0, 0.0, np.nan, np.nan, 1.0, 0.0)


@inlined
def coverage(grown: Grown) -> float:
    return grown.worth / perimeter(grown.oval.a, grown.oval.b) if grown.worth else 0.0


@part
def grow(scene: Scene, oval: Oval, circular: bool) -> tuple[Grown, int]:
    """Gathers and fits while the outline gains. Returns the best, and the number of members last gathered."""
    best, count = Grown(oval, 0.0, 0.0, 0), 0
    for _ in range(MAX_GROWTHS):
        if not oval.b > 0:
            break
        grown = gather(scene, oval, float64(1))
        gain, count = grown.worth - best.worth, grown.points
        if gain > 0:
            best = grown
        if gain <= LEAST_GAIN * grown.worth or (grown.worth > SNUG * grown.length and coverage(best) > WHOLE):
            break
        oval = fitted(scene, count, circular)
    return best, count
