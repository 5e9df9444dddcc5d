"""Python's garbage collector, in the processes that are ours alone."""

import atexit
import gc


def collect_less_often() -> None:
    """The libraries are a million lasting objects, and the collector would search them often."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
