"""How far a surface goes, and what it saves: cell by cell, where a cell is a node of the tree.

A surface spreads from its members to the cells that touch theirs, and goes on from those that support it. Boxes
touch across empty space, so a shadow or the gap between two scan lines parts nothing. In each cell the surface has a
noise and a mean offset of its own, close to its neighbours': so it may be rough, and noisier at one end.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Indices
from mmlvision.casts import int64, uint32, uint64
from mmlvision.compiling import inlined, part
from mmlvision.fitting.extent import frame, trim
from mmlvision.fitting.instruments.rounding import FINEST
from mmlvision.fitting.patches import BAND, CORE, FEW_POINTS, FREE, Patch, variance_within
from mmlvision.fitting.prices import ROUGH_NOISE, STRETCH, price_of, weigh_flanks
from mmlvision.fitting.scene import VOTES, Rights, Scene, Work, apply, fill_offsets, one_of
from mmlvision.fitting.tree import node_above
from mmlvision.lanes import WIDTH as LANES
from mmlvision.lanes import Lanes, count_of, equal, filled, first_lanes, rows_from, total, where
from mmlvision.picking import keep, load_rest

WIDTH = 1 + CORE  # sigmas: the core of a surface
MEMBERS = 3.0  # sigmas within which a point is a member
MEMBERS_VARIANCE = variance_within(MEMBERS)
SPAN = 7.5  # sigmas: a smaller cell does not show whether its points lie on a surface
TRUST = 64.0  # points of its own that a cell needs to move its noise halfway from its neighbours'
THICKER = 1.3  # points that scatter about a surface by more than this times their own plane's rms cross it
CELL_NATS = 2.0  # that state one more cell of an extent: there are some e^2k connected sets of k cells
SPREAD = 8  # times as many cells as its members lie in: how far a surface spreads before it is refitted
SLIVER = 0.01  # the weight of a cell that holds a few members, but does not support the surface


class Terms(NamedTuple):
    """What holds for all the cells of one step of growth."""

    rights: Rights
    floor: float  # the least noise
    usual: float  # the white noise so far
    young: bool  # whether that is still a guess from few points, which is usually too low


class Sifted(NamedTuple):
    free: int  # the number of a cell's free points
    mean: float  # the offset of those that are near the surface
    freedom: float  # the share of that which they decide, and not the neighbours


class Block(NamedTuple):
    """Sixteen of a cell's points."""

    offsets: Lanes
    free: Lanes
    usable: Lanes
    near: Lanes  # to where the surface is expected


class Counts(NamedTuple):
    """Of a cell's points."""

    members: int
    free: int  # those of them that no other patch holds
    taken: int  # on the surface, but held better by another
    beside: int  # open to it, in flanks that are together as wide as its core
    squares: float  # of the members' distances


@part
def levels_up(scene: Scene, work: Work, members: Indices) -> int:
    """How far above the leaves the cells lie: nearly all of them must be wide beside the noise."""
    up = int64(0)
    while len(scene.tree.nodes) >> up > 2:
        narrow = 0
        for vote in range(VOTES):
            point = one_of(members, vote, VOTES)
            node = node_above(scene.tree, point, up)
            narrow += node["size"] < SPAN * work.noises[point] or node["first_link"] == node["stop_link"]
        if 4 * narrow < VOTES:
            break
        up += 1
    return up


@inlined
def expected(scene: Scene, work: Work, index: int) -> tuple[float, float, float]:
    """A cell's mean offset and variance as its members and those of its neighbours tell them, and their number."""
    node: Any = scene.tree.nodes[index]
    own: Any = work.visits[index]
    count, offsets, variances = own.count + TINY, own.offsets, own.variances
    for link in range(uint64(node.first_link), uint64(node.stop_link)):
        other: Any = work.visits[uint32(scene.tree.links[link])]
        count, offsets, variances = count + other.count, offsets + other.offsets, variances + other.variances
    return (offsets + STRETCH * own.offsets) / (count + STRETCH * own.count), variances / count, count


@inlined
def block_at(scene: Scene, work: Work, rows: range, rights: Rights, prior: tuple[float, float], first: int) -> Block:
    """Those from the `first` on, of a cell's `rows` whose offsets are filled in."""
    (mean, sigma), live, at = prior, first_lanes(rows.stop - first), slice(first, rows.stop)
    offsets, owners = load_rest(work.offsets[0], first - rows.start), load_rest(scene.owners[at], 0)
    own = equal(owners, rights.owner)
    usable = own | (sigma * rights.discount < load_rest(work.bids[at], 0))
    return Block(
        offsets, live & (own | equal(owners, FREE)), usable, live & (abs(offsets - mean) < 2 * BAND * WIDTH * sigma)
    )


@inlined
def sift(scene: Scene, work: Work, rows: range, rights: Rights, prior: tuple[float, float]) -> Sifted:
    """Finds where a cell's usable points lie, if that is near where the surface is expected."""
    (mean, sigma), shifts, free, weight = prior, filled(0), 0, 2.0  # the neighbours count as two points
    for first in range(rows.start, rows.stop, LANES):
        block = block_at(scene, work, rows, rights, prior, first)
        held = block.near & block.usable & (abs(block.offsets - mean) < (MEMBERS + 1) * sigma)
        shifts, weight, free = (
            shifts + where(held, block.offsets - mean, 0),
            weight + count_of(held),
            free + count_of(block.free),
        )
    return Sifted(free, mean + total(shifts) / weight, 1 - 2 / weight)


@inlined
def list_members(
    scene: Scene, work: Work, rows: range, rights: Rights, prior: tuple[float, float], mean: float
) -> Counts:
    """Adds a cell's members to the list, and its flanks to the tally."""
    sigma, squares = prior[1], filled(0)
    inside = free_inside = taken = beside = int64(0)
    tally: Any = work.tally[0]
    for first in range(rows.start, rows.stop, LANES):
        offsets, free, usable, near = block_at(scene, work, rows, rights, prior, first)
        distance, noises = (
            where(near, abs(offsets - mean) * (1 / sigma), np.inf),
            load_rest(scene.noises[: rows.stop], first),
        )
        on, in_band = distance < MEMBERS, distance < BAND * WIDTH
        inside += keep(on & usable, rows_from(first, rows.stop), work.members, tally.members + inside)
        squares += where(on & usable, distance * distance, 0)
        free_inside, taken = free_inside + count_of(on & free), taken + count_of(on & ~usable)
        beside += count_of(usable & ~on & (distance < 2 * MEMBERS))
        tally.hosts += count_of((distance < CORE * MEMBERS) & ~usable & (MEMBERS * noises < sigma))
        loose = free | (noises > MEMBERS * sigma)  # a far thicker patch may hold the surface's rim
        tally.near += count_of(loose & in_band & (distance > CORE * WIDTH))
        far = near & free & ~in_band
        tally.far, tally.above = tally.far + count_of(far), tally.above + count_of(far & (offsets > mean))
    return Counts(inside, free_inside, taken, beside, total(squares) * sigma**2)


@inlined
def judge(scene: Scene, work: Work, patch: Patch, cell: Any, terms: Terms) -> None:
    """Fits a cell to its points. If they support the surface, it lists its members and adds to the tally.

    They do if it saves a nat to say that half of them lie on it: of them all, or of the free ones. Among those, a
    point that another patch holds better counts against the surface only where it lies on it. As many members as there
    are points beside them are put down to chance, or a plane that cuts a slope would thicken into a slab.
    """
    node: Any = scene.tree.nodes[cell.node]
    visit: Any = work.visits[cell.node]
    tally: Any = work.tally[0]
    fill_offsets(scene, work, patch, work.rows[node.first : node.stop])
    size, near, reach = node.stop - node.first, 0, max(BAND * WIDTH * patch.state.sigma, node.size)
    for first in range(0, size, LANES):
        near += count_of((abs(load_rest(work.offsets[0], first)) < reach) & first_lanes(size - first))
    if not (near or visit.count):
        cell.node = 0
        return
    prior, variance, known = expected(scene, work, cell.node)
    sigma, rows = math.sqrt(variance), range(int64(node.first), int64(node.stop))
    sifted = sift(scene, work, rows, terms.rights, (prior, sigma))
    most = 0.0 if scene.noise else ROUGH_NOISE * min(sigma, terms.usual, 2 * scene.scan_noise or np.inf)
    mean = min(max(sifted.mean, -most), most)
    inside, free_inside, taken, beside, squares = list_members(scene, work, rows, terms.rights, (prior, sigma), mean)
    beside *= terms.young or patch.state.mass > 2 * FEW_POINTS  # in a patch that stays this small, they may be its tail
    chance = min(WIDTH * sigma / node.size + FINEST, 0.5)  # that any point of the cell lies in the core
    each, free = math.log1p(1 / chance) * (1 - beside / inside) if inside >= 3 else 0.0, sifted.free + taken
    saved, freely = inside * each - size * math.log(2), free_inside * each - free * math.log(2)
    supported = max(saved, freely) > 1
    cell.mean, cell.sigma, cell.absence = prior, sigma, math.log((size + 0.5) / (inside + 0.5))
    visit.count = inside if supported else SLIVER * (inside > 0 and known >= 1)  # a sliver may lead on to more
    if supported:
        own, widest = inside - beside, max(min(THICKER * node.thickness, 2 * terms.usual), terms.usual)
        squares = max(squares - beside * variance * MEMBERS**2 / 3, own * variance / 2 * (beside > 0))
        squares = min(squares, own * widest**2) / MEMBERS_VARIANCE
        sigma = math.sqrt((TRUST * variance + squares) / (TRUST + own - sifted.freedom))
        cell.mean, cell.sigma = mean, scene.noise or max(sigma, terms.floor)
        for index in range(tally.members, tally.members + inside):
            work.noises[uint32(work.members[index])] = cell.sigma
        on, off = (inside, size - inside) if saved > freely else (free_inside, free - free_inside)
        tally.evidence += on * math.log(on / (on + off) / chance) - CELL_NATS
        tally.evidence += off * math.log(off / (on + off) / (1 - chance)) if off else 0.0
        tally.members, tally.cells = tally.members + inside, tally.cells + 1
        tally.misfit, tally.weight = tally.misfit + squares / cell.sigma**2, tally.weight + own - sifted.freedom
        tally.roughness += inside * (mean / cell.sigma) ** 2 - sifted.freedom
        tally.noise, tally.absence = tally.noise + inside * math.log(cell.sigma), tally.absence + inside * cell.absence
        tally.density += inside * math.log(inside / (5 * node.size**2))  # that is a square's area
    visit.offsets, visit.variances = visit.count * cell.mean, visit.count * cell.sigma**2


@inlined
def enqueue(work: Work, node: int, queued: int) -> int:
    visit: Any = work.visits[uint32(node)]
    work.queue[uint64(queued)], queued, visit.queued = node, queued + 1 - visit.queued, 1
    return queued


@part
def flood(scene: Scene, work: Work, patch: Patch, count: int, terms: Terms) -> int:
    """Spreads a surface from the listed members over more cells. Returns the number of its members.

    Its cells may become one level coarser than its seed's, but no more: on a ball, a plane would end as a slab.
    """
    state, members, queued = patch.state, work.members[:count], int64(0)
    tally: Any = work.tally[0]
    up = min(levels_up(scene, work, members), state.coarsest)
    if state.first_cell + (len(scene.tree.nodes) >> up) > len(patch.cells):
        return 0
    apply(patch.kind.offsets, scene, members, patch.shape, work.offsets)
    for index in range(count):
        node = int64(scene.tree.leaves[uint32(members[index])] >> up)
        visit: Any = work.visits[uint32(node)]
        queued, visit.count = enqueue(work, node, queued), visit.count + 1
        visit.offsets += work.offsets[0, index]
        visit.variances += work.noises[uint32(members[index])] ** 2
    tally.members = tally.cells = tally.near = tally.far = tally.above = tally.hosts = 0
    tally.evidence = tally.roughness = tally.noise = tally.absence = tally.density = tally.misfit = tally.weight = 0.0
    head, budget, state.stop_cell, state.coarsest = 0, SPREAD * queued, state.first_cell, min(state.coarsest, up + 1)
    while head < queued:
        cell: Any = patch.cells[state.stop_cell]
        cell.node = node = int64(work.queue[head])
        judge(scene, work, patch, cell, terms)
        head, state.stop_cell = head + 1, state.stop_cell + (cell.node > 0)
        if work.visits[node]["count"] and tally.cells <= budget:
            for link in range(scene.tree.nodes[node]["first_link"], scene.tree.nodes[node]["stop_link"]):
                queued = enqueue(work, int64(scene.tree.links[link]), queued)
    for index in range(queued):
        visit = work.visits[work.queue[index]]
        visit.queued, visit.count, visit.offsets, visit.variances = 0, 0.0, 0.0, 0.0
    mass = int64(tally.members) * (2 * tally.hosts <= tally.members)  # or it is a slab through the rims of those
    if mass:
        state.mass, state.strays, state.evidence = mass, min(tally.far / BAND, mass / 4), tally.evidence
        state.white = 1 / (1 + max(tally.roughness, 0.0) / mass)
        scale = 1.0 if scene.noise or not terms.young else math.sqrt(max(tally.misfit / tally.weight, 1.0))
        for index in range(mass):
            work.noises[uint32(work.members[index])] *= scale
        for index in range(state.first_cell, state.stop_cell):
            patch.cells[index]["sigma"] *= scale
        state.sigma = scale * math.exp(tally.noise / mass) / math.sqrt(state.white)
        state.usual, state.density = 0.5 + tally.absence / mass, tally.density / mass
        sparser = 2.0 * min(tally.above, tally.far - tally.above)
        weigh_flanks(patch, float(tally.near), (float(tally.far), sparser), 2 * BAND, int64(1))
        state.limit += tally.absence / mass / (1 + tally.far)  # without clutter, a sparse face keeps its last points
    return mass


@part
def appraise_surface(scene: Scene, work: Work, patch: Patch, count: int) -> None:
    """Sets a surface's price, and its box, without the strays that lie on its continuation."""
    frame(scene, work, patch, work.members[:count])
    for index in range(count):
        work.offsets[0, index] = 0.0
    for axis in range(2 if patch.state.strays >= 1 or patch.kind.bends else 0):
        count = trim(work, patch, count, axis, 0.0)
    patch.state.price = price_of(patch, patch.state.mass)
