"""Copy the current version's results, as plain files, to a folder or a URL."""

from combocast.core.errors import CombocastError
from combocast.project.export import export_forecast, write_parquet
from combocast.project.runs import Run
from combocast.runtime import Runtime
from combocast.settings import Settings
from combocast.storage.files import file_exists, saving
from combocast.storage.locations import shown
from combocast.tables.accuracy import FORECAST_ACCURACY
from combocast.tables.catalogue import PUBLIC
from combocast.tables.results import CURRENT_FORECAST, INPUT_DATA, RUNS
from combocast.workflows.reporting import report_on

# `runs` comes last, so its file marks a whole copy.
_TABLES = [*(one for one in PUBLIC if one not in (RUNS, CURRENT_FORECAST, INPUT_DATA)), RUNS]


def mirror(runtime: Runtime, settings: Settings, run: Run) -> None:
    if not settings.mirror_to:
        return
    folder = f"{settings.mirror_to.rstrip('/')}/{settings.project_name}/version_{run.agent_version}"
    try:
        if not file_exists(f"{folder}/{RUNS.name}.parquet"):
            _copy(runtime, settings, run, folder)
    except (OSError, CombocastError) as error:
        raise CombocastError(
            f"Version {run.agent_version} is complete, but could not be copied to {shown(folder)}: "
            f"{getattr(error, 'strerror', None) or error}\n"
            "Check mirror_to and run the job again, which repeats only the copy."
        ) from None


def _copy(runtime: Runtime, settings: Settings, run: Run, folder: str) -> None:
    export_forecast(runtime, f"{folder}/forecast.csv", run.agent_version)
    with saving(f"{folder}/report.html") as draft:
        draft.write_text(report_on(runtime, settings, run), "utf-8")
    for table in _TABLES:
        if runtime.exists(table.name):
            # Accuracy is filed under the earlier versions that issued the forecasts.
            rows = runtime.read(
                table.name, None if table is FORECAST_ACCURACY else run.agent_version
            )
            with saving(f"{folder}/{table.name}.parquet") as draft:
                write_parquet(draft, runtime.schema(rows), runtime.stream(rows))
