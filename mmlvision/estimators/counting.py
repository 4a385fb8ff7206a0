"""The number of clusters (section 4.2)."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Indices
from mmlvision.estimators.chains import with_chains_joined
from mmlvision.estimators.cuts import Cut, find_cuts
from mmlvision.estimators.evidence import FlattenedPoint, spread_directions, without_repeats
from mmlvision.estimators.modes import clusters_of, with_even_borders
from mmlvision.estimators.rounding import BLUR, blurred, steps_of, without_ties
from mmlvision.estimators.sampling import REFINING, bits_by_count, searched
from mmlvision.estimators.tails import with_tails_joined
from mmlvision.learning.assignment import assign
from mmlvision.learning.engine import learn
from mmlvision.learning.model import Assignment, Model, Rule, Sample, total_cost
from mmlvision.learning.search import Search
from mmlvision.sets.models.point import Point

SEARCH_POINTS = 20_000  # the count is chosen on so many points, and then all of them refine the clusters
SEARCH_COORDINATES, LEAST_SEARCH = 1_000_000, 5000  # fewer points serve in many dimensions, down to a limit
START = 1.5  # times the square root of the number of points: the groups that the search starts from
FEW_DIRECTIONS = 8  # in more, cutting a group of several clusters in two pays at once, so splits find the rest
MANY_START = 48  # and so many groups are enough to start from
LEAST_GROUP = 4  # points in such a group, on average
EVEN_STEPS = 10  # of AO that place the borders, which have all but stopped by then


class Count(NamedTuple):
    model: Model
    assignment: Assignment
    clusters: Indices  # of each set
    cuts: list[Cut]  # which part some of those clusters further
    lengths: dict[int, float]  # bits, by the number of sets


def count_clusters(sample: Sample, rule: Rule, variance: float, rng: np.random.Generator) -> Count:
    """Chooses the number of round sets. Where each has its own noise, a cluster may be several of them."""
    limit = max(min(SEARCH_POINTS, SEARCH_COORDINATES // sample.points.shape[1]), LEAST_SEARCH)
    whole, floor = len(sample.points) <= limit, rule.variance_floor
    found, model, assignment = searched(sample, limit, lambda part: search(part, rule, variance, limit, rng), rng)
    clusters: Indices = np.arange(len(model))
    rule = found.rule
    if rule.noise == "own":
        sets = found.best().assignment.labels
        clusters = with_chains_joined(found.sample, sets, *clusters_of(found.sample, model))
        clusters = with_tails_joined(found.sample, model, sets, clusters)
        model = with_even_borders(sample, model, clusters, rule, EVEN_STEPS if whole else REFINING)
        assignment = assign(sample, model, rule)
    elif not whole or rule.variance_floor > floor:
        model, assignment = learn(sample, model, rule, REFINING)
    held = np.isin(clusters, clusters[np.flatnonzero(np.bincount(assignment.labels + 1)[1:])])
    if held.any() and not held.all():
        model, clusters = model.keeping(held), np.unique(clusters[held], return_inverse=True)[1]
        assignment = assign(sample, model, rule)
    cuts = []
    if rule.noise == "own" and len(model) > clusters.max() + 1:
        cuts = find_cuts(found.sample, assign(found.sample, model, rule).labels, clusters, rng)
    return Count(model, assignment, clusters, cuts, bits_by_count(found.tried))


def search(part: Sample, rule: Rule, variance: float, limit: int, rng: np.random.Generator) -> Search:
    # A known noise already keeps a set from shrinking onto one point of a lattice.
    steps = np.zeros(part.points.shape[1]) if rule.noise == "fixed" else steps_of(part.points, part.weights)
    part = without_repeats(part, steps, float(rule.variance_floor), limit)
    part = blurred(part if rule.noise == "fixed" else without_ties(part, steps, rng), steps, rng)
    rule = replace(rule, variance_floor=max(float(rule.variance_floor), float(np.mean((BLUR * steps) ** 2))))
    size, directions = part.points.shape
    most = max(round(part.weights.sum() / LEAST_GROUP), 2)
    start, family = min(math.ceil(START * math.sqrt(size)), most), Point()
    if rule.noise == "own" and np.isinf(part.clutter[0]):
        family = FlattenedPoint(directions := spread_directions(part, min(start, MANY_START), rng))
    if directions > FEW_DIRECTIONS:
        start = most = min(start, MANY_START)
    found = Search(part, [family], rule, variance=variance, judge=equation_32 if rule.shares == "equal" else None)
    found.run(start, min(most, size // LEAST_GROUP), rng)
    return found


def equation_32(sample: Sample, model: Model, assignment: Assignment) -> float:
    """The paper's eq. 32, in nats for all the points."""
    return total_cost(sample, assignment) + sample.weights.sum() * math.log(len(model))
