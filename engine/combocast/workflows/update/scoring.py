"""Score the forecasts that were issued against the actuals that have come since."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core.arrays import Ints
from combocast.core.codec import decode
from combocast.core.series import Combo
from combocast.project.runs import Run, all_runs
from combocast.runtime import Frame
from combocast.tables.accuracy import FORECAST_ACCURACY
from combocast.tables.results import FORECASTS
from combocast.tables.table import DATE, FLAG, NUMBER, TEXT, WHOLE
from combocast.tables.work import SERIES
from combocast.workflows.batches import Block, light_batches, map_batches
from combocast.workflows.job import Job

_ACTUALS = pa.schema(
    {"combo": TEXT, "period": WHOLE, "horizon": WHOLE, "actual": NUMBER, "naive_forecast": NUMBER}
)
_VERSIONS = pa.schema(
    {"agent_version": WHOLE, "origin": DATE, "period": WHOLE, "is_superseded": FLAG}
)
_ROUNDING = "1e-9 * abs(actual)"


def score_issued(job: Job) -> None:
    """A row whose series or date has left the input keeps the actual that it was scored on."""
    runtime, name = job.runtime, FORECAST_ACCURACY.name
    runs = [run for run in all_runs(runtime) if run.was_issued]
    no_rows = FORECAST_ACCURACY.schema().empty_table()
    paired = runtime.sql(
        """
        SELECT issued.*, versions.origin, versions.is_superseded,
            CASE WHEN now.combo IS NULL THEN scored.actual ELSE now.actual END AS actual,
            coalesce(now.naive_forecast, scored.naive_forecast) AS naive_forecast
        FROM (
            SELECT agent_version, combo, `date`, horizon, forecast, model_forecast,
                lo_95, lo_80, hi_80, hi_95
            FROM {issued}
        ) AS issued
        JOIN {versions} AS versions ON issued.agent_version = versions.agent_version
        LEFT JOIN {now} AS now ON now.period = versions.period
            AND now.combo = issued.combo AND now.horizon = issued.horizon
        LEFT JOIN {scored} AS scored ON scored.agent_version = issued.agent_version
            AND scored.combo = issued.combo AND scored.horizon = issued.horizon
        """,
        issued=runtime.read(FORECASTS.name),
        versions=runtime.frame(_versions(job, runs)),
        now=_actuals(job, [run for run in runs if _is_alike(run, job)]),
        scored=runtime.read(name) if runtime.exists(name) else runtime.frame(no_rows),
    )
    scores = runtime.sql(
        f"""
        SELECT agent_version, combo, origin, `date`, horizon,
            actual, forecast, model_forecast, naive_forecast,
            forecast - actual AS error,
            model_forecast - actual AS model_error,
            naive_forecast - actual AS naive_error,
            abs(naive_forecast - actual) - abs(forecast - actual) AS value_added,
            actual BETWEEN lo_80 - {_ROUNDING} AND hi_80 + {_ROUNDING} AS within_80,
            actual BETWEEN lo_95 - {_ROUNDING} AND hi_95 + {_ROUNDING} AS within_95,
            is_superseded
        FROM {{paired}} WHERE actual IS NOT NULL
        """,
        paired=paired,
    )
    runtime.write(scores, name)


def issued_accuracy(job: Job) -> dict[str, float]:
    """Pooled over every origin, combo and horizon. A figure that has no meaning is left out."""
    volume = "nullif(sum(abs(actual)), 0)"
    pooled = job.runtime.sql(
        f"""
        SELECT count(*) AS issued_points,
            sum(abs(error)) / {volume} AS issued_wmape,
            sum(abs(model_error)) / {volume} AS issued_model_wmape,
            sum(error) / {volume} AS issued_bias,
            sum(value_added) / nullif(sum(abs(naive_error)), 0) AS issued_value_added,
            avg(CAST(within_80 AS INT)) AS issued_coverage_80,
            avg(CAST(within_95 AS INT)) AS issued_coverage_95
        FROM {{scores}} WHERE NOT is_superseded
        """,
        scores=job.runtime.read(FORECAST_ACCURACY.name),
    )
    figures = job.runtime.collect(pooled).iloc[0].dropna()
    return {name: float(figure) for name, figure in figures.items()}


def _is_alike(run: Run, job: Job) -> bool:
    """Whether this version's series are the ones that `run` forecast."""
    layout = run.read_layout()
    return (layout.date_type, layout.keys) == (job.layout.date_type, job.layout.keys)


def _versions(job: Job, runs: list[Run]) -> pa.Table:
    last_from = {run.hist_end_date: run for run in runs}
    versions = [
        {
            "agent_version": run.agent_version,
            "origin": run.hist_end_date,
            "period": run.read_layout().end if _is_alike(run, job) else None,
            "is_superseded": run is not last_from[run.hist_end_date],
        }
        for run in runs
    ]
    return pa.Table.from_pylist(versions, _VERSIONS)


def _actuals(job: Job, runs: list[Run]) -> Frame:
    due = {
        (origin, step)
        for run in runs
        for origin in [run.read_layout().end]
        for step in range(1, run.read_settings()["forecast_horizon"] + 1)
        if origin + step <= job.layout.end
    }
    origins, steps = np.array(sorted(due), dtype=np.int64).reshape(-1, 2).T
    leaves = job.runtime.sql("SELECT combo, series FROM {all} WHERE is_leaf", all=job.read(SERIES))
    look_up, batches = partial(_look_up, origins, steps), light_batches(job.runtime, job.run.combos)
    return map_batches(job.runtime, leaves, look_up, _ACTUALS, batches)


def _look_up(origins: Ints, steps: Ints, rows: pd.DataFrame) -> Iterator[Block]:
    """From the series, not the input's rows, so that absent_rows and exclude_periods count."""
    for text in rows["series"]:
        combo = decode(Combo, text)
        series, season = combo.series, combo.series.calendar.season
        held = origins + steps >= series.start
        positions = (origins + steps)[held] - series.start
        seasons_back = positions - season * -(-steps[held] // season)
        yield {
            "combo": combo.name,
            "period": origins[held],
            "horizon": steps[held],
            "actual": series.values[positions],
            "naive_forecast": np.where(
                seasons_back >= 0, series.values[np.maximum(seasons_back, 0)], np.nan
            ),
        }
