"""What is known of a proposed shape. The proposers say where it lies, and `evidence` fills in the rest."""

from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Records, Singles
from mmlvision.compiling import inlined, step
from mmlvision.edges.layout import in_layer, in_picture
from mmlvision.lanes import WIDTH, Lanes, clipped, load, total, where
from mmlvision.sets.algebraic import Oval
from mmlvision.sets.pairs import NO_PAIRS, Pairs

LINE, CIRCLE, ELLIPSE = range(3)
AHEAD = 3  # points along a chain: the next of a shape may be so far on, and still be of the same stretch
SPECK = 2.5  # pixels of a coarse layer: blur rounds and shrinks any outline of a smaller radius
BEARINGS = 3 * WIDTH  # enough that half of them fix an ellipse, and that they part a bead's six neighbours


def waves(count: int) -> tuple[Singles, Singles]:
    """The cosines and sines of so many bearings all round."""
    bearings = np.arange(count) * (2 * np.pi / count)
    return np.cos(bearings, dtype=np.float32), np.sin(bearings, dtype=np.float32)


COSINES, SINES = waves(WIDTH)
FINE_COSINES, FINE_SINES = waves(BEARINGS)

# Places are in the pixels of its layer. Lengths along it are in ties (see `tolerances.TIE`), and savings in nats.
PROPOSAL = np.dtype(
    [
        ("kind", int),
        ("layer", int),
        *((name, float) for name in Oval._fields),  # a line reaches `a` each way from its middle, and has no `b`
        ("gap", float),  # of an outline that is a stroke, as a point's; else 0
        ("is_side", int),  # whether a line is proposed as a polygon's, and so ends at corners
        ("extent", float),  # the length of its outline
        ("mass", float),  # the length that its points show
        ("variance", float),  # its roughness, in square pixels
        ("blur", float),  # of its edge, in pixels
        ("width", float),  # the mean gap between the sides, where it is a stroke
        ("strength", float),  # its points' mean
        ("in_view", float),  # the share of it that lies in the picture
        ("lightness", float),  # positive if its inside, or its ink, is lighter than its ground; 0 for a straight step
        ("filled", float),  # the share of its untraced part that a solid inside shows
        ("touched", float),  # the share of it at which like things touch it,
        ("hidden", float),  # and the length that they hide, which is no part of its extent
        ("unbroken", float),  # the share of a coarse line that one chain of the finest layer shows
        ("faint", int),  # see `find.is_faint`
        ("ruled_out", int),  # by what the user has told
        ("gain", float),
        ("corners", float),  # by how much it is shorter as a polygon
        ("salience", float),  # see `scores`
    ]
)


class Proposals(NamedTuple):
    """Lines, and then outlines. The points of each come in stretches, each in the order of its chain."""

    shapes: Records
    pairs: Pairs


NO_PROPOSALS = Proposals(np.empty(0, PROPOSAL), NO_PAIRS)


@step
def compacted(proposals: Proposals, count: int) -> Proposals:
    """Copies of the first proposals, which free the room that they were made in."""
    shapes, (starts, members) = proposals
    return Proposals(shapes[:count].copy(), Pairs(starts[: count + 1].copy(), members[: starts[count]].copy()))


@inlined
def oval_of(shape: np.record) -> Oval:
    return Oval(shape.x, shape.y, shape.a, shape.b, shape.cos, shape.sin)


@inlined
def place(shape: np.record, oval: Oval) -> None:
    shape.x, shape.y, shape.a, shape.b, shape.cos, shape.sin = oval


@inlined
def outline_at(shape: Any, outward: float, cos: Lanes, sin: Lanes) -> tuple[Lanes, Lanes]:
    """The x and y of places at some bearings, so far outside an outline."""
    u, v = (shape.a + outward) * cos, (shape.b + outward) * sin
    return shape.x + u * shape.cos - v * shape.sin, shape.y + u * shape.sin + v * shape.cos


@inlined
def all_round(shape: Any, outward: float) -> tuple[Lanes, Lanes]:
    return outline_at(shape, outward, load(COSINES, 0), load(SINES, 0))


@inlined
def share_in_view(layer: np.record, shape: Any) -> float:
    """From places all round an outline, each of which stands for a stretch that may cross the border."""
    x, y = all_round(shape, 0.0)
    across, down = layer.width / 2 - abs(x - layer.width / 2), layer.height / 2 - abs(y - layer.height / 2)
    inside = 0.5 + where(across < down, across, down) * (WIDTH / (4 * shape.a))
    return max(total(clipped(inside, 0, 1)), 1.0) / WIDTH


@inlined
def seen_from(own: np.record, oval: Oval, other: np.record) -> Oval:
    """An outline of one layer, in the pixels of another."""
    (x, y), zoom = in_layer(other, *in_picture(own, oval.x, oval.y)), own.scale / other.scale
    return Oval(x, y, zoom * oval.a, zoom * oval.b, oval.cos, oval.sin)


@inlined
def shift_of(own_gap: Any, gap: float) -> Any:
    """How far along its normal an outline with that gap moves a point that has been centred for its own.

    Which points are a stroke's sides is then the shape's to say, whatever their runs seemed to be. It takes
    numbers or lanes.
    """
    return where(own_gap * gap > 0, 0, (gap - own_gap) / 2)


@inlined
def seen_by(shape: np.record, point: Any) -> tuple[Any, Any]:
    shift = shift_of(point.gap, shape.gap) * (shape.kind != LINE)
    return point.x + shift * point.nx, point.y + shift * point.ny
