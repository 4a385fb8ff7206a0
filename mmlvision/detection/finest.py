"""Follows each chosen shape down to the finest layer that shows it."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices, Records, Singles
from mmlvision.casts import uint32, uint64
from mmlvision.compiling import inlined, part, step
from mmlvision.detection.evidence import misses
from mmlvision.detection.proposals import LINE, Proposals, oval_of
from mmlvision.edges.find import Edges
from mmlvision.edges.layout import in_layer, in_picture
from mmlvision.edges.tolerances import MAX_SINE, TIE, WHOLE
from mmlvision.sets.pairs import Pairs

NOBODY = -1


class Descendants(NamedTuple):
    """Which finer points show each chosen shape."""

    owners: Indices  # for each point, the shape that holds it,
    heirs: Indices  # (n, 2): other points, and the shapes that hold their nearest ancestors
    lengths: Floats  # (shapes, layers): of the edge that each shape inherits, in the layer's pixels,
    counts: Indices  # and the number of its points


@part
def inherit(edges: Edges, shapes: Records, rows: Indices, finer_points: Descendants) -> int:
    """Gives each free point to its nearest ancestor's owner. The middle of a stroke hands down only to its like.

    Returns the number of such points.
    """
    count = 0
    for index in range(len(finer_points.heirs)):
        at = edges.parents[index] if finer_points.owners[index] == NOBODY else -1
        while at >= 0 and finer_points.owners[uint32(at)] == NOBODY:
            at = edges.parents[uint32(at)]
        if at >= 0:
            point, heir = edges.points[index], finer_points.owners[uint32(at)]
            shape = shapes[rows[heir]]
            gap = edges.points[uint32(at)].gap if shape.kind == LINE else shape.gap
            x, y = in_layer(edges.layers[shape.layer], *in_picture(edges.layers[point.layer], point.x, point.y))
            if misses(shape, oval_of(shape), x, y, point)[1] < MAX_SINE**2 and (point.gap * gap > 0 or not gap):
                finer_points.heirs[count, 0], finer_points.heirs[count, 1], count = index, heir, count + 1
                steeper = 1.0 if shape.kind == LINE else max(point.strength / shape.strength, 1.0)  # as among beads
                finer_points.lengths[heir, point.layer] += point.length * (1 - point.inked / 2) * steeper
                finer_points.counts[heir, point.layer] += 1
    return count


@inlined
def finest_layer(layers: Records, shape: np.record, lengths: Floats) -> int:
    """The first layer in which enough of a shape's edge is seen."""
    needed = WHOLE * shape.mass * TIE * layers[shape.layer].smoothing * layers[shape.layer].scale
    for layer in range(shape.layer):
        if lengths[layer] * layers[layer].scale > needed:
            return layer
    return shape.layer


@step
def finest_views(edges: Edges, proposals: Proposals, gains: Singles, rows: Indices) -> Pairs:
    """The points on which some proposals are to be measured. Those of each lie in one layer."""
    shapes, (starts, members) = proposals
    size = 0  # there is nothing to inherit if all were chosen in the finest layer
    for index in range(len(rows)):
        size = len(edges.points) if shapes[rows[index]].layer else size
    table, owners = (len(rows), len(edges.layers)), np.full(size, NOBODY, np.int32)
    finer_points = Descendants(owners, np.empty((size, 2), np.int32), np.zeros(table), np.zeros(table, np.int64))
    for index in range(len(rows) if size else 0):
        for pair in range(uint64(starts[rows[index]]), uint64(starts[rows[index] + 1])):
            if gains[pair] > 0:
                owners[uint32(members[pair])] = index
    inherited = inherit(edges, shapes, rows, finer_points)

    finer, new_starts = np.empty(len(rows), np.int64), np.zeros(len(rows) + 2, np.int64)
    for index in range(len(rows)):
        shape, own = shapes[rows[index]], starts[rows[index] + 1] - starts[rows[index]]
        layer = finest_layer(edges.layers, shape, finer_points.lengths[index])
        finer[index] = layer if layer < shape.layer else NOBODY
        new_starts[index + 2] = new_starts[index + 1] + (
            finer_points.counts[index, layer] if layer < shape.layer else own
        )
    points, filled = np.empty(new_starts[-1], np.int32), new_starts[1:]
    for index in range(len(rows)):
        first, count = starts[rows[index]], (filled[index + 1] - filled[index]) * (finer[index] == NOBODY)
        for pair in range(uint64(count)):
            points[uint64(filled[index]) + pair] = members[uint64(first) + pair]
        filled[index] += count
    for index in range(inherited):
        point, heir = finer_points.heirs[index, 0], finer_points.heirs[index, 1]
        if finer[heir] == edges.points[point].layer:
            points[filled[heir]], filled[heir] = point, filled[heir] + 1
    return Pairs(new_starts[:-1], points)


@step
def points_of(edges: Edges, proposals: Proposals, gains: Singles, rows: Indices, savings: Floats) -> Pairs:
    """Those on which each winner is measured. One that only makes up a count takes none from the others."""
    pairs, paying, count = finest_views(edges, proposals, gains, rows), np.empty_like(rows), 0
    for index in range(len(rows)):
        paying[count], count = rows[index], count + (savings[index] > 0)
    if count == len(rows):
        return pairs
    own, count = finest_views(edges, proposals, gains, paying[:count]), 0
    starts, points = np.zeros(len(rows) + 1, np.int64), np.empty(len(pairs.points) + len(own.points), np.int32)
    for index in range(len(rows)):
        (firsts, members), row = (own, count) if savings[index] > 0 else (pairs, index)
        starts[index + 1], count = starts[index] + firsts[row + 1] - firsts[row], count + (savings[index] > 0)
        for pair in range(starts[index + 1] - starts[index]):
            points[starts[index] + pair] = members[firsts[row] + pair]
    return Pairs(starts, points[: starts[-1]])
