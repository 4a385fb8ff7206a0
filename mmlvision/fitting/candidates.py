"""Which points may join which patch, and what each point costs as clutter."""

import math

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.compiling import kernel
from mmlvision.fitting.contrast import fill_band
from mmlvision.fitting.workspace import FREE, Scene, new_workspace
from mmlvision.sets.patch import CLUTTER_COST, KIND, SIGMA, SOFTNESS, codimension, measure_offsets

FARTHEST = 5.0  # sigmas beyond a typical point's distance
EDGE_NATS = 10.0  # a point that would pay more for lying past the extent is no candidate


@kernel
def candidates(scene: Scene, rows: Floats) -> tuple[Indices, Indices, Floats]:
    """The pairs' starts and points, and each point's cost as clutter: that around the patch nearest to it."""
    n, d = scene.points.shape
    work, owners, nearest, clutter = new_workspace(n, d), np.empty(n, np.int32), np.empty(n), np.empty(n)
    starts, members, total = np.empty(len(rows) + 1, np.int64), np.empty(2 * n, np.int32), 0
    for point in range(n):
        owners[point], nearest[point], clutter[point] = FREE, np.inf, 0.0
    for shape in range(len(rows)):
        row, starts[shape] = rows[shape], total
        measure_offsets(scene.columns, n, row, work.offsets, work.spare)
        width = (math.sqrt(codimension(row[KIND], d)) + FARTHEST) * row[SIGMA]
        size = fill_band(scene, work, owners, FREE, row, width, EDGE_NATS * row[SOFTNESS])
        if total + size > len(members):
            full, members = members, np.empty(2 * len(members), np.int32)
            for pair in range(total):
                members[pair] = full[pair]
        for index in range(size):
            members[total + index] = point = work.band[index]
            if abs(work.offsets[point]) < nearest[point] * width:
                nearest[point], clutter[point] = abs(work.offsets[point]) / width, row[CLUTTER_COST]
        total += size
    starts[-1] = total
    return starts, members[:total], clutter
