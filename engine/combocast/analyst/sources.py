"""The project's tables, as lazy scans of its published versions."""

import atexit
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import pyarrow as pa
from pyarrow.dataset import Dataset, dataset

from combocast.project.export import write_parquet
from combocast.project.labels import VersionName
from combocast.project.latest_replay import latest_replay
from combocast.project.runs import Run, all_runs, stored_run
from combocast.runtime import Runtime, open_runtime
from combocast.runtime.migrating import Migrating
from combocast.scorecard.card import scorecards
from combocast.scorecard.findings import findings
from combocast.scorecard.records import replayed
from combocast.settings import Settings
from combocast.storage.delta import open_dataset
from combocast.tables.accuracy import SCORES
from combocast.tables.catalogue import PUBLIC, TRACK_RECORD, other_names
from combocast.tables.comparing import LABELS
from combocast.tables.replay import REPLAY_FORECASTS
from combocast.tables.results import CURRENT_FORECAST, FORECASTS, RUNS
from combocast.tables.table import TEXT, Table

ALL_VERSIONS = "all_versions"
# Their whole point is to span versions.
HISTORIES = [table.name for table in (RUNS, LABELS, *SCORES)]
SCORECARD = "replay_scorecard"
_ABOUT_SCORECARD = (
    "How the latest replay did, as `replay` prints it: a sentence per row, under its topic. "
    "Sources are compared on the points that they share."
)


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
Scan = Callable[[str, list[int] | None], Dataset]  # a table's rows of some versions, or of all


@dataclass(frozen=True)
class ProjectTables:
    """A plain name shows the current version alone, so that no total spans several by accident."""

    run: Run
    versions: list[int]
    sources: Sources

    @property
    def version(self) -> int:
        return self.run.agent_version

    @property
    def listed(self) -> list[Source]:
        return [source for name, source in self.sources.items() if "." not in name]

    @property
    def hints(self) -> str:
        """For whoever wrote a query that failed."""
        names = ", ".join(source.name for source in self.listed)
        where = f"The tables are {names}. `DESCRIBE table` lists one's columns."
        where = "This project has no finished forecast. " * (not self.versions) + where
        return "\n".join([*other_names(self.run.read_layout()), where])


@contextmanager
def open_tables(settings: Settings) -> Iterator[tuple[Runtime, Scan]]:
    """With Spark only where the tables cannot be read without it."""
    engine = "spark" if settings.is_in_catalog else "local"
    with open_runtime(settings.model_copy(update={"engine": engine})) as runtime:
        is_scanned = not (settings.is_in_catalog or isinstance(runtime, Migrating))
        yield runtime, partial(_scan, settings.project_root) if is_scanned else _copier(runtime)


def open_project(
    settings: Settings, version: VersionName | None = None, query: str | None = None
) -> ProjectTables:
    """A `version` takes the place of the current one, and so does a replay where there is none.

    If it is only for one `query`, the scorecard is worked out only where that names it.
    """
    with open_tables(settings) as (runtime, rows_of):
        runs, sources = all_runs(runtime), {}
        if replay := latest_replay(runtime):
            name, about = REPLAY_FORECASTS.name, REPLAY_FORECASTS.about
            sources[name] = Source(name, about, rows_of(name, None))
            rows = _findings(runtime) if query is None or SCORECARD in query.lower() else []
            card = pa.Table.from_pylist(rows, pa.schema({"topic": TEXT, "finding": TEXT}))
            sources[SCORECARD] = Source(SCORECARD, _ABOUT_SCORECARD, card)
            if version is None and not any(run.is_complete for run in runs):
                return ProjectTables(replay.run, [], sources)
        current = stored_run(runtime, version)
        for table in PUBLIC:
            # A job replaces current_forecast before it marks its version complete.
            stored = (FORECASTS if table is CURRENT_FORECAST else table).name
            if table is REPLAY_FORECASTS or not runtime.exists(stored):
                continue
            versions = _shown_versions(table, runs)
            shown = versions if table.name in HISTORIES else [current.agent_version]
            sources[table.name] = Source(table.name, table.about, rows_of(stored, shown))
            if table is not CURRENT_FORECAST and (
                table in TRACK_RECORD or not settings.is_in_catalog
            ):
                name = f"{ALL_VERSIONS}.{table.name}"
                about = f"{table.about} This has every version: filter or group by agent_version."
                sources[name] = Source(name, about, rows_of(stored, versions))
    return ProjectTables(current, [run.agent_version for run in runs if run.is_complete], sources)


def _findings(runtime: Runtime) -> list[dict[str, str]]:
    return [
        {"topic": topic, "finding": sentence}
        for card in scorecards(replayed(runtime))
        for topic, sentences in findings(card).items()
        for sentence in sentences
    ]


def _shown_versions(table: Table, runs: list[Run]) -> list[int]:
    """Only `runs`, which has its status, and `labels` show a version that is not published."""
    if table in (RUNS, LABELS):
        return [run.agent_version for run in runs if run.status != "running"]
    keeps_dropped = table in TRACK_RECORD
    return [
        run.agent_version for run in runs if run.is_complete or (keeps_dropped and run.was_issued)
    ]


def _scan(root: str, table: str, versions: list[int] | None) -> Dataset:
    """Lazy, through delta-rs."""
    return open_dataset(f"{root}/{table}", _among(versions))


def _copier(runtime: Runtime) -> Scan:
    """For tables that only the runtime can read as they should be: streamed to temporary files."""
    folder = Path(mkdtemp(prefix="combocast-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)

    def copy(table: str, versions: list[int] | None) -> Dataset:
        among = _among(versions) or "true"
        if not (file := folder / f"{table}-{hash(among)}.parquet").exists():
            query = f"SELECT * FROM {{stored}} WHERE {among}"
            rows = runtime.sql(query, stored=runtime.read(table))
            write_parquet(file, runtime.schema(rows), runtime.stream(rows))
        return dataset(file)

    return copy


def _among(versions: list[int] | None) -> str | None:
    return None if versions is None else f"agent_version IN ({', '.join(map(str, versions))})"
