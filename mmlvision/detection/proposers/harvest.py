"""Tries the seeds of round outlines in turn, and collects what grows from them."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Indices, Records
from mmlvision.casts import float64, int64, uint32, uint64
from mmlvision.compiling import inlined, kernel, part
from mmlvision.detection.proposals import AHEAD, CIRCLE, ELLIPSE, PROPOSAL, Proposals, place, seen_from
from mmlvision.detection.proposers.demands import Demands
from mmlvision.detection.proposers.gathering import (
    SLACK,
    SNUG,
    WHOLE,
    Grown,
    Scene,
    band,
    deviation,
    fitted,
    gather,
    grow,
)
from mmlvision.detection.proposers.grid import Grid
from mmlvision.detection.proposers.ovals import SAMPLES, grow_seed, is_plain, nested, twin, with_partner
from mmlvision.detection.proposers.seeds import ARC
from mmlvision.edges.find import Edges
from mmlvision.edges.lineage import FARTHEST
from mmlvision.lanes import WIDTH
from mmlvision.sets.algebraic import Oval
from mmlvision.sets.pairs import Pairs

CLAIMING = 0.483  # coverage of a good outline: its arcs need not propose again, and others may be like it
CLAIM_REACH = 0.386  # pixels from the outline within which it claims points: a loose fit may span two true ones
CLAIMED = 0.673  # share of an arc that must be claimed for that
FOLLOWED = 0.314  # coverage of an outline in a finer layer, where lashes or neighbours break it up
DENSEST = 4  # points along a pixel of one outline
THIN = 3.1  # smoothings: about the gap between a thin stroke's sides
NO_OVAL = Oval(0.0, 0.0, 0.0, 0.0, 1.0, 0.0)


class Harvest(NamedTuple):
    """The proposals so far, and the points that they claim."""

    proposals: Proposals
    points: Records
    parents: Indices
    claimed: Flags
    listed: Flags  # all false between proposals, with AHEAD spare entries at each end


class Models(NamedTuple):
    """Outlines that an arc may be like."""

    latest: Oval  # the last good one, or one of the radius that the user has told
    best: Oval
    merit: float  # of the best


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
    """An outline claims the points of its sort that it fits closely; an exact one all, and their coarser views."""
    exact, claimed = grown.worth > WHOLE * grown.length and grown.coverage > WHOLE**2, harvest.claimed
    members, (xs, ys) = scene.members, (scene.places[0], scene.places[1])
    for index in range(found):
        alike = (harvest.points[uint32(members[index])].gap != 0) == (scene.gap != 0)
        claimed[uint32(members[index])] |= exact or (
            alike and deviation(grown.oval, xs[index], ys[index], 0.0, 0.0)[0] < CLAIM_REACH**2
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
    if not 0 < found < len(own) or count == len(shapes):
        return count
    list_in_stretches(scene.members[:found], harvest.listed, own)
    if grown.coverage > CLAIMING:
        claim(harvest, scene, grown, found)
    place(shapes[count], grown.oval)
    shapes[count].kind = CIRCLE if grown.oval.a == grown.oval.b else ELLIPSE
    shapes[count].layer, shapes[count].gap = harvest.points[own[0]].layer, scene.gap
    return count + 1


@inlined
def reap_finer(coarse: Scene, layers: Records, harvest: Harvest, count: int, oval: Oval) -> int:
    """Follows an outline down the finer layers, where it may show only in pieces, until one has proposed it."""
    known, circular = coarse.layer, oval.a == oval.b
    for index in range(len(layers) - 1, -1, -1):
        layer, claimed = layers[index], 0
        if layer.hue or layer.scale == known.scale or known.scale > FARTHEST * layer.scale:
            continue
        scene = Scene(coarse.grid, layer, np.sign(coarse.gap) * THIN * layer.smoothing, *coarse[3:])
        start = seen_from(known, oval, layer)
        found = gather(scene, start, max(known.scale / layer.scale / band(start), 1.0)).points
        for member in range(found):
            claimed += harvest.claimed[scene.members[member]]
        if claimed > CLAIMED * found:
            break
        grown = grow(scene, fitted(scene, found, circular), circular)[0]
        if grown.coverage > FOLLOWED:
            count = reap(scene, harvest, count, grown)
            known, oval = layer, grown.oval
    return count


@inlined
def grow_both(scene: Scene, seeds: Records, index: int, demands: Demands, harvest: Harvest, models: Models) -> tuple:
    """The best circle and ellipse from a seed. An arc that gives neither borrows the size or the centre of another."""
    seed, points = seeds[index], harvest.points
    circle, ellipse = grow_seed(scene, points, seed, demands)
    if seed.kind == ARC and demands.pairing and max(circle.coverage, ellipse.coverage) < WHOLE and not is_plain(circle):
        ellipse = with_partner(scene, points, seeds, index, harvest.claimed, ellipse)
    for attempt in range(2):
        most = max(circle.coverage, ellipse.coverage)
        if seed.kind == ARC and most < CLAIMING:
            start = nested(points, seed, models.best) if attempt else twin(points, seed, models.latest)
            grown = grow(scene, start, start.a == start.b)[0]
            if grown.coverage > most:
                circle, ellipse = (grown, ellipse) if start.a == start.b else (circle, grown)
    return circle, ellipse


@inlined
def learned(models: Models, grown: Grown, scene: Scene, demands: Demands) -> Models:
    """A crowd is of steps, and of circles unless ellipses are wanted."""
    merit, usual = grown.worth * grown.coverage * scene.layer.scale, grown.oval.a == grown.oval.b or demands.pairing
    latest = grown.oval if usual and not scene.gap else models.latest
    return Models(latest, grown.oval if merit > models.merit else models.best, max(merit, models.merit))


@inlined
def other_gap(scene: Scene, seed: np.record, grown: Grown) -> float:
    """A stroke with no more edge than one side would have may be a step, and a step with many points of a stroke may be
    that. Returns the gap to try next, or the same."""
    if scene.gap:
        return 0.0 if CLAIMING * (seed.kind == ARC) <= grown.coverage < 1 else scene.gap
    inked = grown.coverage > CLAIMING and 4 * abs(grown.gaps) > THIN * grown.length
    return math.copysign(THIN * scene.layer.smoothing, grown.gaps) if inked else 0.0


@part
def reap_all(whole: Scene, layers: Records, seeds: Records, order: Indices, demands: Demands, harvest: Harvest) -> int:
    count, layer, models, (low, high) = int64(0), layers[0], Models(NO_OVAL, NO_OVAL, 0.0), demands.radius
    for turn in range(len(order)):
        seed, gap = seeds[order[turn]], float64(seeds[order[turn]].gap)
        if layers[seed.layer].first != layer.first:
            models = Models(NO_OVAL, seen_from(layer, models.best, layers[seed.layer]), models.merit)
            layer = layers[seed.layer]
        if 2 * low > high:
            told = (low + high) / (2 * layer.scale)
            models = Models(Oval(0.0, 0.0, told, told, 1.0, 0.0), models.best, models.merit)
        for _ in range(0 if is_claimed(seed, harvest.claimed) else 2):
            scene = Scene(whole.grid, layer, gap, float64(seed.facing), *whole[4:])
            circle, ellipse = grow_both(scene, seeds, order[turn], demands, harvest, models)
            better, other = (circle, ellipse) if circle.worth >= SNUG * ellipse.worth else (ellipse, circle)
            for rank in range(2):
                grown = other if rank else better
                if grown.coverage > max(demands.least_coverage, rank * better.coverage):
                    count = reap(scene, harvest, count, grown)
            if better.coverage > CLAIMING:
                count = reap_finer(scene, layers[: seed.layer], harvest, count, better.oval)
                models = learned(models, better, scene, demands)
            gap = other_gap(scene, seed, better)
            if gap == scene.gap:
                break
    return count


@kernel
def grow_seeds(edges: Edges, grid: Grid, seeds: Records, order: Indices, demands: Demands) -> Proposals:
    """Grows some of the seeds, in order. If the room for proposals runs out, it begins again with more."""
    size, finest = len(edges.points), edges.layers[0]
    most = min(size, DENSEST * 2 * (finest.width + finest.height)) + 4 * SAMPLES + WIDTH  # for one outline
    members, places, every = np.empty(most, np.int32), np.empty((2, most), np.float32), np.empty(most, np.int32)
    for index in range(most):
        every[index] = index
    scene, times = Scene(grid, finest, 0.0, 0.0, members, places, every, np.empty((6, 6), np.float64)), 2
    while True:
        shapes, starts = np.empty(times * len(order), PROPOSAL), np.zeros(times * len(order) + 2, np.int64)
        points = np.empty(times * (2 * size * len(order) // len(seeds) + most), np.int32)
        claimed, listed = np.zeros(size + 1, np.bool_), np.zeros(size + 2 * AHEAD, np.bool_)
        harvest = Harvest(Proposals(shapes, Pairs(starts, points)), edges.points, edges.parents, claimed, listed)
        count, times = reap_all(scene, edges.layers, seeds, order, demands, harvest), 2 * times
        if count < len(shapes) and starts[count] + most < len(points):
            return Proposals(shapes[:count], Pairs(starts[: count + 1], points[: starts[count]]))
