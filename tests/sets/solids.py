"""Points on solids about the z axis, and their distances by formulas of the tests' own."""

import numpy as np
from scipy.optimize import brentq
from scipy.spatial.transform import Rotation

TURN = 2 * np.pi
SIZES = {"cylinders": [0.5], "cones": [0.6], "tori": [1, 0.3], "ellipsoids": [1.3, 1, 0.7], "circles": [0.5]}
QUANTITIES = {
    "cylinders": ["radii"],
    "cones": ["half_angles"],
    "tori": ["major_radii", "minor_radii"],
    "ellipsoids": ["axes"],
    "circles": ["radii"],
}


def on_solid(kind, rng, count, turn=TURN, sizes=None):
    """The points, and their normals."""
    sizes, angles, along = sizes or SIZES[kind], rng.uniform(0, turn, count), rng.uniform(-1, 1, count)
    radii, heights, tilts = {
        "cylinders": lambda: (sizes[0], along, 0.0),
        "circles": lambda: (sizes[0], 0.0, 0.0),
        "cones": lambda: ((1 + along / 2) * np.sin(sizes[0]), (1 + along / 2) * np.cos(sizes[0]), -sizes[0]),
        "tori": lambda: (sizes[0] + sizes[1] * np.cos(np.pi * along), sizes[1] * np.sin(np.pi * along), np.pi * along),
        "ellipsoids": lambda: (np.sqrt(1 - along**2), along, np.arcsin(along)),
    }[kind]()
    points, normals = (
        np.column_stack(np.broadcast_arrays(out * np.cos(angles), out * np.sin(angles), up))
        for out, up in ((radii, heights), (np.cos(tilts), np.sin(tilts)))
    )
    if kind == "ellipsoids":
        points, normals = points * sizes, normals / sizes
    return points, normals / np.linalg.norm(normals, axis=1, keepdims=True)


def scanned(rng, points, noise=0.003, clutter=0):
    """The points, then clutter, after a turn and a shift; and the motion that takes them back."""
    turn, shift = Rotation.from_quat(rng.normal(size=4)), rng.uniform(-20, 20, 3)
    stray = rng.uniform(points.min(0) - 0.3, points.max(0) + 0.3, (clutter, 3))
    return turn.apply(np.r_[points + rng.normal(0, noise, points.shape), stray]) + shift, turn.inv(), shift


def ellipsoid_offset(point, axes):
    """By bisection on the multiplier of the nearest point."""
    low = (axes * abs(point) - axes**2).max()
    shift = brentq(lambda t: ((axes * point / (axes**2 + t)) ** 2).sum() - 1, low - 1e-13, 1e4, xtol=1e-15)
    return shift * np.linalg.norm(point / (axes**2 + shift))


def residuals(kind, points, sizes):
    out, up = np.hypot(*points.T[:2]), points[:, 2]
    if kind == "ellipsoids":
        return np.array([ellipsoid_offset(point, np.array(sizes)) for point in points])
    if kind == "cones":
        behind = out * np.sin(sizes[0]) + up * np.cos(sizes[0]) < 0
        return np.where(behind, np.hypot(out, up), out * np.cos(sizes[0]) - up * np.sin(sizes[0]))
    if kind == "tori":
        return np.hypot(out - sizes[0], up) - sizes[1]
    return out - sizes[0] if kind == "cylinders" else np.r_[out - sizes[0], up]
