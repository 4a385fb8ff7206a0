"""Paints shapes on a picture. Outlines become short chords, and only where the picture shows them."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from mmlvision.arrays import Floats
from mmlvision.results.curved import Curved
from mmlvision.results.kinds import KINDS, PICTURE_KINDS, Color
from mmlvision.results.nesting import outline_points
from mmlvision.results.several import parts_of
from mmlvision.results.shapes import Shapes

COLORS = {kind.singular: kind.color for kind in (KINDS | PICTURE_KINDS).values()}
SHIFT = 4  # fractional bits of the coordinates given to OpenCV
SAG = 0.15  # pixels: how far a chord may stray from its arc
CHORDS = 20  # per arc: one arc then draws a whole circle up to a radius of 12 pixels
LONGEST_ARC = 4096  # pixels: an arc that touches the picture then fits OpenCV's integers
MAX_HALVINGS = 42  # enough for a radius of 1e15 pixels, where a float64 cannot place a pixel any more
BLOCK = 1024  # outlines whose chords are held at once


def paint(canvas: Any, found: Any, color: Color | None, thickness: int) -> None:
    """Draws a result on an RGB picture of bytes, in place."""
    window = np.array([[-thickness - 1] * 2, [canvas.shape[1] + thickness, canvas.shape[0] + thickness]], float)
    for shapes in parts_of(found, "found"):
        if shapes.dimensions != 2:
            raise ValueError(f"found must hold shapes in the plane; got {shapes.dimensions} dimensions. Use plot")
        ink = color or COLORS[shapes.kind]
        for block in paths(shapes, window):
            fixed = np.rint(block * 2**SHIFT).astype(np.int32, order="C")
            cv2.polylines(canvas, list(fixed), False, ink, thickness, cv2.LINE_AA, SHIFT)


def paths(shapes: Shapes, window: Floats) -> Iterator[Floats]:
    """Blocks (m, n, 2) of paths, in pixels."""
    if isinstance(shapes, Curved):
        for ellipses in np.array_split(shapes._pixel_ellipses, len(shapes) // BLOCK + 1):
            yield from arcs(ellipses, window)
    else:
        yield clipped(shapes._outlines() / shapes.scale, window)


def arcs(ellipses: Floats, window: Floats) -> Iterator[Floats]:
    """Halves arcs until their chords follow them, and drops those that miss the window, so any radius costs little."""
    starts, step = np.zeros(len(ellipses)), 2 * np.pi
    for _ in range(MAX_HALVINGS):
        ends, sags = outline_points(ellipses, starts[:, None] + [0, step]), ellipses[:, 2:3] * (step**2 / 8)
        seen = ((ends.min(1) - sags <= window[1]) & (ends.max(1) + sags >= window[0])).all(1)
        fine = (sags[:, 0] <= SAG * CHORDS**2) & (ellipses[:, 2] * step <= LONGEST_ARC)
        if (ready := seen & fine).any():
            yield outline_points(ellipses[ready], starts[ready, None] + np.linspace(0, step, CHORDS + 1))
        if not (coarse := seen & ~fine).any():
            return
        step /= 2
        ellipses, starts = np.repeat(ellipses[coarse], 2, axis=0), np.add.outer(starts[coarse], [0, step]).ravel()


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def clipped(pieces: Floats, window: Floats) -> Floats:
    """The parts of segments inside the window. OpenCV's integers would overflow on the rest."""
    starts, steps = pieces[:, 0], pieces[:, 1] - pieces[:, 0]
    low, high = (window[0] - starts) / steps, (window[1] - starts) / steps
    enter, leave = np.minimum(low, high), np.maximum(low, high)
    shares = np.column_stack([np.maximum(*enter.T).clip(min=0), np.minimum(*leave.T).clip(max=1)])
    kept = shares[:, 0] <= shares[:, 1]
    return (starts[kept, None] + shares[kept, :, None] * steps[kept, None]).clip(window[0], window[1])
