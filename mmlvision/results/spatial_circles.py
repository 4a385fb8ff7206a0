"""Circles in space."""

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.results.coverage import visible_stretches
from mmlvision.results.solids import Turned, upright
from mmlvision.results.support import Support
from mmlvision.results.surfaces import TURN, revolved, seen_turns
from mmlvision.sets.spatial_circle import SpatialCircle
from mmlvision.threads import cached_property


class SpatialCircles(Turned):
    """Circles in space. A row of `np.asarray(circles)` is the centre, the plane's unit normal, and the radius.

    `roundness` is measured within the plane. See `Shapes` for what all results share.
    """

    kind = "circle"
    _family = SpatialCircle()
    _length_columns = (0, 1, 2, 6)

    @property
    def normals(self) -> Floats:
        """(k, 3): the unit normals of the circles' planes, each with its largest entry positive."""
        return self.parameters[:, 3:6]

    @property
    def radii(self) -> Floats:
        """(k,): the radii."""
        return self.parameters[:, 6]

    @property
    def normal_errors(self) -> Floats:
        """(k, 3): the standard errors of `normals`."""
        return self.errors[:, 3:6]

    @property
    def radius_errors(self) -> Floats:
        """(k,): the standard errors of `radii`."""
        return self.errors[:, 6]

    @cached_property
    def coverage(self) -> Floats:
        """(k,): the share of each circle that its points show."""
        return visible_stretches(self._about_axes()[0] / TURN + 0.5, self._own.pairs, False).totals(len(self))

    @classmethod
    def _parameters_of(cls, shapes: Floats, support: Support) -> Floats:
        return np.column_stack([shapes[:, :3], upright(shapes[:, 3:6]), shapes[:, 6]])

    @property
    def _names(self) -> list[str]:
        return ["x", "y", "z", "normal_x", "normal_y", "normal_z", "radius"]

    @property
    def _reaches(self) -> Floats:
        return self.radii

    @property
    def _rows(self) -> Floats:
        return self.parameters

    def _offsets(self) -> Floats:
        return self._about_axes()[1]

    def _outlines(self) -> Floats:
        turns, radii = seen_turns(np.empty(0), self._own.pairs, whole=True), self.radii[:, None]
        return revolved(self.centers, self._frames, turns, radii, 0 * radii)[:, :, 0]
