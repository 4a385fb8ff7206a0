"""Plans the search, and takes it over a cloud of any size: a pool first, then what the pool's shapes leave."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Indices
from mmlvision.fitting.cloud import POOL, Cloud, Gauge, distinct, draw_pool, gauge, rows_of, unit_vectors, usable_rows
from mmlvision.fitting.decide import Choice, Job, decide, usual_noise
from mmlvision.fitting.label import Labels
from mmlvision.fitting.patches import FREE, joined, kinds_of
from mmlvision.fitting.propose import Plan
from mmlvision.fitting.rounding import FINEST
from mmlvision.fitting.scene import Scene, bare_scene
from mmlvision.fitting.tree import build_tree
from mmlvision.options import Options
from mmlvision.results.kinds import Kind
from mmlvision.sets.geometry import family_named
from mmlvision.threads import share

LEAF = 24  # points, at most about, in the smallest neighbourhoods
FLATTEST = 30.0  # spreads: a round shape of a greater radius bends by under 7 degrees, and is taken for a warped flat
BENT = 4.0  # spreads: the greatest radius of a round rival to another kind, which is an arc of 50 degrees


class Setting(NamedTuple):
    """What holds for every part of one cloud."""

    cloud: Cloud
    gauge: Gauge
    families: tuple[str, ...]  # those of the job's kinds
    job: Job
    options: Options


def pool_rows(cloud: Cloud, kind: Kind, seed: int) -> tuple[Indices, float]:
    """The distinct rows that are searched first, and the share of the usable rows that was drawn."""
    usable, (n, d) = usable_rows(cloud), cloud.points.shape
    count, sample = n if usable is None else len(usable), family_named(kind.family_in(d)).layout(d).sample
    if count < sample:
        got = f"got {count}" + (" that have weight and no NaN" if count < n else "")
        raise ValueError(f"points must have at least {sample} rows of {d} to fix one shape; {got}")
    rows = draw_pool(count, seed)
    return distinct(cloud.points, rows if usable is None else usable[rows]), len(rows) / count


def prepare(cloud: Cloud, rows: Indices, kind: Kind, options: Options) -> Setting:
    """Finds the frame, and plans a pass for the kind, one for the user's radii, and one for each rival."""
    gauged = gauge(rows_of(cloud.points, rows), kind.name == "lines")
    d, anything = len(gauged.frame.columns), (0.0, math.inf)
    family = family_named(name := kind.family_in(d))
    low, high = anything if options.radius is None else options.radius
    names, sought = (*family.simpler, name, *(family.richer if d <= 3 else ())), len(family.simpler)
    kinds, radii = kinds_of(names, d), (low / gauged.frame.size, high / gauged.frame.size)
    plans = [Plan(sought, True, anything, math.inf if options.n or options.radius else FLATTEST)]
    plans += [plans[0]._replace(radii=radii)] * (high < math.inf)
    plans += [Plan(row, False, anything, BENT) for row in range(len(names)) if row != sought]
    width, layout = max(family_named(name).layout(d).width for name in names), family.layout(d)
    # Curves hide each other more than surfaces do, and an arc that few points do not fix takes rounds to prolong.
    rounds = range(4 if layout.fewest else 2, 6) if d - layout.codimension == 1 else range(1, 3)
    job = Job(kinds, sought, width, radii, int(options.n or 0), plans, rounds, options.seed)
    return Setting(cloud, gauged, names, job, options)


def scene_of(setting: Setting, rows: Indices) -> Scene:
    cloud, (frame, least_noise, steps), noise = setting.cloud, setting.gauge, setting.options.noise
    points, depth = frame.inward(rows_of(cloud.points, rows)), ((len(rows) - 1) // LEAF).bit_length()
    scene = bare_scene(points, unit_vectors(cloud.normals, rows, frame), depth)[0]
    least_noise = max(least_noise, cloud.least_noise / frame.size)
    noise = min(max(noise / frame.size, least_noise), 1 / FINEST) if noise else 0.0
    return scene._replace(steps=steps, least_noise=least_noise, noise=float(noise))


def search_rest(setting: Setting, pooled: Choice, labels: Labels) -> list[Choice]:
    """Searches what the pool's patches leave, at its full density, in compact parts no larger than a pool."""
    cloud, job = (
        setting.cloud,
        setting.job._replace(n=0, rounds=range(1, 1), usual=usual_noise(pooled.patches.states)),
    )
    rows = np.flatnonzero(labels.remote if cloud.weights is None else labels.remote & (cloud.weights > 0))
    if not len(rows):
        return []
    depth = ((len(rows) - 1) // POOL).bit_length()
    tree, _, order = build_tree(setting.gauge.frame.inward(rows_of(cloud.points, rows)), depth)
    parts = [rows[order[tree.firsts[leaf] : tree.stops[leaf]]] for leaf in range(1 << depth, 2 << depth)]

    def search(part: Indices) -> Choice | None:
        choice = decide(scene_of(setting, distinct(cloud.points, part)), job)
        return choice if len(choice.savings) else None

    return [choice for choice in share(search, parts, setting.options.threads) if choice]


def combined(choices: list[Choice]) -> Choice:
    """All the patches and the points that they hold. The scene's tree is of no use for these."""
    scenes, patches, savings = zip(*choices, strict=True)
    firsts, held = np.cumsum([0, *map(len, savings)], dtype=np.int32), [scene.owners != FREE for scene in scenes]
    points = np.concatenate([scene.points[rows] for scene, rows in zip(scenes, held, strict=True)])
    owners = [scene.owners[rows] + first for scene, rows, first in zip(scenes, held, firsts, strict=False)]
    scene = scenes[0]._replace(points=points, owners=np.concatenate(owners))
    return Choice(scene, joined(list(patches)), np.concatenate(savings))
