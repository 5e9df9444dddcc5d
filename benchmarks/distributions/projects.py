"""Fit each contest once and keep its project. A change to the distributions needs no refit."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

import combocast
from benchmarks.contest import Contest
from benchmarks.fitting import cache_folder
from combocast.pipeline.job import Job
from combocast.pipeline.results.result_tables import write_results
from combocast.project.runs import current_run
from combocast.runtime import open_runtime
from combocast.tables import hierarchy, results
from combocast.workflows.intake import Frames, take_in

_ALONE = {"num_cores": 1, "max_combo_seconds": 0, "mlflow": {"enabled": False}}
_TABLES = (
    results.FORECASTS,
    results.FORECAST_QUANTILES,
    results.LEAD_TIME_DEMAND,
    results.BEST_RUNS,
    hierarchy.RECONCILED_FORECASTS,
)


def fitted(contest: Contest, effort: str = "fast") -> Path:
    folder = cache_folder() / "projects" / f"{contest.name}-{effort}"
    if not folder.exists():
        unfinished = folder.with_suffix(".unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        combocast.iterate_forecast(_agent_for(contest, unfinished, effort=effort))
        unfinished.rename(folder)
    return folder


def reissued(contest: Contest, **settings: Any) -> dict[str, pd.DataFrame]:
    """The tables that today's code makes from the stored fits."""
    with TemporaryDirectory(prefix="combocast-benchmark-") as folder:
        shutil.copytree(fitted(contest), folder, dirs_exist_ok=True)
        given = _agent_for(contest, Path(folder), effort="fast", **settings).settings
        with open_runtime(given) as runtime:
            job = Job(runtime, current_run(runtime), given)
            write_results(job, take_in(runtime, given, "iterate", Frames(contest.table)).plan)
            return {table.name: job.to_pandas(table) for table in _TABLES}


def _agent_for(contest: Contest, folder: Path, **settings: Any) -> Any:
    project = combocast.set_project_info(
        "benchmark", str(folder), list(contest.keys), "value", contest.date_type
    )
    return combocast.set_agent_info(
        project,
        input_data=contest.table,
        forecast_horizon=contest.horizon,
        **(contest.settings | _ALONE | settings),
    )
