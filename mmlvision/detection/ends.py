"""Finds where each line ends: where the edge that it follows fades, between the pixels."""

import numpy as np

from mmlvision.arrays import Floats, Singles
from mmlvision.casts import float64
from mmlvision.compiling import inlined, part
from mmlvision.detection.profiles import Held
from mmlvision.edges.find import Edges
from mmlvision.edges.layout import in_picture
from mmlvision.edges.slopes import READINGS, STEPS, Track, walk
from mmlvision.edges.subpixel import points_at
from mmlvision.lanes import WIDTH, filled, lane, least, most, total, where
from mmlvision.picking import load_rest

FADED = 0.55  # of a line's mean strength: at a square corner an edge has fallen to half, at a blunt one to more
REACH = 4.0  # blurs, or pixels of the layer where the line was chosen, within which its end is sought


@part
def fading(smooth: Singles, layer: np.record, track: Track, outermost: float, way: float, reach: int) -> float:
    """Where the slope passes through FADED, near a line's outermost point."""
    slopes = walk(smooth, layer, track, outermost - way, way).slopes
    here = lane(slopes, READINGS)
    step, there = (way, lane(slopes, 2 * READINGS)) if here > FADED else (-way, lane(slopes, 0))
    for steps in range(reach):
        if steps % STEPS == 1:
            slopes = walk(smooth, layer, track, outermost + (steps + 1) * step, step).slopes
        there = lane(slopes, (steps - 1) % STEPS * READINGS) if steps else there
        if np.isnan(there):
            return outermost + steps * step
        if (there > FADED) != (here > FADED):
            return outermost + (steps + (here - FADED) / (here - there)) * step if not np.isnan(here) else outermost
        here = there
    return outermost + way


@inlined
def fill_ends(edges: Edges, held: Held, chosen: np.record, blur: float, ends: Floats) -> None:
    """(x1, y1, x2, y2) in the picture."""
    doubt = max(blur, edges.layers[chosen.layer].scale)
    (x, y, _, _, dx, dy), layer = held.fit, held.layer
    lows = highs = low_facings = high_facings = masses = inks = gaps = steps = ridges = filled(0)
    for first in range(0, len(held.points), WIDTH):
        point, weight = points_at(edges.points, load_rest(held.points, first)), load_rest(held.weights, first)
        along = ((point.x - x) * dx + (point.y - y) * dy) * (weight > 0)
        facing = where(point.ny * dx < point.nx * dy, -1, 1)  # which may change along the line
        low_facings, high_facings = where(along < lows, facing, low_facings), where(along > highs, facing, high_facings)
        lows, highs, ink = (
            where(along < lows, along, lows),
            where(along > highs, along, highs),
            weight * (abs(point.gap) > 0),
        )
        masses, inks, gaps = masses + weight, inks + ink, gaps + ink * abs(point.gap)
        steps, ridges = (
            steps + (weight - ink) * point.strength,
            ridges + ink * point.strength * where(point.gap < 0, 1, -1),
        )
    low, high, mass, inked = float64(least(lows)), float64(most(highs)), total(masses), total(inks)
    low_facing, high_facing = most(where(lows > low, -1, low_facings)), most(where(highs < high, -1, high_facings))
    gap, step, ridge = float64(total(gaps)), float64(total(steps)), float64(total(ridges))
    stroke, reach = 2 * inked > mass, int(REACH * doubt / layer.scale)
    if stroke:  # its proposer may have walked on from its last points
        middle = (chosen.x - x) * dx + (chosen.y - y) * dy
        low, high = min(low, middle - chosen.a + reach), max(high, middle + chosen.a - reach)
    half, strength = (gap / inked / 2, ridge / inked) if stroke else (0.0, step / (mass - inked))
    track = Track(x, y, dx, dy, half, strength * (1.0 if stroke else low_facing))
    begin = fading(edges.smooth, layer, track, low, np.float64(-1), reach)
    track = Track(x, y, dx, dy, half, strength * (1.0 if stroke else high_facing))
    last = fading(edges.smooth, layer, track, high, np.float64(1), reach)
    if not last - begin > 1:
        begin, last = low - 1, high + 1
    ends[0], ends[1] = in_picture(layer, x + begin * dx, y + begin * dy)
    ends[2], ends[3] = in_picture(layer, x + last * dx, y + last * dy)
