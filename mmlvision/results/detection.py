"""The shapes of every kind in one picture."""

from dataclasses import dataclass

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.results import pixels
from mmlvision.results.circles import Circles
from mmlvision.results.ellipses import Ellipses
from mmlvision.results.lines import Lines
from mmlvision.results.nesting import outermost_ellipses
from mmlvision.results.several import Several
from mmlvision.results.shapes import Shapes
from mmlvision.storing import stored


@stored
@dataclass(frozen=True, eq=False, repr=False)
class Detection(Several):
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
    def _by_name(self) -> dict[str, Shapes]:
        return {"lines": self.lines, "circles": self.circles, "ellipses": self.ellipses}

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

    def _round_shapes(self) -> Floats:
        return np.vstack([self.circles._pixel_ellipses, self.ellipses._pixel_ellipses])
