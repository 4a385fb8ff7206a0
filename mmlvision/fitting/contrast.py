"""A patch against its own surroundings: it must be thin, and denser than the flanks on either side of it.

Against clutter that is uniform in the bounding box, one fat line would save bits on any bell or turned rectangle.
"""

import math

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.compiling import inlined, part
from mmlvision.fitting.workspace import BINS, FREE, Scene, Workspace, clear, rung, rung_top
from mmlvision.sets.patch import (
    CLUTTER_COST,
    ELLIPSE,
    HYPERPLANE,
    KIND,
    LOG_AREA,
    MASS,
    SIGMA,
    SPREAD,
    codimension,
    freedoms,
    measure_offsets,
    misalignment,
    overshoot,
    places,
    price,
)

CORE = 1.5  # sigmas beyond a typical point's distance: the core holds 99 % of a shape's points
THINNESS = 4.5  # a shape's points spread this many times as far along it as off it
SLENDER = 9.0  # a patch that spreads fewer sigmas than this is thick, and may be made of better ones
ENGULFED = 0.5  # points of other patches in a thick one's core, per point of its own, that make it their backdrop
NEAR_FLANK = 0.5  # the flank that adjoins the core has at most this share of its density
MOST_MISALIGNMENT = 0.25  # the squared sine of 30 degrees
FLANK_POINTS = 32  # the flanks are widened until they hold this many, which fixes their density within a fifth
TAIL_RUNGS = 2  # the flank that adjoins the core ends at twice its width
FLAT_FLANKS, ROUND_FLANKS = 2.0, 0.7  # spreads: the farthest that a patch's surroundings reach
STRETCH = 64  # points that a vectorised loop rules out at once
SPAN = 2.0  # the range of a parameter, in units of the cloud's size


@inlined
def core_width(row: Floats, d: int) -> float:
    return (math.sqrt(codimension(row[KIND], d)) + CORE) * row[SIGMA]


@inlined
def core_share(ratio: float, off: int) -> float:
    """The core's share of a band `ratio` times as wide. Clutter is not trusted to fill over three directions evenly."""
    return 1 / (ratio if off == 1 else ratio * ratio if off == 2 else ratio * ratio * ratio)


@inlined
def is_thin(row: Floats, d: int) -> bool:
    return THINNESS * math.sqrt(codimension(row[KIND], d)) * row[SIGMA] < row[SPREAD]


@part
def fill_band(scene: Scene, work: Workspace, owners: Indices, owner: int, row: Floats, width: float, out: float) -> int:
    """Lists the points within `width` of the shape and `out` lengths of its extent, if free or the owner's.

    The offsets must have been measured. Returns their number.
    """
    band, offsets, along, size, kept = work.band, work.offsets, work.places, 0, 0
    for start in range(0, len(owners), STRETCH):
        stop, near = np.uint64(min(start + STRETCH, len(owners))), 0
        for point in range(np.uint64(start), stop):
            near += abs(offsets[point]) < width
        for point in range(np.uint64(start), stop if near else np.uint64(start)):
            band[np.uint64(size)] = point
            size += (abs(offsets[point]) < width) & ((owners[point] == FREE) | (owners[point] == owner))
    for index in range(size):
        member, slot = np.uint32(band[index]), np.uint64(kept)
        if len(scene.normals) and misalignment(scene.points, scene.normals, member, row) > MOST_MISALIGNMENT:
            continue
        first, second = places(scene.points, member, row)
        band[slot], along[0, slot], along[1, slot] = member, first, second
        kept += overshoot(row, first, second) <= out
    return kept


@inlined
def split_saving(core: float, flank: float, share: float) -> float:
    """The nats saved by giving the core a density of its own, where it has `share` of the volume."""
    both = core + flank
    if core <= share * both:
        return 0.0
    return core * math.log(core / (both * share)) + (flank * math.log(flank / (both * (1 - share))) if flank else 0.0)


@part
def tally_flanks(scene: Scene, work: Workspace, owners: Indices, owner: int, row: Floats) -> int:
    """Counts the points on each side of a patch: in its core, and on each rung outside. Returns the last rung."""
    d, tallies, core = len(scene.columns), work.tallies, core_width(row, len(scene.columns))
    flat = row[KIND] <= HYPERPLANE
    last = min(max(rung(row[SPREAD] * (FLAT_FLANKS if flat else ROUND_FLANKS) / core), 2), BINS - 1)
    bend = 0.0 if flat else 2 / (row[d] + row[3 if row[KIND] == ELLIPSE else d])
    measure_offsets(scene.columns, len(owners), row, work.offsets, work.spare)
    clear(tallies)
    for index in range(fill_band(scene, work, owners, owner, row, core * rung_top(last - 1), 0.0)):
        offset = work.offsets[np.uint32(work.band[index])]
        step = min(max(rung(offset / core) + 1, 0), last)
        room = max(1 + bend * offset, 0.25) if step else 1.0  # a round shape has less of it inside than outside
        tallies[np.uint64(offset < 0), np.uint64(step)] += 1 / (room if d == 2 else room * room)
    return last


@part
def clutter_cost(tallies: Floats, last: int, row: Floats, d: int) -> float:
    """From the nearest flanks that hold enough points, leaving out the shape's own tails where there is room."""
    off, inner, outer, count = codimension(row[KIND], d), min(TAIL_RUNGS, last - 2), 0, 0.0
    for outer in range(inner + 1, last + 1):
        count += tallies[0, outer] + tallies[1, outer]
        if count >= max(FLANK_POINTS, row[MASS] / 4):
            break
    width, hollow = core_width(row, d) * rung_top(outer - 1), rung_top(inner - 1) / rung_top(outer - 1)
    ball = off / 2 * math.log(math.pi * width * width) - math.lgamma(off / 2 + 1)
    return row[LOG_AREA] + ball + math.log((1 - hollow ** float(off)) / (count + 1))


@part
def is_backdrop(scene: Scene, work: Workspace, owners: Indices, owner: int, row: Floats) -> bool:
    """Whether a thick patch is only the clutter around other patches, in a cloud that is itself narrow."""
    core, engulfed = core_width(row, len(scene.columns)), 0
    for point in range(len(owners) if row[SPREAD] < SLENDER * row[SIGMA] else 0):
        if abs(work.offsets[point]) < core and owners[point] != FREE and owners[point] != owner:
            first, second = places(scene.points, np.uint32(point), row)
            engulfed += overshoot(row, first, second) <= 0
    return engulfed > ENGULFED * row[MASS]


@part
def appraise(scene: Scene, work: Workspace, owners: Indices, owner: int, row: Floats) -> float:
    """Counts a patch's core and measures the clutter around it. Returns its worth: its saving over its price.

    Of two flanks the denser one counts, or the rim of any cloud would be a shape. The points that fix the shape are
    no evidence for it, if there were others to choose from.
    """
    d, tallies, last = len(scene.columns), work.tallies, tally_flanks(scene, work, owners, owner, row)
    row[MASS] = mass = tallies[0, 0] + tallies[1, 0]
    row[CLUTTER_COST] = clutter_cost(tallies, last, row, d)
    off, saving, above, below = codimension(row[KIND], d), 0.0, 0.0, 0.0
    for step in range(1, last + 1):
        above, below = above + tallies[0, step], below + tallies[1, step]
        flank = 2 * max(above, below) if off == 1 else above + below
        share = core_share(rung_top(step - 1), off)
        saving = max(saving, split_saving(mass - min(freedoms(row[KIND], d) / off, flank), flank, share))
        if step == TAIL_RUNGS and flank * share / (1 - share) > NEAR_FLANK * mass:
            return 0.0
    if not is_thin(row, d) or is_backdrop(scene, work, owners, owner, row):
        return 0.0
    return saving / price(row[KIND], min(d, 4) if off > 1 else d, mass, row[SIGMA], SPAN)
