"""Grows circles and ellipses from a closed chain, an arc or a pair of arcs."""

import math
from typing import Any

import numpy as np

from mmlvision.arrays import Flags, Records
from mmlvision.casts import flag, int64
from mmlvision.compiling import inlined, part
from mmlvision.detection.proposals import shift_of
from mmlvision.detection.proposers.effort import Effort
from mmlvision.detection.proposers.gathering import SNUG, Grown, Scene, deviation, fitted, grow, worthless
from mmlvision.detection.proposers.seeds import ARC, LOOP, Seeds
from mmlvision.edges.subpixel import points_at
from mmlvision.edges.tolerances import BAND, SLIGHT, WHOLE
from mmlvision.lanes import WIDTH, bits, equal, filled, first_lanes, load, lowest_bit, rows_from, store, total, where
from mmlvision.picking import fields_at
from mmlvision.sets.algebraic import Oval
from mmlvision.sets.ellipse import perimeter

SAMPLES = 12  # points that stand for an arc in a first fit
LOOP_STRAY = 0.06  # of the semi-minor axis, rms: a loop that strays more is no ellipse
EXACT = SLIGHT / 2  # pixels rms: a loop that strays less, at every second point at least, needs no growing
PLAINLY_FLAT = 4.0  # times a loop's stray: if its axes differ by more, no circle can compete
PAIR_STRAY = 0.3  # pixels rms: two arcs that stray more from their ellipse do not belong together
MAX_PARTNERS = 4  # pairs grown for each arc
PARTNER_REACH = 5.0  # times an arc's points: the pixels within which its partners lie


@part
def sample(scene: Scene, points: Records, seed: np.record, count: int) -> int:
    """Appends some points of a seed to the places, and returns their new number."""
    stride = (seed.stop - seed.first) // (SAMPLES * (1 + (seed.kind == LOOP))) + 1
    size = (seed.stop - seed.first + stride - 1) // stride
    for first in range(0, size, WIDTH):
        point = points_at(points, seed.first + stride * rows_from(first, size))
        shift = shift_of(point.gap, scene.gap)
        store(scene.places[0], count + first, point.x + shift * point.nx)
        store(scene.places[1], count + first, point.y + shift * point.ny)
    return count + size


@part
def stray(scene: Scene, oval: Oval, count: int) -> float:
    """The rms distance of the first places from an outline."""
    squares = filled(0)
    for first in range(0, count, WIDTH):
        off = deviation(oval, load(scene.places[0], first), load(scene.places[1], first), 0.0, 0.0)[0]
        squares += where(first_lanes(count - first), off, 0)
    return math.sqrt(total(squares) / count)


@inlined
def faces(arc: Any, other: Any) -> Any:
    """Whether another arc lies on the hollow side of an arc's chord. Either may be sixteen."""
    return (other.x - arc.x) * arc.nx + (other.y - arc.y) * arc.ny < 1


@inlined
def facing_arcs(scene: Scene, seeds: Records, seed: np.record, first: int, way: int) -> tuple[int, bool]:
    """A bit for each of sixteen seeds, from the first on one way, that is an arc in reach and faces this one; and
    whether they all are in rows within reach."""
    reach, rows = PARTNER_REACH * (seed.stop - seed.first), first + way * rows_from(0, WIDTH)
    listed = (rows >= 0) & (rows < len(seeds))
    others = Seeds(*fields_at(seeds, where(listed, rows, 0)))
    count = lowest_bit(~bits(listed & (abs(others.row - seed.row) < reach * scene.layer.scale)))
    near = equal(others.kind, ARC) & equal(others.layer, seed.layer) & (reach >= abs(others.x - seed.x))
    return bits(near & faces(seed, others) & faces(others, seed) & first_lanes(count)), count == WIDTH


@inlined
def encloses(points: Records, arc: np.record, other: np.record) -> bool:
    """Whether another arc lies within the tangents near an arc's ends, as all of its outline does."""
    inset, inside = (arc.stop - arc.first) // 4, True
    for end in (points[arc.first + inset], points[arc.stop - 1 - inset]):
        outward = math.copysign(1.0, end.nx * arc.nx + end.ny * arc.ny)
        for far in (points[other.first], points[other.stop - 1]):
            inside &= outward * ((far.x - end.x) * end.nx + (far.y - end.y) * end.ny) < 1
    return inside


@part
def with_partner(scene: Scene, points: Records, seeds: Records, index: int, claimed: Flags, best: Grown) -> Grown:
    """The best ellipse through an arc and one that faces it. `seeds` are in order of their row in the picture."""
    seed, tries = seeds[index], 0
    for way in range(-1, 2, 2):
        first, found, more = index + way - way * WIDTH, 0, True
        while (found or more) and tries < MAX_PARTNERS:
            if not found:
                first += way * WIDTH
                found, more = facing_arcs(scene, seeds, seed, first, way)
                continue
            partner, found = seeds[first + way * lowest_bit(found)], found & (found - 1)
            if claimed[(partner.first + partner.stop) // 2]:
                continue
            if not encloses(points, seed, partner) & encloses(points, partner, seed):
                continue
            count = sample(scene, points, partner, sample(scene, points, seed, int64(0)))
            oval = fitted(scene, count, flag(False))
            if oval.b > 0 and stray(scene, oval, count) < PAIR_STRAY:
                grown, tries = grow(scene, oval, flag(False))[0], tries + 1
                if grown.worth * grown.coverage > best.worth * best.coverage:
                    best = grown
                if best.coverage > WHOLE:
                    return best
    return best


@inlined
def whole_loop(seed: np.record, oval: Oval) -> Grown:
    length = perimeter(oval.a, oval.b)
    return Grown(oval, length, length, seed.stop - seed.first, 0.0, 1.0, int64(seed.first))


@part
def grow_seed(scene: Scene, points: Records, seed: np.record, effort: Effort) -> tuple[Grown, Grown]:
    """The circle and the ellipse that grow from a seed. Either may be worth nothing."""
    as_circle, as_ellipse, count = flag(True), flag(False), sample(scene, points, seed, int64(0))
    start = fitted(scene, count, as_circle)
    nothing = worthless(start)
    if seed.kind == LOOP:
        exact = EXACT * (2 * count >= seed.stop - seed.first and not (scene.gap or seed.gap))
        if stray(scene, start, count) < exact:
            return whole_loop(seed, start), nothing
        oval = fitted(scene, count, as_ellipse)
        rms = stray(scene, oval, count) if oval.b > 0 else np.inf
        if not rms < SLIGHT + LOOP_STRAY * oval.b:
            return nothing, nothing
        flat = oval.a - oval.b > PLAINLY_FLAT * (rms + SLIGHT)
        if flat and rms < exact:
            return nothing, whole_loop(seed, oval)
        circle = nothing if flat else grow(scene, start, as_circle)[0]
        return circle, grow(scene, oval, as_ellipse)[0] if oval.a - oval.b > SLIGHT else nothing
    circle, count = grow(scene, start, as_circle)
    if is_plain(circle) or not ((effort.pairing and seed.kind == ARC) or circle.coverage > effort.least_coverage / 2):
        return circle, nothing
    return circle, grow(scene, fitted(scene, count, as_ellipse), as_ellipse)[0]


@inlined
def is_plain(circle: Grown) -> bool:
    """Whether a circle fits so closely, over half of its outline, that an ellipse has nothing to gain."""
    return circle.coverage > 0.5 and circle.worth > SNUG * circle.length


@inlined
def twin(points: Records, seed: np.record, model: Oval) -> Oval:
    """A copy of an outline, moved so that it touches the middle of an arc. It has no size if the arc is too short."""
    middle, axis = points[(seed.first + seed.stop) // 2], complex(model.cos, model.sin)
    inward = -complex(seed.nx, seed.ny) * axis.conjugate()
    u, v = model.a * inward.real, model.b * inward.imag
    shift = complex(model.a * u, model.b * v) * axis * (1 / math.sqrt(u * u + v * v))
    minor = model.b * (model.a < PARTNER_REACH * (seed.stop - seed.first))
    return Oval(middle.x + shift.real, middle.y + shift.imag, model.a, minor, model.cos, model.sin)


@inlined
def nested(points: Records, seed: np.record, model: Oval) -> Oval:
    """An outline scaled about its centre until it meets an arc. It has no size unless the whole arc then lies on it."""
    first, middle, last = points[seed.first], points[(seed.first + seed.stop) // 2], points[seed.stop - 1]
    x, y = middle.x - model.x, middle.y - model.y
    u, v = (x * model.cos + y * model.sin) / model.a, (y * model.cos - x * model.sin) / model.b
    size, fits = math.sqrt(u * u + v * v), x * seed.nx + y * seed.ny > 0
    oval = Oval(model.x, model.y, size * model.a, size * model.b, model.cos, model.sin)
    for point in (first, last):
        fits &= deviation(oval, point.x, point.y, point.nx, point.ny)[0] < BAND**2
    return Oval(oval.x, oval.y, oval.a, oval.b * fits, oval.cos, oval.sin)
