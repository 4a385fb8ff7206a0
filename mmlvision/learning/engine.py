"""Multisets modeling learning: assign the points, refit the shapes, and repeat."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.compiling import kernel
from mmlvision.learning.assignment import assign
from mmlvision.learning.cost import pair_costs, pair_errors, parameter_costs, tariff
from mmlvision.learning.model import Assignment, Model, Rule, Sample, total_cost
from mmlvision.sets.family import Family
from mmlvision.sets.pairs import Pairs

MAX_STEPS = 100  # HCI and AO steps; a good start takes a handful
SETTLED = 1e-6  # nats per unit of weight: a step that gains less is the last


def learn(
    sample: Sample, model: Model, rule: Rule, steps: int = MAX_STEPS, tolerance: float = SETTLED
) -> tuple[Model, Assignment]:
    """HCI or AO (section 2 of the paper), until the cost settles. The assignment is that of the model returned."""
    assignment = assign(sample, model, rule)
    cost, least_gain = total_cost(sample, assignment), tolerance * sample.weights.sum()
    for _ in range(steps):
        model = refit(sample, model, assignment.pairs, assignment.weights, rule)
        assignment = assign(sample, model, rule)
        before, cost = cost, total_cost(sample, assignment)
        if before - cost <= least_gain:
            break
    return model, assignment


def refit(sample: Sample, model: Model, pairs: Pairs, weights: Floats, rule: Rule) -> Model:
    """The second step (eq. 11): each shape, its noise and its share, from the points that it holds."""
    fitted = []
    for family, shapes, rows in model.groups():
        if len(shapes):
            own, span = pairs.between(rows.start, rows.stop)
            shapes = family.refit(sample.points, shapes, own, weights[span])
        fitted.append(shapes)
    moved = Model(model.families, tuple(fitted), model.variances, model.masses, model.clutter_mass, model.pairs)
    if rule.guarded:
        moved = cheaper_of(sample, model, moved, pairs, weights, rule)
    return reweigh(sample, moved, pairs, weights, rule)


def cheaper_of(sample: Sample, old: Model, new: Model, pairs: Pairs, weights: Floats, rule: Rule) -> Model:
    """The new model, with the old shape wherever that costs its points less."""
    better = shape_costs(sample, new, pairs, weights, rule) <= shape_costs(sample, old, pairs, weights, rule)
    shapes = zip(new.groups(), old.shapes, strict=True)
    return replace(new, shapes=tuple(np.where(better[rows, None], now, before) for (_, now, rows), before in shapes))


def shape_costs(sample: Sample, model: Model, pairs: Pairs, weights: Floats, rule: Rule) -> Floats:
    """What each shape's points cost under it (eq. 11)."""
    costs = pair_costs(sample.points, model, pairs, tariff(sample, model, rule))
    return weighted_sums(pairs.starts, weights, costs)[1]


def reweigh(sample: Sample, model: Model, pairs: Pairs, weights: Floats, rule: Rule) -> Model:
    """The noise and shares that suit the shapes as they are."""
    if rule.noise == "fixed":
        errors, masses, variances = None, pairs.sums(weights), model.variances
    else:
        errors = pair_errors(sample.points, model, pairs)
        masses, spreads = weighted_sums(pairs.starts, weights, errors)
        variances = noise_variances(sample, model, masses, spreads, rule)
    clutter_mass = max(float(sample.weights.sum() - masses.sum()), 0.0) if rule.shares == "learned" else 0.0
    known = errors if pairs is model.pairs else None
    return Model(model.families, model.shapes, variances, masses, clutter_mass, model.pairs, known)


def noise_variances(sample: Sample, model: Model, masses: Floats, spreads: Floats, rule: Rule) -> Floats:
    directions = masses.copy()
    for family, shapes, rows in model.groups():
        if len(shapes):
            directions[rows] *= family.codimensions(sample.points, shapes)
    if rule.noise == "shared":
        spreads, directions = np.full(len(model), spreads.sum()), np.full(len(model), directions.sum())
    variances = np.divide(spreads, directions, out=model.variances.copy(), where=directions > 0)
    return np.maximum(variances, rule.variance_floor)


def propose(sample: Sample, families: Sequence[Family], shapes: Sequence[Floats], pairs: Pairs, rule: Rule) -> Model:
    """A model of rival proposals, each with the noise and share that it would have if it held all its candidates."""
    ones = np.ones(len(pairs.starts) - 1)
    model = Model(tuple(families), tuple(shapes), ones, ones, pairs=pairs)
    return reweigh(sample, model, pairs, sample.weights.take(pairs.points), rule)


def description_length(sample: Sample, model: Model, assignment: Assignment) -> float:
    """The total, in nats: the points' costs and the shapes' parameter costs."""
    return total_cost(sample, assignment) + float(parameter_costs(sample, model).sum())


@kernel
def weighted_sums(starts: Indices, weights: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """Each shape's summed weight, and its summed weighted error."""
    masses, spreads = np.empty(len(starts) - 1, np.float64), np.empty(len(starts) - 1, np.float64)
    for shape in range(len(masses)):
        mass = spread = 0.0
        for pair in range(np.uint64(starts[shape]), np.uint64(starts[shape + 1])):
            mass += weights[pair]
            spread += weights[pair] * errors[pair] if weights[pair] > 0 else 0.0
        masses[shape], spreads[shape] = mass, spread
    return masses, spreads
