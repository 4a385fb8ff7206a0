"""One selection chooses among all proposals, by the nats that their points save."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Flags, Floats, Records
from mmlvision.fitting.candidates import REPEAT, assign, candidates, selection_gains
from mmlvision.fitting.grow import SETTLED, fit_free
from mmlvision.fitting.neighbours import NEIGHBOURS, Search
from mmlvision.fitting.patches import FREE, Patches, joined, new_patches
from mmlvision.fitting.prices import LENIENT, THINNESS
from mmlvision.fitting.propose import Pass, Plan, propose
from mmlvision.fitting.scene import BINS, Scene, Work, discount_of, new_work
from mmlvision.fitting.sweeps import are_sweeps
from mmlvision.learning.selection import choose
from mmlvision.options import Interval

RIM = 12.0  # times the usual noise: how far off a surface its rounded rim may lie
NOISY = 1.4  # a patch with this many times the usual noise has its points searched again
NO_SEEDS = Plan(0, (0.0, np.inf))


class Job(NamedTuple):
    """What is sought."""

    kinds: Records  # with their rivals, the simplest first
    width: int  # of the widest row
    radii: Interval
    n: int  # of shapes: 0 unless the user knows it
    plans: list[Plan]
    rounds: range  # the least number of them, and the most
    seed: int

    @property
    def sought(self) -> Flags:
        return self.kinds["sought"] > 0

    def is_sought(self, patches: Patches) -> Flags:
        """Whether patches are of a kind, and of a radius, that the user asks for."""
        sought, kinds = self.sought[patches.states["kind"]], self.kinds[patches.states["kind"]]
        for column, radii in enumerate(patches.shapes.T if self.radii != NO_SEEDS.radii else ()):
            limited = (kinds["first_radius"] <= column) & (column < kinds["stop_radius"])
            sought &= ~limited | ((self.radii[0] <= radii) & (radii <= self.radii[1]))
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
    work, kept = new_work(scene), new_patches(0, scene.points.shape[1], job.width, 0)
    changed, total = np.ones(len(scene.points), bool), -np.inf
    for turn in range(job.rounds.stop):
        patches = proposals(scene, work, job, kept, changed, turn)
        if turn >= job.rounds.start - 1 and not changed.any():
            break
        kept = select(scene, work, job, patches, False).patches
        before, total = total, (kept.states["evidence"] - kept.states["price"]).sum()
        if turn >= job.rounds.start - 1 and (abs(total - before) < SETTLED / 3 * total or turn == job.rounds.stop - 1):
            patches = proposals(scene, work, job._replace(plans=[]), kept, changed, turn)
            break
    if known := work.tally[0]["sweeps"]:
        patches = patches.take(~are_sweeps(work.sweeps[:known], patches))
    choice = select(scene, work, job, patches, True)
    if job.n:
        sought = job.is_sought(choice.patches)
        rivals = choice.patches.states["mass"][~sought].sum()  # a line's few strays make no circle
        if sought.sum() < job.n and np.count_nonzero(scene.owners == FREE) > rivals:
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
    (n, d), settled, owners = scene.points.shape, len(kept.states), scene.owners.copy()
    room = settled + (n // 4 + BINS if job.plans else 3 * settled * bool(job.rounds.stop))
    surfaces = job.kinds["axes"][0] == 2
    patches = new_patches(room, d, job.width, room + BINS * (len(scene.tree.nodes) if surfaces else 1))
    for rows, known in zip(patches[:-1], kept[:-1], strict=True) if settled else ():
        rows[:settled].view(np.uint8)[...] = known.view(np.uint8)  # as bytes, which is faster than field by field
    marks = (None, True) if surfaces else (True, None)
    noisy, random = NOISY * usual_noise(kept.states) or np.inf, np.array([job.seed + turn], np.uint64)
    near = np.empty(max(NEIGHBOURS, 8 * (d + 1)), np.int32)
    search = Search(patches, settled, not turn, changed, noisy, near, np.zeros(job.width), random)
    work.tried[:], discounts = 0, np.append(discount_of(kept.states["mass"], job.kinds["axes"][0]), np.inf)
    work.bids[:n] = (scene.noises + TINY) * discounts[scene.owners]
    scene, source, found = scene._replace(holders=patches.states), -settled, settled
    for plan in job.plans or [NO_SEEDS]:
        source = found = propose(Pass(scene, work, search, job.kinds, plan, marks), source, found)
    np.not_equal(scene.owners, owners, out=changed)
    eligible = patches.states["eligible"][:found] > 0
    if eligible[:settled].all() or (surfaces and job.rounds.stop):
        return patches.take(eligible).compact()
    # The points of its tail may spoil a refit, and nothing need replace a curve, or a surface in a revision.
    return joined([patches.take(eligible), kept.take(~eligible[:settled] & (kept.states["eligible"] > 0))])


def usual_noise(states: Records) -> float:
    """The noise that the quietest quarter of the held points stay under."""
    if not len(states):
        return 0.0
    order = (sigmas := states["sigma"]).argsort()
    masses = states["mass"][order].cumsum()
    return float(sigmas[order[masses.searchsorted(masses[-1] / 4)]])


def select(scene: Scene, work: Work, job: Job, patches: Patches, last: bool) -> Choice:
    """Chooses among proposals, and assigns the points. Before the last time, a patch need pay only part of its price.

    A patch also pays for each member that it expects, and has that back for each that it wins.
    """
    patches.states["rim"] = RIM * usual_noise(patches.states)
    states, found = patches.states, candidates(scene, work, job.kinds, patches)
    gains = selection_gains(scene, found, job.kinds, patches, 0.0 if last else 1 - LENIENT)
    prices = states["price"] + states["mass"] * REPEAT
    kept, savings = choose(found.pairs, gains, prices)
    # Several patches may be one shape, so a surplus is cut only after they are joined.
    if last and job.n and np.count_nonzero(kept & (counted := job.is_sought(patches))) < job.n:
        kept, savings = choose(found.pairs, gains, prices, job.n, counted)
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
    return patches.take(rows[(costs + 3 * kinds["freedoms"])[rows].argsort()[:1]])
