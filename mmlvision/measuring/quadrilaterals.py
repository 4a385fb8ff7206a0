"""From a picture's lines to its quadrilaterals."""

import numpy as np
from numpy.typing import ArrayLike

from mmlvision.arrays import Flags, Floats, Indices
from mmlvision.detection.search import search
from mmlvision.edges.picture import Region, Source, load
from mmlvision.learning.model import Method
from mmlvision.learning.selection import choose
from mmlvision.measuring.loops import Loops, propose_loops
from mmlvision.measuring.sides import Sides, propose_sides
from mmlvision.options import Options, Polarity
from mmlvision.results.lines import Lines
from mmlvision.results.quadrilaterals import Quadrilaterals, cross
from mmlvision.results.support import Support
from mmlvision.results.uncertainty import allowing_unknowns
from mmlvision.sets.line import Line
from mmlvision.sets.pairs import Pairs
from mmlvision.threads import thread_count

PRICE = 20.0  # bits for the corners, where a pixel of outline saves one
CHANCE = 0.45  # share of its outline that a loop of unrelated segments may save
CLEARLY = 0.1  # share of its outline by which one loop is clearly more complete than another
VITAL = 0.25  # share of its outline that a loop cannot do without
OUTER = 0.5  # share of a box's bits with which the page round it comes first,
LEADERS = 32  # among so many of the best
BOWED = 1.0  # pixels by which the ends of a bowed side leave its line, at least,
BOW_LEAVES = 0.7  # and the most that its parabola leaves of its variance
STRETCHES = 8  # of a side, whose mean offsets show what the noise does not explain
LONG = 1.4  # times an edge point's weight, which is set for short segments: those shed more of their worst points
ROUNDED = 2.0  # blurs from a corner within which an edge is bent by it


def segments_of(sides: Sides, rows: Indices) -> Pairs:
    """The single segments, each with its direction, in some sides."""
    owners, parts = np.arange(len(rows)), sides["parts"]
    while (joined := parts[rows, 1] >= 0).any():
        owners = np.append(owners[~joined], np.repeat(owners[joined], 2))
        rows = np.append(rows[~joined], parts[rows[joined]])
    order = owners.argsort(kind="stable")
    return Pairs(np.append(0, np.bincount(owners).cumsum()), rows[order].astype(np.int32))


def yielding(pieces: Pairs, lengths: Floats, chosen: Indices, bits: Floats, densities: Floats) -> tuple[Floats, Floats]:
    """For each loop: the bits of the chosen ones that it would displace, and the length that it borrows from others.

    It borrows a segment whose other side belongs to a clearly more complete loop, as the ground among labels does.
    """
    own, holders = pieces.of_shapes(chosen)[0], np.full(len(lengths), -1)
    holders[own.points] = chosen[own.shapes]
    same, other = holders[pieces.points], np.roll(holders, len(holders) // 2)[pieces.points]
    couples, places = np.unique((pieces.shapes * len(bits) + same)[same >= 0], return_inverse=True)
    rows, rivals = np.divmod(couples, max(len(bits), 1))
    taken = np.bincount(places, lengths[pieces.points][same >= 0]) / pieces.sums(lengths[pieces.points])[rivals]
    lost = bits[rivals] * np.minimum(taken / VITAL, 1)
    borrowed = (other >= 0) & (densities[other] > densities[pieces.shapes] + CLEARLY)
    return np.bincount(rows, lost, len(bits)).astype(float), pieces.sums(lengths[pieces.points] * borrowed)


def outdone(pieces: Pairs, bits: Floats, densities: Floats) -> Flags:
    """Whether a loop shares a segment with a greater one that is no less complete.

    The two halves of a ruled page have more outline than the whole, but are no likelier for that.
    """
    most, theirs = np.full((2, pieces.points.max(initial=0) + 1), -np.inf)
    owners = pieces.shapes
    np.maximum.at(most, pieces.points, bits[owners])
    beaten = bits[owners] < most[pieces.points]
    theirs[pieces.points[~beaten]] = densities[owners[~beaten]]
    return pieces.where(beaten & (theirs[pieces.points] >= densities[owners])).sizes > 0


def select_loops(loops: Loops, sides: Sides, contrasts: Floats, options: Options) -> tuple[Indices, Floats]:
    """The loops to report, best first, and their bits. A segment serves one on each of its sides."""
    pieces, lengths = segments_of(sides, loops.sides.ravel()), sides["length"][: len(contrasts)]
    pieces = Pairs(pieces.starts[::4].copy(), pieces.points)
    gains, outlines = lengths[pieces.points], np.linalg.norm(loops.corners - np.roll(loops.corners, 1, 1), axis=2)
    bits, told = loops.savings - CHANCE * outlines.sum(1) - PRICE, outlines.min(1) >= (options.min_length or 0)
    if options.polarity:
        told &= (pieces.sums(gains * contrasts[pieces.points]) > 0) == (options.polarity == "light")

    def chosen_among(entrants: Flags) -> Flags:
        return choose(pieces, gains, np.where(entrants, pieces.sums(gains) - bits, np.inf))[0]

    # The sides of labels in a row join up too, and the selection would not give up the row for all its labels at once.
    plain = told & (sides["parts"][loops.sides, 1] < 0).all(1)
    first = np.flatnonzero(chosen_among(plain))
    densities = loops.savings / outlines.sum(1)
    displaced, borrowed = yielding(pieces, lengths, first, bits, densities)
    bits -= borrowed
    entrants = plain | (told & (bits > displaced))
    kept = chosen_among(plain | (entrants & ~outdone(pieces, np.where(entrants, bits, -np.inf), densities)))
    rows = np.flatnonzero(kept)[np.argsort(-bits[kept], kind="stable")]
    bits[rows] = outer_first(loops.corners[rows], bits[rows])
    rows = rows[np.argsort(-bits[rows], kind="stable")][: options.n]
    if options.n and len(rows) < options.n:  # the best of the rest, which share no segment
        taken, spare = set(pieces.of_shapes(rows)[0].points.tolist()), np.flatnonzero(told & ~kept)
        for row in spare[np.argsort(-loops.savings[spare], kind="stable")]:
            own = pieces.points[pieces.starts[row] : pieces.starts[row + 1]].tolist()
            if len(rows) < options.n and taken.isdisjoint(own):
                rows, taken = np.append(rows, row), taken.union(own)
    return rows, bits[rows]


def side_points(lines: Lines, pieces: Pairs, corners: Floats, blurs: Floats) -> Support:
    """Each side's edge points, without those that its corners bend."""
    points, pairs, weights, _ = lines._support
    own, places = pairs.of_shapes(pieces.points % len(lines))
    support = Support(points, Pairs(own.starts[pieces.starts], own.points), weights[places])
    starts, steps = corners.reshape(-1, 2), (np.roll(corners, -1, 1) - corners).reshape(-1, 2)
    lengths, owners = np.hypot(*steps.T), support.pairs.shapes
    along = support.coordinates(starts + steps / 2, (steps / lengths[:, None])[:, None])[0]
    inner = abs(along) < (lengths / 2 - np.minimum(ROUNDED * np.repeat(blurs, 4), lengths / 8))[owners]
    return support.where(inner | (support.pairs.sums(1.0 * inner) < 4)[owners])


@allowing_unknowns
def ends_of(lines: Floats, support: Support) -> tuple[Floats, Floats]:
    """(k, 2, 2): each side's first and last place, and how far those may be off beyond the noise.

    They lie on its line, unless it is clearly bowed, by a lens or as paper curls: then they lie on its parabola.
    """
    pairs, frames = support.pairs, np.stack([lines[:, 2:4], lines[:, [3, 2]] * [-1, 1]], 1)
    (along, off), masses = support.coordinates(lines[:, :2], frames), pairs.sums(support.weights)

    def mean(values: Floats) -> Floats:
        return pairs.sums(support.weights * values) / masses

    spreads, ends = mean(along**2), np.column_stack(support.ranges(along))
    leans = mean(along**3) / spreads
    bows = along**2 - leans[pairs.shapes] * along - spreads[pairs.shapes]  # no line explains any of this
    shares, squares = mean(bows * off) / mean(bows**2), mean(off**2)
    rests = np.maximum(squares - shares * mean(bows * off), 0)
    lifts = shares[:, None] * (ends**2 - leans[:, None] * ends - spreads[:, None])
    bowed = (rests < BOW_LEAVES * squares) & (abs(lifts).min(1) > BOWED)
    places = lines[:, None, :2] + np.stack([ends, np.where(bowed[:, None], lifts, 0)], 2) @ frames
    return places, np.where(bowed, np.sqrt(rests), 0)


@allowing_unknowns
def independent(lines: Floats, support: Support) -> Support:
    """With less weight for a side whose stretches stray farther than its points' noise allows, as on a busy ground."""
    pairs, frames = support.pairs, np.stack([lines[:, 2:4], lines[:, [3, 2]] * [-1, 1]], 1)
    (along, off), weights = support.coordinates(lines[:, :2], frames), LONG * support.weights
    firsts, lasts = (ends[pairs.shapes] for ends in support.ranges(along))
    places = np.nan_to_num((along - firsts) / (lasts - firsts) * STRETCHES).clip(0, STRETCHES - 1).astype(int)
    masses, sums = (
        np.bincount(STRETCHES * pairs.shapes + places, it, STRETCHES * len(lines)).reshape(-1, STRETCHES)
        for it in (weights, weights * off)
    )
    seen = np.nansum(sums**2 / masses, 1) / np.maximum((masses > 0).sum(1) - 2, 1)
    noises = pairs.sums(weights * off**2) / masses.sum(1)
    shares = np.fmin(np.fmax(noises / seen, STRETCHES / masses.sum(1)), 1)
    return support._replace(weights=weights * shares[pairs.shapes])


def outer_first(corners: Floats, bits: Floats) -> Floats:
    """The bits, best first, after a shape has been credited with the best that it holds, unless that is far better."""
    leaders, own = corners[:LEADERS], bits[:LEADERS]
    steps = np.roll(leaders, -1, 1) - leaders
    holds = (cross(steps[:, None, :, None], leaders[None, :, None] - leaders[:, None, :, None]) > 0).all((2, 3))
    holds, bits = holds & (own[:, None] > OUTER * own), bits.copy()
    for row in cross(steps[:, 0] + steps[:, 1], steps[:, 1] + steps[:, 2]).argsort():  # by area
        bits[row] += bits[:LEADERS][holds[row]].max(initial=0)
    return bits


def measured(lines: Lines, sides: Sides, loops: Loops, bits: Floats, contrasts: Floats) -> Quadrilaterals:
    """Refits the sides to their edge points, and meets them."""
    tops = sides["direction"][loops.sides][:, :, 0].argmax(1)
    order = np.arange(len(bits))[:, None], (tops[:, None] + np.arange(4)) % 4
    rows = loops.sides[order].ravel()
    pieces = segments_of(sides, rows)
    whole, lengths = Pairs(pieces.starts[::4].copy(), pieces.points), sides["length"][pieces.points]

    def mean(values: Floats) -> Floats:
        return whole.sums(lengths * values[pieces.points % len(values)]) / whole.sums(lengths)

    blurs, widths = mean(np.asarray(lines.blurs)), mean(np.asarray(lines.widths))
    support = side_points(lines, pieces, loops.corners[order], blurs)
    given = np.column_stack([sides["middle"][rows], sides["direction"][rows], sides["length"][rows]])
    fitted = Line().refit(support.points, given, support.pairs, support.weights)
    ends, doubts = ends_of(fitted, support)
    support, floors = (
        independent(fitted, support),
        pieces.sums(lengths * lines._error_floors[pieces.points % len(lines)]),
    )
    floors = np.median((floors / pieces.sums(lengths)).reshape(-1, 4), 1)  # what gamma does to one side, it does to all
    directions = fitted[:, 2:4].reshape(-1, 4, 2)
    starts, ends, before = ends[:, 0].reshape(-1, 4, 2), ends[:, 1].reshape(-1, 4, 2), np.roll(directions, 1, 1)
    along = cross(np.roll(ends, 1, 1) - starts, before) / cross(directions, before)
    return Quadrilaterals(
        (starts + along[:, :, None] * directions).reshape(-1, 8),
        bits,
        support._replace(pairs=Pairs(support.pairs.starts[::4].copy(), support.pairs.points)),
        contrasts=mean(contrasts),
        widths=widths,
        blurs=blurs,
        error_floors=np.hypot(floors, doubts.reshape(-1, 4).max(1)),
        image_shape=lines.image_shape,
    )


def quadrilaterals_of(lines: Lines, options: Options) -> Quadrilaterals:
    lines = lines if lines.lengths.all() else lines[lines.lengths > 0]
    levels, strokes = np.asarray(lines.contrasts), np.asarray(lines.widths) > 0
    contrasts = np.append(levels, np.where(strokes, levels, -levels))  # forward, then backward
    sides = propose_sides(lines.parameters.reshape(-1, 2, 2), levels, strokes)
    loops = propose_loops(sides)
    rows, bits = select_loops(loops, sides, contrasts, options)
    return measured(lines, sides, loops.take(rows), bits, contrasts)


def detect_quadrilaterals(
    image: Source,
    *,
    n: int | None = None,
    min_length: float | None = None,
    max_gap: float | None = None,
    stroke_width: float | None = None,
    polarity: Polarity | None = None,
    roi: Region | None = None,
    mask: ArrayLike | None = None,
    noise: float | None = None,
    method: Method = "hci",
    threads: int | None = None,
    random_state: int | None = None,
) -> Quadrilaterals:
    """Finds pages, labels, screens and tiles: convex shapes with four straight sides, filled or drawn.

    The corners are where the sides meet, even if they are hidden or rounded. The shape with the most outline in view
    comes first, so `n=1` gives the page and not a box on it.

    `min_length` is that of the shortest side, and `polarity` says whether the inside is dark or light. The other
    parameters are those of `detect`.
    """
    count = thread_count(threads)
    wishes = Options(n=n, min_length=min_length, polarity=polarity)
    options = Options(
        ("lines",), max_gap=max_gap, stroke_width=stroke_width, noise=noise, method=method, threads=count, pieces=True
    )
    return quadrilaterals_of(search(load(image, mask, roi), options)["lines"], wishes)
