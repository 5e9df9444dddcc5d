import numpy as np
import pandas as pd
import pytest
import yaml

import combocast
from combocast.cli import main
from support.closes import OVERRIDES, SETTINGS
from support.events import sheet
from support.jobs import assert_same_rows, assert_same_tables
from support.projects import IN_PROCESS, agent_for, run_project, table_of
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


WEEKLY = IN_PROCESS | {
    "project_name": "test",
    "combo_variables": ["id", "What"],
    "target_variable": "value",
    "measure_variable": "What",
    "measures": {"Revenue": "Price * Volume", "Price": {"weight": "Volume"}},
    "date_type": "week",
    "forecast_horizon": 8,
    "models_to_run": ["naive"],
    "effort": "fast",
}
BUDGET = "id,What,FY2024\na,Price,90\na,Volume,5000\nb,Price,110\nb,Volume,5500"


def months_and_prices(folder, engine):
    agent, file = agent_for(folder, None, engine=engine, **WEEKLY), folder / "settings.yaml"
    combocast.reconcile_forecast(agent, budget=sheet(BUDGET))
    file.write_text(yaml.safe_dump(WEEKLY | {"path": str(folder), "engine": engine}))
    options = ["--by", "total", "--period", "month"]
    assert main(["export", str(file), str(folder / "plan.csv"), *options]) == 0
    assert main(["export", str(file), str(folder / "wide.csv"), *options, "--across"]) == 0
    return {
        "months": table_of(agent, "forecast_totals").query("period == 'month'"),
        "prices": combocast.compare_forecast(agent, budget=True).table.query("mix.abs() > 0"),
        **{name: pd.read_csv(folder / f"{name}.csv") for name in ("plan", "wide")},
    }


def test_both_engines_give_the_same_months_prices_and_exports(tmp_path, spark):
    random, weeks = np.random.default_rng(0), pd.date_range("2023-10-07", "2024-11-16", freq="7D")
    index = pd.MultiIndex.from_product([["a", "b"], ["Price", "Volume"], weeks])
    data = index.to_frame(index=False, name=["id", "What", "Date"])
    first = run_project(tmp_path / "1", data.assign(value=random.gamma(20, 5, len(data))), **WEEKLY)
    found, expected = (
        months_and_prices(copy_of(first, tmp_path / engine), engine)
        for engine in ("spark", "local")
    )
    for name, rows in expected.items():
        assert len(rows), name
        assert_same_rows(found[name], rows, name)
