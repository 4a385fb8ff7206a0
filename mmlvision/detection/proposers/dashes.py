"""Makes runs of dots and short dashes, where the user says that lines have gaps.

A dot has no direction of its own, so it takes that of its nearest neighbour. Its points then become a stroke's.
"""

import math

import numpy as np

from mmlvision.arrays import Indices, Records, joined_records
from mmlvision.casts import int64
from mmlvision.compiling import kernel, part
from mmlvision.detection.proposers.demands import Demands
from mmlvision.detection.proposers.grid import Grid, cell, index_points, stretch
from mmlvision.detection.proposers.runs import RUN, stride_of
from mmlvision.detection.proposers.strokes import limits_at, other_side
from mmlvision.edges.find import Edges
from mmlvision.edges.lineage import fill_cells, link_chains
from mmlvision.edges.subpixel import POINT
from mmlvision.edges.tracing import SMALL_LOOP
from mmlvision.sets.algebraic import no_moments, scatter, with_point
from mmlvision.sets.line import across_error, main_direction

STUBBY = 2.0  # pixels rms from its middle, up to which a dash cannot tell its own direction


def find_dashes(edges: Edges, demands: Demands) -> Records:
    """Their runs, each a whole chain."""
    dots, chains = list_dots(edges, demands.stroke_width)
    return line_up(edges, dots, chains, index_points(edges.layers, dots), demands.max_gap)


def with_dashes(edges: Edges, runs: Records, dashes: Records) -> Records:
    """The runs of the dashes, in place of those of their chains and of the dots that they are in coarser layers.

    Their points are tied anew, to the middle of the ridge that they make where the gaps are blurred away.
    """
    dotted, cells = stride_of(edges.points["length"]) == 1, fill_cells(edges.layers, edges.points, edges.starts)
    cells[dotted[cells - 1]] = 0
    link_chains(edges.layers, edges.points, edges.starts, cells, edges.parents)
    replaced = np.isin(runs["chain"], dashes["chain"]) | (dotted & (edges.points["layer"] > 0))[runs["first"]]
    return joined_records([dashes, runs[~replaced]])


@part
def centre_of(edges: Edges, points: Records, side: int, width: float, dot: np.record) -> int:
    """Fills in a dot from those of some points that have another side that way, and returns their number."""
    layer, sums, gaps = edges.layers[0], no_moments(), 0.0
    limits = limits_at(layer, edges.regions, points[0], width)
    narrowest = limits.widest
    for point in points:  # a dash is wider along than across
        narrowest = min(narrowest, other_side(edges.smooth, layer, point, side, limits))
    for point in points:
        gap = side * other_side(edges.smooth, layer, point, side, limits)
        if abs(gap) < min(narrowest + 1, limits.widest):
            sums, gaps = with_point(sums, point.x + gap / 2 * point.nx, point.y + gap / 2 * point.ny), gaps + gap
    s = scatter(sums)
    dot.x, dot.y, dot.gap, dot.layer, dot.length = s.x, s.y, gaps / sums.n, 0, math.sqrt(abs(s.xx + s.yy) / sums.n)
    dot.nx, dot.ny = main_direction(s)
    return int(sums.n) if across_error(s) < sums.n * limits.parallel**2 else 0


@kernel
def list_dots(edges: Edges, stroke_width: float) -> tuple[Records, Indices]:
    """The finest layer's dots, and their chains. Each has its spread as `length`, and its longest axis as normal."""
    dots, chains, count = np.empty(len(edges.starts), POINT), np.empty(len(edges.starts), np.int64), 0
    for chain in range(len(edges.starts) - 1):
        own = edges.points[edges.starts[chain] : edges.starts[chain + 1]]
        for side in range(-1, 2 if not own[0].layer and own[0].length < 2 and len(own) <= SMALL_LOOP else -1, 2):
            if 4 * centre_of(edges, own, int64(side), stroke_width, dots[count]) > len(own):
                chains[count], count = chain, count + 1
                break
    return dots[:count], chains[:count]


@part
def direction_of(layer: np.record, dots: Records, grid: Grid, index: int, max_gap: float) -> tuple[float, float]:
    """A dash's own direction, or that from a dot to the nearest of like ink; zeros if there is none."""
    dot, dx, dy = dots[index], 0.0, 0.0
    if dot.length > STUBBY:
        return float(dot.nx), float(dot.ny)
    nearest = abs(dot.gap) + 2 * dot.length  # a chain so near is another side of the same dot
    least = max_gap / layer.scale + nearest
    left, right = cell(dot.x - least, layer.width), cell(dot.x + least, layer.width)
    for row in range(cell(dot.y - least, layer.height), cell(dot.y + least, layer.height) + 1):
        first, stop = stretch(grid, layer, row, left, right)
        for node in range(first, stop):
            other = dots[grid.sources[node]]
            apart = math.hypot(other.x - dot.x, other.y - dot.y)
            if nearest < apart < least and other.gap * dot.gap > 0:
                least, dx, dy = apart, (other.x - dot.x) / apart, (other.y - dot.y) / apart
    return dx, dy


@part
def lay_along(points: Records, dot: np.record, run: np.record) -> None:
    """Moves a dot's points onto the line of its run, and turns their normals across it."""
    low = high = 0.0
    for point in points[run.first : run.stop]:
        along = (point.x - dot.x) * run.dx + (point.y - dot.y) * run.dy
        side, low, high = math.copysign(1.0, point.nx * run.dy - point.ny * run.dx), min(low, along), max(high, along)
        point.x, point.y, point.nx, point.ny = (
            dot.x + along * run.dx,
            dot.y + along * run.dy,
            side * run.dy,
            -side * run.dx,
        )
        point.gap, point.inked = dot.gap, True
    run.x, run.y, run.length, run.turn, run.gap = dot.x, dot.y, high - low, 0, dot.gap
    run.xx, run.xy, run.yy = run.dx * run.dx, run.dx * run.dy, run.dy * run.dy
    run.chain, run.pixels, run.chain_pixels = run.first, run.stop - run.first, run.stop - run.first


@kernel
def line_up(edges: Edges, dots: Records, chains: Indices, grid: Grid, max_gap: float) -> Records:
    """A run for each dot that has a direction."""
    runs, count = np.empty(len(dots) + 1, RUN), 0
    for index in range(len(dots)):
        run = runs[count]
        run.first, run.stop = edges.starts[chains[index]], edges.starts[chains[index] + 1]
        run.dx, run.dy = direction_of(edges.layers[0], dots, grid, index, max_gap)
        if run.dx or run.dy:
            lay_along(edges.points, dots[index], run)
            count += 1
    return runs[:count]
