"""Tells a small polygon from a small circle. Its sides are too short to be lines, but its normals give it away."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Indices, Records
from mmlvision.casts import uint32
from mmlvision.compiling import inlined, part
from mmlvision.detection.proposals import oval_of
from mmlvision.sets.algebraic import Oval

MOST_CORNERS = 8  # with more, a small outline is round to the eye
SMALL_OUTLINE = 80.0  # ties: a longer polygon has sides that speak for it
LEAST_TURN = 0.0027  # square radians by which the normals of a true outline stray
UNEVEN_TURN = 0.22  # and more for each unit of relative variance in its strength: neighbours bend a weakened edge
TOUCHED_TURN = 0.1  # square radians, times the share that they touch: neighbours flatten it as sides would
LUMP = 0.025  # of the radius, rms, before the blur: a whole outline that waves less has lumps and no corners,
FLAT = 0.56  # unless its normals wave by so many square radians over the corners squared, which flattens its sides


@inlined
def power(wave: complex) -> float:
    return wave.real**2 + wave.imag**2


class Corners(NamedTuple):
    left: float  # the share of the normals' turn from the outline that they do not explain
    number: int  # 0 if there are none
    wave: complex  # that number times the bearing of a side's middle, as its angle


@inlined
def on_unit_circle(oval: Oval, point: np.record) -> complex:
    place = complex(point.x - oval.x, point.y - oval.y) * complex(oval.cos, -oval.sin)
    return complex(place.real / oval.a, place.imag / oval.b)


@part
def find_corners(points: Records, shape: np.record, members: Indices) -> Corners:
    """The three to eight corners that explain most of the normals' turn from an outline."""
    by_three = by_four = by_five = by_six = by_seven = by_eight = 0j
    oval, whole = oval_of(shape), min(shape.mass / shape.extent, 1.0) ** 4
    count, total, strength, square = len(members), 0.0, 0.0, 0.0
    for index in range(count):
        point = points[uint32(members[index])]
        place, normal = on_unit_circle(oval, point), complex(point.nx, point.ny) * complex(oval.cos, -oval.sin)
        u, v = place.real, place.imag
        seen = normal * complex(u * oval.b, -v * oval.a)
        turn = seen.imag * math.copysign(1.0, seen.real) / math.sqrt(power(seen))
        bearing = complex(u, v) * (1 / math.sqrt(u * u + v * v))
        twice = bearing * bearing
        fourth = turn * twice * twice
        by_three, by_four = by_three + fourth * bearing.conjugate(), by_four + fourth
        by_five, by_six = by_five + fourth * bearing, by_six + fourth * twice
        eighth = fourth * (twice * twice)
        by_seven, by_eight = by_seven + eighth * bearing.conjugate(), by_eight + eighth
        total += turn * turn
        strength, square = strength + point.strength, square + point.strength**2
    uneven = square * count / strength**2 - 1
    explained, number, waves = 0.0, 0, (by_three, by_four, by_five, by_six, by_seven, by_eight)
    for corners in range(3, MOST_CORNERS + 1):
        own = 2 * power(waves[corners - 3]) / count
        own -= count * uneven * (corners == 6)  # six neighbours weaken a bead's edge as much as they turn it
        lumps = min((LUMP * corners) ** 2, FLAT / corners**2) * math.exp(-((corners * shape.blur / oval.b) ** 2))
        if own > max(explained, lumps * count * whole):
            explained, number = own, corners
    total += count * (LEAST_TURN + UNEVEN_TURN * uneven)
    explained = max(explained - count * TOUCHED_TURN * shape.touched, 0.0)
    return Corners(max(total - explained, count * LEAST_TURN) / total, number, 1j * waves[max(number - 3, 0)])
