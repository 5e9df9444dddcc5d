"""A runtime that starts with no tables, and keeps those that it is given only for a while."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, cast

from combocast.runtime.duck import DuckQueries
from combocast.runtime.protocol import Frame, Runtime
from combocast.tables.work import STAGED

_PREFIX = "_scratch_"


class Scratch:
    """Rows that are in this process stay here. Spark's need a commit, and so the claim."""

    def __init__(self, runtime: Runtime, spilt: set[str]) -> None:
        self._runtime, self._spilt = runtime, spilt
        self._parts: dict[str, list[Frame]] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._runtime, name)

    def exists(self, table: str) -> bool:
        return table in self._parts

    def read(self, table: str, version: int | None = None) -> Frame:
        return self._where(table, "true" if version is None else f"agent_version = {version}")

    write = Runtime.write

    def write_all(self, frames: Mapping[str, Frame], version: int | None = None) -> None:
        for table, frame in frames.items():
            has_others = version is not None and self.exists(table)
            others = [self._where(table, f"agent_version <> {version}")] if has_others else []
            self._parts[table] = [*others, self._kept(frame, table)]

    def append(self, frame: Frame, table: str) -> None:
        self._parts[table] = [*self._parts.get(table, ()), self._kept(frame, table)]

    def _where(self, table: str, condition: str) -> Frame:
        parts = {f"part{at}": part for at, part in enumerate(self._parts[table])}
        columns = self._columns(self._parts[table][0])
        queries = (f"SELECT {columns} FROM {{{name}}} WHERE {condition}" for name in parts)
        return self._runtime.sql(" UNION ALL ".join(queries), **parts)

    def _kept(self, frame: Frame, table: str) -> Frame:
        """A frame that was read stays as it was, so one stored table serves every write."""
        runtime, name = self._runtime, _PREFIX + table.lstrip("_")
        if DuckQueries.holds(frame):
            return runtime.cached(frame)
        runtime.write(frame, name)
        self._spilt.add(name)
        return runtime.sql(f"SELECT {self._columns(frame)} FROM {{kept}}", kept=runtime.read(name))

    def _columns(self, frame: Frame) -> str:
        return ", ".join(f"`{name}`" for name in self._runtime.schema(frame).names)


class Scratches:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._spilt = runtime, set[str]()

    @contextmanager
    def new(self) -> Iterator[Runtime]:
        with self._runtime.passing():
            yield cast(Runtime, Scratch(self._runtime, self._spilt))

    def clear(self) -> None:
        """What Spark has stored for them."""
        names = [*self._spilt, STAGED.name] if self._spilt else []
        for name in filter(self._runtime.exists, names):
            self._runtime.keep_only(name, [-1])
            self._runtime.vacuum(name)
