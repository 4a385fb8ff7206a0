"""Groups the patches that are pieces of one shape, such as those on either side of a shadow.

They are one if their points lose less under the union than a second shape costs. Each piece keeps its own noise and
place for labelling.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Indices, Records
from mmlvision.compiling import as_step, kernel, part, step
from mmlvision.fitting.extent import frame
from mmlvision.fitting.grow import FITTED, MINIMAL_SAMPLES
from mmlvision.fitting.patches import (
    BAND,
    FLAT,
    Patch,
    Patches,
    copy_patches,
    core_width,
    is_segment,
    patch_at,
    usual_noise,
    white_noise,
)
from mmlvision.fitting.prices import INDEPENDENT, ROUGH, piece_price
from mmlvision.fitting.scene import BINS, Scene, Work, apply, mean_square, new_work, thin_out
from mmlvision.fitting.tree import squared_distance
from mmlvision.ranking import ranking
from mmlvision.sets.descent import copy_row
from mmlvision.sets.pairs import Pairs, group_by_label

# The meaning of a kind: each piece of a shape lies, as an rms, within this many times the cloud's noise of its ideal,
TOLERANCE = 2.8
WARP = 0.005  # and this share of the shape's rms radius. Planes that meet at a degree come to 0.0039
SWEEPS = 4  # at most: a union may reach what its pieces did not
GROUP_BY_LABEL, COPY_PATCHES = as_step(group_by_label), as_step(copy_patches)


class Wanted(NamedTuple):
    kind: int
    number: int  # the user's count of that kind, or 0. A surplus may bridge any gap,
    swept: bool  # and so may segments in a laser's sweep, which are parted again where it saw through them


class Piece(NamedTuple):
    patch: Patch
    members: Indices  # some of them


@part
def gap_between(scene: Scene, great: Piece, small: Piece) -> float:
    square = np.inf
    for index in range(0, len(small.members), 2 * len(small.members) // BINS + 1):
        for point in great.members:
            square = min(square, squared_distance(scene.points, point, scene.points[small.members[index]]))
    return math.sqrt(square)


@part
def unite(scene: Scene, work: Work, great: Piece, small: Piece, union: Patch) -> int:
    """Fits the union of two pieces to members of each, by weight. Returns the number of those members."""
    state, one, other = union.state, great.patch.state, small.patch.state
    state.mass, share = one.mass + other.mass, other.mass / (one.mass + other.mass)
    most = int(min(len(great.members) / (1 - share), len(small.members) / share))
    size = thin_out(small.members, int(most * share) + 1, work.members)
    size += thin_out(great.members, most - size, work.members[size:])
    apply(union.kind.start, scene, work.members[:size], union.shape, work.scratch)
    frame(scene, work, union, work.members[:size])
    return size


@part
def loss(scene: Scene, work: Work, pieces: tuple[Piece, Piece], union: Patch) -> tuple[float, float]:
    """The nats that two pieces lose under their union, whose noise this sets; and the share of its tolerance they use.

    Only independent stretches count. The loss is infinite if a piece lies outside the tolerance, and outside what the
    greater's own noise would allow.
    """
    total = whites = squares = rough = worst = 0.0
    great, state = pieces[0].patch, union.state
    for patch, members in pieces:
        own = max(mean_square(scene, work, patch.kind, patch.shape, members), patch.state.sigma**2)
        square, sigma = mean_square(scene, work, union.kind, union.shape, members), patch.state.sigma
        total += min(patch.state.mass, 2 * INDEPENDENT) * math.log1p(max(square - own, 0.0) / sigma**2)
        whites, squares = whites + patch.state.mass * math.log(white_noise(patch)), squares + patch.state.mass * square
        share = square / ((TOLERANCE * min(sigma, scene.scan_noise)) ** 2 + (WARP * state.size) ** 2)
        rough, worst = max(rough, share), max(worst, min(share, square / (TOLERANCE * white_noise(great)) ** 2))
    white = math.exp(2 * whites / state.mass)
    square = max(squares / state.mass, white)
    state.sigma, state.white = math.sqrt(square), white / square
    return total * union.kind.codimension / 2 if worst < 1 and squares < np.inf else np.inf, rough


@part
def saving(scene: Scene, work: Work, pieces: tuple[Piece, Piece], union: Patch, boundless: bool) -> float:
    """The nats that joining two pieces saves: the small one's price, less the loss.

    Unless it is `boundless`, a segment bridges a gap half as long as its shorter piece, and other shapes one as long as
    their greater. Roughness costs next to nothing where the pieces touch without a step: curves end to end, and tubes
    only if one shows some.
    """
    (great, small), square, step = pieces, 0.0, np.inf
    one, other = great.patch.state, small.patch.state
    widest = np.inf if boundless else min(one.reach, other.reach) if is_segment(union) else 2 * one.reach
    for column in range(len(union.centroid)):
        square += (great.patch.centroid[column] - small.patch.centroid[column]) ** 2
    apart = math.sqrt(square)
    if apart - one.reach - other.reach >= widest:
        return -np.inf
    apply(union.kind.offsets, scene, small.members, great.patch.shape, work.offsets)
    for index in range(len(small.members)):
        step = min(step, abs(work.offsets[0, index]))
    if step > BAND * max(core_width(great.patch), core_width(small.patch)) * max(apart / one.reach, 1):
        return -np.inf
    unite(scene, work, great, small, union)
    lost, rough = loss(scene, work, pieces, union)
    gap = gap_between(scene, great, small) if lost < np.inf else np.inf
    if union.kind.axes == 1:
        touching = 2 * apart > one.reach and 4 * gap < other.reach
    else:
        touching = 3 * gap < other.reach + one.size / 2 and (
            union.kind.bends != 1 or min(one.white, other.white) < ROUGH
        )
    smooth = touching and rough < 1 and step < 3 * max(one.sigma, other.sigma) and not scene.noise
    return piece_price(small.patch) - (min(lost, rough) if smooth else lost) if gap < widest else -np.inf


@step
def merge(
    scene: Scene, work: Work, kinds: Records, patches: Patches, held: Pairs, order: Indices, wanted: Wanted
) -> Indices:
    """Each patch's group, named by its first. The patches come greatest first, and a group's first becomes its union.

    A surface may be a piece of a greater one of any kind. The last patch is scratch. `order` has their rows in
    `held`.
    """
    states: Any = patches.states
    count, most, surplus = len(states) - 1, max(FITTED, MINIMAL_SAMPLES * scene.points.shape[1]), -wanted.number
    groups, sizes, samples = np.empty(count, np.int32), np.empty(count, np.int64), np.empty((count, most), np.int32)
    for index in range(count):
        groups[index], surplus = index, surplus + (states[index].kind == wanted.kind)
        sizes[index] = thin_out(
            held.points[held.starts[order[index]] : held.starts[order[index] + 1]], most, samples[index]
        )
    changes = np.zeros(count, np.int64)  # the turn in which each last grew
    for turn in range((SWEEPS + (wanted.number > 0)) * count):
        index, best = turn % count, -1
        kind, centroid = states[index].kind, patches.centroids[index]
        bridging = turn >= SWEEPS * count and surplus > 0 and kind == wanted.kind
        small = Piece(patch_at(kinds, patches, index), samples[index, : sizes[index]])
        most_saved, boundless = -np.inf if bridging else 0.0, bridging or (wanted.swept and not kind)
        for other in range(index if groups[index] == index and sizes[index] else 0):
            farthest = np.inf if boundless else 3 * states[other].reach + states[index].reach  # spares most pairs
            known = max(changes[index], changes[other]) <= turn - count and not bridging
            if known or squared_distance(patches.centroids, other, centroid) > farthest**2:
                continue
            if groups[other] == other and sizes[other] and (states[other].kind == kind or kinds[FLAT]["axes"] == 2):
                states[count].kind = states[other].kind
                great = Piece(patch_at(kinds, patches, other), samples[other, : sizes[other]])
                saved = saving(scene, work, (great, small), patch_at(kinds, patches, count), boundless)
                if saved > most_saved:
                    best, most_saved = other, saved
        if best >= 0:
            states[count].kind = states[best].kind
            union = patch_at(kinds, patches, count)
            great = Piece(patch_at(kinds, patches, best), samples[best, : sizes[best]])
            size = unite(scene, work, great, small, union)
            loss(scene, work, (great, small), union)
            groups[index], sizes[best] = best, thin_out(work.members[:size], most, samples[best])
            states[best], surplus, changes[best] = union.state, surplus - (kind == wanted.kind), turn
            copy_row(union.shape, patches.shapes[best])
            copy_row(union.centroid, patches.centroids[best])
    for index in range(count):
        groups[index] = groups[groups[index]]
    return groups


@kernel
def join_in_order(
    scene: Scene, work: Work, kinds: Records, patches: Patches, wanted: Wanted
) -> tuple[Indices, Patches]:
    count = len(patches.states)
    held, keys, groups = Pairs(*GROUP_BY_LABEL(scene.owners, count)), np.zeros(count + 1), np.empty(count, np.int32)
    for index in range(count):
        keys[index] = held.starts[index] - held.starts[index + 1]
    order = ranking(keys)
    order[count] = order[0]
    unions = Patches(*COPY_PATCHES(patches, order))
    merged = merge(scene, work, kinds, unions, held, order, wanted)
    for index in range(count):
        groups[order[index]] = merged[index]
    return groups, Patches(unions.states[:count], unions.shapes[:count], unions.centroids[:count], unions.cells)


def join_pieces(scene: Scene, kinds: Records, patches: Patches, wanted: Wanted) -> tuple[Indices, Patches]:
    """Each patch's group, and patches of which a group's own row is its union."""
    if len(patches.states) < 2:
        return np.arange(len(patches.states), dtype=np.int32), patches.take()
    scene = scene._replace(scan_noise=usual_noise(patches.states))  # also where the cloud is no scan
    return join_in_order(scene, new_work(scene), kinds, patches, wanted)


def have_patches(groups: Indices) -> Flags:
    """Which groups are the group of some patch."""
    return np.bincount(groups, minlength=len(groups)) > 0
