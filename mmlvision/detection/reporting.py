"""Chooses which finds the user gets, and makes the results."""

import math
from typing import Any

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices
from mmlvision.compiling import inlined, kernel
from mmlvision.detection.finds import ANGLE, BLURS, CONTRASTS, COVERAGES, NATS, SCALES, WIDTHS, A, B, Finds, X, Y
from mmlvision.edges.picture import Picture
from mmlvision.options import Kind, Options
from mmlvision.results.circles import Circles
from mmlvision.results.ellipses import Ellipses
from mmlvision.results.lines import Lines

ROUND_ENOUGH = 0.8  # axis ratio from which an outline is a circle seen slightly off axis
LEAST_COVERAGE = 0.3  # of an outline: less is a bend in some other shape
SAME_RIM = 0.5  # of the radius: a partial outline this near to a better one is its shadow, glint or bevel
WHOLE = 0.85  # coverage from which an outline stands for itself, unless it touches a better one
APART = 2.2  # layer pixels between two whole outlines that are distinct
CLEARANCE = 0.16  # of SAME_RIM: an outline that keeps this far from a better one all round is its own,
PEER = 0.3  # if it saves this share of the other's bits
CONCENTRIC = 1.0  # layer pixels by which the gap may vary between the outlines of one partly hidden ring
DIRECTIONS = 12  # in which two outlines are compared
BIAS = 0.004  # blurs: the error in place that no number of points averages away
RESULTS: dict[Kind, Any] = {"lines": Lines, "circles": Circles, "ellipses": Ellipses}


def ranked(kind: Kind, table: Floats, options: Options, generous: bool) -> Indices:
    """The rows that are of this kind and meet the options, best first."""
    order = (-table[:, NATS]).argsort(kind="stable")
    wanted = wanted_lines(table, options) if kind == "lines" else wanted_round(kind, table, order, options, generous)
    return order[wanted[order]]


def wanted_lines(table: Floats, options: Options) -> Flags:
    wanted = np.ones(len(table), bool)
    if options.min_length is not None:
        wanted &= np.hypot(table[:, 2] - table[:, 0], table[:, 3] - table[:, 1]) >= options.min_length
    if options.angle is not None:
        low, high = options.angle
        wanted &= (np.arctan2(table[:, 3] - table[:, 1], table[:, 2] - table[:, 0]) - low) % np.pi <= high - low
    return wanted


def wanted_round(kind: Kind, table: Floats, order: Indices, options: Options, generous: bool) -> Flags:
    wanted = (table[:, NATS] > -np.inf) & (table[:, COVERAGES] > (0 if generous else LEAST_COVERAGE))
    if options.radius is not None:
        radii = np.sqrt(table[:, A] * table[:, B])
        wanted &= (options.radius[0] <= radii) & (radii <= options.radius[1])
    drop_repeats(table, order, np.argsort(table[:, X]), wanted)
    if "circles" in options.kinds:
        wanted &= (table[:, B] >= ROUND_ENOUGH * table[:, A]) == (kind == "circles")
    return wanted


@inlined
def reach(row: Floats, direction: float) -> float:
    """How far an ellipse extends from the origin in a direction."""
    turn = direction - row[ANGLE]
    across = math.sqrt((row[A] * math.cos(turn)) ** 2 + (row[B] * math.sin(turn)) ** 2)
    return row[X] * math.cos(direction) + row[Y] * math.sin(direction) + across


@inlined
def repeats(row: Floats, better: Floats) -> bool:
    """Whether an outline is only another view of a better one's rim."""
    if abs(row[Y] - better[Y]) > SAME_RIM * better[A] + better[SCALES]:
        return False
    least, most, mean = np.inf, -np.inf, 0.0
    for step in range(DIRECTIONS):
        direction = 2 * np.pi * step / DIRECTIONS
        gap = reach(row, direction) - reach(better, direction)
        least, most, mean = gap if gap < least else least, gap if gap > most else most, mean + abs(gap) / DIRECTIONS
    pixel = row[SCALES] if row[SCALES] > better[SCALES] else better[SCALES]
    limit = SAME_RIM * math.sqrt(better[A] * better[B]) + (pixel if row[SCALES] != better[SCALES] else 0.0)
    apart = least > APART * pixel or most < -APART * pixel
    whole = row[COVERAGES] > WHOLE and (apart or (row[SCALES] == better[SCALES] and most - least > APART * pixel))
    concentric = apart and most - least < CONCENTRIC * pixel and row[COVERAGES] > WHOLE * better[COVERAGES]
    clear = (least > CLEARANCE * limit or most < -CLEARANCE * limit) and row[NATS] > PEER * better[NATS]
    distinct = whole or concentric or (apart and clear and row[SCALES] == better[SCALES])
    return -limit < least and most < limit and mean < limit / 2 and not distinct


@kernel
def drop_repeats(table: Floats, order: Indices, by_x: Indices, wanted: Flags) -> None:
    """Clears the flags of outlines that repeat a better one."""
    place, done = np.empty(len(order), np.int64), np.empty(len(order), np.bool_)
    for index in range(len(order)):
        place[by_x[index]], done[index] = index, False
    for turn in range(len(order)):
        better, done[order[turn]] = table[order[turn]], True
        for way in range(-1, 2 if wanted[order[turn]] else -1, 2):
            index = place[order[turn]] + way
            while (
                0 <= index < len(order)
                and abs(table[by_x[index], X] - better[X]) < SAME_RIM * better[A] + better[SCALES]
            ):
                if not done[by_x[index]] and repeats(table[by_x[index]], better):
                    wanted[by_x[index]] = False
                index += way


def result(kind: Kind, finds: Finds, picture: Picture) -> Any:
    table = finds.table
    parameters = table[:, : {"lines": 4, "circles": 3, "ellipses": 5}[kind]].copy()
    if kind == "circles":
        parameters[:, A] = np.sqrt(table[:, A] * table[:, B])  # the circle of equal area
    return RESULTS[kind](
        parameters,
        table[:, NATS] / math.log(2),
        finds.support,
        contrasts=table[:, CONTRASTS] * picture.unit,
        widths=table[:, WIDTHS],
        blurs=table[:, BLURS],
        error_floors=BIAS * table[:, BLURS],
        image_shape=picture.grey.shape,
    )
