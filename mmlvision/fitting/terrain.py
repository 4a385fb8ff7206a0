"""Undulating ground is one smooth surface and no plane. Where its patches happen to end says nothing about it.

So rough planes that run smoothly into each other are taken together, and then divided by a rule that does not depend on
the search: the band that holds most points comes first, and so on with the rest. What the great bands leave stays in
its own facets. Which points the sheet holds is still up to the search, so the greatest sheet's bands are sought among
all the points of the pool.
"""

import math
from statistics import NormalDist
from typing import Any

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices, Records
from mmlvision.casts import uint32, uint64
from mmlvision.compiling import kernel, lean, part
from mmlvision.fitting.cloud import SKIMMED
from mmlvision.fitting.cuts import LEAST_POINTS, Slab
from mmlvision.fitting.decide import Choice
from mmlvision.fitting.merge import WARP
from mmlvision.fitting.patches import FLAT, FREE, Patches, usual_noise
from mmlvision.fitting.prices import STRETCH, VERY_ROUGH
from mmlvision.fitting.scene import middle
from mmlvision.fitting.surfaces import MEMBERS, WIDTH
from mmlvision.sets.moments import least_axis
from mmlvision.sets.pairs import Pairs
from mmlvision.sets.plane import offset
from mmlvision.sets.plane import start as fit_plane
from mmlvision.sets.vectors import Vector, dot, plus, point_at, put, vector_at

SMOOTH = math.cos(math.radians(10))  # rough planes that meet at a smaller angle have no crease between them
# The meaning of a plane in rough ground: its points lie within this many times the noise of it,
HALF_WIDTH = 5.3
ROUGHEST = 3**-0.5  # of that: the rms of points that fill such a band evenly. Smoother ground is one plane
QUIET, QUIET_WIDTH = 0.04, 12.0  # the same from a pool's nodes: so many times the thickness that this share stay under
LEEWAY = 1.4  # the factor by which that may differ from a sheet's own. More shows bushes, or finer surfaces elsewhere
FLATTEST = 1.5 * WARP  # of its rms radius: the rms of a warped plane, with the last pieces that it takes in
FINE = 0.003  # of that radius: narrower bands would cut even a floor that is within its tolerance into many
MOST = 2 / 3  # of such a floor: what its greatest group must hold
MEDIAN = NormalDist().inv_cdf(3 / 4)  # sigmas: that of the distances of a Gaussian
UNEVEN = 1.35  # times what that tells: an rms that a rounded rim may give. More is a bank, or a ditch
GREAT = 0.08  # of a sheet: a band that holds less across all of it is a mere contour
LEAST_SHEET = 4 * LEAST_POINTS  # fewer leave nothing to divide
STARTS = 512  # planes from which a band is sought, at most
STEPS = 3  # in which each moves toward where it holds most, before the worse half is given up
CONTENDERS = 8  # planes that are tried on all the points


@part
def runs_into(patches: Patches, one: int, other: int, point: Vector) -> bool:
    """Whether a rough plane, or one beside it, goes on without a step or a crease to a point that the other holds."""
    state, origin, normal = patches.states[one], vector_at(patches.shapes[one], 0), vector_at(patches.shapes[one], 3)
    rough = min(state["white"], patches.states[other]["white"]) < VERY_ROUGH
    level = abs(dot(plus(point, -1.0, origin), normal)) < MEMBERS * state["sigma"]
    return state["kind"] == FLAT and rough and level and abs(dot(normal, vector_at(patches.shapes[other], 3))) > SMOOTH


@kernel
def smooth_sheets(points: Floats, owners: Indices, patches: Patches, groups: Indices, unions: Records) -> Indices:
    """Each patch's sheet, named by its greatest group. Points that follow each other in the tree are neighbours."""
    sheets, one, last = groups.copy(), FREE, (0.0, 0.0, 0.0)
    for point, other in enumerate(owners):
        if other == FREE:
            continue
        own, great, small = point_at(points, point), sheets[one], sheets[other]
        flat = one != FREE and great != small and unions[great].kind == unions[small].kind == FLAT
        if flat and runs_into(patches, one, other, own) and runs_into(patches, other, one, last):
            great, small = (great, small) if unions[great].mass >= unions[small].mass else (small, great)
            for patch in range(len(sheets)):
                sheets[patch] = great if sheets[patch] == small else sheets[patch]
        one, last = other, own
    return sheets


@kernel
def planes_of(points: Floats, runs: Indices) -> tuple[Floats, Floats]:
    """For each run of rows: the best plane, as a normal and minus its level, and the variance about it."""
    planes, variances, row, scatter = np.empty((len(runs), 4)), np.zeros(len(runs)), np.empty(6), np.empty((3, 3))
    for index in range(len(runs)):
        fit_plane(points, points, runs[index], row, scatter)
        put(vector_at(row, 3), planes[index], 0)
        planes[index, 3] = -dot(vector_at(row, 0), vector_at(row, 3))
        for point in runs[index]:
            variances[index] += offset(points, uint32(point), row) ** 2 / runs.shape[1]
    return planes, variances


@lean
def settle(columns: Floats, planes: Floats, width: float, holdings: Floats, scatter: Floats) -> None:
    """Moves each plane toward where most of the points (3, n) lie, by Tukey's weights, and notes how many do."""
    for turn in range(STEPS * len(planes)):
        plane = planes[turn // STEPS]
        a, b, c, d = plane[0] / width, plane[1] / width, plane[2] / width, plane[3] / width
        held = mass = sx = sy = sz = xx = xy = xz = yy = yz = zz = 0.0
        for point in range(uint64(columns.shape[1])):
            x, y, z = columns[0, point], columns[1, point], columns[2, point]
            near = max(1 - (a * x + b * y + c * z + d) ** 2, 0.0)
            weight = near * near
            u, v, w = weight * x, weight * y, weight * z
            held, mass, sx, sy, sz = held + weight * near, mass + weight, sx + u, sy + v, sz + w
            xx, xy, xz, yy, yz, zz = xx + u * x, xy + u * y, xz + u * z, yy + v * y, yz + v * z, zz + w * z
        holdings[turn // STEPS] = held
        if mass > 3:  # fewer fix no plane
            x, y, z = sx / mass, sy / mass, sz / mass
            scatter[0, 0], scatter[1, 0], scatter[1, 1] = xx - sx * x, xy - sx * y, yy - sy * y
            scatter[2, 0], scatter[2, 1], scatter[2, 2] = xz - sx * z, yz - sy * z, zz - sz * z
            least_axis(scatter, plane[:3])
            plane[3] = -(plane[0] * x + plane[1] * y + plane[2] * z)


def stretches_of(points: Floats) -> tuple[Indices, Floats]:
    """Some runs of rows that lie together, and the variance of each about its own plane."""
    runs = np.arange(len(points) // STRETCH * STRETCH).reshape(-1, STRETCH)
    runs = runs[:: len(runs) // STARTS + 1].copy()
    return runs, planes_of(points, runs)[1] * STRETCH / (STRETCH - 3)


def fullest_band(points: Floats, width: float) -> Floats:
    """The plane that most points lie near.

    Each start passes through two of the flatter stretches of the points. None comes from the search, so neither does
    the result. Bands that hold nearly as many are common, and only all the points can tell them apart.
    """
    planes, variance = planes_of(points, np.arange(len(points))[None])
    if variance[0] < (ROUGHEST * width) ** 2:
        return planes[0]
    stretches, variances = stretches_of(points)
    flatter = stretches[variances.argsort()[: len(stretches) // 2 + 1]]
    pairs = np.random.default_rng(0).choice(flatter, (min(STARTS, 2 * len(stretches)), 2))
    planes = np.vstack([planes, planes_of(points, pairs.reshape(len(pairs), -1))[0]])
    while len(planes) > 1:  # the better half goes on, among twice as many points
        holdings = np.empty(len(planes))
        settle(points[:: len(planes) // CONTENDERS + 1].T.copy(), planes, width, holdings, np.empty((3, 3)))
        planes = planes[np.argsort(-holdings)[: len(planes) // 2]]
    return planes[0]


def bands_of(points: Floats, width: float, least: float, pool: Floats | None = None) -> tuple[list[Floats], Indices]:
    """The fullest bands in turn, while they hold `least` points; and the rows that none holds.

    They are sought among the `pool` if one is given, for as long as they then belong to these points.
    """
    bands, rows = [], np.arange(len(points))
    while len(rows) >= least:
        pool = None if pool is None or len(pool) < LEAST_POINTS else pool
        plane = fullest_band(points.take(rows, 0) if pool is None else pool, width)
        inside = abs(points @ plane[:3] + plane[3])[rows] < width
        if np.count_nonzero(inside) >= least:
            bands.append(np.append(plane[:3], [-plane[3] - width, -plane[3] + width]))
            rows = rows[~inside]
            pool = None if pool is None else pool.compress(abs(pool @ plane[:3] + plane[3]) >= width, 0)
        elif pool is None:
            break
        else:
            pool = None
    return bands, rows


def quiet_width(nodes: Records) -> float:
    """That of a band, from the flattest parents of leaves. Neither a slope, nor bushes, nor the search sway it."""
    thickness = np.sort(nodes["thickness"][len(nodes) // 4 : len(nodes) // 2])
    return QUIET_WIDTH * float(thickness[int(QUIET * len(thickness))])


def band_width(points: Floats, states: Records, usual: float, union: Any, shape: Floats) -> float:
    """That of a sheet's bands; or 0 if it is smooth enough to be one plane, which its greatest union then becomes."""
    (whole,), (variance,) = planes_of(points, np.arange(len(points))[None])
    mass, centroid = states["mass"].sum(), np.einsum("ni->i", points) / len(points)
    white = math.exp(np.log(states["sigma"] ** 2 * states["white"]) @ states["mass"] / mass)
    # A far wall is noisier than the cloud, but so is a patch that has crept up a bank: it is trusted halfway.
    width = max(HALF_WIDTH * math.sqrt(usual * math.sqrt(white)), WIDTH * math.sqrt(white))
    size = math.sqrt(abs(np.einsum("ni,ni", points, points) / len(points) - centroid @ centroid))
    typical = middle(abs(points[:: len(points) // SKIMMED + 1] @ whole[:3] + whole[3])).item() / MEDIAN
    # A floor may be measured far more finely than it is flat. Most of it is then one group already, by its tolerance.
    even = variance < min(FLATTEST * size, UNEVEN * typical) ** 2
    warped = even and width < FINE * size and union["mass"] > MOST * mass
    if max(typical**2, variance / UNEVEN**2) - white > (ROUGHEST * width) ** 2 and not warped:
        local = max(middle(stretches_of(points)[1]).item(), usual**2)  # on a bend, a patch takes some of that for noise
        return width * min(local / white, 1.0) ** (1 / 4)
    union["white"], union["mass"], shape[:3], shape[3:6] = white / max(variance, white), mass, centroid, whole[:3]
    return 0.0


def find_ground(choice: Choice, pool: Floats, groups: Indices, unions: Patches) -> tuple[list[Slab], Flags]:
    """Makes one group of each sheet that is one plane. Returns the bands of the others, and which groups those are."""
    scene, patches, _ = choice
    rough, bands, divided = patches.states["white"] < VERY_ROUGH, list[Slab](), np.zeros(len(groups), bool)
    if not rough.any():
        return bands, divided
    rough &= unions.states["kind"].take(groups) == FLAT
    sheets = smooth_sheets(scene.points, scene.owners, patches, groups, unions.states)
    usual = usual_noise(patches.states)
    held = Pairs.from_labels(np.append(sheets, FREE).astype(np.int32)[scene.owners], len(sheets))
    for sheet in sorted({*sheets[rough & (held.sizes[sheets] >= LEAST_SHEET)].tolist()}):
        rows, own = held.points[held.starts[sheet] : held.starts[sheet + 1]], sheets == sheet
        points, parts = scene.points.take(rows, 0), sorted({*groups[own].tolist()})
        width = band_width(points, patches.states.compress(own), usual, unions.states[sheet], unions.shapes[sheet])
        if not width:
            groups[own] = sheet
            continue
        least, guide = max(GREAT * len(rows), LEAST_POINTS), None
        if sheet == held.sizes.argmax():
            quiet, guide = quiet_width(scene.tree.nodes), pool
            width = quiet if width / LEEWAY < quiet < width * LEEWAY else width
        great, rest = bands_of(points, width, least, guide)
        bands += [Slab(sheet, parts, plane) for plane in great]
        divided[parts], owners = True, groups[scene.owners[rows[rest]]]
        for group in parts:
            small = bands_of(points[rest[owners == group]], width, LEAST_POINTS)[0]
            bands += [Slab(group, [group], plane) for plane in small]
    return bands, divided
