"""From patches to shapes: joins the pieces of each, parts the faces at their seams, and keeps those asked for."""

import math

import numpy as np

from mmlvision.arrays import Indices
from mmlvision.fitting.cloud import POOL, draw_pool, rows_of
from mmlvision.fitting.decide import Choice, Job
from mmlvision.fitting.grow import FITTED
from mmlvision.fitting.label import Labels, PatchLabeller
from mmlvision.fitting.measure import Chosen
from mmlvision.fitting.merge import merge
from mmlvision.fitting.patches import BINS, FREE, Patches
from mmlvision.fitting.scene import Scene, bare_scene, new_work
from mmlvision.fitting.seams import Cuts, part_faces
from mmlvision.fitting.search import Setting
from mmlvision.sets.pairs import Pairs


def count_shapes(setting: Setting, choice: Choice, labels: Labels) -> Chosen:
    job, frame, count = setting.job, setting.gauge.frame, len(choice.savings)
    groups, unions = join_pieces(job, choice)
    bits, sources = np.bincount(groups[:-1], choice.savings, count) / math.log(2), np.arange(count)
    shown = np.flatnonzero(job.is_sought(unions)[:count] & (np.bincount(groups[:-1], minlength=count) > 0))
    cuts = Cuts(np.empty(0, np.int32), np.empty((0, 4)))
    if len(frame.columns) == job.kinds[job.sought]["freedoms"] == 3 and 0 < len(shown) < (job.n or math.inf):
        scene = dense_scene(setting, choice, labels)
        parts = groups.take(scene.owners)
        cuts = part_faces(scene, job.kinds, unions, shown, parts)
    if len(cuts.groups):
        cuts.planes[:, 3] = cuts.planes[:, 3] * frame.size + cuts.planes[:, :3] @ frame.origin
        for group in cuts.groups:
            sources = np.append(sources, sources[group])
        sizes = np.bincount(parts + 1, minlength=len(sources) + 1)[1:] + 1
        bits, shown = bits[sources] * sizes / np.bincount(sources, sizes)[sources], np.r_[shown, count : len(sources)]
    shown = shown[np.argsort(-bits[shown], kind="stable")][: job.n or None]
    names = np.full(len(sources) + 1, FREE, np.int32)
    names[shown] = np.arange(len(shown))
    labeller = PatchLabeller(frame, setting.families, choice.patches, groups, cuts, names)
    return Chosen(unions.shapes[sources[shown]], bits[shown], unions.states["white"][sources[shown]], labeller)


def join_pieces(job: Job, choice: Choice) -> tuple[Indices, Patches]:
    """Each patch's group, then FREE for the clutter; and patches of which a group's own row is its union."""
    count, held = len(choice.savings), Pairs.from_labels(choice.scene.owners, len(choice.savings))
    order = np.argsort(-held.sizes, kind="stable")
    unions, groups = choice.patches.take(np.append(order, order[:1])), np.full(count + 1, FREE, np.int32)
    if count:
        held, work = held.of_shapes(order)[0], new_work(choice.scene)
        groups[order] = merge(choice.scene, work, job.kinds, unions, held, (job.sought, job.n))
    return groups, unions


def dense_scene(setting: Setting, choice: Choice, labels: Labels) -> Scene:
    """More labelled points than the pool has, since a seam is narrow. Their normals are left out."""
    points, no_normals = setting.cloud.points, choice.scene.normals[:0]
    if len(points) <= POOL:
        return choice.scene._replace(normals=no_normals)
    rows = draw_pool(len(points), setting.job.seed, 4 * POOL)
    drawn = setting.gauge.frame.inward(rows_of(points, rows))
    if np.isnan(drawn.min()):
        present = ~np.isnan(drawn).any(1)
        rows, drawn = rows[present], drawn[present]
    scene, order = bare_scene(drawn, no_normals, (len(rows) // (FITTED * BINS // 2)).bit_length())
    return scene._replace(owners=labels.patches[rows[order]])
