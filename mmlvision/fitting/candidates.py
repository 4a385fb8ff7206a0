"""The one cost of a point under a patch: for the selection, and for the labels."""

import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Flags, Floats, Indices, Records
from mmlvision.casts import int64, uint32, uint64
from mmlvision.compiling import kernel, part
from mmlvision.fitting.bands import volume
from mmlvision.fitting.extent import overshoot, to_box
from mmlvision.fitting.patches import BAND, CORE, FREE, Patch, Patches, patch_at
from mmlvision.fitting.prices import roughness_price
from mmlvision.fitting.scene import Scene, Work, apply, fill_offsets
from mmlvision.fitting.tree import list_around, squared_distance
from mmlvision.sets.line import UNIFORM_SPREAD
from mmlvision.sets.pairs import Pairs

EDGE_SPACINGS = 1.5  # a point pays a nat for lying this many mean spacings outside the box,
EDGE_SHARE = 0.003  # plus this share of its side: the tips of an outline hold few points
REPEAT = 0.6  # nats that a patch pays for each member that it expects and does not win, so that a copy gains nothing
GAP_NATS = 3.0  # and no more than this where the user's count says that there is no other shape

PAIR = np.dtype(
    [
        ("misfit", np.float32),  # the nats that it pays for its distance from the patch's own points, and its place
        ("cost", np.float32),  # -ln share + ln extent + the noise's terms, on its distance from the ideal shape
        ("sigma", float),  # the patch's white noise there
    ]
)


class Candidates(NamedTuple):
    """The points that may join each patch."""

    pairs: Pairs
    terms: Records  # of PAIR


@part
def add_cell(scene: Scene, work: Work, patch: Patch, cell: Any, found: tuple[Indices, Records]) -> int:
    """Lists the points of a cell that may join its patch, as far as there is room. Returns their number."""
    (points, terms), state, off, node = found, patch.state, patch.kind.codimension, scene.tree.nodes[cell.node]
    variance = cell.sigma**2 + (1 - state.white) * state.sigma**2
    mean, sigma = cell.mean, cell.sigma if cell.node else state.sigma
    softness, core = EDGE_SPACINGS / state.mass + EDGE_SHARE + state.tail / 4, (math.sqrt(off) + CORE) * sigma
    width = min(max(BAND * core, state.rim), 2 * BAND * core) if cell.node else BAND * core
    margin = np.inf if state.boundless else min(BAND * GAP_NATS * softness, 1.0)
    reach, rows, size = state.reach * (1.5 + 2 * margin) + width, work.rows[node["first"] : node["stop"]], int64(0)
    if not cell.node:
        rows = work.band[: list_around(scene.tree.nodes, patch.centroid, reach, int64(1), work.band)]
    fill_offsets(scene, work, patch, rows)
    for index in range(len(rows)):
        offset = work.offsets[0, index]
        work.band[uint64(size)], work.offsets[0, uint64(size)] = rows[index], offset
        size += abs(offset - mean) < width
    if not size:
        return 0
    apply(patch.kind.places, scene, work.band[:size], patch.shape, work.places)
    to_box(patch, work.places, size)
    tail, count = math.log(2 * volume(BAND, off) / (state.tail + TINY)), 0
    base, low, high = off / 2 * math.log(variance) - state.density * (patch.kind.axes == 1), state.low, state.high
    joined = state.low_toll[0] + state.low_toll[1] + state.high_toll[0] + state.high_toll[1] > 0
    for index in range(size):
        beyond = max(
            overshoot(work.places[0, index], low[0], high[0]), overshoot(work.places[1, index], low[1], high[1])
        )
        offset, edge, widening = work.offsets[0, index], beyond / softness, 1.0
        if state.boundless and edge > GAP_NATS:  # far from its members, the shape itself is less sure
            widening = 1 + UNIFORM_SPREAD * (beyond + 0.5) ** 2 / state.mass
            edge = GAP_NATS + math.log(widening) / 2
        for axis in range(2 * joined):
            place = work.places[axis, index]
            edge += state.low_toll[axis] * (place < low[axis]) + state.high_toll[axis] * (place > high[axis])
        most = tail if abs(offset - mean) < state.rim or not cell.node else np.inf
        slot = uint64(min(count, len(points) - 1))
        points[slot], term = work.band[index], terms[slot]
        term["misfit"] = min((offset - mean) ** 2 / (2 * sigma**2 * widening), most) + edge + cell.absence
        term["cost"] = min(offset**2 / (2 * variance * widening), most) + edge + cell.absence + base
        term["sigma"] = cell.sigma
        near = cell.node > 0 or squared_distance(scene.points, uint32(work.band[index]), patch.centroid) <= reach**2
        count += near and beyond <= margin
    return count


@kernel
def list_candidates(
    scene: Scene, work: Work, kinds: Records, patches: Patches, room: int
) -> tuple[Indices, Indices, Records]:
    """As many pairs as there is room for. The last start is the number of all."""
    starts, points, terms = (
        np.empty(len(patches.states) + 1, np.int64),
        np.empty(room + 1, np.int32),
        np.empty(room + 1, PAIR),
    )
    starts[0] = total = 0
    for index in range(len(patches.states)):
        patch = patch_at(kinds, patches, index)
        for cell in range(patch.state.first_cell, patch.state.stop_cell):
            total += add_cell(
                scene, work, patch, patches.cells[cell], (points[min(total, room) :], terms[min(total, room) :])
            )
        starts[index + 1] = total
    return starts, points[:total], terms[:total]


def candidates(scene: Scene, work: Work, kinds: Records, patches: Patches) -> Candidates:
    room = 4 * len(scene.points)
    while True:
        starts, points, terms = list_candidates(scene, work, kinds, patches, room)
        if starts[-1] <= room:
            return Candidates(Pairs(starts, points), terms)
        room = int(starts[-1])


@kernel
def assign(scene: Scene, found: Candidates, kinds: Records, states: Records, kept: Flags) -> Floats:
    """Gives each point to its cheapest kept patch, by that one's place among them, unless it is cheaper as clutter.

    Returns what each costs as clutter, which is that round the same patch. It is infinite far from all.
    """
    least, clutter, place = np.empty(len(scene.points)), np.empty(len(scene.points)), 0
    for point in range(len(least)):
        least[point], clutter[point], scene.owners[point] = np.inf, np.inf, FREE
    for index in range(len(states)):
        for pair in range(uint64(found.pairs.starts[index]), uint64(found.pairs.starts[index + 1] * kept[index])):
            point, term = uint32(found.pairs.points[pair]), found.terms[pair]
            if term.cost < least[point]:
                least[point], clutter[point] = term.cost, term.cost + states[index].limit - term.misfit
                scene.owners[point] = place if term.misfit < states[index].limit else FREE
                scene.noises[point] = term.sigma if kinds[states[index].kind].axes == 2 else states[index].sigma
        place += kept[index]
    return clutter


@kernel
def selection_gains(scene: Scene, found: Candidates, kinds: Records, patches: Patches, waived: float) -> Floats:
    """What each pair saves against the clutter, and REPEAT more. A patch alone then saves its evidence.

    Rivals for a point differ by their offsets and their shares of the points there, and not by their extents: those
    would pay for cutting up any shape whose density varies. A point's clutter is that round the patch under which it
    saves most, after its share of the price. It is dearer by the share of that price that is `waived`, which so helps
    a patch against the clutter, but not against a rival.
    """
    gains, most, clutter = np.empty(len(found.terms)), np.empty(len(scene.points)), np.empty(len(scene.points))
    for point in range(len(most)):
        most[point] = -np.inf
    for index in range(len(patches.states)):
        patch, last, base = patch_at(kinds, patches, index), 0.0, 0.0
        state, margin = patch.state, patch.state.evidence / patch.state.mass + patch.state.usual
        each = state.price / state.mass
        shared = math.log1p((BAND - 1) * state.strays / state.mass) + roughness_price(patch) / state.mass
        for pair in range(uint64(found.pairs.starts[index]), uint64(found.pairs.starts[index + 1])):
            point, term = uint32(found.pairs.points[pair]), found.terms[pair]
            if term.sigma != last:
                last, base = term.sigma, shared + patch.kind.codimension * math.log(term.sigma)
            gains[pair] = REPEAT - base - term.misfit
            if margin - each - term.misfit > most[point]:
                most[point], clutter[point] = margin - each - term.misfit, base + margin + waived * each
    for pair in range(len(gains)):
        gains[pair] += clutter[uint32(found.pairs.points[pair])]
    return gains
