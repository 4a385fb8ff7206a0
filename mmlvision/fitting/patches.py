"""A patch is a shape of any kind, with its extent, its noise and its standing against the clutter."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices, Records
from mmlvision.compiling import inlined, part, template
from mmlvision.linking import address_of
from mmlvision.sets.geometry import family_named
from mmlvision.storing import stored

FREE = -1  # the owner of a point that no patch holds
BINS = 32  # of every histogram, and along each side of a mask
CORE = 1.5  # sigmas beyond a typical point's distance: the core holds 99 % of a shape's points
BAND = 4.0  # core widths: the core and its near flanks
ROUGH_NOISE = 2.5  # a rough shape's noise is up to this many times its white part,
ROUGH_SIZE = 0.005  # and this share of its size

KIND = np.dtype(
    [
        *((formula, int) for formula in ("start", "offsets", "misalignments", "places")),  # addresses: see `linking`
        ("freedoms", int),
        ("codimension", int),
        ("sample", int),  # the fewest points that fix a shape
        ("fewest", int),  # the fewest that start one
        ("axes", int),  # of its extent: one for a curve, two for a surface
        ("first_radius", int),  # the columns of its radii
        ("stop_radius", int),
    ]
)
STATE = np.dtype(
    [
        ("kind", int),  # its row among the kinds
        ("eligible", int),  # whether it may be chosen, or serves only as a seed
        ("sigma", float),  # the noise, per direction off the shape
        ("white", float),  # the share of the variance that neighbours do not have in common
        ("tail", float),  # the share of its points that lie beyond a Gaussian's, as on a rounded rim
        ("rms", float),  # of a union of patches, about its one shape
        ("mass", float),  # the number of members: the points in its core
        ("strays", float),  # how many of those are clutter
        ("stride", int),  # a great patch is measured on every so many points
        ("spread", float),  # the members' standard deviation in their narrowest direction along the shape
        ("size", float),  # their rms distance from their centroid,
        ("reach", float),  # and their greatest
        # The extent is a box among the places, after a shift and a turn, and a mask over that box.
        *((name, float) for name in ("shift", "cos", "sin", "area")),
        *((name, kind, 2) for name, kind in (("low", float), ("high", float), ("bins", int))),
        ("mask", np.uint8, BINS * BINS),
        ("boundless", int),  # whether points may join it across any gap
        ("density", float),  # the mean logarithm of that of the members along the shape, bin by bin
        # Against its surroundings, in nats
        ("evidence", float),  # what its members save
        ("price", float),  # what it costs to state
        ("odds", float),  # the logarithm of its density along it, over the clutter's density
    ]
)


@stored
class Patches(NamedTuple):
    states: Records  # of STATE
    shapes: Floats  # each family's own row, padded
    centroids: Floats

    def take(self, rows: Indices | Flags) -> "Patches":
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows  # indexing would copy a record field by field
        return Patches(self.states.take(rows), self.shapes.take(rows, 0), self.centroids.take(rows, 0))


class Patch(NamedTuple):
    """One of the patches, as views."""

    kind: Any  # a record of KIND
    state: Any  # a record of STATE
    shape: Floats
    centroid: Floats


@functools.cache
def kinds_of(families: tuple[str, ...], dimensions: int) -> Records:
    """What the search needs to know of some families. This compiles their formulas."""
    rows = []
    for family in map(family_named, families):
        kernels, layout = family.kernels, family.layout(dimensions)
        formulas = map(
            address_of, (kernels.start, kernels.fill_offsets, kernels.fill_misalignments, kernels.fill_places)
        )
        counts = layout.freedoms, layout.codimension, layout.sample, layout.fewest or layout.sample
        radii = (layout.radii[0], layout.radii[-1] + 1) if layout.radii else (0, 0)
        rows.append((*formulas, *counts, min(dimensions - layout.codimension, 2), *radii))
    return np.array(rows, KIND)


def new_patches(count: int, dimensions: int, width: int) -> Patches:
    return Patches(np.empty(count, STATE), np.zeros((count, width)), np.zeros((count, dimensions)))


def joined(parts: list[Patches]) -> Patches:
    return Patches(*map(np.concatenate, zip(*parts, strict=True)))


@template
def patch_at(kinds: Records, patches: Patches, index: int) -> Patch:
    state = patches.states[index]
    return Patch(kinds[state["kind"]], state, patches.shapes[index], patches.centroids[index])


@inlined
def core_width(patch: Patch) -> float:
    return (math.sqrt(patch.kind.codimension) + CORE) * patch.state.sigma


@inlined
def roughness(size: float, white: float) -> float:
    """The most variance by which a real shape departs smoothly from its ideal, given that of its white noise."""
    return (ROUGH_NOISE**2 - 1) * white + (ROUGH_SIZE * size) ** 2


@part
def mean_radius(patch: Patch) -> float:
    """Zero for a flat."""
    total = 0.0
    for column in range(patch.kind.first_radius, patch.kind.stop_radius):
        total += patch.shape[column] / (patch.kind.stop_radius - patch.kind.first_radius)
    return total


@part
def is_segment(patch: Patch) -> bool:
    return patch.kind.axes == 1 and patch.kind.first_radius == patch.kind.stop_radius
