"""Tries the seeds of round outlines in turn, and collects what grows from them."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Indices, Records
from mmlvision.casts import float64, int64, uint32, uint64
from mmlvision.compiling import inlined, kernel, part
from mmlvision.detection.proposals import AHEAD, CIRCLE, ELLIPSE, PROPOSAL, Proposals, place
from mmlvision.detection.proposers.demands import Demands
from mmlvision.detection.proposers.gathering import WHOLE, Grown, Scene, coverage, deviation, gather
from mmlvision.detection.proposers.grid import Grid
from mmlvision.detection.proposers.ovals import SAMPLES, grow_alike, grow_seed, is_plain, with_partner
from mmlvision.detection.proposers.seeds import ARC
from mmlvision.edges.find import Edges
from mmlvision.lanes import WIDTH
from mmlvision.sets.pairs import Pairs

CLAIMING = 0.4  # coverage from which a proposal's arcs need not propose again
CLAIM_REACH = 0.44  # pixels from the outline within which it claims points: a loose fit may span two true ones
CLAIMED = 0.65  # share of an arc that must be claimed for that
EXACT = 0.87  # worth per length, and coverage, from which no coarser layer could do better
ALIKE_REACH = 4.0  # pixels for each point of an arc: the largest radius that it is tried with, for its neighbours' sake
CIRCLE_LOSS = 0.9  # times the ellipse's worth, below which the circle is not
SLACK = 1.2  # bands in which a proposal is offered points
PAIRS_PER_POINT = 4  # room for round proposals; photographs use about one


class Harvest(NamedTuple):
    """The proposals so far, and the points that they claim."""

    proposals: Proposals
    points: Records
    parents: Indices
    claimed: Flags
    listed: Flags  # all false between proposals, with AHEAD spare entries at each end


@inlined
def is_claimed(seed: np.record, claimed: Flags) -> bool:
    count = 0
    for point in range(uint64(seed.first), uint64(seed.stop)):
        count += claimed[point]
    return count > CLAIMED * (seed.stop - seed.first)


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
def claim(harvest: Harvest, scene: Scene, grown: Grown, found: int) -> None:
    """An outline claims the points that it fits closely and, if it is exact, their views in coarser layers."""
    exact, claimed = grown.worth > EXACT * grown.length and coverage(grown) > EXACT**2, harvest.claimed
    members, (xs, ys) = scene.members, (scene.places[0], scene.places[1])
    for index in range(found):
        claimed[uint32(members[index])] |= (
            exact or deviation(grown.oval, xs[index], ys[index], 0.0, 0.0)[0] < CLAIM_REACH**2
        )
        view = harvest.parents[uint32(members[index])] if exact and index % 2 else -1
        while view >= 0:  # not all its neighbours have children
            claimed[max(view - 1, 0)] = claimed[uint32(view)] = claimed[uint32(view + 1)] = True
            view = harvest.parents[uint32(view)]


@part
def reap(scene: Scene, harvest: Harvest, count: int, grown: Grown) -> int:
    """Adds an outline and the points along it to the proposals, if there is room, and returns their number."""
    (shapes, (starts, members)), found = harvest.proposals, gather(scene, grown.oval, float64(SLACK)).points
    starts[count + 1], own = starts[count] + found, members[starts[count] :]
    if found >= len(own):
        return count
    list_in_stretches(scene.members[:found], harvest.listed, own)
    if coverage(grown) > CLAIMING:
        claim(harvest, scene, grown, found)
    place(shapes[count], grown.oval)
    shapes[count].kind = CIRCLE if grown.oval.a == grown.oval.b else ELLIPSE
    shapes[count].layer, shapes[count].gap = harvest.points[own[0]].layer, scene.gap
    return count + 1


@inlined
def grow_both(scene: Scene, seeds: Records, index: int, demands: Demands, harvest: Harvest, usual: float) -> tuple:
    """The best circle and ellipse from a seed. If an arc gives neither, it is tried with the `usual` radius."""
    seed = seeds[index]
    circle, ellipse = grow_seed(scene, harvest.points, seed, demands)
    if (
        demands.pairing
        and seed.kind == ARC
        and max(coverage(circle), coverage(ellipse)) < WHOLE
        and not is_plain(circle)
    ):
        ellipse = with_partner(scene, harvest.points, seeds, index, harvest.claimed, ellipse)
    if usual and seed.kind == ARC and max(coverage(circle), coverage(ellipse)) < CLAIMING:
        alike = grow_alike(scene, harvest.points[(seed.first + seed.stop) // 2], seed, usual)
        circle = alike if coverage(alike) > CLAIMING else circle
    return circle, ellipse


@part
def reap_all(whole: Scene, layers: Records, seeds: Records, order: Indices, demands: Demands, harvest: Harvest) -> int:
    """A radius is usual if the user has told it, or if the last good circle had it."""
    count, latest, latest_layer, (low, high) = 0, 0.0, -1, demands.radius
    for turn in range(len(order)):
        seed = seeds[order[turn]]
        if is_claimed(seed, harvest.claimed):
            continue
        scene = Scene(whole.grid, layers[seed.layer], float64(seed.gap), *whole[3:])
        usual = latest * (latest_layer == seed.layer and latest < ALIKE_REACH * (seed.stop - seed.first))
        usual = (low + high) / (2 * scene.layer.scale) if 2 * low > high else usual
        circle, ellipse = grow_both(scene, seeds, order[turn], demands, harvest, usual)
        if coverage(circle) > CLAIMING:
            latest, latest_layer = circle.oval.a, seed.layer
        for circular in range(2):
            grown, other = (circle, ellipse) if circular else (ellipse, circle)
            outdone = grown.worth <= (CIRCLE_LOSS if circular else 1) * other.worth
            if coverage(grown) > max(demands.least_coverage, outdone * coverage(other) / CIRCLE_LOSS):
                count = reap(scene, harvest, int64(count), grown)
    return count


@kernel
def grow_seeds(edges: Edges, grid: Grid, seeds: Records, order: Indices, demands: Demands) -> Proposals:
    """Grows some of the seeds, in order."""
    size, most = len(edges.points), len(edges.points) + 4 * SAMPLES + WIDTH
    shapes, starts = np.empty(2 * len(order), PROPOSAL), np.zeros(2 * len(order) + 1, np.int64)
    room = Proposals(shapes, Pairs(starts, np.empty(PAIRS_PER_POINT * size, np.int32)))
    claimed, listed = np.zeros(size + 1, np.bool_), np.zeros(size + 2 * AHEAD, np.bool_)
    members, system = np.empty(most, np.int32), np.empty((6, 6), np.float64)
    places, every = np.empty((2, most), np.float32), np.arange(most)
    scene, harvest = (
        Scene(grid, edges.layers[0], 0.0, members, places, every, system),
        Harvest(room, edges.points, edges.parents, claimed, listed),
    )
    count = reap_all(scene, edges.layers, seeds, order, demands, harvest)
    return Proposals(shapes[:count], Pairs(starts[: count + 1], room.pairs.points[: starts[count]]))
