"""Results made straight from known shapes and their points."""

import numpy as np

import mmlvision as mv
from mmlvision.results.support import Support
from mmlvision.sets.pairs import Pairs


def result(kind, parameters, groups, weight=1.0, labelled=True, dimensions=2, **extras):
    """One shape per group of points. Labelled results end with one point of clutter."""
    dimensions = groups[0].shape[1] if len(groups) else dimensions
    points = np.vstack([*groups, np.full((1, dimensions), -77.0)])
    starts = np.cumsum([0, *map(len, groups)])
    pairs = Pairs(starts, np.arange(starts[-1], dtype=np.int32))
    support = Support(points, pairs, np.full(starts[-1], weight), labelled)
    return kind(np.array(parameters, float), np.arange(len(groups), 0, -1.0), support, **extras)


def on_ellipse(ellipse, turns):
    x, y, a, b, angle = ellipse
    places = complex(x, y) + np.exp(1j * angle) * (a * np.cos(turns) + 1j * b * np.sin(turns))
    return np.column_stack([places.real, places.imag])


def round_turn(count):
    return np.arange(count) * 2 * np.pi / count


def seen(kind, parameters, groups, shape=(100, 120)):
    """A result as a picture gives it."""
    count = len(groups)
    extras = {"contrasts": np.arange(count) - 9.0, "widths": np.full(count, 2.0), "error_floors": np.full(count, 0.02)}
    return result(kind, parameters, groups, 1 / 3, labelled=False, image_shape=shape, **extras)


def circles(*rows):
    groups = [on_ellipse((x, y, r, r, 0), round_turn(60)) for x, y, r in rows]
    return seen(mv.Circles, np.reshape(rows, (-1, 3)), groups)


def ellipses(*rows):
    return seen(mv.Ellipses, np.reshape(rows, (-1, 5)), [on_ellipse(row, round_turn(60)) for row in rows])


def lines(*rows):
    groups = [np.linspace(*np.reshape(row, (2, -1)), 60) for row in rows]
    return seen(mv.Lines, rows or np.empty((0, 4)), groups)


def scattered(kind, dimensions, sizes, rng, noise=0.01):
    """Random shapes with noisy points, as many for each as `sizes` says."""
    rows, groups = [], []
    for size in sizes:
        center, axes = rng.normal(0, 20, dimensions), np.linalg.qr(rng.normal(size=(dimensions, dimensions)))[0]
        if kind is mv.Lines:
            row, own = [*(center - axes[0]), *(center + axes[0])], center + rng.uniform(-1, 1, (size, 1)) * axes[0]
        elif kind is mv.Hyperplanes:
            row, own = [*axes[0], axes[0] @ center], center + rng.uniform(-1, 1, (size, dimensions - 1)) @ axes[1:]
        elif kind is mv.Ellipses:
            row = [*center, 2, 1, rng.uniform(0, np.pi)]
            own = on_ellipse(row, rng.uniform(0, 2 * np.pi, size))
        else:
            rays = rng.normal(size=(size, dimensions))
            row, own = [*center, 2], center + 2 * rays / np.linalg.norm(rays, axis=1, keepdims=True)
        rows.append(row)
        groups.append(own + rng.normal(0, noise, own.shape))
    return result(kind, rows, groups)


def everything(shapes):
    """Each quantity that these shapes have, by its name."""
    names = [name for name in dir(shapes) if name[0] != "_"]
    values = {name: getattr(shapes, name, None) for name in names}
    return {name: value for name, value in values.items() if isinstance(value, np.ndarray | list)}


KINDS = [(mv.Circles, 2), (mv.Ellipses, 2)] + [
    (kind, d) for kind in (mv.Lines, mv.Hyperplanes, mv.Spheres) for d in (2, 3, 5)
]
