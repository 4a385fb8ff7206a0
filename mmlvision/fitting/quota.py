"""The user's count, as the quota of the engine's selection. It counts shapes, of which each may be several patches."""

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices
from mmlvision.fitting.merge import Wanted, join_pieces
from mmlvision.fitting.patches import NONE, Patches
from mmlvision.fitting.plan import Job
from mmlvision.fitting.scene import Scene
from mmlvision.learning.subset import Overlaps, Quota, best_subset

APART = Overlaps(NONE, NONE, np.empty(0))  # by now each point has one shape


def lacking(scene: Scene, job: Job, chosen: Patches) -> int:
    """By how many shapes the chosen patches fall short of the count, once their pieces are joined."""
    sought = job.is_sought(chosen)
    if job.n > 1 and np.count_nonzero(sought) > 1:
        groups, unions = join_pieces(scene, job.kinds, chosen, Wanted(0, 0, False))
        sought = job.is_sought(unions) & (np.bincount(groups, minlength=len(groups)) > 0)
    return max(job.n - int(np.count_nonzero(sought)), 0)


def best_shapes(savings: Floats, shown: Flags, n: int) -> Indices:
    """Those of the shown shapes that a quota of `n` keeps, or all, best first. One that saves nothing may stand in."""
    rows = shown.nonzero()[0]
    if n:
        prices, every = np.maximum(1 - savings[rows], 0.0), np.ones(len(rows), bool)  # a gain must be positive
        rows = rows[best_subset(savings[rows] + prices, prices, APART, Quota(n, every, ~every)).kept]
    return rows[(-savings[rows]).argsort(kind="stable")]
