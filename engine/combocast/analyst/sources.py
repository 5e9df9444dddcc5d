"""The project's tables, as lazy scans of its published versions."""

import atexit
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import pyarrow as pa
from pyarrow.dataset import Dataset, InMemoryDataset, dataset

from combocast.project.export import write_parquet
from combocast.project.runs import Run, all_runs, current_run
from combocast.runtime import Runtime, open_runtime
from combocast.settings import Settings
from combocast.storage.delta import is_table, open_dataset
from combocast.tables.accuracy import FORECAST_ACCURACY
from combocast.tables.catalogue import PUBLIC, TRACK_RECORD
from combocast.tables.comparing import LABELS
from combocast.tables.results import CURRENT_FORECAST, FORECASTS, RUNS
from combocast.tables.table import Table

ALL_VERSIONS = "all_versions"
_HISTORIES = (RUNS, LABELS, FORECAST_ACCURACY)  # their whole point is to span versions


@dataclass(frozen=True)
class Source:
    """Something that code may read as a table."""

    name: str
    about: str
    rows: Any  # an Arrow dataset or table

    @property
    def columns(self) -> list[str]:
        return list(self.rows.schema.names)


Sources = dict[str, Source]


@dataclass(frozen=True)
class ProjectTables:
    """A plain name shows the current version alone, so that no total spans several by accident."""

    run: Run
    versions: list[int]
    sources: Sources

    @property
    def version(self) -> int:
        return self.run.agent_version


def open_project(settings: Settings) -> ProjectTables:
    engine = "spark" if settings.is_in_catalog else "local"
    with open_runtime(settings.model_copy(update={"engine": engine})) as runtime:
        current, runs = current_run(runtime), all_runs(runtime)
        scan = _Copies(runtime) if settings.is_in_catalog else _Scans(settings.project_root)
        sources = {
            source.name: source
            for table in PUBLIC
            for source in _views(scan, table, current.agent_version, _shown_versions(table, runs))
        }
    return ProjectTables(current, [run.agent_version for run in runs if run.is_complete], sources)


def _shown_versions(table: Table, runs: list[Run]) -> list[int]:
    """Only `runs`, which has its status, and `labels` show a version that is not published."""
    if table in (RUNS, LABELS):
        return [run.agent_version for run in runs if run.status != "running"]
    keeps_dropped = table in TRACK_RECORD
    return [
        run.agent_version for run in runs if run.is_complete or (keeps_dropped and run.was_issued)
    ]


def _views(
    scan: "_Scans | _Copies", table: Table, current: int, versions: list[int]
) -> Iterator[Source]:
    # A job replaces current_forecast before it marks its version complete.
    stored = FORECASTS if table is CURRENT_FORECAST else table
    if not scan.has(stored):
        return
    shown = versions if table in _HISTORIES else [current]
    yield Source(table.name, table.about, _with_added_columns(scan.rows(stored, shown), stored))
    if table in scan.spanning:
        about = f"{table.about} This has every version: filter or group by agent_version."
        rows = _with_added_columns(scan.rows(stored, versions), stored)
        yield Source(f"{ALL_VERSIONS}.{table.name}", about, rows)


def _with_added_columns(rows: Dataset, table: Table) -> Dataset:
    """Nulls for the columns that came after an earlier release wrote the table."""
    added = [column for column in table.schema() if column.name not in rows.schema.names]
    if not added:
        return rows
    widened = rows.replace_schema(pa.schema([*rows.schema, *added]))
    # One that is in memory must keep its own class, which can be sent to the worker.
    return type(rows)(widened.to_table()) if isinstance(rows, InMemoryDataset) else widened


class _Scans:
    """Lazy, through delta-rs."""

    spanning = tuple(table for table in PUBLIC if table is not CURRENT_FORECAST)

    def __init__(self, root: str) -> None:
        self._root = root

    def has(self, table: Table) -> bool:
        return is_table(f"{self._root}/{table.name}")

    def rows(self, table: Table, versions: list[int]) -> Dataset:
        return open_dataset(f"{self._root}/{table.name}", _among(versions))


class _Copies:
    """Only Spark can read a catalog's tables, so they are streamed to temporary files."""

    spanning = TRACK_RECORD

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._folder = runtime, Path(mkdtemp(prefix="combocast-"))
        atexit.register(shutil.rmtree, self._folder, ignore_errors=True)

    def has(self, table: Table) -> bool:
        return self._runtime.exists(table.name)

    def rows(self, table: Table, versions: list[int]) -> Dataset:
        runtime, file = self._runtime, self._folder / f"{table.name}-{len(versions)}.parquet"
        if not file.exists():
            query = f"SELECT * FROM {{stored}} WHERE {_among(versions)}"
            rows = runtime.sql(query, stored=runtime.read(table.name))
            write_parquet(file, runtime.schema(rows), runtime.stream(rows))
        return dataset(file)


def _among(versions: list[int]) -> str:
    return f"agent_version IN ({', '.join(map(str, versions))})"
