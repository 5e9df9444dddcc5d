"""One small project, whose year is half over, and the budgets that people give it."""

import numpy as np
import pandas as pd
import pytest

import combocast
from combocast.statements.names import Directory
from support.hierarchies import keyed_table
from support.inputs import settings_with
from support.projects import IN_PROCESS, agent_for, long_table, seasonal, table_of
from support.statements import plan_for

PLACES = [("North", "Ash"), ("North", "Elm"), ("South", "Fir")]
MONTHS = pd.date_range("2025-01-01", periods=12, freq="MS")
BY_MONTH = pd.DataFrame(
    {"Region": region, "City": city, "Date": month, "Budget": 100.0 + 10 * at}
    for at, (region, city) in enumerate(PLACES)
    for month in MONTHS
)
QUICK = {"models_to_run": ["snaive"], "effort": "fast", **IN_PROCESS}


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    histories = {one: seasonal(42, seed) for seed, one in enumerate(PLACES)}
    histories["South", "New"] = np.full(3, 5.0)
    agent = agent_for(
        tmp_path_factory.mktemp("budget"),
        keyed_table(histories, end="2025-06-01"),
        combo_variables=["Region", "City"],
        hierarchy=["Region > City"],
        forecast_horizon=8,
        budget=BY_MONTH,
        **QUICK,
    )
    combocast.iterate_forecast(agent)
    return agent


def totals_of(agent, version):
    totals = table_of(agent, "forecast_totals").query("agent_version == @version")
    totals = totals.assign(quarter=totals["fiscal_quarter"].fillna(0).astype(int))
    return totals.set_index(["fiscal_year", "quarter", "combo"]).sort_index()


def budgets_after(agent, budget):
    version = combocast.reconcile_forecast(agent, budget=budget).agent_version
    return totals_of(agent, version)["budget_amount"].dropna()


def figures_of(agent, source, **changes):
    settings = agent.settings.model_copy(update=changes)
    found = plan_for(agent.source, settings, budget=source).budget.to_pylist()
    return sorted(
        (row["combo"], str(row["date"]), str(row["last_date"]), row["value"]) for row in found
    )


def test_months_add_up_to_each_quarter_year_and_total(agent):
    totals = totals_of(agent, 1)
    assert totals["budget_amount"][2025, 0].dropna().to_dict() == {
        "(all)--(all)": 3960,
        "North--(all)": 2520,
        "North--Ash": 1200,
        "North--Elm": 1320,
        "South--(all)": 1440,  # a city that began this year holds back no total
        "South--Fir": 1440,
    }
    assert totals["budget_amount"][2025, 3, "North--Elm"] == 330
    assert totals["budget_amount"][2026].isna().all()
    np.testing.assert_allclose(totals["budget_variance"], totals["total"] - totals["budget_amount"])
    assert len(table_of(agent, "budget").query("agent_version == 1")) == 36


def test_a_new_budget_needs_no_refit_and_the_same_one_no_version(agent):
    budget = pd.DataFrame(
        [("North", "FY2025", 2600), ("South", "FY2025", 1500), ("Total", "FY2025 Q3", 1000)],
        columns=["node", "period", "value"],
    )
    assert budgets_after(agent, budget).to_dict() == {
        (2025, 0, "(all)--(all)"): 4100,
        (2025, 0, "North--(all)"): 2600,
        (2025, 0, "South--(all)"): 1500,
        (2025, 3, "(all)--(all)"): 1000,
    }
    runs = table_of(agent, "runs")
    assert table_of(agent, "forecasts").groupby(["combo", "date"])["forecast"].nunique().eq(1).all()
    assert combocast.reconcile_forecast(agent, budget=budget[::-1]).agent_version == len(runs)


def test_the_chance_agrees_with_the_bounds_and_is_settled_once_a_quarter_closes(agent):
    totals = totals_of(agent, 1).loc[2025]
    planned = {
        (0, "(all)--(all)"): ("hi_80", 0.1),
        (0, "North--Ash"): ("lo_95", 0.975),
        (4, "North--(all)"): ("lo_80", 0.9),
        (1, "North--Elm"): ("total", 1),
    }
    rows = [(at[1], at[0] or None, totals[name][at]) for at, (name, _) in planned.items()]
    rows.append(("North--Elm", 2, totals["total"][2, "North--Elm"] + 1))
    budget = pd.DataFrame(rows, columns=["combo", "quarter", "budget"]).assign(year=2025)
    version = combocast.reconcile_forecast(agent, budget=budget).agent_version
    found = totals_of(agent, version).loc[2025]["budget_chance"].dropna().to_dict()
    expected = {at: chance for at, (_, chance) in planned.items()} | {(2, "North--Elm"): 0}
    assert found == pytest.approx(expected)


def test_a_budget_with_gaps_is_not_passed_off_as_whole(agent, caplog):
    """The horizon ends in February, so next year's months count up to there, and its year not."""
    next_year = pd.DataFrame(
        {
            "City": "Ash",
            "Date": ["2026-01", "2026-02", "2026-03", "FY2026"],
            "Budget": [1, 2, 4, 99],
        }
    )
    found = budgets_after(agent, pd.concat([BY_MONTH[1:], next_year]))
    assert set(found[2025, 0].index) == {"North--Elm", "South--Fir", "South--(all)"}
    assert found[2025, 2, "(all)--(all)"] == 990
    assert found[2026, 0].to_dict() == {"North--Ash": 3}
    assert "does not cover FY2025 for North--Ash" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("City,date,budget\nAshe,2025-01,1\nAsh,2025-01,1", "row 2: .*Ashe"),
        ("City,date,budget\nAsh,2025-01,1\nAsh,2025-01-31,2", "repeat a period"),
        ("City,date,budget\nAsh,soon,1", "no date that can be read"),
        ("City,2025-01,2025-02\nAsh,1,tbc", "text for a number:\n  row 2, .2025-02.: .tbc"),
        ("City,Jan,Feb\nAsh,1,2", "a column for each period"),
        ("Region,Cty,FY2025\nNorth,Ash,1", "rename .Cty"),
    ],
)
def test_a_fault_is_named_and_nothing_is_written(agent, tmp_path, text, message):
    (file := tmp_path / "budget.csv").write_text(text)
    before = len(table_of(agent, "runs"))
    with pytest.raises(combocast.UserError, match=message):
        combocast.reconcile_forecast(agent, budget=file)
    assert len(table_of(agent, "runs")) == before


def test_a_column_per_period_reads_as_a_row_per_figure(agent, tmp_path):
    wide = BY_MONTH.pivot(index=["Region", "City"], columns="Date", values="Budget").reset_index()
    wide.to_excel(tmp_path / "budget.xlsx", index=False, startrow=2)
    assert figures_of(agent, tmp_path / "budget.xlsx") == figures_of(agent, BY_MONTH)


def test_figures_are_read_as_a_ledger_writes_them(agent, tmp_path):
    (file := tmp_path / "budget.csv").write_text(
        "node;Jan-25;Feb-25;Mar-25;FY25 Q2;Jul-25;Owner\nAsh;1.200;-;;(2.000,50);n/a;Sales\n"
    )
    assert figures_of(agent, file) == [
        ("North--Ash", "2025-01-01", "2025-01-01", 1200),
        ("North--Ash", "2025-02-01", "2025-02-01", 0),
        ("North--Ash", "2025-04-01", "2025-06-01", -2000.5),
    ]


def test_a_project_of_weeks_takes_a_budget_by_month(tmp_path):
    history = long_table({"Ash": seasonal(60)}, end="2025-11-28", freq="W-FRI")
    budget = pd.DataFrame({"id": "Ash", "Date": MONTHS + pd.offsets.MonthEnd(), "value": 400})
    agent = agent_for(
        tmp_path, history, date_type="week", forecast_horizon=5, budget=budget, **QUICK
    )
    combocast.iterate_forecast(agent)
    budgets = totals_of(agent, 1).loc[2025]["budget_amount"]
    assert sorted(budgets) == [*[400] * 12, *[1200] * 4, 4800]


def test_a_name_is_found_however_its_accents_are_stored():
    assert Directory([("\u00c5sh",)]).as_keys("A\u030ash") == ("\u00c5sh",)


def test_a_month_that_a_spreadsheet_stores_as_its_first_day_names_a_fiscal_period():
    fiscal = {"fiscal_calendar": "4-5-4", "fiscal_year_start": 2, "date_type": "month"}
    settings = settings_with(combo_variables=["id"], target_variable="value", **fiscal)
    table = pd.DataFrame([["a", 1, 2, 3]], columns=["id", "2024-02-01", "2024-03-01", "2024-04-01"])
    history = long_table({"a": seasonal(200)}, "2024-01-28", "W")
    budget = plan_for(
        history, settings.model_copy(update={"repeated_rows": "sum"}), budget=table
    ).budget
    assert list(map(str, budget["date"].to_pylist())) == ["2024-02-04", "2024-03-03", "2024-04-07"]
