"""Gauss-Newton descent on the orthogonal distance, for families with no closed-form fit."""

import copy
from collections.abc import Callable
from typing import Self

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.compiling import part, template
from mmlvision.sets.family import Family

MAX_STEPS = 40  # short arcs converge slowly; whole outlines take two or three
SETTLED = 0.003  # of one point's mean error: a step that promises less, a twentieth of a standard error, is not taken
SINGULAR = 1e-12  # share of a diagonal entry: a smaller pivot means that the data leaves this parameter open


class Descending(Family):
    """A family that is refitted by `descend`."""

    trust = 0.0

    def trusting(self, trust: float) -> Self:
        """A copy that does not check its small steps: faster from good starts, but a step may raise the cost."""
        family = copy.copy(self)
        family.trust = trust
        return family


@part
def solve(system: Floats, size: int, solution: Floats) -> bool:
    """Solves normal equations in place: the upper triangle of `system`, with the right side in column `size`.

    Parameters that the equations leave open become zero. Returns whether there were none.
    """
    regular = True
    for row in range(size):
        solution[row] = SINGULAR * system[row, row]
    for row in range(size):
        if system[row, row] > solution[row]:
            system[row, row] = 1 / system[row, row]
        else:
            system[row, row], regular = 0.0, False
        for below in range(row + 1, size):
            factor = system[row, below] * system[row, row]
            for column in range(below, size + 1):
                system[below, column] -= factor * system[row, column]
    for row in range(size - 1, -1, -1):
        rest = system[row, size]
        for column in range(row + 1, size):
            rest -= system[row, column] * solution[column]
        solution[row] = rest * system[row, row]
    return regular


@template
def descend(
    linearise: Callable[..., float],
    size: int,
    points: Floats,
    shapes: Floats,
    starts: Indices,
    members: Indices,
    weights: Floats,
    trust: float = 0.0,
) -> Floats:
    """Refits the first `size` parameters of every shape. A step that raises the error is halved.

    `linearise(points, shape, members, weights, system)` fills the normal equations, and returns the weighted error.
    A step that promises less than `trust` of the error is the last, and is not checked.
    """
    fitted = np.empty(shapes.shape, np.float64)
    system, step = np.empty((size, size + 1), np.float64), np.empty(size, np.float64)
    slope, trial = np.empty(size, np.float64), np.empty(size, np.float64)
    for index in range(len(shapes)):
        own, shares = members[starts[index] : starts[index + 1]], weights[starts[index] : starts[index + 1]]
        for column in range(shapes.shape[1]):
            fitted[index, column] = shapes[index, column]
        least, gain = np.inf, 0.0
        for row in range(size):
            step[row] = 0.0
        for _ in range(MAX_STEPS):
            for row in range(size):
                trial[row] = fitted[index, row] + step[row]
            error = linearise(points, trial, own, shares, system)
            if not error <= least:
                for row in range(size):
                    step[row] /= 2
                gain /= 2
                if not gain * len(own) > SETTLED * least:
                    break
                continue
            least, gain = error, 0.0
            for row in range(size):
                fitted[index, row], slope[row] = trial[row], system[row, size]
            solve(system, len(step), step)
            for row in range(size):
                gain += step[row] * slope[row]
            if gain < trust * error:
                for row in range(size):
                    fitted[index, row] += step[row]
                break
            if not gain * len(own) > SETTLED * error:
                break
    return fitted


@template
def information(
    linearise: Callable[..., float],
    size: int,
    points: Floats,
    shapes: Floats,
    starts: Indices,
    members: Indices,
    weights: Floats,
) -> Floats:
    """Each shape's normal matrix. Its inverse, times the noise variance, is the parameters' covariance."""
    matrices, system = np.empty((len(shapes), size, size), np.float64), np.empty((size, size + 1), np.float64)
    for index in range(len(shapes)):
        first, stop = starts[index], starts[index + 1]
        linearise(points, shapes[index], members[first:stop], weights[first:stop], system)
        for row in range(size):
            for column in range(row, size):
                matrices[index, row, column] = matrices[index, column, row] = system[row, column]
    return matrices
