"""`mmlvision fit`."""

from pathlib import Path
from typing import Any

import click

import mmlvision as mv
from mmlvision.cli import options
from mmlvision.cli.guard import Guard, check_distinct
from mmlvision.cli.messages import announcing_compilation, plain_errors, say
from mmlvision.cli.outputs import encoded, is_stream, whole_file
from mmlvision.cli.streams import check_standard_output, input_named, print_data
from mmlvision.results.kinds import KINDS, counted

EXAMPLES = """\b
Examples:
  mmlvision fit room.ply --output planes.csv --labels labelled.csv --plot room.png
  mmlvision fit ball.xyz --kind spheres -n 1
  mmlvision fit survey.csv --kind lines --columns East,North --decimal ,
"""
PLOT_SUFFIXES = (".png", ".jpg", ".jpeg", ".svg", ".pdf")
LABEL_SUFFIXES = (".csv", ".txt", ".npy", ".ply", ".las", ".laz")
DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " "}


def column_list(text: str) -> list[str | int]:
    """Names, or numbers from 1, as the library takes them."""
    names = [name.strip() for name in text.split(",")]
    if "0" in names:
        raise click.BadParameter("columns are numbered from 1")
    return [int(name) - 1 if name.isdecimal() else name for name in names]


@click.command(epilog=EXAMPLES)
@click.argument("file", type=click.Path(readable=False))
@click.option("--kind", type=click.Choice(list(KINDS)), help="By default lines among flat points, and planes in space.")
@click.option(
    "--labels",
    type=options.OUTPUT_FILE,
    help="Write each point with its shape's row, or -1: .csv, .npy, .ply, .las or .laz.",
)
@click.option("--plot", type=options.OUTPUT_FILE, help="Plot the points and shapes: .png, .jpg, .svg or .pdf.")
@options.shared_options
@click.option("--columns", type=column_list, metavar="X,Y,Z", help="The coordinates, by name or by number from 1.")
@click.option("--normals", type=column_list, metavar="NX,NY,NZ", help="The columns of the normals; needs --columns.")
@click.option("--weights", type=column_list, metavar="COLUMN", help="The column of the weights; needs --columns.")
@click.option("--delimiter", metavar="CHARACTER", help="What stands between cells: a character, 'tab' or 'space'.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark.")
@click.option("--skip", type=click.IntRange(0), metavar="LINES", help="The number of lines above the first point.")
def fit(file: str, output: Path | None, labels: Path | None, plot: Path | None, **given: Any) -> None:
    """Find the shapes of one kind among points.

    FILE is CSV, TSV, XYZ, PTS, NPY, PLY, PCD, LAS, LAZ or KITTI .bin. Its layout is worked out; where it can be read
    in two ways, the message names the option that settles it. Each shape is one row.
    """
    style = options.choose_style(given["style"], output)
    if plot and plot.suffix.lower() not in PLOT_SUFFIXES:
        raise click.UsageError(f"--plot must end in {', '.join(PLOT_SUFFIXES)}")
    if labels and labels.suffix.lower() not in LABEL_SUFFIXES and not is_stream(labels):
        raise click.UsageError(f"--labels must end in {', '.join(LABEL_SUFFIXES)}")
    check_distinct([output, labels, plot])
    file = input_named(file)
    with plain_errors():
        if not output:
            check_standard_output()
        for path in filter(None, [output, labels, plot]):
            Guard([file], given["overwrite"]).check(path)
        points, extras = read(file, given)
        if plot and points.shape[1] > 3:
            raise ValueError(f"--plot needs 2 or 3 coordinates, and {file} has {points.shape[1]}; see --columns")
        with announcing_compilation():
            from mmlvision.cli.formats import as_text
            from mmlvision.cli.labels import check_labels, save_labels
            from mmlvision.cli.plots import save_plot

            if labels:
                check_labels(labels, points.shape[1])
            shapes = find(points, extras, given)
            table = encoded("".join(as_text([shapes], style, file, None, picture=False)))
            if output:
                with whole_file(output) as stream:
                    stream.write(table)
            else:
                print_data(table)
            if labels:
                save_labels(labels, points, shapes.labels, Path(file))
            if plot:
                save_plot(plot, points, shapes)
    if not given["quiet"]:
        clutter = int((shapes.labels < 0).sum())
        say(f"{counted(len(shapes), shapes.kind)} among {counted(len(points), 'point')}, {clutter:,} of them clutter")


def read(file: str, given: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The coordinates, and the normals and weights if they were asked for."""
    columns, normals, weights = (given[name] or [] for name in ("columns", "normals", "weights"))
    if (normals or weights) and not (columns and len(normals) in (0, len(columns)) and len(weights) < 2):
        raise click.UsageError("--normals takes a column for each of --columns, and --weights one beside --columns")
    table = mv.read_points(
        file,
        columns=columns + normals + weights or None,
        delimiter=DELIMITERS.get(given["delimiter"], given["delimiter"]),
        decimal=given["decimal"],
        skip=given["skip"],
    )
    extras = {"normals": table[:, len(columns) : 2 * len(columns)]} if normals else {}
    return table[:, : len(columns) or None], extras | ({"weights": table[:, -1]} if weights else {})


def find(points: Any, extras: dict[str, Any], given: dict[str, Any]) -> Any:
    kind = KINDS[given["kind"] or ("lines" if points.shape[1] == 2 else "planes")]
    if kind.dimensions not in (None, points.shape[1]):
        hint = ". Pick them, as in --columns " + ",".join("123"[: kind.dimensions])
        needs = f"--kind {kind.name} needs {kind.dimensions} coordinates, not {points.shape[1]}"
        raise ValueError(needs + hint * (points.shape[1] > (kind.dimensions or 0)))
    library = {
        name: given[name] for name in ("n", "radius", "min_length", "noise", "method", "random_state", "threads")
    }
    library = options.library_options(library, kind.name, kind.size == "min_length", kind.size == "radius")
    return getattr(mv, f"fit_{kind.name}")(points, **extras, **library)
