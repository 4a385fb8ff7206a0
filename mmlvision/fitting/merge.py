"""Groups the patches that are pieces of one shape.

The extent term pays for cutting any triangle in two, so only the distances off the shape are weighed here. Each piece
keeps its own noise and place for labelling, which lets a shape be rough, and noisier at one end than at the other.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Indices, Records
from mmlvision.compiling import kernel, part
from mmlvision.fitting.clutter import price_of
from mmlvision.fitting.extent import frame
from mmlvision.fitting.grow import FEW
from mmlvision.fitting.patches import BAND, BINS, CORE, Patch, Patches, core_width, is_segment, patch_at, roughness
from mmlvision.fitting.scene import Scene, Work, apply, mean_square, thin_out
from mmlvision.fitting.tree import squared_distance
from mmlvision.sets.descent import copy_row
from mmlvision.sets.pairs import Pairs

# A piece counts for at least this share of a union's points, or a great shape would swallow all that it touches; and
# it departs from a rough union no more than from one of whose size it has this share.
LEAST_SHARE = 0.1
INDEPENDENT = 64  # real residuals are tied together, so a patch's points count as no more than this many


class Piece(NamedTuple):
    patch: Patch
    members: Indices  # some of them


@part
def gaps_between(scene: Scene, great: Piece, small: Piece) -> tuple[float, float]:
    """The least and the mean distance from the small piece's members to the nearest of the great one's."""
    least, total, stride = np.inf, 0.0, len(small.members) // BINS + 1
    for index in range(0, len(small.members), stride):
        square = np.inf
        for point in great.members:
            square = min(square, squared_distance(scene.points, point, scene.points[small.members[index]]))
        least, total = min(least, math.sqrt(square)), total + math.sqrt(square)
    return least, total * stride / len(small.members)


@part
def step_between(scene: Scene, work: Work, great: Patch, small: Piece) -> float:
    """The distance of the small piece's nearest member from the great shape, in widths of their cores."""
    apply(great.kind.offsets, scene, small.members, great.shape, work.offsets)
    least = np.inf
    for index in range(len(small.members)):
        least = min(least, abs(work.offsets[0, index]))
    return least / max(core_width(great) * great.state.rms / great.state.sigma, core_width(small.patch))


@part
def unite(scene: Scene, work: Work, great: Piece, small: Piece, union: Patch) -> int:
    """Fits the union of two pieces to members of each, by weight. Returns the number of those members."""
    state, one, other = union.state, great.patch.state, small.patch.state
    noisier = (other.sigma**2 + roughness(one.size, 0.0)) / (one.sigma**2 + roughness(one.size, 0.0))
    state.mass, share = one.mass + other.mass, other.mass / (one.mass * noisier + other.mass)
    most = int(min(len(great.members) / (1 - share), len(small.members) / share))
    size = thin_out(small.members, int(most * share) + 1, work.members)
    size += thin_out(great.members, most - size, work.members[size:])
    apply(union.kind.start, scene, work.members[:size], union.shape, work.scratch)
    frame(scene, work, union, work.members[:size])
    state.sigma, state.white = (
        one.sigma ** (1 - share) * other.sigma**share,
        one.white + share * (other.white - one.white),
    )
    state.rms = max(math.sqrt(mean_square(scene, work, union, work.members[:size])), state.sigma)
    return size


@part
def loss(scene: Scene, work: Work, great: Piece, small: Piece, union: Patch) -> float:
    """The nats that the members of two pieces lose under their union.

    Where they meet without a step, the union may be rough, and the smaller counts for its share of the union's points.
    Across a step, or where curves run side by side, each must lie on the union within its own noise.
    """
    smooth = not scene.noise and step_between(scene, work, great.patch, small) < CORE
    smooth = smooth and (union.kind.axes == 2 or gaps_between(scene, great, small)[1] > small.patch.state.size / 2)
    total = ratios = weights = 0.0
    for piece in (great, small):
        state, size = piece.patch.state, min(union.state.size, piece.patch.state.size / LEAST_SHARE)
        rough = 2 * roughness(size, state.white * state.sigma**2) if smooth else 0.0
        sigma = max(
            state.sigma, great.patch.state.sigma * smooth
        )  # noise varies smoothly: far less is a scan's pattern
        before = sigma**2 * (1 + (2 * FEW / len(piece.members)) ** 2)  # few points were picked for lying close
        ratio = (max(mean_square(scene, work, union, piece.members), before) + rough) / (before + rough)
        weight = min(state.mass, INDEPENDENT * max(state.mass / union.state.mass, LEAST_SHARE))
        total += min(state.mass, INDEPENDENT) * math.log(ratio)
        ratios, weights = ratios + weight * ratio, weights + weight
    return union.kind.codimension / 2 * (min(total, weights * math.log(ratios / weights)) if smooth else total)


@part
def saving(scene: Scene, work: Work, pieces: tuple[Piece, Piece], union: Patch, bridging: bool) -> float:
    """The nats that joining two pieces saves: half the small one's price, which is that of its shape, less the loss.

    A segment bridges a gap half as long as its shorter piece, and other shapes one as long as their greater.
    """
    (great, small), square = pieces, 0.0
    reach, other_reach = great.patch.state.reach, small.patch.state.reach
    widest = np.inf if bridging else min(reach, other_reach) if is_segment(union) else 2 * reach
    for column in range(len(union.centroid)):
        square += (great.patch.centroid[column] - small.patch.centroid[column]) ** 2
    if math.sqrt(square) - reach - other_reach >= widest:
        return 0.0
    if step_between(scene, work, great.patch, small) > BAND * max(math.sqrt(square) / reach, 1):
        return 0.0
    unite(scene, work, great, small, union)
    saved = price_of(small.patch, min(small.patch.state.mass, INDEPENDENT)) / 2 - loss(scene, work, great, small, union)
    return saved if saved > 0 and gaps_between(scene, great, small)[0] < widest else 0.0


@kernel
def merge(scene: Scene, work: Work, kinds: Records, patches: Patches, held: Pairs, wanted: tuple[int, int]) -> Indices:
    """Each patch's group, named by its first. The patches come greatest first, and a group's first becomes its union.

    The last patch is scratch. `wanted` is a kind and the user's count of it, or 0: a surplus may bridge any gap.
    """
    states: Any = patches.states
    count, most, surplus = len(states) - 1, max(2 * INDEPENDENT, 8 * scene.points.shape[1]), -wanted[1]
    groups, sizes, samples = np.empty(count, np.int32), np.empty(count, np.int64), np.empty((count, most), np.int32)
    for index in range(count):
        groups[index], states[index].rms, surplus = (
            index,
            states[index].sigma,
            surplus + (states[index].kind == wanted[0]),
        )
        sizes[index] = thin_out(held.points[held.starts[index] : held.starts[index + 1]], most, samples[index])
    for turn in range((3 if wanted[1] else 2) * count):  # a union may reach what its pieces did not
        index, best, most_saved = turn % count, -1, 0.0
        kind = states[count].kind = states[index].kind
        small, union = (
            Piece(patch_at(kinds, patches, index), samples[index, : sizes[index]]),
            patch_at(kinds, patches, count),
        )
        for other in range(index if groups[index] == index and sizes[index] else 0):
            if groups[other] == other and sizes[other] and states[other].kind == kind:
                great = Piece(patch_at(kinds, patches, other), samples[other, : sizes[other]])
                saved = saving(
                    scene, work, (great, small), union, turn >= 2 * count and surplus > 0 and kind == wanted[0]
                )
                if saved > most_saved:
                    best, most_saved = other, saved
        if best >= 0:
            size = unite(scene, work, Piece(patch_at(kinds, patches, best), samples[best, : sizes[best]]), small, union)
            groups[index], sizes[best] = best, thin_out(work.members[:size], most, samples[best])
            states[best], surplus = union.state, surplus - (kind == wanted[0])
            copy_row(union.shape, patches.shapes[best])
            copy_row(union.centroid, patches.centroids[best])
    for index in range(count):
        groups[index] = groups[groups[index]]
    return groups
