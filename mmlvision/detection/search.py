"""Searches a picture: layer by layer, propose shapes and let them compete."""

from typing import Any

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.detection.contest import compete
from mmlvision.detection.finds import COVERAGES, NATS, Finds, round_finds, straight_finds
from mmlvision.detection.options import Kind, Options
from mmlvision.detection.proposals import find_runs, propose_shapes
from mmlvision.detection.reporting import LEAST_COVERAGE, WHOLE, ranked, result
from mmlvision.detection.runs import flag_settled
from mmlvision.edges.layer import Known, Layer, find_edges
from mmlvision.edges.picture import Picture
from mmlvision.edges.scales import FINE_SMOOTHING, SMOOTHING, Pyramid

STRIDE = 2  # every second pixel of a chain is enough: smoothing ties neighbours so closely that the rest add nothing
MIN_POINTS = 5  # edge points: fewer make no shape
SNUG = 1.5  # nats saved per tied length of edge: a part of an outline that fits so well needs no coarser look
CLEAR = 2.0  # thresholds: where only lines are wanted, an edge this strong needs none either


def search(picture: Picture, options: Options) -> dict[Kind, Any]:
    """The result of each kind asked for."""
    pyramid, found = Pyramid(picture, options.noise, STRIDE), Search(picture, options)
    main = pyramid.main_layer(FINE_SMOOTHING if "lines" in options.kinds else SMOOTHING, options.threads)
    found.look(main)
    for plane in pyramid.other_planes(main.plane):
        found.look(find_edges(plane, options.threads, found.known))
    chosen = found.choose()
    if options.n is not None:
        if sum(len(rows) for _, rows in chosen.values()) < options.n:
            reported = [Known(held_points(*pick), main.plane.scale) for pick in chosen.values()]
            found.look(find_edges(main.plane, options.threads, reported), generous=True)
            chosen = found.choose(generous=True)
        chosen = best_overall(chosen, options.n)
    return {kind: result(kind, finds.rows(rows), picture) for kind, (finds, rows) in chosen.items()}


class Search:
    """What has been found so far."""

    def __init__(self, picture: Picture, options: Options) -> None:
        self.picture, self.options = picture, options
        self.straight: list[Finds] = []
        self.round: list[Finds] = []
        self.known: list[Known] = []

    def look(self, layer: Layer, generous: bool = False) -> None:
        """Adds the shapes of one layer. A generous look also takes those that save no bits."""
        if len(layer.chains.points) < MIN_POINTS:
            return
        options, grey = self.options, self.picture.grey
        runs, gaps = find_runs(layer, options)
        settled = np.zeros(len(gaps), bool)
        if (proposals := propose_shapes(layer, runs, options, generous)) is not None:
            outcome = compete(layer, proposals, gaps, options, generous)
            lines = len(outcome.model.shapes[0])
            settling = np.zeros(len(outcome.model) + 1, bool)  # the last is the clutter's
            settling[:-1] = outcome.savings > -np.inf
            if lines and "lines" in options.kinds:
                self.straight.append(straight_finds(grey, layer, gaps, outcome, options.threads))
            if lines < len(outcome.model) and options.kinds != ("lines",):
                self.round.append(round_finds(grey, layer, gaps, outcome, options.kinds == ("ellipses",)))
                snug = outcome.savings[lines:] > SNUG * outcome.model.masses[lines:]
                settling[lines:-1] &= self.round[-1].table[:, COVERAGES] > np.where(snug, LEAST_COVERAGE, WHOLE)
            settling[:lines] &= "lines" in options.kinds
            settled = settling.take(outcome.assignment.labels)
        if options.kinds == ("lines",):
            settled |= layer.chains.strengths > CLEAR * layer.threshold
        self.known.append(Known(layer.in_picture(flag_settled(layer.chains.points, runs, settled)), layer.plane.scale))

    def choose(self, generous: bool = False) -> dict[Kind, tuple[Finds, Indices]]:
        """For each kind, all the finds and the rows to report."""
        chosen = {}
        for kind in self.options.kinds:
            finds = Finds.joined(self.straight if kind == "lines" else self.round)
            chosen[kind] = finds, ranked(kind, finds.table, self.options, generous)
        return chosen


def held_points(finds: Finds, rows: Indices) -> Floats:
    points, pairs, weights, _ = finds.rows(rows).support
    return points[pairs.points[weights > 0]]


def best_overall(chosen: dict[Kind, tuple[Finds, Indices]], count: int) -> dict[Kind, tuple[Finds, Indices]]:
    """Keeps the `count` shapes that save most, of whatever kind."""
    savings = [finds.table[rows, NATS] for finds, rows in chosen.values()]
    kinds = np.repeat(np.arange(len(chosen)), [len(nats) for nats in savings])
    counts = np.bincount(kinds[np.argsort(-np.concatenate(savings), kind="stable")[:count]], minlength=len(chosen))
    return {kind: (finds, rows[:kept]) for (kind, (finds, rows)), kept in zip(chosen.items(), counts, strict=True)}
