"""Proposes the sides of small polygons. Blur leaves their chains as round as arcs, but their normals show corners."""

import math

import numpy as np

from mmlvision.arrays import Indices, Records
from mmlvision.casts import float64, int64, uint32
from mmlvision.compiling import inlined, part, step
from mmlvision.detection.census import COUNTED
from mmlvision.detection.corners import MOST_CORNERS, SMALL_OUTLINE, Corners, find_corners, on_unit_circle
from mmlvision.detection.proposals import LINE, PROPOSAL, Proposals, compacted, oval_of, place
from mmlvision.detection.proposers.lines import MIN_SEED
from mmlvision.edges.find import Edges
from mmlvision.edges.tolerances import TIE
from mmlvision.sets.algebraic import Oval, no_moments, scatter, with_point
from mmlvision.sets.ellipse import perimeter
from mmlvision.sets.line import UNIFORM_SPREAD, main_direction
from mmlvision.sets.pairs import Pairs

LEAST_POINTS = 3  # of a side: any two lie on a line


@inlined
def list_side(points: Records, oval: Oval, members: Indices, corners: Corners, side: int, listed: Indices) -> int:
    """Copies the members that lie between two corners, and returns their number."""
    half, count = math.pi / corners.number, 0
    bearing = math.atan2(corners.wave.imag, corners.wave.real) / corners.number + 2 * half * side
    backward, slope = complex(math.cos(bearing), -math.sin(bearing)), math.tan(half)
    for index in range(len(members)):
        seen = on_unit_circle(oval, points[uint32(members[index])]) * backward
        if abs(seen.imag) < slope * seen.real:
            listed[count], count = members[index], count + 1
    return count


@inlined
def line_through(points: Records, members: Indices) -> Oval:
    sums, origin = no_moments(), points[members[0]]
    for index in range(len(members)):
        point = points[uint32(members[index])]
        sums = with_point(sums, float64(point.x - origin.x), float64(point.y - origin.y))
    s = scatter(sums)
    dx, dy = main_direction(s)
    return Oval(origin.x + s.x, origin.y + s.y, math.sqrt(UNIFORM_SPREAD * (s.xx + s.yy) / s.mass) / 2, 0.0, dx, dy)


@part
def add_sides(edges: Edges, outline: np.record, members: Indices, sides: Proposals, count: int) -> int:
    """Adds an outline's sides, if it has any, to the `count` that there are. Returns the number of all."""
    (shapes, (starts, listed)), layer, length = sides, edges.layers[outline.layer], perimeter(outline.a, outline.b)
    if outline.gap or not 3 * MIN_SEED < length < SMALL_OUTLINE * TIE * layer.smoothing:
        return count
    outline.mass, outline.extent, outline.blur, outline.touched = 0.0, length, layer.smoothing, 0.0
    for index in range(len(members)):
        outline.mass += edges.points[uint32(members[index])].length
    if outline.mass < COUNTED * length:
        return count
    corners = find_corners(edges.points, outline, members)
    for side in range(corners.number if 2 * corners.left < 1 and length > corners.number * MIN_SEED else 0):
        own, shape = listed[starts[count] :], shapes[count]
        size = list_side(edges.points, oval_of(outline), members, corners, side, own)
        if size >= LEAST_POINTS:
            place(shape, line_through(edges.points, own[:size]))
            shape.kind, shape.layer, shape.gap, shape.in_view, shape.is_side = LINE, outline.layer, 0.0, 1.0, True
            starts[count + 1], count = starts[count] + size, count + 1
    return count


@step
def propose_sides(edges: Edges, ovals: Proposals) -> Proposals:
    (outlines, (firsts, members)), count = ovals, int64(0)
    most = min(len(members) // LEAST_POINTS, MOST_CORNERS * len(outlines)) + 1
    shapes, starts = np.empty(most, PROPOSAL), np.empty(most + 1, np.int64)
    sides, starts[0] = Proposals(shapes, Pairs(starts, np.empty(2 * len(members), np.int32))), 0
    for index in range(len(outlines)):
        count = add_sides(edges, outlines[index], members[firsts[index] : firsts[index + 1]], sides, count)
    return compacted(sides, count)
