"""One selection chooses among all proposals, by the nats that their points save."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Flags, Floats
from mmlvision.fitting.candidates import assign, candidates, selection_gains
from mmlvision.fitting.grow import SETTLED, fit_free
from mmlvision.fitting.instruments.sweeps import are_sweeps
from mmlvision.fitting.patches import FREE, Patches, joined, new_patches, usual_noise
from mmlvision.fitting.plan import Job, Plan
from mmlvision.fitting.prices import FREEDOM_NATS, LENIENT, THINNESS
from mmlvision.fitting.quota import lacking
from mmlvision.fitting.rounds import Round, propose_round
from mmlvision.fitting.scene import BINS, Scene, Work, new_work
from mmlvision.learning.selection import choose
from mmlvision.options import ANY_RADIUS

RIM = 12.0  # times the usual noise: how far off a surface its rounded rim may lie
NO_SEEDS = Plan(0, ANY_RADIUS)


class Choice(NamedTuple):
    """The patches that were chosen for some points."""

    scene: Scene  # with each point's owner among them
    patches: Patches
    savings: Floats  # nats


def decide(scene: Scene, job: Job) -> Choice:
    """Proposes, selects, and refits the winners to the points that they win, for as long as that saves more."""
    work, kept = new_work(scene), new_patches(0, scene.points.shape[1], job.width, 0)
    changed, total = np.ones(len(scene.points), bool), -np.inf
    for turn in range(job.rounds.stop):
        patches = proposals(scene, work, job, kept, changed, turn)
        if turn >= job.rounds.start - 1 and not changed.any():
            break
        kept = select(scene, work, job, patches, False).patches
        before, total = total, (kept.states["evidence"] - kept.states["price"]).sum()
        if turn >= job.rounds.start - 1 and (abs(total - before) < SETTLED / 3 * total or turn == job.rounds.stop - 1):
            patches = proposals(scene, work, job._replace(plans=()), kept, changed, turn)
            break
    if known := work.tally[0]["sweeps"]:
        patches = patches.take(~are_sweeps(work.sweeps[:known], patches))
    choice = select(scene, work, job, patches, True)
    return with_reserves(choice, work, job) if job.n else choice


def with_reserves(choice: Choice, work: Work, job: Job) -> Choice:
    """If the proposals give fewer shapes than the user knows of, the fit to all that is left is proposed too."""
    scene, rivals = choice.scene, choice.patches.states["mass"][~job.is_sought(choice.patches)].sum()
    if np.count_nonzero(scene.owners == FREE) > rivals and lacking(scene, job, choice.patches):  # not a line's strays
        choice = select(scene, work, job, joined([choice.patches, fit_to_rest(scene, work, job)]), True)
    if job.n == 1 and not job.is_sought(choice.patches).any():  # few points of a cone may pass for facets
        whole = fit_whole(scene._replace(owners=scene.owners.copy()), job)
        states, held = whole.patches.states, choice.patches.states
        rival = held["sigma"][2 * held["mass"] > len(scene.points)].min(initial=np.inf)  # holds most of them
        thin = THINNESS * states["sigma"] < np.minimum(states["spread"], RIM * rival)
        choice = whole if (job.is_sought(whole.patches) & thin).any() else choice
    choice.patches.states["boundless"] = job.is_sought(choice.patches)
    return choice


def fit_whole(scene: Scene, job: Job) -> Choice:
    """One shape for all the points, if they fix one."""
    scene.owners[:], work = FREE, new_work(scene)
    return select(scene, work, job._replace(n=1), fit_to_rest(scene, work, job), True)


def proposals(scene: Scene, work: Work, job: Job, kept: Patches, changed: Flags, turn: int) -> Patches:
    """The patches that were kept, regrown from the points that they hold, and new ones. Flags the points of those.

    Without plans the new ones are only simpler kinds and the halves of arcs, and without rounds there are none.
    """
    settled, marks = len(kept.states), (None, True) if job.surfaces else (True, None)
    room = settled + (len(scene.points) // 4 + BINS if job.plans else 3 * settled * bool(job.rounds.stop))
    plans = np.array([(plan.kinds, *plan.radii) for plan in job.plans or [NO_SEEDS]])
    cells = room + BINS * (len(scene.tree.nodes) if job.surfaces else 1)
    patches = new_patches(room, scene.points.shape[1], job.width, cells)
    eligible = propose_round(scene, work, job.kinds, kept, Round(turn, job.seed, patches, plans, changed), marks)
    if eligible[:settled].all() or (job.surfaces and job.rounds.stop):
        return patches.take(eligible)
    # The points of its tail may spoil a refit, and nothing need replace a curve, or a surface in a revision.
    return joined([patches.take(eligible), kept.take(~eligible[:settled] & (kept.states["eligible"] > 0))])


def select(scene: Scene, work: Work, job: Job, patches: Patches, last: bool) -> Choice:
    """Chooses among proposals, and assigns the points. Before the last time, a patch need pay only part of its price.

    A patch also pays for each member that it expects, and has that back for each that it wins. If the user knows of
    more shapes than pay, the same contest is held with a quota.
    """
    patches.states["rim"] = RIM * usual_noise(patches.states)
    states, found = patches.states, candidates(scene, work, job.kinds, patches)
    gains, prices = selection_gains(scene, found, job.kinds, patches, 0.0 if last else 1 - LENIENT)
    kept, savings = choose(found.pairs, gains, prices)
    assign(scene, found, job.kinds, states, kept)
    if last and job.n and (more := lacking(scene, job, patches.take(kept))):
        counted = job.is_sought(patches)
        kept, savings = choose(found.pairs, gains, prices, int((kept & counted).sum()) + more, counted)
        assign(scene, found, job.kinds, states, kept)
    return Choice(scene, patches.take(kept), savings[kept])


def fit_to_rest(scene: Scene, work: Work, job: Job) -> Patches:
    """One patch for all the free points, of a sought kind or a flat that does as well; none if they fix none."""
    count = np.flatnonzero(job.sought)[-1] + 1
    kinds, patches = job.kinds[:count], new_patches(count, scene.points.shape[1], job.width, count)
    fit_free(scene._replace(steps=scene.steps[:0]), work, job.kinds, patches)  # few whole numbers may well be exact
    states = patches.states
    costs = np.minimum(states["mass"], BINS) * kinds["codimension"] * np.log(states["sigma"] + TINY)
    states["eligible"] *= states["eligible"][0]  # points that fix no flat fix nothing curved
    rows = np.flatnonzero((states["eligible"] > 0) & ((kinds["bends"] == 0) | job.sought[:count]))
    return patches.take(rows[(costs + FREEDOM_NATS * kinds["freedoms"])[rows].argsort()[:1]])
