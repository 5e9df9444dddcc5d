"""Read and query one version's tables."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from string import Formatter
from typing import Self

import pandas as pd
import pyarrow as pa

from combocast.core.arrays import Dates
from combocast.core.calendar import Calendar
from combocast.core.errors import UserError
from combocast.project.labels import VersionName
from combocast.project.runs import Run, all_runs, holders_of_fits, stored_run
from combocast.runtime import Frame, Runtime, open_runtime
from combocast.settings import Settings
from combocast.tables.accuracy import SCORES
from combocast.tables.catalogue import FITS, TABLES
from combocast.tables.layout import Layout
from combocast.tables.results import BEST_RUNS
from combocast.tables.table import DATE, Table


@dataclass(frozen=True)
class Version:
    runtime: Runtime
    run: Run
    _measure: tuple[str, str] | None = field(default=None, kw_only=True)  # a key and its label

    @property
    def version(self) -> int:
        return self.run.agent_version

    @cached_property
    def layout(self) -> Layout:
        return self.run.read_layout()

    @property
    def leading(self) -> Self:
        """For figures that pool the series, which must be of one measure."""
        return self.only(self.layout.measures.lead.name, self.layout)

    def only(self, measure: str, layout: Layout) -> Self:
        """A view whose tables have just that measure's rows. `layout` says which key names it."""
        key = layout.measures.key
        return self if key is None else replace(self, _measure=(layout.stored_keys[key], measure))

    def measure_names(self, layout: Layout) -> list[str]:
        if (key := layout.measures.key) is None:
            return [layout.measures.lead.name]
        query = f"SELECT DISTINCT `{layout.stored_keys[key]}` AS name FROM {{best_runs}}"
        return sorted(self.query(query)["name"])

    def in_view(self, rows: Frame, table: Table = BEST_RUNS) -> Frame:
        """Of rows that have the keys, as that table names them."""
        if self._measure is None:
            return rows
        key, label = table.label(self._measure[0]), self._measure[1]
        query = (
            f"SELECT * FROM {{given}} WHERE `{key}` IS NULL OR `{key}` IN (SELECT * FROM {{one}})"
        )
        return self.sql(query, given=rows, one=pa.table({"label": [label]}))

    def start_of(self, period: int) -> str:
        """For a query: the earliest date that a period can have."""
        return literal(Calendar.of_starts(self.layout.frequency).dates(period))

    def read(self, table: Table, version: int | None = None) -> Frame:
        """This version's rows, or another's. A table that the project lacks is empty."""
        return self._read(table, version or self.version)

    def read_all(self, table: Table) -> Frame:
        """Every version's rows."""
        return self._read(table, None)

    def sql(self, query: str, /, **frames: Frame | pa.Table) -> Frame:
        """`{name}` is one of `frames`, or else this version's rows of the table of that name."""
        named = {name for _, name, _, _ in Formatter().parse(query) if name}
        tables = {name: self.read(TABLES[name]) for name in named - frames.keys()}
        given = {
            name: self.runtime.frame(frame) if isinstance(frame, pa.Table) else frame
            for name, frame in frames.items()
        }
        return self.runtime.sql(query, **tables, **given)

    def query(self, query: str, /, **frames: Frame | pa.Table) -> pd.DataFrame:
        """As `sql`, for a result that is small enough to bring to the driver."""
        return self.runtime.collect(self.sql(query, **frames))

    def count(self, table: Table, of: str = "*") -> int:
        if not self.runtime.exists(table.name):
            return 0
        rows = self.read(table) if self._measure else self._stored(table, self.version)
        return int(self.query(f"SELECT count({of}) FROM {{given}}", given=rows).iat[0, 0])

    def has_rows(self, rows: Frame) -> bool:
        return not self.query("SELECT 1 FROM {given} LIMIT 1", given=rows).empty

    def require(self, table: Table) -> None:
        if not self.count(table):
            raise UserError(
                f"Version {self.version} has no rows in {table.name}, which this job starts from. "
                "Search afresh with `combocast iterate`, or publish another version."
            )

    def to_pandas(self, table: Table, where: str = "true") -> pd.DataFrame:
        """With the key columns under the user's own names, unless one of ours has that name."""
        layout = self.layout
        columns = column_list(table.schema(layout).names)
        rows = self.query(f"SELECT {columns} FROM {{{table.name}}} WHERE {where}")
        order = [name for name in ("combo", "origin", "date", "date_day") if name in table.columns]
        dates = {name: "datetime64[ns]" for name, kind in table.columns.items() if kind == DATE}
        keys = layout.labels if table.keyed else ()
        names = {table.label(key.stored): key.name for key in keys if key.name not in rows}
        rows = rows.sort_values(order, kind="stable", ignore_index=True)
        return rows.astype(dates).rename(columns=names)

    def _read(self, table: Table, version: int | None) -> Frame:
        if not self.runtime.exists(table.name):
            return self.runtime.frame(table.schema(self.layout).empty_table())
        rows = self._stored(table, version)
        if table.keyed and (self.layout.attributes or table in SCORES):
            rows = with_labels(self.runtime, self.layout, rows, table)
        if self._measure is None or "combo" not in table.columns:
            return rows
        if table.keyed:
            return self.in_view(rows, table)
        query = "SELECT * FROM {given} WHERE combo IN (SELECT combo FROM {own})"
        return self.sql(query, given=rows, own=self._read(BEST_RUNS, version))

    def _stored(self, table: Table, version: int | None) -> Frame:
        is_own_fit = version == self.version and self.run.kind != "reconcile"
        if version is None or is_own_fit or table not in FITS:
            return self.runtime.read(table.name, version)
        *parents, _ = holders_of_fits(all_runs(self.runtime), version)
        for parent in parents:
            if self.has_rows(rows := self.runtime.read(table.name, parent)):
                return rows
        return self.runtime.read(table.name, version)


@contextmanager
def open_version(settings: Settings, name: VersionName | None = None) -> Iterator[Version]:
    """By default, the current one."""
    with open_runtime(settings) as runtime:
        yield Version(runtime, stored_run(runtime, name))


def with_labels(runtime: Runtime, layout: Layout, rows: Frame, table: Table = BEST_RUNS) -> Frame:
    """A table lacks the keys and attributes that are newer than its last commit."""
    names = runtime.schema(rows).names
    blanks = [f", CAST(NULL AS STRING) AS `{x}`" for x in table.labels(layout) if x not in names]
    return runtime.sql(f"SELECT *{''.join(blanks)} FROM {{given}}", given=rows) if blanks else rows


def column_list(names: Iterable[str]) -> str:
    """For a query."""
    return ", ".join(f"`{name}`" for name in names)


def renamed_list(names: Iterable[str], new_names: Iterable[str]) -> str:
    """For a query."""
    return ", ".join(f"`{old}` AS `{new}`" for old, new in zip(names, new_names, strict=True))


def literal(day: date | Dates) -> str:
    """For a query."""
    text = str(day).replace("T", " ")
    # The engines have no name in common for a local time, and both read text as one.
    return f"'{text}'" if " " in text else f"DATE '{text}'"
