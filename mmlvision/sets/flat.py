"""Linear manifolds in any dimension: lines, planes and hyperplanes. All are fitted in closed form (eq. 12)."""

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.compiling import kernel
from mmlvision.sets.family import Family
from mmlvision.sets.pairs import Pairs

MANY_DIMENSIONS = 12  # from here up, gathering a shape's points for a matrix product beats a loop over them


class Flat(Family):
    """Flats spanned by `dimension` axes. A row is the centroid, then each unit axis, the longest first."""

    def __init__(self, dimension: int = 1) -> None:
        self.dimension = dimension

    def distances(self, points: Floats, shapes: Floats, pairs: Pairs) -> Floats:
        return flat_distances(points, shapes, *pairs, self.dimension)

    def refit(self, points: Floats, shapes: Floats, pairs: Pairs, weights: Floats) -> Floats:
        masses, centroids, scatters = moments(points, shapes, pairs, weights)
        axes = self.chosen_axes(principal_axes(scatters)[1])
        fitted = np.concatenate([centroids, axes.reshape(len(shapes), -1)], axis=1)
        return np.where(masses[:, None] > 0, fitted, shapes)

    def chosen_axes(self, axes: Floats) -> Floats:
        """Those of each shape's principal axes that its row holds."""
        return axes[:, : self.dimension]

    def codimensions(self, points: Floats, shapes: Floats) -> float:
        return points.shape[1] - self.dimension

    def parameter_counts(self, shapes: Floats) -> float:
        return (self.dimension + 1) * (shapes.shape[1] // (self.dimension + 1) - self.dimension)


class Hyperplane(Flat):
    """Flats with one direction off them. A row is the centroid, then the unit normal."""

    def __init__(self) -> None:
        pass

    def distances(self, points: Floats, shapes: Floats, pairs: Pairs) -> Floats:
        return hyperplane_distances(points, shapes, *pairs)

    def chosen_axes(self, axes: Floats) -> Floats:
        return axes[:, -1:]

    def codimensions(self, points: Floats, shapes: Floats) -> float:
        return 1.0

    def parameter_counts(self, shapes: Floats) -> float:
        return shapes.shape[1] / 2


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
    largest = np.take_along_axis(axes, abs(axes).argmax(2)[:, :, None], 2)
    return np.maximum(variances[:, ::-1], 0), axes * np.sign(largest)


@kernel
def sum_moments(
    points: Floats, origins: Floats, starts: Indices, members: Indices, weights: Floats
) -> tuple[Floats, Floats, Floats]:
    count, d = len(origins), points.shape[1]
    masses, centroids, covariances = np.zeros(count), np.zeros((count, d)), np.zeros((count, d, d))
    offset = np.empty(d)
    for shape in range(count):
        mass, mean, spread = 0.0, centroids[shape], covariances[shape]
        for pair in range(np.uint64(starts[shape]), np.uint64(starts[shape + 1])):
            point, weight = np.uint32(members[pair]), weights[pair]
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
def flat_distances(points: Floats, shapes: Floats, starts: Indices, members: Indices, axes: int) -> Floats:
    errors, d = np.empty(len(members)), points.shape[1]
    rest = np.empty(d)
    for shape in range(len(shapes)):
        row = shapes[shape]
        for pair in range(np.uint64(starts[shape]), np.uint64(starts[shape + 1])):
            point = np.uint32(members[pair])
            for column in range(d):
                rest[column] = points[point, column] - row[column]
            # Subtracting squared lengths instead would lose a small distance to rounding.
            for axis in range(1, axes + 1):
                along = 0.0
                for column in range(d):
                    along += rest[column] * row[np.uint64(axis * d + column)]
                for column in range(d):
                    rest[column] -= along * row[np.uint64(axis * d + column)]
            error = 0.0
            for column in range(d):
                error += rest[column] ** 2
            errors[pair] = error
    return errors


@kernel
def hyperplane_distances(points: Floats, shapes: Floats, starts: Indices, members: Indices) -> Floats:
    errors, d = np.empty(len(members)), points.shape[1]
    for shape in range(len(shapes)):
        centroid, normal = shapes[shape, :d], shapes[shape, d:]
        for pair in range(np.uint64(starts[shape]), np.uint64(starts[shape + 1])):
            point, off = np.uint32(members[pair]), 0.0
            for column in range(d):
                off += (points[point, column] - centroid[column]) * normal[column]
            errors[pair] = off * off
    return errors
