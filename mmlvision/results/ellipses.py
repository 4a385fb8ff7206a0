"""Ellipses."""

from mmlvision.arrays import Floats
from mmlvision.results.shapes import Shapes
from mmlvision.results.tables import by_axis


class Ellipses(Shapes):
    kind = "ellipse"

    @property
    def centers(self) -> Floats:
        return self.parameters[:, :2]

    @property
    def axes(self) -> Floats:
        return self.parameters[:, 2:4]

    @property
    def angles(self) -> Floats:
        return self.parameters[:, 4]

    def _columns(self) -> dict[str, Floats]:
        return by_axis("{}", self.centers) | {"a": self.axes[:, 0], "b": self.axes[:, 1], "angle": self.angles}
