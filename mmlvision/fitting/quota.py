"""The user's count, as the quota of the selection. It counts shapes, of which each may be several patches."""

import numpy as np

from mmlvision.fitting.merge import Wanted, have_patches, join_pieces
from mmlvision.fitting.patches import Patches
from mmlvision.fitting.plan import Spec
from mmlvision.fitting.scene import Scene


def lacking(scene: Scene, spec: Spec, chosen: Patches) -> int:
    """By how many shapes the chosen patches fall short of the count, once their pieces are joined."""
    sought = spec.is_sought(chosen)
    if spec.min_length or (spec.n > 1 and np.count_nonzero(sought) > 1):
        groups, unions = join_pieces(scene, spec.kinds, chosen, Wanted(0, 0, False))
        sought = spec.is_sought(unions) & have_patches(groups) & ~spec.is_short(unions)
    return max(spec.n - int(np.count_nonzero(sought)), 0)
