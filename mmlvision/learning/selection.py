"""The count: a shape stays only if the description is shorter with it."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices
from mmlvision.compiling import kernel
from mmlvision.learning.assignment import assign_pairs
from mmlvision.learning.cost import Tariff, pair_costs, parameter_costs, tariff
from mmlvision.learning.model import Assignment, Model, Rule, Sample
from mmlvision.sets.pairs import Pairs

MAX_SWEEPS = 20  # every change shortens the description, and three sweeps nearly always settle it


class Selection(NamedTuple):
    kept: Flags
    savings: Floats  # nats: by how much the description is shorter with each shape, given the others that are kept


def select(sample: Sample, model: Model, rule: Rule, prices: Floats | None = None) -> Selection:
    """Adds shapes, the most promising first, and drops those that others replace, while the total falls.

    Shapes, noise and shares stay as they are, and each point pays for its cheapest set. `prices` stand in for the
    parameter costs. The sample must have clutter.
    """
    return select_at(sample, model, tariff(sample, model, rule), prices)


def winnow(sample: Sample, model: Model, rule: Rule, prices: Floats) -> tuple[Flags, Model, Assignment]:
    """Which shapes `select` keeps of a model with candidates, the model of those, and the points' assignment."""
    rates = tariff(sample, model, rule)
    kept = select_at(sample, model, rates, prices).kept
    model, rates = model.keeping(kept), Tariff(rates.offsets[kept], rates.slopes[kept], rates.clutter)
    assert model.pairs is not None
    return kept, model, assign_pairs(sample, model, model.pairs, rule, rates)


def select_at(sample: Sample, model: Model, rates: Tariff, prices: Floats | None) -> Selection:
    pairs = Pairs.every(len(sample.points), len(model)) if model.pairs is None else model.pairs
    costs = pair_costs(sample.points, model, pairs, rates)
    prices = parameter_costs(sample, model) if prices is None else prices
    alone = savings_alone(*pairs, costs, sample.clutter, rates.clutter, sample.weights) - prices
    return Selection(*add_and_drop(*pairs, costs, len(sample.points), prices, alone, np.argsort(-alone)))


@kernel
def savings_alone(
    starts: Indices, members: Indices, costs: Floats, clutter: Floats, clutter_share: float, weights: Floats
) -> Floats:
    """What each shape saves against the clutter alone. Overwrites each pair's cost with its saving."""
    savings = np.empty(len(starts) - 1, np.float64)
    for shape in range(len(savings)):
        total = 0.0
        for pair in range(np.uint64(starts[shape]), np.uint64(starts[shape + 1])):
            point = np.uint32(members[pair])
            saving = weights[point] * (clutter[point] + clutter_share - costs[pair])
            costs[pair] = saving if saving > 0 else 0.0
            total += costs[pair]
        savings[shape] = total
    return savings


@kernel
def add_and_drop(
    starts: Indices, members: Indices, gains: Floats, points: int, prices: Floats, alone: Floats, order: Indices
) -> tuple[Flags, Floats]:
    """Toggles each shape in turn if that pays. `gains` are the pairs' savings against the clutter."""
    kept, savings = np.empty(len(prices), np.bool_), np.empty(len(prices), np.float64)
    stale, shared = np.empty(len(prices), np.bool_), np.empty(len(prices), np.bool_)
    # Each point has a linked list of its pairs with shapes that could pay.
    latest, earlier = np.empty(points, np.int32), np.empty(len(members), np.int32)
    owners = np.empty(len(members), np.int32)
    for index in range(points):
        latest[index] = -1
    for shape in range(len(prices)):
        kept[shape], savings[shape], stale[shape] = False, alone[shape], alone[shape] > 0
        shared[shape] = False
        for pair in range(np.uint64(starts[shape]), np.uint64(starts[shape + 1] if stale[shape] else 0)):
            point = np.uint32(members[pair])
            earlier[pair], owners[pair], latest[point] = latest[point], shape, pair
            if earlier[pair] >= 0:
                shared[shape] = shared[owners[earlier[pair]]] = True
    turn = idle = 0
    for _ in range(MAX_SWEEPS * len(order)):
        shape, turn, idle = order[turn], turn + 1 if turn + 1 < len(order) else 0, idle + 1
        if not stale[shape]:
            if idle > len(order):
                break
            continue
        if not shared[shape]:
            kept[shape], stale[shape] = True, False
            continue
        saving, idle = -prices[shape], 0
        for pair in range(starts[shape], starts[shape + 1]):
            rival, other = 0.0, latest[members[pair]]
            while other >= 0:
                if other != pair and kept[owners[other]] and gains[other] > rival:
                    rival = gains[other]
                other = earlier[other]
            saving += gains[pair] - rival if gains[pair] > rival else 0.0
        if kept[shape] != (saving > 0):
            kept[shape] = saving > 0
            for pair in range(starts[shape], starts[shape + 1]):
                other = latest[members[pair]]
                while other >= 0:
                    stale[owners[other]], other = True, earlier[other]
        savings[shape], stale[shape] = saving, False
    return kept, savings
