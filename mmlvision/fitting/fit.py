"""From a cloud to a result: search a pool of its points, count, label every point, and refit."""

import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.fitting.chords import without_chords
from mmlvision.fitting.cloud import FINEST, Cloud, Units, distinct, gauge, pool_rows, unit_vectors, with_points
from mmlvision.fitting.counting import Patches, renaming, settle
from mmlvision.fitting.faces import finish_faces
from mmlvision.fitting.insisting import insist, sought
from mmlvision.fitting.labelling import Labeller
from mmlvision.fitting.options import Options
from mmlvision.fitting.reporting import report
from mmlvision.fitting.revision import revise
from mmlvision.fitting.search import LENIENT, search
from mmlvision.fitting.seeds import sample_size
from mmlvision.fitting.workspace import Scene
from mmlvision.learning.model import Rule
from mmlvision.results.shapes import Shapes
from mmlvision.sets.patch import KIND, SPHERE


class Pool(NamedTuple):
    """The distinct points on which shapes are sought."""

    scene: Scene
    weights: Floats
    units: Units
    share: float  # of the cloud's usable points that were drawn


def pooled(cloud: Cloud, kind: int, options: Options) -> Pool:
    d, (rows, usable) = cloud.points.shape[1], pool_rows(cloud, options.seed)
    if usable < sample_size(kind, d):
        got = f"got {usable}" + (" that have weight and no NaN" if usable < len(cloud.points) else "")
        raise ValueError(f"points must have at least {sample_size(kind, d)} rows of {d} to fix one shape; {got}")
    points = cloud.points.take(rows, 0) if cloud.points.flags.c_contiguous else cloud.points[rows]
    units, floors = gauge(points)
    floors[-1] = max(floors[-1], cloud.least_noise / units.size)
    points, share = units.inward(points), len(rows) / usable
    order = distinct(points)
    rows, points = rows[order], points.take(order, 0)
    noise = min(max(options.noise / units.size, floors[-1]), 1 / FINEST) if options.noise else 0.0
    scene = Scene(points, points.T.copy(), unit_vectors(cloud.normals, rows, d), floors, float(noise), kind)
    return Pool(scene, np.ones(len(rows)) if cloud.weights is None else cloud.weights[rows], units, share)


def count_patches(scene: Scene, weights: Floats, rule: Rule, options: Options) -> Patches:
    """The patches that shorten the description, or as many as the user has asked for."""
    patches = settle(scene, weights, *search(scene, LENIENT, options.seed, options.threads), rule)
    patches = finish_faces(scene, weights, revise(scene, weights, patches, rule, options.seed), rule)
    return insist(scene, weights, patches, rule, options) if options.n else without_chords(scene, patches)


def fit(cloud: Cloud, kind: int, result: type[Shapes], options: Options) -> Any:
    """The shapes of one kind of patch among a cloud's points, as a `result`."""
    scene, weights, units, share = pooled(cloud, kind, options)
    rule = Rule(options.method, noise="fixed" if scene.noise else "own", shares="counts", threads=options.threads)
    patches = count_patches(scene, weights, rule, options)
    if options.n and not sought(scene, patches.rows):
        flat = "line" if len(scene.columns) == 2 else "hyperplane"
        cause = f"lie on a {flat}, within their noise" if kind >= SPHERE else "span too few directions"
        cause = "coincide" if len(weights) == 1 else cause
        raise ValueError(f"n={options.n} was asked for, but the points fix no {result.kind}: they {cause}")
    order = np.lexsort((-patches.savings, patches.rows[:, KIND]))
    empty = with_points(scene, scene.points[:0].copy(), scene.normals[:0].copy())
    labeller = Labeller(units, empty, patches.rows[order], renaming(len(order), np.arange(len(order))))
    return report(cloud, labeller, patches.savings[order] / share / math.log(2), rule, result, options)
