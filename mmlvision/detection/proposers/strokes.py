"""Moves the two sides of a thin stroke onto its middle, so that they make one shape."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Records, Singles
from mmlvision.casts import uint64
from mmlvision.compiling import inlined, kernel, part
from mmlvision.detection.proposers.runs import moments, set_line
from mmlvision.edges.atlas import Edges
from mmlvision.edges.subpixel import Chains

PARALLEL = 0.4  # pixels by which a clean stroke's width may vary,
PARALLEL_DOUBT = 3.0  # and more for each unit of grain over strength
LIKE_CONTRAST = 0.75  # the weaker side of a clean stroke is at least this share of the stronger,
CONTRAST_DOUBT = 1.2  # and less, likewise
MOST_DOUBT = 0.25  # grain over strength: about that of the faintest edge
WAIST = 1.3  # times its middle's strength: with stronger ends, a short gap is where two round things nearly touch
PICTURE_BLUR = 0.75  # square pixels of a sharp picture's own blur; the thinnest stroke's sides are two blurs apart,
SOFT_GAP = 10.0  # and in a soft picture up to the root of this many
STAIRS = 0.55  # a normal with both parts larger is diagonal, and a walk along an axis would drift into a crossing
# Blur spreads a stroke's sides: the squared gap exceeds the squared width by SPREAD times the variance of their
# crests beyond SHARPEST. Both are fitted to generated strokes.
SPREAD, SHARPEST = 6.6, 0.63
SPECK = 24  # pixels: a loop this short is a dot, whose two sides make no stroke,
DASH = 6.0  # pixels: unless they are straight for this long
FEW_PROBES, MANY_PROBES = 3, 7  # points of a run that vote on whether it is a stroke's side
OUTWARD = np.array([0, 1, -1, 2, -2, 3, -3])  # their order, from the middle
STUB = 20  # pixels: a shorter run has no room for a crossing, so its middle alone can rule it out
LONG_RUN = 30  # pixels from which it takes the many,
BENT = 1.0  # or radians of turn: two rounds that nearly touch look like a stroke in the middle
MUCH = 0.3  # share of a chain
THINNEST_RING = 0.6  # a stroke's gap over its radius: a fatter one is a small disc, or a ring with two outlines


class Limits(NamedTuple):
    """What counts as a stroke at one run, in its layer's pixels."""

    width: float  # of the ink
    sure: float  # a gap between two sides that is thin whatever the blur
    widest: float  # the widest gap that blur may explain
    parallel: float  # by which the gap may vary
    like: float  # the weaker side is at least this share of the stronger


@inlined
def limits_at(edges: Edges, point: int, ink_width: float) -> Limits:
    layer = edges.layers[edges.lineage.layers[point]]
    width, blur = min(ink_width / layer.scale, layer.width + layer.height), layer.smoothing**2 + PICTURE_BLUR
    doubt = min(edges.noise.grain[edges.lineage.tiles[point]] / edges.chains.strengths[point], MOST_DOUBT)
    sure, widest = math.sqrt(width**2 + 4 * blur), math.sqrt(width**2 + SOFT_GAP * blur)
    return Limits(width, sure, widest, PARALLEL + PARALLEL_DOUBT * doubt, LIKE_CONTRAST - CONTRAST_DOUBT * doubt)


@inlined
def other_side(smooth: Singles, chains: Chains, point: int, side: int, limits: Limits) -> float:
    """The distance to a like edge of the opposite sign, along the normal times `side`; infinite if there is none."""
    nx, ny, x, y = chains.normals[point, 0], chains.normals[point, 1], chains.points[point, 0], chains.points[point, 1]
    (height, width), row, column = smooth.shape, int(y + 0.5), int(x + 0.5)
    right, down = side if nx > 0 else -side, side if ny > 0 else -side
    # The walk is along a row, down a column, or a staircase. These are its moves in two steps.
    stairs = abs(nx) > STAIRS and abs(ny) > STAIRS
    rights = 1 if stairs else 2 * (abs(nx) >= abs(ny))
    lean = (rights * abs(nx) + (2 - rights) * abs(ny)) / 2
    most = int(limits.widest / lean + 1.5)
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
        if np.isnan(after):
            break
        if fall > after and fall >= before and fall > limits.like * own:
            if limits.like * fall > own:
                break
            peak = ahead + (after - before) / (2 * (2 * fall - before - after))
            return peak * lean + side * ((column - x) * nx + (row - y) * ny)
        before, fall = fall, after
    return np.inf


@inlined
def stroke_gap(smooth: Singles, chains: Chains, run: np.record, side: int, limits: Limits, found: Floats) -> float:
    """The mean distance to the other side, if most probes agree on one and the ink is thin enough."""
    probes, misses, least = FEW_PROBES if run.size < LONG_RUN and run.turn < BENT else len(found), 0, np.inf
    middle, step = (run.first + run.stop) / 2, (run.stop - run.first) / (probes + 1)  # crossings spoil the ends
    for probe in range(probes):
        found[probe] = gap = other_side(smooth, chains, int(middle + OUTWARD[probe] * step), side, limits)
        misses, least = misses + (gap > limits.widest), gap if gap < least else least
        if 2 * misses > probes or (misses > probe and (probe or run.size < STUB)):  # most runs are ruled out at once
            return np.inf
    strengths, outermost = chains.strengths, step * (probes // 2)
    ends = min(strengths[int(middle - outermost)], strengths[int(middle + outermost)])
    if run.size < STUB and ends > WAIST * strengths[int(middle)]:
        return np.inf
    votes, total, sharpness = 0, 0.0, 0.0
    for probe in range(probes):
        if found[probe] < least + limits.parallel:
            votes, total = votes + 1, total + found[probe]
            sharpness += chains.sharpness[int(middle + OUTWARD[probe] * step)]
    gap, spread = total / votes, SPREAD * (votes / sharpness - SHARPEST)
    thin = gap < limits.sure or gap * gap - spread < limits.width**2
    return gap if thin and 2 * votes > probes else np.inf


@part
def judge_run(edges: Edges, run: np.record, width: float, found: Floats) -> float:
    """A run's signed gap, or 0 if it is no stroke's side."""
    limits, gap, side = limits_at(edges, (run.first + run.stop) // 2, width), np.inf, 0
    for way in range(-1, 2, 2):
        own = stroke_gap(edges.smooth, edges.chains, run, way, limits, found)
        if own < gap:
            gap, side = own, way
    return side * gap if gap * run.turn < THINNEST_RING * run.size else 0.0


@part
def follow_suit(edges: Edges, runs: Records, width: float) -> None:
    """Where much of a chain is a stroke's side, so is any run of it that has a like edge as far away."""
    inked = total = 0.0
    for index in range(len(runs)):
        inked, total = inked + runs[index].size * (runs[index].gap != 0), total + runs[index].size * runs[index].gap
    if inked < MUCH * runs[0].chain_size:
        return
    usual = total / inked
    for index in range(len(runs)):
        run, middle = runs[index], (runs[index].first + runs[index].stop) // 2
        if not run.gap:
            limits = limits_at(edges, middle, width)
            gap = other_side(edges.smooth, edges.chains, middle, 1 if usual > 0 else -1, limits)
            run.gap = usual if abs(gap - abs(usual)) < limits.parallel else 0.0


@part
def judge_runs(edges: Edges, runs: Records, width: float, shortest: int, found: Floats) -> None:
    chains, opening, chain = edges.chains, 0, 0
    for index in range(len(runs)):
        run = runs[index]
        dot = run.chain_size <= SPECK and chains.strides[run.first] == 1 and (run.turn or run.length < DASH)
        run.gap = judge_run(edges, run, width, found) if run.size >= shortest and not dot else 0.0
        while chains.starts[chain] <= run.first:
            chain += 1
        if index + 1 == len(runs) or runs[index + 1].first >= chains.starts[chain]:
            if index > opening:
                follow_suit(edges, runs[opening : index + 1], width)
            opening = index + 1


@kernel
def centre_strokes(edges: Edges, runs: Records, width: float, shortest: int, gaps: Singles) -> None:
    """Centres the sides of thin strokes, and notes each moved point's signed gap."""
    chains = edges.chains
    judge_runs(edges, runs, width, shortest, np.empty(MANY_PROBES, np.float64))
    for index in range(len(runs)):
        run = runs[index]
        if run.gap:
            for point in range(uint64(run.first), uint64(run.stop)):
                gaps[point] = run.gap
                chains.points[point, 0] += run.gap / 2 * chains.normals[point, 0]
                chains.points[point, 1] += run.gap / 2 * chains.normals[point, 1]
            set_line(run, chains, moments(chains.points, run.first, run.stop, run.first))
