"""Bands about a shape, on a ladder of widths."""

import numpy as np

from mmlvision.compiling import inlined


@inlined
def rung(ratio: float) -> int:
    """A ratio's place on the ladder 1, 1.5, 2, 3, 4, 6...: 0 from 1 to 1.5, and negative below 1. The sign is ignored.

    It is read from the number's exponent and first binary digit, which is far quicker than a logarithm.
    """
    return int((np.float64(ratio).view(np.int64) >> 51) & 0xFFF) - 2046


@inlined
def rung_top(step: int) -> float:
    """The ratio at which a rung ends."""
    return np.int64((step + 2047) << 51).view(np.float64)


@inlined
def volume(ratio: float, codimension: int) -> float:
    """That of a band `ratio` times as wide. Clutter is not trusted to fill over three directions evenly."""
    return ratio if codimension == 1 else ratio * ratio if codimension == 2 else ratio * ratio * ratio
