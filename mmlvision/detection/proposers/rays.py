"""Finds the outline of a solid thing from within, where lashes or wires leave too little of its edge to grow from."""

import math

import numpy as np

from mmlvision.arrays import Singles
from mmlvision.casts import flag
from mmlvision.compiling import inlined, part
from mmlvision.detection.proposals import BEARINGS, FINE_COSINES, FINE_SINES
from mmlvision.detection.proposers.gathering import Scene, deviation, fitted
from mmlvision.edges.slopes import level
from mmlvision.edges.tolerances import BAND
from mmlvision.lanes import (
    WIDTH,
    Lanes,
    bits,
    count_of,
    counting,
    filled,
    first_lanes,
    load,
    lowest_bit,
    rows_from,
    total,
    where,
)
from mmlvision.picking import entries_at, keep
from mmlvision.sets.algebraic import Oval

SPAN = 4.0  # times the radius: a ray begins so many times nearer to the middle, and ends so many times farther
INSIDE = 2 / 3  # of the rays must begin in the solid: the rest may begin in a glint
STEP = 2.5  # pixels along a ray: the blur of an edge is about as wide
TRIMS = 4  # times that the places farthest from the outline are shed,
KEPT = 1.5  # which are those beyond so many mean distances


@inlined
def depth_at(scene: Scene, smooth: Singles, edge: np.record, x: Lanes, y: Lanes) -> Lanes:
    """Positive where the level is on the inner side of an edge point's."""
    return (level(smooth, scene.layer, x, y) - edge.level) * scene.facing


@inlined
def depth_behind(scene: Scene, smooth: Singles, edge: np.record, step: float) -> float:
    """How far the solid behind an edge point reaches, or NaN if that is over WIDTH steps."""
    ahead = scene.facing * step * counting(1)
    outside = bits(depth_at(scene, smooth, edge, edge.x + ahead * edge.nx, edge.y + ahead * edge.ny) < 0)
    return step * (lowest_bit(outside) + 0.5) if outside else np.nan


@part
def cast_rays(scene: Scene, smooth: Singles, edge: np.record, circle: Oval) -> int:
    """Lists the places at which rays from a circle's middle first leave the solid, and returns their number."""
    count, fans = 0, BEARINGS // WIDTH
    for fan in range(fans):  # each goes all round, so the first tells whether there is a solid at all
        bearings, reach, ends = fan + fans * rows_from(0, WIDTH), circle.a / SPAN, filled(0)
        dx, dy = entries_at(FINE_COSINES, bearings), entries_at(FINE_SINES, bearings)
        depth = depth_at(scene, smooth, edge, circle.x + reach * dx, circle.y + reach * dy)
        if count_of(depth > 0) < INSIDE * WIDTH:
            break
        while reach < SPAN * circle.a and bits(depth > 0):
            reach += STEP
            ahead = depth_at(scene, smooth, edge, circle.x + reach * dx, circle.y + reach * dy)
            ends = where((depth > 0) & (ahead < 0), reach + STEP * ahead / (depth - ahead), ends)
            depth = where(depth > 0, ahead, depth)
        keep(ends > 0, circle.x + ends * dx, scene.places[0], count)
        count += keep(ends > 0, circle.y + ends * dy, scene.places[1], count)
    return count


@part
def shed(scene: Scene, oval: Oval, count: int) -> int:
    """Drops the places that lie farthest from an outline, and returns the number of the rest."""
    sums, left = filled(0), 0
    for first in range(0, count, WIDTH):
        off = deviation(oval, load(scene.places[0], first), load(scene.places[1], first), 0.0, 0.0)[0]
        sums += where(first_lanes(count - first), math.sqrt(off), 0)
    most = (KEPT * total(sums) / count) ** 2 + BAND**2
    for first in range(0, count, WIDTH):
        x, y = load(scene.places[0], first), load(scene.places[1], first)
        near = (deviation(oval, x, y, 0.0, 0.0)[0] < most) & first_lanes(count - first)
        keep(near, x, scene.places[0], left)
        left += keep(near, y, scene.places[1], left)
    return left


@part
def from_within(scene: Scene, smooth: Singles, edge: np.record, rough: Oval) -> Oval:
    """The ellipse round the solid that lies behind an edge point, which `rough` touches. NaN if there is none."""
    across = depth_behind(scene, smooth, edge, SPAN * rough.a / WIDTH)
    radius, dx, dy = (
        min(across / 2, rough.a) if across > 0 else rough.b / 2,
        scene.facing * edge.nx,
        scene.facing * edge.ny,
    )
    oval, count = Oval(edge.x + radius * dx, edge.y + radius * dy, radius, radius, 1.0, 0.0), 0
    for _ in range(2):  # the first time finds the middle
        count = cast_rays(scene, smooth, edge, oval) if oval.b > 0 else 0
        oval = fitted(scene, count * (2 * count > BEARINGS), flag(True))
    for _ in range(TRIMS):
        if oval.b > 0:
            count = shed(scene, oval, count)
            oval = fitted(scene, count, flag(False))
    return oval
