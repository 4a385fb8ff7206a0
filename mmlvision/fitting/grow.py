"""Grows a patch from a few points: fit, look past its ends, keep the part that the points support, and repeat."""

import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Records
from mmlvision.casts import int64, uint32
from mmlvision.compiling import inlined, lean, part
from mmlvision.fitting.bands import rung
from mmlvision.fitting.curves import appraise_curve, follow
from mmlvision.fitting.extent import frame
from mmlvision.fitting.patches import (
    CORE_VARIANCE,
    FREE,
    Patch,
    Patches,
    core_width,
    patch_at,
    set_one_cell,
    white_noise,
)
from mmlvision.fitting.prices import LENIENT, ROUGH_NOISE, ROUGH_SPREAD, gain_over_clumps, price_of, slenderness
from mmlvision.fitting.rounding import rounding_noise
from mmlvision.fitting.scans import is_pattern
from mmlvision.fitting.scene import BINS, SIMILAR, Rights, Scene, Work, apply, is_open, mean_square, thin_out
from mmlvision.fitting.surfaces import Terms, appraise_surface, flood

CAUTION = 5.0  # widens the core of a few points as Student's t does, or it would close in on the luckiest
SETTLED = 0.03  # a step that changes the number of members and the noise by a smaller share is the last
MOST_STEPS = 12
FITTED = 256  # members to which a growing patch is fitted; a chosen one is fitted to four times as many
MINIMAL_SAMPLES = 8  # or this many times the fewest that fix it, lest it follow their noise and miss the other points


class Seed(NamedTuple):
    """The start of a patch, whose members are listed."""

    members: int
    mass: float  # the number of points that they stand for
    source: int  # the earlier patch that it comes from, or FREE
    role: int


RIVAL, PART, SAME = range(3)  # a seed is to be a better whole than its source, a thinner part of it, or its next state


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
    # Without a bound on roughness, a line on a curve would widen until it was a slab.
    variance = min(variance, state.white * variance * (1 + ROUGH_NOISE**2) + (ROUGH_SPREAD * state.size / 3) ** 2)
    floor = max(scene.least_noise, rounding_noise(scene, work, patch, members))
    state.sigma = scene.noise or max(math.sqrt(variance), floor)
    return floor


@part
def repeats_source(scene: Scene, patch: Patch, seed: Seed, step: int, fitted: float) -> bool:
    """Whether a patch is only the middle of the proposal that it comes from, or no better than it and no simpler.

    `fitted` is the rms of its members before its last step.
    """
    state, surface = patch.state, patch.kind.axes == 2
    source: Any = scene.holders[seed.source]
    if seed.role == PART and surface:
        return 3 * state.sigma > source.sigma * math.sqrt(source.white)
    if seed.role == PART:
        return state.sigma >= SIMILAR**2 * source.sigma and state.mass > LENIENT * source.mass
    level = surface and patch.kind.freedoms <= scene.points.shape[1] + 2  # a cone or a torus must do clearly better
    alike = state.mass < (1 + 3 * SETTLED) * source.mass and fitted > SIMILAR * source.sigma
    return seed.role == RIVAL and step == 1 and source.kind <= state.kind and alike and not level


@inlined
def signature(patch: Patch) -> int:
    """Tells a patch's kind, and its noise within a factor of two."""
    return (rung(patch.state.sigma) // 2 - BINS) * BINS + patch.state.kind


@part
def takes_root(scene: Scene, work: Work, patch: Patch, seed: Seed, rights: Rights) -> bool:
    """Gives a seed's members their noise. Returns whether most are open to it, and not known to lead nowhere."""
    usable, known, mark = 0, seed.source != FREE and seed.role != PART, signature(patch)
    for index in range(seed.members):
        point = uint32(work.members[index])
        work.noises[point] = min(scene.noises[point], patch.state.sigma) if known else patch.state.sigma
        tried = seed.source == FREE and work.tried[point] == mark
        usable += is_open(scene, point, rights, work.noises[point]) and not tried
    return 2 * usable > seed.members


@part
def appraise(scene: Scene, work: Work, patch: Patch, rights: Rights, floor: float) -> bool:
    """Sets a grown patch's evidence: against its flanks, and against the clumps. Returns whether it is a shape."""
    state, members = patch.state, work.members[: int(patch.state.mass)]
    gain = gain_over_clumps(scene, patch, members, floor)
    if not (gain > 0 and slenderness(patch) > 1):
        return False
    if patch.kind.axes == 1:
        appraise_curve(scene, work, patch, rights)
    else:
        appraise_surface(scene, work, patch, len(members))
    state.evidence = min(state.evidence, gain * state.mass)
    return not is_pattern(scene, work, patch, members)


@part
def grow(scene: Scene, work: Work, patch: Patch, seed: Seed) -> bool:
    """Grows a patch from its seed, and appraises it. Returns whether it came to be a shape."""
    state, count, same, surface = patch.state, seed.members, seed.role == SAME, patch.kind.axes == 2
    owner, floor, slender, state.coarsest = FREE if seed.role == PART else seed.source, 0.0, 0.0, BINS
    if not same:
        state.mass, state.strays, state.white, state.sigma = seed.mass, 0.0, 1.0, 0.0
    for step in range(MOST_STEPS):
        mass, sigma, usual = state.mass, state.sigma, white_noise(patch)
        least = min(slender, 1.0) if step > 1 else SIMILAR * (surface and not same)  # it must be on its way to a shape
        floor = refit(scene, work, patch, count, fitted_count(patch) * (4 if same else 1))
        slender = slenderness(patch)
        if not floor or slender < least:
            return False
        if seed.role == PART:
            state.sigma = min(state.sigma, SIMILAR**2 * scene.holders[seed.source]["sigma"])
        rights, fitted = Rights(owner, state.kind, -1.0 if same else mass), state.sigma
        if not (step or takes_root(scene, work, patch, seed, rights)):
            return False
        if surface:
            count = flood(scene, work, patch, count, Terms(rights, floor, usual or state.sigma))
        else:
            count = follow(scene, work, patch, rights)
        if count <= patch.kind.sample or (seed.source != FREE and repeats_source(scene, patch, seed, step, fitted)):
            return False
        slab = step and state.sigma > sigma and gain_over_clumps(scene, patch, work.members[:count], floor) < -0.5
        if slab or (step and state.mass < 2 * state.strays):
            return False
        settled = abs(state.mass - mass) <= SETTLED * mass and abs(state.sigma - sigma) <= 2 * SETTLED * sigma
        if settled or (same and state.mass < (1 + SETTLED) * mass):
            break
    for index in range(count if surface and seed.source == FREE else 0):  # a like seed would end alike
        work.tried[uint32(work.members[index])] = signature(patch)
    return appraise(scene, work, patch, Rights(owner, state.kind, -1.0 if same else 0.0), floor)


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
