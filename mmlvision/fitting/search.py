"""Plans the search, and takes it over a cloud of any size: a pool first, then what the pool's shapes leave."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices, Records
from mmlvision.fitting.cloud import (
    POOL,
    Cloud,
    CloudUnits,
    are_usable,
    distinct,
    draw_pool,
    find_units,
    rows_of,
    unit_vectors,
)
from mmlvision.fitting.decide import Choice, decide, fit_whole
from mmlvision.fitting.instruments.repeats import are_first_readings
from mmlvision.fitting.instruments.rounding import FINEST
from mmlvision.fitting.instruments.scans import scan_noise
from mmlvision.fitting.instruments.turned import with_turned_rounding
from mmlvision.fitting.label import REMOTE, Labels, PatchIndex, PatchTree
from mmlvision.fitting.patches import FEW_POINTS, FREE, NONE, joined
from mmlvision.fitting.plan import Spec, plan_search
from mmlvision.fitting.scene import Scene, bare_scene
from mmlvision.fitting.tree import Tree, build_nodes, link_nodes, measure_thickness
from mmlvision.options import Options
from mmlvision.results.kinds import Kind
from mmlvision.sets.geometry import family_named
from mmlvision.threads import share

LEAF = 24  # points, at most about, in the smallest neighbourhoods
LINKED = 256  # nodes, at most, in over three dimensions, where nearly all boxes touch
SKETCHY = 64  # a patch with fewer of a pool's points is left to the search at full density


class Setting(NamedTuple):
    """What holds for every part of one cloud."""

    cloud: Cloud
    units: CloudUnits
    spec: Spec
    options: Options


def pool_rows(cloud: Cloud, kinds: list[Kind], options: Options) -> tuple[Indices, float]:
    """The distinct rows to search first, none if they are too few; and the share of the usable rows that was drawn."""
    flags, (n, d) = are_usable(cloud), cloud.points.shape
    usable = None if flags is True else np.flatnonzero(flags)
    count = n if usable is None else len(usable)
    if count < (sample := min(family_named(kind.family_in(d)).layout(d).sample for kind in kinds)):
        if not options.n:
            return NONE, 1.0
        got = f"got {count}" + (" that have weight and no NaN" if count < n else "")
        raise ValueError(f"points must have at least {sample} rows of {d} to fix one shape; {got}")
    rows = draw_pool(count)
    return distinct(cloud.points, rows if usable is None else usable[rows]), len(rows) / count


def prepare(cloud: Cloud, rows: Indices, kinds: list[Kind], options: Options) -> Setting:
    """Finds the frame of some rows, and plans the search in it."""
    units = find_units(rows_of(cloud.points, rows), {kind.name for kind in kinds} <= {"lines", "circles"})
    wanted = [kind.family_in(len(units.frame.columns)) for kind in kinds]
    return Setting(cloud, units, plan_search(wanted, units.frame, cloud.normals is not None, options), options)


def scene_of(setting: Setting, rows: Indices, noise_of_scan: float = 0.0) -> tuple[Scene, Indices]:
    """Some rows of the cloud in a tree, and those rows in its order."""
    cloud, (frame, least_noise, (steps, axes)), spec, options = setting
    points, d = frame.inward(rows_of(cloud.points, rows)), len(frame.columns)
    nodes, order, leaves = build_nodes(points, ((len(rows) - 1) // LEAF).bit_length())
    links = link_nodes(nodes, d, len(nodes) if d == 3 else min(len(nodes), LINKED)) if spec.surfaces else NONE
    points, rows, least_noise = (
        points.take(order, 0),
        rows.take(order),
        max(least_noise, cloud.least_noise / frame.size),
    )
    if spec.surfaces and d == 3:
        measure_thickness(nodes, points)
        noise_of_scan = noise_of_scan or scan_noise(nodes)
    noise = float(min(max(options.noise / frame.size, least_noise), 1 / FINEST)) if options.noise else 0.0
    scene = bare_scene(points, unit_vectors(cloud.normals, rows, frame), Tree(nodes, leaves, links))
    return scene._replace(steps=steps, axes=axes, least_noise=least_noise, noise=noise, scan_noise=noise_of_scan), rows


def scene_of_readings(setting: Setting, rows: Indices, pool: Scene | None = None) -> tuple[Scene, Indices]:
    """The same, with one row for each reading that was repeated with a jitter.

    Among what a `pool` has left, full clumps stay: each may be a tiny shape.
    """
    noise_of_scan = pool.scan_noise if pool else 0.0
    scene, rows = scene_of(setting, rows, noise_of_scan)
    firsts = are_first_readings(scene)
    if firsts is None or (pool and FEW_POINTS * firsts.mean() < 1):
        return scene, rows
    return scene_of(setting, distinct(setting.cloud.points, rows[firsts]), noise_of_scan)


class Found(NamedTuple):
    choice: Choice  # of all the patches, with the points that they hold
    patch_index: PatchIndex
    labels: Labels
    pool: Floats  # the points that were searched first, in the order of their tree


def fits_all_at_once(setting: Setting) -> bool:
    return setting.spec.n == 1 and not setting.options.clutter


def choose_patches(setting: Setting, scene: Scene) -> tuple[Choice, bool]:
    """The patches for the pool, and whether they are just one plain fit to all of it."""
    spec, options, plain = setting.spec, setting.options, fits_all_at_once(setting)
    choice = fit_whole(scene, spec) if plain else decide(scene, spec)
    if not (plain or options.clutter or spec.is_sought(choice.patches).any()):
        choice, plain = fit_whole(scene, spec), True
    if seeks_solids(setting):
        from mmlvision.fitting.revising.joins import end_at_joins  # a program that fits only planes does without
        from mmlvision.fitting.revising.revise import revise

        choice = choice if spec.n == 1 or plain else revise(choice, spec)
        end_at_joins(choice.scene, spec.kinds, spec.families, choice.patches)
    return choice, plain


def seeks_solids(setting: Setting) -> bool:
    """Any kind that is richer than a plane or a ball."""
    return setting.spec.surfaces and len(setting.units.frame.columns) == 3 and bool(setting.spec.sought[2:].any())


def without_sketches(choice: Choice, share_drawn: float) -> Choice:
    """The patches that enough of the pool shows, with what they would save in the whole cloud."""
    scene, kept = choice.scene, choice.patches.states["mass"] >= SKETCHY
    np.append(np.where(kept, kept.cumsum() - 1, FREE), FREE).astype(np.int32).take(scene.owners, out=scene.owners)
    return Choice(scene, choice.patches.take(kept), choice.savings[kept] / share_drawn)


def search(setting: Setting, rows: Indices, share_drawn: float) -> Found:
    """Chooses patches for the pool and then for the rest, and labels every point."""
    cloud, (frame, *_), spec, options = setting
    whole = fits_all_at_once(setting)
    scene, searched = (scene_of if whole else scene_of_readings)(setting, rows)
    if not whole and (units := with_turned_rounding(setting.units, scene)) is not setting.units:
        setting = setting._replace(units=units)
        scene, searched = scene_of(setting, searched)
    choice, plain = choose_patches(setting, scene)
    choice, scene = without_sketches(choice, share_drawn) if share_drawn < 1 and not plain else choice, choice.scene
    patch_index = PatchIndex(frame, spec.families, PatchTree(scene.tree.nodes, choice.patches.take(), 0))
    if len(searched) == len(cloud.points) and options.method == "hci" and not (spec.n or seeks_solids(setting)):
        labels = Labels(np.empty(len(rows), np.int32), [])  # the last selection has labelled them all
        labels.patches[searched] = scene.owners
        return Found(choice, patch_index, labels, scene.points)
    choice.patches.states["mass"] /= share_drawn  # from here on, as in the whole cloud
    found = Found(choice, patch_index, patch_index.label(cloud, options), scene.points)
    unseen = share_drawn < 1 or FEW_POINTS * len(searched) < len(rows)
    return search_rest(setting, found) if unseen and not plain else found


def parts_of_rest(setting: Setting, patches: Indices) -> tuple[Records, Indices]:
    """A tree of the usable points that are remote from all patches, with up to a pool in a leaf; and their rows."""
    cloud, remote = setting.cloud, patches == REMOTE
    rows = np.flatnonzero(remote if cloud.weights is None else remote & (cloud.weights > 0)).astype(np.int32)
    points = setting.units.frame.inward_rows(cloud.points, rows)
    nodes, order, _ = build_nodes(points, (max(len(rows) - 1, 0) // POOL).bit_length())
    return nodes, rows[order]


def search_rest(setting: Setting, pooled: Found) -> Found:
    """Searches what the pool's patches leave, at its full density, in compact parts no larger than a pool."""
    cloud, spec, labels = setting.cloud, setting.spec._replace(n=0, least_rounds=1, most_rounds=1), pooled.labels
    nodes, rows = parts_of_rest(setting, labels.patches)

    def search_part(leaf: np.void) -> Choice | None:
        part = rows[leaf["first"] : leaf["stop"]]
        if not len(part):
            return None
        choice = decide(scene_of_readings(setting, distinct(cloud.points, part), pooled.choice.scene)[0], spec)
        return combined([choice]) if len(choice.savings) else None

    choices, trees = [pooled.choice], list[PatchTree | None]()
    for choice in share(search_part, list(nodes[len(nodes) // 2 :]), setting.options.threads):
        trees.append(
            choice and PatchTree(choice.scene.tree.nodes, choice.patches, sum(len(each.savings) for each in choices))
        )
        choices += [choice] if choice else []
    if len(choices) == 1:
        return pooled
    patch_index = replace(pooled.patch_index, parts=nodes, trees=tuple(trees))
    patch_index.label_rest(cloud, labels, setting.options)
    return Found(combined(choices), patch_index, labels, pooled.pool)


def combined(choices: list[Choice]) -> Choice:
    """All the patches and the points that they hold, and no more memory. The first tree's nodes are not of these."""
    scenes, patches, savings = zip(*choices, strict=True)
    firsts, held = np.cumsum([0, *map(len, savings)], dtype=np.int32), [scene.owners != FREE for scene in scenes]
    points = np.concatenate([scene.points[rows] for scene, rows in zip(scenes, held, strict=True)])
    owners = [scene.owners[rows] + first for scene, rows, first in zip(scenes, held, firsts, strict=False)]
    tree = Tree(scenes[0].tree.nodes, NONE, NONE)
    scene = scenes[0]._replace(points=points, tree=tree, owners=np.concatenate(owners), noises=np.empty(0))
    return Choice(scene, joined(list(patches)), np.concatenate(savings))
