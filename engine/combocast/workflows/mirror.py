"""Copy the current version's results, as plain files, to a folder or a URL."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile

from pyarrow.parquet import ParquetFile

from combocast.core.errors import CombocastError
from combocast.project.export import export_forecast, write_parquet
from combocast.project.runs import Run, all_runs
from combocast.project.version import Version
from combocast.runtime import Frame, Runtime
from combocast.settings import Settings
from combocast.storage.files import file_exists, open_file, saving
from combocast.storage.locations import shown
from combocast.tables.accuracy import SCORES
from combocast.tables.catalogue import PUBLIC
from combocast.tables.replay import REPLAY_FORECASTS
from combocast.tables.results import CURRENT_FORECAST, INPUT_DATA, RUNS
from combocast.tables.table import Table
from combocast.workflows.reporting import report_on

_LEFT_OUT = (RUNS, CURRENT_FORECAST, INPUT_DATA, REPLAY_FORECASTS)
# `runs` comes last, so its file marks a whole copy.
_TABLES = [*(table for table in PUBLIC if table not in _LEFT_OUT), RUNS]
_RUNS_FILE = f"{RUNS.name}.parquet"


def mirror(runtime: Runtime, settings: Settings, run: Run) -> None:
    """`run` is the current version."""
    if not settings.mirror_to:
        return
    with _copying(f"Version {run.agent_version}", _file(settings, run, "")):
        _correct_statuses(runtime, settings, run)
        if not file_exists(_file(settings, run, _RUNS_FILE)):
            export_forecast(runtime, _file(settings, run, "forecast.csv"), run.agent_version)
            _copy(runtime, settings, run, _TABLES)


def mirror_replay(replay: Version, settings: Settings) -> None:
    """Beside the versions' folders."""
    if not settings.mirror_to:
        return
    file = f"{_folder(settings)}/{REPLAY_FORECASTS.name}.parquet"
    with _copying("The replay", file):
        _save(replay.runtime, replay.read(REPLAY_FORECASTS), file)


@contextmanager
def _copying(subject: str, place: str) -> Iterator[None]:
    try:
        yield
    except (OSError, CombocastError) as error:
        raise CombocastError(
            f"{subject} is complete, but could not be copied to "
            f"{shown(place)}: {getattr(error, 'strerror', None) or error}\n"
            "Check mirror_to and run the job again, which repeats only the copy."
        ) from None


def _correct_statuses(runtime: Runtime, settings: Settings, current: Run) -> None:
    """Of the copies whose versions were withdrawn or brought back.

    Those brought back lead up to the current one, so the search ends at the first that is right.
    """
    runs = all_runs(runtime)
    restored = takewhile(
        lambda run: run == current or _says_published(settings, run) is not True,
        (run for run in reversed(runs) if run.is_complete),
    )
    withdrawn = [run for run in runs if run.status in ("withdrawn", "discarded")]
    for run in [*withdrawn, *reversed(list(restored))]:
        if _says_published(settings, run) not in (None, run.is_complete):
            _copy(runtime, settings, run, [RUNS])


def _says_published(settings: Settings, run: Run) -> bool | None:
    """None if the version has no whole copy."""
    if not file_exists(file := _file(settings, run, _RUNS_FILE)):
        return None
    with open_file(file) as stream:
        return bool(ParquetFile(stream).read(["status"])[0].to_pylist() == ["complete"])


def _copy(runtime: Runtime, settings: Settings, run: Run, tables: list[Table]) -> None:
    if run.is_whole:
        with saving(_file(settings, run, "report.html")) as draft:
            draft.write_text(report_on(runtime, settings, run), "utf-8")
    for table in tables:
        if runtime.exists(table.name):
            # Accuracy is filed under the earlier versions that issued the forecasts.
            rows = runtime.read(table.name, None if table in SCORES else run.agent_version)
            _save(runtime, rows, _file(settings, run, f"{table.name}.parquet"))


def _save(runtime: Runtime, rows: Frame, file: str) -> None:
    with saving(file) as draft:
        write_parquet(draft, runtime.schema(rows), runtime.stream(rows))


def _file(settings: Settings, run: Run, name: str) -> str:
    return f"{_folder(settings)}/version_{run.agent_version}/{name}"


def _folder(settings: Settings) -> str:
    return f"{str(settings.mirror_to).rstrip('/')}/{settings.project_name}"
