"""The peers for point sets: sequential RANSAC, told the true number of shapes and three times the true noise."""

import warnings
from functools import partial

import cv2
import numpy as np
import open3d
from skimage.measure import CircleModel, LineModelND, ransac

TRIALS = 1000


def residuals(kind, members, points):
    """Distances from the points to the members' least-squares shape."""
    members, points = members - members.mean(0), points - members.mean(0)
    if kind in ("circles", "spheres"):
        terms = np.c_[2 * members, np.ones(len(members))]
        *centre, rest = np.linalg.lstsq(terms, (members**2).sum(1), rcond=None)[0]
        return abs(np.linalg.norm(points - centre, axis=1) - np.sqrt(rest + np.dot(centre, centre)))
    axes = np.linalg.eigh(members.T @ members)[1]
    return np.linalg.norm(points @ (axes[:, :-1] if kind == "lines" else axes[:, :1]), axis=1)


def ellipse_residuals(members, points):
    """First-order distances from OpenCV's ellipse through the members."""
    centre, diameters, degrees = cv2.fitEllipse(np.float32(members))
    cos, sin, axes = np.cos(np.radians(degrees)), np.sin(np.radians(degrees)), np.array(diameters) / 2
    with np.errstate(all="ignore"):
        unit = (points - centre) @ [[cos, -sin], [sin, cos]] / axes
        level = np.hypot(*unit.T)
        return abs(level - 1) * level / np.hypot(*(unit / axes).T)


def by_loop(distances, size, points):
    rng = np.random.default_rng(0)
    samples = (points[rng.choice(len(points), size, replace=False)] for _ in range(TRIALS))
    best = max((distances(sample, points) < 1 for sample in samples), key=np.count_nonzero)
    return distances(points[best], points) < 1 if best.sum() >= size else best


def by_skimage(model, size, points):
    with warnings.catch_warnings(action="ignore"):
        return ransac(points, model, size, 1.0, max_trials=TRIALS, stop_probability=0.99, rng=0)[1]


def by_open3d(points):
    open3d.utility.random.seed(0)
    return open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points)).segment_plane(1.0, 3, TRIALS, 0.999)[1]


def peer_for(kind, dimensions):
    """A peer's name, and its function from points, in units of the threshold, to one shape's inliers."""
    if kind == "hyperplanes" and dimensions == 3:
        return "Open3D", by_open3d
    if kind in ("lines", "circles"):
        return "scikit-image", partial(by_skimage, *((LineModelND, 2) if kind == "lines" else (CircleModel, 3)))
    if kind == "ellipses":
        return "OpenCV in a loop", partial(by_loop, ellipse_residuals, 5)
    return "NumPy in a loop", partial(by_loop, partial(residuals, kind), dimensions + (kind == "spheres"))


def one_by_one(inliers, points, count, sigma):
    """Takes the best shape's points out, and repeats. Returns the labels."""
    labels, points = np.full(len(points), -1), (points - points.mean(0)) / (3 * sigma)
    for label in range(count):
        rest = np.flatnonzero(labels < 0)
        if len(rest) > 10:
            labels[rest[inliers(points[rest])]] = label
    return labels
