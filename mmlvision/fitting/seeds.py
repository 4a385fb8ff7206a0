"""Starts for patches: shapes through a few points of a neighbourhood, scored at whichever width suits them best."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Floats, Indices
from mmlvision.compiling import inlined, part, template
from mmlvision.fitting.contrast import core_share
from mmlvision.fitting.forms import fit_form, gather, prepare
from mmlvision.fitting.workspace import BINS, Scene, Workspace, copy_row, rung, rung_top
from mmlvision.sets.patch import (
    ELLIPSE,
    HYPERPLANE,
    KIND,
    LINE,
    SPHERE,
    codimension,
    freedoms,
    measure_offsets,
    row_length,
)

MOST_NEIGHBOURS = 256  # or SAMPLE_MULTIPLE times a minimal sample: a wider neighbourhood is thinned to this
SAMPLE_MULTIPLE = 8
TRIALS_PER_POINT = 8  # minimal samples drawn in a neighbourhood, for each point that one takes
LARGEST_SAMPLE = 12  # a larger minimal sample is hardly ever free of clutter, and is not drawn
WIDTHS = 20  # rungs below a neighbourhood's radius, down to a thousandth of it
HALVINGS = 4  # refits of the whole neighbourhood's shape to the points nearest to it
MORE_HALVINGS = 30  # in place of minimal samples that are too large,
STALLED = 0.998  # until one leaves this share of the summed roots of the distances


class Neighbourhood(NamedTuple):
    points: Indices
    columns: Floats  # (d, size): their coordinates
    anchors: Indices  # the members of a patch that is being challenged or stretched
    trial: Floats  # a patch's row
    logs: Floats  # of the whole numbers
    state: Indices  # of the random numbers


@template
def new_neighbourhood(n: int, d: int, kind: int, seed: int) -> Neighbourhood:
    size = min(max(MOST_NEIGHBOURS, SAMPLE_MULTIPLE * sample_size(kind, d)), n)
    logs, state = np.empty(size + 1), np.empty(1, np.uint64)
    state[0] = seed
    for count in range(size + 1):
        logs[count] = math.log(max(count, 1))
    points, anchors = np.empty(size, np.int32), np.empty(n, np.int32)
    return Neighbourhood(points, np.empty((d, size)), anchors, np.zeros(row_length(d)), logs, state)


@inlined
def sample_size(kind: int, d: int) -> int:
    """The fewest points that fix a shape."""
    return 2 if kind == LINE else freedoms(kind, d)


@inlined
def draw(state: Indices, count: int) -> int:
    """A random whole number below `count`, from a linear congruential generator with Knuth's constants."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return (np.int64(state[0] >> np.uint64(32)) * count) >> 32  # type: ignore[return-value]


@part
def surround(scene: Scene, work: Workspace, near: Neighbourhood, choices: Indices, centre: int, wanted: int) -> int:
    """Gathers about the `wanted` choices that are nearest to the point `centre`. Returns their number."""
    squares, count = work.offsets, len(choices)
    stride = (wanted - 1) // len(near.points) + 1
    first = draw(near.state, stride)
    count = (count - first + stride - 1) // stride
    for index in range(count):
        squares[index] = 0.0
    for column in range(len(scene.columns)):
        values, origin = scene.columns[column], scene.columns[column, centre]
        for index in range(count):
            squares[index] += (values[np.uint32(choices[np.uint64(first + index * stride)])] - origin) ** 2
    low, high = 0.0, TINY
    for index in range(count):
        high += squares[index]
    for _ in range(BINS):  # bisection on the squared radius
        radius, inside = math.sqrt(low * high) if low else high / 16, 0
        for index in range(count):
            inside += squares[index] <= radius
        if inside * stride < wanted * 0.9:
            low = radius
        else:
            high = radius
            if inside * stride <= wanted * 1.1:
                break
    size = 0
    for index in range(count):
        if squares[index] <= high and size < len(near.points):
            near.points[size] = choices[first + index * stride]
            size += 1
    for column in range(len(scene.columns)):
        for index in range(size):
            near.columns[column, index] = scene.columns[column, near.points[index]]
    return size


@part
def best_width(work: Workspace, near: Neighbourhood, size: int, radius: float, floor: float) -> tuple[float, float]:
    """The nats that the trial saves against points spread evenly within `radius` of it, and at which width."""
    d, tally, kind = len(near.columns), work.tallies[0], near.trial[KIND]
    measure_offsets(near.columns, size, near.trial, work.offsets, work.spare)
    for step in range(WIDTHS + 1):
        tally[step] = 0.0
    for index in range(size):
        tally[np.uint64(min(max(rung(work.offsets[index] / radius) + WIDTHS + 1, 0), WIDTHS))] += 1
    off, inside, best, width = codimension(kind, d), -sample_size(int(kind), d), 0.0, 0.0
    log_step = math.log(core_share(math.sqrt(2), off))
    for step in range(WIDTHS):
        inside += int(tally[step])
        ratio = rung_top(step - WIDTHS - 1)
        expected = size / core_share(ratio, off)
        if inside > expected and ratio * radius >= floor:
            saving = inside * (near.logs[inside] - near.logs[size] - (WIDTHS - step) * log_step - 1) + expected
            if saving > best:
                best, width = saving, ratio * radius
    return best, width


@part
def enlist(work: Workspace, near: Neighbourhood, size: int, row: Floats, width: float) -> int:
    """Makes members of the neighbours within `width` of a shape. Returns their number."""
    measure_offsets(near.columns, size, row, work.offsets, work.spare)
    count = 0
    for index in range(size):
        work.members[count] = near.points[index]
        count += abs(work.offsets[index]) <= width
    return count


@part
def choose_members(work: Workspace, near: Neighbourhood, size: int, anchors: int, kind: int, trial: int) -> int:
    """Draws a trial's few members, and returns their number. With anchors, all but one or two are spread over them."""
    count = 2 * sample_size(kind, len(near.columns)) if anchors else sample_size(kind, len(near.columns))
    for index in range(count):
        if anchors and index > trial % 2:
            work.members[index] = near.anchors[draw(near.state, anchors)]
        else:
            work.members[index] = near.points[draw(near.state, size)]
    return count


@part
def best_trial(
    scene: Scene, work: Workspace, near: Neighbourhood, size: int, anchors: int, radius: float, row: Floats
) -> tuple[float, float]:
    """Puts the neighbourhood's best shape in `row`, and returns its saving and width.

    The first trials fit the whole neighbourhood and then its nearer points, which works in any dimension. The others
    pass through a few points. A `radius` of zero stands for the neighbourhood's own.
    """
    d, best, width, count, before = len(scene.columns), 0.0, 0.0, size, np.inf
    for index in range(size):
        work.members[index] = near.points[index]
    if not radius:
        gather(scene.points, work, size, scene.kind >= SPHERE)
        radius = math.sqrt(work.vectors[0, d] * (4 if scene.kind == LINE else 6 / d))
    sample = sample_size(scene.kind, d)
    for trial in range(HALVINGS + (TRIALS_PER_POINT * sample if sample <= LARGEST_SAMPLE else MORE_HALVINGS)):
        kind = scene.kind
        if trial >= HALVINGS and sample <= LARGEST_SAMPLE:
            if kind >= SPHERE and not anchors:  # the simpler rivals have their turns
                kind = HYPERPLANE if trial % 8 == 0 else SPHERE if trial % 2 else kind
            count = choose_members(work, near, size, anchors, kind, trial)
        elif trial:
            total = 0.0
            for index in range(size):
                total += math.sqrt(abs(work.offsets[index]))
            if total > STALLED * before and trial >= HALVINGS:
                break
            count, before = enlist(work, near, size, near.trial, 1.5 * (total / size) ** 2), total
        if count < sample_size(kind, d):
            continue
        if kind != ELLIPSE:
            prepare(scene.points, work, count, kind)
        if fit_form(scene.points, work, count, kind, near.trial) < np.inf:
            saving, at = best_width(work, near, size, radius, 2 * max(scene.noise, scene.floors[d]))
            if saving > best:
                best, width = saving, at
                copy_row(near.trial, row)
    return best, width
