"""What scans of real faces have and ideal planes lack: seams between coplanar faces, rounded rims and scan lines.

A gap alone parts nothing, since it may be a shadow. A seam is a straight gap in which the surface is seen to leave
the plane.
"""

import math

import numpy as np

from mmlvision.arrays import Flags, Floats
from mmlvision.compiling import kernel, part
from mmlvision.fitting.candidates import candidates
from mmlvision.fitting.counting import Patches, compete, reordered
from mmlvision.fitting.search import regrow
from mmlvision.fitting.seeds import draw
from mmlvision.fitting.workspace import FREE, Scene
from mmlvision.learning.model import Rule
from mmlvision.sets.circle import TINY
from mmlvision.sets.pairs import Pairs
from mmlvision.sets.patch import HYPERPLANE, LOG_AREA, MASS, RIM, SIGMA, axis_start

SEAM_DEPTH = 5.0  # a seam's points lie up to this many times as far from the plane as its candidates
ON, OFF = 1.5, 3.0  # sigmas: nearer members are surely on the plane, and farther points surely off it
SEAM_TRIALS = 600  # lines through two points that are off the plane
NEAREST_OF = 8  # at most: the second is the nearest of up to so many
BANK = 16  # points that a gap would hold at the density on either side: chance leaves it empty once in 10^7 times
STRAYS = 1  # members that may lie in it all the same
FILLED = 0.25  # points off the plane that it must hold, per member that it lacks
FACE = 4 * BANK  # the fewest members on either side
SCAN_NOISE, SCAN_MASS = 0.003, 0.005  # a scan line has less than these shares of the usual noise and of all points
RIM_STEPS = 3  # of growth, from the width of a rim


@part
def count_between(places: Floats, line: tuple[float, float, float], low: float, high: float) -> int:
    count = 0
    for point in range(places.shape[1]):
        across = places[0, point] * line[0] + places[1, point] * line[1] - line[2]
        count += (low < across) & (across < high)
    return count


@part
def seam_evidence(own: Floats, off: Floats, line: tuple[float, float, float], least_width: float) -> int:
    """How many points off the plane lie in the gap along a line, if it is a seam."""
    if count_between(own, line, -least_width / 2, least_width / 2) > STRAYS:
        return 0
    if not FACE <= count_between(own, line, 0.0, np.inf) <= own.shape[1] - FACE:
        return 0
    low, high = -np.inf, np.inf
    for point in range(own.shape[1]):
        across = own[0, point] * line[0] + own[1, point] * line[1] - line[2]
        if abs(across) >= least_width / 2:
            low, high = (max(low, across), high) if across < 0 else (low, min(high, across))
    banks = count_between(own, line, 2 * low - high, low), count_between(own, line, high, 2 * high - low)
    filling = count_between(off, line, low, high)
    return filling if min(banks) >= BANK and filling >= max(FILLED * max(banks), BANK / 2) else 0


@part
def distance(places: Floats, first: int, second: int) -> float:
    return abs(places[0, first] - places[0, second]) + abs(places[1, first] - places[1, second])


@kernel
def find_seam(own: Floats, off: Floats, least_width: float) -> tuple[float, float, float]:
    """The best seam's unit normal and offset, or zeros. `own` and `off` are places on the plane, (2, n)."""
    state, best, seam = np.zeros(1, np.uint64), 0, (0.0, 0.0, 0.0)
    for trial in range(min(SEAM_TRIALS, off.shape[1])):
        first, second = draw(state, off.shape[1]), draw(state, off.shape[1])
        for _ in range(trial % NEAREST_OF):  # a near point is likelier to lie on the same seam
            other = draw(state, off.shape[1])
            if distance(off, first, other) < distance(off, first, second):
                second = other
        x, y = off[1, first] - off[1, second], off[0, second] - off[0, first]
        norm = math.sqrt(x * x + y * y) + TINY
        line = (x / norm, y / norm, (x * off[0, first] + y * off[1, first]) / norm)
        evidence = seam_evidence(own, off, line, least_width)
        if evidence > best:
            best, seam = evidence, line
    return seam


def faces(places: Floats, within: Flags, own: Flags, off: Flags, least_width: float) -> list[Flags]:
    """Cuts the points `within` a face along seams, again and again. `places` is (2, n), and the flags are per point."""
    on_face, off_face = places.compress(own & within, 1), places.compress(off & within, 1)
    if on_face.shape[1] < 2 * FACE or off_face.shape[1] < BANK / 2:
        return [within]
    x, y, offset = find_seam(on_face, off_face, least_width)
    if not (x or y):
        return [within]
    side = x * places[0] + y * places[1] > offset
    return [face for half in (side, ~side) for face in faces(places, within & half, own, off, least_width)]


def parted(scene: Scene, patches: Patches) -> Patches:
    """The planes, with a copy for each further face that seams cut off."""
    rows, owners, deep = list(patches.rows), patches.owners.copy(), patches.rows.copy()
    deep[:, SIGMA] *= SEAM_DEPTH
    near = Pairs(*candidates(scene._replace(normals=scene.normals[:0]), deep)[:2])
    for index, (row, span) in enumerate(zip(patches.rows, near.spans(), strict=True)):
        nearby = near.points[span]
        points = scene.points.take(nearby, 0)
        distances = abs(points @ row[3:6] - row[:3] @ row[3:6]) / row[SIGMA]
        held = patches.owners.take(nearby) == index
        own = held & (distances < ON)
        places = row[axis_start(3, 0) : axis_start(3, 2)].reshape(2, 3) @ points.T
        count = max(int(own.sum()), 1)
        least_width = math.exp(row[LOG_AREA] / 2) * max(BANK / 2 / count, count**-0.5)  # wider than a scan's rows
        pieces = faces(places, np.ones(len(nearby), bool), own, distances > OFF, least_width)
        for piece, face in enumerate(pieces if len(pieces) > 1 else []):
            owners[nearby[face & (held | (patches.owners.take(nearby) == FREE))]] = len(rows) if piece else index
            rows += [row] * (piece > 0)
    return Patches(np.array(rows), owners, patches.savings)


def without_scan_lines(patches: Patches) -> Patches:
    """Each row of a depth frame lies exactly in a plane through the camera, whatever it shows."""
    rows = patches.rows
    usual = np.average(rows[:, SIGMA], weights=rows[:, MASS] + 1)
    kept = np.flatnonzero((rows[:, SIGMA] > SCAN_NOISE * usual) | (rows[:, MASS] > SCAN_MASS * rows[:, MASS].sum()))
    return patches if len(kept) == len(rows) else Patches(*reordered(rows, patches.owners, kept), patches.savings[kept])


def finish_faces(scene: Scene, weights: Floats, patches: Patches, rule: Rule) -> Patches:
    """Parts planes in space along their seams, and widens the noise of those with rims to take them in."""
    if scene.kind != HYPERPLANE or len(scene.columns) != 3 or not len(patches.rows):
        return patches
    patches = without_scan_lines(patches)
    rows, owners, _ = parted(scene, patches)
    if len(rows) == len(patches.rows) and not rows[:, RIM].any():
        return patches
    if not scene.noise:
        rows[:, SIGMA] = np.maximum(rows[:, SIGMA], rows[:, RIM])
    rows, owners, savings = compete(scene, weights, regrow(scene, rows, owners, RIM_STEPS, -np.inf), rule)
    kept = np.flatnonzero(savings > 0)
    return Patches(*reordered(rows, owners, kept), savings[kept])
