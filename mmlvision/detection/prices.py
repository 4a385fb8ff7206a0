"""What it costs to state each proposal: its parameters, its place among look-alikes, and what is missing of it.

The clutter is a free-form chain, and a shape pays only for what it states beyond one. All prices are in nats, and
are set where labelled photographs and generated scenes are best served together.
"""

import math

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.compiling import inlined, kernel
from mmlvision.detection.census import Census, size_class
from mmlvision.detection.evidence import LINE, Evidence
from mmlvision.detection.exits import AHEAD, Exits, count_exits
from mmlvision.detection.proposers.propose import Proposals
from mmlvision.edges.atlas import Edges

SPAN = 0.5  # pixels: a parameter's range, given the chain
# One less the axis ratio at which an ellipse pays in full for two more parameters: few circles are seen squarely.
FLAT = 0.64
FEW = 60.0  # ties of other edges around a shape, from which chance offers look-alikes

LINE_PRICE = 2.4  # for beginning a line
LINE_NAMING = 0.7  # for each e-fold of look-alikes
COARSE_LINE = 2.5  # more after the finest layer, where a row of anything is a line
RUNS_ON = 1.0  # for each end at which its edge goes on smoothly: it may be a curve's chord
CORNER = 1.4  # less for each end at a corner, which the next line states as well
SHARP = 1.4  # smoothings: a softer edge has fewer independent stretches than ties

OVAL_PRICE = 11.2  # for closing an outline
OVAL_NAMING = 3.2  # for each e-fold of look-alikes: blur makes every speck of texture round
RARITY = 2.9  # for each e-fold by which its layer's other edges outweigh the outlines of its size,
COMMON = 4.0  # beyond so many times
CROWD = 1.6  # less for each e-fold of outlines of its size, which have told its radius
ABSENCE = 1.5  # times the share of it that is missing
MISSING = 0.28  # for each tie of that,
GAINSAID = 2.4  # and more if its edge goes on smoothly elsewhere: the rest is then not hidden, but not there
OVAL_RUNS_ON = 1.6  # for each end of that kind
LEAST_RADIUS = 1.4  # pixels, and
RESOLVED = 1.2  # blurs: any speck looks like a disc so small


@inlined
def parameter_price(shape: np.record) -> float:
    parameters = 4.0 if shape.kind == LINE else 3 + 2 * min((1 - shape.ratio) / FLAT, 1.0)
    return math.log(1 + shape.mass / shape.variance * SPAN**2) * parameters / 2


@inlined
def line_price(shape: np.record, layer: np.record, look_alikes: float, exits: Exits) -> float:
    price = parameter_price(shape) + LINE_PRICE + LINE_NAMING * look_alikes + COARSE_LINE * (shape.layer > 0)
    price += 2 * (RUNS_ON * exits.smooth - CORNER * exits.corners)
    return price * min(max(shape.blur / (SHARP * layer.smoothing), 1.0), 3.0)


@inlined
def oval_price(shape: np.record, layer: np.record, look_alikes: float, exits: Exits, census: Census) -> float:
    if shape.radius < max(LEAST_RADIUS, RESOLVED * shape.blur) * layer.scale:
        return np.inf
    alike = census.round[size_class(shape)]
    naming = OVAL_PRICE + OVAL_NAMING * look_alikes - CROWD * math.log(1 + alike / (shape.extent + 1))
    naming += RARITY * math.log(1 + census.others[shape.layer] / (alike + 1) / COMMON)
    price = parameter_price(shape) + max(naming, 0.0) + 2 * OVAL_RUNS_ON * exits.smooth
    return price + (MISSING + ABSENCE / shape.extent + GAINSAID * exits.smooth) * max(shape.extent - shape.mass, 0.0)


@kernel
def set_prices(edges: Edges, proposals: Proposals, evidence: Evidence, census: Census) -> Floats:
    (starts, points), tiles = proposals.pairs, edges.lineage.tiles
    prices, stamps = np.empty(len(evidence.shapes), np.float64), np.zeros(len(tiles) + 2 * AHEAD, np.int32)
    for index in range(len(prices)):
        shape, members = evidence.shapes[index], points[starts[index] : starts[index + 1]]
        look_alikes = math.log(1 + (census.near[tiles[members[0]]] + census.near[tiles[members[-1]]]) / (2 * FEW))
        middle = proposals.shapes[index][: 0 if shape.kind == LINE else 2]
        exits = count_exits(edges.chains.points, members, middle, stamps, index + 1)
        if shape.kind == LINE:
            prices[index] = line_price(shape, edges.layers[shape.layer], look_alikes, exits)
        else:
            prices[index] = oval_price(shape, edges.layers[shape.layer], look_alikes, exits, census)
    return prices
