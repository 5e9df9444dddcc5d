"""Fit the global model on the workers: once per cohort and origin."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import ceil

import pandas as pd
import pyarrow as pa

from combocast.agent.eligibility import reason_to_skip
from combocast.agent.panel import choose_global_recipe, may_gain_from_search
from combocast.core.candidate import Candidate
from combocast.core.codec import decode, encode
from combocast.core.outcome import PanelChoice
from combocast.core.series import Combo
from combocast.core.task import Task
from combocast.evaluation.folds import origin_grid, plan_folds
from combocast.llm.chat import Endpoint
from combocast.models.panel import GLOBAL_MODEL, forecast_panel
from combocast.tables.work import PANEL, PANEL_CHOICE, SERIES
from combocast.workflows.batches import Block, map_dealt
from combocast.workflows.job import Job

_COHORT = 2000
_SAMPLE = 300  # combos on which recipes are compared


def panel_stage(job: Job, endpoint: Endpoint | None) -> None:
    """Uses the version's stored recipe if it has one, and otherwise chooses one."""
    if not job.settings.uses_global_model or job.count(PANEL):
        return
    job.progress.stage("Fitting the global model")
    if not job.count(PANEL_CHOICE):
        _choose_recipe(job, endpoint)
    if choice := panel_choice(job):
        fit_cohorts(job, choice.candidate)


def panel_choice(job: Job) -> PanelChoice | None:
    if not job.runtime.exists(PANEL_CHOICE.name):
        return None
    stored = job.runtime.collect(job.read(PANEL_CHOICE))["choice"]
    return decode(PanelChoice, stored.iloc[0]) if len(stored) else None


def fit_cohorts(job: Job, candidate: Candidate, origins: list[int] | None = None) -> None:
    """By default at every origin that some combo's folds use, and at the end of history."""
    task, end = job.settings.task, job.layout.end
    fit = partial(_fit, candidate, task, origins is None)
    origins = origins or [end, *origin_grid(end, task)]
    cohorts = ceil(job.count(SERIES) / _COHORT)
    places = pa.table({"origin": origins, "place": list(range(len(origins)))})
    rows = job.runtime.sql(
        f"""
        SELECT series, origin, CAST(place * {cohorts} + digest % {cohorts} AS INT) AS batch
        FROM {{combos}} CROSS JOIN {{places}}
        """,
        combos=job.read(SERIES),
        places=job.runtime.frame(places),
    )
    job.write(PANEL, map_dealt(job.runtime, rows, fit, PANEL.schema(), cohorts * len(origins)))


def _fit(candidate: Candidate, task: Task, if_used: bool, rows: pd.DataFrame) -> Iterator[Block]:
    origin = int(rows["origin"].iloc[0])
    combos = _live_combos(rows, task)
    if if_used and not any(_uses(combo, origin, task) for combo in combos):
        return
    forecasts = forecast_panel(combos, origin, task, candidate.recipe)
    for combo, forecast in zip(combos, forecasts, strict=True):
        if forecast is not None:
            kept = forecast if origin == combo.series.end else replace(forecast, summary=())
            yield {"combo": combo.name, "origin": origin, "forecast": encode(kept)}


def _uses(combo: Combo, origin: int, task: Task) -> bool:
    return origin == combo.series.end or origin in plan_folds(combo.series, task).origins


def _live_combos(rows: pd.DataFrame, task: Task) -> list[Combo]:
    combos = (decode(Combo, text) for text in rows["series"])
    return [one for one in combos if not one.discontinued and not reason_to_skip(one, task)]


def _choose_recipe(job: Job, endpoint: Endpoint | None) -> None:
    task = job.settings.task
    if may_gain_from_search(task, bool(job.layout.regressors), endpoint):
        sample = job.runtime.sql(
            f"SELECT series, 0 AS batch FROM {{combos}} ORDER BY digest, combo LIMIT {_SAMPLE}",
            combos=job.read(SERIES),
        )
        search = partial(_search, task, endpoint)
        choice = map_dealt(job.runtime, sample, search, PANEL_CHOICE.schema(), 1)
    else:
        usual = encode(PanelChoice(Candidate(GLOBAL_MODEL)))
        choice = job.runtime.frame(pa.table({"choice": [usual]}))
    job.write(PANEL_CHOICE, choice)


def _search(task: Task, endpoint: Endpoint | None, rows: pd.DataFrame) -> Iterator[Block]:
    yield {"choice": encode(choose_global_recipe(_live_combos(rows, task), task, endpoint))}
