"""Reads a smoothed layer between its pixels."""

import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Singles
from mmlvision.casts import uint64
from mmlvision.compiling import inlined, part
from mmlvision.lanes import pick, where


class Track(NamedTuple):
    """A line to walk along."""

    x: float
    y: float
    dx: float
    dy: float
    half_gap: float  # the way to each side of a stroke, or 0
    strength: float  # signed, so that the line's own edge gives a positive slope


@inlined
def level(smooth: Singles, layer: np.record, x: Any, y: Any) -> Any:
    """The bilinear level at a place, or NaN outside the layer. It takes numbers or lanes."""
    inside = (x >= 0) & (x < layer.width - 1) & (y >= 0) & (y < layer.height - 1)
    row, column = where(inside, math.floor(y), 0), where(inside, math.floor(x), 0)

    def along(first: int) -> Any:
        left, right = pick(smooth[uint64(first) :], layer.pitch, row, column)
        return left + (x - column) * (right - left)

    top = along(layer.first)
    return where(inside, top + (y - row) * (along(layer.first + layer.pitch) - top), np.nan)


@part
def level_across(smooth: Singles, layer: np.record, point: np.record, offset: Any) -> Any:
    """Along an edge point's normal."""
    return level(smooth, layer, point.x + offset * point.nx, point.y + offset * point.ny)


@part
def slope(smooth: Singles, layer: np.record, track: Track, along: float) -> float:
    """The gradient across the edge, or across a stroke's two sides, as a share of the line's strength."""
    x, y, total = track.x + along * track.dx, track.y + along * track.dy, 0.0
    for side in range(-1 if track.half_gap else 1, 2, 2):
        outer, inner = side * (track.half_gap + 1), side * (track.half_gap - 1)
        total += level(smooth, layer, x - outer * track.dy, y + outer * track.dx)
        total -= level(smooth, layer, x - inner * track.dy, y + inner * track.dx)
    return total / (track.strength * (4 if track.half_gap else 2))
