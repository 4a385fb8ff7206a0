"""The one cost of a point under a patch, and the labels that follow from it for any number of points."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Flags, Floats, Indices, Records
from mmlvision.casts import uint32, uint64
from mmlvision.compiling import kernel, part
from mmlvision.fitting.bands import volume
from mmlvision.fitting.cloud import BLOCK, Cloud, Frame, unit_vectors
from mmlvision.fitting.extent import ELSEWHERE, POINTS_PER_BIN, UNSEEN, bin_of, box_of, gather, overshoot
from mmlvision.fitting.patches import BAND, FREE, Patches, core_width, kinds_of, patch_at
from mmlvision.fitting.scene import Scene, Work, bare_scene, new_work
from mmlvision.fitting.seams import Cuts
from mmlvision.fitting.tree import squared_distance
from mmlvision.learning.assignment import cheapest, soft_weights
from mmlvision.options import Options
from mmlvision.sets.line import UNIFORM_SPREAD
from mmlvision.sets.pairs import Pairs
from mmlvision.storing import stored
from mmlvision.threads import share

EDGE_SPACINGS = 1.5  # a point pays a nat for lying this many mean spacings outside the box,
EDGE_SHARE = 0.003  # plus this share of its side: the tips of an outline hold few points
UNSEEN_NATS = 3.0  # and this for lying in a bin without support


class Candidates(NamedTuple):
    """The points that may join each patch."""

    pairs: Pairs
    misfits: Floats  # per pair: the nats that it pays for its distance, and for lying outside the extent


@kernel
def list_candidates(
    scene: Scene, work: Work, kinds: Records, patches: Patches, room: int
) -> tuple[Indices, Indices, Floats]:
    """As many pairs as there is room for. The last start is the number of all."""
    starts, members, misfits = (
        np.empty(len(patches.states) + 1, np.int64),
        np.empty(room + 1, np.int32),
        np.empty(room + 1),
    )
    starts[0] = total = 0
    for index in range(len(patches.states)):
        patch = patch_at(kinds, patches, index)
        sigma, softness = patch.state.sigma, EDGE_SPACINGS / patch.state.mass + EDGE_SHARE + patch.state.tail / 4
        width, margin = (
            BAND * core_width(patch),
            np.inf if patch.state.boundless else min(BAND * UNSEEN_NATS * softness, 1.0),
        )
        tail = math.log(2 * volume(BAND, patch.kind.codimension) / (patch.state.tail + TINY))
        reach, box = patch.state.reach * (1.5 + 2 * margin) + width, box_of(patch)
        for entry in range(gather(scene, work, patch, width, margin)):
            point, mark, slot = (
                work.band[entry],
                patch.state.mask[bin_of(box, work.places, entry)],
                uint64(min(total, room)),
            )
            edge = overshoot(box, work.places, entry) / softness
            variance = sigma * sigma
            if patch.state.boundless and edge > UNSEEN_NATS:  # far from its members, the shape itself is less sure
                widening = 1 + UNIFORM_SPREAD * (edge * softness + 0.5) ** 2 / patch.state.mass
                edge, variance = UNSEEN_NATS + math.log(widening) / 2, variance * widening
            members[slot] = point
            misfits[slot] = (
                min(work.offsets[0, entry] ** 2 / variance / 2, tail) + edge + UNSEEN_NATS * (mark == UNSEEN)
            )
            total += mark != ELSEWHERE and squared_distance(scene.points, uint32(point), patch.centroid) <= reach**2
        starts[index + 1] = total
    return starts, members[:total], misfits[:total]


def candidates(scene: Scene, work: Work, kinds: Records, patches: Patches) -> Candidates:
    room = 2 * len(scene.points) + 2 * int(min(patches.states["mass"].sum(), len(patches.states) * len(scene.points)))
    while True:
        starts, members, misfits = list_candidates(scene, work, kinds, patches, room)
        if starts[-1] <= room:
            return Candidates(Pairs(starts, members), misfits)
        room = int(starts[-1])


@part
def noise_cost(kinds: Records, state: Any) -> float:
    return kinds[state.kind].codimension * math.log(math.sqrt(math.tau) * state.sigma)


@kernel
def label_costs(found: Candidates, kinds: Records, states: Records, kept: Flags, points: int) -> tuple[Floats, Floats]:
    """Each pair's cost, -ln share + ln extent + the noise's terms, and each point's cost as clutter.

    A point's clutter is that round the kept patch that suits it best.
    """
    costs, least, clutter = np.empty(len(found.misfits)), np.empty(points), np.empty(points)
    for point in range(points):
        least[point] = clutter[point] = np.inf
    for index in range(len(states)):
        extent = math.log(states[index].area / states[index].mass + TINY)
        base = extent + noise_cost(kinds, states[index]) if kept[index] else np.inf
        for pair in range(uint64(found.pairs.starts[index]), uint64(found.pairs.starts[index + 1])):
            point, costs[pair] = uint32(found.pairs.points[pair]), base + found.misfits[pair]
            if costs[pair] < least[point]:
                least[point], clutter[point] = costs[pair], extent + states[index].odds
    return costs, clutter


@kernel
def selection_gains(found: Candidates, kinds: Records, states: Records, points: int) -> Floats:
    """What each pair saves against the clutter, and one nat more. A patch alone then saves its evidence.

    Rivals for a point differ by their offsets and their shares of the points there, and not by their extents: those
    would pay for cutting up any shape whose density varies. A point's clutter is that round the patch under which it
    saves most.
    """
    gains, most, clutter = np.empty(len(found.misfits)), np.empty(points), np.empty(points)
    for point in range(points):
        most[point] = -np.inf
    for index in range(len(states)):
        state = states[index]
        base = noise_cost(kinds, state) + math.log1p((BAND - 1) * state.strays / state.mass)
        tied = (
            math.log(max(state.white, TINY)) / 2
            + 1 / POINTS_PER_BIN * math.log1p(POINTS_PER_BIN / max(state.white, TINY)) / 2
        )
        base += min(tied, 0.0)
        margin = state.evidence / state.mass + kinds[state.kind].codimension / 2
        for pair in range(uint64(found.pairs.starts[index]), uint64(found.pairs.starts[index + 1])):
            point, gains[pair] = uint32(found.pairs.points[pair]), 1 - base - found.misfits[pair]
            if margin - found.misfits[pair] > most[point]:
                most[point], clutter[point] = margin - found.misfits[pair], base + margin
    for pair in range(len(gains)):
        gains[pair] += clutter[uint32(found.pairs.points[pair])]
    return gains


class Labels(NamedTuple):
    patches: Indices  # per point: its cheapest patch, or FREE
    remote: Flags  # per point: whether it is no patch's candidate
    shares: list[tuple[Indices, Indices, Floats]]  # under AO, in blocks: each pair's point, patch and membership


def label(cloud: Cloud, frame: Frame, kinds: Records, patches: Patches, options: Options) -> Labels:
    """Labels any number of points, a block at a time."""
    n, states, soft = len(cloud.points), patches.states, options.method == "ao"
    labels, size = Labels(np.full(n, FREE, np.int32), np.zeros(n, bool), []), BLOCK // len(frame.columns) + 1

    def label_block(first: int) -> Any:
        points = frame.inward(cloud.points[first : first + size])
        rows = np.arange(first, first + len(points), dtype=np.int32)
        if np.isnan(cloud.points[first : first + size].min()):
            present = ~np.isnan(cloud.points[first : first + size]).any(1)
            points, rows = points[present], rows[present]
        depth = max(min(len(states).bit_length() - 2, (len(points) >> 8).bit_length()), 0)
        scene, order = bare_scene(points, unit_vectors(cloud.normals, rows, frame), depth)
        rows, found = rows[order], candidates(scene, new_work(scene), kinds, patches)
        costs, clutter = label_costs(found, kinds, states, np.ones(len(states), bool), len(points))
        labels.patches[rows], least = cheapest(*found.pairs, costs, clutter)
        labels.remote[rows] = clutter == np.inf
        if soft:
            shares = soft_weights(found.pairs.points, costs, clutter, least, np.ones(len(points)), 1.0)[0]
            return rows[found.pairs.points], found.pairs.shapes, shares

    blocks = share(label_block, range(0, n, size), options.threads)
    return labels._replace(shares=blocks) if soft else labels


@stored
@dataclass(frozen=True)
class PatchLabeller:
    """Gives each point the name of its cheapest patch. Results keep one, to label new points."""

    frame: Frame
    families: tuple[str, ...]
    patches: Patches
    groups: Indices  # per patch, and FREE for the clutter
    cuts: Cuts  # in the user's coordinates
    names: Indices  # per group, per cut, and for the clutter: its row in the result, or FREE

    def __call__(self, points: Floats) -> Indices:
        kinds = kinds_of(self.families, len(self.frame.columns))
        return self.named(points, label(Cloud(points, None, None), self.frame, kinds, self.patches, Options()).patches)

    def named(self, points: Floats, patches: Indices) -> Indices:
        """The name of each point, from its patch."""
        if not len(self.cuts.groups):
            return self.names[self.groups].take(patches)
        groups = self.groups.take(patches)
        self.cuts.apply(points, groups, len(self.patches.states))
        return self.names.take(groups)
