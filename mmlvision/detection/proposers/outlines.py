"""Tries the seeds of round outlines in turn, and collects what grows from them."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Indices, Records
from mmlvision.casts import flag, float64, int64
from mmlvision.compiling import inlined, part, step
from mmlvision.detection.proposals import AHEAD, BEARINGS, PROPOSAL, Proposals, compacted, seen_from
from mmlvision.detection.proposers.collecting import CLAIMING, GLIMPSED, Collection, collect, mostly_claimed
from mmlvision.detection.proposers.effort import Effort
from mmlvision.detection.proposers.gathering import LOOSE, SNUG, Grown, Scene, band, fitted, gather, grow
from mmlvision.detection.proposers.grid import Grid
from mmlvision.detection.proposers.ovals import SAMPLES, grow_seed, is_plain, nested, twin, with_partner
from mmlvision.detection.proposers.packs import beside_gap, box_around, spread_over_pack
from mmlvision.detection.proposers.rays import from_within
from mmlvision.detection.proposers.seeds import ARC, LOOP
from mmlvision.edges.find import Edges
from mmlvision.edges.lineage import FARTHEST
from mmlvision.edges.tolerances import LEAST_COVERAGE, WHOLE
from mmlvision.sets.algebraic import Oval
from mmlvision.sets.pairs import Pairs

DENSEST = 4  # points along a pixel of one outline
THIN = 3.1  # smoothings: about the gap between a thin stroke's sides
NO_OVAL = Oval(0.0, 0.0, 0.0, 0.0, 1.0, 0.0)


class Models(NamedTuple):
    """Outlines that an arc may be like."""

    latest: Oval  # the last good one, or one of the radius that the user has told
    best: Oval
    merit: float  # of the best


@inlined
def follow_finer(coarse: Scene, layers: Records, collection: Collection, count: int, oval: Oval) -> int:
    """Follows an outline down the finer layers, where it may show only in pieces, until one has proposed it."""
    known, circular, ink = coarse.layer, oval.a == oval.b, np.sign(coarse.gap)
    for index in range(len(layers) - 1, -1, -1):
        layer = layers[index]
        if layer.hue or layer.scale == known.scale or known.scale > FARTHEST * layer.scale:
            continue
        scene = Scene(coarse.grid, layer, ink * THIN * layer.smoothing, *coarse[3:])
        start = seen_from(known, oval, layer)
        found = gather(scene, start, max(known.scale / layer.scale / band(start), 1.0)).points
        if mostly_claimed(collection, scene.members[:found]):
            break
        grown = grow(scene, fitted(scene, found, circular), circular)[0]
        dashed = not scene.gap and abs(grown.gaps) > THIN / 2 * grown.length
        if dashed and grown.coverage > LEAST_COVERAGE:
            scene = Scene(coarse.grid, layer, math.copysign(THIN * layer.smoothing, grown.gaps), *coarse[3:])
            grown = grow(scene, fitted(scene, gather(scene, grown.oval, float64(LOOSE)).points, circular), circular)[0]
        if grown.coverage > LEAST_COVERAGE:
            count = collect(scene, collection, count, grown)
            known, oval, ink = layer, grown.oval, np.sign(scene.gap)
    return count


@inlined
def grow_both(
    scene: Scene, seeds: Records, index: int, effort: Effort, collection: Collection, models: Models
) -> tuple:
    """The best circle and ellipse from a seed. An arc that gives neither borrows the size or the centre of another."""
    seed, points = seeds[index], collection.points
    circle, ellipse = grow_seed(scene, points, seed, effort)
    if seed.kind == ARC and effort.pairing and max(circle.coverage, ellipse.coverage) < WHOLE and not is_plain(circle):
        ellipse = with_partner(scene, points, seeds, index, collection.claimed, ellipse)
    for attempt in range(2):
        most = max(circle.coverage, ellipse.coverage)
        if seed.kind != LOOP and most < CLAIMING:
            start = nested(points, seed, models.best) if attempt else twin(points, seed, models.latest)
            grown = grow(scene, start, start.a == start.b)[0]
            if grown.coverage > most:
                circle, ellipse = (grown, ellipse) if start.a == start.b else (circle, grown)
    return circle, ellipse


@inlined
def learned(models: Models, grown: Grown, scene: Scene, effort: Effort) -> Models:
    """A crowd is of steps, and of circles unless ellipses are wanted."""
    merit, usual = grown.worth * grown.coverage * scene.layer.scale, grown.oval.a == grown.oval.b or effort.pairing
    latest = grown.oval if usual and not scene.gap else models.latest
    return Models(latest, grown.oval if merit > models.merit else models.best, max(merit, models.merit))


@inlined
def other_gap(scene: Scene, seed: np.record, grown: Grown) -> float:
    """A stroke with no more edge than one side would have may be a step, and a step with many points of a stroke may be
    that. Returns the gap to try next, or the same."""
    if scene.gap:
        return 0.0 if CLAIMING * (seed.kind != LOOP) <= grown.coverage < 1 else scene.gap
    inked = grown.coverage > CLAIMING and 4 * abs(grown.gaps) > THIN * grown.length
    return math.copysign(THIN * scene.layer.smoothing, grown.gaps) if inked else 0.0


@part
def grow_all(whole: Scene, edges: Edges, seeds: Records, order: Indices, effort: Effort, collection: Collection) -> int:
    layers = edges.layers
    count, layer, models, (low, high) = int64(0), layers[0], Models(NO_OVAL, NO_OVAL, 0.0), effort.radius
    loops, gaps_tried, box = 0, 0, box_around(seeds, order)  # other jobs have the rest of a pack
    for turn in range(len(order)):
        seed, gap, partial = seeds[order[turn]], float64(seeds[order[turn]].gap), count
        if layers[seed.layer].first != layer.first:
            models = Models(NO_OVAL, seen_from(layer, models.best, layers[seed.layer]), models.merit)
            layer = layers[seed.layer]
        if 2 * low > high:
            told = (low + high) / (2 * layer.scale)
            models = Models(Oval(0.0, 0.0, told, told, 1.0, 0.0), models.best, models.merit)
        for _ in range(0 if mostly_claimed(collection, range(seed.first, seed.stop)) else 2):
            scene = Scene(whole.grid, layer, gap, float64(seed.facing), *whole[4:])
            circle, ellipse = grow_both(scene, seeds, order[turn], effort, collection, models)
            better, other = (circle, ellipse) if circle.worth >= SNUG * ellipse.worth else (ellipse, circle)
            for rank in range(2):
                grown = other if rank else better
                if grown.coverage > max(effort.least_coverage, rank * better.coverage):
                    count = collect(scene, collection, count, grown)
            good = better.coverage > CLAIMING
            if effort.pairing and seed.kind != LOOP and not (scene.gap or good) and better.coverage > GLIMPSED:
                start = from_within(scene, edges.smooth, edges.points[(seed.first + seed.stop) // 2], better.oval)
                solid = grow(scene, start, flag(False))[0]
                if solid.coverage > effort.least_coverage:
                    count, better, good = collect(scene, collection, count, solid), solid, True
            if good:
                count = follow_finer(scene, layers[: seed.layer], collection, count, better.oval)
            if better.coverage > CLAIMING:
                models = learned(models, better, scene, effort)
            gap, partial = other_gap(scene, seed, better), count if better.coverage > WHOLE else partial
            if gap == scene.gap:
                break
        if effort.longest_facet:
            loops += seed.kind != ARC
            if loops > gaps_tried**2:  # a few: one bead leads to all
                scene = Scene(whole.grid, layer, 0.0, -float64(seed.facing), *whole[4:])
                count, gaps_tried = beside_gap(scene, edges, collection, count, seed), gaps_tried + 1
            count = spread_over_pack(whole, edges, collection, partial, count, box)
    return count


@step
def grow_seeds(edges: Edges, grid: Grid, seeds: Records, order: Indices, effort: Effort) -> Proposals:
    """Grows some of the seeds, in order. If the room for proposals runs out, it begins again with more."""
    size, finest = len(edges.points), edges.layers[0]
    most = min(size, DENSEST * 2 * (finest.width + finest.height)) + 4 * SAMPLES + BEARINGS  # for one outline
    members, places = np.empty(most, np.int32), np.empty((2, most), np.float32)
    scene, times = Scene(grid, finest, 0.0, 0.0, members, places, np.empty((6, 6), np.float64)), 2
    while True:
        shapes, starts = np.empty(times * len(order), PROPOSAL), np.zeros(times * len(order) + 2, np.int64)
        points = np.empty(times * (2 * size * len(order) // len(seeds) + most), np.int32)
        claimed, listed = np.zeros(size + 1, np.bool_), np.zeros(size + 2 * AHEAD, np.bool_)
        proposals = Proposals(shapes, Pairs(starts, points))
        collection = Collection(proposals, edges.points, edges.parents, edges.layers, claimed, listed)
        count, times = grow_all(scene, edges, seeds, order, effort, collection), 2 * times
        if count < len(shapes) and starts[count] + most < len(points):
            return compacted(proposals, count)
