"""Where a surface ends. Its outermost points lie beyond that: noise carries some out, and clutter on its continuation
is taken for its own."""

import numpy as np

from mmlvision.arrays import TINY, Floats

OUTER = 16  # the outer one of so many parts of a shape's points may be strays, and the next gives their density
SPARSER = 8.0  # times the usual gap: a stretch as sparse holds strays. Chance leaves that gap at one end in 3,000
QUANTILES = 65_536  # of the places, at most, are looked at: more would only take memory
BLUR = 4.0  # sigmas: from where the points thin out to where noise no longer thins them


def overshoot(depths: Floats, masses: Floats, noise: float, part: int) -> float:
    """How far inside the outermost point an end lies, from the sorted depths below that and the summed weights.

    Noise moves points across an end, but makes none. So the end is where they would reach at the density further in.
    """
    spacing = (depths[2 * part] - depths[part]) / (masses[2 * part] - masses[part])
    edge = depths[(depths[: part + 1] - SPARSER * spacing * masses[: part + 1]).argmax()]
    inner = edge + BLUR * noise
    deepest = min(max(depths[2 * part], inner + BLUR * noise), depths[-1])
    strays, outer, whole = masses[depths.searchsorted([edge - BLUR * noise, inner, deepest])]
    if whole - outer < part * masses[-1] / len(depths) / 2:  # the points come in rings, or the shape is very short
        return 0.0
    return float(np.clip(inner - (outer - strays) * (deepest - inner) / (whole - outer), 0, inner))


def ends_of(places: Floats, noise: float, girth: float = 1.0, widening: float = 0.0) -> tuple[float, float]:
    """The two ends of a surface whose points have some places along it, which this sorts.

    A cone has the more points the wider it is: its girth is given at place 0, and its widening per unit.
    """
    places.sort()
    step = len(places) // QUANTILES + 1
    if not (part := len(places) // step // OUTER):
        return (places[0], places[-1]) if len(places) else (0.0, 0.0)
    ends = []
    for sign, inward in (1, places[::step]), (-1, places[::-step]):
        outer = inward[: max(len(inward) // 2, 2 * part + 1)]
        weights = 1 / np.maximum(girth + widening * outer, noise + TINY**0.5)
        masses = np.append(0, weights.cumsum())
        ends.append(outer[0] + sign * overshoot(abs(outer - outer[0]), masses, noise, part))
    return ends[0], ends[1]


def outer_spacings(places: Floats) -> Floats:
    """(2, 2): the middles of the outer quarters of some places, and their mean spacings there."""
    if not (part := len(places) // 4):
        return np.full((2, 2), np.inf)
    ranks = [0, part, len(places) - 1 - part, len(places) - 1]
    lows, highs = np.partition(places, ranks)[ranks].reshape(2, 2).T
    return np.array([(lows + highs) / 2, (highs - lows) / part])
