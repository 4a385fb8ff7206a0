"""Circles in the plane."""

from typing import Any

from mmlvision.results.pixels import fixed_point
from mmlvision.results.spheres import Spheres
from mmlvision.sets.circle import Circle


class Circles(Spheres):
    """Circles: the spheres of the plane. A row of `np.asarray(circles)` is x, y, radius.

    See `Shapes` for what all results share.
    """

    kind = "circle"
    _family = Circle()

    def to_opencv(self, shift: int = 0) -> list[tuple[Any, ...]]:
        """Each circle's `(center, radius)` in whole pixels, for `cv2.circle(image, *circle, color)`.

        With `shift`, lengths have that many fractional bits; pass the same `shift` to OpenCV.
        """
        return [((x, y), radius) for x, y, radius in fixed_point(self.parameters / self.scale, shift)]
