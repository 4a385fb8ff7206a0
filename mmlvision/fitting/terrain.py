"""Undulating ground is one smooth surface and no plane. Where its patches happen to end says nothing about it.

So rough planes that run smoothly into each other are taken together, and then divided by a rule that does not depend on
the search: the band that holds most points comes first, and so on with the rest.
"""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Floats, Indices
from mmlvision.fitting.decide import usual_noise
from mmlvision.fitting.patches import BAND, FREE, Patches
from mmlvision.fitting.scene import SIMILAR, Scene
from mmlvision.fitting.surfaces import MEMBERS

SMOOTH = math.cos(math.radians(10))  # rough planes that meet at a smaller angle have no crease between them
CONTACTS = 4  # neighbouring points, one of each plane and both on both, that show them to meet without a step
# The meaning of a plane in rough ground: its points lie within this many times the noise of it,
HALF_WIDTH = 5.0
ROUGHEST = 0.4  # and they depart smoothly from it, as an rms, by at most this share of that
LEAST_SHARE, LEAST_POINTS = 0.02, 64  # of the ground: a band that holds less is left to the clutter
SAMPLE = 1024  # points among which a band is sought
STEPS = 16  # in which a band moves to where it holds most


class Ground(NamedTuple):
    """Rough planes that have become one group."""

    group: int
    bands: Floats  # (k, 5): the normal and the levels on either side; none if it is one plane


def smooth_sheets(scene: Scene, patches: Patches, groups: Indices, unions: Patches) -> Indices:
    """Each group's sheet, named by its first group. Points that follow each other in the tree are neighbours."""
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
        sheets[sheets == sheets[link].max()] = sheets[link].min()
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


def find_ground(scene: Scene, patches: Patches, groups: Indices, unions: Patches) -> list[Ground]:
    """Makes one group of each sheet of rough planes, and divides those that are too rough to be one plane."""
    states, grounds = patches.states, list[Ground]()
    rough = (states["white"] < SIMILAR) & (unions.states["kind"][groups] == 0) & (states["mass"] >= LEAST_POINTS)
    if not rough.any():
        return grounds
    groups[:], usual = smooth_sheets(scene, patches, groups, unions)[groups], usual_noise(states)
    owners = np.append(groups, FREE)[scene.owners]
    for group in np.unique(groups[rough]).tolist():
        points, own = scene.points.compress(owners == group, 0), patches.take((groups == group) & (states["kind"] == 0))
        if len(points) < LEAST_POINTS or not len(own.states):
            continue
        sample = points[:: len(points) // SAMPLE + 1]
        whole, variance = planes_of(products_of(sample).sum(0)[None])
        whites = np.log(own.states["sigma"] ** 2 * own.states["white"])
        white, union = math.exp(np.average(whites, weights=own.states["mass"])), unions.states[group]
        union["white"], union["mass"] = white / max(variance[0], white), states["mass"][groups == group].sum()
        unions.shapes[group, :6] = *sample.mean(0), *whole[0, :3]
        # A far wall is noisier than the cloud, but so is a patch that has crept up a bank: it is trusted halfway.
        width = HALF_WIDTH * math.sqrt(usual * max(math.sqrt(white), usual))
        width = max(width, MEMBERS * math.sqrt(white))
        typical = np.median(abs(sample @ whole[0, :3] + whole[0, 3])) / 0.6745  # a rounded rim is no roughness
        if typical**2 - white > (ROUGHEST * width) ** 2:
            levels = np.einsum("ij,ij->i", own.shapes[:, :3], own.shapes[:, 3:6])
            grounds.append(Ground(group, bands_of(points, np.r_[whole, np.c_[own.shapes[:, 3:6], -levels]], width)))
    return grounds
