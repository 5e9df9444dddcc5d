"""Series that are made from a known truth, and their forecasts as siblings in one panel."""

from dataclasses import replace

import holidays
import numpy as np
import pandas as pd

from combocast.agent.combo import Agent, Case
from combocast.core.calendar import Calendar, periods_of
from combocast.core.series import Combo, Regressor, Series
from combocast.core.task import Task
from combocast.effects.explaining import contribute_all
from combocast.effects.pooling import prior_of

DATE_TYPES = {"h": "hour", "D": "day", "W-MON": "week", "MS": "month", "QS": "quarter"}


def dates_until(end, periods, freq):
    return pd.date_range(end=end, periods=periods, freq=freq)


def feast(dates, country, name=""):
    """Marks the dates whose day has a public holiday with `name` in its name."""
    code, _, region = country.partition("-")
    years = range(dates[0].year, dates[-1].year + 1)
    found = holidays.country_holidays(code, region or None, years, language="en_US")
    days = pd.to_datetime([day for day, title in found.items() if name in title])
    return dates.normalize().isin(days)


def history_of(dates, truth, horizon, seed=0, noise=0.03, **known):
    """The truth with noise, less its last `horizon` values."""
    date_type = DATE_TYPES[dates.freqstr.removesuffix("-JAN").replace("H", "h")]
    values = np.asarray(truth, float) * (
        1 + np.random.default_rng(seed).normal(0, noise, len(dates))
    )
    regressors = {name: Regressor(np.asarray(x, float), True) for name, x in known.items()}
    start = int(periods_of(dates[0], date_type))
    return Series(Calendar.fitting(dates, date_type), start, values[:-horizon], regressors)


def pooled(histories, task):
    sums = contribute_all(histories, task)
    return replace(task, priors={histories[0].end: prior_of(sums)})


def outcome_among(histories, horizon, **task):
    """Of the first, which may borrow from the others."""
    task = pooled(histories, Task(horizon, effort="fast", back_test_scenarios=1, **task))
    return Agent(task, ["id"])(Case(Combo("a", ("a",), histories[0])))


def miss(forecast, truth, where=slice(None)):
    """WMAPE against the end of the truth."""
    truth = np.asarray(truth)[-len(forecast) :]
    return np.abs(forecast - truth)[where].sum() / np.abs(truth[where]).sum()
