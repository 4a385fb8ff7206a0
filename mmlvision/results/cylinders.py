"""Cylinders in space."""

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.results.solids import upright
from mmlvision.results.support import Support
from mmlvision.results.tubes import TUBE_NAMES, Tubes
from mmlvision.sets.cylinder import Cylinder


class Cylinders(Tubes):
    """Cylinders. A row of `np.asarray(cylinders)` is the centre, the axis's unit direction, the radius and the length.

    A direction has its largest entry positive. See `Shapes` for what all results share.
    """

    kind = "cylinder"
    _family = Cylinder()

    @classmethod
    def _parameters_of(cls, shapes: Floats, support: Support) -> Floats:
        return cls._cut(shapes, upright(shapes[:, 3:6]), np.zeros(len(shapes)), support)

    @property
    def _names(self) -> list[str]:
        return TUBE_NAMES
