import numpy as np
import pandas as pd
import pytest

import combocast
from combocast.cli import main
from combocast.tables.comparing import PARTS
from support.closes import OVERRIDES, agent_of
from support.events import QUICK, sheet
from support.projects import long_table, run_project, table_of
from support.updates import NAIVE, run_update

SPAN = ["combo", "period", "fiscal_year", "fiscal_quarter"]
DRIFT = 2.5  # a model's level moves a little with one restated month


def parts_of(rows, combo, year=2024, least=DRIFT):
    """Those that matter, for a whole year."""
    [row] = rows.query("combo == @combo and fiscal_year == @year and period == 'year'").index
    return {part: rows.at[row, part] for part in PARTS if abs(rows.at[row, part]) > least}


def assert_adds_up(rows):
    change = rows["total_after"] - rows["total_before"]
    np.testing.assert_allclose(rows[list(PARTS)].sum(axis="columns"), change, atol=1e-7)


def assert_ties_to_totals(agent, rows, column, version):
    totals = table_of(agent, "forecast_totals").query("agent_version == @version")
    paired = rows.merge(totals, on=[*SPAN, "last_date"])
    assert len(paired) > 5
    np.testing.assert_allclose(paired[column], paired["total"], rtol=1e-12)


def test_each_cause_has_its_own_part_at_every_level(agent):
    combocast.label_forecast(agent, "August", agent_version=1)
    account = combocast.compare_forecast(agent)
    rows = table_of(agent, "bridge")
    assert set(rows["against_version"]) == {1}  # the reconciliation came between

    def near(**parts):
        return pytest.approx(parts, abs=DRIFT)

    assert parts_of(rows, "North--Bikes") == near(drivers=100 / 0.81 - 100)
    assert parts_of(rows, "North--Boats").keys() <= {"actuals", "baseline"}
    assert parts_of(rows, "North--Boats")["actuals"] == pytest.approx(30)
    assert parts_of(rows, "South--Bikes") == near(restated=10, events=50)
    assert parts_of(rows, "South--Scooters") == near(overrides=20)
    assert parts_of(rows, "South--Skis") == near(lost_series=-12 * 50)
    assert parts_of(rows, "North--Tents", 2025) == near(new_series=2 * 60)
    assert "South--Kick" not in set(rows["combo"])

    assert_adds_up(rows)
    assert_ties_to_totals(agent, rows, "total_after", 3)
    assert_ties_to_totals(agent, rows, "total_before", 1)
    amounts = ["total_before", *PARTS]
    by_level = rows.groupby(["level", "period"])[amounts].sum()
    assert len(by_level) == 6
    np.testing.assert_allclose(by_level, [by_level.iloc[0]] * 6, atol=1e-7)

    assert set(account.table["combo"]) == {"(all)--(all)"}
    assert str(account.table["last_date"].max()) == "2025-02-01"
    for said in (
        "from version 1 (August) to version 3",
        "Fleet order +50",
        "price +2",
        "Mar 2025,",
    ):
        assert said in str(account)


def test_comparisons_sit_side_by_side_and_a_repeat_replaces_its_own(agent):
    cheaper = {"regressors": {"price": "-10%"}}
    strike = {"events": sheet("Region,kind,start,percent,reason\nSouth,one_off,2024-11,-10,Strike")}
    combocast.run_scenarios(agent, {"cheaper": cheaper, "strike": strike})
    override = combocast.compare_forecast(agent, "south", against="v2").table
    assert parts_of(override, "South--(all)") == pytest.approx({"overrides": 20})
    for _ in range(2):
        account = combocast.compare_forecast(agent, scenario="Strike")
    assert parts_of(account.table, "(all)--(all)") == pytest.approx({"events": -70}, abs=1)
    account = combocast.compare_forecast(agent, "North--Bikes", scenario="cheaper")
    assert list(parts_of(account.table, "North--Bikes")) == ["drivers"]

    rows = table_of(agent, "bridge")
    assert_adds_up(rows)
    assert rows.groupby(["comparison", "scenario"], dropna=False).size().tolist() == [56] * 3
    gain = table_of(agent, "scenario_forecasts").query("scenario == 'cheaper'")["forecast"].sum()
    gain -= combocast.get_agent_forecast(agent)["forecast"].sum()
    years = rows.query("scenario == 'cheaper' and level == 'Total' and period == 'year'")
    assert years["drivers"].sum() == pytest.approx(gain)

    combocast.run_scenarios(agent, {"cheaper": {"regressors": {"price": "-5%"}}})
    assert set(table_of(agent, "bridge")["comparison"]) == {"version"}


def test_the_budget_is_bridged_where_it_is_known(agent):
    quarters = "FY2024 Q1,FY2024 Q2,FY2024 Q3,FY2024 Q4,FY2024"
    budget = sheet(
        f"""
        node,{quarters}
        South--Bikes,900,900,880,870,
        South,,,,,8000
        North--Boats,,,,500,
        """
    )
    combocast.reconcile_forecast(agent, overrides=sheet(OVERRIDES), budget=budget)
    account = combocast.compare_forecast(agent, budget=True)
    rows = table_of(agent, "bridge")
    assert_adds_up(rows)
    assert set(rows["combo"]) == {"South--Bikes", "South--(all)", "North--Boats"}
    expected = {"actuals": 10 + 20, "baseline": 30, "events": 50}
    assert parts_of(rows, "South--Bikes") == pytest.approx(expected, abs=DRIFT)
    expected = {"baseline": 8410 - 8000, "events": 50, "overrides": 20}
    assert parts_of(rows, "South--(all)") == pytest.approx(expected, abs=DRIFT)
    assert "South--(all), from the budget" in str(account)
    assert "In baseline:    the actuals" in str(account)
    boats = combocast.compare_forecast(agent, "Boats", budget=True)
    assert "Q4 2024" in str(boats)
    assert boats.table["actuals"].tolist() == [0]
    with pytest.raises(combocast.UserError, match="North--Bikes has no budget"):
        combocast.compare_forecast(agent, "North--Bikes", budget=True)


def test_going_backwards_turns_each_part_round(agent):
    forwards = combocast.compare_forecast(agent, against=1).table
    backwards = combocast.compare_forecast(agent, against=3, agent_version=1).table
    backwards = backwards.rename(columns={"new_series": "lost_series", "lost_series": "new_series"})
    np.testing.assert_allclose(forwards[list(PARTS)], -backwards[list(PARTS)], atol=1e-7)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"agent_version": 1}, "No version before 1"),
        ({"against": 3}, "Both sides are version 3"),
        ({"against": 1, "scenario": "a"}, "one thing"),
        ({"budget": True}, "no budget"),
        ({"scenario": "a"}, "combocast scenarios"),
        ({"combo": "Nort"}, "did you mean 'North'"),
        ({"combo": "Bikes"}, "no level of `hierarchy`"),
    ],
)
def test_what_cannot_be_compared_is_refused(agent, tmp_path, given, message):
    with pytest.raises(combocast.UserError, match=message):
        combocast.compare_forecast(agent, **given)
    assert not (tmp_path / "test/bridge").exists()


def test_a_project_of_the_first_release_is_compared(released, capsys):
    agent = agent_of(released)
    assert main(["compare", str(released), "--against", "1", "north"]) == 0
    assert "from version 1 to version 3" in capsys.readouterr().out
    rows = table_of(agent, "bridge")
    assert_adds_up(rows)
    assert_ties_to_totals(agent, rows, "total_after", 3)
    forecast = combocast.get_agent_forecast(agent).query("date <= '2025-01-01'")
    overridden = (forecast["forecast"] - forecast["model_forecast"]).sum()
    assert abs(overridden) > 1
    assert rows.query("is_leaf and period == 'year'")["overrides"].sum() == pytest.approx(
        overridden
    )


def test_weeks_dated_apart_and_a_second_update_in_one_period(tmp_path):
    """One series' last week of the year is dated 2024-12-30, and the other's 2025-01-05."""

    def weeks(end, late=0):
        mondays = long_table({"a": [10.0] * 59 + [10 + late]}, end, "W-MON")
        sundays = long_table({"b": [1.0] * 60}, pd.Timestamp(end) + pd.Timedelta(days=6), "W-SUN")
        return pd.concat([mondays, sundays])

    settings = {"date_type": "week", "gate": "off", **NAIVE, **QUICK}
    run_project(tmp_path, weeks("2024-12-09"), **settings)
    run_update(tmp_path, weeks("2024-12-16", late=1), **settings)
    agent, lines = run_update(tmp_path, weeks("2024-12-16", late=2), **settings)
    assert lines["Moved most"] == "a +10 (+20.0%), since version 1"

    firsts = [combocast.explain_forecast(agent, one).table["date"][0] for one in "ab"]
    assert firsts == [pd.Timestamp("2024-12-23"), pd.Timestamp("2024-12-29")]
    combocast.compare_forecast(agent)
    rows = table_of(agent, "bridge")
    assert parts_of(rows, "(all)", least=0) == pytest.approx({"actuals": 2, "baseline": 2 + 4 / 7})
    years = rows.query("period == 'year' and fiscal_year == 2024").set_index("combo")["total_after"]
    totals = table_of(agent, "forecast_totals").query("agent_version == 3 and period == 'year'")
    expected = totals.query("fiscal_year == 2024").set_index("combo")["total"]
    assert years[["a", "b"]].tolist() == pytest.approx(expected[["a", "b"]].tolist())
