"""Whether there is an edge along a path: each stretch is a witness, whose slopes are weighed against its ground."""

import math

import numpy as np

from mmlvision.arrays import TINY, Singles
from mmlvision.casts import int64
from mmlvision.compiling import part
from mmlvision.measuring.paths import noise_of

PRESENT = 5.0  # sigmas: the best of all paths through plain noise has about four
SIDE = 6  # cells of a profile on either side of the path
FLANK = 3  # cells from a crest beyond which its slope is compared with its surroundings': a shading has no crest
FLANK_NOISE = 1.2  # times a slope's noise: that of this comparison
WITNESSES = 16  # stretches of an outline that testify to it,
LOUDEST = 8.0  # each with at most so many sigmas: about a sixth of the outline must show
APART = 5  # witnesses: so far from each other, they differ by all of a texture's blotches
CHANCE = 1.2  # times as much as neighbours: what they may differ by in plain noise
BLOTCH = 1.5  # times the blur of its edge: the distance over which a blotch changes
SLIGHT = 1.02  # a ratio up to this is not worth measuring
MEAN_DIFFERENCE = math.sqrt(math.pi) / 2  # sigmas in the mean size of the difference of two values
RESTLESS = 1.5  # times the strip's noise: chance seldom gives both sides of a witness more
WARY, ONE_SIDED = 1.6, 0.5  # times a texture's noise: within it, where few values tell that; and along its border


@part
def blotchiness(table: Singles, width: int, noise: float, softness: float) -> float:
    """By how much a texture's sum along the path outgrows that of plain noise which differs as much between neighbours.

    Blotches that span several witnesses are stronger than those differences show, they all testify alike, and so few
    of them leave their strength in doubt: the ratio counts three times. A blotch is about as long as its edge is soft,
    so whatever else changes along a crisp edge does not count against it. `softness` is in witnesses.
    """
    most = math.sqrt(1 + (BLOTCH * softness) ** 2)
    if len(table) <= APART * width or most < SLIGHT:
        return 1.0
    return min(max(noise_of(table, APART * width) / (CHANCE * noise), 1.0), most) ** 3


@part
def unrest(profiles: Singles, group: int, first: int) -> float:
    """The noise on one side of a witness, from how it differs there from its neighbours; NaN if that is unknown."""
    total = count = 0.0
    for other in range(max(group - 1, 0), min(group + 2, len(profiles))):
        for cell in range(first, first + SIDE - FLANK + 1):
            size = abs(profiles[other, cell] - profiles[group, cell])
            if other != group and size < np.inf:
                total, count = total + size, count + 1
    return MEAN_DIFFERENCE * total / count


@part
def noise_at(profiles: Singles, group: int, noise: float) -> float:
    """The noise of one witness. A path may cross both plain ground and a texture, and the strip's is the former's."""
    one, other = unrest(profiles, group, int64(0)), unrest(profiles, group, int64(SIDE + FLANK))
    loudest = max(one, other) * (WARY if one > RESTLESS * noise and other > RESTLESS * noise else ONE_SIDED)
    return loudest if loudest > noise else noise


@part
def flank_of(profiles: Singles, group: int) -> float:
    """The mean slope around a witness's crest. A neighbouring edge counts for at most twice the crest."""
    total, known, top = 0.0, 0.0, profiles[group, SIDE]
    for cell in range(2 * SIDE + 1):
        if abs(cell - SIDE) >= FLANK and abs(profiles[group, cell]) < np.inf:
            total, known = total + min(profiles[group, cell], 2 * abs(top)), known + 1
    return total / known


@part
def testimony(profiles: Singles, noise: float) -> tuple[float, float, float]:
    """The sigmas by which the crest stands out, bounded and not, and its height where it shows."""
    bounded = total = heights = squares = count = 0.0
    for group in range(len(profiles)):
        top, flanks = profiles[group, SIDE], flank_of(profiles, group)
        sigmas = (top - flanks) / (FLANK_NOISE * noise_at(profiles, group, noise))
        if abs(sigmas) < np.inf:
            bounded, total = bounded + min(max(sigmas, -LOUDEST / 4), LOUDEST), total + sigmas
            heights, squares, count = heights + max(top, 0.0), squares + max(top, 0.0) ** 2, count + 1
    height = (squares - count * noise**2 * (squares > 2 * count * noise**2)) / (heights + TINY)
    return bounded / math.sqrt(len(profiles)), total / math.sqrt(len(profiles)), height
