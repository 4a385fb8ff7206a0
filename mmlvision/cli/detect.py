"""The options of `mmlvision detect`."""

from typing import Any

import click

from mmlvision.cli import options
from mmlvision.cli.running import EXIT_STATUS, run_job
from mmlvision.results.kinds import PICTURE_KINDS

EXAMPLES = f"""\b
Examples:
  mmlvision detect coins.png --kind circles --overlay found.png
  mmlvision detect parts/ --pixel-size 0.02 --output parts.csv --overlay checked/
  mmlvision detect page.tif --kind lines --min-length 200 --angle -5deg 5deg
  mmlvision detect clip.mp4 --kind circles --polarity dark --track --format jsonl
  mmlvision detect scans/ --skew --output tilts.csv
  mmlvision detect archive/ --output all.csv --resume --scheduler tcp://HOST:8786

{EXIT_STATUS}
"""
LIBRARY = "n radius min_length max_gap angle stroke_width polarity roi noise method random_state"
APPLY_TO = {
    "radius": ("all", "circles", "ellipses"),
    "min_length": ("all", "lines", "quadrilaterals"),
    "max_gap": ("all", "lines", "quadrilaterals"),
    "angle": ("all", "lines"),
    "skew": ("all", "lines"),
    "grid": ("circles", "ellipses"),
}


def region(_context: click.Context, _option: click.Parameter, box: tuple[float, ...] | None) -> Any:
    if box and not (min(box[2:]) > 0 and abs(sum(box)) < float("inf")):
        raise click.BadParameter("expected X Y WIDTH HEIGHT, with a width and a height above 0")
    return box


@click.command(epilog=EXAMPLES)
@options.sources
@click.option("--kind", type=click.Choice(["all", *PICTURE_KINDS]), default="all", show_default=True)
@options.picture_options
@click.option(
    "--angle",
    nargs=2,
    type=options.direction,
    callback=options.interval,
    metavar="LOW HIGH",
    help="Directions of the lines, from +x toward +y: radians, or degrees as in 80deg.",
)
@click.option("--max-gap", type=options.length, metavar="PIXELS", help="Join dashes and dots across gaps this long.")
@click.option("--roi", nargs=4, type=float, callback=region, metavar="X Y WIDTH HEIGHT", help="The box to look in.")
@click.option("--mask", metavar="PICTURE", help="A picture of the same size that is light where to look.")
@click.option("--track", is_flag=True, help="Add an id that each shape keeps through a video or a folder.")
@click.option("--grid", is_flag=True, help="Add each circle's or ellipse's row and column in a lattice, or -1.")
@click.option("--skew", is_flag=True, help="Report each page's tilt in place of its lines.")
@options.search_options
@options.job_options
def detect(**given: Any) -> None:
    """Find lines, circles, ellipses or quadrilaterals in pictures.

    SOURCES are pictures, multi-page TIFFs, videos and folders of them. Each shape is one row. x is the column and
    y the row. Options take lengths in pixels, whatever --pixel-size is.
    """
    options.check_kind(given, given["kind"], APPLY_TO)
    if given["skew"] and given["track"]:
        raise click.UsageError("--skew reports no shapes for --track to follow")

    def make_task(style: str) -> Any:
        from mmlvision.cli.inputs import read_mask
        from mmlvision.cli.pictures import OVERLAY, Detecting

        return Detecting(
            style=style,
            targets={OVERLAY: given["overlay"]} if given["overlay"] else {},
            options=options.chosen(given, LIBRARY) | ({"mask": read_mask(given["mask"])} if given["mask"] else {}),
            kind="lines" if given["skew"] else given["kind"],
            **options.chosen(given, "pixel_size track grid skew"),
        )

    run_job(given, make_task, [given["mask"]])
