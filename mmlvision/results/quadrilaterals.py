"""Convex shapes with four straight sides."""

from typing import Any

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.results.lines import Lines
from mmlvision.results.pixels import fixed_point
from mmlvision.results.shapes import Shapes
from mmlvision.results.support import Support
from mmlvision.results.uncertainty import allowing_unknowns, roots
from mmlvision.sets.pairs import Pairs
from mmlvision.threads import cached_property


def cross(one: Floats, other: Floats) -> Floats:
    return one[..., 0] * other[..., 1] - one[..., 1] * other[..., 0]


def side_distances(corners: Floats, points: Floats, pairs: Pairs) -> Floats:
    """(pairs, 4): the squared distances from the sides, between their corners."""
    own, squares = points.take(pairs.points, 0) @ [1, 1j], np.empty((len(pairs.points), 4))
    starts = corners @ [1, 1j]
    for side, step in enumerate((np.roll(starts, -1, 1) - starts).T):
        rays = (own - np.repeat(starts[:, side], pairs.sizes)) * np.repeat(1 / step, pairs.sizes)
        squares[:, side] = (rays.imag**2 + (rays.real - rays.real.clip(0, 1)) ** 2) * np.repeat(
            abs(step) ** 2, pairs.sizes
        )
    return squares


class Quadrilaterals(Shapes):
    """Convex quadrilaterals. A row of `np.asarray(found)` is x and y of each corner in turn.

    See `Shapes` for what all results share.
    """

    kind = "quadrilateral"

    @property
    def corners(self) -> Floats:
        """(k, 4, 2): where the sides meet, seen or not. They run clockwise on the screen, from the top side's left."""
        return self.parameters.reshape(-1, 4, 2)

    @property
    def centers(self) -> Floats:
        """(k, 2): where the diagonals cross, which is the middle of a rectangle in any perspective."""
        a, b, c, d = self.corners.swapaxes(0, 1)
        return a + (c - a) * (cross(b - a, d - b) / cross(c - a, d - b))[:, None]

    @property
    def sides(self) -> Floats:
        """(k, 4): the lengths of the sides, each from its corner to the next."""
        return self._lines.lengths.reshape(-1, 4)

    @property
    def areas(self) -> Floats:
        """(k,): the areas inside."""
        a, b, c, d = self.corners.swapaxes(0, 1)
        return cross(c - a, d - b) / 2

    @cached_property
    def coverage(self) -> Floats:
        """(k,): the share of each outline that its points show."""
        lines = self._lines
        firsts, lasts = lines._own.ranges(lines._own.coordinates(lines.centers, lines.directions[:, None])[0])
        return np.minimum((lines.coverage * (lasts - firsts)).reshape(-1, 4).sum(1) / self.sides.sum(1), 1.0)

    @cached_property
    @allowing_unknowns
    def errors(self) -> Floats:
        """(k, 8): the standard errors of the corners. A side that is off moves its corners along its neighbours."""
        lines = self._lines
        leaving, arriving = lines.directions.reshape(-1, 4, 2), np.roll(lines.directions.reshape(-1, 4, 2), 1, 1)
        at_starts, at_ends = (lines._across_variances(ends).reshape(-1, 4, 1) for ends in (lines.starts, lines.ends))
        variances = at_starts * arriving**2 + np.roll(at_ends, 1, 1) * leaving**2
        return roots(variances / cross(arriving, leaving)[:, :, None] ** 2).reshape(-1, 8)

    @property
    def corner_errors(self) -> Floats:
        """(k, 4, 2): the standard errors of `corners`."""
        return self.errors.reshape(-1, 4, 2)

    @cached_property
    def area_errors(self) -> Floats:
        """(k,): the standard errors of `areas`."""
        return roots(((self._lines.position_errors.reshape(-1, 4) * self.sides) ** 2).sum(1))

    def to_opencv(self, shift: int = 0) -> list[Indices]:
        """Each shape's corners in whole pixels, for `cv2.polylines(image, found.to_opencv(), True, color)`.

        With `shift`, coordinates have that many fractional bits; pass the same `shift` to OpenCV.
        """
        return [np.array(row, np.int32).reshape(4, 2) for row in fixed_point(self.parameters / self.scale, shift)]

    @cached_property
    def _lines(self) -> Lines:
        """The sides, each with the points that are nearest to it."""
        points, pairs, weights, _ = self._support
        sides = Pairs.from_labels(
            4 * pairs.shapes + side_distances(self.corners, points, pairs).argmin(1), 4 * len(self)
        )
        support = Support(points, Pairs(sides.starts, pairs.points[sides.points]), weights[sides.points])
        floors = np.repeat(self._error_floors, 4)
        return Lines(self._outlines().reshape(-1, 4), np.zeros(4 * len(self)), support, error_floors=floors)

    @property
    def _names(self) -> list[str]:
        return [f"{axis}{corner}" for corner in range(1, 5) for axis in "xy"]

    @property
    def _reaches(self) -> Floats:
        return np.linalg.norm(self.corners - self.centers[:, None], axis=2).max(1)

    def _squared_distances(self, points: Floats, pairs: Pairs, rows: slice = slice(None)) -> Floats:
        return side_distances(self.corners[rows], points, pairs).min(1)

    def _outlines(self) -> Floats:
        return np.stack([self.corners, np.roll(self.corners, -1, 1)], 2).reshape(-1, 2, 2)

    def _measurements(self) -> dict[str, Any]:
        return {"x": self.centers[:, 0], "y": self.centers[:, 1], "area": self.areas, "area_error": self.area_errors}
