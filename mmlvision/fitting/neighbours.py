"""The neighbourhoods in which trials are drawn: round a node of the tree, within a proposal, or beyond its ends."""

import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices
from mmlvision.casts import flag, int64, uint32, uint64
from mmlvision.compiling import inlined, part
from mmlvision.fitting.patches import CORE, FREE, Patch, Patches, core_width
from mmlvision.fitting.prices import ROUGH_NOISE, THINNESS
from mmlvision.fitting.scene import BINS, Scene, Work, thin_out
from mmlvision.fitting.tree import list_around, squared_distance
from mmlvision.lanes import WIDTH, Lanes, bits, equal, first_lanes, lane, lowest_bit, rows_from
from mmlvision.picking import entries_at, keep, load_rest

NEIGHBOURS = 128  # a wider neighbourhood is thinned to this many points
WIDE_NODES = 16  # these few hold the faintest shapes, and later rounds try each of them several times


class Search(NamedTuple):
    """One round of proposing."""

    patches: Patches
    settled: int  # so many of them were kept from the last round
    first: bool  # whether there was none
    changed: Flags  # per point: whether the last round proposed something for it. Elsewhere a search would fail again
    noisy: float  # a proposal with more noise than this may be several that run side by side
    near: Indices  # the points of a neighbourhood
    trial: Floats  # a shape
    random: Any  # the state of the random numbers


class Doubt(NamedTuple):
    """A proposal does not explain its points if it is smaller than this, or noisier, or does not pay its price."""

    mass: float
    sigma: float


class Neighbourhood(NamedTuple):
    size: int
    width: float  # how far from a trial its points would lie by chance
    widest: float  # the greatest width of a trial
    stride: float  # each of its points stands for so many
    anchors: int  # so many of its first points belong to a patch that the trials are to prolong
    drawn: bool  # whether minimal samples are drawn from it, besides the fits to the whole


@inlined
def draw(search: Search, count: int) -> int:
    """A random whole number below `count`, from a linear congruential generator with Knuth's constants."""
    search.random[0] = search.random[0] * uint64(6364136223846793005) + uint64(1442695040888963407)
    return (int64(search.random[0] >> uint64(32)) * count) >> 32


@inlined
def are_unexplained(scene: Scene, owners: Lanes, noises: Lanes, doubt: Doubt) -> Lanes:
    """Of sixteen points, which mostly have one or two owners."""
    doubted, left = equal(owners, FREE) | (noises > doubt.sigma), bits(owners > FREE)
    while left:
        holder: Any = scene.holders[uint32(lane(owners, lowest_bit(left)))]
        same = equal(owners, lane(owners, lowest_bit(left)))
        left &= ~bits(same)
        if holder.mass < doubt.mass or holder.evidence < holder.price:
            doubted = doubted | same
    return doubted


@part
def list_unexplained(scene: Scene, work: Work, first: int, stop: int, doubt: Doubt) -> int:
    """Fills the band with those of some points in a row. Returns their number."""
    count = int64(0)
    for at in range(first, stop, WIDTH):
        owners, noises = load_rest(scene.owners[:stop], at), load_rest(scene.noises[:stop], at)
        doubted = are_unexplained(scene, owners, noises, doubt) & first_lanes(stop - at)
        count += keep(doubted, rows_from(at, stop), work.band[uint64(count) :])
    return count


@part
def list_ball(scene: Scene, work: Work, ball: tuple[Floats, float], stride: int, doubt: Doubt) -> int:
    """Fills the band with every so many of the unexplained points in a ball. Returns their number."""
    (center, radius), count, size = ball, int64(0), int64(0)
    listed = work.queue[: list_around(scene.tree.nodes, center, radius, stride, work.queue)]
    for first in range(0, len(listed), WIDTH):
        rows = load_rest(listed, first)
        doubted = are_unexplained(scene, entries_at(scene.owners, rows), entries_at(scene.noises, rows), doubt)
        count += keep(doubted & first_lanes(len(listed) - first), rows, work.band[uint64(count) :])
    for index in range(count):
        work.band[uint64(size)] = point = work.band[index]
        size += squared_distance(scene.points, uint32(point), center) <= radius**2
    return size


@inlined
def thickest(scene: Scene, node: int) -> float:
    """A surface with more noise than this may be a slab through pipes as small as a node."""
    return scene.tree.nodes[max(node >> 1, 1)]["size"] / THINNESS


@part
def around_node(scene: Scene, work: Work, search: Search, node: int, kind: Any) -> Neighbourhood:
    """The unexplained points round one of a node's, if it has enough of them.

    Curves cross and run side by side, so a small proposal may be a mere piece, and a noisy one two curves. A
    surface does not explain points that lie far closer to a plane of their own, or that may be a pipe's.
    """
    first, stop = int64(scene.tree.nodes[node]["first"]), int64(scene.tree.nodes[node]["stop"])
    changed, curve = node < WIDE_NODES, kind.axes == 1
    doubt = Doubt(
        float(stop - first) * (curve and search.first), search.noisy if curve and node < 4 * WIDE_NODES else np.inf
    )
    if not curve and not scene.noise:
        sigma = ROUGH_NOISE * scene.tree.nodes[max(node >> 1, 1)]["thickness"]
        doubt = Doubt(0.0, min(sigma, thickest(scene, node)) if kind.bends == 1 else sigma)
    for point in range(uint64(first), uint64(stop)):
        changed |= search.changed[point]
    count = list_unexplained(scene, work, first, stop, doubt) if changed else int64(0)
    if count < (3 if node > 1 else 1) * kind.sample + 3:
        return Neighbourhood(int64(0), 0.0, 0.0, 1.0, int64(0), flag(False))
    center, radius = scene.points[work.band[count // 2 if search.first and not curve else draw(search, count)]], 0.0
    probes, stride = thin_out(work.band[:count], int64(BINS // 4), work.members), count // len(search.near) + 1
    for index in range(probes):
        radius += math.sqrt(squared_distance(scene.points, uint32(work.members[index]), center)) / probes
    radius *= 1.2 if node > 1 else 2.0  # the ball then holds about as many points as the node, or all
    listed = list_ball(scene, work, (center, radius), stride, doubt)
    size, width = thin_out(work.band[:listed], len(search.near), search.near), radius * math.sqrt(1.5 / len(center))
    # Where a surface is, it holds most of the points, unless the cloud is sparse.
    drawn = curve or (not search.first and node < WIDE_NODES * (1 if scene.scan_noise else 4))
    return Neighbourhood(size, width, radius / (1 if curve else 3), stride * listed / max(size, 1), int64(0), drawn)


@part
def within(work: Work, search: Search, earlier: Patch, size: int) -> Neighbourhood:
    """Some of a proposal's points, from the band. A part of a surface must outdo the peak of their Gaussian."""
    size = thin_out(work.band[:size], len(search.near) // 2, search.near)
    width = core_width(earlier) / earlier.kind.axes
    return Neighbourhood(size, width, core_width(earlier), 1.0, int64(0), flag(True))


@part
def beyond(scene: Scene, work: Work, search: Search, earlier: Patch, size: int, radius: float) -> Neighbourhood:
    """Some of the band as anchors, and the points round them: a short arc says little of where it goes on."""
    anchors = thin_out(work.band[:size], len(search.near) // 4, search.near)
    doubt = Doubt(earlier.state.mass, 2 * earlier.state.sigma)
    size = list_ball(scene, work, (earlier.centroid, radius), size // len(search.near) + 1, doubt)
    size = anchors + thin_out(work.band[:size], len(search.near) - anchors, search.near[anchors:])
    return Neighbourhood(size, radius, CORE * core_width(earlier), 1.0, anchors, flag(True))
