"""From patches to shapes: joins the pieces of each, parts ground and faces, and keeps those that were asked for."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices
from mmlvision.fitting.cuts import LEAST_POINTS, NO_CUTS, Cuts, Slab, cuts_of, shared_out
from mmlvision.fitting.degenerate import are_unfixed
from mmlvision.fitting.instruments.echoes import are_echoes
from mmlvision.fitting.instruments.laser import find_laser
from mmlvision.fitting.instruments.openings import find_openings
from mmlvision.fitting.label import PatchLabeller
from mmlvision.fitting.measure import Chosen, independent_points
from mmlvision.fitting.merge import Wanted, have_patches, join_pieces
from mmlvision.fitting.patches import FLAT, FREE, Patches
from mmlvision.fitting.prices import ROUGH
from mmlvision.fitting.remnants import are_remnants
from mmlvision.fitting.seams import find_seams
from mmlvision.fitting.search import Found, Setting
from mmlvision.fitting.terrain import find_ground
from mmlvision.sets.geometry import family_named
from mmlvision.sets.pairs import Pairs

SPHERE = "sphere:Sphere"
UNLABELLED = np.array([FREE, FREE], np.int32)  # the groups of the points that are FREE or REMOTE


class Groups(NamedTuple):
    """The patches that are one shape."""

    of_patches: Indices  # and then UNLABELLED
    unions: Patches  # a row for each group
    shown: Flags  # whether that is to be reported whole
    slabs: list[Slab]  # the parts that are cut from them

    def held(self, found: Found) -> Pairs:
        """Each one's points among those that were searched."""
        return Pairs.from_labels(self.of_patches.take(found.choice.scene.owners), len(self.shown))


def count_shapes(setting: Setting, found: Found) -> tuple[dict[str, Chosen], str]:
    """The shapes of each family that is sought; and if one was forced on points that do not fix it, why they do not."""
    spec, groups, causes = setting.spec, grouped(setting, found), {}
    (of_patches, unions, shown, slabs), count = groups, len(groups.shown)
    if len(setting.units.frame.columns) == 3:
        causes = drop_misread(setting, found, groups)
        if spec.surfaces and spec.sought[FLAT] and np.count_nonzero(shown) < (spec.n or math.inf):
            faces = (shown & (unions.states["kind"] == FLAT) & (unions.states["mass"] >= LEAST_POINTS)).nonzero()[0]
            slabs = (
                find_seams(setting, found.labels.patches, of_patches, unions, faces) + slabs if len(faces) else slabs
            )
    savings = np.bincount(of_patches[:count], found.choice.savings, count).astype(float)
    sources, cuts = np.arange(count), NO_CUTS
    if slabs:
        cuts, sources = cuts_of(slabs, setting.units.frame, count), np.append(sources, [slab.source for slab in slabs])
        savings = shared_out(savings, cuts, setting.cloud.points, of_patches.take(found.labels.patches))
        shown = np.append(shown, np.ones(len(slabs), bool))
    order, chosen = (-savings).argsort(kind="stable"), {}
    if spec.min_length:  # measuring will drop the short ones, so they come last
        order = order[spec.is_short(unions)[sources[order]].argsort(kind="stable")]
    order = order[shown[order]][: spec.n or None]  # no two share a point by now, so the best n save most together
    for kind in spec.sought.nonzero()[0].tolist():
        rows = order[unions.states["kind"][sources[order]] == kind]
        chosen[spec.families[kind]] = as_chosen(found, groups, cuts, Shapes(kind, rows, sources, savings))
    return chosen, next(iter(causes.values()), "")


def grouped(setting: Setting, found: Found) -> Groups:
    """Joins the pieces of each shape. Without a count, divides undulating ground, and walls that a laser passed."""
    (scene, patches, _), spec, laser = found.choice, setting.spec, None
    count, d = len(patches.states), scene.points.shape[1]
    uncounted = count and spec.sought[FLAT] and setting.options.clutter and not spec.n
    if uncounted and d == 2 and not found.patch_index.trees:
        laser = find_laser(scene.points, Pairs.from_labels(scene.owners, count))
    of_patches, unions = join_pieces(scene, spec.kinds, patches, Wanted(int(spec.sought.argmax()), spec.n, bool(laser)))
    groups = Groups(np.concatenate([of_patches, UNLABELLED]), unions, spec.is_sought(unions), [])
    if uncounted and spec.surfaces and d == 3:
        slabs, divided = find_ground(found.choice, found.pool, groups.of_patches[:count], unions)
    elif laser:
        slabs, divided = find_openings(laser, scene, spec.kinds, unions, groups.held(found))
    else:
        return groups._replace(shown=groups.shown & have_patches(of_patches))
    whole = have_patches(groups.of_patches[:count]) & ~divided  # what no slab takes is clutter
    return groups._replace(shown=groups.shown & whole, slabs=slabs)


def drop_misread(setting: Setting, found: Found, groups: Groups) -> dict[int, str]:
    """In space, hides echoes, remnants, and shapes that were forced on points. Returns why those do not fix them."""
    (_, _, spec, options), (of_patches, unions, shown, slabs), scene = setting, groups, found.choice.scene
    if spec.n != 1 and SPHERE in spec.families and spec.sought[kind := spec.families.index(SPHERE)]:
        shown &= ~are_echoes(unions, np.flatnonzero(shown & (unions.states["kind"] == kind)))
    if found.patch_index.trees and spec.surfaces:
        pooled = len(found.patch_index.pooled.patches.states)
        remnants = are_remnants(scene, spec.families, of_patches[: len(shown)], unions, pooled)
        shown &= ~remnants
        slabs[:] = [slab for slab in slabs if not remnants[slab.source]]
    if options.radius or (options.clutter and not options.n):
        return {}
    causes = are_unfixed(scene, spec, unions, groups.held(found), shown)
    shown[list(causes)] = False
    return causes


class Shapes(NamedTuple):
    """Those of one kind, among the groups and then the slabs."""

    kind: int
    rows: Indices
    sources: Indices  # for every group and slab: the union that it is of,
    savings: Floats  # and its nats


def as_chosen(found: Found, groups: Groups, cuts: Cuts, shapes: Shapes) -> Chosen:
    """What measuring needs to know of some shapes."""
    kind, rows, sources, savings = shapes
    names, unions = np.full(len(sources) + 1, FREE, np.int32), sources[rows]
    names[rows], own, whites = np.arange(len(rows)), groups.unions.shapes[unions], groups.unions.states["white"][unions]
    independent, rough = np.full(len(rows), np.inf), (whites < ROUGH).nonzero()[0]
    if len(rough):
        family, held = family_named(found.patch_index.families[kind]), groups.held(found).of_shapes(unions[rough])[0]
        independent[rough] = independent_points(family, found.choice.scene.points, own[rough], held)
    labeller = PatchLabeller(found.patch_index, groups.of_patches, cuts, names)
    return Chosen(own, savings[rows] / math.log(2), whites, independent, labeller)
