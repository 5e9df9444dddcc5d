"""Months from weeks, days and hours, against sums of single days."""

import numpy as np
import pandas as pd
import pytest

import combocast
from combocast.cli import main
from combocast.core.calendar import Calendar, periods_of
from combocast.core.fiscal import FiscalCalendar
from combocast.core.frequency import frequency_of
from combocast.planning.fiscal import dated_spans
from combocast.settings.fiscal import PATTERNS
from support.projects import IN_PROCESS, long_table, run_project, table_of
from support.workbooks import sheet_of

QUICK = {"models_to_run": ["snaive"], "effort": "fast", **IN_PROCESS}
WEEKS = pd.date_range("2022-12-07", "2024-08-14", freq="W-WED")
SETTINGS = QUICK | {
    "date_type": "week",
    "week_dated_by": "last_day",
    "weekly_to_daily": True,
    "forecast_horizon": 20,
    "combo_variables": ["id", "What"],
    "measure_variable": "What",
    "measures": {"Units": "flow", "Price": {"weight": "Units"}, "Stock": "balance"},
}


@pytest.mark.parametrize("seed", range(40))
def test_months_add_up_to_their_periods_and_to_their_quarters(seed):
    random = np.random.default_rng(seed)
    date_type = ("week", "week", "week", "day", "hour")[seed % 5]
    weeks = (*PATTERNS.values(), (), (), (), ())[random.integers(8)]
    dated_by = (None, "first_day", "last_day")[random.integers(3)]
    fiscal = FiscalCalendar(int(random.integers(1, 13)), weeks=weeks, week_dated_by=dated_by)
    frequency = frequency_of(date_type, fiscal)
    last = np.datetime64("2024-01-01") + random.integers(730)
    calendar, end = Calendar.fitting([last], frequency), int(periods_of(last, frequency))
    horizon = int(random.integers(1, 1.5 * frequency.per_year))
    dates = calendar.dates(np.arange(end - int(2.5 * frequency.per_year), end + horizon + 1))
    values = pd.Series(random.gamma(2, 50, len(dates)), dates)

    spans = dated_spans(dates, frequency, end, horizon, fiscal, with_months=True).to_pandas()
    spans["amount"] = spans["_share"] * values[pd.to_datetime(spans["date"])].to_numpy()
    totals = spans[spans["_now"]].groupby("_span")["amount"].sum()
    months = totals[totals.index % 100 > 0]

    is_shared = date_type == "week" and not weeks
    offsets = np.arange(7) - calendar.days_before if is_shared else np.arange(1)
    year, quarter, month = fiscal.place(
        np.add.outer(dates.astype("datetime64[D]"), offsets).ravel()
    )
    by_day = pd.Series(values.to_numpy().repeat(len(offsets)) / len(offsets))
    expected = by_day.groupby(10000 * year + 100 * quarter + month).sum().loc[months.index[0] :]
    assert months.to_dict() == pytest.approx(expected.to_dict())
    for size in (100, 10000):
        above = months.groupby(months.index // size * size).sum()
        assert totals[above.index].to_dict() == pytest.approx(above.to_dict())


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    random = np.random.default_rng(1)
    data = pd.concat(
        pd.DataFrame(
            {"id": name, "Brand": brand, "What": what, "Date": WEEKS}
            | {"value": random.gamma(20, 5, len(WEEKS))}
        )
        for name, brand in {"a": "Acme", "b": "Acme", "c": "=Bolt"}.items()
        for what in SETTINGS["measures"]
    )
    weeks, months = pd.date_range("2024-01-03", "2025-01-01", freq="W-WED"), range(1, 13)
    rows = [("a", f"{week:%Y-%m-%d}", 70) for week in weeks]
    rows += [("b", f"2024-{month:02}", 400 + month) for month in months]
    budget = pd.DataFrame(rows, columns=["id", "date", "budget"]).assign(What="Units")
    folder, values = tmp_path_factory.mktemp("weeks"), "2024-08,500 2024-09,300 FY2024Q4,1500"
    (file := folder / "overrides.csv").write_text(
        "id,What,date,value\n" + "".join(f"c,Units,{value}\n" for value in values.split())
    )
    stated = {"budget": budget, "overrides": str(file)}
    return run_project(folder, data, **SETTINGS, attributes=["Brand"], **stated)


def by_day(agent):
    """Each day has its week's figure."""
    past = table_of(agent, "input_data").rename(columns={"target": "forecast"})
    weeks = pd.concat([past, table_of(agent, "forecasts")])
    days = pd.concat(
        weeks.assign(day=pd.to_datetime(weeks["date"]) - pd.Timedelta(days=back))
        for back in range(7)
    )
    return days.pivot(index=["Brand", "id", "day"], columns="What", values="forecast").reset_index()


def by_month(days, key, year=2024):
    days = days[days["day"].dt.year == year].assign(Sales=lambda rows: rows.Price * rows.Units)
    months = days.groupby([key, days["day"].dt.month])
    closing = days[days["day"].dt.is_month_end]
    return {
        "Units": months["Units"].sum() / 7,
        "Price": months["Sales"].sum() / months["Units"].sum(),
        "Stock": closing.groupby([key, closing["day"].dt.month])["Stock"].sum(),
    }


def stored_months(agent, what):
    totals = table_of(agent, "forecast_totals").query("period == 'month' and fiscal_year == 2024")
    return totals[totals["What"] == what].set_index(["id", "fiscal_month"]).sort_index()


@pytest.mark.parametrize("what", SETTINGS["measures"])
def test_a_month_is_totalled_from_its_days_as_suits_its_measure(agent, what):
    months, days = stored_months(agent, what), by_day(agent)
    np.testing.assert_allclose(months["total"], by_month(days, "id")[what])
    np.testing.assert_allclose(months["last_year"], by_month(days, "id", 2023)[what])
    is_open = months.index.get_level_values(1) >= 8
    assert months[is_open].eval("lo_80 < total < hi_80")["a"].all()
    np.testing.assert_allclose(months["hi_95"][~is_open], months["total"][~is_open])


def test_a_weeks_days_end_on_its_date(agent):
    days = table_of(agent, "daily_forecast")
    assert set((pd.to_datetime(days["date"]) - pd.to_datetime(days["date_day"])).dt.days) == {
        *range(7)
    }


def test_budgets_and_values_are_for_a_months_own_days(agent):
    months = stored_months(agent, "Units")
    lengths = pd.date_range("2024-01", periods=12, freq="MS").days_in_month
    np.testing.assert_allclose(months["budget_amount"]["a"], 10 * lengths)
    np.testing.assert_allclose(months["budget_amount"]["b"], 401 + np.arange(12))
    assert months["budget_chance"][["a", "b"]].between(0, 1).all()
    totals = months["total"]["c"]
    assert [totals[8], totals[9], totals.loc[10:].sum()] == pytest.approx([500, 300, 1500])


def test_the_workbooks_weeks_add_up_to_its_quarters(agent, tmp_path):
    combocast.write_workbook(agent, tmp_path / "plan.xlsx")
    units = sheet_of(tmp_path / "plan.xlsx", "2024").loc["Units"]
    year = stored_months(agent, "Units")["total"].sum()
    assert units.filter(regex="Actual|Forecast").sum() == pytest.approx(year)
    assert [units.filter(regex="^Q").sum(), units["2024"]] == pytest.approx([year, year])


@pytest.fixture
def export(agent, tmp_path):
    file, root = tmp_path / "settings.yaml", agent.settings.path
    file.write_text(
        f"{{project_name: test, path: '{root}', combo_variables: [id, What], "
        "target_variable: value, date_type: week, forecast_horizon: 20}"
    )

    def export(*options):
        status = main(["export", str(file), str(out := tmp_path / "out.csv"), *options])
        return status or pd.read_csv(out)

    return export


def test_an_export_by_brand_and_month_has_only_the_bounds_that_are_known(agent, export):
    rows, expected = export("--by", "Brand", "--period", "month"), by_month(by_day(agent), "Brand")
    rows = rows[rows["period"] < "2025"]
    for what, totals in expected.items():
        np.testing.assert_allclose(rows[rows["What"] == what]["total"], totals)
    assert rows.query("Brand == 'Acme'")["hi_80"].isna().all()
    alone = rows[(rows["Brand"] == "'=Bolt") & (rows["What"] == "Price")]
    np.testing.assert_allclose(alone["hi_80"], stored_months(agent, "Price")["hi_80"]["c"])


def test_periods_go_across(agent, export):
    rows = export("--by", "total", "--period", "quarter", "--across").set_index("What")
    assert list(rows) == [*(f"FY2024 Q{at}" for at in (1, 2, 3, 4)), "FY2025 Q1 (part)"]
    year = stored_months(agent, "Units")["total"].sum()
    assert rows.loc["Units"].iloc[:4].sum() == pytest.approx(year)
    weeks = export("--by", "id").query("id == 'a' and What == 'Units'")
    issued = table_of(agent, "forecasts").query("combo == 'a--Units'").sort_values("date")
    assert weeks["period"].tolist() == issued["date"].astype(str).tolist()
    np.testing.assert_allclose(weeks[["total", "lo_80"]], issued[["forecast", "lo_80"]])


def test_an_export_that_cannot_be_made_says_why(export, capsys):
    assert (export("--by", "Band"), export("--period", "day")) == (2, 2)
    said = capsys.readouterr().err
    assert "no key or attribute" in said
    assert "weekly_to_daily" in said


def months_of(folder, weekday, **stated):
    """At 700 a week, with a horizon from late in November 2024 to the end of 2025."""
    data = long_table({"a": np.full(70, 700.0)}, end="2024-11-24", freq=f"W-{weekday}")
    for name in stated.keys() & {"events", "overrides"}:
        (folder / f"{name}.csv").write_text(stated[name].replace(" ", "\n"))
        stated[name] = str(folder / f"{name}.csv")
    agent = run_project(folder, data, **QUICK, date_type="week", forecast_horizon=60, **stated)
    totals = table_of(agent, "forecast_totals").query("period == 'month' and fiscal_year == 2025")
    return agent, totals.set_index("fiscal_month").sort_index()


DAILY = 100.0 * pd.date_range("2025-01", periods=12, freq="MS").days_in_month.to_numpy()


@pytest.mark.parametrize("weekday", ["MON", "SAT"])
def test_an_amount_for_a_month_moves_that_month_alone(tmp_path, weekday):
    _, months = months_of(
        tmp_path,
        weekday,
        overrides="id,date,end_date,amount a,2025-03,,1000 a,2025-07,2025-08,-300 a,FY2025Q4,,90",
        events="id,kind,start,amount a,one_off,2025-04,500",
    )
    added = months["total"] - DAILY
    assert added.loc[:9].tolist() == pytest.approx([0, 0, 1000, 500, 0, 0, -300, -300, 0], abs=1e-6)
    assert added.loc[10:].sum() == pytest.approx(90)


def test_a_months_value_overrules_its_changes(tmp_path):
    overrides = "id,date,value,percent,amount a,2025-04,3000,, a,2025-04,,10, a,2025-04,,,50"
    agent, months = months_of(tmp_path, "MON", overrides=overrides)
    assert set(table_of(agent, "overrides").query("value.isna()")["status"]) == {"overruled"}
    np.testing.assert_allclose(months["total"], DAILY)


@pytest.mark.parametrize("weekday", ["MON", "SAT"])
@pytest.mark.parametrize("by_month", [(), (1, 2, 3, 8, 9)])
def test_the_weeks_dated_in_a_month_are_budget_enough_for_it(tmp_path, weekday, by_month):
    weeks = pd.date_range("2025-01-01", "2025-12-31", freq=f"W-{weekday}")
    rows = [(f"{week:%Y-%m-%d}", 700) for week in weeks if week.month not in by_month]
    rows += [(f"2025-{month:02}", DAILY[month - 1]) for month in by_month]
    budget = pd.DataFrame(rows, columns=["date", "budget"]).assign(id="a")
    agent, months = months_of(tmp_path, weekday, budget=budget)
    np.testing.assert_allclose(months["budget_amount"], DAILY)
    year = table_of(agent, "forecast_totals").query("period == 'year' and fiscal_year == 2025")
    assert year["budget_amount"].item() == pytest.approx(36_500)
