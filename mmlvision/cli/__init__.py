"""The command. The modules that declare its options import nothing heavy, so that help and usage errors are quick."""

import click

from mmlvision import __version__
from mmlvision.cli.detect import detect
from mmlvision.cli.fit import fit
from mmlvision.cli.measure import measure
from mmlvision.cli.startup import begin_loading, end_loading
from mmlvision.cli.streams import fill_closed_streams
from mmlvision.cli.warm_up import warm_up

EXAMPLES = """\b
Examples:
  mmlvision detect coins.png --kind circles --overlay found.png
  mmlvision detect photos/ --output shapes.csv
  mmlvision fit scan.ply --kind planes --labels labelled.csv
"""


@click.group(
    commands=[detect, measure, fit, warm_up], epilog=EXAMPLES, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(__version__, prog_name="mmlvision")
@click.pass_context
def main(context: click.Context) -> None:
    """Finds and measures lines, circles and ellipses in pictures, and planes, pipes and other solids in point files."""
    fill_closed_streams()
    begin_loading()
    context.call_on_close(end_loading)
