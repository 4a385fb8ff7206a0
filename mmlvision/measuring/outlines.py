"""From guesses to shapes: calipers along each guess give points, and the engine fits those that belong."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Mixed
from mmlvision.crew import crew
from mmlvision.learning.cost import pair_errors
from mmlvision.learning.engine import learn, refit
from mmlvision.learning.model import Model, Rule, Sample
from mmlvision.measuring.calipers import WINDOW, Readings, Wishes
from mmlvision.measuring.reading import read_batches
from mmlvision.measuring.rivals import are_curves, are_polygons
from mmlvision.measuring.scatter import are_inner, weigh
from mmlvision.measuring.strips import Guesses
from mmlvision.measuring.testimony import PRESENT
from mmlvision.sets.geometry import Geometry
from mmlvision.sets.line import Line
from mmlvision.sets.pairs import NO_PAIRS, Pairs

LEAST_SHARE = 1 / 8  # of the calipers that must meet the shape
STRAYS = 0.3  # the clutter's points, in shares of the calipers: burrs, dirt and other edges
FINEST = 0.01  # cells: the least noise of a point, which is about what interpolation leaves
BENT = 2.0  # a round shape's points lie at least this many times as far from their best line
ROUGH = 0.15  # cells rms: a whole outline that strays more may have corners
SETTLED = 3e-3  # nats for each point: a step of the engine that gains less is the last
TRUST = 0.05  # share of the error: a step of the descent that promises less is not checked
LAST_STEP = 0.01  # the same, for the final fit
SURE = 0.5  # share of the noise that its pixels promise, under which a shape's own is only luck
WHOLE = 0.8  # share of its calipers: a shape that holds fewer is started again,
STARTS = 8  # so many times,
STRETCH = 0.4  # each from this share of its points
FEWEST_SPARE = 2  # points beyond its parameters that an arc keeps, however near its ends they lie
TANGENT = 8.0  # times its rms: how far from an arc its straight continuation is still held, as the arc gives way


class Look(NamedTuple):
    """One way of looking at the picture."""

    pixels: Mixed
    mix: tuple[float, float, float]  # of the colours
    step: int  # pixels across a cell
    reach: float
    wishes: Wishes


class Measured(NamedTuple):
    """Per guess. A shape that is absent has a row of NaN."""

    rows: Floats  # as in `Guesses`
    strengths: Floats  # sigmas
    blurs: Floats
    contrasts: Floats
    widths: Floats
    weights: Floats  # the independent evidence in each of its points
    unlike: Flags  # whether the edge is clear, but of another kind
    points: Floats
    pairs: Pairs

    @classmethod
    def none(cls, count: int) -> "Measured":
        columns = np.full((count, 5), np.nan), *np.zeros((5, count)), np.zeros(count, bool)
        return cls._make((*columns, np.empty((0, 2)), Pairs(np.zeros(count + 1, int), NO_PAIRS.points)))


def as_family_rows(rows: Floats, harmonics: int) -> Floats:
    if harmonics:
        return np.ascontiguousarray(rows[:, : 1 + 2 * harmonics])
    steps = rows[:, 2:4] - rows[:, :2]
    lengths = np.hypot(*steps.T)[:, None]
    return np.hstack([rows[:, :2] + steps / 2, steps / lengths, lengths])


def as_outlines(shapes: Floats, guesses: Floats, harmonics: int) -> Floats:
    """A segment ends at the feet of its guess's ends."""
    rows = np.zeros((len(shapes), 5))
    if harmonics:
        rows[:, : shapes.shape[1]], rows[:, 3] = shapes, shapes[:, 1 + harmonics]
        return rows
    middles, directions = shapes[:, None, :2], shapes[:, None, 2:4]
    along = ((guesses[:, :4].reshape(-1, 2, 2) - middles) * directions).sum(2, keepdims=True)
    rows[:, :4] = (middles + along * directions).reshape(-1, 4)
    return rows


class Trial(NamedTuple):
    """Shapes with their own points, and what the engine is told of each."""

    shapes: Floats
    points: Floats
    pairs: Pairs
    clutter: Floats  # a stray point's cost
    floors: Floats  # the least variance


class Fitted(NamedTuple):
    shapes: Floats
    held: Flags  # per point,
    squares: Floats  # as is the square of its offset,
    savings: Floats  # and the nats that it saves


@np.errstate(invalid="ignore")  # a shape that its points do not fix may come out NaN
def settle(family: Geometry, trial: Trial, first_weights: Floats) -> Fitted:
    """Fits each shape to some of its points, and lets it take and shed them."""
    shapes, points, pairs, clutter, floors = trial
    sample = Sample(points, np.ones(len(points)), np.repeat(clutter, pairs.sizes), 1.0)
    rule, model = Rule(shares="counts", variance_floor=floors), Model((family,), (shapes,), floors, floors, pairs=pairs)
    model, held = learn(sample, refit(sample, model, pairs, first_weights, rule), rule, tolerance=SETTLED)
    return Fitted(model.shapes[0], held.weights > 0, pair_errors(points, model, pairs), sample.clutter - held.costs)


def fit_points(family: Geometry, shapes: Floats, readings: Readings, pairs: Pairs, step: int) -> Fitted:
    """Each shape starts from all its points. One that then holds only a part of its outline may straddle what continues
    it, as a fillet would its sides, so it starts again from several stretches, and the one that saves most is kept.
    """
    points, family = readings.points, family.trusting(TRUST)
    # Clutter may lie anywhere in a caliper's window.
    clutter = family.log_extents(shapes) + np.log((2 * WINDOW + 1) * step / STRAYS / np.maximum(readings.calipers, 1))
    floors = np.maximum(FINEST * step, np.minimum(readings.noises * SURE, step)) ** 2
    fitted = settle(family, Trial(shapes, points, pairs, clutter, floors), np.ones(len(points)))
    partial = (pairs.sums(fitted.held.astype(float)) < WHOLE * readings.calipers) & (readings.sigmas > PRESENT)
    if not len(rows := (partial & (pairs.sizes * STRETCH > shapes.shape[1])).nonzero()[0]):
        return fitted
    copies = np.repeat(rows, STARTS)
    own, places = pairs.of_shapes(copies)
    shares = (np.arange(len(places)) - own.starts[own.shapes]) / own.sizes[own.shapes] - own.shapes / STARTS
    own = Pairs(own.starts, np.arange(len(places), dtype=np.int32))
    trial = Trial(fitted.shapes[copies], points[places], own, clutter[copies], floors[copies])
    others = settle(family, trial, (shares % 1 < STRETCH).astype(float))
    gains = own.sums(others.savings)
    best = np.nan_to_num(gains).reshape(-1, STARTS).argmax(1) + STARTS * np.arange(len(rows))
    best = best[gains[best] > pairs.sums(fitted.savings)[rows] + shapes.shape[1]]  # a nat for each parameter is chance
    fitted.shapes[copies[best]], taken = others.shapes[best], own.of_shapes(best)[1]
    for column, other in zip(fitted[1:], others[1:], strict=True):
        column[places[taken]] = other[taken]
    return fitted


def read_guesses(look: Look, harmonics: int, rows: Floats, threads: int) -> Readings:
    guesses = Guesses(rows, harmonics, look.step, math.ceil(look.reach / look.step))
    blocks = read_batches(crew(threads), look.pixels, look.mix, guesses, look.wishes)
    return Readings(*map(np.concatenate, zip(*blocks, strict=True)))


def measure_outlines(look: Look, family: Geometry, harmonics: int, rows: Floats, threads: int) -> Measured:
    given, freedoms = as_family_rows(rows, harmonics), family.layout(2).freedoms
    lengths = np.exp(family.log_extents(given))
    readings = read_guesses(look, harmonics, rows, threads)
    if not len(points := readings.points):
        return Measured.none(len(rows))
    pairs = Pairs(np.concatenate([[0], readings.counts]).cumsum(), np.arange(len(points), dtype=np.int32))
    shapes, held, squares, _ = fit_points(family, given, readings, pairs, look.step)
    own = pairs.where(held)
    counts, unlike, tangents = own.sizes, np.zeros(len(rows), bool), np.zeros(len(rows))
    present = (counts > 0) & (counts >= LEAST_SHARE * readings.calipers)
    partial = present & (counts < WHOLE * readings.calipers) & bool(harmonics)  # a whole outline is not straight
    if harmonics:
        variances = own.sums(squares[own.points]) / np.maximum(counts, 1)
        unlike = are_polygons(points, own, variances, partial | present & (variances > (ROUGH * look.step) ** 2))
        tangents = np.sqrt(lengths / np.pi * TANGENT * np.sqrt(variances)) * (
            partial & (2 * counts < readings.calipers)
        )
    spacings = lengths / np.maximum(readings.calipers, 1)
    own = own.where(are_inner(points, own, spacings, tangents, freedoms + FEWEST_SPARE))

    ones = np.ones(len(own.points))
    shapes = family.trusting(LAST_STEP).refit(points, shapes, own, ones)
    offsets = family.offsets(points, shapes, own)
    squares, strengths, weights = weigh(offsets, own.starts, readings, spacings, freedoms, look.step)
    present &= (own.sizes > freedoms) & (strengths > look.wishes.least_sigmas)
    if not harmonics:
        unlike = present & are_curves(points, own, shapes, offsets)
    if partial.any():
        chords = Line().refit(points, rows, own, ones)
        present &= ~partial | (own.sums(Line().distances(points, chords, own)) > BENT**2 * squares)

    outlines = as_outlines(shapes, rows, harmonics)
    outlines[unlike | ~present] = np.nan
    return Measured(
        outlines, strengths, readings.blurs, readings.contrasts, readings.widths, weights, unlike, points, own
    )
