"""The one cost of a point under a patch: for the selection, and for the labels."""

import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Flags, Floats, Records, Singles
from mmlvision.casts import float64, int64, uint32, uint64
from mmlvision.compiling import inlined, kernel, part
from mmlvision.fitting.bands import volume
from mmlvision.fitting.extent import overshoot, to_box
from mmlvision.fitting.patches import BAND, CORE, FREE, Patch, Patches, patch_at
from mmlvision.fitting.prices import roughness_price
from mmlvision.fitting.scene import Scene, Work, apply, fill_offsets
from mmlvision.fitting.tree import list_around, squared_distance
from mmlvision.lanes import WIDTH, Lanes, filled, first_lanes, store, where
from mmlvision.picking import keep, load_rest
from mmlvision.sets.line import UNIFORM_SPREAD
from mmlvision.sets.pairs import Pairs

EDGE_SPACINGS = 1.5  # a point pays a nat for lying this many mean spacings outside the box,
EDGE_SHARE = 0.003  # plus this share of its side: the tips of an outline hold few points
REPEAT = 0.6  # nats that a patch pays for each member that it expects and does not win, so that a copy gains nothing
GAP_NATS = 3.0  # and no more than this where the user's count says that there is no other shape


class Candidates(NamedTuple):
    """The points that may join each patch, and their terms."""

    pairs: Pairs
    misfits: Singles  # the nats that each pays for its distance from the patch's own points, and its place
    costs: Singles  # -ln share + ln extent + the noise's terms, on its distance from the ideal shape
    sigmas: Singles  # the patch's white noise there


@part
def list_band(scene: Scene, work: Work, patch: Patch, cell: Any, width: float, margin: float) -> int:
    """Fills the band with a cell's points within a width of its patch, and their places. Returns their number."""
    node, reach, size = scene.tree.nodes[cell.node], patch.state.reach * (1.5 + 2 * margin) + width, int64(0)
    rows, mean, whole = work.rows[node["first"] : node["stop"]], cell.mean, not cell.node
    if whole:
        rows = work.band[: list_around(scene.tree.nodes, patch.centroid, reach, int64(1), work.band)]
    fill_offsets(scene, work, patch, rows)
    for index in range(len(rows)):
        offset = work.offsets[0, index]
        work.band[uint64(size)], work.offsets[0, uint64(size)] = rows[index], offset
        size += abs(offset - mean) < width
    for index in range(size * whole):
        if squared_distance(scene.points, uint32(work.band[index]), patch.centroid) > reach**2:
            work.offsets[0, index] = np.nan
    if size:
        apply(patch.kind.places, scene, work.band[:size], patch.shape, work.places)
        to_box(patch, work.places, size)
    return size


@inlined
def outside_box(state: Any, places: Floats, first: int) -> tuple[Lanes, Lanes]:
    """How far sixteen places lie outside a patch's box, in lengths of that side; and the tolls of its joins."""
    beyond = tolls = filled(0)
    for axis in range(2):
        place, low, high = load_rest(places[axis], first), state.low[axis], state.high[axis]
        own = overshoot(place, low, high)
        beyond, tolls = where(own > beyond, own, beyond), tolls + state.low_toll[axis] * (place < low)
        tolls += state.high_toll[axis] * (place > high)
    return beyond, tolls


@part
def add_cell(scene: Scene, work: Work, patch: Patch, cell: Any, found: Candidates, count: int) -> int:
    """Adds the points of a cell that may join its patch to the `count` that there are, as far as there is room.

    Returns the number of all.
    """
    state, off = patch.state, patch.kind.codimension
    variance, sigma = cell.sigma**2 + (1 - state.white) * state.sigma**2, cell.sigma if cell.node else state.sigma
    softness, core = EDGE_SPACINGS / state.mass + EDGE_SHARE + state.tail / 4, (math.sqrt(off) + CORE) * sigma
    width = min(max(BAND * core, state.rim), 2 * BAND * core) if cell.node else BAND * core
    margin = np.inf if state.boundless else min(BAND * GAP_NATS * softness, 1.0)
    size = list_band(scene, work, patch, cell, width, margin)
    if not size:
        return count
    tail, rim = math.log(2 * volume(BAND, off) / (state.tail + TINY)), state.rim if cell.node else np.inf
    base = off / 2 * math.log(variance) - state.density * (patch.kind.axes == 1)
    for first in range(0, size, WIDTH):
        offset, (beyond, tolls) = load_rest(work.offsets[0], first), outside_box(state, work.places, first)
        edge, sureness = beyond * (1 / softness), filled(1)
        if state.boundless:  # far from its members, the shape itself is less sure
            widening = 1 + UNIFORM_SPREAD / state.mass * (beyond + 0.5) * (beyond + 0.5)
            sureness, edge = (
                where(edge > GAP_NATS, 1 / widening, 1),
                where(edge > GAP_NATS, GAP_NATS + math.log(widening) / 2, edge),
            )
        own, ideal = (offset - cell.mean) * (1 / sigma), offset * (1 / math.sqrt(variance))
        own, ideal, edge = own * own * sureness / 2, ideal * ideal * sureness / 2, edge + tolls + cell.absence
        most, slot = where(abs(offset - cell.mean) < rim, tail, np.inf), uint64(min(count, len(found.costs) - WIDTH))
        near = first_lanes(size - first) & (margin >= beyond) & (own >= 0)
        keep(near, where(own < most, own, most) + edge, found.misfits, slot)
        keep(near, where(ideal < most, ideal, most) + edge + base, found.costs, slot)
        store(found.sigmas, slot, cell.sigma)
        count += keep(near, load_rest(work.band, first), found.pairs.points, slot)
    return count


@kernel
def list_candidates(scene: Scene, work: Work, kinds: Records, patches: Patches, room: int) -> Candidates:
    """As many pairs as there is room for. The last start is the number of all."""
    starts, terms = np.empty(len(patches.states) + 1, np.int64), np.empty((3, room + WIDTH), np.float32)
    found = Candidates(Pairs(starts, np.empty(room + WIDTH, np.int32)), terms[0], terms[1], terms[2])
    starts[0] = count = int64(0)
    for index in range(len(patches.states)):
        patch = patch_at(kinds, patches, index)
        for cell in range(patch.state.first_cell, patch.state.stop_cell):
            count = add_cell(scene, work, patch, patches.cells[cell], found, count)
        starts[index + 1] = count
    return Candidates(Pairs(starts, found.pairs.points[:count]), terms[0][:count], terms[1][:count], terms[2][:count])


def candidates(scene: Scene, work: Work, kinds: Records, patches: Patches) -> Candidates:
    room = 4 * len(scene.points)
    found = list_candidates(scene, work, kinds, patches, room)
    needed = found.pairs.starts.item(-1)
    return found if needed <= room else list_candidates(scene, work, kinds, patches, needed)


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
            point, cost, misfit = uint32(found.pairs.points[pair]), found.costs[pair], found.misfits[pair]
            if cost < least[point]:
                least[point], clutter[point] = cost, cost + states[index].limit - misfit
                scene.owners[point] = place if misfit < states[index].limit else FREE
                scene.noises[point] = found.sigmas[pair] if kinds[states[index].kind].axes == 2 else states[index].sigma
        place += kept[index]
    return clutter


@kernel
def selection_gains(
    points: int, found: Candidates, kinds: Records, patches: Patches, waived: float
) -> tuple[Floats, Floats]:
    """What each pair saves against the clutter, and REPEAT more; and the prices. A patch alone then saves its evidence.

    Rivals for a point differ by their offsets and their shares of the points there, and not by their extents: those
    would pay for cutting up any shape whose density varies. A point's clutter is that round the patch under which it
    saves most, after its share of the price. It is dearer by the share of that price that is `waived`, which so helps
    a patch against the clutter, but not against a rival.
    """
    gains, most, clutter = np.empty(len(found.costs)), np.empty(points), np.empty(points)
    prices = np.empty(len(patches.states))
    for point in range(len(most)):
        most[point] = -np.inf
    for index in range(len(patches.states)):
        patch, last, base = patch_at(kinds, patches, index), 0.0, 0.0
        state, margin = patch.state, patch.state.evidence / patch.state.mass + patch.state.usual
        each, prices[index] = state.price / state.mass, state.price + state.mass * REPEAT
        shared = math.log1p((BAND - 1) * state.strays / state.mass) + roughness_price(patch) / state.mass
        for pair in range(uint64(found.pairs.starts[index]), uint64(found.pairs.starts[index + 1])):
            point, sigma, misfit = uint32(found.pairs.points[pair]), float64(found.sigmas[pair]), found.misfits[pair]
            if sigma != last:
                last, base = sigma, shared + patch.kind.codimension * math.log(sigma)
            gains[pair] = REPEAT - base - misfit
            if margin - each - misfit > most[point]:
                most[point], clutter[point] = margin - each - misfit, base + margin + waived * each
    for pair in range(len(gains)):
        gains[pair] += clutter[uint32(found.pairs.points[pair])]
    return gains, prices
