"""Which of a measured shape's points count, and for how much."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Flags, Floats, Indices
from mmlvision.compiling import inlined, kernel, part
from mmlvision.measuring.calipers import Readings
from mmlvision.measuring.strips import SECTOR
from mmlvision.sets.pairs import Pairs

GAP = 3.5  # calipers
PRIOR = 2.0  # points that the noise which the pixels promise is worth, beside the scatter that is seen
KEPT = 0.4  # share of that promise which calipers usually show
LEAST_SPARE = 1e-6  # points: less would be lost in the rounding of their weights
UNFITTED = 1.4  # times the likeness of neighbouring offsets: the fit itself has taken out their slowest swings
SHED = 1.2  # times the variance of the points that it holds: a shape has shed its worst
MISLED = 7.0  # sigmas at which the noise, by misleading the calipers, doubles an edge's variance
STEP_BLURS = 1.5  # along a crest, in which that of a blotch wanders anew


class Scatter(NamedTuple):
    """Of one shape's points."""

    size: int
    freedoms: int  # of the shape
    spacing: float  # pixels from one caliper to the next
    squares: float  # of their offsets, summed,
    products: float  # and the same of each offset times the next


@inlined
def squared_distance(points: Floats, one: int, other: int) -> float:
    return (points[one, 0] - points[other, 0]) ** 2 + (points[one, 1] - points[other, 1]) ** 2


@part
def clear_around(points: Floats, members: Indices, end: int, reach: float, kept: Flags) -> None:
    for index in range(len(members)):
        kept[index] &= squared_distance(points, members[index], members[end]) >= reach**2


@kernel
def are_inner(points: Floats, pairs: Pairs, spacings: Floats, tangents: Floats, fewest: int) -> Flags:
    """Flags all but the points beside a gap: there the edge blends with whatever hides or continues it.

    Beside a wide gap, those within `tangents` go too, if `fewest` remain: a straight side stays so long within the
    noise of an arc.
    """
    inner, curved = np.ones(len(pairs.points), np.bool_), np.ones(len(pairs.points), np.bool_)
    for shape in range(len(spacings)):
        span = slice(pairs.starts[shape], pairs.starts[shape + 1])
        members, own, own_curved, left = pairs.points[span], inner[span], curved[span], 0
        for index in range(len(members)):
            gap = squared_distance(points, members[index - 1], members[index])
            for end in range(index - 1, index + 1 if gap > (GAP * spacings[shape]) ** 2 else index - 1):
                own[end] = own_curved[end] = False
                if gap > (2 * tangents[shape]) ** 2:
                    clear_around(points, members, end, tangents[shape], own_curved)
        for index in range(len(members)):
            left += own_curved[index]
        for index in range(len(members) if left >= fewest else 0):
            own[index] = own_curved[index]
    return inner


@part
def steadiness(scatter: Scatter, blur: float) -> float:
    """The sigmas by which a crest that keeps to its shape is no blotch's, which wanders by about its own blur."""
    rms = math.sqrt(scatter.squares / max(scatter.size - scatter.freedoms - 1, TINY))
    spare = scatter.size * min(scatter.spacing / (STEP_BLURS * blur + TINY), 1.0) - scatter.freedoms
    return math.sqrt(2 * max(spare, 0.0) * math.log(max(blur / rms, 1.0)))


@part
def point_weight(scatter: Scatter, noise: float, strength: float) -> float:
    """The weight of a shape's points at which their scatter gives its true errors.

    A few points may lie close by luck, so what the pixels promise counts too. Offsets that follow their neighbours',
    as on a blotchy ground, count as fewer. So do those of a faint edge, whose calipers the noise also misleads.
    """
    spare = max(scatter.size - scatter.freedoms, 1)
    alike = min(UNFITTED * max(scatter.products, 0.0) / scatter.squares, spare / (spare + 2))
    variance = (scatter.squares + PRIOR * (KEPT * noise) ** 2) / (spare + PRIOR - 1)
    variance *= SHED * (1 + alike) / (1 - alike) * (1 + (MISLED / max(strength, 1.0)) ** 3)
    variance *= math.sqrt(max(SECTOR / scatter.spacing, 1.0))  # calipers that stand closer share their pixels
    return (scatter.freedoms + max(scatter.squares / variance, LEAST_SPARE)) / max(scatter.size, 1)


@kernel
def weigh(
    offsets: Floats, starts: Indices, readings: Readings, spacings: Floats, freedoms: int, step: int
) -> tuple[Floats, Floats, Floats]:
    """Each shape's summed squares, the sigmas of its edge, and the weight of its points."""
    squares, strengths, weights = np.empty(len(spacings)), np.empty(len(spacings)), np.empty(len(spacings))
    for shape in range(len(spacings)):
        total, products, before = TINY, 0.0, 0.0
        for offset in offsets[starts[shape] : starts[shape + 1]]:
            total, products, before = total + offset * offset, products + offset * before, offset
        scatter = Scatter(starts[shape + 1] - starts[shape], freedoms, spacings[shape], total, products)
        steady = np.minimum(steadiness(scatter, readings.blurs[shape]), readings.sigmas[shape])
        squares[shape], strengths[shape] = total, np.fmax(readings.strengths[shape], steady)
        weights[shape] = point_weight(scatter, min(readings.noises[shape], step), strengths[shape])
    return squares, strengths, weights
