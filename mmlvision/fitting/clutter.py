"""What a patch saves against its own surroundings, and what it costs to state.

Against clutter that is uniform in the bounding box, one fat line would save bits on any bell or turned rectangle.
So the clutter's density is read from the flanks on either side of each patch.
"""

import math

from mmlvision.arrays import TINY
from mmlvision.casts import int64, uint32, uint64
from mmlvision.compiling import inlined, part
from mmlvision.fitting.bands import rung, rung_top, volume
from mmlvision.fitting.extent import SUPPORTED, bin_of, box_of, gather, overshoot
from mmlvision.fitting.patches import BAND, BINS, Patch, core_width, mean_radius
from mmlvision.fitting.scene import Rights, Scene, Work, apply, clear, is_open
from mmlvision.fitting.tree import node_of
from mmlvision.sets.moments import fill_centroid, fill_scatter

THINNESS = 4.5  # the meaning of a shape: its points spread this many times as far along it as off it
FLANK_POINTS = 32  # the flanks are widened until they hold this many, which fixes their density within a fifth
UNEVENNESS = 0.12  # the share by which real clutter's density differs from one strip to the next
RIM = 0.05  # sides of the box by which the flanks reach past it
GAUSSIAN_TAIL = 0.02  # at most this share of Gaussian noise lies outside the core
LENIENT = 0.7  # the share of its price that a proposal must save while others still crowd its flanks
STRAND = 3.0  # points that spread this many times as far one way as the other form a strand
STRAND_POINTS = 96  # a neighbourhood of so many reaches from one line of a scan to the next


@inlined
def price_of(patch: Patch, mass: float) -> float:
    """The nats that state a patch: ln(range / standard error) for each parameter, and its ends among its points.

    A parameter's range is twice the cloud's size. No more of them count than the directions whose evidence does.
    """
    freedoms = min(patch.kind.freedoms, 3 * patch.kind.sample)
    return freedoms / 2 * math.log1p(4 * mass / patch.state.sigma**2) + 2 * math.log1p(mass)


@inlined
def slenderness(patch: Patch) -> float:
    """Over 1 for what counts as a shape."""
    return patch.state.spread / (THINNESS * math.sqrt(patch.kind.codimension) * patch.state.sigma)


@inlined
def log_ball(radius: float, dimensions: int) -> float:
    return dimensions / 2 * math.log(math.pi * radius * radius + TINY) - math.lgamma(dimensions / 2 + 1)


@inlined
def split_saving(core: float, flank: float, share: float) -> float:
    """The nats saved by giving the core a density of its own, where it has `share` of the volume."""
    both = core + flank
    if core <= share * both:
        return 0.0
    return core * math.log(core / (both * share)) + flank * math.log(flank / (both * (1 - share)) + TINY)


@part
def is_scan_line(scene: Scene, work: Work, patch: Patch, count: int, among: int) -> bool:
    """Whether most of a surface's members lie in strands with others beside them, `among` so many points.

    An instrument lays its points in lines, each of which is flat whatever it shows. That is no evidence for a surface.
    """
    votes, strands, core = min(count, 9), 0, core_width(patch)
    for vote in range(votes if patch.kind.axes == 2 and scene.points.shape[1] == 3 else 0):
        node = node_of(scene.tree, int64(work.members[(2 * vote + 1) * count // (2 * votes)]), among)
        size, held, aside = scene.tree.stops[node] - scene.tree.firsts[node], int64(0), 0.0
        for index in range(size):
            work.band[index] = scene.tree.firsts[node] + index
        apply(patch.kind.offsets, scene, work.band[:size], patch.shape, work.offsets)
        for index in range(size):
            work.band[held] = work.band[index]
            held += abs(work.offsets[0, index]) < core
        fill_centroid(scene.points, work.band[:held], work.scratch[-1])
        fill_scatter(scene.points, work.band[:held], work.scratch[-1], work.scratch)
        c = work.scratch
        whole = c[0, 0] + c[1, 1] + c[2, 2]  # with the sum of the minors, this gives about the two lesser variances
        minors = c[0, 0] * c[1, 1] + c[0, 0] * c[2, 2] + c[1, 1] * c[2, 2] - c[1, 0] ** 2 - c[2, 0] ** 2 - c[2, 1] ** 2
        for index in range(size):  # a few far strays do not count for more than a neighbouring strand
            aside += min(work.offsets[0, index] ** 2, whole) / size
        strands += STRAND**2 * minors <= whole**2 and aside * whole > 4 * minors
        if 2 * max(strands, vote + 1 - strands) > votes:
            break
    return 2 * strands > votes


@part
def gain_over_clumps(scene: Scene, work: Work, patch: Patch, count: int) -> float:
    """The nats that a member saves against a density that is even in each leaf of the tree.

    A slab through bushes and cars stands out from its empty flanks, but the clumps themselves describe it better.
    """
    tree, d, probes, total = scene.tree, scene.points.shape[1], min(count, 16), 0.0
    for index in range(probes):
        leaf = node_of(tree, int64(work.members[(2 * index + 1) * count // (2 * probes)]), int64(1))
        total += log_ball(tree.radii[leaf], d) - math.log(tree.stops[leaf] - tree.firsts[leaf])
    noise = patch.kind.codimension * math.log(math.sqrt(math.tau * math.e) * patch.state.sigma)
    return total / probes + patch.state.density - noise if d <= 3 else math.inf


@part
def tally_flanks(scene: Scene, work: Work, patch: Patch, rights: Rights, last: int) -> None:
    """Counts the points that a patch may use on each rung out from its core.

    The sums are those within its extent above it, below it and on both sides; and those out to its rim.
    """
    core, sums, box, state = core_width(patch), work.sums, box_of(patch), patch.state
    size = gather(scene, work, patch, core * rung_top(last - 1), RIM)
    bend = 1 / mean_radius(patch) if mean_radius(patch) else 0.0
    clear(sums, BINS)
    for index in range(size):
        offset, free = work.offsets[0, index], is_open(scene, uint32(work.band[index]), rights)
        step = uint64(min(max(rung(offset / core) + 1, 0), last))
        inside = state.mask[bin_of(box, work.places, index)] == SUPPORTED and overshoot(box, work.places, index) < 1e-9
        room = max(1 + bend * offset, 1 / 4)  # a round shape has less of it inside than outside
        weight = free * state.stride / (room if patch.kind.axes == 1 else room * room)
        sums[uint64(offset < 0), step] += weight * inside
        sums[2, step] += weight * inside
        sums[3, step] += weight


@part
def measure_clutter(work: Work, patch: Patch, last: int) -> None:
    """Sets the odds from the nearest flanks that hold enough free points, and the tail from the excess inside them."""
    state, off, inner, outer, count = patch.state, patch.kind.codimension, max(min(rung(BAND), last - 3), 0), 0, 0.0
    for outer in range(inner + 1, last + 1):
        count += work.sums[2, outer]
        if count >= max(FLANK_POINTS, state.mass / 4):
            break
    width, hollow = core_width(patch) * rung_top(outer - 1), rung_top(inner - 1) / rung_top(outer - 1)
    state.odds = log_ball(width, off) + math.log((1 - hollow ** float(off)) * (state.mass - state.strays) / (count + 1))
    near, far, room = 0.0, 0.0, volume(rung_top(inner - 1), off)
    for step in range(1, outer + 1):
        near, far = (near + work.sums[3, step], far) if step <= inner else (near, far + work.sums[3, step])
    expected = (far + math.sqrt(far)) * (room - 1) / (volume(rung_top(outer - 1), off) - room)
    state.tail = max((near - 2 * expected - 2 * math.sqrt(expected + 1)) / state.mass - GAUSSIAN_TAIL, 0.0)


@part
def appraise(scene: Scene, work: Work, patch: Patch, count: int, rights: Rights) -> bool:
    """Sets a grown patch's evidence and odds, and adds its parameters to its price. Returns whether it is a shape.

    Of two flanks the denser one counts, or the rim of any cloud would be a shape. The points that fix the shape are
    no evidence for it, if there were others to choose from. Clutter is itself uneven, so where there is much of it
    the price rises by the factor by which its counts vary more than chance.
    """
    if not (slenderness(patch) > 1 and gain_over_clumps(scene, work, patch, count) >= 0):
        return False
    if is_scan_line(scene, work, patch, count, int64(STRAND_POINTS // 3)):  # seen closer, it may turn a corner
        return False
    state, off, sums = patch.state, patch.kind.codimension, work.sums
    widest = min(max(rung((1 if mean_radius(patch) else 2) * state.spread / core_width(patch)), 2), BINS - 1)
    shortfall = max(rung(max(FLANK_POINTS, state.mass / 4) / (state.strays + 0.5)), 0)
    last = min(widest, rung(BAND) + 3 + shortfall // min(off, 3))  # the flanks are widened until they hold enough
    tally_flanks(scene, work, patch, rights, last)
    price, best, above, below, density = state.price + price_of(patch, state.mass), -math.inf, 0.0, 0.0, 0.0
    for step in range(1, last + 1):
        above, below, room = above + sums[0, step], below + sums[1, step], volume(rung_top(step - 1), off) - 1
        flank = above + below + (max(abs(above - below) - math.sqrt(above + below), 0) if off == 1 else 0)
        excused = max(2 * math.sqrt(flank), GAUSSIAN_TAIL * state.mass)  # by chance, or as its own noise's tail
        density = max(density, (flank - excused) / room)
        flank = max(flank, density * room)
        evidence = split_saving(state.mass - min(patch.kind.sample, flank), flank, 1 / (room + 1))
        dispersion = 1 + UNEVENNESS**2 * flank / room
        if evidence - price * dispersion > best:
            best, state.evidence, state.price = evidence - price * dispersion, evidence, price * dispersion
    measure_clutter(work, patch, last)
    return True
