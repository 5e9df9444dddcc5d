import pytest

import combocast
from support.closes import OVERRIDES, SETTINGS
from support.events import sheet
from support.jobs import assert_same_rows, assert_same_tables
from support.projects import agent_for
from support.updates import copy_of

pytestmark = [pytest.mark.spark, pytest.mark.slow]


def month_end(agent):
    combocast.label_forecast(agent, "August", agent_version=1)
    combocast.run_scenarios(agent, {"cheaper": {"regressors": {"price": "-10%"}}})
    return [
        combocast.compare_forecast(agent, against="august"),
        combocast.compare_forecast(agent, "North", scenario="cheaper"),
        combocast.compare_forecast(agent, budget=True),
        combocast.explain_forecast(agent, "South"),
    ]


def test_both_engines_label_compare_and_explain_alike(agent, tmp_path_factory, spark):
    budget = sheet("node,FY2024 Q1,FY2024 Q2,FY2024 Q3,FY2024 Q4\nSouth,2000,2000,2100,2100")
    combocast.reconcile_forecast(agent, overrides=sheet(OVERRIDES), budget=budget)
    folders = [copy_of(agent, tmp_path_factory.mktemp(name)) for name in ("spark", "local")]
    found, expected = (
        month_end(agent_for(folder, None, engine=engine, **SETTINGS))
        for folder, engine in zip(folders, ("spark", "local"), strict=True)
    )
    for ours, theirs in zip(found, expected, strict=True):
        assert str(ours) == str(theirs)
        assert_same_rows(ours.table, theirs.table, "table")
    written = assert_same_tables(*(folder / "test" for folder in folders))
    assert written >= {"labels", "bridge", "scenario_forecasts", "scenario_components"}
