"""Reads a smoothed layer between its pixels."""

import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Singles
from mmlvision.casts import uint64
from mmlvision.compiling import inlined, part
from mmlvision.lanes import where
from mmlvision.picking import pick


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
def slope(smooth: Singles, layer: np.record, track: Track, along: Any) -> Any:
    """The gradient across the edge, or across a stroke's two sides, as a share of the line's strength."""
    x, y = track.x + along * track.dx, track.y + along * track.dy

    def aside(offset: float) -> Any:
        return level(smooth, layer, x - offset * track.dy, y + offset * track.dx)

    rise = aside(track.half_gap + 1) - aside(track.half_gap - 1)
    if track.half_gap:
        rise = (rise + aside(-track.half_gap - 1) - aside(1 - track.half_gap)) / 2
    return rise * (0.5 / track.strength)
