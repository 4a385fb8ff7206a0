"""A shape is parted by cuts, each of which gives a new group the points of an old one between two parallel planes."""

from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.fitting.cloud import Frame, rows_of
from mmlvision.fitting.patches import NONE
from mmlvision.storing import stored

LEAST_POINTS = 64  # of a band of ground, or of a face that may have a seam. Fewer are a mere facet


class Slab(NamedTuple):
    """A new group, of the points of some old ones that lie between two planes."""

    source: int  # the greatest of those
    groups: list[int]
    plane: Floats  # the normal, and the levels on either side, in the search's coordinates


@stored
class Cuts(NamedTuple):
    """They are made in turn, in the user's coordinates."""

    groups: Indices
    targets: Indices
    planes: Floats  # the normal, then the lower level and the upper

    def apply(self, points: Floats, groups: Indices) -> None:
        """Changes each point's group."""
        for group, new, plane in zip(*self, strict=True):
            rows = np.flatnonzero(groups == group)
            levels = rows_of(points, rows) @ plane[:-2]
            groups[rows[(plane[-2] < levels) & (levels <= plane[-1])]] = new


NO_CUTS = Cuts(NONE, NONE, np.empty(0))


def cuts_of(slabs: list[Slab], frame: Frame, first: int) -> Cuts:
    """Those that make a new group of each slab, counted from `first`."""
    cuts = []
    for new, (_, olds, plane) in enumerate(slabs, first):
        normal = np.zeros(len(frame.origin))
        normal[frame.columns] = plane[:-2]
        cuts += [(old, new, [*normal, *(plane[-2:] * frame.size + normal @ frame.origin)]) for old in olds]
    olds, news, planes = zip(*cuts, strict=True)
    return Cuts(np.array(olds, np.int32), np.array(news, np.int32), np.array(planes))


def shared_out(savings: Floats, cuts: Cuts, points: Floats, groups: Indices) -> Floats:
    """What each group saves after the cuts: every point takes its share along."""
    sizes, after = np.bincount(groups + 1, minlength=len(savings) + 1)[1:], groups.copy()
    cuts.apply(points, after)
    each = np.append(savings / np.maximum(sizes, 1), 0)[groups]
    return np.bincount(after + 1, each, cuts.targets[-1] + 2)[1:].astype(np.float64)
