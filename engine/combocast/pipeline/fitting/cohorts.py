"""Forecast a cohort of combos in each task. Any that need a pass of their own wait for it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, reduce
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
from combocast.tables.replay import NO_VERSION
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
    cohorts, workers = Cohorts(job, work, cases, into, planner), job.runtime.workers
    at_once = workers * max(2, ceil(len(cohorts.left) / workers / MOST_WAVES))
    job.progress.stage("Forecasting", cohorts.total, cohorts.done)
    while cohorts.left:
        forecast_wave([cohorts], at_once)
        job.progress.reach(cohorts.done)
    foundation_stage(job, work)


class Cohorts:
    """One job's, with the combos that are left in each."""

    def __init__(
        self,
        job: Job,
        work: Work,
        cases: Frame,
        into: Table = OUTCOMES,
        planner: Planner | None = None,
    ) -> None:
        self.job, self.total, task = job, job.count(SERIES), job.settings.task
        self._cases = _marked(job, cases, into, *count_cohorts(task, job.layout, self.total))
        query = "SELECT cohort, count(*) FROM {cases} WHERE is_wanted GROUP BY 1 ORDER BY 1"
        self.left: dict[int, int] = dict(job.query(query, cases=self._cases).to_numpy().tolist())
        # In this order, so that a combo is not taken for done before all its rows are stored.
        self.tables = [PLANS, WAITING, into] if planner else [WAITING, into]
        schemas = {table.name: unstamped(table.schema(job.layout)) for table in self.tables}
        all_wait = not all(isinstance(model, BuiltInModel) for model in panel_models(task))
        explores = job.version != NO_VERSION  # only a version publishes the findings
        self.worker = _Worker(
            work, planner, chosen_recipe(job), all_wait, explores, into.name, schemas
        )

    @property
    def done(self) -> int:
        return self.total - sum(self.left.values())

    def take(self, count: int, first_batch: int) -> tuple[Frame, int]:
        """The rows of up to so many cohorts, with a batch for each, and how many they are."""
        wave = list(self.left)[:count]
        self.left = {cohort: left for cohort, left in self.left.items() if cohort not in wave}
        batches = pa.array(range(first_batch, first_batch + len(wave)), pa.int32())
        dealt = pa.table({"cohort": pa.array(wave, pa.int64()), "batch": batches})
        # Spark applies a filter before it shuffles the series, and a join only afterwards.
        span = f"cohort BETWEEN {min(wave, default=0)} AND {max(wave, default=0)}"
        query = f"SELECT * FROM {{cases}} JOIN {{dealt}} USING (cohort) WHERE {span}"
        return self.job.sql(query, cases=self._cases, dealt=dealt), len(wave)


def forecast_wave(of_jobs: Sequence[Cohorts], most_each: int) -> None:
    """Jobs that have too few cohorts for the workers can share a wave."""
    runtime, parts, owners = of_jobs[0].job.runtime, list[Frame](), list[int]()
    for at, cohorts in enumerate(of_jobs):
        rows, count = cohorts.take(most_each, first_batch=len(owners))
        parts.append(rows)
        owners += [at] * count
    union = "SELECT * FROM {one} UNION ALL SELECT * FROM {other}"
    rows = reduce(lambda one, other: runtime.sql(union, one=one, other=other), parts)
    workers = [cohorts.worker for cohorts in of_jobs]
    work = partial(_pieces, workers, owners)
    schemas = {
        f"{at}{name}": schema
        for at, worker in enumerate(workers)
        for name, schema in worker.schemas.items()
    }
    pieces = map_batches(runtime, rows, work, STAGED.schema(), len(owners))
    frames = runtime.unpacked(pieces, schemas)
    for at, cohorts in enumerate(of_jobs):
        for table in cohorts.tables:
            if cohorts.job.has_rows(found := frames[f"{at}{table.name}"]):
                cohorts.job.append(table, found)


def _pieces(workers: Sequence["_Worker"], owners: list[int], rows: pd.DataFrame) -> Iterator[Block]:
    at = owners[rows["batch"].iloc[0]]
    for name, table in workers[at](rows):
        for batch in table.to_batches():
            yield {"part": f"{at}{name}", "piece": packed(batch)}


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
    explores: bool
    into: str
    schemas: dict[str, pa.Schema]

    def __call__(self, rows: pd.DataFrame) -> Iterator[tuple[str, pa.Table]]:
        found: dict[str, list[Block]] = {name: [] for name in self.schemas}
        for name, block in self._rows(rows):
            found[name].append(block)
        for name, schema in self.schemas.items():
            yield name, stacked(found.pop(name), schema)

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
        cases = prepared(cases, self.work, self.trees, self.explores)
        for row, case in zip(records, cases, strict=True):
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
