from typing import get_args

import numpy as np
import pandas as pd
import pytest

from combocast.core.calendar import Calendar, periods_of
from combocast.core.fiscal import FiscalCalendar
from combocast.core.frequency import FREQUENCIES, DateType


@pytest.mark.parametrize(
    ("date_type", "freq"),
    [
        ("day", "D"),
        ("week", "W-SUN"),
        ("week", "W-WED"),
        ("month", "MS"),
        ("month", "ME"),
        ("quarter", "QS-FEB"),
        ("quarter", "QE"),
        ("year", "YS-JUL"),
        ("year", "YE"),
    ],
)
def test_future_dates_keep_the_convention_of_the_history(date_type, freq):
    dates = pd.date_range("2019-01-01", periods=20, freq=freq).to_numpy("datetime64[D]")
    calendar = Calendar.fitting(dates[:6], date_type)
    last = periods_of(dates[5], date_type)
    assert (calendar.dates(last + np.arange(1, 15)) == dates[6:]).all()


@pytest.mark.parametrize("start", range(1, 13))
def test_fiscal_calendar_agrees_with_pandas_for_every_start_month(start):
    dates = pd.date_range("2023-01-01", periods=24, freq="MS")
    last_month = pd.Timestamp(2000, (start - 2) % 12 + 1, 1).strftime("%b").upper()
    periods = dates.to_period(f"Q-{last_month}")
    years, quarters, _ = FiscalCalendar(start).place(dates)
    assert (years.tolist(), quarters.tolist()) == (periods.qyear.tolist(), periods.quarter.tolist())


def test_every_date_type_has_a_record():
    assert tuple(FREQUENCIES) == get_args(DateType)


@pytest.mark.parametrize("frequency", FREQUENCIES.values(), ids=FREQUENCIES)
def test_a_frequency_agrees_with_pandas(frequency):
    dates = pd.date_range(
        "2019-01-01", periods=400 // frequency.length, freq=frequency.pandas_offset
    )
    periods = periods_of(dates, frequency.name)
    assert (np.diff(periods) == 1).all()
    assert (np.diff(dates.to_period(frequency.pandas_period).asi8) == 1).all()
    assert (Calendar(frequency.name, frequency.pandas_position).dates(periods) == dates).all()
    gaps = np.diff(dates) / np.timedelta64(1, "D")
    assert frequency.days_apart[0] <= gaps.min() <= gaps.max() <= frequency.days_apart[1]
    assert gaps.mean() == pytest.approx(frequency.days, rel=0.001)
