"""Small jobs that between them call every kernel."""

from typing import Any

import cv2
import numpy as np

import mmlvision as mv
from mmlvision.learning.model import Method
from mmlvision.results.kinds import KINDS, kind_named
from mmlvision.sets.models.outlines import Ellipse

METHODS: tuple[Method, ...] = ("hci", "ao")


def scene() -> Any:
    """Sharp, soft, faint, broken and drawn outlines of every kind, in colour and with noise."""
    picture = np.full((480, 640, 3), 120, np.uint8)
    cv2.circle(picture, (480, 330), 90, (170, 170, 170), -1)
    picture = np.asarray(cv2.GaussianBlur(picture, (0, 0), 6))
    cv2.circle(picture, (80, 80), 40, (250, 250, 250), -1, cv2.LINE_AA)
    cv2.circle(picture, (200, 80), 40, (10, 10, 10), 2, cv2.LINE_AA)
    cv2.circle(picture, (320, 80), 40, (200, 40, 200), -1, cv2.LINE_AA)
    cv2.circle(picture, (440, 80), 40, (124, 124, 124), -1, cv2.LINE_AA)
    cv2.ellipse(picture, (130, 220), (90, 40), 20, 0, 360, (30, 30, 30), -1, cv2.LINE_AA)
    cv2.rectangle(picture, (60, 340), (260, 440), (220, 220, 220), -1)
    cv2.line(picture, (130, 140), (170, 460), (0, 0, 0), 2, cv2.LINE_AA)
    return np.clip(picture + np.random.default_rng(0).normal(0, 3, picture.shape), 0, 255).astype(np.uint8)


def first_picture() -> None:
    """What a newcomer calls first, which the build compiles."""
    for detect in mv.detect, mv.detect_circles:
        detect(scene(), threads=1).to_dict()
    mv.detect(scene(), threads=2)  # the threads wait in a kernel of their own


def first_scan() -> None:
    random = np.random.default_rng(0)
    corner = random.uniform(-1, 1, (20_000, 3))
    corner[::2, 2], corner[1::2, 0] = 0, 0
    clutter = random.uniform(-1, 1, (1000, 3))  # the points beside a plane are searched for seams
    for cloud in corner, np.vstack([corner[:4000], clutter]):
        mv.fit_planes(cloud + random.normal(0, 0.003, cloud.shape))[::-1].to_dict()


def pictures() -> None:
    colour = scene()
    mask = np.tri(colour.shape[0], colour.shape[1], 400, bool)
    for picture in colour, colour[..., 0], colour * np.uint16(16), colour[..., 0] * np.uint16(16), colour / 255:
        for method in METHODS:
            found = mv.detect(picture, method=method)
            found.scaled(2).to_dict()
        for detect in mv.detect_lines, mv.detect_circles, mv.detect_ellipses:
            detect(picture, n=1000, mask=mask).to_dict()
        mv.edge_points(picture)
    dashes = np.full((60, 200), 200, np.uint8)
    dashes[29:31, np.arange(200) % 14 < 8] = 20
    mv.detect_lines(dashes, max_gap=10)
    mv.draw(colour, found.outermost())
    found.label_mask()
    for shapes in found.parts:
        shapes.predict(shapes.centers)
    grey = colour[..., 0].copy()
    for picture in colour, grey, colour[:, :-1], grey[:, :-1], grey * np.uint16(16), grey / 255:  # crops compile apart
        mv.measure_circles(picture, [[80, 80, 41], [260, 440, 10]]).to_dict()
    mv.measure_ellipses(colour, found.ellipses).to_dict()
    mv.measure_lines(colour, found.lines).skew()
    mv.detect_quadrilaterals(colour).to_dict()
    list(mv.track([colour, colour]))


def samples(dimensions: int) -> dict[str, Any]:
    """Noisy points on one shape of each kind, well apart."""
    random = np.random.default_rng(0)
    ball, flat, rod = random.normal(size=(3, 600, dimensions))
    ball /= np.linalg.norm(ball, axis=1, keepdims=True)
    flat[:, -1], rod[:, 1:], egg = 0, 0, ball * np.arange(1, dimensions + 1)
    shapes = {"lines": rod, "planes": flat, "hyperplanes": flat, "spheres": ball, "circles": ball, "ellipses": egg}
    if dimensions == 3:
        turn, bend = random.uniform(0, 2 * np.pi, (2, len(ball)))

        def turned(radius: Any, height: Any) -> Any:
            return np.c_[radius * np.cos(turn), radius * np.sin(turn), height]

        shapes |= {"circles": turned(1, 0 * bend), "cylinders": turned(1, bend), "cones": turned(bend / 3, bend)}
        shapes |= {"tori": turned(3 + np.cos(bend), np.sin(bend)), "ellipsoids": egg}
    return {name: random.normal(own + 8 * place, 0.01) for place, (name, own) in enumerate(shapes.items())}


def points() -> None:
    for dimensions in 2, 3:
        shapes = samples(dimensions)
        cloud = np.vstack(list(shapes.values()))
        cloud = np.vstack([cloud, np.random.default_rng(0).uniform(0, cloud.max(), (100, dimensions))])
        for name in KINDS:
            if kind_named(name, dimensions).dimensions in (None, dimensions):
                fit, own = getattr(mv, f"fit_{name}"), shapes[name]
                for method in METHODS:
                    found = fit(cloud, method=method)
                    found.to_dict()
                    found.predict(cloud)
                fit(cloud, n=8, weights=np.ones(len(cloud)))
                fit(own, normals=own - own.mean(0))
                fit(own, n=1, clutter=False)
    first_scan()


def estimators() -> None:
    classes = np.arange(100_000) % 3
    many = np.random.default_rng(0).normal(size=(len(classes), 3)) + 8 * np.eye(3)[classes]
    few, classes = many[:300], classes[:300]
    for method in METHODS:
        for estimator in mv.Clustering, mv.LocalPCA, mv.MultisetModel:
            estimator(method=method).fit(few).predict(few)
    mv.Clustering(3, transfers=True).fit(few)
    mv.Clustering(3).fit(many)
    mv.TopologicalMap((3, 3)).fit(few).partial_fit(few).predict(few)
    mv.LocalPCA(3, 1).fit(few).partial_fit(few)
    mv.MultisetModel(Ellipse(), 1).fit(few[:, :2])
    mv.SubspaceClassifier().fit(few, classes).predict(few)
    mv.MixtureOfExperts().fit(few[:, :2], few[:, 2]).predict(few[:, :2])


REHEARSALS = {"pictures": pictures, "points": points, "estimators": estimators}
