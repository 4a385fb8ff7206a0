"""Which of a layer's edge points are explained well enough to be left out of the layers after it."""

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices
from mmlvision.compiling import kernel
from mmlvision.detection.runs import BEND
from mmlvision.edges.layer import Known, Layer, wipe

MIN_SIDE = 9.0  # pixels of a straight run that can be the side of a corner
CORNER = 0.85  # the cosine of the least turn at a corner: that of a polygon with 11 sides
LONG_SIDE = 60  # pixels: a straight run this long is part of no round outline
ALONG = np.array([0.1, 0.3, 0.5, 0.7, 0.9])[:, None, None]  # shares of a line's length at which it is probed


@kernel
def flag_settled(points: Floats, runs: Floats, settled: Flags) -> Floats:
    """Flags the long straight runs too, and polygons' sides, which come three in a row.

    A coarser look would only round their corners off. Returns every second flagged point.
    """
    before, streak, opening = -1, 0, 0
    for index in range(len(runs)):
        run = runs[index]
        if run.turn * run.length > 8 * BEND or run.length < MIN_SIDE:
            continue
        last = runs[before if before >= 0 else index]
        corner = before >= 0 and 2 * (run.first - last.stop) < MIN_SIDE and run.dx * last.dx + run.dy * last.dy < CORNER
        if not corner:
            streak, opening = 0, run.first
        streak += corner
        first = opening if streak == 2 else last.stop if streak > 2 else run.first
        for point in range(first, run.stop if streak >= 2 or run.length > LONG_SIDE else 0):
            settled[point] = True
        before = index
    known, count = np.empty((len(points) // 2 + 2, 2), np.float64), 0
    for point in range(0, len(points), 2):
        known[count, 0], known[count, 1] = points[point, 0], points[point, 1]
        count += settled[point]
    return known[:count]


def lines_off(ends: Floats, known: list[Known], layer: Layer, strictly: bool) -> Indices:
    """The rows of the lines that do not run along known places, as seen at a layer's scale.

    `strictly` asks that most of a line be off them. Otherwise some of it is enough.
    """
    off = np.ones(layer.smooth.shape, np.uint8)
    wipe(off, known, layer.plane.scale)
    probes = (ends[:, :2] + ALONG * (ends[:, 2:4] - ends[:, :2]) + 0.5) / layer.plane.scale
    places = np.ravel_multi_index((probes[..., 1].astype(int), probes[..., 0].astype(int)), off.shape, mode="clip")
    return (off.take(places).sum(0) > (len(ALONG) - 2 if strictly else 1)).nonzero()[0]
