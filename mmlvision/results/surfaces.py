"""Bounded surfaces as grids of points, for plots and meshes. Each curved one is a profile turned about an axis."""

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.results.coverage import CHANCE_GAP
from mmlvision.results.support import Support
from mmlvision.sets.pairs import Pairs
from mmlvision.sets.vectors import frame_about

STEPS = np.linspace(0, 1, 65)  # along a bend: the chords of a whole turn stray by 0.12 % of the radius
TURN = 2 * np.pi


def frames_about(directions: Floats) -> Floats:
    """(k, 3, 3): two unit vectors across each direction, then itself."""
    return np.reshape([frame_about(direction) for direction in directions.tolist()], (-1, 3, 3))


def seen_turns(angles: Floats, pairs: Pairs, whole: bool = False) -> Floats:
    """(k, 2): where each shape's angles start and stop. They go all the way round unless their widest gap is real."""
    turns = np.tile([0.0, TURN], (len(pairs.sizes), 1))
    for row, span in enumerate(() if whole else pairs.spans()):
        if len(own := np.unique(angles[span])) > 1:
            gaps = np.diff(own, append=own[0] + TURN)
            if (widest := gaps.max()) > min((np.log(len(own)) + CHANCE_GAP) * (TURN - widest) / len(own), np.pi):
                turns[row] = own[gaps.argmax()] + [widest, TURN]
    return turns


def between(ends: Floats) -> Floats:
    """(k, steps): even steps from each first value to its second."""
    return ends[:, :1] + np.diff(ends) * STEPS


def revolved(centers: Floats, frames: Floats, turns: Floats, radii: Floats, heights: Floats) -> Floats:
    """(k, steps, m, 3): profiles of m points, turned about the last vectors of the frames."""
    angles, radii = between(turns)[:, :, None], radii[:, None]
    local = np.stack(np.broadcast_arrays(radii * np.cos(angles), radii * np.sin(angles), heights[:, None]), -1)
    return centers[:, None, None] + local @ frames[:, None]


def caps(centers: Floats, stretches: Floats, support: Support, whole: bool) -> Floats:
    """The caps that hold the points of spheres or ellipsoids, whose semi-axes are the rows of `stretches`."""
    rays = support.coordinates(centers, np.asarray(np.linalg.inv(stretches), float).swapaxes(1, 2))
    rays /= np.maximum(np.linalg.norm(rays, axis=0), np.finfo(float).tiny)
    poles = np.column_stack([support.pairs.sums(ray) for ray in rays])
    poles[~poles.any(1), 2] = 1
    poles /= np.linalg.norm(poles, axis=1, keepdims=True)
    rims = np.arccos(support.ranges((rays.T * poles[support.pairs.shapes]).sum(1))[0].clip(-1, 1))
    unseen = (1 + np.cos(rims)) / 2 * support.pairs.sizes  # points that the rest would hold
    angles = between(np.column_stack([np.where(whole | (unseen < CHANCE_GAP), np.pi, rims), 0 * rims]))
    turns = np.tile([0.0, TURN], (len(centers), 1))
    return revolved(centers, frames_about(poles) @ stretches, turns, np.sin(angles), np.cos(angles))


def wires(grids: Floats) -> Floats:
    """Paths along the borders of some grids, and a few across them."""
    last, quarters = grids.shape[2] - 1, np.arange(0, len(STEPS), len(STEPS) // 4)
    meridians = grids[:, quarters][:, :, np.rint(STEPS * last).astype(int)]
    parallels = grids[:, :, np.unique([0, last // 2, last])].swapaxes(1, 2)
    return np.concatenate([meridians, parallels], axis=1).reshape(-1, len(STEPS), 3)
