from datetime import date

import numpy as np
import pandas as pd
import pytest

from combocast.core.calendar import Calendar, periods_of
from combocast.core.errors import ModelError
from combocast.core.series import Series
from combocast.core.task import Task
from combocast.models.features.calendar import date_features, holiday_features
from support.models import fitted, problem_of
from support.projects import agent_for

US = Task(14, holiday_country="US")


def dated(dates, date_type, values=None):
    values = np.arange(1.0, len(dates) + 1) if values is None else np.asarray(values, dtype=float)
    return Series(Calendar.fitting(dates, date_type), int(periods_of(dates, date_type)[0]), values)


def table(features_of, series, task):
    problem = problem_of(series, task)
    columns = {one.name: one.values for one in features_of(problem)}
    return pd.DataFrame(columns, pd.DatetimeIndex(problem.dates.astype("datetime64[ns]")))


@pytest.mark.parametrize("start", range(1, 13))
@pytest.mark.parametrize(
    ("date_type", "freq"), [("day", "D"), ("week", "W-FRI"), ("month", "ME"), ("quarter", "QS")]
)
def test_fiscal_features_agree_with_pandas_for_every_start_month(start, date_type, freq):
    series = dated(pd.date_range("2022-01-01", "2024-06-30", freq=freq), date_type)
    found = table(date_features, series, Task(8, fiscal_year_start=start))
    last_month = date(2000, (start - 2) % 12 + 1, 1).strftime("%b").upper()
    assert (
        found.fiscal_quarter.tolist() == found.index.to_period(f"Q-{last_month}").quarter.tolist()
    )
    if date_type != "quarter":
        assert set(found.fiscal_month[found.index.month == start]) == {1}
        within = found.fiscal_month - 3 * (found.fiscal_quarter - 1)
        assert found.month_of_fiscal_quarter.tolist() == within.tolist()
        assert set(np.diff(found.fiscal_month)) <= {0, 1, -11}


def test_holidays_and_their_neighbours_are_marked_to_the_very_ends():
    days = pd.date_range("2022-07-05", "2024-12-10")
    found = table(holiday_features, dated(days, "day"), US)
    thanksgivings = found.index[found["holiday: Thanksgiving Day"] == 1]
    assert thanksgivings.strftime("%F").tolist() == ["2022-11-24", "2023-11-23", "2024-11-28"]
    assert found.after_holiday["2022-07-05"] == found.before_holiday["2024-12-24"] == 1
    assert found.loc["2024-12-11":, "holiday"].sum() == 0


def test_easter_moves_between_months():
    months = dated(pd.date_range("2021-01-01", "2023-12-01", freq="MS"), "month")
    found = table(holiday_features, months, Task(6, holiday_country="DE"))
    fridays = found.index[found["holiday: Good Friday"] == 1]
    assert fridays.strftime("%Y-%m").tolist() == ["2021-04", "2022-04", "2023-04", "2024-03"]


def test_a_region_has_holidays_of_its_own(tmp_path):
    days = dated(pd.date_range("2024-01-01", "2024-06-30"), "day")
    for code, expected in [("de", 0), ("de-by", 1)]:
        task = agent_for(tmp_path, None, holiday_country=code).settings.task
        assert table(holiday_features, days, task).holiday["2024-01-06"] == expected
    with pytest.raises(ValueError, match="DE-XX"):
        agent_for(tmp_path, None, holiday_country="DE-XX")


@pytest.mark.parametrize("model", ["regression", "elastic_net"])
def test_a_holiday_in_the_horizon_is_foreseen(model):
    days = pd.date_range("2023-01-01", "2024-11-20")
    closed = table(holiday_features, dated(days, "day"), US).holiday.to_numpy()
    sales = 100 - 60 * closed + np.random.default_rng(0).normal(0, 2, len(closed))
    result = fitted(model, dated(days, "day", sales[:-14]), 14, US, holidays=True)
    assert result.forecast == pytest.approx(100 - 60 * closed[-14:], abs=8)
    assert result.forecast.argmin() == 7  # Thanksgiving


def test_holidays_need_a_country():
    with pytest.raises(ModelError, match="holiday_country"):
        fitted("ets", dated(pd.date_range("2024", periods=30), "day"), holidays=True)
