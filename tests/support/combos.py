"""Single combos, for tests that need no tables."""

import numpy as np

from combocast.agent.combo import Agent, Case
from combocast.core.calendar import Calendar
from combocast.core.series import Combo, Series
from combocast.core.task import Task
from combocast.evaluation.backtest import network_fits
from combocast.evaluation.folds import plan_folds

END = 659  # December 2024, in months


def series_of(values, date_type="month", **regressors):
    values = np.asarray(values, dtype=float)
    return Series(Calendar(date_type), END - len(values) + 1, values, regressors)


def outcome_of(series, horizon=6, endpoint=None, **task):
    task = Task(horizon, **task)
    panels = network_fits(series, task, plan_folds(series, task).origins)
    return Agent(task, ["id"], endpoint)(Case(Combo("a", ("a",), series), panels))


def member_names(outcome):
    return sorted(member.candidate.name for member in outcome.members)
