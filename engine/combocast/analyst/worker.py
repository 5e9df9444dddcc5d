"""Runs generated SQL and draws charts in a process of their own, within a time and a memory limit.

DuckDB's own limits do not cover every function, so only a process can be stopped for certain.
"""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, wait
from contextlib import suppress
from functools import cache
from threading import Lock
from typing import Any, TypeVar

import psutil
import pyarrow as pa
import pyarrow.parquet
from loky import ProcessPoolExecutor

from combocast.analyst.database import QueryError, first_rows, sealed_database, select
from combocast.analyst.sources import Source
from combocast.runtime.handover import handover_folder, submit, take_result
from combocast.settings.analyst import Ask

MB = 2**20
_POLL_SECONDS = 0.02
_MOST_PROCESSES = 16
T = TypeVar("T")

MOST_RESULT_MB = 100
_IDLE_SECONDS = 120
_ONE_AT_A_TIME = Lock()


class StepError(Exception):
    """The code failed. The text goes back to its author."""


def supervise(pid: int, finished: Callable[[float], bool], limits: Ask, spare: int = 0) -> None:
    """Wait, and raise at the first breach. `finished(seconds)` waits up to that long.

    `spare` is the memory that the process held before the code began.
    """
    deadline = time.monotonic() + limits.timeout_seconds
    while not finished(_POLL_SECONDS):
        if time.monotonic() > deadline:
            raise StepError(f"Stopped at the time limit of {limits.timeout_seconds:g} s.")
        family = _family(pid)
        if len(family) > _MOST_PROCESSES:
            raise StepError(f"Stopped at the limit of {_MOST_PROCESSES} processes.")
        if sum(map(memory_of, family)) - spare > limits.memory_mb * MB:
            raise StepError(f"Stopped at the memory limit of {limits.memory_mb} MB.")


def memory_of(pid: int) -> int:
    with suppress(psutil.Error):
        return int(psutil.Process(pid).memory_info().rss)
    return 0


def _family(pid: int) -> list[int]:
    with suppress(psutil.Error):
        return [pid, *(child.pid for child in psutil.Process(pid).children(recursive=True))]
    return []


def run_limited(limits: Ask, function: Callable[..., T], *arguments: Any) -> T:
    with _ONE_AT_A_TIME, handover_folder() as folder:
        pool = _pool()
        try:
            pid = pool.submit(_process_id).result()
            spare = memory_of(pid)
            job = submit(pool, folder, function, *arguments)
            supervise(pid, lambda seconds: bool(wait([job], seconds).done), limits, spare)
            result: T = take_result(job)
            return result
        except QueryError as error:
            raise StepError(str(error)) from None
        except BaseException as error:  # Ctrl-C too must end the query
            _pool.cache_clear()
            pool.shutdown(kill_workers=True)
            if isinstance(error, BrokenExecutor):
                raise StepError("The query ended the process that ran it.") from None
            raise


@cache
def _pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, timeout=_IDLE_SECONDS)


def _process_id() -> int:
    """Calling it makes the worker import this module, before any code is on the clock."""
    return os.getpid()


def query_rows(query: str, sources: Sequence[Source], limits: Ask) -> pa.Table:
    with sealed_database(sources, limits.memory_mb) as database:
        rows = first_rows(select(database, query), limits.max_rows + 1)
        # Cutting a result short would falsify whatever a later step computes from it.
        if len(rows) > limits.max_rows or rows.nbytes > MOST_RESULT_MB * MB:
            raise QueryError(
                f"The result is over the limit of {limits.max_rows} rows or {MOST_RESULT_MB} MB. "
                "Aggregate or filter it."
            )
        pyarrow.parquet.write_table(rows.slice(0, 0), pa.BufferOutputStream())  # can it be saved?
    return rows
