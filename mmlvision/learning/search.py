"""The count where all points meet all shapes: start with too many, merge down, then merge, split and swap.

Every move regroups the points, proposes a shape for each group and lets HCI or AO settle them. The families must
have a method `propose(points, pairs, weights)` that fits a shape to each group from nothing, and a flag `extended`.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from mmlvision.arrays import TINY, Floats, Indices
from mmlvision.learning.cost import pair_errors, parameter_costs, tariff
from mmlvision.learning.engine import description_length, learn, refit, reweigh, shape_costs
from mmlvision.learning.model import CLUTTER, Assignment, Model, Rule, Sample, total_cost
from mmlvision.learning.partition import cells, halves
from mmlvision.learning.tables import rank
from mmlvision.sets.pairs import Pairs

QUICK_STEPS = 2  # after a merge on the way down, where the next merge goes on with the work
FULL_STEPS = 20  # after a move that must prove itself
SETTLED = 2e-4  # nats per unit of weight: far below what tells two counts apart
STRIDE = 0.2  # share of the shapes merged away at once where no merge pays by itself
HOPELESS = 0.1  # nats per unit of weight above the best so far, from where a third are merged at once
PARTNERS = 2  # merges weighed for each shape: with the sets that most of its points would choose next
SWAPS = 3  # tried before the search gives up, each a merge here and a split there
PEELING_STEPS = 6  # of HCI between two shapes that start almost alike, by when they have drawn apart
MAX_MOVES = 50  # every move shortens the description, and a handful is usual
FIRST_CLUTTER = 0.05  # the least share that the clutter starts with: from none it could never grow


class Fit(NamedTuple):
    model: Model
    assignment: Assignment
    length: float  # nats


class Move(NamedTuple):
    """Pairs of shapes to merge, of which the second may be CLUTTER, and shapes to split."""

    merges: Sequence[tuple[int, int]] = ()
    splits: Sequence[int] = ()
    parts: Pairs | None = None  # the two groups that each shape would split into


@dataclass
class Search:
    """One search. `tried` keeps the shortest description met at each count."""

    sample: Sample
    families: Sequence[Any]
    rule: Rule
    count: int | None = None
    variance: float = 1.0  # where the rule's noise is fixed
    priced: bool = True  # whether parameters cost anything; in eq. 8 and 9 they do not
    quotas: Sequence[int] | None = None  # how many of `count` each family gets
    judge: Callable[[Sample, Model, Assignment], float] | None = None  # another length than the description's
    tried: dict[int, Fit] = field(default_factory=dict)

    def run(self, start: int, most: int, rng: np.random.Generator) -> Fit:
        """The best model found from `start` groups, or from up to `most` where those prove too few."""
        while True:
            self.descend(self.settle(cells(self.sample.points, self.sample.weights, start, rng), QUICK_STEPS))
            if self.count or start >= most or 2 * len(self.best().model) < start:
                return self.polish(self.best())
            start = min(3 * start, most)

    def best(self) -> Fit:
        return min(self.tried.values(), key=self.merit)

    def merit(self, fit: Fit) -> tuple[int, float]:
        """Less is better. The count asked for comes before the length."""
        return abs(len(fit.model) - self.count) if self.count else 0, fit.length

    def descend(self, fit: Fit) -> None:
        """Merges all that pays, or else what costs least, down to the count asked for or to one shape."""
        while (excess := len(fit.model) - (self.count or 1)) > 0:
            merges, gains = self.merges(fit)
            stride = int((gains > 0).sum()) or max(int(STRIDE * len(fit.model)), 1)
            if fit.length > self.best().length + HOPELESS * self.sample.weights.sum() and not self.count:
                stride = max(stride, len(fit.model) // 3)
            move = Move(merges[: min(stride, math.ceil(excess / 2))])
            fit = self.settle(self.regrouped(fit, move), QUICK_STEPS, fit)

    def polish(self, fit: Fit) -> Fit:
        """Makes moves while one of them shortens the description."""
        fit = self.record(*learn(self.sample, fit.model, self.rule, FULL_STEPS, SETTLED))
        for _ in range(MAX_MOVES + (self.count or 0)):
            bar = self.merit(fit._replace(length=fit.length - SETTLED * self.sample.weights.sum()))
            trials = (self.settle(self.regrouped(fit, move), FULL_STEPS, fit) for move in self.moves(fit))
            if (better := next((trial for trial in trials if self.merit(trial) < bar), None)) is None:
                break
            fit = better
        return self.best()

    def moves(self, fit: Fit) -> Iterator[Move]:
        """The moves worth trying, the most promising first."""
        (merges, merge_gains), parts = (
            self.merges(fit),
            halves(self.sample.points, self.sample.weights, self.members(fit)),
        )
        splits, split_gains = self.splits(fit, parts)
        if self.count and len(fit.model) != self.count:
            missing = self.count - len(fit.model)
            yield Move((), splits[:missing], parts) if missing > 0 else Move(merges[:-missing])
            return
        if not self.count:
            yield from (Move(merges[:size]) for size in batch_sizes(merge_gains))
            yield from (Move((), splits[:size], parts) for size in batch_sizes(split_gains))
        apart = [
            (merge, split) for merge, split in swaps(merges, merge_gains, splits, split_gains) if split not in merge
        ]
        yield from (Move([merge], [split], parts) for merge, split in apart[:SWAPS])
        if layers := self.layers(fit):
            splits, split_gains = self.splits(fit, layers)
            splits = splits[: (split_gains > 0).sum()]
            if splits and not self.count:
                yield Move((), splits, layers)
            for merge, split in swaps(merges, merge_gains, splits, split_gains)[:SWAPS]:
                yield Move([merge], [split], layers)

    def merges(self, fit: Fit) -> tuple[list[tuple[int, int]], Floats]:
        """Merges that share no shape, the best first, and what each would save before the others adapt."""
        count, groups = len(fit.model), self.members(fit)
        if count < 2:
            return [], np.empty(0)
        pairs = neighbours(self.sample, fit, self.rule)
        starts, points = groups.of_shapes(pairs.ravel())[0]
        apart = self.group_costs(groups, fit)
        gains = apart[pairs].sum(1) - self.group_costs(Pairs(starts[::2].copy(), points), fit)
        if np.isfinite(self.sample.clutter[0]):
            clutter = self.sample.clutter + tariff(self.sample, fit.model, self.rule).clutter
            pairs = np.r_[pairs, np.c_[np.arange(count), np.full(count, CLUTTER)]]
            gains = np.r_[gains, apart - groups.sums((self.sample.weights * clutter)[groups.points])]
        chosen, taken = [], set()
        for option, (first, second) in zip(order := np.argsort(-gains), pairs[order].tolist(), strict=True):
            if first not in taken and second not in taken:
                chosen.append(option)
                taken |= {first, second} - {CLUTTER}
        return [(first, second) for first, second in pairs[chosen].tolist()], gains[chosen]

    def layers(self, fit: Fit) -> Pairs | None:
        """Each shape's points in two layers along it, which no cut across it could part: two close lines, say.

        Two shapes are fitted to random halves of the points, and then compete for them. Points have no layers.
        """
        points, groups, model = self.sample.points, self.members(fit), fit.model
        if not any(family.extended for family, shapes, _ in model.groups() if len(shapes)):  # type: ignore[attr-defined]
            return None
        weights, twice = self.sample.weights.take(groups.points), np.repeat(np.arange(len(model)), 2)
        both, places = groups.of_shapes(twice)
        twins = Model(
            model.families,
            tuple(np.repeat(own, 2, 0) for own in model.shapes),
            model.variances[twice],
            model.masses[twice],
        )
        second, far = both.shapes % 2 == 1, np.random.default_rng(0).random(len(weights)) < 0.5
        for _ in range(PEELING_STEPS):
            twins = refit(self.sample, twins, both, weights[places] * (far[places] == second), Rule(noise="fixed"))
            errors = pair_errors(points, twins, both)
            far = errors[second] < errors[~second]
        return both.where(far[places] == second)

    def splits(self, fit: Fit, parts: Pairs) -> tuple[list[int], Floats]:
        """The shapes that have two `parts`, the best first, and what each split would save."""
        groups = self.members(fit)
        gains = self.group_costs(groups, fit) - self.group_costs(parts, fit).reshape(-1, 2).sum(1)
        order = np.argsort(-gains)
        order = order[parts.sizes.reshape(-1, 2).min(1)[order] > 0]
        return order.tolist(), gains[order]

    def members(self, fit: Fit) -> Pairs:
        return Pairs.from_labels(fit.assignment.labels, len(fit.model))

    def regrouped(self, fit: Fit, move: Move) -> Pairs:
        count = len(fit.model)
        names = np.r_[np.arange(count), CLUTTER]
        for first, second in move.merges:
            names[first] = second
        labels = names[fit.assignment.labels]
        if move.parts:
            new = move.parts.of_shapes(2 * np.array(move.splits, int) + 1)[0]
            labels[new.points] = count + new.shapes
        return Pairs.from_labels(labels, count + len(move.splits))

    def settle(self, groups: Pairs, steps: int, before: Fit | None = None) -> Fit:
        return self.record(*learn(self.sample, self.proposed(groups, before), self.rule, steps, SETTLED))

    def record(self, model: Model, assignment: Assignment) -> Fit:
        judge = self.judge or (description_length if self.priced else lambda sample, _, own: total_cost(sample, own))
        fit = Fit(model, assignment, judge(self.sample, model, assignment))
        held = np.bincount(assignment.labels + 1, minlength=len(model) + 1)[1:] > 0
        if held.any() and not held.all():
            return self.record(*learn(self.sample, model.keeping(held), self.rule, 0))
        self.note(fit)
        return fit

    def note(self, fit: Fit) -> None:
        if len(fit.model) not in self.tried or fit.length < self.tried[len(fit.model)].length:
            self.tried[len(fit.model)] = fit

    def proposed(self, groups: Pairs, before: Fit | None = None) -> Model:
        """A model with a shape for each group that has points, from the family that describes it best."""
        if not groups.sizes.any():
            groups = Pairs.every(len(self.sample.points), 1)
        groups = groups.of_shapes(np.flatnonzero(groups.sizes))[0]
        model, pairs = self.rivals(groups)
        if len(self.families) > 1:
            costs = self.rival_costs(model, pairs, before)
            kept = np.zeros(costs.shape, bool)
            if self.quotas and sum(self.quotas) == costs.shape[1]:
                seats = np.repeat(np.arange(len(costs)), self.quotas)
                kept[seats, linear_sum_assignment(np.minimum(costs[seats], 1e300))[1]] = True
            else:
                kept[costs.argmin(0), np.arange(costs.shape[1])] = True
            model, pairs = model.keeping(kept.ravel()), pairs.of_shapes(np.flatnonzero(kept))[0]
        model = reweigh(self.sample, model, pairs, self.sample.weights.take(pairs.points), self.rule)
        least_clutter = FIRST_CLUTTER * model.masses.sum() if np.isfinite(self.sample.clutter[0]) else 0.0
        return replace(model, clutter_mass=max(model.clutter_mass, least_clutter))

    def rivals(self, groups: Pairs) -> tuple[Model, Pairs]:
        """Every family's shape for every group, and their points."""
        weights = self.sample.weights.take(groups.points)
        shapes = tuple(family.propose(self.sample.points, groups, weights) for family in self.families)
        pairs = groups if len(shapes) == 1 else Pairs.joined([groups] * len(shapes))
        return Model(
            tuple(self.families), shapes, np.full(len(pairs.sizes), self.variance), pairs.sizes.astype(float)
        ), pairs

    def rival_costs(self, model: Model, pairs: Pairs, fit: Fit | None) -> Floats:
        """(families, groups): the length of each group's description. A shared noise stays as it is in `fit`."""
        rule, weights = replace(self.rule, shares="equal"), self.sample.weights.take(pairs.points)
        if rule.noise == "shared" and fit:
            rule, model = (
                replace(rule, noise="fixed"),
                replace(model, variances=np.full(len(model), fit.model.variances[0])),
            )
        model = reweigh(self.sample, model, pairs, weights, rule)
        costs = shape_costs(self.sample, model, pairs, weights, rule)
        if self.rule.shares == "learned":
            costs -= model.masses * np.log(model.masses / self.sample.weights.sum() + TINY)
        if self.priced:
            costs += parameter_costs(self.sample, model)
        return np.where(np.isnan(costs), np.inf, costs).reshape(len(self.families), -1)

    def group_costs(self, groups: Pairs, fit: Fit) -> Floats:
        """The length of each group's description by one new shape."""
        costs, held = np.zeros(len(groups.sizes)), np.flatnonzero(groups.sizes)
        if len(held):
            own = groups if len(held) == len(costs) else groups.of_shapes(held)[0]
            costs[held] = self.rival_costs(*self.rivals(own), fit).min(0)
        return costs


def swaps(
    merges: list[tuple[int, int]], merge_gains: Floats, splits: list[int], split_gains: Floats
) -> list[tuple[tuple[int, int], int]]:
    """The best merges, each with one of the best splits, by what the two would save together."""
    both = sorted(
        (-merge_gain - split_gain, merge, split)
        for merge, merge_gain in zip(merges[:SWAPS], merge_gains, strict=False)
        for split, split_gain in zip(splits[: SWAPS + 2], split_gains, strict=False)
    )
    return [(merge, split) for _, merge, split in both]


def batch_sizes(gains: Floats) -> list[int]:
    """How many of the best moves to try at once: all that pay, and then the best alone."""
    paying = int((gains > 0).sum())
    return [paying] * (paying > 1) + [1] * (len(gains) > 0)


def neighbours(sample: Sample, fit: Fit, rule: Rule) -> Indices:
    """(m, 2) pairs of shapes: each shape with those that most of its points would choose next."""
    count, labels, rivals = len(fit.model), fit.assignment.labels, fit.assignment.rivals
    if rivals is None or np.isfinite(sample.clutter[0]):
        labels, _, rivals, _ = rank(sample, fit.model, rule, tariff(sample, fit.model, rule)._replace(clutter=np.inf))[
            0
        ]
    votes = np.bincount((labels * count + rivals)[(labels >= 0) & (rivals >= 0)], minlength=count**2).reshape(
        count, count
    )
    votes += votes.T
    np.fill_diagonal(votes, -1)
    partners = np.argsort(-votes, axis=1, kind="stable")[:, : min(PARTNERS, count - 1)]
    shapes = np.arange(count)[:, None]
    codes = np.unique(np.minimum(shapes, partners) * count + np.maximum(shapes, partners))
    return np.stack(np.divmod(codes, count), axis=1)
