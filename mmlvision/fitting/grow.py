"""Grows a patch from a few points: fit, look past the ends, keep the part that the points support, and repeat."""

import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Records
from mmlvision.casts import int64, uint64
from mmlvision.compiling import inlined, lean, part
from mmlvision.fitting.bands import volume
from mmlvision.fitting.clutter import (
    LENIENT,
    STRAND_POINTS,
    appraise,
    gain_over_clumps,
    is_scan_line,
    price_of,
    slenderness,
)
from mmlvision.fitting.extent import (
    SUPPORTED,
    bin_of,
    box_of,
    frame,
    lay_mask,
    list_near,
    mark_support,
    open_borders,
    sift,
    trim,
)
from mmlvision.fitting.patches import BAND, BINS, FREE, Patch, Patches, core_width, is_segment, patch_at, roughness
from mmlvision.fitting.rounding import rounding_noise
from mmlvision.fitting.scene import SIMILAR, Rights, Scene, Work, apply, is_open, mean_square, thin_out

CONTRAST = 2.7  # a patch goes on where its core is this many times as dense as its flanks
FEW = 8.0  # a patch of this many points looks twice as far past its ends, since their gaps are uneven
CORE_VARIANCE = 0.91  # the share of a Gaussian's variance that is left in its core
CAUTION = 5.0  # widens the core of a few points as Student's t does, or it would close in on the luckiest
SETTLED = 0.03  # a step that changes the number of members and the noise by a smaller share is the last
MOST_STEPS = 12
FITTED = 256  # members to which a growing patch is fitted; a chosen one is fitted to four times as many
MINIMAL_SAMPLES = 8  # or this many times the fewest that fix it, lest it follow their noise and miss the other points


class Seed(NamedTuple):
    """The start of a patch, whose members are listed."""

    members: int
    mass: float  # the number of points that they stand for
    source: int  # the earlier proposal that it comes from, or FREE
    thinner: bool  # whether it is to be a thinner part of that, and not a better whole


@inlined
def fitted_count(patch: Patch) -> int:
    """The number of members that a growing patch is measured on and fitted to, at most."""
    return max(FITTED, MINIMAL_SAMPLES * patch.kind.sample)


@part
def refit(scene: Scene, work: Work, patch: Patch, count: int, most: int) -> bool:
    """Fits a patch, its box and its noise to up to `most` of its members. Returns whether they fix a shape."""
    state, kind, off = patch.state, patch.kind, patch.kind.codimension
    if count < kind.sample:
        return False
    members = work.members[: thin_out(work.members[:count], most, work.members)]
    apply(kind.start, scene, members, patch.shape, work.scratch)
    raw = mean_square(scene, work, patch, members)
    if not raw < np.inf:
        return False
    frame(scene, work, patch, members)
    strays = min(state.strays / state.mass, 0.5)
    variance = max(raw - strays * core_width(patch) ** 2 / (off + 2), raw / 4) / (1 - strays) / CORE_VARIANCE
    spare = max(len(members) * (1 - strays) - kind.sample, 1.0)
    variance *= (1 + kind.sample / spare) * (1 + CAUTION / (spare * off))
    # Without a bound on roughness, a patch on a curved surface would widen until it was a slab.
    variance = min(variance, state.white * variance + roughness(state.size / 3, state.white * variance))
    floor = max(scene.least_noise, rounding_noise(scene, work, patch, members))
    state.sigma = scene.noise or max(math.sqrt(variance), floor)
    return True


@part
def survey(scene: Scene, work: Work, patch: Patch, rights: Rights) -> int:
    """Finds a patch's extent among the points that it may use, and lists its members. Returns their number."""
    state, core, flanks = patch.state, core_width(patch), volume(BAND, patch.kind.codimension) - 1
    margin, segment, size = 1 + FEW * (2 if is_segment(patch) else 1) / state.mass, is_segment(patch), int64(0)
    for index in range(list_near(scene, work, patch, BAND * core, margin)):
        work.band[uint64(size)] = point = work.band[index]
        size += segment or is_open(scene, point, rights)
    size = sift(scene, work, patch, size, BAND * core, margin)
    for index in range(size if segment else 0):  # where another shape crosses a segment, there is no gap in it
        if not is_open(scene, work.band[index], rights):
            work.offsets[0, index] = np.inf
    for axis in range(patch.kind.axes):
        size = trim(work, patch, size, axis, CONTRAST / flanks)
    if not size:
        return 0
    lay_mask(work, patch, size)
    state.price = mark_support(work, patch, CONTRAST / flanks / 2)
    state.strays = min(state.strays / flanks, state.mass - 0.5)
    count, box = 0, box_of(patch)
    for index in range(size):
        work.members[uint64(count)] = work.band[index]
        count += (abs(work.offsets[0, index]) < core) & (state.mask[bin_of(box, work.places, index)] == SUPPORTED)
    return count


@part
def is_hopeless(scene: Scene, work: Work, patch: Patch, count: int, widening: bool) -> bool:
    """Whether a growing patch is lost among its flanks, a scan line, or on its way to be a slab."""
    if patch.state.mass < 2 * patch.state.strays or is_scan_line(scene, work, patch, count, int64(STRAND_POINTS)):
        return True
    return widening and gain_over_clumps(scene, work, patch, count) < -0.5


@part
def repeats_source(scene: Scene, patch: Patch, seed: Seed, step: int) -> bool:
    """Whether a patch is only the middle of the proposal that it comes from, or no better than it and no simpler."""
    state: Any = patch.state
    source: Any = scene.holders[seed.source]
    if seed.thinner:
        return state.sigma == SIMILAR**2 * source.sigma and state.mass > LENIENT * source.mass
    return (
        step == 1
        and source.kind <= state.kind
        and state.mass < 1.1 * source.mass
        and state.sigma > SIMILAR * source.sigma
    )


@part
def grow(scene: Scene, work: Work, patch: Patch, seed: Seed) -> bool:
    """Grows a patch from its seed, and appraises it. Returns whether it came to be a shape."""
    state, count, owner = patch.state, seed.members, FREE if seed.thinner else seed.source
    state.mass, state.strays, state.white, state.sigma, state.stride = seed.mass, 0.0, 1.0, 0.0, 1
    for step in range(MOST_STEPS):
        mass, sigma, slender = state.mass, state.sigma, slenderness(patch) if step > 1 else 0.0
        if not refit(scene, work, patch, count, fitted_count(patch)) or slenderness(patch) < min(slender, 1.0):
            return False
        if seed.thinner:
            state.sigma = min(state.sigma, SIMILAR**2 * scene.holders[seed.source]["sigma"])
        state.stride, rights = int(mass) // fitted_count(patch) + 1, Rights(owner, state.kind, mass, state.sigma)
        usable = 0
        for index in range(min(count, FITTED)):
            usable += is_open(scene, work.members[index], rights)
        count = survey(scene, work, patch, rights) if 2 * usable > min(count, FITTED) else 0
        if count <= patch.kind.sample or (step and is_hopeless(scene, work, patch, count, state.sigma > sigma)):
            return False
        if seed.source != FREE and repeats_source(scene, patch, seed, step):
            return False
        if abs(state.mass - mass) <= SETTLED * mass and abs(state.sigma - sigma) <= 2 * SETTLED * sigma:
            break
    return appraise(scene, work, patch, count, Rights(owner, state.kind, 0.0, state.sigma))


@lean
def regrow(scene: Scene, work: Work, kinds: Records, patches: Patches) -> None:
    """A step of HCI: refits each patch to the points that it holds, and lets its extent follow over the free ones."""
    for index in range(len(patches.states)):
        patch = patch_at(kinds, patches, index)
        state, rights, fitted = patch.state, Rights(index, patch.state.kind, 0.0, math.inf), fitted_count(patch)
        state.stride = int(state.mass) // (4 * fitted) + 1
        count, state.stride = survey(scene, work, patch, rights), 1
        for _ in range(MOST_STEPS):
            mass = state.mass
            count = survey(scene, work, patch, rights) if refit(scene, work, patch, count, 4 * fitted) else 0
            if state.mass < (1 + SETTLED) * mass or not count:
                break
        state.stride = int(state.mass) // (8 * fitted) + 1
        state.eligible = count >= patch.kind.sample and appraise(scene, work, patch, count, rights)
        state.stride = 1
        open_borders(patch)


@lean
def fit_free(scene: Scene, work: Work, kinds: Records, patches: Patches) -> None:
    """Fits one patch of each kind to all the free points, which then have no surroundings to stand out from."""
    for index in range(len(patches.states)):
        patches.states[index]["kind"], count = index, 0
        for point in range(len(scene.points)):
            work.members[count] = point
            count += scene.owners[point] == FREE
        patch = patch_at(kinds, patches, index)
        state = patch.state
        state.mass, state.white, state.bins[0], state.bins[1], state.stride = max(count, 1), 1.0, 1, 1, 1
        state.eligible = refit(scene, work, patch, count, count) and state.spread > scene.least_noise
        state.area, state.price = (2 * state.reach) ** patch.kind.axes, price_of(patch, state.mass)
        # With these it takes every point that is near it.
        state.tail, state.odds = (
            1.0,
            patch.kind.codimension * math.log(state.reach + state.sigma) + math.log(state.mass) + BINS,
        )
