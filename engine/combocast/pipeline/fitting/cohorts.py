"""Forecast a cohort of combos in each task. Any that need a pass of their own wait for it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from math import ceil

import pandas as pd
import pyarrow as pa

from combocast.agent.cohort import prepared
from combocast.agent.combo import Case, Work
from combocast.agent.refit_plan import RefitPlan
from combocast.core import tuning
from combocast.core.candidate import Candidate
from combocast.core.codec import decode, decode_any
from combocast.core.errors import DeferredError
from combocast.core.outcome import Outcome
from combocast.core.series import Combo, Series
from combocast.core.task import Task
from combocast.models.protocols import BuiltInModel
from combocast.models.registry import panel_models
from combocast.pipeline.batches import Block, map_batches, stacked, unstamped
from combocast.pipeline.fitting.foundation import foundation_stage
from combocast.pipeline.fitting.recipe import chosen_recipe, cohort_size
from combocast.pipeline.fitting.records import outcome_row, waiting_row
from combocast.pipeline.fitting.series import MOST_WAVES
from combocast.pipeline.job import Job
from combocast.runtime import Frame
from combocast.runtime.pieces import packed
from combocast.tables.accuracy import PLANS
from combocast.tables.layout import Layout
from combocast.tables.table import Table
from combocast.tables.work import OUTCOMES, SERIES, STAGED, WAITING

Planner = Callable[[Combo, Series | None, Outcome | None], RefitPlan]

_UNTRAINED_COHORT = 500  # where no model learns from them together


def count_cohorts(task: Task, layout: Layout, series: int) -> tuple[int, int]:
    """And the size that they keep to. The workers play no part, so they change no forecast."""
    size = cohort_size(layout)
    if series < tuning.FEWEST_PANEL_SERIES or not any(one.is_trained for one in panel_models(task)):
        size = min(size, _UNTRAINED_COHORT)
    return ceil(series / size), size


def cohort_stage(
    job: Job, work: Work, cases: Frame, into: Table = OUTCOMES, planner: Planner | None = None
) -> None:
    """`cases` is like `_series`. It may add a previous `outcome`, and for a planner `old_series`.

    A combo that is in `into` already, or whose `is_wanted` is false, is only learned from.
    """
    total, task = job.count(SERIES), job.settings.task
    cases = _marked(job, cases, into, *count_cohorts(task, job.layout, total))
    query = "SELECT cohort, count(*) FROM {cases} WHERE is_wanted GROUP BY cohort ORDER BY cohort"
    left: dict[int, int] = dict(job.query(query, cases=cases).to_numpy().tolist())
    # In this order, so that a combo is not taken for done before all its rows are stored.
    tables = [PLANS, WAITING, into] if planner else [WAITING, into]
    schemas = {table.name: unstamped(table.schema(job.layout)) for table in tables}
    all_wait = not all(isinstance(model, BuiltInModel) for model in panel_models(task))
    worker = _Worker(work, planner, chosen_recipe(job), all_wait, into.name, schemas)
    workers = job.runtime.workers
    at_once = workers * max(2, ceil(len(left) / workers / MOST_WAVES))
    job.progress.stage("Forecasting", total, total - sum(left.values()))
    while wave := list(left)[:at_once]:
        rows = job.sql(
            "SELECT * FROM {cases} JOIN {wave} USING (cohort)",
            cases=cases,
            wave=pa.table({"cohort": wave, "batch": pa.array(range(len(wave)), pa.int32())}),
        )
        pieces = map_batches(job.runtime, rows, worker, STAGED.schema(), len(wave))
        frames = job.runtime.unpacked(pieces, schemas)
        for table in tables:
            if job.has_rows(frames[table.name]):
                job.append(table, frames[table.name])
        left = {cohort: count for cohort, count in left.items() if cohort not in wave}
        job.progress.reach(total - sum(left.values()))
    foundation_stage(job, work)


def forget_waiting(job: Job) -> None:
    """Before a version's combos are forecast for a second time."""
    if job.count(WAITING):
        job.write(WAITING, WAITING.schema().empty_table())


def _marked(job: Job, cases: Frame, into: Table, cohorts: int, size: int) -> Frame:
    """Equal series share a cohort, unless there are so many that they would swamp it."""
    copies = "row_number() OVER (PARTITION BY digest ORDER BY combo) - 1"
    cohort = f"(digest + CAST(floor(({copies}) / {ceil(size / 10)}) AS BIGINT)) % {cohorts}"
    names = job.runtime.schema(cases).names
    columns = ", ".join(name for name in names if name != "is_wanted")
    return job.sql(
        f"""
        SELECT {columns}, cohort,
            {"is_wanted" if "is_wanted" in names else "true"} AND is_done IS NULL AS is_wanted
        FROM {{cases}} JOIN (SELECT combo, {cohort} AS cohort FROM {{cases}}) AS dealt USING (combo)
        LEFT JOIN (
            SELECT combo, true AS is_done FROM {{done}} UNION SELECT combo, true FROM {{_waiting}}
        ) AS done USING (combo)
        """,
        cases=cases,
        done=job.read(into),
    )


@dataclass(frozen=True)
class _Worker:
    work: Work
    planner: Planner | None
    trees: Candidate
    all_wait: bool  # for a foundation model
    into: str
    schemas: dict[str, pa.Schema]

    def __call__(self, rows: pd.DataFrame) -> Iterator[Block]:
        found: dict[str, list[Block]] = {name: [] for name in self.schemas}
        for name, block in self._rows(rows):
            found[name].append(block)
        for name, schema in self.schemas.items():
            for batch in stacked(found.pop(name), schema).to_batches():
                yield {"part": name, "piece": packed(batch)}

    def _rows(self, rows: pd.DataFrame) -> Iterator[tuple[str, Block]]:
        """Every combo is prepared, wanted or not, so that a resumed cohort learns the same."""
        records, cases = rows.to_dict("records"), []
        for row in records:
            combo, previous = decode(Combo, row["series"]), decode_any(Outcome, row.get("outcome"))
            if self.planner:
                old = decode_any(Combo, row["old_series"])
                plan = self.planner(combo, old.series if old else None, previous)
                previous = plan.start
                yield PLANS.name, _plan_row(combo, plan)
            cases.append(Case(combo, previous=previous))
        for row, case in zip(records, prepared(cases, self.work, self.trees), strict=True):
            if row["is_wanted"]:
                finished = None if self.all_wait else self._finished(case)
                yield finished or (WAITING.name, {**row, **waiting_row(case), "models_run": 0})

    def _finished(self, case: Case) -> tuple[str, Block] | None:
        with suppress(DeferredError):
            return self.into, outcome_row(self.work, case)
        return None


def _plan_row(combo: Combo, plan: RefitPlan) -> Block:
    restated, dates = plan.restated_from, combo.series.calendar.dates
    return {
        "combo": combo.name,
        "action": plan.action,
        "plan": plan.plan,
        "reason": plan.reason,
        "restated_from": None if restated is None else dates(restated).item(),
        "unknown_regressors": ", ".join(plan.unknown_regressors) or None,
    }
