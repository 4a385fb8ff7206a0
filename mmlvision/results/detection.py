"""The shapes of every kind in one picture."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.results import pixels, tables
from mmlvision.results.circles import Circles
from mmlvision.results.ellipses import Ellipses
from mmlvision.results.lines import Lines
from mmlvision.results.nesting import outermost_ellipses
from mmlvision.results.shapes import Shape, Shapes
from mmlvision.storing import stored


@stored
@dataclass(frozen=True, eq=False, repr=False)
class Detection:
    """What `detect` finds: each outline once, as its simplest kind.

    Its length is the number of shapes, and it iterates over the lines, the circles, then the ellipses.

    Attributes
    ----------
    lines : Lines
    circles : Circles
    ellipses : Ellipses
    """

    lines: Lines
    circles: Circles
    ellipses: Ellipses

    @property
    def parts(self) -> tuple[Lines, Circles, Ellipses]:
        """The lines, the circles and the ellipses."""
        return self.lines, self.circles, self.ellipses

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def __iter__(self) -> Iterator[Shape]:
        return itertools.chain(*self.parts)

    def scaled(self, factor: float) -> "Detection":
        """The same shapes with every length multiplied by `factor`, such as millimetres per pixel."""
        return Detection(self.lines.scaled(factor), self.circles.scaled(factor), self.ellipses.scaled(factor))

    def outermost(self) -> "Detection":
        """The same lines, and the circles and ellipses that lie inside no other circle or ellipse."""
        kept = outermost_ellipses(self._round_shapes())
        return Detection(self.lines, self.circles[kept[: len(self.circles)]], self.ellipses[kept[len(self.circles) :]])

    def label_mask(self, shape: tuple[int, ...] | None = None) -> Indices:
        """A picture that numbers the circles' pixels from 1, then the ellipses'. See `Circles.label_mask`."""
        return pixels.label_mask(self._round_shapes(), self.circles.image_shape if shape is None else shape)

    def to_dict(self) -> dict[str, list[Any]]:
        """One table of all the shapes, led by a `kind` column. What a kind does not have is None."""
        parts = [{"kind": [shapes.kind] * len(shapes)} | shapes.to_dict() for shapes in self.parts]
        names = dict.fromkeys(itertools.chain(*parts))
        return {name: [cell for part in parts for cell in part.get(name, [None] * len(part["kind"]))] for name in names}

    def to_json(self, indent: int | None = None) -> str:
        """A JSON object with the lists `lines`, `circles` and `ellipses`. An infinite error is `null`."""
        return json.dumps({f"{shapes.kind}s": tables.records(shapes.to_dict()) for shapes in self.parts}, indent=indent)

    def _round_shapes(self) -> Floats:
        return np.vstack([self.circles._pixel_ellipses, self.ellipses._pixel_ellipses])

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self.parts))

    def _repr_html_(self) -> str:
        return "".join(shapes._repr_html_() for shapes in self.parts)


def parts_of(result: Any, name: str) -> tuple[Shapes, ...]:
    """The results of one kind each in a detection, a result, one shape, or a list of these."""
    if isinstance(result, Detection):
        return result.parts
    if isinstance(result, Shapes):
        return (result,)
    if isinstance(result, Shape):
        return (result._shapes[[result._row]],)
    if isinstance(result, list | tuple):
        return tuple(part for each in result for part in parts_of(each, name))
    raise TypeError(f"{name} must be what a detect or fit function returned; got {type(result).__name__}")
