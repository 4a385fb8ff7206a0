"""Follows each chosen shape down to the finest layer that shows it."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices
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


@part
def inherit(edges: Edges, gaps: Floats, owners: Indices, heirs: Indices, strongest: Floats) -> None:
    """Gives each free point to its nearest ancestor's owner. Of two edges that blur into one, the weaker gets none."""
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


@kernel
def finest_views(edges: Edges, proposals: Proposals, evidence: Evidence, rows: Indices) -> Finest:
    (starts, members), count, layers = proposals.pairs, len(evidence.weights), edges.lineage.layers
    owners, heirs = np.full(count, NOBODY, np.int32), np.empty(count, np.int32)
    seen, sizes = np.zeros((len(rows), len(edges.layers))), np.zeros((len(rows), len(edges.layers)), np.int64)
    coarse = False
    for index in range(len(rows)):
        coarse |= evidence.shapes[rows[index]].layer > 0
        for pair in range(uint64(starts[rows[index]]), uint64(starts[rows[index] + 1])):
            if evidence.gains[pair] > 0:
                owners[uint32(members[pair])] = index
    if coarse:
        inherit(edges, proposals.gaps, owners, heirs, np.zeros(count, np.float32))
    for point in range(count if coarse else 0):
        if heirs[point] != NOBODY:
            seen[heirs[point], layers[point]] += evidence.weights[point]
            sizes[heirs[point], layers[point]] += 1

    shapes, finest, zooms = (
        np.empty((len(rows), 5), np.float64),
        np.empty(len(rows), np.int64),
        np.empty(len(rows), np.float64),
    )
    new_starts = np.zeros(len(rows) + 2, np.int64)
    for index in range(len(rows)):
        shape, size = evidence.shapes[rows[index]], starts[rows[index] + 1] - starts[rows[index]]
        own, finest[index] = edges.layers[shape.layer], shape.layer
        for layer in range(shape.layer - 1, -1, -1):
            finer = edges.layers[layer]
            if seen[index, layer] * finer.smoothing * finer.scale > SHOWN * shape.mass * own.smoothing * own.scale:
                finest[index], size = layer, sizes[index, layer]
        for column in range(5):
            shapes[index, column] = proposals.shapes[rows[index], column]
        zooms[index], new_starts[index + 2] = (
            move(edges, shape, finest[index], shapes[index]),
            new_starts[index + 1] + size,
        )

    points, filled = np.empty(new_starts[-1], np.int32), new_starts[1:]
    for index in range(len(rows)):
        if finest[index] == evidence.shapes[rows[index]].layer:
            for pair in range(starts[rows[index]], starts[rows[index] + 1]):
                points[filled[index]], filled[index] = members[pair], filled[index] + 1
    for point in range(count if coarse else 0):
        heir = heirs[point]
        if heir != NOBODY and finest[heir] == layers[point] != evidence.shapes[rows[heir]].layer:
            points[filled[heir]], filled[heir] = point, filled[heir] + 1
    return Finest(shapes, finest, zooms, Pairs(new_starts[:-1], points))
