"""A patch's extent: its axes, the ranges that its members cover, and where along it the points give out."""

import math

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.compiling import part
from mmlvision.fitting.forms import least_axis, normalise
from mmlvision.fitting.workspace import BINS, Workspace, clear
from mmlvision.sets.circle import TINY
from mmlvision.sets.line import UNIFORM_SPREAD
from mmlvision.sets.patch import (
    ELLIPSE,
    HIGH,
    HYPERPLANE,
    KIND,
    LINE,
    LOG_AREA,
    LOW,
    SOFTNESS,
    SPREAD,
    axis_start,
    bearing,
    places,
)

EDGE_SPACINGS = 1.5  # a point pays a nat for lying this many mean spacings outside the extent,
EDGE_SHARE = 0.005  # plus this share of its length: the tips of an outline hold few points
POINTS_PER_BIN = 2.0  # at least, when the ends are sought
FEWEST_BINS = 6
EMPTY_BIN = 0.4  # what it costs, where a point in the core gains one


@part
def frame(points: Floats, work: Workspace, count: int, row: Floats) -> None:
    """Gives a shape that was just fitted to the members the extent that they cover."""
    d = points.shape[1]
    for column in range(axis_start(d, 0), axis_start(d, 2)):
        row[column] = 0.0
    if row[KIND] <= HYPERPLANE:
        frame_flat(work, d, row)
    else:
        frame_round(points, work, count, row)
    row[SOFTNESS] = EDGE_SPACINGS / count + EDGE_SHARE
    row[LOW] = row[LOW + 1] = np.inf
    row[HIGH] = row[HIGH + 1] = -np.inf
    for index in range(count):
        first, second = places(points, np.uint32(work.members[index]), row)
        row[LOW], row[HIGH] = min(row[LOW], first), max(row[HIGH], first)
        row[LOW + 1], row[HIGH + 1] = min(row[LOW + 1], second), max(row[HIGH + 1], second)
    if row[KIND] > HYPERPLANE and d == 2:
        row[LOG_AREA] += math.log(row[HIGH] - row[LOW] + TINY)
    elif row[KIND] > HYPERPLANE:
        row[LOG_AREA] += math.log(4 * math.pi * math.sin(row[HIGH] / 2) ** 2 + TINY)
        row[LOW] = -row[HIGH]  # a cap has no edge at its pole


@part
def frame_flat(work: Workspace, d: int, row: Floats) -> None:
    """A line's axis is its direction. A hyperplane's are the two directions along it that spread least."""
    axis, whole = work.vectors[1], work.vectors[0, d]
    row[LOG_AREA], variance = 0.0, whole
    for column in range(d):
        axis[column] = row[d + column]
    for index in range(1 if row[KIND] == LINE else min(d - 1, 2)):
        if row[KIND] == HYPERPLANE:
            for line in range(d):
                for column in range(line + 1):
                    work.scatter[line, column] += 100 * whole * axis[line] * axis[column]  # out of the running
            variance = least_axis(work.scatter, d, work.system, axis, index + 1.0)
        for column in range(d):
            row[axis_start(d, index) + column] = axis[column]
        if index == 0:
            row[SPREAD] = math.sqrt(variance)
        row[LOG_AREA] += math.log(UNIFORM_SPREAD * variance + TINY) / 2


@part
def frame_round(points: Floats, work: Workspace, count: int, row: Floats) -> None:
    """A cap's pole points at its members' mean. An arc's points away from its widest gap."""
    d, mean, pole = points.shape[1], work.vectors[0], work.vectors[1]
    a, b = row[d], row[3] if row[KIND] == ELLIPSE else row[d]
    row[SPREAD], row[LOG_AREA] = min(math.sqrt(mean[d] / (d - 1)), a, b), min(d - 1, 2) * math.log((a + b) / 2)
    for column in range(d):
        pole[column] = mean[column] - row[column]
    normalise(pole, d)
    if d == 2:
        clear(work.tallies)
        for index in range(count):
            turn = bearing(points[work.members[index], 0] - row[0], points[work.members[index], 1] - row[1])
            work.tallies[0, max(0, min(int((turn / math.tau + 0.5) * BINS), BINS - 1))] = 1.0
        gap, widest, middle = 0, 0, 0.0
        for step in range(2 * BINS):
            gap = 0 if work.tallies[0, step % BINS] else gap + 1
            if gap > widest:
                widest, middle = gap, (step + 1 - gap / 2) / BINS * math.tau
        pole[0], pole[1] = math.cos(middle), math.sin(middle)
        row[axis_start(d, 1)], row[axis_start(d, 1) + 1] = -pole[1], pole[0]
    for column in range(d):
        row[axis_start(d, 0) + column] = pole[column]


@part
def trim(work: Workspace, size: int, axis: int, core: float, flank_weight: float) -> int:
    """Shortens the band to the stretch of one place where its core most outnumbers its flanks. Returns its size.

    Density along the shape does not count, so a floor may thin out.
    """
    band, along, offsets, tallies = work.band, work.places, work.offsets, work.tallies
    low, high, inside = np.inf, -np.inf, 0
    for index in range(size):
        if abs(offsets[np.uint32(band[index])]) < core:
            low, high, inside = min(low, along[axis, index]), max(high, along[axis, index]), inside + 1
    if not high > low:
        return size
    bins = min(max(int(inside / POINTS_PER_BIN), FEWEST_BINS), BINS)
    scale = bins / (high - low) * (1 - 1e-9)
    clear(tallies)
    for index in range(size):
        if low <= along[axis, index] <= high:
            side = np.uint64(abs(offsets[np.uint32(band[index])]) >= core)
            tallies[side, np.uint64((along[axis, index] - low) * scale)] += 1
    best, first, stop, run, start = -np.inf, 0, bins, 0.0, 0
    for step in range(bins):
        if run <= 0:
            run, start = 0.0, step
        run += (tallies[0, step] if tallies[0, step] else -EMPTY_BIN) - flank_weight * tallies[1, step]
        if run > best:
            best, first, stop = run, start, step + 1
    kept = 0
    for index in range(size):
        place = (along[axis, index] - low) * scale
        band[kept], along[0, kept], along[1, kept] = band[index], along[0, index], along[1, index]
        kept += (first <= place) & (place < stop)
    return kept
