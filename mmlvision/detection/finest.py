"""Follows each chosen shape down to the finest layer that shows it."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices, Records, Singles
from mmlvision.casts import uint32, uint64
from mmlvision.compiling import inlined, kernel, part
from mmlvision.detection.evidence import LINE, Evidence
from mmlvision.detection.proposers.propose import Proposals
from mmlvision.edges.atlas import Edges
from mmlvision.edges.layout import on_sheet
from mmlvision.sets.pairs import Pairs

SHOWN = 0.769  # share of a shape's edge that a finer layer must have
AGREEMENT = 0.97  # the cosine between a finer point's normal and its ancestor's: more of a turn is grain or a lump
WEAKER = 0.3  # share of its sibling's strength below which a point is another edge's
NOBODY = -1


class Finest(NamedTuple):
    """Shapes on the sheet, each in the layer where it is to be measured, with its candidates there."""

    shapes: Floats  # as in `Proposals`
    layers: Indices
    zooms: Floats  # how many times finer that layer is than the one where it was chosen
    pairs: Pairs


class Legacy(NamedTuple):
    """Which finer points show each chosen shape."""

    owners: Indices  # for each point, the shape that holds it,
    heirs: Indices  # or else the one that holds its nearest ancestor
    strongest: Singles  # of each point's children
    masses: Floats  # (shapes, layers): of the points that each shape inherits,
    counts: Indices  # and their number


@part
def inherit(edges: Edges, gaps: Singles, legacy: Legacy) -> None:
    """Gives each free point to its nearest ancestor's owner. Of two edges that blur into one, the weaker gets none."""
    owners, heirs, strongest = legacy.owners, legacy.heirs, legacy.strongest
    parents, strengths, normals = edges.lineage.parents, edges.chains.strengths, edges.chains.normals
    for point in range(len(parents)):
        if parents[point] >= 0:
            strongest[parents[point]] = max(strongest[parents[point]], strengths[point])
    for point in range(len(parents)):
        at = point
        while owners[at] == NOBODY and parents[at] >= 0 and strengths[at] > WEAKER * strongest[parents[at]]:
            at = parents[at]
        agrees = abs(normals[at, 0] * normals[point, 0] + normals[at, 1] * normals[point, 1]) > AGREEMENT
        heirs[point] = owners[at] if at != point and agrees and (gaps[at] == 0 or gaps[point] != 0) else NOBODY


@inlined
def move(edges: Edges, shape: np.record, layer: int, row: Floats) -> float:
    """Puts a shape into another layer, and returns how many times larger it is there."""
    zoom = edges.layers[shape.layer].scale / edges.layers[layer].scale
    row[0], row[1] = on_sheet(edges.layers[layer], shape.x, shape.y)
    for column in range(4, 5) if shape.kind == LINE else range(2, 4):
        row[column] *= zoom
    return zoom


@part
def hand_down(edges: Edges, proposals: Proposals, evidence: Evidence, rows: Indices, legacy: Legacy) -> None:
    (starts, members), layers = proposals.pairs, edges.lineage.layers
    for index in range(len(rows)):
        for pair in range(uint64(starts[rows[index]]), uint64(starts[rows[index] + 1])):
            if evidence.gains[pair] > 0:
                legacy.owners[uint32(members[pair])] = index
    inherit(edges, proposals.gaps, legacy)
    for point in range(len(legacy.heirs)):
        if legacy.heirs[point] != NOBODY:
            legacy.masses[legacy.heirs[point], layers[point]] += evidence.weights[point]
            legacy.counts[legacy.heirs[point], layers[point]] += 1


@inlined
def finest_layer(layers: Records, shape: np.record, masses: Floats) -> int:
    """The first layer in which enough of a shape's edge is seen. `masses` are its points' there."""
    needed = SHOWN * shape.mass * layers[shape.layer].smoothing * layers[shape.layer].scale
    for layer in range(shape.layer):
        if masses[layer] * layers[layer].smoothing * layers[layer].scale > needed:
            return layer
    return shape.layer


@kernel
def finest_views(edges: Edges, proposals: Proposals, evidence: Evidence, rows: Indices) -> Finest:
    (starts, members), count, table = proposals.pairs, len(rows), (len(rows), len(edges.layers))
    size = 0  # of the legacy: there is none if every shape was chosen in the finest layer
    for index in range(count):
        size = len(evidence.weights) if evidence.shapes[rows[index]].layer else size
    owners, heirs = np.full(size, NOBODY, np.int32), np.empty(size, np.int32)
    legacy = Legacy(owners, heirs, np.zeros(size, np.float32), np.zeros(table), np.zeros(table, np.int64))
    if size:
        hand_down(edges, proposals, evidence, rows, legacy)

    shapes, zooms = np.empty((count, 5), np.float64), np.empty(count, np.float64)
    finest, new_starts = np.empty(count, np.int64), np.zeros(count + 2, np.int64)
    for index in range(count):
        row, shape = rows[index], evidence.shapes[rows[index]]
        layer = finest[index] = finest_layer(edges.layers, shape, legacy.masses[index])
        for column in range(5):
            shapes[index, column] = proposals.shapes[row, column]
        zooms[index] = move(edges, shape, layer, shapes[index])
        held = starts[row + 1] - starts[row] if layer == shape.layer else legacy.counts[index, layer]
        new_starts[index + 2] = new_starts[index + 1] + held

    points, filled = np.empty(new_starts[-1], np.int32), new_starts[1:]
    for index in range(count):
        if finest[index] == evidence.shapes[rows[index]].layer:
            for pair in range(starts[rows[index]], starts[rows[index] + 1]):
                points[filled[index]], filled[index] = members[pair], filled[index] + 1
    for point in range(size):
        heir = heirs[point]
        if heir != NOBODY and finest[heir] == edges.lineage.layers[point] != evidence.shapes[rows[heir]].layer:
            points[filled[heir]], filled[heir] = point, filled[heir] + 1
    return Finest(shapes, finest, zooms, Pairs(new_starts[:-1], points))
