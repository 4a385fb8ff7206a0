"""The edges of all a picture's layers."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Bytes, Flags, Indices, Records, Singles
from mmlvision.casts import int64, uint64
from mmlvision.compiling import as_step, inlined, kernel, part, step
from mmlvision.crew import Board, crew, spread
from mmlvision.edges.crests import Sheet, blank_sheet, mark_stretch, room_for_sheet
from mmlvision.edges.layout import pixels_in, place_after
from mmlvision.edges.lineage import fill_cells, link_chains
from mmlvision.edges.pyramid import Pyramid
from mmlvision.edges.subpixel import POINT, locate
from mmlvision.edges.tracing import BLOCK, Chains, trace_stretch
from mmlvision.jobs import Job, jobs_for, share_of

FAINT = 8.0  # sigmas of the white noise: a weaker edge dips below the crests' threshold here and there
JOB_PIXELS = 110_000  # whose tracing is worth sharing, though the chains on a border are traced again
JOB_POINTS = 800  # edge points whose handling is worth sharing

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
    memory, marks = room_for_sheet(pyramid.layers)
    return trace(crew(threads, len(marks)), pyramid, memory, marks, stride)


@kernel
def find_parents(board: Board, layers: Records, points: Records, starts: Indices) -> Indices:
    parents, count = np.empty(len(points), np.int32), jobs_for(len(points), JOB_POINTS)
    link_chains(board, count, (layers, points, starts, fill_cells(layers, points, starts), parents))
    return parents


PARENTS_OF = as_step(find_parents)


@step
def in_layers(parts: list[Chains], rest: Chains) -> Chains:
    """The chains of all, layer by layer."""
    size = count = 0
    for index in range(len(parts) + 1):
        own = parts[index] if index < len(parts) else rest
        size, count = size + own.starts[-1], count + own.firsts[-1]
    pixels, starts, firsts = np.empty(size, np.int32), np.empty(count + 1, np.int64), np.empty_like(rest.firsts)
    starts[0] = firsts[0] = count = 0
    for layer in range(len(firsts) - 1):
        for index in range(len(parts) + 1):
            own = parts[index] if index < len(parts) else rest
            first, stop = own.firsts[layer], own.firsts[layer + 1]
            shift = starts[count] - own.starts[first]
            for slot in range(own.starts[first], own.starts[stop]):
                pixels[uint64(slot + shift)] = own.pixels[uint64(slot)]
            for chain in range(first, stop):
                starts[count + 1], count = own.starts[chain + 1] + shift, count + 1
        firsts[layer + 1] = count
    return Chains(pixels, starts, firsts)


@spread
@part
def locate_batch(sheet: Sheet, chains: Chains, stride: int, points: Records, job: Job) -> None:
    first, stop = share_of(len(points), job)
    for layer in range(len(sheet.layers)):
        own = slice(max(first, chains.starts[chains.firsts[layer]]), min(stop, chains.starts[chains.firsts[layer + 1]]))
        locate(sheet, layer, chains.pixels[own], stride, points[own])


@spread
@step
def trace_share(pyramid: Pyramid, sheet: Sheet, stride: int, crests: Indices, done: Flags, job: Job) -> Chains:
    """One job both marks and traces, since a stretch is then still in its core's cache."""
    first, stop = share_of(pixels_in(sheet.layers), job)
    stretch = range(place_after(sheet.layers, first), place_after(sheet.layers, stop))
    crests[job.number] = mark_stretch(pyramid, sheet, stretch)
    return trace_stretch(sheet, stretch, crests[job.number], stride, done)


@kernel
def trace(board: Board, pyramid: Pyramid, memory: Singles, marks: Bytes, stride: int) -> Edges:
    """Traces stretches of the sheet side by side, and then the chains that run from one into another."""
    sheet, size, total = blank_sheet(pyramid, memory, marks), len(marks), int64(0)
    crests = np.empty(jobs_for(pixels_in(sheet.layers), JOB_PIXELS), np.int64)
    done = np.zeros(size // BLOCK + 1, np.bool_)
    parts = trace_share(board, len(crests), (pyramid, sheet, stride, crests, done))
    for job in range(len(crests)):
        total += crests[job]
    chains = in_layers(parts, trace_stretch(sheet, range(size), total, stride, done)) if len(parts) > 1 else parts[0]
    points, count = np.empty(chains.starts[-1], POINT), jobs_for(chains.starts[-1], JOB_POINTS)
    locate_batch(board, count, (sheet, chains, stride, points))
    parents = PARENTS_OF(board, sheet.layers, points, chains.starts)
    return Edges(sheet.layers, sheet.smooth, pyramid.regions, points, chains.starts, parents)
