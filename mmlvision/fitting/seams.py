"""Parts a surface where the instrument looked and saw something else.

A gap alone parts nothing, since it may be a shadow. A seam is a straight gap in which points lie off the surface.
"""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.casts import uint64
from mmlvision.compiling import inlined, lean, part
from mmlvision.fitting.cloud import POOL, draw_pool, rows_of
from mmlvision.fitting.patches import CORE
from mmlvision.fitting.scene import BINS, clear
from mmlvision.storing import stored

SEAM_NATS = 16.0  # the price of a seam. A gap that lacks so many members saves as much
SEAM_TRIALS = 6000  # lines through two points that are off the surface, at most
DEPTH = 25.0  # a point that is more sigmas off a face, or a fiftieth of its size, lies in no seam of it
CROSSING = 0.9  # the cosine of 25 degrees
Cutting = tuple[int, int, Floats]  # a row of `Cuts`
Places = tuple[Floats, Floats]


@stored
class Cuts(NamedTuple):
    """Each in turn gives a new group the points of an old one that lie between two parallel planes."""

    groups: Indices
    targets: Indices
    planes: Floats  # the normal, then the lower level and the upper

    def apply(self, points: Floats, groups: Indices) -> None:
        """Changes each point's group."""
        for group, new, plane in zip(*self, strict=True):
            rows = np.flatnonzero(groups == group)
            levels = rows_of(points, rows) @ plane[:-2]
            groups[rows[(plane[-2] < levels) & (levels <= plane[-1])]] = new


class Band(NamedTuple):
    """A new group, of the points of some old ones that lie between two planes."""

    source: int  # the greatest of those
    groups: list[int]
    plane: Floats  # the normal, and the levels on either side


class Cut(NamedTuple):
    """A straight line among the places on a plane: those with `x * u + y * v > level` lie beyond it."""

    x: float
    y: float
    level: float


@inlined
def across(places: Places, point: int, cut: Cut) -> float:
    return places[0][point] * cut.x + places[1][point] * cut.y - cut.level


@part
def is_clear(on: Places, cut: Cut, width: float) -> bool:
    """Whether at most one member lies in a strip along a line, and enough on either side for a seam to pay."""
    inside = beyond = 0
    for first in range(0, len(on[0]), BINS):
        for point in range(uint64(first), uint64(min(first + BINS, len(on[0])))):
            aside = across(on, point, cut)
            inside, beyond = inside + (abs(aside) < width / 2), beyond + (aside > 0)
        if inside > 1:
            return False
    return SEAM_NATS < beyond < len(on[0]) - SEAM_NATS


@part
def seam_evidence(sums: Floats, on: Places, off: Places, cut: Cut, least_width: float) -> float:
    """The members that the gap along a line lacks, where it has some on both banks and other points in between.

    It pays for its length by the members on its banks, so a few strays do not make a seam of a long shadow.
    """
    low, high, first, last = -np.inf, np.inf, np.inf, -np.inf
    for point in range(len(on[0])):
        aside, along = across(on, point, cut), on[0][point] * cut.y - on[1][point] * cut.x
        low = max(low, aside if aside < -least_width / 2 else low)
        high = min(high, aside if aside > least_width / 2 else high)
        first, last = min(first, along), max(last, along)
    stretches = sums.shape[1]
    clear(sums)
    for places, members in ((on, True), (off, False)):
        for point in range(len(places[0])):
            strip = (across(places, point, cut) - low) / (high - low) + 1  # 0 and 2 are the banks
            along = (places[0][point] * cut.y - places[1][point] * cut.x - first) / (last - first)
            if 0 <= strip < 3 and 0 <= along < 1 and members != (1 < strip < 2):
                sums[(0 if strip < 1.5 else 2) if members else 1, int(along * stretches)] += 1
    evidence = 0.0
    for step in range(stretches):
        evidence += min(sums[0, step], sums[2, step], 2 * sums[1, step]) - (sums[0, step] + sums[2, step]) / SEAM_NATS
    return evidence


@lean
def best_cut(sums: Floats, on: Places, off: Places, least_width: float) -> Cut:
    """The seam that saves most, or zeros."""
    best, seam, count, gaps = SEAM_NATS, Cut(0.0, 0.0, 0.0), len(off[0]), 0
    trials = min(SEAM_TRIALS, count + count * count // (4 * BINS)) if 2 * count > SEAM_NATS else 0
    for trial in range(trials):
        first, x, y = int(count * (trial * math.e % 1)), np.inf, np.inf
        for pick in range(
            1 + trial % 2 * (trial % (BINS // 2))
        ):  # the nearest of a few is likelier to lie on the same seam
            other = int(count * ((trial * BINS + pick) * math.pi % 1))
            dx, dy = off[1][first] - off[1][other], off[0][other] - off[0][first]
            x, y = (dx, dy) if 0 < dx * dx + dy * dy < x * x + y * y else (x, y)
        norm = math.sqrt(x * x + y * y)
        cut = Cut(x / norm, y / norm, (x * off[0][first] + y * off[1][first]) / norm)
        clear = norm < np.inf and is_clear(on, cut, least_width)
        evidence = seam_evidence(sums, on, off, cut, least_width) if clear else 0.0
        gaps += clear
        if evidence > best:
            best, seam = evidence, cut
        if gaps > SEAM_NATS:  # more lines through the same gaps would tell nothing new
            break
    return seam


@lean
def list_near(points: Floats, plane: Floats, depth: float, rows: Indices) -> int:
    count, (x, y, z) = 0, (plane[3], plane[4], plane[5])
    level = plane[0] * x + plane[1] * y + plane[2] * z
    for point in range(uint64(len(points))):
        rows[uint64(count)] = point
        count += abs(points[point, 0] * x + points[point, 1] * y + points[point, 2] * z - level) < depth
    return count


def find_seam(own: Floats, others: Floats) -> Floats | None:
    """The plane in space that stands on the best seam of a face, from its points and others near its plane."""
    middle = own.mean(0)
    axes = np.linalg.eigh((own - middle).T @ (own - middle))[1]
    on, off = axes.T @ (own - middle).T, axes.T @ (others - middle).T
    low, high, sigma = on[1:].min(1), on[1:].max(1), 1.5 * np.sqrt(abs(on[0])).mean() ** 2
    rim = 2 * (high - low) / BINS  # every neighbouring face is off it along its border
    inside = (low + rim < off[1:].T).all(1) & (high - rim > off[1:].T).all(1) & (abs(off[0]) > (1 + CORE) * sigma)
    if 2 * np.count_nonzero(inside) <= SEAM_NATS:
        return None
    on, off = on[1:].compress(abs(on[0]) < CORE * sigma, 1), off[1:].compress(inside, 1)
    cut = best_cut(np.empty((3, BINS // 8)), tuple(on), tuple(off), math.sqrt((high - low).prod() / (on.shape[1] + 1)))
    normal = axes[:, 1:] @ cut[:2]
    return np.append(normal, [cut.level + normal @ middle, np.inf]) if normal.any() else None


def part_faces(points: Floats, groups: Indices, faces: dict[int, tuple[Floats, float]], first: int) -> list[Cutting]:
    """Cuts planes along their seams, again and again. A face is a group's row and depth. New ones count from `first`.

    A seam is narrow, so this looks at more points than the pool has.
    """
    if not faces:
        return []
    rows = draw_pool(len(points), 4 * POOL)
    drawn, groups, cuts = np.ascontiguousarray(rows_of(points, rows), np.float64), groups[rows], list[Cutting]()
    listed = np.empty(len(rows) + 1, np.int64)
    normals, sizes = np.zeros((first + 1, 3)), np.bincount(groups + 1, minlength=first + 1)
    normals[list(faces)] = [shape[3:] for shape, _ in faces.values()]
    for face, (shape, depth) in faces.items():
        loose = (abs(normals @ shape[3:]) > CROSSING) | ~normals.any(1)  # what stands on a face casts shadows on it
        if 2 * (sizes[0] + sizes[1:] @ loose[:-1] - sizes[face + 1]) <= SEAM_NATS:  # no seam could pay
            continue
        near = listed[: list_near(drawn, shape, depth, listed)]
        near = near[:: len(near) // (4 * SEAM_TRIALS) + 1]
        places, owners, waiting = drawn.take(near, 0), groups[near], [face]
        others = places[loose[owners]]
        while waiting:
            own = owners == waiting[-1]
            plane = find_seam(places[own], others) if np.count_nonzero(own) > 2 * SEAM_NATS else None
            if plane is None:
                waiting.pop()
                continue
            cuts.append((waiting[-1], first + len(cuts), plane))
            waiting.append(first + len(cuts) - 1)
            owners[own & (places @ plane[:3] > plane[3])] = waiting[-1]
    return cuts
