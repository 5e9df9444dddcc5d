"""Run combocast on a contest, through its public interface."""

import time
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import psutil

import combocast
from benchmarks.contest import Contest

_COLUMNS = ("forecast", "lo_95", "lo_80", "hi_80", "hi_95")


@dataclass(frozen=True, eq=False)
class Entry:
    """In the contest's order. A series that was given no forecast is scored as forecast zero."""

    columns: dict[str, np.ndarray]  # each by series and step
    best_runs: pd.DataFrame
    seconds: float  # of the whole job, from reading the input to the last write
    cpu_seconds: float

    @property
    def forecast(self) -> np.ndarray:
        return self.columns["forecast"]


def enter(contest: Contest, **settings: Any) -> Entry:
    with TemporaryDirectory(prefix="combocast-benchmark-") as folder:
        project = combocast.set_project_info(
            "benchmark", folder, list(contest.keys), "value", contest.date_type
        )
        agent = combocast.set_agent_info(
            project,
            input_data=contest.table,
            forecast_horizon=contest.horizon,
            **(contest.settings | settings),
        )
        started, cpu_started = time.perf_counter(), cpu_time()
        combocast.iterate_forecast(agent)
        seconds, cpu_seconds = time.perf_counter() - started, cpu_time() - cpu_started
        forecasts = combocast.get_agent_forecast(agent)
        best_runs = contest.keys.merge(combocast.get_best_agent_run(agent), how="left")
    return Entry(_by_series(contest, forecasts), best_runs, seconds, cpu_seconds)


def enter_alone(contest: Contest, **settings: Any) -> Entry:
    """All in this process and without MLflow, so that no worker's start is timed."""
    return enter(contest, num_cores=1, max_combo_seconds=0, mlflow={"enabled": False}, **settings)


def _by_series(contest: Contest, forecasts: pd.DataFrame) -> dict[str, np.ndarray]:
    steps = pd.DataFrame({"horizon": range(1, contest.horizon + 1)})
    rows = contest.keys.merge(steps, how="cross").merge(forecasts, how="left")
    return {
        column: rows[column].fillna(0).to_numpy(dtype=float).reshape(contest.test.shape)
        for column in _COLUMNS
    }


def cpu_time() -> float:
    """Of this process and its workers, the ended ones too."""
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(process.cpu_times()[:4]) for process in family)
