"""Which round shapes lie inside others."""

from collections.abc import Callable

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices

SLACK = 1.05  # times the outer shape's size: an inner ring that touches the rim, or is measured to, is still inside
OUTLINE_SAMPLES = 32  # the outline strays from their polygon by 0.5 % of its size


def outline_points(ellipses: Floats, turns: Floats) -> Floats:
    """(k, m, 2): points of each ellipse, at the parametric angles (m,) or (k, m)."""
    x, y, a, b, angle = ellipses.T[:, :, None]
    u, v, cos, sin = a * np.cos(turns), b * np.sin(turns), np.cos(angle), np.sin(angle)
    return np.stack([x + u * cos - v * sin, y + u * sin + v * cos], axis=-1)


def outermost_balls(centers: Floats, radii: Floats) -> Flags:
    def inside(outer: int, rows: Indices) -> Flags:
        return np.linalg.norm(centers[rows] - centers[outer], axis=1) + radii[rows] <= SLACK * radii[outer]

    return outermost(centers, radii, radii, inside)


def outermost_ellipses(ellipses: Floats) -> Flags:
    turns = np.linspace(0, 2 * np.pi, OUTLINE_SAMPLES, endpoint=False)

    def inside(outer: int, rows: Indices) -> Flags:
        a, b, angle = ellipses[outer, 2:]
        x, y = (outline_points(ellipses[rows], turns) - ellipses[outer, :2]).T
        u, v = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        return (np.hypot(u * b, v * a) <= SLACK * a * b).all(0)

    return outermost(ellipses[:, :2], ellipses[:, 2], ellipses[:, 2] * ellipses[:, 3], inside)


def outermost(centers: Floats, reaches: Floats, sizes: Floats, inside: Callable[[int, Indices], Flags]) -> Flags:
    """Flags the shapes that lie in no other. From the largest down, each one left drops those inside it."""
    from scipy.spatial import KDTree

    kept, centers = ~np.isnan(sizes), np.nan_to_num(centers)
    tree, order = KDTree(centers), np.argsort(-sizes, kind="stable")
    ranks = np.argsort(order)
    crowded = tree.query(centers, 2)[0][:, 1] <= SLACK * reaches
    for outer in order[crowded[order]]:
        if kept[outer]:
            rows = np.array(tree.query_ball_point(centers[outer], SLACK * reaches[outer]))
            rows = rows[kept[rows] & (ranks[rows] > ranks[outer])]
            kept[rows[inside(outer, rows)]] = False
    return kept
