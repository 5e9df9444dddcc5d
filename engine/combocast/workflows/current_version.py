"""Make a finished version the current one, whether it is new, was held, or is gone back to."""

import logging

from combocast.inputs.wording import counted, some
from combocast.pipeline.job import Job
from combocast.pipeline.track_record.degradation import UpdateCounts
from combocast.pipeline.track_record.scoring import issued_accuracy, score_issued
from combocast.project.runs import Run, all_runs, earlier_runs, save_runs
from combocast.project.version import Version
from combocast.runtime import Runtime
from combocast.settings import Settings
from combocast.summaries.summary import ACCURACY_AND_TOKENS, labelled
from combocast.tables.accuracy import FORECAST_ACCURACY, UPDATE_CHECKS
from combocast.tables.budget import BUDGET
from combocast.tables.events import EVENTS
from combocast.tables.hierarchy import OVERRIDES
from combocast.tables.results import BACKTESTS, BEST_RUNS, CURRENT_FORECAST, FORECASTS
from combocast.workflows.reporting import report_on

_log = logging.getLogger("combocast")


def make_current(job: Job) -> tuple[Job, list[str]]:
    """The job as published, and lines about what that undid.

    Readers trust a version once its status says so, so the statuses are written last.
    """
    runtime, run = job.runtime, job.run
    line = earlier_runs(runtime, run)
    kept = {job.version, *(earlier.agent_version for earlier in line)}
    published = [other for other in all_runs(runtime) if other.is_complete]
    withdrawn = [other for other in published if other.agent_version not in kept]
    restored = [earlier for earlier in line if earlier.status == "withdrawn"]
    is_new = run.status in ("running", "held")

    if run.kind == "update" or ((withdrawn or restored) and runtime.exists(FORECAST_ACCURACY.name)):
        score_issued(job, [one for one in line if one.was_issued or one in restored])
    if is_new:
        run = run.model_copy(update={"mlflow_run_id": _track(job)})
    runtime.write(job.read(FORECASTS), CURRENT_FORECAST.name)
    save_runs(
        runtime,
        run := run.marked("complete"),
        *(earlier.marked("complete") for earlier in restored),
        *(later.marked("withdrawn") for later in withdrawn),
    )

    versions = some([f"version {later.agent_version}" for later in withdrawn], shown=10)
    changes = {
        "Withdrawn": versions and f"{versions}; `combocast publish` can bring any back",
        "Dropped": _dropped_overrides(job, published[-1]) if published else "",
        "No budget": _dropped_budget(job, published[-1]) if published else "",
        "No longer told": _dropped_events(job, published[-1]) if published else "",
    }
    return Job(runtime, run, job.settings, job.progress), labelled(changes)


def undo_unfinished(runtime: Runtime, settings: Settings) -> None:
    """Make the tables that have no version of their own agree with `runs` again.

    A job that dies inside `make_current` leaves them showing a version that was never published.
    """
    if not runtime.exists(CURRENT_FORECAST.name):
        return
    runs, live = all_runs(runtime), runtime.read(CURRENT_FORECAST.name)
    shown = runtime.collect(runtime.sql("SELECT agent_version FROM {live} LIMIT 1", live=live))
    current = next((run for run in reversed(runs) if run.is_complete), None)
    if current is None:
        if len(shown):
            runtime.write(runtime.frame(runtime.schema(live).empty_table()), CURRENT_FORECAST.name)
        return
    job = Job(runtime, current, settings)
    is_stale = shown["agent_version"].tolist() != [job.version]
    if (is_stale or runs[-1].status == "running") and runtime.exists(FORECAST_ACCURACY.name):
        score_issued(job, [run for run in earlier_runs(runtime, current) if run.was_issued])
    if is_stale:
        runtime.write(job.read(FORECASTS), CURRENT_FORECAST.name)


def _track(job: Job) -> str | None:
    if not job.settings.mlflow.enabled:
        return None
    job.progress.stage("Logging to MLflow")
    metrics = job.run.model_dump(include=ACCURACY_AND_TOKENS, exclude_none=True)
    tables = [BEST_RUNS, BACKTESTS]
    if job.run.kind == "update":
        metrics |= UpdateCounts.of(job).metrics | issued_accuracy(job)
        tables += [UPDATE_CHECKS, FORECAST_ACCURACY]
    return job.tracker.log_version(
        job.runtime,
        job.settings,
        job.version,
        kind=job.run.kind,
        metrics=metrics,
        tables=[table.name for table in tables],
        pages=lambda: _report(job),
    )


def _report(job: Job) -> dict[str, str]:
    try:
        run = job.run.marked("complete")
        return {"report.html": report_on(job.runtime, job.settings, run, is_scored=False)}
    except Exception as error:  # like all of tracking, it must not cost the forecast
        _log.warning("MLflow gets no report of this version: %s", error)
        return {}


def _dropped_events(job: Job, replaced: Run) -> str:
    if not job.runtime.exists(EVENTS.name):
        return ""
    dropped = job.query(
        "SELECT name FROM {earlier} EXCEPT SELECT name FROM {events} ORDER BY name",
        earlier=job.read(EVENTS, replaced.agent_version),
    )
    if dropped.empty:
        return ""
    text = f"{counted(len(dropped), 'event')} of version {replaced.agent_version}: "
    text += some(dropped["name"], shown=10)
    if not job.count(EVENTS):
        _log.warning("Dropped %s. To keep them, name their file in the `events` setting.", text)
    return text


def _dropped_budget(job: Job, replaced: Run) -> str:
    if job.count(BUDGET) or not Version(job.runtime, replaced).count(BUDGET):
        return ""
    text = f"version {replaced.agent_version} had one"
    _log.warning("This version has no budget, and %s. Name its file in `budget`.", text)
    return text


def _dropped_overrides(job: Job, replaced: Run) -> str:
    """Those of the version that was current, for periods still to come, that this one lacks."""
    if not job.runtime.exists(OVERRIDES.name):
        return ""
    said = "concat_ws(' ', override, CAST(`date` AS STRING))"  # which a rename leaves as it is
    dropped = job.query(
        f"""
        SELECT combo, `date` FROM {{earlier}}
        WHERE status IN ('applied', 'beyond_horizon')
            AND `date` >= {job.start_of(job.layout.end + 1)}
            AND {said} NOT IN (SELECT {said} FROM {{overrides}})
        EXCEPT SELECT combo, `date` FROM {{overrides}} ORDER BY `date`, combo
        """,
        earlier=job.read(OVERRIDES, replaced.agent_version),
    )
    if dropped.empty:
        return ""
    named = some([f"{row.combo} on {row.date}" for row in dropped.itertuples()], shown=10)
    text = f"{counted(len(dropped), 'override')} of version {replaced.agent_version}: {named}"
    if job.run.kind != "reconcile":  # whose overrides are known to replace the earlier ones
        _log.warning("Dropped %s. To keep them, put them in the `overrides` file.", text)
    return text
