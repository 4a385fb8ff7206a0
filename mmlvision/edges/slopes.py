"""Reads a smoothed layer between its pixels."""

import math
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Singles
from mmlvision.casts import uint64
from mmlvision.compiling import inlined, part
from mmlvision.lanes import WIDTH, Lanes, load, where, windows
from mmlvision.picking import pick

READINGS = 5  # lanes for a step of a walk: the middle, and outside and inside each side of a stroke
STEPS = WIDTH // READINGS
PACES = np.arange(WIDTH, dtype=np.float32) // READINGS
SIDES, FLANKS = (
    np.resize(np.array(own, np.float32), WIDTH) for own in zip((0, 0), *product((1, -1), repeat=2), strict=True)
)


class Steps(NamedTuple):
    """Each step has the first of its READINGS lanes."""

    slopes: Lanes  # the gradient across the edge, or across a stroke's two sides, as a share of the line's strength
    levels: Lanes


class Track(NamedTuple):
    """A line to walk along."""

    x: float
    y: float
    dx: float
    dy: float
    half_gap: float  # the way to each side of a stroke, or 0
    strength: float  # signed, so that the line's own edge gives a positive slope


@inlined
def between(planes: Singles, origin: int, pitch: int, x: Any, y: Any) -> Any:
    """The bilinear value at a place of the plane that begins at `origin`. It takes numbers or lanes."""
    row, column = math.floor(y), math.floor(x)

    def along(first: int) -> Any:
        left, right = pick(planes[uint64(first) :], pitch, row, column)
        return left + (x - column) * (right - left)

    top = along(origin)
    return top + (y - row) * (along(origin + pitch) - top)


@inlined
def level(smooth: Singles, layer: np.record, x: Any, y: Any) -> Any:
    """The same of a layer, or NaN outside it."""
    inside = (x >= 0) & (x < layer.width - 1) & (y >= 0) & (y < layer.height - 1)
    seen = between(smooth, layer.first, layer.pitch, where(inside, x, 0), where(inside, y, 0))
    return where(inside, seen, np.nan)


@part
def level_across(smooth: Singles, layer: np.record, point: Any, offset: Any) -> Any:
    """Along the normal of an edge point, or of sixteen."""
    return level(smooth, layer, point.x + offset * point.nx, point.y + offset * point.ny)


@inlined
def walk(smooth: Singles, layer: np.record, track: Track, along: float, step: float) -> Steps:
    """Reads the picture at a place along a line, and at the next steps."""
    places, side = along + step * load(PACES, 0), load(SIDES, 0)
    aside = side * (track.half_gap + load(FLANKS, 0)) if track.half_gap else load(FLANKS, 0)
    levels = level(
        smooth, layer, track.x + places * track.dx - aside * track.dy, track.y + places * track.dy + aside * track.dx
    )
    own = windows(levels, levels)
    return Steps((own[1] - own[2] + own[3] - own[4]) * (1 / (4 * track.strength)), levels)
