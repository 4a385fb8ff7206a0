"""Seeks patches from coarse to fine: in a subsample of all points, then in ever smaller tiles of what is left."""

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.fitting.cloud import evenly, part_of
from mmlvision.fitting.growth import MOST_STEPS
from mmlvision.fitting.proposals import FEWEST_SPARE, Plan, propose
from mmlvision.fitting.seeds import SAMPLE_MULTIPLE, sample_size
from mmlvision.fitting.workspace import FREE, Scene
from mmlvision.sets.patch import SIGMA, SPREAD, no_patches
from mmlvision.threads import share

TILE = 2048  # points searched at once: they and the workspace stay in a core's cache
TILES_PER_LEVEL = 8  # each level has this many times the tiles of the last
LENIENT = 0.75  # the share of its price that a proposal must save, while other shapes still crowd its flanks


def seek(scene: Scene, least_worth: float, seed: int) -> tuple[Floats, Indices]:
    """Patches among all of a scene's points, and each point's owner."""
    n, d = scene.points.shape
    rows = np.zeros((n // (sample_size(scene.kind, d) + FEWEST_SPARE) + 2, no_patches(d).shape[1]))
    owners = np.full(n, FREE, np.int32)
    return rows[: propose(scene, owners, rows, Plan(0, 0, False, True, least_worth, seed))].copy(), owners


def regrow(
    scene: Scene, rows: Floats, owners: Indices, steps: int, least_worth: float, challenge: bool = False
) -> Floats:
    """The patches that are still worth their price after growing over their own and free points. Updates `owners`."""
    plan, rows = (
        Plan(len(rows), steps, challenge, False, least_worth, 0),
        np.concatenate([rows, np.zeros((1, rows.shape[1]))]),
    )
    return rows[: propose(scene, owners, rows, plan)]


def tiles(points: Floats, rows: Indices, size: int) -> list[Indices]:
    """Halves the rows across their widest coordinate until none has more than `size`."""
    if len(rows) <= size:
        return [rows]
    widest = points[rows[evenly(len(rows), TILE // 8)]].var(0).argmax()
    lower = np.zeros(len(rows), bool)
    lower[points[rows, widest].argpartition(len(rows) // 2)[: len(rows) // 2]] = True
    return tiles(points, rows[lower], size) + tiles(points, rows[~lower], size)


def search(scene: Scene, least_worth: float, seed: int, threads: int) -> tuple[Floats, Indices]:
    """Proposals, and each point's owner among them."""
    n, d = scene.points.shape
    most = max(TILE, 2 * SAMPLE_MULTIPLE * sample_size(scene.kind, d))
    if n <= most:
        return seek(scene, least_worth, seed)

    def seek_in(tile: Indices) -> Floats:
        return seek(part_of(scene, tile[evenly(len(tile), most)]), least_worth, seed + int(tile[0]))[0]

    rows, owners, size = no_patches(d), np.full(n, FREE, np.int32), n
    while len(free := np.flatnonzero(owners == FREE)):
        found = np.concatenate(share(seek_in, tiles(scene.points, free, max(size, most)), threads))
        if len(found):
            taken = np.full(len(free), FREE, np.int32)
            slender_first = found[np.argsort(found[:, SIGMA] / found[:, SPREAD])]
            found = regrow(part_of(scene, free), slender_first, taken, MOST_STEPS, least_worth, len(free) > 2 * most)
            owners[free] = np.where(taken == FREE, FREE, taken + len(rows))
            rows = np.concatenate([rows, found])
        if min(size, len(free)) <= most:
            break
        size = min(size, len(free)) // TILES_PER_LEVEL + 1
    return rows, owners
