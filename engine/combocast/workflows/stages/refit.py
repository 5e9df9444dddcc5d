"""An update's fitting: plan each combo, then refit the stored choices or search again."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from combocast.agent.refit import Refit
from combocast.agent.refit_plan import plan_refit, roll_origins
from combocast.core.calendar import periods_of
from combocast.core.codec import decode, encode
from combocast.core.outcome import Outcome
from combocast.core.series import Combo
from combocast.core.task import Task
from combocast.project.version import column_list
from combocast.tables.accuracy import CARRIED, REFITS, UPDATE_CHECKS
from combocast.workflows.job import Job
from combocast.workflows.stages.batches import Block
from combocast.workflows.stages.panel import panel_stage, update_panel_stage
from combocast.workflows.stages.pooling import pooling_stage
from combocast.workflows.stages.rows import BLEND
from combocast.workflows.stages.search import checked_endpoint, search_stage
from combocast.workflows.stages.series import series_stage

_WHY_SEARCHED = "Too many series had degraded, and allow_iterate_forecast is on."


def refit_stage(job: Job, previous: Job) -> None:
    origins = _panel_origins(job, previous)
    _plan(job, previous, origins)
    oldest = min(origins, default=job.layout.end)
    pooling_stage(job, oldest, previous if _has_same_past(job, previous, oldest) else None)
    update_panel_stage(job, previous, job.read(CARRIED))
    series_stage(job, Refit(job.task), previous=job.read(CARRIED), into=REFITS)


def search_again(job: Job, reserved_tokens: int) -> None:
    """Every series, so that the panel still shares its folds."""
    endpoint = checked_endpoint(job.runtime, job.settings)
    panel_stage(job)
    search_stage(job, endpoint, job.read(REFITS), reserved_tokens)
    changed = {
        "searched_again": "action <> 'vanished'",
        "plan": "CASE WHEN plan <> 'none' THEN 'search' ELSE plan END",
        "reason": f"CASE WHEN plan <> 'none' THEN '{_WHY_SEARCHED}' ELSE reason END",
    }
    kept = column_list(name for name in UPDATE_CHECKS.columns if name not in changed)
    columns = ", ".join(f"{value} AS {name}" for name, value in changed.items())
    job.write(UPDATE_CHECKS, job.sql(f"SELECT {kept}, {columns} FROM {{update_checks}}"))


def _panel_origins(job: Job, previous: Job) -> list[int]:
    """Shared by all combos, as reconciliation needs."""
    dates = previous.query(f"SELECT DISTINCT origin FROM {{backtests}} WHERE candidate = '{BLEND}'")
    stored = periods_of(list(dates["origin"]), job.layout.frequency).tolist()
    return roll_origins(stored, previous.layout.end, job.layout.end, job.settings.task)


def _has_same_past(job: Job, previous: Job, until: int) -> bool:
    """Whether the settings, the events and the values up to then are as they were."""
    now, before = ({**one.run.read_settings(), "hist_end_date": None} for one in (job, previous))
    changed = f"""
        SELECT 1 FROM {{_carried}} WHERE restated_from < {job.start_of(until + 1)}
            OR (plan = 'refit' AND restated_from IS NULL) LIMIT 1
    """
    return now == before and job.query(changed).empty


def _plan(job: Job, previous: Job, origins: list[int]) -> None:
    if job.count(CARRIED):
        return
    job.progress.stage(f"Comparing with version {previous.version}")
    earlier = previous.sql(
        "SELECT combo, series AS old_series, outcome FROM {_series} JOIN {_outcomes} USING (combo)"
    )
    query = "SELECT combo, series, old_series, outcome FROM {_series} LEFT JOIN {old} USING (combo)"
    pairs = job.sql(query, old=earlier)
    negative_before = previous.run.read_settings()["negative_forecast"]
    plans = partial(_plans, origins, job.settings.task, negative_before)
    job.write(CARRIED, job.map_combos(pairs, plans, CARRIED.schema(job.layout)))


def _plans(
    origins: list[int], task: Task, negative_before: bool | None, rows: pd.DataFrame
) -> Iterator[Block]:
    for row in rows.itertuples():
        combo, is_new = decode(Combo, row.series), pd.isna(row.old_series)
        old = None if is_new else decode(Combo, row.old_series).series
        stored = None if is_new else decode(Outcome, row.outcome)
        plan = plan_refit(combo, old, stored, origins, task, negative_before)
        restated, dates = plan.restated_from, combo.series.calendar.dates
        yield {
            "combo": combo.name,
            "action": plan.action,
            "plan": plan.plan,
            "reason": plan.reason,
            "restated_from": None if restated is None else dates(restated).item(),
            "unknown_regressors": ", ".join(plan.unknown_regressors) or None,
            "outcome": encode(plan.start),
        }
