"""A lumpy or wavy shape has fewer independent stretches than its blur alone would leave it."""

from mmlvision.compiling import part
from mmlvision.detection.profiles import Held
from mmlvision.detection.proposals import CIRCLE, LINE

STRETCHES = 12  # that a shape is cut into: enough for a variance, and each is longer than most lumps
CHANCE = 1.3  # times the variance of white noise that so few stretches show, one time in six
SHED = 2.0  # times the excess that is seen: the worst lumps have been shed as clutter
SPARE = 2.5  # stretches beyond its parameters that are left to a shape, or its errors would be infinite


@part
def tiedness(held: Held) -> float:
    """How many times as much the mean of a shape's residuals varies as its points' weights say, from 1 up."""
    (x0, y0, a, b, cos, sin), size, straight = held.fit, len(held.points) // STRETCHES, held.kind == LINE
    if size < 3:
        return 1.0
    # The rows of a matrix that takes an outline to a unit circle; the first is a line's normal.
    u, v, p, q = (-sin, cos, 0.0, 0.0) if straight else (cos / a, sin / a, -sin / b, cos / b)
    squares = tied = stretch = mass = 0.0
    left, parameters = size, 2 if straight else 3 if held.kind == CIRCLE else 5
    for pair in range(len(held.points)):
        x, y, weight = held.places[pair, 0] - x0, held.places[pair, 1] - y0, held.weights[pair]
        off = x * u + y * v if straight else ((x * u + y * v) ** 2 + (x * p + y * q) ** 2 - 1) / 2
        stretch, squares, left = stretch + weight * off, squares + weight * off * off, left - 1
        mass += weight
        tied, stretch, left = tied + stretch * stretch * (not left), stretch * (left > 0), left or size
    excess = SHED * (tied / squares * STRETCHES / (STRETCHES - parameters) - CHANCE) if squares else 0.0
    return max(min(1 + excess, mass / (parameters + SPARE)), 1.0)
