"""Pass the results of a pool's workers through files.

A pool's own pipe takes a long message in pieces. If the worker is killed between two of them, the
pool waits for the rest for ever. So the pipe only says that a file is ready.
"""

import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import cloudpickle


@contextmanager
def handover_folder() -> Iterator[Path]:
    """Only this user can read it. Stop any running work before leaving."""
    with TemporaryDirectory(prefix="combocast-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def submit(
    pool: Executor, folder: Path, function: Callable[..., Any], *arguments: Any
) -> Future[Path]:
    return pool.submit(_leave_result, folder / uuid4().hex, function, *arguments)


def take_result(job: Future[Path]) -> Any:
    file = job.result()
    with file.open("rb") as stream:
        result = pickle.load(stream)
    file.unlink()
    return result


def _leave_result(file: Path, function: Callable[..., Any], *arguments: Any) -> Path:
    result = function(*arguments)
    with file.open("wb") as stream:
        cloudpickle.dump(result, stream)
    return file
