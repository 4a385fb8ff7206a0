"""Plans the search, and takes it over a cloud of any size: a pool first, then what the pool's shapes leave."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices, Records
from mmlvision.fitting.cloud import (
    POOL,
    Cloud,
    Gauge,
    are_usable,
    distinct,
    draw_pool,
    gauge,
    rows_of,
    unit_vectors,
    without_repeats,
)
from mmlvision.fitting.decide import Choice, Job, decide, fit_whole
from mmlvision.fitting.label import NONE, REMOTE, Atlas, Chart, Labels
from mmlvision.fitting.patches import FREE, joined, kinds_of
from mmlvision.fitting.propose import Plan
from mmlvision.fitting.rounding import FINEST
from mmlvision.fitting.scans import scan_noise
from mmlvision.fitting.scene import Scene, bare_scene
from mmlvision.fitting.tree import Tree, build_nodes, link_nodes, measure_thickness
from mmlvision.options import Options
from mmlvision.results.kinds import Kind
from mmlvision.sets.geometry import Geometry, family_named
from mmlvision.threads import share

LEAF = 24  # points, at most about, in the smallest neighbourhoods
LINKED = 256  # nodes, at most, in over three dimensions, where nearly all boxes touch
SKETCHY = 64  # a patch with fewer of a pool's points is left to the search at full density
# The rms distance of a round shape's points from their flat, over their spread. With less it is a warped flat.
LEAST_BEND, RIVAL_BEND = 0.017, 0.12  # arcs of 7 degrees, and for a mere rival of 50


class Setting(NamedTuple):
    """What holds for every part of one cloud."""

    cloud: Cloud
    gauge: Gauge
    families: tuple[str, ...]  # those of the job's kinds
    job: Job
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


def rivals_of(family: Geometry, d: int, options: Options) -> tuple[str, ...]:
    """A user who counts the pipes, or gives them every point, takes a tapered or a bent one for a pipe too."""
    insists = (options.n or not options.clutter) and family.layout(d).oriented
    return family.simpler + (family.richer if d <= 3 and not insists else ())


def prepare(cloud: Cloud, rows: Indices, kinds: list[Kind], options: Options) -> Setting:
    """Finds the frame and the rivals, and plans a pass for each kind that seeds, and one for the user's radii."""
    gauged = gauge(rows_of(cloud.points, rows), {kind.name for kind in kinds} <= {"lines", "circles"})
    d, anything = len(gauged.frame.columns), (0.0, math.inf)
    wanted = [kind.family_in(d) for kind in kinds]
    rivals = [name for family in map(family_named, wanted) for name in rivals_of(family, d, options)]
    names = tuple(sorted({*wanted, *rivals}, key=lambda name: (family_named(name).layout(d).freedoms, name)))
    table, sought = kinds_of(names, d, cloud.normals is not None).copy(), np.array([name in wanted for name in names])
    table["sought"], least_bend = sought, 0.0 if options.n or options.radius else LEAST_BEND
    table["least_bend"][1:] = np.where(
        sought[1:] | (np.arange(1, len(names)) < sought.argmax()), least_bend, RIVAL_BEND
    )
    for row in range(len(names) - 1, 0, -1):  # of the solids that a kind can imitate, the simplest
        table["plainer"][np.isin(names, family_named(names[row]).richer)] = row
    low, high = options.radius or anything
    radii, surfaces = (low / gauged.frame.size, high / gauged.frame.size), table["axes"][0] == 2
    table["radius_range"][sought] = min((radii[1] - radii[0]) / 2, 1.0)
    # Facets and chords grow fast, and are recast. Cones and tori come from that alone, unless nothing else is sought.
    seeding = {*np.flatnonzero(sought)[:3].tolist()}
    seeding |= {0} if d == 3 or (d == 2 and (table["fewest"] == table["sample"]).all()) else set()
    plans = [Plan(sum(1 << row for row in seeding), anything)]
    plans += [
        Plan(1 << row, radii) for row in sorted(seeding) if sought[row] and table["bends"][row] and high < math.inf
    ] * 2
    # Curves hide each other more than surfaces do, and an arc that few points do not fix takes rounds to prolong.
    # Between many kinds, smooth joins take rounds to settle.
    rounds = (
        range(2, max(len(names), 3)) if surfaces else range(4 if (table["fewest"] < table["sample"]).any() else 2, 6)
    )
    width = max(family_named(name).layout(d).width for name in names)
    return Setting(
        cloud,
        gauged,
        names,
        Job(table, width, radii, int(options.n or 0), plans, rounds, options.seed),
        options,
    )


def scene_of(setting: Setting, rows: Indices, noise_of_scan: float = 0.0) -> Scene:
    cloud, (frame, least_noise, steps), noise = setting.cloud, setting.gauge, setting.options.noise
    points, surfaces = frame.inward(rows_of(cloud.points, rows)), setting.job.kinds["axes"][0] == 2
    nodes, order, leaves = build_nodes(points, ((len(rows) - 1) // LEAF).bit_length())
    d = points.shape[1]
    links = link_nodes(nodes, d, len(nodes) if d == 3 else min(len(nodes), LINKED)) if surfaces else NONE
    scene = bare_scene(
        points.take(order, 0), unit_vectors(cloud.normals, rows[order], frame), Tree(nodes, leaves, links)
    )
    if surfaces and d == 3:
        measure_thickness(nodes, scene.points)
        scene = scene._replace(scan_noise=noise_of_scan or scan_noise(nodes))
    least_noise = max(least_noise, cloud.least_noise / frame.size)
    noise = min(max(noise / frame.size, least_noise), 1 / FINEST) if noise else 0.0
    return scene._replace(steps=steps, least_noise=least_noise, noise=float(noise))


class Found(NamedTuple):
    choice: Choice  # of all the patches, with the points that they hold
    atlas: Atlas
    labels: Labels
    pool: Floats  # the points that were searched first, in the order of their tree


def search(setting: Setting, rows: Indices, share_drawn: float) -> Found:
    """Chooses patches for the pool and then for the rest, and labels every point."""
    cloud, (frame, *_), families, job, options = setting
    plain = options.n == 1 and not options.clutter
    scene = scene_of(setting, rows if plain else without_repeats(cloud.points, rows, frame))
    choice = fit_whole(scene, job) if plain else decide(scene, job)
    if not (plain or options.clutter or job.is_sought(choice.patches).any()):
        choice, plain = fit_whole(scene, job), True
    if scene.points.shape[1] == 3 and job.kinds["axes"][0] == 2 and job.sought[1:].any():
        from mmlvision.fitting.joins import end_at_joins  # a program that fits only planes does without
        from mmlvision.fitting.revise import revise

        choice = choice if job.n == 1 or plain else revise(choice, job, families)
        scene = choice.scene
        end_at_joins(scene, job.kinds, families, choice.patches)
    if share_drawn < 1 and not plain:
        kept = choice.patches.states["mass"] >= SKETCHY
        np.append(np.where(kept, kept.cumsum() - 1, FREE), FREE).astype(np.int32).take(scene.owners, out=scene.owners)
        choice = Choice(scene, choice.patches.take(kept), choice.savings[kept] / share_drawn)
    atlas = Atlas(frame, families, Chart(scene.tree.nodes, choice.patches.compact(), 0))
    choice.patches.states["mass"] /= share_drawn  # from here on, as in the whole cloud
    found = Found(choice, atlas, atlas.label(cloud, options), scene.points)
    return search_rest(setting, found) if (share_drawn < 1 or len(scene.points) < len(rows)) and not plain else found


def parts_of_rest(setting: Setting, patches: Indices) -> tuple[Records, Indices]:
    """A tree of the usable points that are remote from all patches, with up to a pool in a leaf; and their rows."""
    cloud, remote = setting.cloud, patches == REMOTE
    remote &= are_usable(cloud)
    rows = np.flatnonzero(remote).astype(np.int32)
    points = setting.gauge.frame.inward_rows(cloud.points, rows)
    nodes, order, _ = build_nodes(points, (max(len(rows) - 1, 0) // POOL).bit_length())
    return nodes, rows[order]


def search_rest(setting: Setting, pooled: Found) -> Found:
    """Searches what the pool's patches leave, at its full density, in compact parts no larger than a pool."""
    cloud, job, labels = setting.cloud, setting.job._replace(n=0, rounds=range(1, 1)), pooled.labels
    nodes, rows = parts_of_rest(setting, labels.patches)

    def search_part(leaf: np.void) -> Choice | None:
        part = rows[leaf["first"] : leaf["stop"]]
        if not len(part):
            return None
        choice = decide(scene_of(setting, distinct(cloud.points, part), pooled.choice.scene.scan_noise), job)
        return combined([choice]) if len(choice.savings) else None

    choices, charts = [pooled.choice], list[Chart | None]()
    for choice in share(search_part, list(nodes[len(nodes) // 2 :]), setting.options.threads):
        charts.append(
            choice and Chart(choice.scene.tree.nodes, choice.patches, sum(len(each.savings) for each in choices))
        )
        choices += [choice] if choice else []
    if len(choices) == 1:
        return pooled
    atlas = replace(pooled.atlas, parts=nodes, charts=tuple(charts))
    atlas.label_rest(cloud, labels, setting.options)
    return Found(combined(choices), atlas, labels, pooled.pool)


def combined(choices: list[Choice]) -> Choice:
    """All the patches and the points that they hold, and no more memory. The first tree's nodes are not of these."""
    scenes, patches, savings = zip(*choices, strict=True)
    firsts, held = np.cumsum([0, *map(len, savings)], dtype=np.int32), [scene.owners != FREE for scene in scenes]
    points = np.concatenate([scene.points[rows] for scene, rows in zip(scenes, held, strict=True)])
    owners = [scene.owners[rows] + first for scene, rows, first in zip(scenes, held, firsts, strict=False)]
    tree = Tree(scenes[0].tree.nodes, NONE, NONE)
    scene = scenes[0]._replace(points=points, tree=tree, owners=np.concatenate(owners), noises=np.empty(0))
    return Choice(scene, joined(list(patches)), np.concatenate(savings))
