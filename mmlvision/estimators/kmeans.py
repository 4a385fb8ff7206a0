"""k-means at a given count: a search of some points, HCI on those near a border, transfers and annealing."""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from mmlvision.arrays import Flags, Floats, Indices
from mmlvision.compiling import kernel, part
from mmlvision.estimators.sampling import searched, some_distinct, some_of, with_missed
from mmlvision.learning.assignment import assign, hard_cut
from mmlvision.learning.cost import tariff
from mmlvision.learning.engine import learn, refit
from mmlvision.learning.model import Assignment, Model, Rule, Sample, total_cost
from mmlvision.learning.search import Search
from mmlvision.learning.tables import Ranking, rank
from mmlvision.sets.line import UNIFORM_SPREAD
from mmlvision.sets.models.point import Point, squared_distance
from mmlvision.sets.pairs import Pairs

SEARCH_POINTS = 100  # for each cluster: enough to tell where the centres belong, and no fewer in all than
LEAST_SEARCH = 2000
BOX_DIMENSIONS = 4  # in more, a box would be nearly as wide as a cluster
BOX_POINTS = 4  # that place the cuts, for each box
START = 2  # groups for each cluster, at the start of the search
GROWTH = 8  # times as many points are searched where there is clutter
BORDER_SHARE = 0.2  # of the points: those nearest to a border, among which a round's steps are made
BORDER_STEPS = 10  # in a round; by then the borders have moved past the points chosen
MARGINS = 2000  # points whose margins set the border's width
MAX_ROUNDS = 100
INNER_ROUNDS = 4  # on a thinned sample, before all the points are asked again
FEW_POINTS = 12_000  # a step on so many costs no more than thinning them
OVERSHOOT = 1.9  # times the way to the mean; below 2 the cost still falls
PATIENCE = 100  # a step may gain so many times less than a round
SETTLED = 1e-4  # share of the summed squared error: a round that gains less is the last
SPARE_AXES = 40  # clusters times dimensions; with more, a centre's move counts for less, and smaller gains are awaited
MAX_SWEEPS = 100  # of single-point transfers; from a batch minimum they take a few
COOLING = 0.7  # from one temperature to the next
COOL_STEPS = 10  # of AO at each temperature
TOGETHER = 0.5  # standard deviations: centres this close act as one
NUDGE = 0.05  # standard deviations: centres that have run together can part again only if they differ


class EagerPoint(Point):
    """Centres that move past their means. Borders creep, so the next mean tends to lie there."""

    def refit(self, points: Floats, shapes: Floats, pairs: Pairs, weights: Floats) -> Floats:
        return shapes + OVERSHOOT * (super().refit(points, shapes, pairs, weights) - shapes)


def k_means(
    sample: Sample, count: int, variance: float, rule: Rule, rng: np.random.Generator
) -> tuple[Model, Assignment]:
    """The centres of least summed squared error that the search finds. `variance` serves a rule with fixed noise."""
    size = max(SEARCH_POINTS * count, LEAST_SEARCH)

    def search(some: Sample) -> Search:
        found = Search(some, [Point()], rule, count, variance, priced=False)
        found.run(START * count, 0, rng)
        return found

    if rule.shares == "learned":  # the clutter's border lies elsewhere than between two centres
        return learn(sample, searched(sample, GROWTH * size, search, rng)[1], rule)
    fixed = replace(rule, noise="fixed")
    found = search(summary(sample, size, rng))
    model = found.best().model
    ranking = ranked(sample, model, fixed)
    if wider := with_missed(sample, ranking.costs, found, size, rng):
        model = search(wider).best().model
        ranking = ranked(sample, model, fixed)
    mean_error = error_of(sample, model, ranking, fixed) / sample.weights.sum()
    model, ranking = settle_borders(sample, model, ranking, fixed, mean_error, MAX_ROUNDS)
    assignment = hard_cut(sample, ranking, len(model))
    if rule.noise == "shared":
        spread = 2 * error_of(sample, model, ranking, fixed) / sample.weights.sum() / sample.points.shape[1]
        model = replace(model, variances=np.maximum(model.variances * spread, rule.variance_floor))
    return replace(model, masses=assignment.pairs.sums(assignment.weights)), assignment


def summary(sample: Sample, size: int, rng: np.random.Generator) -> Sample:
    """About `size` points that stand for all. In few dimensions they are the means of small boxes, which have none
    of a random sample's noise."""
    if sample.points.shape[1] > BOX_DIMENSIONS or len(sample.points) < BOX_POINTS * size:
        return some_distinct(sample, size, rng)
    depth = round(np.log2(size))
    guides = some_of(sample, BOX_POINTS * size, rng).points
    boxes = Pairs.from_labels(boxes_of(sample.points, *box_cuts(guides, depth)), 2**depth)
    boxes = Pairs(np.unique(boxes.starts), boxes.points)
    weights = sample.weights.take(boxes.points)
    means = Point().propose(sample.points, boxes, weights)
    return Sample(means, boxes.sums(weights), np.full(len(means), np.inf), sample.span)


def ranked(sample: Sample, model: Model, rule: Rule) -> Ranking:
    return rank(sample, model, rule, tariff(sample, model, rule))[0]


def error_of(sample: Sample, model: Model, ranking: Ranking, rule: Rule) -> float:
    """The summed squared error over twice the variance: the part of the cost that the centres decide."""
    total = np.einsum("i,i", sample.weights, ranking.costs)
    return max(float(total - tariff(sample, model, rule).offsets[0] * sample.weights.sum()), 0.0)


def settle_borders(
    sample: Sample, model: Model, ranking: Ranking, rule: Rule, mean_error: float, rounds: int
) -> tuple[Model, Ranking]:
    """HCI in rounds. In each, the points deep inside a cluster are one weighted point, their mean. That changes the
    cost by a constant, so no step raises it. Where many points are left, they are thinned again."""
    least_gain = SETTLED * mean_error * min(max(2, SPARE_AXES / len(model)) / sample.points.shape[1], 1)
    for _ in range(rounds):
        small, before = condensed(sample, model, ranking, mean_error), ranking
        if len(small.points) > FEW_POINTS + 2 * len(model) / BORDER_SHARE:
            model = settle_borders(small, model, ranked(small, model, rule), rule, mean_error, INNER_ROUNDS)[0]
        else:
            model = hurried(small, model, rule, BORDER_STEPS, least_gain / PATIENCE)
        ranking = ranked(sample, model, rule)
        gain = np.einsum("i,i", sample.weights, before.costs) - np.einsum("i,i", sample.weights, ranking.costs)
        if gain <= least_gain * sample.weights.sum() or np.array_equal(before.labels, ranking.labels):
            break
    return model, ranking


def hurried(sample: Sample, model: Model, rule: Rule, steps: int, tolerance: float) -> Model:
    """HCI with centres that overshoot, between two plain steps."""
    model = learn(sample, model, rule, 1)[0]
    model, assignment = learn(sample, replace(model, families=(EagerPoint(),)), rule, steps, tolerance)
    return refit(sample, replace(model, families=(Point(),)), assignment.pairs, assignment.weights, rule)


def condensed(sample: Sample, model: Model, ranking: Ranking, widest: float) -> Sample:
    """The points near a border, and the mean of each cluster's other points."""
    stride = len(sample.points) // MARGINS + 1
    margins = np.sort(ranking.rival_costs[::stride] - ranking.costs[::stride])
    near = ranking.rival_costs - ranking.costs < min(margins[int(BORDER_SHARE * len(margins))], widest)
    points, weights = condense(sample.points, sample.weights, ranking.labels, near, model.shapes[0], int(near.sum()))
    return Sample(points, weights, np.full(len(points), np.inf), sample.span)


def annealed(sample: Sample, model: Model, rule: Rule, rng: np.random.Generator) -> tuple[Model, Assignment]:
    """AO at falling temperatures, from the data's own variance to the estimated one. A solution that is worse than
    AO at the last temperature alone is not kept."""
    direct = learn(sample, model, rule)
    variance = sample.span**2 / UNIFORM_SPREAD
    while variance > direct[0].variances[0]:
        nudged = rng.normal(reseated(sample, model, TOGETHER * np.sqrt(variance), rule), NUDGE * np.sqrt(variance))
        model = replace(model, shapes=(nudged,), variances=np.full(len(model), variance))
        model = learn(sample, model, replace(rule, noise="fixed"), COOL_STEPS)[0]
        variance *= COOLING
    return min(learn(sample, model, rule), direct, key=lambda fit: total_cost(sample, fit[1]))


def reseated(sample: Sample, model: Model, reach: float, rule: Rule) -> Floats:
    """The centres, with those that have run into another moved to the clusters of most error: these split next."""
    spare = np.tril(cdist(model.shapes[0], model.shapes[0]) < reach, -1).any(1)
    rest = model.keeping(~spare)
    pairs, weights = assign(sample, rest, replace(rule, method="hci"))[:2]
    errors = pairs.sums(weights * Point().distances(sample.points, rest.shapes[0], pairs))
    return np.r_[rest.shapes[0], rest.shapes[0][np.resize(np.argsort(-errors), spare.sum())]]


def with_transfers(sample: Sample, model: Model, assignment: Assignment, rule: Rule) -> tuple[Model, Assignment]:
    """Goes on from a minimum of the batch steps to one of single-point transfers, which is never higher."""
    model, labels = refit(sample, model, assignment.pairs, assignment.weights, rule), assignment.labels.copy()
    transfer(sample.points, sample.weights, labels, model.shapes[0].copy(), model.masses.copy())
    members = Pairs.from_labels(labels, len(model))
    return learn(sample, refit(sample, model, members, sample.weights.take(members.points), rule), rule, 0)


@kernel
def condense(
    points: Floats, weights: Floats, labels: Indices, near: Flags, centres: Floats, kept: int
) -> tuple[Floats, Floats]:
    """The `kept` flagged points, then each cluster's mean of the rest, and their weights: one pass through memory."""
    d, row = points.shape[1], 0
    few, masses = np.zeros((kept + len(centres), d)), np.zeros(kept + len(centres))
    for point in range(len(points)):
        home, weight = np.uint64(labels[point]), weights[point]
        # Each kept point is a group of one, so that no branch is mispredicted.
        target = np.uint64(row if near[point] else kept + labels[point])
        masses[target] += weight
        share, anchored = 1.0 if near[point] else weight, 0.0 if near[point] else 1.0
        for axis in range(d):
            few[target, axis] += share * (points[point, axis] - anchored * centres[home, axis])
        row += near[point]
    for centre in range(len(centres)):
        mass = masses[kept + centre]
        for axis in range(d):
            few[kept + centre, axis] = centres[centre, axis] + (few[kept + centre, axis] / mass if mass > 0 else 0.0)
    return few, masses


@kernel
def box_cuts(points: Floats, depth: int) -> tuple[Indices, Floats]:
    """A binary tree, in which box b has the halves 2b and 2b + 1: each is cut across the middle of its longest side."""
    axes, levels = np.zeros(1 << depth, np.int64), np.zeros(1 << depth)
    lows, highs = np.full((1 << depth, points.shape[1]), np.inf), np.full((1 << depth, points.shape[1]), -np.inf)
    boxes = np.full(len(points), 1)
    for generation in range(depth):
        for point in range(len(points)):
            for axis in range(points.shape[1]):
                own, value = np.uint64(boxes[point]), points[point, axis]
                lows[own, axis], highs[own, axis] = min(lows[own, axis], value), max(highs[own, axis], value)
        for box in range(1 << generation, 2 << generation):
            for axis in range(points.shape[1]):
                if highs[box, axis] - lows[box, axis] >= highs[box, axes[box]] - lows[box, axes[box]]:
                    axes[box], levels[box] = axis, (lows[box, axis] + highs[box, axis]) / 2
        halve_boxes(points, boxes, axes, levels)
    return axes, levels


@kernel
def boxes_of(points: Floats, axes: Indices, levels: Floats) -> Indices:
    """The last box of each point, numbered from 0."""
    boxes = np.full(len(points), 1)
    while boxes[0] < len(axes):
        halve_boxes(points, boxes, axes, levels)
    for point in range(len(points)):
        boxes[point] -= len(axes)
    return boxes


@part
def halve_boxes(points: Floats, boxes: Indices, axes: Indices, levels: Floats) -> None:
    for point in range(len(points)):
        box = np.uint64(boxes[point])
        boxes[point] = 2 * boxes[point] + (points[point, np.uint64(axes[box])] > levels[box])


@kernel
def transfer(points: Floats, weights: Floats, labels: Indices, centres: Floats, masses: Floats) -> None:
    """The paper's HCI: moves one point at a time where that lowers the cost, both refits counted. Works in place,
    from centres that are the means of their points."""
    for _ in range(MAX_SWEEPS):
        moved = False
        for point in range(len(points)):
            home, weight = labels[point], weights[point]
            if masses[home] - weight <= 1e-9 * weight:  # the last point stays
                continue
            best, least = home, squared_distance(points, point, centres, home) * masses[home] / (masses[home] - weight)
            least *= 1 - 1e-12  # ties stay, whatever the rounding
            for centre in range(len(centres)):
                rise = squared_distance(points, point, centres, centre) * masses[centre] / (masses[centre] + weight)
                if rise < least and centre != home:
                    best, least = centre, rise
            if best != home:
                labels[point], moved = best, True
                masses[home], masses[best] = masses[home] - weight, masses[best] + weight
                for axis in range(points.shape[1]):
                    centres[home, axis] -= weight / masses[home] * (points[point, axis] - centres[home, axis])
                    centres[best, axis] += weight / masses[best] * (points[point, axis] - centres[best, axis])
        if not moved:
            break
