"""Checks of the arguments that results take."""

import math
from numbers import Real
from typing import Any

import numpy as np

from mmlvision.arrays import Floats


def checked_points(points: Any, dimensions: int) -> Floats:
    """An (n, d) array as kernels take it. One point alone becomes one row, and what is masked becomes NaN."""
    expected = f"points must be real numbers of shape (n, {dimensions}), like those that the shapes were found in"
    try:
        array = np.asarray(points)
        if array.dtype.kind not in "iufO":
            raise TypeError(f"their type is {array.dtype}")
        if np.ma.is_masked(points):
            array = np.ma.filled(points.astype(np.float64), np.nan)
        if array.ndim == 3 and array.shape[1] == 1:  # a contour from OpenCV
            array = array[:, 0]
        array = np.require(np.atleast_2d(array), np.float64, ["C", "W"])
    except (TypeError, ValueError) as error:
        raise ValueError(f"{expected}: {error}") from None
    if array.ndim != 2 or array.shape[1] != dimensions:
        raise ValueError(f"{expected}; got shape {np.shape(points)}")
    if np.isinf(array).any():
        raise ValueError("points must be finite, or NaN where a point is missing; got infinite values")
    return array


def checked_factor(factor: Any) -> float:
    if not isinstance(factor, Real) or not 0 < float(factor) < math.inf:
        raise ValueError(f"factor must be one positive number, such as millimetres per pixel; got {factor!r}")
    return float(factor)


def checked_image_shape(shape: Any) -> tuple[int, int]:
    sizes = np.asarray(shape)
    if sizes.shape not in ((2,), (3,)) or sizes.dtype.kind not in "iu" or sizes.min() < 0:
        got = f"an array of shape {sizes.shape}" if sizes.size > 4 else repr(shape)
        raise ValueError(f"shape must be the mask's (height, width), such as image.shape; got {got}")
    return int(sizes[0]), int(sizes[1])
