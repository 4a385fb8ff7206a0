"""Cuts a rough pipe across its axis where its offsets jump or kink: at a small step, or at a reducer."""

import math

import numpy as np

from mmlvision.arrays import TINY, Flags, Floats
from mmlvision.fitting.grow import SETTLED
from mmlvision.fitting.revising.pieces import CYLINDER, Fitter, Piece
from mmlvision.fitting.revising.profiles import FEWEST

HALVINGS = 4  # of one piece, at most


def line_errors(places: Floats, series: Floats) -> Floats:
    """The squares that straight lines leave of the first one, two, three... values of some series."""
    x, y, n = places - places[0], series - series[:, :1], np.arange(1, len(places) + 1)
    sx, xx, sy, xy, yy = (terms.cumsum(-1) for terms in (x, x * x, y, x * y, y * y))
    return (yy - sy * sy / n - (xy - sx * sy / n) ** 2 / (xx - sx * sx / n + TINY)).sum(0)


def best_cut(places: Floats, series: Floats, least_noise: float) -> tuple[Flags, float]:
    """Which places lie below the cut that lets two lines fit some series best, and the nats that it saves."""
    order, least = places.argsort(), len(places) * least_noise**2
    if len(places) <= 2 * FEWEST + 1:
        return np.ones(len(places), bool), 0.0
    lower, upper = (line_errors(places[rows], series[:, rows]) for rows in (order, order[::-1]))
    errors = (lower[:-1] + upper[-2::-1])[FEWEST:-FEWEST]
    nats = series.size / 2 * math.log((abs(lower[-1]) + least) / (abs(errors.min()) + least))
    return places <= places[order[FEWEST + errors.argmin()]], nats


def parts_of(fitter: Fitter, piece: Piece, halvings: int) -> list[Piece]:
    """Refits a piece as its best kind, and cuts it where that saves most, again and again.

    The offsets are split into three series along the axis: a change of the radius, and two shifts across.
    """
    fits = [fitter.fitted(piece, kind, piece.rows) for kind in range(len(fitter.kinds))]
    best, pipe, rows = fitter.cheapest([*fits, piece]), fits[fitter.families.index(CYLINDER)], piece.rows
    if not (halvings and pipe.exists):
        return [best]
    (around, places), offsets = fitter.evaluate("places", pipe, rows), fitter.evaluate("offsets", best, rows)[0]
    angles = around / pipe.shape[6]
    series = offsets * [np.ones(len(rows)), math.sqrt(2) * np.cos(angles), math.sqrt(2) * np.sin(angles)]
    below, nats = best_cut(places, series, fitter.scene.least_noise)
    if not nats > fitter.price(best):
        return [best]
    halves = [best._replace(rows=rows[side]) for side in (below, ~below) if side.any()]
    return [part for half in halves for part in parts_of(fitter, half, halvings - 1)]


def cut_at_steps(fitter: Fitter, piece: Piece) -> list[Piece]:
    """A wavy pipe is no chain of cones, so only one of several parts may be richer than a cylinder.

    The whole may be, however slight its taper or its bend, if that leaves it no roughness.
    """
    if not (fitter.kinds[piece.kind]["bends"] == 1 and fitter.states[piece.source]["white"] < 1 - SETTLED):
        return [piece]
    parts = parts_of(fitter, piece, HALVINGS)
    richer = [part for part in parts if fitter.kinds[part.kind]["plainer"]]
    plain = len(richer) < min(len(parts), 2)
    if len(richer) == len(parts) == 1:
        plain = fitter.kinds[parts[0].kind]["sought"] and fitter.independence(parts[0]) == 1
    return parts if plain and fitter.saving([piece], parts) > fitter.price(piece) * (len(parts) == 1) else [piece]
