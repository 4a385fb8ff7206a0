"""A second process that compiles a job's last steps while the first compiles its first. They meet in the cache."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from mmlvision.caching import PACKAGE


@contextlib.contextmanager
def understudy(module: str, *arguments: str) -> Iterator[None]:
    """Runs a module for as long as the block. Nothing waits for it, so if it fails, only its help is lost."""
    process, paths = None, os.pathsep.join([str(PACKAGE.parent), *filter(None, sys.path)])
    if Path(sys.executable or "").name.lower().startswith("python"):  # a program that embeds Python would start itself
        with contextlib.suppress(OSError):
            command, nowhere = [sys.executable, "-P", "-m", module, *arguments], subprocess.DEVNULL
            process = subprocess.Popen(
                command, stdin=nowhere, stdout=nowhere, stderr=nowhere, env=os.environ | {"PYTHONPATH": paths}
            )
    try:
        yield
    finally:
        if process:
            process.kill()
            process.wait()
