"""A solid thing has one level inside. That shows its outline where lashes or glints have kept it from being traced."""

import math

import numpy as np

from mmlvision.arrays import TINY
from mmlvision.compiling import inlined, part
from mmlvision.detection.proposals import all_round
from mmlvision.edges.find import Edges
from mmlvision.edges.slopes import level
from mmlvision.lanes import WIDTH, Lanes, total, where

CLEAR = 3.04  # blurs from the outline at which its sides are read
EVEN = 0.348  # of its contrast: a level that differs so much from the inside's is another thing's
SHOWING = 0.424  # of its contrast: a step that shows the outline


@inlined
def unit_range(values: Lanes) -> Lanes:
    return where(values > 0, where(values < 1, values, 1), 0)


@part
def ring(edges: Edges, shape: np.record, outward: float) -> Lanes:
    """The levels all round an outline, so far outside it, in units of its contrast."""
    x, y = all_round(shape, outward)
    contrast = math.copysign(shape.strength * shape.blur * math.sqrt(math.tau), shape.lightness)
    return level(edges.smooth, edges.layers[shape.layer], x, y) / contrast


@inlined
def share_filled(edges: Edges, shape: np.record) -> float:
    """The share of an outline along which the inside has its one level, and the outside another."""
    reach = min(CLEAR * shape.blur, shape.b / 2)
    inside, deep = ring(edges, shape, -reach), ring(edges, shape, -(reach + shape.b) / 2)
    shown = unit_range((inside - ring(edges, shape, reach)) / SHOWING)
    own = total(where(shown > 0, shown * inside, 0)) / (total(shown) + TINY)
    strays = (inside - own) * (inside - own) + (deep - own) * (deep - own)
    return total(shown * unit_range(1 - strays / EVEN**2)) / WIDTH
