"""Saves the plot of a fit."""

from pathlib import Path

from mmlvision.arrays import Floats
from mmlvision.cli.outputs import PICTURE_END, whole_file
from mmlvision.results.shapes import Shapes

DPI = 150


def save_plot(path: Path, points: Floats, shapes: Shapes) -> None:
    import matplotlib

    matplotlib.use("agg")  # no window, whatever the user's settings
    from matplotlib import pyplot

    from mmlvision.results.plotting import plot

    figure = plot(points, shapes).figure
    with whole_file(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=DPI)
        file.write(PICTURE_END)
    pyplot.close(figure)
