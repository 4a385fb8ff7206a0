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
THINNESS = 4.0  # a shape's points spread this many times as far along it as off it
NEAR_FLANK = 0.5  # the flank that adjoins the core has at most this share of its density
MOST_MISALIGNMENT = 0.25  # the squared sine of 30 degrees
FLANK_POINTS = 32  # the flanks are widened until they hold this many, which fixes their density within a fifth
MOST_CODIMENSION = 3  # clutter is not trusted to fill more directions than these evenly
SPAN = 2.0  # the range of a parameter, in units of the cloud's size


@inlined
def core_width(row: Floats, d: int) -> float:
    return (math.sqrt(codimension(row[KIND], d)) + CORE) * row[SIGMA]


@inlined
def is_thin(row: Floats, d: int) -> bool:
    return THINNESS * math.sqrt(codimension(row[KIND], d)) * row[SIGMA] < row[SPREAD]


@part
def fill_band(scene: Scene, work: Workspace, owners: Indices, owner: int, row: Floats, width: float, out: float) -> int:
    """Lists the points within `width` of the shape and `out` lengths of its extent, if free or the owner's.

    The offsets must have been measured. Returns their number.
    """
    band, offsets, along, size, kept = work.band, work.offsets, work.places, 0, 0
    for point in range(len(owners)):
        band[np.uint64(size)] = point
        size += (abs(offsets[point]) < width) & ((owners[point] == FREE) | (owners[point] == owner))
    for index in range(size):
        point, slot = np.uint32(band[index]), np.uint64(kept)
        if len(scene.normals) and misalignment(scene.points, scene.normals, point, row) > MOST_MISALIGNMENT:
            continue
        first, second = places(scene.points, point, row)
        band[slot], along[0, slot], along[1, slot] = point, first, second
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
def appraise(scene: Scene, work: Workspace, owners: Indices, owner: int, row: Floats) -> float:
    """Counts the patch's core and measures the clutter around it. Returns what it saves, as a share of its price.

    Of two flanks the denser one counts, or the rim of any cloud would be a shape.
    """
    d, tallies, core = len(scene.columns), work.tallies, core_width(row, len(scene.columns))
    off = codimension(row[KIND], d)
    last = min(max(rung(row[SPREAD] * (2.0 if row[KIND] <= HYPERPLANE else 0.7) / core), 2), BINS - 1)
    measure_offsets(scene.columns, len(owners), row, work.offsets, work.spare)
    size = fill_band(scene, work, owners, owner, row, core * rung_top(last - 1), 0.0)
    clear(tallies)
    for index in range(size):
        offset = work.offsets[np.uint32(work.band[index])]
        tallies[np.uint64(offset < 0), np.uint64(min(max(rung(offset / core) + 1, 0), last))] += 1
    row[MASS] = mass = tallies[0, 0] + tallies[1, 0]
    evidence, saving, above, below, crowded, settled = mass - freedoms(row[KIND], d) / off, 0.0, 0.0, 0.0, False, False
    for step in range(1, last + 1):
        above, below, ratio = above + tallies[0, step], below + tallies[1, step], rung_top(step - 1)
        flank, share = max(above, below) * (2 if off == 1 else 1), 1 / ratio ** min(off, MOST_CODIMENSION)
        saving = max(saving, split_saving(evidence, flank, share))
        crowded |= step == 2 and flank * share / (1 - share) > NEAR_FLANK * mass
        if not settled:
            volume = off / 2 * math.log(math.pi * (core * ratio) ** 2) - math.lgamma(off / 2 + 1) + math.log1p(-share)
            row[CLUTTER_COST] = row[LOG_AREA] + volume - math.log(above + below + 1)
            settled = above + below >= max(FLANK_POINTS, mass / 4)
    return 0.0 if crowded or not is_thin(row, d) else saving / price(row[KIND], d, mass, row[SIGMA], SPAN)
