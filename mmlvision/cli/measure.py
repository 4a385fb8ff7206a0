"""The options of `mmlvision measure`."""

from typing import Any

import click

from mmlvision.cli import options
from mmlvision.cli.running import EXIT_STATUS, run_job

EXAMPLES = f"""\b
Example:
  mmlvision detect good.png --output guesses.csv
  mmlvision measure parts/ --guesses guesses.csv --pixel-size 0.02 --output parts.csv

{EXIT_STATUS}
"""


@click.command(epilog=EXAMPLES)
@options.sources
@click.option(
    "--guesses", required=True, metavar="TABLE", help="The CSV or JSON Lines that detect wrote for one picture."
)
@click.option(
    "--reach", type=options.positive, metavar="PIXELS", help="How far a shape may lie from its guess; 5 by default."
)
@options.picture_options
@options.job_options
def measure(**given: Any) -> None:
    """Measure known lines, circles and ellipses in pictures, as calipers do.

    SOURCES are as for detect. Each guess gives one row for each picture, with its number in the column `guess`. Where
    there is no such shape, the row says `absent`.
    """

    def make_task(style: str) -> Any:
        from mmlvision.cli.guesses import read_guesses
        from mmlvision.cli.pictures import OVERLAY, Measuring

        return Measuring(
            style=style,
            targets={OVERLAY: given["overlay"]} if given["overlay"] else {},
            options=options.chosen(given, "reach polarity stroke_width"),
            pixel_size=given["pixel_size"],
            guesses=read_guesses(given["guesses"]),
        )

    run_job(given, make_task, [given["guesses"]])
