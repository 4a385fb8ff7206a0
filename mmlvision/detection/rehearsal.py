"""Compiles the search from its proposals on, with made-up edges. See `understudy`."""

import sys
from typing import Any

import numpy as np

from mmlvision.detection.proposals import CIRCLE, ELLIPSE, LINE, PROPOSAL, Proposals
from mmlvision.detection.search import conclude
from mmlvision.edges.find import Edges
from mmlvision.edges.layout import lay_out, stop_of, tiles_of
from mmlvision.edges.noise import REGION
from mmlvision.edges.picture import load
from mmlvision.edges.subpixel import POINT
from mmlvision.options import Kind, Options
from mmlvision.sets.pairs import Pairs

SIDE = 128  # pixels of the picture, and points of each shape


def rehearse(pixel_type: str, *kinds: Any) -> dict[Kind, Any]:
    """Finds a line, a circle and a nearly round ellipse."""
    shapes, points, layout = np.zeros(3, PROPOSAL), np.zeros((3, SIDE), POINT), lay_out(SIDE, SIDE, 0)
    shapes["kind"], shapes["a"], shapes["b"] = (LINE, CIRCLE, ELLIPSE), (40, 20, 30), (0, 20, 27)
    shapes["x"], shapes["y"], shapes["cos"], shapes["in_view"] = SIDE / 2, (8, 40, 90), 1, 1
    turns, a, b = np.linspace(0, 2 * np.pi, SIDE, endpoint=False), shapes["a"][:, None], shapes["b"][:, None]
    normals = np.exp(1j * np.angle(b * np.cos(turns) + 1j * a * np.sin(turns)))
    points["x"], points["y"] = SIDE / 2 + a * np.cos(turns), shapes["y"][:, None] + b * np.sin(turns)
    points["nx"], points["ny"], points["strength"], points["sharpness"], points["length"] = (
        normals.real,
        normals.imag,
        1,
        1,
        1,
    )
    layers, starts = layout.layers.copy(), SIDE * np.arange(4, dtype=np.int64)
    layers["smoothing"], parents = 1, np.full(points.size, -1, np.int32)
    smooth = np.zeros(stop_of(last := layers.view(np.recarray)[-1]), np.float32)
    edges = Edges(layers, smooth, np.zeros(tiles_of(last).stop, REGION), points.ravel(), starts, parents)
    proposals, options = Proposals(shapes, Pairs(starts, np.arange(points.size, dtype=np.int32))), Options(kinds)
    return conclude(load(np.zeros((SIDE, SIDE), pixel_type)), edges, proposals, options)


if __name__ == "__main__":
    rehearse(*sys.argv[1:])
