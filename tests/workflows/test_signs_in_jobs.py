"""Refunds beside sales, with default settings, through each job and each way in."""

import shutil

import numpy as np
import pandas as pd
import pytest

import combocast
from combocast.cli import main
from combocast.pipeline.totals import in_parts
from support.events import sheet
from support.hierarchies import assert_adds_up, keyed_table
from support.jobs import assert_same_tables, stored
from support.projects import IN_PROCESS, agent_for, long_table, run_project, seasonal, table_of
from support.updates import before, copy_of, rows_of, run_update

QUICK = {"effort": "fast", "models_to_run": ["theta"], **IN_PROCESS}
KEYS = ["Region", "Line"]
SHOPS = {"combo_variables": KEYS, "hierarchy": KEYS, **QUICK}
REFUNDS = -seasonal(level=450, noise=20)
MIRRORED = {"forecast": "forecast", "expected_value": "expected_value", "lo_95": "hi_95"}


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    lines = {
        (region, line): sign * seasonal(seed=seed, level=level, noise=20)
        for seed, region in enumerate(["North", "South", "West"])
        for line, sign, level in [("sales", 1, 1800), ("refunds", -1, 450)]
    }
    return run_project(tmp_path_factory.mktemp("shops"), keyed_table(lines, KEYS), **SHOPS)


@pytest.fixture
def shops(fitted, tmp_path):
    return agent_for(copy_of(fitted, tmp_path), None, **SHOPS)


def test_the_case_of_credits_is_forecast(shared_data, tmp_path, caplog):
    shutil.copytree(shared_data / "cases" / "credit_sign", tmp_path, dirs_exist_ok=True)
    quick = ["num_cores=1", "max_combo_seconds=0", "mlflow.enabled=false"]
    assert main(["iterate", str(tmp_path / "settings.yaml"), *(f"--set={x}" for x in quick)]) == 0
    found = stored(tmp_path / "out/case/current_forecast").sort_values(["id", "date"])["forecast"]
    right = pd.read_csv(tmp_path / "expected.csv")["expected"].to_numpy()
    assert np.abs(found - right).sum() < 0.05 * np.abs(right).sum()
    assert "negative" not in caplog.text


def test_the_global_model_and_the_fiscal_totals_mirror_refunds(tmp_path):
    sales = {f"sales {seed}": seasonal(seed=seed) for seed in range(5)}
    data = long_table({**sales, "refunds": REFUNDS, "twin": -REFUNDS})
    agent = run_project(tmp_path, data, effort="fast", max_iter=0, **IN_PROCESS)
    assert "global_lightgbm" in rows_of(agent, "best_runs", 1).members["refunds"]
    for table, order in {"forecasts": "date", "forecast_totals": ["period", "last_date"]}.items():
        rows = table_of(agent, table).sort_values(order).set_index("combo")
        refunds, twin = rows.loc["refunds", [*MIRRORED]], rows.loc["twin", [*MIRRORED.values()]]
        np.testing.assert_allclose(refunds, -twin, rtol=1e-6)


@pytest.mark.parametrize("is_cut", [False, True])
def test_overrides_move_refunds_in_a_hierarchy_whole_or_in_parts(shops, monkeypatch, is_cut):
    if is_cut:
        monkeypatch.setattr(in_parts, "_MOST_VALUES", 4 * 348)
    plan = sheet("Region,Line,date,value\n,refunds,2025-01-01,-900\nWest,,2025-02-01,9000")
    summary = combocast.reconcile_forecast(shops, overrides=plan)
    assert (" parts" in summary.text) == is_cut
    rows = rows_of(shops, "reconciled_forecasts", 2)
    assert_adds_up(rows, KEYS)
    assert rows.forecast["(all)--refunds"].iloc[0] == pytest.approx(-900)
    assert rows.forecast["West--refunds"].iloc[1] == 0
    refunds = rows[rows.Line == "refunds"]
    assert refunds.model_forecast.max() < -300
    assert refunds.hi_95.max() <= 0


def test_a_total_that_is_taken_below_zero_takes_its_interval_along(shops):
    plan = sheet("Region,Line,date,value\nWest,refunds,2025-01-01,-9000")
    combocast.reconcile_forecast(shops, overrides=plan)
    total = rows_of(shops, "reconciled_forecasts", 2).loc["West--(all)"].iloc[0]
    assert total.lo_80 < total.forecast < total.hi_80 < 0


@pytest.mark.parametrize("row", ["refunds,2025-01-01,450", "sales,2025-01-01,-450"])
def test_an_override_with_the_wrong_sign_is_refused(shops, row):
    with pytest.raises(combocast.UserError, match="side of zero"):
        combocast.reconcile_forecast(shops, overrides=sheet(f"Region,Line,date,value\nWest,{row}"))


def test_a_scenario_moves_refunds_as_far_as_zero(shops):
    events = sheet(
        "Region,Line,kind,start,percent,amount,reason\n"
        "West,refunds,one_off,2025-01,50,,recall\nWest,refunds,one_off,2025-02,,9000,amnesty"
    )
    overrides = sheet("Region,Line,date,value\nWest,refunds,2025-03-01,-100")
    combocast.run_scenarios(shops, {"other": {"events": events, "overrides": overrides}})
    now, other = (
        rows_of(shops, table, 1).loc["West--refunds"]
        for table in ("reconciled_forecasts", "scenario_forecasts")
    )
    own = now.base_forecast.iloc[0]  # its totals are not told of the events, so they are set aside
    assert other.forecast[:3].tolist() == pytest.approx([1.5 * own, 0, -100])
    assert other.hi_95.max() <= 0


@pytest.mark.spark
@pytest.mark.slow
def test_spark_keeps_the_same_signs(fitted, tmp_path, usual_spark):
    plan = sheet("Region,Line,date,value\n,refunds,2025-01-01,-900")
    overrides = sheet("Region,Line,date,value\nWest,,2025-02-01,9000")
    for engine in ("local", "spark"):
        agent = agent_for(copy_of(fitted, tmp_path / engine), None, engine=engine, **SHOPS)
        combocast.reconcile_forecast(agent, overrides=plan)
        combocast.run_scenarios(agent, {"boom": {"overrides": overrides}})
    compared = assert_same_tables(tmp_path / "spark" / "test", tmp_path / "local" / "test")
    assert {"backtests", "node_runs", "scenario_forecasts"} <= compared


def test_an_update_tests_again_what_was_cut_off_at_zero(tmp_path):
    data = long_table({"sales": seasonal(level=9000), "refunds": REFUNDS})
    run_project(tmp_path, before(data, 1), negative_forecast=False, **QUICK)
    agent, _ = run_update(tmp_path, data, **QUICK)
    plans = rows_of(agent, "update_checks", 2).plan
    assert plans.to_dict() == {"refunds": "refit", "sales": "reuse"}
    assert rows_of(agent, "best_runs", 2).holdout_wmape["refunds"] < 0.1
    assert rows_of(agent, "forecasts", 2).hi_95["refunds"].max() < -300


def test_the_sktime_forecaster_keeps_signs_too():
    from combocast import AgenticForecaster

    falling = np.linspace(480, 10, 48)
    falling[20] = -300
    months = pd.period_range("2021-01", periods=48, freq="M")
    for sign in (1, -1):
        forecaster = AgenticForecaster(backend="rules", settings={"models_to_run": ["drift"]})
        assert (sign * forecaster.fit_predict(pd.Series(sign * falling, months), fh=[6])).iloc[
            0
        ] == 0
