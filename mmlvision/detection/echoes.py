"""An outline's shadow, bevel or glint runs beside it: given the one, the other says little that is new."""

import math

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices, Records
from mmlvision.compiling import inlined, kernel
from mmlvision.detection.census import radius_of
from mmlvision.detection.proposals import COSINES, LINE, SINES
from mmlvision.edges.layout import in_picture
from mmlvision.lanes import WIDTH, Lanes, least, load, total, where
from mmlvision.learning.subset import Overlaps

ECHO = 5.6  # nats per tie between outlines that coincide: more than a rough one gains
REACH = 0.3  # of the radius: the gap at which that has fallen to nothing
TOUCHING = 5.3  # blurs: whole outlines that keep such a gap all round lose half as much


@inlined
def reaches(layer: np.record, shape: np.record) -> Lanes:
    """How far an outline extends in directions all round, in the picture's pixels."""
    (x, y), cos, sin = in_picture(layer, shape.x, shape.y), load(COSINES, 0), load(SINES, 0)
    along, across = shape.a * (cos * shape.cos + sin * shape.sin), shape.b * (sin * shape.cos - cos * shape.sin)
    return x * cos + y * sin + layer.scale * math.sqrt(along * along + across * across)


@inlined
def echo_between(layers: Records, one: np.record, other: np.record) -> float:
    """The nats that two outlines lose by running side by side."""
    gaps = reaches(layers[one.layer], one) - reaches(layers[other.layer], other)
    closeness = 1 - gaps * gaps / (REACH * max(radius_of(layers, one), radius_of(layers, other))) ** 2
    blur = max(one.blur * layers[one.layer].scale, other.blur * layers[other.layer].scale)
    coverage, clearance = min(one.mass / one.extent, other.mass / other.extent, 1.0), max(least(gaps), least(0 - gaps))
    apart = (max(clearance, 0.0) / (TOUCHING * blur)) ** 2 * coverage**2
    echo = ECHO * total(where(closeness > 0, closeness, 0)) / WIDTH / (1 + apart)
    return echo * min(one.mass * one.say, other.mass * other.say)


@kernel
def list_outlines(layers: Records, shapes: Records, entrants: Flags) -> tuple[int, Indices, Floats]:
    """The number of lines, and the outlines among the entrants with their x in the picture."""
    rows, places, lines, count = np.empty(len(shapes), np.int64), np.empty(len(shapes), np.float64), 0, 0
    for row in range(len(shapes)):
        shape = shapes[row]
        rows[count], places[count] = row, in_picture(layers[shape.layer], shape.x, shape.y)[0]
        lines, count = lines + (shape.kind == LINE), count + (entrants[row] and shape.kind != LINE)
    return lines, rows[:count], places[:count]


@kernel
def list_echoes(layers: Records, shapes: Records, rows: Indices, room: int) -> tuple[Overlaps, int]:
    """As many overlaps as there is room for, and the number of all. `rows` are outlines, from left to right."""
    overlaps = Overlaps(np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.float64))
    places, size = np.empty((len(rows), 2), np.float64), 0
    for index in range(len(rows)):
        shape = shapes[rows[index]]
        places[index, 0], places[index, 1] = in_picture(layers[shape.layer], shape.x, shape.y)
    for index in range(len(rows)):
        reach = radius_of(layers, shapes[rows[index]]) / 2
        for later in range(index + 1, len(rows)):
            if places[later, 0] - places[index, 0] > reach:
                break
            if abs(places[later, 1] - places[index, 1]) <= reach:
                nats = echo_between(layers, shapes[rows[index]], shapes[rows[later]])
                if nats > 0 and size < room:
                    overlaps.first[size], overlaps.second[size], overlaps.nats[size] = rows[index], rows[later], nats
                size += nats > 0
    return overlaps, size
