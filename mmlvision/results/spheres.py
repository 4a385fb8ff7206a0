"""Spheres, in any dimension."""

from typing import ClassVar, Self

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.results.coverage import AREA_SAMPLE, log_occupied_area
from mmlvision.results.curved import Curved
from mmlvision.results.nesting import outermost_balls
from mmlvision.results.surfaces import caps, wires
from mmlvision.results.tables import axis_names
from mmlvision.sets.geometry import Geometry
from mmlvision.sets.sphere import Sphere, log_area
from mmlvision.threads import cached_property


class Spheres(Curved):
    """Spheres. A row of `np.asarray(spheres)` is the centre, then the radius.

    See `Shapes` for what all results share.
    """

    kind = "sphere"
    _family: ClassVar[Geometry] = Sphere()

    @property
    def radii(self) -> Floats:
        """(k,): the radii."""
        return self.parameters[:, -1]

    @property
    def radius_errors(self) -> Floats:
        """(k,): the standard errors of `radii`."""
        return self.errors[:, -1]

    @property
    def diameters(self) -> Floats:
        """(k,): twice the radii."""
        return 2 * self.radii

    @property
    def diameter_errors(self) -> Floats:
        """(k,): the standard errors of `diameters`."""
        return 2 * self.radius_errors

    @cached_property
    def coverage(self) -> Floats:
        """(k,): the share of each outline or surface that its points show. Hidden parts lower it."""
        if self.dimensions == 2:
            return self._stretches.totals(len(self))
        areas = []
        for center, sample in zip(self.centers, self._own.samples(AREA_SAMPLE), strict=True):
            rays = sample - center
            lengths = np.linalg.norm(rays, axis=1)
            areas.append(log_occupied_area(rays[lengths > 0] / lengths[lengths > 0, None], self.dimensions - 1))
        return np.exp(np.minimum(areas - log_area(np.ones(len(self)), self.dimensions), 0))

    def outermost(self) -> Self:
        """The shapes that lie inside no other: coins without their inner rings. Shapes that only overlap stay."""
        return self[outermost_balls(self.centers, self.radii)]

    @property
    def _names(self) -> list[str]:
        return [*axis_names(self.dimensions), "radius"]

    @property
    def _reaches(self) -> Floats:
        return self.radii

    @property
    def _ellipses(self) -> Floats:
        return np.column_stack([self.parameters, self.radii, np.zeros(len(self))])

    def _outlines(self) -> Floats:
        return super()._outlines() if self.dimensions == 2 else wires(self._surfaces(False))

    def _surfaces(self, whole: bool) -> Floats:
        return caps(self.centers, self.radii[:, None, None] * np.eye(3), self._own, whole)
