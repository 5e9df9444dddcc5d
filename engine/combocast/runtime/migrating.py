"""A runtime for a project in an older format, which it shows in today's.

Reading writes nothing. The first commit stores the migration before it, and only a job that holds
the claim makes commits.
"""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from combocast.runtime.migration import Migration
from combocast.runtime.protocol import Frame, Runtime
from combocast.tables.results import RUNS
from combocast.tables.work import CLAIMS


def in_todays_format(runtime: Runtime) -> Runtime:
    migration = Migration(runtime)
    return cast(Runtime, Migrating(runtime, migration)) if migration.is_due else runtime


class Migrating:
    def __init__(self, runtime: Runtime, migration: Migration) -> None:
        self._runtime, self._migration = runtime, migration

    def __getattr__(self, name: str) -> Any:
        return getattr(self._runtime, name)

    def __setattr__(self, name: str, value: object) -> None:
        if name.startswith("_"):
            super().__setattr__(name, value)
        else:
            setattr(self._runtime, name, value)

    def exists(self, table: str) -> bool:
        return self._reader.exists(table)

    def read(self, table: str, version: int | None = None) -> Frame:
        return self._reader.read(table, version)

    write = Runtime.write

    def write_all(self, frames: Mapping[str, Frame], version: int | None = None) -> None:
        for table in frames:
            self._store_before(table)
        self._runtime.write_all(frames, version)

    def append(self, frame: Frame, table: str) -> None:
        self._store_before(table)
        self._runtime.append(frame, table)

    def keep_only(self, table: str, versions: Sequence[int]) -> None:
        self._store_before(table)
        self._runtime.keep_only(table, versions)

    def delta_version(self, table: str) -> int:
        newest = self._runtime.delta_version(table)
        if table == RUNS.name:  # the job that held the claim may have stored the migration
            self._migration = Migration(self._runtime)
        return newest

    @property
    def _reader(self) -> Migration | Runtime:
        return self._migration if self._migration.is_due else self._runtime

    def _store_before(self, table: str) -> None:
        if self._migration.is_due and table != CLAIMS.name:
            self._migration.store()
            self._migration = Migration(self._runtime)
