"""Checks what the user knows about the shapes."""

import math
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from mmlvision.learning.model import Method, Rule
from mmlvision.threads import thread_count

SEEDS = 1 << 62


class Options(NamedTuple):
    n: int  # 0 if unknown
    noise: float  # 0 if unknown
    sizes: tuple[float, float]  # the range of a line's length, or of a round shape's radius or semi-axes
    method: Method
    threads: int
    seed: int


def is_number(value: Any, kind: type = Real) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def radius_range(radius: Any) -> tuple[float, float]:
    if radius is None:
        return 0.0, math.inf
    ends = list(radius) if np.iterable(radius) else []
    if len(ends) != 2 or not all(map(is_number, ends)) or not 0 <= ends[0] < ends[1]:
        raise ValueError(f"radius must be a pair (low, high) with 0 <= low < high; got {radius!r}")
    return float(ends[0]), float(ends[1])


def length_range(min_length: Any) -> tuple[float, float]:
    if min_length is not None and not (is_number(min_length) and 0 <= min_length < math.inf):
        raise ValueError(f"min_length must be a finite number from 0 up; got {min_length!r}")
    return float(min_length or 0), math.inf


def seed_of(random_state: Any) -> int:
    if random_state is None or (is_number(random_state, Integral) and random_state >= 0):
        return int(random_state or 0) % SEEDS
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(8)) % SEEDS
    raise ValueError(f"random_state must be a whole number from 0 up, or a NumPy generator; got {random_state!r}")


def checked_options(
    n: Any, noise: Any, method: Method, threads: Any, random_state: Any, sizes: tuple[float, float] = (0.0, math.inf)
) -> Options:
    if n is not None and not (is_number(n, Integral) and n >= 1):
        raise ValueError(f"n must be a whole number from 1 up, or None to have the shapes counted; got {n!r}")
    if noise is not None and not (is_number(noise) and 0 < noise < math.inf):
        raise ValueError(f"noise must be a positive standard deviation in the points' unit, or None; got {noise!r}")
    return Options(
        int(n or 0), float(noise or 0), sizes, Rule(method).method, thread_count(threads), seed_of(random_state)
    )
