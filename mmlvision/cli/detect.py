"""The options of `mmlvision detect`."""

from pathlib import Path
from typing import Any

import click

from mmlvision.cli import options
from mmlvision.cli.messages import announcing_compilation, plain_errors
from mmlvision.cli.streams import input_named
from mmlvision.results.kinds import PICTURE_KINDS

EXAMPLES = """\b
Examples:
  mmlvision detect coins.png --kind circles --overlay found.png
  mmlvision detect parts/ --pixel-size 0.02 --output parts.csv --overlay checked/
  mmlvision detect page.tif --kind lines --min-length 200 --angle -5deg 5deg
  mmlvision detect clip.mp4 --kind circles -n 1 --format jsonl
  mmlvision detect archive/ --output all.csv --resume --scheduler tcp://HOST:8786

The exit status is 0 if every file was read, 1 if not, and 2 for a wrong option.
"""


@click.command(epilog=EXAMPLES)
@click.argument("sources", nargs=-1, required=True, type=click.Path(readable=False))
@click.option("--kind", type=click.Choice(["all", *PICTURE_KINDS]), default="all", show_default=True)
@click.option(
    "--overlay",
    type=click.Path(readable=False, path_type=Path),
    is_flag=False,
    flag_value="overlays",
    help="Draw the shapes over the pictures: into this picture, this folder, or with no value into overlays/.",
)
@click.option("--pixel-size", type=options.positive, metavar="LENGTH", help="Report lengths in your unit.")
@click.option(
    "--angle",
    nargs=2,
    type=options.direction,
    callback=options.interval,
    metavar="LOW HIGH",
    help="Directions of the lines, from +x toward +y: radians, or degrees as in 80deg.",
)
@click.option("--stroke-width", type=options.length, metavar="PIXELS", help="The widest stroke that is one shape.")
@click.option("--mask", metavar="PICTURE", help="A picture of the same size that is light where to look.")
@options.shared_options
@click.option("--summary", type=options.OUTPUT_FILE, help="Write a CSV with each file's counts, or its error.")
@click.option("--resume", is_flag=True, help="Finish an interrupted job on the same --output.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
def detect(**given: Any) -> None:
    """Find lines, circles and ellipses in pictures.

    SOURCES are pictures, multi-page TIFFs, videos and folders of them. Each shape is one row. x is the column and
    y the row. Options take lengths in pixels, whatever --pixel-size is.
    """
    kind, output = given["kind"], given["output"]
    names = ("n", "radius", "min_length", "angle", "stroke_width", "noise", "method", "random_state")
    library = {name: given.pop(name) for name in names}
    given["options"] = options.library_options(library, kind, kind in ("all", "lines"), kind != "lines")
    given["style"] = options.choose_style(given["style"], output)
    given["sources"] = list(map(input_named, given["sources"]))
    if given["resume"] and not output:
        raise click.UsageError("--resume needs --output")
    with plain_errors():
        from mmlvision.cli.job import Job, Request

        job = Job(Request(**given))
    with plain_errors(". Run the same command with --resume to finish" if output else ""), announcing_compilation():
        if not job.run():
            raise SystemExit(1)
