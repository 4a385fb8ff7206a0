"""Lists the loops and arcs from which round outlines may grow."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Records
from mmlvision.casts import int64
from mmlvision.compiling import part, step
from mmlvision.detection.proposers.effort import Effort
from mmlvision.detection.proposers.runs import stride_of
from mmlvision.edges.find import Edges
from mmlvision.edges.layout import in_picture
from mmlvision.edges.tolerances import BOLD, LINK
from mmlvision.edges.tracing import SHORTEST
from mmlvision.lanes import Lanes

COLUMN = 2048  # pixels: arcs seek partners in a column this wide, so that the search does not grow with the width
FAR = float(1 << 24)  # more than any length or row, so that one number sorts by two keys
TURNED = 0.7  # a chain whose ends' normals have a lesser cosine seeds without arcs: neighbours flatten a bead's sides
OPEN = 0.3  # of its length: with a longer chord, a quarter of its circle or more is missing, and it is no loop
LEAST_TURN = 0.55  # radians of an arc that proposes; one that turns less may be a line
LONG_ARC = 24.0  # pixels: a longer arc fixes its circle with less of a turn

# A seed is an arc, a curled chain that has none, or a loop, from `first` up to `stop`. It bulges toward (nx, ny) from
# its chord through (x, y), which lies in `row` of the picture.
ARC, FACET, LOOP = range(3)
SEED = np.dtype(
    [
        *((name, np.int32) for name in ("first", "stop", "kind", "layer")),
        *((name, np.float32) for name in ("x", "y", "nx", "ny", "row", "column", "gap", "facing")),
    ]
)


class Seeds(NamedTuple):
    """The fields of sixteen."""

    first: Lanes
    stop: Lanes
    kind: Lanes
    layer: Lanes
    x: Lanes
    y: Lanes
    nx: Lanes
    ny: Lanes
    row: Lanes
    column: Lanes
    gap: Lanes
    facing: Lanes


@part
def set_seed(seed: np.record, layers: Records, points: Records, span: range, kind: int) -> float:
    """Describes a stretch of a chain, and returns the length of its chord."""
    first, middle, last = points[span.start], points[(span.start + span.stop) // 2], points[span.stop - 1]
    dx, dy = last.x - first.x, last.y - first.y
    chord = math.sqrt(dx * dx + dy * dy)
    seed.first, seed.stop, seed.kind, seed.layer = span.start, span.stop, kind, first.layer
    seed.x, seed.y = first.x + dx / 2, first.y + dy / 2
    bulge = math.copysign(1 / chord, (middle.x - seed.x) * dy - (middle.y - seed.y) * dx)
    seed.nx, seed.ny = dy * bulge, -dx * bulge
    seed.gap, seed.facing = middle.gap, -math.copysign(1.0, middle.nx * seed.nx + middle.ny * seed.ny)
    seed.column, seed.row = in_picture(layers[first.layer], seed.x, seed.y)
    return chord


@step
def list_seeds(edges: Edges, runs: Records, effort: Effort) -> tuple[Records, Floats, Floats]:
    """The arcs that turn enough, and the loops.

    They come with two keys: their turn (the finest layer, the longest and the strongest first), and their place.
    """
    seeds, count, points = np.empty(len(runs) + len(edges.starts), SEED), 0, edges.points
    for index in range(len(runs)):
        run = runs[index]
        if run.pixels >= effort.least_arc and run.turn * max(run.pixels, LONG_ARC) > LEAST_TURN * LONG_ARC:
            set_seed(seeds[count], edges.layers, points, range(int64(run.first), int64(run.stop)), int64(ARC))
            count += 1
    arcs, arc = count, 0
    for chain in range(len(edges.starts) - 1):
        first, stop = edges.starts[chain], edges.starts[chain + 1]
        chord, before = set_seed(seeds[count], edges.layers, points, range(first, stop), int64(LOOP)), arc
        while arc < arcs and seeds[arc].first < stop:
            arc += 1
        size = (stop - first) * stride_of(points[first].length)
        head, middle, tail = points[first], points[(first + stop) // 2], points[stop - 1]
        curled = (2 * chord < size) | (head.nx * tail.nx + head.ny * tail.ny < TURNED)
        curled &= (arc == before) & (SHORTEST <= size < effort.longest_facet) & (middle.strength > BOLD)
        if curled and chord > OPEN * size:
            seeds[count].kind = FACET
        count += curled | ((2 * size >= effort.least_arc) & (chord < LINK))
    ranks, places = np.empty(count, np.float64), np.empty(count, np.float64)
    for index in range(count):
        seed = seeds[index]
        places[index] = int(seed.row) + int(seed.column / COLUMN) * FAR
        merit = 3 * (seed.stop - seed.first) + (seed.kind == LOOP) + min(points[seed.first].strength, 1)
        ranks[index] = FAR * seed.layer - merit
    return seeds[:count], ranks, places
