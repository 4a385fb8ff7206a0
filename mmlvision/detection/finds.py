"""The shapes that won a layer's contest, in the picture's pixels."""

import operator
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.compiling import inlined, kernel
from mmlvision.detection.contest import ELLIPSES, Outcome
from mmlvision.detection.ends import line_ends
from mmlvision.detection.measures import BLUR, CONTRAST, WIDTH, profiles
from mmlvision.edges.layer import Layer
from mmlvision.results.support import Support
from mmlvision.sets.ellipse import perimeter
from mmlvision.sets.pairs import NO_PAIRS, Pairs
from mmlvision.threads import share

GRID_PULL = 0.1  # square pixels: placing crests along rows and columns pulls as much as this much more blur would
# An edge point's weight in the standard errors, over its weight in the contest. Shapes shed their worst points, and
# short ones the most, so residuals understate the noise. These make the errors true on generated scenes.
LINE_EVIDENCE, ROUND_EVIDENCE = 0.7, 0.87
PULL_STEPS = 6  # places on a quarter of an outline over which the pull is summed
RIGHT = np.array([-1e6, 1e6])  # times (dy, dx): a point so far to the right of a line is to the right of all its points
SHARED_LINES = 1500  # lines whose measuring outweighs a thread's hand-off
RESOLVED = 1.5  # blurs: any speck looks like a disc of radius one blur

# The columns of a table of finds. The first five are a line's ends, or an ellipse's centre, axes and angle.
X, Y, A, B, ANGLE, NATS, CONTRASTS, WIDTHS, BLURS, SCALES, COVERAGES = range(11)


class Finds(NamedTuple):
    """Lines, or round shapes, with their points."""

    table: Floats
    support: Support

    def rows(self, rows: Indices) -> "Finds":
        if len(rows) == len(self.table) and (rows[1:] > rows[:-1]).all():
            return self
        pairs, places = self.support.pairs.of_shapes(rows)
        return Finds(
            self.table.take(rows, axis=0), Support(self.support.points, pairs, self.support.weights.take(places))
        )

    @classmethod
    def joined(cls, parts: Sequence["Finds"]) -> "Finds":
        if len(parts) == 1:
            return parts[0]
        supports, offset, pairs = [part.support for part in parts], 0, [NO_PAIRS]
        for support in supports:
            pairs.append(Pairs(support.pairs.starts, support.pairs.points + np.int32(offset)))
            offset += len(support.points)
        points = np.concatenate([np.empty((0, 2)), *(support.points for support in supports)])
        weights = np.concatenate([np.empty(0), *(support.weights for support in supports)])
        table = np.concatenate([np.empty((0, COVERAGES + 1)), *(part.table for part in parts)])
        return cls(table, Support(points, Pairs.joined(pairs), weights))


def straight_finds(grey: Floats, layer: Layer, gaps: Floats, outcome: Outcome, threads: int) -> Finds:
    """The lines that stayed, best first."""
    savings, scale = outcome.savings[: len(outcome.model.shapes[0])], float(layer.plane.scale)
    rows = (-savings).argsort()[: np.count_nonzero(savings > -np.inf)]
    pairs, places = outcome.assignment.pairs.of_shapes(rows)
    lines, weights = outcome.model.shapes[0].take(rows, axis=0), outcome.assignment.weights.take(places)
    rights = lines[:, :2] + lines[:, 3:1:-1] * RIGHT
    jobs = [
        lambda: line_ends(layer.smooth, layer.chains, gaps, lines, *pairs, weights),
        lambda: profiles(grey, scale, layer.chains, gaps, rights, *pairs, weights),
    ]
    ends, profile = share(operator.call, jobs, threads if len(lines) > SHARED_LINES else 1)
    table = np.zeros((len(lines), COVERAGES + 1))
    table[:, :4], table[:, NATS], table[:, CONTRASTS:SCALES] = layer.in_picture(ends), savings.take(rows), profile
    return Finds(table, Support(layer.in_picture(layer.chains.points), pairs, weights * LINE_EVIDENCE))


def round_finds(grey: Floats, layer: Layer, gaps: Floats, outcome: Outcome, free_axes: bool) -> Finds:
    """With `free_axes`, the shapes that won as circles are measured as ellipses."""
    lines, circles, ellipses = outcome.model.shapes
    pairs, span = outcome.assignment.pairs.between(len(lines), len(outcome.model))
    weights, scale = outcome.assignment.weights[span], float(layer.plane.scale)
    table = np.zeros((len(circles) + len(ellipses), COVERAGES + 1))
    table[: len(circles), :B], table[: len(circles), B], table[len(circles) :, :NATS] = circles, circles[:, A], ellipses
    if free_axes and len(circles):
        own, span = pairs.between(0, len(circles))
        table[: len(circles), :NATS] = ELLIPSES.refit(
            layer.chains.points, table[: len(circles), :NATS].copy(), own, weights[span]
        )
    table[:, NATS], table[:, COVERAGES] = outcome.savings[len(lines) :], outcome.lengths[len(lines) :]
    finish_round(table, profiles(grey, scale, layer.chains, gaps, table[:, :A].copy(), *pairs, weights), scale)
    return Finds(table, Support(layer.in_picture(layer.chains.points), pairs, weights * ROUND_EVIDENCE))


@inlined
def pull_on_axes(a: float, b: float, variance: float) -> tuple[float, float]:
    """How much shorter blur makes the fitted semi-axes.

    It pulls each point in by half its variance times the curvature, and by less where the bend is as tight as the blur.
    """
    aa = ab = bb = on_a = on_b = 0.0
    for step in range(PULL_STEPS):
        cos_squared = np.cos((step + 0.5) * np.pi / 2 / PULL_STEPS) ** 2
        speed = np.sqrt(b * b * cos_squared + a * a * (1 - cos_squared))
        by_a, by_b, bend = b * cos_squared, a * (1 - cos_squared), a * b / speed**3
        pull = variance / 2 * bend / (1 + variance * bend * bend)
        aa, ab, bb = aa + by_a * by_a / speed, ab + by_a * by_b / speed, bb + by_b * by_b / speed
        on_a, on_b = on_a + by_a * pull, on_b + by_b * pull
    return (on_a * bb - on_b * ab) / (aa * bb - ab * ab), (on_b * aa - on_a * ab) / (aa * bb - ab * ab)


@kernel
def finish_round(table: Floats, profile: Floats, scale: float) -> None:
    """Undoes the blur's pull, and turns a layer's pixels into the picture's.

    The coverage column comes in as the length of outline seen. An outline too small to resolve covers nothing.
    """
    for index in range(len(table)):
        row, blur = table[index], profile[index, BLUR] / scale
        a, b, angle = (row[A], row[B], row[ANGLE]) if row[A] >= row[B] else (row[B], row[A], row[ANGLE] + np.pi / 2)
        row[COVERAGES] *= (np.sqrt(a * b) > RESOLVED * blur) / perimeter(a, b)
        long, short = pull_on_axes(a, b, blur * blur + GRID_PULL)
        row[A] = scale * (a + long)
        row[B] = scale * (b + short)
        row[X], row[Y], row[ANGLE] = (row[X] + 0.5) * scale - 0.5, (row[Y] + 0.5) * scale - 0.5, angle % np.pi % np.pi
        row[CONTRASTS], row[WIDTHS] = profile[index, CONTRAST], profile[index, WIDTH]
        row[BLURS], row[SCALES] = blur * scale, scale
