"""What the user knows about the shapes, checked."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal

from mmlvision.edges.scales import check_noise
from mmlvision.learning.model import Method, check_method

Kind = Literal["lines", "circles", "ellipses"]
Interval = tuple[float, float]
STROKE_WIDTH = 3.0  # pixels: a pen's or a printer's line; wider bars have two edges worth reporting


@dataclass(frozen=True)
class Options:
    kinds: tuple[Kind, ...]
    n: int | None
    radius: Interval | None
    min_length: float | None
    angle: Interval | None
    stroke_width: float | None
    noise: float | None
    method: Method
    threads: int

    def __post_init__(self) -> None:
        if self.n is not None and (not isinstance(self.n, Integral) or isinstance(self.n, bool) or self.n < 0):
            raise ValueError(f"n must be a whole number from 0 up, or None to let the picture decide; got {self.n!r}")
        for name in ("min_length", "stroke_width"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Real) and 0 <= float(value) < math.inf):
                raise ValueError(f"{name} must be a finite number from 0 up; got {value!r}")
        if self.radius is not None and not (is_interval(self.radius) and self.radius[0] >= 0):
            raise ValueError(f"radius must be (low, high) in pixels, with 0 <= low <= high; got {self.radius!r}")
        if self.angle is not None and not (is_interval(self.angle) and max(map(abs, self.angle)) <= 2 * math.pi):
            raise ValueError(
                f"angle must be (low, high) in radians, with -2 pi <= low <= high <= 2 pi; got {self.angle!r}"
            )
        check_noise(self.noise)
        check_method(self.method)


def is_interval(value: Interval) -> bool:
    try:
        low, high = value
    except (TypeError, ValueError):
        return False
    return isinstance(low, Real) and isinstance(high, Real) and low <= high
