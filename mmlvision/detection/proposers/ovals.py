"""Grows circles and ellipses from a closed chain, an arc or a pair of arcs."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Records
from mmlvision.casts import flag, int64
from mmlvision.compiling import inlined, part
from mmlvision.detection.proposers.gathering import (
    WHOLE,
    Grown,
    Scene,
    coverage,
    fitted,
    grow,
    point_deviation,
)
from mmlvision.detection.proposers.seeds import ARC, STRICT
from mmlvision.sets.algebraic import Oval

SAMPLES = 16  # points that stand for an arc in a first fit
LOOP_STRAY = 0.06  # of the semi-minor axis, rms: a loop that strays more is no ellipse
SLIGHT = 0.1  # pixels that no picture can vouch for
STRICT_STRAY = 0.5  # pixels rms, for a strict seed
PLAINLY_FLAT = 4.0  # times a loop's stray: if its axes differ by more, no circle can compete
PAIR_STRAY = 0.45  # pixels rms: two arcs that stray more from their ellipse do not belong together
MAX_PARTNERS = 4  # pairs grown for each arc
PARTNER_REACH = 5.0  # times an arc's points: the pixels within which its partners lie
PLAIN = 0.93  # worth per length: a circle that fits so closely
PLAIN_COVERAGE = 0.55  # over this much of its outline leaves an ellipse nothing to gain
PROMISING = 0.6  # of the least coverage, from which a circle may grow into an ellipse


class Effort(NamedTuple):
    pairing: bool  # whether pairs of arcs propose
    least_coverage: float  # of a proposal


@inlined
def sample(scene: Scene, seed: np.record, count: int) -> int:
    """Appends some points of a seed to the members, and returns their new number."""
    for point in range(seed.first, seed.stop, (seed.stop - seed.first) // (SAMPLES * (1 + (seed.kind != ARC))) + 1):
        scene.members[count], count = point, count + 1
    return count


@part
def stray(scene: Scene, oval: Oval, count: int) -> float:
    """The rms distance of the first members from an outline."""
    total = 0.0
    for index in range(count):
        total += point_deviation(oval, scene.chains, scene.members[index])[0]
    return math.sqrt(total / count)


@inlined
def faces(arc: np.record, other: np.record) -> bool:
    """Whether another arc lies on the hollow side of an arc's chord."""
    return (other.x - arc.x) * arc.nx + (other.y - arc.y) * arc.ny < 1


@part
def with_partner(scene: Scene, seeds: Records, index: int, claimed: Flags, best: Grown) -> Grown:
    """The best ellipse through an arc and one that faces it. `seeds` are in order of their row in the picture."""
    seed = seeds[index]
    reach, tries = PARTNER_REACH * (seed.stop - seed.first), 0
    for way in range(-1, 2, 2):
        other = index + way
        while (
            0 <= other < len(seeds) and abs(seeds[other].row - seed.row) < reach * seed.scale and tries < MAX_PARTNERS
        ):
            partner, other = seeds[other], other + way
            if (
                partner.kind != ARC
                or partner.layer != seed.layer
                or abs(partner.x - seed.x) > reach
                or not (faces(seed, partner) and faces(partner, seed))
            ):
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
def grow_seed(scene: Scene, seeds: Records, index: int, claimed: Flags, effort: Effort) -> tuple[Grown, Grown]:
    """The circle and the ellipse that grow from a seed. Either may be worth nothing."""
    seed, as_circle, as_ellipse = seeds[index], flag(True), flag(False)
    count, pairing = sample(scene, seed, int64(0)), effort.pairing
    start = fitted(scene, count, as_circle)
    nothing = Grown(start, 0.0, 0.0, 0)
    if seed.kind != ARC:
        oval = fitted(scene, count, as_ellipse)
        rms = stray(scene, oval, count) if oval.b > 0 else np.inf
        if not rms < SLIGHT + LOOP_STRAY * oval.b or (seed.kind == STRICT and rms > STRICT_STRAY):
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


@part
def grow_alike(scene: Scene, seed: np.record, radius: float) -> Grown:
    """The circle that grows from a scrap of an arc, if it has a radius that is common around it."""
    points, normals, middle = scene.chains.points, scene.chains.normals, (seed.first + seed.stop) // 2
    inward = -math.copysign(radius, normals[middle, 0] * seed.nx + normals[middle, 1] * seed.ny)
    x, y = points[middle, 0] + inward * normals[middle, 0], points[middle, 1] + inward * normals[middle, 1]
    return grow(scene, Oval(x, y, radius, radius, 1.0, 0.0), flag(True))[0]
