"""Run a function on a worker of either engine, and the local pool of workers."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, as_completed
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
import pyarrow as pa
from loky import cpu_count, get_reusable_executor
from threadpoolctl import threadpool_limits

from combocast.core.collector import collect_less_often, collecting_seldom
from combocast.core.errors import CombocastError
from combocast.runtime.handover import handover_folder, submit, take_result
from combocast.runtime.protocol import GroupFunction

Batch = TypeVar("Batch")
Output = TypeVar("Output")

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
ATTEMPTS = 3
# loky would take a model's weights for a leak, and restart the worker that had just loaded them.
_ENVIRONMENT = {**ONE_THREAD, "LOKY_MAX_MEMORY_LEAK_SIZE": "1e10"}


def run_group(function: GroupFunction, rows: pd.DataFrame) -> pa.Table:
    with threadpool_limits(1), collecting_seldom(), warnings.catch_warnings(action="ignore"):
        return function(rows)


def map_on_this_machine(
    rows: pa.Table,
    function: GroupFunction,
    schema: pa.Schema,
    workers: int,
    on_group: Callable[[pd.DataFrame], None] | None = None,
) -> pa.Table:
    batches = _split(rows)
    results = [schema.empty_table()] * max(len(batches), 1)
    for position, result in run_batches(partial(_run_table, function), batches, workers):
        results[position] = result
        if on_group:
            on_group(result.to_pandas())
    return pa.concat_tables(results)


def _split(rows: pa.Table) -> list[pa.Table]:
    """In order of `batch`. Each worker makes its own data frame, which would be slow to send."""
    parts = defaultdict(list)
    for chunk in rows.to_batches():
        batches = chunk["batch"].to_pandas()
        for batch, places in batches.groupby(batches).indices.items():
            parts[batch].append(chunk.take(places))
    return [pa.Table.from_batches(parts[batch]) for batch in sorted(parts)]


def _run_table(function: GroupFunction, rows: pa.Table) -> pa.Table:
    return run_group(function, rows.to_pandas())


def start_pool(workers: int | None, load: Callable[[], None]) -> None:
    """Have the workers call `load` now, so that they are ready when the work comes."""
    if (workers := workers or cpu_count()) > 1:
        pool = _pool(workers)
        with suppress(BrokenExecutor):  # the work will start another
            for _ in range(workers):
                pool.submit(load)


def run_batches(
    function: Callable[[Batch], Output], batches: Sequence[Batch], workers: int
) -> Iterator[tuple[int, Output]]:
    """Each batch's position and result, as it finishes. One worker means this process."""
    if workers == 1:
        yield from enumerate(map(function, batches))
        return
    waiting = dict(enumerate(batches))
    for _ in range(ATTEMPTS):
        with handover_folder() as folder:
            yield from _attempt(function, waiting, workers, folder)
        if not waiting:
            return
    raise CombocastError(
        f"A worker process died {ATTEMPTS} times, most likely for want of memory. Finished work "
        "is kept: run the job again with a lower num_cores."
    )


def _attempt(
    function: Callable[[Batch], Output], waiting: dict[int, Batch], workers: int, folder: Path
) -> Iterator[tuple[int, Output]]:
    """Takes what it finishes out of `waiting`. One worker's death breaks the whole pool."""
    pool = _pool(workers)
    try:
        running = {
            submit(pool, folder, function, batch): position for position, batch in waiting.items()
        }
        for finished in as_completed(running):
            if not isinstance(finished.exception(), BrokenExecutor):
                result = take_result(finished)
                del waiting[running[finished]]
                yield running[finished], result
    except BrokenExecutor:
        return
    finally:
        if waiting:  # after an error or Ctrl-C, the rest must not run on and bill for an LLM
            pool.shutdown(kill_workers=True)


def _pool(workers: int) -> Any:
    return get_reusable_executor(
        workers, timeout=300, env=_ENVIRONMENT, initializer=collect_less_often
    )
