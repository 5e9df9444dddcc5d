"""A date means the same in every file, and a figure is for the stretch that its date names."""

import numpy as np
import pytest

import combocast
from combocast import UserError
from support.events import QUICK, forecasts_of, sheet
from support.inputs import settings_with
from support.projects import long_table, run_project
from support.statements import plan_for

FLAT = {"models_to_run": ["naive"], **QUICK}
DAYS = long_table({"a": np.full(120, 10.0)}, "2016-02-24", "D")
WEEKS = long_table({"a": np.full(60, 100.0)}, "2025-07-21", "W-MON")


def forecast(folder, data, horizon, **files):
    date_type = "day" if data is DAYS else "week"
    for name, text in files.items():
        (folder / f"{name}.csv").write_text(text)
    paths = {name: str(folder / f"{name}.csv") for name in files}
    agent = run_project(
        folder, data, date_type=date_type, forecast_horizon=horizon, **FLAT, **paths
    )
    return combocast.get_agent_forecast(agent).set_index("date")["forecast"], agent


@pytest.mark.parametrize(
    ("files", "total"),
    [
        ({"events": "kind,start,percent\none_off,2016-03,10"}, 341),
        ({"overrides": "id,date,percent\na,2016-03,10"}, 341),
        ({"events": "kind,start,amount\none_off,2016-03,31"}, 341),
        ({"overrides": "id,date,amount\na,2016-03,31"}, 341),
        ({"overrides": "id,date,value\na,2016-03,341"}, 341),
    ],
)
def test_a_month_of_daily_data_is_a_month(tmp_path, files, total):
    days, _ = forecast(tmp_path, DAYS, 40, **files)
    assert days["2016-03"].to_numpy() == pytest.approx(np.full(31, total / 31))
    assert days.drop(days["2016-03"].index).to_numpy() == pytest.approx(10)


@pytest.mark.parametrize(
    "files",
    [
        {"events": "kind,start,end,amount\none_off,2025-08,2025-09,1000"},
        {"overrides": "id,date,end_date,amount\na,Aug 2025,Sep 2025,1000"},
    ],
)
def test_an_amount_for_a_month_of_weekly_data_is_that_months_total(tmp_path, files):
    weeks, _ = forecast(tmp_path, WEEKS, 12, **files)
    gains = (weeks - 100).groupby(weeks.index.month).sum()
    assert gains.to_dict() == pytest.approx({7: 0, 8: 1000, 9: 1000, 10: 0}, abs=1e-6)


def test_a_week_is_closed_by_its_own_date_or_by_all_its_days(tmp_path):
    events = "kind,start,end\nclosed,2025-08-04,\nclosed,2025-08-18,2025-08-24"
    _, agent = forecast(tmp_path, WEEKS, 5, events=events)
    assert forecasts_of(agent).loc["a"].tolist() == pytest.approx([100, 0, 100, 0, 100])


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("events", "kind,start\nclosed,2025-08-06", "only a part of a week"),
        ("events", "kind,start,end\nclosed,2025-08-04,2025-08-05", "only a part of a week"),
        ("events", "kind,start,end,percent\none_off,2025-08-06,2025-08-07,-50", "only a part"),
        ("events", "kind,start,amount\none_off,2025-08-01,1000", "for a week or for a month"),
        ("overrides", "id,date,end,value\na,2025-08-01,2025-08-31,1000", "or for a month"),
    ],
)
def test_days_that_may_mean_a_week_or_not_are_refused(file, text, cause):
    settings = settings_with(combo_variables=["id"], target_variable="value", date_type="week")
    with pytest.raises(UserError, match=f"(?s){cause}.*row 0: 2025-08"):
        plan_for(WEEKS, settings, **{file: sheet(text)})
