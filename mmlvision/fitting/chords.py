"""Keeps a circle from being reported as its chords, and a ball as its facets."""

import numpy as np

from mmlvision.fitting.cloud import part_of
from mmlvision.fitting.counting import Patches, reordered
from mmlvision.fitting.growth import MOST_STEPS
from mmlvision.fitting.search import regrow
from mmlvision.fitting.workspace import FREE, Scene
from mmlvision.sets.patch import ELLIPSE, HYPERPLANE, KIND, MASS, SIGMA, SPHERE, SPREAD

FEWEST_CHORDS = 5  # patches, without which none is suspected
CHORD_MASS = 0.5  # a chord holds at most this share of its round shape's points,
CHORD_SHARE = 0.7  # has this share of its own on it,
CHORD_NOISE = 1.8  # and is not this many times thinner
FACET_MASS = 0.1  # share of all held points, above which a plane is no ball's facet
BENT = 4.0  # spreads: the greatest radius that counts as round here, which is an arc of 50 degrees


def without_chords(scene: Scene, patches: Patches) -> Patches:
    """Lets each flat grow into a round shape, and drops those that such a shape explains as well."""
    d, (rows, owners, savings) = len(scene.columns), patches
    if scene.kind != HYPERPLANE or d > 3 or len(rows) < FEWEST_CHORDS:
        return patches
    suspects = rows[:, MASS] <= (CHORD_MASS if d == 2 else FACET_MASS) * rows[:, MASS].sum()
    if suspects.sum() < FEWEST_CHORDS:
        return patches
    points = np.flatnonzero(np.append(suspects, True)[owners])
    part = part_of(scene, points)._replace(kind=ELLIPSE if d == 2 else SPHERE)
    rivals = rows[suspects]
    for _ in range(2):  # again without the flats that stayed flat, which kept their points from the round shapes
        holders = np.full(len(points), FREE, np.int32)
        rivals = regrow(part, rivals, holders, MOST_STEPS, 1.0)
        bent = (rivals[:, KIND] >= SPHERE) & (rivals[:, d] < BENT * rivals[:, SPREAD])
        if not bent.any():
            return patches
        rivals, holders = reordered(rivals, holders, np.flatnonzero(bent))
    both = (holders != FREE) & (owners[points] != FREE)
    flats, rounds = owners[points[both]], holders[both]
    explained = rivals[rounds, SIGMA] < CHORD_NOISE * rows[flats, SIGMA]
    explained &= rows[flats, MASS] <= CHORD_MASS * rivals[rounds, MASS]
    kept = np.flatnonzero(np.bincount(flats[explained], minlength=len(rows)) < CHORD_SHARE * rows[:, MASS])
    return Patches(*reordered(rows, owners, kept), savings[kept])
