"""Searches a picture: layer by layer, propose shapes and let them compete."""

from typing import Any

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices
from mmlvision.detection.contest import Outcome, compete
from mmlvision.detection.finds import COVERAGES, NATS, Finds, round_finds, straight_finds
from mmlvision.detection.proposals import find_runs, propose_shapes
from mmlvision.detection.reporting import LEAST_COVERAGE, WHOLE, ranked, result
from mmlvision.detection.settling import flag_settled, lines_off
from mmlvision.edges.layer import Known, Layer, find_edges
from mmlvision.edges.picture import Picture
from mmlvision.edges.scales import FINE_SMOOTHING, MIXED_SMOOTHING, SMOOTHING, Pyramid
from mmlvision.options import Kind, Options

SMOOTHINGS = {"lines": FINE_SMOOTHING, "circles": SMOOTHING, "ellipses": MIXED_SMOOTHING}  # by the roundest kind wanted
STRIDE = 2  # every second pixel of a chain is enough: smoothing ties neighbours so closely that the rest add nothing
MIN_POINTS = 5  # edge points: fewer make no shape
BUSY = 4_000  # unexplained edge points: in such a picture, texture breaks up even the coarse view of a rim
SNUG = 1.5  # nats saved per tied length of edge: a part of an outline that fits so well needs no coarser look
CLEAR = 2.0  # thresholds: a later layer finds no line where there is an edge this strong


def search(picture: Picture, options: Options) -> dict[Kind, Any]:
    """The result of each kind asked for."""
    pyramid, found = Pyramid(picture, options.noise, STRIDE), Search(picture, options)
    main = pyramid.main_layer(SMOOTHINGS[options.kinds[-1]], options.threads)
    found.look(main, last=not pyramid.top and not pyramid.hues)
    # Every second known point is kept.
    busy = len(main.chains.points) - 2 * sum(len(known.places) for known in found.known) > BUSY
    planes = pyramid.other_planes(main.plane, thorough=busy and options.kinds != ("lines",))
    for plane in planes:
        found.look(find_edges(plane, options.threads, found.known), last=plane is planes[-1])
    chosen = found.choose()
    if options.n is not None:
        if sum(len(rows) for _, rows in chosen.values()) < options.n:
            reported = [Known(held_points(*pick), main.plane.scale) for pick in chosen.values()]
            found.look(find_edges(main.plane, options.threads, reported), last=True, generous=True)
            chosen = found.choose(generous=True)
        chosen = best_overall(chosen, options.n)
    return {kind: result(kind, finds.rows(rows), picture) for kind, (finds, rows) in chosen.items()}


class Search:
    """What has been found so far."""

    def __init__(self, picture: Picture, options: Options) -> None:
        self.picture, self.options = picture, options
        self.seen = 0  # edge points
        self.straight: list[Finds] = []
        self.round: list[Finds] = []
        self.known: list[Known] = []  # left out of later layers
        self.lineless: list[Known] = []  # open to later round shapes, but not to later lines

    def look(self, layer: Layer, last: bool, generous: bool = False) -> None:
        """Adds the shapes of one layer, which may be the last. A generous look also takes those that save no bits."""
        points, kinds = layer.chains.points, self.options.kinds
        if len(points) < MIN_POINTS:
            return
        self.seen += len(points)
        runs, gaps = find_runs(layer, self.options)
        settled, outcome = None, None
        if (proposals := propose_shapes(layer, runs, self.options, generous)) is not None:
            outcome = compete(layer, proposals, gaps, self.options, self.seen, generous)
            if len(outcome.model.shapes[0]) and "lines" in kinds:
                self.add_lines(layer, gaps, outcome, generous)
            if len(outcome.model.shapes[0]) < len(outcome.model) and kinds != ("lines",):
                settled = self.add_round(layer, gaps, outcome)
        if not last:
            self.remember(layer, runs, outcome, settled)

    def remember(self, layer: Layer, runs: Floats, outcome: Outcome | None, certain: Flags | None) -> None:
        """Notes what later layers need not look at. `certain` flags the round shapes that are beyond doubt."""
        points, kinds, scale = layer.chains.points, self.options.kinds, layer.plane.scale
        if outcome is None or certain is None:
            settled = np.zeros(len(points), bool)
        else:
            settled = held_by(certain, len(outcome.model.shapes[0]), outcome)
        if "lines" in kinds:
            lineless = layer.chains.strengths > CLEAR * layer.threshold
            if outcome is not None:
                lineless |= held_by(outcome.savings > -np.inf, 0, outcome)
            if kinds == ("lines",):
                settled = lineless
            else:
                self.lineless.append(Known(layer.in_picture(flag_settled(points, runs[:0], lineless)), scale))
        self.known.append(Known(layer.in_picture(flag_settled(points, runs, settled)), scale))

    def add_lines(self, layer: Layer, gaps: Floats, outcome: Outcome, generous: bool) -> None:
        finds = straight_finds(self.picture.grey, layer, gaps, outcome, self.options.threads)
        if self.lineless and not generous:
            finds = finds.rows(lines_off(finds.table, self.lineless, layer, strictly=True))
        self.straight.append(finds)

    def add_round(self, layer: Layer, gaps: Floats, outcome: Outcome) -> Flags:
        """Also drops the chords that finer layers cut from these outlines. Returns which are beyond doubt."""
        finds = round_finds(self.picture.grey, layer, gaps, outcome, self.options.kinds == ("ellipses",))
        self.round.append(finds)
        savings, coverages = finds.table[:, NATS], finds.table[:, COVERAGES]
        if self.known and self.straight:
            rims = [
                Known(
                    held_points(finds, ((savings > 0) & (coverages > LEAST_COVERAGE)).nonzero()[0]), layer.plane.scale
                )
            ]
            self.straight = [old.rows(lines_off(old.table, rims, layer, strictly=False)) for old in self.straight]
        snug = savings > SNUG * outcome.model.masses[-len(savings) :]
        return (savings > -np.inf) & (coverages > np.where(snug, LEAST_COVERAGE, WHOLE))

    def choose(self, generous: bool = False) -> dict[Kind, tuple[Finds, Indices]]:
        """For each kind, all the finds and the rows to report."""
        chosen, rounds = {}, Finds.joined(self.round) if self.options.kinds != ("lines",) else None
        for kind in self.options.kinds:
            finds = Finds.joined(self.straight) if rounds is None or kind == "lines" else rounds
            chosen[kind] = finds, ranked(kind, finds.table, self.options, generous)
        return chosen


def held_by(shapes: Flags, first: int, outcome: Outcome) -> Flags:
    """The points that some of the shapes from `first` on hold."""
    flags = np.zeros(len(outcome.model) + 1, bool)  # the last is the clutter's
    flags[first:-1] = shapes
    return flags.take(outcome.assignment.labels)


def held_points(finds: Finds, rows: Indices) -> Floats:
    points, pairs, weights, _ = finds.rows(rows).support
    return points[pairs.points[weights > 0]]


def best_overall(chosen: dict[Kind, tuple[Finds, Indices]], count: int) -> dict[Kind, tuple[Finds, Indices]]:
    """Keeps the `count` shapes that save most, of whatever kind."""
    savings = [finds.table[rows, NATS] for finds, rows in chosen.values()]
    kinds = np.repeat(np.arange(len(chosen)), [len(nats) for nats in savings])
    counts = np.bincount(kinds[np.argsort(-np.concatenate(savings), kind="stable")[:count]], minlength=len(chosen))
    return {kind: (finds, rows[:kept]) for (kind, (finds, rows)), kept in zip(chosen.items(), counts, strict=True)}
