"""What the detectors cost on large, small, deep and awkward pictures, and in a new process."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import mmlvision as mv
from benchmarks import scenes
from benchmarks.measuring import fastest, peak_memory, table

IMAGES = Path(__file__).parents[1] / "images"
DETECTORS = {"lines": mv.detect_lines, "circles": mv.detect_circles, "ellipses": mv.detect_ellipses, "all": mv.detect}
PIXELS = (64**2, 50_000, 500_000, 5_000_000, 50_000_000)
SIDE = 1200  # of the awkward pictures, in pixels
SQUARE = 20  # a checkerboard's, in pixels
DOTS, DOT_RADIUS = 100, 3.5  # per row and column; pixels
SPIRAL_PITCH = 16  # pixels between turns
PATIENCE = 10.0  # seconds: a longer job is timed once, since hiccups matter little to it


def timed(detect, image):
    """The result, and milliseconds."""
    detect(image[:256, :256].copy())  # compiles for its format
    found, seconds = fastest(partial(detect, image), 1)
    if seconds < PATIENCE:
        seconds = min(seconds, fastest(partial(detect, image), 2)[1])
    return found, 1e3 * seconds


def bytes_per_pixel(detect, image):
    return peak_memory(partial(detect, image)) / (image.shape[0] * image.shape[1])


def photograph(name):
    return mv.read_image(IMAGES / name)


def grey(image):
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def through_lens(image, noise=2):
    soft = cv2.GaussianBlur(np.float32(image), (0, 0), 0.8)
    soft += noise * np.random.default_rng(0).standard_normal(soft.shape, np.float32)
    return np.uint8(soft.round().clip(0, 255))


def mosaic(image, pixels):
    """A square of mirrored copies, so that the detail grows with the pixels."""
    side = round(pixels**0.5)
    return np.pad(image[:side, :side], [(0, max(side - size, 0)) for size in image.shape], "symmetric")


def enlarged(image, pixels):
    """The same view through a finer sensor, so that the outlines grow and their number does not."""
    scale = (pixels / image.size) ** 0.5
    method = cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA
    return through_lens(cv2.resize(image, None, fx=scale, fy=scale, interpolation=method))


def tinted(image):
    """A colour scene whose channels have noise of their own."""
    return through_lens(image[..., None] * np.float32([1, 0.8, 0.6]))


def texture(side):
    grain = cv2.GaussianBlur(np.random.default_rng(1).normal(size=(side, side)), (0, 0), 2)
    return through_lens(128 + 40 * grain / grain.std())


def checkerboard(side):
    y, x = np.indices((side, side)) // SQUARE
    return through_lens(50 + 150 * ((x + y) % 2))


def dots(side):
    pitch = SIDE / DOTS
    y, x = np.indices((side, side)) % pitch - pitch / 2 + 0.3
    return through_lens(50 + 150 * np.clip(np.hypot(x, y) - DOT_RADIUS + 0.5, 0, 1))


def spiral(side):
    y, x = np.indices((side, side)) - side / 2
    radius = np.hypot(x, y)
    across = (radius - SPIRAL_PITCH * np.arctan2(y, x) / (2 * np.pi)) % SPIRAL_PITCH - SPIRAL_PITCH / 2
    return through_lens(200 - 150 * np.clip(2 - abs(across), 0, 1) * (radius < 0.48 * side))


def everyday():
    """Colour photographs and sparse scenes."""
    pictures = {name: photograph(name) for name in ("coffee.png", "rocket.jpg")}
    return pictures | {
        make.__name__: tinted(make(np.random.default_rng(0))[0]) for make in (scenes.discs, scenes.polygons)
    }


def by_size():
    rows = []
    for name, make, image, sizes in (
        ("coffee, tiled", mosaic, grey(photograph("coffee.png")), PIXELS),
        ("24 coins, enlarged", enlarged, photograph("coins.png"), PIXELS[1:]),
    ):
        before = None
        for pixels in sizes:
            picture = make(image, pixels)
            found, ms = timed(mv.detect, picture)
            memory = bytes_per_pixel(mv.detect, picture)
            now = np.array([ms / picture.size, memory])
            growth = ["", ""] if before is None else 10 * now / before
            row = {"picture": name, "pixels": f"{picture.size:,}", "lines": len(found.lines)}
            row |= {"round shapes": len(found.circles) + len(found.ellipses), "ms": ms}
            rows.append(row | {"bytes a pixel": memory, "time growth": growth[0], "memory growth": growth[1]})
            before = now
    table("`detect` by size (targets: under 30 bytes a pixel; growth of at most 12 for ten times the pixels)", rows)


def by_format(pictures):
    rows = []
    for name, colour in pictures.items():
        plain = grey(colour)
        formats = {"colour": colour, "16-bit": plain * np.uint16(257), "float64": plain / 255}
        for kind in ("lines", "circles"):
            detect = DETECTORS[kind]
            found, base = timed(detect, plain)
            row, counts = {"picture": name, "kind": kind, "grey, ms": base}, [len(found)]
            for label, image in formats.items():
                found, ms = timed(detect, image)
                row[f"{label} / grey"] = ms / base
                counts.append(len(found))
            row["shapes in each"] = ", ".join(map(str, counts))
            row["bytes a pixel"] = ", ".join(f"{bytes_per_pixel(detect, x):.0f}" for x in (plain, *formats.values()))
            rows.append(row)
    table("Pixel formats (target: colour at most 1.6 times grey)", rows)


def by_content(pictures):
    awkward = {
        "dense texture": texture,
        f"checkerboard of {(SIDE // SQUARE) ** 2:,} squares": checkerboard,
        f"{DOTS**2:,} tiny circles": dots,
        "one spiral": spiral,
    }
    rows = []
    for name, image in pictures.items():
        rows.append({"picture": name} | every_detector(grey(image)) | {"time growth": ""})
    for name, make in awkward.items():
        image, small = make(SIDE), make(round(SIDE / 10**0.5))
        growth = timed(mv.detect, image)[1] / timed(mv.detect, small)[1]
        rows.append({"picture": name} | every_detector(image) | {"time growth": growth})
    table(f"Content: ms (shapes found); the last four are {SIDE} px square (target: all / ellipses at most 1.2)", rows)


def every_detector(image):
    runs = {kind: timed(detect, image) for kind, detect in DETECTORS.items()}
    row = {kind: f"{ms:,.1f} ({len(found):,})" for kind, (found, ms) in runs.items()}
    ratio = runs["all"][1] / runs["ellipses"][1]
    return row | {"all / ellipses": ratio, "bytes a pixel": bytes_per_pixel(mv.detect, image)}


def new_process():
    """`detect` needs every kernel that the other detectors do."""
    script = f"import mmlvision as mv; mv.detect({str(IMAGES / 'coins.png')!r})"
    with tempfile.TemporaryDirectory() as cache:
        start = partial(
            subprocess.check_call, [sys.executable, "-c", script], env=os.environ | {"NUMBA_CACHE_DIR": cache}
        )
        rows = [
            {"process": "first, which compiles", "s": fastest(start, 1)[1], "target, s": 20},
            {"process": "later", "s": fastest(start)[1], "target, s": 1},
        ]
    table("A new process imports, reads coins.png and runs `detect`", rows)


def run(data: Path | None) -> None:
    pictures = everyday()
    for image in pictures.values():
        mv.detect(image)  # loads the kernels
    by_format(pictures)
    by_content(pictures)
    by_size()
    new_process()
