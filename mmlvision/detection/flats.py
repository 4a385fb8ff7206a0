"""A lumpy outline has flat stretches by chance. Once it is chosen, a line must pay from the rest of its edge.

An overlap cannot ask that: it would cost the outline as much as the line, and a coarse view has less to lose.
"""

import numpy as np

from mmlvision.arrays import Flags, Floats
from mmlvision.casts import uint32, uint64
from mmlvision.compiling import inlined, step
from mmlvision.detection.proposals import LINE, Proposals, oval_of, seen_from
from mmlvision.detection.proposers.gathering import deviation
from mmlvision.edges.find import Edges
from mmlvision.learning.subset import Overlaps

LUMPS = 4.0  # times its roughness: as far as an outline's flat stretches lie from it


@inlined
def gain_along(edges: Edges, proposals: Proposals, gains: Floats, line: int, outline: np.record) -> float:
    (shapes, (starts, members)), theirs, gain = proposals, edges.layers[outline.layer], 0.0
    own = edges.layers[shapes[line].layer]
    oval, most = seen_from(theirs, oval_of(outline), own), outline.variance * (LUMPS * theirs.scale / own.scale) ** 2
    for pair in range(uint64(starts[line]), uint64(starts[line + 1])):
        point = edges.points[uint32(members[pair])]
        gain += gains[pair] * (deviation(oval, point.x, point.y, point.nx, point.ny)[0] < most)
    return gain


@step
def gains_on_outlines(edges: Edges, proposals: Proposals, gains: Floats, kept: Flags, overlaps: Overlaps) -> Floats:
    """For each kept line, what it gains by edge that lies within a kept outline's roughness."""
    shapes, shared, most = proposals.shapes, np.zeros(len(kept), np.float64), np.zeros(len(kept), np.float64)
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
            shared[line] = max(shared[line], gain_along(edges, proposals, gains, line, shapes[winners[view]]))
    return shared
