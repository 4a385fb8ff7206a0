"""Turns dots and dashes into pieces of a stroke, where the user says that lines have gaps.

A dash is a solid blot with a like one near it, in line. The edges around it give way to a chain along its middle.
"""

from typing import NamedTuple

import cv2
import numpy as np

from mmlvision.arrays import Flags, Floats, Indices, Mixed, Records, joined_records
from mmlvision.edges.crests import HIGH
from mmlvision.edges.find import Edges
from mmlvision.edges.lineage import NO_PARENT
from mmlvision.edges.subpixel import POINT

WIDEST = 13  # pixels: a wider blot is a thing of its own
SOLID = 0.85  # share of the rectangle with its moments that a blot fills; letters fill less
BLURRED = 3.0  # pixels that blur adds to a gap; a dash that is longer than wide by less has no direction of its own
UNLIKE = 1.5  # times as wide: such a neighbour is not of the same rule
NEIGHBOURS = 6  # ends of blots that are looked at from each


class Blots(NamedTuple):
    """Places and directions are complex, in the finest layer's pixels."""

    middles: Mixed
    ways: Mixed
    lengths: Floats
    gaps: Floats  # the width, negative if it is dark
    depths: Floats

    def where(self, flags: Flags) -> "Blots":
        return Blots._make(field[flags] for field in self)

    def ends(self, beyond: float) -> Mixed:
        return self.middles[:, None] + np.outer(self.ways * (self.lengths / 2 + beyond), [-1, 1])


def with_dashes(edges: Edges, max_gap: float) -> Edges:
    gap, blots = max_gap / edges.layers["scale"].item(0), find_blots(edges)
    if len(blots.gaps) < 2:
        return edges
    dashes = lined_up(blots, gap + BLURRED)
    kept, (new, stops) = ~is_covered(edges, dashes, gap), points_along(edges.layers[0], dashes)
    numbers, parents = kept.cumsum(dtype=np.int32) - 1, edges.parents[kept]
    opens = np.r_[True, ~kept[:-1]]
    opens[edges.starts[:-1]] = True
    parents = np.where((parents >= 0) & kept[parents], numbers[parents], NO_PARENT)
    return edges._replace(
        points=joined_records([edges.points[kept], new]),
        starts=np.r_[opens[kept].nonzero()[0], len(parents) + np.r_[0, stops]],
        parents=np.pad(parents, (0, len(new)), constant_values=NO_PARENT),
    )


def points_along(layer: np.record, dashes: Blots) -> tuple[Records, Indices]:
    """A chain of points a pixel apart for each dash, and where each chain stops."""
    counts = np.maximum(dashes.lengths, BLURRED).astype(int)
    owners, stops = np.repeat(np.arange(len(counts)), counts), counts.cumsum()
    points, ways, blur = np.zeros(len(owners), POINT), dashes.ways[owners], layer["smoothing"] + 0.5
    x, y = columns(dashes.middles[owners] + ways * (np.arange(len(owners)) - (stops - (counts + 1) / 2)[owners])).T
    points["x"], points["y"] = np.clip(x, 0, layer["width"] - 1), np.clip(y, 0, layer["height"] - 1)
    points["nx"], points["ny"], points["gap"], points["length"] = ways.imag, -ways.real, dashes.gaps[owners], 1
    points["strength"], points["sharpness"] = dashes.depths[owners] / (2 * blur), blur**-2
    row, column = points["y"] * layer["rows"] // layer["height"], points["x"] * layer["columns"] // layer["width"]
    points["tile"] = layer["first_tile"] + row * layer["columns"] + column
    return points, stops


def columns(places: Mixed) -> Floats:
    return np.stack([places.real, places.imag], -1)


def find_blots(edges: Edges) -> Blots:
    """The solid pieces of the finest layer that stand out from their surroundings, cut at half their depth."""
    layer = edges.layers[0]
    smooth = edges.smooth[layer["first"] :][: layer["height"] * layer["pitch"]].reshape(-1, layer["pitch"])
    smooth = smooth[:, : layer["width"]]
    samples = cv2.resize(smooth, [side // (WIDEST // 2) + 1 for side in smooth.shape[::-1]])
    ink = smooth - cv2.resize(cv2.medianBlur(samples, 5), smooth.shape[::-1])
    least = HIGH * np.median(edges.regions["hiding"][layer["first_tile"] :][: layer["rows"] * layer["columns"]])
    inked = abs(ink) > np.maximum(cv2.dilate(abs(ink), np.ones((WIDEST, WIDEST))) / 2, least)
    count, labels = cv2.connectedComponents(inked.view(np.uint8), connectivity=4)
    y, x = inked.nonzero()
    owners, places, depths = labels[y, x], x + 1j * y, ink[y, x]
    masses = np.maximum(np.bincount(owners, abs(depths), count), least)

    def mean(values: Mixed) -> Mixed:
        real, imaginary = (np.bincount(owners, abs(depths) * half, count) for half in (values.real, values.imag))
        return (real + 1j * imaginary) / masses

    middles = mean(places)
    offsets = places - middles[owners]
    spread, stretch = mean(abs(offsets) ** 2).real, mean(offsets**2)
    lengths, widths = (np.sqrt(6 * abs(spread + sign * abs(stretch)) + 1) for sign in (1, -1))
    areas, sums = np.bincount(owners, minlength=count), np.bincount(owners, depths, count)
    blots = Blots(
        middles, np.exp(0.5j * np.angle(stretch)), lengths, np.copysign(widths, sums), abs(sums) / np.maximum(areas, 1)
    )
    return blots.where((areas + 1 > SOLID * lengths * widths) & (widths < WIDEST) & (blots.depths > 2 * least))


def lined_up(blots: Blots, reach: float) -> Blots:
    """Those with a like neighbour in line, from which a dot takes its direction."""
    from scipy.spatial import KDTree  # it takes long to import

    widths, rows = abs(blots.gaps), np.arange(len(blots.gaps))
    dots = blots.lengths < widths + BLURRED
    ends = columns(np.where(dots[:, None], blots.middles[:, None], blots.ends(0.0))).reshape(-1, 2)
    apart, others = (it.reshape(len(rows), -1) for it in KDTree(ends).query(ends, min(NEIGHBOURS, len(ends))))
    others //= 2
    toward, ratios = blots.middles[others] - blots.middles[:, None], blots.gaps[others] / blots.gaps[:, None]
    in_line = dots[:, None] | (abs((toward / blots.ways[:, None]).imag) < widths[:, None] / 2 + abs(toward) / WIDEST)
    fits = (
        in_line & (toward != 0) & (ratios > 1 / UNLIKE) & (ratios < UNLIKE) & (apart < (reach + dots * widths)[:, None])
    )
    nearest = toward[rows, np.where(fits, apart, np.inf).argmin(1)]
    return blots._replace(ways=np.where(dots, np.exp(1j * np.angle(nearest)), blots.ways)).where(fits.any(1))


def is_covered(edges: Edges, dashes: Blots, gap: float) -> Flags:
    """Flags the points that show a dash or a gap between two. A coarse layer shows them farther out."""
    finest, points = edges.layers[0], edges.points
    clear, widths = np.ones((finest["height"], finest["width"]), np.uint8), np.rint(abs(dashes.gaps))
    ends = np.rint(columns(dashes.ends(min(gap, WIDEST) / 2))).astype(np.int32)
    for width in np.unique(widths):
        cv2.polylines(clear, list(ends[widths == width]), False, (0,), int(width))
    zooms = edges.layers["scale"][points["layer"]] / finest["scale"]
    corners = ((edges.layers[side][points["layer"]] - finest[side]) / finest["scale"] for side in ("top", "left"))
    rows, columns_ = (
        np.rint(points[axis] * zooms + corner).astype(int) for axis, corner in zip("yx", corners, strict=True)
    )
    return cv2.distanceTransform(clear, cv2.DIST_L2, 3)[rows, columns_] < 2 * zooms
