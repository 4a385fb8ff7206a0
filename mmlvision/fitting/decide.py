"""One selection chooses among all proposals, by the nats that their points save."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Flags, Floats
from mmlvision.fitting.candidates import assign, candidates, selection_gains
from mmlvision.fitting.grow import SETTLED, fit_free
from mmlvision.fitting.instruments.sweeps import are_sweeps
from mmlvision.fitting.merge import Wanted, have_patches, join_pieces
from mmlvision.fitting.patches import FEW_POINTS, FREE, Patches, joined, new_patches, usual_noise
from mmlvision.fitting.plan import NO_PLANS, Spec
from mmlvision.fitting.prices import FREEDOM_NATS, LENIENT
from mmlvision.fitting.propose import Compiled
from mmlvision.fitting.rounds import Round, propose_round
from mmlvision.fitting.scene import BINS, Scene, Work, new_work
from mmlvision.learning.selection import choose

RIM = 12.0  # times the usual noise: how far off a surface its rounded rim may lie


class Choice(NamedTuple):
    """The patches that were chosen for some points."""

    scene: Scene  # with each point's owner among them
    patches: Patches
    savings: Floats  # nats


def decide(scene: Scene, spec: Spec) -> Choice:
    """Proposes, selects, and refits the winners to the points that they win, for as long as that saves more."""
    work, kept = new_work(scene), new_patches(0, scene.points.shape[1], spec.width, 0)
    changed, total = np.ones(len(scene.points), bool), -np.inf
    for turn in range(spec.most_rounds):
        patches = proposals(scene, work, spec, kept, changed, turn)
        if turn >= spec.least_rounds - 1 and not changed.any():
            break
        kept = select(scene, work, spec, patches, 1 - LENIENT).patches
        before, total = total, (kept.states["evidence"] - kept.states["price"]).sum()
        if turn >= spec.least_rounds - 1 and (
            abs(total - before) < SETTLED / 3 * total or turn == spec.most_rounds - 1
        ):
            patches = proposals(scene, work, spec._replace(plans=NO_PLANS), kept, changed, turn)
            break
    if known := work.tally[0]["sweeps"]:
        patches = patches.take(~are_sweeps(work.sweeps[:known], patches))
    choice = select_last(scene, work, spec, patches)
    choice.patches.states["boundless"] = spec.is_sought(choice.patches) & (spec.n > 0)
    return choice


def fit_whole(scene: Scene, spec: Spec) -> Choice:
    """One shape for all the points, if they fix one."""
    scene.owners[:], work = FREE, new_work(scene)
    return select(scene, work, spec, fit_to_rest(scene, work, spec), 0.0, 1)


def proposals(scene: Scene, work: Work, spec: Spec, kept: Patches, changed: Flags, turn: int) -> Patches:
    """The patches that were kept, regrown from the points that they hold, and new ones. Flags the points of those.

    Without plans the new ones are only simpler kinds and the halves of arcs, and without rounds there are none.
    """
    settled, compiled = len(kept.states), Compiled(None, True) if spec.surfaces else Compiled(True, None)
    room = settled + (len(scene.points) // 4 + BINS if len(spec.plans) else 3 * settled * bool(spec.most_rounds))
    cells = room + BINS * (len(scene.tree.nodes) if spec.surfaces else 1)
    patches = new_patches(room, scene.points.shape[1], spec.width, cells)
    scene, this = scene._replace(holders=patches.states), Round(turn, spec.seed, patches, spec.plans, changed)
    eligible = propose_round(scene, work, spec.kinds, kept, this, compiled)
    if spec.surfaces and spec.most_rounds:
        return patches.take(eligible)
    # The points of its tail may spoil a refit, and nothing need replace a curve, or a surface in a revision.
    spoilt = ~eligible[:settled]
    if not spec.surfaces:  # nor need anything take up a stretch that a curve sheds, beyond a gap that it barely bridged
        spoilt |= patches.states["mass"][:settled] < (1 - SETTLED) * kept.states["mass"] - FEW_POINTS
    if not spoilt.any():
        return patches.take(eligible)
    return joined([patches.take(eligible), kept.take(spoilt & (kept.states["eligible"] > 0))])


def select(scene: Scene, work: Work, spec: Spec, patches: Patches, waived: float, quota: int | None = None) -> Choice:
    """Chooses among proposals, of whose prices a share is `waived`, and assigns the points.

    A patch also pays for each member that it expects, and has that back for each that it wins.
    """
    patches.states["rim"] = RIM * usual_noise(patches.states)
    found = candidates(scene, work, spec.kinds, patches)
    gains, prices = selection_gains(len(scene.points), found, spec.kinds, patches, waived)
    kept, savings = choose(found.pairs, gains, prices, quota, spec.is_sought(patches) if quota else None)
    assign(scene, found, spec.kinds, patches.states, kept)
    return Choice(scene, patches.take(kept), savings[kept])


def select_last(scene: Scene, work: Work, spec: Spec, patches: Patches) -> Choice:
    """If the user knows of more shapes than pay, the contest is held again with a quota, and a fit to what is left."""
    choice = select(scene, work, spec, patches, 0.0)
    if not (spec.n and (more := lacking(scene, spec, choice.patches))):
        return choice
    sought = spec.is_sought(choice.patches)
    if np.count_nonzero(scene.owners == FREE) > choice.patches.states["mass"][~sought].sum():  # not a line's strays
        patches = joined([patches, fit_to_rest(scene, work, spec)])
    return select(scene, work, spec, patches, 0.0, int(sought.sum()) + more)


def lacking(scene: Scene, spec: Spec, chosen: Patches) -> int:
    """By how many shapes the chosen patches fall short of the count, once their pieces are joined."""
    sought = spec.is_sought(chosen)
    if spec.min_length or (spec.n > 1 and np.count_nonzero(sought) > 1):
        groups, unions = join_pieces(scene, spec.kinds, chosen, Wanted(0, 0, False))
        sought = spec.is_sought(unions) & have_patches(groups) & ~spec.is_short(unions)
    return max(spec.n - int(np.count_nonzero(sought)), 0)


def fit_to_rest(scene: Scene, work: Work, spec: Spec) -> Patches:
    """One patch for all the free points, of a sought kind or a flat that does as well; none if they fix none."""
    count = np.flatnonzero(spec.sought)[-1] + 1
    kinds, patches = spec.kinds[:count], new_patches(count, scene.points.shape[1], spec.width, count)
    fit_free(scene._replace(steps=scene.steps[:0]), work, spec.kinds, patches)  # few whole numbers may well be exact
    states = patches.states
    costs = np.minimum(states["mass"], BINS) * kinds["codimension"] * np.log(states["sigma"] + TINY)
    states["eligible"] *= states["eligible"][0]  # points that fix no flat fix nothing curved
    rows = np.flatnonzero((states["eligible"] > 0) & ((kinds["bends"] == 0) | spec.sought[:count]))
    return patches.take(rows[(costs + FREEDOM_NATS * kinds["freedoms"])[rows].argsort()[:1]])
