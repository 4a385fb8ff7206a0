"""Cones in space."""

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.results.support import Support
from mmlvision.results.tables import named
from mmlvision.results.tubes import TUBE_NAMES, Tubes
from mmlvision.results.uncertainty import allowing_unknowns, roots
from mmlvision.sets.cone import Cone


@allowing_unknowns
def apexes_of(rows: Floats) -> Floats:
    return rows[:, :3] - rows[:, 3:6] * (rows[:, 6:7] / np.tan(rows[:, 7:]))


class Cones(Tubes):
    """Cones, cut off where their points end. A row of `np.asarray(cones)` is a cylinder's, then the half angle.

    See `Shapes` for what all results share.
    """

    kind = "cone"
    _family = Cone()

    @property
    def half_angles(self) -> Floats:
        """(k,): the angles between axis and surface, in radians from 0 to pi / 2."""
        return self.parameters[:, 8]

    @property
    def apexes(self) -> Floats:
        """(k, 3): the tips, seen or not."""
        return apexes_of(self._rows)

    @property
    def half_angle_errors(self) -> Floats:
        """(k,): the standard errors of `half_angles`."""
        return self.errors[:, 8]

    @property
    def apex_errors(self) -> Floats:
        """(k, 3): the standard errors of `apexes`."""
        return roots(self._variances[:, 8:])

    @classmethod
    def _parameters_of(cls, shapes: Floats, support: Support) -> Floats:
        directions, angles = shapes[:, 3:6] * np.copysign(1, shapes[:, 7:]), abs(shapes[:, 7])
        return np.column_stack([cls._cut(shapes, directions, np.tan(angles), support), angles])

    @property
    def _names(self) -> list[str]:
        return [*TUBE_NAMES, "half_angle"]

    @property
    def _tapers(self) -> Floats:
        return np.tan(self.half_angles)

    def _described(self, rows: Floats) -> Floats:
        """A step slides a row's point along the axis, and the radius is wanted where that was."""
        slides = (rows[:, :3] * rows[:, 3:6]).sum(1, keepdims=True)
        centers, radii = rows[:, :3] - slides * rows[:, 3:6], rows[:, 6:7] - slides * np.tan(rows[:, 7:])
        return np.hstack([centers, rows[:, 3:6], radii, rows[:, 7:], apexes_of(rows)])

    def _measurements(self) -> dict[str, Floats]:
        apexes = named("apex_{}", list("xyz"), self.apexes) | named("apex_{}_error", list("xyz"), self.apex_errors)
        return apexes | super()._measurements()
