"""What it costs to state each proposal: its parameters, its place among look-alikes, and what is missing of it.

The clutter is a free-form chain, and a shape pays only for what it states beyond one. All prices are in nats, and
are set where labelled photographs and generated scenes are best served together.
"""

import math

import numpy as np

from mmlvision.arrays import Indices
from mmlvision.compiling import inlined, part
from mmlvision.detection.census import Census, edges_near, rivalling, size_class
from mmlvision.detection.evidence import SIDE
from mmlvision.detection.exits import Exits, count_exits, lopsidedness
from mmlvision.detection.proposals import CIRCLE, LINE
from mmlvision.edges.find import Edges
from mmlvision.edges.tolerances import SHARP

SPAN = 0.4  # pixels: a parameter's range, given the chain

LINE_PRICE = 4.7  # for beginning a line
LINE_COMMON = 15.0  # times its layer's clear lines: a nat for each e-fold by which all its edges outweigh that
RUNS_ON = 0.9  # for each end at which its edge goes on smoothly: it may be a curve's chord
CORNER = 1.75  # less for each end at a corner, which the next line states as well

OVAL_PRICE = 10.0  # for closing an outline
FEW = 75.6  # ties of other edges around it, from which chance offers look-alikes
OVAL_NAMING = 2.49  # for each e-fold of those: blur makes every speck of texture round
RARITY = 6.27  # for each e-fold by which its layer's other edges outweigh the outlines of its size,
COMMON = 3.4  # beyond so many times
CROWD = 1.16  # less for each e-fold of outlines of its size, which have told its radius
MISSING = 0.422  # for each tie of it that is missing,
GAINSAID = 4.67  # and more if its edge goes on smoothly elsewhere: the rest is then not hidden, but not there
LOPSIDED = 4.92  # if all that shows lies to one side
CONTACT = 1.5  # less for each tie that contacts hide: it foretells where they are
RESUME = 4.0  # less for each e-fold of its stretches: it foretells where each begins, as a free-form chain cannot


@inlined
def parameter_price(shape: np.record) -> float:
    parameters = 4 if shape.kind == LINE else (3 if shape.kind == CIRCLE else 5) + (shape.gap != 0)
    return math.log(1 + shape.mass / shape.variance * SPAN**2) * parameters / 2


@part
def line_price(layer: np.record, shape: np.record, exits: Exits, census: Census) -> float:
    rarity = census.others[shape.layer, 0] / (census.straight[shape.layer] + shape.mass)
    price = parameter_price(shape) + LINE_PRICE + math.log(1 + rarity / LINE_COMMON)
    price += 2 * (-CORNER if shape.is_side else RUNS_ON * exits.smooth - CORNER * exits.corners)
    return price * min(max(shape.blur / (SHARP * layer.smoothing), 1.0), 3.0)


@part
def oval_price(edges: Edges, shape: np.record, members: Indices, census: Census) -> float:
    layer, exits = edges.layers[shape.layer], count_exits(edges.points, shape, members)
    near = edges_near(census, layer, edges.points[members[len(members) // 2]].tile, shape)
    alike = census.round[size_class(edges.layers, shape)]
    naming = OVAL_PRICE + OVAL_NAMING * math.log(1 + near / FEW) - CROWD * math.log(1 + alike / (shape.extent + 1))
    naming += RARITY * math.log(1 + rivalling(census.others, shape.layer, shape) / (alike + 1) / COMMON)
    traced = shape.mass / (2 * SIDE if shape.gap else 1.0)  # a stroke's second side shows no more of it
    lopsided, untraced = lopsidedness(edges.points, shape, members), max(shape.extent - traced, 0.0)
    missing = (MISSING + GAINSAID * exits.smooth) * (1 - shape.filled**2) * untraced + LOPSIDED * lopsided
    missing -= RESUME * math.log(max(exits.stretches, 1)) * shape.b / shape.a  # two lines foretell a flat one's as well
    return parameter_price(shape) + max(naming, 0.0) + missing - CONTACT * shape.hidden
