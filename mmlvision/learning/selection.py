"""The count: a shape stays only if the description is shorter with it."""

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices
from mmlvision.casts import int64, uint32, uint64
from mmlvision.compiling import kernel, part
from mmlvision.learning.assignment import assign_pairs
from mmlvision.learning.cost import Tariff, pair_costs, parameter_costs, tariff
from mmlvision.learning.model import Assignment, Model, Rule, Sample
from mmlvision.learning.subset import Overlaps, Selection, best_subset
from mmlvision.sets.pairs import Pairs


def select(
    sample: Sample, model: Model, rule: Rule, prices: Floats | None = None, count: int | None = None
) -> Selection:
    """The shapes that together shorten the description most, or the best `count` of them.

    Shapes, noise and shares stay as they are, and each point pays for its cheapest set. `prices` stand in for the
    parameter costs. The sample must have clutter.
    """
    pairs = Pairs.every(len(sample.points), len(model)) if model.pairs is None else model.pairs
    prices = parameter_costs(sample, model) if prices is None else prices
    return choose(pairs, pair_gains(sample, model, rule, pairs), prices, count)


def choose(
    pairs: Pairs, gains: Floats, prices: Floats, count: int | None = None, counted: Flags | None = None
) -> Selection:
    """`select`, from the nats that each pair saves against the clutter. See `best_subset` for the count."""
    gains = np.maximum(gains, 0.0)
    totals = pairs.sums(gains)
    entrants = totals > (prices if count is None else 0.0)
    return best_subset(totals, prices, shared_points(pairs, gains, entrants), count, counted)


def winnow(sample: Sample, model: Model, rule: Rule, prices: Floats) -> tuple[Flags, Model, Assignment]:
    """Which shapes `select` keeps of a model with candidates, the model of those, and the points' assignment."""
    rates = tariff(sample, model, rule)
    kept = select(sample, model, rule, prices).kept
    model, rates = model.keeping(kept), Tariff(rates.offsets[kept], rates.slopes[kept], rates.clutter)
    assert model.pairs is not None
    return kept, model, assign_pairs(sample, model, model.pairs, rule, rates)


def pair_gains(sample: Sample, model: Model, rule: Rule, pairs: Pairs) -> Floats:
    """What each pair's point would save by leaving the clutter for its shape, or zero."""
    rates = tariff(sample, model, rule)
    costs = pair_costs(sample.points, model, pairs, rates)
    costs_to_gains(pairs.points, costs, sample.clutter, rates.clutter, sample.weights)
    return costs


@kernel
def costs_to_gains(members: Indices, costs: Floats, clutter: Floats, clutter_share: float, weights: Floats) -> None:
    for pair in range(len(members)):
        point = uint32(members[pair])
        saving = weights[point] * (clutter[point] + clutter_share - costs[pair])
        costs[pair] = saving if saving > 0 else 0.0


def shared_points(pairs: Pairs, gains: Floats, entrants: Flags) -> Overlaps:
    """A point pays only its cheaper shape, so two entrants that share it lose the lesser of their gains.

    A point of three kept shapes is taken off once too often, which only makes the third harder to keep.
    """
    points, room = int(pairs.points.max(initial=-1)) + 1, 8 * len(entrants)
    while True:
        overlaps, size = list_shared(pairs, gains, entrants, points, room)
        if size <= room:
            return Overlaps(overlaps.first[:size], overlaps.second[:size], overlaps.nats[:size])
        room = size


@part
def flush(overlaps: Overlaps, size: int, shape: int, met: Indices, totals: Floats) -> int:
    """Appends a shape's overlaps with those that it has met, as far as there is room, and clears their totals."""
    for index in range(len(met)):
        if size < len(overlaps.nats):
            overlaps.first[size], overlaps.second[size], overlaps.nats[size] = shape, met[index], totals[met[index]]
        totals[met[index]], size = 0.0, size + 1
    return size


@kernel
def list_shared(pairs: Pairs, gains: Floats, entrants: Flags, points: int, room: int) -> tuple[Overlaps, int]:
    """As many overlaps as there is room for, and the number of all."""
    overlaps = Overlaps(np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.float64))
    # Each point has a linked list of its pairs so far.
    latest, earlier, owners = np.empty(points, np.int32), np.empty(len(gains), np.int32), np.empty(len(gains), np.int32)
    totals, met, size = np.empty(len(entrants), np.float64), np.empty(len(entrants), np.int32), int64(0)
    for index in range(points):
        latest[index] = -1
    for shape in range(len(entrants)):
        totals[shape], rivals = 0.0, int64(0)
        for pair in range(uint64(pairs.starts[shape]), uint64(pairs.starts[shape + 1] if entrants[shape] else 0)):
            point, gain = uint32(pairs.points[pair]), gains[pair]
            if not gain > 0:
                continue
            other = latest[point]
            earlier[pair], owners[pair], latest[point] = other, shape, pair
            while other >= 0:
                rival, lesser = owners[other], gain if gain < gains[other] else gains[other]
                if rival != shape:
                    met[rivals], rivals = rival, rivals + (totals[rival] == 0)
                    totals[rival] += lesser
                other = earlier[other]
        size = flush(overlaps, size, shape, met[:rivals], totals)
    return overlaps, size
