"""What a pipeline needs from an engine: read, query, map over groups and commit."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any, Literal, Protocol

import pandas as pd
import pyarrow as pa

from combocast.storage.pulses import Pulses

# A lazy table that only its own runtime understands.
Frame = Any
Form = Literal["parquet", "delta", "table"]  # the last is a name in a catalog
GroupFunction = Callable[[pd.DataFrame], pa.Table]

_COMMITS_AT_ONCE = 8


class Runtime(Protocol):
    before_commit: Callable[[str], None] | None  # given the table; it may raise to forbid it
    pulses: Pulses  # the one part that another thread may use

    @cached_property
    def workers(self) -> int:
        """How many groups run at once."""

    def frame(self, table: pa.Table) -> Frame: ...

    def load(self, location: str, form: Form) -> Frame:
        """A user's table, read where it lies."""

    def schema(self, frame: Frame) -> pa.Schema: ...

    def sql(self, query: str, **frames: Frame) -> Frame:
        """Run SQL that both DuckDB and Spark take.

        `{name}` stands for a frame, and backticks quote a column. Users' values never go into
        the text: pass them as a frame and join.
        """

    def passing(self) -> AbstractContextManager[None]:
        """The frames of queries that are made within it end with it, and free their memory."""

    def cached(self, frame: Frame) -> Frame:
        """The same rows, worked out once if the engine has somewhere to keep them."""

    def collect(self, frame: Frame) -> pd.DataFrame:
        """Bring a small result to the driver. Dates come as `datetime.date`."""

    def stream(self, frame: Frame) -> Iterator[pd.DataFrame]:
        """Bring a result of any size through the driver, in order, a piece at a time."""

    def map_groups(
        self,
        frame: Frame,
        function: GroupFunction,
        schema: pa.Schema,
        groups: int,
        on_group: Callable[[pd.DataFrame], None] | None = None,
        is_light: bool = False,
    ) -> Frame:
        """Apply `function` on the workers to the rows of each value of the column `batch`.

        `batch` runs from 0 to `groups` - 1. Use the result once, since on Spark each use calls
        `function` again. Where the engine can, it hands each group's result to `on_group`.
        Light work fits no model and takes seconds in all, so this process may do it itself.
        """

    def unpacked(self, pieces: Frame, schemas: Mapping[str, pa.Schema]) -> dict[str, Frame]:
        """A frame for each part of rows like `_staged`, which are worked out once for them all.

        Spark may need a commit for that, so the job must hold the claim.
        """

    def exists(self, table: str) -> bool: ...

    def read(self, table: str, version: int | None = None) -> Frame:
        """A table of the project: one agent version's rows, or all. Later commits leave it alone.

        It shows this runtime's own commits, and another job's up to the last `delta_version`.
        """

    def write_all(self, frames: Mapping[str, Frame], version: int | None = None) -> None:
        """Replace one agent version's rows of each table, or else all its rows, in one commit.

        The commits run side by side, so a crash may leave any of them.
        """

    def write(self, frame: Frame, table: str, version: int | None = None) -> None:
        self.write_all({table: frame}, version)

    def append(self, frame: Frame, table: str) -> None: ...

    def keep_only(self, table: str, versions: Sequence[int]) -> None:
        """Delete every other agent version's rows."""

    def vacuum(self, table: str) -> None:
        """Delete the files that fell out of use longer ago than the table's retention."""

    def delta_version(self, table: str) -> int:
        """The newest commit, whoever made it."""

    def close(self) -> None: ...


def side_by_side(commits: Sequence[Callable[[], None]]) -> None:
    """None is still running when this returns. The last is made here, where Ctrl-C reaches it."""
    with ThreadPoolExecutor(_COMMITS_AT_ONCE) as pool:
        for finish in [*commits[-1:], *(pool.submit(commit).result for commit in commits[:-1])]:
            finish()
