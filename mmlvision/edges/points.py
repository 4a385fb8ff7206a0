"""A picture's edge points, for users."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mmlvision.arrays import Floats, Indices
from mmlvision.edges.layer import Known, find_edges
from mmlvision.edges.picture import Source, load
from mmlvision.edges.scales import OWN_BLUR, SMOOTHING, Pyramid, check_noise
from mmlvision.storing import stored
from mmlvision.threads import thread_count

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
    check_noise(noise)
    picture, threads = load(image, mask), thread_count(threads)
    pyramid = Pyramid(picture, noise, stride=1)
    layers = [pyramid.main_layer(SMOOTHING, threads)]
    for plane in pyramid.other_planes(layers[0].plane, thorough=False):
        layers.append(
            find_edges(
                plane, threads, [Known(layer.in_picture(layer.chains.points), layer.plane.scale) for layer in layers]
            )
        )
    columns = []
    for layer in layers:
        chains, plane = layer.chains, layer.plane
        variances = 1 / np.maximum(chains.sharpness, WIDEST_BLUR**-2, dtype=float) - plane.smoothing**2 - OWN_BLUR
        strengths = chains.strengths.astype(float) * (plane.range * picture.unit / plane.scale)
        blurs = np.sqrt(np.maximum(variances, 0)) * plane.scale
        columns.append(
            (layer.in_picture(chains.points), chains.normals.astype(float), strengths, blurs, np.diff(chains.starts))
        )
    points, normals, strengths, blurs, sizes = map(np.concatenate, zip(*columns, strict=True))
    return EdgePoints(points, normals, strengths, blurs, np.repeat(np.arange(len(sizes)), sizes))
