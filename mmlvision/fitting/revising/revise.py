"""A patch may be rough, so it can grow over a small step, a short face or half an elbow, and hide it from the search.

Each move here proposes ideal shapes in place of some that were chosen, and is kept if that shortens the description.
"""

import numpy as np

from mmlvision.fitting.decide import Choice, proposals, select_last
from mmlvision.fitting.grow import SETTLED
from mmlvision.fitting.patches import FREE, Patches
from mmlvision.fitting.plan import NO_PLANS, Spec
from mmlvision.fitting.revising.elbows import with_elbows
from mmlvision.fitting.revising.faces import with_faces
from mmlvision.fitting.revising.pieces import CYLINDER, Fitter, Piece, owners_of
from mmlvision.fitting.revising.steps import cut_at_steps
from mmlvision.fitting.scene import new_work
from mmlvision.sets.pairs import Pairs

REVISIONS = 4  # at most. One may open the way for another: a torus may be cut into pipes, which then get their elbow


def renew(fitter: Fitter, piece: Piece, patches: Patches, index: int) -> None:
    """Makes a copy of a piece's source describe the piece, well enough to be grown from its points."""
    scene, state, points = fitter.scene, patches.states[index], fitter.scene.points[piece.rows]
    scene.noises[piece.rows] = state["sigma"] = scene.noise or min(fitter.scatter(piece), fitter.noise(piece))
    state["strays"], state["eligible"] = state["strays"] * len(points) / state["mass"], False
    state["kind"], state["mass"], state["white"] = piece.kind, len(points), 1.0
    patches.centroids[index] = points.mean(0)
    state["reach"] = np.linalg.norm(points - patches.centroids[index], axis=1).max()


def revised(choice: Choice, spec: Spec) -> Choice:
    """Makes the moves. If any is kept, the pieces are grown into patches, each from its own points, and selected.

    The old choice stands if they then hold clearly fewer points, since one failed to grow.
    """
    scene, patches, _ = choice
    fitter, kinds = Fitter(scene, spec.kinds, spec.families, patches.states), patches.states["kind"].tolist()
    held = Pairs.from_labels(scene.owners, len(kinds))
    chosen = [Piece(kinds[row], patches.shapes[row], held.points[span], row) for row, span in enumerate(held.spans())]
    pieces = with_faces(fitter, with_elbows(fitter, [piece for piece in chosen if len(piece.rows)]))
    pieces = [part for piece in pieces for part in cut_at_steps(fitter, piece)]
    new = [index for index, piece in enumerate(pieces) if piece is not chosen[piece.source]]
    if not pieces or (not new and len(pieces) == len(chosen)):
        return choice
    kept = patches.take(np.array([piece.source for piece in pieces]))
    spec = spec._replace(plans=NO_PLANS, least_rounds=0, most_rounds=0)
    scene = scene._replace(owners=owners_of(pieces, len(scene.points)), noises=scene.noises.copy())
    fitter, work = fitter._replace(scene=scene), new_work(scene)
    for index in new:
        renew(fitter, pieces[index], kept, index)
    unswept = scene._replace(scan_noise=0.0)  # a narrow face would pass for a line of the scan
    grown = select_last(scene, work, spec, proposals(unswept, work, spec, kept, np.ones(len(scene.points), bool), 1))
    return grown if np.count_nonzero(scene.owners != FREE) > (1 - SETTLED) * len(held.points) else choice


def revise(choice: Choice, spec: Spec) -> Choice:
    """Revises a choice for as long as that changes its kinds."""
    for _ in range(REVISIONS if CYLINDER in spec.families else 0):
        kinds, choice = choice.patches.states["kind"], revised(choice, spec)
        if np.array_equal(np.sort(kinds), np.sort(choice.patches.states["kind"])):
            break
    return choice
