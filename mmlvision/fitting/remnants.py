"""The search of the rest is blind to the pool's surfaces and all that is near them, so it can misread what they leave.

A few points fall just outside an extent that was learned from a pool, and the rims of some pipes or balls may well lie
in one plane. And clutter seems to end where the points near a surface were taken out, as if it were a thick surface.
"""

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices
from mmlvision.fitting.patches import FLAT, Patches
from mmlvision.fitting.scene import SIMILAR, VOTES, Scene
from mmlvision.fitting.surfaces import MEMBERS
from mmlvision.sets.geometry import family_named
from mmlvision.sets.pairs import Pairs


def are_remnants(scene: Scene, families: tuple[str, ...], groups: Indices, unions: Patches, pooled: int) -> Flags:
    """Which shapes have none of the first, `pooled` patches, and lie on curved ones that do, or thickly beside any."""
    states, count, held = unions.states, len(groups), Pairs.from_labels(scene.owners, len(groups))
    hosts = np.bincount(groups[:pooled], minlength=count) > 0
    rest = np.flatnonzero(~hosts[groups] & (held.sizes > 0))
    picks = held.starts[rest, None] + held.sizes[rest, None] * (2 * np.arange(VOTES) + 1) // (2 * VOTES)
    points, owners = scene.points[held.points[picks.ravel()]], groups[rest].repeat(VOTES)

    def distances(pairs: Pairs, shapes: Indices) -> Floats:
        """Those of some points from some unions of one kind."""
        family = family_named(families[states["kind"][shapes[0]]])
        return np.sqrt(family.distances(points, unions.shapes[shapes], pairs))

    sigmas, explained = states["sigma"][owners], np.zeros(len(points), bool)
    for kind in np.unique(kinds := states["kind"][owners]):  # a patch in clutter may hold far more than its core
        rows = np.flatnonzero(kinds == kind).astype(np.int32)
        own = distances(Pairs(np.arange(len(rows) + 1), rows), owners[rows]).reshape(-1, VOTES)
        sigmas[rows] = np.maximum(sigmas[rows], own.mean(1).repeat(VOTES))
    for host in np.flatnonzero(hosts):
        core, rays = MEMBERS * states["sigma"][host], points - unions.centroids[host]
        widths = np.where(sigmas > core, 2 * MEMBERS * sigmas, core * (states["kind"][host] != FLAT))
        near = np.einsum("ij,ij->i", rays, rays) < (states["reach"][host] / SIMILAR + widths) ** 2
        if len(rows := np.flatnonzero(near & (widths > 0)).astype(np.int32)):
            explained[rows] |= distances(Pairs(np.array([0, len(rows)]), rows), np.array([host])) < widths[rows]
    return np.bincount(owners, explained, count) > np.bincount(owners, minlength=count) / 2
