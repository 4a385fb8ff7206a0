"""Checks the user's points, and brings them to one origin and unit."""

import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.fitting.workspace import Scene
from mmlvision.storing import stored
from mmlvision.threads import share

MOST_POINTS = 200_000_000
MOST_DIMENSIONS = 1000
LARGEST = 1e100  # of a coordinate: sums of squares must not overflow
POOL = 1 << 16  # points on which shapes are sought and counted; the rest are labelled afterwards
GAUGE = 2048  # points from which the cloud's centre, size and resolution are read
COPY_BLOCK = 1 << 20  # coordinates
FINEST = 1e-6  # share of the cloud's size: the least noise, so that exact points do not save infinitely many bits
LATTICE_SLACK = 0.05  # steps by which a gap may miss a whole number of them
COARSEST = 0.01  # share of the cloud's size: the largest step of a coordinate that was rounded alone
EDGE_NOISE = 0.4  # pixels: blur ties neighbouring edge points, so a short run looks far more exact than it is
FEWEST_LEVELS = 10  # a coordinate with fewer values belongs to a few exact shapes, and was not rounded
TIES = 0.3  # a coordinate was rounded if this share of its values are repeats


class Cloud(NamedTuple):
    """Checked input. Nothing here is written to: it may be the user's own memory."""

    points: Floats  # (n, d) of any number type; a row with a NaN is missing
    normals: Floats | None
    weights: Floats | None
    least_noise: float = 0.0


@stored
class Units(NamedTuple):
    """The origin and unit in which the search works. Survey coordinates have seven digits before the point."""

    origin: Floats
    size: float

    def inward(self, points: Floats) -> Floats:
        moved = np.subtract(points, self.origin, dtype=np.float64, order="C")
        moved /= self.size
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


def pool_rows(cloud: Cloud, seed: int) -> tuple[Indices, int]:
    """Up to POOL of the rows that are not missing and have some weight, and how many of those there are."""
    points, usable = cloud.points, None if cloud.weights is None else cloud.weights > 0
    if np.isnan(points.min(initial=0)):
        present = np.asarray(~np.isnan(points).any(1))
        usable = present if usable is None else usable & present
    rows = None if usable is None else np.flatnonzero(usable)
    count = len(points) if rows is None else len(rows)
    if count <= POOL:
        picks = np.arange(count)
    else:  # one from each stretch: memory is read in order, and no row comes twice
        edges = np.arange(POOL + 1) * count // POOL
        picks = np.random.default_rng(seed).integers(edges[:-1], edges[1:])
    return picks if rows is None else rows[picks], count


def evenly(count: int, most: int) -> Indices:
    """Up to `most` evenly spaced indices below `count`."""
    return np.arange(count) if count <= most else np.arange(most) * count // most


def rounding_steps(gaps: Floats, size: float) -> Floats:
    """The step to which each coordinate was rounded, or zero, from the gaps between its sorted values.

    Pixels share one step. A depth camera rounds one coordinate alone, finely: coarse layers are exact shapes.
    """
    apart = gaps > FINEST * size
    levels, smallest = apart.sum(1) + 1, gaps.min(1, where=apart, initial=np.inf)
    if levels.max() < FEWEST_LEVELS:
        return np.zeros(len(gaps))
    step = smallest.min()
    multiples = gaps / step
    if abs(multiples - multiples.round()).max() < LATTICE_SLACK:
        return np.where(smallest < 1.5 * step, step, 0.0)
    repeated = (levels >= FEWEST_LEVELS) & (levels <= (1 - TIES) * gaps.shape[1])
    return np.where(repeated & (smallest < COARSEST * size), smallest, 0.0)


def gauge(points: Floats) -> tuple[Units, Floats]:
    """The units that suit some points, which far ones do not sway, and the least noise that their digits allow."""
    epsilon = np.finfo(points.dtype if points.dtype.kind == "f" else np.float64).eps
    values = np.sort(points[evenly(len(points), GAUGE)].T.astype(np.float64, order="C"), axis=1)
    count = values.shape[1]
    origin = values[:, count // 2].copy()
    size = float((values[:, -1 - count // 10] / 2 - values[:, count // 10] / 2).max())
    size = size or float(abs(points - origin).max()) or 1.0
    if size < 1 / LARGEST:
        raise ValueError(f"points must spread over at least {1 / LARGEST:g}; they spread over {size:g}")
    steps = rounding_steps(values[:, 1:] - values[:, :-1], size)
    least = max(FINEST * size, epsilon * max(size, abs(origin).max()) / 2)
    return Units(origin, size), np.append(steps / 2, max(least, steps.min() / math.sqrt(12))) / size


def distinct(points: Floats) -> Indices:
    """One row for each point, however often it is repeated, in an order that does not depend on theirs."""
    keys = np.einsum("ij,j", points, 1 / (np.arange(points.shape[1]) + np.pi) ** 0.5)
    order = keys.argsort()
    keys = keys[order]
    return order[np.append(True, keys[1:] != keys[:-1])]


def float_copy(points: Floats, threads: int) -> Floats:
    """A C-ordered float64 copy. Threads share the work, most of which is the first touch of new memory."""
    copy, size = np.empty(points.shape), COPY_BLOCK // points.shape[1]
    spans = [slice(first, first + size) for first in range(0, len(points), size)]
    share(lambda span: np.copyto(copy[span], points[span]), spans, threads)
    return copy


def unit_vectors(normals: Floats | None, rows: Indices | slice, dimensions: int) -> Floats:
    """Some rows' normals as a scene takes them."""
    if normals is None:
        return np.empty((0, dimensions))
    vectors = np.array(normals[rows], np.float64, order="C")
    with np.errstate(invalid="ignore", divide="ignore"):
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors


def with_points(scene: Scene, points: Floats, normals: Floats) -> Scene:
    return Scene(points, points.T.copy(), normals, scene.floors, scene.noise, scene.kind)


def part_of(scene: Scene, rows: Indices) -> Scene:
    return with_points(scene, scene.points.take(rows, 0), scene.normals[rows] if len(scene.normals) else scene.normals)
