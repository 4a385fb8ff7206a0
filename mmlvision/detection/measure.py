"""Refits the chosen shapes in the engine, on the finest edge points that show them."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices, Singles
from mmlvision.detection.evidence import LEVER, LINE_FLOOR, Evidence
from mmlvision.detection.finest import finest_views
from mmlvision.detection.proposers.propose import Proposals
from mmlvision.detection.select import Winners
from mmlvision.edges.atlas import Edges
from mmlvision.learning.assignment import assign
from mmlvision.learning.engine import refit
from mmlvision.learning.model import Model, Rule, Sample
from mmlvision.options import Options
from mmlvision.sets.circle import Circle
from mmlvision.sets.ellipse import Ellipse
from mmlvision.sets.line import Line
from mmlvision.sets.oriented import Oriented
from mmlvision.sets.pairs import Pairs

TRUST = 0.5  # share of its error that one step may promise unchecked: proposals start close to their best fit
CURVES = (Line(), Circle().trusting(TRUST), Ellipse().trusting(TRUST))
SETTLING = Rule(shares="counts", variance_floor=LINE_FLOOR**2)
CLUTTER = (
    5.0  # nats for a point that its shape sheds: a clean shape's is then some 0.8 of the chosen layer's pixels off
)
INSISTENCE = 3.0  # nats more, for a shape that is there only to make up the user's count


class Measured(NamedTuple):
    """Shapes on the sheet, with the points that they hold. Their rows and the gaps are as in `Proposals`."""

    shapes: Floats
    lines: int
    layers: Indices
    zooms: Floats  # see `Finest`
    pairs: Pairs
    weights: Floats
    gaps: Singles
    savings: Floats


def measure(edges: Edges, proposals: Proposals, evidence: Evidence, winners: Winners, options: Options) -> Measured:
    """One step of HCI or AO. If only ellipses are wanted, those that won as circles are refitted as ellipses."""
    chosen = evidence.shapes[winners.rows]
    shapes, layers, zooms, pairs = finest_views(edges, proposals, evidence, winners.rows)
    lines, circles = winners.rows.searchsorted((proposals.lines, proposals.lines + proposals.circles)).tolist()
    circles = lines if options.kinds == ("ellipses",) else circles
    clutter = np.zeros(len(evidence.weights))
    clutter[pairs.points] = (CLUTTER + 2 * np.log(zooms) + INSISTENCE * (winners.savings < 0)).repeat(pairs.sizes)
    sample = Sample(edges.chains.points, evidence.weights, clutter, 1.0)
    families = tuple(Oriented(curves, edges.chains.normals, LEVER, options.threads) for curves in CURVES)
    rows = (shapes[:lines], shapes[lines:circles, :3].copy(), shapes[circles:])
    model = Model(families, rows, chosen["variance"].copy(), chosen["mass"].copy(), pairs=pairs)
    if (moved := layers != chosen["layer"]).any():
        settle_in(sample, model, moved)
    rule = Rule(options.method, noise="fixed", shares="counts")
    weights = assign(sample, model, rule).weights
    shapes[:lines], shapes[lines:circles, :3], shapes[circles:] = refit(sample, model, pairs, weights, rule).shapes
    shapes[lines:circles, 3] = shapes[lines:circles, 2]
    return Measured(shapes, lines, layers, zooms, pairs, weights, proposals.gaps, winners.savings)


def settle_in(sample: Sample, model: Model, moved: Flags) -> None:
    """Fits the shapes that have moved to a finer layer to all their points there, and learns their roughness."""
    own = model.keeping(moved)
    assert own.pairs is not None
    own = refit(sample, own, own.pairs, sample.weights.take(own.pairs.points), SETTLING)
    for (_, old, span), new in zip(model.groups(), own.shapes, strict=True):
        old[moved[span]] = new
    model.variances[moved], model.masses[moved] = own.variances, own.masses
