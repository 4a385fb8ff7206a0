"""A lumpy outline has flat stretches by chance. Once it is chosen, a line must pay from the rest of its edge.

An overlap cannot ask that: it would cost the outline as much as the line, and a coarse view has less to lose.
"""

import math

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices, Singles
from mmlvision.casts import uint32, uint64
from mmlvision.compiling import inlined, step
from mmlvision.detection.proposals import LINE, Proposals, oval_of, seen_from
from mmlvision.detection.proposers.gathering import deviation
from mmlvision.edges.find import Edges
from mmlvision.learning.subset import Overlaps

BOW = 0.07  # radians rms by which the normals of a lump's flank turn; those of a polygon's side, by a quarter of it
LUMPS = 4.0  # times its roughness: as far as an outline's flat stretches lie from it


@inlined
def bowing(edges: Edges, line: np.record, members: Indices) -> float:
    """Near 0 for a polygon's side, and near 1 for a lump's flank: the normals of its middle turn beyond the noise."""
    turns = count = 0.0
    for index in range(len(members)):
        point = edges.points[uint32(members[index])]
        inner = 2 * abs((point.x - line.x) * line.cos + (point.y - line.y) * line.sin) < line.a
        turns, count = turns + inner * (point.nx * line.cos + point.ny * line.sin) ** 2, count + inner
    noise = edges.regions[edges.points[members[0]].tile].white / line.strength
    excess = max(turns / max(count, 1.0) - noise**2, 0.0)
    return excess / (excess + BOW**2)


@inlined
def usual_turn(edges: Edges, proposals: Proposals, row: int) -> float:
    """Radians by which most of an outline's normals miss it. A mean of roots leaves out the few flats of a shaft."""
    (shapes, (starts, members)), roots = proposals, 0.0
    for pair in range(uint64(starts[row]), uint64(starts[row + 1])):
        point = edges.points[uint32(members[pair])]
        roots += math.sqrt(math.sqrt(deviation(oval_of(shapes[row]), point.x, point.y, point.nx, point.ny)[1]))
    return (roots / (starts[row + 1] - starts[row])) ** 2


@inlined
def gain_along(edges: Edges, proposals: Proposals, gains: Singles, line: int, outline: np.record, turn: float) -> float:
    (shapes, (starts, members)), theirs, gain = proposals, edges.layers[outline.layer], 0.0
    own, roughness = edges.layers[shapes[line].layer], math.sqrt(outline.variance) * min((turn / BOW) ** 2, 1.0)
    oval, most = seen_from(theirs, oval_of(outline), own), (LUMPS * roughness * theirs.scale / own.scale) ** 2
    for pair in range(uint64(starts[line]), uint64(starts[line + 1])):
        point = edges.points[uint32(members[pair])]
        gain += gains[pair] * (deviation(oval, point.x, point.y, point.nx, point.ny)[0] < most)
    return gain


@step
def flag_flats(
    edges: Edges, proposals: Proposals, gains: Singles, savings: Floats, kept: Flags, overlaps: Overlaps
) -> Flags:
    """The kept lines that owe their `savings` to edge within a kept outline's roughness."""
    shapes, flats, most = proposals.shapes, np.zeros(len(kept), np.bool_), np.zeros(len(kept), np.float64)
    turns = np.zeros(len(kept), np.float64)
    winners = np.empty(len(kept), np.int32)  # a line on a lump's flank may overlap only a view that has lost
    for row in range(len(kept)):
        winners[row] = row
    for entry in range(len(overlaps.nats)):
        one, other, nats = overlaps.first[entry], overlaps.second[entry], overlaps.nats[entry]
        winner, loser = (one, other) if kept[one] else (other, one)
        if kept[winner] and not kept[loser] and shapes[winner].kind != LINE and nats > most[loser]:
            winners[loser], most[loser] = winner, nats
    for entry in range(len(overlaps.nats)):
        one, other = overlaps.first[entry], overlaps.second[entry]
        line, view = min(one, other), max(one, other)
        if kept[line] & kept[winners[view]] and shapes[line].kind == LINE != shapes[view].kind:
            outline = winners[view]
            turns[outline] = turns[outline] or usual_turn(edges, proposals, outline)
            flats[line] |= gain_along(edges, proposals, gains, line, shapes[outline], turns[outline]) > savings[line]
    return flats
