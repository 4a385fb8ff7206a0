"""Ideal shapes with their points, and the cost that compares them. Unlike a patch, a piece may not be rough."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices, Records
from mmlvision.fitting.grow import FITTED
from mmlvision.fitting.measure import independent_points
from mmlvision.fitting.patches import FREE, Patch
from mmlvision.fitting.prices import price_of
from mmlvision.fitting.propose import BELT_FREEDOMS
from mmlvision.fitting.revising.joins import FAR, Surface
from mmlvision.fitting.scene import Scene
from mmlvision.fitting.surfaces import MEMBERS
from mmlvision.sets.geometry import SCRATCH, Geometry, family_named
from mmlvision.sets.pairs import Pairs

PLANE, CYLINDER, CONE, TORUS = "plane:Hyperplane", "cylinder:Cylinder", "cone:Cone", "torus:Torus"


class Piece(NamedTuple):
    kind: int
    shape: Floats
    rows: Indices
    source: int  # the patch that it is, or comes from

    @property
    def exists(self) -> bool:
        """Whether its points fixed a shape."""
        return not math.isnan(self.shape[0])


def rows_where(flags: Flags) -> Indices:
    return np.flatnonzero(flags).astype(np.int32)


def some(rows: Indices, most: int = 4 * FITTED) -> Indices:
    return np.ascontiguousarray(rows[:: len(rows) // most + 1])


def owners_of(pieces: list[Piece], count: int) -> Indices:
    owners = np.full(count, FREE, np.int32)
    for index, piece in enumerate(pieces):
        owners[piece.rows] = index
    return owners


def variance_of(squares: Floats) -> float:
    """The mean of some squared offsets, in which a few far ones count for little."""
    return float(np.minimum(squares, MEMBERS**2 * np.sqrt(squares).mean() ** 2 * math.pi / 2).mean())


class Fitter(NamedTuple):
    """Fits and prices pieces among the points of a scene."""

    scene: Scene
    kinds: Records
    families: tuple[str, ...]
    states: Records  # of the sources

    def kinds_named(self, *names: str) -> list[int]:
        """Those of some kinds that compete in this search."""
        return [self.families.index(name) for name in names if name in self.families]

    def family(self, piece: Piece) -> Geometry:
        return family_named(self.families[piece.kind])

    def surface(self, piece: Piece) -> Surface:
        return Surface(self.family(piece), piece.shape, self.scene.points[:0])

    def evaluate(self, formula: str, piece: Piece, rows: Indices) -> Floats:
        return self.surface(piece).evaluate(formula, self.scene.points, rows)

    def squares(self, piece: Piece, rows: Indices) -> Floats:
        return self.evaluate("offsets", piece, rows)[0] ** 2

    def noise(self, piece: Piece) -> float:
        """The white noise of its source."""
        state = self.states[piece.source]
        return float(state["sigma"] * math.sqrt(state["white"]))

    def scatter(self, piece: Piece) -> float:
        """Its points' usual distance from it, roughness and all."""
        return max(math.sqrt(variance_of(self.squares(piece, some(piece.rows)))), self.scene.least_noise)

    def independence(self, piece: Piece) -> float:
        """The share of its points that count as independent: 1 unless it is rough."""
        held = Pairs(np.array([0, len(piece.rows)]), piece.rows)
        worth = independent_points(self.family(piece), self.scene.points, piece.shape[None], held)[0]
        return float(min(worth / len(piece.rows), 1.0))

    def is_belt(self, piece: Piece) -> bool:
        return bool(self.kinds[piece.kind]["bends"] == 2 and self.states[piece.source]["belt"])

    def refitted(self, piece: Piece) -> Piece:
        """The least-squares fit of those of its points that lie near it."""
        family, shapes = self.family(piece), piece.shape[None].copy()
        squares, own = self.squares(piece, piece.rows), shapes[:, : family.layout(3).width]
        near = (squares <= MEMBERS**2 * variance_of(squares)).astype(np.float64)
        own[:] = family.refit(self.scene.points, own.copy(), Pairs(np.array([0, len(near)]), piece.rows), near)
        return piece._replace(shape=shapes[0])

    def fitted(self, piece: Piece, kind: int, rows: Indices) -> Piece:
        """A piece of the same source, of some kind and on some rows."""
        fit = Piece(kind, np.nan * piece.shape, rows, piece.source)
        if len(rows) > 2 * self.kinds[kind]["sample"]:
            scratch = np.empty((SCRATCH, SCRATCH))
            self.family(fit).kernels.start(self.scene.points, self.scene.normals, some(rows), fit.shape, scratch)
        return self.refitted(fit) if fit.exists else fit

    def price(self, piece: Piece) -> float:
        """A sphere among pieces of pipes is taken for a narrow zone."""
        kind, state = self.kinds.view(np.recarray)[piece.kind], self.states.view(np.recarray)[piece.source]
        price = price_of(Patch(kind, state, piece.shape, piece.shape, self.states), len(piece.rows))
        return price * (1 + (kind.bends == 2) * BELT_FREEDOMS / kind.freedoms)

    def cheapest(self, pieces: list[Piece]) -> Piece:
        """The best of some shapes for the same points. If very many counted, a neighbour's rim would make it richer."""
        most, least = (FAR * self.noise(pieces[0])) ** 2, self.scene.least_noise**2
        count = min(len(pieces[0].rows), FITTED)

        def cost(piece: Piece) -> float:
            variance = np.fmin(self.squares(piece, piece.rows), most).mean() + least
            return count / 2 * math.log(variance) + self.price(piece) if piece.exists else math.inf

        return min(pieces, key=cost)

    def saving(self, old: list[Piece], new: list[Piece]) -> float:
        """The nats that new pieces save. Only independent stretches count, so they must leave little roughness."""
        points, most, independent = (
            self.scene.points,
            (FAR * self.noise(old[0])) ** 2,
            min(map(self.independence, new)),
        )
        before, after = np.full((2, len(points)), np.nan)
        for squares, pieces in (before, old), (after, new):
            for piece in pieces:
                squares[piece.rows] = np.fmin(self.squares(piece, piece.rows), most)
        rows, least = ~np.isnan(np.fmin(before, after)), self.scene.least_noise**2
        ratio = (np.fmin(before[rows], most).mean() + least) / (np.fmin(after[rows], most).mean() + least)
        return independent * rows.sum() / 2 * math.log(ratio) + sum(map(self.price, old)) - sum(map(self.price, new))
