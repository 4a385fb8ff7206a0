"""Lines."""

from mmlvision.arrays import Floats
from mmlvision.results.shapes import Shapes
from mmlvision.results.tables import by_axis


class Lines(Shapes):
    kind = "line"

    @property
    def starts(self) -> Floats:
        return self.parameters[:, : self.parameters.shape[1] // 2]

    @property
    def ends(self) -> Floats:
        return self.parameters[:, self.parameters.shape[1] // 2 :]

    def _columns(self) -> dict[str, Floats]:
        return by_axis("{}1", self.starts) | by_axis("{}2", self.ends)
