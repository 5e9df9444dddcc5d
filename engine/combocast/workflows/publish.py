"""Derive the public tables from the stored outcomes, then make the version current."""

import logging
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

import pyarrow as pa

from combocast.project.runs import Run, save_run
from combocast.report import build_report
from combocast.tables import results as tables
from combocast.tables.table import Table
from combocast.tables.work import SERIES
from combocast.tracking import log_version
from combocast.workflows import rows
from combocast.workflows.hierarchy import reconcile_stage
from combocast.workflows.issuing import issue_forecasts, split_weeks
from combocast.workflows.job import Job
from combocast.workflows.panel_stage import panel_choice
from combocast.workflows.results import RowsOf, derive
from combocast.workflows.totals import accuracy_of, tokens_of


def write_results(job: Job) -> None:
    job.progress.stage("Writing the results")
    _write(job, tables.BEST_RUNS, rows.best_run, "is_leaf")
    if job.count(SERIES) > job.run.combos:
        _write(job, tables.NODE_RUNS, rows.best_run, "NOT is_leaf")
    _write(job, tables.BACKTESTS, rows.backtests)
    _write(job, tables.EDA, rows.eda)
    _write(job, tables.MODEL_SUMMARIES, rows.model_summaries)
    _write(job, tables.TRANSCRIPTS, rows.transcripts)
    _add_panel_transcript(job)
    issue_forecasts(job)
    reconcile_stage(job)


def complete(job: Job, metrics: Mapping[str, float] = {}, also_track: Sequence[Table] = ()) -> Run:
    """Readers trust a version once its status says so, so that is written last."""
    if job.run.forecast_table is tables.DAILY_FORECAST:
        split_weeks(job)
    totals = {**accuracy_of(job), **tokens_of(job)}
    job.progress.stage("Logging to MLflow")
    mlflow_run_id = log_version(
        job.runtime,
        job.settings,
        job.version,
        kind=job.run.kind,
        metrics={**{name: one for name, one in totals.items() if one is not None}, **metrics},
        tables=[table.name for table in (tables.BEST_RUNS, tables.BACKTESTS, *also_track)],
        pages=_report(job) if job.settings.mlflow.enabled else {},
    )
    job.runtime.write(job.read(tables.FORECASTS), tables.CURRENT_FORECAST.name)
    finished = {"status": "complete", "finished_at": datetime.now(UTC)}
    run = job.run.model_copy(update={**totals, **finished, "mlflow_run_id": mlflow_run_id})
    save_run(job.runtime, run)
    return run


def _report(job: Job) -> dict[str, str]:
    try:
        return {"report.html": build_report(job.runtime, job.run, job.settings.project_name)}
    except Exception as error:  # like all of tracking, it must not cost the forecast
        logging.getLogger("combocast").warning("MLflow gets no report of this version: %s", error)
        return {}


def _write(job: Job, table: Table, rows_of: RowsOf, where: str = "true") -> None:
    job.write(table, derive(job, rows_of, table.schema(job.layout.stored_keys), where))


def _add_panel_transcript(job: Job) -> None:
    """The search for the global recipe belongs to no combo, so its `combo` is null."""
    choice = panel_choice(job)
    if choice and (steps := list(rows.steps_of(choice.decision))):
        table = pa.Table.from_pylist(steps, tables.TRANSCRIPTS.schema())
        job.append(tables.TRANSCRIPTS, job.runtime.frame(table))
