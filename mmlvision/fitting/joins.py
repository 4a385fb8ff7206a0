"""Where two surfaces join smoothly, each fits the other's points for some way, and the two would interleave."""

import numpy as np

from mmlvision.arrays import Records
from mmlvision.fitting.candidates import candidates
from mmlvision.fitting.patches import BAND, FREE, Patches
from mmlvision.fitting.scene import Scene, new_work
from mmlvision.sets.geometry import family_named


def end_at_joins(scene: Scene, kinds: Records, families: tuple[str, ...], patches: Patches) -> None:
    """Ends each curved patch's box where it stops holding most of the points that lie on it."""
    found = candidates(scene, new_work(scene), kinds, patches)
    for index, (state, span) in enumerate(zip(patches.states, found.pairs.spans(), strict=True)):
        points = found.pairs.points[span][found.terms["misfit"][span] < BAND]
        points = points[scene.owners[points] != FREE]
        votes, places = np.where(scene.owners[points] == index, 1, -1), np.empty((2, len(points)))
        if state["kind"] and votes.min(initial=1) < 0 < votes.sum():
            kernels = family_named(families[state["kind"]]).kernels
            kernels.fill_places(scene.points, scene.normals, points, patches.shapes[index], places)
            for axis, along in enumerate(places):
                order = along.argsort()
                leads = np.append(0, votes[order].cumsum())
                stop = (leads - np.minimum.accumulate(leads)).argmax()
                first = leads[:stop].argmin()
                state["low"][axis] = along[order[first]] if first else state["low"][axis]
                state["high"][axis] = along[order[stop - 1]] if stop < len(order) else state["high"][axis]
