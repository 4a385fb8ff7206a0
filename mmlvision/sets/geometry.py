"""What lines, circles, planes and their kin share. A shape's file gives a few formulas, and this makes its kernels."""

import functools
import math
import pkgutil
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self, cast

import numpy as np

from mmlvision.arrays import TINY, Floats, Indices
from mmlvision.casts import int64, uint32, uint64
from mmlvision.compiling import inlined, kernel, lean, template, unaliased
from mmlvision.sets.descent import descent_kernels
from mmlvision.sets.family import Family
from mmlvision.sets.pairs import Pairs

SCRATCH = 48  # the least side of the square that `start` works in


class Layout(NamedTuple):
    """A family's row in some number of dimensions. Every row starts with a point's coordinates."""

    width: int
    freedoms: int  # of the unbounded shape
    codimension: int = 1  # the number of directions off it
    radii: tuple[int, ...] = ()  # their columns, side by side; none for a flat
    lengths: tuple[int, ...] = ()  # the other columns that change with the unit
    bends: int = 0  # the number of directions in which it curves
    fewest: int = (
        0  # points from which `start` makes a plainer shape of the kind, if that takes fewer than all freedoms
    )
    oriented: int = 0  # points with normals from which `start` makes a shape, if that takes fewer than without

    @property
    def sample(self) -> int:
        """The fewest points that fix a shape."""
        return -(-self.freedoms // self.codimension)


class Kernels(NamedTuple):
    # For many shapes at once, over `Pairs`
    offsets: Callable[..., Floats]
    misalignments: Callable[..., Floats]
    descend: Any
    information: Any
    move: Callable[..., None]  # plain Python, for one shape
    # For one shape, with the signature in `linking`
    start: Callable[..., None]
    fill_offsets: Callable[..., None]
    fill_misalignments: Callable[..., None]
    fill_places: Callable[..., None]


class Geometry(Family):
    """A family of shapes with an orthogonal distance. Its rivals are named as "module:Class" in this folder."""

    kernels: ClassVar[Kernels]
    simpler: ClassVar[tuple[str, ...]] = ()  # rivals that this kind can imitate: a huge circle is a line
    richer: ClassVar[tuple[str, ...]] = ()  # rivals that many of this kind can imitate: a circle has chords
    trust = 0.0

    @abstractmethod
    def layout(self, dimensions: int) -> Layout: ...

    def trusting(self, trust: float) -> Self:
        """A copy that does not check its small steps: faster from good starts, but a step may raise the cost."""
        family = object.__new__(type(self))  # several times as fast as `copy.copy`
        vars(family).update(vars(self), trust=trust)
        return family

    def offsets(self, points: Floats, shapes: Floats, pairs: Pairs) -> Floats:
        """Each pair's distance, with a sign where the shape has two sides: positive outside."""
        return self.kernels.offsets(points, shapes, *pairs, False)

    def distances(self, points: Floats, shapes: Floats, pairs: Pairs) -> Floats:
        return self.kernels.offsets(points, shapes, *pairs, True)

    def misalignments(self, points: Floats, normals: Floats, shapes: Floats, pairs: Pairs) -> Floats:
        """The squared sine of the angle by which each point's unit normal misses the shape's."""
        return self.kernels.misalignments(points, normals, shapes, *pairs)

    def refit(self, points: Floats, shapes: Floats, pairs: Pairs, weights: Floats) -> Floats:
        return self.kernels.descend(points, shapes, *pairs, weights, self.layout(points.shape[1]).freedoms, self.trust)

    def information(self, points: Floats, shapes: Floats, pairs: Pairs, weights: Floats) -> Floats:
        """Each shape's normal matrix. Its inverse, times the noise variance, is the covariance of a step."""
        return self.kernels.information(points, shapes, *pairs, weights, self.layout(points.shape[1]).freedoms)

    def codimensions(self, points: Floats, shapes: Floats) -> float:
        return self.layout(points.shape[1]).codimension


@functools.cache
def family_named(name: str) -> Geometry:
    """Loads a family on first use, so that a program pays only for the kinds that it fits."""
    return pkgutil.resolve_name(f"mmlvision.sets.{name}")()


@template
def whole_row(row: Floats) -> Floats:
    """The `unpack` of a family in any dimension."""
    return row


@inlined
def add_step(row: Floats, step: Floats, moved: Floats) -> None:
    for column in range(len(row)):
        moved[column] = row[column] + step[column]


@inlined
def bearing(ahead: float, aside: float) -> float:
    """Stands in for atan2(aside, ahead): it stays within 0.001 of it, its slope within 3 %, and takes one division."""
    tangent = (abs(aside) - abs(ahead)) / (abs(aside) + abs(ahead) + TINY)  # of the angle from the diagonal
    square = tangent * tangent
    angle = tangent * (math.pi / 4 + (1 - square) * (0.208 - 0.072 * square))
    return math.copysign(math.pi / 2 + math.copysign(math.pi / 4 - angle, -ahead), aside)


def kernels_of(
    unpack: Any,
    start: Any,
    offset: Any,
    misalignment: Any,
    place: Any,
    *,
    derivatives: Any = None,
    move: Any = add_step,
    rough_offset: Any = None,
    polished: int = 0,
    sides: int = 1,
) -> Kernels:
    """A family's kernels, from its formulas. Each compiles when it is first used.

    unpack(row)
        The `shape` that the other formulas take: the row under names, with what is worth computing once.
    start(points, normals, members, row, scratch)
        Fills the row with a quick fit to some points, from the fewest that fix a shape up; NaN if they fix none.
        `normals` may have no rows. `scratch` is square, with SCRATCH rows or, if more, two more than the dimensions.
        Given all the points that there are, it has only one chance, and may take milliseconds.
    offset(points, point, shape)
        The orthogonal distance, signed where the shape has two sides. The search uses `rough_offset`, if given.
    misalignment(points, normals, point, shape)
        The squared sine of the angle between the point's normal and the shape's.
    place(points, point, shape)
        Two lengths along the shape; the second is 0 on a curve. On a round shape the first is an angle from -pi to
        pi, times the mean radius.
    derivatives(points, point, shape, slopes, slot)
        Returns the offset, and puts in column `slot` how fast it falls with each entry of a step. A family with a
        closed-form `refit` needs none. With two `sides`, as a curve in space has, a point takes an even slot and the
        next, for the two parts of its offset.
    move(row, step, moved)
        Takes a step. The default adds it to the row.

    Where a start is only rough, `polished` is the length of a step, and a few are taken from it.
    """
    search_offset = rough_offset or offset
    descent = descent_kernels(unpack, derivatives, move, sides) if derivatives else (None,) * 3
    descend, information, polish = cast(Any, descent)

    @kernel
    def offsets(points: Floats, shapes: Floats, starts: Indices, members: Indices, squared: bool) -> Floats:
        values = np.empty(len(members), np.float64)
        for index in range(len(shapes)):
            shape = unpack(shapes[index])
            for pair in range(uint64(starts[index]), uint64(starts[index + 1])):
                value = offset(points, uint32(members[pair]), shape)
                values[pair] = value * value if squared else value
        return values

    @kernel
    def misalignments(points: Floats, normals: Floats, shapes: Floats, starts: Indices, members: Indices) -> Floats:
        values = np.empty(len(members), np.float64)
        for index in range(len(shapes)):
            shape = unpack(shapes[index])
            for pair in range(uint64(starts[index]), uint64(starts[index + 1])):
                values[pair] = misalignment(points, normals, uint32(members[pair]), shape)
        return values

    @lean
    def start_one(points: Floats, normals: Floats, members: Indices, row: Floats, out: Floats) -> None:
        start(points, normals, members, row, out)

    @lean
    def start_polished(points: Floats, normals: Floats, members: Indices, row: Floats, out: Floats) -> None:
        start(points, normals, members, row, out)
        if len(members) > polished:
            polish(points, members, row, int64(polished), out)

    @unaliased
    def fill_offsets(points: Floats, normals: Floats, members: Indices, row: Floats, out: Floats) -> None:
        shape = unpack(row)
        for index in range(len(members)):
            out[0, index] = search_offset(points, uint32(members[index]), shape)

    @unaliased
    def fill_misalignments(points: Floats, normals: Floats, members: Indices, row: Floats, out: Floats) -> None:
        shape = unpack(row)
        for index in range(len(members)):
            out[0, index] = misalignment(points, normals, uint32(members[index]), shape)

    @unaliased
    def fill_places(points: Floats, normals: Floats, members: Indices, row: Floats, out: Floats) -> None:
        shape = unpack(row)
        for index in range(len(members)):
            out[0, index], out[1, index] = place(points, uint32(members[index]), shape)

    starter = start_polished if polished else start_one
    for_one = starter, fill_offsets, fill_misalignments, fill_places
    return Kernels(offsets, misalignments, descend, information, move, *for_one)
