"""Saves a fit's labelled points and its plot."""

from pathlib import Path

import numpy as np

from mmlvision.arrays import Floats, Indices
from mmlvision.cli.outputs import whole_file
from mmlvision.results.shapes import Shapes
from mmlvision.results.tables import axis_names

BLOCK = 1 << 16  # rows turned into text at a time
DPI = 150


def save_labels(path: Path, points: Floats, labels: Indices) -> None:
    """The points in the file's order, each followed by its label."""
    with whole_file(path) as file:
        if path.suffix.lower() == ".npy":
            np.save(file, np.column_stack([points, labels]))
            return
        file.write(",".join([*axis_names(points.shape[1]), "label\n"]).encode())
        pattern = "%r," * points.shape[1] + "%d\n"
        for first in range(0, len(points), BLOCK):
            block = np.column_stack([points[first : first + BLOCK], labels[first : first + BLOCK]])
            file.write((pattern * len(block) % tuple(block.ravel().tolist())).encode())


def save_plot(path: Path, points: Floats, shapes: Shapes) -> None:
    import matplotlib

    matplotlib.use("agg")  # no window, whatever the user's settings
    from matplotlib import pyplot

    from mmlvision.results.plotting import plot

    figure = plot(points, shapes).figure
    with whole_file(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=DPI)
    pyplot.close(figure)
