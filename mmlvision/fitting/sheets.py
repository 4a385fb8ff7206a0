"""The clutter round a curve in space may be a surface. Any strip of a wall stands out from the volume round it."""

import math

from mmlvision.arrays import Floats, Indices
from mmlvision.casts import int64, uint32, uint64
from mmlvision.compiling import part
from mmlvision.fitting.bands import rung_top, volume
from mmlvision.fitting.patches import CORE, FEW_POINTS, Patch, core_width
from mmlvision.fitting.scene import VOTES, Scene, Work, apply, one_of, typical_distance
from mmlvision.fitting.tree import list_within, node_above, squared_distance
from mmlvision.sets.moments import fill_centroid, fill_scatter, least_axis

SHEET = 0.1  # share of the variance in a ball that is off its plane: a crease has 0.085, and a volume about 0.2


@part
def sheet_nats(counts: Floats, last: int, codimension: int) -> float:
    """What the points on the rungs out to the `last` save if they spread in one direction, and not in all.

    The first rung holds the curve's own tail.
    """
    widest, nats = rung_top(last - 1), 0.0
    for step in range(2, last + 1):
        inner, outer = rung_top(step - 2), rung_top(step - 1)
        full = volume(outer, codimension) - volume(inner, codimension)
        full /= volume(widest, codimension) - volume(CORE, codimension)
        nats += counts[step] * math.log((outer - inner) / (widest - CORE) / full)
    return nats


@part
def list_beside(scene: Scene, work: Work, patch: Patch, member: int) -> int:
    """Fills the band with the two dozen or so points that are nearest to a member, and off its curve."""
    center, radius, size = scene.points[member], node_above(scene.tree, member, 0)["size"], int64(0)
    while size < 2 * FEW_POINTS and 0 < radius < 2 * patch.state.reach:
        listed, size = list_within(scene.points, scene.tree.nodes, center, radius, work.band), int64(0)
        apply(patch.kind.offsets, scene, work.band[:listed], patch.shape, work.offsets)
        for index in range(listed):
            work.band[uint64(size)] = work.band[index]
            size += work.offsets[0, index] > core_width(patch)
        radius *= math.sqrt(2)
    return size


@part
def is_flat_about(scene: Scene, work: Work, rows: Indices, member: int) -> bool:
    """Whether some points form a surface through a member, which may bend as a ball does."""
    scatter, middle, normal, heights = work.scratch, work.scratch[-1], work.scratch[-2, :3], work.offsets[0]
    fill_centroid(scene.points, rows, middle)
    fill_scatter(scene.points, rows, middle, scatter)
    variance = scatter[0, 0] + scatter[1, 1] + scatter[2, 2]
    least_axis(scatter, normal)
    bend = weight = 0.0
    for index in range(len(rows)):
        heights[index] = 0.0
        for column in range(3):
            heights[index] += (scene.points[rows[index], column] - scene.points[member, column]) * normal[column]
        square = squared_distance(scene.points, uint32(rows[index]), scene.points[member]) - heights[index] ** 2
        work.places[0, index], bend, weight = square, bend + square * heights[index], weight + square * square
    for index in range(len(rows)):
        heights[index] -= bend / weight * work.places[0, index]
    return typical_distance(heights[: len(rows)]) ** 2 < SHEET * variance


@part
def stands_free(scene: Scene, work: Work, patch: Patch) -> bool:
    """Whether no surface is seen round two thirds of a curve. Few points in the flanks cannot show that by counts."""
    flat, mass = 0, int(patch.state.mass)
    for vote in range(VOTES if scene.points.shape[1] == 3 else 0):
        member = one_of(work.members[:mass], vote, VOTES)
        size = list_beside(scene, work, patch, member)
        flat += size >= FEW_POINTS and is_flat_about(scene, work, work.band[:size], member)
        if 3 * flat >= VOTES:
            return False
    return True
