"""Score the forecasts that were issued against the actuals that have come since."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core.arrays import Ints
from combocast.core.codec import decode
from combocast.core.series import BLANK, Combo
from combocast.evaluation.grids import Histories
from combocast.pipeline.batches import Block
from combocast.pipeline.earlier import issued_as_renamed
from combocast.pipeline.job import Job
from combocast.pipeline.results import components
from combocast.pipeline.track_record.statement_scores import score_statements
from combocast.project.runs import Run
from combocast.project.version import column_list, literal
from combocast.runtime import Frame
from combocast.scorecard.records import holds
from combocast.tables import errors
from combocast.tables.accuracy import FORECAST_ACCURACY
from combocast.tables.events import EVENTS
from combocast.tables.intervals import BOUNDS, INTERVALS
from combocast.tables.notes import LLM_FORECASTS, REVIEWS
from combocast.tables.results import FORECAST_COMPONENTS, FORECASTS
from combocast.tables.table import FLAG, NUMBER, TEXT, WHOLE, date_column

_ACTUALS = pa.schema(
    {"combo": TEXT, "period": WHOLE, "horizon": WHOLE, "actual": NUMBER, "naive_forecast": NUMBER}
)


def score_issued(job: Job, runs: list[Run]) -> None:
    """Score `runs` on this version's actuals.

    A row whose series or date has left the input keeps the actual that it was scored on, unless
    that came from a later version than these.
    """
    known_until = max(run.read_layout().hist_end_date for run in [*runs, job.run])
    keys, label = job.layout.stored_keys, FORECAST_ACCURACY.label
    attributes = [column.stored for column in job.layout.attributes]
    described = "".join(
        f"coalesce(issued.`{name}`, scored.`{label(name)}`, '{BLANK}') AS `{label(name)}`, "
        for name in attributes
    )
    figures = ["agent_version", "combo", "date", "horizon", "forecast", "model_forecast", *BOUNDS]
    own = [f"issued.`{x}`" for x in figures] + [f"issued.`{key}` AS `{label(key)}`" for key in keys]
    paired = job.sql(
        f"""
        SELECT {", ".join(own)}, versions.origin, versions.is_superseded,
            CASE WHEN now.combo IS NOT NULL THEN now.actual
                WHEN issued.`date` <= {literal(known_until)} THEN scored.actual END AS actual,
            coalesce(now.naive_forecast, scored.naive_forecast) AS naive_forecast,
            coalesce(told.events, scored.events) AS events,
            coalesce(told.event_amount, scored.event_amount) AS event_amount,
            issued.model_forecast - llm.with_llm + llm.without_llm AS forecast_without_llm,
            {described}llm.tokens AS llm_tokens,
            coalesce(revised.amount, scored.review_amount) AS review_amount
        FROM {{issued}} AS issued
        JOIN {{versions}} AS versions ON issued.agent_version = versions.agent_version
        LEFT JOIN {{now}} AS now ON now.period = versions.period
            AND now.combo = issued.combo AND now.horizon = issued.horizon
        LEFT JOIN {{scored}} AS scored ON scored.agent_version = issued.agent_version
            AND scored.combo = issued.combo AND scored.horizon = issued.horizon
        LEFT JOIN (
            SELECT agent_version, combo, `date`, sum(amount) AS event_amount,
                min(component) || CASE WHEN count(*) > 1
                    THEN ' and ' || CAST(count(*) - 1 AS STRING) || ' more' ELSE '' END AS events
            FROM {{parts}} GROUP BY agent_version, combo, `date`
        ) AS told ON told.agent_version = issued.agent_version
            AND told.combo = issued.combo AND told.`date` = issued.`date`
        LEFT JOIN {{llm}} AS llm ON llm.agent_version = issued.agent_version
            AND llm.combo = issued.combo AND llm.horizon = issued.horizon
        LEFT JOIN {{revised}} AS revised ON revised.agent_version = issued.agent_version
            AND revised.combo = issued.combo AND revised.`date` = issued.`date`
        WHERE issued.`date` <= {literal(known_until)}
            OR issued.`date` < {job.start_of(job.layout.end + 1)}
        """,
        revised=_review_components(job, runs),
        issued=issued_forecasts(job, runs),
        parts=_event_components(job, runs),
        llm=issued_as_renamed(job, LLM_FORECASTS, runs),
        versions=_versions(job, runs),
        now=actuals_since(job, [run for run in runs if run.has_same_subject(job.run)]),
        scored=job.read_all(FORECAST_ACCURACY),
    )
    within = ", ".join(f"{holds(interval)} AS {interval.within}" for interval in INTERVALS)
    scores = job.sql(
        f"""
        SELECT agent_version, combo, {column_list(FORECAST_ACCURACY.labels(job.layout))},
            origin, `date`, horizon,
            actual, forecast, model_forecast, naive_forecast,
            forecast - actual AS error,
            model_forecast - actual AS model_error,
            naive_forecast - actual AS naive_error,
            abs(naive_forecast - actual) - abs(forecast - actual) AS value_added,
            {within}, is_superseded, events, event_amount,
            abs(model_forecast - event_amount - actual) - abs(model_forecast - actual)
                AS event_value_added,
            forecast_without_llm, llm_tokens,
            abs(forecast_without_llm - actual) - abs(model_forecast - actual) AS llm_value_added,
            review_amount
        FROM {{paired}} WHERE actual IS NOT NULL
        """,
        paired=paired,
    )
    job.runtime.write(scores, FORECAST_ACCURACY.name)
    score_statements(job, runs)


def issued_forecasts(job: Job, runs: list[Run]) -> Frame:
    """Under today's names, and with today's attributes, which a series that has gone lacks."""
    issued, attributes = issued_as_renamed(job, FORECASTS, runs), job.layout.attributes
    if not attributes:
        return issued
    today = [attribute.stored for attribute in attributes]
    kept = column_list(name for name in job.runtime.schema(issued).names if name not in today)
    query = f"""
        SELECT * FROM (SELECT {kept} FROM {{issued}}) AS issued
        LEFT JOIN (SELECT combo, {column_list(today)} FROM {{best_runs}}) AS today USING (combo)
    """
    return job.sql(query, issued=issued)


def _event_components(job: Job, runs: list[Run]) -> Frame:
    """What each event added to these versions' forecasts. A launch has nothing to be added to."""
    if not job.runtime.exists(EVENTS.name):
        return job.runtime.frame(FORECAST_COMPONENTS.schema(job.layout).empty_table())
    return job.sql(
        """
        SELECT agent_version, combo, `date`, component, amount FROM {parts} JOIN (
            SELECT DISTINCT agent_version, name AS component FROM {stated} WHERE kind <> 'launch'
        ) AS names USING (agent_version, component)
        """,
        parts=issued_as_renamed(job, FORECAST_COMPONENTS, runs),
        stated=job.read_all(EVENTS),
    )


def _review_components(job: Job, runs: list[Run]) -> Frame:
    if not job.runtime.exists(REVIEWS.name):
        return job.runtime.frame(FORECAST_COMPONENTS.schema(job.layout).empty_table())
    query = f"SELECT * FROM {{parts}} WHERE component = '{components.REVIEW}'"
    return job.sql(query, parts=issued_as_renamed(job, FORECAST_COMPONENTS, runs))


def issued_accuracy(job: Job) -> dict[str, float]:
    """Pooled over every origin, combo and horizon. A figure that has no meaning is left out."""
    coverages = ", ".join(
        f"avg(CAST({one.within} AS INT)) AS issued_coverage_{one.percent}" for one in INTERVALS
    )
    keys = map(FORECAST_ACCURACY.label, job.layout.stored_keys)
    has_our_keys = " AND ".join(f"`{key}` IS NOT NULL" for key in keys)
    pooled = job.query(
        f"""
        SELECT count(*) AS issued_points,
            {errors.wmape()} AS issued_wmape,
            {errors.wmape("model_forecast")} AS issued_model_wmape,
            {errors.bias()} AS issued_bias,
            sum(value_added) / nullif(sum(abs(naive_error)), 0) AS issued_value_added,
            {coverages}
        FROM {{scores}} WHERE NOT is_superseded AND {has_our_keys}
        """,
        scores=job.leading.read_all(FORECAST_ACCURACY),
    )
    return {name: float(figure) for name, figure in pooled.iloc[0].dropna().items()}


def _versions(job: Job, runs: list[Run]) -> pa.Table:
    layouts = [run.read_layout() for run in runs]
    last_from = {layout.hist_end_date: run for run, layout in zip(runs, layouts, strict=True)}
    versions = [
        {
            "agent_version": run.agent_version,
            "origin": layout.hist_end_date,
            "period": layout.end if run.has_same_subject(job.run) else None,
            "is_superseded": run is not last_from[layout.hist_end_date],
        }
        for run, layout in zip(runs, layouts, strict=True)
    ]
    origin = date_column(job.layout)
    columns = {"agent_version": WHOLE, "origin": origin, "period": WHOLE, "is_superseded": FLAG}
    return pa.Table.from_pylist(versions, pa.schema(columns))


def actuals_since(job: Job, runs: list[Run]) -> Frame:
    """For each step of these versions that has now passed. `period` is the origin."""
    due = {
        (origin, step)
        for run in runs
        for origin in [run.read_layout().end]
        for step in range(1, run.read_settings()["forecast_horizon"] + 1)
        if origin + step <= job.layout.end
    }
    origins, steps = np.array(sorted(due), dtype=np.int64).reshape(-1, 2).T
    leaves = job.sql("SELECT combo, series FROM {_series} WHERE is_leaf")
    return job.map_combos(leaves, partial(_look_up, origins, steps), _ACTUALS)


def _look_up(origins: Ints, steps: Ints, rows: pd.DataFrame) -> Iterator[Block]:
    """From the series, not the input's rows, so that absent_rows and exclude_periods count."""
    combos = [decode(Combo, text) for text in rows["series"]]
    histories, periods = Histories.of([combo.series for combo in combos]), (origins + steps)[None]
    season = histories.frequency.season
    is_held = periods > histories.end - histories.lengths[:, None]
    combo, due = np.nonzero(is_held)
    yield {
        "combo": rows["combo"].to_numpy(object)[combo],
        "period": origins[due],
        "horizon": steps[due],
        "actual": histories.at(periods)[is_held],
        "naive_forecast": histories.at(periods - season * -(-steps // season))[is_held],
    }
