"""Keeps BLAS to one thread during a fit.

A fit makes thousands of small products and decompositions. BLAS's threads wait for each other at every one, so on a
busy machine they make it from six to over a hundred times slower.
"""

import contextlib
import functools
import os
import threading
from typing import Any

from threadpoolctl import ThreadpoolController


@functools.cache
def libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class OneThread(contextlib.ContextDecorator):
    """The setting is the process's, so the first fit to start makes it, and the last to end takes it back."""

    def __init__(self) -> None:
        self.lock, self.fits = threading.Lock(), 0
        if hasattr(os, "register_at_fork"):
            release = self.lock.release
            os.register_at_fork(before=self.lock.acquire, after_in_parent=release, after_in_child=release)

    def __enter__(self) -> None:
        with self.lock:
            if not self.fits:
                self.limit = libraries().limit(limits=1)
            self.fits += 1

    def __exit__(self, *_: Any) -> None:
        with self.lock:
            self.fits -= 1
            if not self.fits:
                self.limit.restore_original_limits()


one_blas_thread = OneThread()
