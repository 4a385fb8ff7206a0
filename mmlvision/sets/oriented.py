"""Curves through points that have normals."""

from mmlvision.arrays import Floats
from mmlvision.sets.circle import Circle
from mmlvision.sets.ellipse import Ellipse
from mmlvision.sets.family import Family
from mmlvision.sets.line import Line
from mmlvision.sets.pairs import Pairs


class Oriented(Family):
    """A family of curves whose points may be off in two ways: in place, and in the direction of their normals.

    A normal that is turned by one radian is as far off as a point that is `lever` away. Normals tell a polygon
    from a circle long before places do. The fit itself is that of the places alone.
    """

    def __init__(self, curves: Line | Circle | Ellipse, normals: Floats, lever: float) -> None:
        self.curves, self.normals, self.lever = curves, normals, lever

    def distances(self, points: Floats, shapes: Floats, pairs: Pairs) -> Floats:
        errors = self.curves.misalignments(points, self.normals, shapes, pairs)
        errors *= self.lever**2
        errors += self.curves.distances(points, shapes, pairs)
        return errors

    def refit(self, points: Floats, shapes: Floats, pairs: Pairs, weights: Floats) -> Floats:
        return self.curves.refit(points, shapes, pairs, weights)

    def codimensions(self, points: Floats, shapes: Floats) -> float:
        return 2.0

    def log_extents(self, shapes: Floats) -> Floats:
        return self.curves.log_extents(shapes)

    def parameter_counts(self, shapes: Floats) -> float:
        return self.curves.parameter_counts(shapes)
