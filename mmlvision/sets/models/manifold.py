"""Flats with a bell-shaped extent: the sets of PCA, MCA and their local forms (eq. 12 and 16-19).

A row is the dimension r, the centre, r variances along the flat, and r unit axes. Zeros pad the last two.
"""

import math
from typing import Any

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.sets.models.learnable import Scale, SimpleFamily
from mmlvision.sets.models.point import Point
from mmlvision.sets.moments import moments, principal_axes
from mmlvision.sets.pairs import Pairs

MAX_AXES = 255  # that description length may choose: every row has room for them
WIDE = 64  # dimensions beyond which a group of few points is cheaper to decompose than its covariance


class Manifold(SimpleFamily):
    """Linear manifolds: shifted subspaces.

    Parameters
    ----------
    dimension : int or None
        The number of axes. A negative number counts back from the data's: -1 is a hyperplane. None lets
        description length choose it for each shape.
    bounded : bool
        Whether points pay for lying far out along the manifold. Without that it has no density (section 4.3).
    """

    def __init__(self, dimension: int | None = None, bounded: bool = True) -> None:
        self.dimension, self.bounded = dimension, bounded

    def prepared(self, scale: Scale) -> "Manifold":
        ready, d = super().prepared(scale), scale.dimensions
        if self.dimension is not None:
            if not (isinstance(self.dimension, int | np.integer) and -d <= self.dimension <= d):
                raise ValueError(
                    f"a manifold's dimension must be a whole number up to n_features={d}; got {self.dimension!r}"
                )
            ready.dimension = self.dimension + d * (self.dimension < 0)
        return ready

    @property
    def room(self) -> int:
        """The most axes that a row holds."""
        return min(self.scale.dimensions - 1, MAX_AXES) if self.dimension is None else self.dimension

    def parts(self, shape: Floats) -> tuple[Floats, Floats, Floats]:
        """A row's centre, its variances (r,) and its axes (r, d), as views."""
        d, r = self.scale.dimensions, int(shape[0])
        axes = 1 + d + self.room
        return shape[1 : 1 + d], shape[1 + d : 1 + d + r], shape[axes : axes + r * d].reshape(r, d)

    def measures(self, points: Floats, shape: Floats) -> tuple[Floats, Floats]:
        """Each point's squared distance off the flat, and half its squared standard score along it."""
        centre, variances, axes = self.parts(shape)
        offsets = points - centre
        along = np.square(offsets @ axes.T)
        off = np.einsum("ij,ij->i", offsets, offsets) - along @ np.ones(len(axes))
        return np.maximum(off, 0) * (len(axes) < len(centre)), along @ (0.5 * self.bounded / variances)

    def errors(self, points: Floats, shape: Floats) -> Floats:
        return self.measures(points, shape)[0]

    def extras(self, points: Floats, shape: Floats) -> Floats:
        centre, variances, axes = self.parts(shape)
        return np.square((points - centre) @ axes.T) @ (0.5 * self.bounded / variances)

    def costs(self, points: Floats, shape: Floats, slope: float) -> Floats:
        off, along = self.measures(points, shape)
        return slope * off + along

    def fit(self, points: Floats, weights: Floats, shape: Floats | None) -> Floats:
        everyone = Pairs.every(len(points), 1)
        return (
            self.propose(points, everyone, weights)[0]
            if shape is None
            else self.refit(points, shape[None], everyone, weights)[0]
        )

    def propose(self, points: Floats, pairs: Pairs, weights: Floats) -> Floats:
        masses, centres, variances, axes = spectra(points, pairs, weights, self.room, self.dimension or 0)
        return self.rows(self.dimensions_for(variances, masses, pairs.sizes), centres, variances, axes)

    def refit(self, points: Floats, shapes: Floats, pairs: Pairs, weights: Floats) -> Floats:
        masses, *rest = spectra(points, pairs, weights, self.room, int(shapes[:, 0].max()))
        return np.where(masses[:, None] > 0, self.rows(shapes[:, 0], *rest), shapes)

    def rows(self, dimensions: Floats, centres: Floats, variances: Floats, axes: Floats) -> Floats:
        parts = zip(dimensions.astype(int), centres, variances, axes, strict=True)
        return np.array([self.row(centre, along[:r], own[:r]) for r, centre, along, own in parts])

    def row(self, centre: Floats, variances: Floats, axes: Floats) -> Floats:
        """The inverse of `parts`."""
        shape = np.zeros((1 + self.room) * (1 + len(centre)))
        shape[0] = len(axes)
        for part, values in zip(
            self.parts(shape), (centre, np.maximum(variances, self.scale.floor), axes), strict=True
        ):
            part[:] = values
        return shape

    def dimensions_for(self, variances: Floats, masses: Floats, sizes: Indices) -> Floats:
        """Each group's dimension: the one given, or that of the shortest description, from its variances."""
        if self.dimension is not None:
            return np.full(len(masses), self.dimension)
        d, masses = variances.shape[1], masses[:, None]
        off = d - np.arange(d)
        residuals = np.cumsum(variances[:, ::-1], axis=1)[:, ::-1] / off
        noises, variances = np.maximum(residuals, self.scale.floor), np.maximum(variances, self.scale.floor)
        along = np.cumsum(np.log(variances) + 1, axis=1) - np.log(variances) - 1
        lengths = masses / 2 * (along + off * (np.log(noises) + residuals / noises))
        lengths += prices(variances[:, :-1], d, masses, noises, self.scale.span)
        # With more axes than half its points, a flat would mostly thread the noise.
        return np.where(np.arange(d) <= np.minimum((sizes[:, None] - 1) // 2, self.room), lengths, np.inf).argmin(1)

    def lengthwise(self, shapes: Floats) -> Floats:
        """(k, room): the variances along each flat, padded with zeros."""
        return shapes[:, 1 + self.scale.dimensions :][:, : self.room]

    def parameter_costs(self, shapes: Floats, masses: Floats, variances: Floats, span: float) -> Floats:
        along = np.maximum(self.lengthwise(shapes), self.scale.floor)
        table = prices(along, self.scale.dimensions, masses[:, None], variances[:, None], span)
        return table[np.arange(len(shapes)), shapes[:, 0].astype(int)]

    def codimensions(self, points: Floats, shapes: Floats) -> Floats:
        return points.shape[1] - shapes[:, 0]

    def log_extents(self, shapes: Floats) -> Floats | float:
        variances = self.lengthwise(shapes)
        return np.log(np.where(variances > 0, 2 * math.pi * variances, 1)).sum(1) / 2 if self.bounded else 0.0

    def least_points(self) -> int:
        return 1 + (min(self.room, 4) if self.dimension is None else self.dimension)

    def adjustable(self, shape: Floats) -> slice:
        return slice(1, 1 + self.scale.dimensions)

    def describe(self, shape: Floats) -> dict[str, Any]:
        return dict(zip(("center", "variances", "axes"), self.parts(shape), strict=True))

    def draw(self, shape: Floats, variance: float, count: int, rng: np.random.Generator) -> Floats:
        centre, variances, axes = self.parts(shape)
        noise = rng.normal(0, math.sqrt(variance), (count, len(centre)))
        return centre + noise + (rng.normal(0, np.sqrt(variances), (count, len(axes))) - noise @ axes.T) @ axes


def prices(variances: Floats, d: int, masses: Floats, noises: Floats, span: float) -> Floats:
    """The cost of stating each flat with none, one, two... of its axes: ln(range / standard error) for each parameter.

    An axis turns towards each shorter direction, and the more they differ in length, the more exactly that is known.
    """
    r, logs = np.arange(variances.shape[1] + 1), np.c_[np.zeros(len(variances)), np.log(variances)]
    summed, off = np.cumsum(logs, axis=1), d - r
    centre = d * np.log(span**2) - summed - off * np.log(noises)
    tilts = off * (summed - r * np.log(noises))
    twists = (r + 1) * summed - 2 * np.cumsum(r * logs, axis=1)
    count = d + r + r * off + r * (r - 1) / 2
    return (np.maximum(centre, 0) + np.maximum(tilts, 0) + twists + count * np.log1p(masses)) / 2


def spectra(points: Floats, pairs: Pairs, weights: Floats, room: int, needed: int) -> tuple[Floats, ...]:
    """Each group's mass, centre, (d,) variances and first `room` axes, of which those past `needed` may be zero."""
    d, count = points.shape[1], len(pairs.sizes)
    origins = points[np.append(pairs.points, 0)[pairs.starts[:-1]]]
    if d <= WIDE or pairs.sizes.max() >= d or pairs.sizes.min() < needed:
        masses, centres, covariances = moments(points, origins, pairs, weights)
        variances, axes = principal_axes(covariances)
        return masses, centres, variances, axes[:, :room]
    masses, centres = pairs.sums(weights), Point().refit(points, origins, pairs, weights)
    variances, axes = np.zeros((count, d)), np.zeros((count, room, d))
    for group, span in enumerate(pairs.spans()):
        if masses[group] > 0:
            offsets = (points[pairs.points[span]] - centres[group]) * np.sqrt(weights[span, None] / masses[group])
            columns, sizes, _ = np.linalg.svd(offsets.T, full_matrices=False)
            variances[group, : len(sizes)], axes[group, : len(sizes)] = sizes**2, signed(columns.T[:room])
    return masses, centres, variances, axes


def signed(axes: Floats) -> Floats:
    """Each axis with its largest entry positive."""
    return axes * np.sign(np.take_along_axis(axes, abs(axes).argmax(1)[:, None], 1))


class Line(Manifold):
    """Straight lines in any dimension: manifolds with one axis."""

    def __init__(self, bounded: bool = True) -> None:
        super().__init__(1, bounded)


class Hyperplane(Manifold):
    """Manifolds with one direction off them."""

    def __init__(self, bounded: bool = True) -> None:
        super().__init__(-1, bounded)

    def describe(self, shape: Floats) -> dict[str, Any]:
        axes = self.parts(shape)[2]
        return super().describe(shape) | {"normal": principal_axes((axes.T @ axes)[None])[1][0, -1]}
