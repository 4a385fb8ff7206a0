"""Centroids, covariances and their axes: the closed-form fit of every linear manifold (eq. 12)."""

import math

import numpy as np

from mmlvision.arrays import TINY, Floats, Indices
from mmlvision.casts import uint32, uint64
from mmlvision.compiling import kernel, part
from mmlvision.sets.pairs import Pairs
from mmlvision.sets.vectors import diagonalised, plus, point_at, put, times, vector_at

MANY_DIMENSIONS = 12  # from here up, gathering a shape's points for a matrix product beats a loop over them
RIDGE = 1e-14  # share of the trace, added to the diagonal so that exact points can be factorised
ITERATIONS = 3  # of the power method: a thin shape's axis stands out by a factor of 16 or more in each
ZERO, UPRIGHT = (0.0, 0.0, 0.0), ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


def moments(points: Floats, origins: Floats, pairs: Pairs, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Each shape's mass, centroid and (d, d) covariance. Each row of `origins` starts with a point near its shape."""
    dimensions = points.shape[1]
    if dimensions < MANY_DIMENSIONS:
        return sum_moments(points, origins, *pairs, weights)
    masses, centroids = pairs.sums(weights), origins[:, :dimensions].copy()
    covariances = np.zeros((len(origins), dimensions, dimensions))
    for shape, span in enumerate(pairs.spans()):
        if masses[shape] > 0:
            own, shares = points[pairs.points[span]], weights[span] / masses[shape]
            centroids[shape] = shares @ own
            own -= centroids[shape]
            own *= np.sqrt(shares)[:, None]
            covariances[shape] = own.T @ own
    return masses, centroids, covariances


def principal_axes(covariances: Floats) -> tuple[Floats, Floats]:
    """Variances (k, d), the largest first, and unit axes (k, d, d) as rows, each with its largest entry positive."""
    variances, columns = np.linalg.eigh(covariances)
    axes = columns.transpose(0, 2, 1)[:, ::-1]
    rows = axes.reshape(-1, axes.shape[2])
    largest = rows[np.arange(len(rows)), abs(rows).argmax(1), None]
    return np.maximum(variances[:, ::-1], 0), (rows * np.sign(largest)).reshape(axes.shape)


@kernel
def sum_moments(
    points: Floats, origins: Floats, starts: Indices, members: Indices, weights: Floats
) -> tuple[Floats, Floats, Floats]:
    count, d = len(origins), points.shape[1]
    masses, centroids, covariances = np.zeros(count), np.zeros((count, d)), np.zeros((count, d, d))
    offset = np.empty(d)
    for shape in range(count):
        mass, mean, spread = 0.0, centroids[shape], covariances[shape]
        for pair in range(uint64(starts[shape]), uint64(starts[shape + 1])):
            point, weight = uint32(members[pair]), weights[pair]
            if weight > 0:
                mass += weight
                for row in range(d):
                    offset[row] = points[point, row] - origins[shape, row]
                    mean[row] += weight * offset[row]
                    for column in range(row + 1):
                        spread[row, column] += weight * offset[row] * offset[column]
        masses[shape], share = mass, 1 / mass if mass > 0 else 0.0
        for row in range(d):
            mean[row] *= share
            for column in range(row + 1):
                spread[row, column] = spread[column, row] = spread[row, column] * share - mean[row] * mean[column]
        for row in range(d):
            mean[row] += origins[shape, row]
    return masses, centroids, covariances


@kernel
def refit_in_space(
    points: Floats, shapes: Floats, starts: Indices, members: Indices, weights: Floats, axis: int
) -> Floats:
    """`refit_flats` in three dimensions. For a few shapes, LAPACK's call alone would take longer than all of this."""
    fitted = np.empty((len(shapes), 6))
    for shape in range(len(shapes)):
        origin, direction = vector_at(shapes[shape], 0), vector_at(shapes[shape], 3)
        mass, mean, squares, products = 0.0, ZERO, ZERO, ZERO
        for pair in range(uint64(starts[shape]), uint64(starts[shape + 1])):
            x, y, z = ray = plus(point_at(points, uint32(members[pair])), -1.0, origin)
            if weights[pair] > 0:
                mass, mean = mass + weights[pair], plus(mean, weights[pair], ray)
                squares = plus(squares, weights[pair], (x * x, y * y, z * z))
                products = plus(products, weights[pair], (y * z, x * z, x * y))
        if mass > 0:
            x, y, z = mean = times(1 / mass, mean)
            squares = plus(squares, -mass, (x * x, y * y, z * z))
            products = plus(products, -mass, (y * z, x * z, x * y))
            share, best = 1 / (squares[0] + squares[1] + squares[2] + TINY), 0  # Jacobi's method squares the entries
            variances, axes = diagonalised(times(share, squares), times(share, products), UPRIGHT)
            for other in 1, 2:
                best = other if (variances[other] < variances[best]) == (axis < 0) else best
            x, y, z = axes[best]
            sign = math.copysign(1, max(x, y, z) + min(x, y, z))  # the largest entry is positive
            origin, direction = plus(origin, 1.0, mean), times(sign, axes[best])
        put(origin, fitted[shape], 0)
        put(direction, fitted[shape], 3)
    return fitted


def refit_flats(points: Floats, shapes: Floats, pairs: Pairs, weights: Floats, axis: int) -> Floats:
    """Rows of a centroid and one principal axis: 0 is the longest, and -1 the shortest."""
    if points.shape[1] == 3:
        return refit_in_space(points, shapes, *pairs, weights, axis)
    masses, centroids, scatters = moments(points, shapes, pairs, weights)
    fitted = np.concatenate([centroids, principal_axes(scatters)[1][:, axis]], axis=1)
    return np.where(masses[:, None] > 0, fitted, shapes)


@part
def fill_centroid(points: Floats, members: Indices, centroid: Floats) -> None:
    if points.shape[1] == 3:  # in one pass, for speed
        sums = 0.0, 0.0, 0.0
        for index in range(len(members)):
            sums = plus(sums, 1.0, point_at(points, uint32(members[index])))
        put(times(1 / len(members), sums), centroid, 0)
        return
    for column in range(points.shape[1]):
        total = 0.0
        for index in range(len(members)):
            total += points[uint32(members[index]), column]
        centroid[column] = total / len(members)


@part
def fill_scatter(points: Floats, members: Indices, centroid: Floats, scatter: Floats) -> None:
    """The lower triangle of the members' covariance."""
    if points.shape[1] == 3:  # in one pass, for speed
        xx = xy = xz = yy = yz = zz = 0.0
        for index in range(len(members)):
            x, y, z = plus(point_at(points, uint32(members[index])), -1.0, vector_at(centroid, 0))
            xx, xy, xz, yy, yz, zz = xx + x * x, xy + x * y, xz + x * z, yy + y * y, yz + y * z, zz + z * z
        scatter[0, 0], scatter[1, 0], scatter[1, 1] = times(1 / len(members), (xx, xy, yy))
        scatter[2, 0], scatter[2, 1], scatter[2, 2] = times(1 / len(members), (xz, yz, zz))
        return
    for row in range(points.shape[1]):
        for column in range(row + 1):
            scatter[row, column] = 0.0
    wide = (len(members) - len(members) % 4) * (points.shape[1] >= MANY_DIMENSIONS)
    for first in range(0, wide, 4):  # long rows vectorise, and four at a time spare the memory
        a, b, c, e = (
            points[members[first]],
            points[members[first + 1]],
            points[members[first + 2]],
            points[members[first + 3]],
        )
        for row in range(points.shape[1]):
            x, share = centroid[row], 1 / len(members)
            p, q, r, s = (a[row] - x) * share, (b[row] - x) * share, (c[row] - x) * share, (e[row] - x) * share
            for column in range(uint64(row + 1)):
                scatter[row, column] += (
                    p * a[column] + q * b[column] + r * c[column] + s * e[column] - (p + q + r + s) * centroid[column]
                )
    for first in range(wide, len(members), 32):  # so many points stay in the fastest cache
        for row in range(points.shape[1]):
            for column in range(row + 1):
                total, x, y = 0.0, centroid[row], centroid[column]
                for index in range(uint64(first), uint64(min(first + 32, len(members)))):
                    point = uint32(members[index])
                    total += (points[point, row] - x) * (points[point, column] - y)
                scatter[row, column] += total / len(members)


@part
def normalise(vector: Floats) -> float:
    """Scales a vector to unit length, and returns the length that it had."""
    norm = TINY
    for row in range(len(vector)):
        norm += vector[row] ** 2
    norm = math.sqrt(norm)
    for row in range(len(vector)):
        vector[row] /= norm
    return norm


@part
def least_axis(scatter: Floats, axis: Floats) -> None:
    """The direction of least variance, by inverse iteration. The scatter's lower triangle becomes its factor."""
    size, ridge = len(axis), TINY
    for row in range(size):
        ridge += RIDGE * scatter[row, row]
        axis[row] = (row + math.pi) * math.e % 1 - 0.5  # a guess that no axis or diagonal is perpendicular to
    for row in range(size):
        for column in range(row + 1):
            rest = scatter[row, column]
            for inner in range(column):
                rest -= scatter[row, inner] * scatter[column, inner]
            scatter[row, column] = rest * scatter[column, column] if column < row else 1 / math.sqrt(abs(rest) + ridge)
    for _ in range(ITERATIONS):
        for row in range(size):
            rest = axis[row]
            for column in range(row):
                rest -= scatter[row, column] * axis[column]
            axis[row] = rest * scatter[row, row]
        for row in range(size - 1, -1, -1):
            axis[row] = value = axis[row] * scatter[row, row]
            for column in range(row):
                axis[column] -= scatter[row, column] * value
        normalise(axis)
