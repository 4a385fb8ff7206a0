"""Groups the patches that are pieces of one shape, such as those on either side of a shadow.

They are one if their points lose less under the union than a second shape costs. Each piece keeps its own noise and
place for labelling.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Indices, Records
from mmlvision.compiling import kernel, part
from mmlvision.fitting.decide import usual_noise
from mmlvision.fitting.extent import frame
from mmlvision.fitting.grow import FITTED, MINIMAL_SAMPLES
from mmlvision.fitting.patches import BAND, REVISED, Patch, Patches, core_width, is_segment, patch_at, white_noise
from mmlvision.fitting.prices import INDEPENDENT, ROUGH, price_of
from mmlvision.fitting.scene import BINS, Scene, Work, apply, mean_square, new_work, thin_out
from mmlvision.fitting.tree import squared_distance
from mmlvision.sets.descent import copy_row
from mmlvision.sets.pairs import Pairs

# The meaning of a kind: each piece of a shape lies, as an rms, within this many times the cloud's noise of its ideal,
TOLERANCE = 2.8
WARP = 0.005  # and this share of the shape's rms radius. Planes that meet at a degree come to 0.0039
SWEEPS = 4  # the first allows a quarter of the roughness, so that the best matches are joined first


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
def loss(scene: Scene, work: Work, pieces: tuple[Piece, Piece], union: Patch, allowed: float) -> float:
    """The nats that two pieces lose under their union, whose noise this sets. Only independent stretches count.

    It is next to none if both lie within the share of a shape's tolerance that is `allowed`. It is infinite if one
    lies outside all of it, and outside what the greater's own noise would allow.
    """
    total = whites = squares = rough = worst = 0.0
    great, state = pieces[0].patch, union.state
    for patch, members in pieces:
        own = max(mean_square(scene, work, patch.kind, patch.shape, members), patch.state.sigma**2)
        square = mean_square(scene, work, union.kind, union.shape, members)
        alike = patch.state.kind == great.state.kind  # a thin piece within a thick one may be its middle
        sigma = max(patch.state.sigma, great.state.sigma * alike)
        total += min(patch.state.mass, 2 * INDEPENDENT) * math.log1p(max(square - own, 0.0) / sigma**2)
        whites, squares = whites + patch.state.mass * math.log(white_noise(patch)), squares + patch.state.mass * square
        share = square / ((TOLERANCE * min(sigma, scene.scan_noise)) ** 2 + (WARP * state.size) ** 2)
        rough, worst = max(rough, share), max(worst, min(share, square / (TOLERANCE * white_noise(great)) ** 2))
    white, total = math.exp(2 * whites / state.mass), total * union.kind.codimension / 2
    square = max(squares / state.mass, white)
    state.sigma, state.white = math.sqrt(square), white / square
    return np.inf if not (worst < 1 and squares < np.inf) else min(total, rough) if rough < allowed else total


@part
def saving(scene: Scene, work: Work, pieces: tuple[Piece, Piece], union: Patch, terms: tuple[float, bool]) -> float:
    """The nats that joining two pieces saves: half the small one's price, which is that of its shape, less the loss.

    A segment bridges a gap half as long as its shorter piece, and other shapes one as long as their greater. Roughness
    is allowed only where the pieces touch without a step, curves end to end, and tubes only if one shows some. The
    terms are the share of roughness that is allowed, with over 1 for any finite loss, and whether any gap will do.
    """
    (great, small), (allowed, boundless), square, step = pieces, terms, 0.0, np.inf
    one, other = great.patch.state, small.patch.state
    widest = np.inf if boundless else min(one.reach, other.reach) if is_segment(union) else 2 * one.reach
    for column in range(len(union.centroid)):
        square += (great.patch.centroid[column] - small.patch.centroid[column]) ** 2
    apart = math.sqrt(square)
    weighed = other.generation == REVISED and one.kind < other.kind  # against the simpler kind, on all its points
    if apart - one.reach - other.reach >= widest or weighed:
        return -np.inf
    apply(union.kind.offsets, scene, small.members, great.patch.shape, work.offsets)
    for index in range(len(small.members)):
        step = min(step, abs(work.offsets[0, index]))
    if step > BAND * max(core_width(great.patch), core_width(small.patch)) * max(apart / one.reach, 1):
        return -np.inf
    unite(scene, work, great, small, union)
    smooth = step < 3 * max(one.sigma, other.sigma) and not scene.noise
    smooth &= union.kind.bends != 1 or union.kind.axes == 1 or min(one.white, other.white) < ROUGH
    if smooth and union.kind.axes == 1:
        smooth = 2 * apart > one.reach and BAND * gap_between(scene, great, small) < other.reach
    elif smooth:
        smooth = 3 * gap_between(scene, great, small) < other.reach + one.size / 2
    saved = price_of(small.patch, min(other.mass, 2 * INDEPENDENT)) / 2
    saved -= loss(scene, work, pieces, union, smooth * allowed)
    return saved if (saved > 0 or allowed > 1) and gap_between(scene, great, small) < widest else -np.inf


@kernel
def merge(scene: Scene, work: Work, kinds: Records, patches: Patches, held: Pairs, wanted: Wanted) -> Indices:
    """Each patch's group, named by its first. The patches come greatest first, and a group's first becomes its union.

    A surface may be a piece of a greater one of any kind. The last patch is scratch.
    """
    states: Any = patches.states
    count, most, surplus = len(states) - 1, max(FITTED, MINIMAL_SAMPLES * scene.points.shape[1]), -wanted.number
    groups, sizes, samples = np.empty(count, np.int32), np.empty(count, np.int64), np.empty((count, most), np.int32)
    for index in range(count):
        groups[index], surplus = index, surplus + (states[index].kind == wanted.kind)
        sizes[index] = thin_out(held.points[held.starts[index] : held.starts[index + 1]], most, samples[index])
    for turn in range((SWEEPS + (wanted.number > 0)) * count):  # a union may reach what its pieces did not
        index, best = turn % count, -1
        kind = states[index].kind
        bridging = turn >= SWEEPS * count and surplus > 0 and kind == wanted.kind
        allowed = min(2.0 ** (turn // count - 2), 1.0 + bridging)
        small = Piece(patch_at(kinds, patches, index), samples[index, : sizes[index]])
        most_saved, boundless, centroid = -np.inf, bridging or (wanted.swept and not kind), patches.centroids[index]
        for other in range(index if groups[index] == index and sizes[index] else 0):
            farthest = np.inf if boundless else 3 * states[other].reach + states[index].reach  # spares most pairs
            if squared_distance(patches.centroids, other, centroid) > farthest**2:
                continue
            if groups[other] == other and sizes[other] and (states[other].kind == kind or kinds[0]["axes"] == 2):
                states[count].kind = states[other].kind
                union = patch_at(kinds, patches, count)
                great = Piece(patch_at(kinds, patches, other), samples[other, : sizes[other]])
                saved = saving(scene, work, (great, small), union, (allowed, boundless))
                if saved > most_saved:
                    best, most_saved = other, saved
        if best >= 0:
            states[count].kind = states[best].kind
            union = patch_at(kinds, patches, count)
            great = Piece(patch_at(kinds, patches, best), samples[best, : sizes[best]])
            size = unite(scene, work, great, small, union)
            loss(scene, work, (great, small), union, 0.0)
            groups[index], sizes[best] = best, thin_out(work.members[:size], most, samples[best])
            states[best], surplus = union.state, surplus - (kind == wanted.kind)
            copy_row(union.shape, patches.shapes[best])
            copy_row(union.centroid, patches.centroids[best])
    for index in range(count):
        groups[index] = groups[groups[index]]
    return groups


def join_pieces(scene: Scene, kinds: Records, patches: Patches, wanted: Wanted) -> tuple[Indices, Patches]:
    """Each patch's group, and patches of which a group's own row is its union."""
    count, held = len(patches.states), Pairs.from_labels(scene.owners, len(patches.states))
    if count < 2:
        return np.arange(count, dtype=np.int32), patches.take(np.arange(count))
    scene = scene._replace(scan_noise=usual_noise(patches.states))  # also where the cloud is no scan
    order, groups = np.argsort(-held.sizes, kind="stable"), np.empty(count, np.int32)
    unions = patches.take(np.append(order, 0))
    groups[order] = merge(scene, new_work(scene), kinds, unions, held.of_shapes(order)[0], wanted)
    return groups, unions.take(np.arange(count))
