"""Finds packed beads, whose edges run round the gaps between them. Each bead proposes those that it touches."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Indices, Records
from mmlvision.casts import flag, float64, uint32
from mmlvision.compiling import inlined, part
from mmlvision.detection.contacts import beginnings, contacts_of, share_of, turned
from mmlvision.detection.proposals import BEARINGS, CIRCLE, oval_of
from mmlvision.detection.proposers.collecting import GLIMPSED, Collection, collect, mostly_claimed
from mmlvision.detection.proposers.gathering import LOOSE, Scene, fitted, gather, grow
from mmlvision.detection.proposers.rays import STEP, depth_behind
from mmlvision.edges.find import Edges
from mmlvision.edges.layout import in_picture
from mmlvision.lanes import lowest_bit
from mmlvision.sets.algebraic import Oval


class Box(NamedTuple):
    """In the picture's pixels."""

    left: float
    top: float
    right: float
    bottom: float


@inlined
def box_around(seeds: Records, some: Indices) -> Box:
    left, top, right, bottom = np.inf, np.inf, 0.0, 0.0
    for index in range(len(some)):
        x, y = float64(seeds[some[index]].column), float64(seeds[some[index]].row)
        left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    return Box(left, top, right, bottom)


@part
def try_bead(scene: Scene, edges: Edges, collection: Collection, count: int, start: Oval) -> int:
    """Collects the circle that grows from a start, if it is new and enough of it shows between its contacts."""
    found = gather(scene, start, float64(LOOSE)).points
    if mostly_claimed(collection, scene.members[:found]):
        return count
    grown, found = grow(scene, fitted(scene, found, flag(True)), flag(True))
    members = scene.members[:found]
    if not found or mostly_claimed(collection, members):
        return count
    if grown.coverage < GLIMPSED * (1 - share_of(contacts_of(edges, grown.oval, members))):
        return count
    for index in range(found):
        collection.claimed[uint32(members[index])] = True
    return collect(scene, collection, count, grown)


@inlined
def beside_gap(scene: Scene, edges: Edges, collection: Collection, count: int, seed: np.record) -> int:
    """A loop may be the gap between beads. Its steepest point is then on a bead, across from the next gap."""
    point = edges.points[seed.first]
    for index in range(seed.first, seed.stop):
        point = edges.points[index] if edges.points[index].strength > point.strength else point
    radius = depth_behind(scene, edges.smooth, point, STEP) / 2
    x, y = point.x + scene.facing * radius * point.nx, point.y + scene.facing * radius * point.ny
    return try_bead(scene, edges, collection, count, Oval(x, y, radius, radius, 1.0, 0.0)) if radius > 0 else count


@part
def spread_over_pack(whole: Scene, edges: Edges, collection: Collection, first: int, count: int, box: Box) -> int:
    """Goes from the proposals, from the first on, to their neighbours and on from those. Returns the new count."""
    shapes, (starts, members) = collection.proposals
    while first < count:
        bead, own, first = shapes[first], members[starts[first] : starts[first + 1]], first + 1
        layer, facing = edges.layers[bead.layer], 0.0
        (x, y), reach = in_picture(layer, bead.x, bead.y), bead.a * layer.scale
        within = box.left - reach < x < box.right + reach and box.top - reach < y < box.bottom + reach
        contacts = contacts_of(edges, oval_of(bead), own) if within and bead.kind == CIRCLE and not bead.gap else 0
        for index in range(len(own) if contacts else 0):
            point = edges.points[own[index]]
            facing += (bead.x - point.x) * point.nx + (bead.y - point.y) * point.ny
        firsts = beginnings(contacts)
        while firsts:
            bearing, firsts = lowest_bit(firsts), firsts & firsts - 1
            turn = (bearing + (lowest_bit(~turned(contacts, BEARINGS - bearing)) - 1) / 2) * (math.tau / BEARINGS)
            x, y = bead.x + 2 * bead.a * math.cos(turn), bead.y + 2 * bead.a * math.sin(turn)
            scene = Scene(whole.grid, layer, 0.0, math.copysign(1.0, facing), *whole[4:])
            count = try_bead(scene, edges, collection, count, Oval(x, y, bead.a, bead.a, 1.0, 0.0))
    return count
