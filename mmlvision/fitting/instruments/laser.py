"""Where a planar laser stood: the one place from which its points lie at even steps of bearing.

Neither the origin nor the order of the rows is used. Places are complex numbers here.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mmlvision.arrays import Floats
from mmlvision.fitting.instruments.rounding import FINEST
from mmlvision.fitting.scene import BINS, middle
from mmlvision.sets.line import Line
from mmlvision.sets.pairs import Pairs

BEAMS = range(BINS, 8192)  # of one sweep
JITTER = 0.1  # of a step: its usual error. From its centre, the points of an evenly sampled square have 0.17
RANDOM = 0.45  # the median of `spacing_ratios`, which is 0.58 for random points. Above it no laser is sought
LAGS = 8, 4, 2, 1, 1  # in beams: noise in range hides single steps until the place is nearly right

Places = NDArray[np.complex128]


class Laser(NamedTuple):
    place: complex
    step: float  # radians from beam to beam


def as_places(coordinates: Floats) -> Places:
    return np.ascontiguousarray(coordinates).view(np.complex128)[:, 0]


def directions_of(coordinates: Floats, held: Pairs) -> Places:
    """That of the best line through each shape's points."""
    lines = np.ones((len(held.starts) - 1, Line().layout(2).width))
    return as_places(Line().refit(coordinates, lines, held, np.ones(len(held.points)))[:, 2:4])


def spacing_ratios(points: Places, direction: complex) -> Floats:
    """The sizes of the log ratios of neighbouring triple steps along a line."""
    along = np.sort((points / direction).real)[::3]
    steps = np.log(along[1:] - along[:-1] + FINEST)
    return abs(steps[1:] - steps[:-1])


def improved(points: Places, places: Places, lag: int) -> Places:
    """Moves each place by one robust Gauss-Newton step toward even bearings. The best come first."""
    rays = points - places[:, None] + FINEST
    bearings = np.arctan2(rays.imag.copy(), rays.real.copy())  # five times as fast as on strided values
    order = bearings.argsort() + len(points) * np.arange(len(places))[:, None]
    bearings, inverses = bearings.take(order), 1 / rays.take(order)
    steps = bearings[:, lag:] - bearings[:, :-lag] + FINEST
    errors, slopes = np.log(steps / middle(steps)), (inverses[:, lag:] - inverses[:, :-lag]) / steps
    derivatives = np.stack([slopes.imag, slopes.real, np.ones(steps.shape)], 1)
    weighted = derivatives / (1 + (errors / (3 * middle(abs(errors)) + FINEST))[:, None] ** 2) ** 2
    normal = weighted @ derivatives.swapaxes(1, 2)
    moves = np.linalg.solve(normal + FINEST * (normal + 1) * np.eye(3), weighted @ errors[..., None])
    shifts = moves[:, 0, 0] + 1j * moves[:, 1, 0]
    return (places + shifts / np.maximum(2 * abs(shifts), 1))[np.sqrt(abs(errors)).sum(1).argsort()]


def find_laser(coordinates: Floats, held: Pairs) -> Laser | None:
    """The laser whose one sweep, of a quarter turn or more, gave these points, if there is one. Patches hold some."""
    if len(coordinates) not in BEAMS:
        return None
    points = as_places(coordinates)
    lines = zip(held.spans(), directions_of(coordinates, held), strict=True)
    ratios = [spacing_ratios(points[held.points[span]], direction) for span, direction in lines]
    if middle(np.concatenate([[np.inf], *ratios])) > RANDOM:
        return None
    points = points[np.angle(points).argsort()]
    some, turns = points[:: len(points) // (2 * BINS) + 1], np.arange(BINS)
    places = np.sqrt(2 * turns / BINS) * np.exp(1j * math.tau * math.e * turns)
    while len(places) > 3:
        places = improved(some, places, len(some) // LAGS[0])[: 2 * len(places) // 3]
    for lag in LAGS:
        places = improved(points, places, lag)[:lag]
    steps = np.diff(np.sort(np.angle(points - places[0]))) + FINEST
    step = middle(steps).item()
    even = middle(abs(np.log(steps / step))) < JITTER
    return Laser(places[0], step) if even and step * len(points) > math.pi / 2 else None
