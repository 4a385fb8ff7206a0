"""The options that `detect` and `fit` share, and the types of their values."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from mmlvision.cli.streams import standard_output_is_file

FORMATS = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".txt": "table"}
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


def shared_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option("-n", "--n", type=click.IntRange(1), metavar="N", help="How many shapes there are, if you know."),
        click.option(
            "--radius", nargs=2, type=number, callback=interval, metavar="LOW HIGH", help="Radii of the round shapes."
        ),
        click.option("--min-length", type=length, metavar="LENGTH", help="The shortest line wanted."),
        click.option("--noise", type=positive, metavar="SIGMA", help="The noise's standard deviation, if you know it."),
        click.option("--method", type=click.Choice(["hci", "ao"]), help="Hard (hci) or soft (ao) assignment."),
        click.option("--random-state", type=click.IntRange(0), metavar="SEED", help="Seeds the search."),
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
    ]
    for option in reversed(options):
        command = option(command)
    return command


def library_options(given: dict[str, Any], kind: str, straight: bool, curved: bool) -> dict[str, Any]:
    """The options that were given. One that means nothing for this kind is refused, not ignored."""
    options = {name: value for name, value in given.items() if value is not None}
    for name, applies in {"radius": curved, "min_length": straight, "angle": straight}.items():
        if name in options and not applies:
            raise click.UsageError(f"--{name.replace('_', '-')} does not apply to --kind {kind}")
    return options


def choose_style(style: str | None, output: Path | None) -> str:
    if style:
        return style
    if output is None:
        return "csv" if standard_output_is_file() else "table"
    if output.suffix.lower() not in FORMATS:
        raise click.UsageError(f"--output must end in {', '.join(FORMATS)}, or --format must be given")
    return FORMATS[output.suffix.lower()]
