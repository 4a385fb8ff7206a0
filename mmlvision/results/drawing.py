"""Paints shapes on a picture. Outlines become short chords, and only where the picture shows them."""

from typing import Any

import cv2
import numpy as np

from mmlvision.arrays import Floats
from mmlvision.results.curved import Curved
from mmlvision.results.detection import parts_of
from mmlvision.results.nesting import outline_points
from mmlvision.results.shapes import Shapes

Color = tuple[int, int, int]

# Distinct on grey and for the colour-blind.
COLORS: dict[str, Color] = {"line": (255, 176, 0), "circle": (255, 32, 96), "ellipse": (0, 200, 255)}
SHIFT = 4  # fractional bits of the coordinates given to OpenCV
SAG = 0.15  # pixels: how far a chord may stray from its arc
FIRST_ARCS = 8  # each outline starts as this many, which are halved until they are flat
MAX_HALVINGS = 24  # enough for a radius of 1e15 pixels, where a float64 cannot place a pixel any more
BLOCK = 1024  # outlines whose chords are held at once


def paint(canvas: Any, found: Any, color: Color | None, thickness: int) -> None:
    """Draws a result on an RGB picture of bytes, in place."""
    window = np.array([[-thickness - 1] * 2, [canvas.shape[1] + thickness, canvas.shape[0] + thickness]], float)
    for shapes in parts_of(found, "found"):
        if shapes.dimensions != 2:
            raise ValueError(f"found must hold shapes in the plane; got {shapes.dimensions} dimensions. Use plot")
        for first in range(0, len(shapes), BLOCK):
            visible = clipped(segments(shapes, slice(first, first + BLOCK), window), window)
            fixed = list(np.rint(visible * 2**SHIFT).astype(np.int32, order="C"))
            ink = color or COLORS.get(shapes.kind, COLORS["circle" if isinstance(shapes, Curved) else "line"])
            cv2.polylines(canvas, fixed, False, ink, thickness, cv2.LINE_AA, SHIFT)


def segments(shapes: Shapes, rows: slice, window: Floats) -> Floats:
    """(m, 2, 2): straight pieces, in pixels."""
    if isinstance(shapes, Curved):
        return chords(shapes._pixel_ellipses[rows], window)
    return shapes._outlines()[rows] / shapes.scale


def chords(ellipses: Floats, window: Floats) -> Floats:
    """Halves arcs until they are flat, and drops those that miss the window, so any radius costs little."""
    step = 2 * np.pi / FIRST_ARCS
    rows = np.repeat(np.arange(len(ellipses)), FIRST_ARCS)
    turns = np.tile(np.arange(FIRST_ARCS) * step, len(ellipses))
    flat = []
    for _ in range(MAX_HALVINGS):
        ends = outline_points(ellipses[rows], turns[:, None] + [0, step])
        sags = ellipses[rows, 2:3] * (step**2 / 8)
        lows, highs = np.minimum(ends[:, 0], ends[:, 1]) - sags, np.maximum(ends[:, 0], ends[:, 1]) + sags
        seen, bent = ((lows <= window[1]) & (highs >= window[0])).all(1), sags[:, 0] > SAG
        flat.append(ends[seen & ~bent])
        step /= 2
        rows, turns = np.repeat(rows[seen & bent], 2), np.add.outer(turns[seen & bent], [0, step]).ravel()
        if not len(rows):
            break
    return np.concatenate(flat)


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def clipped(pieces: Floats, window: Floats) -> Floats:
    """The parts of segments inside the window. OpenCV's integers would overflow on the rest."""
    starts, steps = pieces[:, 0], pieces[:, 1] - pieces[:, 0]
    low, high = (window[0] - starts) / steps, (window[1] - starts) / steps
    enter, leave = np.minimum(low, high), np.maximum(low, high)
    shares = np.column_stack([np.maximum(*enter.T).clip(min=0), np.minimum(*leave.T).clip(max=1)])
    kept = shares[:, 0] <= shares[:, 1]
    return (starts[kept, None] + shares[kept, :, None] * steps[kept, None]).clip(window[0], window[1])
