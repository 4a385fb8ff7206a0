"""Circles."""

from mmlvision.arrays import Floats
from mmlvision.results.shapes import Shapes
from mmlvision.results.tables import by_axis


class Circles(Shapes):
    kind = "circle"

    @property
    def centers(self) -> Floats:
        return self.parameters[:, :-1]

    @property
    def radii(self) -> Floats:
        return self.parameters[:, -1]

    def _columns(self) -> dict[str, Floats]:
        return by_axis("{}", self.centers) | {"radius": self.radii}
