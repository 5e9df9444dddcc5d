import numpy as np
import pandas as pd
import pytest

import combocast
from combocast.core.errors import HeldError, UserError
from combocast.report.wording import amount
from support.events import sheet
from support.jobs import assert_same_tables
from support.projects import agent_for, run_project, seasonal, table_of
from support.reports import report_of
from support.updates import copy_of
from support.workbooks import sheet_of

MEASURES = {
    "Revenue": "Price * Volume",
    "Price": {"weight": "Volume"},
    "Margin": "(Revenue - Cost) / Revenue",
    "Staff": "balance",
}
QUICK = {"effort": "fast", "max_combo_seconds": 0, "models_to_run": ["theta"]}
BOOKS = QUICK | {"combo_variables": ["Shop", "What"], "measure_variable": "What"}
MONTHS = pd.date_range("2022-01-01", "2024-09-01", freq="MS")


def books():
    series = {}
    for seed, (shop, size) in enumerate({"North": 1000, "South": 300}.items()):
        volume = seasonal(len(MONTHS), seed, size, size / 30)
        series[shop, "Volume"] = volume
        series[shop, "Price"] = seasonal(len(MONTHS), seed + 2, 20 + 15 * seed, 0.5, 6)
        series[shop, "Cost"] = volume * 12
        series[shop, "Staff"] = np.full(len(MONTHS), (100.0, 26.0)[seed])
    wide = pd.DataFrame(series, MONTHS.rename("Date")).rename_axis(columns=["Shop", "What"])
    return wide.unstack().rename("value").reset_index()


def written(folder, name, text):
    (folder / f"{name}.csv").write_text(text)
    return {name: str(folder / f"{name}.csv")}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("measures")
    events = "Shop,What,kind,start,percent,reason\nNorth,Volume,one_off,2024-11,20,fair\n"
    overrides = "Shop,What,date,percent,value\n,Price,2024-12,10,\n,Volume,2025-01,,2000\n"
    files = written(folder, "events", events) | written(folder, "overrides", overrides)
    return run_project(folder, books(), **BOOKS, measures=MEASURES, hierarchy=["Shop"], **files)


def by_measure(rows, column, *index):
    return rows.fillna({"Shop": "all"}).pivot(index=["Shop", *index], columns="What", values=column)


def assert_formulas_hold(wide):
    np.testing.assert_allclose(wide.Revenue, wide.Price * wide.Volume)
    np.testing.assert_allclose(wide.Margin, 1 - wide.Cost / wide.Revenue)


@pytest.mark.parametrize("column", ["model_forecast", "forecast"])
def test_formulas_hold_at_every_level_before_and_after_overrides(project, column):
    rows = table_of(project, "reconciled_forecasts")
    assert set(rows.level) == {"What", "Shop / What"}
    assert_formulas_hold(wide := by_measure(rows, column, "date"))
    sums = ["Revenue", "Volume", "Cost", "Staff"]
    np.testing.assert_allclose(wide.loc["all"][sums], (wide.loc["North"] + wide.loc["South"])[sums])
    assert ((rows.lo_95 <= rows.forecast) & (rows.forecast <= rows.hi_95)).all()
    prices = rows[rows.combo == "(all)--Price"]
    assert (prices.hi_80 - prices.lo_80 < prices.forecast).all()


def test_a_flow_chooses_the_method_where_a_formula_leads(project):
    assert "3 nodes of Cost reconciled" in str(combocast.iterate_forecast(project))


def test_a_percent_on_a_rates_total_moves_its_mean(project):
    override = table_of(project, "overrides").set_index("What").loc["Price"]
    rows = table_of(project, "reconciled_forecasts").set_index(["combo", "date"])
    assert override.forecast == pytest.approx(rows.forecast["(all)--Price", override.date])
    assert override.forecast == pytest.approx(1.1 * override.model_forecast)


def test_a_year_has_the_closing_balance_and_the_overall_margin(project):
    years = table_of(project, "forecast_totals").query("period == 'year' and fiscal_year == 2024")
    for column in ("actual", "forecast", "total", "last_year"):
        assert_formulas_hold(wide := by_measure(years, column))
        assert wide.Staff.tolist() == pytest.approx([100, 26, 126])
    assert ((years.lo_80 <= years.total + 1e-9) & (years.total - 1e-9 <= years.hi_80)).all()
    assert (years.hi_95 - years.lo_95 < 0.3 * years.total).all()


def test_a_formulas_components_are_its_operands_and_add_up(project):
    parts = table_of(project, "forecast_components")
    forecasts = table_of(project, "forecasts").set_index(["combo", "date"]).forecast.sort_index()
    np.testing.assert_allclose(parts.groupby(["combo", "date"]).amount.sum(), forecasts)
    fair = parts[parts.date == pd.Timestamp("2024-11-01").date()].set_index(["combo", "component"])
    revenue = fair.amount["North--Revenue"]
    assert revenue["one_off: fair"] == pytest.approx(0.2 * revenue["baseline"])


def test_a_scenario_reaches_the_formulas(project, tmp_path):
    events = written(tmp_path, "events", "What,kind,start,percent\nPrice,one_off,2024-10,-50\n")
    combocast.run_scenarios(project, {"sale": events})
    rows = table_of(project, "scenario_forecasts")
    assert_formulas_hold(wide := by_measure(rows, "forecast", "date"))
    base = by_measure(table_of(project, "forecasts"), "forecast", "date")
    assert (wide.Revenue / base.Revenue).tolist() == pytest.approx([0.5, 1, 1, 1, 1, 1] * 2)
    sums = table_of(project, "scenario_components").groupby(["combo", "date"]).amount.sum()
    np.testing.assert_allclose(sums, rows.set_index(["combo", "date"]).forecast.sort_index())


def test_the_report_leads_with_one_measure(project):
    report = report_of(project)
    revenue = table_of(project, "forecasts").query("What == 'Revenue'").forecast.sum()
    assert f"Revenue: {amount(revenue)} forecast for" in report.text("h1")
    assert report.nodes["(all)--Staff"]["forecast"] == 126
    assert "(all)--(all)" not in report.nodes
    assert "components" not in report.nodes["(all)--Price"]


@pytest.mark.slow
def test_without_a_hierarchy_the_budget_and_the_report_follow_the_measures(tmp_path):
    plan = "Shop,What,FY2024\nNorth,Price,30\nNorth,Volume,12000\nNorth,Cost,90000\n"
    agent = run_project(
        tmp_path, books(), **BOOKS, measures=MEASURES, **written(tmp_path, "budget", plan)
    )
    years = table_of(agent, "forecast_totals").query("period == 'year' and fiscal_year == 2024")
    budget = by_measure(years, "budget_amount").loc["North"]
    assert (budget.Revenue, budget.Margin) == pytest.approx((360_000, 0.75))
    year, now, before = 4, *(by_measure(years, one).sum() for one in ("total", "last_year"))
    margin = report_of(agent).nodes["(all)--Margin"]["fiscal"][year]
    expected = [1 - one.Cost / one.Revenue for one in (now, before)]
    assert [margin["total"], margin["lastYear"]] == pytest.approx(expected, rel=1e-3)

    combocast.write_workbook(agent, tmp_path / "plan.xlsx")
    across = sheet_of(tmp_path / "plan.xlsx", "2024")
    assert across.loc["Margin", "2024"] == pytest.approx(expected[0])
    assert across.loc["Staff", ["Sep 2024\nActual", "Q3 2024"]].tolist() == [126, 126]

    price = years.set_index("combo")["hi_80"]["North--Price"]
    plan = pd.DataFrame(
        [
            ("North--Price", "FY2024", price),
            ("North--Staff", "2024-08", 1),
            ("North--Staff", "2024-09", 101),
        ],
        columns=["combo", "date", "budget"],
    )
    combocast.reconcile_forecast(agent, budget=plan)
    totals = table_of(agent, "forecast_totals").query("agent_version == 2 and budget_amount > 0")
    found = totals.sort_values("combo")[["budget_amount", "budget_chance"]]
    np.testing.assert_allclose(found, [[price, 0.1], [101, 0]])


def test_the_gate_sees_a_fault_in_a_small_measure(project, tmp_path):
    data = books()
    data.loc[data.What == "Staff", "value"] *= 10
    kept = {name: getattr(project.settings, name) for name in ("hierarchy", "events", "overrides")}
    agent = agent_for(copy_of(project, tmp_path), data, **BOOKS, measures=MEASURES, **kept)
    with pytest.raises(HeldError, match="Staff: Past values changed"):
        combocast.update_forecast(agent)


def test_a_lone_rate_is_averaged_and_a_week_is_not_split(tmp_path):
    weeks = pd.date_range("2023-01-02", "2024-12-09", freq="W-MON")
    data = pd.DataFrame({"id": "margin", "Date": weeks, "value": 0.398})
    settings = {"date_type": "week", "weekly_to_daily": True, "measures": {"value": "rate"}}
    agent = run_project(tmp_path, data, **QUICK, **settings)
    np.testing.assert_allclose(table_of(agent, "forecast_totals").total, 0.398)
    np.testing.assert_allclose(table_of(agent, "daily_forecast").forecast, 0.398)


@pytest.mark.parametrize(
    ("measures", "message"),
    [
        ({"A": "B * 2", "B": "A / 2"}, "go round in a circle"),
        ({"Revenue": "Price * Volume", "Price": "rate"}, "only if Price has a weight"),
        ({"Revenue": "Price * Volumes"}, "Did you mean Volume"),
        ({"Staff": "balanse"}, "Did you mean balance"),
        ({"Staff": {"kind": "balance", "weight": "Cost"}}, "is for a rate"),
    ],
)
def test_measures_that_cannot_hold_are_refused(tmp_path, measures, message):
    with pytest.raises(UserError, match=message):
        run_project(tmp_path, books(), **BOOKS, measures=measures)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("overrides", "Shop,What,date,value\nNorth,Revenue,2024-10,5", "override Price or Volume"),
        ("overrides", "Shop,What,date,value\nNorth,,2024-10,5", "name its measure"),
        ("overrides", "Shop,What,date,value\nNorth,Staff,FY2024 Q4,5", "add up over time"),
        ("overrides", "Shop,What,date,value\n,Price,2024-10,5", "add up over series"),
        ("events", "Shop,kind,start,percent\nNorth,one_off,2024-10,5", "name its measure"),
        ("events", "What,kind,start,percent\nMargin,one_off,2024-10,5", "on a formula"),
    ],
)
def test_changes_that_do_not_fit_a_measure_are_refused(tmp_path, name, text, message):
    with pytest.raises(UserError, match=message):
        run_project(tmp_path, books(), **BOOKS, measures=MEASURES, **written(tmp_path, name, text))


def test_a_balance_is_not_rolled_up_by_summing(tmp_path):
    rolled = {"date_type": "quarter", "repeated_rows": "sum", "forecast_horizon": 2}
    with pytest.raises(UserError, match="cannot be added up"):
        run_project(tmp_path, books(), **BOOKS, measures=MEASURES, **rolled)


@pytest.mark.slow
def test_a_bridge_and_an_explanation_never_sum_a_rate_or_a_balance(project, tmp_path):
    agent = agent_for(
        copy_of(project, tmp_path), None, **BOOKS, measures=MEASURES, hierarchy=["Shop"]
    )
    overrides = sheet("Shop,What,date,value\nNorth,Staff,2024-11,110\nNorth,Staff,2024-12,104")
    budget = sheet("Shop,What,FY2024\n,Staff,120\n,Margin,0.5")
    combocast.reconcile_forecast(agent, overrides=overrides, budget=budget)
    assert "of (all)--Revenue, from version 1" in str(combocast.compare_forecast(agent))
    combocast.compare_forecast(agent, budget=True)

    rows = table_of(agent, "bridge").query("period == 'year' and fiscal_year == 2024")
    totals = table_of(agent, "forecast_totals").query("period == 'year' and fiscal_year == 2024")
    totals = totals.pivot(index="combo", columns="agent_version", values="total")
    rows = rows.set_index(["comparison", "combo"]).sort_index()
    np.testing.assert_allclose(rows.loc["version", ["total_before", "total_after"]], totals)
    np.testing.assert_allclose(rows.loc["version", "overrides"], totals[2] - totals[1], atol=1e-6)
    staff = rows.xs("(all)--Staff", level="combo")[["total_before", "baseline", "overrides"]]
    np.testing.assert_allclose(staff, [[120, 6, 4], [126, 0, 4]], atol=1e-6)
    assert rows.loc["budget", "actuals"].isna().all()

    issued = table_of(project, "reconciled_forecasts").sort_values("date").set_index("combo")
    for measure in ("Price", "Margin"):
        table = combocast.explain_forecast(project, measure).table.set_index("date")
        np.testing.assert_allclose(table.pop("forecast"), issued.forecast[f"(all)--{measure}"])
        np.testing.assert_allclose(table.sum(axis="columns"), issued.forecast[f"(all)--{measure}"])
    assert "The forecast is 126.0 at the end" in str(combocast.explain_forecast(project, "Staff"))


def test_a_profit_may_be_a_loss_and_a_budgeted_price_meets_its_volume(tmp_path):
    data = books()
    revenue = data[data.What == "Volume"].value.to_numpy() * data[data.What == "Price"].value
    data.loc[data.What == "Cost", "value"] = 0.999 * revenue.to_numpy()
    measures = {
        "Revenue": "Price * Volume",
        "Price": {"weight": "Volume"},
        "Profit": "Revenue - Cost",
    }
    rows = [("North", "Price", "FY2024", 20), ("South", "Price", "FY2024", 35)]
    for month in range(1, 13):
        day = f"2024-{month:02}"
        rows += [("North", "Volume", day, 1000), ("South", "Volume", day, 300 * (month > 1))]
    budget = pd.DataFrame(rows, columns=["Shop", "What", "date", "budget"])
    agent = agent_for(tmp_path, data, **BOOKS, measures=measures, hierarchy=["Shop"])
    combocast.iterate_forecast(agent)
    combocast.reconcile_forecast(agent, budget=budget)
    assert (combocast.get_agent_forecast(agent).query("What == 'Profit'").lo_95 < 0).all()
    years = table_of(agent, "forecast_totals").query("period == 'year' and fiscal_year == 2024")
    budgeted = years.query("agent_version == 2").set_index("combo").budget_amount
    assert budgeted["(all)--Revenue"] == pytest.approx(240_000 + 115_500)


@pytest.mark.slow
@pytest.mark.spark
def test_spark_updates_measures_on_a_retail_calendar_as_the_local_engine_does(tmp_path, spark):
    overrides = written(tmp_path, "overrides", "What,date,percent\nPrice,FY2025 P1,10\n")
    settings = BOOKS | overrides | {"measures": MEASURES, "hierarchy": ["Shop"]}
    settings["fiscal_calendar"] = "4-4-5"
    fiscal = agent_for(tmp_path, None, **settings).settings.fiscal
    ends = {month: fiscal.days_of(month.year, period=month.month)[1] for month in MONTHS}
    data = books().assign(Date=lambda rows: rows["Date"].map(ends))
    first = run_project(tmp_path / "local", data[data["Date"] < data["Date"].max()], **settings)
    copy_of(first, tmp_path / "spark")
    for engine in ("local", "spark"):
        combocast.update_forecast(agent_for(tmp_path / engine, data, engine=engine, **settings))
    compared = assert_same_tables(tmp_path / "spark" / "test", tmp_path / "local" / "test")
    assert compared >= {"forecast_totals", "forecast_components", "overrides"}
