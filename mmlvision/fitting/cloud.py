"""Checks the user's points, and brings them to one origin and unit."""

import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.casts import uint64
from mmlvision.compiling import kernel, lean
from mmlvision.fitting.instruments.rounding import FINEST, Rounding, rounding_of
from mmlvision.storing import stored
from mmlvision.threads import share

MOST_POINTS = 200_000_000
MOST_DIMENSIONS = 1000
LARGEST = 1e100  # of a coordinate: sums of squares must not overflow
POOL = 32_768  # points that are searched at once
SKIMMED = 2048  # points from which a centre, a size or a fit is read
BLOCK = 65_536  # coordinates labelled at once: their arrays stay in a core's cache
EDGE_NOISE = 0.4  # pixels: blur ties neighbouring edge points, so a short run looks far more exact than it is


class Cloud(NamedTuple):
    """Checked input. Nothing here is written to: it may be the user's own memory."""

    points: Floats  # (n, d) of any number type; a row with a NaN is missing
    normals: Floats | None
    weights: Floats | None
    least_noise: float = 0.0


@lean
def move_inward(points: Floats, origin: Floats, size: float) -> None:
    """NumPy is several times as slow along short rows."""
    for column in range(uint64(points.shape[1])):
        for point in range(uint64(len(points))):
            points[point, column] = (points[point, column] - origin[column]) / size


@stored
class Frame(NamedTuple):
    """The coordinates in which the search works. Survey coordinates have seven digits before the point."""

    origin: Floats
    size: float
    columns: Indices  # those that it looks at

    def inward(self, points: Floats) -> Floats:
        moved = np.array(points, np.float64, order="C")
        move_inward(moved, self.origin, self.size)
        if len(self.columns) == len(self.origin):
            return moved
        return moved.take(self.columns, 1) + 0 * moved.sum(1, keepdims=True)  # a NaN in any column makes a row missing

    def inward_rows(self, points: Floats, rows: Indices) -> Floats:
        """A block at a time, so that many rows are held only once."""
        moved = np.empty((len(rows), len(self.columns)))
        for first in range(0, len(rows), POOL):
            moved[first : first + POOL] = self.inward(rows_of(points, rows[first : first + POOL]))
        return moved


def numbers(values: Any, name: str) -> Floats:
    """An array of real numbers, in which what was masked is NaN."""
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its type is {array.dtype}")
        if np.ma.is_masked(values):
            return np.ma.filled(values.astype(np.float64), np.nan)
        return array.astype(np.float64) if array.dtype.kind in "bO" else array
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers, but {error}") from error


def checked_points(points: Any, dimensions: int | None = None) -> Floats:
    array = numbers(points, "points")
    if array.ndim == 3 and array.shape[1] == 1:  # a contour from OpenCV
        array = array[:, 0]
    if array.ndim != 2 or array.shape[1] < 2 or dimensions not in (None, array.shape[1]):
        wanted = f"(n, {dimensions})" if dimensions else "(n, d) with d from 2 up"
        hint = "; reshape a grid of points with points.reshape(-1, d)" if array.ndim == 3 else ""
        raise ValueError(f"points must have one row per point and the shape {wanted}; got {array.shape}{hint}")
    if len(array) > MOST_POINTS or array.shape[1] > MOST_DIMENSIONS:
        limit = f"{MOST_POINTS:,} rows and {MOST_DIMENSIONS:,} columns"
        raise ValueError(f"points may have up to {limit}, one row per point; got {array.shape}")
    if array.size and max(-float(np.fmin.reduce(array, None)), float(np.fmax.reduce(array, None))) > LARGEST:
        row = (abs(array) > np.float64(LARGEST)).any(1).argmax()
        raise ValueError(f"points must be finite and below {LARGEST:g}, or NaN if missing; row {row} is {array[row]}")
    return array


def checked_cloud(points: Any, normals: Any, weights: Any, dimensions: int | None) -> Cloud:
    from_edges = hasattr(points, "strengths") and hasattr(points, "normals")
    normals = points.normals if from_edges and normals is None else normals
    array = checked_points(points, dimensions)
    if normals is not None:
        normals = numbers(normals, "normals")
        if normals.shape != array.shape or np.isinf(normals).any():
            raise ValueError(f"normals must be finite and have the points' shape {array.shape}; got {normals.shape}")
    if weights is not None:
        weights = numbers(weights, "weights").astype(np.float64)
        if weights.shape != (len(array),):
            raise ValueError(f"weights must have one value per point, {len(array)} in all; got shape {weights.shape}")
        if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
            raise ValueError("weights must be finite and not negative, and at least one must be positive")
        weights /= weights.max()
        weights /= weights[weights > 0].mean()
    return Cloud(array, normals, weights, EDGE_NOISE if from_edges else 0.0)


def are_usable(cloud: Cloud) -> Any:
    """Whether each row is not missing and has some weight, or simply True."""
    usable = True if cloud.weights is None else cloud.weights > 0
    if np.isnan(cloud.points.min(initial=0)):
        for column in cloud.points.T:  # far faster than `any` along short rows
            usable &= column == column
    return usable


def draw_pool(count: int, most: int = POOL) -> Indices:
    """Up to `most` of so many rows, one from each stretch: memory is read in order, and no row comes twice."""
    if count <= most:
        return np.arange(count)
    edges = np.arange(most + 1) * count // most
    return edges[:-1] + (np.random.default_rng(0).random(most) * np.diff(edges)).astype(np.int64)


def rows_of(points: Floats, rows: Indices) -> Floats:
    return points.take(rows, 0) if points.flags.c_contiguous else points[rows]  # `take` is faster, but would copy all


@kernel
def keys_of(points: Floats, middle: Floats) -> Floats:
    """A number for each point, which two different points hardly ever share."""
    keys = np.zeros(len(points))
    for column in range(uint64(points.shape[1])):
        weight = (column + math.pi) ** -0.5
        for point in range(uint64(len(points))):
            keys[point] += (points[point, column] - middle[column]) * weight
    return keys


def distinct(points: Floats, rows: Indices) -> Indices:
    """One of the rows for each point, however often it is repeated, in an order that does not depend on theirs."""
    points = np.ascontiguousarray(rows_of(points, rows), np.float64)
    middle = np.sort(points[:: len(points) // 9 + 1], 0)[min(len(points), 9) // 3]  # far from zero, keys would tie
    order = (keys := keys_of(points, middle)).argsort()
    keys, new = keys.take(order), np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=new[1:])
    return rows.take(order.compress(new))


class CloudUnits(NamedTuple):
    frame: Frame
    least_noise: float  # that the points' digits allow
    rounding: Rounding


def find_units(points: Floats, flat: bool) -> CloudUnits:
    """The frame that suits some distinct points, which far ones do not sway, and their resolution in it.

    If `flat`, the frame leaves out constant columns, down to two.
    """
    epsilon = np.finfo(points.dtype if points.dtype.kind == "f" else np.float64).eps
    sample = np.array(points[:: len(points) // SKIMMED + 1], np.float64, order="C")
    values = sample.T.copy()
    values.sort()
    count = values.shape[1]
    origin = values[:, count // 2].copy()
    size = float((values[:, -1 - count // 10] / 2 - values[:, count // 10] / 2).max())
    size = size or float(abs(points - origin).max()) or 1.0
    if size < 1 / LARGEST:
        raise ValueError(f"points must spread over at least {1 / LARGEST:g}; they spread over {size:g}")
    columns = np.arange(len(origin))
    if flat and len(origin) > 2 and (values[:, 0] == values[:, -1]).any():
        constant = (points == points[0]).all(0)
        columns = np.sort(np.argsort(constant, kind="stable")[: max(np.count_nonzero(~constant), 2)])
    frame = Frame(origin, size, columns)
    values = frame.inward(values.T).T
    rounding = rounding_of(frame.inward(sample), values, np.eye(len(columns)))
    # Steps that show blur only the shapes that lie across them: coarse northings say nothing of a roof's heights.
    hidden = columns[rounding.steps[len(columns) :, 0] == 0] if len(rounding.steps) else columns
    return CloudUnits(frame, max(FINEST, float(epsilon * abs(origin[hidden]).max(initial=size) / 2 / size)), rounding)


def float_copy(points: Floats, threads: int) -> Floats:
    """A C-ordered float64 copy. Threads share the work, most of which is the first touch of new memory."""
    copy, size = np.empty(points.shape), BLOCK * 16 // points.shape[1]
    spans = [slice(first, first + size) for first in range(0, len(points), size)]
    share(lambda span: np.copyto(copy[span], points[span]), spans, threads)
    return copy


def unit_vectors(normals: Floats | None, rows: Indices, frame: Frame) -> Floats:
    """Some rows' normals as a scene takes them."""
    if normals is None:
        return np.empty((0, len(frame.columns)))
    vectors = np.array(normals[rows][:, frame.columns], np.float64, order="C")
    with np.errstate(invalid="ignore", divide="ignore"):
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors
