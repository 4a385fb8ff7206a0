"""Gives each shape the number that it had in the frames before."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mmlvision.arrays import Bytes, Floats, Indices
from mmlvision.compiling import kernel, part
from mmlvision.results.shapes import Shapes

PATIENCE = 10  # frames for which a shape may be hidden: a blink lasts about as long
LEAP = 2.5  # sizes by which a shape may miss the place foretold, beside twice its speed, as when it bounces
FIRST_LEAP = 2.0  # times as far, while its speed is unknown
DRIFT = 0.5  # sizes more, and its speed once more, for each frame in which it was hidden
LEAST_SIZE = 6.0  # pixels: a speck may move as far as a shape of this size
LINE_SIZE = 0.15  # of a segment's length: its size
SIZE_CHANGE, TURN = 0.15, 0.15  # the usual change of a size's logarithm, and of a direction in radians,
MOST_CHANGES = 4.0  # and how many of them make another shape
SPEED_MEMORY = 0.4  # share of its earlier speed that a track keeps
FLIPPED = 3.0  # nats for turning from dark to light, as the two sides of a bar would
FAMILIES = {"line": 0, "circle": 1, "ellipse": 1, "quadrilateral": 2}  # an ellipse that grows rounder becomes a circle
SEEN = np.dtype(
    [
        ("family", int),
        *((name, float) for name in ("x", "y", "size")),
        *((name, float) for name in ("along_x", "along_y")),  # a segment's half; 0 for the others
        ("sign", float),  # of its contrast
        ("turning", bool),  # whether that changes with the segment's direction
        ("id", int),
        *((name, float) for name in ("speed_x", "speed_y", "doubt")),  # per frame; and its usual miss
        *((name, int) for name in ("sightings", "hidden")),
    ]
)


def sightings_of(shapes: Shapes) -> np.ndarray:
    """From a result in pixels."""
    seen, rows = np.zeros(len(shapes), SEEN), shapes.parameters
    seen["family"], (seen["x"], seen["y"]) = FAMILIES[shapes.kind], shapes.centers.T
    seen["sign"] = np.sign(np.asarray(shapes.contrasts))
    if shapes.kind == "line":
        seen["along_x"], seen["along_y"] = halves = (rows[:, 2:] - rows[:, :2]).T / 2
        seen["size"], seen["turning"] = 2 * LINE_SIZE * np.hypot(*halves), np.asarray(shapes.widths) == 0
    else:
        seen["size"] = np.sqrt(getattr(shapes, "areas") / np.pi)  # noqa: B009
    return seen


@part
def reach_of(track: Any, reach: float) -> float:
    if reach:
        return reach * (1 + track.hidden)
    leap = (LEAP * (FIRST_LEAP if track.sightings < 2 else 1.0) + DRIFT * track.hidden) * max(track.size, LEAST_SIZE)
    return leap + math.hypot(track.speed_x, track.speed_y) * (2 + track.hidden)


@part
def pairing_cost(track: Any, shape: Any, reach: float) -> float:
    """Nats for taking a shape as a track's; infinite if it is not. Misses have long tails, as motions do."""
    x, y, change = shape.x - track.x, shape.y - track.y, math.log(shape.size / track.size) / SIZE_CHANGE
    sign, half, turn = track.sign * shape.sign, math.hypot(track.along_x, track.along_y), 0.0
    if half:  # ends come and go, so a segment may slide along itself and change its length
        dx, dy, other = track.along_x / half, track.along_y / half, math.hypot(shape.along_x, shape.along_y)
        x, y, change = max(abs(x * dx + y * dy) - abs(half - other), 0.0) / 2, y * dx - x * dy, change / 4
        turn = (shape.along_y * dx - shape.along_x * dy) / other / TURN
        sign *= shape.along_x * dx + shape.along_y * dy if track.turning else 1.0
    if x * x + y * y > reach * reach or max(abs(change), abs(turn)) > MOST_CHANGES or shape.family != track.family:
        return np.inf
    doubt = (reach / 4 if track.sightings < 2 else track.doubt + 1) * (1 + track.hidden)
    nats = 2 * math.log(doubt) + 2 * math.log1p((x * x + y * y) / doubt**2)
    return nats + (change**2 + turn**2) / 2 + FLIPPED * (sign < 0)


@kernel
def pairings(
    tracks: np.ndarray, seen: np.ndarray, by_x: Indices, reach: float, room: int
) -> tuple[Indices, Floats, int]:
    """As many pairs of a track and a shape as there is room for, their costs, and the number of all."""
    pairs, costs, count = np.empty((room + 1, 2), np.int64), np.empty(room + 1), 0
    for row in range(len(tracks)):
        track, low, high = tracks[row], 0, len(seen)
        own = reach_of(track, reach)
        window = 2 * own + 2 * math.hypot(track.along_x, track.along_y) if track.family == 0 else own
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if seen[by_x[middle]].x < track.x - window else (low, middle)
        while low < len(seen) and seen[by_x[low]].x <= track.x + window:
            if abs(seen[by_x[low]].y - track.y) <= window:
                slot = min(count, room)
                pairs[slot, 0], pairs[slot, 1], costs[slot] = row, by_x[low], pairing_cost(track, seen[by_x[low]], own)
                count += costs[slot] < np.inf
            low += 1
    return pairs, costs, count


@kernel
def pass_on(tracks: np.ndarray, seen: np.ndarray, pairs: Indices, order: Indices, count: int) -> int:
    """The cheapest pairs first: each shape takes over its track, or starts one. Returns the number of ids given out."""
    for track in tracks:
        track.hidden += 1
    for pair in order:
        track, shape = tracks[pairs[pair, 0]], seen[pairs[pair, 1]]
        if track.hidden and not shape.sightings:
            x, y, learned = shape.x - track.x, shape.y - track.y, 1.0 if track.sightings < 2 else 1 - SPEED_MEMORY
            shape.speed_x = track.speed_x + learned * x / track.hidden
            shape.speed_y = track.speed_y + learned * y / track.hidden
            shape.doubt = track.doubt + (1 - SPEED_MEMORY) * (math.hypot(x, y) / track.hidden - track.doubt)
            shape.id, shape.sightings, track.hidden = track.id, track.sightings + 1, 0
    for shape in seen:
        if not shape.sightings:
            shape.id, shape.sightings, count = count, 1, count + 1
    return count


@kernel
def going_on(tracks: np.ndarray, seen: np.ndarray, patience: int, height: int, width: int) -> np.ndarray:
    """The tracks for the next frame, each at the place foretold. One that has left the picture unseen ends."""
    kept, count = np.empty(len(tracks) + len(seen), SEEN), 0
    for row in range(len(kept)):
        kept[count] = seen[row] if row < len(seen) else tracks[row - len(seen)]
        track = kept[count]
        inside = -track.size < track.x < width + track.size and -track.size < track.y < height + track.size
        track.x, track.y = track.x + track.speed_x, track.y + track.speed_y
        count += row < len(seen) or (0 < track.hidden <= patience and inside)
    return kept[:count]


@functools.partial(kernel, nogil=False)
def advance(known: Bytes, new: Bytes, count: int, limits: tuple[float, int, int, int]) -> tuple[Bytes, Indices, int]:
    """One frame's work in one call, on bytes: the GIL is slow to get back, and records are slow to pass."""
    tracks, seen, (reach, patience, height, width) = known.view(SEEN), new.view(SEEN), limits
    by_x = np.argsort(seen["x"].copy())
    pairs, costs, room = pairings(tracks, seen, by_x, reach, 8 * len(seen))
    if room > len(costs) - 1:
        pairs, costs, room = pairings(tracks, seen, by_x, reach, room)
    count = pass_on(tracks, seen, pairs, np.argsort(costs[:room].copy()), count)
    return going_on(tracks, seen, patience, height, width).view(np.uint8), seen["id"].copy(), count


class Tracker:
    """Follows the shapes of one sequence of frames. It holds only the tracks that are alive."""

    def __init__(self, reach: float | None = None, patience: int = PATIENCE, count: int = 0) -> None:
        self.reach, self.patience, self.count, self.tracks = float(reach or 0), int(patience), count, np.empty(0, SEEN)

    def follow(self, seen: np.ndarray, image_shape: tuple[int, int]) -> Indices:
        """The ids of the next frame's shapes."""
        known, limits = self.tracks.view(np.uint8), (self.reach, self.patience, *image_shape)
        known, ids, self.count = advance(known, seen.view(np.uint8), self.count, limits)
        self.tracks = known.view(SEEN)
        return ids


def sightings_in(parts: Sequence[Shapes]) -> np.ndarray:
    seen = [sightings_of(shapes) for shapes in parts if len(shapes)]
    return seen[0] if len(seen) == 1 else np.concatenate([np.empty(0, SEEN), *seen])
