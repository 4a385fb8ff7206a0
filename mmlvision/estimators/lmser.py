"""Least mean square error reconstruction (eq. 12 and 16) from a stream, for one subspace."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space

from mmlvision.arrays import Floats
from mmlvision.compiling import kernel
from mmlvision.sets.models.manifold import signed
from mmlvision.sets.moments import principal_axes
from mmlvision.storing import stored

GAIN = 2.0  # over the energy that an axis has seen: at 1, a poor start would be forgotten too slowly
STABLE = 0.5  # over a point's squared length: a larger step could overshoot


@stored
class Axes(NamedTuple):
    """Orthonormal axes as rows, and the variance along each, the largest first."""

    directions: Floats
    variances: Floats


@stored
class Subspace(NamedTuple):
    mass: float
    centre: Floats
    principal: Axes
    minor: Axes | None  # the directions off the subspace, where they are wanted


def learned_from(subspace: Subspace, points: Floats) -> Subspace:
    """The subspace after one LMSER step for each point, with its axes put in order again."""
    mass, centre, principal, minor = subspace
    centre, directions, offsets = centre.copy(), principal.directions.copy(), points.copy()
    lmser(offsets, mass, centre, directions, principal.variances * mass)
    directions = np.linalg.qr(directions.T)[0].T
    if minor is not None:
        minor = turned(minor, null_space(directions).T if len(directions) else minor.directions, mass, offsets)
    return Subspace(mass + len(points), centre, turned(principal, directions, mass, offsets), minor)


def turned(old: Axes, span: Floats, mass: float, offsets: Floats) -> Axes:
    """The principal axes within a new span. LMSER finds the span alone: any rotation in it reconstructs as well."""
    if not len(span):
        return old
    overlap, codes = span @ old.directions.T, offsets @ span.T
    # As the span turns, it takes its variances along.
    left, _, right = np.linalg.svd(overlap)
    carried = left @ right
    variances, turns = principal_axes(((carried * old.variances * mass) @ carried.T + codes.T @ codes)[None])
    return Axes(signed(turns[0] @ span), variances[0] / (mass + len(offsets)))


@kernel
def lmser(points: Floats, mass: float, centre: Floats, axes: Floats, energies: Floats) -> None:
    """Gradient steps on |x - W'Wx|^2, in place. The points become their offsets from the running mean."""
    count, d = axes.shape
    codes, error = np.empty(count), np.empty(d)
    for point in range(len(points)):
        x, length = points[point], 0.0
        for column in range(d):
            x[column] -= centre[column]
            centre[column] += x[column] / (mass + point + 1)
            error[column], length = x[column], length + x[column] ** 2
        for axis in range(count):
            code = 0.0
            for column in range(d):
                code += axes[axis, column] * x[column]
            for column in range(d):
                error[column] -= code * axes[axis, column]
            codes[axis] = code
        for axis in range(count if length > 0 else 0):
            energies[axis] += codes[axis] ** 2
            rate, echo = min(GAIN / energies[axis], STABLE / length), 0.0
            for column in range(d):
                echo += axes[axis, column] * error[column]
            for column in range(d):
                axes[axis, column] += rate * (codes[axis] * error[column] + echo * x[column])
