"""The manual's figures. Each shows what one call gives, with no option but those in its title."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from sklearn.datasets import make_blobs, make_moons

import mmlvision as mv
from benchmarks.scenes import Canvas
from mmlvision.sets import Line, Point, Sphere

SAMPLES = Path(__file__).parent
FOLDER = SAMPLES.parent / "docs" / "figures"
WIDTH, DPI = 7.6, 100  # inches: the manual's column
RED = (220, 20, 60)
LABEL = {"size": 7, "ha": "center", "va": "center"}


def panels(*titles: str, height: float = 3.0) -> list:
    figure = Figure((WIDTH, height), DPI, layout="constrained")
    axes = figure.subplots(1, len(titles), squeeze=False)[0]
    for ax, title in zip(axes, titles, strict=True):
        ax.set_title(title, size=9)
        ax.set(xticks=[], yticks=[])
    return list(axes)


def disc(x: float, y: float, radius: float) -> np.ndarray:
    return np.array([x, y, radius, radius, 0])


def detectors(rng) -> Figure:
    dial, coins = SAMPLES / "dial.png", SAMPLES / "coins.png"
    left, right = panels("detect", "detect_circles")
    left.imshow(mv.draw(dial, mv.detect(dial), thickness=2))
    right.imshow(mv.draw(coins, mv.detect_circles(coins), thickness=2))
    return left.figure


def photographs(rng) -> Figure:
    rocket, cup = SAMPLES / "rocket.jpg", SAMPLES / "coffee.png"
    left, right = panels("detect_lines", "detect_ellipses", height=2.8)
    left.imshow(mv.draw(rocket, mv.detect_lines(rocket), thickness=1))
    right.imshow(mv.draw(cup, mv.detect_ellipses(cup), thickness=2))
    return left.figure


def edges(rng) -> Figure:
    scene = Canvas(200, 150, 110)
    scene.ellipse(np.array([48, 55, 36, 22, 1.0]), 70)
    scene.polygon(np.array([[104.0, 16], [138, 78], [92, 92]]), 120)
    found = mv.edge_points(picture := scene.photograph(rng, (1, 1), (3, 3)))
    left, right = axes = panels("edge_points, by chain", "closer, with their normals", height=3.1)
    for ax, size in zip(axes, [2, 12], strict=True):
        ax.imshow(picture, cmap="gray", vmin=0, vmax=255, interpolation="nearest")
        ax.scatter(*found.points.T, size, found.chains, cmap="tab10", vmin=0, vmax=9, zorder=2)
    right.quiver(*found.points.T, *found.normals.T, color="crimson", angles="xy", scale_units="xy", scale=0.5)
    right.set(xlim=(53.5, 83.5), ylim=(91.5, 69.5))
    left.indicate_inset((53.5, 69.5, 30, 22), edgecolor="black")
    return left.figure


def guesses(rng) -> Figure:
    plate, faint, bar = Canvas(190, 200, 200), Canvas(150, 200, 200), Canvas(190, 200, 200)
    plate.paint(lambda x, y: np.hypot(np.maximum(x - 90, 0), np.maximum(y - 90, 0)) - 60, np.eye(2) * 200, 60)
    faint.ellipse(disc(100, 100, 75), 155)
    bar.stroke(np.array([-9, 90, 209, 110]), 70, 60)
    bar.ellipse(disc(70, 133, 6), 60)
    jobs = [
        (plate, 3, mv.measure_circles, [[91, 89, 61]]),
        (faint, 10, mv.measure_circles, [[98, 101, 76]]),
        (bar, 3, mv.measure_lines, [[15, 59, 185, 71], [15, 126, 185, 145]]),
    ]
    axes = panels("a fillet", "an edge of half the noise", "a bar with a burr", height=2.8)
    for ax, (canvas, noise, measure, rows) in zip(axes, jobs, strict=True):
        found = measure(picture := canvas.photograph(rng, (1, 1), (noise, noise)), rows)
        ax.imshow(mv.draw(picture, found, color=(255, 255, 255)))
        ax.plot(*np.vstack(found.points).T, ".", color="crimson", markersize=3)
    return axes[0].figure


def region(rng) -> Figure:
    part, box = SAMPLES / "part.png", (250, 150, 230, 220)
    left, right = panels(f"roi={box}", 'polarity="dark"', height=2.5)
    left.imshow(cv2.rectangle(mv.draw(part, mv.detect_circles(part, roi=box), thickness=4), box, (255, 190, 0), 3))
    right.imshow(mv.draw(part, mv.detect_circles(part, polarity="dark"), thickness=4))
    return left.figure


def tracks(rng) -> Figure:
    def frames() -> Iterator[np.ndarray]:
        for time in range(48):
            picture = np.full((240, 640), 215, np.uint8)
            for x, height in (30 + 12 * time, 180), (610 - 11 * time, 120):
                y = 215 - height * abs(np.sin(time / 9 + height))
                cv2.circle(picture, (round(16 * x), round(16 * y)), 16 * 14, 50, -1, cv2.LINE_AA, 4)
            picture[:, 170:215] = 130
            yield cv2.GaussianBlur(picture, (0, 0), 1)

    (ax,), paths = panels("track: each ball keeps its id behind the post", height=3.1), {}
    for found in mv.track(frames(), kind="circles"):
        for ball in found.circles:
            paths.setdefault(ball.id, []).append(ball.center)
    ax.imshow(next(frames()), cmap="gray", vmin=0, vmax=255)
    for name, path in paths.items():
        ax.plot(*np.transpose(path), ".-", label=f"id {name}")
    ax.legend(loc="upper right", fontsize=8)
    return ax.figure


def pages(rng) -> Figure:
    page, frame = mv.read_image(SAMPLES / "page.png"), np.float32([[0, 0], [520, 0], [520, 600], [0, 600]])
    corners = np.float32([[170, 50], [470, 80], [540, 430], [110, 400]])
    desk = cv2.warpPerspective(page, cv2.getPerspectiveTransform(frame, corners), (640, 480), borderValue=80)
    desk = cv2.GaussianBlur(cv2.circle(desk, (540, 430), 55, 150, -1, cv2.LINE_AA), (0, 0), 0.7)
    found = mv.detect_quadrilaterals(desk, n=1)
    left, right = panels("detect_quadrilaterals, under a thumb", "flattened by its corners")
    left.imshow(mv.draw(desk, found, thickness=3))
    view = cv2.getPerspectiveTransform(np.float32(found.corners[0]), frame)
    right.imshow(cv2.warpPerspective(desk, view, (520, 600)), cmap="gray", vmin=0, vmax=255)
    return left.figure


def rules(rng) -> Figure:
    page, form = mv.read_image(SAMPLES / "page.png"), Canvas(230, 260, 300)
    degrees = np.degrees(mv.detect_lines(page).skew().angle)
    for row, (ink, period) in enumerate([(14, 22), (6, 12), (2, 7), (40, 48)]):
        for x in range(20, 240 - ink, period):
            form.stroke(np.array([x, 55 + 62 * row, x + ink, 55 + 62 * row], float), 2, 35)
    form = form.photograph(rng, (0.6, 0.6), (2, 2))
    axes = panels(f"turned by its skew, {degrees:.2f}°", "broken rules", "max_gap=10")
    upright = cv2.warpAffine(page, cv2.getRotationMatrix2D((260, 300), degrees, 1), (520, 600), borderValue=225)
    for ax, picture in zip(
        axes, [upright, form, mv.draw(form, mv.detect_lines(form, max_gap=10), color=RED)], strict=True
    ):
        ax.imshow(picture, cmap="gray", vmin=0, vmax=255)
    return axes[0].figure


def grids(rng) -> Figure:
    board, cells = Canvas(215, 640, 260), np.indices((12, 5)).reshape(2, -1).T
    places = ((cells - [5.5, 2]) / (1 + 0.035 * (cells[:, :1] - 5.5))) @ [[1, 0.03], [0.1, 1]]
    places = 50 * places * (1 - 0.003 * (places**2).sum(1, keepdims=True)) * [1, 0.85] + [345, 125]
    for x, y in [*np.delete(places, [17, 33, 34], 0), (600, 230)]:
        board.ellipse(disc(x, y, 8), 35)
    dots = mv.detect_circles(picture := board.photograph(rng, (1, 1), (2, 2)))
    (ax,) = panels("grid: through perspective and a lens, with gaps and a stray", height=3.3)
    ax.imshow(mv.draw(picture, dots))
    for (x, y), (row, column) in zip(dots.centers, dots.grid(), strict=True):
        ax.text(x, y + 17, f"{row},{column}" if row >= 0 else "-1", **LABEL)
    return ax.figure


def sizes(rng) -> Figure:
    coins = mv.detect_circles(picture := mv.read_image(SAMPLES / "coins.png")[:, 28:]).scaled(0.35)
    left, right = panels("at_border, in blue", "diameters of the rest, mm")
    left.imshow(mv.draw(mv.draw(picture, coins, thickness=2), coins[coins.at_border], color=(0, 160, 255), thickness=2))
    right.hist(coins.diameters[~coins.at_border], np.arange(11, 24), color="crimson")
    right.set(xticks=range(12, 24, 2), yticks=range(0, 7, 2))
    return left.figure


def points(rng) -> Figure:
    turns, along = rng.uniform(0, 2 * np.pi, 4000), rng.random((300, 1))
    ring, ball = np.c_[np.cos(turns), np.sin(turns)], rng.normal(size=(2500, 3))
    flat = [ring[:200] + 3, ring[200:400] * [2, 0.8] + [6.5, 1.5], along * [8, 1.5] + [0.5, 4], along[:150] * [1, 4]]
    flat = np.vstack([rng.normal(np.vstack(flat), 0.03), rng.uniform(0, [9, 6], (100, 2))])
    solid = [
        rng.uniform(0, [4, 3, 0], (8000, 3)),
        np.c_[0.35 * ring + [1, 2], rng.uniform(0, 2, 4000)],
        0.5 * ball / np.linalg.norm(ball, axis=1, keepdims=True) + [3, 1.2, 0.8],
    ]
    solid = np.vstack([rng.normal(np.vstack(solid), 0.004), rng.uniform(0, [4, 3, 2], (200, 3))])
    figure = Figure((WIDTH, 3.2), DPI, layout="constrained")
    for cloud, ax in (flat, figure.add_subplot(121)), (solid, figure.add_subplot(122, projection="3d")):
        mv.plot(cloud, mv.fit(cloud), ax=ax).title.set_size(9)
        ax.tick_params(labelsize=7)
    return figure


def depth(rng) -> Figure:
    camera = {"fx": 300, "fy": 300, "cx": 160, "cy": 120}
    rays = mv.points_from_depth(np.ones((240, 320)), **camera) @ cv2.Rodrigues(np.array([0.45, -0.7, -0.16]))[0]
    walls = (np.where(rays > 0, [2.4, 1.3, 2.8], -9) / rays).min(1)
    box = np.array([[[1.0, 0.8, 1.4]], [[1.6, 1.3, 2.0]]]) / rays
    enter, leave = box.min(0).max(1), box.max(0).min(1)
    picture = rng.normal(np.where(enter < leave, enter, walls), 0.003).reshape(240, 320)
    labels = mv.fit_planes(mv.points_from_depth(picture, **camera)).labels.reshape(picture.shape)
    left, right = panels("depth", "the labels of fit_planes")
    left.imshow(picture, cmap="gray")
    right.imshow(np.ma.masked_less(labels, 0), cmap="tab10", vmin=0, vmax=9, interpolation="nearest")
    return left.figure


def estimators(rng) -> Figure:
    axes = panels("Clustering", "LocalPCA", "TopologicalMap", "MixtureOfExperts", height=2.2)
    moons = make_moons(900, noise=0.05, random_state=0)[0]
    X = np.r_[moons, make_blobs(300, centers=[[2, 1.4], [-0.7, -0.9]], cluster_std=0.14, random_state=0)[0]]
    axes[0].scatter(*X.T, 2, mv.Clustering().fit_predict(X), cmap="tab10", vmax=9)
    X = rng.normal(np.vstack([rng.normal(size=(200, 1)) * [np.cos(turn), np.sin(turn)] for turn in (0, 1, 2)]), 0.04)
    axes[1].scatter(*X.T, 2, mv.LocalPCA().fit(X).labels_, cmap="tab10", vmax=9)
    X = rng.random((2000, 2))
    X[:, 0] = (X[:, 0] - 0.5) * (1.3 - X[:, 1])
    nodes = mv.TopologicalMap((8, 8)).fit(X).nodes_
    axes[2].scatter(*X.T, 1, "silver")
    for lattice in nodes, nodes.swapaxes(0, 1):
        axes[2].plot(lattice[..., 0], lattice[..., 1], color="C0", linewidth=1)
    x = np.sort(rng.uniform(0, 3, (500, 1)), 0)
    experts = mv.MixtureOfExperts().fit(x, y := rng.normal(np.interp(x[:, 0], range(4), [0, 2, 1, 3]), 0.12))
    axes[3].scatter(x, y, 2, experts.labels_, cmap="tab10", vmax=9)
    axes[3].plot(x, experts.predict(x), "k", linewidth=1)
    return axes[0].figure


def models(rng) -> Figure:
    axes = panels("SubspaceClassifier", "FeedforwardNet, q=1.2", "MultisetModel", height=2.7)
    classes = np.repeat(range(3), 100)
    X = rng.normal(size=(300, 1)) * np.array([[1, 0.2], [0.3, 1], [0.8, -0.7]])[classes]
    X = rng.normal(X + np.array([[0, -1], [-1, 0], [0.8, 0.8]])[classes], 0.08)
    plane = np.stack(np.meshgrid(*[np.linspace(-3, 3, 300)] * 2), -1)
    regions = mv.SubspaceClassifier().fit(X, classes).predict(plane.reshape(-1, 2)).reshape(300, 300)
    axes[0].scatter(*X.T, 2, classes, cmap="tab10", vmax=9)
    axes[0].imshow(regions, "tab10", vmax=9, alpha=0.2, extent=(-3, 3, -3, 3), origin="lower", aspect="auto")
    x = np.sort(rng.uniform(-3, 3, (400, 1)), 0)
    y = rng.normal(np.sin(2 * x[:, 0]) + 0.4 * x[:, 0], 0.12)
    y[::12] += rng.uniform(0.5, 3, len(y[::12]))
    axes[1].scatter(x, y, 2)
    axes[1].plot(x, mv.FeedforwardNet(q=1.2).fit(x, y).predict(x), "k", linewidth=1)
    turns = rng.uniform(0, 2 * np.pi, 200)
    X = [3 * np.c_[np.cos(turns), np.sin(turns)], rng.uniform(-5, 5, (200, 1)) * [1, 0.5], np.full((100, 2), [4, -4])]
    model = mv.MultisetModel([Point(), Line(), Sphere()]).fit(X := rng.normal(np.vstack(X), 0.08))
    for label, found in enumerate(model.sets_):
        axes[2].scatter(*X[model.labels_ == label].T, 2, label=type(found["family"]).__name__)
    axes[2].set_aspect("equal", "datalim")
    axes[2].legend(loc="upper left", fontsize=7, markerscale=3)
    return axes[0].figure


def save_all() -> None:
    FOLDER.mkdir(exist_ok=True)
    pictures = detectors, photographs, edges, guesses, region, tracks, pages, rules, grids, sizes
    for make in *pictures, points, depth, estimators, models:
        make(np.random.default_rng(0)).savefig(path := FOLDER / f"{make.__name__}.png")
        Image.open(path).convert("RGB").quantize(dither=Image.Dither.NONE).save(path, optimize=True)
