"""An instrument lays its points in lines and sweeps, each of which is flat whatever it shows. They are no surfaces."""

from typing import Any

import numpy as np

from mmlvision.arrays import TINY, Indices, Records
from mmlvision.casts import int64, uint32, uint64
from mmlvision.compiling import part
from mmlvision.fitting.patches import FEW_POINTS, FREE, Patch, core_width, mean_radius
from mmlvision.fitting.scene import VOTES, Scene, Work, apply, one_of
from mmlvision.fitting.tree import STRAND, list_within, node_above, squared_distance
from mmlvision.sets.moments import fill_centroid, fill_scatter

LEVELS = 2  # above the leaves: a node of some 70 points reaches from one line of a scan to the next
CLOSE = 0.25  # of a neighbourhood's radius: points that keep this close to a surface follow it
FOLLOWING = 0.6  # share of the points round a surface that follow it. Round one sweep among others, under half do
RIBBON = 3.0  # times the scan's noise, which slanting surfaces understate: how widely one line's beams may scatter
LONGER = 1.5  # times its members: the points in its plane round a piece of a ribbon that goes on
THICKENING = 4.0  # times: a node that takes in a second line is thicker than one ribbon by more, and a bend by less
LINE_POINTS = 128  # a surface with more is not looked at for being one line: it may be a narrow frame


def usual_thickness(nodes: Records, levels: int) -> float:
    """That of the flat nodes so far above the leaves; 0 if they are too few for the cloud to show a scan's pattern."""
    level = nodes[max(len(nodes) >> levels + 1, 1) : max(len(nodes) >> levels, 1)]
    thickness = np.sort(level["thickness"][1.5 * level["thickness"] < CLOSE * level["size"]])
    return float(thickness[2 * len(thickness) // 5]) + TINY if 4 * len(thickness) > len(level) else 0.0


def scan_noise(nodes: Records) -> float:
    """Where a line is very dense, a small node holds just its ribbon, which is exactly flat."""
    noise, wider = usual_thickness(nodes, LEVELS), usual_thickness(nodes, LEVELS + 1)
    return wider if wider > THICKENING * noise > 0 else noise


@part
def width_squared(scene: Scene, work: Work, rows: Indices) -> float:
    """About the variance of some points across their line. Their scatter is left in the scratch."""
    fill_centroid(scene.points, rows, work.scratch[-1])
    fill_scatter(scene.points, rows, work.scratch[-1], work.scratch)
    c = work.scratch
    minors = c[0, 0] * c[1, 1] + c[0, 0] * c[2, 2] + c[1, 1] * c[2, 2] - c[1, 0] ** 2 - c[2, 0] ** 2 - c[2, 1] ** 2
    return minors / (c[0, 0] + c[1, 1] + c[2, 2])


@part
def is_strand(scene: Scene, work: Work, rows: Indices) -> bool:
    across, c = width_squared(scene, work, rows), work.scratch
    return not STRAND**2 * across > c[0, 0] + c[1, 1] + c[2, 2]


@part
def is_ribbon(scene: Scene, work: Work, patch: Patch) -> bool:
    """Whether a surface is only as wide as the beams of one line scatter, and is long or goes on past its ends.

    A pipe may be half as wide: its own bend passes for noise.
    """
    state, noise, following = patch.state, scene.scan_noise, 0
    if not state.spread < RIBBON * noise / (2 if patch.kind.bends == 1 else 1):
        return False
    if STRAND**2 * state.spread < state.size:
        return True
    size = list_within(scene.points, scene.tree.nodes, patch.centroid, 3 * state.reach, work.band)
    apply(patch.kind.offsets, scene, work.band[:size], patch.shape, work.offsets)
    for index in range(size):
        following += abs(work.offsets[0, index]) < noise
    return following > LONGER * state.mass


@part
def leads(scene: Scene, work: Work, patch: Patch, member: int, chosen: bool) -> bool:
    """Whether most points round a member follow its surface, as far out as its members are more than a strand.

    Once it was `chosen`, those that other surfaces won say nothing against it, as the cars beside a lane do not.
    """
    state, center, core = patch.state, scene.points[member], core_width(patch)
    lesser = 8 * state.mass < len(scene.points)  # no line holds more of a scan
    around = node_above(scene.tree, member, LEVELS)["size"]
    radius = min(1.5 * around, STRAND * state.spread)  # from afar, a strip or a pipe is a strand too
    width = max(CLOSE * radius, core)
    tube = patch.kind.bends == 1 and STRAND * state.spread > mean_radius(patch)  # no line curls round its own way
    while radius < 4 * state.size and lesser:
        size = list_within(scene.points, scene.tree.nodes, center, radius, work.band)
        held, following, others = int64(0), 0, 0
        apply(patch.kind.offsets, scene, work.band[:size], patch.shape, work.offsets)
        for index in range(size):
            others += chosen and abs(work.offsets[0, index]) >= width and scene.owners[work.band[index]] != FREE
            work.band[uint64(held)], distance = work.band[index], abs(work.offsets[0, index])
            held, following = held + (distance < core), following + (distance < width)
        if held > FEW_POINTS and (tube or not is_strand(scene, work, work.band[:held])):
            return following > FOLLOWING * (size - others)
        radius, width = 2 * radius, core
    return radius < 4 * state.size


@part
def is_bent_line(scene: Scene, work: Work, patch: Patch, members: Indices) -> bool:
    """Whether a few members form one winding line: round most of them, the nearest third are far narrower than all."""
    votes, squares = 0, work.offsets[0]
    for vote in range(VOTES):
        center = scene.points[one_of(members, vote, VOTES)]
        for index in range(len(members)):
            squares[index] = squared_distance(scene.points, uint32(members[index]), center)
        square, size = (2 * patch.state.size) ** 2, len(members)
        while 3 * size > len(members) and square > 0:
            square, size = square / 2, int64(0)
            for index in range(len(members)):
                work.band[uint64(size)] = members[index]
                size += squares[index] < square
        widest = min(patch.state.spread**2, square / 3) / (2 * STRAND**2)
        narrow = size > 3 and width_squared(scene, work, work.band[:size]) < widest
        votes += 1 if narrow else -1
        if abs(votes) >= VOTES - vote:
            break
    return votes > 0


@part
def is_pattern(scene: Scene, work: Work, patch: Patch, members: Indices, chosen: bool) -> bool:
    """Whether a surface in a scan is a line or a sweep of it."""
    if is_ribbon(scene, work, patch):
        return True
    if scene.scan_noise and len(members) < LINE_POINTS and is_bent_line(scene, work, patch, members):
        return True
    votes = 0
    for vote in range(VOTES if scene.scan_noise else 0):
        member = one_of(members, vote, VOTES)
        votes += 1 if leads(scene, work, patch, member, chosen and len(members) >= LINE_POINTS) else -1
        if abs(votes) >= VOTES - vote:
            break
    return votes < 0


@part
def note_sweep(work: Work, patch: Patch) -> None:
    tally: Any = work.tally[0]
    if tally.sweeps < len(work.sweeps) and not patch.kind.bends:
        sweep: Any = work.sweeps[tally.sweeps]
        sweep.sigma, sweep.spread, sweep.mass = patch.state.sigma, patch.state.spread, patch.state.mass
        tally.sweeps += 1
        for column in range(len(sweep.plane)):
            sweep.plane[column] = patch.shape[column]
