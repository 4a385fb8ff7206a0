"""What cylinders and cones share: a straight axis, cut off at the outermost points."""

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.results.solids import Turned
from mmlvision.results.support import Support
from mmlvision.results.surfaces import revolved, seen_turns
from mmlvision.results.uncertainty import allowing_unknowns, roots
from mmlvision.threads import cached_property

TUBE_NAMES = ["x", "y", "z", "direction_x", "direction_y", "direction_z", "radius", "length"]


class Tubes(Turned):
    """Rows start with the middle of the axis, its unit direction, the radius at the middle, and the length."""

    _length_columns = (0, 1, 2, 6, 7)

    @property
    def directions(self) -> Floats:
        """(k, 3): unit vectors along the axes. A cone's points from the apex into it."""
        return self.parameters[:, 3:6]

    @property
    def radii(self) -> Floats:
        """(k,): the radii at `centers`, which are midway between the outermost points."""
        return self.parameters[:, 6]

    @property
    def lengths(self) -> Floats:
        """(k,): the distances along the axes between the outermost points."""
        return self.parameters[:, 7]

    @cached_property
    @allowing_unknowns
    def errors(self) -> Floats:
        """(k, p): the standard error of each entry of `parameters`; infinite where the points leave it open."""
        # The gap from an end to the last random point has a mean square of two squared spacings.
        ends = 2 * (self.lengths / self.counts) ** 2 + self._noises
        variances = np.insert(self._variances[:, : self._rows.shape[1]], 7, 2 * ends, axis=1)
        variances[:, :3] += ends[:, None] / 2 * self.directions**2
        variances[:, 6] += ends / 2 * self._tapers**2
        return roots(variances)

    @property
    def direction_errors(self) -> Floats:
        """(k, 3): the standard errors of `directions`."""
        return self.errors[:, 3:6]

    @property
    def radius_errors(self) -> Floats:
        """(k,): the standard errors of `radii`."""
        return self.errors[:, 6]

    @property
    def length_errors(self) -> Floats:
        """(k,): the standard errors of `lengths`."""
        return self.errors[:, 7]

    @staticmethod
    def _cut(shapes: Floats, directions: Floats, tapers: Floats | float, support: Support) -> Floats:
        """The first eight parameters, from the family's rows."""
        firsts, lasts = support.ranges(support.coordinates(shapes[:, :3], directions[:, None])[0])
        middles = (firsts + lasts) / 2
        centers = shapes[:, :3] + middles[:, None] * directions
        return np.column_stack([centers, directions, shapes[:, 6] + middles * tapers, lasts - firsts])

    @property
    def _tapers(self) -> Floats:
        """By how much each radius grows along a unit of the axis."""
        return np.zeros(len(self))

    @cached_property
    def _rows(self) -> Floats:
        return np.ascontiguousarray(np.delete(self.parameters, 7, axis=1))

    @property
    def _reaches(self) -> Floats:
        return np.hypot(self.radii + self._tapers * self.lengths / 2, self.lengths / 2)

    def _areas(self) -> Floats:
        return 2 * np.pi * self.radii * self.lengths * np.hypot(1, self._tapers)

    def _surfaces(self, whole: bool) -> Floats:
        heights, turns = np.outer(self.lengths, [-0.5, 0.5]), seen_turns(self._about_axes()[0], self._own.pairs, whole)
        radii = np.maximum(self.radii[:, None] + self._tapers[:, None] * heights, 0)
        return revolved(self.centers, self._frames, turns, radii, heights)
