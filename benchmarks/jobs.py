"""What the measuring jobs cost beside plain detection, and how often their errors hold the truth."""

import collections
import itertools
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import mmlvision as mv
from benchmarks.measuring import fastest, peak_memory, table
from benchmarks.scenes import Canvas, apart, random_polygon

IMAGES = Path(__file__).parents[1] / "images"
SIZE = (4000, 3000)
FRAMES = 300
SCENES = 30
GUESSES = 300
TURN = 0.03  # seconds for which a job repeats: a short one takes several calls to warm the caches again


def plates(rng):
    """Twelve megapixels with a hundred holes: on a plain ground, where detection is fastest, and on a photograph."""
    circles = np.column_stack(
        [np.indices((10, 10)).reshape(2, -1).T * [400, 300] + [200, 150], rng.integers(20, 60, 100)]
    )
    photograph = cv2.resize(cv2.imread(str(IMAGES / "coffee.png"), cv2.IMREAD_GRAYSCALE), SIZE) // 2 + 110
    for name, ground in {"plain": np.full(SIZE[::-1], 180, np.uint8), "photograph": photograph}.items():
        for x, y, radius in circles.tolist():
            cv2.circle(ground, (x, y), radius, 50, -1, cv2.LINE_AA)
        noise = 3 * rng.standard_normal(ground.shape, np.float32)
        yield name, (cv2.GaussianBlur(ground, (0, 0), 1) + noise).astype(np.uint8), circles


def ratio(job, ours, against, theirs, target):
    """The two take turns, so that a slow spell of the machine meets both. The turn with the median ratio counts."""
    tries = [max(3, round(TURN / fastest(run, 2)[1])) for run in (ours, theirs)]
    laps = 1e3 * np.array([[fastest(ours, tries[0])[1], fastest(theirs, tries[1])[1]] for _ in range(7)])
    own, other = laps[np.argsort(laps[:, 0] / laps[:, 1])[len(laps) // 2]]
    return {"job": job, "ms": own, "against": against, "its ms": other, "ratio": own / other, "target": target}


def places(rng):
    rows = []
    for name, image, circles in plates(rng):
        whole, guesses = partial(mv.detect_circles, image), circles + rng.uniform(-1.2, 1.2, circles.shape)
        measure, crop = partial(mv.measure_circles, image, guesses), image[50:250, 100:300].copy()
        assert not measure().absent.any()
        rows.append(ratio(f"100 guesses, {name}", measure, "detect_circles", whole, "0.1"))
        region = partial(whole, roi=(100, 50, 200, 200))
        rows.append(ratio(f"roi of 200 px, {name}", region, "that crop", partial(mv.detect_circles, crop), "2"))
        for side in 2, 4:
            mask = np.zeros(image.shape, np.uint8)
            box = (SIZE[0] / 2, SIZE[1] / 2), (SIZE[0] / side, SIZE[1] / side), 0
            masked = partial(whole, mask=cv2.ellipse(mask, box, 1, -1) > 0)
            rows.append(ratio(f"mask in 1/{side**2} of it, {name}", masked, "no mask", whole, f"about {side**-2:.2g}"))
    table("Where to look, on 12 megapixels", rows)


def drain(results):
    collections.deque(results, 0)


def videos(rng):
    rows = []
    for count, size in (1, (320, 240)), (20, (640, 480)):
        starts, speeds, frames = rng.uniform(0.2, 0.8, (count, 2)) * size, rng.uniform(-2, 2, (count, 2)), []
        for time in range(30):
            frame = np.full(size[::-1], 200, np.uint8)
            for x, y in (starts + speeds * time).astype(int).tolist():
                cv2.circle(frame, (x, y), 14, 50, -1, cv2.LINE_AA)
            frames.append((cv2.GaussianBlur(frame, (0, 0), 1) + rng.normal(0, 3, frame.shape)).astype(np.uint8))

        def played(call, length=FRAMES, frames=frames):
            drain(call(itertools.islice(itertools.cycle(frames + frames[::-1]), length), kind="circles"))

        job = f"{FRAMES} frames of {size[0]} x {size[1]}, {count} moving"
        row = ratio(job, partial(played, mv.track), "detect_many", partial(played, mv.detect_many), "1.15")
        short, long = (peak_memory(partial(played, mv.track, length)) for length in (FRAMES // 3, 3 * FRAMES))
        rows.append(row | {"memory, 9 times as long": long / short})
    table("`track`", rows)


def pages():
    page = cv2.resize(cv2.imread(str(IMAGES / "page.png"), cv2.IMREAD_GRAYSCALE), (2000, 2300))
    desk = cv2.copyMakeBorder(page, 350, 350, 1000, 1000, cv2.BORDER_CONSTANT, value=60)
    board = np.full(SIZE[::-1], 220, np.uint8)
    for row, column in np.ndindex(39, 52):
        cv2.circle(board, (80 + 75 * column, 70 + 75 * row), 15, 30, -1, cv2.LINE_AA)
    lines, dots = partial(mv.detect_lines, desk), partial(mv.detect_circles, board)
    rows = [
        ratio("detect_quadrilaterals", partial(mv.detect_quadrilaterals, desk), "detect_lines", lines, ""),
        ratio("skew", lines().skew, "detect_lines", lines, ""),
        ratio("grid of 2,028 dots", dots().grid, "detect_circles", dots, ""),
    ]
    table("Pages and boards, on 12 megapixels", rows)


def misses_in_scene(rng):
    """For each job, what it is off by and its standard errors."""
    canvas, shapes = Canvas(125), apart(rng, 12, (20, 48))
    shapes[4:8, 3] *= rng.uniform(0.5, 0.85, 4)
    levels, tiles = 125 + rng.choice([-1, 1], 12) * rng.uniform(30, 100, 12), []
    for shape, level in zip(shapes[:8], levels, strict=False):
        canvas.ellipse(shape, level)
    for shape, level in zip(shapes[8:], levels[8:], strict=True):
        while len(corners := random_polygon(rng, shape, 4)) < 4:
            pass
        canvas.polygon(corners, level)
        tiles.append(corners)
    image, corners = canvas.photograph(rng, (0.5, 2), (1, 8)), np.vstack(tiles)
    circles = mv.measure_circles(image, shapes[:4, :3] + rng.uniform(-1.2, 1.2, (4, 3)))
    yield "measure_circles: centre and radius", np.asarray(circles) - shapes[:4, :3], circles.errors
    ellipses = mv.measure_ellipses(image, shapes[4:8] + rng.uniform(-1, 1, (4, 5)) * [1.2, 1.2, 1.2, 1.2, 0.02])
    yield "measure_ellipses: centre and axes", (np.asarray(ellipses) - shapes[4:8])[:, :4], ellipses.errors[:, :4]
    steps = np.vstack([np.roll(tile, -1, 0) - tile for tile in tiles])
    lines = mv.measure_lines(image, np.c_[corners + steps / 8, corners + 7 * steps / 8] + rng.uniform(-2, 2, (16, 4)))
    normals = steps[:, ::-1] * [1, -1] / np.hypot(*steps.T)[:, None]
    yield "measure_lines: position", ((lines.centers - corners) * normals).sum(1), lines.position_errors
    found = mv.detect_quadrilaterals(image)
    misses = found.corners.reshape(-1, 1, 2) - corners
    nearest = misses[np.arange(len(misses)), np.linalg.norm(misses, axis=2).argmin(1)]
    yield "detect_quadrilaterals: corners", nearest, found.corner_errors.reshape(-1, 2)


def errors(rng):
    jobs, rows = collections.defaultdict(list), []
    for job, misses, doubts in itertools.chain(*(misses_in_scene(rng) for _ in range(SCENES))):
        jobs[job].append(np.column_stack([abs(misses).ravel(), doubts.ravel()]))
    for job, parts in jobs.items():
        misses, doubts = np.vstack(parts).T
        row = {"job": job, "values": len(misses), "median miss, px": np.nanmedian(misses)}
        rows.append(row | {"within two errors, %": 100 * np.mean(misses < 2 * doubts)})
    table("Standard errors, with blur of 0.5 to 2 px and noise of 1 to 8 levels (target: 90 to 99 %)", rows)


def hard_guess(rng, job):
    """A picture, and the circle in it."""
    x, y, radius, turn = *(60 + rng.random(2)), rng.uniform(25, 45), rng.uniform(0, 2 * np.pi)
    canvas = Canvas(60, 120, 120)

    def distance(u, v):
        places = (u - x + 1j * (v - y)) * np.exp(1j * turn)
        if job == "a fillet of 60 degrees":
            return abs(places) * np.cos(np.maximum(abs(np.angle(places)) - np.pi / 6, 0)) - radius
        return np.minimum(abs(places) - radius, places.real - radius * np.cos(np.pi / 6))

    if job == "a disc of half the noise":
        canvas.ellipse(np.array([x, y, radius, radius, 0]), 65)
        return canvas.photograph(rng, (0.5, 2), (10, 10)), [x, y, radius]
    canvas.paint(distance, np.eye(2) * 120, 180)
    return canvas.photograph(rng, (0.5, 2), (1, 10)), [x, y, radius]


def hard_guesses(rng):
    rows = []
    for job in "a fillet of 60 degrees", "a bump of 60 degrees", "a disc of half the noise":
        misses = []
        for image, true in (hard_guess(rng, job) for _ in range(GUESSES)):
            found = mv.measure_circles(image, [true + rng.uniform(-1.5, 1.5, 3)])
            misses.append([abs(found.radii[0] - true[2]), found.radius_errors[0]])
        misses, doubts = np.array(misses)[~np.isnan(misses).any(1)].T
        row = {"guess": job, "present, %": 100 * len(misses) / GUESSES, "median miss, px": np.median(misses)}
        rows.append(row | {"within two errors, %": 100 * np.mean(misses < 2 * doubts)})
    present = []
    for size in range(1, 9):
        blotches = cv2.GaussianBlur(rng.normal(0, 50 * size, (1000, 1000)), (0, 0), size)
        starts, steps = (
            rng.uniform(220, 780, (GUESSES, 2)),
            20 * 10 ** rng.random(GUESSES) * 1j ** rng.uniform(0, 4, GUESSES),
        )
        lines = np.c_[starts, starts + np.c_[steps.real, steps.imag]]
        present.append(~mv.measure_lines(rng.normal(blotches, 2), lines).absent)
    rows.append(
        dict.fromkeys(rows[0], "")
        | {"guess": "a line among blotches, with no edge", "present, %": 100 * np.mean(present)}
    )
    table("Hard guesses: radii of 25 to 45 px, and lines of 20 to 200", rows)


def run(data: Path | None) -> None:
    rng = np.random.default_rng(0)
    places(rng)
    videos(rng)
    pages()
    errors(rng)
    hard_guesses(rng)


if __name__ == "__main__":
    run(None)
