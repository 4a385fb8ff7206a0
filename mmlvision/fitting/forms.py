"""Closed-form fits to the workspace's members. They steer the search; the engine fits on the true distance."""

import math

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.compiling import part
from mmlvision.fitting.workspace import Workspace
from mmlvision.sets.algebraic import fit_ellipse
from mmlvision.sets.circle import TINY
from mmlvision.sets.patch import ELLIPSE, HYPERPLANE, KIND, LINE, SPHERE, ellipse_offset, freedoms

RIDGE = 1e-14  # share of the trace, added to the diagonal so that exact points can be factorised
ITERATIONS = 3  # of the power method: a thin shape's axis stands out by a factor of 16 or more in each
CURVATURE_PRICE = 3.0  # nats for each parameter that a rounder kind adds
# Real shapes are a little warped, and enough points prove any warp. So one shape's points count as no more than this
# many when a richer description is weighed against a simpler one.
MOST_EVIDENCE = 64.0


@part
def gather(points: Floats, work: Workspace, count: int, lifted: bool) -> None:
    """Fills in the members' mean and features. Their squared length is scaled as in Taubin's fit, if `lifted`."""
    d, features, members, mean = points.shape[1], work.features, work.members, work.vectors[0]
    for index in range(count):
        features[d, index] = 0.0
    for column in range(d):
        total = 0.0
        for index in range(count):
            features[column, index] = value = points[np.uint32(members[index]), column]
            total += value
        mean[column] = centre = total / count
        for index in range(count):
            features[column, index] = value = features[column, index] - centre
            features[d, index] += value * value
    total = TINY
    for index in range(count):
        total += features[d, index]
    mean[d] = square = total / count
    scale = 0.5 / math.sqrt(square)
    for index in range(count if lifted else 0):
        features[d, index] = (features[d, index] - square) * scale


@part
def fill_scatter(features: Floats, size: int, count: int, scatter: Floats) -> None:
    for row in range(size):
        for column in range(row + 1):
            total = 0.0
            for index in range(count):
                total += features[row, index] * features[column, index]
            scatter[row, column] = total / count


@part
def normalise(vector: Floats, size: int) -> float:
    norm = TINY
    for row in range(size):
        norm += vector[row] ** 2
    norm = math.sqrt(norm)
    for row in range(size):
        vector[row] /= norm
    return norm


@part
def least_axis(scatter: Floats, size: int, factor: Floats, axis: Floats, start: float) -> float:
    """The direction and size of the smallest variance, by inverse iteration from the `start`-th guess.

    Only lower triangles are used.
    """
    ridge = TINY
    for row in range(size):
        ridge += RIDGE * scatter[row, row]
        axis[row] = (row + math.pi) * (start + math.e) % 1 - 0.5  # a guess that no axis or diagonal is perpendicular to
    for row in range(size):
        for column in range(row + 1):
            rest = scatter[row, column]
            for inner in range(column):
                rest -= factor[row, inner] * factor[column, inner]
            factor[row, column] = rest * factor[column, column] if column < row else 1 / math.sqrt(abs(rest) + ridge)
    growth = 1.0
    for _ in range(ITERATIONS):
        for row in range(size):
            rest = axis[row]
            for column in range(row):
                rest -= factor[row, column] * axis[column]
            axis[row] = rest * factor[row, row]
        for row in range(size - 1, -1, -1):
            axis[row] = value = axis[row] * factor[row, row]
            for column in range(row):
                axis[column] -= factor[row, column] * value
        growth = normalise(axis, size)
    return 1 / growth


@part
def greatest_axis(features: Floats, count: int, spare: Floats, axis: Floats) -> float:
    """The direction and size of the greatest variance, by the power method from the farthest point."""
    d, farthest, growth = len(features) - 1, 0, 0.0
    for index in range(count):
        if features[d, index] > features[d, farthest]:
            farthest = index
    for column in range(d):
        axis[column] = features[column, farthest]
    for _ in range(ITERATIONS if count > 2 else 1):
        normalise(axis, d)
        for index in range(count):
            spare[index] = 0.0
        for column in range(d):
            share = axis[column]
            for index in range(count):
                spare[index] += share * features[column, index]
        for column in range(d):
            total = 0.0
            for index in range(count):
                total += spare[index] * features[column, index]
            axis[column] = total / count
        growth = normalise(axis, d)
    return growth


@part
def prepare(points: Floats, work: Workspace, count: int, kind: int) -> None:
    """Makes the sums from which `kind` and the simpler kinds are fitted."""
    gather(points, work, count, kind >= SPHERE)
    fill_scatter(work.features, 0 if kind == LINE else points.shape[1] + (kind >= SPHERE), count, work.scatter)


@part
def fit_oval(points: Floats, work: Workspace, count: int, row: Floats) -> float:
    oval, error = fit_ellipse(points, work.members[:count], work.system), 0.0
    row[0], row[1], row[2], row[3], row[4] = oval.x, oval.y, oval.a, oval.b, math.atan2(oval.sin, oval.cos)
    for index in range(count):
        x, y = points[work.members[index], 0] - oval.x, points[work.members[index], 1] - oval.y
        error += ellipse_offset(x * oval.cos + y * oval.sin, y * oval.cos - x * oval.sin, oval.a, oval.b) ** 2
    return error / count


@part
def fit_form(points: Floats, work: Workspace, count: int, kind: int, row: Floats) -> float:
    """Fits one kind, after `prepare` unless it is an ellipse. Returns the mean squared distance, or NaN."""
    d, mean, axis = points.shape[1], work.vectors[0], work.vectors[1]
    row[KIND] = kind
    if kind == ELLIPSE:
        return fit_oval(points, work, count, row)
    if kind == LINE:
        error = abs(mean[d] - greatest_axis(work.features, count, work.spare, axis))
    else:
        error = least_axis(work.scatter, d + (kind == SPHERE), work.system, axis, 0.0)
    for column in range(d):
        row[column], row[d + column] = mean[column], axis[column]
    row[2 * d] = 0.0
    if kind == SPHERE:
        reach = math.sqrt(mean[d]) / axis[d]
        for column in range(d):
            row[column] -= axis[column] * reach
        row[d] = abs(reach)
        return error if row[d] < np.inf else np.nan
    return error


@part
def fit_simplest(points: Floats, work: Workspace, count: int, richest: int, floor: float, row: Floats) -> float:
    """Fits the kind that describes the members most briefly, so that a table is not a huge sphere."""
    d, best, least, error = points.shape[1], richest, np.inf, 0.0
    prepare(points, work, count, richest)
    for kind in range(min(richest, HYPERPLANE), richest + 1):
        error = fit_form(points, work, count, kind, row)
        cost = min(count, MOST_EVIDENCE) / 2 * math.log(error + floor * floor) + CURVATURE_PRICE * freedoms(kind, d)
        if cost < least:
            best, least = kind, cost
    return error if best == richest else fit_form(points, work, count, best, row)
