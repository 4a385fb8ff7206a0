"""The subset of rival shapes that saves most, where two shapes cannot both be paid for the same data."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices
from mmlvision.casts import flag, uint32, uint64
from mmlvision.compiling import kernel, part

MAX_SWEEPS = 20  # every change shortens the description, and three sweeps nearly always settle it
LEAST_GAIN = 1e-9  # share of a shape's gain: an exchange that saves less is rounding


class Overlaps(NamedTuple):
    """By how many nats two shapes together save less than each of them alone. Repeated entries add up."""

    first: Indices  # int32
    second: Indices  # int32
    nats: Floats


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


def best_subset(
    gains: Floats, prices: Floats, overlaps: Overlaps, count: int | None = None, counted: Flags | None = None
) -> Selection:
    """Adds, drops and exchanges shapes while the total falls. `gains` are what each would save if it were alone.

    With `count`, so many of the `counted` shapes (all, by default) are kept, whether or not they pay: the least
    useful go, or the best of the rest come in. A shape that mostly repeats kept ones never does.
    """
    alone = gains - prices
    contest = open_contest(overlaps, alone)
    settle(contest, gains, (-alone).argsort(kind="stable"))
    if count is not None:
        meet_count(contest, gains, np.ones(len(gains), bool) if counted is None else counted, count)
    return Selection(contest.kept, contest.savings)


@kernel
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
    return contest


@part
def toggle(contest: Contest, shape: int) -> float:
    """Keeps a shape or drops it, and returns what that saves."""
    sign = -1.0 if contest.kept[shape] else 1.0
    contest.kept[shape] = not contest.kept[shape]
    for entry in range(uint64(contest.starts[shape]), uint64(contest.starts[shape + 1])):
        contest.savings[uint32(contest.rivals[entry])] -= sign * contest.nats[entry]
    return sign * contest.savings[shape]


@part
def exchange(contest: Contest, shape: int, thrifty: bool, least_gain: float, added: Indices) -> bool:
    """Gives a kept shape's place to its rivals, if together they save more.

    Those that save most come first or, if `thrifty`, those that save most for the part of the place that they take.
    """
    saved, count = toggle(contest, shape), 0
    while True:
        best, most = -1, 0.0
        for entry in range(contest.starts[shape], contest.starts[shape + 1]):
            rival = contest.rivals[entry]
            worth = contest.savings[rival] / (contest.nats[entry] if thrifty else 1.0)
            if worth > most and not contest.kept[rival]:
                best, most = rival, worth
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


@kernel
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
                least_gain = LEAST_GAIN * gains[shape]
                changed |= exchange(contest, shape, flag(False), least_gain, added) or exchange(
                    contest, shape, flag(True), least_gain, added
                )
        if not changed:
            break


@part
def repetition(contest: Contest, counted: Flags, shape: int) -> float:
    """The nats of a shape's gain that the counted shapes have taken."""
    taken = 0.0
    for entry in range(contest.starts[shape], contest.starts[shape + 1]):
        rival = contest.rivals[entry]
        taken += contest.nats[entry] if contest.kept[rival] and counted[rival] else 0.0
    return taken


@kernel
def meet_count(contest: Contest, gains: Floats, counted: Flags, count: int) -> None:
    """Drops the counted shapes that save least, or adds those that would save most but for the uncounted."""
    alone, surplus = np.empty(len(gains), np.float64), -count
    for shape in range(len(gains)):
        surplus += counted[shape] and contest.kept[shape]
        alone[shape] = contest.savings[shape] + repetition(contest, contest.kept, shape)
    while surplus:
        best, most = -1, -np.inf
        for shape in range(len(gains)):
            if not counted[shape] or contest.kept[shape] != (surplus > 0):
                continue
            if surplus > 0:
                worth = -contest.savings[shape]
            elif alone[shape] > most:  # it can only be less once its repeats are taken off
                taken = repetition(contest, counted, shape)
                worth = alone[shape] - taken if 2 * taken < gains[shape] else -np.inf
            else:
                continue
            if worth > most:
                best, most = shape, worth
        if best < 0:
            break
        toggle(contest, best)
        surplus += -1 if surplus > 0 else 1
