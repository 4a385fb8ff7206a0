"""How far a curve goes, and what it saves against the clutter on either side of it.

Against clutter that is uniform in the bounding box, one fat line would save bits on any bell or turned rectangle.
So the clutter's density is read from the curve's own flanks.
"""

import math

import numpy as np

from mmlvision.arrays import TINY, Floats
from mmlvision.casts import int64, uint32, uint64
from mmlvision.compiling import inlined, part
from mmlvision.fitting.bands import rung, rung_top, volume
from mmlvision.fitting.extent import ALMOST, CONTRAST, move_entry, overshoot, period_of, to_box, trim
from mmlvision.fitting.patches import BAND, CORE, Patch, core_width, is_segment, mean_radius, set_one_cell
from mmlvision.fitting.prices import LENIENT, STRETCH, price_of, weigh_flanks
from mmlvision.fitting.scene import BINS, Rights, Scene, Work, apply, clear, fill_offsets, is_open
from mmlvision.fitting.sheets import sheet_nats, stands_free
from mmlvision.fitting.tree import list_around

FEW = 8.0  # a curve of this many points looks twice as far past its ends, since their gaps are uneven
FLANK_POINTS = 32  # the flanks are widened until they hold this many, which fixes their density within a fifth
ARC_FLANKS = 1.25  # spreads: how far out those of an arc in the plane are read. In space they grow with the square
UNEVENNESS = 0.12  # the share by which real clutter's density differs from one strip to the next
SHORT = 8.0  # nats that a round curve pays for each factor of e by which it falls short of a half, down to an eighth
CHANCE_GAPS = 12.0  # nats that the gaps between random points may come to
MISSING = 7.0  # times ln(members): the nats that a round curve pays, at most, for its gaps


@part
def gather(scene: Scene, work: Work, patch: Patch, width: float, margin: float) -> int:
    """Fills the band with the points within `width` of a curve and `margin` lengths of its ends. Returns its size."""
    state, size = patch.state, int64(0)
    reach = state.reach * (1.5 + 2 * margin) + width
    listed = list_around(scene.tree.nodes, patch.centroid, reach, int64(1), work.band)
    fill_offsets(scene, work, patch, work.band[:listed])
    for index in range(listed):
        offset = work.offsets[0, index]
        work.band[uint64(size)], work.offsets[0, uint64(size)] = work.band[index], offset
        size += abs(offset) < width
    apply(patch.kind.places, scene, work.band[:size], patch.shape, work.places)
    to_box(patch, work.places, size)
    listed, size, low, high = size, int64(0), state.low[0], state.high[0]
    for index in range(listed):
        inside = overshoot(work.places[0, index], low, high) <= margin + (1 - ALMOST)
        move_entry(work, index, size)
        size += inside
    return size


@part
def follow(scene: Scene, work: Work, patch: Patch, rights: Rights, ended: bool) -> int:
    """Lists a curve's members among the points that it may use, and finds its ends unless it is `ended` already.

    Returns their number.
    """
    state, core, segment = patch.state, core_width(patch), is_segment(patch)
    listed = gather(scene, work, patch, BAND * core, 0.0 if ended else 1 + FEW * (2 if segment else 1) / state.mass)
    flanks, size, count = volume(BAND, patch.kind.codimension) - 1, int64(0), int64(0)
    for index in range(listed):
        usable = is_open(scene, work, work.band[index], rights, state.sigma)
        work.offsets[0, index] += 0.0 if usable else np.inf
        move_entry(work, index, size)
        size += usable or segment  # where another shape crosses a segment, there is no gap in it
    size, strays = size if ended else trim(work, patch, size, int64(0), CONTRAST / flanks), 0
    for index in range(size):
        strays += core <= abs(work.offsets[0, index]) < np.inf
        move_entry(work, index, count)
        work.members[uint64(count)] = work.band[index]
        count += abs(work.offsets[0, index]) < core
    if count <= patch.kind.sample:
        return 0
    state.mass, state.strays = count, min(strays / flanks, count - 0.5)
    measure_stretches(scene, work, patch, count)
    return count


@part
def lopsidedness(counts: Floats, closed: float) -> float:
    """The nats that a point saves if the density round a curve peaks on one side, from the counts of its stretches."""
    x = y = total = 0.0
    for step in range(len(counts)):
        angle = math.tau * closed * step / len(counts)
        x, y, total = x + counts[step] * math.cos(angle), y + counts[step] * math.sin(angle), total + counts[step]
    return (x * x + y * y) / total**2


@part
def measure_stretches(scene: Scene, work: Work, patch: Patch, count: int) -> None:
    """From the members in the band: a curve's density and white share, the length that they cover, and its gaps' price.

    Any three clumps, and many a pair of twigs, lie on a circle. So a round curve pays for what is missing of it.
    Its density is even along its arc or, as on a stem that was scanned from one side, falls smoothly all the way round.
    """
    state, sums, length = patch.state, work.sums, max(patch.state.high[0] - patch.state.low[0], patch.state.sigma)
    bins, fine = min(count // STRETCH + 1, BINS), min(max(count // 3, 1), BINS)
    common, squares, filled, covered = 0.0, TINY, 0, 0.0
    clear(sums)
    for index in range(count):
        along, offset = min((work.places[0, index] - state.low[0]) / length, ALMOST), work.offsets[0, index]
        step, sums[2, int(along * fine)] = int(along * bins), 1.0
        sums[0, step], sums[1, step], squares = sums[0, step] + 1, sums[1, step] + offset, squares + offset**2
        work.noises[uint32(work.members[index])] = state.sigma
    for step in range(BINS):
        common += sums[1, step] ** 2 / (sums[0, step] + TINY)
        filled, covered = filled + (sums[0, step] > 0), covered + sums[2, step] / fine
    white = (1 - common / squares) * count / (count - filled) if patch.kind.codimension == 1 else 1.0
    state.white, state.density = min(max(white, (scene.least_noise / state.sigma) ** 2), 1.0), math.log(count / length)
    state.spread, state.price = min(state.spread, covered * length / 3), 0.0
    if patch.kind.bends:
        gaps = min(-3 * count * math.log(min(covered + math.exp(-count / fine), 1.0)), MISSING * math.log(count))
        closed = length / period_of(patch)  # a whole ring has no ends; a short arc is an accident only if it is small
        if patch.kind.sample == patch.kind.fewest:  # a flat arc that will not be prolonged may bend in its gap alone
            gaps += max(gaps - CHANCE_GAPS, 0.0) * max(1 / (3 * closed) - 1, 0.0)
        state.price = gaps - 3 * (closed * math.log(count) + (1 - closed) * math.log(count / (8 * STRETCH)))
        state.price += SHORT * min(max(-math.log(2 * closed), 0.0), math.log(4))
        state.density = max(state.density, math.log(count * closed / length) + lopsidedness(sums[0, :bins], closed))


@part
def clumpiness(scene: Scene, work: Work, patch: Patch) -> float:
    """How much more than by chance the counts of a curve's members vary from one core's width to the next.

    It is about the number of others in a member's clump, and 0 if their density is even or changes smoothly.
    """
    state, counts, members = patch.state, work.sums[0], work.members[: int(patch.state.mass)]
    length, jumps, total = state.high[0] - state.low[0] + TINY, 0.0, TINY
    bins = min(int(length / core_width(patch)) + 2, BINS)
    apply(patch.kind.places, scene, members, patch.shape, work.places)
    to_box(patch, work.places, len(members))
    clear(work.sums)
    for index in range(len(members)):
        counts[int(min(max((work.places[0, index] - state.low[0]) / length, 0.0), ALMOST) * bins)] += 1
    for step in range(1, bins):
        jumps, total = jumps + (counts[step] - counts[step - 1]) ** 2, total + counts[step] + counts[step - 1]
    return max(jumps / total - 1, 0.0)


@inlined
def split_saving(core: float, flank: float, share: float) -> float:
    """The nats saved by giving the core a density of its own, where it has `share` of the volume."""
    both = core + flank
    if core <= share * both:
        return 0.0
    return core * math.log(core / (both * share)) + flank * math.log(flank / (both * (1 - share)) + TINY)


@part
def tally_flanks(scene: Scene, work: Work, patch: Patch, rights: Rights, last: int) -> None:
    """Counts the points that a curve may use on each rung out from its core, on either side."""
    core, bend = core_width(patch), 1 / mean_radius(patch) if patch.kind.bends and patch.kind.codimension == 1 else 0.0
    size = gather(scene, work, patch, core * rung_top(last - 1), 0.0)
    clear(work.sums)
    for index in range(size):
        offset, free = work.offsets[0, index], is_open(scene, work, work.band[index], rights, patch.state.sigma)
        room = max(1 + bend * offset, 1 / 4)  # a round shape has less of it inside than outside
        work.sums[uint64(offset < 0), uint64(min(max(rung(offset / core) + 1, 0), last))] += free / room


@part
def appraise_curve(scene: Scene, work: Work, patch: Patch, rights: Rights) -> None:
    """Sets a curve's evidence and price.

    Of two flanks the denser one counts, or the rim of any cloud would be a shape. The points that fix the shape are
    no evidence for it, if there were others to choose from. Clutter is itself uneven, so where there is much of it
    the price rises by the factor by which its counts vary more than chance. Nor are the members of a clump independent,
    so a row of a few clumps needs the more evidence.
    """
    state, off, sums = patch.state, patch.kind.codimension, work.sums
    widest = max(
        rung((2 if not patch.kind.bends else 1 if off > 1 else ARC_FLANKS) * state.spread / core_width(patch)), 2
    )
    shortfall = max(rung(max(FLANK_POINTS, state.mass / 4) / (state.strays + 0.5)), 0)
    last = min(widest, rung(BAND) + 3 + shortfall // min(off, 3))  # the flanks are widened until they hold enough
    outer = max(last, rung(BAND) + 2)
    apply(patch.kind.offsets, scene, work.members[: int(state.mass)], patch.shape, work.offsets)
    inner = 0.0  # the core of a few points is drawn wide, for caution, so a narrower one is tried too
    for index in range(int(state.mass)):
        inner += CORE * abs(work.offsets[0, index]) < core_width(patch)
    tally_flanks(scene, work, patch, rights, outer)
    price, best, above, below, density = state.price + price_of(patch, state.mass), -math.inf, 0.0, 0.0, 0.0
    over_sheet, sheet_evidence, sheet_price = -math.inf, 0.0, 0.0
    for step in range(1, last + 1):
        above, below, room = above + sums[0, step], below + sums[1, step], volume(rung_top(step - 1), off) - 1
        flank = above + below + (max(abs(above - below) - math.sqrt(above + below), 0) if off == 1 else 0)
        density = max(density, (flank - 2 * math.sqrt(flank)) / room)
        flank = max(flank, density * room)
        evidence = split_saving(state.mass, flank, 1 / (room + 1))
        thinner = split_saving(inner, flank + state.mass - inner, 1 / (room + 1) / volume(CORE, off)) - 2
        evidence = max(evidence, thinner) if patch.kind.bends else evidence
        dispersion = 1 + UNEVENNESS**2 * flank / room
        if evidence - price * dispersion > best:
            best, state.evidence, state.price = evidence - price * dispersion, evidence, price * dispersion
        if off > 1:  # the curve may be the surface's rim, with one flank
            flat = split_saving(state.mass, above, 2 / (rung_top(step - 1) + 1))
            evidence = min(evidence, flat + max(-sheet_nats(sums[0], int64(step), off), 0.0))
            if evidence - price * dispersion > over_sheet:
                over_sheet, sheet_evidence, sheet_price = evidence - price * dispersion, evidence, price * dispersion
    if off > 1 and best > (LENIENT - 1) * state.price and not stands_free(scene, work, patch):
        state.evidence, state.price = sheet_evidence, sheet_price
    near, far, step = 0.0, 0.0, rung(BAND)
    for close in range(2, step + 1):
        near += sums[0, close] + sums[1, close]
    # A tail falls off within the band. Clutter does not, even if the cloud ends just beyond it.
    outermost = (sums[0, step] + sums[1, step]) / (volume(BAND, off) - volume(rung_top(step - 2), off))
    near -= outermost * (volume(BAND, off) - volume(CORE, off))
    while step < outer and far < max(FLANK_POINTS, state.mass / 4):
        far, step = far + sums[0, step + 1] + sums[1, step + 1], step + 1
    weigh_flanks(patch, near, (far, far), rung_top(step - 1), off)
    state.evidence -= state.price * clumpiness(scene, work, patch) / 2
    state.usual = off / 2
    set_one_cell(patch)
