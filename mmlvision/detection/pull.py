"""Blur pulls a curved edge inward. This undoes it."""

import math

import numpy as np

from mmlvision.arrays import Floats
from mmlvision.compiling import inlined
from mmlvision.detection.profiles import Held
from mmlvision.edges.layout import in_picture
from mmlvision.lanes import WIDTH, load, total

GRID_PULL = 0.1  # square pixels: placing crests along rows and columns pulls as much as this much more blur would
SQUARED_COSINES = np.cos((np.arange(WIDTH) + 0.5) * (np.pi / 2 / WIDTH), dtype=np.float32) ** 2  # along a quarter


@inlined
def pull_on_axes(a: float, b: float, variance: float) -> tuple[float, float]:
    """How much shorter blur makes the fitted semi-axes.

    It pulls each point in by half its variance times the curvature, and by less where the bend is as tight as the blur.
    """
    cos = load(SQUARED_COSINES, 0)
    speed = math.sqrt(b * b * cos + a * a * (1 - cos))
    by_a, by_b, bend = b * cos, a * (1 - cos), a * b / (speed * speed * speed)
    pull = variance / 2 * bend / (1 + variance * bend * bend)
    aa, ab, bb = total(by_a * by_a / speed), total(by_a * by_b / speed), total(by_b * by_b / speed)
    on_a, on_b = total(by_a * pull), total(by_b * pull)
    return (on_a * bb - on_b * ab) / (aa * bb - ab * ab), (on_b * aa - on_a * ab) / (aa * bb - ab * ab)


@inlined
def fill_outline(held: Held, blur: float, parameters: Floats) -> None:
    """An outline in the picture: as an ellipse or, in three parameters, as the circle of equal area."""
    (x, y, a, b, cos, sin), scale = held.fit, held.layer.scale
    angle = math.atan2(sin, cos)
    a, b, angle = (a, b, angle) if a >= b else (b, a, angle + np.pi / 2)
    long, short = pull_on_axes(a, b, (blur / scale) ** 2 + GRID_PULL)
    a, b = scale * (a + max(long, 0.0)), scale * (b + max(short, 0.0))
    parameters[0], parameters[1] = in_picture(held.layer, x, y)
    if len(parameters) == 3:
        parameters[2] = math.sqrt(a * b)
    else:
        parameters[2], parameters[3], parameters[4] = a, min(a, b), angle % np.pi % np.pi
