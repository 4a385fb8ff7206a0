"""A lumpy or wavy shape has fewer independent stretches than its blur alone would leave it."""

import math

from mmlvision.compiling import part
from mmlvision.detection.profiles import Held
from mmlvision.detection.proposals import CIRCLE, LINE

STRETCHES = 12  # that a shape is cut into: enough for a variance, and each is longer than most lumps
CHANCE = 1.3  # times the variance of white noise that so few stretches show, one time in six
SHED = 2.0  # times the excess that is seen: the worst lumps have been shed as clutter


@part
def tiedness(held: Held) -> float:
    """How many times as much the mean of a shape's residuals varies as its points' weights say, from 1 up."""
    row, size = held.row, len(held.points) // STRETCHES
    if size < 3:
        return 1.0
    u, v, p, q, parameters = -row[3], row[2], 0.0, 0.0, 2  # the rows of a matrix that takes an outline to a unit circle
    if held.kind != LINE:
        minor, angle, parameters = (row[2], 0.0, 3) if held.kind == CIRCLE else (row[3], row[4], 5)
        cos, sin = math.cos(angle), math.sin(angle)
        u, v, p, q = cos / row[2], sin / row[2], -sin / minor, cos / minor
    squares = tied = 0.0
    for first in range(0, len(held.points), size):
        stretch, places, weights = 0.0, held.places[first : first + size], held.weights[first : first + size]
        for pair in range(len(weights)):
            x, y = places[pair, 0] - row[0], places[pair, 1] - row[1]
            off = x * u + y * v if held.kind == LINE else ((x * u + y * v) ** 2 + (x * p + y * q) ** 2 - 1) / 2
            stretch, squares = stretch + weights[pair] * off, squares + weights[pair] * off * off
        tied += stretch * stretch
    return 1 + SHED * max(tied / squares * STRETCHES / (STRETCHES - parameters) - CHANCE, 0.0) if squares else 1.0
