"""Ellipses in the plane."""

from typing import Any, Self

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.results.nesting import outermost_ellipses
from mmlvision.results.ovals import Ovals
from mmlvision.results.pixels import fixed_point
from mmlvision.results.support import Support
from mmlvision.results.uncertainty import allowing_unknowns, inverse_diagonals, roots
from mmlvision.sets.ellipse import Ellipse, canonical
from mmlvision.threads import cached_property

KNOTS = 64  # steps of the table of arc lengths: it is then right to 0.1 % of the outline
CIRCULAR = 1e-9  # share of the long axis: axes that differ by less are equal, and the angle is open


class Ellipses(Ovals):
    """Ellipses. A row of `np.asarray(ellipses)` is x, y, a, b, angle, with semi-axes `a >= b`.

    See `Shapes` for what all results share.
    """

    kind = "ellipse"
    _family = Ellipse()
    _length_columns = slice(4)

    @property
    def axes(self) -> Floats:
        """(k, 2): the semi-axes a and b, the longer first."""
        return self.parameters[:, 2:4]

    @property
    def angles(self) -> Floats:
        """(k,): the direction of the long axis, in radians from +x toward +y."""
        return self.parameters[:, 4]

    @property
    def axis_errors(self) -> Floats:
        """(k, 2): the standard errors of `axes`."""
        return self.errors[:, 2:4]

    @property
    def angle_errors(self) -> Floats:
        """(k,): the standard errors of `angles`. They grow without bound as an ellipse nears a circle."""
        return self.errors[:, 4]

    @property
    def areas(self) -> Floats:
        """(k,): the areas inside the whole outlines."""
        return np.pi * self.axes[:, 0] * self.axes[:, 1]

    @property
    def diameters(self) -> Floats:
        """(k,): those of the circles of equal area."""
        return 2 * np.sqrt(self.axes[:, 0] * self.axes[:, 1])

    @cached_property
    @allowing_unknowns
    def area_errors(self) -> Floats:
        """(k,): the standard errors of `areas`. They allow for how the errors of the two axes go together."""
        slopes = np.zeros((len(self), 1, 5))
        slopes[:, 0, 2:4] = self.axes[:, ::-1]
        variances = self._noises * inverse_diagonals(self._information, slopes)[:, 0]
        return np.pi * roots(variances + (self._error_floors * self.axes.sum(1)) ** 2)

    @property
    @allowing_unknowns
    def diameter_errors(self) -> Floats:
        """(k,): the standard errors of `diameters`."""
        return roots((self.area_errors * self.diameters / (2 * self.areas)) ** 2)

    def outermost(self) -> Self:
        """The ellipses that lie inside no other: coins without their inner rings. Those that only overlap stay."""
        return self[outermost_ellipses(self.parameters)]

    def to_opencv(self, shift: int = 0) -> list[tuple[Any, ...]]:
        """Each ellipse's `(center, axes, degrees, 0, 360)` in whole pixels, for `cv2.ellipse(image, *ellipse, color)`.

        With `shift`, lengths have that many fractional bits; pass the same `shift` to OpenCV.
        """
        rows = zip(
            fixed_point(self._pixel_ellipses[:, :4], shift), np.degrees(self.angles[~self.absent]).tolist(), strict=True
        )
        return [((x, y), (a, b), degrees, 0, 360) for (x, y, a, b), degrees in rows]

    @classmethod
    def _parameters_of(cls, shapes: Floats, support: Support) -> Floats:
        return canonical(shapes)

    @property
    def _names(self) -> list[str]:
        return ["x", "y", "a", "b", "angle"]

    @property
    def _reaches(self) -> Floats:
        return self.axes[:, 0]

    @property
    def _ellipses(self) -> Floats:
        return self.parameters

    @cached_property
    def _information(self) -> Floats:
        points, pairs, weights, _ = self._support
        return self._family.information(points, canonical(self._fitted), pairs, weights)

    def _systematic_errors(self) -> Floats:
        """Turning an ellipse moves its outline by up to the angle times a - b."""
        (a, b), floors = self.axes.T, self._error_floors
        return np.column_stack([floors] * 4 + [np.where(a - b > CIRCULAR * a, floors / (a - b), np.inf)])

    @cached_property
    def _arc_lengths(self) -> Floats:
        """The share of the outline up to each knot, plus the shape's row: one rising table for all the shapes."""
        turns = (np.arange(KNOTS) + 0.5) * (2 * np.pi / KNOTS)
        lengths = np.hypot(self.axes[:, :1] * np.sin(turns), self.axes[:, 1:] * np.cos(turns)).cumsum(1)
        return np.append(0.0, np.nan_to_num(lengths / lengths[:, -1:], nan=1.0) + np.arange(len(self))[:, None])

    def _places(self) -> Floats:
        cos, sin, shapes = np.cos(self.angles), np.sin(self.angles), self._own.pairs.shapes
        frames = np.array([[cos, sin], [-sin, cos]]).transpose(2, 0, 1) / self.axes[:, :, None]
        u, v = self._own.coordinates(self.centers, frames)
        knots = (np.arctan2(-v, -u) / (2 * np.pi) + 0.5 + shapes) * KNOTS
        return np.interp(knots, np.arange(len(self._arc_lengths)), self._arc_lengths) - shapes

    def _turns(self, shapes: Indices, places: Floats) -> Floats:
        rounds, rest = np.divmod(places, 1)
        knots = np.interp(rest + shapes, self._arc_lengths, np.arange(len(self._arc_lengths)))
        return 2 * np.pi * (knots / KNOTS - shapes + rounds)
