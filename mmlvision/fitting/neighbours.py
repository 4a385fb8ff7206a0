"""The neighbourhoods in which trials are drawn: round a node of the tree, within a proposal, or beyond its ends."""

import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices
from mmlvision.casts import int64, uint32, uint64
from mmlvision.compiling import inlined, part
from mmlvision.fitting.patches import BINS, CORE, FREE, Patch, Patches, core_width
from mmlvision.fitting.scene import Scene, Work, thin_out
from mmlvision.fitting.tree import keep_near, open_nodes, squared_distance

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


@inlined
def draw(search: Search, count: int) -> int:
    """A random whole number below `count`, from a linear congruential generator with Knuth's constants."""
    search.random[0] = search.random[0] * uint64(6364136223846793005) + uint64(1442695040888963407)
    return (int64(search.random[0] >> uint64(32)) * count) >> 32


@inlined
def is_unexplained(scene: Scene, point: int, doubt: Doubt) -> bool:
    if scene.owners[uint32(point)] == FREE:
        return True
    holder: Any = scene.holders[uint32(scene.owners[uint32(point)])]
    return holder.mass < doubt.mass or holder.sigma > doubt.sigma or holder.evidence < holder.price


@part
def list_ball(scene: Scene, work: Work, ball: tuple[Floats, float], stride: int, doubt: Doubt) -> int:
    """Fills the band with every so many of the unexplained points in a ball. Returns their number."""
    tree, (center, radius), nodes, size = scene.tree, ball, int64(1), 0
    work.nodes[0] = 1
    while nodes and 2 * stride * work.nodes[0] < len(tree.radii):
        nodes = keep_near(tree, work.nodes[: open_nodes(work.nodes, nodes)], center, radius)
    for index in range(nodes):
        for point in range(tree.firsts[work.nodes[index]], tree.stops[work.nodes[index]], stride):
            if is_unexplained(scene, point, doubt):
                work.band[uint64(size)] = point
                size += squared_distance(scene.points, uint64(point), center) <= radius * radius
    return size


@part
def around_node(scene: Scene, work: Work, search: Search, node: int, kind: Any) -> Neighbourhood:
    """The unexplained points round one of a node's, if it has enough of them.

    Curves cross and run side by side, so a small proposal may be a mere piece, and a noisy one two curves.
    """
    first, stop, count, changed = scene.tree.firsts[node], scene.tree.stops[node], 0, node < WIDE_NODES
    curve = kind.axes == 1
    doubt = Doubt(
        float(stop - first) * (curve and search.first), search.noisy if curve and node < 4 * WIDE_NODES else np.inf
    )
    for point in range(first, stop):
        work.band[uint64(count)] = point
        count += is_unexplained(scene, point, doubt)
        changed |= search.changed[uint32(point)]
    if count < (3 if node > 1 else 1) * kind.sample + 3 or not changed:
        return Neighbourhood(int64(0), 0.0, 0.0, 1.0, int64(0))
    center, radius = scene.points[work.band[draw(search, count)]], 0.0
    probes, stride = thin_out(work.band[:count], int64(BINS // 2), work.members), count // len(search.near) + 1
    for index in range(probes):
        radius += math.sqrt(squared_distance(scene.points, uint32(work.members[index]), center)) / probes
    radius *= 1.2 if node > 1 else 2.0  # the ball then holds about as many points as the node, or all
    listed = list_ball(scene, work, (center, radius), stride, doubt)
    size, width = thin_out(work.band[:listed], len(search.near), search.near), radius * math.sqrt(1.5 / len(center))
    return Neighbourhood(size, width, radius, stride * listed / max(size, 1), int64(0))


@part
def within(work: Work, search: Search, earlier: Patch, size: int, wanted: int) -> Neighbourhood:
    """Some of a proposal's points, from the band. They lie together, since that is in the tree's order."""
    wanted = min(max(wanted, 6 * earlier.kind.sample), size)
    first = draw(search, size - wanted + 1)
    size = thin_out(work.band[first : first + wanted], len(search.near) // 2, search.near)
    return Neighbourhood(size, core_width(earlier), core_width(earlier), 1.0, int64(0))


@part
def beyond(scene: Scene, work: Work, search: Search, earlier: Patch, size: int, radius: float) -> Neighbourhood:
    """Some of the band as anchors, and the points round them: a short arc says little of where it goes on."""
    anchors = thin_out(work.band[:size], len(search.near) // 4, search.near)
    doubt = Doubt(earlier.state.mass, 2 * earlier.state.sigma)
    size = list_ball(scene, work, (earlier.centroid, radius), size // len(search.near) + 1, doubt)
    size = anchors + thin_out(work.band[:size], len(search.near) - anchors, search.near[anchors:])
    return Neighbourhood(size, radius, CORE * core_width(earlier), 1.0, anchors)
