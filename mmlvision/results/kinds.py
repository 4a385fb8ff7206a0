"""The table of kinds, which the fitters, drawing, batches and the command read. It loads nothing until asked."""

from importlib import import_module
from typing import Any, NamedTuple

Color = tuple[int, int, int]

AMBER, RED, BLUE = (255, 176, 0), (255, 32, 96), (0, 200, 255)  # distinct on grey and for the colour-blind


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
        return self.name.removesuffix("s")

    @property
    def result(self) -> Any:
        module, name = self.type.split(":")
        return getattr(import_module(f"mmlvision.results.{module}"), name)

    def family_in(self, dimensions: int) -> str:
        return self.planar_family if dimensions == 2 and self.planar_family else self.family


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
    ]
}
PICTURE_KINDS = {name: kind for name, kind in KINDS.items() if kind.in_pictures}
