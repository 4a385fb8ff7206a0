"""Proposes the short faces of a turned part.

About the axis of a pipe, its ends, shoulders and chamfers are straight stretches of one profile. There they stand out,
however narrow they are beside their neighbours.
"""

import math
from typing import NamedTuple

import numpy as np

from mmlvision.arrays import Flags, Floats, Indices
from mmlvision.fitting.patches import FREE
from mmlvision.fitting.revising.joins import FAR, TILTS
from mmlvision.fitting.revising.pieces import CONE, CYLINDER, PLANE, Fitter, Piece, owners_of, rows_where, some
from mmlvision.fitting.revising.profiles import FEWEST, line_through, straight_stretches
from mmlvision.fitting.scene import BINS, SIMILAR
from mmlvision.fitting.surfaces import MEMBERS
from mmlvision.results.surfaces import frames_about


class Part(NamedTuple):
    """The scene about the axis of one piece."""

    pipe: Piece  # a cylinder or a cone
    sigma: float
    near: Indices  # the points beside the pipe and its ends


def profile_of(points: Floats, pipe: Piece) -> Floats:
    """(n, 2): each point's distance from a pipe's axis, and its place along it."""
    frame = frames_about(pipe.shape[None, 3:6])[0]
    u, v, along = frame @ points.T - frame @ pipe.shape[:3, None]
    return np.array([np.sqrt(u * u + v * v), along]).T


def part_about(fitter: Fitter, piece: Piece) -> Part | None:
    """None unless a piece has a straight axis. A narrow zone of a sphere may be a short bore, and takes that one's."""
    pipe = fitter.fitted(piece, fitter.families.index(CYLINDER), piece.rows) if fitter.is_belt(piece) else piece
    if not (pipe.exists and fitter.families[pipe.kind] in (CYLINDER, CONE)):
        return None
    points, radius = fitter.scene.points, pipe.shape[6]
    own, (out, along) = profile_of(points[some(pipe.rows)], pipe)[:, 1], profile_of(points, pipe).T
    near = (out < 2 * radius) & (along > own.min() - radius) & (along < own.max() + radius)
    return Part(pipe, fitter.scatter(pipe), rows_where(near))


def is_coaxial(fitter: Fitter, piece: Piece, part: Part) -> bool:
    """Whether most points of a piece stay on its shape when they are turned about a part's axis, by a radian."""
    origin, axis = part.pipe.shape[:3], part.pipe.shape[3:6]
    rays = fitter.scene.points[some(piece.rows, BINS)] - origin
    along = np.outer(rays @ axis, axis)
    turned = origin + along + math.cos(1) * (rays - along) + math.sin(1) * np.cross(axis, rays)
    return bool(np.median(abs(fitter.surface(piece).evaluate("offsets", turned)[0])) < FAR * part.sigma)


def face_of(fitter: Fitter, part: Part, rows: Indices) -> Piece:
    """The simplest shape for a straight stretch of a profile. A narrow ring suggests no axis, so the part's serves."""
    (radius, height), ((_, outward), (_, along)) = line_through(profile_of(fitter.scene.points[rows], part.pipe))
    start = part.pipe._replace(shape=part.pipe.shape.copy(), rows=rows)
    start.shape[:3] += height * start.shape[3:6]
    start.shape[6] = radius
    start.shape[7:8] = math.atan2(outward * math.copysign(1, along), abs(along))  # rows end before it without cones
    turned = [fitter.refitted(start._replace(kind=kind)) for kind in fitter.kinds_named(CYLINDER, CONE)]
    return fitter.cheapest([fitter.fitted(start, fitter.families.index(PLANE), rows), *turned])


def faces_among(fitter: Fitter, part: Part, rows: Indices, sure: Flags) -> tuple[list[Piece], Floats]:
    """The faces that the sure ones of some points lie on, and each point's square under each."""
    places = profile_of(fitter.scene.points.take(rows, 0), part.pipe)
    faces = [face_of(fitter, part, rows[on]) for on in straight_stretches(places, sure, part.sigma)]
    return faces, np.reshape([fitter.squares(face, rows) for face in faces], (-1, len(rows)))


def straightened(fitter: Fitter, pieces: list[Piece], part: Part, doubted: int, others: list[int]) -> list[Piece]:
    """Puts faces in the place of a piece, or among the FREE points, if that shortens the description.

    The faces are sought where the `others` are clearly not. Without their rims, the piece may be simpler, or nothing.
    """
    owners, old = owners_of(pieces, len(fitter.scene.points)), [pieces[doubted]] * (doubted != FREE)
    rows = np.concatenate([part.near[np.isin(owners[part.near], [FREE, *others])], *(piece.rows for piece in old)])
    squares, most = np.array([fitter.squares(pieces[index], rows) for index in others]), (FAR * part.sigma) ** 2
    sigmas = np.array([max(fitter.scatter(pieces[index]), part.sigma) for index in others])
    sure, held = (squares > (FAR * sigmas[:, None]) ** 2).all(0), owners[rows] == doubted
    faces, own = faces_among(fitter, part, rows, sure) if sure.sum() > FEWEST else ([], squares[:0])
    if [face.kind for face in faces] == [piece.kind for piece in old]:
        return pieces
    before = np.where(held, np.fmin(fitter.squares(fitter.refitted(old[0]), rows), most), most) if old else most
    if faces:  # the least of two squares is below either, so both sides may take the others'
        before = np.fmin(before, squares.min(0))
    squares = np.vstack([squares, own])
    gain = (before - np.fmin.reduce(squares, initial=most))[sure | held if old else sure].sum() / (2 * part.sigma**2)
    if not gain > sum(map(fitter.price, faces)) - sum(map(fitter.price, old)):
        return pieces
    names = np.array([*others, *range(len(pieces), len(pieces) + len(faces))])
    nearest = np.where(squares.min(0) < (MEMBERS * part.sigma) ** 2, names[squares.argmin(0)], FREE)
    moved = (nearest >= len(pieces)) | held
    owners[rows[moved]], pieces = nearest[moved], [*pieces, *faces]
    for index in [*names, *[doubted] * len(old)]:
        pieces[index] = pieces[index]._replace(rows=rows_where(owners == index))
    return pieces


def is_straight(fitter: Fitter, piece: Piece, pipe: Piece) -> bool:
    """Whether a coaxial piece is as simple as can be. A tilted cylinder may stand in for a shoulder."""
    cylinder = fitter.families[piece.kind] == CYLINDER
    tilt = math.sqrt(abs(1 - (piece.shape[3:6] @ pipe.shape[3:6]) ** 2))
    return piece is pipe or not piece.kind or (cylinder and tilt < TILTS[0])


def with_faces(fitter: Fitter, pieces: list[Piece]) -> list[Piece]:
    """About each pipe, doubts the curved pieces of its axis, the lesser ones beside it, and the free points."""
    pieces, done = sorted(pieces, key=lambda piece: -len(piece.rows)), set[int]()
    for first in range(len(pieces)):
        if not (len(pieces[first].rows) and (part := part_about(fitter, pieces[first]))):
            continue
        counts = np.bincount(owners_of(pieces, len(fitter.scene.points))[part.near] + 1)[1:]
        beside = np.flatnonzero(counts).tolist()
        coaxial = [index for index in beside if index == first or is_coaxial(fitter, pieces[index], part)]
        lesser = [index for index in beside if index > first and counts[index] > SIMILAR * len(pieces[index].rows)]
        doubts = {index for index in coaxial if not is_straight(fitter, pieces[index], part.pipe)} - done
        for doubted in [*sorted(doubts | {*lesser} - {*coaxial}, reverse=True), FREE]:
            others, count = [index for index in coaxial if index != doubted], len(pieces)
            pieces = straightened(fitter, pieces, part, doubted, others) if others else pieces
            coaxial = [index for index in [*coaxial, *range(count, len(pieces))] if len(pieces[index].rows)]
        done |= {*coaxial}
    return [piece for piece in pieces if len(piece.rows)]
