"""What the user has said about the shapes, as a part of the selection."""

import math

import numpy as np

from mmlvision.arrays import TINY, Flags, Floats, Records
from mmlvision.detection.evidence import POLYGON, TIE
from mmlvision.detection.proposers.propose import Proposals
from mmlvision.edges.atlas import Edges
from mmlvision.options import Interval, Kind, Options

ROUND_ENOUGH = 0.8  # axis ratio from which an outline is a circle seen slightly off axis
NEARLY_ROUND = 0.6  # and from which it may stand in for one, if the user asks for more circles than there are
LEAST_COVERAGE = 0.3  # of an outline: less is a bend in some other shape
BLURRED = 0.2  # pixels by which noise may flatten a small circle
END_TIES = 2.0  # by which a line may grow once its ends are measured
RADIUS_DOUBT = 0.5  # pixels of its layer by which a radius may change, likewise
UNASKED = 13.0  # nats more for an ellipse where the user expects circles, such as one around two that touch
TOLD_RADIUS = 6.0  # nats: about what an outline pays for being of a rare size


def steer(prices: Floats, edges: Edges, proposals: Proposals, shapes: Records, options: Options) -> None:
    """Shapes that the user has ruled out leave their edges to others, and what the user has told costs nothing."""
    count = proposals.lines
    of_lines, of_ovals, lines, ovals = prices[:count], prices[count:], shapes[:count], shapes[count:]
    if "lines" in options.kinds:  # then a polygon's own sides speak for it
        of_ovals[ovals["kind"] == POLYGON] = np.inf
    if options.kinds == ("circles",):
        of_ovals += UNASKED * (ovals["ratio"] < ROUND_ENOUGH)
    if options.min_length is not None:
        layers = edges.layers[lines["layer"]]
        longest = (lines["extent"] + END_TIES) * TIE * layers["smoothing"] * layers["scale"]
        of_lines[longest < options.min_length] = np.inf
    if options.angle is not None:
        low, high = options.angle
        of_lines -= np.minimum(-math.log(min((high - low) / math.pi + TINY, 1.0)), of_lines / 2)
        of_lines[~within_angles(proposals.shapes[:count, 2:4], options.angle)] = np.inf
    if options.radius is not None:
        (low, high), scales = options.radius, edges.layers["scale"][ovals["layer"]]
        doubt = RADIUS_DOUBT * scales + (ovals["blur"] * scales) ** 2 / (2 * ovals["radius"])  # with the blur's pull
        of_ovals -= np.minimum(TOLD_RADIUS * low / (high + TINY), of_ovals / 2)
        of_ovals[(ovals["radius"] + doubt < low) | (ovals["radius"] - doubt > high)] = np.inf


def within_angles(directions: Floats, angle: Interval) -> Flags:
    return (np.arctan2(directions[:, 1], directions[:, 0]) - angle[0]) % np.pi <= angle[1] - angle[0]


def as_told(kind: Kind, parameters: Floats, options: Options) -> Flags | slice:
    """Which measured shapes have the sizes and directions asked for. `steer` let in those that were in doubt."""
    if kind != "lines":
        if options.radius is None:
            return slice(None)
        radii = parameters[:, 2] if kind == "circles" else np.sqrt(parameters[:, 2] * parameters[:, 3])
        return (options.radius[0] <= radii) & (radii <= options.radius[1])
    if options.min_length is None and options.angle is None:
        return slice(None)
    steps = parameters[:, 2:] - parameters[:, :2]
    angle = (0, np.pi) if options.angle is None else options.angle
    return (np.hypot(*steps.T) >= (options.min_length or 0)) & within_angles(steps, angle)


def kinds_wanted(proposals: Proposals, shapes: Records, options: Options) -> tuple[Flags, Flags]:
    """Which proposals are of a kind that the user has asked for, and which could pass for one."""
    wanted, passable, count = np.zeros(len(shapes), bool), np.zeros(len(shapes), bool), proposals.lines
    wanted[:count] = "lines" in options.kinds
    if options.kinds != ("lines",):
        ovals = shapes[count:]
        ratios = ovals["ratio"] + BLURRED / ovals["radius"]
        least, nearly = (ROUND_ENOUGH, NEARLY_ROUND) if options.kinds == ("circles",) else (0.0, 0.0)
        wanted[count:] = (
            (ovals["mass"] > LEAST_COVERAGE * ovals["extent"]) & (ovals["kind"] != POLYGON) & (ratios >= least)
        )
        passable[count:] = (ratios >= nearly) & ~wanted[count:]
    return wanted, passable
