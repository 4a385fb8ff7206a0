"""The options that the commands share, and the types of their values."""

import functools
import math
from collections.abc import Callable, Container, Mapping
from pathlib import Path
from typing import Any

import click

from mmlvision.cli.streams import standard_output_is_file

Decorator = Callable[[Any], Any]

FORMATS = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".txt": "table"}
OUTPUT = click.Path(readable=False, path_type=Path)  # a file or a folder
OUTPUT_FILE = click.Path(dir_okay=False, readable=False, path_type=Path)


def number(text: str | float) -> float:
    if not (value := float(text)) >= 0:
        raise click.BadParameter(f"expected a number from 0 up; got {text}")
    return value


def length(text: str | float) -> float:
    if (value := number(text)) == math.inf:
        raise click.BadParameter(f"expected a finite number; got {text}")
    return value


def positive(text: str | float) -> float:
    if not 0 < (value := float(text)) < math.inf:
        raise click.BadParameter(f"expected a finite number above 0; got {text}")
    return value


def direction(text: str) -> float:
    value = math.radians(float(text.removesuffix("deg"))) if text.endswith("deg") else float(text)
    if not abs(value) <= 2 * math.pi:
        raise click.BadParameter(f"expected radians from -2 pi to 2 pi, or degrees as in 80deg; got {text}")
    return value


def interval(_context: click.Context, option: click.Parameter, ends: tuple[float, float] | None) -> Any:
    if ends and ends[0] > ends[1]:
        raise click.BadParameter("expected LOW HIGH, the lower first")
    if ends and option.name == "angle" and round(ends[1] - ends[0], 2) > round(math.pi, 2):
        raise click.BadParameter("in radians that is more than every direction; write degrees as in -5deg 5deg")
    return ends


def together(*options: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda decorated, option: option(decorated), reversed(options), command)


sources = click.argument("sources", nargs=-1, required=True, type=click.Path(readable=False))
search_options = together(
    click.option("-n", "--n", type=click.IntRange(1), metavar="N", help="How many shapes there are, if you know."),
    click.option(
        "--radius", nargs=2, type=number, callback=interval, metavar="LOW HIGH", help="Radii of the round shapes."
    ),
    click.option("--min-length", type=length, metavar="LENGTH", help="The shortest line wanted."),
    click.option("--noise", type=positive, metavar="SIGMA", help="The noise's standard deviation, if you know it."),
    click.option("--method", type=click.Choice(["hci", "ao"]), help="Hard (hci) or soft (ao) assignment."),
    click.option("--random-state", type=click.IntRange(0), metavar="SEED", help="Seeds the search."),
)
picture_options = together(
    click.option(
        "--overlay",
        type=OUTPUT,
        is_flag=False,
        flag_value="overlays",
        help="Draw the shapes over the pictures: into this picture, this folder, or with no value into overlays/.",
    ),
    click.option("--pixel-size", type=positive, metavar="LENGTH", help="Report lengths in your unit."),
    click.option("--polarity", type=click.Choice(["dark", "light"]), help="Whether the shapes are dark or light."),
    click.option("--stroke-width", type=length, metavar="PIXELS", help="The widest stroke that is one shape."),
)
job_options = together(
    click.option("--threads", type=click.IntRange(1), metavar="N", help="How many cores to use; all by default."),
    click.option("-o", "--output", type=OUTPUT_FILE, help="Write the shapes to this .csv, .jsonl or .txt file."),
    click.option(
        "--format",
        "style",
        type=click.Choice(["table", "csv", "jsonl"]),
        help="By default the output's suffix decides. Standard output gets a table, or CSV if it is a file.",
    ),
    click.option("--overwrite", is_flag=True, help="Replace earlier outputs, but never an original."),
    click.option("-q", "--quiet", is_flag=True, help="Show no progress and no summary, only errors."),
    click.option("--summary", type=OUTPUT_FILE, help="Write a CSV with each file's counts, or its error."),
    click.option("--resume", is_flag=True, help="Finish an interrupted job on the same --output."),
    click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler."),
)


def chosen(given: dict[str, Any], names: str) -> dict[str, Any]:
    """Those of some options that were given."""
    return {name: given[name] for name in names.split() if given[name] is not None}


def check_kind(given: dict[str, Any], kind: str | None, apply_to: Mapping[str, Container[str | None]]) -> None:
    """An option that means nothing for this kind is refused, not ignored."""
    for name, kinds in apply_to.items():
        if given[name] is not None and given[name] is not False and kind not in kinds:
            told = f"--kind {kind}" if kind else "lines and planes, which are sought without --kind"
            raise click.UsageError(f"--{name.replace('_', '-')} does not apply to {told}")


def choose_style(style: str | None, output: Path | None) -> str:
    if style:
        return style
    if output is None:
        return "csv" if standard_output_is_file() else "table"
    if output.suffix.lower() not in FORMATS:
        raise click.UsageError(f"--output must end in {', '.join(FORMATS)}, or --format must be given")
    return FORMATS[output.suffix.lower()]
