"""Proposes the elbow between two pipes whose axes meet. It touches both, so only its size is unknown."""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import TINY, Flags, Floats
from mmlvision.fitting.decide import RIM
from mmlvision.fitting.patches import FEW_POINTS, FREE
from mmlvision.fitting.revising.joins import FAR, TILTS
from mmlvision.fitting.revising.pieces import CYLINDER, TORUS, Fitter, Piece, owners_of, rows_where, some
from mmlvision.fitting.scene import BINS, SIMILAR
from mmlvision.fitting.surfaces import MEMBERS


class Corner(NamedTuple):
    """Where the axes of two pipes meet."""

    point: Floats
    ways: Floats  # (2, 3): the unit vectors from it along the pipes
    radius: float  # of the pipes

    @property
    def tangent(self) -> float:
        """That of half the angle by which the run turns."""
        return float(np.linalg.norm(self.ways.sum(0)) / np.linalg.norm(self.ways[0] - self.ways[1]))

    def sides(self, points: Floats) -> Floats:
        """Each point's pipe, were they mitred."""
        return ((points - self.point) @ self.ways.T).argmax(1)

    def parts(self, points: Floats, legs: Floats) -> tuple[Floats, Floats]:
        """For elbows that end at some `legs` from the corner: how far past an end each point lies, and its offset."""
        inward, along = self.ways.sum(0), self.ways[0] - self.ways[1]
        frame = np.array([inward, along, np.cross(inward, along)])
        x, y, z = frame / np.linalg.norm(frame, axis=1, keepdims=True) @ (points - self.point).T
        y, cos, legs = abs(y), 1 / math.hypot(1, self.tangent), legs[:, None]
        beyond, major = (x * self.tangent + y) * cos - legs, legs / self.tangent
        out = np.where(beyond > 0, (y * self.tangent - x) * cos, np.sqrt((x - major / cos) ** 2 + y * y) - major)
        return beyond, np.sqrt(out * out + z * z) - self.radius


def corner_of(points: Floats, pipes: list[Piece]) -> Corner:
    origins, ways = np.array([pipe.shape[:3] for pipe in pipes]), np.array([pipe.shape[3:6] for pipe in pipes])
    reaches = np.linalg.lstsq(ways.T * [1, -1], origins[1] - origins[0], rcond=None)[0]
    point = (origins + reaches[:, None] * ways).mean(0)
    sides = [(points[some(pipe.rows)].mean(0) - point) @ pipe.shape[3:6] for pipe in pipes]
    return Corner(point, ways * np.copysign(1, sides)[:, None], float(pipes[0].shape[6] + pipes[1].shape[6]) / 2)


def meeting(fitter: Fitter, pieces: list[Piece]) -> list[list[int]]:
    """The pairs of like pipes whose axes meet beyond an end of each, and no farther from it than they are long."""
    rows = [row for row, piece in enumerate(pieces) if fitter.families[piece.kind] == CYLINDER]
    if len(rows) < 2:
        return []
    points, pipes = fitter.scene.points, [pieces[row] for row in rows]
    shapes, pairs = np.array([pipe.shape for pipe in pipes]), []
    ways, radii = shapes[:, 3:6], shapes[:, 6]
    ends = np.array([np.sort((points[some(pipe.rows)] - pipe.shape[:3]) @ pipe.shape[3:6])[[0, -1]] for pipe in pipes])
    middles, halves = shapes[:, :3] + ends.mean(1, keepdims=True) * ways, np.diff(ends)[:, 0] / 2
    for one in range(1, len(pipes)):
        apart, cos = middles[:one] - middles[one], ways[:one] @ ways[one]
        mine, theirs = apart @ ways[one], np.einsum("ij,ij->i", apart, ways[:one])
        mine, theirs = np.array([mine - cos * theirs, cos * mine - theirs]) / (abs(1 - cos * cos) + TINY**0.25)
        misses = np.linalg.norm(apart + theirs[:, None] * ways[:one] - mine[:, None] * ways[one], axis=1)
        gaps = np.array([abs(mine) - halves[one], abs(theirs) - halves[:one]])
        near = (gaps.min(0) > -2 * radii[one]) & (gaps.max(0) < halves[:one] + halves[one])
        slack = min((1 - SIMILAR) * radii[one], RIM * fitter.noise(pipes[one]))
        near &= (1 - cos * cos > TILTS[0] ** 2) & (misses + abs(radii[:one] - radii[one]) < slack)
        pairs += [[rows[other], rows[one]] for other in np.flatnonzero(near)]
    return pairs


def best_leg(corner: Corner, points: Floats, longest: float, sigma: float) -> float:
    """How far from the corner the elbow ends that fits some points best."""
    low, high = corner.radius * corner.tangent, longest
    for _ in range(2):
        legs = np.geomspace(low, high, BINS // 4)
        best = int(np.minimum(corner.parts(points, legs)[1] ** 2, (FAR * sigma) ** 2).sum(1).argmin())
        low, high = legs[max(best - 1, 0)], legs[min(best + 1, len(legs) - 1)]
    return float(legs[best])


def with_elbow(fitter: Fitter, pipes: list[Piece], open_to: Flags) -> list[Piece]:
    """Two pipes and their elbow, which share the pipes' points and those that are flagged. None if it has too few."""
    points, sigma, corner = fitter.scene.points, fitter.noise(pipes[0]), corner_of(fitter.scene.points, pipes)
    gaps = [((points[some(pipes[side].rows)] - corner.point) @ corner.ways[side]).min() for side in range(2)]
    longest, rays = 2 * max(*gaps, 0) + 4 * corner.radius, points - corner.point
    near = np.einsum("ij,ij->i", rays, rays) < (longest + corner.radius) ** 2
    rows, far = rows_where(near & open_to), [pipe.rows[~near[pipe.rows]] for pipe in pipes]
    for _ in range(2):  # the pipes were drawn toward the elbow
        corner = corner_of(points, pipes)
        leg = best_leg(corner, points[some(rows)], longest, sigma)
        (beyond,), (offsets,) = corner.parts(points[rows], np.array([leg]))
        sides = np.where(beyond > 0, corner.sides(points[rows]), 2)
        sides[~(abs(offsets) < MEMBERS * sigma)] = FREE
        owns = [np.sort(np.append(far[side], rows[sides == side])) for side in range(2)]
        pipes = [fitter.fitted(pipe, pipe.kind, own) for pipe, own in zip(pipes, owns, strict=True)]
        if not all(pipe.exists for pipe in pipes):
            return []
    elbow = fitter.fitted(pipes[0], fitter.families.index(TORUS), rows[sides == 2])
    return [*pipes, elbow] if elbow.exists else []


def with_elbows(fitter: Fitter, pieces: list[Piece]) -> list[Piece]:
    """An elbow takes the place of the smaller pieces that lose most of their points to it and its pipes."""
    points, pieces = fitter.scene.points, sorted(pieces, key=lambda piece: -len(piece.rows))  # a short pipe may be one

    for ends in meeting(fitter, pieces) if TORUS in fitter.families else ():
        owners, sizes = owners_of(pieces, len(points)), np.array([len(piece.rows) for piece in pieces] + [0])
        pipes = [pieces[end] for end in ends]
        if not (sizes[ends].all() and (new := with_elbow(fitter, pipes, (sizes < sizes[ends].sum())[owners]))):
            continue
        lost = np.bincount(owners[np.concatenate([piece.rows for piece in new])] + 1, minlength=len(sizes))[1:]
        gone = np.setdiff1d(np.flatnonzero(2 * lost > sizes[:-1]), ends).tolist()
        new = [piece._replace(rows=piece.rows[np.isin(owners[piece.rows], [FREE, *ends, *gone])]) for piece in new]
        old = pipes + [pieces[index] for index in gone]
        if min(len(piece.rows) for piece in new) > FEW_POINTS and fitter.saving(old, new) > 0:
            for index in gone:
                pieces[index] = pieces[index]._replace(rows=pieces[index].rows[:0])
            pieces[ends[0]], pieces[ends[1]] = new[:2]
            pieces.append(new[2])
    return [piece for piece in pieces if len(piece.rows)]
