"""What cylinders and cones share: a straight axis, cut off where the points end."""

import math

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.results.ends import ends_of, outer_spacings
from mmlvision.results.solids import Turned
from mmlvision.results.support import Support
from mmlvision.results.surfaces import revolved, seen_turns
from mmlvision.results.uncertainty import allowing_unknowns, roots
from mmlvision.sets.pairs import Pairs
from mmlvision.threads import cached_property

NOISE_SAMPLE = 256  # points: they give the noise to 5 %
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
        """(k,): the radii at `centers`, which are midway between the ends."""
        return self.parameters[:, 6]

    @property
    def lengths(self) -> Floats:
        """(k,): the distances along the axes between the ends, which noise and strays do not push out."""
        return self.parameters[:, 7]

    @cached_property
    @allowing_unknowns
    def errors(self) -> Floats:
        """(k, p): the standard error of each entry of `parameters`; infinite where the points leave it open."""
        # The gap from an end to the last random point has one spacing as its mean and as its standard deviation.
        gaps = self._spacings()
        ends = (gaps**2).sum(1) + 2 * self._noises
        variances = np.insert(self._variances[:, : self._rows.shape[1]], 7, ends + gaps.sum(1) ** 2, axis=1)
        middles = (ends + np.diff(gaps)[:, 0] ** 2) / 4
        variances[:, :3] += middles[:, None] * self.directions**2
        variances[:, 6] += middles * self._tapers**2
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

    @classmethod
    def _cut(cls, shapes: Floats, directions: Floats, tapers: Floats, support: Support) -> Floats:
        """The first eight parameters, from the family's rows."""
        places, ends = support.coordinates(shapes[:, :3], directions[:, None])[0], np.empty((len(shapes), 2))
        for row, (span, points) in enumerate(zip(support.pairs.spans(), support.samples(NOISE_SAMPLE), strict=True)):
            squares = cls._family.distances(points, shapes[row : row + 1], Pairs.every(len(points), 1))
            ends[row] = ends_of(
                places[span], math.sqrt(squares.sum() / max(len(points), 1)), shapes[row, 6], tapers[row]
            )
        firsts, lasts = ends.T
        middles = (firsts + lasts) / 2
        centers = shapes[:, :3] + middles[:, None] * directions
        return np.column_stack([centers, directions, shapes[:, 6] + middles * tapers, lasts - firsts])

    def _spacings(self) -> Floats:
        """(k, 2): those of the points along the axis, at either end. A cone has the fewer the narrower it is."""
        places, pairs = self._own.coordinates(self.centers, self.directions[:, None])[0], self._own.pairs
        outer = np.reshape([outer_spacings(places[span]) for span in pairs.spans()], (-1, 2, 2))
        tapers, radii = self._tapers[:, None], self.radii[:, None]
        rims = abs(radii + tapers * self.lengths[:, None] * [-0.5, 0.5])
        return np.fmin(outer[:, 1] * abs(radii + tapers * outer[:, 0]) / rims, rims / tapers)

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
