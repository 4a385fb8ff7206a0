"""Keeps Python's garbage collector from walking the libraries' objects, which costs a third of a short run."""

import atexit
import gc

USUAL = gc.get_threshold()
LOADING = 200_000  # allocations between collections, while modules and kernels load


def begin_loading() -> None:
    gc.set_threshold(LOADING)
    atexit.register(gc.freeze)


def end_loading() -> None:
    """A long job needs its collections back."""
    gc.set_threshold(*USUAL)
