"""What the compiled search looks at, and the memory that it works in."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.compiling import inlined, template
from mmlvision.storing import stored

FREE = -1  # the owner of a point that no patch holds
BINS = 48  # of every histogram
TALLIES = 2  # histograms in use at once


@stored
class Scene(NamedTuple):
    """Some points of a cloud, in units of its size, and what is known about them."""

    points: Floats  # (n, d)
    columns: Floats  # (d, n): the same
    normals: Floats  # (n, d) unit vectors, NaN where unknown; (0, d) if none were given
    floors: Floats  # (d + 1,): the least noise across each axis, and in any direction
    noise: float  # 0 unless the user knows it
    kind: int  # the richest kind of patch that is sought


class Workspace(NamedTuple):
    offsets: Floats  # per point
    spare: Floats  # per point
    band: Indices  # the points near a patch
    places: Floats  # (2, n): where those lie along it
    members: Indices  # the points that are being fitted
    features: Floats  # (d + 1, n): their coordinates about their mean, and their squared length
    scatter: Floats  # the covariance of the features
    system: Floats  # what elimination overwrites
    vectors: Floats  # (2, d + 1): the members' mean, and an axis
    tallies: Floats  # histograms


@template
def new_workspace(n: int, d: int) -> Workspace:
    side = max(d + 1, 6)
    return Workspace(
        np.empty(n),
        np.empty(n),
        np.empty(n, np.int32),
        np.empty((2, n)),
        np.empty(n, np.int32),
        np.empty((d + 1, n)),
        np.empty((side, side)),
        np.empty((side, side)),
        np.empty((2, d + 1)),
        np.empty((TALLIES, BINS)),
    )


@inlined
def clear(tallies: Floats) -> None:
    for row in range(TALLIES):
        for column in range(BINS):
            tallies[row, column] = 0.0


@inlined
def copy_row(source: Floats, target: Floats) -> None:
    for column in range(len(source)):
        target[column] = source[column]


@inlined
def rung(ratio: float) -> int:
    """A ratio's place on the ladder 1, 1.5, 2, 3, 4, 6...: 0 from 1 to 1.5, and negative below 1. The sign is ignored.

    It is read from the number's exponent and first binary digit, which is far quicker than a logarithm.
    """
    return int((np.float64(ratio).view(np.int64) >> 51) & 0xFFF) - 2046


@inlined
def rung_top(step: int) -> float:
    """The ratio at which a rung ends."""
    return np.int64((step + 2047) << 51).view(np.float64)
