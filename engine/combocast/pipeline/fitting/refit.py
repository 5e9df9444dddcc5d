"""An update's fitting: plan each combo, then refit the stored choices or search again."""

from functools import partial

from combocast.agent.refit import Refit
from combocast.agent.refit_plan import plan_refit, roll_origins
from combocast.core.calendar import periods_of
from combocast.pipeline.fitting.cohorts import cohort_stage, forget_waiting
from combocast.pipeline.fitting.pooling import pooling_stage
from combocast.pipeline.fitting.recipe import carry_recipe
from combocast.pipeline.fitting.search import checked_endpoint, search_stage
from combocast.pipeline.fitting.series import series_stage
from combocast.pipeline.job import Job
from combocast.pipeline.results.result_tables import require_a_forecast
from combocast.pipeline.rows import BLEND
from combocast.project.version import column_list
from combocast.tables.accuracy import REPLACED, UPDATE_CHECKS
from combocast.tables.work import OUTCOMES

_WHY_SEARCHED = "Too many series had degraded, and allow_iterate_forecast is on."


def refit_stage(job: Job, previous: Job) -> None:
    if job.count(REPLACED):  # it has gone on to search again
        return
    origins, task = _panel_origins(job, previous), job.settings.task
    pooling_stage(job, min(origins, default=job.layout.end))
    carry_recipe(job, previous)
    earlier = previous.sql(
        "SELECT combo, series AS old_series, outcome FROM {_series} JOIN {_outcomes} USING (combo)"
    )
    cases = job.sql("SELECT * FROM {_series} LEFT JOIN {earlier} USING (combo)", earlier=earlier)
    signs = previous.run.read_settings()["negative_forecast"]
    planner = partial(plan_refit, origins=origins, task=task, negative_before=signs)
    cohort_stage(job, Refit(job.task), cases, planner=planner)
    series_stage(job, Refit(job.task))
    require_a_forecast(job)


def search_again(job: Job, reserved_tokens: int) -> None:
    """Every series, so that the panel still shares its folds."""
    endpoint = checked_endpoint(job.runtime, job.settings)
    if not job.count(REPLACED):
        forget_waiting(job)
        job.write(REPLACED, job.read(OUTCOMES))
    # The refits go, and what an earlier attempt has searched stays.
    rows = f"SELECT {column_list(OUTCOMES.columns)} FROM"
    job.write(OUTCOMES, job.sql(f"{rows} {{_outcomes}} EXCEPT {rows} {{_replaced}}"))
    query = """
        SELECT series.*, outcome FROM {_series} AS series JOIN {_replaced} AS old USING (combo)
    """
    search_stage(job, endpoint, job.sql(query), reserved_tokens)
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
