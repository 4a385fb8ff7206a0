"""What each proposal saves on its edge points, against describing them as a free-form chain."""

import math
from typing import Any, NamedTuple

import numpy as np

from mmlvision.arrays import Indices, Mixed, Records, Singles
from mmlvision.casts import float64, uint32, uint64
from mmlvision.compiling import inlined, part, step
from mmlvision.crew import Board, spread
from mmlvision.detection.contacts import contacts_of, share_of
from mmlvision.detection.corners import SMALL_OUTLINE, find_corners
from mmlvision.detection.filling import share_filled
from mmlvision.detection.proposals import LINE, SPECK, Proposals, oval_of, seen_by, share_in_view
from mmlvision.detection.proposers.gathering import deviation
from mmlvision.edges.find import JOB_POINTS, Edges, is_faint
from mmlvision.edges.subpixel import points_at
from mmlvision.edges.thresholds import LEAST_NOISE
from mmlvision.edges.tolerances import SHARP, SLIGHT, TIE, WHOLE
from mmlvision.jobs import Job, batch_of, jobs_for
from mmlvision.lanes import WIDTH, filled, first_lanes, rows_from, total, where
from mmlvision.picking import load_rest, store_rest
from mmlvision.sets.algebraic import Oval
from mmlvision.sets.ellipse import perimeter

LEVER = 1.65  # pixels per radian: noise turns a normal by a little over half as much as it moves the point
CHAIN = 0.515  # pixels: how well a free-form chain predicts its next point
FLOOR = 0.265  # pixels: the least by which a shape's own points stray
PURITY = 1.2  # nats, once, for each e-fold by which an outline's variance is below that floor: specks are rougher
CLARITY = 0.532  # nats per e-fold of strength: strong edges are less often clutter
PLAIN_SLOPE = 0.012  # share of the contrast per pixel at which that is zero, or if less
PLAIN_NOISE = 8.5  # for an outline, so many times the white noise,
PLAIN_GROUND = 30.0  # and for a line so many times the grain or the slope of the light, which makes straight crests
STEEPEST = 0.3  # share of the contrast per pixel: a glint or a star is no clearer than a full step
BLOCK_TAIL = 6.0  # so many times the noise of JPEG's blocks, which is far from Gaussian. A weaker edge may be theirs;
RING_TAIL = 9.0  # so may an outline up to so many times that noise, since the bands of a vignette are long and round,
UPRIGHT_TAIL = 16.0  # and a line along a row or a column up to so many times more,
UPRIGHT = 0.5  # or half that if its ends are so many pixels off it
TILT_TAIL = 2.0  # times the slope of the light: a weaker line may be an error in that
MIMIC_POWER = 4.0  # times its clarity that a shape loses for each e-fold by which it is weaker than such mimics
SIDE = 0.819  # what each side of a stroke is worth to it: the two together must outdo either as a step
BLURRED_SIDE = 0.75  # and to a step of a coarse layer, where blur has moved it off the stroke
BLENDING = 1.1  # times as steep in a finer layer: see `blend`
BLENDED_ERROR = 2.4  # square pixels more for each point of a line that has wholly blended
CORNERS_PRICE = 0.794  # nats for the corners' number, depth and place
CORNERS_SHARE = 0.104  # and nats a tie: a lumpy outline's chance corners save about so much
CROSSED = 0.2  # and for each tie that only a solid inside shows: what crosses an outline bends its normals too
SOLID = 2.8  # nats for such a tie, if a traced one gains one; it grows with the root of that
TINY_MASS = 1e-9  # ties, for a shape that no point gains by

# Of each point's edge in the finer layers: how steep it is, and one more than the number of its chain in the finest.
FINER = np.dtype([("strength", np.float32), ("chain", np.int32)])


class Evidence(NamedTuple):
    gains: Singles  # for each pair
    weights: Singles  # for each edge point: the ties that it stands for,
    lengths: Singles  # and how much of the picture's edges that is


class Members(NamedTuple):
    """One shape's stretch of the pairs."""

    points: Indices
    errors: Mixed  # which `fit_roughness` turns into gains
    weights: Mixed


@inlined
def ties_of(layer: np.record, point: Any) -> Any:
    """Those that a point stands for, or each of sixteen. The two sides of a stroke show one shape, so each is half."""
    return point.length * (1 / (TIE * layer.smoothing)) * (1 - point.inked * 0.5)


@inlined
def look_finer(edges: Edges, finer: Records) -> None:
    """Fills in records of zeros."""
    for chain in range(len(edges.starts) - 1):
        last = edges.starts[chain + 1] - 1
        for index in range(edges.starts[chain], last + 1, 2):  # two neighbours have one parent
            one, other, parent = uint64(index), uint64(min(index + 1, last)), edges.parents[uint64(index)]
            if parent >= 0:
                own = max(edges.points[one].strength, edges.points[other].strength)
                view = finer[uint32(parent)]
                view.strength = max(max(view.strength, own), max(finer[one].strength, finer[other].strength))
                view.chain = finer[other].chain if edges.points[one].layer else chain + 1


@spread
@part
def weigh_points(edges: Edges, evidence: Evidence, finer: Records, job: Job) -> None:
    """The first job also looks at the finer layers, if there is room for what they show."""
    if len(finer) and not job.number:
        look_finer(edges, finer)
    for chain in batch_of(edges.starts, job):
        layer, stop = edges.layers[edges.points[edges.starts[chain]].layer], edges.starts[chain + 1]
        for first in range(edges.starts[chain], stop, WIDTH):
            ties = ties_of(layer, points_at(edges.points, rows_from(first, stop)))
            store_rest(evidence.weights[:stop], first, ties)
            store_rest(evidence.lengths[:stop], first, ties * (layer.smoothing * layer.scale))


@inlined
def misses(shape: np.record, oval: Oval, x: Any, y: Any, point: Any) -> tuple[Any, Any]:
    """A point errs by its place and by the turn of its normal: the squared distance, and the squared sine."""
    if shape.kind == LINE:
        off, sine = (y - oval.y) * oval.cos - (x - oval.x) * oval.sin, point.nx * oval.cos + point.ny * oval.sin
        return off * off, sine * sine
    return deviation(oval, x, y, point.nx, point.ny)


@part
def survey_members(edges: Edges, shape: np.record, members: Members) -> float:
    """Fills in the members' errors and weights, and gives the shape the mass, variance and looks of all of them.

    Returns the share of them that are a stroke's sides.
    """
    mass = squares = strength = sharpness = lightness = inked = gaps = filled(0)
    oval, closed, stroke, count = oval_of(shape), shape.kind != LINE, shape.gap != 0, len(members.points)
    side = SIDE if stroke else BLURRED_SIDE if shape.layer else 1.0  # an outline is a stroke or a step, never both
    of_side, of_step = (2 * side, SIDE if stroke else 1.0) if closed else (1.0, 1.0)
    layer = edges.layers[edges.points[members.points[0]].layer]
    for first in range(0, count, WIDTH):
        point, live = points_at(edges.points, load_rest(members.points, first)), first_lanes(count - first)
        x, y = seen_by(shape, point)
        off, turn = misses(shape, oval, x, y, point)
        error = where(live, off + LEVER**2 * turn, 0)
        weight = ties_of(layer, point) * where(point.inked > 0, of_side, of_step) * live
        store_rest(members.errors, first, error)
        store_rest(members.weights, first, weight)
        mass, squares = mass + weight, squares + weight * error
        strength, sharpness = strength + point.strength * live, sharpness + point.sharpness * live
        gaps += abs(point.gap) * live
        light = ((oval.x - point.x) * point.nx + (oval.y - point.y) * point.ny if closed else point.gap) * live
        lightness, inked = lightness + (light > 0) - (light < 0), inked + point.inked * live
    shape.mass, shape.variance, shape.strength = (
        total(mass),
        total(squares) / (2 * total(mass)),
        total(strength) / count,
    )
    shape.blur, shape.width = math.sqrt(count / total(sharpness)), total(gaps) / count
    shape.lightness = np.sign(shape.gap) if stroke else total(lightness) / count
    return total(inked) / count


@inlined
def is_exact(shape: np.record) -> bool:
    return 2 * shape.variance < SLIGHT**2


@inlined
def try_corners(points: Records, shape: np.record, members: Members) -> None:
    """Notes the nats that corners save of an outline. If they save any, its errors become those of that polygon."""
    mass = shape.mass * min(SHARP / shape.blur, 1.0)
    left = 1.0 if is_exact(shape) else find_corners(points, shape, members.points).left
    shape.corners = -mass / 2 * math.log(left) - CORNERS_PRICE - CORNERS_SHARE * mass
    shape.corners -= CROSSED * shape.filled * max(shape.extent - shape.mass, 0.0)
    if shape.corners > 0:
        shape.variance *= left
        for index in range(len(members.points)):
            members.errors[index] *= left


@inlined
def blend(points: Records, finer: Records, shape: np.record, members: Members) -> None:
    """A step is no steeper in a finer layer. A line that is has blended from finer things, such as letters."""
    blended = chain = run = longest = 0
    for index in range(len(members.points)):
        point, seen = points[uint32(members.points[index])], finer[uint32(members.points[index])]
        blended += not point.gap and (point.inked or seen.strength > BLENDING * point.strength)
        if seen.chain:
            chain, run = seen.chain, run * (seen.chain == chain) + 1
            longest = max(longest, run)
    shape.unbroken = longest / len(members.points)
    error = BLENDED_ERROR * blended / len(members.points)
    shape.variance += error / 2
    for index in range(len(members.points)):
        members.errors[index] += error


@inlined
def least_cost(shape: np.record) -> float:
    """What a tie of edge costs under a shape, before its error over twice the variance."""
    return math.log(shape.variance * max(shape.extent / shape.mass, 1.0))


@inlined
def fit_roughness(shape: np.record, members: Members, plain: float) -> None:
    """Learns a shape's roughness from the points that gain by it, and what they gain over a step of a chain."""
    floor, free_form = FLOOR**2, 1 + 2 * math.log(CHAIN) + CLARITY * math.log(min(shape.strength, STEEPEST) / plain)
    shape.variance = max(shape.variance, floor)
    limit, masses, sums, gains = 2 * shape.variance * (free_form - least_cost(shape)), filled(0), filled(0), filled(0)
    for first in range(0, len(members.points), WIDTH):
        errors, weights = load_rest(members.errors, first), load_rest(members.weights, first)
        masses, sums = masses + where(errors < limit, weights, 0), sums + where(errors < limit, weights * errors, 0)
    held, squares = total(masses) + TINY_MASS, total(sums) + TINY_MASS
    shape.mass, shape.variance = held, max(squares / (2 * held), floor)
    most, slope = free_form - least_cost(shape), 1 / (2 * shape.variance)
    untraced = max(shape.extent / held - 1, 0.0)
    more = 1 + SOLID * shape.filled**2 * untraced / math.sqrt(max(most - 1, 0.5))  # its points share that gain
    most, slope = more * most, more * slope
    for first in range(0, len(members.points), WIDTH):
        each = most - slope * load_rest(members.errors, first)
        each = where(each > 0, each * load_rest(members.weights, first), 0)
        store_rest(members.errors, first, each)
        gains += each
    gain, purity = float64(total(gains)), floor / max(squares / (2 * held), SLIGHT**2 / 2)
    pure = shape.kind != LINE and purity > 1 and gain and (shape.b > SPECK or not shape.layer)
    shape.gain = gain + PURITY * math.log(purity) if pure else gain


@inlined
def plain_strength(region: np.record, shape: np.record) -> float:
    """The strength at which a shape has no clarity. JPEG and the light make edges of their own, but only weak ones."""
    plain, mimics = PLAIN_NOISE * max(region.white, LEAST_NOISE), RING_TAIL * region.blocks
    if shape.kind == LINE:
        upright = 1 / (1 + (shape.a * shape.cos * shape.sin / UPRIGHT) ** 4)
        plain = PLAIN_GROUND * max(region.grain, region.tilt)
        mimics = max((BLOCK_TAIL + UPRIGHT_TAIL * upright) * region.blocks, TILT_TAIL * region.tilt)
    return max(min(PLAIN_SLOPE, plain), BLOCK_TAIL * region.blocks) * max(mimics / shape.strength, 1.0) ** MIMIC_POWER


@part
def weigh_shape(edges: Edges, finer: Records, shape: np.record, own: Members) -> None:
    layer, straight = edges.layers[shape.layer], shape.kind == LINE
    shape.in_view, shape.corners = shape.in_view if straight else share_in_view(layer, shape), -np.inf
    shape.unbroken = 0.0
    shape.extent = shape.in_view * (2 * shape.a if straight else perimeter(shape.a, shape.b)) / (TIE * layer.smoothing)
    solid = 2 * survey_members(edges, shape, own) < 1 and not (straight or shape.gap)
    solid &= not (is_exact(shape) and shape.mass > WHOLE * shape.extent)  # its surroundings have nothing to excuse
    shape.filled = share_filled(edges, shape) if solid else 0.0
    shape.touched = share_of(contacts_of(edges, oval_of(shape), own.points)) if solid else 0.0
    shape.hidden = min(shape.touched * shape.extent / shape.in_view, max(shape.extent - shape.mass, 0.0))
    shape.extent -= shape.hidden
    if not straight and shape.extent < SMALL_OUTLINE:
        try_corners(edges.points, shape, own)
    middle = edges.points[own.points[len(own.points) // 2]]
    shape.faint = is_faint(edges, middle)
    if straight and shape.layer and not layer.hue:
        blend(edges.points, finer, shape, own)
    fit_roughness(shape, own, plain_strength(edges.regions[middle.tile], shape))


@spread
@step
def weigh_batch(edges: Edges, proposals: Proposals, evidence: Evidence, finer: Records, job: Job) -> None:
    scratch = np.empty(len(edges.points), np.float32)
    weigh_shapes(edges, proposals, evidence, finer, scratch, batch_of(proposals.pairs.starts, job))


@part
def weigh_shapes(
    edges: Edges, proposals: Proposals, evidence: Evidence, finer: Records, scratch: Singles, some: range
) -> None:
    shapes, (starts, points) = proposals
    for index in some:
        own = slice(starts[index], starts[index + 1])
        members = Members(points[own], evidence.gains[own], scratch[: own.stop - own.start])
        weigh_shape(edges, finer, shapes[index], members)


@step
def weigh_evidence(board: Board, edges: Edges, proposals: Proposals) -> Evidence:
    (shapes, pairs), size, blending = proposals, len(edges.points), False
    for index in range(len(shapes)):
        blending |= (shapes[index].kind == LINE) & (shapes[index].layer > 0)
    evidence = Evidence(np.empty(len(pairs.points), np.float32), np.empty(size, np.float32), np.empty(size, np.float32))
    finer = np.zeros(size * blending, FINER)
    weigh_points(board, jobs_for(size, JOB_POINTS), (edges, evidence, finer))
    weigh_batch(board, jobs_for(len(pairs.points), JOB_POINTS), (edges, proposals, evidence, finer))
    return evidence
