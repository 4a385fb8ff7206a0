"""One of everything that users can pickle, made with public names.

`python tests/stored/examples.py` stores them, with what they answer, in a file named after the installed version.
Run it once for each release, and never again for that release: 0.1.0.zip is from commit b45f90f.
"""

import io
import pickle
import zipfile
from pathlib import Path

import numpy as np

import mmlvision as mv
from mmlvision import sets


def picture():
    rows, columns = np.indices((90, 150))
    disc = 18 - np.hypot(columns - 30, rows - 30)
    oval = 12 * (1 - np.hypot((columns - 100) / 28, (rows - 30) / 12))
    levels = 50 + 150 * np.clip(np.maximum.reduce([disc, oval, rows - 70.0]) / 1.5 + 0.5, 0, 1)
    return np.random.default_rng(0).normal(levels, 2).astype(np.uint8)


def cloud(d, seed=0):
    """A sphere's cap, a flat, a rod, in the plane an ellipse too, and clutter, far from the origin."""
    rng = np.random.default_rng(seed)
    ball, oval = (own / np.linalg.norm(own, axis=1, keepdims=True) for own in rng.normal(size=(2, 130, d)))
    flat, rod, clutter = rng.uniform(-2, 2, (3, 100, d))
    flat[:, -1], rod[:, 1:] = -2, 2
    parts = [ball[ball[:, 0] > -0.5], flat, rod, 2 * clutter[:40], *([oval * [1.5, 0.6] + [4, 0]] if d == 2 else [])]
    return rng.normal(np.vstack(parts), 0.01) + 500


def turned(radii, heights):
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, len(radii))
    return rng.normal(np.column_stack([radii * np.cos(angles), radii * np.sin(angles), heights]), 0.01) + 500


def table(seed=0):
    """Three blobs, in two columns."""
    rng = np.random.default_rng(seed)
    return rng.normal(np.repeat([[0, 0], [8, 1], [3, 9]], 30, axis=0), [1, 0.6])


def side_by_side():
    return np.random.default_rng(0).normal(np.outer(np.arange(300) % 2, [7, 0, 0, 0]), [1, 9, 9, 9])


SHARES = np.linspace(0, 1, 300)
CLASSES = np.repeat([0, 1, 2], 30)
OUTPUTS = abs(table()[:, 0] - 4) + np.random.default_rng(0).normal(0, 0.1, 90)


class Level(sets.SimpleFamily):
    """A user's own family."""

    __module__ = "users_program"

    def errors(self, points, shape):
        return (points[:, 1] - shape[0]) ** 2

    def fit(self, points, weights, shape):
        return [np.average(points[:, 1], weights=weights)]


def multiset(families, n_sets=1, **options):
    return lambda: mv.MultisetModel(families, n_sets, **options).fit(table())


EXAMPLES = {
    "detection": lambda: mv.detect(picture()),
    "soft detection": lambda: mv.detect(picture(), method="ao").scaled(0.5),
    "found": lambda: next(mv.detect_many([picture()], kind="circles")),
    "one circle": lambda: mv.detect_circles(picture())[0],
    "edge points": lambda: mv.edge_points(picture()[:60, :60]),
    "intersections": lambda: mv.fit_lines(np.r_[cloud(2), cloud(2)[:, ::-1]]).intersections(),
    "lines": lambda: mv.fit_lines(cloud(2)),
    "lines in space": lambda: mv.fit_lines(cloud(3)),
    "circles": lambda: mv.fit_circles(cloud(2)),
    "ellipses": lambda: mv.fit_ellipses(cloud(2)),
    "hyperplanes": lambda: mv.fit_hyperplanes(cloud(3)),
    "hyperplanes in four dimensions": lambda: mv.fit_hyperplanes(cloud(4)),
    "spheres": lambda: mv.fit_spheres(cloud(3)),
    "soft lines, sliced and scaled": lambda: mv.fit_lines(cloud(2), method="ao")[::-1].scaled(1.0001),
    "no spheres": lambda: mv.fit_spheres(cloud(3))[:0],
    "measured": lambda: mv.measure_circles(picture(), [[31, 30, 17], [60, 55, 6]]),
    "followed": lambda: next(mv.track([picture()])),
    "quadrilaterals": lambda: mv.detect_quadrilaterals(np.pad(np.full((40, 60), 200, np.uint8), 20)),
    "cylinders": lambda: mv.fit_cylinders(turned(1 + 0 * SHARES, SHARES)),
    "cones": lambda: mv.fit_cones(turned(1 + SHARES, SHARES)),
    "tori": lambda: mv.fit_tori(turned(2 + np.cos(7 * SHARES), np.sin(7 * SHARES))),
    "ellipsoids": lambda: mv.fit_ellipsoids(turned(np.sin(3 * SHARES), np.cos(3 * SHARES)) * [1, 1.5, 2]),
    "circles in space": lambda: mv.fit_circles(turned(1 + 0 * SHARES, 0 * SHARES)),
    "every kind": lambda: mv.fit(cloud(3)),
    "clustering": lambda: mv.Clustering().fit(table()),
    "k-means": lambda: mv.Clustering(3, method="ao", clutter=True).fit(table()),
    "not fitted": lambda: mv.MultisetModel([sets.Line(), sets.Union(sets.Ball(), sets.Sphere())]),
    "local pca": lambda: mv.LocalPCA().fit(table()),
    "local mca": lambda: mv.LocalPCA(2, 1, minor=True).partial_fit(table()),
    "classifier": lambda: mv.SubspaceClassifier().fit(table(), CLASSES),
    "dual classifier": lambda: mv.SubspaceClassifier(1, n_subspaces=2, dual=True).fit(table(), CLASSES),
    "map": lambda: mv.TopologicalMap((3, 4), closed=(True, False)).fit(table()),
    "net": lambda: mv.FeedforwardNet((3,), steps=20).fit(table(), OUTPUTS),
    "experts": lambda: mv.MixtureOfExperts(2).fit(table(), OUTPUTS),
    "network experts": lambda: mv.MixtureOfExperts(1, expert="network", hidden=(2,)).fit(table(), OUTPUTS),
    "flats": multiset([sets.Point(), sets.Line(), sets.Hyperplane(), sets.Manifold()], [1, 1, 1, 1], clutter=True),
    "outlines": multiset([sets.Sphere(), sets.Ellipse()], [1, 1], metric=[[1, 0.2], [0, 2]]),
    "polynomial": multiset(sets.Polynomial(1, 2)),
    "network": multiset(sets.Network(1, (2,), steps=5)),
    "ball with ridge": multiset(sets.Ball(), regulariser="ridge", strength=0.01),
    "box with a function": multiset(sets.Box(), regulariser=np.linalg.norm, strength=0.01),
    "union": multiset(sets.Union(sets.Ball(), sets.Line())),
    "washer": multiset(sets.Intersection(sets.Ball(), sets.Complement(sets.Ball()))),
    "powered": multiset(sets.Line(), q=1.5),
    "points with ridge": multiset(sets.Point(), 3, regulariser="ridge", strength=0.1),
    "own family": multiset(Level(), 2),
    "constant column": lambda: mv.MultisetModel().fit(np.c_[table(), np.ones((90, 2))]),
    "cut clusters": lambda: mv.Clustering().fit(side_by_side()),
    "flattened clusters": lambda: mv.Clustering().fit(np.tile(table(), 3)),
}
METHODS = "predict predict_proba transform score_samples decision_function reconstruct gate".split()  # noqa: SIM905


def answers(value):
    """All that a user can read off an example, as arrays by name."""
    if isinstance(value, mv.Detection):
        parts = {f"{part.kind} {name}": own for part in value.parts for name, own in answers(part).items()}
        return parts | {"place": [getattr(value, "source", -1), getattr(value, "frame", -1)]}
    if hasattr(value, "kinds"):
        parts = {f"{kind} {name}": own for kind, part in value.kinds.items() for name, own in answers(part).items()}
        return parts | {"labels": value.labels}
    if isinstance(value, mv.Shape):
        return {"parameters": np.asarray(value), "errors": value.errors, "points": value.points}
    if isinstance(value, mv.Shapes):
        new = np.indices((50, 30)).reshape(2, -1).T * 3 * value.scale
        if value.image_shape is None:
            new = np.vstack([cloud(value.dimensions, seed) for seed in (1, 2, 3)])
            new = np.random.default_rng(0).normal(new, 0.02) * value.scale
        shares = None if value.memberships is None else value.memberships.toarray()
        optional = {"labels": value.labels, "shares": shares, "blurs": value.blurs, "size": value.image_shape}
        read = value.to_dict() | {"predict": value.predict(new), "points": np.vstack([new[:0], *value.points])}
        return read | {name: own for name, own in optional.items() if own is not None}
    if isinstance(value, tuple):
        return value._asdict()
    read = {name: own for name, own in vars(value).items() if name[0] != "_" and isinstance(own, np.ndarray | float)}
    if hasattr(value, "n_features_in_"):
        new = np.tile(table(1), value.n_features_in_ // 2)
        read |= {name: getattr(value, name)(new) for name in METHODS if hasattr(value, name)}
        read |= {"sample": value.sample(3)[0]} if hasattr(value, "sample") else {}
    return read


if __name__ == "__main__":
    import sys

    sys.modules["users_program"] = sys.modules[__name__]
    with zipfile.ZipFile(Path(__file__).with_name(f"{mv.__version__}.zip"), "x", zipfile.ZIP_LZMA) as archive:
        for name, make in EXAMPLES.items():
            archive.writestr(f"{name}.pickle", pickle.dumps(example := make()))
            np.savez(arrays := io.BytesIO(), **answers(example))
            archive.writestr(f"{name}.npz", arrays.getvalue())
