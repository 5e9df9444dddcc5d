"""Python's garbage collector, which by default searches far too often for a job."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


def collect_less_often() -> None:
    """In a process that is ours alone. The libraries are a million lasting objects."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """For a task. A cohort makes about this many objects, and keeps them until it ends."""
    usual = gc.get_threshold()
    gc.set_threshold(1_000_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
