"""What reading, exporting and drawing a result costs, from one picture's shapes up to a large scan."""

import pickle
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import mmlvision as mv
from benchmarks.measuring import fastest, peak_memory, table
from mmlvision.results.support import Support
from mmlvision.sets.pairs import Pairs

PITCH, RADIUS, EDGE_POINTS = 30, 10, 60  # of a grid of shapes, in pixels
WALLS = 10


def grid_of(kind, count):
    """A maker of `count` shapes on a grid, as a picture gives them, and that picture."""
    rng, side = np.random.default_rng(0), int(np.ceil(count**0.5))
    centers = PITCH * (np.column_stack(np.divmod(np.arange(count), side)) + 0.5)
    turns = np.linspace(0, 2 * np.pi, EDGE_POINTS, endpoint=False)
    if kind is mv.Lines:
        outline, parameters = (
            np.linspace([-RADIUS] * 2, [RADIUS] * 2, EDGE_POINTS),
            [centers - RADIUS, centers + RADIUS],
        )
    else:
        sizes = [RADIUS] if kind is mv.Circles else [RADIUS, RADIUS / 2, 0]
        outline = np.column_stack([RADIUS * np.cos(turns), sizes[:2][-1] * np.sin(turns)])
        parameters = [centers, np.tile(sizes, (count, 1))]
    points = (centers[:, None] + outline).reshape(-1, 2) + rng.normal(0, 0.1, (count * EDGE_POINTS, 2))
    pairs = Pairs.from_labels(np.arange(len(points)) // EDGE_POINTS, count)
    support, image = Support(points, pairs, np.full(len(points), 1 / 3)), np.zeros((PITCH * side,) * 2, np.uint8)
    return partial(kind, np.hstack(parameters), np.ones(count), support, image_shape=image.shape), image


def floors_of(count):
    """A maker of ten planes that share `count` points."""
    rng = np.random.default_rng(0)
    labels = rng.integers(0, WALLS, count, np.int32)
    points = rng.random((count, 3)) * [5, 4, 0.01]
    points[:, 2] += labels
    support = Support(points, Pairs.from_labels(labels, WALLS), np.ones(count), True)
    parameters = np.column_stack([np.tile([0, 0, 1], (WALLS, 1)), np.arange(WALLS)])
    return partial(mv.Hyperplanes, parameters, np.ones(WALLS), support, labels=labels)


def milliseconds(make, jobs):
    """Each job's time on a new result, which has measured nothing yet."""
    return {name: 1e3 * fastest(lambda job=job: job(make()))[1] for name, job in jobs.items()}


def opencv_loop(image, shapes):
    canvas = cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
    thickness = max(round(len(image) / 800), 1)
    for shape in shapes.to_opencv(4):
        getattr(cv2, shapes.kind)(canvas, *shape, (255, 0, 0), thickness, cv2.LINE_AA, 4)


def run(data: Path | None) -> None:
    shared = {"to_dict": mv.Shapes.to_dict, "slice": lambda shapes: shapes[::2], "pickle": pickle.dumps}
    rows = []
    for kind in (mv.Lines, mv.Circles, mv.Ellipses):
        for count in (25, 1000, 10_000):
            make, image = grid_of(kind, count)
            jobs = shared | {"draw": partial(mv.draw, image), "OpenCV loop": partial(opencv_loop, image)}
            jobs["outermost or intersections"] = getattr(kind, "outermost", mv.Lines.intersections)
            rows.append({"result": f"{count:,} {kind.kind}s"} | milliseconds(make, jobs))
    table("Results of pictures (ms)", rows)
    rows = []
    for count in (1_000_000, 10_000_000):
        make = floors_of(count)
        memory = peak_memory(lambda make=make: make().to_dict()) / (count * 3 * 8)
        rows.append({"points": f"{count:,}"} | milliseconds(make, shared) | {"to_dict memory / input": memory})
    table("Results of ten planes (ms)", rows)
