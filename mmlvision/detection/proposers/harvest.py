"""Tries the seeds of round outlines in turn, and collects what grows from them."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices, Records
from mmlvision.casts import float64, int64, uint64
from mmlvision.compiling import inlined, kernel, part
from mmlvision.detection.proposers.gathering import Box, Grown, Scene, coverage, gather, point_deviation
from mmlvision.detection.proposers.grid import CELL, Grid
from mmlvision.detection.proposers.ovals import SAMPLES, Effort, grow_alike, grow_seed
from mmlvision.detection.proposers.seeds import ARC, SCRAP
from mmlvision.edges.atlas import Edges
from mmlvision.sets.algebraic import Oval

CLAIMING = 0.4  # coverage from which a proposal's arcs need not propose again
CLAIM_REACH = 0.6  # pixels from the outline within which it claims points: a loose fit may span two true ones
CLAIMED = 0.65  # share of an arc that must be claimed for that
EXACT = 0.87  # worth per length, and coverage, from which no coarser layer could do better
ALIKE_REACH = 2.0  # times an arc's length: the largest radius that it is tried with, for its neighbours' sake
ELLIPSE_GAIN = 1.01  # times the circle's worth, from which the ellipse is proposed beside it
CIRCLE_LOSS = 0.85  # times the ellipse's worth, below which the circle is not
SLACK = 1.2  # bands in which a proposal is offered points


class Harvest(NamedTuple):
    """The proposals so far, as ellipses of which circles have a == b, and the points that they claim."""

    ovals: Floats
    starts: Indices
    members: Indices
    claimed: Flags
    parents: Indices


@inlined
def is_claimed(seed: np.record, claimed: Flags) -> bool:
    count = 0
    for point in range(uint64(seed.first), uint64(seed.stop)):
        count += claimed[point]
    return count > CLAIMED * (seed.stop - seed.first)


@part
def reap(scene: Scene, harvest: Harvest, count: int, grown: Grown) -> int:
    """Adds an outline and the points along it to the proposals, if there is room, and returns their number."""
    oval, claiming, start = grown.oval, coverage(grown) > CLAIMING, harvest.starts[count]
    exact = grown.worth > EXACT * grown.length and coverage(grown) > EXACT**2
    found = gather(scene, oval, float64(SLACK)).points
    if start + found > len(harvest.members):
        return count
    for index in range(found):
        point = harvest.members[start + index] = scene.members[index]
        harvest.claimed[point] |= claiming and point_deviation(oval, scene.chains, point)[0] < CLAIM_REACH**2
        ancestor = harvest.parents[point] if exact and index % 2 else -1
        while ancestor >= 0:
            for view in range(max(ancestor - 1, 0), min(ancestor + 2, len(harvest.claimed))):  # not all have children
                harvest.claimed[view] = True
            ancestor = harvest.parents[ancestor]
    row = harvest.ovals[count]
    row[0], row[1], row[2], row[3], row[4] = oval.x, oval.y, oval.a, oval.b, math.atan2(oval.sin, oval.cos)
    harvest.starts[count + 1] = start + found
    return count + 1


@inlined
def within(whole: Scene, layer: np.record) -> Scene:
    right, bottom = (layer.x + layer.width - 1) / CELL, (layer.y + layer.height - 1) / CELL
    box = Box(int(layer.x / CELL), int(layer.y / CELL), int(right), int(bottom))
    return Scene(whole.chains, whole.grid, box, whole.members, whole.system)


@part
def reap_all(whole: Scene, layers: Records, seeds: Records, order: Indices, effort: Effort, harvest: Harvest) -> int:
    count = harvest.starts[0] = 0
    radius, radius_layer = 0.0, -1  # of the last good circle
    for turn in range(len(order)):
        seed = seeds[order[turn]]
        if is_claimed(seed, harvest.claimed):
            continue
        scene = within(whole, layers[seed.layer])
        circle = ellipse = Grown(Oval(0.0, 0.0, 0.0, 0.0, 1.0, 0.0), 0.0, 0.0, 0)
        if seed.kind != SCRAP:
            circle, ellipse = grow_seed(scene, seeds, order[turn], harvest.claimed, effort)
        size = (seed.stop - seed.first) * scene.chains.strides[seed.first]
        if coverage(circle) > CLAIMING:
            radius, radius_layer = circle.oval.a, seed.layer
        elif seed.kind <= ARC and radius_layer == seed.layer and radius < ALIKE_REACH * size:
            alike = grow_alike(scene, seed, radius) if coverage(ellipse) < CLAIMING else circle
            circle = alike if coverage(alike) > CLAIMING else circle
        for circular in range(2):
            grown, other = (circle, ellipse) if circular else (ellipse, circle)
            outdone = grown.worth < (CIRCLE_LOSS if circular else ELLIPSE_GAIN) * other.worth
            if coverage(grown) > effort.least_coverage and not (
                outdone and coverage(other) > CIRCLE_LOSS * coverage(grown)
            ):
                count = reap(scene, harvest, int64(count), grown)
    return count


@kernel
def grow_seeds(
    edges: Edges, grid: Grid, seeds: Records, order: Indices, effort: Effort, room: int
) -> tuple[Floats, Indices, Indices]:
    """Grows the seeds in order. Returns ellipses, of which circles have a == b, and at most `room` pairs."""
    size = len(edges.chains.points)
    members, system = np.empty(size + 4 * SAMPLES, np.int32), np.empty((6, 6), np.float64)
    ovals, starts = np.empty((2 * len(order), 5), np.float64), np.empty(2 * len(order) + 1, np.int64)
    harvest = Harvest(ovals, starts, np.empty(room, np.int32), np.zeros(size, np.bool_), edges.lineage.parents)
    whole = Scene(edges.chains, grid, Box(0, 0, 0, 0), members, system)
    count = reap_all(whole, edges.layers, seeds, order, effort, harvest)
    return ovals[:count], starts[: count + 1], harvest.members[: starts[count]]
