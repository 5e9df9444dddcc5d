from datetime import date
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import combocast
from combocast.cli import main
from combocast.core.errors import UserError
from combocast.core.fiscal import FiscalCalendar
from combocast.settings.fiscal import PATTERNS
from support.jobs import settings_file, stored
from support.projects import agent_for, run_project, table_of

QUICK = {"effort": "fast", "max_combo_seconds": 0}
NRF = {"fiscal_year_start": 2, "fiscal_year_named_for": "start"}
# The Saturdays nearest to the end of January. 2017 and 2023 had 53 weeks.
YEAR_ENDS = pd.date_range("2016-01-01", "2026-03-01", freq="RE-N-JAN-SAT")


def periods(pattern):
    """A row for each period of the fiscal years 2016 to 2025."""
    rows = []
    for before, end in pairwise(YEAR_ENDS):
        edges = [*(before + pd.to_timedelta(np.cumsum([0, *PATTERNS[pattern][:-1]]), "W")), end]
        rows += [
            (before.year, at + 1, edges[at] + pd.Timedelta(days=1), edges[at + 1])
            for at in range(len(edges) - 1)
        ]
    return pd.DataFrame(rows, columns=["fiscal_year", "fiscal_period", "start", "end"])


def at_100_a_week(table, dated, until="2023-11-01"):
    table = table[table.end < until]
    weeks = ((table.end - table.start).dt.days + 1) / 7
    sales = pd.DataFrame({"id": "sales", "Date": table[dated], "value": 100 * weeks})
    return pd.concat([sales, sales.assign(id="rent", value=1000.0)])


@pytest.mark.parametrize(("days_late", "rule"), [(3, "N"), (0, "L")])
@pytest.mark.parametrize(("month", "last"), [(1, "DEC"), (2, "JAN"), (9, "AUG")])
def test_years_end_where_pandas_ends_them(days_late, rule, month, last):
    fiscal = FiscalCalendar(month, False, PATTERNS["5-4-4"], 4, days_late)
    ends = pd.date_range("1960-06-01", "2060-06-01", freq=f"RE-{rule}-{last}-FRI")
    years, quarters, numbers = fiscal.place(ends)
    assert years.tolist() == (ends - pd.Timedelta(days=7)).year.tolist()
    assert (set(quarters), set(numbers)) == ({4}, {12})
    assert [fiscal.days_of(year)[1] for year in years] == list(ends.date)


@pytest.mark.parametrize(
    ("pattern", "dated", "last"), [("4-4-5", "end", 600), ("13", "start", 500), ("own", "end", 500)]
)
def test_a_period_is_forecast_by_its_weeks_and_keeps_its_date(tmp_path, pattern, dated, last):
    table, settings = periods(pattern.replace("own", "4-5-4")), NRF | {"fiscal_calendar": pattern}
    if pattern == "own":
        typed = table.assign(fiscal_year="FY" + table.fiscal_year.astype(str))
        typed.iloc[::-1].to_csv(file := tmp_path / "periods.csv", index=False)
        settings = {"fiscal_calendar": str(file)}
    agent = run_project(tmp_path, at_100_a_week(table, dated), **QUICK, **settings)
    forecasts = table_of(agent, "forecasts").pivot(index="date", columns="id", values="forecast")
    ahead = table[table.end > "2023-11-01"].head(6)
    assert list(forecasts.index) == list(ahead[dated].dt.date)
    assert forecasts.sales[ahead[ahead.end == "2024-02-03"][dated].item().date()] == pytest.approx(
        last
    )
    assert forecasts.rent.tolist() == pytest.approx([1000] * 6)
    totals = table_of(agent, "forecast_totals").query("id == 'sales' and period == 'year'")
    year = totals.set_index("fiscal_year").loc[2023]
    assert (year.total, year.last_year) == pytest.approx((5300, 5200))
    assert "length of period" in set(table_of(agent, "forecast_components").component)


@pytest.mark.parametrize(("weekday", "last_date"), [("SAT", (2024, 2, 3)), ("SUN", (2024, 1, 28))])
def test_weeks_events_and_overrides_keep_to_the_retail_year(tmp_path, weekday, last_date):
    weeks = pd.date_range("2021-01-31", "2023-12-31", freq=f"W-{weekday}")
    (tmp_path / "events.csv").write_text("kind,start,percent\none_off,FY2024 P1,50\n")
    (tmp_path / "overrides.csv").write_text("id,date,percent\na,FY2024 Q1,10\n")
    files = {name: str(tmp_path / f"{name}.csv") for name in ("events", "overrides")}
    data = pd.DataFrame({"id": "a", "Date": weeks, "value": 100.0})
    settings = {"date_type": "week", "forecast_horizon": 20, "fiscal_calendar": "4-5-4"}
    agent = run_project(tmp_path, data, **QUICK, **NRF, **files, **settings)
    totals = table_of(agent, "forecast_totals").fillna({"fiscal_quarter": 0})
    months = totals.query("period == 'month' and fiscal_year == 2023").sort_values("fiscal_month")
    assert months.total.tolist() == pytest.approx([*[400, 500, 400] * 3, 400, 500, 500])
    totals = totals.query("period != 'month'").set_index(["fiscal_year", "fiscal_quarter"])
    assert totals.last_date[2023, 0] == date(*last_date)
    found = totals.total[[(2023, 0), (2023, 4), (2024, 1)]].tolist()
    assert found == pytest.approx([5300, 1400, 1.1 * (4 * 150 + 9 * 100)])


def test_days_roll_up_to_periods_that_update_and_report(tmp_path):
    days = pd.date_range("2020-02-02", "2023-11-25")
    data = pd.DataFrame({"id": "a", "Date": days, "value": 10.0})
    settings = {"fiscal_calendar": "4-5-4", "repeated_rows": "sum", "mlflow": {"enabled": False}}
    file = str(settings_file(tmp_path, data, **QUICK, **NRF, **settings, num_cores=1))
    assert main(["iterate", file, "--set", "hist_end_date=2023-10-28"]) == 0
    assert main(["update", file]) == 0
    scored = stored(tmp_path / "out/test/forecast_accuracy").iloc[0]
    assert (scored.date, scored.actual) == (date(2023, 10, 29), 280)
    assert scored.forecast == pytest.approx(280)
    assert main(["report", file, str(tmp_path / "report.html")]) == 0
    assert "actuals to P10 FY2023" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.drop(index=30), "2018 is not one"),
        (lambda table: table.assign(end=table.end - pd.Timedelta(days=1)), "on the day before"),
        (lambda table: table[table.fiscal_year < 2024], "Add the years that it lacks"),
        (lambda table: table.drop(columns="fiscal_period"), "needs rows with"),
        (lambda table: periods("4-5-4"), "Date all periods by their first days"),
    ],
)
def test_a_calendar_that_does_not_fit_is_refused(tmp_path, change, message):
    table = periods("4-4-5")
    change(table).to_csv(file := tmp_path / "periods.csv", index=False)
    with pytest.raises(UserError, match=message):
        combocast.iterate_forecast(
            agent_for(tmp_path, at_100_a_week(table, "end"), fiscal_calendar=str(file))
        )
