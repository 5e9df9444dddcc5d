"""A scenario is the job with its statements added, and every job runs those in the settings."""

import numpy as np
import pandas as pd
import pytest

import combocast
from combocast.tables.intervals import BOUNDS
from combocast.workflows import iterate
from support.events import QUICK, sheet
from support.hierarchies import keyed_table
from support.projects import agent_for, long_table, run_project, table_of
from support.reports import report_of
from support.updates import before, rows_of

PLACES = [("North", "Ash"), ("North", "Elm"), ("South", "Fir")]
NOISE = np.random.default_rng(0).normal(1, 0.05, (3, 36))
SHOPS = keyed_table(dict(zip(PLACES, NOISE * [[100], [50], [80]], strict=True)))
TREE = {"combo_variables": ["Region", "City"], "hierarchy": ["Region > City"], **QUICK}
EVENTS = "node,kind,start,end,percent,amount,to,reason\n"
OVERRIDES = "node,date,percent,amount,value\n"
FLAT = {"models_to_run": ["naive"], **QUICK}
MARCH = long_table({"a": np.full(27, 100.0), "b": np.full(27, 50.0)}, "2025-03-01")


def file_of(folder, name, text):
    (file := folder / f"{name}.csv").write_text(text)
    return str(file)


def shops_told(folder, events, overrides, **more):
    folder.mkdir()
    events = file_of(folder, "events", EVENTS + events)
    overrides = file_of(folder, "overrides", OVERRIDES + overrides)
    models = ["naive", "theta"]
    return run_project(
        folder, SHOPS, **TREE, models_to_run=models, events=events, overrides=overrides, **more
    )


def test_a_scenario_equals_the_job_that_is_told_the_same(tmp_path):
    events = """
        North,one_off,2025-02,,,60,,Fair
        Ash,one_off,Q1FY25,,,30,,Quarter
        Fir,constrained,2024-08,2024-09,,,,Shortage
        Fir,one_off,2025-03,,,-500,,Returns
        Elm,moved,2025-04,,,,2025-05,Late
    """.replace(" ", "")
    more_events = """
        Ash,closed,2025-02,,,,,Refit
        Fir,one_off,2025-03,,,470,,Order
        Elm,level_change,2025-03,2025-06,40,,,Ramp
    """.replace(" ", "")
    overrides, more = "North,2025-01,10,,\nNorth,2025-02,,9,\n", "Ash,2025-01,-50,,"
    parts = {
        "events": file_of(tmp_path, "events", EVENTS + more_events),
        "overrides": file_of(tmp_path, "overrides", OVERRIDES + more),
    }
    agent = shops_told(tmp_path / "base", events, overrides, scenarios={"by the job": parts})
    by_the_job = table_of(agent, "scenario_forecasts")
    combocast.run_scenarios(agent, {"afterwards": parts})
    told = shops_told(tmp_path / "told", events + more_events, overrides + more)

    def figures(rows):
        return rows.set_index(["combo", "date"])[["forecast", "model_forecast", *BOUNDS]]

    expected = figures(table_of(told, "forecasts")).sort_index()
    for rows in (by_the_job, table_of(agent, "scenario_forecasts")):
        pd.testing.assert_frame_equal(figures(rows).sort_index(), expected)
    found, parts = (
        table_of(*source).set_index(["combo", "date", "component"])["amount"]
        for source in ((agent, "scenario_components"), (told, "forecast_components"))
    )
    assert found.sub(parts, fill_value=0).abs().max() < 1e-6


def test_a_cut_in_a_scenario_leaves_the_siblings_their_rise(tmp_path):
    agent = run_project(tmp_path, MARCH, **FLAT)
    combocast.reconcile_forecast(agent, overrides=sheet("node,date,percent\nTotal,2025-04,10"))
    combocast.run_scenarios(agent, {"cut": {"overrides": sheet("id,date,percent\na,2025-04,-50")}})
    rows = combocast.get_scenario_forecasts(agent).query("horizon == 1")
    assert rows["forecast"].tolist() == pytest.approx([55, 55])


def test_a_month_that_an_amount_moves_into_cannot_be_closed(tmp_path):
    events = file_of(tmp_path, "events", "id,kind,start,to\na,moved,2025-04,2025-05")
    agent = run_project(tmp_path, MARCH, **FLAT, events=events)
    with pytest.raises(combocast.UserError, match=r"(?s)shut.*are closed.*the version's own"):
        combocast.run_scenarios(agent, {"shut": {"events": sheet("kind,start\nclosed,2025-05")}})


def test_each_job_runs_them_again_and_what_has_passed_expires(tmp_path):
    ramp = "id,kind,start,end,amount\na,level_change,2025-02,2025-05,40\nb,one_off,2025-01,,5"
    scenarios = {
        "ramp": {"events": file_of(tmp_path, "ramp", ramp)},
        "over": {"overrides": file_of(tmp_path, "over", "id,date,percent\na,2025-01,10")},
        "low": {
            "overrides": file_of(tmp_path, "low", "id,date,end_date,value\na,Q1 FY25,Q2 FY25,9")
        },
    }
    agent = run_project(tmp_path, before(MARCH, 3), **FLAT, scenarios=scenarios)
    assert set(rows_of(agent, "scenario_forecasts", 1)["scenario"]) == set(scenarios)
    agent = agent_for(tmp_path, MARCH, **FLAT, scenarios=scenarios)
    summary = str(combocast.update_forecast(agent))
    assert "ramp: +110 (+12.2%); 1 series change; what has passed of its events has" in summary
    assert "over: left out; what has passed of its overrides has expired (row 2)" in summary
    assert "low: left out, since its overrides cannot hold" in summary
    combocast.reconcile_forecast(agent, overrides=sheet("id,date,amount\na,2025-04,1"))
    rows = combocast.get_scenario_forecasts(agent).query("combo == 'a'")
    assert set(rows["agent_version"]) == {3}
    assert rows["forecast"].tolist() == pytest.approx([111, *[120] * 5])
    assert "ramp" in report_of(agent).html


def test_their_files_are_read_once_and_before_any_fit(tmp_path, monkeypatch):
    def scenarios(rows):
        return {"plan": {"overrides": file_of(tmp_path, "plan", f"id,date,value\n{rows}")}}

    faulty = agent_for(tmp_path, MARCH, **FLAT, scenarios=scenarios("c,2025-04,7"))
    with pytest.raises(combocast.UserError, match=r"In the scenario plan.*no single series"):
        combocast.iterate_forecast(faulty)
    assert not list(tmp_path.rglob("_series"))
    monkeypatch.setattr(iterate, "review_stage", lambda *_: scenarios("a,2025-04,8"))
    agent = run_project(tmp_path, MARCH, **FLAT, scenarios=scenarios("a,2025-04,7"))
    assert combocast.get_scenario_forecasts(agent)["forecast"].iloc[0] == 7
