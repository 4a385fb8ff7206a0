"""Where two like things touch, there is no edge between them. Such a *contact* hides a short stretch of each."""

import math

from mmlvision.arrays import Indices
from mmlvision.compiling import inlined, part
from mmlvision.detection.proposals import BEARINGS, FINE_COSINES, FINE_SINES, all_round, outline_at
from mmlvision.edges.find import Edges
from mmlvision.edges.slopes import level
from mmlvision.edges.subpixel import points_at
from mmlvision.lanes import WIDTH, Lanes, bits, counting, load, total, where, whole
from mmlvision.picking import entries_at
from mmlvision.sets.algebraic import Oval

BESIDE = 2.0  # blurs from an outline: about the middle of the gap between three small beads
SEAM = 0.5  # blurs from it: a narrow gap pushes the edges beside it apart


@inlined
def turned(bearings: int, steps: int) -> int:
    """Bearings all round an outline are the bits of a number."""
    return (bearings << steps | bearings >> BEARINGS - steps) & (1 << BEARINGS) - 1


@inlined
def beginnings(bearings: int) -> int:
    """The first of each stretch."""
    return bearings & ~turned(bearings, 1)


@inlined
def share_of(bearings: int) -> float:
    count = 0
    while bearings:
        bearings, count = bearings & bearings - 1, count + 1
    return count / BEARINGS


@inlined
def without_necks(covered: int, longest: int) -> int:
    """Less the stretches of over so many bearings."""
    necks = covered
    for _ in range(longest):
        necks &= turned(necks, 1)
    for _ in range(longest):
        necks |= turned(necks, BEARINGS - 1)
    return covered & ~necks


@part
def contacts_of(edges: Edges, oval: Oval, members: Indices) -> int:
    """The bearings at which like things touch a solid one, whose edge some points show.

    The level beyond a contact is nearer to the inside's than that on its seam. A stretch that is longer than the blur
    would close is a neck, and a lone one may be a bump.
    """
    point = points_at(edges.points, entries_at(members, whole(counting(0.5) * (len(members) / WIDTH))))
    layer, blur = edges.layers[edges.points[members[0]].layer], math.sqrt(WIDTH / total(point.sharpness))
    facing = total(where((oval.x - point.x) * point.nx + (oval.y - point.y) * point.ny > 0, 1, -1))
    middle, reach, covered, rise = total(point.level) / WIDTH, BESIDE * blur, 0, 0.0

    def depths(places: tuple[Lanes, Lanes]) -> Lanes:
        return (level(edges.smooth, layer, places[0], places[1]) - middle) * facing

    if oval.b < reach or not bits(depths(all_round(oval, reach)) > 0) or bits(depths(all_round(oval, -reach)) < 0):
        return 0
    for first in range(0, BEARINGS, WIDTH):
        cos, sin = load(FINE_COSINES, first), load(FINE_SINES, first)
        beyond, seam = depths(outline_at(oval, reach, cos, sin)), depths(outline_at(oval, SEAM * blur, cos, sin))
        covered, rise = covered | bits(beyond > 0) << first, rise + total(where(beyond > 0, beyond - seam, 0))
    covered = without_necks(covered, int(math.sqrt(2 * reach / oval.b) * (BEARINGS / math.pi)))
    firsts = beginnings(covered)
    return covered if rise > 0 and firsts & firsts - 1 else 0
