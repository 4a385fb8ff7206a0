"""Moves the two sides of a thin stroke onto its middle, so that they make one shape."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Records, Singles
from mmlvision.casts import float32, uint32, uint64
from mmlvision.compiling import inlined, kernel, part
from mmlvision.detection.proposers.demands import Demands
from mmlvision.detection.proposers.runs import moments, set_line, stride_of
from mmlvision.edges.find import Edges

PARALLEL = 0.4  # pixels by which a clean stroke's width may vary,
PARALLEL_DOUBT = 3.5  # and more for each unit of grain over strength
LIKE_CONTRAST = 0.75  # the weaker side of a clean stroke is at least this share of the stronger,
CONTRAST_DOUBT = 1.2  # and less, likewise
MOST_DOUBT = 0.25  # grain over strength: about that of the faintest edge
WAIST = 1.2  # times its middle's strength: with stronger ends, a short gap is where two round things nearly touch
PICTURE_BLUR = 0.75  # square pixels of a sharp picture's own blur; the thinnest stroke's sides are two blurs apart,
SOFT_GAP = 10.0  # and in a soft picture up to the root of this many
STAIRS = 0.55  # a normal with both parts larger is diagonal, and a walk along an axis would drift into a crossing
# Blur spreads a stroke's sides: the squared gap exceeds the squared width by SPREAD times the variance of their
# crests beyond SHARPEST. Both are fitted to generated strokes.
SPREAD = 6.6
SHARPEST = 0.63
COARSE_WIDTH = 1.6  # pixels: halving makes no stroke thinner than about this
FEW_PROBES, MANY_PROBES = 3, 7  # points of a run that vote on whether it is a stroke's side
STUB = 20  # pixels: a shorter run has no room for a crossing, so its middle alone can rule it out
LONG_RUN = 30  # pixels from which it takes the many
TICK = 5.0  # pixels of a small loop's side, and more if it turns: a dot's two sides make no stroke
MUCH = 0.3  # share of a chain


class Limits(NamedTuple):
    """What counts as a stroke at one run, in its layer's pixels."""

    width: float  # of the ink
    blur: float  # the variance of its crests, if it is sharp
    widest: float  # the widest gap that blur may explain
    parallel: float  # by which the gap may vary
    like: float  # the weaker side is at least this share of the stronger


@inlined
def limits_at(layer: np.record, regions: Records, point: np.record, ink_width: float) -> Limits:
    width, blur = (
        min(max(ink_width / layer.scale, min(ink_width, COARSE_WIDTH)), layer.width + layer.height),
        layer.smoothing**2 + PICTURE_BLUR,
    )
    doubt, widest = min(regions[point.tile].grain / point.strength, MOST_DOUBT), math.sqrt(width**2 + SOFT_GAP * blur)
    return Limits(width, blur, widest, PARALLEL + PARALLEL_DOUBT * doubt, LIKE_CONTRAST - CONTRAST_DOUBT * doubt)


@part
def other_side(smooth: Singles, layer: np.record, point: np.record, side: int, limits: Limits) -> float:
    """The distance to a like edge of the opposite sign, along the normal times `side`; infinite if there is none."""
    nx, ny, row, column = point.nx, point.ny, int(point.y + 0.5), int(point.x + 0.5)
    right, down = side * (1 - 2 * (nx < 0)), side * (1 - 2 * (ny < 0))
    # The walk is along a row, down a column, or a staircase. So many of each two moves are along the row.
    rights = 1 + ((abs(nx) >= abs(ny)) * 2 - 1) * (min(abs(nx), abs(ny)) <= STAIRS)
    lean = (rights * abs(nx) + (2 - rights) * abs(ny)) / 2
    most, at = int(limits.widest / lean + 1.5), layer.first + row * layer.pitch + column
    end_x, end_y = column + right * ((most + 2) * rights + 1 >> 1), row + down * ((most + 2) * (2 - rights) >> 1)
    if (uint64(end_x) >= uint64(layer.width)) | (uint64(end_y) >= uint64(layer.height)):
        return np.inf

    aside, along = right if rights else down * layer.pitch, right if rights == 2 else down * layer.pitch
    behind, here, ahead = smooth[uint64(at - along)], smooth[uint64(at)], smooth[uint64(at + aside)]
    at, sign = at + aside + along, float32(side)
    own, last, fall = sign * (ahead - behind), sign * (behind - ahead), sign * (here - smooth[uint64(at)])
    steepest, before, after, peak, here, ahead = float32(0), last, last, 1, ahead, smooth[uint64(at)]
    for step in range(1, most + 1):
        at, aside, along = at + aside, along, aside
        following, here, ahead = sign * (here - smooth[uint64(at)]), ahead, smooth[uint64(at)]
        better = fall > steepest
        steepest, peak = fall if better else steepest, step if better else peak
        before, after, last, fall = last if better else before, following if better else after, fall, following
    if (steepest > after) & (steepest > limits.like * own) & (own > limits.like * steepest):
        place = peak + (after - before) / (2 * (2 * steepest - before - after))
        return place * lean + side * ((column - point.x) * nx + (row - point.y) * ny)
    return np.inf


@inlined
def probe_at(run: np.record, probe: int, probes: int) -> int:
    """From the middle outward, and clear of the ends, which crossings spoil."""
    outward = (probe + 1) // 2 * (probe % 2 * 2 - 1)
    return uint64((run.first + run.stop) / 2 + outward * (run.stop - run.first) / (probes + 1))


@inlined
def stroke_gap(edges: Edges, run: np.record, side: int, limits: Limits, found: Floats) -> float:
    """The mean distance to the other side, if most probes agree on one and the ink is thin enough."""
    points, probes, misses, least = edges.points, FEW_PROBES if run.pixels < LONG_RUN else MANY_PROBES, 0, np.inf
    layer = edges.layers[points[run.first].layer]
    for probe in range(probes):
        found[probe] = gap = other_side(edges.smooth, layer, points[probe_at(run, probe, probes)], side, limits)
        misses, least = misses + (gap > limits.widest), min(gap, least)
        if 2 * misses > probes or (misses > probe and (probe or run.pixels < STUB)):  # most runs are ruled out at once
            return np.inf
    ends = min(points[probe_at(run, probes - 1, probes)].strength, points[probe_at(run, probes - 2, probes)].strength)
    if run.pixels < STUB and ends > WAIST * points[probe_at(run, 0, probes)].strength:
        return np.inf
    votes, total, sharpness = 0, 0.0, 0.0
    for probe in range(probes):
        if found[probe] < least + limits.parallel:
            votes, total = votes + 1, total + found[probe]
            sharpness += points[probe_at(run, probe, probes)].sharpness
    gap, spread = total / votes, max(SPREAD * (votes / sharpness - SHARPEST), 4 * limits.blur)
    return gap if gap * gap < limits.width**2 + spread and 2 * votes > probes else np.inf


@part
def judge_run(edges: Edges, run: np.record, width: float, usual: float, found: Floats) -> float:
    """A run's signed gap, or 0 if it is no stroke's side. With a `usual` gap, one like edge as far away will do."""
    middle, gap, side = edges.points[(run.first + run.stop) // 2], np.inf, 0
    limits = limits_at(edges.layers[middle.layer], edges.regions, middle, width)
    if usual:
        gap = other_side(edges.smooth, edges.layers[middle.layer], middle, 1 if usual > 0 else -1, limits)
        return usual if abs(gap - abs(usual)) < limits.parallel else 0.0
    for way in range(-1, 2, 2):
        own = stroke_gap(edges, run, way, limits, found)
        if own < gap:
            gap, side = own, way
    return side * gap if side else 0.0


@part
def judge_chain(edges: Edges, runs: Records, demands: Demands, found: Floats) -> None:
    """Where much of a chain is a stroke's side, its other runs need less to follow suit."""
    point = edges.points[runs[0].first]
    if point.gap:
        return
    inked = total = 0.0
    tick = TICK * (stride_of(point.length) == 1)
    for again in range(2):
        usual = total / inked if again else 0.0
        for index in range(len(runs)):
            run = runs[index]
            first = run.pixels >= demands.least_side and not (tick and run.turn)  # a flat ellipse has no straight side
            if not run.gap and (again or first) and run.length > tick * (1 + run.turn / 2):
                run.gap = judge_run(edges, run, demands.stroke_width, usual, found)
                run.turn *= not (tick and run.gap)  # it only turns into the tick's round end
                inked, total = inked + run.pixels * (run.gap != 0), total + run.pixels * run.gap
        if inked < MUCH * runs[0].chain_pixels:
            break


@inlined
def centre(edges: Edges, run: np.record) -> None:
    for index in range(uint64(run.first), uint64(run.stop)):
        point, view = edges.points[index], edges.parents[index]
        point.x, point.y = point.x + run.gap / 2 * point.nx, point.y + run.gap / 2 * point.ny
        point.gap, point.inked = run.gap, True
        while view >= 0:
            edges.points[uint32(view)].inked, view = True, edges.parents[uint32(view)]
    set_line(run, edges.points, moments(edges.points, run.first, run.stop, run.first))


@kernel
def centre_strokes(edges: Edges, runs: Records, demands: Demands) -> None:
    """Centres the sides of thin strokes, and notes each moved point's signed gap."""
    found, opening = np.empty(MANY_PROBES, np.float64), 0
    for stop in range(1, len(runs) + 1 if demands.stroke_width else 0):
        if stop == len(runs) or runs[stop].chain != runs[opening].chain:
            judge_chain(edges, runs[opening:stop], demands, found)
            opening = stop
    for index in range(len(runs)):
        if runs[index].gap:
            centre(edges, runs[index])
