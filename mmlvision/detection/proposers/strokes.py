"""Tells the side of a thin stroke from a step, and moves the two sides onto its middle so that they make one shape."""

import math

import numpy as np

from mmlvision.arrays import Records
from mmlvision.casts import int64, uint32, uint64
from mmlvision.compiling import inlined, part
from mmlvision.detection.proposers.effort import Effort
from mmlvision.detection.proposers.runs import moments, set_line, stride_of
from mmlvision.edges.find import Edges
from mmlvision.edges.slopes import level_across
from mmlvision.lanes import WIDTH, Lanes, bits, counting, filled, lane, least, lowest_bit, rises, total, where

LIKE_CONTRAST = 0.55  # the weaker side of a clean stroke is at least this share of the stronger, and more by
SHORT = 1.2  # this over the points of its run: a short one may be where two things nearly touch
SPREAD = 3.7  # times the blur's variance, which is added to the squared gap between a stroke's sides
PICTURE_BLUR = 0.75  # square pixels of a sharp picture's own blur. In a soft one, a stroke has up to twice the variance
COARSE_WIDTH = 1.8  # pixels: halving makes no stroke thinner than about this
PROBES = 5  # points of a long run across which the picture is read
TICK = 5.0  # pixels of a small loop's side, and more if it turns: a dot's two sides make no stroke
OWN = WIDTH // 2  # the lane of the edge itself


@inlined
def nearer_side(falls: Lanes, offsets: Lanes) -> float:
    """Its sign is that of the nearer opposite edge. Among close rules, the ink is narrower than the paper between."""
    return total(where(falls < 0, falls * falls / (offsets * abs(offsets)), 0))


@part
def gap_of(edges: Edges, run: np.record, width: float) -> float:
    """The way along a run's normals to a like edge of the opposite sign, if the ink between is thin enough; else 0.

    It is read from the run's mean profile, in which a faint stroke stands out from the grain.
    """
    point, count = edges.points[uint64(run.first + run.stop >> 1)], run.stop - run.first
    layer, probes = edges.layers[point.layer], min(2 + count // PROBES, PROBES)
    width = min(max(width / layer.scale, min(width, COARSE_WIDTH)), layer.width + layer.height)
    blur = layer.smoothing**2 + PICTURE_BLUR
    widest = math.sqrt(width**2 + 2 * SPREAD * blur)
    like = max(LIKE_CONTRAST + SHORT / count - edges.regions[point.tile].grain / point.strength, 0.5)
    gap, step, own = 0.0, max(widest / (OWN - 2), 1.0), 0.0
    while True:
        sums, sharpness, offsets = filled(0), 0.0, gap + step * counting(-OWN)
        within = abs(offsets) < widest + step / 2
        for probe in range(probes):  # from the middle outward, and clear of the ends, which crossings spoil
            outward = (probe + 1) // 2 * (probe % 2 * 2 - 1) / ((probes | 1) + 1)
            point = edges.points[uint64(run.first + count * (0.5 + outward))]
            seen = rises(level_across(edges.smooth, layer, point, offsets))
            sums, sharpness = sums + where(abs(seen) > 0, seen, 0), sharpness + point.sharpness
            fall, own = least(where(within, sums, 0)), own if gap else lane(sums, OWN)
            if not gap and -fall * probes <= like * own * (probe + 1):  # most runs are ruled out at once
                return 0.0
        if not gap:
            within = within & (offsets * nearer_side(where(within & (sums < 0), sums, 0), offsets) > 0)
            fall = least(where(within, sums, 0))
        peak = lowest_bit(bits(within & (fall >= sums)) | 1 << WIDTH - 2)
        before, after = lane(sums, max(peak - 1, 0)), lane(sums, peak + 1)
        if min(before, after) < fall or not (gap or like * own < -fall < own / like):
            return 0.0
        gap += step * (peak - OWN + (before - after) / (2 * (before + after - 2 * fall)))
        if step == 1:
            thin = gap * gap < width**2 + SPREAD * max(probes / sharpness, blur)
            return gap if thin and abs(gap) > COARSE_WIDTH else 0.0  # only a pattern's sides are nearer
        step = max(step / OWN, 1.0)  # a wide stroke's other side is read again, more finely


@inlined
def centre(edges: Edges, run: np.record) -> None:
    span = range(int64(run.first), int64(run.stop))
    for index in range(uint64(run.first), uint64(run.stop)):
        point, view = edges.points[index], edges.parents[index]
        point.x, point.y = point.x + run.gap / 2 * point.nx, point.y + run.gap / 2 * point.ny
        point.gap, point.inked = run.gap, True
        while view >= 0:
            edges.points[uint32(view)].inked, view = True, edges.parents[uint32(view)]
    set_line(run, edges.points, moments(edges.points, span.start, span.stop, span.start), span)


@part
def centre_strokes(edges: Edges, runs: Records, effort: Effort) -> None:
    """Centres the sides of thin strokes, and notes each moved point's signed gap."""
    for index in range(len(runs) if effort.stroke_width else 0):
        run, point = runs[index], edges.points[runs[index].first]
        tick, run.gap = TICK * (stride_of(point.length) == 1), point.gap  # a dash's points have theirs
        long = run.pixels >= effort.least_side and not run.is_texture
        if not run.gap and long and run.length > tick * (1 + run.turn / 2):
            run.gap = gap_of(edges, run, effort.stroke_width)
            if run.gap:
                run.turn *= not tick and run.turn * run.length / 8 > 1  # a bulge of under a pixel is its round end's
                centre(edges, run)
