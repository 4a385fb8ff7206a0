"""Proposes patches, generously: from the neighbourhoods of every scale, and from earlier proposals.

A proposal marks its points, which steers the later seeds. It takes none for good: proposals overlap when they compete.
"""

import math
from typing import Any, NamedTuple

from mmlvision.arrays import Indices, Records
from mmlvision.casts import int64, uint32, uint64
from mmlvision.compiling import inlined, lean, part
from mmlvision.fitting.grow import PART, RIVAL, SAME, SETTLED, Seed, fitted_count, grow
from mmlvision.fitting.neighbours import NEIGHBOURS, WIDE_NODES, Search, around_node, beyond, within
from mmlvision.fitting.patches import FREE, Patch, mean_radius, patch_at
from mmlvision.fitting.prices import LENIENT
from mmlvision.fitting.scene import SIMILAR, Scene, Work, apply, mean_square, thin_out
from mmlvision.fitting.tree import list_around
from mmlvision.fitting.trials import PROMISING, best_trial, is_quick
from mmlvision.options import Interval

OVERLAP = 16.0  # times the points: when surfaces of so many members are proposed, they give no more seeds
GENERATIONS = 6  # of proposals from proposals, at most
CHALLENGES = 3  # searches of a proposal's own points for a thinner shape, each among a third as many as the last


class Plan(NamedTuple):
    """What one pass of `propose` seeks in the tree's nodes."""

    kinds: int  # a bit for each row of the kinds
    radii: Interval  # the range for a trial


class Pass(NamedTuple):
    scene: Scene
    work: Work
    search: Search
    kinds: Records
    plan: Plan


@inlined
def has_right(scene: Scene, work: Work, patch: Patch, point: int) -> bool:
    """Whether a proposal may mark a member as its own: it must be thinner than the rival that holds it, or greater."""
    if scene.owners[point] == FREE:
        return True
    rival: Any = scene.holders[scene.owners[point]]
    sigma, theirs = work.noises[point], scene.noises[point]
    better = sigma < SIMILAR * theirs or patch.state.sigma < SIMILAR * rival.sigma
    return theirs >= SIMILAR**2 * sigma and (better or rival.mass < SIMILAR * patch.state.mass)


@part
def list_held(scene: Scene, patch: Patch, index: int, rows: Indices) -> int:
    """Lists the points that a patch holds, and returns their number."""
    count = 0
    for entry in range(list_around(scene.tree.nodes, patch.centroid, 2 * patch.state.reach, int64(1), rows)):
        rows[uint64(count)] = point = rows[entry]
        count += scene.owners[uint32(point)] == index
    return count


@part
def recast(scene: Scene, work: Work, earlier: Patch, patch: Patch, size: int) -> int:
    """Makes the band the members of another kind: a simpler if it does about as well, a richer if clearly better."""
    members = work.members[
        : thin_out(work.band[:size], max(NEIGHBOURS // 2 * patch.kind.axes**2, 4 * patch.kind.sample), work.members)
    ]
    apply(patch.kind.start, scene, members, patch.shape, work.scratch)
    ratio = (
        mean_square(scene, work, earlier.kind, earlier.shape, members) + scene.least_noise**2
    )  # or rounding would decide
    ratio /= mean_square(scene, work, patch.kind, patch.shape, members) + scene.least_noise**2
    simpler = patch.state.kind < earlier.state.kind
    if ratio > SIMILAR**2 if simpler else len(members) * math.log(ratio) > PROMISING:
        return thin_out(work.band[:size], size, work.members)
    return 0


@part
def seed_from(this: Pass, patch: Patch, source: int, attempt: int) -> Seed:
    """One of the seeds that an earlier proposal gives.

    The first attempts try it as other kinds. If it is an arc that few points do not fix, the next seek where it
    goes on. The last seek a thinner shape among its points, since it may straddle several.
    """
    (scene, work, search, kinds, plan), count = this, int64(0)
    earlier, challenge = patch_at(kinds, search.patches, source), attempt - len(kinds) - CHALLENGES
    state, kind = earlier.state, earlier.kind
    if attempt < len(kinds):
        wanted = attempt < state.kind or (attempt > state.kind and (state.white < 1 - SETTLED or kind.bends > 1))
    elif challenge < 0:
        wanted = (
            kind.sample > kind.fewest and kind.axes == 1 and state.high[0] - state.low[0] < 6 * mean_radius(earlier)
        )
    else:
        wanted = not scene.noise and (source >= search.settled or state.sigma >= search.noisy)
    wanted &= plan.kinds > 0 or attempt < state.kind  # the last pass only simplifies
    size = list_held(scene, earlier, source, work.band) if wanted and state.generation < GENERATIONS else 0
    patch.state.generation = state.generation + 1
    if size > 2 * patch.kind.sample and attempt < len(kinds):
        count = recast(scene, work, earlier, patch, size)
    elif size > 2 * patch.kind.sample:
        if challenge >= 0:
            near = within(work, search, earlier, size, size // 3**challenge)
        else:
            near = beyond(scene, work, search, earlier, size, state.reach * (attempt - len(kinds) + 2))
        count = best_trial(scene, work, search, patch, near, plan.radii)
    return Seed(count, float(count) if challenge >= 0 else state.mass, source, PART if challenge >= 0 else RIVAL)


@part
def is_bent(this: Pass, patch: Patch) -> bool:
    """Whether a patch bends enough to be of its kind, and not a warped flat."""
    (scene, work, search, kinds, _), least = this, patch.kind.least_bend
    if not least:
        return True
    members = work.band[: thin_out(work.members[: int(patch.state.mass)], fitted_count(patch) // 2, work.band)]
    apply(kinds[0]["start"], scene, members, search.trial, work.scratch)
    span = patch.state.size if is_quick(scene, patch.kind) else patch.state.spread  # a pipe bends the narrow way
    flat = mean_square(scene, work, kinds[0], search.trial, members)
    return flat - mean_square(scene, work, patch.kind, patch.shape, members) > (least * span) ** 2


@part
def offer(this: Pass, patch: Patch, seed: Seed, row: int) -> int:
    """Grows a seed into a proposal. Returns the number of points that it claims, or -1 if it is not worth proposing."""
    state, kind = patch.state, patch.kind
    least_share = LENIENT / 2 if kind.sample > kind.fewest else LENIENT  # an arc may yet be prolonged
    state.first_cell = state.stop_cell = this.search.patches.states[row - 1]["stop_cell"] if row else 0
    state.eligible = False
    if not (seed.members and state.first_cell < len(patch.cells) and grow(this.scene, this.work, patch, seed)):
        return -1
    if state.evidence <= least_share * state.price:
        return -1
    state.eligible = is_bent(this, patch)
    if seed.role == RIVAL and seed.source != FREE and state.eligible and kind.axes == 2:
        source: Any = this.scene.holders[seed.source]  # a richer kind that does no better could win only by chance
        as_good = state.mass > (1 - 3 * SETTLED) * source.mass and state.sigma < (1 + 2 * SETTLED) * source.sigma
        source.eligible *= not (as_good and source.kind > state.kind > 0 and not is_quick(this.scene, kind))
    if seed.role == SAME or not state.eligible:
        return 0
    members = this.work.members[: int(state.mass)]
    won = 0
    for entry in range(len(members)):
        won += has_right(this.scene, this.work, patch, uint32(members[entry]))
    if kind.axes == 2 and seed.source == FREE and won < SETTLED * state.mass:  # every node would give another copy
        return -1
    for entry in range(len(members)):
        point = uint32(members[entry])
        if has_right(this.scene, this.work, patch, point):
            this.scene.owners[point], this.scene.noises[point] = row, this.work.noises[point]
    return won


@part
def seed_at(this: Pass, patch: Patch, node: int) -> Seed:
    near = around_node(this.scene, this.work, this.search, node, patch.kind)
    count = best_trial(this.scene, this.work, this.search, patch, near, this.plan.radii)
    return Seed(count, count * near.stride, int64(FREE), int64(RIVAL))


@lean
def propose(this: Pass, source: int, found: int) -> int:
    """Adds proposals to the `found` that there are, and returns the number of all.

    Each proposal from `source` on gives its seeds in turn. When none is waiting, the next node of the tree does, the
    smallest first, for each kind of the plan. Before all that, a negative `source` has the settled patches regrown
    from the points that they hold: a step of HCI.
    """
    (scene, work, search, kinds, plan), attempt, visits, kind, flat = this, int64(0), 0, 0, True
    states: Any = search.patches.states
    node, parts = len(scene.tree.nodes) - 1 if plan.kinds else 0, 0
    budget = OVERLAP * len(scene.points) if kinds[0]["axes"] == 2 else math.inf
    while source < 0 or (found < len(states) and (source < found or node) and budget > -OVERLAP * len(scene.points)):
        row, seed = source + found if source < 0 else found, Seed(int64(0), 0.0, int64(FREE), int64(RIVAL))
        if source >= 0:
            states[row].kind = kind if source == found else attempt if attempt < len(kinds) else states[source].kind
        patch, states[row].generation = patch_at(kinds, search.patches, row), 0
        quick = is_quick(scene, patch.kind)
        if source < 0:
            count = list_held(scene, patch, row, work.members)
            seed = Seed(count, float(count), row, int64(SAME))
        elif source < found:
            seed = seed_from(this, patch, source, attempt) if budget > 0 else seed
        elif plan.kinds >> kind & 1 and (quick or flat or node < WIDE_NODES):  # where no facet shows, no solid will
            seed = seed_at(this, patch, node)
            flat = flat if kind else seed.members > 0
        claimed = offer(this, patch, seed, row) if seed.members or source < 0 else -1
        if source < 0:
            source += 1
        elif source == found:  # a node is visited again if its shape took many points away
            visits += claimed < scene.tree.nodes[node]["stop"] - scene.tree.nodes[node]["first"]
            if visits >= (4 if node < WIDE_NODES and quick and not search.first else 1):
                kind, visits = kind + 1, 0
                node, kind = (node, kind) if plan.kinds >> kind else (node - 1, 0)
        elif seed.role == PART and claimed > 2 * patch.kind.sample and parts < 2 * GENERATIONS:  # there may be more
            parts += 1
        else:
            last = attempt == len(kinds) + 2 * CHALLENGES - 1
            source, attempt, parts = source + last, int64(0) if last else attempt + 1, 0 if last else parts
        found += claimed >= 0 and seed.role != SAME
        budget -= patch.state.mass if claimed >= 0 and source >= 0 else 0.0
    return found
