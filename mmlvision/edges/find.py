"""The edges of all a picture's layers."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Indices, Records, Singles, joined_records, joined_starts
from mmlvision.compiling import inlined
from mmlvision.edges.crests import BLOCK, Sheet, blank_sheet, mark_crests
from mmlvision.edges.lineage import fill_cells, link_chains
from mmlvision.edges.pyramid import Pyramid
from mmlvision.edges.tracing import trace_chains
from mmlvision.threads import cuts, share

FAINT = 8.0  # sigmas of the white noise: a weaker edge dips below the crests' threshold here and there
JOB_PIXELS = 600_000  # whose smoothing outweighs a thread's hand-off
JOB_POINTS = 8_000  # edge points, likewise

# glibc hands freed memory back to the system until it has seen one large block freed. Until then, every call
# would spend a fifth of its time on page faults for arrays that it has just given up.
np.empty(31 << 20, np.uint8)


class Edges(NamedTuple):
    """Levels are shares of the picture's contrast."""

    layers: Records  # see `layout.LAYER`
    smooth: Singles
    regions: Records  # see `noise.REGION`
    points: Records  # see `subpixel.POINT`; chain after chain
    starts: Indices  # where each chain begins, and where the last one ends
    parents: Indices  # see `lineage`


@inlined
def is_faint(edges: Edges, point: np.record) -> bool:
    """Whether the noise leaves stretches of an edge like a point's untraced."""
    return point.strength < FAINT * edges.regions[point.tile].white


def find_edges(pyramid: Pyramid, stride: int, threads: int) -> Edges:
    """Smooths, marks the gradient's crests, links them and places them. Chains keep every `stride`-th pixel."""
    sheet = blank_sheet(pyramid.layers)
    first, blocks = pyramid.layers["first"].item(0) // BLOCK, len(sheet.crests)
    jobs = cuts(blocks - first, (blocks - first) * BLOCK / JOB_PIXELS)
    share(lambda job: mark_crests(pyramid, sheet, (first + job[0]) * BLOCK, (first + job[1]) * BLOCK), jobs, threads)
    points, starts = trace(sheet, stride, threads)
    return Edges(
        sheet.layers, sheet.smooth, pyramid.regions, points, starts, find_parents(sheet.layers, points, starts, threads)
    )


def find_parents(layers: Records, points: Records, starts: Indices, threads: int) -> Indices:
    cells, parents = fill_cells(layers, points, starts), np.empty(len(points), np.int32)
    share(lambda some: link_chains(layers, points, some, cells, parents), batches_of(starts, 1 / 2), threads)
    return parents


def batches_of(starts: Indices, effort: float = 1.0) -> list[Indices]:
    """Cuts the chains into jobs for threads. `effort` is that for a point, where cutting runs takes 1."""
    points = starts.item(-1)
    if points * effort <= JOB_POINTS:
        return [starts]
    borders = starts.searchsorted([0, *(stop for _, stop in cuts(points, math.sqrt(points * effort / JOB_POINTS)))])
    return [starts[first : last + 1] for first, last in pairwise(borders.tolist())]


def trace(sheet: Sheet, stride: int, threads: int) -> tuple[Records, Indices]:
    """Traces stretches of the sheet side by side, and then the chains that run from one into another."""
    totals, whole = sheet.crests.cumsum(), (0, len(sheet.smooth))
    crests = totals.item(-1)
    shares = cuts(crests, math.sqrt(crests / 4 / JOB_POINTS))
    if len(shares) == 1:
        return trace_chains(sheet, *whole, stride)
    borders = [0, *(totals.searchsorted([stop for _, stop in shares]) * BLOCK + BLOCK).tolist()]
    parts = share(lambda job: trace_chains(sheet, *job, stride), list(pairwise(borders)), threads)
    points, starts = zip(*parts, trace_chains(sheet, *whole, stride), strict=True)
    return joined_records(points), joined_starts(starts)
