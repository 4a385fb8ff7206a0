"""The table of kinds, which the fitters, drawing, batches and the command read. It loads nothing until asked."""

from importlib import import_module
from typing import Any, NamedTuple

Color = tuple[int, int, int]

# Distinct on grey and for the colour-blind
AMBER, RED, BLUE, GREEN = (255, 176, 0), (255, 32, 96), (0, 200, 255), (0, 230, 140)


class Kind(NamedTuple):
    """A kind of shape. `fit_<name>` finds it among points, and `detect_<name>` in pictures."""

    name: str
    type: str  # the result's "module:Class" in this folder
    family: str  # its "module:Class" in `sets`
    size: str | None  # the option that limits its size
    dimensions: int | None = None  # of its points, unless any will do
    planar_family: str | None = None  # a faster one for the plane
    color: Color = RED
    in_pictures: bool = False

    @property
    def singular(self) -> str:
        return "torus" if self.name == "tori" else self.name.removesuffix("s")

    @property
    def result(self) -> Any:
        module, name = self.type.split(":")
        return getattr(import_module(f"mmlvision.results.{module}"), name)

    def family_in(self, dimensions: int) -> str:
        return self.planar_family if dimensions == 2 and self.planar_family else self.family

    def empty(self, dimensions: int, **known: Any) -> Any:
        """A result without shapes."""
        import numpy as np

        from mmlvision.results.support import Support
        from mmlvision.sets.geometry import family_named
        from mmlvision.sets.pairs import NO_PAIRS

        rows = np.empty((0, family_named(self.family_in(dimensions)).layout(dimensions).width))
        support = Support(np.empty((0, dimensions)), NO_PAIRS, np.empty(0))
        return self.result(self.result._parameters_of(rows, support), np.empty(0), support, **known)


KINDS = {
    kind.name: kind
    for kind in [
        Kind("lines", "lines:Lines", "spatial_line:SpatialLine", "min_length", None, "line:Line", AMBER, True),
        Kind("circles", "circles:Circles", "circle:Circle", "radius", 2, in_pictures=True),
        Kind("ellipses", "ellipses:Ellipses", "ellipse:Ellipse", "radius", 2, color=BLUE, in_pictures=True),
        Kind("planes", "hyperplanes:Hyperplanes", "plane:Hyperplane", None, color=AMBER),
        Kind("hyperplanes", "hyperplanes:Hyperplanes", "plane:Hyperplane", None, color=AMBER),
        Kind("spheres", "spheres:Spheres", "sphere:Sphere", "radius", None, "circle:Circle"),
        Kind("cylinders", "cylinders:Cylinders", "cylinder:Cylinder", "radius", 3),
        Kind("cones", "cones:Cones", "cone:Cone", "radius", 3),
        Kind("tori", "tori:Tori", "torus:Torus", "radius", 3),
        Kind("ellipsoids", "ellipsoids:Ellipsoids", "ellipsoid:Ellipsoid", "radius", 3),
    ]
}
PICTURE_KINDS = {name: kind for name, kind in KINDS.items() if kind.in_pictures}
PICTURE_KINDS["quadrilaterals"] = Kind(
    "quadrilaterals", "quadrilaterals:Quadrilaterals", "line:Line", "min_length", 2, color=GREEN, in_pictures=True
)  # four lines make one, and no fitter seeks it among points
SPATIAL_CIRCLES = Kind(
    "circles", "spatial_circles:SpatialCircles", "spatial_circle:SpatialCircle", "radius", 3, "circle:Circle"
)


def kind_named(name: str, dimensions: int) -> Kind:
    """Circles in space have a row and a result of their own."""
    return SPATIAL_CIRCLES if (name, dimensions) == ("circles", 3) else KINDS[name]


def plural(noun: str) -> str:
    return "tori" if noun == "torus" else f"{noun}s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else plural(noun)}"
