"""Proposes patches, generously: from the neighbourhoods of every scale, and from earlier proposals.

A proposal marks its points, which steers the later seeds. It takes none for good: proposals overlap when they compete.
"""

import math
from typing import Any, NamedTuple

from mmlvision.arrays import Records
from mmlvision.casts import flag, int64, uint32, uint64
from mmlvision.compiling import lean, part
from mmlvision.fitting.clutter import LENIENT
from mmlvision.fitting.extent import SUPPORTED, bin_of, box_of, gather, list_near, open_borders
from mmlvision.fitting.grow import Seed, fitted_count, grow
from mmlvision.fitting.neighbours import NEIGHBOURS, WIDE_NODES, Search, around_node, beyond, within
from mmlvision.fitting.patches import CORE, FREE, Patch, core_width, mean_radius, patch_at
from mmlvision.fitting.scene import SIMILAR, Scene, Work, apply, mean_square, thin_out
from mmlvision.fitting.trials import PROMISING, best_trial
from mmlvision.options import Interval

CHALLENGES = 3  # searches of a proposal's own points for a thinner shape, each among a third as many as the last


class Plan(NamedTuple):
    """What one pass of `propose` seeks."""

    kind: int  # a row of the kinds
    sought: bool  # a mere rival starts only from the earlier proposals
    radii: Interval  # the range for a trial
    flattest: float  # spreads: the greatest radius of a proposal


class Pass(NamedTuple):
    scene: Scene
    work: Work
    search: Search
    kinds: Records
    plan: Plan


@part
def claim_points(scene: Scene, work: Work, patch: Patch, index: int) -> int:
    """Marks the points near a proposal as its own, unless a rival has the better right. Returns their number."""
    state, box, count = patch.state, box_of(patch), 0
    for entry in range(gather(scene, work, patch, CORE * core_width(patch), 0.0)):
        point = uint32(work.band[entry])
        if scene.owners[point] != FREE:
            rival: Any = scene.holders[scene.owners[point]]
            thinner, smaller = rival.sigma < SIMILAR**2 * state.sigma, rival.mass < SIMILAR * state.mass
            if not (state.sigma < SIMILAR * rival.sigma or (smaller and not thinner)):
                continue
        if state.mask[bin_of(box, work.places, entry)] == SUPPORTED:
            scene.owners[point], count = index, count + 1
    return count


@part
def list_claimed(scene: Scene, work: Work, earlier: Patch, index: int) -> int:
    """Fills the band with some of the points that a proposal still holds. Returns their number."""
    count, earlier.state.stride = 0, int(earlier.state.mass) // (4 * fitted_count(earlier)) + 1
    for entry in range(list_near(scene, work, earlier, core_width(earlier), 0.0)):
        work.band[uint64(count)] = point = work.band[entry]
        count += scene.owners[uint32(point)] == index
    earlier.state.stride = 1
    return count


@part
def recast(scene: Scene, work: Work, earlier: Patch, patch: Patch, size: int) -> int:
    """Makes the band the members of another kind: a simpler if it does about as well, a richer if clearly better."""
    members = work.members[: thin_out(work.band[:size], max(NEIGHBOURS // 2, 4 * patch.kind.sample), work.members)]
    apply(patch.kind.start, scene, members, patch.shape, work.scratch)
    floor = scene.least_noise**2  # on exact points, rounding must not decide
    ratio = (mean_square(scene, work, earlier, members) + floor) / (mean_square(scene, work, patch, members) + floor)
    if patch.state.kind < earlier.state.kind:
        return len(members) if ratio > SIMILAR**2 else 0
    return len(members) if len(members) * math.log(ratio) > PROMISING else 0


@part
def seed_from(this: Pass, patch: Patch, source: int, attempt: int) -> Seed:
    """One of the seeds that an earlier proposal gives.

    The first attempts seek a thinner shape among its points, since it may straddle several. The next try it as
    another kind or, if it is an arc that few points do not fix, seek where it goes on.
    """
    (scene, work, search, kinds, plan), count = this, int64(0)
    earlier, thinner = patch_at(kinds, search.patches, source), attempt < CHALLENGES
    state, same = earlier.state, earlier.state.kind == plan.kind
    if thinner:
        wanted = state.kind >= plan.kind and not scene.noise
    elif same:
        wanted = patch.kind.sample > patch.kind.fewest and state.high[0] - state.low[0] < 6 * mean_radius(earlier)
    else:
        wanted = attempt == CHALLENGES
    size = list_claimed(scene, work, earlier, source) if wanted else 0
    if size > 2 * patch.kind.sample and not (thinner or same):
        count = recast(scene, work, earlier, patch, size)
    elif size > 2 * patch.kind.sample:
        if thinner:
            near = within(work, search, earlier, size, size // 3**attempt)
        else:
            near = beyond(scene, work, search, earlier, size, state.reach * (attempt - 1))
        count = best_trial(scene, work, search, patch, near, plan.radii)
    return Seed(count, float(count) if thinner else state.mass, source, thinner)


@part
def offer(this: Pass, patch: Patch, seed: Seed, row: int) -> int:
    """Grows a seed into a proposal. Returns the number of points that it claims, or -1 if it is not worth proposing."""
    state, kind = patch.state, patch.kind
    least_share = LENIENT / 2 if kind.sample > kind.fewest else LENIENT  # an arc may yet be prolonged
    if not (seed.members and grow(this.scene, this.work, patch, seed) and state.evidence > least_share * state.price):
        return -1
    state.eligible, state.stride = mean_radius(patch) < this.plan.flattest * state.spread, 1
    claimed = claim_points(this.scene, this.work, patch, row)
    open_borders(patch)
    return claimed


@lean
def propose(this: Pass, found: int) -> int:
    """Adds proposals of one kind to the `found` that there are, and returns the number of all.

    Each proposal gives its seeds in turn. When none is waiting, the next node of the tree does, the smallest first.
    """
    (scene, work, search, kinds, plan), source, attempt, visits = this, int64(0), int64(0), 0
    states: Any = search.patches.states
    node = len(scene.tree.radii) - 1 if plan.sought else 0
    while found < len(states) and (source < found or node):
        states[found].kind, states[found].boundless, states[found].rms = plan.kind, False, 0.0
        patch = patch_at(kinds, search.patches, found)
        if source < search.settled and states[source].sigma < search.noisy and patch.kind.sample == patch.kind.fewest:
            source += 1
            continue
        derived = source < found
        if derived:
            seed = seed_from(this, patch, source, attempt)
        else:
            near = around_node(scene, work, search, node, patch.kind)
            count = best_trial(scene, work, search, patch, near, plan.radii)
            seed = Seed(count, count * near.stride, int64(FREE), flag(False))
        claimed = offer(this, patch, seed, found)
        found += claimed >= 0
        if not derived:  # a node is visited again if its shape took many points away
            visits += claimed < scene.tree.stops[node] - scene.tree.firsts[node]
            if visits >= (4 if node < WIDE_NODES and patch.kind.axes == 1 and not search.first else 1):
                node, visits = node - 1, 0
        elif not (seed.thinner and claimed > 2 * patch.kind.sample):
            source, attempt = (source, attempt + 1) if attempt < 2 * CHALLENGES - 1 else (source + 1, int64(0))
    return found
