"""What every kind of result shares: aligned arrays that slice like one array."""

import json
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cache
from numbers import Integral
from typing import Any, ClassVar, Self, SupportsIndex, overload

import numpy as np
from numpy.typing import ArrayLike

from mmlvision.arrays import Flags, Floats, Indices
from mmlvision.migration import migrated_result
from mmlvision.results import tables
from mmlvision.results.checks import checked_factor, checked_points
from mmlvision.results.kinds import counted
from mmlvision.results.meshes import Mesh, mesh_of
from mmlvision.results.support import Support
from mmlvision.sets.pairs import Pairs
from mmlvision.storing import State, current, stored, versioned
from mmlvision.threads import cached_property

GATE = 3.0  # times the rms: a point further off a shape is not its own
FAINT = 0.25  # share of a shape's greatest weight: an edge point with less is not its own
ROUNDING = 1e-9  # share of a shape's size: the least gate, for exact data
BLOCK = 1 << 16  # distances computed at once: they stay in the processor's cache
MAX_DISTANCES = 500_000_000  # entries of one table of distances: 4 GB
# The attributes that a pickle holds as they are. One that an older pickle lacks keeps the constructor's default.
STORED = (
    "parameters",
    "bits",
    "contrasts",
    "widths",
    "blurs",
    "ids",
    "image_shape",
    "scale",
    "_error_floors",
    "_labels",
    "_labeller",
    "_labeller_rows",
)
ALWAYS_PLURAL = [
    "arcs",
    "axes",
    "axis_errors",
    "bits",
    "corner_errors",
    "corners",
    "errors",
    "parameters",
    "points",
    "rms",
    "rotation_errors",
    "roundness",
    "sides",
]


@stored
class Shapes(ABC):
    """Shapes of one kind, best first, with one array per quantity.

    A slice, a mask or a list of rows gives a result of the same kind, and an integer gives one `Shape`.
    `np.asarray` gives the parameters. Measurements are computed on first use.

    Attributes
    ----------
    parameters : ndarray of shape (k, p)
        One row per shape.
    bits : ndarray of shape (k,)
        How much shorter each shape makes the description of the data.
    contrasts : ndarray of shape (k,), or None for point sets
        In the picture's own levels. Round shapes: inside minus outside. Strokes: ink minus paper. Other lines: right
        minus left, walking from start to end.
    widths : ndarray of shape (k,), or None for point sets
        Each stroke's width; 0 for a step between two levels.
    blurs : ndarray of shape (k,), or None for point sets
        How soft each outline is, as a Gaussian's sigma, with the detector's own smoothing.
    ids : ndarray of shape (k,), or None
        After `track`: the number that each shape keeps from frame to frame.
    memberships : sparse array of shape (n, k), or None
        Each point's share in each shape, after a fit with `method="ao"`.
    image_shape : (height, width), or None for point sets
    scale : float
        The product of the factors given to `scaled`: units per pixel.
    """

    kind: ClassVar[str]
    _length_columns: ClassVar[slice | tuple[int, ...]] = slice(None)  # the parameters that change with the unit

    def __init__(
        self,
        parameters: Floats,
        bits: Floats,
        support: Support,
        *,
        contrasts: Floats | None = None,
        widths: Floats | None = None,
        blurs: Floats | None = None,
        error_floors: Floats | None = None,
        worths: Floats | None = None,
        image_shape: tuple[int, int] | None = None,
        labels: Indices | None = None,
        memberships: Any = None,
        labeller: Callable[[Floats], Indices] | None = None,
    ) -> None:
        self.parameters = np.array(parameters, np.float64, order="C")
        self.bits = np.asarray(bits, np.float64)
        self.contrasts, self.widths, self.blurs, self.memberships = contrasts, widths, blurs, memberships
        self.image_shape, self.scale = image_shape, 1.0
        self.ids: Indices | None = None
        self._given, self._labels, self._labeller = support, labels, labeller
        self._error_floors = np.zeros(len(bits)) if error_floors is None else error_floors
        self._worths = worths  # the share of each shape's points that count as independent, if its weights omit that
        self._labeller_rows: Indices | None = None  # after a slice: the row that each of the labeller's labels now has

    # What a kind supplies

    @property
    @abstractmethod
    def centers(self) -> Floats:
        """(k, d): the middle of each shape."""

    @property
    @abstractmethod
    def errors(self) -> Floats:
        """(k, p): the standard error of each entry of `parameters`; infinite where the points leave it open."""

    @property
    @abstractmethod
    def coverage(self) -> Floats:
        """(k,): the share of each shape that its points show, from 0 to 1."""

    @property
    @abstractmethod
    def _names(self) -> list[str]:
        """The names of the parameters."""

    @property
    @abstractmethod
    def _reaches(self) -> Floats:
        """The radius of a ball about each centre that holds the shape."""

    @abstractmethod
    def _squared_distances(self, points: Floats, pairs: Pairs, rows: slice = slice(None)) -> Floats:
        """Each pair's squared distance, where `pairs` lists the shapes of `rows`."""

    @abstractmethod
    def _measurements(self) -> dict[str, Floats]:
        """The columns of `to_dict` that only this kind has."""

    @abstractmethod
    def _outlines(self) -> Floats:
        """(m, n, d): paths that show the shapes, equally many for each, in two or three dimensions."""

    @classmethod
    def _parameters_of(cls, shapes: Floats, support: Support) -> Floats:
        """The result's rows, from its family's rows and their points."""
        return shapes

    def _surfaces(self, whole: bool) -> Floats:
        """(k, m, n, 3): a grid of points on each surface in space."""
        raise NotImplementedError

    @property
    def _is_surface(self) -> bool:
        return self.dimensions == 3 and type(self)._surfaces is not Shapes._surfaces

    def _within(self, row: int, points: Floats, margin: float) -> Flags | bool:
        """Whether points near a shape lie inside its extent."""
        return True

    def _require_plane(self, name: str) -> None:
        if self.dimensions != 2:
            raise AttributeError(f"{name} needs shapes in the plane; these have {self.dimensions} dimensions")

    @property
    def absent(self) -> Flags:
        """(k,): true where a `measure` function found no shape near the guess. Such a row is NaN."""
        return np.isnan(self.parameters[:, 0])

    def _among_present(self, work: Callable[[Self], Any], filling: Any) -> Any:
        """One value for each row, from work that cannot take the absent ones."""
        if not (absent := self.absent).any():
            return work(self)
        values = work(self[~absent])
        filled = np.full((len(self), *values.shape[1:]), filling, values.dtype)
        filled[~absent] = values
        return filled

    # Points

    @property
    def dimensions(self) -> int:
        """The number of coordinates of a point."""
        return int(self._given.points.shape[1])

    @property
    def labels(self) -> Any:
        """(n,): each fitted point's row, or -1 for clutter and for shapes sliced away. None for pictures."""
        if self._labels is None and self._given.labelled:
            self._labels = self._support.labels()
        if self._labels is not None:
            self._labels = self._labels.astype(np.int32, copy=False)
        return self._labels

    @cached_property
    def points(self) -> list[Floats]:
        """Each shape's own points, as an (m, d) array: edge points, for a picture."""
        own = self._own.points.take(self._own.pairs.points, axis=0)
        return [own[span] for span in self._own.pairs.spans()]

    @cached_property
    def counts(self) -> Indices:
        """(k,): the number of each shape's points."""
        return self._own.pairs.sizes

    @cached_property
    def rms(self) -> Floats:
        """(k,): the root mean square distance of each shape's points from it."""
        points, pairs, weights, _ = self._support
        squares = pairs.sums(weights * self._squared_distances(points, pairs))
        return np.sqrt(np.divide(squares, self._masses, out=0 * self.parameters[:, 0] ** 2, where=self._masses > 0))

    @cached_property
    def _support(self) -> Support:
        support = self._given.members()
        if self._worths is None or (self._worths == 1).all():
            return support
        return support._replace(weights=support.weights * self._worths.repeat(support.pairs.sizes))

    @cached_property
    def _held(self) -> Flags | None:
        """Flags the pairs whose point is the shape's own; None means all.

        Soft weights give a shape a trace of far points too. That suits a mean, but would set an extent.
        """
        pairs, weights = self._support.pairs, self._support.weights
        if self._from_picture:
            held = weights >= FAINT * np.repeat(self._support.ranges(weights)[1], pairs.sizes)
        elif self.memberships is not None and self._given.labelled:
            held = self.labels[pairs.points] == pairs.shapes
        else:
            return None
        return None if held.all() else held

    @cached_property
    def _own(self) -> Support:
        return self._support if self._held is None else self._support.where(self._held)

    @cached_property
    def _masses(self) -> Floats:
        return self._support.pairs.sums(self._support.weights)

    @property
    def _from_picture(self) -> bool:
        return self._labels is None and not self._given.labelled

    @cached_property
    def _gates(self) -> Floats:
        """How far off each shape its points may lie: in a picture, at least a pixel."""
        return np.maximum(GATE * self.rms, self.scale if self._from_picture else ROUNDING * self._reaches)

    def distances(self, points: ArrayLike) -> Floats:
        """The distance of every point from every shape, taken whole: the unbounded line or plane, the full circle.

        Parameters
        ----------
        points : array-like of shape (n, d)
            In the result's units.

        Returns
        -------
        ndarray of shape (n, k)
            NaN in the rows of missing points.
        """
        queries = checked_points(points, self.dimensions)
        if len(queries) * len(self) > MAX_DISTANCES:
            raise ValueError(
                f"points has {len(queries):,} rows, which with {len(self):,} shapes is over {MAX_DISTANCES:,} "
                "distances; pass fewer points or slice the result, or use predict for each point's own shape"
            )
        table = np.empty((len(queries), len(self)))
        step = max(BLOCK // max(len(self), 1), 1)
        pairs = Pairs.every(min(step, len(queries)), len(self))
        for first in range(0, len(queries), step):
            block = queries[first : first + step]
            if first and len(block) < step:
                pairs = Pairs.every(len(block), len(self))
            squares = self._squared_distances(block, pairs).reshape(len(self), len(block))
            np.sqrt(squares.T, out=table[first : first + step])
        return table

    def predict(self, points: ArrayLike) -> Indices:
        """Labels new points.

        A fit labels them as it did its own. For a picture, a point goes to the nearest shape within three times that
        shape's rms, or one pixel if that is more.

        Parameters
        ----------
        points : array-like of shape (n, d)
            In the result's units.

        Returns
        -------
        ndarray of shape (n,)
            Each point's row, or -1 for clutter and for missing points.
        """
        queries = checked_points(points, self.dimensions)
        labels = np.full(len(queries), -1, np.int32)
        missing = np.isnan(queries)
        present = np.flatnonzero(~missing.any(1)) if missing.any() else slice(None)
        queries = queries[present]
        if not len(self) or not len(queries):
            return labels
        if self._labeller is None:
            labels[present] = self._nearest(queries)
        else:
            given = self._labeller(queries if self.scale == 1 else queries / self.scale)
            labels[present] = given if self._labeller_rows is None else self._labeller_rows[given]
        return labels

    def _nearest(self, points: Floats) -> Indices:
        from scipy.spatial import KDTree

        tree = KDTree(points, balanced_tree=False)
        labels, least = np.full(len(points), -1, np.int32), np.full(len(points), np.inf)
        for row, (center, reach, gate) in enumerate(zip(self.centers, self._reaches, self._gates, strict=True)):
            if np.isnan(reach):
                continue
            near = np.array(tree.query_ball_point(center, reach + 2 * gate), np.int32)
            squares = self._squared_distances(points, Pairs(np.array([0, len(near)]), near), slice(row, row + 1))
            won = (squares <= gate**2) & (squares < least[near]) & self._within(row, points[near], gate)
            labels[near[won]], least[near[won]] = row, squares[won]
        return labels

    # Rows

    def __len__(self) -> int:
        return len(self.parameters)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.parameters, dtype, copy=copy is not False)

    def __iter__(self) -> Iterator["Shape"]:
        return (Shape(self, row) for row in range(len(self)))

    @overload
    def __getitem__(self, index: int | np.integer) -> "Shape": ...
    @overload
    def __getitem__(self, index: slice | list[Any] | Indices | Flags) -> Self: ...
    def __getitem__(self, index: Any) -> "Shape | Self":
        if isinstance(index, Integral):
            return Shape(self, self._row(index))
        if isinstance(index, tuple | str) or (rows := np.arange(len(self))[index]).ndim != 1:
            raise IndexError(
                f"index must be a row, a slice, a mask or a list of rows; got {index!r}. "
                "For columns, use np.asarray(result) or result.to_dict()"
            )
        return self._take(rows)

    def _row(self, index: SupportsIndex) -> int:
        row = operator.index(index)
        if not -len(self) <= row < len(self):
            raise IndexError(f"index {row} is out of range for {self._title()}")
        return row % len(self)

    def _take(self, rows: Indices) -> Self:
        renamed = np.full(len(self) + 1, -1, np.int32)  # the last entry serves clutter
        renamed[rows[::-1]] = np.arange(len(rows))[::-1]
        taken = type(self)(
            self.parameters[rows],
            self.bits[rows],
            self._support.of_shapes(rows),
            contrasts=None if self.contrasts is None else self.contrasts[rows],
            widths=None if self.widths is None else self.widths[rows],
            blurs=None if self.blurs is None else self.blurs[rows],
            error_floors=self._error_floors[rows],
            image_shape=self.image_shape,
            labels=None if self.labels is None else renamed[self.labels],
            memberships=None if self.memberships is None else self.memberships[:, rows],
            labeller=self._labeller,
        )
        taken.scale, taken.ids = self.scale, None if self.ids is None else self.ids[rows]
        if self.memberships is not None and self._held is not None:  # a slice's points no longer match the labels
            taken._held = self._held[self._support.pairs.of_shapes(rows)[1]]
        if self._labeller is not None:
            taken._labeller_rows = renamed if self._labeller_rows is None else renamed[self._labeller_rows]
        return taken

    def __getstate__(self) -> State:
        """Plain arrays, without what has been measured and the points that no shape holds."""
        own, shares = self[:], self.memberships
        support, state = own._given, {name.lstrip("_"): getattr(own, name) for name in STORED}
        state |= {"points": support.points, "starts": support.pairs.starts, "members": support.pairs.points}
        state |= {"weights": support.weights, "labelled": support.labelled, "held": vars(own).get("_held")}
        if shares is not None:
            shares = shares.tocsc()
            shares = {"values": shares.data, "rows": shares.indices, "starts": shares.indptr, "shape": shares.shape}
        return versioned(state | {"memberships": shares})

    def __setstate__(self, state: State) -> None:
        state = current(state, migrated_result)
        pairs = Pairs(state["starts"], state["members"])
        support = Support(state["points"], pairs, state["weights"], state["labelled"])
        Shapes.__init__(self, state["parameters"], state["bits"], support)
        vars(self).update({name: state[name.lstrip("_")] for name in STORED if name.lstrip("_") in state})
        if state["held"] is not None:
            self._held = state["held"]
        if shares := state["memberships"]:
            from scipy.sparse import csc_array

            self.memberships = csc_array((shares["values"], shares["rows"], shares["starts"]), shares["shape"])

    def scaled(self, factor: float) -> Self:
        """The same shapes in other units.

        Parameters
        ----------
        factor : float
            New units per present unit, such as millimetres per pixel.

        Returns
        -------
        Shapes
            Every length is multiplied, errors and points too. It still draws on the original picture.
        """
        factor = checked_factor(factor)
        scaled = self[:]
        scaled.scale *= factor
        scaled.parameters[:, self._length_columns] *= factor
        scaled._error_floors = scaled._error_floors * factor
        scaled._given = scaled._given._replace(points=scaled._given.points * factor)
        if scaled.blurs is not None:
            scaled.blurs = scaled.blurs * factor
        if scaled.widths is not None:
            scaled.widths = scaled.widths * factor
        return scaled

    # Export

    def to_dict(self) -> dict[str, list[Any]]:
        """Every scalar quantity as a column of plain numbers: `pandas.DataFrame(result.to_dict())`."""
        columns: dict[str, Any] = tables.named("{}", self._names, self.parameters)
        columns |= tables.named("{}_error", self._names, self.errors)
        columns |= self._measurements()
        columns |= {"bits": self.bits, "rms": self.rms, "coverage": self.coverage, "count": self.counts}
        optional = {"contrast": self.contrasts, "width": self.widths, "id": self.ids}
        columns |= {name: column for name, column in optional.items() if column is not None}
        return {name: column.tolist() for name, column in columns.items()}

    def to_json(self, indent: int | None = None) -> str:
        """A JSON list with one object per shape and the keys of `to_dict`. An infinite error is `null`."""
        return json.dumps(tables.records(self.to_dict()), indent=indent)

    def to_mesh(self, whole: bool = False) -> Mesh:
        """Surfaces in space as triangles: `result.to_mesh().save("shapes.ply")`.

        Parameters
        ----------
        whole : bool, default False
            By default each shape ends where its points do. With True, pipes, cones, elbows and balls go all the way
            round, though only one side was seen.
        """
        if not self._is_surface:
            raise ValueError(f"to_mesh needs surfaces in space; got {self._title()} in {self.dimensions} dimensions")
        return mesh_of(list(self._surfaces(whole)))

    def _title(self) -> str:
        return counted(len(self), self.kind)

    def _summary(self) -> dict[str, Any]:
        quality: dict[str, Any] = {"bits": self.bits, "rms": self.rms, "count": self.counts}
        ids: dict[str, Any] = {} if self.ids is None else {"id": self.ids}
        return ids | tables.named("{}", self._names, self.parameters) | quality

    def __repr__(self) -> str:
        return tables.as_text(self._title(), self._summary())

    def _repr_html_(self) -> str:
        return tables.as_html(self._title(), self._summary())


class Shape:
    """One row of a result, with its quantities in the singular: `circle.radius`, `circle.center_error`.

    It unpacks into its parameters: `x, y, radius = circles[0]`.
    """

    def __init__(self, shapes: Shapes, row: int) -> None:
        self._shapes, self._row = shapes, row

    def _quantities(self) -> dict[str, str]:
        """The result's name for each quantity of one shape."""
        return singular_names(type(self._shapes))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in ("kind", "dimensions", "scale"):
            return getattr(self._shapes, name)
        if name not in self._quantities():
            raise AttributeError(f"one {self.kind} has no {name!r}; it has {', '.join(self._quantities())}")
        column = getattr(self._shapes, self._quantities()[name])
        value = None if column is None else column[self._row]
        return value.item() if isinstance(value, np.generic) else value

    def __dir__(self) -> list[str]:
        return [*self._quantities(), "kind", "dimensions", "scale"]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.parameters, dtype, copy=copy is not False)

    def __iter__(self) -> Iterator[float]:
        return iter(self.parameters.tolist())

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, (self._shapes[[self._row]], 0)

    def __repr__(self) -> str:
        values = (
            f"{name}={value:.10g}" for name, value in zip(self._shapes._names, self.parameters.round(9), strict=True)
        )
        return f"{self.kind.capitalize()}({', '.join(values)}, bits={self.bits:.1f})"


@cache
def singular_names(kind: type[Shapes]) -> dict[str, str]:
    """Singular and plural names of a kind's public arrays that have one entry per shape."""
    measured = [name for name in dir(kind) if isinstance(getattr(kind, name, None), property | cached_property)]
    plurals = {*measured, "parameters", "bits", "contrasts", "widths", "blurs", "ids"} - {"labels", "dimensions"}
    irregular = {"apexes": "apex"} | {name: name for name in ALWAYS_PLURAL}
    names = (name for name in sorted(plurals) if name[0] != "_")
    return {irregular.get(name, name.removesuffix("s").replace("radii", "radius")): name for name in names}
