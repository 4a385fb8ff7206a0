"""Moves the two sides of a thin stroke onto its middle, so that they make one shape."""

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.compiling import inlined, kernel, part
from mmlvision.detection.runs import moments, set_line
from mmlvision.edges.subpixel import Chains

LONG_RUN = 30  # pixels from which seven points of a run, not three, vote on whether it is a stroke's side
LIKE_CONTRAST = 0.7  # the weaker side of a stroke is at least this share of the stronger
THINNEST_RING = 0.6  # a stroke's gap over its radius: a fatter one is a small disc, or a ring with two outlines


@inlined
def other_side(smooth: Floats, chains: Chains, point: int, side: int, widest: float) -> float:
    """The distance to a like edge of the opposite sign, along the normal times `side`; infinite if there is none."""
    nx, ny, x, y = chains.normals[point, 0], chains.normals[point, 1], chains.points[point, 0], chains.points[point, 1]
    height, width = smooth.shape
    steep = abs(ny) > abs(nx)
    place, lean, size = (y, ny, height) if steep else (x, nx, width)
    step = side if lean > 0 else -side
    origin, most = int(place + 0.5), int(widest / abs(lean) + 1.5)
    if not 0 <= origin + step * (most + 2) < size:
        return np.inf
    row, column, down, right = int(y + 0.5), int(x + 0.5), step * steep, step * (not steep)

    def level(ahead: int) -> float:
        return side * smooth[np.uint64(row + ahead * down), np.uint64(column + ahead * right)]

    own = level(1) - level(-1)
    before, fall = level(0) - level(2), level(1) - level(3)
    for ahead in range(2, most + 1):
        after = level(ahead) - level(ahead + 2)
        if fall > after and fall >= before and fall > LIKE_CONTRAST * own:
            if LIKE_CONTRAST * fall > own:
                break
            peak = ahead + (after - before) / (2 * (2 * fall - before - after))
            return peak * abs(lean) + side * ((column - x) * nx + (row - y) * ny)
        before, fall = fall, after
    return np.inf


@inlined
def stroke_gap(smooth: Floats, chains: Chains, run: np.record, side: int, widest: float) -> float:
    """The mean distance to the other side, if most probes along the run find one."""
    probes, votes, total = 3 if run.size < LONG_RUN else 7, 0, 0.0
    middle, step = (run.first + run.stop) / 2, (run.stop - run.first) / (probes + 2)  # crossings spoil the ends
    for probe in range(probes):
        gap = other_side(smooth, chains, int(middle + (probe - probes // 2) * step), side, widest)
        if gap <= widest:
            votes, total = votes + 1, total + gap
        elif 2 * (probe + 1 - votes) > probes:
            return np.inf
    return total / votes


@kernel
def centre_strokes(smooth: Floats, chains: Chains, runs: Floats, widest: float, shortest: int, gaps: Floats) -> None:
    """Centres the runs whose other side is at most `widest` away, and notes each moved point's signed gap."""
    for index in range(len(runs)):
        run, gap, side = runs[index], np.inf, 0
        for way in range(-1, 2 if run.size >= shortest else -1, 2):
            found = stroke_gap(smooth, chains, run, way, widest)
            if found < gap:
                gap, side = found, way
        if not gap * run.turn < THINNEST_RING * run.size:
            continue
        run.gap = side * gap
        for point in range(np.uint64(run.first), np.uint64(run.stop)):
            gaps[point] = run.gap
            chains.points[point, 0] += run.gap / 2 * chains.normals[point, 0]
            chains.points[point, 1] += run.gap / 2 * chains.normals[point, 1]
        set_line(run, chains, moments(chains.points, run.first, run.stop, run.first))
