"""The one recipe of the global model: searched for on a sample, or kept from the last version."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
import pyarrow as pa

from combocast.agent.cohort import USUAL, live
from combocast.agent.global_recipe import choose_global_recipe, may_gain_from_search
from combocast.agent.replay import Checkpoint, PausedError
from combocast.core.candidate import Candidate
from combocast.core.codec import decode, encode
from combocast.core.outcome import PanelChoice
from combocast.core.series import Combo
from combocast.core.task import Task
from combocast.llm.chat import Endpoint
from combocast.models.registry import GLOBAL_MODEL, panel_models
from combocast.pipeline.batches import Block, map_batches
from combocast.pipeline.fitting.relay import relay
from combocast.pipeline.job import Job
from combocast.runtime import Frame
from combocast.tables.layout import Layout
from combocast.tables.work import PANEL_CHOICE

_COHORT = 2000  # combos that a global model learns from together
_COHORT_VALUES = 2_000_000  # so fewer if they are long, to stay within about 500 MB
_LEAST_COHORT = 20  # but enough to learn from
_SAMPLE = 300  # combos on which recipes are compared
_ALL = "(all)"  # the name of that search, in a relay


def cohort_size(layout: Layout) -> int:
    return min(max(_COHORT_VALUES // layout.values_per_combo, _LEAST_COHORT), _COHORT)


def panel_choice(job: Job) -> PanelChoice | None:
    if not job.runtime.exists(PANEL_CHOICE.name):
        return None
    stored = job.runtime.collect(job.read(PANEL_CHOICE))["choice"]
    return decode(PanelChoice, stored.iloc[0]) if len(stored) else None


def chosen_recipe(job: Job) -> Candidate:
    return choice.candidate if (choice := panel_choice(job)) else USUAL


def carry_recipe(job: Job, previous: Job) -> None:
    """Unless it needs what the settings no longer give."""
    stored = chosen_recipe(previous)
    lacks_regressor = set(stored.recipe.regressors) - set(job.settings.external_regressors)
    lacks_holidays = stored.recipe.holidays and not job.settings.holiday_country
    if stored != USUAL and not (lacks_regressor or lacks_holidays) and _lacks_choice(job):
        job.write(PANEL_CHOICE, pa.table({"choice": [encode(PanelChoice(stored))]}))


def choose_recipe(job: Job, endpoint: Endpoint | None) -> None:
    if job.settings.token_budget == 0:  # any other budget pays for this chat first
        endpoint = None
    if not may_gain_from_search(job.settings.task, endpoint) or not _lacks_choice(job):
        return
    job.progress.stage(f"Choosing the recipe of {GLOBAL_MODEL}")
    size = min(_SAMPLE, cohort_size(job.layout))
    sample = job.sql(
        f"SELECT series, 0 AS batch FROM {{_series}} ORDER BY digest, combo LIMIT {size}",
    )

    def run_round(checkpoints: pa.Table, schema: pa.Schema) -> Frame:
        checkpoint = decode(Checkpoint, checkpoints["checkpoint"][0].as_py())
        return map_batches(
            job.runtime, sample, partial(_search, job.task, None, checkpoint), schema, 1
        )

    if endpoint and endpoint.is_on_driver:
        choice = relay(job.runtime, endpoint, [_ALL], run_round, PANEL_CHOICE)
    else:
        search = partial(_search, job.task, endpoint, None)
        choice = map_batches(job.runtime, sample, search, PANEL_CHOICE.schema(), 1)
    job.write(PANEL_CHOICE, choice)


def _search(
    task: Task, endpoint: Endpoint | None, checkpoint: Checkpoint | None, rows: pd.DataFrame
) -> Iterator[Block]:
    combos = live([decode(Combo, text) for text in rows["series"]], task)
    try:
        yield {"choice": encode(choose_global_recipe(combos, task, endpoint, checkpoint))}
    except PausedError as paused:
        yield {"combo": _ALL, "checkpoint": encode(paused.checkpoint)}


def _lacks_choice(job: Job) -> bool:
    is_run = any(model.name == GLOBAL_MODEL for model in panel_models(job.settings.task))
    return is_run and not job.count(PANEL_CHOICE)
