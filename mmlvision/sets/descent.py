"""Gauss-Newton descent on the orthogonal distance, for families with no closed-form fit."""

import functools
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.casts import uint32, uint64
from mmlvision.compiling import kernel, part
from mmlvision.sets.pairs import Pairs

MAX_STEPS = 40  # short arcs converge slowly; whole outlines take two or three
SETTLED = 0.003  # of one point's mean error: a step that promises less, a twentieth of a standard error, is not taken
SINGULAR = 1e-12  # share of a diagonal entry: a smaller pivot means that the data leaves this parameter open
POLISHES = 6  # steps that improve a rough start, at most
CHUNK = 256  # points whose derivatives are held at once, in the fastest cache


class Room(NamedTuple):
    """For a descent."""

    system: Floats
    slopes: Floats
    step: Floats
    slope: Floats
    trial: Floats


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


@part
def accumulate(slopes: Floats, count: int, system: Floats) -> None:
    """Adds to the normal equations. `slopes` has a row per parameter, then the offsets, then the weights."""
    size = len(system)
    for row in range(size):
        for column in range(row, size + 1):
            total = 0.0
            for index in range(uint64(count)):
                total += slopes[size + 1, index] * slopes[row, index] * slopes[column, index]
            system[row, column] += total


@functools.cache
def descent_kernels(unpack: Any, derivatives: Any, move: Any, sides: int) -> tuple[Any, Any, Any]:
    """A family's kernels `descend` and `information`, and its part `polish`, from its formulas."""

    @part
    def linearise(points: Floats, row: Floats, members: Indices, weights: Floats, work: tuple[Floats, Floats]) -> float:
        """Fills the normal equations, and returns the weighted error. No weights means equal ones."""
        system, slopes = work
        shape, size, count, error = unpack(row), uint64(len(system)), 0, 0.0
        for line in range(len(system)):
            for column in range(len(system) + 1):
                system[line, column] = 0.0
        for pair in range(len(members)):
            weight = weights[pair] if len(weights) else 1.0
            for _ in range(sides if weight > 0 else 0):
                slot = uint64(count)
                offset = derivatives(points, uint32(members[pair]), shape, slopes, slot)
                slopes[size, slot], slopes[size + uint64(1), slot] = offset, weight
                count, error = count + 1, error + weight * offset * offset
            if count == slopes.shape[1] or pair == len(members) - 1:
                accumulate(slopes, count, system)
                count = 0
        return error

    @part
    def descend_each(points: Floats, shapes: Floats, pairs: Pairs, weights: Floats, trust: float, room: Room) -> None:
        (starts, members), (system, slopes, step, slope, trial) = pairs, room
        for index in range(len(shapes)):
            own, shares = members[starts[index] : starts[index + 1]], weights[starts[index] : starts[index + 1]]
            best, least, gain = shapes[index], np.inf, 0.0
            copy_row(best, trial)
            for _ in range(MAX_STEPS):
                error = linearise(points, trial, own, shares, (system, slopes))
                if error <= least:
                    copy_row(trial, best)
                    least, gain = error, newton_step(system, slope, step)
                else:
                    gain /= 2
                    for row in range(len(step)):
                        step[row] /= 2
                if not least < np.inf:
                    break
                move(best, step, trial)
                if error <= least and gain < trust * error:
                    copy_row(trial, best)
                    break
                if not gain * len(own) > SETTLED * least:
                    break

    @kernel
    def descend(
        points: Floats, shapes: Floats, starts: Indices, members: Indices, weights: Floats, size: int, trust: float
    ) -> Floats:
        """Refits every shape. A step that raises the error is halved.

        A step that promises less than `trust` of the error is the last, and is not checked.
        """
        fitted, trial = shapes.copy(), np.empty(shapes.shape[1], np.float64)
        system, slopes = np.empty((size, size + 1), np.float64), np.empty((size + 2, CHUNK), np.float64)
        room = Room(system, slopes, np.empty(size, np.float64), np.empty(size, np.float64), trial)
        descend_each(points, fitted, Pairs(starts, members), weights, trust, room)
        return fitted

    @kernel
    def information(
        points: Floats, shapes: Floats, starts: Indices, members: Indices, weights: Floats, size: int
    ) -> Floats:
        matrices, system = np.empty((len(shapes), size, size), np.float64), np.empty((size, size + 1), np.float64)
        slopes = np.empty((size + 2, CHUNK), np.float64)
        for index in range(len(shapes)):
            first, stop = starts[index], starts[index + 1]
            linearise(points, shapes[index], members[first:stop], weights[first:stop], (system, slopes))
            for row in range(size):
                for column in range(row, size):
                    matrices[index, row, column] = matrices[index, column, row] = system[row, column]
        return matrices

    @part
    def polish(points: Floats, members: Indices, row: Floats, size: int, scratch: Floats) -> float:
        """A few steps from a rough start. One that raises the error is halved. Returns the error."""
        work, least = (scratch[:size], scratch[size : 2 * size + 2]), np.inf
        trial, slope, step = scratch[-1, : len(row)], scratch[-2], scratch[-3, :size]
        copy_row(row, trial)
        for _ in range(POLISHES):
            error = linearise(points, trial, members, row[:0], work)
            if error < least:
                least = error
                copy_row(trial, row)
                if not newton_step(work[0], slope, step) * len(members) > error:  # less than a standard error is left
                    break
            elif least < np.inf:
                for entry in range(size):
                    step[entry] /= 2
            else:
                break
            move(row, step, trial)
        return least

    return descend, information, polish


@part
def newton_step(system: Floats, slope: Floats, step: Floats) -> float:
    """Solves the normal equations for `step`, and returns by how much it promises to lower the error."""
    for row in range(len(step)):
        slope[row] = system[row, len(step)]
    solve(system, len(step), step)
    gain = 0.0
    for row in range(len(step)):
        gain += step[row] * slope[row]
    return gain


@part
def copy_row(source: Floats, target: Floats) -> None:
    for column in range(len(source)):
        target[column] = source[column]
