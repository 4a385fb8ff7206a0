"""How found shapes are compared with the truth. Rows are laid out as in `scenes`."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.scenes import TURN, outline

MIN_IOU = 0.8  # the rule of the circle and ellipse papers
MAX_ANGLE = np.radians(15)  # these three are the segment rule of the ELSED paper
MAX_OFFSET = 2 * np.sqrt(2)  # pixels
MIN_OVERLAP = 0.1  # of the two segments' joint length


@dataclass
class Tally:
    """Matched, found and true amounts: counts for round shapes, lengths for segments."""

    rims_only: bool = False  # the labels leave out what lies inside a shape, so finding it is no error
    matched: float = 0
    found: float = 0
    true: float = 0
    shapes: int = 0
    errors: list[float] = field(default_factory=list)

    @property
    def f(self):
        return 2 * self.matched / (self.found + self.true)

    @property
    def px(self):
        """The median, over the matches, of the largest distance from the true outline."""
        return float(np.median(self.errors)) if self.errors else np.nan

    def add(self, kind, found, true):
        self.shapes += len(found)
        (self.add_segments if kind == "lines" else self.add_round)(found, true)

    def add_round(self, found, true):
        iou = np.zeros((len(found), len(true)))
        apart = np.linalg.norm(found[:, None, :2] - true[:, :2], axis=2)
        for i, j in np.argwhere(apart < 0.5 * true[:, 2]):
            iou[i, j] = ellipse_iou(found[i], true[j])
        inside = (apart + found[:, None, 2] < true[:, 2]).any(1)
        counted = ~(inside & self.rims_only)
        for i, j in pairs(np.where(iou >= MIN_IOU, iou, 0)):
            self.matched += 1
            self.errors.append(abs(reach(found[i]) - reach(true[j])).max())
            counted[i] = True
        self.found += counted.sum()
        self.true += len(true)

    def add_segments(self, found, true):
        found_length, true_length = (np.hypot(*(rows[:, 2:4] - rows[:, :2]).T) for rows in (found, true))
        direction = (true[:, 2:4] - true[:, :2]) / np.maximum(true_length, 1e-9)[:, None]
        first, last = end_positions(found, true, direction)
        offsets = end_positions(found, true, direction[:, ::-1] * [1, -1])
        low, high = np.minimum(first, last), np.maximum(first, last)
        overlap = np.minimum(high, true_length) - np.maximum(low, 0)
        union = np.maximum(high, true_length) - np.minimum(low, 0)
        valid = (
            (high - low > np.cos(MAX_ANGLE) * found_length[:, None])
            & (abs(offsets.mean(0)) < MAX_OFFSET)
            & (overlap > MIN_OVERLAP * union)
        )
        for i, j in pairs(np.where(valid, overlap, 0)):
            self.matched += overlap[i, j]
            self.errors.append(abs(offsets[:, i, j]).max())
        self.found += found_length.sum()
        self.true += true_length.sum()


def end_positions(found, true, axes):
    """(2, found, true): where each found end lies on each true segment's axis, from that segment's start."""
    ends = np.array([found[:, :2], found[:, 2:]])
    return ends @ axes.T - (true[:, :2] * axes).sum(1)


def pairs(gain):
    """The best one-to-one matching, without the pairs that gain nothing."""
    return [(i, j) for i, j in zip(*linear_sum_assignment(-gain), strict=True) if gain[i, j] > 0]


def ellipse_iou(first, second):
    p, q = (np.float32(outline(shape)[::3] - second[:2]) for shape in (first, second))
    both = cv2.intersectConvexConvex(p, q)[0]
    return both / (cv2.contourArea(p) + cv2.contourArea(q) - both)


def reach(shape):
    """The support function. Its largest difference is the Hausdorff distance of two outlines."""
    cx, cy, a, b, theta = shape
    return cx * np.cos(TURN) + cy * np.sin(TURN) + np.hypot(a * np.cos(TURN - theta), b * np.sin(TURN - theta))
