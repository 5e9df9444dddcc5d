"""Run batches on this machine's cores, and outlive a worker that dies."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, as_completed
from typing import TypeVar

from loky import get_reusable_executor

from combocast.core.errors import CombocastError
from combocast.runtime.worker import ONE_THREAD

Batch = TypeVar("Batch")
Result = TypeVar("Result")

_ATTEMPTS = 3
# loky would take a model's weights for a leak, and restart the worker that had just loaded them.
_ENVIRONMENT = {**ONE_THREAD, "LOKY_MAX_MEMORY_LEAK_SIZE": "1e10"}


def run_batches(
    function: Callable[[Batch], Result], batches: Sequence[Batch], workers: int
) -> Iterator[tuple[int, Result]]:
    """Each batch's position and result, as it finishes. One worker means this process."""
    if workers == 1:
        yield from enumerate(map(function, batches))
        return
    waiting = dict(enumerate(batches))
    for _ in range(_ATTEMPTS):
        yield from _attempt(function, waiting, workers)
        if not waiting:
            return
    raise CombocastError(
        f"A worker process died {_ATTEMPTS} times, most likely for want of memory. Finished work "
        "is kept: run the job again with a lower num_cores."
    )


def _attempt(
    function: Callable[[Batch], Result], waiting: dict[int, Batch], workers: int
) -> Iterator[tuple[int, Result]]:
    """Takes what it finishes out of `waiting`. One worker's death breaks the whole pool."""
    pool = get_reusable_executor(workers, timeout=300, env=_ENVIRONMENT)
    try:
        running = {pool.submit(function, batch): position for position, batch in waiting.items()}
        for finished in as_completed(running):
            if not isinstance(finished.exception(), BrokenExecutor):
                result = finished.result()
                del waiting[running[finished]]
                yield running[finished], result
    except BrokenExecutor:
        return
    finally:
        if waiting:  # after an error or Ctrl-C, the rest must not run on and bill for an LLM
            pool.shutdown(kill_workers=True)
