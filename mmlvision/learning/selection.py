"""The count: a shape stays only if the description is shorter with it."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices, Mixed
from mmlvision.casts import int64, uint32, uint64
from mmlvision.compiling import inlined, kernel, part, step
from mmlvision.learning.cost import pair_costs, parameter_costs, tariff
from mmlvision.learning.model import Model, Rule, Sample
from mmlvision.learning.subset import Overlaps, Quota, Selection, best_subset, moved, room_for
from mmlvision.sets.pairs import Pairs


class Views(NamedTuple):
    """For points that show the same thing at several scales."""

    parents: Indices  # int32: the point that shows each at a coarser scale, or -1
    lengths: Mixed  # how much of the thing each stands for
    # So many of the first shapes are wrong if they lie along another, or along a view that another of them holds.
    # Both then lose the greater gain. One that only touches another loses the lesser, as any shape does.
    exclusive: int


def select(
    sample: Sample, model: Model, rule: Rule, prices: Floats | None = None, count: int | None = None
) -> Selection:
    """The shapes that together shorten the description most, or the best `count` of them.

    Shapes, noise and shares stay as they are, and each point pays for its cheapest set. `prices` stand in for the
    parameter costs. The sample must have clutter.
    """
    pairs = Pairs.every(len(sample.points), len(model)) if model.pairs is None else model.pairs
    prices = parameter_costs(sample, model) if prices is None else prices
    rates = tariff(sample, model, rule)
    gains = sample.clutter[pairs.points] + rates.clutter - pair_costs(sample.points, model, pairs, rates)
    return choose(pairs, np.fmax(sample.weights[pairs.points] * gains, 0), prices, count)


def choose(
    pairs: Pairs, gains: Floats, prices: Floats, count: int | None = None, counted: Flags | None = None
) -> Selection:
    """`select`, from the nats that each pair saves against the clutter. See `best_subset` for the count."""
    totals, overlaps = shared_points(pairs, gains, prices if count is None else np.zeros(len(prices)))
    if count is None:
        return best_subset(totals, prices, overlaps)
    counted = np.ones(len(totals), bool) if counted is None else counted
    quota = Quota(min(int(count), len(totals)), counted, np.zeros(len(totals), bool), np.zeros(len(totals)))
    return best_subset(totals, prices, overlaps, quota)


@kernel
def shared_points(pairs: Pairs, gains: Floats, least: Floats) -> tuple[Floats, Overlaps]:
    """What each shape gains, and the overlaps of those that gain more than the `least`. No pair counts for a loss.

    A point pays only its cheaper shape, so two that share it lose the lesser of their gains. A point of three kept
    shapes is taken off once too often, which only makes the third harder to keep.
    """
    totals, entrants, points = np.empty(len(least)), np.empty(len(least), np.bool_), int64(0)
    for shape in range(len(least)):
        total = 0.0
        for pair in range(uint64(pairs.starts[shape]), uint64(pairs.starts[shape + 1])):
            total, points = total + max(gains[pair], 0.0), max(points, pairs.points[pair] + 1)
        totals[shape], entrants[shape] = total, total > least[shape]
    holders, views = (
        list_holders(pairs, gains, entrants, int64(0), points),
        Views(pairs.points[:0], totals[:0], int64(0)),
    )
    overlaps, size = list_shared(pairs, gains, entrants, views, holders, range(len(least)))
    return totals, moved(overlaps, size, size)


class Tally(NamedTuple):
    """What one shape has in common with each of the others."""

    met: Indices
    lesser: Floats  # the sum of the lesser gains,
    greater: Floats  # and of the greater, where they exclude each other
    wholes: Floats  # the gain of each exclusive shape, or infinity


@inlined
def flush(overlaps: Overlaps, size: int, shape: int, tally: Tally, rivals: int) -> int:
    """Appends a shape's overlaps with those that it has met, and clears their tally."""
    for index in range(rivals):
        rival = tally.met[index]
        lesser, greater = tally.lesser[rival], tally.greater[rival]
        along = min(greater / min(tally.wholes[shape], tally.wholes[rival]), 1.0)
        overlaps.first[size], overlaps.second[size] = shape, rival
        overlaps.nats[size] = lesser + along * along * max(greater - lesser, 0.0)
        tally.lesser[rival], tally.greater[rival], size = 0.0, 0.0, size + 1
    return size


class Holders(NamedTuple):
    """For each point, a linked list of its pairs that gain."""

    latest: Indices  # for each point: a pair, or -1
    earlier: Indices  # for each pair: the one before it,
    owners: Indices  # and its shape
    wholes: Floats  # as in `Tally`


@step
def list_holders(pairs: Pairs, gains: Mixed, entrants: Flags, exclusive: int, points: int) -> Holders:
    latest, earlier, owners = np.empty(points, np.int32), np.empty(len(gains), np.int32), np.empty(len(gains), np.int32)
    wholes = np.empty(len(entrants), np.float64)
    for index in range(points):
        latest[index] = -1
    for shape in range(len(entrants)):
        whole = 0.0
        for pair in range(uint64(pairs.starts[shape]), uint64(pairs.starts[shape + 1] if entrants[shape] else 0)):
            point = uint32(pairs.points[pair])
            if gains[pair] > 0:
                earlier[pair], owners[pair], latest[point] = latest[point], shape, pair
                whole += gains[pair]
        wholes[shape] = whole if shape < exclusive else np.inf
    return Holders(latest, earlier, owners, wholes)


@inlined
def meet_rivals(pairs: Pairs, gains: Mixed, views: Views, holders: Holders, shape: int, tally: Tally) -> int:
    """Tallies what a shape has in common with others, and returns their number."""
    (latest, earlier, owners, _), rivals = holders, int64(0)
    for pair in range(uint64(pairs.starts[shape]), uint64(pairs.starts[shape + 1])):
        point, gain = pairs.points[pair], gains[pair]
        view, other = point if gain > 0 else -1, earlier[pair]
        while view >= 0:
            while other >= 0:
                rival, theirs = uint32(owners[uint32(other)]), gains[uint32(other)]
                if view != point:
                    theirs *= views.lengths[uint32(point)] / views.lengths[uint32(view)]
                exclusive = int64(shape < views.exclusive) + (rival < views.exclusive) + (view == point) > 1
                if rival != shape:
                    tally.met[uint64(rivals)], rivals = rival, rivals + (tally.lesser[rival] == 0)
                    tally.lesser[rival] += min(gain, theirs)
                    tally.greater[rival] += max(gain, theirs) if exclusive else min(gain, theirs)
                other = earlier[uint32(other)]
            view = views.parents[uint32(view)] if len(views.parents) else -1
            other = latest[view]
    return rivals


@part
def list_while_room(known: tuple, entrants: Flags, some: range, overlaps: Overlaps, size: int) -> tuple[int, int]:
    """Returns the first shape that is left, and the new number of overlaps."""
    pairs, gains, views, holders, tally = known
    for shape in some:
        if size + len(entrants) > len(overlaps.nats):
            return shape, size
        if entrants[shape]:
            size = flush(overlaps, size, shape, tally, meet_rivals(pairs, gains, views, holders, shape, tally))
    return some.stop, size


@step
def list_shared(
    pairs: Pairs, gains: Mixed, entrants: Flags, views: Views, holders: Holders, some: range
) -> tuple[Overlaps, int]:
    """The overlaps of some shapes, with room to spare, and their number."""
    overlaps, sums, size, first = room_for(int64(0)), np.zeros((2, len(entrants))), int64(0), some.start
    known = pairs, gains, views, holders, Tally(np.empty(len(entrants), np.int32), sums[0], sums[1], holders.wholes)
    while first < some.stop:
        overlaps = moved(overlaps, size, 2 * (size + len(entrants)))
        first, size = list_while_room(known, entrants, range(first, some.stop), overlaps, size)
    return overlaps, size
