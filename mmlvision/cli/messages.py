"""What the command says on standard error."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import click

from mmlvision.cli.streams import print_message

INTERRUPTED = 130  # the exit status that shells give a program stopped by Ctrl-C
REFRESH = 0.1  # seconds between drawings of the progress bar


def printable(text: str) -> str:
    """Escapes the characters of a file's name that would steer a terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def say(text: str) -> None:
    print_message(printable(text))


def explain(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "not enough memory"
    return str(error) if isinstance(error, OSError | ValueError | ImportError) else repr(error)


@contextlib.contextmanager
def plain_errors(advice: str = "") -> Iterator[None]:
    """Ends with a message, not a traceback, when the fault is in the input or the machine."""
    try:
        yield
    except BrokenPipeError:
        raise  # Click ends quietly when a reader such as `head` has had enough
    except (OSError, ValueError, ImportError, MemoryError) as error:
        raise click.ClickException(
            printable(explain(error) + (advice if isinstance(error, OSError) else ""))
        ) from error
    except KeyboardInterrupt:
        say(f"Interrupted{advice}")
        raise SystemExit(INTERRUPTED) from None


@contextlib.contextmanager
def announcing_compilation() -> Iterator[None]:
    """Says so, once, if Numba has to compile."""
    from numba.core import event

    class Announcer(event.Listener):
        said = False

        def on_start(self, _: Any) -> None:
            if not self.said:
                self.said = True
                say("Compiling for this machine, which takes a while. `mmlvision warm-up` does it ahead of time.")

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield


@contextlib.contextmanager
def progress_bar(files: int, wanted: bool) -> Iterator[Callable[[int], None]]:
    """Gives a function to call after each frame, with the number of files done. Only a terminal shows the bar."""
    if not (wanted and sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = BarColumn(), MofNCompleteColumn(), "files, {task.fields[frames]:,} frames", TimeRemainingColumn()
    # No thread refreshes it: a lock that one held while the workers fork would stay locked in them.
    with Progress(
        *columns, console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
    ) as bar:
        task, frames, shown = bar.add_task("", total=files, frames=0), 0, 0.0

        def advance(done: int) -> None:
            nonlocal frames, shown
            frames += 1
            if (now := time.monotonic()) > shown + REFRESH:
                bar.update(task, completed=done, frames=frames, refresh=True)
                shown = now

        yield advance
