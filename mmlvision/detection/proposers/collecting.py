"""Adds a grown outline to the proposals, and marks the points whose arcs need not propose again."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Indices, Records
from mmlvision.casts import float64, uint32, uint64
from mmlvision.compiling import inlined, part
from mmlvision.detection.proposals import AHEAD, CIRCLE, ELLIPSE, SPECK, Proposals, place
from mmlvision.detection.proposers.gathering import GATHERED, SLACK, Grown, Scene, deviation, gather
from mmlvision.edges.tolerances import WHOLE
from mmlvision.sets.algebraic import Oval

CLAIMING = 0.5  # coverage of a good outline; and the share of an arc that such must hold, for it not to propose again
GLIMPSED = 0.2  # coverage from which an arc may be the edge of a solid thing: lashes leave it no less
CLAIM_REACH = 0.386  # pixels from the outline within which it claims points: a loose fit may span two true ones
RECENT = 16  # proposals among which a repeat is sought: the arcs of one outline follow each other closely


class Collection(NamedTuple):
    """The proposals so far, and the points that they claim."""

    proposals: Proposals
    points: Records
    parents: Indices
    layers: Records
    claimed: Flags
    listed: Flags  # all false between proposals, with AHEAD spare entries at each end


@inlined
def mostly_claimed(collection: Collection, members: Indices | range) -> bool:
    count = 0
    for member in members:
        count += collection.claimed[uint64(member)]
    return count > CLAIMING * len(members)


@inlined
def list_in_stretches(members: Indices, listed: Flags, ordered: Indices) -> None:
    """Copies members that come in any order."""
    size = 0
    for index in range(len(members)):
        listed[uint32(members[index] + AHEAD)] = True
    for index in range(len(members)):
        at, idle = uint32(members[index] + AHEAD), 0
        if listed[at] & (not listed[at - 1]) & (not listed[at - 2]) & (not listed[at - AHEAD]):
            while idle < AHEAD:
                ordered[uint64(size)] = at - AHEAD
                size, idle, listed[at] = size + listed[at], 0 if listed[at] else idle + 1, False
                at = uint32(at + 1)


@part
def claim(collection: Collection, scene: Scene, grown: Grown, found: int) -> None:
    """An outline claims the points of its sort that it fits closely; an exact one all, and their coarser views."""
    exact, claimed = grown.worth > WHOLE * grown.length and grown.coverage > WHOLE**2, collection.claimed
    seen = exact and grown.oval.b > SPECK  # a dash blurs into its row
    members, (xs, ys) = scene.members, (scene.places[0], scene.places[1])
    for index in range(found):
        alike = (collection.points[uint32(members[index])].gap != 0) == (scene.gap != 0)
        claimed[uint32(members[index])] |= exact or (
            alike and deviation(grown.oval, xs[index], ys[index], 0.0, 0.0)[0] < CLAIM_REACH**2
        )
        view = collection.parents[uint32(members[index])] if seen and index % 2 else -1
        while view >= 0:  # not all its neighbours have children
            claimed[max(view - 1, 0)] = claimed[uint32(view)] = claimed[uint32(view + 1)] = True
            view = collection.parents[uint32(view)]


@inlined
def is_repeat(scene: Scene, earlier: Records, oval: Oval, layers: Records) -> bool:
    """Whether a like outline has been proposed already."""
    for index in range(len(earlier)):
        other = earlier[index]
        apart = abs(other.x - oval.x) + abs(other.y - oval.y) + abs(other.a - oval.a) + abs(other.b - oval.b)
        if (
            apart < CLAIM_REACH
            and apart + (oval.a - oval.b) * abs(other.sin * oval.cos - other.cos * oval.sin) < CLAIM_REACH
        ):
            alike = (other.kind == CIRCLE) == (oval.a == oval.b) and np.sign(other.gap) == np.sign(scene.gap)
            if alike and layers[other.layer].first == scene.layer.first:
                return True
    return False


@part
def collect(scene: Scene, collection: Collection, count: int, grown: Grown) -> int:
    """Adds an outline and the points along it to the proposals, if there is room, and returns their number."""
    shapes, (starts, members) = collection.proposals
    if is_repeat(scene, shapes[max(count - RECENT, 0) : count], grown.oval, collection.layers):
        return count
    found = gather(scene, grown.oval, float64(SLACK)).points if grown.loop == GATHERED else grown.points
    starts[count + 1], own = starts[count] + found, members[starts[count] :]
    if not 0 < found < len(own) or count == len(shapes):
        return count
    if grown.loop == GATHERED:
        list_in_stretches(scene.members[:found], collection.listed, own)
    else:
        for index in range(found):
            own[index] = scene.members[index] = grown.loop + index
    if grown.coverage > CLAIMING:
        claim(collection, scene, grown, found)
    place(shapes[count], grown.oval)
    shapes[count].kind = CIRCLE if grown.oval.a == grown.oval.b else ELLIPSE
    shapes[count].layer, shapes[count].gap = collection.points[own[0]].layer, scene.gap
    return count + 1
