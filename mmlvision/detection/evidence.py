"""What each proposal saves on its edge points, against describing them as a free-form chain."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices, Records, Singles
from mmlvision.casts import float32, uint32, uint64
from mmlvision.compiling import inlined, kernel, part
from mmlvision.detection.corners import left_by_corners
from mmlvision.detection.proposers.gathering import point_deviation
from mmlvision.detection.proposers.propose import Proposals
from mmlvision.edges.atlas import Edges
from mmlvision.edges.layout import in_picture
from mmlvision.edges.subpixel import Chains
from mmlvision.sets.algebraic import Oval
from mmlvision.sets.ellipse import perimeter

TIE = 2 * math.sqrt(math.pi)  # smoothings: the length of edge over which the noise is one draw
LEVER = 1.9  # pixels per radian: noise turns a normal by about half as much as it moves the point
# Pixels: how well a free-form chain predicts its next point, and the least by which a shape's own points stray.
LINE_CHAIN = 0.48
LINE_FLOOR = 0.23
OVAL_CHAIN = 0.51
OVAL_FLOOR = 0.355
CLEAN_POWER = 0.15  # an outline that strays less still is believed in part: by this power of its share of the floor,
LEAST_STRAY = 0.2  # down to so many pixels
CLARITY = 0.53  # nats per e-fold of strength: strong edges are less often clutter
FAINTEST, PLAIN_SLOPE, CLEAREST = 0.006, 0.012, 0.5  # shares of the contrast per pixel: its range, and where it is zero
BLENDING = 1.1  # times its strength: see `weigh_points`
BLENDED_ERROR = 2.0  # square pixels more for such a point, as it is no part of a line
SMALL_OUTLINE = 80.0  # ties: a longer polygon has sides that speak for it
NO_CORNERS = 0.1  # pixels rms: an outline that strays less leaves corners nothing to explain
CORNERS_PRICE = 1.0  # nats for the corners' number, depth and place
CORNERS_SHARE = 0.11  # and nats a tie: a lumpy outline's chance corners save about so much
TINY_MASS = 1e-9  # ties, for a shape that no point gains by
LINE, OVAL, POLYGON = range(3)  # a polygon is a round outline with corners, and only ever a rival

# A proposal's evidence, in its own layer. Lengths are in ties, and savings in nats.
EVIDENCE = np.dtype(
    [
        ("kind", np.int64),
        ("layer", np.int64),
        ("x", np.float64),  # its middle, in the picture's pixels,
        ("y", np.float64),
        ("radius", np.float64),  # and the radius of the circle of equal area, or 0 for a line
        ("ratio", np.float64),  # of its axes
        ("extent", np.float64),  # the length of its outline
        ("mass", np.float64),  # the length that its points show
        ("variance", np.float64),  # its roughness, in square pixels
        ("blur", np.float64),  # of its edge, in pixels
        ("gain", np.float64),
        ("corners", np.float64),  # by how much it is shorter as a polygon; see `try_corners`
    ]
)


class Evidence(NamedTuple):
    shapes: Records  # see EVIDENCE
    gains: Floats  # for each pair
    weights: Floats  # for each edge point: the ties that it stands for


class Members(NamedTuple):
    """One proposal's stretch of the pairs."""

    points: Indices
    errors: Floats  # which `fit_roughness` turns into gains


@part
def weigh_points(edges: Edges, gaps: Singles, weights: Floats, blended: Flags) -> None:
    """The two sides of a stroke show one shape, in every layer, so each is half the evidence.

    A step is no weaker in a coarser layer. An edge that is weaker has `blended` from finer things, such as letters.
    """
    chains, parents = edges.chains, edges.lineage.parents
    for point in range(len(gaps)):
        weights[point] = 1.0 - 0.5 * (gaps[point] != 0)
    for point in range(len(gaps)):
        ancestor = parents[point]
        while ancestor >= 0:
            weights[ancestor] = 0.5 if gaps[point] != 0 else weights[ancestor]
            step = gaps[ancestor] == 0 and not edges.layers[edges.lineage.layers[ancestor]].hue
            blended[ancestor] |= step and chains.strengths[point] > BLENDING * chains.strengths[ancestor]
            ancestor = parents[ancestor]
    for chain in range(len(chains.starts) - 1):
        first = chains.starts[chain]
        per_step = float32(chains.strides[first] / (TIE * edges.layers[edges.lineage.layers[first]].smoothing))
        for point in range(uint64(first), uint64(chains.starts[chain + 1])):
            nx, ny = abs(chains.normals[point, 0]), abs(chains.normals[point, 1])
            weights[point] *= per_step / max(nx, ny, float32(0.5))


@inlined
def line_errors(chains: Chains, line: Floats, members: Members) -> None:
    x, y, dx, dy, lever = line[0], line[1], line[2], line[3], LEVER**2
    for index in range(len(members.points)):
        point = uint32(members.points[index])
        off = (chains.points[point, 1] - y) * dx - (chains.points[point, 0] - x) * dy
        members.errors[index] = off * off + lever * (chains.normals[point, 0] * dx + chains.normals[point, 1] * dy) ** 2


@inlined
def oval_errors(chains: Chains, oval: Oval, members: Members) -> None:
    lever = LEVER**2
    for index in range(len(members.points)):
        off, turn = point_deviation(oval, chains, members.points[index])
        members.errors[index] = off + lever * turn


@part
def try_corners(chains: Chains, weights: Floats, oval: Oval, members: Members, hexagons: bool) -> float:
    """The nats that corners save of an outline. If they save any, its errors become those of that polygon."""
    mass = spread = 0.0
    for index in range(len(members.points)):
        mass, spread = mass + weights[members.points[index]], spread + members.errors[index]
    plain = spread < NO_CORNERS**2 * len(members.points)
    left = 1.0 if plain else left_by_corners(chains, oval, members.points, hexagons)
    saved = -mass / 2 * math.log(left) - CORNERS_PRICE - CORNERS_SHARE * mass
    for index in range(len(members.points) if saved > 0 else 0):
        members.errors[index] *= left
    return saved


@part
def fit_roughness(edges: Edges, weights: Floats, members: Members, shape: np.record) -> None:
    """Learns a shape's roughness from the points that gain by it, and what they gain.

    A point has two errors, of place and of normal. Under the shape it costs, for each tie that it stands for,
    ln(variance) + error / (2 variance) + ln(extent / mass), and as a step of a chain `free_form`.
    """
    mass = spread = strength = sharpness = 0.0
    for index in range(len(members.points)):
        point = uint32(members.points[index])
        mass, spread = mass + weights[point], spread + weights[point] * members.errors[index]
        strength, sharpness = strength + edges.chains.strengths[point], sharpness + edges.chains.sharpness[point]
    count, (roughness, floor) = (
        len(members.points),
        (LINE_CHAIN, LINE_FLOOR) if shape.kind == LINE else (OVAL_CHAIN, OVAL_FLOOR),
    )
    shape.blur, floor = math.sqrt(count / sharpness), floor * floor
    clarity = math.log(min(max(strength / count, FAINTEST), CLEAREST) / PLAIN_SLOPE)
    free_form = 1 + 2 * math.log(roughness) + CLARITY * clarity
    variance = max(spread / (2 * mass), floor)
    limit = 2 * variance * (free_form - math.log(variance * shape.extent / mass))
    held = spread = TINY_MASS
    for index in range(count):
        weight = weights[uint32(members.points[index])] * (members.errors[index] < limit)
        held, spread = held + weight, spread + weight * members.errors[index]
    variance, gain = spread / (2 * held), 0.0
    variance = max(variance, floor * (variance / floor) ** (0.0 if shape.kind == LINE else CLEAN_POWER), LEAST_STRAY**2)
    most, slope = free_form - math.log(variance * max(shape.extent / held, 1.0)), 1 / (2 * variance)
    for index in range(count):
        members.errors[index] = weights[uint32(members.points[index])] * max(most - slope * members.errors[index], 0.0)
        gain += members.errors[index]
    shape.mass, shape.variance, shape.gain = held, variance, gain


@kernel
def weigh_evidence(edges: Edges, proposals: Proposals, hexagons: bool) -> Evidence:
    """`hexagons` are polygons too. Otherwise they are round, as a bead is among the six that touch it."""
    rows, (starts, points) = proposals.shapes, proposals.pairs
    shapes, gains = np.empty(len(rows), EVIDENCE), np.empty(len(points), np.float64)
    weights = np.empty(len(proposals.gaps), np.float64)
    blended = np.zeros(len(weights), np.bool_)
    weigh_points(edges, proposals.gaps, weights, blended)
    for index in range(len(rows)):
        row, shape, first, stop = rows[index], shapes[index], starts[index], starts[index + 1]
        members, shape.layer = Members(points[first:stop], gains[first:stop]), edges.lineage.layers[points[first]]
        layer = edges.layers[shape.layer]
        shape.x, shape.y = in_picture(layer, row[0], row[1])
        if index < proposals.lines:
            shape.kind, shape.radius, shape.corners, shape.extent = LINE, 0.0, -np.inf, row[4] / (TIE * layer.smoothing)
            shape.ratio = 0.0
            line_errors(edges.chains, row, members)
            for pair in range(len(members.points) if shape.layer else 0):
                members.errors[pair] += BLENDED_ERROR * blended[members.points[pair]]
        else:
            oval = Oval(row[0], row[1], row[2], row[3], math.cos(row[4]), math.sin(row[4]))
            shape.kind, shape.radius = OVAL, math.sqrt(oval.a * oval.b) * layer.scale
            shape.extent = perimeter(oval.a, oval.b) / (TIE * layer.smoothing)
            shape.ratio = oval.b / oval.a
            oval_errors(edges.chains, oval, members)
            small = shape.extent < SMALL_OUTLINE
            shape.corners = try_corners(edges.chains, weights, oval, members, hexagons) if small else -np.inf
        fit_roughness(edges, weights, members, shape)
    return Evidence(shapes, gains, weights)
