"""Seeded point sets with exact labels. Clutter is -1. The tests use them too."""

import numpy as np
from scipy.optimize import linear_sum_assignment

# points, labels, noise sigma
Cloud = tuple[np.ndarray, np.ndarray, float]
UNKNOWN = -2  # the label of a point that is not scored


def assemble(rng, parts: list[np.ndarray], sigma: float, clutter: float) -> Cloud:
    """Adds noise and clutter, shuffles, and moves to an arbitrary unit and origin."""
    exact = np.concatenate(parts)
    stray = rng.uniform(exact.min(0), exact.max(0), (int(len(exact) * clutter / (1 - clutter)), exact.shape[1]))
    points = np.r_[exact + rng.normal(0, sigma, exact.shape), stray]
    labels = np.repeat([*range(len(parts)), -1], [*map(len, parts), len(stray)])
    order, unit = rng.permutation(len(points)), 10 ** rng.uniform(-2, 3)
    return (points[order] + rng.uniform(-50, 50, exact.shape[1])) * unit, labels[order], sigma * unit


def directions(rng, count: int, dimension: int) -> np.ndarray:
    vectors = rng.normal(size=(count, dimension))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def segments(rng, dimension: int = 2) -> Cloud:
    parts = []
    for along in directions(rng, rng.integers(2, 9), dimension):
        reach = rng.uniform(0.2, 0.5) * rng.uniform(-1, 1, (rng.integers(50, 150), 1))
        parts.append(rng.uniform(0.25, 0.75, dimension) + reach * along)
    return assemble(rng, parts, rng.uniform(0.001, 0.005), rng.uniform(0.2, 0.6))


def arcs(rng, flattest: float = 1.0) -> Cloud:
    parts = []
    for cos, sin in directions(rng, rng.integers(2, 7), 2):
        angle = rng.uniform(0, 2 * np.pi) + rng.uniform(0, rng.uniform(1.2, 2) * np.pi, rng.integers(80, 200))
        unit = np.c_[np.cos(angle), rng.uniform(flattest, 1) * np.sin(angle)] @ [[cos, sin], [-sin, cos]]
        parts.append(rng.uniform(0.2, 0.8, 2) + rng.uniform(0.08, 0.3) * unit)
    return assemble(rng, parts, rng.uniform(0.001, 0.004), rng.uniform(0.2, 0.5))


def domes(rng) -> Cloud:
    """The halves of spheres that a scanner sees."""
    parts = []
    for _ in range(rng.integers(2, 7)):
        unit = directions(rng, rng.integers(500, 3000), 3)
        parts.append(rng.uniform(0, 1, 3) + rng.uniform(0.05, 0.25) * np.c_[unit[:, :2], abs(unit[:, 2])])
    return assemble(rng, parts, rng.uniform(0.0005, 0.003), rng.uniform(0.1, 0.4))


def room(rng, count: int = 200_000) -> Cloud:
    """Floor, ceiling, four walls and some tilted panels, in metres before the change of unit."""
    size = np.diag(rng.uniform([4, 4, 2.4], [9, 9, 3.2]))
    patches = [(side * size[i], size[i - 1], size[i - 2]) for i in range(3) for side in (0, 1)]
    for _ in range(rng.integers(3, 9)):
        u, v = np.linalg.qr(rng.normal(size=(3, 2)))[0].T * rng.uniform(0.6, 1.5, (2, 1))
        patches.append((rng.uniform(0.3, 0.7, 3) @ size - (u + v) / 2, u, v))
    areas = np.array([np.linalg.norm(np.cross(u, v)) for _, u, v in patches])
    counts = (count * areas / areas.sum()).astype(int)
    parts = [corner + rng.random((n, 2)) @ [u, v] for (corner, u, v), n in zip(patches, counts, strict=True)]
    points, labels, sigma = assemble(rng, parts, rng.uniform(0.002, 0.01), 0.03)
    return points @ np.linalg.qr(rng.normal(size=(3, 3)))[0], labels, sigma


def slabs(rng, dimension: int = 5) -> Cloud:
    parts = []
    for _ in range(rng.integers(2, 5)):
        basis = np.linalg.qr(rng.normal(size=(dimension, dimension - 1)))[0].T
        parts.append(rng.uniform(-0.3, 0.3, dimension) + rng.uniform(-1, 1, (1000, dimension - 1)) @ basis)
    return assemble(rng, parts, rng.uniform(0.002, 0.008), rng.uniform(0.1, 0.3))


def scatter(rng) -> Cloud:
    """No shape: an even or bell-shaped spread, stretched and turned, sometimes with one far point."""
    count = rng.integers(50, 3000)
    points = rng.choice([rng.uniform, rng.normal])(size=(count, 2)) * [1, rng.uniform(0.4, 1)]
    points[0] *= rng.choice([1, 100])
    return points @ np.linalg.qr(rng.normal(size=(2, 2)))[0], np.full(count, -1), 0.003


def wrong_labels(labels: np.ndarray, true: np.ndarray) -> float:
    """The share of wrongly labelled points under the best renaming of shapes."""
    labels, true = labels[true != UNKNOWN], true[true != UNKNOWN]
    table = np.zeros((labels.max() + 2, true.max() + 2))
    np.add.at(table, (labels + 1, true + 1), 1)
    shapes = table[1:, 1:]
    return 1 - (table[0, 0] + shapes[linear_sum_assignment(-shapes)].sum()) / len(true)
