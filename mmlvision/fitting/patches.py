"""A patch is a shape of any kind, with its extent, its noise and its standing against the clutter."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices, Records
from mmlvision.compiling import inlined, kernel, part, template
from mmlvision.linking import address_of
from mmlvision.ranking import ranking
from mmlvision.sets.descent import copy_row
from mmlvision.sets.geometry import family_named
from mmlvision.storing import stored

FREE = -1  # the owner of a point that no patch holds
FLAT = 0  # the row among the kinds of the line or the plane, which is always there and the simplest
NONE = np.empty(0, np.int32)  # no rows
FEW_POINTS = 12  # so many are the fewest that show a shape, a clump or a pattern
CORE = 1.5  # sigmas beyond a typical point's distance: the core holds 99 % of a shape's points
BAND = 4.0  # core widths: the core and its near flanks

FAMILY = np.dtype(
    [
        *((formula, int) for formula in ("start", "offsets", "misalignments", "places")),  # addresses: see `linking`
        ("freedoms", int),
        ("codimension", int),
        ("sample", int),  # the fewest points that fix a shape
        ("fewest", int),  # the fewest that start one
        ("axes", int),  # of its extent: one for a curve, two for a surface
        ("bends", int),  # none for a flat
        ("first_radius", int),  # the columns of its radii
        ("stop_radius", int),
        ("radius_range", float),  # the share of a length's range that the user leaves to a radius
        ("sought", int),  # or it is a mere rival
        ("plainer", int),  # the row of the kind that it is taken for,
        ("least_bend", float),  # unless its points leave that by this share of their spread
    ]
)
STATE = np.dtype(
    [
        ("kind", int),  # its row among the kinds
        ("eligible", int),  # whether it may be chosen, or serves only as a seed
        ("generation", int),  # the number of proposals that led to it
        ("belt", int),  # whether it is only a narrow zone of a sphere
        ("sigma", float),  # its points' usual distance, per direction off the shape
        ("white", float),  # the share of that variance that neighbours do not have in common
        ("rim", float),  # how far off those may lie
        ("tail", float),  # the share of its points that lie beyond a Gaussian's, as on a rounded rim
        ("mass", float),  # the number of members: the points in its core
        ("strays", float),  # how many of those are clutter
        ("spread", float),  # the members' standard deviation in their narrowest direction along the shape
        ("size", float),  # their rms distance from their centroid,
        ("reach", float),  # and their greatest
        # The extent is a box among the places, after a shift and a turn; and in that box, some cells.
        *((name, float) for name in ("shift", "cos", "sin")),
        *((name, float, 2) for name in ("low", "high")),
        *((name, float, 2) for name in ("low_toll", "high_toll")),  # nats for lying beyond a side that is a join
        *((name, int) for name in ("first_cell", "stop_cell")),
        ("coarsest", int),  # the most levels above the leaves that those may lie
        ("boundless", int),  # whether points may join it across any gap
        ("density", float),  # the logarithm of the members' density along the shape
        # Against its surroundings, in nats
        ("evidence", float),  # what its members save
        ("price", float),  # what it costs to state
        ("usual", float),  # a member's usual misfit,
        ("limit", float),  # and that at which a point is as likely clutter
    ]
)
CELL = np.dtype(  # a surface in one node of the tree. A curve has one cell, of node 0, for all that is within its reach
    [
        ("node", np.int32),
        ("absence", np.float32),  # minus the logarithm of its share of the points there
        ("mean", float),  # its points' offset there,
        ("sigma", float),  # and their scatter about that
    ]
)


@stored
class Patches(NamedTuple):
    states: Records  # of STATE
    shapes: Floats  # each family's own row, padded
    centroids: Floats
    cells: Records  # of CELL, for all of them

    def take(self, rows: Indices | Flags | None = None) -> "Patches":
        """A copy of some patches, or of all, without the cells of others."""
        rows = np.arange(len(self.states)) if rows is None else rows.nonzero()[0] if rows.dtype == bool else rows
        return Patches(*copy_patches(self, rows.astype(np.int64, copy=False)))


@kernel
def copy_patches(patches: Patches, rows: Indices) -> tuple[Records, Floats, Floats, Records]:
    states, size = np.empty(len(rows), STATE), 0
    shapes, centroids = (
        np.empty((len(rows), patches.shapes.shape[1])),
        np.empty((len(rows), patches.centroids.shape[1])),
    )
    for index, row in enumerate(rows):
        states[index] = patches.states[row]
        size += states[index].stop_cell - states[index].first_cell
        copy_row(patches.shapes[row], shapes[index])
        copy_row(patches.centroids[row], centroids[index])
    cells, size = np.empty(size, CELL), 0
    for index in range(len(rows)):
        first, states[index].first_cell = states[index].first_cell, size
        for cell in range(first, states[index].stop_cell):
            cells[size], size = patches.cells[cell], size + 1
        states[index].stop_cell = size
    return states, shapes, centroids, cells


class Patch(NamedTuple):
    """One of the patches, as views."""

    kind: Any  # a record of FAMILY
    state: Any  # a record of STATE
    shape: Floats
    centroid: Floats
    cells: Records


def variance_within(sigmas: float) -> float:
    """The share of a Gaussian's variance that is left among its points within so many sigmas."""
    return 1 - sigmas * math.sqrt(2 / math.pi) * math.exp(-(sigmas**2) / 2) / math.erf(sigmas / math.sqrt(2))


@functools.cache
def kinds_of(families: tuple[str, ...], dimensions: int, with_normals: bool) -> Records:
    """What the search needs to know of some families. This compiles their formulas."""
    rows = []
    for family in map(family_named, families):
        kernels, layout = family.kernels, family.layout(dimensions)
        misalignments = kernels.fill_misalignments if with_normals else kernels.fill_offsets  # or it is never called
        formulas = kernels.start, kernels.fill_offsets, misalignments, kernels.fill_places
        counts = layout.freedoms, layout.codimension, layout.sample, layout.fewest or layout.sample
        radii = (layout.radii[0], layout.radii[-1] + 1) if layout.radii else (0, 0)
        axes = min(dimensions - layout.codimension, 2)
        rows.append((*map(address_of, formulas), *counts, axes, layout.bends, *radii, 1.0, 1, 0, 0.0))
    return np.array(rows, FAMILY)


def new_patches(count: int, dimensions: int, width: int, cells: int) -> Patches:
    rows = np.zeros(count, STATE), np.zeros((count, width)), np.zeros((count, dimensions))
    return Patches(*rows, np.empty(cells, CELL))


def joined(parts: list[Patches]) -> Patches:
    parts, first = [patches.take() for patches in parts], 0
    for patches in parts:
        patches.states["first_cell"] += first
        patches.states["stop_cell"] += first
        first += len(patches.cells)
    return Patches(*map(np.concatenate, zip(*parts, strict=True)))


@kernel
def usual_noise(states: Records) -> float:
    """The noise that the quietest quarter of the held points stay under."""
    total = held = 0.0
    sigmas = np.empty(len(states))
    for index in range(len(states)):
        total, sigmas[index] = total + states[index].mass, states[index].sigma
    for index in ranking(sigmas):
        held += states[index].mass
        if 4 * held >= total:
            return sigmas[index]
    return 0.0


@template
def patch_at(kinds: Records, patches: Patches, index: int) -> Patch:
    state = patches.states[index]
    return Patch(kinds[state["kind"]], state, patches.shapes[index], patches.centroids[index], patches.cells)


@inlined
def core_width(patch: Patch) -> float:
    return (math.sqrt(patch.kind.codimension) + CORE) * patch.state.sigma


@inlined
def white_noise(patch: Patch) -> float:
    return patch.state.sigma * math.sqrt(patch.state.white)


@part
def mean_radius(patch: Patch) -> float:
    """Zero for a flat."""
    total = 0.0
    for column in range(patch.kind.first_radius, patch.kind.stop_radius):
        total += patch.shape[column] / (patch.kind.stop_radius - patch.kind.first_radius)
    return total


@inlined
def is_segment(patch: Patch) -> bool:
    return patch.kind.axes == 1 and not patch.kind.bends


@part
def set_one_cell(patch: Patch) -> None:
    cell: Any = patch.cells[patch.state.first_cell]
    cell.node, cell.absence, cell.mean, cell.sigma = 0, 0.0, 0.0, white_noise(patch)
    patch.state.stop_cell = patch.state.first_cell + 1
