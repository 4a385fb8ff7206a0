"""More shapes than save bits, for a user who has said how many there are."""

import math

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.compiling import kernel
from mmlvision.fitting.cloud import FINEST, part_of
from mmlvision.fitting.counting import Patches, compete
from mmlvision.fitting.growth import shape_members
from mmlvision.fitting.options import Options
from mmlvision.fitting.search import search
from mmlvision.fitting.seeds import sample_size
from mmlvision.fitting.workspace import FREE, Scene, new_workspace
from mmlvision.learning.model import Rule
from mmlvision.sets.patch import (
    CLUTTER_COST,
    FLOOR,
    KIND,
    LOG_AREA,
    MASS,
    SIGMA,
    SPHERE,
    SPREAD,
    codimension,
    row_length,
)

FAINT = 0.7  # the share of its price that a shape must save when the user vouches for it
FEW = 4  # minimal samples: so few points are fitted whole, since chance would line some of them up
AS_THIN = 1.2  # the fit to all points replaces that to most if its noise is less than this many times theirs
WIDE = 100.0  # spreads: a fit to all points has no flanks, and is given one stray point in this width


@kernel
def fit_all(scene: Scene, row: Floats) -> bool:
    """Fits one patch to every point. Returns whether they fix one."""
    n, d = scene.points.shape
    work = new_workspace(n, d)
    for point in range(n):
        work.members[point] = point
    rms = shape_members(scene, work, n, row)
    row[SIGMA] = max(rms, scene.noise, row[FLOOR])
    row[CLUTTER_COST] = row[LOG_AREA] + codimension(row[KIND], d) * math.log(WIDE * max(row[SPREAD], row[SIGMA]))
    return rms < np.inf and row[SPREAD] > scene.floors[d]


def sought(scene: Scene, rows: Floats) -> int:
    """How many of the patches are of the kind that was asked for, and not its simpler rivals."""
    return int(np.count_nonzero(rows[:, KIND] >= min(scene.kind, SPHERE)))


def fit_to_all(scene: Scene) -> Floats:
    """One row, or none if the points fix no shape. Few whole numbers are more likely exact than rounded."""
    row, exact = np.zeros((1, row_length(len(scene.columns)))), np.append(np.zeros(len(scene.columns)), FINEST)
    return row[: int(fit_all(scene._replace(floors=exact), row[0]))]


def insist(scene: Scene, weights: Floats, patches: Patches, rule: Rule, options: Options) -> Patches:
    """Adds the best faint shapes while there are too few, and as a last resort the fit to all points that are left."""
    rows, free = patches.rows, np.flatnonzero(patches.owners == FREE)
    missing, fewest = options.n - sought(scene, rows), sample_size(scene.kind, len(scene.columns))
    if options.n == len(rows) == 1 and not missing and 0 < len(free) <= FEW * fewest:  # they may lie beyond a gap
        whole = fit_to_all(scene)
        if sought(scene, whole) and whole[0, SIGMA] < AS_THIN * rows[0, SIGMA]:
            return compete(scene, weights, whole, rule)
    if missing <= 0 or len(free) < fewest:
        return patches
    if len(free) > FEW * fewest:
        faint, owners = search(part_of(scene, free), FAINT, options.seed, options.threads)
        rows, free, missing = np.concatenate([rows, faint]), free[owners == FREE], missing - sought(scene, faint)
    rivals = rows[rows[:, KIND] < min(scene.kind, SPHERE), MASS].sum()  # a line's few strays make no circle
    if missing > 0 and len(free) >= max(fewest, rivals):
        rows = np.concatenate([rows, fit_to_all(part_of(scene, free))])
    return compete(scene, weights, rows, rule) if len(rows) else patches
