"""The planning workbook of a project that has been through two closes."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

import combocast
from combocast.cli import main
from combocast.planning.outline import by_each_key, outline
from combocast.workbook import writing
from support.hierarchies import keyed_table
from support.jobs import settings_file
from support.projects import IN_PROCESS, agent_for, seasonal, table_of
from support.workbooks import assert_totals_match, block_of, sheet_of

PLACES = [("North", "=1+1"), ("North", "007"), ("South", "<r>Fir & Co</r>")]
HISTORY = keyed_table({one: seasonal(41, at) for at, one in enumerate(PLACES)}, end="2025-05-01")
LINES = ["(all)--(all)", "North--(all)", "North--007", "North--=1+1", "South--(all)"]
QUICK = {"combo_variables": ["Region", "City"], "models_to_run": ["snaive"], "effort": "fast"}
BUDGET = pd.DataFrame(PLACES, columns=["Region", "City"]).assign(FY2025=[1400, 1500, 1600])
EVENTS = pd.DataFrame(
    [("North", "one_off", "2025-09", 30, "@SUM(A1) fair")],
    columns=["node", "kind", "start", "amount", "reason"],
)
OVERRIDES = pd.DataFrame(
    [
        ("North", "007", "2025-07", "2027-03", None, "0.5%", None, "=cmd|' /C calc'!A0"),
        ("South", None, "FY2025 Q4", None, 400, None, None, "<r>Fir & Co</r>"),
        (None, None, "FY2025 Q3", None, None, None, -12.5, "https://example.org"),
    ],
    columns=["Region", "City", "date", "end_date", "value", "percent", "amount", "reason"],
)


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workbook")
    OVERRIDES.to_csv(folder / "overrides.csv", index=False)
    settings = {**QUICK, **IN_PROCESS, "hierarchy": ["Region > City"], "forecast_horizon": 9}
    combocast.iterate_forecast(agent_for(folder, HISTORY, hist_end_date="2025-04-01", **settings))
    stated = {"budget": BUDGET, "events": EVENTS, "overrides": folder / "overrides.csv"}
    combocast.update_forecast(agent := agent_for(folder, HISTORY, **settings, **stated))
    more = pd.DataFrame([{"node": "007", "date": "2025-06", "amount": 50}])
    combocast.run_scenarios(agent, {"+More": {"overrides": more}})
    return agent


@pytest.fixture(scope="module")
def file(agent, tmp_path_factory):
    combocast.write_workbook(agent, file := tmp_path_factory.mktemp("saved") / "plan.xlsx")
    return file


def test_its_totals_equal_the_tables(agent, file):
    totals = table_of(agent, "forecast_totals").query("agent_version == 2")
    assert_totals_match(file, totals, LINES, "2025")
    outlook = block_of(file, "Outlook", "2025")
    assert outlook["Budget"].tolist() == [4500, 2900, 1500, 1400, 1600]
    np.testing.assert_allclose(outlook["Against budget"], outlook["Outlook"] - outlook["Budget"])


def test_actuals_run_into_the_forecast(agent, file):
    row = sheet_of(file, "2025").loc["007"]
    history = HISTORY.set_index(["City", "Date"])["value"]
    forecast = combocast.get_agent_forecast(agent).set_index(["City", "date"])["forecast"]
    assert row["May 2025\nActual"] == pytest.approx(history["007", "2025-05-01"])
    assert row["Jun 2025\nForecast"] == pytest.approx(forecast["007", "2025-06-01"])


def test_the_bridge_runs_from_the_last_close_to_the_outlook(agent, file):
    bridge, outlook = (block_of(file, name, "2025") for name in ("Bridge", "Outlook"))
    last = table_of(agent, "forecast_totals").query("agent_version == 1 and period == 'year'")
    last = last[last["fiscal_year"] == 2025].set_index("combo")["total"][LINES]
    np.testing.assert_allclose(outlook["Last forecast"], last)
    np.testing.assert_allclose(bridge.drop(columns="Outlook").sum(axis=1), outlook["Outlook"])
    assert bridge.loc["North", "Events"] > 0
    assert block_of(file, "Outlook", "2026, to Feb 2026")["Last forecast"].isna().all()


def test_a_scenario_stands_beside_the_base(file):
    scenarios = block_of(file, "Scenarios", "2025")
    np.testing.assert_allclose(scenarios["+More"] - scenarios["Base"], scenarios["Against base"])
    assert scenarios["Against base"].tolist() == pytest.approx([50, 50, 50, 0, 0])


def test_accuracy_is_that_of_the_last_close(agent, file):
    scored = table_of(agent, "forecast_accuracy")[["error", "actual"]].sum()
    bias = sheet_of(file, "Accuracy").loc["Total", "Bias as issued"]
    assert bias == pytest.approx(scored["error"] / scored["actual"])


def test_peoples_text_stays_text(file):
    book = load_workbook(file)
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert not [cell for cell in cells if cell.data_type == "f" or cell.hyperlink]
    typed = {
        "=1+1",
        "007",
        "South / <r>Fir & Co</r>",
        "@SUM(A1) fair",
        *OVERRIDES["reason"].dropna(),
    }
    assert typed < {cell.value for cell in cells}


def test_it_is_outlined_frozen_and_set_up_to_print(file):
    sheet = load_workbook(file)["2025"]
    assert [sheet.row_dimensions[row].outlineLevel for row in range(5, 10)] == [0, 1, 2, 2, 1]
    assert (sheet.freeze_panes, sheet.print_title_rows) == ("B5", "$1:$4")
    assert sheet["B5"].number_format.startswith("#,##0")


def test_its_overrides_sheet_reads_back_and_takes_more(agent, file, tmp_path, caplog):
    assert combocast.reconcile_forecast(agent, overrides=file).agent_version == 2
    assert "not used" not in caplog.text
    book = load_workbook(file)
    assert book["Overrides"]["D5"].value == "2027-03"  # past the horizon, and kept
    for column, value in zip("BCE", ["<r>Fir & Co</r>", date(2025, 6, 1), 77], strict=True):
        book["Overrides"][f"{column}9"] = value
    book.save(tmp_path / "filled.xlsx")
    combocast.reconcile_forecast(agent, overrides=tmp_path / "filled.xlsx")
    forecast = combocast.get_agent_forecast(agent).set_index(["City", "date"])["forecast"]
    assert forecast["<r>Fir & Co</r>", "2025-06-01"] == pytest.approx(77)
    combocast.publish_forecast(agent, 2)


def test_too_many_series_are_refused_before_anything_is_read(agent, tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "MAX_SERIES_YEARS", 5)
    with pytest.raises(combocast.UserError, match="This version has 3 for 2"):
        combocast.write_workbook(agent, tmp_path / "plan.xlsx")
    assert not list(tmp_path.iterdir())


def test_days_with_no_hierarchy_go_by_month_under_subtotals(tmp_path, capsys):
    days = {one: seasonal(75, at, period=7) for at, one in enumerate(PLACES)}
    history = keyed_table(days, end="2025-12-10", freq="D")
    BUDGET[:2].to_csv(tmp_path / "budget.csv", index=False)
    own = {"date_type": "day", "forecast_horizon": 21, "budget": "budget.csv", "num_cores": 1}
    settings = str(settings_file(tmp_path, history, mlflow={"enabled": False}, **QUICK, **own))
    assert main(["iterate", settings]) == 0
    file = str(tmp_path / "plan.xlsx")
    assert main(["workbook", settings, file]) == 0
    total, months = sheet_of(file, "2025").loc["Total"], history.groupby(history.Date.dt.month)
    assert total["Nov 2025\nActual"] == pytest.approx(months["value"].sum()[11])
    assert total["2025"] == pytest.approx(history["value"].sum() + total["Dec 2025\nForecast"])
    budgets = block_of(file, "Outlook", "2025")["Budget"].dropna()
    assert budgets.to_dict() == {"North": 2900, "007": 1500, "=1+1": 1400}
    assert main(["reconcile", settings, "--set", f"overrides={file}"]) == 0
    assert "Nothing has changed" in capsys.readouterr().out
    assert main(["workbook", settings, file, "--set", f"overrides={file}"]) == 2
    assert "is the `overrides` file" in capsys.readouterr().err


def test_a_subtotal_of_one_part_shares_its_line():
    leaves = [("b", "Store 10", "x"), ("b", "Store 9", "x"), ("a", "Only", "x")]
    assert [(one.label, one.depth) for one in outline(leaves, by_each_key(3))] == [
        ("Total", 0),
        ("a / Only / x", 1),
        ("b", 1),
        ("Store 9 / x", 2),
        ("Store 10 / x", 2),
    ]
