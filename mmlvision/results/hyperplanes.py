"""Hyperplanes."""

from mmlvision.arrays import Floats
from mmlvision.results.shapes import Shapes
from mmlvision.results.tables import by_axis


class Hyperplanes(Shapes):
    kind = "hyperplane"

    @property
    def normals(self) -> Floats:
        return self.parameters[:, :-1]

    @property
    def offsets(self) -> Floats:
        return self.parameters[:, -1]

    def _columns(self) -> dict[str, Floats]:
        return by_axis("normal_{}", self.normals) | {"offset": self.offsets}
