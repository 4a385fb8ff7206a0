"""Makes the generated sample pictures and the figures of the README and the manual: `python -m images.generate`."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

import mmlvision as mv
from benchmarks.scenes import FINE, Canvas
from images.figures import save_all

FOLDER = Path(__file__).parent
INK = 35  # grey level
PAGE_TILT = 2.35  # degrees, clockwise as shown
DIAL_READING = 6.37  # bar, on a scale from 0 to 10 over 270 degrees
PART_SCALE = 10.7  # pixels per millimetre
PART_TILT = 4.0  # degrees
# x, y and diameter in millimetres, from the plate's middle. The third is too wide, and the fourth is out of place.
PART_HOLES = [(0, 0, 16), (-22, -12, 5), (22, -12, 5.12), (22.2, 12.1, 5), (-22, 12, 5)]
STRIP_HEIGHT = 400  # pixels
STRIP_GAP = 8  # pixels
NOTES = """Bench notes

Lamp on at nine, warm after ten minutes.
Lens cleaned, aperture set to f/8.
Gauge disc: 10.000 mm.

Plates 14 to 20 measured twice.
Plate 17 goes back to the shop.
Air line steady at six bar.

Order more lens tissue."""


def direction(degrees: float) -> np.ndarray:
    return np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])


def circle(center: np.ndarray, radius: float) -> np.ndarray:
    return np.array([*center, radius, radius, 0])


def write(canvas: Canvas, text: str, place: np.ndarray, size: int, anchor: str) -> None:
    cover = Image.new("L", canvas.fine.shape[::-1])
    ImageDraw.Draw(cover).text(tuple(place * FINE), text, 255, ImageFont.load_default(size * FINE), anchor)
    canvas.fine += np.asarray(cover) / np.float32(255) * (INK - canvas.fine)


def page(rng: np.random.Generator) -> np.ndarray:
    """A ruled page with a margin and some text, laid askew on a scanner."""
    canvas, rows = Canvas(225, 520, 600), range(70, 560, 32)
    for y in rows:
        canvas.stroke(np.array([30.0, y, 490, y]), 1.3, 120)
    canvas.stroke(np.array([80.0, 30, 80, 570]), 1.3, 120)
    for y, text in zip(rows, NOTES.splitlines(), strict=False):
        write(canvas, text, np.array([90, y - 6]), 19, "ls")
    size = canvas.fine.shape[::-1]
    turn = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), -PAGE_TILT, 1)
    canvas.fine = cv2.warpAffine(canvas.fine, turn, size, borderMode=cv2.BORDER_REPLICATE)
    return canvas.photograph(rng, (0.6, 0.6), (2, 2))


def dial(rng: np.random.Generator) -> np.ndarray:
    """A pressure gauge with ticks, digits and a needle."""
    canvas, center = Canvas(130, 480, 440), np.array([243.4, 217.7])
    canvas.ellipse(circle(center, 200), 55)
    canvas.ellipse(circle(center, 186), 225)
    for tick in range(51):
        outward, major = direction(135 + 270 * tick / 50), tick % 5 == 0
        ends = center + np.outer([152 if major else 165, 176], outward)
        canvas.stroke(ends, 2.5 if major else 1.2, INK)
        if major:
            write(canvas, str(tick // 5), center + 132 * outward, 24, "mm")
    write(canvas, "bar", center + 90 * direction(90), 22, "mm")
    canvas.stroke(center + np.outer([-35, 146], direction(135 + 27 * DIAL_READING)), 2.5, INK)
    canvas.ellipse(circle(center, 11), INK)
    return canvas.photograph(rng, (0.7, 0.7), (2, 2))


def part(rng: np.random.Generator) -> np.ndarray:
    """A plate of 60 by 40 mm with five holes, and a gauge disc of 10 mm, against a backlight."""
    canvas, middle = Canvas(215, 880, 520), np.array([365.3, 261.6])
    frame = PART_SCALE * np.array([direction(PART_TILT), direction(PART_TILT + 90)])
    canvas.polygon(middle + np.array([(-30, -20), (30, -20), (30, 20), (-30, 20)]) @ frame, INK)
    for *place, diameter in PART_HOLES:
        canvas.ellipse(circle(middle + place @ frame, PART_SCALE * diameter / 2), 215)
    canvas.ellipse(circle(np.array([790.2, 130.5]), PART_SCALE * 5), INK)
    return canvas.photograph(rng, (0.9, 0.9), (2, 2))


def strip() -> np.ndarray:
    """Circles, lines and ellipses on the three photographs, each found with no option set."""
    jobs = {"coins.png": mv.detect_circles, "rocket.jpg": mv.detect_lines, "coffee.png": mv.detect_ellipses}
    panels = []
    for name, detector in jobs.items():
        picture = mv.read_image(FOLDER / name)
        factor = STRIP_HEIGHT / len(picture)
        overlay = mv.draw(picture, detector(picture), thickness=1 if detector is mv.detect_lines else 2)
        panels.append(cv2.resize(overlay, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA))
        panels.append(np.full((STRIP_HEIGHT, STRIP_GAP, 3), 255, np.uint8))
    return np.hstack(panels[:-1])


def main() -> None:
    for scene in page, dial, part:
        Image.fromarray(scene(np.random.default_rng(0))).save(FOLDER / f"{scene.__name__}.png", optimize=True)
    Image.fromarray(strip()).save(FOLDER / "readme.png", optimize=True)
    save_all()


if __name__ == "__main__":
    main()
