"""Pixels, voxels and depth frames are often turned after they were rounded. Their layers then lie along no axis."""

import numpy as np

from mmlvision.arrays import Floats, Indices, Records
from mmlvision.casts import uint64
from mmlvision.compiling import inlined, kernel
from mmlvision.fitting.cloud import SKIMMED, CloudUnits
from mmlvision.fitting.instruments.rounding import FEWEST_LEVELS, OFF_GRID, rounding_of
from mmlvision.fitting.patches import FEW_POINTS
from mmlvision.fitting.scene import Scene
from mmlvision.sets.vectors import Vector, cross, dot, plus, put, unit

EXACT = 1e-3  # share of a leaf's size: what float32 leaves of a layer's thickness
ON_A_LAYER = 3  # points of a leaf, besides those that fix the layer
TRIALS = 3  # flats in each leaf, and normals in the cloud
MOST_LAYERS = 512  # that are compared with each other
SCATTER = 619  # an odd stride, which takes the leaves in no order
LAYER_GAP = 1e-4  # share of the cloud's size: points that are farther apart along its normal lie in two layers
PLACES, NEIGHBOURS = 64, 16  # where a grid in the plane is sought, and among how many points each time
CELL_SHAPES = 0.3, 1.5  # the least and the most height of its cells, over their width


@inlined
def in_space(points: Floats, point: int) -> Vector:
    return points[point, 0], points[point, 1], points[point, 2] if points.shape[1] > 2 else 0.0


@inlined
def terrace_through(points: Floats, leaf: np.record, first: int, blur: float) -> tuple[Vector, bool]:
    """The normal of the flat through a leaf's points from the first on; and whether it is a layer with another beside.

    That takes several points within `blur` of it, hardly any just beyond, and two on the next layer.
    """
    origin, held, beside, step, nexts = in_space(points, first), 0, 0, np.inf, 0
    other = plus(in_space(points, first + 2), -1.0, origin) if points.shape[1] > 2 else (0.0, 0.0, 1.0)
    normal, rows = unit(cross(plus(in_space(points, first + 1), -1.0, origin), other)), range(leaf.first, leaf.stop)
    for point in rows:
        distance = abs(dot(plus(in_space(points, uint64(point)), -1.0, origin), normal))
        held, beside = held + (distance < blur), beside + (blur <= distance < 2 * blur)
        step = min(step, distance if distance >= 2 * blur else np.inf)
    if points.shape[1] == 2:  # `grid_step` looks for the next layer, which perspective may tilt
        return normal, held >= 2 + ON_A_LAYER
    if held < 3 + ON_A_LAYER * (1 + beside):
        return normal, False
    for point in rows:
        nexts += abs(abs(dot(plus(in_space(points, uint64(point)), -1.0, origin), normal)) - step) < blur
    return normal, nexts > 1


@kernel
def list_layers(points: Floats, nodes: Records, digit: float) -> Floats:
    """For leaves whose points lie in layers: a unit normal, and the angle by which that may be off."""
    layers, count, d, leaves = np.empty((MOST_LAYERS, 4)), 0, points.shape[1], len(nodes) // 2
    for index in range(leaves):
        leaf = nodes[leaves + index * SCATTER % leaves]
        blur = max(EXACT * leaf.size, digit)
        for first in range(leaf.first, min(leaf.first + TRIALS * d, leaf.stop - d), d):
            normal, layered = terrace_through(points, leaf, first, blur)
            if layered and count < MOST_LAYERS:
                put(normal, layers[count], 0)
                layers[count, 3], count = blur / leaf.size, count + 1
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


def sharpened(normal: Floats, points: Floats, gap: float) -> Floats:
    """The layers' normal, fitted to pairs of points on one layer. Each fit tells which pairs twice as long are such."""
    firsts, rays = np.arange(0, len(points), len(points) // SKIMMED + 1), np.empty((0, 3))
    for lag in 2 ** np.arange(2, len(points).bit_length() - 1):  # in the order of the tree
        rays = np.vstack([rays, points[firsts] - points[firsts - lag]])
        level = rays[abs(rays @ normal) < gap]
        normal = np.linalg.eigh(level.T @ level)[1][:, 0]
    return normal


def layers_along(values: Floats, gap: float) -> tuple[Floats, Floats, Indices]:
    """The least and the greatest value of each layer, and their number. A `gap` parts it from the others.

    It is no thicker than the space on either side of it.
    """
    ordered = np.sort(values)
    spaces = np.diff(ordered, prepend=-np.inf, append=np.inf)
    edges = np.flatnonzero(spaces > gap)
    lows, highs = ordered[edges[:-1]], ordered[edges[1:] - 1]
    thin = highs - lows < np.minimum(spaces[edges[:-1]], spaces[edges[1:]])
    return lows[thin], highs[thin], np.diff(edges)[thin]


def layer_axes(layers: Floats, points: Floats, gap: float) -> Floats | None:
    """Rows at right angles, from the normals that leaves share most closely and that the whole cloud bears out."""
    normals, doubts, found = layers[:, :3], layers[:, 3], {}
    cosines = normals @ normals.T
    parallel = abs(cosines) > np.cos(doubts)
    crowding = parallel @ (1 / doubts) * (2 * parallel.sum(1) >= FEWEST_LEVELS)
    for _ in range(TRIALS):
        if not crowding[best := crowding.argmax()]:
            break
        mean = (np.sign(cosines[best]) * parallel[best] / doubts) @ normals
        normal = sharpened(mean / np.linalg.norm(mean), points, gap)
        sizes = layers_along(points @ normal, gap)[2]
        if 2 * np.count_nonzero(sizes > FEW_POINTS) >= FEWEST_LEVELS:
            found[tuple(normal)] = sizes @ np.log(sizes)  # nats: each point need only name its layer
        crowding[abs(cosines[best]) > 1 / 2] = 0  # the next is at right angles
    axes = sorted(found, key=lambda normal: -found[normal])
    return np.linalg.qr(np.column_stack([*axes, np.eye(3)]))[0].T.copy() if axes else None


def snapped(values: Floats, gap: float) -> Floats:
    """Each value as the least of its layer; or where the layers run into each other, as a multiple of the gap."""
    lows, highs, _ = layers_along(values, gap)
    layer = lows.searchsorted(values, "right")
    return np.where(values <= np.append(-np.inf, highs)[layer], np.append(0, lows)[layer], values // gap * gap)


def with_turned_rounding(units: CloudUnits, scene: Scene) -> CloudUnits:
    """The same units, unless a scene's points show a rounding that its axes do not."""
    (n, d), points, steps = scene.points.shape, scene.points, units.rounding.steps
    digits = steps[d:].min(1) if len(steps) else (0.0,)  # a file's last digit is the same along all axes
    if d > 3 or n <= NEIGHBOURS or max(digits) > 2 * (digit := min(digits)):
        return units
    if digit > 2 * LAYER_GAP and (d == 2 or n < 2 * SKIMMED):  # under coarse digits only frames repay the search
        return units
    layers, gap = list_layers(points, scene.tree.nodes, digit * (d == 3)), max(LAYER_GAP, digit)
    if len(layers) < (ON_A_LAYER if d == 2 else FEWEST_LEVELS // 2):
        return units
    if d == 2:
        noise = grid_step(points) / 2
        return units._replace(least_noise=noise) if noise > units.least_noise else units
    if (axes := layer_axes(layers, points, gap)) is None:
        return units
    sample = np.column_stack([snapped(values, gap)[:: n // SKIMMED + 1] for values in axes @ points.T])
    rounding = rounding_of(sample, np.sort(sample.T), axes)
    np.maximum(rounding.steps[d:], digit, out=rounding.steps[d:])
    return units._replace(rounding=rounding) if len(rounding.steps) else units
