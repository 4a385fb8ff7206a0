"""The standard streams, which may be closed, full, or pipes that nobody reads."""

import contextlib
import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

STANDARD_INPUT = "/dev/stdin"


def fill_closed_streams() -> None:
    """The next file opened would take a closed stream's number, and with it whatever a decoder prints."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)
    if sys.stderr is None:
        sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115


def input_named(name: str) -> str:
    return STANDARD_INPUT if name == "-" and not os.path.lexists(name) else name


def check_standard_output() -> None:
    if sys.stdout is None:
        raise ValueError("standard output is closed, so there is nowhere to print the shapes. Use --output")


def standard_output_is_file() -> bool:
    try:
        return sys.stdout is not None and stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
    except OSError:
        return False


@contextlib.contextmanager
def flushing(stream: TextIO) -> Iterator[None]:
    """After a failed write the rest is thrown away, or Python would fail on it again as it ends."""
    try:
        yield
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise


def print_data(data: bytes) -> None:
    with flushing(sys.stdout):
        sys.stdout.buffer.write(data)


def print_message(text: str) -> None:
    """A message that cannot be shown is no reason to stop."""
    with contextlib.suppress(OSError), flushing(sys.stderr):
        print(text, file=sys.stderr)
