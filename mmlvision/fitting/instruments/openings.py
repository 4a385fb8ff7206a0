"""Parts a segment where a laser's beams went through it, as at a door. A shadow parts nothing."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices, Records
from mmlvision.fitting.candidates import EDGE_SPACINGS
from mmlvision.fitting.cuts import Slab
from mmlvision.fitting.instruments.laser import Laser, Places, as_places, directions_of
from mmlvision.fitting.patches import FLAT, Patches
from mmlvision.fitting.prices import THINNESS, piece_prices
from mmlvision.fitting.scene import Scene
from mmlvision.fitting.surfaces import MEMBERS
from mmlvision.sets.pairs import Pairs


class Wall(NamedTuple):
    members: Indices
    direction: complex
    sigma: float
    price: float  # nats: that of one more stretch


def stretches_of(laser: Laser, points: Places, wall: Wall) -> list[Floats] | None:
    """A segment's stretches between openings, each as its direction and the levels of its ends; None if it has none.

    A wall that returned so many beams lets about one in as many pass, so each that passes saves the logarithm of their
    number. A stretch that is too short to be a shape is left out.
    """
    members, direction, sigma, price = wall
    rays, level = (points - laser.place) / direction, (laser.place / direction).real
    depth = float(rays.imag[members].mean())
    depths = rays.imag * math.copysign(1, depth)
    bearings, each = np.arctan2(rays.real, depths), math.log(len(members))
    order = members[bearings[members].argsort()]
    ended = np.sort(bearings[depths < abs(depth) + MEMBERS * sigma]).searchsorted(bearings[order])
    passed = np.diff(bearings[order]) / laser.step - np.diff(ended)
    openings = np.flatnonzero(passed * each > price) + 1
    if not len(openings):
        return None
    stretches = []
    for levels in np.split(rays.real[order] + level, openings):
        if len(levels) * each > price and levels.std() > THINNESS * sigma:
            margin = EDGE_SPACINGS * np.ptp(levels) / len(levels)
            stretches.append(np.array([direction.real, direction.imag, levels.min() - margin, levels.max() + margin]))
    return stretches


def find_openings(laser: Laser, scene: Scene, kinds: Records, unions: Patches, held: Pairs) -> tuple[list[Slab], Flags]:
    """The stretches of the segments that have openings, and which groups those are."""
    slabs, divided, points = list[Slab](), np.zeros(len(unions.states), bool), as_places(scene.points)
    directions, prices = directions_of(scene.points, held), piece_prices(kinds, unions)
    for row in np.flatnonzero((unions.states["kind"] == FLAT) & (held.sizes > 1)).tolist():
        wall = Wall(held.between(row, row + 1)[0].points, directions[row], unions.states["sigma"][row], prices[row])
        stretches = stretches_of(laser, points, wall)
        slabs, divided[row] = slabs + [Slab(row, [row], each) for each in stretches or ()], stretches is not None
    return slabs, divided
