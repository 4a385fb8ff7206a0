"""What the user knows about the shapes, checked: once for pictures and point sets."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from mmlvision.learning.model import Method, check_method

Kind = Literal["lines", "circles", "ellipses"]
Polarity = Literal["dark", "light"]
Interval = tuple[float, float]
STROKE_WIDTH = 3.0  # pixels: a pen's or a printer's line; wider bars have two edges worth reporting
ANY_ANGLE, ANY_RADIUS = (0.0, math.pi), (0.0, math.inf)
SEEDS = 1 << 62


@dataclass(frozen=True)
class Options:
    """None means that the user has not said. Lengths are in pixels, or in the points' unit."""

    kinds: tuple[Kind, ...] = ()  # pictures only
    n: int | None = None
    radius: Interval | None = None
    min_length: float | None = None
    angle: Interval | None = None  # pictures only
    stroke_width: float | None = None  # pictures only
    noise: float | None = None  # in a picture's levels, or in the points' unit
    method: Method = "hci"
    threads: int = 1
    clutter: bool = True  # point sets only
    seed: int = 0  # point sets only
    polarity: Polarity | None = None  # pictures only: the inside of a round shape, or a stroke's ink
    max_gap: float | None = None  # pictures only
    pieces: bool = False  # pictures only: lines will be joined into sides, whose roughness is judged as a whole

    def __post_init__(self) -> None:
        if self.n is not None and not (is_number(self.n, Integral) and self.n >= 0):
            raise ValueError(f"n must be a whole number from 0 up, or None to have the shapes counted; got {self.n!r}")
        for name in ("min_length", "stroke_width", "noise", "max_gap"):
            value = getattr(self, name)
            if value is not None and not (is_number(value) and 0 <= value < math.inf):
                raise ValueError(f"{name} must be a finite number from 0 up; got {value!r}")
        if self.radius is not None and not (is_interval(self.radius) and self.radius[0] >= 0):
            raise ValueError(f"radius must be (low, high), with 0 <= low <= high; got {self.radius!r}")
        if self.angle is not None and not (is_interval(self.angle) and max(map(abs, self.angle)) <= 2 * math.pi):
            raise ValueError(
                f"angle must be (low, high) in radians, with -2 pi <= low <= high <= 2 pi; got {self.angle!r}"
            )
        if not isinstance(self.clutter, bool | np.bool_):
            raise ValueError(f"clutter must be True or False; got {self.clutter!r}")
        if not (self.polarity is None or (isinstance(self.polarity, str) and self.polarity in ("dark", "light"))):
            raise ValueError(f'polarity must be "dark", "light" or None; got {self.polarity!r}')
        check_method(self.method)
        for name in ("radius", "angle"):  # an array or a list becomes the pair of floats that its type promises
            if (interval := getattr(self, name)) is not None:
                object.__setattr__(self, name, tuple(map(float, interval)))


def is_number(value: Any, kind: type = Real) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def is_interval(value: Interval) -> bool:
    try:
        low, high = value
    except (TypeError, ValueError):
        return False
    return is_number(low) and is_number(high) and low <= high


def seed_of(random_state: Any) -> int:
    """Checks a `random_state=` option. None means a fixed seed."""
    if random_state is None or (is_number(random_state, Integral) and random_state >= 0):
        return int(random_state or 0) % SEEDS
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(8)) % SEEDS
    raise ValueError(f"random_state must be a whole number from 0 up, or a NumPy generator; got {random_state!r}")
