"""Spheres and ellipses that propose themselves: an algebraic fit is the start, and the true distance does the rest."""

import math
from typing import Any

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.compiling import kernel
from mmlvision.sets.algebraic import fit_ellipse
from mmlvision.sets.ellipse import Ellipse as PlainEllipse
from mmlvision.sets.ellipse import canonical
from mmlvision.sets.models.learnable import Learnable, Scale
from mmlvision.sets.moments import moments, principal_axes
from mmlvision.sets.pairs import Pairs
from mmlvision.sets.sphere import Sphere as PlainSphere


class Sphere(PlainSphere, Learnable):
    """Circles, spheres and their like in any dimension. A row is the centre, then the radius."""

    def propose(self, points: Floats, pairs: Pairs, weights: Floats) -> Floats:
        shapes = np.empty((len(pairs.sizes), points.shape[1] + 1))
        for shape, span in zip(shapes, pairs.spans(), strict=True):
            own, shares = points[pairs.points[span]], weights[span] / weights[span].sum()
            mean = shares @ own
            offsets, roots = own - mean, np.sqrt(shares)
            squares = (offsets**2).sum(1)
            shift = np.linalg.lstsq(2 * offsets * roots[:, None], (squares - shares @ squares) * roots, rcond=None)[0]
            shape[:-1], shape[-1] = mean + shift, np.sqrt(shares @ squares + shift @ shift + self.scale.floor)
        return self.refit(points, shapes, pairs, weights)

    def describe(self, shape: Floats) -> dict[str, Any]:
        return {"center": shape[:-1], "radius": float(shape[-1])}

    def draw(self, shape: Floats, variance: float, count: int, rng: np.random.Generator) -> Floats:
        directions = rng.normal(size=(count, len(shape) - 1))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        return shape[:-1] + directions * rng.normal(shape[-1], np.sqrt(variance), (count, 1))


class Ellipse(PlainEllipse, Learnable):
    """Ellipses in the plane. A row is (x, y, a, b, angle)."""

    def prepared(self, scale: Scale) -> "Ellipse":
        if scale.dimensions != 2:
            raise ValueError(f"an Ellipse needs points in the plane; got n_features={scale.dimensions}")
        return super().prepared(scale)

    def propose(self, points: Floats, pairs: Pairs, weights: Floats) -> Floats:
        _, centres, covariances = moments(points, points[pairs.points[pairs.starts[:-1]]], pairs, weights)
        variances, axes = principal_axes(covariances)
        plain = np.c_[centres, np.sqrt(2 * variances + self.scale.floor), np.arctan2(axes[:, 0, 1], axes[:, 0, 0])]
        conics = algebraic_ellipses(points, *pairs)
        usable = np.isfinite(conics).all(1) & (conics[:, 3] > 0)
        return self.refit(points, np.where(usable[:, None], conics, plain), pairs, weights)

    def least_points(self) -> int:
        return 5

    def describe(self, shape: Floats) -> dict[str, Any]:
        row = canonical(shape[None])[0]
        return {"center": row[:2], "semi_axes": row[2:4], "angle": float(row[4])}


@kernel
def algebraic_ellipses(points: Floats, starts: Indices, members: Indices) -> Floats:
    shapes, scratch = np.empty((len(starts) - 1, 5)), np.empty((6, 6))
    for shape in range(len(shapes)):
        oval = fit_ellipse(points, members[starts[shape] : starts[shape + 1]], scratch)
        for column in range(4):
            shapes[shape, column] = oval[column]
        shapes[shape, 4] = math.atan2(oval.sin, oval.cos)
    return shapes
