"""Finds the straight stretches of a turned part's profile: its points' distances from its axis, and places along it."""

import numpy as np

from mmlvision.arrays import TINY, Flags, Floats
from mmlvision.fitting.extent import CONTRAST
from mmlvision.fitting.patches import FEW_POINTS
from mmlvision.fitting.scene import BINS
from mmlvision.fitting.surfaces import MEMBERS

FEWEST = 2 * FEW_POINTS  # points that show a face
FACES = 3  # that are sought at once: a torus can round off a face and both its neighbours


def dense_run(places: Floats) -> tuple[float, float]:
    """The ends of the stretch that some places fill, without the strays on its continuation."""
    gaps = np.diff(places := np.sort(places))
    scores = np.append(0, (CONTRAST**2 * np.median(gaps) - gaps).cumsum())
    last = int((scores - np.minimum.accumulate(scores)).argmax())
    return places[scores[: last + 1].argmin()], places[last]


def line_through(places: Floats) -> tuple[Floats, Floats]:
    """The centroid, and as columns the directions across the best line and along it."""
    rays = places - (origin := places.mean(0))
    return origin, np.linalg.eigh(rays.T @ rays)[1]


def best_trial(places: Floats, sigma: float) -> tuple[Floats, Floats]:
    """Tries lines through two places, and since one fixes a plane or a cylinder, those through one."""
    probes = places[:: len(places) // (4 * BINS) + 1]
    origins = np.tile(probes[:: len(probes) // BINS + 1], (3, 1, 1))
    normals = (np.roll(origins, len(origins[0]) // 3, 1) - origins)[..., ::-1] * [1, -1]
    normals[1:] = np.eye(2)[:, None]
    origins, normals = origins.reshape(-1, 2), normals.reshape(-1, 2)
    normals /= np.hypot(*normals.T)[:, None] + TINY
    misses = abs(normals @ probes.T - (normals * origins).sum(1, keepdims=True))
    best = np.minimum(misses, MEMBERS * sigma).sum(1).argmin()
    return origins[best], np.array([normals[best], normals[best, ::-1] * [-1, 1]]).T


def best_stretch(places: Floats, usable: Flags, sigma: float) -> Flags:
    """Which usable places lie on the segment that holds most of them. None do unless it stands out from its flanks."""
    (origin, frame), nothing = best_trial(places[usable], sigma), np.zeros(len(places), bool)
    for _ in range(2):
        off, along = ((places - origin) @ frame).T
        if np.count_nonzero(on := usable & (abs(off) < MEMBERS * sigma)) <= FEWEST:
            return nothing
        low, high = dense_run(along[on])
        on &= (between := (low <= along) & (along <= high))
        origin, frame = line_through(places[on])
    flanks = np.count_nonzero(between & (abs(abs(off) - 1.5 * MEMBERS * sigma) < MEMBERS * sigma / 2))
    return on if on.sum() > max(FEWEST, CONTRAST * flanks) else nothing


def straight_stretches(places: Floats, usable: Flags, sigma: float) -> list[Flags]:
    """Which of the usable places lie on each of a few segments."""
    stretches, left = list[Flags](), usable.copy()
    while len(stretches) < FACES and left.sum() > FEWEST and (on := best_stretch(places, left, sigma)).any():
        stretches.append(on)
        left &= ~on
    return stretches
