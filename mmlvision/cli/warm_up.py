"""`mmlvision warm-up`."""

import contextlib
import os
import time

import click

from mmlvision.cli.messages import plain_errors, say

EXAMPLES = """\b
Example, in a Dockerfile after installing:
  RUN mmlvision warm-up
"""


@click.command("warm-up", epilog=EXAMPLES)
@click.argument("parts", nargs=-1, type=click.Choice(["pictures", "points", "estimators"]))
def warm_up(parts: tuple[str, ...]) -> None:
    """Compile ahead of time, so that no later call has to.

    It compiles for pictures, points and estimators, or only for those named.
    """
    with plain_errors():
        from mmlvision.caching import cache_folder
        from mmlvision.cli.rehearsals import REHEARSALS

        folder = cache_folder()
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise ValueError(f"{folder} cannot be written. Set NUMBA_CACHE_DIR to a folder that can")
        for part in parts or REHEARSALS:
            say(f"Compiling for {part}")
            start = time.perf_counter()
            REHEARSALS[part]()
            say(f"  took {time.perf_counter() - start:.1f} s")
        say(f"The compiled code is in {folder}")
