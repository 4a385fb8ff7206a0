"""Planes, and hyperplanes in any dimension."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats
from mmlvision.results.coverage import AREA_SAMPLE, log_occupied_area
from mmlvision.results.shapes import Shapes
from mmlvision.results.support import Support
from mmlvision.results.tables import axis_names, named
from mmlvision.results.uncertainty import allowing_unknowns, noise_variances, roots, tilt_variances
from mmlvision.sets.moments import principal_axes
from mmlvision.sets.pairs import Pairs
from mmlvision.sets.plane import Hyperplane
from mmlvision.threads import cached_property

TURNING_SAMPLE = 50_000  # points that choose a rectangle's direction; all of them then set its sides
FLATTENED = 1e-14  # share of the largest variance: points that spread less along an axis leave its slope open


class Box(NamedTuple):
    """Each hyperplane's bounding box within itself."""

    centers: Floats
    axes: Floats
    sides: Floats


class Hyperplanes(Shapes):
    """Hyperplanes `normal . x = offset`. A row of `np.asarray(planes)` is the unit normal, then the offset.

    See `Shapes` for what all results share.
    """

    kind = "hyperplane"
    _length_columns = slice(-1, None)

    @property
    def normals(self) -> Floats:
        """(k, d): the unit normals."""
        return self.parameters[:, :-1]

    @property
    def offsets(self) -> Floats:
        """(k,): the signed distances from the origin, along the normals."""
        return self.parameters[:, -1]

    # The bounding rectangle

    @property
    def centers(self) -> Floats:
        """(k, d): the middle of each bounding rectangle."""
        return self._box.centers

    @property
    def axes(self) -> Floats:
        """(k, d - 1, d): unit vectors along each bounding rectangle's sides, the longest first.

        In space the rectangle is the one of least area. In more dimensions it follows the principal axes.
        """
        return self._box.axes

    @property
    def sides(self) -> Floats:
        """(k, d - 1): the lengths of each bounding rectangle's sides, the longest first."""
        return self._box.sides

    @cached_property
    def corners(self) -> Floats:
        """(k, 4, 3): each bounding rectangle's corners, in order round it. In the plane, (k, 2, 2): the two ends."""
        if self.dimensions > 3:
            raise AttributeError("corners needs 2 or 3 dimensions; use centers, axes and sides")
        signs = [[-1], [1]] if self.dimensions == 2 else [[-1, -1], [1, -1], [1, 1], [-1, 1]]
        return self.centers[:, None] + (np.array(signs) * self.sides[:, None] / 2) @ self.axes

    @cached_property
    def coverage(self) -> Floats:
        """(k,): the share of each bounding rectangle that its points occupy: about 0.5 for a triangle."""
        shares = np.zeros(len(self))
        for row, sample in enumerate(self._own.samples(AREA_SAMPLE)):
            if self.sides[row].all():
                area = log_occupied_area((sample - self.centers[row]) @ self.axes[row].T, self.dimensions - 1)
                shares[row] = np.exp(min(area - np.log(self.sides[row]).sum(), 0))
        return shares

    @cached_property
    def _box(self) -> Box:
        origins, axes = self._flats[:, : self.dimensions], self._inner_axes()
        if self.dimensions == 3:
            for row, sample in enumerate(self._own.samples(TURNING_SAMPLE)):
                axes[row] = tightest_turn((sample - origins[row]) @ axes[row].T) @ axes[row]
        ranges = [self._own.ranges(self._own.coordinates(origins, axis[:, None])[0]) for axis in axes.swapaxes(0, 1)]
        lows, highs = np.transpose(ranges, (1, 2, 0))
        centers = origins + np.einsum("km,kmd->kd", (lows + highs) / 2, axes)
        order = np.argsort(lows - highs, axis=1, kind="stable")
        return Box(centers, np.take_along_axis(axes, order[:, :, None], 1), np.take_along_axis(highs - lows, order, 1))

    def _inner_axes(self) -> Floats:
        """The points' principal axes within each hyperplane."""
        basis = np.linalg.svd(self.normals[:, None, :])[2][:, 1:]
        return principal_axes(basis @ self._moments[2] @ basis.swapaxes(1, 2))[1] @ basis

    # Standard errors

    @cached_property
    @allowing_unknowns
    def errors(self) -> Floats:
        """(k, d + 1): the standard errors of the normals and offsets; infinite where the points leave them open."""
        axes, tilts, heights = self._fit
        levers = np.einsum("kmd,kd->km", axes, self._moments[1])
        return roots(np.column_stack([(tilts[:, :, None] * axes**2).sum(1), heights + (tilts * levers**2).sum(1)]))

    @property
    def normal_errors(self) -> Floats:
        """(k, d): the standard errors of `normals`."""
        return self.errors[:, :-1]

    @property
    def offset_errors(self) -> Floats:
        """(k,): the standard errors of `offsets`. They grow with the distance from the points to the origin."""
        return self.errors[:, -1]

    @cached_property
    def position_errors(self) -> Floats:
        """(k,): the standard error along the normal at the points' centroid, wherever the origin is."""
        return roots(self._fit[2])

    @cached_property
    def angle_errors(self) -> Floats:
        """(k,): the root mean square angle between each normal and the true one, in radians."""
        return roots(self._fit[1].sum(1))

    @cached_property
    def _moments(self) -> tuple[Floats, Floats, Floats]:
        return self._support.moments(self.normals * self.offsets[:, None])

    @cached_property
    @allowing_unknowns
    def _fit(self) -> tuple[Floats, Floats, Floats]:
        """The least-squares hyperplanes' inner axes, the variance of the slope along each, and that of the height."""
        masses, _, covariances = self._moments
        spreads, axes = principal_axes(covariances)
        noises = noise_variances(masses * spreads[:, -1], masses, self.dimensions)
        tilts = tilt_variances(noises[:, None], masses[:, None], spreads[:, :-1])
        tilts[spreads[:, :-1] <= FLATTENED * spreads[:, :1]] = np.inf
        return axes[:, :-1], tilts, noises / masses + self._error_floors**2

    # What every kind supplies

    @classmethod
    def _parameters_of(cls, shapes: Floats, support: Support) -> Floats:
        d = shapes.shape[1] // 2
        return np.concatenate([shapes[:, d:], (shapes[:, :d] * shapes[:, d:]).sum(1, keepdims=True)], 1)

    @property
    def _names(self) -> list[str]:
        return [*(f"normal_{axis}" for axis in axis_names(self.dimensions)), "offset"]

    @property
    def _reaches(self) -> Floats:
        return np.linalg.norm(self.sides, axis=1) / 2

    @cached_property
    def _flats(self) -> Floats:
        """A point of each hyperplane near its own points, then the normal."""
        centroids = self._moments[1]
        heights = (centroids * self.normals).sum(1) - self.offsets
        return np.hstack([centroids - heights[:, None] * self.normals, self.normals])

    def _squared_distances(self, points: Floats, pairs: Pairs, rows: slice = slice(None)) -> Floats:
        return Hyperplane().distances(points, self._flats[rows], pairs)

    def _outlines(self) -> Floats:
        return self.corners if self.dimensions == 2 else self.corners[:, [0, 1, 2, 3, 0]]

    def _surfaces(self, whole: bool) -> Floats:
        return self.corners[:, [[0, 3], [1, 2]]]

    def _within(self, row: int, points: Floats, margin: float) -> Flags:
        return (abs((points - self.centers[row]) @ self.axes[row].T) <= self.sides[row] / 2 + margin).all(1)

    def _measurements(self) -> dict[str, Floats]:
        columns = {"position_error": self.position_errors, "angle_error": self.angle_errors}
        columns |= named("center_{}", axis_names(self.dimensions), self.centers)
        return columns | named("side_{}", [str(side) for side in range(1, self.dimensions)], self.sides)


def tightest_turn(points: Floats) -> Floats:
    """The rotation that sets the smallest rectangle round some points in the plane upright."""
    import cv2

    size = abs(points).max(initial=0)
    angle = np.radians(cv2.minAreaRect((points / size).astype(np.float32))[2]) if size > 0 else 0.0
    return np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
