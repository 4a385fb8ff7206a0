"""Where every point meets every shape: costs as (shapes, points) tables, a block of points at a time."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.compiling import kernel
from mmlvision.learning.cost import Tariff, pair_costs
from mmlvision.learning.model import CLUTTER, Model, Rule, Sample
from mmlvision.sets.pairs import Pairs
from mmlvision.threads import share

Outcome = TypeVar("Outcome")

BLOCK_PAIRS = 120_000  # pairs costed at once: their table stays in a core's cache
BLOCK_COORDINATES = 500_000  # and so many coordinates at most, since families copy their points


class Ranking(NamedTuple):
    """Each point's two cheapest sets, of which either may be CLUTTER, and its costs there."""

    labels: Indices
    costs: Floats
    rivals: Indices
    rival_costs: Floats


def cost_table(points: Floats, model: Model, rates: Tariff) -> Floats:
    """Eq. 6 for all pairs. A family with a `cost_table` method of its own is spared the list of pairs."""
    tables = []
    for family, shapes, rows in model.groups():
        if not len(shapes):
            continue
        offsets, slopes = rates.offsets[rows], rates.slopes[rows]
        if hasattr(family, "cost_table"):
            tables.append(family.cost_table(points, shapes, offsets, slopes))
        else:
            alone = replace(model, families=(family,), shapes=(shapes,))
            costs = pair_costs(points, alone, Pairs.every(len(points), len(shapes)), Tariff(offsets, slopes, 0.0))
            tables.append(costs.reshape(len(shapes), -1))
    return tables[0] if len(tables) == 1 else np.concatenate([np.empty((0, len(points))), *tables])


def rank(
    sample: Sample,
    model: Model,
    rule: Rule,
    rates: Tariff,
    visit: Callable[[slice, Floats, Floats], Outcome] | None = None,
) -> tuple[Ranking, list[Outcome | None]]:
    """Ranks the sets for each point. `visit(rows, table, least)` sees each block, and its answers are returned."""
    count, dimensions = sample.points.shape
    size = max(min(BLOCK_PAIRS // max(len(model), 1), BLOCK_COORDINATES // dimensions), 1)
    ranking = Ranking(np.empty(count, np.int32), np.empty(count), np.empty(count, np.int32), np.empty(count))

    def rank_block(first: int) -> Outcome | None:
        rows = slice(first, first + size)
        table = cost_table(sample.points[rows], model, rates)
        columns: list[Any] = [column[rows] for column in ranking]
        two_cheapest(table, sample.clutter[rows] + rates.clutter, *columns)
        return visit(rows, table, ranking.costs[rows]) if visit else None

    return ranking, share(rank_block, range(0, count, size), rule.threads)


@kernel
def two_cheapest(
    table: Floats, clutter: Floats, labels: Indices, costs: Floats, rivals: Indices, rival_costs: Floats
) -> None:
    """Fills in a ranking. Ties go to the clutter, then to the first shape."""
    stretch = 256  # points whose ranking stays in the fastest cache while the shapes pass
    for first in range(0, len(clutter), stretch):
        start, stop = np.uint64(first), np.uint64(min(first + stretch, len(clutter)))
        for point in range(start, stop):
            labels[point], costs[point], rivals[point], rival_costs[point] = CLUTTER, clutter[point], CLUTTER, np.inf
        for shape in range(len(table)):
            row, own = table[shape], np.int32(shape)
            for point in range(start, stop):
                cost, least, label = row[point], costs[point], labels[point]
                second, rival = rival_costs[point], rivals[point]
                wins = cost < least
                loser, losing_cost = label if wins else own, least if wins else cost
                labels[point], costs[point] = own if wins else label, cost if wins else least
                closer = losing_cost < second
                rivals[point], rival_costs[point] = loser if closer else rival, losing_cost if closer else second


@kernel
def near_pairs(table: Floats, least: Floats, slack: float) -> tuple[Indices, Indices, Floats]:
    """The pairs that cost less than `slack` above their point's cheapest set, and their costs."""
    starts, count = np.empty(len(table) + 1, np.int64), 0
    members, costs = np.empty(table.size, np.int32), np.empty(table.size, np.float64)
    starts[0] = 0
    for shape in range(len(table)):
        for point in range(len(least)):
            members[np.uint64(count)], costs[np.uint64(count)] = point, table[shape, point]
            count += table[shape, point] - least[point] < slack
        starts[shape + 1] = count
    return starts, members[:count], costs[:count]
