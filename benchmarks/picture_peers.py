"""OpenCV's detectors. Each takes a grey uint8 picture, and returns rows laid out as in `scenes`."""

from collections.abc import Callable
from functools import lru_cache, partial

import cv2
import numpy as np

Detector = Callable[[np.ndarray], np.ndarray]
COLUMNS = {"lines": 4, "circles": 3, "ellipses": 5}
ROUND = 0.85  # the axis ratio above which Edge Drawing's ellipses count as circles
SHRUNK_SIDE = 800  # pixels, at most


def rows(found: np.ndarray | None, width: int) -> np.ndarray:
    return np.empty((0, width)) if found is None else np.asarray(found, float).reshape(-1, width)


def shapes(kind: str, found) -> np.ndarray:
    """Rows of a kind's parameters, with circles written as ellipses."""
    table = rows(found, COLUMNS[kind])
    return np.c_[table, table[:, 2], np.zeros(len(table))] if kind == "circles" else table


@lru_cache(maxsize=8)
def edge_drawing(parameter_free: bool, job: str, size: tuple):
    """One detector per job and size: it reuses its buffers, but keeps the line length of its first use."""
    detector, params = cv2.ximgproc.createEdgeDrawing(), cv2.ximgproc.EdgeDrawing.Params()
    params.PFmode = parameter_free
    detector.setParams(params)
    return detector


def ed_lines(image: np.ndarray, parameter_free: bool = False) -> np.ndarray:
    detector = edge_drawing(parameter_free, "lines", image.shape)
    detector.detectEdges(image)
    return rows(detector.detectLines(), 4)


def ed_round(image: np.ndarray, parameter_free: bool = False, flattest: float = 0.0) -> np.ndarray:
    detector = edge_drawing(parameter_free, "round", image.shape)
    detector.detectEdges(image)
    x, y, r, a, b, degrees = rows(detector.detectEllipses(), 6).T
    found = np.c_[x, y, r + a, r + b, np.radians(degrees)]
    return found[found[:, 2:4].min(1) > flattest * found[:, 2:4].max(1)]


def shrunk(detect: Detector, image: np.ndarray) -> np.ndarray:
    """Finds round shapes on a smaller copy of a large picture, as users of the peers learn to."""
    step = -(-max(image.shape) // SHRUNK_SIDE)
    if step == 1:
        return detect(image)
    found = detect(cv2.resize(image, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA))
    return found * [step, step, step, step, 1] + np.array([1, 1, 0, 0, 0]) * (step - 1) / 2


def hough_circles(image: np.ndarray, edge: int, perfectness: float) -> np.ndarray:
    smooth = cv2.GaussianBlur(image, (7, 7), 1.5)
    found = cv2.HoughCircles(smooth, cv2.HOUGH_GRADIENT_ALT, 1.5, 10, param1=edge, param2=perfectness, minRadius=4)
    return shapes("circles", found)


def hough_lines(image: np.ndarray) -> np.ndarray:
    edges = cv2.Canny(cv2.GaussianBlur(image, (5, 5), 1.2), 30, 90)
    return rows(cv2.HoughLinesP(edges, 1, np.pi / 180, 25, minLineLength=15, maxLineGap=5), 4)


def lsd(image: np.ndarray, scale: float = 0.8) -> np.ndarray:
    return rows(cv2.createLineSegmentDetector(scale=scale).detect(image)[0], 4)


# The first of each kind is Edge Drawing with its defaults, the peer that the speed targets name.
PEERS: dict[str, dict[str, Detector]] = {
    "lines": {
        "EDLines": ed_lines,
        "EDLines PF": partial(ed_lines, parameter_free=True),
        "LSD": lsd,
        "LSD 0.4": partial(lsd, scale=0.4),
        "FLD": lambda image: rows(cv2.ximgproc.createFastLineDetector().detect(image), 4),
        "HoughLinesP": hough_lines,
    },
    "circles": {
        "EDCircles": partial(ed_round, flattest=ROUND),
        "EDCircles PF": partial(ed_round, parameter_free=True, flattest=ROUND),
        "EDCircles shrunk": partial(shrunk, partial(ed_round, flattest=ROUND)),
        "Hough 300/.9": partial(shrunk, partial(hough_circles, edge=300, perfectness=0.9)),
        "Hough 100/.85": partial(shrunk, partial(hough_circles, edge=100, perfectness=0.85)),
        "Hough 50/.75": partial(shrunk, partial(hough_circles, edge=50, perfectness=0.75)),
    },
    "ellipses": {
        "EDCircles": ed_round,
        "EDCircles PF": partial(ed_round, parameter_free=True),
    },
}


def peers_for(kind: str, images: list[np.ndarray]) -> dict[str, Detector]:
    """A kind's peers. Where no picture needs shrinking, that variant would only repeat the default."""
    large = any(max(image.shape) > SHRUNK_SIDE for image in images)
    return {name: detect for name, detect in PEERS[kind].items() if large or not name.endswith("shrunk")}
