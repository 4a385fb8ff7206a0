"""The options of `mmlvision fit`."""

import os
from typing import Any

import click

from mmlvision.cli import options
from mmlvision.cli.products import Product
from mmlvision.cli.running import EXIT_STATUS, run_job
from mmlvision.results.kinds import KINDS

EXAMPLES = f"""\b
Examples:
  mmlvision fit room.ply --output planes.csv --labels labelled.csv --plot room.png
  mmlvision fit plant.laz --kind all --mesh surfaces.ply
  mmlvision fit scans/ --kind spheres -n 1 --output balls.csv --resume
  mmlvision fit survey.csv --kind lines --columns East,North --decimal ,

{EXIT_STATUS}
"""
PRODUCTS = [
    Product("labels", (".csv", ".txt", ".npy", ".ply", ".las", ".laz"), like_input=(".npy", ".ply", ".las", ".laz")),
    Product("plot", (".png", ".jpg", ".jpeg", ".svg", ".pdf")),
    Product("mesh", (".ply", ".obj")),
]
APPLY_TO: dict[str, list[Any]] = {
    "radius": ["all", *(name for name, kind in KINDS.items() if kind.size == "radius")],
    "min_length": [None, "all", "lines"],
    "mesh": [None, "all", *(name for name, kind in KINDS.items() if not kind.in_pictures)],
}
DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " "}


def column_list(text: str) -> list[str | int]:
    """Names, or numbers from 1, as the library takes them."""
    names = [name.strip() for name in text.split(",")]
    if "0" in names:
        raise click.BadParameter("columns are numbered from 1")
    return [int(name) - 1 if name.isdecimal() else name for name in names]


@click.command(epilog=EXAMPLES)
@options.sources
@click.option(
    "--kind", type=click.Choice(["all", *KINDS]), help="By default lines among flat points, and planes in space."
)
@click.option(
    "--labels",
    type=options.OUTPUT,
    help="Write each point with its shape's row, or -1: .csv, .npy, .ply, .las or .laz.",
)
@click.option("--plot", type=options.OUTPUT, help="Plot the points and shapes: .png, .jpg, .svg or .pdf.")
@click.option("--mesh", type=options.OUTPUT, help="Write the surfaces as triangles: .ply or .obj.")
@click.option("--whole", is_flag=True, help="Let the mesh's round shapes go all the way round, seen or not.")
@options.search_options
@click.option("--columns", type=column_list, metavar="X,Y,Z", help="The coordinates, by name or by number from 1.")
@click.option("--normals", type=column_list, metavar="NX,NY,NZ", help="The columns of the normals; needs --columns.")
@click.option("--weights", type=column_list, metavar="COLUMN", help="The column of the weights; needs --columns.")
@click.option("--delimiter", metavar="CHARACTER", help="What stands between cells: a character, 'tab' or 'space'.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark.")
@click.option("--skip", type=click.IntRange(0), metavar="LINES", help="The number of lines above the first point.")
@options.job_options
def fit(**given: Any) -> None:
    """Find shapes among points.

    SOURCES are CSV, TSV, XYZ, PTS, NPY, PLY, PCD, LAS, LAZ or KITTI .bin files, and folders of them. A file's layout
    is worked out; where it can be read in two ways, the message names the option that settles it. Each shape is one
    row. For several files, --labels, --plot and --mesh name folders.
    """
    options.check_kind(given, given["kind"], APPLY_TO)
    targets = {product: given[product.name] for product in PRODUCTS if given[product.name]}
    for product, target in targets.items():
        if target.suffix and not (product.names_file(target) or os.path.isdir(target)):
            raise click.UsageError(f"--{product.name} must end in {', '.join(product.suffixes)}, or name a folder")
    columns, normals, weights = (given[name] or [] for name in ("columns", "normals", "weights"))
    if (normals or weights) and not (columns and len(normals) in (0, len(columns)) and len(weights) < 2):
        raise click.UsageError("--normals takes a column for each of --columns, and --weights one beside --columns")
    delimiter = DELIMITERS.get(given["delimiter"], given["delimiter"])
    layout = given | {"columns": columns + normals + weights or None, "delimiter": delimiter}

    def make_task(style: str) -> Any:
        from mmlvision.cli.clouds import Fitting

        return Fitting(
            style=style,
            targets=targets,
            kind=given["kind"],
            options=options.chosen(given, "n radius min_length noise method random_state"),
            layout=options.chosen(layout, "columns delimiter decimal skip"),
            normals=bool(normals),
            weights=bool(weights),
            whole=given["whole"],
        )

    run_job(given, make_task, [])
