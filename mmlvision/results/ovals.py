"""What circles and ellipses share."""

from abc import abstractmethod
from typing import Any

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.results.curved import Curved
from mmlvision.results.lattice import lattice_of


class Ovals(Curved):
    """Round outlines in the plane."""

    @property
    @abstractmethod
    def areas(self) -> Floats: ...

    @property
    @abstractmethod
    def area_errors(self) -> Floats: ...

    @property
    @abstractmethod
    def diameters(self) -> Floats: ...

    @property
    @abstractmethod
    def diameter_errors(self) -> Floats: ...

    @property
    def at_border(self) -> Any:
        """(k,): whether the picture's border cuts each outline, whose size is then less sure. None for point sets."""
        if self.image_shape is None:
            return None
        x, y, a, b, angle = self._pixel_ellipses.T
        cos, sin, (height, width) = np.cos(angle), np.sin(angle), self.image_shape
        across, down = np.hypot(a * cos, b * sin), np.hypot(a * sin, b * cos)
        return (abs(x - (width - 1) / 2) + across > width / 2) | (abs(y - (height - 1) / 2) + down > height / 2)

    def grid(self) -> Indices:
        """Each shape's row and column in the largest lattice of like shapes: a calibration board, or a plate's wells.

        The lattice may be seen in perspective and through a distorting lens, and may have gaps.

        Returns
        -------
        ndarray of shape (k, 2)
            From 0, with rows down the picture and columns to the right. A shape that is not on the lattice has -1 for
            both, and so has each but one of the rings round one place.
        """
        return self._among_present(lambda shapes: lattice_of(shapes.centers, shapes.diameters), -1)

    def _measurements(self) -> dict[str, Any]:
        columns = {"diameter": self.diameters, "diameter_error": self.diameter_errors}
        columns |= {"area": self.areas, "area_error": self.area_errors}
        return super()._measurements() | columns | ({} if self.image_shape is None else {"at_border": self.at_border})
