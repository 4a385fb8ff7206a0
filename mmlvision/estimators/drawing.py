"""Random points from one set's density: directly where its family can, and by a random walk otherwise."""

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.learning.cost import Tariff
from mmlvision.learning.model import Model
from mmlvision.learning.tables import cost_table
from mmlvision.sets.models.learnable import Learnable, Scale
from mmlvision.sets.pairs import Pairs

WITNESSES = 256  # training points kept for each set, from which the walks start
WALK_STEPS = 300
SHORTEST = 1e-3  # share of the data's size: strides run from there up to that size
LEASH = 1.0  # share of the data's size: how far past its bounding box a walk along an endless set may go


def witnesses(points: Floats, pairs: Pairs, weights: Floats, rng: np.random.Generator) -> list[Floats]:
    """For each set some of its points, drawn by their weights."""
    held = [(pairs.points[span], weights[span]) for span in pairs.spans()]
    return [points[rng.choice(rows, WITNESSES, p=own / own.sum())] if own.any() else points[:1] for rows, own in held]


def drawn(model: Model, count: int, starts: Floats, scale: Scale, rng: np.random.Generator) -> Floats:
    """`count` points from a model of one set."""
    family, shapes = next((family, shapes) for family, shapes, _ in model.groups() if len(shapes))
    if isinstance(family, Learnable) and (points := family.draw(shapes[0], model.variances[0], count, rng)) is not None:
        return points
    rates = Tariff(np.zeros(1), 1 / family.exponent / model.variances, 0.0)
    shortest = min(SHORTEST * scale.span, model.variances[0] ** (1 / family.exponent))
    points = starts[rng.integers(len(starts), size=count)]
    costs = cost_table(points, model, rates)[0]
    for _ in range(WALK_STEPS):  # Metropolis
        strides = np.exp(rng.uniform(np.log(shortest), np.log(scale.span), (count, 1)))
        trials = points + strides * rng.normal(size=points.shape)
        trial_costs = cost_table(trials, model, rates)[0]
        near = (np.maximum(scale.low - trials, trials - scale.high) < LEASH * scale.span).all(1)
        taken = near & (trial_costs - costs < rng.exponential(size=count))
        points[taken], costs[taken] = trials[taken], trial_costs[taken]
    return points
