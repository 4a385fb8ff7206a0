"""Ellipsoids in space."""

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.results.solids import Solids, upright
from mmlvision.results.support import Support
from mmlvision.results.surfaces import caps
from mmlvision.sets.ellipsoid import Ellipsoid

THOMSEN = 1.6075  # the exponent of his formula for the area, which is then right to about 1 %


class Ellipsoids(Solids):
    """Ellipsoids. A row of `np.asarray(ellipsoids)` is the centre, the semi-axes `a >= b >= c`, and their directions.

    See `Shapes` for what all results share.
    """

    kind = "ellipsoid"
    _family = Ellipsoid()
    _length_columns = slice(6)

    @property
    def axes(self) -> Floats:
        """(k, 3): the semi-axes, the longest first."""
        return self.parameters[:, 3:6]

    @property
    def rotations(self) -> Floats:
        """(k, 3, 3): rotation matrices whose columns are the directions of `axes`.

        `(points - center) @ rotation / axes` lies on the unit sphere.
        """
        return self.parameters[:, 6:].reshape(-1, 3, 3).swapaxes(1, 2)

    @property
    def axis_errors(self) -> Floats:
        """(k, 3): the standard errors of `axes`."""
        return self.errors[:, 3:6]

    @property
    def rotation_errors(self) -> Floats:
        """(k, 3, 3): the standard errors of `rotations`. They are large where two axes are nearly equal."""
        return self.errors[:, 6:].reshape(-1, 3, 3).swapaxes(1, 2)

    @classmethod
    def _parameters_of(cls, shapes: Floats, support: Support) -> Floats:
        order = np.argsort(-shapes[:, 3:6], axis=1, kind="stable")
        frames = upright(np.take_along_axis(shapes[:, 6:].reshape(-1, 3, 3), order[:, :, None], 1))
        frames[:, 2] = np.cross(frames[:, 0], frames[:, 1])
        return np.hstack([shapes[:, :3], np.take_along_axis(shapes[:, 3:6], order, 1), frames.reshape(-1, 9)])

    @property
    def _names(self) -> list[str]:
        return [*"xyzabc", *(f"{axis}_{coordinate}" for axis in "abc" for coordinate in "xyz")]

    @property
    def _reaches(self) -> Floats:
        return self.axes[:, 0]

    @property
    def _rows(self) -> Floats:
        return self.parameters

    def _areas(self) -> Floats:
        return 4 * np.pi * ((self.axes * np.roll(self.axes, 1, 1)) ** THOMSEN).mean(1) ** (1 / THOMSEN)

    def _surfaces(self, whole: bool) -> Floats:
        return caps(self.centers, self.axes[:, :, None] * self.rotations.swapaxes(1, 2), self._own, whole)
