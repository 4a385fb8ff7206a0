"""A solid thing has one level inside. That shows its outline where lashes or glints have kept it from being traced."""

import math

import numpy as np

from mmlvision.arrays import TINY
from mmlvision.compiling import inlined, part
from mmlvision.detection.proposals import all_round
from mmlvision.edges.find import Edges
from mmlvision.edges.slopes import level
from mmlvision.edges.tolerances import CLEAR
from mmlvision.lanes import WIDTH, Lanes, clipped, filled, total, where

EVEN = 0.35  # of its contrast: a level that differs so much from the inside's is another thing's
ASTRIDE = 0.6  # share of a step by which the level on an outline that it shows may be off half way
SPECK_BLURS = 7.0  # radius at which it shows half as much: blur gives any smaller speck one level
HIDDEN = 0.7  # share of a stretch under another thing that counts neither for the outline nor against it


@inlined
def alike(gaps: Lanes, most: float) -> Lanes:
    return clipped(1 - gaps * gaps * gaps * gaps / most**4, 0, 1)


@part
def ring(edges: Edges, shape: np.record, outward: float, onward: float) -> Lanes:
    """The levels all round an outline, so far outside it and along it, in units of its contrast."""
    x, y = all_round(shape, outward)
    x, y = x - (y - shape.y) * (onward / shape.a), y + (x - shape.x) * (onward / shape.a)
    contrast = math.copysign(shape.strength * shape.blur * math.sqrt(math.tau), shape.lightness)
    return level(edges.smooth, edges.layers[shape.layer], x, y) / contrast


@inlined
def usual_level(levels: Lanes) -> float:
    """A mean that leaves out glints, and NaN."""
    known = where(abs(levels) >= 0, 1, 0)
    levels, weights, usual = where(known > 0, levels, 0), known, 0.0
    for _ in range(3):
        usual = total(weights * levels) / (total(weights) + TINY)
        weights = known / (1 + (levels - usual) * (levels - usual) / EVEN**2)
        weights = weights * weights
    return usual


@inlined
def share_filled(edges: Edges, shape: np.record) -> float:
    """The share of an outline's untraced part that is a step from the inside's one level to another.

    Each place is also read a little to both sides, in case a lash crosses just there.
    """
    clear, traced, speck = CLEAR * shape.blur, shape.mass / shape.extent, SPECK_BLURS * shape.blur / shape.b
    if traced >= 1 or speck > 2:  # a seventeenth at most is left of the share, and only its square counts
        return 0.0
    reach = min(clear, shape.b / 2)
    deep = ring(edges, shape, -(reach + shape.b) / 2, 0.0)
    own = usual_level(deep)
    solid, shown, covered = alike(deep - own, EVEN), filled(0), filled(0)
    if total(solid) < WIDTH * traced:
        return 0.0
    for way in range(-1, 2):
        even = alike(ring(edges, shape, -reach, way * clear) - own, EVEN)
        step, rise = own - ring(edges, shape, 2 * reach, way * clear), own - ring(edges, shape, 0.0, way * clear)
        here = even * clipped(step / EVEN, 0, 1) * alike(rise / step - 0.5, ASTRIDE)
        shown, covered = where(here > shown, here, shown), covered if way else 1 - even
    share = total(solid * shown) / (WIDTH - HIDDEN * total(solid * covered * (1 - shown)))
    return max(share - traced, 0.0) / (1 - traced) / (1 + speck**4)
