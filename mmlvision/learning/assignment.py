"""The first step of HCI and AO: points go to shapes, by a hard cut (eq. 8) or by soft weights (eq. 10)."""

import math

import numpy as np

from mmlvision.arrays import Floats, Indices, Mixed
from mmlvision.compiling import kernel
from mmlvision.learning.cost import Tariff, pair_costs, tariff
from mmlvision.learning.model import CLUTTER, Assignment, Model, Rule, Sample
from mmlvision.learning.tables import Ranking, near_pairs, rank
from mmlvision.sets.pairs import Pairs

NEGLIGIBLE = 30.0  # nats over a point's cheapest set: the membership is below 1e-13, and is taken as zero


def assign(sample: Sample, model: Model, rule: Rule) -> Assignment:
    """Gives every point to the shapes that it may join, or to the clutter."""
    rates = tariff(sample, model, rule)
    if model.pairs is not None:
        return assign_pairs(sample, model, model.pairs, rule, rates)
    return assign_all(sample, model, rule, rates)


def assign_pairs(sample: Sample, model: Model, pairs: Pairs, rule: Rule, rates: Tariff) -> Assignment:
    costs = pair_costs(sample.points, model, pairs, rates)
    clutter = sample.clutter + rates.clutter
    labels, least = cheapest(*pairs, costs, clutter)
    if rule.method == "hci":
        return Assignment(pairs, hard_weights(*pairs, labels, sample.weights), labels, least)
    weights, free = soft_weights(pairs.points, costs, clutter, least, sample.weights, float(rule.temperature))
    return Assignment(pairs, weights, labels, free)


def assign_all(sample: Sample, model: Model, rule: Rule, rates: Tariff) -> Assignment:
    """Every point meets every shape. Only the pairs that hold weight are kept."""
    costs, temperature = np.empty(len(sample.points)), float(rule.temperature)
    if rule.method == "hci" or not len(costs):
        return hard_cut(sample, rank(sample, model, rule, rates)[0], len(model))

    def soften(rows: slice, table: Floats, least: Floats) -> tuple[Pairs, Floats]:
        starts, members, near = near_pairs(table, least, NEGLIGIBLE * temperature)
        clutter = sample.clutter[rows] + rates.clutter
        weights, costs[rows] = soft_weights(members, near, clutter, least, sample.weights[rows], temperature)
        return Pairs(starts, members + rows.start), weights

    ranking, blocks = rank(sample, model, rule, rates, soften)
    parts, weights = zip(*filter(None, blocks), strict=True)
    # The blocks list each shape once each: bring a shape's stretches together.
    by_shape = np.arange(len(parts) * len(model)).reshape(len(parts), len(model)).T.ravel()
    (starts, points), places = Pairs.joined(parts).of_shapes(by_shape)
    return Assignment(
        Pairs(starts[:: len(parts)].copy(), points), np.concatenate(weights)[places], ranking.labels, costs
    )


def hard_cut(sample: Sample, ranking: Ranking, shapes: int) -> Assignment:
    """Each point with its cheapest set."""
    members = Pairs.from_labels(ranking.labels, shapes)
    return Assignment(members, sample.weights.take(members.points), ranking.labels, ranking.costs, ranking.rivals)


@kernel
def cheapest(starts: Indices, members: Indices, costs: Floats, clutter: Floats) -> tuple[Indices, Floats]:
    """Each point's cheapest set, and its cost there."""
    labels, least = np.empty(len(clutter), np.int32), np.empty(len(clutter), np.float64)
    for index in range(len(clutter)):
        labels[index], least[index] = CLUTTER, clutter[index]
    for shape in range(len(starts) - 1):
        for pair in range(np.uint64(starts[shape]), np.uint64(starts[shape + 1])):
            point = np.uint32(members[pair])
            if costs[pair] < least[point]:
                labels[point], least[point] = shape, costs[pair]
    return labels, least


@kernel
def hard_weights(starts: Indices, members: Indices, labels: Indices, point_weights: Mixed) -> Floats:
    weights = np.empty(len(members), np.float64)
    for shape in range(len(starts) - 1):
        for pair in range(np.uint64(starts[shape]), np.uint64(starts[shape + 1])):
            point = np.uint32(members[pair])
            weights[pair] = point_weights[point] * (labels[point] == shape)
    return weights


@kernel
def soft_weights(
    members: Indices, costs: Floats, clutter: Floats, least: Floats, point_weights: Mixed, temperature: float
) -> tuple[Floats, Floats]:
    """Eq. 10 times the points' weights, and each point's term of eq. 9."""
    weights, sums = np.empty(len(members), np.float64), np.empty(len(least), np.float64)
    for point in range(len(least)):
        sums[point] = math.exp((least[point] - clutter[point]) / temperature) if least[point] < np.inf else 1.0
    for pair in range(len(members)):
        excess = (costs[pair] - least[members[pair]]) / temperature
        weights[pair] = math.exp(-excess) if excess < NEGLIGIBLE else 0.0
        sums[members[pair]] += weights[pair]
    for pair in range(len(members)):
        weights[pair] *= point_weights[members[pair]] / sums[members[pair]]
    for point in range(len(least)):
        sums[point] = least[point] - temperature * math.log(sums[point])
    return weights, sums
