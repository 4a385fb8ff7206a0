"""Grows a patch from a few points: refit, widen the extent, gather the points near it, and repeat."""

import math

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.compiling import part, template
from mmlvision.fitting.contrast import core_share, core_width, fill_band
from mmlvision.fitting.extents import frame, trim
from mmlvision.fitting.forms import fit_simplest
from mmlvision.fitting.workspace import Scene, Workspace
from mmlvision.sets.patch import (
    CLUTTER_COST,
    FLOOR,
    HYPERPLANE,
    KIND,
    LINE,
    LOG_AREA,
    MASS,
    SIGMA,
    WARPAGE,
    codimension,
    freedoms,
    measure_offsets,
)

BAND = 4.0  # core widths: the core and the flanks that guide growth
REACH = 1.0  # lengths of the extent: how far a step looks past each end
FEW = 8.0  # a patch of this many points looks one length farther, since their gaps are uneven
END_CONTRAST = 2.7  # a stretch belongs to a patch where its core is this many times as dense as its flanks
OUTNUMBER = 2.0  # and the patch is given up if its whole core is not this many times as dense
CORE_VARIANCE = 0.91  # the share of a Gaussian's variance that is left in its core
CAUTION = 5.0  # widens the core of a few points as Student's t does, or it would close in on the luckiest
SETTLED = 0.03  # a step that changes the number of members and the noise by a smaller share is the last
MOST_STEPS = 12
TAIL = 4.0  # sigmas beyond a typical point's distance: as far as a proposal holds points, however clean the data


@part
def noise_floor(scene: Scene, row: Floats) -> float:
    """Rounded coordinates lie in exact layers, which are no shapes: the noise is at least half the step across them."""
    d = len(scene.columns)
    floor = max(scene.floors[d], row[WARPAGE])
    for column in range(d if row[KIND] == HYPERPLANE else 0):
        floor = max(floor, abs(row[d + column]) * scene.floors[column])
    return floor


@template
def shape_members(scene: Scene, work: Workspace, count: int, row: Floats) -> float:
    """Fits and frames a patch. Returns the members' rms distance per direction, or NaN if they fix no shape."""
    d = len(scene.columns)
    if count <= (1 if scene.kind == LINE else d - 1):
        return np.nan
    error = fit_simplest(scene.points, work, count, scene.kind, scene.floors[d], row)
    if not error < np.inf:
        return np.nan
    frame(scene.points, work, count, row)
    row[MASS], row[FLOOR] = count, noise_floor(scene, row)
    return math.sqrt(error / codimension(row[KIND], d))


@part
def recruit(scene: Scene, work: Workspace, owners: Indices, owner: int, row: Floats, reach: float) -> tuple[int, float]:
    """Makes members of the points in the patch's core. Returns their number, and how many of them are clutter."""
    d, core = len(scene.columns), core_width(row, len(scene.columns))
    flank_volume = 1 / core_share(BAND, codimension(row[KIND], d)) - 1
    measure_offsets(scene.columns, len(owners), row, work.offsets, work.spare)
    size = fill_band(scene, work, owners, owner, row, BAND * core, reach)
    for axis in range(2 if row[KIND] == HYPERPLANE and d > 2 else 1):
        size = trim(work, size, axis, core, END_CONTRAST / flank_volume)
    count = 0
    for index in range(size):
        work.members[np.uint64(count)] = point = work.band[index]
        count += abs(work.offsets[np.uint32(point)]) < core
    return count, (size - count) / flank_volume


@template
def grow(scene: Scene, work: Workspace, owners: Indices, owner: int, row: Floats, steps: int) -> bool:
    """Grows a framed patch over the points that are free or its own. Returns whether it lives."""
    d = len(scene.columns)
    for step in range(steps):
        mass, sigma, core = row[MASS], row[SIGMA], core_width(row, d)
        count, clutter = recruit(scene, work, owners, owner, row, REACH + FEW / mass)
        if step and count < OUTNUMBER * clutter:
            return False
        rms, off = shape_members(scene, work, count, row), codimension(row[KIND], d)
        if not rms < np.inf:
            return False
        clutter = min(clutter, count / OUTNUMBER)
        squares = max(count * rms * rms - clutter * core * core / (off + 2), count * rms * rms / 4)
        spare = max(count - clutter - freedoms(row[KIND], d) / off, 1.0)
        variance = squares / spare / CORE_VARIANCE * (1 + CAUTION / (spare * off))
        row[SIGMA] = scene.noise or max(math.sqrt(variance), row[FLOOR])
        if abs(count - mass) <= SETTLED * mass and abs(row[SIGMA] - sigma) <= 2 * SETTLED * sigma:
            break
    return True


@part
def hold(scene: Scene, work: Workspace, owners: Indices, owner: int, row: Floats) -> None:
    """Takes the free points that cost less under a patch than as clutter. It must just have been appraised."""
    d, sigma = len(scene.columns), row[SIGMA]
    off = codimension(row[KIND], d)
    gain = row[CLUTTER_COST] - row[LOG_AREA] + math.log(row[MASS] + 1) - off / 2 * math.log(math.tau * sigma * sigma)
    width = max(sigma * min(math.sqrt(2 * max(gain, 0.0)), math.sqrt(off) + TAIL), core_width(row, d))
    for index in range(fill_band(scene, work, owners, owner, row, width, 0.0)):
        owners[work.band[index]] = owner
