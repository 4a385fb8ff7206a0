"""Points on a lattice, tied to their neighbours: the sets of a topological map (eq. 24-28).

Under either regulariser a point's error at a node is its squared distance to an anchor, plus a charge. A row is the
node, its anchor and its charge.
"""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from mmlvision.arrays import Floats, Indices
from mmlvision.sets.family import Family
from mmlvision.sets.models.point import Point
from mmlvision.sets.pairs import Pairs
from mmlvision.storing import stored

INERTIA = 1e-9  # share of the mean mass that holds a node where it is, when no point pulls at it or its neighbours


@stored
class Lattice(NamedTuple):
    """Nodes are numbered in C order."""

    shape: tuple[int, ...]
    closed: tuple[bool, ...]  # along each axis, whether the two ends meet

    def places(self) -> Indices:
        """(nodes, axes): where each node sits."""
        return np.indices(self.shape).reshape(len(self.shape), -1).T.copy()

    def periods(self) -> Floats:
        return np.where(self.closed, self.shape, np.inf)

    def steps(self, first: Indices, second: Indices) -> Floats:
        """The steps along each axis between places."""
        gaps = abs(first - second)
        return np.minimum(gaps, self.periods() - gaps)

    def links(self) -> tuple[Indices, Indices]:
        """The two ends of each link between nearest neighbours (eq. 26)."""
        nodes, ends = np.arange(np.prod(self.shape)).reshape(self.shape), []
        for axis, (size, closed) in enumerate(zip(self.shape, self.closed, strict=True)):
            first = np.arange(size if closed and size > 2 else size - 1)
            ends.append(np.stack([nodes.take(first, axis).ravel(), nodes.take((first + 1) % size, axis).ravel()]))
        first, second = np.concatenate(ends, axis=1)
        return first, second


class Nodes(Family):
    """All the nodes of one lattice. They are coupled, so they are refitted together."""

    @abstractmethod
    def rows(self, nodes: Floats) -> Floats:
        """The nodes with their anchors and charges."""

    @abstractmethod
    def pulled(self, nodes: Floats, masses: Floats, pulls: Floats) -> Floats:
        """The nodes of least cost, given each one's mass and the weighted sum of its points."""

    def distances(self, points: Floats, shapes: Floats, pairs: Pairs) -> Floats:
        return Point().distances(points, anchors(shapes), pairs) + shapes[pairs.shapes, -1]

    def cost_table(self, points: Floats, shapes: Floats, offsets: Floats, slopes: Floats) -> Floats:
        """The cost of every point at every node."""
        return Point().cost_table(points, anchors(shapes), offsets + slopes * shapes[:, -1], slopes)

    def refit(self, points: Floats, shapes: Floats, pairs: Pairs, weights: Floats) -> Floats:
        nodes, masses = shapes[:, : points.shape[1]], pairs.sums(weights)
        means, origin = Point().refit(points, anchors(shapes), pairs, weights), nodes.mean(0)
        return self.rows(origin + self.pulled(nodes - origin, masses, masses[:, None] * (means - origin)))

    def codimensions(self, points: Floats, shapes: Floats) -> float:
        return points.shape[1]


def anchors(shapes: Floats) -> Floats:
    return np.ascontiguousarray(shapes[:, shapes.shape[1] // 2 : -1])


class ElasticNodes(Nodes):
    """Eq. 25: a point pays `stiffness` times its node's squared distances to the neighbours."""

    def __init__(self, lattice: Lattice, stiffness: float) -> None:
        self.links, self.stiffness = lattice.links(), stiffness

    def rows(self, nodes: Floats) -> Floats:
        first, second = self.links
        stretches = ((nodes[first] - nodes[second]) ** 2).sum(1)
        charges = np.bincount(first, stretches, len(nodes)) + np.bincount(second, stretches, len(nodes))
        return np.c_[nodes, nodes, self.stiffness * charges]

    def pulled(self, nodes: Floats, masses: Floats, pulls: Floats) -> Floats:
        """Eq. 28 for all nodes in one sparse solve."""
        (first, second), hold = self.links, INERTIA * masses.mean()
        springs = sparse.coo_array((self.stiffness * (masses[first] + masses[second]), self.links), (len(nodes),) * 2)
        springs = springs + springs.T
        system = sparse.diags_array(masses + hold + springs.sum(1)) - springs
        return splu(system.tocsc()).solve(pulls + hold * nodes)


class SmoothedNodes(Nodes):
    """A point pays its squared distances to all nodes, averaged with a bell of `width` steps around its own."""

    def __init__(self, lattice: Lattice, width: float) -> None:
        self.shape, self.bells = lattice.shape, []
        for size, closed in zip(*lattice, strict=True):
            line = Lattice((size,), (closed,))
            bell = np.exp(-0.5 * (line.steps(line.places(), line.places().T) / width) ** 2)
            self.bells.append(bell / bell.sum(1, keepdims=True))

    def blurred(self, values: Floats, backward: bool = False) -> Floats:
        """The bell's average of one row of values per node, an axis at a time. `backward` spreads instead."""
        before = 1
        for size, bell in zip(self.shape, self.bells, strict=True):
            values = ((bell.T if backward else bell) @ values.reshape(before, size, -1)).reshape(values.shape)
            before *= size
        return values

    def rows(self, nodes: Floats) -> Floats:
        offsets = nodes - (origin := nodes.mean(0))
        means = self.blurred(offsets)
        charges = self.blurred((offsets**2).sum(1)) - (means**2).sum(1)
        return np.c_[nodes, origin + means, np.maximum(charges, 0)]

    def pulled(self, nodes: Floats, masses: Floats, pulls: Floats) -> Floats:
        hold = INERTIA * masses.mean()
        return (self.blurred(pulls, True) + hold * nodes) / (self.blurred(masses, True) + hold)[:, None]
