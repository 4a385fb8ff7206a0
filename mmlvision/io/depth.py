"""Turns a depth camera's picture into points."""

import math
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from mmlvision.arrays import Floats
from mmlvision.io.pixels import check_size


def points_from_depth(depth: ArrayLike, *, fx: float, fy: float, cx: float, cy: float) -> Floats:
    """The point that each pixel of a depth picture shows, through a pinhole camera.

    Parameters
    ----------
    depth : array-like of shape (height, width)
        Distances along the camera's axis, in any unit. Zero, negative, infinite, NaN and masked values mean that
        nothing was measured.
    fx, fy : float
        The focal lengths, in pixels.
    cx, cy : float
        The principal point's column and row. The centre of the top left pixel is (0, 0).

    Returns
    -------
    ndarray of shape (height * width, 3)
        float64 in the unit of `depth`, with x to the right, y down and z ahead. There is a row for each pixel, NaN
        where nothing was measured, so a fit's ``labels.reshape(height, width)`` lies over the picture.
    """
    for name, value in {"fx": fx, "fy": fy, "cx": cx, "cy": cy}.items():
        if not isinstance(value, Real) or not math.isfinite(value):
            raise ValueError(f"{name} must be a finite number of pixels; got {value!r}")
    if fx == 0 or fy == 0:
        raise ValueError(f"fx and fy must be focal lengths in pixels, and not zero; got {fx!r} and {fy!r}")
    values = np.asarray(depth)
    if values.dtype.kind not in "iuf":
        raise TypeError(f"depth must be an array of real numbers, as read_image gives; got type {values.dtype}")
    if values.ndim < 2 or values.shape[2:] not in ((), (1,)):
        raise ValueError(f"depth must have shape (height, width), with one distance a pixel; got {values.shape}")
    height, width = values.shape[:2]
    check_size(height, width, "depth")
    measured = (values > 0) & np.isfinite(values) & ~np.ma.getmask(depth)
    points = np.full((height, width, 3), np.nan)
    x, y, z = np.moveaxis(points, 2, 0)
    np.copyto(z, values.reshape(height, width), where=measured.reshape(height, width))
    np.multiply(z, (np.arange(width) - cx) / fx, out=x)
    np.multiply(z, (np.arange(height)[:, None] - cy) / fy, out=y)
    return points.reshape(-1, 3)
