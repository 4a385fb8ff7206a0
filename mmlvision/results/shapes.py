"""What every kind of result shares: aligned arrays that slice like one array."""

from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.results.support import Support


class Shapes:
    """Shapes of one kind, best first."""

    kind: str

    def __init__(
        self,
        parameters: Floats,
        bits: Floats,
        support: Support,
        *,
        contrasts: Floats | None = None,
        widths: Floats | None = None,
        error_floors: Floats | None = None,
        image_shape: tuple[int, int] | None = None,
        labels: Indices | None = None,
        memberships: Any = None,
        labeller: Callable[[Floats], Indices] | None = None,
    ) -> None:
        self.parameters, self.bits, self._given = parameters, bits, support
        self.contrasts, self.widths, self._error_floors = contrasts, widths, error_floors
        self.image_shape, self._labels, self.memberships, self._labeller = image_shape, labels, memberships, labeller

    @property
    def labels(self) -> Any:
        if self._labels is None and self._given.labelled:
            self._labels = self._given.members().labels()
        return self._labels

    @property
    def counts(self) -> Indices:
        return self._given.members().pairs.sizes

    def __len__(self) -> int:
        return len(self.parameters)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.parameters, dtype, copy=copy is not False)

    def __iter__(self) -> Iterator["Shape"]:
        return (Shape(self, row) for row in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        rows = np.arange(len(self))[index]
        return Shape(self, int(rows)) if rows.ndim == 0 else self._take(rows)

    def _take(self, rows: Indices) -> Self:
        renamed = np.full(len(self) + 1, -1, np.int32)
        renamed[rows] = np.arange(len(rows))
        labels = None if self.labels is None else renamed[self.labels]
        return type(self)(self.parameters[rows], self.bits[rows], self._given.members().of_shapes(rows), labels=labels)

    def _columns(self) -> dict[str, Floats]:
        raise NotImplementedError

    def to_dict(self) -> dict[str, list[Any]]:
        columns = self._columns() | {"bits": self.bits, "count": self.counts}
        return {name: column.tolist() for name, column in columns.items()}


class Shape:
    """One row of a result."""

    def __init__(self, shapes: Shapes, row: int) -> None:
        self._shapes, self._row = shapes, row

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        plural = {"radius": "radii", "bits": "bits", "axes": "axes"}.get(name, name + "s")
        return getattr(self._shapes, plural)[self._row]
