"""Holds a process that runs generated code to its time and memory."""

import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from combocast.settings.analyst import Ask

MB = 2**20
_POLL_SECONDS = 0.02
_MOST_PROCESSES = 16


class StepError(Exception):
    """The code failed. The text goes back to its author."""


class LimitError(StepError):
    """The code was stopped."""


def supervise(pid: int, finished: Callable[[float], bool], limits: Ask, spare: int = 0) -> None:
    """Wait, and raise at the first breach. `finished(seconds)` waits up to that long.

    `spare` is the memory that the process held before the code began.
    """
    deadline = time.monotonic() + limits.timeout_seconds
    while not finished(_POLL_SECONDS):
        if time.monotonic() > deadline:
            raise LimitError(f"Stopped at the time limit of {limits.timeout_seconds:g} s.")
        family = _family(pid)
        if len(family) > _MOST_PROCESSES:
            raise LimitError(f"Stopped at the limit of {_MOST_PROCESSES} processes.")
        if sum(map(memory_of, family)) - spare > limits.memory_mb * MB:
            raise LimitError(f"Stopped at the memory limit of {limits.memory_mb} MB.")


def memory_of(pid: int) -> int:
    with suppress(psutil.Error):
        return int(psutil.Process(pid).memory_info().rss)
    return 0


def _family(pid: int) -> list[int]:
    with suppress(psutil.Error):
        return [pid, *(child.pid for child in psutil.Process(pid).children(recursive=True))]
    return []
