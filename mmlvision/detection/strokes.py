"""Moves the two sides of a thin stroke onto its middle, so that they make one shape."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.casts import uint64
from mmlvision.compiling import inlined, kernel
from mmlvision.detection.runs import moments, set_line
from mmlvision.edges.subpixel import Chains

PARALLEL = 0.13  # of the widest gap, by which a stroke's may vary: two round things that nearly touch are no stroke
STAIRS = 0.55  # a normal with both parts larger is diagonal, and a walk along an axis would drift into a crossing
# Blur spreads a stroke's sides: the squared gap exceeds the squared width by SPREAD times the variance of their
# crests beyond SHARPEST. Both are fitted to generated strokes.
SPREAD, SHARPEST = 6.6, 0.63
SURE_GAP, SOFT_GAP = 2.3, 3.8  # smoothings between the sides of the thinnest stroke, in a sharp and a soft picture
PEN = 0.4  # pixels more for a gap that is surely a pen's:
EVEN = 0.04  # one that is the same all along within so many pixels,
WIDE_RING = 0.2  # or one along an arc, and less than this share of its radius
SPECK = 24  # pixels: a loop this short is a dot, whose two sides make no stroke,
DASH = 6.0  # pixels: unless they are straight for this long
FEW_PROBES, MANY_PROBES = 3, 7  # points of a run that vote on whether it is a stroke's side
OUTWARD = np.array([0, 1, -1, 2, -2, 3, -3])  # their order, from the middle
STUB = 20  # pixels: a shorter run has no room for a crossing, so its middle alone can rule it out
LONG_RUN = 30  # pixels from which it takes the many,
BENT = 1.0  # or radians of turn: two rounds that nearly touch look like a stroke in the middle
LIKE_CONTRAST = 0.7  # the weaker side of a stroke is at least this share of the stronger
THINNEST_RING = 0.6  # a stroke's gap over its radius: a fatter one is a small disc, or a ring with two outlines


class Limits(NamedTuple):
    """What counts as a stroke, in a layer's pixels."""

    width: float  # of the ink
    sure: float  # a gap between two sides that is thin whatever the blur
    widest: float  # the widest gap that blur may explain
    shortest: int  # the size of a run worth trying

    @classmethod
    def of(cls, width: float, smoothing: float, shortest: int) -> "Limits":
        return cls(width, math.hypot(width, SURE_GAP * smoothing), math.hypot(width, SOFT_GAP * smoothing), shortest)


@inlined
def other_side(smooth: Floats, chains: Chains, point: int, side: int, widest: float) -> float:
    """The distance to a like edge of the opposite sign, along the normal times `side`; infinite if there is none."""
    nx, ny, x, y = chains.normals[point, 0], chains.normals[point, 1], chains.points[point, 0], chains.points[point, 1]
    (height, width), row, column = smooth.shape, int(y + 0.5), int(x + 0.5)
    right, down = side if nx > 0 else -side, side if ny > 0 else -side
    # The walk is along a row, down a column, or a staircase. These are its moves in two steps.
    stairs = abs(nx) > STAIRS and abs(ny) > STAIRS
    rights = 1 if stairs else 2 * (abs(nx) >= abs(ny))
    lean = (rights * abs(nx) + (2 - rights) * abs(ny)) / 2
    most = int(widest / lean + 1.5)
    if not (
        0 <= column + right * ((most + 2) * rights + 1 >> 1) < width
        and 0 <= row + down * ((most + 2) * (2 - rights) >> 1) < height
    ):
        return np.inf

    def level(ahead: int) -> float:
        across = ahead * rights + 1 >> 1
        return side * smooth[uint64(row + down * (ahead - across)), uint64(column + right * across)]

    own = level(1) - level(-1)
    before, fall = -own, level(0) - level(2)
    for ahead in range(1, most + 1):
        after = level(ahead) - level(ahead + 2)
        if fall > after and fall >= before and fall > LIKE_CONTRAST * own:
            if LIKE_CONTRAST * fall > own:
                break
            peak = ahead + (after - before) / (2 * (2 * fall - before - after))
            return peak * lean + side * ((column - x) * nx + (row - y) * ny)
        before, fall = fall, after
    return np.inf


@inlined
def stroke_gap(smooth: Floats, chains: Chains, run: np.record, side: int, limits: Limits, found: Floats) -> float:
    """The mean distance to the other side, if most probes agree on one and the ink is thin enough."""
    probes, misses, least = FEW_PROBES if run.size < LONG_RUN and run.turn < BENT else len(found), 0, np.inf
    middle, step = (run.first + run.stop) / 2, (run.stop - run.first) / (probes + 2)  # crossings spoil the ends
    for probe in range(probes):
        found[probe] = gap = other_side(smooth, chains, int(middle + OUTWARD[probe] * step), side, limits.widest)
        misses, least = misses + (gap > limits.widest), gap if gap < least else least
        if 2 * misses > probes or (misses > probe and (probe or run.size < STUB)):  # most runs are ruled out at once
            return np.inf
    votes, total, sharpness, most = 0, 0.0, 0.0, 0.0
    for probe in range(probes):
        if found[probe] < least + PARALLEL * limits.widest:
            votes, total, most = votes + 1, total + found[probe], found[probe] if found[probe] > most else most
            sharpness += chains.sharpness[int(middle + OUTWARD[probe] * step)]
    gap, spread = total / votes, SPREAD * (votes / sharpness - SHARPEST)
    even = votes == probes and most - least < EVEN
    thin = (
        gap < limits.sure + PEN * (even or 0 < gap * run.turn < WIDE_RING * run.size)
        or gap * gap - spread < limits.width**2
    )
    return gap if thin and 2 * votes > probes else np.inf


@kernel
def centre_strokes(smooth: Floats, chains: Chains, runs: Floats, limits: Limits, gaps: Floats) -> None:
    """Centres the sides of thin strokes, and notes each moved point's signed gap."""
    found = np.empty(MANY_PROBES, np.float64)
    for index in range(len(runs)):
        run, gap, side = runs[index], np.inf, 0
        if run.size < limits.shortest or (
            run.chain_size <= SPECK and chains.strides[run.first] == 1 and (run.turn or run.length < DASH)
        ):
            continue
        for way in range(-1, 2, 2):
            own = stroke_gap(smooth, chains, run, way, limits, found)
            if own < gap:
                gap, side = own, way
        if not gap * run.turn < THINNEST_RING * run.size:
            continue
        run.gap = side * gap
        for point in range(uint64(run.first), uint64(run.stop)):
            gaps[point] = run.gap
            chains.points[point, 0] += run.gap / 2 * chains.normals[point, 0]
            chains.points[point, 1] += run.gap / 2 * chains.normals[point, 1]
        set_line(run, chains, moments(chains.points, run.first, run.stop, run.first))
