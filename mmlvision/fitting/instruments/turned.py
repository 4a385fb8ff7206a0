"""Pixels, voxels and depth frames are often turned after they were rounded. Their layers then lie along no axis."""

import math

import numpy as np

from mmlvision.arrays import Floats, Records
from mmlvision.casts import uint64
from mmlvision.compiling import inlined, kernel
from mmlvision.fitting.cloud import SKIMMED, CloudUnits
from mmlvision.fitting.instruments.rounding import FEWEST_LEVELS, rounding_of
from mmlvision.fitting.scene import Scene
from mmlvision.sets.vectors import Vector, cross, dot, plus, put, unit

EXACT = 1e-3  # share of a leaf's size: what float32, or a file's last digit, leaves of a layer's thickness
ON_A_LAYER = 3  # points of a leaf, besides those that fix the layer
TRIALS = 3  # flats in each leaf
MOST_LAYERS = 512  # that are compared with each other
SCATTER = 619  # an odd stride, which takes the leaves in no order
PARALLEL = 1 - 1e-6  # the cosine between two layers
LAYER_GAP = 1e-4  # share of the cloud's size: points that are farther apart along its normal lie in two layers
PLACES, NEIGHBOURS = 64, 16  # where a grid in the plane is sought, and among how many points each time
CELL_SHAPES = 0.3, 1.5  # the least and the most height of its cells, over their width
OFF_GRID = 0.1  # cells: what perspective leaves among so few points


@inlined
def in_space(points: Floats, point: int) -> Vector:
    return points[point, 0], points[point, 1], points[point, 2] if points.shape[1] > 2 else 0.0


@inlined
def layer_through(points: Floats, leaf: np.record, first: int) -> tuple[Vector, int]:
    """The normal of the flat through a leaf's points from the first on, and how many of its points lie on that."""
    origin, count = in_space(points, first), 0
    other = plus(in_space(points, first + 2), -1.0, origin) if points.shape[1] > 2 else (0.0, 0.0, 1.0)
    normal = cross(plus(in_space(points, first + 1), -1.0, origin), other)
    most = EXACT * leaf.size * math.sqrt(dot(normal, normal))
    for point in range(uint64(leaf.first), uint64(leaf.stop)):
        count += abs(dot(plus(in_space(points, point), -1.0, origin), normal)) < most
    return unit(normal), count


@kernel
def exact_layers(points: Floats, nodes: Records) -> Floats:
    """A unit normal and a point, for leaves in which several points lie exactly on one flat."""
    layers, count, d, leaves = np.empty((MOST_LAYERS, 6)), 0, points.shape[1], len(nodes) // 2
    for index in range(leaves):
        leaf = nodes[leaves + index * SCATTER % leaves]
        for first in range(leaf.first, min(leaf.first + TRIALS * d, leaf.stop - d), d):
            normal, held = layer_through(points, leaf, first)
            if held >= d + ON_A_LAYER and count < MOST_LAYERS:
                put(normal, layers[count], 0)
                put(in_space(points, first), layers[count], 3)
                count += 1
                break
    return layers[:count]


def grid_step(points: Floats) -> float:
    """That of a grid on which points in the plane lie, however it is turned, stretched or seen; or 0.

    The sides of an exact corner lie on a grid too. But only stairs have points side by side in a second row.
    """
    from scipy.spatial import KDTree  # it takes long to import

    places = points[:: len(points) // PLACES + 1]
    rays = (points[KDTree(points).query(places, range(2, NEIGHBOURS + 2))[1]] - places[:, None]) @ [1, 1j]
    steps, rays = abs(rays[:, 0]), rays / rays[:, :1]  # the nearest lies at 1
    aside = np.take_along_axis(rays, (abs(rays.imag) > CELL_SHAPES[0]).argmax(1)[:, None], 1)
    shaped = (CELL_SHAPES[0] < abs(aside.imag[:, 0])) & (abs(aside.imag[:, 0]) < CELL_SHAPES[1])
    rows = rays.imag[shaped] / aside.imag[shaped]
    cells = np.array([rows, rays.real[shaped] - rows * aside.real[shaped]])
    on_grid = (abs(cells - cells.round()) < OFF_GRID).all((0, 2))
    second = np.where(rows.round() == 1, cells[1].round(), np.nan)
    stairs = on_grid & (np.diff(np.sort(second)) == 1).any(1)
    if stairs.sum() < max(ON_A_LAYER, 2 * np.count_nonzero(~on_grid)):
        return 0.0
    return float(np.median((steps * np.sqrt(abs(aside.imag[:, 0])))[shaped][stairs]))


def layer_axes(layers: Floats) -> Floats | None:
    """Rows at right angles: the first along the normal that most layers share, and the next toward the runner-up."""
    normals, places = layers[:, :3], layers[:, 3:]
    cosines = normals @ normals.T
    parallel = abs(cosines) > PARALLEL
    counts, means = parallel.sum(1), (np.sign(cosines) * parallel) @ normals
    first = counts.argmax()
    second = np.where(parallel[first], 0, counts).argmax()
    axes = np.linalg.qr(np.column_stack([means[first], means[second], np.eye(3)]))[0].T.copy()
    return axes if 2 * len({*snapped(places[parallel[first]] @ axes[0])}) >= FEWEST_LEVELS else None


def snapped(values: Floats) -> Floats:
    """Each value as the least of its layer."""
    ordered = np.sort(values)
    levels = ordered[np.diff(ordered, prepend=-np.inf) > LAYER_GAP]
    return levels[levels.searchsorted(values, "right") - 1]


def with_turned_rounding(units: CloudUnits, scene: Scene) -> CloudUnits:
    """The same units, unless a scene's points show a rounding that its axes do not."""
    (n, d), nodes = scene.points.shape, scene.tree.nodes
    if d > 3 or n <= NEIGHBOURS or units.rounding.steps[d:].max(initial=0) > 2 * LAYER_GAP:
        return units
    layers = exact_layers(scene.points, nodes)
    if len(layers) < (ON_A_LAYER if d == 2 else FEWEST_LEVELS // 2):
        return units
    if d == 2:
        return units._replace(least_noise=max(units.least_noise, grid_step(scene.points) / 2))
    if (axes := layer_axes(layers)) is None:
        return units
    sample = np.column_stack([*map(snapped, axes @ scene.points[:: n // SKIMMED + 1].T)])
    rounding = rounding_of(sample, np.sort(sample.T), axes)
    return units._replace(rounding=rounding) if len(rounding.steps) else units
