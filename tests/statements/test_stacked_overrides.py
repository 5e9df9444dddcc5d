"""Several overrides on one figure, through whole jobs and all that shows them."""

import numpy as np
import pytest
from openpyxl import load_workbook

import combocast
from combocast.core.errors import HeldError
from combocast.runtime import open_runtime
from combocast.settings import load_settings
from support.events import QUICK, forecasts_of, sheet
from support.hierarchies import keyed_table
from support.projects import run_project, table_of
from support.releases import unpacked
from support.reports import report_of
from support.updates import before, rows_of, run_update

PLACES = [("North", "Ash"), ("North", "Elm"), ("South", "Fir")]
DATA = keyed_table({place: np.full(24, 100.0) for place in PLACES})
FLAT = {"models_to_run": ["naive"], "combo_variables": ["Region", "City"], **QUICK}
ROWS = """
    node,date,percent,amount,value,reason
    Fir,2025-01,-20,,,Strike
    Fir,2025-01,,50,,Order
    Fir,2025-01,,50,,Order
    North,2025-02,10,,,Price
    Ash,2025-02,-50,,,Refit
    Elm,2025-03,5,,,Hope
    Elm,2025-03,,,70,Contract
"""


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    agent = run_project(tmp_path_factory.mktemp("stacked"), DATA, **FLAT)
    combocast.reconcile_forecast(agent, overrides=sheet(ROWS))
    return agent


def test_a_cut_to_one_series_leaves_its_siblings_their_rise(agent):
    assert forecasts_of(agent)[2].tolist() == pytest.approx([55, 110, 100])


def test_each_row_has_its_id_its_status_and_what_it_added(agent):
    rows, stated = rows_of(agent, "overrides", 2), rows_of(agent, "statements", 2)
    added = {"Strike": -20, "Order": 50, "Price": 20, "Refit": -55, "Hope": 0, "Contract": -30}
    assert rows.groupby("reason")["change"].sum().to_dict() == pytest.approx(added)
    parts = rows_of(agent, "forecast_components", 2).query("component == 'overrides'")
    assert parts["amount"].sum() == pytest.approx(sum(added.values()))
    assert set(rows["override"]) == set(stated["statement"])
    unused = stated.query("status != 'applied'").set_index("reason")["status"]
    assert unused.to_dict() == {"Order": "repeated", "Hope": "overruled"}


def test_a_cut_beside_a_larger_rise_reads_as_a_cut_everywhere(agent, tmp_path):
    told = {(one["reason"], one["what"]) for one in report_of(agent).context["statements"]}
    assert told >= {
        ("Strike", "Overridden by -20%: −20.0, on the model’s 100"),
        ("Order", "Overridden by +50, on the model’s 100"),
        ("Order", "Override by +50 not applied: another row says the same"),
    }
    combocast.write_workbook(agent, tmp_path / "plan.xlsx")
    rows = {row[4:] for row in load_workbook(tmp_path / "plan.xlsx")["Events"].values}
    assert rows >= {("by -20%", -20, "Strike"), ("by +50", 50, "Order"), ("by +5%", None, "Hope")}
    text = str(combocast.explain_forecast(agent, "Fir"))
    assert "by -20% for Jan 2025, which comes to -20.0. The reason given: 'Strike'." in text
    assert "by +50 for Jan 2025, which comes to +50.0. The reason given: 'Order'." in text


def test_an_amount_for_a_total_does_not_reopen_a_closed_month(tmp_path):
    (events := tmp_path / "events.csv").write_text("City,kind,start\nAsh,closed,2025-01")
    data = DATA.assign(value=DATA["value"].where(DATA["City"] != "Elm", 0))
    agent = run_project(tmp_path, data, **FLAT, events=str(events))
    combocast.reconcile_forecast(agent, overrides=sheet("node,date,amount\nNorth,2025-01,30"))
    assert forecasts_of(agent)[1].tolist() == pytest.approx([0, 30, 100])


def test_an_update_that_cannot_keep_an_override_is_held(tmp_path):
    agent = run_project(tmp_path, before(DATA, 1), **FLAT)
    (file := tmp_path / "overrides.csv").write_text("node,date,amount\nFir,2025-01,-150")
    with pytest.raises(HeldError, match=r"(?s)cannot all hold.*'South--Fir' on 2025-01-01 -150"):
        run_update(tmp_path, DATA, **FLAT, overrides=str(file), gate="hold")
    assert set(table_of(agent, "current_forecast")["agent_version"]) == {1}
    named = table_of(agent, "attention").query("agent_version == 2")
    assert named[["City", "amount"]].to_numpy().tolist() == [["Fir", 150]]


def test_a_released_override_says_what_it_added(tmp_path):
    settings = load_settings(unpacked("10be41b", tmp_path) / "settings.yaml", [])
    with open_runtime(settings) as runtime:
        rows = runtime.collect(runtime.read("overrides"))
    assert len(rows)
    assert rows["change"].tolist() == pytest.approx(list(rows["forecast"] - rows["model_forecast"]))
    assert rows.groupby("reason")["override"].nunique().tolist() == [1] * rows["override"].nunique()
