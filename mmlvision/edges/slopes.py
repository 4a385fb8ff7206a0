"""Reads a smoothed layer along a line."""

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
def level(smooth: Singles, layer: np.record, x: float, y: float) -> float:
    """The bilinear level at a place, or NaN outside the layer."""
    if not ((x >= 0) & (x < layer.width - 1) & (y >= 0) & (y < layer.height - 1)):
        return np.nan
    row, column = int(y), int(x)
    at = layer.first + row * layer.pitch + column

    def along(first: int) -> float:
        return smooth[uint64(first)] + (x - column) * (smooth[uint64(first + 1)] - smooth[uint64(first)])

    top = along(at)
    return top + (y - row) * (along(at + layer.pitch) - top)


@part
def slope(smooth: Singles, layer: np.record, track: Track, along: float) -> float:
    """The gradient across the edge, or across a stroke's two sides, as a share of the line's strength."""
    x, y, total = track.x + along * track.dx, track.y + along * track.dy, 0.0
    for side in range(-1 if track.half_gap else 1, 2, 2):
        outer, inner = side * (track.half_gap + 1), side * (track.half_gap - 1)
        total += level(smooth, layer, x - outer * track.dy, y + outer * track.dx)
        total -= level(smooth, layer, x - inner * track.dy, y + inner * track.dx)
    return total / (track.strength * (4 if track.half_gap else 2))
