"""From patches to shapes: joins the pieces of each, parts ground and faces, and keeps those asked for."""

import math

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices
from mmlvision.fitting.degenerate import why_unfixed
from mmlvision.fitting.label import PatchLabeller
from mmlvision.fitting.laser import find_laser
from mmlvision.fitting.measure import Chosen, independent_points, outward
from mmlvision.fitting.merge import Wanted, join_pieces
from mmlvision.fitting.openings import find_openings
from mmlvision.fitting.patches import FREE, Patches
from mmlvision.fitting.prices import ROUGH
from mmlvision.fitting.remnants import are_remnants
from mmlvision.fitting.scene import BINS, Scene
from mmlvision.fitting.seams import DEPTH, Band, Cuts, part_faces
from mmlvision.fitting.search import Found, Setting
from mmlvision.fitting.terrain import find_ground
from mmlvision.sets.geometry import family_named
from mmlvision.sets.pairs import Pairs

ECHO = 0.125  # the echoes at a ball's rim are at most this share of its points


def count_shapes(setting: Setting, found: Found) -> tuple[dict[str, Chosen], str]:
    """The shapes of each family that is sought; and if one was forced on points that do not fix it, why they do not."""
    (scene, patches, savings), job, count = found.choice, setting.job, len(found.choice.savings)
    d = scene.points.shape[1]
    planar = d == job.kinds["freedoms"][0] == 3
    uncounted = count and job.sought[0] and setting.options.clutter and not job.n
    laser = None
    if uncounted and d == 2 and not found.atlas.charts:
        laser = find_laser(scene.points, Pairs.from_labels(scene.owners, count))
    groups, unions = join_pieces(scene, job.kinds, patches, Wanted(int(job.sought.argmax()), job.n, bool(laser)))
    bands, divided = list[Band](), np.zeros(count, bool)
    if uncounted and planar:
        bands, divided = find_ground(found.choice, found.pool, groups, unions)
    elif laser:
        bands, divided = find_openings(laser, scene, groups, unions)
    bits, kinds = np.bincount(groups, savings, count) / math.log(2), unions.states["kind"]
    shown = job.is_sought(unions) & (np.bincount(groups, minlength=count) > 0)
    if job.n != 1 and d == 3 and "sphere:Sphere" in setting.families:
        shown &= ~are_echoes(unions, np.flatnonzero(shown & (kinds == setting.families.index("sphere:Sphere"))))
    if found.atlas.charts and planar:
        remnants = are_remnants(scene, setting.families, groups, unions, len(found.atlas.pooled.patches.states))
        shown, bands = shown & ~remnants, [band for band in bands if not remnants[band.source]]
    causes = unfixed(setting, scene, groups, unions, shown)
    shown[list(causes)] = False
    groups = np.append(groups, [FREE, FREE]).astype(np.int32)
    sources: Indices = np.arange(count)
    cuts = Cuts(groups[:0], groups[:0], np.empty((0, 5)))
    if divided.any() or (planar and shown.sum() < (job.n or math.inf)):
        shown &= ~divided  # what no band takes is clutter
        faces = np.flatnonzero(shown & (kinds == 0) & (unions.states["mass"] >= BINS) & planar)  # or a mere facet
        cuts, sources = cut_faces(setting, labels := groups[found.labels.patches], unions, faces, bands)
        if len(sources) > count:
            bits, kinds = shared_bits(setting.cloud.points, labels, cuts, bits, len(sources)), kinds[sources]
            shown = np.append(shown, np.ones(len(sources) - count, bool))
    order, chosen = np.flatnonzero(shown)[np.argsort(-bits[shown], kind="stable")][: job.n or None], {}
    for kind in np.flatnonzero(job.sought):
        rows, names = order[kinds[order] == kind], np.full(len(sources) + 1, FREE, np.int32)
        names[rows] = np.arange(len(rows))
        own, labeller = unions.take(sources[rows]), PatchLabeller(found.atlas, groups, cuts, names)
        independent, rough = np.full(len(rows), np.inf), np.flatnonzero(own.states["white"] < ROUGH)
        if len(rough):
            held = Pairs.from_labels(groups[scene.owners], count).of_shapes(sources[rows[rough]])[0]
            family = family_named(setting.families[kind])
            independent[rough] = independent_points(family, scene.points, own.shapes[rough], held)
        chosen[setting.families[kind]] = Chosen(own.shapes, bits[rows], own.states["white"], independent, labeller)
    return chosen, next(iter(causes.values()), "")


def unfixed(setting: Setting, scene: Scene, groups: Indices, unions: Patches, shown: Flags) -> dict[int, str]:
    """The curved shapes in space that the user's options force on points which do not fix them, each with the cause."""
    options, causes = setting.options, {}
    if options.radius or (options.clutter and not options.n) or scene.points.shape[1] != 3:
        return {}
    held = Pairs.from_labels(np.append(groups, FREE).astype(np.int32)[scene.owners], len(groups))
    unsought = [name for name, sought in zip(setting.families, setting.job.sought, strict=True) if not sought]
    for row in np.flatnonzero(shown & (unions.states["kind"] > 0)).tolist():
        family, points = (
            family_named(setting.families[unions.states["kind"][row]]),
            held.between(row, row + 1)[0].points,
        )
        rivals = [name for name in unsought if name in family.simpler]
        causes[row] = why_unfixed(family, unions.shapes[row], scene.points[points], rivals, scene.least_noise)
    return {row: cause for row, cause in causes.items() if cause}


def are_echoes(unions: Patches, balls: Indices) -> Flags:
    """Which balls are a far greater one's rim, where a beam that half misses it leaves a skirt of points.

    Such a ball is not much smaller, but has few points. They lie about the other, and its surface cuts deep into
    that or is nearly flat beside it.
    """
    echoes, states, centroids = np.zeros(len(unions.states), bool), unions.states.take(balls), unions.centroids[balls]
    centers, radii, masses = unions.shapes[balls, :3], unions.shapes[balls, 3], states["mass"]
    for great in np.flatnonzero(ECHO * masses > masses.min(initial=np.inf)):
        radius, apart = radii[great], np.linalg.norm(centers - centers[great], axis=1)
        near = np.hypot(np.linalg.norm(centroids - centers[great], axis=1), states["size"]) < 2 * radius
        cutting = (abs(apart - radii) < radius) & (apart < radii + radius / 2)
        echoes[balls] |= (
            (masses < ECHO * masses[great]) & (2 * radii > radius) & near & (cutting | (radii > 4 * radius))
        )
    return echoes


def cut_faces(
    setting: Setting, groups: Indices, unions: Patches, faces: Indices, bands: list[Band]
) -> tuple[Cuts, Indices]:
    """The cuts of the faces' seams and of the bands; and for every group after them, the union that it is of."""
    frame, sources = setting.gauge.frame, list(range(len(unions.states)))
    shapes = outward(unions.shapes[faces], frame, family_named(setting.families[0]))
    depths = np.minimum(DEPTH * unions.states["sigma"], unions.states["size"] / (2 * DEPTH))[faces] * frame.size
    cuts = part_faces(
        setting.cloud.points,
        groups,
        dict(zip(faces.tolist(), zip(shapes, depths, strict=True), strict=True)),
        len(sources),
    )
    for old, _, _ in cuts:
        sources.append(sources[old])
    for source, olds, plane in bands:
        normal = np.zeros(len(frame.origin))
        normal[frame.columns] = plane[:-2]
        levels = plane[-2:] * frame.size + normal @ frame.origin
        cuts += [(old, len(sources), np.append(normal, levels)) for old in olds]
        sources.append(source)
    ends = np.array([cut[:2] for cut in cuts], np.int32).reshape(-1, 2)
    return Cuts(ends[:, 0], ends[:, 1], np.reshape([cut[2] for cut in cuts], (-1, len(frame.origin) + 2))), np.array(
        sources, int
    )


def shared_bits(points: Floats, groups: Indices, cuts: Cuts, bits: Floats, count: int) -> Floats:
    """Those of each of `count` groups after the cuts: every point takes its share along."""
    each, after = (
        np.append(bits / np.maximum(np.bincount(groups + 1, minlength=len(bits) + 1)[1:], 1), 0),
        groups.copy(),
    )
    cuts.apply(points, after)
    return np.bincount(after + 1, each[groups], count + 1)[1:].astype(np.float64)
