"""From an array to the engine's sample: its scale, its clutter, and the smaller sample that is searched."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.estimators.options import LARGEST
from mmlvision.learning.assignment import assign
from mmlvision.learning.engine import learn
from mmlvision.learning.model import Assignment, Model, Rule, Sample
from mmlvision.learning.search import Fit, Search
from mmlvision.sets.line import UNIFORM_SPREAD
from mmlvision.sets.models.learnable import Scale

SCALE_POINTS = 4096  # enough to tell the data's size and resolution
FINEST = 1e-7  # share of the data's size: a smaller noise would drown in the rounding of squared distances
MOST_GROUPS = 216  # that a search starts again from, while fewer prove too few
GROUPS_PER_SET = 3  # at the start of a search for a given count
GROUP_SURPLUS = 4  # times the points that leave a shape no freedom: enough to tell its noise
SETTLED = 1e-5  # nats per point
REFINING = 4  # steps over all the points, after a search of some
AGREED = 0.003  # nats per point: two descriptions that differ by less are the same but for a few points
MISSED = 15.0  # nats above the dearest searched point: the search has seen nothing like such a point
MISSED_SHARE = 0.2  # the most that the missed points may add to a searched sample


def scale_of(points: Floats, weights: Floats) -> Scale:
    """The size of the data, from evenly spaced rows. Its resolution is the finest step between two of their values."""
    stride = len(points) // SCALE_POINTS + 1
    some, shares = points[::stride], weights[::stride] / weights[::stride].sum()
    columns = np.sort(np.ascontiguousarray(some.T))
    low, high = columns[:, 0].copy(), columns[:, -1].copy()
    if 0 < (high - low).max() < 1 / LARGEST:
        raise ValueError(f"the data must spread over more than {1 / LARGEST:g}; rescale it")
    mean = np.clip(shares @ some, low, high)
    variances = shares @ (some - mean) ** 2
    span = math.sqrt(UNIFORM_SPREAD * variances.mean()) or 1.0
    steps = np.diff(columns)
    step = steps.min(initial=span, where=steps > 0)
    # The quartiles, so that one far outlier does not coarsen everything else.
    bulk = (columns[:, 3 * len(some) // 4] - columns[:, len(some) // 4]).max() or span
    # Values that are few and far apart are levels rather than roundings.
    floor = min(max(step, FINEST * bulk), span / UNIFORM_SPREAD) ** 2 / UNIFORM_SPREAD
    return Scale(mean, np.sqrt(variances), low, high, span, floor)


def sample_of(points: Floats, weights: Floats, scale: Scale, clutter: bool = False) -> Sample:
    """The engine's sample. Its clutter, if any, is uniform in the bounding box."""
    return Sample(points, weights, np.full(len(points), clutter_cost(scale) if clutter else np.inf), scale.span)


def clutter_cost(scale: Scale) -> float:
    return float(np.log(np.maximum(scale.high - scale.low, math.sqrt(2 * math.pi * scale.floor))).sum())


def rows_of(sample: Sample, rows: Indices) -> Sample:
    return Sample(sample.points.take(rows, axis=0), sample.weights.take(rows), sample.clutter.take(rows), sample.span)


def distinct(points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each point once, with the weight of all its copies, in an order that does not depend on the rows'."""
    # Copies share their shadow on a direction with no rational relation to the axes.
    order = np.argsort(np.einsum("ij,j->i", points - points.min(0), np.cos(np.arange(points.shape[1]))))
    points = points.take(order, axis=0)
    firsts = np.flatnonzero(np.r_[True, (points[1:] != points[:-1]).any(1)])
    return points.take(firsts, axis=0), np.add.reduceat(weights.take(order), firsts)


def some_distinct(sample: Sample, size: int, rng: np.random.Generator) -> Sample:
    """At most `size` of the points, each once. The clutter must be uniform."""
    points, weights = distinct(*some_of(sample, size, rng)[:2])
    return Sample(points, weights, sample.clutter[: len(points)], sample.span)


def as_counts(weights: Floats) -> Floats:
    """Weights count observations. Where they average less than one they are only proportions, and are scaled up."""
    return weights if (mean := weights.mean()) >= 1 else weights / mean


def some_of(sample: Sample, size: int, rng: np.random.Generator) -> Sample:
    """At most `size` of the points."""
    if len(sample.points) <= size:
        return sample
    return rows_of(sample, rng.choice(len(sample.points), size, replace=False, shuffle=False))


def search_from_groups(search: Search, rng: np.random.Generator, starts: int = 1) -> Search:
    """Runs a search from as many groups as its families ask for and can be fitted to. It starts again, up to
    `starts` times, until two starts agree."""
    least, count = max(family.least_points() for family in search.families), search.count
    most = max(len(search.sample.points) // (GROUP_SURPLUS * least), 1)
    first = min(family.first_groups for family in search.families)
    start = min(first, most) if count is None else max(min(max(first, GROUPS_PER_SET * count), most), count)
    if count == 1 and np.isinf(search.sample.clutter[0]):
        start = starts = 1
    lengths: list[float] = []
    for _ in range(starts):
        again = replace(search, tried={})
        lengths.append(again.run(start, min(most, MOST_GROUPS), rng).length)
        for fit in again.tried.values():
            search.note(fit)
        if np.sum(np.array(lengths) < min(lengths) + AGREED * len(search.sample.points)) > 1:
            break
    return search


def refined(sample: Sample, part: Sample, model: Model, rule: Rule) -> tuple[Model, Assignment]:
    """Lets a model settle on the points searched, and then takes a few steps over all."""
    model, assignment = learn(part, model, rule, tolerance=SETTLED)
    return (model, assignment) if part is sample else learn(sample, model, rule, REFINING, SETTLED)


def searched(
    sample: Sample, size: int, search: Callable[[Sample], Search], rng: np.random.Generator
) -> tuple[Search, Model, Assignment]:
    """Searches about `size` of the points, and assigns them all."""
    found = search(some_distinct(sample, size, rng))
    assignment = assign(sample, found.best().model, found.rule)
    if wider := with_missed(sample, assignment.costs, found, size, rng):
        found = search(wider)
        assignment = assign(sample, found.best().model, found.rule)
    return found, found.best().model, assignment


def with_missed(sample: Sample, costs: Floats, found: Search, size: int, rng: np.random.Generator) -> Sample | None:
    """The searched points and those of a rare group that they lack, if the costs of all points show one."""
    missed = np.flatnonzero(costs > found.best().assignment.costs.max() + MISSED)
    if not len(missed):
        return None
    extra = some_of(rows_of(sample, missed), math.ceil(MISSED_SHARE * size), rng)
    # They keep their proportion in a sum of errors, and their evidence in a description.
    part = found.sample
    boost = part.weights.sum() / sample.weights.sum()
    boost *= max(len(sample.points) / size, 1) if found.priced else len(missed) / len(extra.points)
    weights = np.r_[part.weights, extra.weights * boost]
    return Sample(np.r_[part.points, extra.points], weights, np.r_[part.clutter, extra.clutter], part.span)


def bits_by_count(tried: dict[int, Fit]) -> dict[int, Any]:
    return {count: tried[count].length / math.log(2) for count in sorted(tried)}
