"""What a patch costs to state, how rough it may be, and how far from it a point may lie."""

import math

import numpy as np

from mmlvision.arrays import TINY, Floats, Indices, Records
from mmlvision.compiling import inlined, kernel, part
from mmlvision.fitting.patches import BAND, CORE, FEW_POINTS, Patch, Patches, patch_at, white_noise
from mmlvision.fitting.scene import Scene, one_of
from mmlvision.fitting.tree import node_above

THINNESS = 4.5  # the meaning of a shape: its points spread this many times as far along it as off it
# The meaning of a kind: a real patch departs smoothly from its ideal by up to this many times its white noise
ROUGH_NOISE = 2.4
ROUGH = 0.91  # a patch with a smaller white share of its variance is rough beyond chance
VERY_ROUGH = 0.8  # with a smaller one it may be a piece of undulating ground
STRETCH = 12  # points over which a patch's departure is taken as constant;
INDEPENDENT = 32  # a great shape has no more independent stretches than this
RIMMED = 0.05  # a heavier tail is a rounded rim, which goes on beyond the band
CLUMP_NATS = 0.8  # per point: what a density read from one leaf gains by fitting its points
ALONE = 0.8  # nats: the usual misfit under a surface that holds three quarters of its cells' points
LENIENT = 0.7  # the share of its price that a proposal must save while others still crowd its flanks
FREEDOM_NATS = 3.0  # that a shape which is forced on points pays for each of its freedoms
GAUSSIAN_WIDTH = math.sqrt(math.tau * math.e)  # sigmas: an even spread this wide has the same entropy


@inlined
def price_of(patch: Patch, mass: float) -> float:
    """The nats that state a patch: ln(range / standard error) for each parameter, its ends and its noise.

    A parameter's range is twice the cloud's size, unless the user has narrowed it. No more of them count than the
    directions whose evidence does.
    """
    kind, precision = patch.kind, 4 * mass / patch.state.sigma**2
    freedoms, radii = min(kind.freedoms, 3 * kind.sample), kind.stop_radius - kind.first_radius
    nats = (freedoms - radii) * math.log1p(precision) + radii * math.log1p(precision * kind.radius_range**2)
    return nats / 2 + (2 + 0.5) * math.log1p(mass)


@inlined
def piece_price(patch: Patch) -> float:
    """The nats that it costs to call a part of a shape one of its own: a join saves them, and a cut must.

    Its ends and its noise are stated either way, which leaves about half of its price.
    """
    return price_of(patch, min(patch.state.mass, 2 * INDEPENDENT)) / 2


@kernel
def piece_prices(kinds: Records, patches: Patches) -> Floats:
    prices = np.empty(len(patches.states))
    for index in range(len(prices)):
        prices[index] = piece_price(patch_at(kinds, patches, index))
    return prices


@inlined
def roughness_price(patch: Patch) -> float:
    """The nats that state how a patch departs from its ideal, stretch by stretch. A curve's are half as long."""
    stretches = min(patch.state.mass / STRETCH * 2 / patch.kind.axes, INDEPENDENT)
    return stretches / 2 * math.log1p(STRETCH * (1 / patch.state.white - 1))


@inlined
def slenderness(patch: Patch) -> float:
    """Over 1 for what counts as a shape."""
    return patch.state.spread / (THINNESS * math.sqrt(patch.kind.codimension) * patch.state.sigma)


@part
def gain_over_clumps(scene: Scene, patch: Patch, members: Indices, floor: float) -> float:
    """The nats that a member saves against a density that is even in each small node of the tree.

    A slab through bushes and cars stands out from its empty flanks, but the clumps themselves describe it better.
    Rounding and scan lines make clumps thinner than they are, so `floor`, or the scan's or the user's noise, is added.
    """
    d, surface, total = scene.points.shape[1], patch.kind.axes == 2, 0.0
    probes = min(len(members), FEW_POINTS * (1 if surface else 3))  # a curve's nodes are smaller, and vary more
    off, blur = patch.kind.codimension, GAUSSIAN_WIDTH * max(floor, scene.scan_noise, scene.noise)
    for index in range(probes):
        node = node_above(scene.tree, one_of(members, index, probes), 2 * surface)
        side = 3 * node["size"] / math.sqrt(d)
        total += math.log(side ** (d - off) * (side + blur) ** off / (node["stop"] - node["first"]))
    noise = off * math.log(GAUSSIAN_WIDTH * (white_noise(patch) if surface else patch.state.sigma))
    clean = patch.state.white > VERY_ROUGH and patch.state.usual < ALONE  # no slab
    fitting = CLUMP_NATS / (2 if surface and not clean else 1)
    return total / probes + patch.state.density - noise + fitting if d <= 3 else math.inf


@part
def weigh_flanks(patch: Patch, near: float, far: tuple[float, float], width: float, off: int) -> None:
    """Sets the limit from the `far` free points between the band and `width` cores, and the tail from those `near`.

    The near ones lie in the band, from one and a half cores out. The far ones are counted on both sides, and as twice
    the sparser side: what lies on one side only may be a rounded rim, and is no reason to doubt the tail. They
    spread in `off` directions.
    """
    state, hollow = patch.state, (BAND / width) ** off
    radius = width * (math.sqrt(patch.kind.codimension) + CORE) / math.sqrt(math.tau)
    ball = off / 2 * math.log(math.pi * radius * radius + TINY) - math.lgamma(off / 2 + 1)
    expected = (far[1] + math.sqrt(far[0])) * hollow / (1 - hollow)
    state.tail = min(max(near - 2 * expected - 2 * math.sqrt(expected + 1), 0.0) / state.mass, 0.5)
    clutter = far[1] if state.tail > RIMMED else far[0]
    state.limit = ball + math.log((1 - hollow) * (state.mass - state.strays) / (clutter + 0.5))
