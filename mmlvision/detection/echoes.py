"""Shapes that say little that is new, given another: an outline's shadow, bevel or glint, or a stroke seen again."""

import math

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices, Records
from mmlvision.compiling import inlined, kernel, step
from mmlvision.detection.census import radius_of
from mmlvision.detection.proposals import COSINES, LINE, SINES
from mmlvision.detection.proposers.seeds import FAR
from mmlvision.edges.layout import in_layer, in_picture
from mmlvision.lanes import WIDTH, Lanes, least, load, total, where
from mmlvision.learning.subset import Overlaps, enlarged

ECHO = 5.34  # nats per tie between outlines that coincide: more than a rough one gains
REACH = 0.317  # of the radius: the gap at which that has fallen to nothing
PARALLEL = 0.03  # radians between two views of a straight stroke, about
ASIDE = 3.0  # pixels from a stroke within which a faint one is its flank, which the noise has made a ridge
TOUCHING = 5.17  # blurs: whole outlines that keep such a gap all round lose half as much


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
    apart = (max(clearance, 0.0) / (TOUCHING * blur)) ** 4 * coverage**2
    echo = ECHO * total(where(closeness > 0, closeness, 0)) / WIDTH / (1 + apart)
    return echo * min(one.mass * one.say, other.mass * other.say)


@inlined
def key_of(layers: Records, shape: np.record) -> float:
    x = in_picture(layers[shape.layer], shape.x, shape.y)[0]
    return abs(shape.sin) - abs(shape.cos) - FAR if shape.kind == LINE else x


@inlined
def repeat_between(layers: Records, one: np.record, other: np.record) -> float:
    """The nats that a straight stroke loses by lying on a longer one, which may show other parts."""
    own, theirs = layers[one.layer], layers[other.layer]
    x, y = in_layer(theirs, *in_picture(own, one.x, one.y))
    x, y, half = x - other.x, y - other.y, one.a * own.scale / theirs.scale
    along, off = x * other.cos + y * other.sin, abs(y * other.cos - x * other.sin)
    off += half * abs(one.sin * other.cos - one.cos * other.sin)
    shared = min(along + half, other.a) - max(along - half, -other.a)
    near = off * theirs.scale < (ASIDE if one.faint else 1.0) * max(own.scale, theirs.scale)
    return one.gain * one.say * shared / (2 * half) if near and 2 * abs(other.lightness) > 1 else 0.0


@kernel
def echo_keys(layers: Records, shapes: Records) -> Floats:
    """Near for shapes that may echo: an outline's x in the picture, and a line's slope, far below that."""
    keys = np.empty(len(shapes), np.float64)
    for row in range(len(shapes)):
        keys[row] = key_of(layers, shapes[row])
    return keys


@step
def add_echoes(
    layers: Records, shapes: Records, order: Indices, entrants: Flags, overlaps: Overlaps, size: int
) -> tuple[Overlaps, int]:
    """Appends to the `size` overlaps that there are. `order` is that of the keys."""
    rows, places, count = np.empty(len(shapes), np.int64), np.empty((len(shapes), 2), np.float64), 0
    for turn in range(len(order)):
        shape, rows[count] = shapes[order[turn]], order[turn]
        y = in_picture(layers[shape.layer], shape.x, shape.y)[1]
        places[count, 0], places[count, 1] = key_of(layers, shape), shape.layer if shape.kind == LINE else y
        count += entrants[order[turn]] and (shape.kind != LINE or 2 * abs(shape.lightness) > 1 or shape.faint != 0)
    for index in range(count):
        if size + count > len(overlaps.nats):
            overlaps = enlarged(overlaps, size, size + count)
        one = shapes[rows[index]]
        reach = PARALLEL if one.kind == LINE else radius_of(layers, one) / 2
        for later in range(index + 1, count):
            if places[later, 0] - places[index, 0] > reach:
                break
            other, apart, nats = shapes[rows[later]], abs(places[later, 1] - places[index, 1]), 0.0
            if one.kind == LINE and (apart or one.faint):
                shorter = one.a * layers[one.layer].scale < other.a * layers[other.layer].scale
                nats = repeat_between(layers, one if shorter else other, other if shorter else one)
            elif one.kind != LINE and apart <= reach:
                nats = echo_between(layers, one, other)
            if nats > 0:
                overlaps.first[size], overlaps.second[size], overlaps.nats[size] = rows[index], rows[later], nats
            size += nats > 0
    return overlaps, size
