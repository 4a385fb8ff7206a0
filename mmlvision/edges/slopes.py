"""Reads the smoothed picture along a line."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Singles
from mmlvision.casts import uint64
from mmlvision.compiling import inlined, part


class Track(NamedTuple):
    """A line to walk along."""

    x: float
    y: float
    dx: float
    dy: float
    half_gap: float  # the way to each side of a stroke, or 0
    strength: float  # signed, so that the line's own edge gives a positive slope


@inlined
def level(smooth: Singles, x: float, y: float) -> float:
    """The bilinear level at a place, or NaN outside the plane."""
    height, width = smooth.shape
    if not (0 <= x < width - 1 and 0 <= y < height - 1):
        return np.nan
    row, column, one = uint64(y), uint64(x), uint64(1)
    top = smooth[row, column] + (x - column) * (smooth[row, column + one] - smooth[row, column])
    bottom = smooth[row + one, column] + (x - column) * (smooth[row + one, column + one] - smooth[row + one, column])
    return top + (y - row) * (bottom - top)


@part
def slope(smooth: Singles, track: Track, along: float) -> float:
    """The gradient across the edge, or across a stroke's two sides, as a share of the line's strength."""
    x, y, total = track.x + along * track.dx, track.y + along * track.dy, 0.0
    for side in range(-1 if track.half_gap else 1, 2, 2):
        outer, inner = side * (track.half_gap + 1), side * (track.half_gap - 1)
        total += level(smooth, x - outer * track.dy, y + outer * track.dx)
        total -= level(smooth, x - inner * track.dy, y + inner * track.dx)
    return total / (track.strength * (4 if track.half_gap else 2))
