"""A forecast for a combo whose own work hung or crashed."""

from dataclasses import replace

from combocast.agent.combo import Case, finish, without_fitting
from combocast.agent.series_bench import SeriesBench
from combocast.core.outcome import Outcome
from combocast.core.task import Task
from combocast.evaluation.backtest import Backtester
from combocast.evaluation.folds import plan_folds
from combocast.models.defaults import BENCHMARK


def rescue(task: Task, case: Case, why: str) -> Outcome:
    """Seasonal naive cannot hang, and the panel models' forecasts are already made."""
    series = case.combo.series
    safe = replace(task, models_to_run=(BENCHMARK.model,), models_not_to_run=(), extra_models=())
    backtester = Backtester(series, safe, case.panels)
    folds = case.previous.folds if case.previous else plan_folds(series, task)
    if outcome := without_fitting(case.combo, task):
        return outcome
    outcome = finish(backtester, folds, SeriesBench(backtester, folds, {}), ())
    used = " and ".join(member.candidate.model for member in outcome.members)
    return replace(outcome, status="fallback", reason=f"{why}, so it was forecast by {used}.")
