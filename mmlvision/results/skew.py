"""The tilt of a page: the direction along which, and across which, its segments line up most sharply.

A letter's edge says little by its own direction, but a row of letters is as long as the page is wide.
"""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.casts import int64, uint64
from mmlvision.compiling import kernel

QUARTER = np.pi / 2
SCAN = np.radians(np.arange(-45, 45, 0.5))  # rows of text part within a degree
RIVALS = 3  # directions that are looked into: a hatching or a scanner's frame may stand out too
WIDTHS = (1 / 400, 1 / 1000, 1 / 2500)  # of a row, in shares of the page's diagonal, from the first look to the last
TRIALS = np.arange(-4, 5)  # widths by which each look turns either way
SAMPLES = 400  # along a segment as long as the page
FINE = 2  # bins in a row's width
BINS = np.arange(-8 * FINE, 8 * FINE + 1) / FINE
ROW = np.exp(-(BINS**2) / 2) - np.exp(-(BINS**2) / 18) / 3  # a row against its surroundings
ROW -= ROW.mean()
NEAR = np.radians(2)  # a segment within this of a direction has a say in its error
BIAS = 0.1  # pixels across the page: the grid of pixels draws all nearly level edges alike
STRIPS = 48  # across the page, each of which is taken to err on its own


class Skew(NamedTuple):
    angle: float
    error: float


class Marks(NamedTuple):
    """Points along the segments, in a page of unit diagonal about the origin."""

    xs: Floats
    ys: Floats
    lengths: Floats


def folded(angles: Floats | float) -> Floats:
    return np.add(angles, QUARTER / 2) % QUARTER % QUARTER - QUARTER / 2


def marks_of(middles: Floats, spans: Floats) -> Marks:
    lengths = np.hypot(*spans.T)
    counts = (lengths * SAMPLES).astype(int) + 1
    owners: Indices = np.repeat(np.arange(len(spans)), counts)
    shares = (np.arange(len(owners)) - (counts.cumsum() - counts)[owners] + 0.5) / counts[owners] - 0.5
    xs, ys = (middles[owners, axis] + shares * spans[owners, axis] for axis in range(2))
    return Marks(xs, ys, (lengths / counts)[owners])


@kernel
def sharpness(marks: Marks, angles: Floats, width: float, row: Floats) -> Floats:
    """For each angle, by how much each row and then each column stands out.

    It grows only a little faster than their length, so that a page of text outweighs one long edge.
    """
    size, scale = int(FINE / width) + 2 * len(row), FINE / width
    table, lengths = np.empty((len(angles), 2 * size - len(row))), np.empty(2 * size)
    for index in range(len(angles)):
        cos, sin = math.cos(angles[index]) * scale, math.sin(angles[index]) * scale
        for slot in range(2 * size):
            lengths[slot] = 0.0
        for mark in range(len(marks.xs)):
            x, y = marks.xs[mark], marks.ys[mark]
            for place in y * cos - x * sin + size / 2, x * cos + y * sin + 3 * size / 2:
                first, part, half = uint64(int64(place)), place - int64(place), marks.lengths[mark] / 2
                # Over three bins, a mark spreads equally wherever it falls.
                lengths[first] += half * (1 - part) ** 2
                lengths[first + uint64(1)] += half * (1 + 2 * part * (1 - part))
                lengths[first + uint64(2)] += half * part**2
        for slot in range(uint64(table.shape[1])):
            total = 0.0
            for tap in range(uint64(len(row))):
                total += row[tap] * lengths[slot + tap]
            table[index, slot] = total * math.sqrt(math.sqrt(total)) if total > 0 else 0.0
    return table


def sharpest(marks: Marks, angle: float, widths: Floats) -> tuple[float, float, float]:
    """How far the best angle near this one stands out, that angle, and its variance."""
    standing = 0.0
    for width in widths:
        for _ in range(3):  # the peak may lie past the trials
            table = sharpness(marks, angle + TRIALS * width, width, ROW)
            totals = table.sum(1)
            best = min(max(int(totals.argmax()), 1), len(TRIALS) - 2)
            angle += TRIALS[best] * width
            if totals[best] == totals.max():
                break
        standing += totals[best]
    before, top, after = totals[best - 1 : best + 2]
    if not (bend := 2 * top - before - after) > 0:
        return standing, angle, np.inf
    angle += width * np.clip((after - before) / (2 * bend), -1, 1)
    # Each strip pulls its own way. Together they balance, and their scatter says how firmly.
    before, after = sharpness(marks, angle + np.array([-0.5, 0.5]) * width, width, ROW)
    gaps = np.flatnonzero(before + after == 0)
    cuts = np.unique(gaps[np.minimum(gaps.searchsorted(np.linspace(0, len(after), 2 * STRIPS)), len(gaps) - 1)])
    return standing, angle, float((np.add.reduceat(after - before, cuts) ** 2).sum() * (width / bend) ** 2)


def skew_of(starts: Floats, ends: Floats, errors: Floats, finest: float) -> Skew:
    """`errors` are those of the segments' directions, and `finest` is the least width of a row."""
    if not len(starts):
        return Skew(0.0, np.inf)
    low, high = np.minimum(starts, ends).min(0), np.maximum(starts, ends).max(0)
    size = np.hypot(*(high - low))
    marks = marks_of((starts + ends - low - high) / (2 * size), spans := (ends - starts) / size)
    widths = np.unique(np.maximum(WIDTHS, min(finest / size, WIDTHS[0])))[::-1]
    totals = sharpness(marks, SCAN, widths[0], ROW).sum(1)
    peaks = np.flatnonzero((totals >= np.roll(totals, 1)) & (totals >= np.roll(totals, -1)))
    rivals = SCAN[peaks[np.argsort(-totals[peaks], kind="stable")[:RIVALS]]]
    _, angle, variance = max(sharpest(marks, angle, widths) for angle in rivals)
    near = abs(folded(np.arctan2(spans[:, 1], spans[:, 0]) - angle)) < NEAR
    with np.errstate(divide="ignore"):  # a lone rule has no scatter, but an error of its own
        variance += 1 / (1 / errors[near] ** 2).sum() if near.any() else 0.0
    return Skew(float(folded(angle)), float(np.sqrt(variance + (BIAS * finest / size) ** 2)))
