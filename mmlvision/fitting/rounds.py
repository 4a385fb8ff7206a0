"""One round of proposing: makes room for it, and lets the patches that were kept bid for their points."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Flags, Records
from mmlvision.casts import int64, uint32
from mmlvision.compiling import as_step, kernel, part
from mmlvision.fitting.neighbours import NEIGHBOURS, Search
from mmlvision.fitting.patches import FLAT, FREE, Patches, usual_noise
from mmlvision.fitting.plan import Plan
from mmlvision.fitting.propose import Compiled, Pass, propose_from_nodes, propose_from_proposals, regrow_kept
from mmlvision.fitting.scene import Scene, Work, discount_of
from mmlvision.options import ANY_RADIUS
from mmlvision.sets.descent import copy_row

NOISY = 1.4  # a patch with this many times the usual noise has its points searched again
USUAL_NOISE = as_step(usual_noise)


class Round(NamedTuple):
    turn: int
    seed: int
    room: Patches  # of zeros
    plans: Records  # see `plan.PLAN`
    changed: Flags  # as in `Search`, and afterwards for the next round


@part
def plan_at(plans: Records, row: int) -> Plan:
    """Past the last, one that seeks nothing."""
    return Plan(plans[row].kinds, (plans[row].least, plans[row].most)) if row < len(plans) else Plan(0, ANY_RADIUS)


@kernel
def propose_round(scene: Scene, work: Work, kinds: Records, kept: Patches, this: Round, compiled: Compiled) -> Flags:
    """Fills the room with the kept patches and then new ones. Returns which of them all may be chosen."""
    (n, d), settled, patches = scene.points.shape, len(kept.states), this.room
    owners, discounts, axes = np.empty(n, np.int32), np.empty(settled + 1), kinds[FLAT]["axes"]
    for index in range(settled):
        patches.states[index], discounts[index + 1] = kept.states[index], discount_of(kept.states[index].mass, axes)
        copy_row(kept.shapes[index], patches.shapes[index])
        copy_row(kept.centroids[index], patches.centroids[index])
    discounts[FREE + 1] = np.inf
    for point in range(n):
        owners[point], work.tried[point] = scene.owners[point], 0
        work.bids[point] = (scene.noises[point] + TINY) * discounts[uint32(owners[point] + 1)]
    random, near = np.empty(1, np.uint64), np.empty(max(NEIGHBOURS, 8 * (d + 1)), np.int32)
    random[0], noisy = this.seed + this.turn, NOISY * USUAL_NOISE(kept.states) or np.inf
    search = Search(patches, settled, not this.turn, this.changed, noisy, near, np.zeros(kept.shapes.shape[1]), random)
    first = Pass(scene, work, search, kinds, plan_at(this.plans, int64(0)), compiled)
    regrow_kept(first)
    found = propose_from_proposals(first, int64(0), settled)
    for row in range(len(this.plans)):
        found = propose_from_nodes(Pass(scene, work, search, kinds, plan_at(this.plans, row), compiled), found)
    for point in range(n):
        this.changed[point] = scene.owners[point] != owners[point]
    eligible = np.empty(found, np.bool_)
    for index in range(found):
        eligible[index] = patches.states[index].eligible > 0
    return eligible
