"""Grows a circle or an ellipse: gather the edge points along it, fit them, and repeat."""

import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices, Mixed, Singles
from mmlvision.casts import float64
from mmlvision.compiling import inlined, part
from mmlvision.detection.proposals import share_in_view, shift_of
from mmlvision.detection.proposers.grid import CELL, Grid, cell, nodes_at, stretch
from mmlvision.edges.tolerances import BAND, MAX_SINE, WHOLE
from mmlvision.lanes import WIDTH, filled, first_lanes, load, total, where
from mmlvision.picking import keep
from mmlvision.sets.algebraic import Oval, fit_circle, fit_ellipse
from mmlvision.sets.ellipse import perimeter

BAND_SHARE = 0.06  # of the semi-minor axis, by which the BAND is wider: real outlines are not quite round
LUMPY = 20.0  # pixels of that axis: a wider band would take in the next edge
OPPOSED = 9.0  # times its squared distance, for a point of the other polarity: it may be a neighbour's
SLACK = 1.2  # bands in which a proposal is offered points
LOOSE = 2.0  # and in which a guess gathers them, which may be of another size
LEAST_AXIS = 1.4  # pixels: blur leaves no smaller outline
FLATTEST = 0.08  # axis ratio: a flatter ellipse is a bar with two straight sides
MAX_GROWTHS = 6
LEAST_GAIN = 0.05  # share of its worth that an outline must gain to be grown again
SNUG = 0.95  # worth per length at which another fit could gain nothing
GATHERED = -1


class Scene(NamedTuple):
    """What outlines are grown on, with room to work."""

    grid: Grid
    layer: Any  # a record of `layout.LAYER`
    gap: float  # of the stroke that is sought, or 0
    facing: float  # 1 if the step that is sought is lighter inside, -1 if darker
    members: Indices  # the points last gathered,
    places: Singles  # (2, n): and where the outline sees them
    system: Floats  # (6, 6)


class Grown(NamedTuple):
    oval: Oval
    worth: float  # pixels of outline, each counted by how closely it fits
    length: float  # pixels of outline near enough to count at all
    points: int
    gaps: float  # the sum of the points' own, each times its length
    coverage: float  # its worth over its length
    loop: int  # the first point of the closed chain that it is, or GATHERED


@inlined
def worthless(oval: Oval) -> Grown:
    return Grown(oval, 0.0, 0.0, 0, 0.0, 0.0, GATHERED)


@inlined
def band(oval: Oval) -> float:
    return BAND + BAND_SHARE * (oval.b if oval.b < LUMPY else LUMPY)


@inlined
def deviation(oval: Oval, x: Any, y: Any, nx: Any, ny: Any) -> tuple[Any, Any]:
    """A point's squared distance from the outline, to first order, and the squared sine of its normal's turn.

    It takes numbers or lanes.
    """
    x, y, per_a, per_b = x - oval.x, y - oval.y, 1 / oval.a, 1 / oval.b
    u, v = (x * oval.cos + y * oval.sin) * per_a, (y * oval.cos - x * oval.sin) * per_b
    gu, gv, square = u * per_a, v * per_b, u * u + v * v
    off, cross = square - math.sqrt(square), (gu * oval.cos - gv * oval.sin) * ny - (gu * oval.sin + gv * oval.cos) * nx
    inverse = 1 / (gu * gu + gv * gv)
    return off * off * inverse, cross * cross * inverse


@inlined
def half_chord(oval: Oval, tall: float, grown_by: float, y: float) -> float:
    """Half the width, at a height over the centre, of the oval scaled so that its minor axis is longer by so much."""
    rest = max(1 + grown_by / oval.b, 0.0) ** 2 - (y / tall) ** 2
    return oval.a * oval.b / tall * math.sqrt(max(rest, 0.0))


@part
def gather(scene: Scene, oval: Oval, slack: float) -> Grown:
    """Lists the points within `slack` bands of an outline in `scene.members`."""
    grid, layer, reach, count, worth, length = scene.grid, scene.layer, slack * band(oval), 0, filled(0), filled(0)
    gaps = filled(0)
    sources, members, xs, ys = grid.sources, scene.members, scene.places[0], scene.places[1]
    per_off, per_turn = 1 / reach**2, 1 / (min(slack, SLACK) * MAX_SINE) ** 2
    tall = math.sqrt((oval.a * oval.sin) ** 2 + (oval.b * oval.cos) ** 2)
    shear = (oval.a**2 - oval.b**2) * oval.cos * oval.sin / tall**2
    for row in range(cell(oval.y - tall - reach, layer.height), cell(oval.y + tall + reach, layer.height) + 1):
        y = (row + 0.5) * CELL - oval.y
        middle, slant = oval.x + shear * y, abs(shear) * CELL / 2
        outer = half_chord(oval, tall, reach, max(abs(y) - CELL / 2, 0.0)) + slant
        node, stop = stretch(grid, layer, row, cell(middle - outer, layer.width), cell(middle + outer, layer.width))
        skip = resume = stop
        if stop - node > 2 * WIDTH and outer > CELL:  # leave out the cells inside it
            inner = max(half_chord(oval, tall, -reach, abs(y) + CELL / 2) - slant, 0.0)
            left, right = cell(middle - inner, layer.width), cell(middle + inner, layer.width)
            skip, resume = stretch(grid, layer, row, left + 1, right - 1)
        while node < stop and count + WIDTH <= len(members):
            nodes = nodes_at(grid, node)
            shift = shift_of(nodes.gap, scene.gap)
            x, y = nodes.x + shift * nodes.nx, nodes.y + shift * nodes.ny
            off, turn = deviation(oval, x, y, nodes.nx, nodes.ny)
            opposed = ((x - oval.x) * nodes.nx + (y - oval.y) * nodes.ny) * (scene.facing * (not scene.gap)) > 0
            off, turn = off * where(opposed, OPPOSED * per_off, per_off), turn * per_turn
            near = (off < 1) & (turn < 1) & first_lanes(stop - node)
            fit = 1 - (off + turn) / 2
            worth, length = worth + where(near, nodes.length * fit * fit, 0), length + where(near, nodes.length, 0)
            gaps += where(near, nodes.gap * nodes.length, 0)
            keep(near, x, xs, count)
            keep(near, y, ys, count)
            count += keep(near, load(sources, node), members, count)
            node = max(node + WIDTH, resume) if node + WIDTH >= skip else node + WIDTH
    expected = perimeter(oval.a, oval.b) * math.sqrt(share_in_view(layer, oval))  # any bend fits one that is mostly out
    sums = float64(total(worth)), float64(total(length))
    return Grown(oval, *sums, count, float64(total(gaps)), sums[0] / expected, GATHERED)


@part
def fitted(scene: Scene, count: int, circular: bool) -> Oval:
    """The circle or ellipse through the first members. Its axes are NaN if it is no outline worth growing."""
    if count >= (4 if circular else 6):
        places: Mixed = scene.places.T
        oval = fit_circle(places, range(count)) if circular else fit_ellipse(places, range(count), scene.system)
        if oval.b > LEAST_AXIS and FLATTEST * oval.a < oval.b and oval.a < max(scene.layer.width, scene.layer.height):
            return oval
    return Oval(0.0, 0.0, np.nan, np.nan, 1.0, 0.0)


@part
def grow(scene: Scene, oval: Oval, circular: bool) -> tuple[Grown, int]:
    """Gathers and fits while the outline gains. Returns the best, and the number of members last gathered."""
    best, count = worthless(oval), 0
    for _ in range(MAX_GROWTHS):
        if not oval.b > 0:
            break
        grown = gather(scene, oval, float64(1))
        gain, count = grown.worth - best.worth, grown.points
        if gain > 0:
            best = grown
        if gain <= LEAST_GAIN * grown.worth or (grown.worth > SNUG * grown.length and best.coverage > WHOLE):
            break
        oval = fitted(scene, count, circular)
    return best, count
