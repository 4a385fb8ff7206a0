"""The shapes of several kinds among one set of points."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mmlvision.arrays import Floats, Indices
from mmlvision.results.kinds import KINDS, kind_named
from mmlvision.results.meshes import Mesh, mesh_of
from mmlvision.results.several import Several
from mmlvision.results.shapes import Shapes
from mmlvision.storing import stored
from mmlvision.threads import cached_property

ORDER = sorted(
    (name for name in KINDS if name != "hyperplanes"), key=lambda name: KINDS[name].in_pictures
)  # curves last


@stored
@dataclass(frozen=True, eq=False, repr=False)
class Fit(Several):
    """What `fit` finds: each surface or curve once, as its simplest kind.

    Its length is the number of shapes. They are numbered, and iterated over, in the order of the attributes. Each
    kind has `labels` of its own too, and one that was not sought is empty.

    Attributes
    ----------
    planes, spheres, cylinders, cones, tori, ellipsoids
        In space.
    lines, circles, ellipses
        In the plane; the first two in space too.
    kinds : dict
        The results of the kinds that were sought, by these names.
    """

    kinds: dict[str, Shapes]

    @property
    def _by_name(self) -> dict[str, Shapes]:
        return {name: self.kinds[name] for name in ORDER if name in self.kinds}

    def __getattr__(self, name: str) -> Any:
        if name in self.kinds:
            return self.kinds[name]
        kind = kind_named(name, self.dimensions) if name in ORDER else None
        if kind is None or kind.dimensions not in (None, self.dimensions):
            raise AttributeError(f"this fit has no {name!r}; it has {', '.join(self._by_name)} and labels")
        return kind.empty(self.dimensions, labels=np.full(len(self.labels), -1, np.int32))

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.kinds]

    @property
    def dimensions(self) -> int:
        """The number of coordinates of a point."""
        return self.parts[0].dimensions

    @cached_property
    def labels(self) -> Indices:
        """(n,): each fitted point's shape, counted through all the kinds, or -1 for clutter."""
        return self._numbered(shapes.labels for shapes in self.parts)

    def predict(self, points: ArrayLike) -> Indices:
        """Labels new points as the fit did its own."""
        return self._numbered(shapes.predict(points) for shapes in self.parts)

    def distances(self, points: ArrayLike) -> Floats:
        """(n, k): the distance of every point from every shape, taken whole."""
        return np.hstack([shapes.distances(points) for shapes in self.parts])

    def scaled(self, factor: float) -> "Fit":
        """The same shapes with every length multiplied by `factor`."""
        return Fit({name: shapes.scaled(factor) for name, shapes in self.kinds.items()})

    def to_mesh(self, whole: bool = False) -> Mesh:
        """The surfaces as triangles, labelled as the points are. Curves are left out. See `Shapes.to_mesh`."""
        if self.dimensions != 3:
            raise ValueError(f"to_mesh needs surfaces in space; these shapes have {self.dimensions} dimensions")
        grids = (shapes._surfaces(whole) if shapes._is_surface else [None] * len(shapes) for shapes in self.parts)
        return mesh_of([*itertools.chain(*grids)])

    def _numbered(self, parts: Iterable[Indices]) -> Indices:
        labels: Any = np.int32(-1)
        first = 0
        for shapes, own in zip(self.parts, parts, strict=True):
            labels, first = np.where((labels < 0) & (own >= 0), own + first, labels), first + len(shapes)
        return labels
