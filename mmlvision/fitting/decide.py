"""One selection chooses among all proposals, by the nats that their points save."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Flags, Floats, Records
from mmlvision.fitting.clutter import LENIENT
from mmlvision.fitting.grow import SETTLED, fit_free, regrow
from mmlvision.fitting.label import candidates, label_costs, selection_gains
from mmlvision.fitting.merge import INDEPENDENT
from mmlvision.fitting.neighbours import NEIGHBOURS, Search
from mmlvision.fitting.patches import BINS, FREE, Patches, joined, new_patches
from mmlvision.fitting.propose import Pass, Plan, propose
from mmlvision.fitting.scene import Scene, Work, new_work
from mmlvision.learning.assignment import cheapest
from mmlvision.learning.selection import choose
from mmlvision.options import Interval

NOISY = 1.4  # a patch with this many times the usual noise has its points searched again
QUIET = 0.02  # a patch with less than this share of the usual noise is the instrument's own pattern


class Job(NamedTuple):
    """What is sought."""

    kinds: Records  # the simpler rivals, the kind itself, then the richer rivals
    sought: int  # its place among them
    width: int  # of the widest row
    radii: Interval
    n: int  # of shapes: 0 unless the user knows it
    plans: list[Plan]
    rounds: range  # the least number of them, and the most
    seed: int
    usual: float = 0.0  # the cloud's usual noise, where a part of it is searched

    def is_sought(self, patches: Patches) -> Flags:
        """Whether patches are of the kind, and of a radius that the user allows."""
        kind, sought = self.kinds[self.sought], patches.states["kind"] == self.sought
        for radii in patches.shapes.T[kind["first_radius"] : kind["stop_radius"]]:
            sought &= (self.radii[0] <= radii) & (radii <= self.radii[1])
        return sought


class Choice(NamedTuple):
    """The patches that were chosen for some points."""

    scene: Scene  # with each point's owner among them
    patches: Patches
    savings: Floats  # nats


def decide(scene: Scene, job: Job) -> Choice:
    """Proposes, selects, and refits the winners to the points that they win, for as long as that saves more.

    If that gives fewer shapes than the user knows of, the fit to all that is left is proposed too.
    """
    work, kept = new_work(scene), new_patches(0, scene.points.shape[1], job.width)
    changed, total = np.ones(len(scene.points), bool), -np.inf
    for turn in range(job.rounds.stop):
        patches, enough = proposals(scene, work, job, kept, changed, turn), turn >= job.rounds.start - 1
        if enough and turn and len(patches.states) == np.count_nonzero(kept.states["eligible"]):
            break
        kept = select(scene, work, job, patches, False).patches
        regrow(scene._replace(holders=kept.states), work, job.kinds, kept)
        patches = kept.take(kept.states["eligible"] > 0)
        before, total = total, (patches.states["evidence"] - patches.states["price"]).sum()
        free = np.count_nonzero(scene.owners == FREE) / len(changed)
        if enough and (abs(total - before) < SETTLED / 3 * total or (not turn and free < SETTLED)):
            break
    choice = select(scene, work, job, patches, True)
    if job.n:
        sought = job.is_sought(choice.patches)
        rivals = choice.patches.states["mass"][~sought].sum()  # a line's few strays make no circle
        if sought.sum() < job.n and np.count_nonzero(scene.owners == FREE) > rivals:
            choice = select(scene, work, job, joined([choice.patches, fit_to_rest(scene, work, job)]), True)
        choice.patches.states["boundless"] = job.is_sought(choice.patches)
    return choice


def fit_whole(scene: Scene, job: Job) -> Choice:
    """One shape for all the points, if they fix one."""
    scene.owners[:], work = FREE, new_work(scene)
    return select(scene, work, job._replace(n=1), fit_to_rest(scene, work, job), True)


def proposals(scene: Scene, work: Work, job: Job, kept: Patches, changed: Flags, turn: int) -> Patches:
    """The patches that were kept, whose points the scene lists, and new ones. Flags the points that those change."""
    (n, d), found, owners = scene.points.shape, len(kept.states), scene.owners.copy()
    patches, near = new_patches(found + n // 4 + BINS, d, job.width), np.empty(max(NEIGHBOURS, 8 * (d + 1)), np.int32)
    for room, known in zip(patches, kept, strict=True) if found else ():
        room[:found].view(np.uint8)[...] = known.view(np.uint8)  # as bytes, which is faster than field by field
    noisy, random = NOISY * usual_noise(kept.states) or np.inf, np.array([job.seed + turn], np.uint64)
    search = Search(patches, found, not turn, changed, noisy, near, np.zeros(job.width), random)
    scene = scene._replace(holders=patches.states)
    for plan in job.plans:
        found = propose(Pass(scene, work, search, job.kinds, plan), found)
    np.not_equal(scene.owners, owners, out=changed)
    states = patches.states[:found]
    audible = states["sigma"] > QUIET * (job.usual or usual_noise(states))
    return patches.take((states["eligible"] > 0) & audible)


def usual_noise(states: Records) -> float:
    """The noise that the quietest quarter of the held points stay under."""
    if not len(states):
        return 0.0
    sigmas = states["sigma"]
    order = sigmas.argsort()
    masses = states["mass"][order].cumsum()
    return float(sigmas[order[masses.searchsorted(masses[-1] / 4)]])


def select(scene: Scene, work: Work, job: Job, patches: Patches, last: bool) -> Choice:
    """Chooses among proposals, and assigns the points. Before the last time, a patch need pay only part of its price.

    A patch also pays a nat for each member that it expects, and has it back for each that it wins. So repeating
    another costs something.
    """
    states, points, found = patches.states, len(scene.points), candidates(scene, work, job.kinds, patches)
    gains = selection_gains(found, job.kinds, states, points)
    prices = states["price"] * (1 if last else LENIENT) + states["mass"]
    kept, savings = choose(found.pairs, gains, prices)
    # Several patches may be one shape, so a surplus is cut only after they are joined.
    if last and job.n and np.count_nonzero(kept & (counted := job.is_sought(patches))) < job.n:
        kept, savings = choose(found.pairs, gains, prices, job.n, counted)
    owners = cheapest(*found.pairs, *label_costs(found, job.kinds, states, kept, points))[0]
    np.append(kept.cumsum() - 1, FREE).astype(np.int32).take(owners, out=scene.owners)
    return Choice(scene, patches.take(kept), savings[kept])


def fit_to_rest(scene: Scene, work: Work, job: Job) -> Patches:
    """One patch for all the free points, of the sought kind or a flat that does as well; none if they fix none."""
    kinds, patches = job.kinds[: job.sought + 1], new_patches(job.sought + 1, scene.points.shape[1], job.width)
    states = patches.states
    states[:] = 0
    fit_free(scene._replace(steps=scene.steps[:0]), work, job.kinds, patches)  # few whole numbers may well be exact
    costs = np.minimum(states["mass"], INDEPENDENT) * kinds["codimension"] * np.log(states["sigma"] + TINY)
    flat = kinds["first_radius"] == kinds["stop_radius"]
    states["eligible"] *= states["eligible"][flat].all()  # points that fix no flat fix nothing curved
    rows = np.flatnonzero((states["eligible"] > 0) & (flat | (states["kind"] == job.sought)))
    return patches.take(rows[(costs + 3 * kinds["freedoms"])[rows].argsort()[:1]])
