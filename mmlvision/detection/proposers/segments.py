"""Straight pieces of edge: how two join, and how far one goes on where no chain shows it."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Records, Singles
from mmlvision.casts import float64
from mmlvision.compiling import inlined, part
from mmlvision.edges.slopes import Track, level, slope
from mmlvision.sets.line import Scatter, main_direction

MAX_OFFSET = 1.1  # pixels between the ends of two runs and the line through both
STEP = 1.5  # pixels between looks at the picture
KEPT = 0.7  # share of its own depth or slope that a stroke or an edge must keep
LAPSE = 0.4  # steps' worth of slope by which an edge may fall behind that, and still go on
MAX_INK_GAP = 60  # pixels that a stroke is followed through other ink, as at a shallow crossing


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
    return both, off < MAX_OFFSET and other_off < MAX_OFFSET


@inlined
def track_of(points: Records, run: np.record) -> Track:
    """A run's line, with the strength of its edge."""
    quarter = (run.stop - run.first) // 4
    strength = (points[run.first + quarter].strength + points[run.stop - 1 - quarter].strength) / 2
    line = of_run(run)
    return Track(
        line.scatter.x, line.scatter.y, line.dx, line.dy, abs(run.gap) / 2, strength if run.gap < 0 else -strength
    )


@part
def edge_goes_on(smooth: Singles, layer: np.record, line: Segment, own: Track, way: float) -> float:
    """How far past one of a line's ends its slope keeps up on average, too faint or too crowded to be traced."""
    track = Track(line.scatter.x, line.scatter.y, line.dx, line.dy, own.half_gap, own.strength)
    end, reach, lead, best, farthest = line.high if way > 0 else line.low, STEP, 0.0, 0.0, 0.0
    while reach < line.high - line.low and lead > best - LAPSE:
        lead += min(slope(smooth, layer, track, end + way * reach), 1.0) - KEPT
        if lead > best:
            best, farthest = lead, reach
        reach += STEP
    return farthest


@part
def ink_goes_on(smooth: Singles, layer: np.record, line: Segment, seed: np.record, way: float, gap: float) -> float:
    """How far the ink of a stroke goes on past one of its ends, with lapses up to `gap`: at most as far as the stroke
    is long."""
    paper = level(smooth, layer, seed.x + seed.gap * seed.dy, seed.y - seed.gap * seed.dx)
    paper = (paper + level(smooth, layer, seed.x - seed.gap * seed.dy, seed.y + seed.gap * seed.dx)) / 2
    depth, end, reach = level(smooth, layer, seed.x, seed.y) - paper, line.high if way > 0 else line.low, STEP
    farthest, gap = 0.0, gap + 2 * STEP if gap else 0.0  # blur and the steps each widen a gap by about one
    while reach < min(MAX_INK_GAP, line.high - line.low + gap) and reach - farthest <= STEP + gap:
        along = end + way * reach
        here = level(smooth, layer, line.scatter.x + along * line.dx, line.scatter.y + along * line.dy)
        farthest, reach = reach if (here - paper) / depth > KEPT else farthest, reach + STEP
    return farthest
