"""Grows a patch from a few points: fit, look past its ends, keep the part that the points support, and repeat."""

import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Indices, Records
from mmlvision.casts import int64, uint32
from mmlvision.compiling import inlined, lean, part
from mmlvision.fitting.bands import rung
from mmlvision.fitting.curves import appraise_curve, follow
from mmlvision.fitting.extent import frame
from mmlvision.fitting.instruments.rounding import rounding_noise
from mmlvision.fitting.instruments.scans import is_pattern, note_sweep
from mmlvision.fitting.patches import (
    CORE,
    FLAT,
    FREE,
    Patch,
    Patches,
    core_width,
    patch_at,
    set_one_cell,
    variance_within,
    white_noise,
)
from mmlvision.fitting.prices import gain_over_clumps, price_of, slenderness
from mmlvision.fitting.scene import (
    BINS,
    SIMILAR,
    Rights,
    Scene,
    Work,
    apply,
    discount_of,
    is_open,
    mean_square,
    thin_out,
)
from mmlvision.fitting.surfaces import TRUST, Terms, appraise_surface, flood
from mmlvision.sets.line import UNIFORM_SPREAD

CORE_VARIANCE = variance_within(1 + CORE)
CAUTION = 5.0  # widens the core of a few points as Student's t does, or it would close in on the luckiest
SETTLED = 0.03  # a step that changes the number of members and the noise by a smaller share is the last
MOST_STEPS = 12
HOPE = 4.0  # a patch of another kind bids as if it were this many times as great: it may well outgrow chords and facets
CIRCLE_HOPE = 1000.0  # the same for a circle. A chord keeps to its luckiest points, and seems far thinner than the arc
SEED_NATS = 1.2  # that a member of a small seed saves against the clumps, if a surface is to come of it
THINNER = 0.8, 0.35  # a part of a curve, or of a surface, with more of its source's noise is only the middle of it
FITTED = 256  # members to which a growing patch is fitted; a chosen one is fitted to four times as many
MINIMAL_SAMPLES = 8  # or this many times the fewest that fix it, lest it follow their noise and miss the other points
Mark = bool | None


class Seed(NamedTuple):
    """The start of a patch, whose members are listed."""

    members: int
    mass: float  # the number of points that they stand for
    source: int  # the earlier patch that it comes from, or FREE
    role: int


# A seed is to be a better whole than its source, a thinner part of it, its next state, as good and simpler, or
# one of its halves that a gap parts.
RIVAL, PART, SAME, HEIR, HALF = range(5)


@inlined
def fitted_count(patch: Patch) -> int:
    return max(FITTED, MINIMAL_SAMPLES * patch.kind.sample)


@part
def refit(scene: Scene, work: Work, patch: Patch, count: int, most: int) -> float:
    """Fits a patch, its box and its noise to up to `most` of its members.

    Returns the least noise that their rounding allows, or 0 if they fix no shape.
    """
    state, kind, off = patch.state, patch.kind, patch.kind.codimension
    if count < kind.sample:
        return 0.0
    members = work.band[: thin_out(work.members[:count], most, work.band)]
    apply(kind.start, scene, members, patch.shape, work.scratch)
    raw = mean_square(scene, work, kind, patch.shape, members)
    if not raw < np.inf:
        return 0.0
    frame(scene, work, patch, members)
    strays = min(state.strays / state.mass, 0.5)
    variance = max(raw - strays * core_width(patch) ** 2 / (off + 2), raw / 4) / (1 - strays) / CORE_VARIANCE
    spare = max(len(members) * (1 - strays) - kind.sample, 1.0)
    variance *= (1 + kind.sample / spare) * (1 + CAUTION / (spare * off))
    floor = max(scene.least_noise, rounding_noise(scene, work, patch, members))
    state.sigma = scene.noise or max(math.sqrt(variance), floor)
    return floor


@inlined
def signature(patch: Patch) -> int:
    """Tells a patch's kind, and its noise within a factor of two."""
    return (rung(patch.state.sigma) // 2 - BINS) * BINS + patch.state.kind


@part
def takes_root(scene: Scene, work: Work, patch: Patch, seed: Seed, rights: Rights) -> bool:
    """Gives a seed's members their noise. Returns whether most are open to it, and not known to lead nowhere."""
    usable, known, mark = 0, seed.source != FREE and seed.role != PART and seed.members > TRUST, signature(patch)
    for index in range(seed.members):
        point = uint32(work.members[index])
        work.noises[point] = min(scene.noises[point], patch.state.sigma) if known else patch.state.sigma
        tried = seed.source == FREE and work.tried[point] == mark
        usable += is_open(scene, work, point, rights, work.noises[point]) and not tried
    return 2 * usable > seed.members


@part
def is_slab(scene: Scene, patch: Patch, members: Indices, floor: float) -> bool:
    """Whether the clumps describe a surface's seed too well for it to be worth spreading. Most seeds end here."""
    state = patch.state
    area = UNIFORM_SPREAD * state.spread * math.sqrt(state.size**2 - state.spread**2)
    state.density, state.usual = math.log(state.mass / area), 0.0
    return gain_over_clumps(scene, patch, members, floor) < SEED_NATS


@part
def grow(scene: Scene, work: Work, patch: Patch, seed: Seed, curves: Mark, surfaces: Mark) -> bool:
    """Grows a patch from its seed, and appraises it. Returns whether it came to be a shape.

    One of `curves` and `surfaces` is None, and Numba then leaves the code for those out.
    """
    state, count, same = patch.state, seed.members, seed.role == SAME
    owner, floor, slender, state.coarsest = FREE if seed.role == PART else seed.source, 0.0, 0.0, BINS
    source: Any = scene.holders[seed.source]
    thickest = THINNER[patch.kind.axes - 1] * source.sigma * math.sqrt(source.white) if seed.role == PART else np.inf
    hope = HOPE if owner != FREE or (seed.source == FREE and state.kind != FLAT) else 1.0
    circle = curves is not None and state.kind != FLAT and patch.kind.sample == patch.kind.fewest
    if circle and hope > 1 and (patch.kind.sought or (owner != FREE and source.kind == FLAT)):
        hope = CIRCLE_HOPE
    if not same:
        state.mass, state.strays, state.white, state.sigma = seed.mass, 0.0, 1.0, 0.0
    for step in range(MOST_STEPS):
        mass, sigma, usual = state.mass, state.sigma, white_noise(patch)
        least = min(slender, 1.0) if step > 1 else SIMILAR * (patch.kind.axes == 2 and not same)
        floor = refit(scene, work, patch, count, fitted_count(patch) * (4 if same else 1))
        slender = slenderness(patch)
        if not floor or slender < least:  # it must be on its way to a shape
            return False
        rights = Rights(owner, 1 / TINY if same else discount_of(hope * mass, patch.kind.axes))
        if not (step or takes_root(scene, work, patch, seed, rights)):
            return False
        if curves is not None:
            count = follow(scene, work, patch, rights, seed.role == HALF)
        if surfaces is not None:
            if not (same or step) and is_slab(scene, patch, work.members[:count], floor):
                return False
            count = flood(scene, work, patch, count, Terms(rights, floor, usual or state.sigma, step < 2 and not same))
            for index in range(count if seed.source == FREE else 0):  # a like seed would end alike
                work.tried[uint32(work.members[index])] = signature(patch)
        if count <= patch.kind.sample or state.sigma > thickest or (step and state.mass < 2 * state.strays):
            return False
        settled = abs(state.mass - mass) <= SETTLED * mass and abs(state.sigma - sigma) <= 2 * SETTLED * sigma
        if settled or (same and state.mass < (1 + SETTLED) * mass):
            break
    gain = gain_over_clumps(scene, patch, work.members[:count], floor)
    if not (gain > 0 and slenderness(patch) > 1):
        return False
    if curves is not None:
        appraise_curve(
            scene, work, patch, Rights(owner, 1 / TINY if same else discount_of(state.mass / 2, patch.kind.axes))
        )
    if surfaces is not None:
        if is_pattern(scene, work, patch, work.members[:count], same):
            note_sweep(work, patch)
            return False
        appraise_surface(scene, work, patch, count)
    state.evidence = min(state.evidence, gain * state.mass)
    return True


@lean
def fit_free(scene: Scene, work: Work, kinds: Records, patches: Patches) -> None:
    """Fits one patch of each kind to all the free points, which then have no surroundings to stand out from."""
    for index in range(len(patches.states)):
        patches.states[index]["kind"], count = index, int64(0)
        for point in range(len(scene.points)):
            work.members[count] = point
            count += scene.owners[point] == FREE
        patch = patch_at(kinds, patches, index)
        state = patch.state
        state.mass, state.white, state.first_cell = max(count, 1), 1.0, index
        state.eligible = refit(scene, work, patch, count, count) > 0 and state.spread > scene.least_noise
        state.price, state.tail, state.limit = price_of(patch, state.mass), 1.0, BINS  # it takes all that is near it
        set_one_cell(patch)
