"""Forecast again with other events. A combo keeps its choice, its weights and its backtests."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from combocast.agent.combo import Case
from combocast.agent.refit import Refit
from combocast.core.outcome import Outcome
from combocast.pipeline.batches import Block
from combocast.pipeline.fitting.cohorts import cohort_stage, forget_waiting
from combocast.pipeline.fitting.rivals import told_of_rivals
from combocast.pipeline.fitting.series import series_stage
from combocast.pipeline.fitting.snapshot import series_with, store_events
from combocast.pipeline.job import Job
from combocast.pipeline.rows import ComboResult, derive
from combocast.project.version import column_list
from combocast.runtime import Frame
from combocast.statements.event_placer import Events
from combocast.tables.notes import LLM_FORECASTS, REVISED, REVISED_SERIES
from combocast.tables.table import NUMBER, TEXT, WHOLE, Table, date_column
from combocast.tables.work import OUTCOMES, SERIES


def refit_with(job: Job, events: Events) -> None:
    """Make these the version's events. The series come last, so a crash loses no refit."""
    if not _refit_changed(job, events):
        return
    store_events(job, events)
    for table, revised in ((OUTCOMES, REVISED), (SERIES, REVISED_SERIES)):
        replace_rows(job, table, job.read(revised))


def replace_rows(job: Job, table: Table, revised: Frame) -> None:
    """Of the combos that `revised` has."""
    columns = column_list(table.columns)
    query = f"""
        SELECT {columns} FROM {{stored}} WHERE combo NOT IN (SELECT combo FROM {{revised}})
        UNION ALL SELECT {columns} FROM {{revised}}
    """
    job.write(table, job.sql(query, stored=job.read(table), revised=revised))


def compare_without_llm(job: Job, events: Events) -> None:
    unaided = events.without_llm()
    differs = len(unaided.placed) < len(events.placed) and _refit_changed(job, unaided)
    horizon, combos = job.settings.forecast_horizon, job.run.combos
    query = f"""
        SELECT combo, aided.`date`, horizon, aided.forecast AS with_llm,
            coalesce(unaided.unreviewed, aided.unreviewed) AS without_llm,
            (coalesce(own, 0) + coalesce(shared, 0) / {combos}) / {horizon} AS tokens
        FROM {{aided}} AS aided LEFT JOIN {{unaided}} AS unaided USING (combo, horizon)
        LEFT JOIN (
            SELECT combo, sum(tokens) AS own FROM {{_readings}} GROUP BY combo
        ) AS reviews USING (combo)
        CROSS JOIN (SELECT sum(tokens) AS shared FROM {{_readings}} WHERE combo IS NULL) AS reader
    """
    aided = _forecasts(job, OUTCOMES, "is_leaf AND status <> 'skipped'")
    without = _forecasts(job, REVISED, "is_leaf") if differs else _schema(job).empty_table()
    job.write(LLM_FORECASTS, job.sql(query, aided=aided, unaided=without))


def _refit_changed(job: Job, events: Events) -> bool:
    """Whether any series changes. Those that do are in the scratch tables, with their outcomes."""
    query = """
        SELECT now.* FROM {now} AS now JOIN {_series} AS stored
        ON now.combo = stored.combo AND now.series <> stored.series
    """
    job.write(REVISED_SERIES, job.sql(query, now=told_of_rivals(job, series_with(job, events))))
    if not job.count(REVISED_SERIES):
        return False
    cases = job.sql(
        """
        SELECT combo, digest, stake, series, outcome, true AS is_wanted
        FROM {_revised_series} JOIN {_outcomes} USING (combo)
        UNION ALL SELECT combo, digest, stake, series, NULL, false FROM {_series}
        WHERE combo NOT IN (SELECT combo FROM {_revised_series})
        """
    )
    forget_waiting(job)
    job.write(REVISED, REVISED.schema().empty_table())
    cohort_stage(job, _WithOtherEvents(job.task), cases, into=REVISED)
    series_stage(job, _WithOtherEvents(job.task), into=REVISED)
    return True


class _WithOtherEvents(Refit):
    def __call__(self, case: Case) -> Outcome:
        stored, outcome = super().start(case), super().__call__(case)
        if stored.status == "fallback":
            outcome = replace(outcome, status="fallback", reason=stored.reason)
        decision = replace(outcome.decision, transcript=stored.decision.transcript)
        return replace(outcome, decision=decision)

    def start(self, case: Case) -> Outcome:
        stored = super().start(case)
        factors = {at: one for at, one in stored.factors.items() if at < case.combo.series.end}
        return replace(stored, status="ok", reason="", factors=factors)


def _schema(job: Job) -> pa.Schema:
    day = date_column(job.layout)
    figures = dict.fromkeys(["forecast", "unreviewed"], NUMBER)
    return pa.schema({"combo": TEXT, "date": day, "horizon": WHOLE, **figures})


def _forecasts(job: Job, outcomes: Table, where: str) -> Frame:
    return derive(job, _steps, _schema(job), where, outcomes)


def _steps(result: ComboResult) -> Iterator[Block]:
    """Without its launch, a new series has no forecast, which counts as zero."""
    horizon = result.horizon
    made = {"forecast": result.outcome.forecast, "unreviewed": result.unreviewed.forecast}
    yield {
        "date": result.combo.series.dates_ahead(horizon),
        "horizon": np.arange(1, horizon + 1),
        **{name: np.zeros(horizon) if values is None else values for name, values in made.items()},
    }
