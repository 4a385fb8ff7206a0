"""Undulating ground is one smooth surface and no plane. Where its patches happen to end says nothing about it.

So rough planes that run smoothly into each other are taken together, and then divided by a rule that does not depend on
the search: the band that holds most points comes first, and so on with the rest.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Floats, Indices
from mmlvision.fitting.decide import usual_noise
from mmlvision.fitting.merge import WARP
from mmlvision.fitting.patches import BAND, FREE, Patches
from mmlvision.fitting.scene import SIMILAR, Scene
from mmlvision.fitting.surfaces import MEMBERS
from mmlvision.sets.pairs import Pairs

SMOOTH = math.cos(math.radians(10))  # rough planes that meet at a smaller angle have no crease between them
CONTACTS = 4  # neighbouring points, one of each plane and both on both, that show them to meet without a step
# The meaning of a plane in rough ground: its points lie within this many times the noise of it,
HALF_WIDTH = 5.0
ROUGHEST = 0.4  # and they depart smoothly from it, as an rms, by at most this share of that
FLATTEST = 1.5 * WARP  # of its rms radius: the rms of a warped plane, with the last pieces that it takes in
LEAST_SHARE, LEAST_POINTS = 0.02, 64  # of the ground: a band that holds less is left to the clutter
LEAST_SHEET = 4 * LEAST_POINTS  # fewer leave nothing to divide
MEDIAN = 0.6745  # sigmas: that of the distances of a Gaussian
SAMPLE = 1024  # points among which a band is sought
STEPS = 16  # in which a band moves to where it holds most


class Ground(NamedTuple):
    """Rough planes that have become one group, and are too rough to be one plane."""

    group: int
    bands: Floats  # (k, 5): the normal and the levels on either side


def smooth_sheets(scene: Scene, patches: Patches, groups: Indices, unions: Patches) -> Indices:
    """Each group's sheet, named by its greatest group. Points that follow each other in the tree are neighbours."""
    held = np.flatnonzero(scene.owners != FREE)
    owners, states, shapes = scene.owners[held], patches.states, patches.shapes
    at = np.flatnonzero(groups[owners[1:]] != groups[owners[:-1]])
    ones, others = owners[at], owners[at + 1]
    smooth = abs(np.einsum("ij,ij->i", shapes[ones, 3:6], shapes[others, 3:6])) > SMOOTH
    smooth &= np.minimum(states["white"][ones], states["white"][others]) < SIMILAR
    for own, rows in (ones, held[at + 1]), (others, held[at]):
        offsets = np.einsum("ij,ij->i", scene.points[rows] - shapes[own, :3], shapes[own, 3:6])
        flat = (states["kind"][own] == 0) & (unions.states["kind"][groups[own]] == 0)
        smooth &= flat & (abs(offsets) < (BAND - 1) * states["sigma"][own])
    links, contacts = np.unique(np.sort([groups[ones[smooth]], groups[others[smooth]]], 0), axis=1, return_counts=True)
    sheets = np.arange(len(groups))
    for link in links.T[contacts >= CONTACTS]:
        great, small = sorted(sheets[link], key=lambda sheet: -unions.states["mass"][sheet])
        sheets[sheets == small] = great
    return sheets


def products_of(points: Floats) -> Floats:
    """(n, 16): their sums over some points are the moments that fix a plane."""
    terms = np.vstack([points.T, np.ones(len(points))])
    return (terms[:, None] * terms).reshape(16, -1).T


def planes_of(moments: Floats) -> tuple[Floats, Floats]:
    """For each row of moments: the best plane, as a normal and minus its level, and the variance about it."""
    means = moments.reshape(-1, 4, 4) / (moments[:, -1, None, None] + TINY)
    variances, axes = np.linalg.eigh(means[:, :3, :3] - means[:, :3, 3:] * means[:, 3:, :3])
    return np.column_stack([axes[:, :, 0], -np.einsum("ij,ij->i", axes[:, :, 0], means[:, :3, 3])]), variances[:, 0]


def fullest_band(points: Floats, planes: Floats, width: float) -> Floats:
    """The plane that most points lie near, by Tukey's weights, from several starts."""
    products = products_of(points[:: len(points) // SAMPLE + 1])
    for _ in range(STEPS):
        nearness = np.maximum(1 - (planes @ products[:, 12:].T / width) ** 2, 0)
        planes = planes_of(nearness**2 @ products)[0]
    return planes[(nearness**3).sum(1).argmax()]


def bands_of(points: Floats, starts: Floats, width: float) -> Floats:
    bands, least = [], max(LEAST_SHARE * len(points), LEAST_POINTS)
    while len(points) >= least:
        plane = fullest_band(points, starts, width)
        inside = abs(points @ plane[:3] + plane[3]) < width
        if np.count_nonzero(inside) < least:
            break
        bands.append([*plane[:3], -plane[3] - width, -plane[3] + width])
        points = points.compress(~inside, 0)
    return np.reshape(bands, (-1, 5))


def divide(points: Floats, own: Patches, usual: float, union: Any, shape: Floats) -> Floats | None:
    """Makes a union the plane of a sheet's points. Returns their bands if they are too rough to be that plane."""
    sample, states = points[:: len(points) // SAMPLE + 1], own.states
    (whole,), (variance,) = planes_of(products_of(sample).sum(0)[None])
    white = math.exp(np.average(np.log(states["sigma"] ** 2 * states["white"]), weights=states["mass"]))
    # A far wall is noisier than the cloud, but so is a patch that has crept up a bank: it is trusted halfway.
    width = max(HALF_WIDTH * math.sqrt(usual * max(math.sqrt(white), usual)), MEMBERS * math.sqrt(white))
    # A floor may be measured far more finely than it is flat. Most of it is then one group already, by its tolerance.
    fine = 2 * width < WARP * union["size"] and union["mass"] > SIMILAR * states["mass"].sum()
    warped = fine and variance < (FLATTEST * union["size"]) ** 2
    union["white"], union["mass"] = white / max(variance, white), states["mass"].sum()
    shape[:6] = *sample.mean(0), *whole[:3]
    typical = np.median(abs(sample @ whole[:3] + whole[3])) / MEDIAN  # a rounded rim is no roughness
    if warped or typical**2 - white <= (ROUGHEST * width) ** 2:
        return None
    planes = own.shapes[states["kind"] == 0]
    starts = np.column_stack([planes[:, 3:6], -np.einsum("ij,ij->i", planes[:, :3], planes[:, 3:6])])
    return bands_of(points, np.vstack([whole, starts]), width)


def find_ground(scene: Scene, patches: Patches, groups: Indices, unions: Patches) -> list[Ground]:
    """Makes one group of each great sheet of rough planes, and divides those that are too rough to be one plane."""
    rough, grounds = (patches.states["white"] < SIMILAR) & (unions.states["kind"][groups] == 0), list[Ground]()
    if patches.states["mass"][rough].sum() < LEAST_POINTS:
        return grounds
    sheets, usual = smooth_sheets(scene, patches, groups, unions)[groups], usual_noise(patches.states)
    held = Pairs.from_labels(np.append(sheets, FREE).astype(np.int32)[scene.owners], len(sheets))
    for sheet in np.unique(sheets[rough & (held.sizes[sheets] >= LEAST_SHEET)]).tolist():
        groups[own := sheets == sheet] = sheet
        points = scene.points.take(held.points[held.starts[sheet] : held.starts[sheet + 1]], 0)
        bands = divide(points, patches.take(own), usual, unions.states[sheet], unions.shapes[sheet])
        grounds += [] if bands is None else [Ground(sheet, bands)]
    return grounds
