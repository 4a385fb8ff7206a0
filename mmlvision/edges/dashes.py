"""Turns dots and dashes into pieces of a stroke, where the user says that lines have gaps.

A dash is a solid blot in a row of like ones. The edges around it give way to a chain along its middle.
"""

from typing import NamedTuple

import cv2
import numpy as np

from mmlvision.arrays import Flags, Floats, Indices, Mixed, Records, joined_records
from mmlvision.compiling import kernel, lean
from mmlvision.crew import ALONE
from mmlvision.edges.crests import HIGH
from mmlvision.edges.find import Edges, find_parents
from mmlvision.edges.subpixel import POINT

WIDEST = 13  # pixels: a wider blot is a thing of its own
LONGEST = 100  # pixels that a dash is followed which is no blot of a row
NARROW = 5  # pixels: a blot's depth is read within so many, since a dot is paler than the dash beside it
SOLID = 0.85  # share of the rectangle with its moments that a blot fills; letters fill less
BLURRED = 3.0  # pixels that blur adds to a gap; a dash that is longer than wide by less has no direction of its own
UNLIKE = 1.0  # pixels, and half its width besides: a neighbour that is so much wider is not of the same rule
NEIGHBOURS = 12  # that are looked at from each blot: in two rules side by side, half are its own
STRAIGHT = 0.35  # pixels by which the middle of a blot may lie off its rule; those of a dashed circle lie farther
ASKEW = 1.0  # pixels by which a dash may leave its rule over its length
# Over a blot's pixels. The last three are weighted by the depth: the places, their squares, and their squared sizes.
SUMS = np.dtype(
    [*((name, float) for name in ("area", "depth", "weight")), ("place", complex), ("square", complex), ("size", float)]
)


class Blots(NamedTuple):
    """Places and directions are complex, in the finest layer's pixels."""

    middles: Mixed
    ways: Mixed
    lengths: Floats
    widths: Floats  # negative if it is dark
    depths: Floats

    def where(self, flags: Flags) -> "Blots":
        return Blots._make(field[flags] for field in self)

    def ends(self, beyond: float) -> Mixed:
        return self.middles[:, None] + np.outer(self.ways * (self.lengths / 2 + beyond), [-1, 1])

    def flanks(self, places: Mixed) -> Mixed:
        """Just clear of each, to both sides of a place on it."""
        return places[:, None] + np.outer(1j * self.ways * (abs(self.widths) + BLURRED) / 2, [-1, 1])


def with_dashes(edges: Edges, max_gap: float) -> Edges:
    (ink, least), gap = ink_of(edges), max_gap / edges.layers["scale"].item(0)
    blots = find_blots(ink, least)
    if len(blots.widths) < 3:
        return edges
    dashes = lined_up(blots, gap + BLURRED)
    dashes = dashes.where(is_ridge(dashes, finest_levels(edges)))
    if not len(dashes.widths):
        return edges
    dashes = Blots._make(map(np.concatenate, zip(dashes, attached(dashes, ink, gap), strict=True)))
    kept, (new, stops) = ~is_covered(edges, dashes, gap), points_along(edges.layers[0], dashes)
    opens = np.r_[True, ~kept[:-1]]
    opens[edges.starts[:-1]] = True
    points = joined_records([edges.points[kept], new])
    starts = np.r_[opens[kept].nonzero()[0], kept.sum() + np.r_[0, stops]]
    return edges._replace(points=points, starts=starts, parents=find_parents(ALONE, edges.layers, points, starts))


def points_along(layer: np.record, dashes: Blots) -> tuple[Records, Indices]:
    """A chain of points a pixel apart for each dash, and where each chain stops."""
    counts = np.maximum(dashes.lengths, BLURRED).astype(int)
    owners, stops = np.repeat(np.arange(len(counts)), counts), counts.cumsum()
    points, ways, blur = np.zeros(len(owners), POINT), dashes.ways[owners], layer["smoothing"] + 0.5
    x, y = columns(dashes.middles[owners] + ways * (np.arange(len(owners)) - (stops - (counts + 1) / 2)[owners])).T
    points["x"], points["y"] = np.clip(x, 0, layer["width"] - 1), np.clip(y, 0, layer["height"] - 1)
    points["nx"], points["ny"], points["gap"], points["length"] = ways.imag, -ways.real, dashes.widths[owners], 1
    points["strength"], points["sharpness"] = dashes.depths[owners] / (2 * blur), blur**-2
    row, column = points["y"] * layer["rows"] // layer["height"], points["x"] * layer["columns"] // layer["width"]
    points["tile"] = layer["first_tile"] + row * layer["columns"] + column
    return points, stops


def columns(places: Mixed) -> Floats:
    return np.stack([places.real, places.imag], -1)


def finest_levels(edges: Edges) -> Mixed:
    layer = edges.layers[0]
    smooth = edges.smooth[layer["first"] :][: layer["height"] * layer["pitch"]].reshape(-1, layer["pitch"])
    return smooth[:, : layer["width"]]


def values_at(plane: Mixed, places: Mixed) -> Mixed:
    """Those of the nearest pixels, transposed."""
    x, y = np.rint(columns(places)).clip(0, np.array(plane.shape[::-1]) - 1).astype(int).T
    return plane[y, x]


def is_ridge(blots: Blots, levels: Mixed) -> Flags:
    """Flags those that stand out on both sides. The ground beside a step differs from its surroundings too."""
    depths = values_at(levels, blots.middles) - values_at(levels, blots.flanks(blots.middles))
    return (depths * np.sign(blots.widths) > blots.depths / 4).all(0)


def ink_of(edges: Edges) -> tuple[Mixed, float]:
    """The finest layer less its surroundings, where that is over half of the deepest near by, or else 0; and the least
    depth that is no noise."""
    layer, smooth = edges.layers[0], finest_levels(edges)
    samples = cv2.resize(smooth, [side // (WIDEST // 2) + 1 for side in smooth.shape[::-1]])
    ink = np.asarray(cv2.resize(cv2.medianBlur(samples, 5), smooth.shape[::-1]), np.float32)
    np.subtract(smooth, ink, out=ink)
    least = float(HIGH * np.median(edges.regions["hiding"][layer["first_tile"] :][: layer["rows"] * layer["columns"]]))
    own = cv2.dilate(depths := abs(ink), np.ones((NARROW, NARROW)))
    deepest = cv2.dilate(own, np.ones((WIDEST - NARROW + 1,) * 2), depths)
    clear_shallows(ink, own, deepest, least)
    return ink, least


@lean
def clear_shallows(ink: Mixed, own: Mixed, deepest: Mixed, least: float) -> None:
    for y in range(len(ink)):
        for x in range(ink.shape[1]):
            ink[y, x] *= abs(ink[y, x]) > max(max(own[y, x] / 2, deepest[y, x] / 4), least)


@kernel
def sum_ink(ink: Mixed, labels: Indices, count: int) -> Records:
    sums = np.zeros(count, SUMS)
    for y in range(len(ink)):
        for x in range(ink.shape[1]):
            if labels[y, x]:
                own, weight, place = sums[labels[y, x]], abs(ink[y, x]), complex(x, y)
                own.area, own.depth, own.place = own.area + 1, own.depth + ink[y, x], own.place + weight * place
                own.weight, own.square = own.weight + weight, own.square + weight * place * place
                own.size += weight * (x * x + y * y)
    return sums


def find_blots(ink: Mixed, least: float) -> Blots:
    """The solid pieces of ink."""
    count, labels = cv2.connectedComponents((ink != 0).view(np.uint8), connectivity=4)
    sums = sum_ink(ink, labels, count)[1:]
    areas, depths, middles = sums["area"], sums["depth"], sums["place"] / sums["weight"]
    spread, stretch = sums["size"] / sums["weight"] - abs(middles) ** 2, sums["square"] / sums["weight"] - middles**2
    lengths, widths = (np.sqrt(6 * abs(spread + sign * abs(stretch)) + 1) for sign in (1, -1))
    blots = Blots(middles, np.exp(0.5j * np.angle(stretch)), lengths, np.copysign(widths, depths), abs(depths) / areas)
    return blots.where((areas + 1 > SOLID * lengths * widths) & (widths < WIDEST) & (blots.depths > 2 * least))


def lined_up(blots: Blots, reach: float) -> Blots:
    """Those in a straight row with two like ones, of which one is in reach. Each takes the way of its fullest row."""
    from scipy.spatial import KDTree  # it takes long to import

    places, rows = columns(blots.middles), np.arange(len(blots.middles))
    apart, others = KDTree(places).query(places, range(2, min(NEIGHBOURS, len(rows) - 1) + 2))
    toward, own, widths = blots.middles[others] - blots.middles[:, None], blots.widths[:, None], blots.widths[others]
    alike = (own * widths > 0) & (abs(own - widths) < UNLIKE + np.minimum(abs(own), abs(widths)) / 2)
    ways, dots = np.exp(1j * np.angle(toward)), blots.lengths < abs(blots.widths) + BLURRED
    gaps = apart - (blots.lengths[:, None] + blots.lengths[others]) / 2
    possible = alike & (gaps < 2 * reach)
    possible &= dots[:, None] | (abs((ways / blots.ways[:, None]).imag) * blots.lengths[:, None] < ASKEW)
    counts, sums = np.zeros(ways.shape), np.zeros(ways.shape, complex)
    for column in range(ways.shape[1]):
        along = toward / ways[:, column, None]
        in_row = alike & (abs(along.imag) < STRAIGHT * (1 + abs(along.real) / apart[:, column, None].clip(1)))
        bending = alike & ~in_row & (abs(along.imag) < BLURRED)  # too near to be of another rule
        counts[:, column], sums[:, column] = in_row.sum(1) - bending.sum(1), (in_row * toward**2).sum(1)
    near = (counts * possible * (gaps < reach) >= 2).any(1)
    counts *= possible & ((gaps < reach) | ~near[:, None] & near[others])  # a crossing may have spoilt the one between
    best = counts.argmax(1)
    return blots._replace(ways=np.exp(0.5j * np.angle(sums[rows, best]))).where(counts[rows, best] >= 2)


def attached(dashes: Blots, ink: Mixed, gap: float) -> Blots:
    """The dashes that follow these but are no blots, since they touch a frame or another rule."""
    from scipy.spatial import KDTree

    own = Blots._make(np.repeat(field, 2) for field in dashes)
    own, ends = own._replace(ways=own.ways * np.tile([-1, 1], len(dashes.ways))), dashes.ends(0.0).ravel()
    steps = np.arange(2, min(gap, 2 * WIDEST) + min(dashes.lengths.max() + WIDEST, LONGEST))

    def inked(places: Mixed) -> Flags:
        return values_at(ink, places) * np.sign(own.widths) > own.depths / 2

    along = inked(ends[:, None] + np.outer(own.ways, steps))
    first, index = along.argmax(0), np.arange(len(steps))[:, None]
    lengths = np.minimum((along | (index < first)).cumprod(0).sum(0) - first, dashes.lengths.max())
    starts = ends + own.ways * (steps[first] - 0.5)
    turns = columns(BLURRED * own.ways**2)  # a dash of a crossing rule is far from any
    apart = KDTree(np.c_[columns(ends), turns]).query(np.c_[columns(starts), turns])[0]
    new = apart > np.minimum(BLURRED, steps[first] - 1)
    found = new & (steps[first] < gap + BLURRED) & (lengths >= BLURRED) & ~inked(own.flanks(starts + own.ways)).any(0)
    return own._replace(middles=starts + own.ways * lengths / 2, lengths=lengths).where(found)


def is_covered(edges: Edges, dashes: Blots, gap: float) -> Flags:
    """Flags the points that show a dash or a gap between two. A coarse layer shows them farther out."""
    finest, points, covered = edges.layers[0], edges.points, np.zeros(len(edges.points), bool)
    ends = columns(dashes.ends(min(gap, WIDEST) / 2)) * finest["scale"] + (finest["left"], finest["top"])
    firsts = points["layer"].searchsorted(np.arange(len(edges.layers) + 1))
    for layer, first, stop in zip(edges.layers, firsts, firsts[1:], strict=False):
        own = np.rint((ends - (layer["left"], layer["top"])) / layer["scale"]).astype(np.int32)
        inked, widths = (
            np.zeros((layer["height"], layer["width"]), np.uint8),
            np.rint(abs(dashes.widths) * finest["scale"] / layer["scale"]),
        )
        for width in np.unique(widths):
            cv2.polylines(inked, list(own[widths == width]), False, (1,), int(width + BLURRED))
        covered[first:stop] = inked[*(np.rint(points[axis][first:stop]).astype(int) for axis in "yx")]
    return covered
