"""The shapes of every kind in one picture."""

from dataclasses import dataclass

from mmlvision.results.circles import Circles
from mmlvision.results.ellipses import Ellipses
from mmlvision.results.lines import Lines


@dataclass(frozen=True, eq=False)
class Detection:
    lines: Lines
    circles: Circles
    ellipses: Ellipses
