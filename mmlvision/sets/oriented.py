"""Curves through points that have normals."""

from collections.abc import Callable

import numpy as np

from mmlvision.arrays import Floats, Mixed
from mmlvision.sets.circle import Circle
from mmlvision.sets.ellipse import Ellipse
from mmlvision.sets.family import Family
from mmlvision.sets.line import Line
from mmlvision.sets.pairs import Pairs
from mmlvision.threads import share

SHARED_PAIRS = {Line: 100_000, Circle: 40_000, Ellipse: 4_000}  # pairs whose work outweighs a thread's hand-off


class Oriented(Family):
    """A family of curves whose points may be off in two ways: in place, and in the direction of their normals.

    A normal that is turned by one radian is as far off as a point that is `lever` away. Normals tell a polygon
    from a circle long before places do. The fit itself is that of the places alone.
    """

    def __init__(self, curves: Line | Circle | Ellipse, normals: Mixed, lever: float, threads: int = 1) -> None:
        self.curves, self.normals, self.lever, self.threads = curves, normals, lever, threads

    def distances(self, points: Floats, shapes: Floats, pairs: Pairs) -> Floats:
        def errors(some: Floats, own: Pairs, _: slice) -> Floats:
            turns = self.curves.misalignments(points, self.normals, some, own)
            turns *= self.lever**2
            turns += self.curves.distances(points, some, own)
            return turns

        return self.in_halves(errors, shapes, pairs)

    def refit(self, points: Floats, shapes: Floats, pairs: Pairs, weights: Floats) -> Floats:
        return self.in_halves(
            lambda some, own, span: self.curves.refit(points, some, own, weights[span]), shapes, pairs
        )

    def in_halves(self, work: Callable[[Floats, Pairs, slice], Floats], shapes: Floats, pairs: Pairs) -> Floats:
        """Shares the shapes between two threads, where there is enough to do."""
        if self.threads == 1 or len(pairs.points) < SHARED_PAIRS[type(self.curves)]:
            return work(shapes, pairs, slice(None))
        middle = int(pairs.starts.searchsorted(len(pairs.points) // 2))
        halves = [(shapes[a:b], *pairs.between(a, b)) for a, b in ((0, middle), (middle, len(shapes)))]
        return np.concatenate(share(lambda half: work(*half), halves, self.threads))

    def codimensions(self, points: Floats, shapes: Floats) -> float:
        return 2.0

    def log_extents(self, shapes: Floats) -> Floats:
        return self.curves.log_extents(shapes)

    def parameter_counts(self, shapes: Floats) -> float:
        return self.curves.parameter_counts(shapes)
