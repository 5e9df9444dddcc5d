"""The periods that a date names, on every frequency and fiscal calendar."""

import numpy as np
import pandas as pd
import pytest

from combocast import UserError
from combocast.statements.budget import BUDGET
from combocast.statements.overrides import OVERRIDES
from support.events import sheet
from support.inputs import saved, settings_with
from support.projects import long_table
from support.statements import plan_for, read


def plan(last, freq, text, file="overrides", **settings):
    keys = {"combo_variables": ["id"], "target_variable": "value", "forecast_horizon": 4}
    data = long_table({"a": np.full(16, 10.0)}, last, freq)
    return plan_for(data, settings_with(**keys, **settings), **{file: sheet(text)})


@pytest.mark.parametrize(
    ("last", "freq", "date_type", "start", "steps"),
    [
        ("2024-07-01", "YS-JUL", "year", 7, {"2025-07-01": 0, "2026-03-15": 0, "2026-07": 1}),
        ("2025-06-30", "YE-JUN", "year", 7, {"2025-07-01": 0, "FY2026": 0, "2026-06-30": 0}),
        ("2024-11-01", "QS-FEB", "quarter", 2, {"2025-04-30": 0, "2025-05": 1, "FY2026 Q3": 2}),
        ("2025-01-31", "QE-JAN", "quarter", 2, {"2025-02-01": 0, "2025-05": 1, "2026-01-31": 3}),
        ("2024-10-01", "QS", "quarter", 2, {"2025-01-01": 0, "2025-04-01": 1, "2025 Q3": 2}),
    ],
)
def test_any_date_in_a_fiscal_quarter_or_year_names_it(last, freq, date_type, start, steps):
    text = "id,date,percent,reason\n" + "\n".join(f"a,{day},10,on {day}" for day in steps)
    found = plan(last, freq, text, date_type=date_type, fiscal_year_start=start)
    assert {x.reason.removeprefix("on "): x.step for x in found.overrides} == steps


@pytest.mark.parametrize(
    ("date_format", "text", "first", "last"),
    [
        ("%G%V", "202503", "2025-01-13", "2025-01-19"),
        ("%d%m%y", "130125", "2025-01-13", "2025-01-13"),
        ("%m/%y", "03/25", "2025-03-01", "2025-03-31"),
        ("%d/%m/%Y", "2025-03", "2025-03-01", "2025-03-31"),
    ],
)
def test_date_format_says_whether_a_date_is_a_month(date_format, text, first, last):
    rows = sheet("Region,date,percent\na,,10").assign(date=text)
    (found,) = read(OVERRIDES, rows, settings_with(date_type="week", date_format=date_format))
    assert (str(found.start.first), str(found.start.last)) == (first, last)


@pytest.mark.parametrize("weekday", range(7))
def test_a_weeks_number_names_the_week_that_is_dated_in_it(weekday):
    last = pd.Timestamp("2024-01-15") + pd.Timedelta(days=weekday)  # in week 3
    found = plan(last, "7D", "id,date,amount\na,2024-W05,10", date_type="week")
    assert [(x.step, x.steps, x.amount) for x in found.overrides] == [(1, 1, 10)]


@pytest.mark.parametrize("text", ["FY21/22", "FY19-20", "Q1 FY2026 P5"])
def test_a_fiscal_period_with_two_meanings_is_refused(text):
    with pytest.raises(UserError, match=f"(?s)no date that can be read.*{text}"):
        read(OVERRIDES, sheet(f"Region,date,percent\na,{text},10"), settings_with())


def test_a_budgets_other_columns_are_named_in_a_warning(caplog):
    rows = sheet("Region,Season,2025-01,2025-02,Budget\na,Winter,1,2,3")
    assert [found.value for found in read(BUDGET, rows, settings_with())] == [1, 2]
    assert "not used: 'Season', 'Budget'" in caplog.text


def test_a_budget_may_reach_into_past_years_and_outlive_its_series():
    text = "id,date,budget\na,2023-10-01,100\ngone,2023-10-01,50"
    found = plan("2024-12-01", "MS", text, "budget")
    assert found.budget["value"].to_pylist() == [100]
    assert sorted(found.statuses["budget"]) == [(0, "applied"), (1, "expired")]


@pytest.mark.parametrize(
    ("form", "text", "labels"),
    [
        (OVERRIDES, "Region,fiscal_year,fiscal_period,percent\na,2025,3,10", ["FY2025 P3"]),
        (BUDGET, "Region,Year,Month,Budget\na,2025,Jan,1\na,2025,2,1", ["2025-01", "2025-02"]),
        (OVERRIDES, "Region,date,percent,known_on\na,2025-01,10,2025-01-05", ["2025-01"]),
        (OVERRIDES, "Region,date,percent,known_on\na,31/01/2025,10,05/01/2025", ["2025-01-31"]),
        (OVERRIDES, "Region,date,value,percent,Note,Note\na,2025-01,N/A,10,x,y", ["2025-01"]),
        (OVERRIDES, "Region;date;percent\na;01.02.2025;10", ["2025-02-01"]),
        (BUDGET, "Region,01/02/2025,01/03/2025\na,1,2", ["2025-02-01", "2025-03-01"]),
    ],
)
def test_files_as_planners_type_them(tmp_path, form, text, labels):
    found = read(form, saved(tmp_path, text), settings_with())
    assert [statement.start.label for statement in found] == labels


@pytest.mark.parametrize(
    ("form", "date_type", "text", "cause"),
    [
        (BUDGET, "month", "Region,Jan-25,Jan-25\na,1,2", "two columns 'Jan-25'"),
        (BUDGET, "day", "Region,01/02/2025,01/03/2025,01/04/2025\na,1,2,3", "may be 2025-0"),
        (OVERRIDES, "month", "Region,date,value\na,03/04/2025,1\nb,04/04/2025,1", "'date'.*may be"),
        (OVERRIDES, "month", "Region,date,end,value\na,03/01/2025,,1", "may be 2025-0"),
        (OVERRIDES, "day", "Region,date,value\na,25-Mar,1", "a day with no year"),
        (OVERRIDES, "month", "Region,date,value\na,March 3rd,1", "a day with no year"),
        (OVERRIDES, "month", "Region,date,value,percent\na,2025-03,#N/A,5", "text for a number"),
    ],
)
def test_what_is_in_doubt_is_refused(tmp_path, form, date_type, text, cause):
    with pytest.raises(UserError, match=cause):
        read(form, saved(tmp_path, text), settings_with(date_type=date_type))


def test_a_lead_time_for_a_balance_serves_nothing(tmp_path, caplog):
    data = long_table({"Sales": np.full(16, 10.0), "Stock": np.full(16, 5.0)})
    settings = settings_with(
        combo_variables=["id"],
        target_variable="value",
        measure_variable="id",
        measures={"Stock": "balance"},
        lead_time=str(saved(tmp_path, "id,lead_time\nSales,1\nStock,1\nStock,2")),
    )
    statuses = plan_for(data, settings).statuses["lead_times"]
    assert statuses == [(2, "applied"), (3, "no_series"), (4, "no_series")]
    assert "serve no combo: 3, 4" in caplog.text
