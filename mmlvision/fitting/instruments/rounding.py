"""Rounded coordinates lie in exact layers, which are no shapes. So the noise is at least half the step across them."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.casts import int64, uint64
from mmlvision.compiling import inlined, kernel, part
from mmlvision.fitting.patches import Patch
from mmlvision.fitting.scene import Scene, Work, one_of
from mmlvision.linking import call
from mmlvision.ranking import first_from
from mmlvision.sets.descent import copy_row

FINEST = 1e-6  # share of the cloud's size: the least noise, so that exact points do not save infinitely many bits
FEWEST_LEVELS = 10  # a coordinate with fewer values belongs to a few exact shapes, and was not rounded
TIES = 0.3  # a coordinate was rounded if this share of its values are repeats,
COARSEST = 0.1  # and its usual step is under this share of the cloud's size
OFF_GRID = 0.1  # share of a step by which perspective may shift a level among a few points; float32, half as much
ON_FACES = 0.95  # share of an exact mesh's nodes that are seen to lie on its faces
SLANT = 0.4  # a depth is rounded along its ray, which leans from the camera's axis by about this sine


@part
def list_levels(values: Floats, levels: Floats) -> int:
    count, last = 0, -np.inf
    for index in range(len(values)):
        levels[uint64(count)], new = values[index], values[index] - last > FINEST
        count, last = count + new, values[index]
    return count


@part
def lattice_step(values: Floats, step: float) -> float:
    """The step of which all gaps are multiples, or 0. Float32 blurs it, so the short gaps refine it for the longer."""
    longest, longer = 1.0, 1
    while longer:
        length, count, longer, longest, misses = 0.0, 0.0, 0, 4 * longest, 0
        for column in range(len(values)):
            for index in range(uint64(values.shape[1] - 1)):  # without a branch, so that it vectorises
                steps = (values[column, index + uint64(1)] - values[column, index]) / step
                short, whole = steps < longest, np.rint(steps)
                misses += short & (abs(steps - whole) > OFF_GRID / 2)
                length, count, longer = length + steps * short, count + whole * short, longer + (not short)
            if misses:
                return 0.0
        step *= length / count
    return step


@inlined
def least_step(levels: Floats, level: int, count: int) -> float:
    """That of three steps round a level, since some levels have no point.

    The third is on its closer side: beyond a jump lies another surface, which may be much nearer and finer.
    """
    step, inner = np.inf, min(max(level, 1), count - 2)
    first = -int64(levels[inner] - levels[inner - 1] < levels[inner + 1] - levels[inner])
    for shift in range(first, first + 3):
        near = uint64(min(max(level + shift, 1), count - 1))
        step = min(step, levels[near] - levels[near - uint64(1)])
    return step


@kernel
def rounding_steps(values: Floats) -> Floats:
    """From each coordinate's sorted values: those values, and below them the step at each. No rows if none was rounded.

    Pixels share one step. A depth camera rounds one coordinate alone, in steps that grow with the distance.
    """
    (d, size), smallest, most, rounded = values.shape, np.inf, 0, False
    table, levels, steps = np.zeros((2 * d, size)), np.empty(size + 1), np.empty(size)
    for column in range(d):
        count, level, fine = list_levels(values[column], levels), 0, 0
        tied, most = FEWEST_LEVELS <= count <= (1 - TIES) * size, max(most, count)
        for index in range(uint64(max(count - 1, 0))):
            gap = levels[index + uint64(1)] - levels[index]
            smallest = gap if gap < smallest else smallest
        for index in range(count if tied else 0):  # the steps must be even, as those of shelves are not
            steps[index] = least_step(levels, index, count)
            fine += levels[index] - levels[max(index - 1, 0)] < min(COARSEST, 4 * steps[index])
        tied &= fine >= (1 - TIES) * count
        for index in range(1, size * tied):
            level += values[column, index] - values[column, index - 1] > FINEST
            table[d + column, index], table[d + column, 0] = steps[uint64(level)], steps[0]
        copy_row(values[column], table[column])
        rounded |= tied
    step = lattice_step(values, smallest) if most >= FEWEST_LEVELS else 0.0
    if step:
        for column in range(d):
            for index in range(size):
                table[d + column, index] = max(table[d + column, index], step)
        return table if rounded else table[:, :1].copy()  # one step serves everywhere
    return table[: 2 * d * rounded]


@kernel
def lie_on_faces(points: Floats, values: Floats) -> bool:
    """Whether nearly every point has a value that is far commoner than those beside it, as on the mesh of a box.

    Such points were not rounded to their lattice: they lie exactly on its layers. `values` are each axis's, sorted.
    """
    (d, size), most, enough = values.shape, 0, ON_FACES * len(points)
    faces, starts = np.zeros((d, size), np.bool_), np.zeros(size + 4, np.int64)
    for column in range(d):
        count = 2
        for index in range(1, size):
            starts[count], count = index, count + (values[column, index] != values[column, index - 1])
        starts[count] = starts[count + 1] = size
        for run in range(1, count if count > 2 else 0):  # a constant column is no face
            own, beside = (
                starts[run + 1] - starts[run],
                max(starts[run] - starts[run - 1], starts[run + 2] - starts[run + 1]),
            )
            faces[column, starts[run]], most = own > 2 * beside, most + own * (own > 2 * beside)
    held = 0
    for point in range(len(points) if most > enough else 0):
        on = False
        for column in range(d):
            on |= faces[column, first_from(values[column], points[point, column], int64(0), size - 1)]
        held += on
    return held > enough


class Rounding(NamedTuple):
    steps: Floats  # the table of `rounding_steps`,
    axes: Floats  # and as rows, the directions of its coordinates


def rounding_of(sample: Floats, values: Floats, axes: Floats) -> Rounding:
    """From some points' coordinates along the axes, and each coordinate's sorted `values`."""
    values = np.ascontiguousarray(values)
    steps = rounding_steps(values)
    exact = len(steps) and steps[len(values) :].min() > 0 and lie_on_faces(sample, values)
    return Rounding(steps[:0] if exact else steps, axes)


@part
def rounding_noise(scene: Scene, work: Work, patch: Patch, members: Indices) -> float:
    """Half the step across a shape, where that is least among a few of its members."""
    d, probes, least, moved = scene.points.shape[1], min(len(members), 4, scene.steps.shape[1]), np.inf, work.scratch
    tail = scene.steps.shape[1] // 10  # the outermost levels lie far apart by chance
    for index in range(probes if len(scene.steps) else 0):
        point, total, depth = scene.points[one_of(members, index, probes)], 0.0, 0.0
        copy_row(point, work.probes[d])
        for axis in range(d):  # the point after a step along each
            level = 0.0
            for column in range(d):
                level += scene.axes[axis, column] * point[column]
            step = scene.steps[d + axis, first_from(scene.steps[axis], level, int64(0), scene.steps.shape[1] - 1)]
            near, far = scene.steps[d + axis, tail], scene.steps[d + axis, -1 - tail]
            depth = max(depth, step * (abs(far - near) > OFF_GRID * near))  # a digit's steps do not grow
            for column in range(d):
                work.probes[axis, column] = point[column] + step * scene.axes[axis, column]
        call(patch.kind.offsets, (work.probes, scene.normals, work.rows[: d + 1], patch.shape, moved))
        for column in range(d):
            total += (moved[0, column] - moved[0, d]) ** 2
        least = min(least, max(total, (SLANT * depth) ** 2))
    return math.sqrt(least / patch.kind.codimension) / 2 if len(scene.steps) else 0.0
