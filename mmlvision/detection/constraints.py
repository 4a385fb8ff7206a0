"""What the user has said about the shapes, as a part of the selection."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Flags, Floats, Records
from mmlvision.compiling import inlined, part
from mmlvision.detection.proposals import CIRCLE, LINE
from mmlvision.edges.tolerances import LEAST_COVERAGE, TIE
from mmlvision.learning.subset import PIECE, Overlaps
from mmlvision.options import ANY_ANGLE, ANY_RADIUS, Interval, Kind, Options

ROUND_ENOUGH = 0.8  # axis ratio from which an outline is a circle seen slightly off axis
NEARLY_ROUND = 0.6  # and from which it may stand in for one, if the user asks for more circles than there are
BLURRED = 0.25  # pixels by which noise may flatten a small circle
END_TIES = 2.0  # by which a line may grow once its ends are measured
RADIUS_DOUBT = 0.5  # pixels of its layer by which a radius may change, likewise
COARSEST = 8.0  # pixels of a layer that still shows soft lines, however short the gaps are said to be
TOLD_RADIUS = 6.0  # nats: about what an outline pays for being of a rare size


class Constraints(NamedTuple):
    """The options, as a kernel takes them."""

    lines: bool
    circles: bool
    ellipses: bool
    counted: bool
    min_length: float
    max_gap: float
    angle: Interval
    radius: Interval
    lightness: float  # 1 for light shapes, -1 for dark ones, 0 for both


def constraints_of(options: Options) -> Constraints:
    kinds, lightness = options.kinds, float((options.polarity == "light") - (options.polarity == "dark"))
    sizes = (
        float(options.min_length or 0),
        float(options.max_gap or math.inf),
        options.angle or ANY_ANGLE,
        options.radius or ANY_RADIUS,
    )
    return Constraints(
        "lines" in kinds, "circles" in kinds, "ellipses" in kinds, options.n is not None, *sizes, lightness
    )


@inlined
def is_within(dx: Floats, dy: Floats, angle: Interval) -> Flags:
    return (np.arctan2(dy, dx) - angle[0]) % np.pi <= angle[1] - angle[0]


@part
def is_ruled_out(shape: np.record, layer: np.record, constraints: Constraints) -> bool:
    """Whether a shape is clearly not of the size, direction or polarity that the user has told."""
    if shape.kind == LINE:
        longest = (2 * shape.a + END_TIES * TIE * layer.smoothing) * layer.scale
        askew = constraints.angle[1] - constraints.angle[0] < math.pi and not is_within(
            shape.cos, shape.sin, constraints.angle
        )
        return askew or longest < constraints.min_length or shape.lightness * constraints.lightness < -0.5
    (low, high), radius = constraints.radius, math.sqrt(shape.a * shape.b)
    doubt = RADIUS_DOUBT + shape.blur**2 / (2 * radius)  # with the blur's pull
    misfit = radius + doubt < low / layer.scale or radius - doubt > high / layer.scale
    return misfit or shape.lightness * constraints.lightness < 0


@inlined
def steered(price: float, shape: np.record, layer: np.record, constraints: Constraints) -> float:
    """What the user has told costs nothing. A shape that it rules out matters only as a rival."""
    if shape.kind == LINE and layer.scale > max(constraints.max_gap, COARSEST):  # it would blur away a longer gap
        return np.inf
    if shape.ruled_out:
        return price if constraints.lines or shape.kind == LINE else np.inf
    span, (low, high) = constraints.angle[1] - constraints.angle[0], constraints.radius
    if shape.kind == LINE and span >= math.pi:
        return price
    told = math.log(math.pi / (span + TINY)) if shape.kind == LINE else TOLD_RADIUS * low / (high + TINY)
    return price - min(told, price / 2)


@inlined
def leave_to_others(layers: Records, shapes: Records, overlaps: Overlaps) -> None:
    """An outline that is ruled out leaves its edge to other outlines, and a line to those that it is a piece of."""
    for entry in range(len(overlaps.nats)):
        one, other = shapes[overlaps.first[entry]], shapes[overlaps.second[entry]]
        if one.ruled_out != other.ruled_out and (one.kind == LINE) == (other.kind == LINE):
            share = one.a * layers[one.layer].scale / (other.a * layers[other.layer].scale)
            overlaps.nats[entry] *= one.kind == LINE and (share if one.ruled_out else 1 / share) > PIECE


@inlined
def standing(shape: np.record, polygon: bool, turn: float, constraints: Constraints) -> tuple[bool, bool]:
    """Whether a shape is of a kind that the user has asked for, or else could pass for one."""
    if shape.ruled_out:
        return False, False
    if shape.kind == LINE or not (constraints.circles or constraints.ellipses):
        return constraints.lines and shape.kind == LINE, False
    ratio = 1.0 if constraints.ellipses else (shape.b + BLURRED) / shape.a
    in_view = math.sqrt(shape.in_view) if shape.kind == CIRCLE else shape.in_view  # less of an arc fixes a circle
    traced = min(shape.mass / shape.extent, turn / in_view)
    shown = (traced + shape.filled**2 * max(1 - traced, 0.0)) * in_view
    wanted = shown > LEAST_COVERAGE and not polygon and ratio >= ROUND_ENOUGH
    return wanted, ratio >= NEARLY_ROUND and not wanted


def as_told(kind: Kind, parameters: Floats, options: Options) -> Flags | None:
    """Which measured shapes have the sizes and directions asked for, if any were. Those in doubt were let in."""
    if kind != "lines" and options.radius:
        radii = parameters[:, 2] if kind == "circles" else np.sqrt(parameters[:, 2] * parameters[:, 3])
        return (options.radius[0] <= radii) & (radii <= options.radius[1])
    if kind == "lines" and (options.min_length or options.angle):
        dx, dy = (parameters[:, 2:] - parameters[:, :2]).T
        return (np.hypot(dx, dy) >= (options.min_length or 0)) & is_within(dx, dy, options.angle or ANY_ANGLE)
    return None
