"""Columns that never vary. Sets are fitted without them: a noise that is shared with them rewards every split."""

from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.storing import stored

GLANCE = 64  # rows in which nearly every column that varies already does
PLACES, DIRECTIONS = ("center", "low", "high"), ("axes", "normal")  # among the keys that describe a set


@stored
class Constants(NamedTuple):
    columns: Indices = np.empty(0, int)
    values: Floats = np.empty(0)

    @classmethod
    def of(cls, points: Floats) -> "Constants":
        """Where all the points coincide, every column stays."""
        columns = np.flatnonzero((points[:: len(points) // GLANCE + 1] == points[0]).all(0))
        columns = columns[(points[:, columns] == points[0, columns]).all(0)]
        return cls(columns, points[0, columns]) if len(columns) < points.shape[1] else cls()

    def removed(self, points: Floats) -> Floats:
        return np.ascontiguousarray(np.delete(points, self.columns, 1)) if len(self.columns) else points

    def restored(self, rows: Floats, direction: bool = False) -> Floats:
        """Points, or directions, with all the columns again."""
        if not len(self.columns):
            return rows
        return np.insert(rows, self.columns - np.arange(len(self.columns)), 0.0 if direction else self.values, -1)

    def restored_in(self, named: dict[str, Any]) -> dict[str, Any]:
        """A set's description, with all the columns again."""
        whole = {key: self.restored(named[key], key in DIRECTIONS) for key in (*PLACES, *DIRECTIONS) if key in named}
        return named | whole | ({"parts": list(map(self.restored_in, named["parts"]))} if "parts" in named else {})
