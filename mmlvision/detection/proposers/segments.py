"""Straight pieces of edge: how two join, and how far one goes on where no chain shows it."""

from typing import NamedTuple

import numpy as np

from mmlvision.casts import float32, float64
from mmlvision.compiling import inlined, part
from mmlvision.edges.find import Edges
from mmlvision.edges.slopes import READINGS, STEPS, Track, level_across, walk
from mmlvision.edges.tolerances import BAND
from mmlvision.lanes import filled, lane, where
from mmlvision.sets.line import Scatter, main_direction

STEP = 2.0  # pixels between looks at the picture
KEPT = 0.5  # share of its own depth or slope that a stroke or an edge must keep
LAPSE = 0.3  # steps' worth of slope by which an edge may fall behind that, and still go on
NOISY_LAPSE = 10.0  # more for a stroke, times the variance of the noise in its slope
HIDDEN = 0.5  # of its length that a stroke may pass through other ink, as paper is to the gap between two letters


class Segment(NamedTuple):
    """A line through the centroid of a scatter, with its ends as distances from there."""

    scatter: Scatter
    dx: float
    dy: float
    low: float
    high: float


@inlined
def of_run(run: np.record) -> Segment:
    x, y, xx, xy, yy = float64(run.x), float64(run.y), float64(run.xx), float64(run.xy), float64(run.yy)
    s = Scatter(float64(run.stop - run.first), x, y, xx, xy, yy)
    return Segment(s, float64(run.dx), float64(run.dy), -run.length / 2, run.length / 2)


@inlined
def ends_on(line: Segment, x: float, y: float, dx: float, dy: float) -> tuple[float, float, float]:
    """Where a segment's ends lie along another line, in order, and how far off it the farther one is."""
    ox, oy, along, across = (
        line.scatter.x - x,
        line.scatter.y - y,
        line.dx * dx + line.dy * dy,
        line.dx * dy - line.dy * dx,
    )
    first, last = ox * dx + oy * dy + line.low * along, ox * dx + oy * dy + line.high * along
    off_first, off_last = abs(ox * dy - oy * dx + line.low * across), abs(ox * dy - oy * dx + line.high * across)
    off = off_first if off_first > off_last else off_last
    return (first, last, off) if first < last else (last, first, off)


@part
def joined(one: Segment, other: Segment) -> tuple[Segment, bool]:
    """The segment over both, and whether both lie on it."""
    a, b = one.scatter, other.scatter
    mass, x, y = a.mass + b.mass, b.x - a.x, b.y - a.y
    share, lever = b.mass / mass, a.mass * b.mass / mass
    xx, xy, yy = a.xx + b.xx + lever * x * x, a.xy + b.xy + lever * x * y, a.yy + b.yy + lever * y * y
    s = Scatter(mass, a.x + share * x, a.y + share * y, xx, xy, yy)
    dx, dy = main_direction(s)
    if dx * one.dx + dy * one.dy < 0:
        dx, dy = -dx, -dy
    low, high, off = ends_on(one, s.x, s.y, dx, dy)
    other_low, other_high, other_off = ends_on(other, s.x, s.y, dx, dy)
    both = Segment(s, dx, dy, low if low < other_low else other_low, high if high > other_high else other_high)
    return both, off < BAND and other_off < BAND


@part
def goes_on(edges: Edges, line: Segment, seed: np.record, way: float, gap: float) -> float:
    """How far past one of its ends a line keeps up its slope on average, too faint or too crowded to be traced.

    A stroke also goes on through other ink, and across lapses up to `gap`. None goes on for over twice its length.
    """
    quarter, smooth = (seed.stop - seed.first) // 4, edges.smooth
    point, other = edges.points[seed.first + quarter], edges.points[seed.stop - 1 - quarter]
    layer, strength = edges.layers[point.layer], (point.strength + other.strength) / 2
    end = line.high if way > 0 else line.low
    x, y, signed = (
        line.scatter.x + end * line.dx,
        line.scatter.y + end * line.dy,
        strength if seed.gap < 0 else -strength,
    )
    track, paper, depth = Track(x, y, line.dx, line.dy, abs(seed.gap) / 2, float64(signed)), 0.0, 0.0
    for side in range(-1, 2 if seed.gap else -1):
        seen = level_across(smooth, layer, point, float64(side * seed.gap))
        paper, depth = paper + seen * abs(side) / 2, depth + seen * (-0.5 if side else 1.0)
    lapse = LAPSE + NOISY_LAPSE * (edges.regions[point.tile].white / strength) ** 2 * (seed.gap != 0)
    crossing = float32(KEPT - LAPSE * STEP / (HIDDEN * (line.high - line.low) + gap))  # a step through other ink
    reach = farthest = inked = lead = 0.0
    slopes, step, per_depth = filled(0), STEPS, 1 / depth if seed.gap else 0.0
    while reach <= 2 * (line.high - line.low) + gap:
        reach += STEP
        if step == STEPS:
            (slopes, levels), step = walk(smooth, layer, track, way * reach, way * STEP), 0
            slopes = where((slopes < crossing) & ((levels - paper) * per_depth > KEPT), crossing, slopes)
        seen, step = lane(slopes, step * READINGS), step + 1
        lead = 0.0 if seen > KEPT and (gap or lead + min(seen, 1.0) > KEPT) else lead + min(seen, 1.0) - KEPT
        farthest, inked = reach if lead == 0 else farthest, reach if seen >= crossing and gap else inked
        if np.isnan(seen) or (lead < -lapse and reach - inked > gap + 2 * STEP * (gap > 0)):  # blur widens a gap
            break
    return farthest
