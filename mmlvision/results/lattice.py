"""Numbers the shapes of a lattice. It grows from a seed, and each new place is foretold by the places round it.

So no one model of the view is needed: perspective and a lens change the lattice only slowly.
"""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Flags, Floats, Indices

NEIGHBOURS = 16  # shapes among which a seed seeks its two steps
SEEDS = 24  # that are tried, at most
ALIKE = 0.4  # the logarithm of the ratio of sizes up to which neighbours are of one kind
SLACK = 0.3  # steps by which a shape may miss the place foretold,
SURE = 0.08  # and by which it may in any case stay once its neighbours are known;
OUTLYING = 5.0  # beyond that, it may miss by so many times the usual
JUDGINGS = 5  # of the shapes, at most: a stray's neighbours seem to miss too, until it is gone
SELDOM = 0.02  # the chance that is left for a stray to be taken for the start of a row
REGULAR = 0.1  # steps: the usual miss in a lattice is less
CHANCE = 0.17  # steps: growth ends when the usual miss nears that of scattered shapes, which is 0.7 of the slack
SMALL = 9  # shapes: a lattice of fewer could be chance, unless it is half of all
LARGE = 40  # and so could one of fewer than this, unless it is twice as regular
FULL = 0.8  # share of the box of its rows and columns that a board's outline fills
KNIT = 3.0  # of its eight neighbours that a shape has on average, at least: chance makes only straggling lattices
EXACT = 0.02  # steps: a lattice whose usual miss is less is no chance, and needs half as many
MOST = 0.8  # share of the shapes: a lattice of fewer may be every second row of a board with gaps
CORNER = 3  # of those neighbours that a corner has
SHEARS = np.array([[[1, a], [b, 1]] for a, b in [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1)]])
BIASES = np.array([0.999, 1, 1, 1, 1])  # of steps that are equally short, the present ones stay
ROW = 1 << 32  # a cell is one number, row * ROW + column
WINDOW = np.array([step for step in itertools.product(range(-3, 4), repeat=2) if any(step)])
WEIGHTS = np.exp(-(WINDOW**2).sum(1) / 4)
TERMS = np.column_stack([np.ones(len(WINDOW)), WINDOW, WINDOW**2, WINDOW.prod(1)])
PRODUCTS = (TERMS[:, :, None] * TERMS[:, None]).reshape(len(WINDOW), -1)
STIFFNESS = np.diag([1e-9, 1e-9, 1e-9, 0.01, 0.01, 0.01])  # bends that few neighbours leave open are taken as none
AROUND, BEYOND = (WINDOW[abs(WINDOW).max(1) == ring] @ [ROW, 1] for ring in (1, 2))


class Dots(NamedTuple):
    places: Floats  # x, y, and the logarithm of the size
    tree: Any


class Lattice(NamedTuple):
    cells: Indices  # sorted
    rows: Indices  # the shape in each

    def holding(self, cells: Indices) -> Indices:
        """The shape in each of some cells, or -1."""
        slots = np.minimum(self.cells.searchsorted(cells), len(self.cells) - 1)
        return np.where(self.cells[slots] == cells, self.rows[slots], -1)

    def neighbours(self, cells: Indices) -> Indices:
        """How many of the eight round each of some cells hold a shape."""
        return (self.holding(cells[:, None] + AROUND) >= 0).sum(1)


def foretold(dots: Dots, lattice: Lattice, cells: Indices) -> tuple[Floats, Floats]:
    """The place and size in each cell, from a quadratic through those round it; and the two steps there."""
    near = lattice.holding(cells[:, None] + WINDOW @ [ROW, 1])
    weights, values = WEIGHTS * (near >= 0), dots.places[near]
    means = np.einsum("cw,cwd->cd", weights, values) / (weights.sum(1, keepdims=True) + STIFFNESS[0, 0])
    sums = TERMS.T @ (weights[:, :, None] * (values - means[:, None]))
    fits = np.linalg.solve((weights @ PRODUCTS).reshape(-1, 6, 6) + STIFFNESS, sums)
    return np.column_stack([means[:, :2] + fits[:, 0, :2], means[:, 2]]), fits[:, 1:3, :2]


def cross(one: Floats, other: Floats) -> Floats:
    return one[..., 0] * other[..., 1] - one[..., 1] * other[..., 0]


@np.errstate(divide="ignore", invalid="ignore")
def in_steps(misses: Floats, steps: Floats) -> Floats:
    """The lengths of some vectors (c, m, 2), in the two steps (c, 2, 2) of their cells."""
    down, right = steps[:, None, 0], steps[:, None, 1]
    return np.nan_to_num(
        np.hypot(cross(misses, down), cross(misses, right)) / abs(cross(down, right)), nan=np.inf, posinf=np.inf
    )


def filled(dots: Dots, lattice: Lattice, cells: Indices, free: Any, slack: float) -> tuple[Lattice, Floats]:
    """Those of some cells that have a free shape where one is foretold, and by how much each misses."""
    places, steps = foretold(dots, lattice, cells)
    near = dots.tree.query(places[:, :2], range(1, 5))[1]
    misses = dots.places[near] - places[:, None]
    offs, unlike = in_steps(misses[:, :, :2], steps), abs(misses[:, :, 2])
    costs = np.where(free[near] & (offs < slack) & (unlike < ALIKE), offs + unlike, np.inf)
    best = np.arange(len(cells)), costs.argmin(1)
    order = np.argsort(costs[best], kind="stable")[: np.isfinite(costs[best]).sum()]
    order = order[np.unique(near[best][order], return_index=True)[1]]
    return Lattice(cells[order], near[best][order]), offs[best][order]


def grown(dots: Dots, lattice: Lattice, slack: float = SLACK) -> Lattice:
    """Adds ring after ring. Where nothing adjoins, it tries once more all round, and across gaps of one place."""
    free, latest, misses = np.ones(len(dots.places), bool), lattice.cells, np.empty(0)
    free[lattice.rows] = False
    while len(misses) < 2 * SMALL or np.median(misses[-8 * SMALL :]) < CHANCE:
        for sources, ring in (latest, AROUND), (lattice.cells, AROUND), (lattice.cells, BEYOND):
            cells = np.unique(sources[:, None] + ring)
            new, offs = filled(dots, lattice, cells[lattice.holding(cells) < 0], free, slack)
            if len(new.cells):
                break
        else:
            break
        cells, rows = map(np.concatenate, zip(lattice, new, strict=True))
        order, free[new.rows] = cells.argsort(), False
        lattice, latest, misses = Lattice(cells[order], rows[order]), new.cells, np.append(misses, offs)
    return lattice


def misses_of(dots: Dots, lattice: Lattice, guide: Lattice) -> tuple[Floats, float]:
    """The steps by which each shape misses the place that a guide foretells; and the usual area of a cell."""
    places, steps = foretold(dots, guide, lattice.cells)
    misses = in_steps((dots.places[lattice.rows] - places)[:, None, :2], steps)[:, 0]
    return misses, float(np.median(abs(cross(steps[:, 0], steps[:, 1]))))


def beyond_chance(dots: Dots, members: int, cell: float) -> float:
    """The miss, in steps, within which a stray seldom lies by any of the free places round a lattice."""
    strays_per_cell = (len(dots.places) - members) * cell / (np.ptp(dots.places[:, :2], axis=0).prod() + TINY)
    return math.sqrt(SELDOM / (math.pi * strays_per_cell * 4 * (math.sqrt(members) + 1) + TINY))


def are_among(lattice: Lattice, flagged: Flags) -> Flags:
    """Which shapes lie in a row and in a column of flagged ones."""
    rows, columns = np.divmod(lattice.cells + ROW // 2, ROW)
    return np.isin(rows, rows[flagged]) & np.isin(columns, columns[flagged])


def pruned(dots: Dots, lattice: Lattice) -> Lattice:
    """Without the strays that lay near a free place by chance. What is no lattice at all comes back empty."""
    kept = np.ones(len(lattice.rows), bool)
    for _ in range(JUDGINGS):
        guide, before = Lattice(lattice.cells[kept], lattice.rows[kept]), kept
        (misses, cell), neighbours = misses_of(dots, lattice, guide), guide.neighbours(lattice.cells)
        usual = np.median(misses[kept])
        bound = max(SURE, OUTLYING * usual)
        # A stray that juts out would shift all numbers, so it must lie nearer than chance would put it.
        jutting = min(bound, max(beyond_chance(dots, kept.sum(), cell), OUTLYING * usual))
        kept = misses < np.where(neighbours > CORNER, bound, jutting)
        kept &= are_among(lattice, kept & (neighbours > 0))
        # A corner is foretold from one side alone, where a lens bends most. Unlike a stray, it opens no row or column.
        corners = (neighbours > 0) & (neighbours <= CORNER) & are_among(lattice, kept & (neighbours >= CORNER))
        kept |= corners & (misses < SLACK)
        if (kept == before).all() or kept.sum() < 4 or usual > REGULAR:
            break
    small = kept.sum() < min(LARGE, len(dots.places) / 2)
    kept &= (
        (usual < REGULAR / (1 + small))
        & (neighbours[kept].sum() >= KNIT / (1 + (usual < EXACT)) * kept.sum())
        & (kept.sum() >= max(min(SMALL, len(dots.places) / 2), 4))
    )
    return Lattice(lattice.cells[kept], lattice.rows[kept])


@np.errstate(divide="ignore", invalid="ignore")
def seeds_of(dots: Dots) -> Indices:
    """(m, 3): a shape, and its two nearest like neighbours in two directions. First those with a true fourth corner."""
    centers, count = dots.places[:, :2], len(dots.places)
    apart, near = dots.tree.query(centers, min(NEIGHBOURS + 1, count))
    steps, own = centers[near] - centers[:, None], np.arange(count)
    like = (abs(dots.places[near, 2] - dots.places[:, 2:]) < ALIKE) & (apart > np.exp(dots.places[:, 2:]) / 2)
    first = like.argmax(1)
    aside = like & (abs(cross(steps, steps[own, first, None])) > apart * apart[own, first, None] / 2)
    second = aside.argmax(1)
    basis = np.stack([steps[own, first], steps[own, second]], 1)
    misses = in_steps(steps - basis.sum(1, keepdims=True), basis)
    misses[~like] = np.inf
    doubts = np.where(aside.any(1), misses.min(1), np.inf)
    seeds = np.column_stack([own, near[own, first], near[own, second]])
    return seeds[np.argsort(doubts, kind="stable")[: np.count_nonzero(doubts < np.inf)]]


def steps_of(cells: Indices, centers: Floats) -> Floats:
    return np.linalg.lstsq(cells - cells.mean(0), centers - centers.mean(0))[0]


def unsheared(cells: Indices, centers: Floats) -> Indices:
    """The cells in the two shortest steps, unless a board's outline shows that one of those is a diagonal."""
    from scipy.spatial import ConvexHull

    while shortest := np.argmin((np.linalg.solve(SHEARS, steps_of(cells, centers)) ** 2).sum((1, 2)) * BIASES):
        cells = cells @ SHEARS[shortest]
    boxes = np.ptp(cells @ SHEARS, axis=1).prod(1)
    is_board = boxes.min() and ConvexHull(cells).volume > FULL * boxes.min()
    return cells @ SHEARS[boxes.argmin() if is_board else 0]


def upright(cells: Indices, centers: Floats) -> Indices:
    """Rows and columns from zero."""
    cells = unsheared(np.column_stack(np.divmod(cells + ROW // 2, ROW)) - [0, ROW // 2], centers)
    steps = steps_of(cells, centers)
    if abs(steps[0, 0] * steps[1, 1]) > abs(steps[0, 1] * steps[1, 0]):
        cells, steps = cells[:, ::-1], steps[::-1]
    cells = cells * np.where([steps[0, 1] < 0, steps[1, 0] < 0], -1, 1)
    return cells - cells.min(0)


def lattice_of(centers: Floats, sizes: Floats) -> Indices:
    from scipy.spatial import KDTree

    places, best = np.full((len(centers), 2), -1), Lattice(np.empty(0, int), np.empty(0, int))
    if len(centers) < 4:
        return places
    dots, tried = Dots(np.column_stack([centers, np.log(sizes)]), KDTree(centers)), np.zeros(len(centers), bool)
    for seed in itertools.islice((seed for seed in seeds_of(dots) if not tried[seed].all()), SEEDS):
        lattice = pruned(dots, grown(dots, Lattice(np.array([0, 1, ROW]), seed)))
        if len(best.rows) / 2 < len(lattice.rows) < len(centers):  # strays may have misled the growth
            lattice = pruned(dots, grown(dots, lattice, SURE))
        tried[lattice.rows] = True
        best = max(
            best, lattice, key=lambda it: it.neighbours(it.cells).sum()
        )  # a finer one holds more strays by chance
        if len(best.rows) > MOST * len(centers):
            break
    if len(best.rows):
        places[best.rows] = upright(best.cells, centers[best.rows])
    return places
