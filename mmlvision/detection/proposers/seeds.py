"""Lists the loops and arcs from which round outlines may grow."""

import math

import numpy as np

from mmlvision.arrays import Floats, Records
from mmlvision.casts import int64
from mmlvision.compiling import inlined, kernel
from mmlvision.edges.atlas import Edges
from mmlvision.edges.layout import in_picture
from mmlvision.edges.subpixel import Chains
from mmlvision.sets.line import Scatter, across_error

COLUMN = 2048  # pixels: arcs seek partners in a column this wide, so that the search does not grow with the width
SHORTEST_SCRAP = 12  # pixels
FAR = 1e9  # more than any length or row, so that one number sorts by two keys
CLOSED_GAP = 0.15  # of a chain's length: if its ends are nearer, it is a loop
LONG_ARC = 30  # pixels: a longer arc fixes its circle with less of a turn
SWEEP = 2.0  # radians: arcs that flow into each other and turn so far fix an ellipse better than any one of them
SMOOTH = 0.95  # the cosine between the normals on either side of where one run flows into the next
STRAIGHT = 0.8  # share of a polygon's points that lie in straight runs
CLEAN = 0.3  # pixels rms of those runs

# A seed is a loop or an arc, from `first` up to `stop`. An arc bulges toward (nx, ny) from its chord through (x, y),
# which lies in `row` of the picture.
# A scrap is an arc too short to fix a radius. A strict seed, a polygon or a sweep of arcs, needs a close ellipse.
SCRAP, ARC, LOOP, STRICT = range(4)
SEED = np.dtype(
    [
        ("first", np.int32),
        ("stop", np.int32),
        ("kind", np.int32),
        ("layer", np.int32),
        *((name, np.float32) for name in ("x", "y", "nx", "ny", "row", "scale")),
    ]
)


@inlined
def set_seed(seed: np.record, points: Floats, first: int, stop: int, kind: int) -> float:
    """Describes a stretch of a chain, and returns the length of its chord."""
    dx, dy = points[stop - 1, 0] - points[first, 0], points[stop - 1, 1] - points[first, 1]
    chord, middle = math.sqrt(dx * dx + dy * dy), (first + stop) // 2
    seed.first, seed.stop, seed.kind = first, stop, kind
    seed.x, seed.y = points[first, 0] + dx / 2, points[first, 1] + dy / 2
    bulge = math.copysign(1 / chord, (points[middle, 0] - seed.x) * dy - (points[middle, 1] - seed.y) * dx)
    seed.nx, seed.ny = dy * bulge, -dx * bulge
    return chord


@inlined
def flows(chains: Chains, run: np.record, following: np.record) -> bool:
    normals, last, first = chains.normals, run.stop - 2, following.first + 1  # clear of a rounded corner
    return normals[last, 0] * normals[first, 0] + normals[last, 1] * normals[first, 1] > SMOOTH


@kernel
def list_seeds(
    edges: Edges, runs: Records, least_turn: float, least_size: int, least_loop: int
) -> tuple[Records, Floats, Floats]:
    """The arcs that turn enough, the sweeps of several arcs, and the loops.

    They come with two keys to sort by: their turn (the finest layer and the longest first), and their place.
    """
    chains = edges.chains
    seeds, count, index = np.empty(2 * len(runs) + len(chains.starts), SEED), 0, 0
    for chain in range(len(chains.starts) - 1):
        first, stop, straight, error = chains.starts[chain], chains.starts[chain + 1], 0, 0.0
        opening, turn = index, 0.0
        while index < len(runs) and runs[index].first < stop:
            run, index, turn = runs[index], index + 1, turn + runs[index].turn
            if not (index < len(runs) and runs[index].first < stop and flows(chains, run, runs[index])):
                set_seed(seeds[count], chains.points, int64(runs[opening].first), int64(run.stop), int64(STRICT))
                count += index - opening > 1 and turn > SWEEP
                opening, turn = index, 0.0
            bent = run.turn > least_turn or run.turn * run.size > least_turn * LONG_ARC
            if bent:
                kind = ARC if run.size >= least_size else SCRAP
                set_seed(seeds[count], chains.points, int64(run.first), int64(run.stop), int64(kind))
                count += run.size >= min(least_size, SHORTEST_SCRAP) and not (kind == SCRAP and run.gap)
            else:
                straight += run.stop - run.first
                error += across_error(Scatter(0.0, 0.0, 0.0, run.xx, run.xy, run.yy))
        size, polygon = (
            (stop - first) * chains.strides[first],
            straight > STRAIGHT * (stop - first) and error < straight * CLEAN**2,
        )
        chord = set_seed(seeds[count], chains.points, first, stop, int64(STRICT if polygon else LOOP))
        count += size >= least_loop and chord < 2 + CLOSED_GAP * size
    ranks, places = np.empty(count, np.float64), np.empty(count, np.float64)
    for index in range(count):
        seed = seeds[index]
        seed.layer = edges.lineage.layers[seed.first]
        x, seed.row = in_picture(edges.layers[seed.layer], seed.x, seed.y)
        seed.scale, places[index] = edges.layers[seed.layer].scale, seed.row + x // COLUMN * FAR
        ranks[index] = FAR * seed.layer + 3 * (seeds[index].first - seeds[index].stop) - seeds[index].kind
    return seeds[:count], ranks, places
