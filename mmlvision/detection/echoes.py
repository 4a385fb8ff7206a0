"""Shapes that say little that is new, given another: an outline's shadow, bevel or glint, or a stroke seen again."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Indices, Records
from mmlvision.compiling import inlined, part, step
from mmlvision.detection.census import radius_of
from mmlvision.detection.proposals import COSINES, LINE, SINES
from mmlvision.edges.layout import in_layer, in_picture
from mmlvision.edges.tolerances import BAND, CLEAR
from mmlvision.lanes import WIDTH, Lanes, least, load, total, where
from mmlvision.learning.subset import Overlaps, moved

ECHO = 5.34  # nats per tie between outlines that coincide: more than a rough one gains
REACH = 0.317  # of the radius: the gap at which that has fallen to nothing
UNMAPPED = -2
SQUARE_SHAPES = 2  # proposals to a square of the map, on average
TOUCHING = 4.5  # blurs: whole outlines that keep such a gap all round lose half as much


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
    blurs = one.blur * layers[one.layer].scale, other.blur * layers[other.layer].scale
    blur, softer = max(blurs), math.sqrt(abs(blurs[0] ** 2 - blurs[1] ** 2))
    reach = max(REACH * max(radius_of(layers, one), radius_of(layers, other)), TOUCHING * softer)
    closeness = 1 - gaps * gaps / reach**2
    coverage, clearance = min(one.mass / one.extent, other.mass / other.extent, 1.0), max(least(gaps), least(-gaps))
    apart = (max(clearance, 0.0) / (TOUCHING * blur)) ** 4 * coverage**2
    echo = ECHO * total(where(closeness > 0, closeness, 0)) / WIDTH / (1 + apart)
    return echo * min(one.mass * one.salience, other.mass * other.salience)


@inlined
def repeat_between(layers: Records, one: np.record, other: np.record) -> float:
    """The nats that a line loses by lying on a longer stroke or on its flank. That may show other parts."""
    own, theirs = layers[one.layer], layers[other.layer]
    x, y = in_layer(theirs, *in_picture(own, one.x, one.y))
    x, y, half = x - other.x, y - other.y, one.a * own.scale / theirs.scale
    along, off = x * other.cos + y * other.sin, abs(y * other.cos - x * other.sin)
    off += half * abs(one.sin * other.cos - one.cos * other.sin)
    shared = min(along + half, other.a) - max(along - half, -other.a)
    flank = CLEAR * other.blur if one.faint else other.width / 2 + BAND  # the noise may have made a ridge of it
    near = off < max(own.scale / theirs.scale, flank)
    return one.gain * one.salience * shared / (2 * half) if near else 0.0


class Map(NamedTuple):
    """The entrants, by the square of the picture that their middles lie in."""

    side: float  # of a square
    columns: int
    latest: Indices  # the last shape of each square, or -1,
    earlier: Indices  # and the one before each shape, or UNMAPPED


@inlined
def has_echoes(shape: np.record) -> bool:
    return shape.kind != LINE or 2 * abs(shape.lightness) > 1


@inlined
def square_of(place: float, side: float, count: int) -> int:
    return int(min(max(place / side, 0.0), count - 1.0))


@step
def map_shapes(layers: Records, shapes: Records, entrants: Flags) -> Map:
    width, height = layers[0].width * layers[0].scale, layers[0].height * layers[0].scale
    side = math.sqrt(width * height * SQUARE_SHAPES / len(shapes))
    columns, rows = int(width / side) + 1, int(height / side) + 1
    known = Map(side, columns, np.full(rows * columns, -1, np.int32), np.full(len(shapes), UNMAPPED, np.int32))
    for row in range(len(shapes)):
        if entrants[row]:
            x, y = in_picture(layers[shapes[row].layer], shapes[row].x, shapes[row].y)
            square = square_of(y, side, rows) * columns + square_of(x, side, columns)
            known.earlier[row], known.latest[square] = known.latest[square], row
    return known


@inlined
def loss_beside(layers: Records, small: np.record, large: np.record) -> float:
    if (small.kind == LINE) != (large.kind == LINE):
        return 0.0
    if small.kind == LINE:
        return repeat_between(layers, small, large)
    (x, y), (u, v) = (
        in_picture(layers[small.layer], small.x, small.y),
        in_picture(layers[large.layer], large.x, large.y),
    )
    return echo_between(layers, small, large) if 2 * max(abs(x - u), abs(y - v)) <= radius_of(layers, large) else 0.0


@part
def add_while_room(layers: Records, shapes: Records, known: Map, some: range, overlaps: Overlaps, size: int) -> tuple:
    """Each shape looks for smaller ones whose middles it is near. Returns the first that is left, and the new size."""
    side, columns, latest, earlier = known
    rows = len(latest) // columns
    for index in some:
        large, layer = shapes[index], layers[shapes[index].layer]
        if earlier[index] == UNMAPPED or not has_echoes(large):
            continue
        if size + len(shapes) > len(overlaps.nats):
            return index, size
        (x, y), own = in_picture(layer, large.x, large.y), large.a * layer.scale
        wide = tall = radius_of(layers, large) / 2
        if large.kind == LINE:
            flank = CLEAR * large.blur * layer.scale
            wide, tall = 2 * own * abs(large.cos) + flank, 2 * own * abs(large.sin) + flank
        for row in range(square_of(y - tall, side, rows), square_of(y + tall, side, rows) + 1):
            for column in range(square_of(x - wide, side, columns), square_of(x + wide, side, columns) + 1):
                other = latest[row * columns + column]
                while other >= 0:
                    theirs = shapes[other].a * layers[shapes[other].layer].scale
                    if theirs < own or (theirs == own and other < index):
                        nats = loss_beside(layers, shapes[other], large)
                        overlaps.first[size], overlaps.second[size], overlaps.nats[size] = index, other, nats
                        size += nats > 0
                    other = earlier[other]
    return some.stop, size


@step
def add_echoes(layers: Records, shapes: Records, known: Map, some: range, overlaps: Overlaps, size: int) -> Overlaps:
    """Appends those of some shapes to the `size` overlaps that there are."""
    first = some.start
    while True:
        first, size = add_while_room(layers, shapes, known, range(first, some.stop), overlaps, size)
        if first == some.stop:
            return moved(overlaps, size, size)
        overlaps = moved(overlaps, size, 2 * (size + len(shapes)))
