"""What the engine works on: the sample, the rule, the model and an assignment. Costs are in nats."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Flags, Floats, Indices
from mmlvision.sets.family import Family
from mmlvision.sets.pairs import Pairs
from mmlvision.storing import stored

Method = Literal["hci", "ao"]
CLUTTER = -1  # the label of a point that no shape takes


def check_method(method: Method) -> None:
    if method not in ("hci", "ao"):
        raise ValueError(f'method must be "hci" or "ao"; got {method!r}')


class Sample(NamedTuple):
    """The data, and what a point costs when no shape takes it."""

    points: Floats  # (n, d)
    weights: Floats  # how much evidence each point is
    clutter: Floats  # minus the logarithm of the clutter's density at each point; infinite where there is no clutter
    span: float  # the size of the data, which is the range of a parameter


@stored
@dataclass(frozen=True)
class Rule:
    """Which terms of the cost are learned, and how points are assigned.

    Equal shares and a fixed noise variance of beta / 2 give the paper's eq. 8 and 9.
    """

    method: Method = "hci"
    temperature: float = 1.0  # of AO; at 1 it is the EM algorithm
    noise: Literal["own", "shared", "fixed"] = "own"  # a variance per shape, one for all, or the model's as they are
    # "learned" shares add up to one with the clutter's. "counts" weighs shapes by their points, against a clutter
    # whose cost is already that of an intensity.
    shares: Literal["learned", "equal", "counts"] = "learned"
    variance_floor: Floats | float = TINY  # resolution^2 / 12, for all or per shape: exact points save finite bits
    threads: int = 1
    guarded: bool = False  # undo a shape's refit if its extent or surcharges cost more than its error gains

    def __post_init__(self) -> None:
        check_method(self.method)


@stored
@dataclass(frozen=True)
class Model:
    """Shapes of one or more families. They are numbered through, family after family."""

    families: tuple[Family, ...]
    shapes: tuple[Floats, ...]  # one array per family
    variances: Floats  # each shape's noise, per direction off it
    masses: Floats  # each shape's summed weight
    clutter_mass: float = 0.0
    pairs: Pairs | None = None  # the candidates; None lets every point join every shape
    errors: Floats | None = None  # the candidates' errors, where known; reset it when shapes or pairs change

    def __len__(self) -> int:
        return len(self.masses)

    def groups(self) -> list[tuple[Family, Floats, slice]]:
        """Each family, its shapes, and their stretch of the per-shape arrays."""
        if "_groups" in self.__dict__:  # every step asks, and `cached_property` takes a lock
            return self.__dict__["_groups"]
        groups, stop = [], 0
        for index, shapes in enumerate(self.shapes):
            groups.append((self.families[index], shapes, slice(stop, stop := stop + len(shapes))))
        return self.__dict__.setdefault("_groups", groups)

    def keeping(self, kept: Flags) -> "Model":
        """The model with only the flagged shapes."""
        pairs, errors = self.pairs, None
        if pairs is not None:
            pairs, places = pairs.of_shapes(kept.nonzero()[0])
            errors = None if self.errors is None else self.errors.take(places)
        shapes = tuple(shapes.compress(kept[rows], axis=0) for _, shapes, rows in self.groups())
        return Model(self.families, shapes, self.variances[kept], self.masses[kept], self.clutter_mass, pairs, errors)


class Assignment(NamedTuple):
    """Who holds which point."""

    pairs: Pairs  # the model's candidates or, where it has none, the pairs that hold some weight
    weights: Floats  # per pair: the membership (eq. 10) times the point's weight
    labels: Indices  # per point: its cheapest shape, or CLUTTER
    costs: Floats  # per point: what it adds to eq. 8 or 9, before its weight
    rivals: Indices | None = None  # per point: its second cheapest set, where all were ranked


def total_cost(sample: Sample, assignment: Assignment) -> float:
    """The cost of the points (eq. 8 or 9), without that of the parameters."""
    return float(np.einsum("i,i", sample.weights, assignment.costs))
