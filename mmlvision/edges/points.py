"""A picture's edge points, for users."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mmlvision.arrays import Flags, Floats, Indices
from mmlvision.edges.crests import HIGH
from mmlvision.edges.find import find_edges
from mmlvision.edges.picture import Source, load
from mmlvision.edges.pyramid import Focus, build_pyramid
from mmlvision.options import Options
from mmlvision.storing import stored
from mmlvision.threads import thread_count

OWN_BLUR = 0.4  # square pixels that the pixels' area and the central difference add to an edge's variance
MOSTLY_NEW = 0.25  # share of a chain's points that may have children: in a chain that is shown, about half do
WIDEST_BLUR = 10.0  # a layer's pixels: a flatter crest has no measurable width


@stored
@dataclass(frozen=True, eq=False)
class EdgePoints:
    """Points on a picture's edges, in order along each chain. The point fitters take them as they are.

    Attributes
    ----------
    points : (n, 2) array
        x and y, between the pixels.
    normals : (n, 2) array
        Unit vectors across the edge, toward its brighter side.
    strengths : (n,) array
        The smoothed gradient, in the picture's levels per pixel.
    blurs : (n,) array
        The picture's own blur across the edge, as a Gaussian's sigma in pixels. Single values are noisy.
    chains : (n,) array
        The number of the chain that each point is linked into.
    """

    points: Floats
    normals: Floats
    strengths: Floats
    blurs: Floats
    chains: Indices

    def __len__(self) -> int:
        return len(self.points)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.points, dtype, copy=copy is not False)


def edge_points(
    image: Source, *, mask: ArrayLike | None = None, noise: float | None = None, threads: int | None = None
) -> EdgePoints:
    """Finds a picture's edges as sub-pixel points with normals. Its own noise sets the thresholds.

    Faint and soft edges come from a coarser scale. The parameters are those of `detect`.
    """
    options, picture = Options(noise=noise, threads=thread_count(threads)), load(image, mask)
    pyramid = build_pyramid(picture, noise, Focus(), options.threads)
    edges = find_edges(pyramid, 1, options.threads)
    numbers = np.repeat(np.arange(len(edges.starts) - 1), np.diff(edges.starts))
    clear = np.bincount(numbers, edges.points["strength"] - HIGH * edges.regions["hiding"][edges.points["tile"]]) > 0
    kept = (clear & finest_chains(edges.parents, numbers, clear))[numbers]
    points = edges.points.compress(kept)
    scales, smoothings, lefts, tops = (
        edges.layers[name][points["layer"]] for name in ("scale", "smoothing", "left", "top")
    )
    variances = 1 / np.maximum(points["sharpness"], WIDEST_BLUR**-2, dtype=float) - smoothings**2 - OWN_BLUR
    return EdgePoints(
        np.column_stack([points["x"] * scales + lefts, points["y"] * scales + tops]) + picture.origin,
        np.column_stack([points["nx"], points["ny"]]).astype(float),
        points["strength"] * (pyramid.contrast * picture.unit / scales),
        np.sqrt(np.maximum(variances, 0)) * scales,
        np.unique(numbers[kept], return_inverse=True)[1],
    )


def finest_chains(parents: Indices, numbers: Indices, clear: Flags) -> Flags:
    """Flags the chains that no finer layer shows clearly. `numbers` are the points' chains."""
    shown, views = np.zeros(len(parents), bool), parents[clear[numbers]]
    while len(views := views[views >= 0]):
        shown[views] = True
        views = parents[np.unique(views)]
    return np.bincount(numbers, shown) < MOSTLY_NEW * np.bincount(numbers)
