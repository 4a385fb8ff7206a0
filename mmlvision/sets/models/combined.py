"""Unions, intersections and complements of sets (section 2). The geometry is the parts', one after another.

The distance to a union is exact. That to an intersection is a lower bound, exact unless the nearest point lies where
two boundaries meet; the same holds for the complement of a union whose parts overlap.
"""

import math
from typing import Any, Self

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import qmc

from mmlvision.arrays import Flags, Floats
from mmlvision.sets.models.learnable import Learnable, Scale
from mmlvision.sets.models.solids import SHARPEST, Box, Region
from mmlvision.sets.pairs import Pairs

PROBES = 12  # 2 to this power of evenly spread points measure a combination's volume
FRAME = 0.05  # share of each side by which the frame reaches past the data's bounding box; the probes go twice as far
NEGLIGIBLE = 20.0  # nats: a probe this far outside adds nothing to the volume
UNION_TRIES, UNION_STEPS = 6, 4  # starts of a union, and steps of HCI among its parts after each
HOLE_TRIES = 64  # mixtures of points, of which the one farthest from all points is a hole's middle


class Outline(Region):
    """A set with no inside, such as a line, as a part of a combination. It keeps its own way to refit."""

    def __init__(self, family: Learnable) -> None:
        self.family = family

    def prepared(self, scale: Scale) -> "Outline":
        ready = super().prepared(scale)
        ready.family = self.family.prepared(scale)
        return ready

    def signed_distances(self, points: Floats, geometry: Floats) -> Floats:
        return self.family.distances(points, geometry[None], Pairs.every(len(points), 1)) ** (1 / self.family.exponent)

    def start(self, points: Floats, weights: Floats) -> Floats:
        return self.family.propose(points, Pairs.every(len(points), 1), weights)[0]

    def realigned(self, points: Floats, weights: Floats, geometry: Floats) -> Floats:
        return self.family.refit(points, geometry[None], Pairs.every(len(points), 1), weights)[0]

    def log_volume(self, geometry: Floats, softness: float) -> float:
        raise TypeError("an outline has a volume only as a part of a combination")

    def lengths(self, geometry: Floats) -> Flags:
        return np.zeros(len(geometry), bool)

    def named(self, geometry: Floats) -> dict[str, Any]:
        return self.family.describe(geometry)

    def __repr__(self) -> str:
        return repr(self.family)


class Combination(Region):
    """Sets made of parts. They are cut off at a frame around the data, within which their volume is counted."""

    def __init__(self, *parts: Learnable) -> None:
        if not parts or not all(isinstance(part, Learnable) for part in parts):
            raise ValueError(f"{type(self).__name__} takes families from mmlvision.sets, such as Ball(); got {parts!r}")
        self.parts = [part if isinstance(part, Region) else Outline(part) for part in parts]

    _ends: Floats  # of each part's stretch of the geometry
    _frame: Floats  # the geometry of a Box
    _probes: Floats
    _log_cell: float  # the volume that each probe stands for

    def prepared(self, scale: Scale) -> Self:
        ready = super().prepared(scale)
        ready.parts = [part.prepared(scale) for part in self.parts]
        sides = (1 + 4 * FRAME) * (scale.high - scale.low) + SHARPEST * scale.span
        ready._frame = np.r_[(scale.low + scale.high) / 2, sides * (1 + 2 * FRAME) / (1 + 4 * FRAME)]
        evenly = qmc.Sobol(scale.dimensions, seed=0).random_base2(PROBES)
        ready._probes = (scale.low + scale.high) / 2 + (evenly - 0.5) * sides
        ready._log_cell = float(np.log(sides).sum()) - PROBES * math.log(2)
        some = ready._probes[: 2 ** (PROBES // 2)].copy()
        ready._ends = np.cumsum([len(part.start(some, np.ones(len(some)))) for part in ready.parts])
        return ready

    def least_softness(self) -> float:
        """Half the probes' spacing: a sharper set could slip between them."""
        return max(super().least_softness(), math.exp(self._log_cell / self.scale.dimensions) / 2)

    def log_volume(self, geometry: Floats, softness: float) -> float:
        costs = self.errors(self._probes, np.r_[geometry, softness]) / (self.exponent * softness**self.exponent)
        return self._log_cell + math.log(max(np.exp(-costs[costs < NEGLIGIBLE]).sum(), 1.0))

    def errors(self, points: Floats, shape: Floats) -> Floats:
        return np.maximum(
            super().errors(points, shape), np.maximum(Box().signed_distances(points, self._frame), 0) ** self.exponent
        )

    def pieces(self, geometry: Floats) -> list[tuple[Region, Floats]]:
        return [
            (part, geometry[first:stop])
            for part, first, stop in zip(self.parts, [0, *self._ends], self._ends, strict=False)
        ]

    def each_distance(self, points: Floats, geometry: Floats) -> Floats:
        return np.array([part.signed_distances(points, own) for part, own in self.pieces(geometry)])

    def lengths(self, geometry: Floats) -> Flags:
        return np.concatenate([part.lengths(own) for part, own in self.pieces(geometry)])

    def realigned(self, points: Floats, weights: Floats, geometry: Floats) -> Floats:
        return np.concatenate([part.realigned(points, weights, own) for part, own in self.pieces(geometry)])

    def named(self, geometry: Floats) -> dict[str, Any]:
        return {"parts": [part.named(own) for part, own in self.pieces(geometry)]}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.parts))})"


class Union(Combination):
    """The points that lie in any of the parts."""

    def signed_distances(self, points: Floats, geometry: Floats) -> Floats:
        return self.each_distance(points, geometry).min(0)

    def start(self, points: Floats, weights: Floats) -> Floats:
        """The best of a few runs of HCI among the parts, each from neighbourhoods of random points."""
        rng, trials, size = np.random.default_rng(0), [], max(len(points) // (3 * len(self.parts)), 1)
        for _ in range(UNION_TRIES):
            seeds = points[rng.integers(len(points), size=len(self.parts))]
            groups = [np.argsort(((points - seed) ** 2).sum(1))[:size] for seed in seeds]
            for _ in range(UNION_STEPS):
                geometry = np.concatenate(
                    [part.start(points[own], weights[own]) for part, own in zip(self.parts, groups, strict=True)]
                )
                nearest = self.each_distance(points, geometry).argmin(0)
                groups = [
                    own if len(own := np.flatnonzero(nearest == index)) else old for index, old in enumerate(groups)
                ]
            trials.append(geometry)
        return min(trials, key=lambda trial: self.mean_cost(points, weights / weights.sum(), self.softened(trial)))

    def realigned(self, points: Floats, weights: Floats, geometry: Floats) -> Floats:
        nearest = self.each_distance(points, geometry).argmin(0)
        pieces = enumerate(self.pieces(geometry))
        return np.concatenate(
            [part.realigned(points, weights * (nearest == index), own) for index, (part, own) in pieces]
        )


class Intersection(Combination):
    """The points that lie in all the parts, such as the ring ``Intersection(Ball(), Complement(Ball()))``."""

    def signed_distances(self, points: Floats, geometry: Floats) -> Floats:
        return self.each_distance(points, geometry).max(0)

    def start(self, points: Floats, weights: Floats) -> Floats:
        return np.concatenate([part.start(points, weights) for part in self.parts])


class Complement(Combination):
    """The points outside a volume: a hole."""

    def __init__(self, part: Region) -> None:
        if not isinstance(part, Region):
            raise ValueError(f"Complement takes a set with an inside, such as Ball() or Box(); got {part!r}")
        super().__init__(part)

    def signed_distances(self, points: Floats, geometry: Floats) -> Floats:
        return -self.parts[0].signed_distances(points, geometry)

    def start(self, points: Floats, weights: Floats) -> Floats:
        """The part that fills the largest empty ball among the points."""
        rng, d = np.random.default_rng(0), points.shape[1]
        between = points[rng.integers(len(points), size=(2, HOLE_TRIES * d))].mean(0)
        clearances = KDTree(points).query(between)[0]
        spokes = np.r_[np.eye(d), -np.eye(d)] * math.sqrt(d / (d + 2))  # they have the moments of a full unit ball
        return self.parts[0].start(between[clearances.argmax()] + clearances.max() * spokes, np.ones(2 * d))
