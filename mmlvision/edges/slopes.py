"""Reads a smoothed layer between its pixels, at a lane's worth of places at once."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Singles
from mmlvision.compiling import inlined, part
from mmlvision.lanes import Lanes, filled, pick, where


class Track(NamedTuple):
    """A line to walk along."""

    x: float
    y: float
    dx: float
    dy: float
    half_gap: float  # the way to each side of a stroke, or 0
    strength: float  # signed, so that the line's own edge gives a positive slope


@part
def levels(smooth: Singles, layer: np.record, x: Lanes, y: Lanes) -> Lanes:
    """Bilinear, and NaN outside the layer."""
    inside, pixels = (x >= 0) & (x < layer.width - 1) & (y >= 0) & (y < layer.height - 1), smooth[layer.first :]
    row, column = where(inside, math.floor(y), 0), where(inside, math.floor(x), 0)

    def along(first: int) -> Lanes:
        left = pick(pixels[first:], layer.pitch, row, column)
        return left + (x - column) * (pick(pixels[first + 1 :], layer.pitch, row, column) - left)

    top = along(0)
    return where(inside, top + (y - row) * (along(layer.pitch) - top), np.nan)


@inlined
def levels_beside(smooth: Singles, layer: np.record, track: Track, along: Lanes, right: Lanes) -> Lanes:
    x, y = track.x + along * track.dx - right * track.dy, track.y + along * track.dy + right * track.dx
    return levels(smooth, layer, x, y)


@inlined
def levels_across(smooth: Singles, layer: np.record, point: np.record, offsets: Lanes) -> Lanes:
    """Along an edge point's normal."""
    return levels(smooth, layer, point.x + offsets * point.nx, point.y + offsets * point.ny)


@part
def slopes(smooth: Singles, layer: np.record, track: Track, along: Lanes) -> Lanes:
    """The gradient across the edge, or across a stroke's two sides, as a share of the line's strength."""
    sums = filled(0)
    for side in range(-1 if track.half_gap else 1, 2, 2):
        for step in range(-1, 2, 2):
            sums += step * levels_beside(smooth, layer, track, along, filled(side * (track.half_gap + step)))
    return sums * (1 / (track.strength * (4 if track.half_gap else 2)))
