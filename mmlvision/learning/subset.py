"""The subset of rival shapes that saves most, where two shapes cannot both be paid for the same data."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices
from mmlvision.casts import int64, uint32, uint64
from mmlvision.compiling import kernel, part, step
from mmlvision.ranking import ranking

MAX_SWEEPS = 20  # every change shortens the description, and three sweeps nearly always settle it
PIECE = 0.7  # share of a shape's gain: a rival that overlaps it by less leaves room for another
LEAST_GAIN = 1e-9  # share of a shape's gain: an exchange that saves less is rounding


class Overlaps(NamedTuple):
    """By how many nats two shapes together save less than each of them alone. Repeated entries add up."""

    first: Indices  # int32
    second: Indices  # int32
    nats: Floats


@step
def room_for(count: int) -> Overlaps:
    return Overlaps(np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count, np.float64))


@part
def copy_overlaps(overlaps: Overlaps, size: int, target: Overlaps, first: int) -> None:
    for entry in range(size):
        target.first[first + entry], target.second[first + entry] = overlaps.first[entry], overlaps.second[entry]
        target.nats[first + entry] = overlaps.nats[entry]


@step
def moved(overlaps: Overlaps, size: int, room: int) -> Overlaps:
    """The first `size` overlaps, in new room for so many."""
    target = room_for(room)
    copy_overlaps(overlaps, size, target, int64(0))
    return target


@step
def joined_overlaps(parts: list[Overlaps]) -> Overlaps:
    size = int64(0)
    for index in range(len(parts)):
        size += len(parts[index].nats)
    whole, size = room_for(size), int64(0)
    for index in range(len(parts)):
        copy_overlaps(parts[index], len(parts[index].nats), whole, size)
        size += len(parts[index].nats)
    return whole


class Selection(NamedTuple):
    kept: Flags
    savings: Floats  # nats: by how much the description is shorter with each shape, given the others that are kept


class Contest(NamedTuple):
    """Shape `s` overlaps `rivals[starts[s]:starts[s + 1]]` by `nats`. `kept` and `savings` change in step."""

    starts: Indices
    rivals: Indices
    nats: Floats
    kept: Flags
    savings: Floats


class Quota(NamedTuple):
    """So many of the `counted` shapes are to be kept. `reserves` may stand in if too few of those pay."""

    number: int
    counted: Flags
    reserves: Flags
    handicaps: Floats  # nats by which each saves less as a stand-in


def best_subset(gains: Floats, prices: Floats, overlaps: Overlaps, quota: Quota | None = None) -> Selection:
    """`gains` are what each shape would save if it were alone."""
    contest, savings = hold_contest(overlaps, gains, prices, False)
    return Selection(contest.kept, savings) if quota is None else meet_quota(contest, gains, prices, quota, savings)


@kernel
def hold_contest(overlaps: Overlaps, gains: Floats, prices: Floats, in_turn: bool) -> tuple[Contest, Floats]:
    """Adds, drops and exchanges shapes while the total falls. Returns the outcome, and what each shape saves.

    With `in_turn`, two kept shapes' overlap comes off the savings of the weaker alone, so that a shape does not rank
    lower for having lesser neighbours.
    """
    alone, losses = np.empty(len(gains), np.float64), np.empty(len(gains), np.float64)
    for shape in range(len(gains)):
        alone[shape], losses[shape] = gains[shape] - prices[shape], prices[shape] - gains[shape]
    contest = open_contest(overlaps, alone)
    settle(contest, gains, ranking(losses))
    return contest, savings_in_turn(contest, alone) if in_turn else contest.savings


@step
def savings_in_turn(contest: Contest, alone: Floats) -> Floats:
    savings = np.empty(len(alone), np.float64)
    for shape in range(len(alone)):
        savings[shape] = contest.savings[shape]
        for entry in range(contest.starts[shape], contest.starts[shape + 1] if contest.kept[shape] else 0):
            rival = uint32(contest.rivals[entry])
            savings[shape] += contest.nats[entry] * (contest.kept[rival] & (alone[rival] < alone[shape]))
    return savings


@step
def open_contest(overlaps: Overlaps, alone: Floats) -> Contest:
    """Lists each overlap under both its shapes. Nothing is kept yet."""
    starts, size = np.empty(len(alone) + 1, np.int64), 2 * len(overlaps.nats)
    contest = Contest(
        starts,
        np.empty(size, np.int32),
        np.empty(size, np.float64),
        np.empty(len(alone), np.bool_),
        np.empty(len(alone), np.float64),
    )
    for shape in range(len(alone)):
        starts[shape], contest.kept[shape], contest.savings[shape] = 0, False, alone[shape]
    starts[-1] = 0
    for entry in range(len(overlaps.nats)):
        starts[overlaps.first[entry]] += 1
        starts[overlaps.second[entry]] += 1
    for shape in range(len(alone)):
        starts[shape + 1] += starts[shape]
    for entry in range(len(overlaps.nats)):
        one, other = overlaps.first[entry], overlaps.second[entry]
        for _ in range(2):
            starts[one] -= 1
            contest.rivals[starts[one]], contest.nats[starts[one]] = other, overlaps.nats[entry]
            one, other = other, one
    add_up_repeats(contest, np.empty(len(alone), np.int64))
    return contest


@part
def add_up_repeats(contest: Contest, slots: Indices) -> None:
    """Leaves one entry for each two shapes."""
    size = 0
    for shape in range(len(slots)):
        slots[shape] = -1
    for shape in range(len(slots)):
        first, contest.starts[shape] = contest.starts[shape], size
        for entry in range(first, contest.starts[shape + 1]):
            rival, nats = contest.rivals[entry], contest.nats[entry]
            if slots[rival] >= contest.starts[shape]:
                contest.nats[slots[rival]] += nats
            else:
                slots[rival], contest.rivals[size], contest.nats[size], size = size, rival, nats, size + 1
    contest.starts[-1] = size


@part
def toggle(contest: Contest, shape: int) -> float:
    """Keeps a shape or drops it, and returns what that saves."""
    sign = -1.0 if contest.kept[shape] else 1.0
    contest.kept[shape] = not contest.kept[shape]
    for entry in range(uint64(contest.starts[shape]), uint64(contest.starts[shape + 1])):
        contest.savings[uint32(contest.rivals[entry])] -= sign * contest.nats[entry]
    return sign * contest.savings[shape]


@part
def exchange(contest: Contest, shape: int, largest: float, least_gain: float, added: Indices) -> bool:
    """Gives a kept shape's place to the rivals that overlap it by less than `largest`, if together they save more."""
    saved, count = toggle(contest, shape), 0
    while True:
        best, most = -1, 0.0
        for entry in range(contest.starts[shape], contest.starts[shape + 1]):
            rival = contest.rivals[entry]
            if contest.savings[rival] > most and contest.nats[entry] < largest and not contest.kept[rival]:
                best, most = rival, contest.savings[rival]
        if best < 0:
            break
        saved, added[count], count = saved + toggle(contest, best), best, count + 1
    if saved > least_gain:
        return True
    added[count] = shape
    for index in range(count + 1):
        toggle(contest, added[index])
    return False


@part
def could_be_replaced(contest: Contest, shape: int) -> bool:
    """Whether the rivals that a shape keeps out would save more than it, if they did not overlap each other."""
    promise = 0.0
    for entry in range(uint64(contest.starts[shape]), uint64(contest.starts[shape + 1])):
        rival = uint32(contest.rivals[entry])
        freed = contest.savings[rival] + contest.nats[entry]
        promise += freed if freed > 0 and not contest.kept[rival] else 0.0
    return promise > contest.savings[shape]


@step
def settle(contest: Contest, gains: Floats, order: Indices) -> None:
    added = np.empty(len(order) + 1, np.int64)
    for sweep in range(MAX_SWEEPS):
        changed = sweep == 0
        for turn in range(len(order)):
            shape = order[turn]
            if contest.kept[shape] != (contest.savings[shape] > 0):
                toggle(contest, shape)
                changed = True
            elif sweep and contest.kept[shape] and could_be_replaced(contest, shape):
                # A twin would take the whole place, and keep out pieces that together do better.
                for largest in (np.inf, PIECE * gains[shape]):
                    if contest.kept[shape]:
                        changed |= exchange(contest, shape, largest, LEAST_GAIN * gains[shape], added)
        if not changed:
            break


@kernel
def meet_quota(contest: Contest, gains: Floats, prices: Floats, quota: Quota, savings: Floats) -> Selection:
    """Goes on from a contest's outcome: the shapes with the least `savings` go, or the best of the rest come in whether
    or not they pay. One that mostly repeats kept ones never does. Reserves are kept only if they stand in."""
    before, losses, lacking = contest.kept.copy(), np.empty(len(gains), np.float64), quota.number
    for shape in range(len(gains)):
        losses[shape] = -savings[shape]
    for shape in ranking(losses):
        counts = before[shape] and quota.counted[shape]
        if (counts and lacking <= 0) or (before[shape] and quota.reserves[shape]):
            toggle(contest, shape)
        lacking, losses[shape] = lacking - counts, prices[shape] - gains[shape] + quota.handicaps[shape]
    make_up(contest, gains, ranking(losses), quota, lacking)
    outcome = Selection(contest.kept, contest.savings.copy())
    for shape in range(len(gains)):
        if before[shape] and contest.kept[shape]:
            outcome.savings[shape] = savings[shape]
    return outcome


@part
def make_up(contest: Contest, gains: Floats, order: Indices, quota: Quota, lacking: int) -> None:
    """Keeps so many more of the eligible shapes, in an order, but none that mostly repeats eligible ones."""
    for turn in range(len(order)):
        shape, taken = order[turn], 0.0
        if lacking > 0 and not contest.kept[shape] and (quota.counted[shape] or quota.reserves[shape]):
            for entry in range(contest.starts[shape], contest.starts[shape + 1]):
                rival = contest.rivals[entry]
                taken += contest.nats[entry] * (contest.kept[rival] & (quota.counted[rival] | quota.reserves[rival]))
            if 2 * taken < gains[shape]:
                toggle(contest, shape)
                lacking -= 1
