"""What the commands that run a job share."""

from collections.abc import Callable
from typing import Any

import click

from mmlvision.cli import options
from mmlvision.cli.messages import announcing_compilation, plain_errors
from mmlvision.cli.streams import input_named

EXIT_STATUS = "The exit status is 0 if every file was read, 1 if not, and 2 for a wrong option."


def run_job(given: dict[str, Any], make_task: Callable[[str], Any], others: list[str | None]) -> None:
    """`make_task` takes the table's format. `others` are the files that it reads beside the sources."""
    output, style = given["output"], options.choose_style(given["style"], given["output"])
    if given["resume"] and not output:
        raise click.UsageError("--resume needs --output")
    with plain_errors():
        from mmlvision.cli.job import Job, Request

        given = given | {"sources": list(map(input_named, given["sources"])), "others": list(filter(None, others))}
        job = Job(Request(**{name: given[name] for name in Request._fields}), make_task(style))
    with plain_errors(". Run the same command with --resume to finish" if output else ""), announcing_compilation():
        if not job.run():
            raise SystemExit(1)
