"""An outline's shadow, bevel or glint runs beside it: given the one, the other says little that is new."""

import math

import numpy as np

from mmlvision.arrays import Floats, Indices, Records
from mmlvision.compiling import inlined, kernel, part
from mmlvision.learning.subset import Overlaps

ECHO = 3.5  # nats per tie between outlines that coincide: about all that a rough one gains
REACH = 0.3  # of the radius: the gap at which that has fallen to nothing
APART = 0.7  # share of it that is spared whole outlines that keep a gap of
TOUCHING = 7.0  # so many blurs all round,
CONCENTRIC = 0.25  # and those whose gap is even, as a ring's is and a shadow's is not
DIRECTIONS = 12  # in which two outlines are compared
TURNS = np.linspace(0, 2 * np.pi, DIRECTIONS, endpoint=False)
COSINES, SINES = np.cos(TURNS), np.sin(TURNS)


@part
def fill_reaches(shape: np.record, oval: Floats, scale: float, reaches: Floats) -> None:
    """How far an outline extends in each direction, in the picture's pixels."""
    cos, sin = math.cos(oval[4]), math.sin(oval[4])
    for step in range(DIRECTIONS):
        along, across = COSINES[step] * cos + SINES[step] * sin, SINES[step] * cos - COSINES[step] * sin
        width = scale * math.sqrt((oval[2] * along) ** 2 + (oval[3] * across) ** 2)
        reaches[step] = shape.x * COSINES[step] + shape.y * SINES[step] + width


@inlined
def echo_between(one: Floats, other: Floats, radius: float, blur: float, coverage: float) -> float:
    """The nats per tie that two outlines lose by running side by side. They are given by their reaches.

    `radius` and `blur` are the greater of theirs, and `coverage` the lesser.
    """
    closeness, least, most = 0.0, np.inf, -np.inf
    for step in range(DIRECTIONS):
        gap = one[step] - other[step]
        least, most = min(least, gap), max(most, gap)
        closeness += max(1 - (gap / (REACH * radius)) ** 2, 0.0) / DIRECTIONS
    clearance = max(least, -most, 0.0)
    evenness = max(1 - 4 * (most - least) / abs(most + least), 0.0) if clearance else 0.0
    apart = min(clearance / (TOUCHING * blur), 1.0) * coverage**4
    return ECHO * closeness * (1 - APART * apart) * (1 - CONCENTRIC * evenness)


@kernel
def list_echoes(shapes: Records, ovals: Floats, says: Floats, rows: Indices, room: int) -> tuple[Overlaps, int]:
    """As many overlaps as there is room for, and the number of all. `rows` are outlines, from left to right."""
    overlaps = Overlaps(np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.float64))
    reaches, places, size = np.empty((len(rows), DIRECTIONS), np.float64), np.empty((3, len(rows)), np.float64), 0
    for index in range(len(rows)):
        shape, oval = shapes[rows[index]], ovals[rows[index]]
        scale = shape.radius / math.sqrt(oval[2] * oval[3])
        fill_reaches(shape, oval, scale, reaches[index])
        places[0, index], places[1, index], places[2, index] = shape.x, shape.y, shape.blur * scale
    for index in range(len(rows)):
        one = shapes[rows[index]]
        for later in range(index + 1, len(rows)):
            if places[0, later] - one.x > one.radius / 2:
                break
            if abs(places[1, later] - one.y) > one.radius / 2:
                continue
            other = shapes[rows[later]]
            coverage = min(one.mass / one.extent, other.mass / other.extent, 1.0)
            blur = max(places[2, index], places[2, later])
            echo = echo_between(reaches[index], reaches[later], max(one.radius, other.radius), blur, coverage)
            if echo > 0 and size < room:
                overlaps.first[size], overlaps.second[size] = rows[index], rows[later]
                overlaps.nats[size] = echo * min(one.mass * says[rows[index]], other.mass * says[rows[later]])
            size += echo > 0
    return overlaps, size
