"""The project's tables, as lazy scans of its complete versions."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow.dataset
from deltalake import DeltaTable

from combocast.project.runs import Run, complete_run, complete_runs
from combocast.runtime import open_runtime
from combocast.settings import Settings
from combocast.tables.accuracy import FORECAST_ACCURACY
from combocast.tables.catalogue import PUBLIC
from combocast.tables.results import CURRENT_FORECAST, FORECASTS, RUNS
from combocast.tables.table import Table

ALL_VERSIONS = "all_versions"
_HISTORIES = (RUNS, FORECAST_ACCURACY)  # their whole point is to span versions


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
    """A plain name shows the newest version alone, so that no total spans several by accident."""

    run: Run
    versions: list[int]
    sources: Sources

    @property
    def version(self) -> int:
        return self.run.agent_version


def open_project(settings: Settings) -> ProjectTables:
    with open_runtime(settings.model_copy(update={"engine": "local"})) as runtime:
        run = complete_run(runtime)
        versions = [one.agent_version for one in complete_runs(runtime)]
    sources = {
        source.name: source
        for table in PUBLIC
        for source in _views(settings.project_root, table, run.agent_version, versions)
    }
    return ProjectTables(run, versions, sources)


def _views(root: str, table: Table, newest: int, versions: list[int]) -> Iterator[Source]:
    # A job replaces current_forecast before it marks its version complete.
    location = f"{root}/{(FORECASTS if table is CURRENT_FORECAST else table).name}"
    if not DeltaTable.is_deltatable(location):
        return
    stored = DeltaTable(location)
    yield Source(
        table.name, table.about, _scan(stored, versions if table in _HISTORIES else [newest])
    )
    if table is not CURRENT_FORECAST:
        about = f"{table.about} This has every version: filter or group by agent_version."
        yield Source(f"{ALL_VERSIONS}.{table.name}", about, _scan(stored, versions))


def _scan(table: DeltaTable, versions: list[int]) -> pyarrow.dataset.Dataset:
    wanted = f"agent_version IN ({', '.join(map(str, versions))})"
    return table.to_pyarrow_dataset(file_pruning_predicate=wanted)  # tables are partitioned by it
