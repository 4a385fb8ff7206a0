"""Proposes circles and ellipses, from closed chains, from arcs and from pairs of arcs."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices
from mmlvision.casts import flag, float64, int64, uint64
from mmlvision.compiling import inlined, kernel, part
from mmlvision.detection.gathering import WHOLE, Grown, Scene, coverage, fitted, gather, grow, point_deviation
from mmlvision.detection.grid import Grid
from mmlvision.detection.seeds import ARC, STRICT
from mmlvision.edges.subpixel import Chains
from mmlvision.sets.algebraic import Oval

SAMPLES = 16  # points that stand for an arc in a first fit
LOOP_STRAY = 0.06  # of the semi-minor axis, rms: a loop that strays more is no ellipse
SLIGHT = 0.1  # pixels that no picture can vouch for
STRICT_STRAY = 0.5  # pixels rms, for a strict seed
PLAINLY_FLAT = 4.0  # times a loop's stray: if its axes differ by more, no circle can compete
PAIR_STRAY = 0.45  # pixels rms: two arcs that stray more from their ellipse do not belong together
MAX_PARTNERS = 4  # pairs grown for each arc
PARTNER_REACH = 5.0  # times an arc's points: the pixels within which its partners lie
CLAIMING = 0.4  # coverage from which a proposal's arcs need not propose again
CLAIM_REACH = 0.6  # pixels from the outline within which it claims points: a loose fit may span two true ones
CLAIMED = 0.8  # share of an arc that must be claimed for that
ELLIPSE_GAIN = 1.01  # times the circle's worth, from which the ellipse is proposed beside it
CIRCLE_LOSS = 0.85  # times the ellipse's worth, below which the circle is not
PLAIN = 0.93  # worth per length: a circle that fits so closely
PLAIN_COVERAGE = 0.55  # over this much of its outline leaves an ellipse nothing to gain
PROMISING = 0.6  # of the least coverage, from which a circle may grow into an ellipse
SLACK = 1.2  # bands in which the engine is offered points


class Effort(NamedTuple):
    pairing: bool  # whether pairs of arcs propose
    least_coverage: float  # of a proposal; at 0 the worst fits are taken too


@inlined
def sample(scene: Scene, seed: np.record, count: int) -> int:
    """Appends some points of a seed to the members, and returns their new number."""
    for point in range(seed.first, seed.stop, (seed.stop - seed.first) // (SAMPLES * (1 + (seed.loop != ARC))) + 1):
        scene.members[count], count = point, count + 1
    return count


@part
def stray(scene: Scene, oval: Oval, count: int) -> float:
    """The rms distance of the first members from an outline."""
    total = 0.0
    for index in range(count):
        total += point_deviation(oval, scene.chains, scene.members[index])[0]
    return math.sqrt(total / count)


@part
def is_claimed(seed: np.record, claimed: Flags) -> bool:
    count = 0
    for point in range(uint64(seed.first), uint64(seed.stop)):
        count += claimed[point]
    return count > CLAIMED * (seed.stop - seed.first)


@inlined
def faces(arc: np.record, other: np.record) -> bool:
    """Whether another arc lies on the hollow side of an arc's chord."""
    return (other.x - arc.x) * arc.nx + (other.y - arc.y) * arc.ny < 1


@part
def with_partner(scene: Scene, seeds: Floats, index: int, claimed: Flags, best: Grown) -> Grown:
    """The best ellipse through an arc and one that faces it. `seeds` are in order of their y, column by column."""
    seed = seeds[index]
    reach, tries = PARTNER_REACH * (seed.stop - seed.first), 0
    for way in range(-1, 2, 2):
        other = index + way
        while 0 <= other < len(seeds) and abs(seeds[other].y - seed.y) < reach and tries < MAX_PARTNERS:
            partner, other = seeds[other], other + way
            if partner.loop or abs(partner.x - seed.x) > reach or not (faces(seed, partner) and faces(partner, seed)):
                continue
            if claimed[(partner.first + partner.stop) // 2]:
                continue
            count = sample(scene, partner, sample(scene, seed, int64(0)))
            oval = fitted(scene, count, flag(False))
            if oval.b > 0 and stray(scene, oval, count) < PAIR_STRAY:
                grown, tries = grow(scene, oval, flag(False))[0], tries + 1
                if grown.worth * coverage(grown) > best.worth * coverage(best):
                    best = grown
                if coverage(best) > WHOLE:
                    return best
    return best


@part
def grow_seed(scene: Scene, seeds: Floats, index: int, claimed: Flags, effort: Effort) -> tuple[Grown, Grown]:
    """The circle and the ellipse that grow from a seed. Either may be worth nothing."""
    seed, as_circle, as_ellipse = seeds[index], flag(True), flag(False)
    count, pairing = sample(scene, seed, int64(0)), effort.pairing
    start = fitted(scene, count, as_circle)
    nothing = Grown(start, 0.0, 0.0, 0)
    if seed.loop and effort.least_coverage > 0:
        oval = fitted(scene, count, as_ellipse)
        rms = stray(scene, oval, count) if oval.b > 0 else np.inf
        if not rms < SLIGHT + LOOP_STRAY * oval.b or (seed.loop == STRICT and rms > STRICT_STRAY):
            return nothing, nothing
        circle = grow(scene, start, as_circle)[0] if oval.a - oval.b < PLAINLY_FLAT * (rms + SLIGHT) else nothing
        return circle, grow(scene, oval, as_ellipse)[0] if oval.a - oval.b > SLIGHT else nothing
    circle, count = grow(scene, start, as_circle)
    ellipse = nothing
    if coverage(circle) > PLAIN_COVERAGE and circle.worth > PLAIN * circle.length:
        return circle, nothing
    if pairing or coverage(circle) > effort.least_coverage * PROMISING:
        ellipse = grow(scene, fitted(scene, count, as_ellipse), as_ellipse)[0]
    if pairing and coverage(circle) < WHOLE and coverage(ellipse) < WHOLE:
        ellipse = with_partner(scene, seeds, index, claimed, ellipse)
    return circle, ellipse


class Harvest(NamedTuple):
    """The proposals so far, as ellipses of which circles have a == b, and the points that they claim."""

    ovals: Floats
    starts: Indices
    members: Indices
    claimed: Flags


@part
def reap(scene: Scene, harvest: Harvest, count: int, grown: Grown) -> int:
    """Adds an outline and the points along it to the proposals, if there is room, and returns their number."""
    oval, claiming, start = grown.oval, coverage(grown) > CLAIMING, harvest.starts[count]
    found = gather(scene, oval, float64(SLACK)).points
    if start + found > len(harvest.members):
        return count
    for index in range(found):
        point = harvest.members[start + index] = scene.members[index]
        harvest.claimed[point] |= claiming and point_deviation(oval, scene.chains, point)[0] < CLAIM_REACH**2
    row = harvest.ovals[count]
    row[0], row[1], row[2], row[3], row[4] = oval.x, oval.y, oval.a, oval.b, math.atan2(oval.sin, oval.cos)
    harvest.starts[count + 1] = start + found
    return count + 1


@part
def reap_all(scene: Scene, seeds: Floats, order: Indices, effort: Effort, harvest: Harvest) -> int:
    count = harvest.starts[0] = 0
    for turn in range(len(order)):
        if is_claimed(seeds[order[turn]], harvest.claimed):
            continue
        circle, ellipse = grow_seed(scene, seeds, order[turn], harvest.claimed, effort)
        for circular in range(2):
            grown, other = (circle, ellipse) if circular else (ellipse, circle)
            outdone = grown.worth < (CIRCLE_LOSS if circular else ELLIPSE_GAIN) * other.worth
            if coverage(grown) > effort.least_coverage and not (
                outdone and coverage(other) > CIRCLE_LOSS * coverage(grown)
            ):
                count = reap(scene, harvest, int64(count), grown)
    return count


@kernel
def grow_seeds(
    chains: Chains, grid: Grid, seeds: Floats, order: Indices, widest: float, effort: Effort, room: int
) -> tuple[Floats, Indices, Indices]:
    """Grows the seeds in order. Returns ellipses, of which circles have a == b, and at most `room` pairs."""
    size = len(chains.points)
    scene = Scene(chains, grid, widest, np.empty(size + 4 * SAMPLES, np.int32), np.empty((6, 6), np.float64))
    ovals, starts = np.empty((2 * len(order), 5), np.float64), np.empty(2 * len(order) + 1, np.int64)
    members, claimed = np.empty(room, np.int32), np.empty(size, np.bool_)
    for point in range(size):
        claimed[point] = False
    count = reap_all(scene, seeds, order, effort, Harvest(ovals, starts, members, claimed))
    return ovals[:count], starts[: count + 1], members[: starts[count]]
