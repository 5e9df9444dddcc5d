"""Single combos, for tests that need no tables."""

from dataclasses import replace

import numpy as np

from combocast.agent.cohort import prepared
from combocast.agent.combo import Agent, Case
from combocast.core.calendar import Calendar
from combocast.core.series import Combo, Series
from combocast.core.task import Task

END = 659  # December 2024, in months


def series_of(values, date_type="month", **regressors):
    values = np.asarray(values, dtype=float)
    return Series(Calendar(date_type), END - len(values) + 1, values, regressors)


def outcome_of(series, horizon=6, endpoint=None, **task):
    agent = Agent(Task(horizon, **task), ["id"], endpoint)
    (case,) = prepared([Case(Combo("a", ("a",), series))], agent)
    return agent(replace(case, groundwork=replace(case.groundwork, is_in_cohort=False)))


def member_names(outcome):
    return sorted(member.candidate.name for member in outcome.members)
