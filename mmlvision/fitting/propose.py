"""Proposes patches, generously: from the neighbourhoods of every scale, and from earlier proposals.

A proposal marks the points for which it bids least, which steers the later seeds. It takes none for good:
proposals overlap when they compete.
"""

import math
from typing import Any, NamedTuple

from mmlvision.arrays import Indices, Records
from mmlvision.casts import flag, int64, uint32, uint64
from mmlvision.compiling import part, template
from mmlvision.fitting.extent import to_box
from mmlvision.fitting.grow import HALF, HEIR, PART, RIVAL, SAME, SETTLED, THINNER, Mark, Seed, fitted_count, grow
from mmlvision.fitting.neighbours import (
    NEIGHBOURS,
    WIDE_NODES,
    Neighbourhood,
    Search,
    around_node,
    beyond,
    thickest,
    within,
)
from mmlvision.fitting.patches import BAND, FEW_POINTS, FLAT, FREE, Patch, core_width, is_segment, mean_radius, patch_at
from mmlvision.fitting.plan import Plan
from mmlvision.fitting.prices import INDEPENDENT, LENIENT, ROUGH_NOISE, STRETCH
from mmlvision.fitting.scene import SIMILAR, Scene, Work, apply, discount_of, mean_square, thin_out
from mmlvision.fitting.tree import list_around
from mmlvision.fitting.trials import PROMISING, best_trial, is_quick
from mmlvision.sets.descent import copy_row
from mmlvision.sets.line import UNIFORM_SPREAD

GENERATIONS = 6  # of proposals from proposals, at most
MOST_PARTS = 13  # thinner shapes that are sought among one proposal's points
BELT = 0.2  # a zone's rms distance from its plane, times its radius, over its squared size. A cap has 0.29 or more
BELT_FREEDOMS = 3  # a zone of a sphere must also state the plane that it lies in, as a bore or a chamfer need not
PROLONGINGS = 3  # searches beyond the ends of an arc, each farther out than the last


class Compiled(NamedTuple):
    """One is True and the other None, so that Numba leaves the code for those out."""

    curves: Mark
    surfaces: Mark


class Pass(NamedTuple):
    scene: Scene
    work: Work
    search: Search
    kinds: Records
    plan: Plan
    compiled: Compiled


@part
def list_held(scene: Scene, patch: Patch, index: int, rows: Indices) -> int:
    """Lists the points that a patch holds, and returns their number."""
    count = 0
    for entry in range(list_around(scene.tree.nodes, patch.centroid, 2 * patch.state.reach, int64(1), rows)):
        rows[uint64(count)] = point = rows[entry]
        count += scene.owners[uint32(point)] == index
    return count


@part
def clipped_square(scene: Scene, work: Work, patch: Patch, members: Indices, clip: float) -> float:
    """The members' mean squared offset, where none counts for more than `clip`, nor for less than rounding leaves."""
    apply(patch.kind.offsets, scene, members, patch.shape, work.offsets)
    total = 0.0
    for index in range(len(members)):
        total += clip**2 if abs(work.offsets[0, index]) > clip else work.offsets[0, index] ** 2
    return total / len(members) + scene.least_noise**2


@part
def recast(scene: Scene, work: Work, earlier: Patch, patch: Patch, size: int) -> tuple[int, bool]:
    """Makes the band the members of another kind: a simpler if it does about as well, a richer if clearly better.

    Returns their number, and whether the kind is simpler and hardly worse. The richer one's lead counts independent
    stretches, which are the fewer the more roughness it leaves.
    """
    most = max(NEIGHBOURS // 2 * patch.kind.axes**2, 4 * patch.kind.sample)
    members = work.members[: thin_out(work.band[:size], most, work.members)]
    apply(patch.kind.start, scene, members, patch.shape, work.scratch)
    members = work.members[: thin_out(work.band[:size], 4 * most, work.members)]
    clip = 2 * core_width(earlier)  # the members include strays that lie on the shape's continuation
    old, new = clipped_square(scene, work, earlier, members, clip), clipped_square(scene, work, patch, members, clip)
    simpler = patch.kind.freedoms < earlier.kind.freedoms + BELT_FREEDOMS * earlier.state.belt
    tied = max((old if simpler else new) / (old * earlier.state.white) - 1, 0.0)
    lead = min(len(members), most) / (1 + STRETCH * tied) * math.log(new / old if simpler else old / new)
    if old > SIMILAR**2 * new if simpler else lead > PROMISING:
        as_good = simpler and (lead < PROMISING or new < (1 + 4 * SETTLED) * old)
        return thin_out(work.band[:size], size, work.members), as_good
    return int64(0), flag(False)


@part
def one_side(scene: Scene, work: Work, earlier: Patch, patch: Patch, size: int) -> int:
    """Makes members of the band's points on one side of a surface, if it runs between two, as a tube's walls are.

    Returns their number. Half of a Gaussian is 0.6 times as thick as the whole, and one of two walls far thinner.
    """
    apply(earlier.kind.offsets, scene, work.band[:size], earlier.shape, work.offsets)
    count, total, squares = int64(0), 0.0, 0.0
    for index in range(size):
        offset, work.members[uint64(count)] = max(work.offsets[0, index], 0.0), work.band[index]
        count, total, squares = count + (offset > 0), total + offset, squares + offset * offset
    if not (count > FEW_POINTS * patch.kind.sample and total * total > (1 - THINNER[1] ** 2) * count * squares):
        return 0
    copy_row(earlier.shape, patch.shape)
    return count


@part
def half_of(scene: Scene, work: Work, arc: Patch, source: int, side: int) -> Seed:
    """Makes members of one half of an arc. Two twigs, or the sides of a corner, lie near a circle too.

    As lines, both halves must be proposed at once to outbid it. Those of a clearly bent arc have no chance.
    If a gap parts them they do not grow, lest each run on into the other.
    """
    state, count, middling = arc.state, int64(0), 0
    sagitta = (state.high[0] - state.low[0]) ** 2 / (32 * mean_radius(arc))  # of a half
    size = list_held(scene, arc, source, work.band) if sagitta < BAND * core_width(arc) else 0
    apply(arc.kind.places, scene, work.band[:size], arc.shape, work.places)
    to_box(arc, work.places, size)
    for index in range(size):
        work.members[uint64(count)] = work.band[index]
        place = (2 * work.places[0, index] - state.low[0] - state.high[0]) / (state.high[0] - state.low[0])
        count, middling = count + ((place > 0) == side), middling + (FEW_POINTS * abs(place) < 1)
    return Seed(count, float(count), source, int64(RIVAL if middling else HALF))


@part
def round_chord(this: Pass, patch: Patch, chord: Patch, size: int) -> int:
    """Makes members of the best shape round a weak segment, which may hide its arc's bend. Returns their number."""
    (scene, work, search, _, plan, _), reach = this, chord.state.reach
    listed = beyond(scene, work, search, chord, size, 2 * reach).size
    near = Neighbourhood(listed, 2 * reach, reach, 1.0, int64(0), flag(True))
    return best_trial(scene, work, search, patch, near, plan.radii)


@part
def as_other_kind(this: Pass, patch: Patch, earlier: Patch, source: int) -> Seed:
    """Tries a proposal as every simpler kind; and as a richer one if it is rough, or its bend may not show."""
    (scene, work, _, _, plan, _), state, count = this, earlier.state, int64(0)
    hidden = state.kind == FLAT if earlier.kind.axes == 1 else not is_quick(scene, patch.kind)
    doubtful = hidden or state.white < 1 - SETTLED or scene.noise > 0  # a known noise allows no roughness
    relevant = patch.kind.sought or state.kind >= patch.kind.plainer  # a mere rival of a pipe needs a pipe
    richer = patch.state.kind > state.kind and doubtful and relevant and plan.kinds > 0
    role = int64(RIVAL)
    size = list_held(scene, earlier, source, work.band) if patch.state.kind < state.kind or richer else 0
    chord = size > 2 * patch.kind.sample and is_segment(earlier) and state.evidence < 2 * state.price
    short = size < 3 * FEW_POINTS  # a fit to so few points may show a bend, but not where it leads
    if chord and short:
        count = round_chord(this, patch, earlier, size)
        size = 0 if count else list_held(scene, earlier, source, work.band)
    if size > 2 * patch.kind.sample:
        count, as_good = recast(scene, work, earlier, patch, size)
        role = HEIR if as_good else role
        flat = patch.kind.least_bend * mean_radius(patch) > scene.tree.nodes[1]["size"]  # even over all the cloud
        if count and richer and flat and not patch.kind.sought:
            return Seed(int64(0), 0.0, source, role)
        if chord and not (count or short):
            count = round_chord(this, patch, earlier, size)
    return Seed(count, state.mass, source, role)


@part
def prolonged(this: Pass, patch: Patch, arc: Patch, source: int, reaches: int) -> Seed:
    """Seeks where an arc that few points do not fix goes on, within some times its reach."""
    (scene, work, search, _, plan, _), state, count = this, arc.state, int64(0)
    wanted = arc.kind.sample > arc.kind.fewest and state.high[0] - state.low[0] < 6 * mean_radius(arc)
    size = list_held(scene, arc, source, work.band) if wanted and arc.kind.axes == 1 and plan.kinds else 0
    if size > 2 * patch.kind.sample:
        near = beyond(scene, work, search, arc, size, state.reach * reaches)
        count = best_trial(scene, work, search, patch, near, plan.radii)
    return Seed(count, state.mass, source, int64(RIVAL))


@part
def thinner_part(this: Pass, patch: Patch, earlier: Patch, source: int) -> Seed:
    """Seeks a thinner shape among the points of a new or a noisy proposal, since it may straddle several."""
    (scene, work, search, _, plan, _), count = this, int64(0)
    wanted = plan.kinds and not scene.noise and (source >= search.settled or earlier.state.sigma >= search.noisy)
    size = list_held(scene, earlier, source, work.band) if wanted else 0
    if size > 2 * patch.kind.sample:
        near = within(work, search, earlier, size)
        count = one_side(scene, work, earlier, patch, size) if earlier.kind.axes == 2 else 0
        count = count or best_trial(scene, work, search, patch, near, plan.radii)
    return Seed(count, float(count), source, int64(PART))


@part
def seed_from(this: Pass, patch: Patch, source: int, attempt: int) -> Seed:
    """The seeds of an earlier proposal, in turn: the other kinds, where it goes on, a thinner part, and its halves."""
    earlier, later = patch_at(this.kinds, this.search.patches, source), attempt - len(this.kinds)
    patch.state.generation = GENERATIONS if later > PROLONGINGS else earlier.state.generation + 1
    if later > PROLONGINGS:
        return half_of(this.scene, this.work, earlier, source, later - PROLONGINGS - 1)
    if earlier.state.generation >= GENERATIONS:
        return Seed(int64(0), 0.0, source, int64(RIVAL))
    if later < 0:
        return as_other_kind(this, patch, earlier, source)
    if later < PROLONGINGS:
        return prolonged(this, patch, earlier, source, later + 2)
    return thinner_part(this, patch, earlier, source)


@part
def squares_as(this: Pass, patch: Patch, row: int) -> tuple[float, float]:
    """The mean square of a patch's members about their best shape of another kind, and about its own."""
    scene, work, search, kinds, _, _ = this
    members = work.band[: thin_out(work.members[: int(patch.state.mass)], fitted_count(patch) // 2, work.band)]
    apply(kinds[row]["start"], scene, members, search.trial, work.scratch)
    other = mean_square(scene, work, kinds[row], search.trial, members)
    return other, mean_square(scene, work, patch.kind, patch.shape, members)


@part
def is_bent(this: Pass, patch: Patch) -> bool:
    """Whether a patch bends enough to be of its kind, and not a warped flat or a warped shape of the kind sought."""
    state, least = patch.state, patch.kind.least_bend
    if not least:
        return True
    # A pipe bends the narrow way. A depth camera bows a wall the long way, so that arc must be twice as wide.
    span = state.size if is_quick(this.scene, patch.kind) else max(state.spread, mean_radius(patch) / 6)
    flat, own = squares_as(this, patch, int64(0))
    rough = ROUGH_NOISE**2 * own * min(2 * INDEPENDENT / state.mass, 1.0)  # few points show no bend within roughness
    bent = flat - own > max((least * span) ** 2, rough * (patch.kind.axes == 2))
    if not (bent and patch.kind.plainer):
        return bent
    length = (state.high[1] - state.low[1]) / UNIFORM_SPREAD**0.5  # a cone or a torus leaves a pipe along its length
    return not squares_as(this, patch, patch.kind.plainer)[0] - own <= (least * length / 4) ** 2


@part
def is_belt(this: Pass, patch: Patch) -> bool:
    """Whether a sphere's points form a narrow zone, which does not show how it bends across, as a short bore would."""
    if not (patch.kind.bends == 2 and is_quick(this.scene, patch.kind)):
        return False
    return math.sqrt(squares_as(this, patch, int64(0))[0]) * mean_radius(patch) < BELT * patch.state.size**2


@part
def offer(this: Pass, patch: Patch, seed: Seed, row: int) -> int:
    """Grows a seed into a proposal. Returns the number of points that it claims, or -1 if it is not worth proposing."""
    state, kind = patch.state, patch.kind
    least_share = LENIENT / 2 if kind.sample > kind.fewest else LENIENT  # an arc may yet be prolonged
    state.first_cell = state.stop_cell = this.search.patches.states[row - 1]["stop_cell"] if row else 0
    state.eligible, state.evidence = False, 0.0  # if a settled patch fails to grow, it explains its points no more
    if not (
        seed.members
        and state.first_cell < len(patch.cells)
        and grow(this.scene, this.work, patch, seed, this.compiled.curves, this.compiled.surfaces)
    ):
        return -1
    state.belt = is_belt(this, patch)
    state.price *= 1 + state.belt * BELT_FREEDOMS / kind.freedoms
    if state.evidence <= least_share * state.price:
        return -1
    state.eligible = seed.role == SAME or is_bent(this, patch)
    if seed.role == HEIR and state.eligible and not is_quick(this.scene, kind):
        source: Any = this.scene.holders[seed.source]  # a richer kind that does no better could win only by chance
        source.eligible *= state.mass < (1 - 3 * SETTLED) * source.mass
    if seed.role == SAME or not state.eligible:
        return 0
    work, won = this.work, 0
    discount = (
        discount_of(state.mass, kind.axes) * max(2 * state.price / state.evidence, 1.0) ** 3
    )  # a weak one may be chance
    for entry in range(int(state.mass)):
        point = uint32(work.members[entry])
        won += discount * work.noises[point] < SIMILAR * work.bids[point]
    if kind.axes == 2 and seed.source == FREE and won < SETTLED * state.mass:  # every node would give another copy
        return -1
    for entry in range(int(state.mass)):
        point = uint32(work.members[entry])
        if discount * work.noises[point] < SIMILAR * work.bids[point]:
            this.scene.owners[point], this.scene.noises[point] = row, work.noises[point]
            work.bids[point] = discount * work.noises[point]
    return won


@template
def new_patch(this: Pass, row: int, kind: int) -> Patch:
    state: Any = this.search.patches.states[row]
    state.kind, state.generation = kind, 0
    return patch_at(this.kinds, this.search.patches, row)


@part
def regrow_kept(this: Pass) -> None:
    """The patches that the last round kept grow again from the points that they hold: a step of HCI."""
    for row in range(this.search.settled):
        patch = new_patch(this, row, this.search.patches.states[row]["kind"])
        count = list_held(this.scene, patch, row, this.work.members)
        offer(this, patch, Seed(count, float(count), row, int64(SAME)), row)


@part
def propose_from_proposals(this: Pass, source: int, found: int) -> int:
    """Each proposal from `source` on gives its seeds in turn, and so do the proposals that come of those.

    Returns the number of all, of which there were `found`.
    """
    states, kinds = this.search.patches.states, len(this.kinds)
    while source < found:
        whole = kinds + PROLONGINGS + 1  # the seeds after so many are the two halves of a kept arc, as flats
        arc = this.kinds[FLAT]["axes"] == 1 and source < this.search.settled and states[source]["kind"] != FLAT
        for attempt in range(whole + 2 * arc):
            for _ in range(MOST_PARTS):
                if found == len(states):
                    return found
                patch = new_patch(
                    this, found, attempt if attempt < kinds else states[source]["kind"] * (attempt < whole)
                )
                seed = seed_from(this, patch, source, attempt)
                claimed = offer(this, patch, seed, found) if seed.members else -1
                found += claimed >= 0
                if not (seed.role == PART and claimed > 2 * patch.kind.sample):  # or there may be more
                    break
        source += 1
    return found


@part
def propose_from_nodes(this: Pass, found: int) -> int:
    """Each node of the tree, the smallest first, gives a seed of each kind in the plan. Returns the number of all.

    A node is visited again if its shape took many points away.
    """
    (scene, work, search, kinds, plan, _), flat = this, True
    for node in range(len(scene.tree.nodes) - 1, 0, -1):
        first, stop = scene.tree.nodes[node]["first"], scene.tree.nodes[node]["stop"]
        for kind in range(len(kinds)):
            quick = is_quick(scene, kinds[kind])
            wanted = plan.kinds >> kind & 1 and (
                quick or flat or node < WIDE_NODES
            )  # where no facet shows, no solid will
            visits = (4 if node < WIDE_NODES and quick and not search.first else 1) if wanted else 0
            while visits and found < len(search.patches.states):
                patch, near = new_patch(this, found, kind), around_node(scene, work, search, node, kinds[kind])
                count = best_trial(scene, work, search, patch, near, plan.radii) if near.size else int64(0)
                slab = scene.owners[first] != FREE and scene.noises[first] > thickest(scene, node)  # it hides any facet
                flat = flat if kind else count > 0 or slab
                seed = Seed(count, count * near.stride, int64(FREE), int64(RIVAL))
                claimed = offer(this, patch, seed, found) if count else -1
                visits = visits - (claimed < stop - first) if near.size else 0
                found = propose_from_proposals(this, found, found + 1) if claimed >= 0 else found
    return found
