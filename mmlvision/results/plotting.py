"""Shows points and their shapes with Matplotlib."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mmlvision.arrays import Floats, Indices
from mmlvision.results.checks import checked_points
from mmlvision.results.colors import palette
from mmlvision.results.several import parts_of
from mmlvision.results.shapes import GATE, Shapes
from mmlvision.sets.pairs import Pairs

MAX_DOTS = 50_000  # more only fill the same pixels, and make a 3-D view slow to turn
WITHIN_GATE = 1 - 1 / GATE**2  # the least share of a shape's own points inside its gate (Chebyshev)
INK_AREA = 20_000.0  # square points, shared between the dots
DOT_AREAS = (1.0, 12.0)  # square points
FACETS = 16  # along a bend of a surface
OPACITY = 0.3  # of a surface: its points, and what lies behind it, show through
SHADE = 0.6  # outlines are darker than their dots, to show on them
TICKS = 6  # along the longest side of a 3-D box, and fewer on the others
THINNEST = 0.1  # share of the longest side: a flat cloud's box keeps room for its ticks


def plot(points: ArrayLike, result: Any, *, ax: Any = None) -> Any:
    """Plots points in the colours of their shapes, clutter in grey, and the shapes' outlines and surfaces.

    Parameters
    ----------
    points : array-like of shape (n, 2) or (n, 3)
        The fitted points, in the result's units. Other points are labelled by `predict`. Of a large cloud,
        50,000 are shown.
    result : Shapes, Shape, Fit, Detection, or a list of these
    ax : matplotlib Axes, optional
        By default a new figure. For points in space it needs `projection="3d"`.

    Returns
    -------
    matplotlib Axes
        Call `matplotlib.pyplot.show()`, or `ax.figure.savefig(path)`.
    """
    parts = parts_of(result, "result")
    dimensions = sorted({shapes.dimensions for shapes in parts})
    if dimensions not in ([2], [3]):
        raise ValueError(f"result must hold shapes in 2 or in 3 dimensions; got {dimensions}")
    dots, labels = labelled_sample(checked_points(points, dimensions[0]), parts)
    ax = checked_axes(ax, dimensions[0])
    colors = palette(sum(map(len, parts)))
    area = np.clip(INK_AREA / max(len(dots), 1), *DOT_AREAS)
    ax.scatter(*dots.T, c=colors[labels], s=area, linewidths=0, **({"depthshade": False} if dimensions == [3] else {}))
    first = 0
    for shapes in parts:
        if len(shapes) and shapes._is_surface:
            add_surfaces(ax, shapes._surfaces(False), colors[first : first + len(shapes), :3])
        if len(shapes):
            add_outlines(ax, shapes._outlines(), SHADE * colors[first : first + len(shapes), :3])
        first += len(shapes)
    title = ", ".join(shapes._title() for shapes in parts if len(shapes) or len(parts) == 1) or "No shapes"
    ax.set(title=title, **{f"{x}label": x for x in "xyz"[: dimensions[0]]})
    equalise(ax, upside_down=parts[0].image_shape is not None)
    return ax


def labelled_sample(points: Floats, parts: tuple[Shapes, ...]) -> tuple[Floats, Indices]:
    """The points to show, clutter first, and their labels counted through all the parts."""
    rows = np.random.default_rng(0).choice(len(points), min(len(points), MAX_DOTS), replace=False)
    rows = rows[~np.isnan(points[rows]).any(1)]
    labels, first = np.full(len(rows), -1), 0
    for shapes in parts:
        own = shapes.labels[rows] if were_fitted(points, rows, shapes) else shapes.predict(points[rows])
        labels = np.where((labels < 0) & (own >= 0), own + first, labels)
        first += len(shapes)
    order = np.argsort(labels >= 0, kind="stable")
    return points[rows[order]], labels[order]


def were_fitted(points: Floats, rows: Indices, shapes: Shapes) -> bool:
    """Whether the result's labels belong to these points. Two frames of a depth camera are equally long."""
    if shapes.labels is None or len(shapes.labels) != len(points):
        return False
    pairs = Pairs.from_labels(shapes.labels[rows], len(shapes))
    near = shapes._squared_distances(points[rows], pairs) <= shapes._gates[pairs.shapes] ** 2
    return bool(near.sum() >= WITHIN_GATE * len(near))


def checked_axes(ax: Any, dimensions: int) -> Any:
    if ax is None:
        from matplotlib import pyplot

        options = {"projection": "3d", "computed_zorder": False} if dimensions == 3 else {}
        return pyplot.figure(layout="constrained").add_subplot(**options)
    if getattr(ax, "name", None) != ("3d" if dimensions == 3 else "rectilinear"):
        needed = 'Matplotlib axes with projection="3d"' if dimensions == 3 else "plain Matplotlib axes"
        raise ValueError(f"ax must be {needed} for points in {dimensions} dimensions; got {ax!r}")
    return ax


def add_surfaces(ax: Any, grids: Floats, colors: Floats) -> None:
    from mpl_toolkits.mplot3d.art3d import Poly3DCollection

    grids = grids[:, :: grids.shape[1] // FACETS or 1, :: grids.shape[2] // FACETS or 1]
    facets = np.stack([grids[:, :-1, :-1], grids[:, 1:, :-1], grids[:, 1:, 1:], grids[:, :-1, 1:]], 3).reshape(-1, 4, 3)
    colors = np.repeat(colors, len(facets) // len(colors), axis=0)
    surfaces = Poly3DCollection(facets, facecolors=colors, alpha=OPACITY, linewidths=0, antialiased=False, zorder=1.5)
    ax.add_collection(surfaces, autolim=False)


def add_outlines(ax: Any, paths: Floats, colors: Floats) -> None:
    from matplotlib.collections import LineCollection
    from mpl_toolkits.mplot3d.art3d import Line3DCollection

    collection = Line3DCollection if ax.name == "3d" else LineCollection
    lines = collection(
        list(paths), colors=np.repeat(colors, len(paths) // len(colors), axis=0), linewidths=1.2, zorder=2
    )
    if ax.name == "3d":
        ax.add_collection(lines, autolim=False)
        ax.auto_scale_xyz(*paths.reshape(-1, 3).T, had_data=True)
    else:
        # A shallow arc's whole circle would dwarf the points, so they alone set the view, if there are any.
        ax.add_collection(lines, autolim=not np.isfinite(ax.dataLim.width))


def equalise(ax: Any, upside_down: bool) -> None:
    """Gives every axis the same scale, so that circles are round."""
    if ax.name == "3d":
        limits = np.array([ax.get_xlim(), ax.get_ylim(), ax.get_zlim()])
        sides = np.ptp(limits, axis=1)
        sides = np.maximum(sides, THINNEST * sides.max())
        x, y, z = limits.mean(1)[:, None] + np.outer(sides, [-0.5, 0.5])
        ax.set(xlim=x, ylim=y, zlim=z)
        ax.set_box_aspect(sides, zoom=0.9)
        for name, side in zip("xyz", sides, strict=True):
            ax.locator_params(name, nbins=math.ceil(TICKS * side / sides.max()))
    else:
        ax.autoscale_view()
        ax.set_aspect("equal", adjustable="box" if ax.images else "datalim")
        if upside_down:
            ax.yaxis.set_inverted(True)
