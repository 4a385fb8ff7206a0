"""Circles in the plane."""

from typing import Any

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.results.ovals import Ovals
from mmlvision.results.pixels import fixed_point
from mmlvision.results.spheres import Spheres
from mmlvision.sets.circle import Circle


class Circles(Spheres, Ovals):
    """Circles: the spheres of the plane. A row of `np.asarray(circles)` is x, y, radius.

    See `Shapes` for what all results share.
    """

    kind = "circle"
    _family = Circle()

    @property
    def areas(self) -> Floats:
        """(k,): the areas inside the whole circles."""
        return np.pi * self.radii**2

    @property
    def area_errors(self) -> Floats:
        """(k,): the standard errors of `areas`."""
        return np.where(self.absent, np.inf, 2 * np.pi * self.radii * self.radius_errors)

    def to_opencv(self, shift: int = 0) -> list[tuple[Any, ...]]:
        """Each circle's `(center, radius)` in whole pixels, for `cv2.circle(image, *circle, color)`.

        With `shift`, lengths have that many fractional bits; pass the same `shift` to OpenCV.
        """
        return [((x, y), radius) for x, y, radius in fixed_point(self.parameters / self.scale, shift)]
