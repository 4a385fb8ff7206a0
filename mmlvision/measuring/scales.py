"""Measures each guess at the scale that suits its edge: fine if it is sharp, coarse if it is soft or faint."""

import math
from typing import Any, cast

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices, Mixed
from mmlvision.measuring.calipers import Wishes
from mmlvision.measuring.outlines import Look, Measured, as_family_rows, measure_outlines
from mmlvision.sets.geometry import Geometry
from mmlvision.sets.pairs import Pairs

BRIGHTNESS, *HUES = (0.25, 0.5, 0.25), (-0.25, 0.5, -0.25), (0.5, 0.0, -0.5)  # alike for RGB and BGR
MOST_CELLS = 8  # of reach: a longer one is searched in larger cells first
COARSER = (2, 4, 8)  # times the first cell: where nothing is found, a softer or fainter edge is sought
SIZE_IN_CELLS = 3.5  # the least radius, or half length, of a shape
NEAR = 3  # cells of reach, once the edge has been found
SOFT = 2.2  # cells of blur from which an edge is clearer in larger cells
FAINT = 11.0  # sigmas under which an edge is placed better in cells of two pixels than of one
PLAIN = 22.0  # sigmas under which an edge may only seem weak, because the path from its guess strayed off it
KNOWN = 3.5  # sigmas that an edge needs where it has been seen before
SHARP = 1.35  # cells of blur under which it is more exact in smaller ones
ASKEW = 0.1  # share of its size by which a guess may miss, and still be crossed at right angles
UNSEEN = 3.0  # reaches by which a centre or a size may be off, though the part that is seen is within one
SLACK = 0.5  # pixels beyond the reach: a guess is seldom finer than a pixel
BEYOND = 0.25  # share of a shape that may lie farther off
ROUNDS = 8  # of looking again, at most


class Progress:
    """The best that is known of each guess so far."""

    def __init__(self, rows: Floats, family: Geometry, harmonics: int, threads: int) -> None:
        self.family, self.harmonics, self.threads = family, harmonics, threads
        self.sizes = rows[:, 2:4].min(1) if harmonics else np.hypot(*(rows[:, 2:4] - rows[:, :2]).T) / 2
        self.best = Measured.none(len(rows))  # with the points and pairs of every look, one after another
        self.entries = np.arange(len(rows))  # each guess's best among those pairs
        self.steps, self.moves = np.zeros(len(rows), int), np.zeros(len(rows))

    def look(self, look: Look, guesses: Floats, rows: Indices) -> Indices:
        """Measures some guesses, and keeps what is found. Returns the rows of that."""
        if not len(rows):
            return rows
        new = measure_outlines(look, self.family, self.harmonics, guesses[rows], self.threads)
        if not len(new.points):
            return rows[:0]
        if new.unlike.any():
            self.best.unlike[rows] |= new.unlike & self.overrules(look.step, rows, new.strengths)
        moves = abs(new.rows - guesses[rows])[:, :4].max(1)
        found = (moves <= UNSEEN * (look.reach + look.step / 2)).nonzero()[0]
        rows, points, pairs = rows[found], self.best.points, self.best.pairs
        for known, column in zip(cast(Any, self.best[:-3]), cast(Any, new), strict=False):
            known[rows] = column[found]
        self.steps[rows], self.moves[rows], self.entries[rows] = look.step, moves[found], len(pairs.starts) - 1 + found
        pairs = Pairs.joined([pairs, Pairs(new.pairs.starts, new.pairs.points + len(points))])
        self.best = self.best._replace(points=np.concatenate([points, new.points]), pairs=pairs)
        return rows

    def points_of(self, rows: Indices) -> tuple[Floats, Pairs]:
        return self.best.points, self.best.pairs.of_shapes(self.entries[rows])[0]

    def overrules(self, step: int, rows: Indices, strengths: Floats) -> Flags:
        """Whether a look that sees another kind settles it. Larger cells round a corner off, and a second look at a
        short arc may take in the sides that continue it."""
        (points, pairs), steps = self.points_of(rows), self.steps[rows]
        sums = [pairs.sums(points[pairs.points, axis] - self.best.rows[rows[pairs.shapes], axis]) for axis in (0, 1)]
        all_round = np.hypot(*sums) < pairs.sizes * self.sizes[rows] / 2
        return np.where(steps == 0, strengths > PLAIN, (step < steps) | all_round)

    def are_beyond(self, guesses: Floats, reach: float) -> Flags:
        """Which shapes run farther than that from their guesses, where they are seen."""
        x, y, third, fourth, turn = abs(self.best.rows - guesses).T
        # No point of an outline has moved farther than this.
        moves = np.hypot(x, y) + np.maximum(third, fourth) + turn * abs(guesses[:, 2] - guesses[:, 3])
        beyond = (moves if self.harmonics else x + y + third + fourth) > reach
        if len(rows := beyond.nonzero()[0]):
            points, pairs = self.points_of(rows)
            given, found = (as_family_rows(outlines[rows], self.harmonics) for outlines in (guesses, self.best.rows))
            misses = abs(self.family.offsets(points, given, pairs) - self.family.offsets(points, found, pairs))
            beyond[rows] = pairs.where(misses > reach + SLACK).sizes > BEYOND * pairs.sizes
        return beyond

    def without(self, wrong: Flags) -> Measured:
        self.best.rows[wrong], self.entries[wrong] = np.nan, 0  # the first entries have no points
        points, pairs = self.points_of(np.arange(len(wrong)))
        own = Pairs(pairs.starts, np.arange(len(pairs.points), dtype=np.int32))
        return self.best._replace(points=points.take(pairs.points, 0), pairs=own)

    def better_steps(self, rows: Indices) -> Indices:
        steps, strengths = self.steps[rows], self.best.strengths[rows]
        blurs, room = self.best.blurs[rows] / steps, self.sizes[rows] >= 2 * steps * SIZE_IN_CELLS
        finer = (blurs < SHARP) & ((steps > 2) | ((steps == 2) & (strengths > FAINT * math.sqrt(2))))
        return np.where(
            finer,
            steps // 2,
            np.where(((blurs > SOFT) | ((steps == 1) & (strengths < FAINT))) & room, 2 * steps, steps),
        )


def measure_guesses(pixels: Mixed, guesses: Floats, reach: float, wishes: Wishes, progress: Progress) -> Measured:
    """A clearer edge that runs out of reach may hide the one that is meant, so such a guess gets a narrower look."""
    look = Look(pixels, BRIGHTNESS, 1, reach, wishes)
    seek(look, guesses, np.flatnonzero(~np.isnan(guesses).any(1)), progress)
    if (beyond := progress.are_beyond(guesses, reach)).any():
        progress.steps[beyond] = 0
        seek(look._replace(reach=reach / 2), guesses, np.flatnonzero(beyond), progress)
        beyond = progress.are_beyond(guesses, reach)
    # A stroke has a side of either sign, so only now is its polarity known.
    return progress.without(beyond | (wishes.polarity * progress.best.contrasts < 0) | progress.best.unlike)


def seek(look: Look, guesses: Floats, left: Indices, progress: Progress) -> None:
    """Some of the guesses, in ever larger cells. Hues are looked at only where brightness shows nothing."""
    pixels, reach, wishes = look.pixels, look.reach, look.wishes
    first = 2 ** max(math.ceil(math.log2(reach / MOST_CELLS)), 0)
    for mix in (BRIGHTNESS, *HUES) if pixels.ndim == 3 and not wishes.polarity else (BRIGHTNESS,):
        found = left[:0]
        for step in first, *(first * factor for factor in COARSER):
            rows = left if step == first else left[progress.sizes[left] >= step * SIZE_IN_CELLS]
            found = np.append(found, progress.look(look._replace(mix=mix, step=step), guesses, rows))
            if not len(left := left[progress.steps[left] == 0]):
                break
        for step in first >> np.arange(1, first.bit_length()):  # a small shape is lost in large cells
            rows = left[progress.sizes[left] < 2 * step * SIZE_IN_CELLS]
            finer = look._replace(mix=mix, step=int(step), reach=float(MOST_CELLS * step))
            found, left = np.append(found, progress.look(finer, guesses, rows)), left[progress.steps[left] == 0]
        refine(look._replace(mix=mix, wishes=wishes._replace(least_sigmas=KNOWN)), found, progress)


def refine(look: Look, rows: Indices, progress: Progress) -> None:
    """Looks again along what was found, for as long as another scale, or a truer direction, may do better."""
    tried = np.zeros(len(progress.steps), int)  # the steps, which are powers of two, as bits
    for _ in range(ROUNDS):
        steps, askew = progress.better_steps(rows), progress.moves[rows] > ASKEW * progress.sizes[rows]
        tried[rows] |= progress.steps[rows] * ~(askew | (progress.best.strengths[rows] < PLAIN))
        again = tried[rows] & steps == 0
        if not again.any():
            return
        rows, steps = rows[again], steps[again]
        tried[rows] |= steps
        for step in np.unique(steps).tolist():
            progress.look(look._replace(step=step, reach=NEAR * step), progress.best.rows, rows[steps == step])
