"""From a cloud to a result: search a pool of its points, count, label every point, and refit."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.fitting.cloud import Cloud, Units, distinct, gauge, pool_rows, unit_vectors, with_points
from mmlvision.fitting.counting import settle
from mmlvision.fitting.faces import finish_faces
from mmlvision.fitting.insisting import insist
from mmlvision.fitting.labelling import Labeller
from mmlvision.fitting.options import Options
from mmlvision.fitting.reporting import report
from mmlvision.fitting.revision import revise
from mmlvision.fitting.search import LENIENT, search
from mmlvision.fitting.seeds import sample_size
from mmlvision.fitting.workspace import Scene
from mmlvision.learning.model import Rule
from mmlvision.results.shapes import Shapes
from mmlvision.sets.patch import KIND


def pooled(cloud: Cloud, kind: int, options: Options) -> tuple[Scene, Floats, Units]:
    """The distinct points on which shapes are sought, their weights, and their units."""
    d, rows = cloud.points.shape[1], pool_rows(cloud, options.seed)
    if len(rows) < sample_size(kind, d):
        usable = f"got {len(rows)}" + (" that have weight and no NaN" if len(rows) < len(cloud.points) else "")
        raise ValueError(f"points must have at least {sample_size(kind, d)} rows to fix one shape; {usable}")
    points = cloud.points.take(rows, 0) if cloud.points.flags.c_contiguous else cloud.points[rows]
    units, floors = gauge(points)
    points = units.inward(points)
    rows, points = rows[order := distinct(points)], points.take(order, 0)
    noise = max(options.noise / units.size, floors[-1]) if options.noise else 0.0
    scene = Scene(points, points.T.copy(), unit_vectors(cloud.normals, rows, d), floors, float(noise), kind)
    return scene, np.ones(len(rows)) if cloud.weights is None else cloud.weights[rows], units


def fit(cloud: Cloud, kind: int, result: type[Shapes], options: Options) -> Any:
    scene, weights, units = pooled(cloud, kind, options)
    noise = "fixed" if scene.noise else "own"
    rule = Rule(options.method, noise=noise, shares="counts")
    patches = settle(scene, weights, *search(scene, LENIENT, options.seed, options.threads), rule, 1.0)
    patches = revise(scene, weights, patches, rule, options)
    patches = finish_faces(scene, weights, patches, rule)
    if options.n:
        patches = insist(scene, weights, patches, rule, options)
    order = np.argsort(patches.rows[:, KIND], kind="stable")
    empty = with_points(scene, scene.points[:0].copy(), scene.normals[:0].copy())
    labeller = Labeller(units, empty, patches.rows[order], np.empty(0, np.int32))
    holdings = labeller.holdings(cloud, replace(rule, threads=options.threads))
    bits = patches.savings[order] * (len(cloud.points) / len(weights) / math.log(2))
    return report(cloud, labeller, holdings, bits, result, options)
