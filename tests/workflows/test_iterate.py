import json

import numpy as np
import pandas as pd
import pytest
from deltalake import write_deltalake

import combocast
from combocast.agent.combo import Agent
from combocast.storage.delta import read_table
from support.projects import IN_PROCESS, agent_for, long_table, run_project, seasonal, table_of

DATA = long_table({name: seasonal(seed=seed) for seed, name in enumerate("abc")})
QUICK = {"models_to_run": ["theta"]}


def versions(agent):
    runs = table_of(agent, "runs").sort_values("agent_version")
    return list(zip(runs["agent_version"], runs["status"], strict=True))


def forecast_of(agent):
    return combocast.get_agent_forecast(agent).drop(columns="agent_version")


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    return run_project(tmp_path_factory.mktemp("undisturbed"), DATA, **QUICK)


def test_the_same_data_in_another_order_on_other_cores_is_nothing_new(tmp_path):
    run_project(tmp_path, DATA, **QUICK)
    again = agent_for(tmp_path, DATA[::-1], num_cores=2, overwrite=True, **QUICK)
    assert "nothing was run" in str(combocast.iterate_forecast(again))
    assert versions(again) == [(1, "complete")]


def test_a_change_needs_overwrite_and_leaves_the_earlier_version_readable(tmp_path):
    first = forecast_of(run_project(tmp_path, DATA, **QUICK))
    changed = DATA.assign(value=DATA["value"] * 2)
    with pytest.raises(combocast.UserError, match=r"data has changed; forecast_horizon was 6.*3"):
        run_project(tmp_path, changed, forecast_horizon=3, **QUICK)
    agent = run_project(tmp_path, changed, forecast_horizon=3, overwrite=True, gate="off", **QUICK)
    assert table_of(agent, "current_forecast")["agent_version"].tolist() == [2] * 9
    earlier = combocast.get_agent_forecast(agent, agent_version=1)
    pd.testing.assert_frame_equal(earlier.drop(columns="agent_version"), first)


def test_bad_input_leaves_stored_results_untouched(tmp_path):
    run_project(tmp_path, DATA, **QUICK)
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(combocast.UserError):
        run_project(tmp_path, pd.concat([DATA, DATA[:1]]), overwrite=True, **QUICK)
    assert sorted(tmp_path.rglob("*")) == before


def test_when_most_series_would_be_skipped_the_job_names_hist_end_date(tmp_path):
    stray = long_table({"late": [1.0]}, end="2026-06-01")
    with pytest.raises(combocast.UserError, match=r"3 of 4 series.*hist_end_date"):
        run_project(tmp_path, pd.concat([DATA, stray]))
    assert not list(tmp_path.iterdir())


def test_values_that_are_excluded_do_not_count_as_recent(tmp_path):
    dates = DATA["Date"].drop_duplicates().sort_values()
    latest = {"start": dates.iloc[-30].date(), "end": dates.iloc[-1].date()}
    with pytest.raises(combocast.UserError, match="3 of 3 series would be skipped"):
        run_project(tmp_path, DATA, exclude_periods=[latest])


def test_a_series_that_crashes_gets_a_reason_and_stops_no_other(tmp_path, monkeypatch):
    forecast = Agent.__call__
    monkeypatch.setattr(
        Agent, "__call__", lambda a, case: 1 / 0 if case.combo.name == "b" else forecast(a, case)
    )
    agent = run_project(tmp_path, DATA, **QUICK, **IN_PROCESS)
    best = combocast.get_best_agent_run(agent)
    assert best["status"].tolist() == ["ok", "skipped", "ok"]
    assert "ZeroDivisionError" in best["reason"][1]
    assert set(forecast_of(agent)["combo"]) == {"a", "c"}


def test_tables_from_a_newer_combocast_are_refused(tmp_path):
    agent = run_project(tmp_path, DATA, **QUICK)
    location = f"{agent.settings.project_root}/runs"
    runs = read_table(str(location))
    newer = runs.set_column(runs.column_names.index("format_version"), "format_version", [[99]])
    write_deltalake(location, newer, mode="overwrite")
    with pytest.raises(combocast.CombocastError, match="Upgrade combocast"):
        combocast.iterate_forecast(agent)


def test_stored_accuracy_can_be_recomputed_from_the_backtests(undisturbed):
    rows = table_of(undisturbed, "backtests")
    rows["error"] = (rows["forecast"] - rows["actual"]).abs()
    best = table_of(undisturbed, "best_runs").set_index("combo").sort_index()
    run = table_of(undisturbed, "runs").iloc[0]
    for column, scored in {
        "weighted_mape": rows.query("is_best and not is_holdout"),
        "holdout_wmape": rows.query("is_best and is_holdout"),
        "naive_wmape": rows.query("candidate == 'snaive' and not is_holdout"),
        "holdout_naive_wmape": rows.query("candidate == 'snaive' and is_holdout"),
    }.items():
        sums = scored.groupby("combo")[["error", "actual"]].sum()
        assert best[column].tolist() == pytest.approx((sums["error"] / sums["actual"]).tolist())
        assert run[column] == pytest.approx(sums["error"].sum() / sums["actual"].sum())
    assert rows.query("not is_holdout")["date"].max() < rows.query("is_holdout")["date"].min()


def test_weeks_are_split_into_days_on_request(tmp_path):
    weeks = long_table({"a": seasonal(40)}, end="2024-12-30", freq="W-MON")
    agent = run_project(tmp_path, weeks, date_type="week", weekly_to_daily=True, **QUICK)
    days = combocast.get_agent_forecast(agent)
    assert days["date_day"].tolist() == pd.date_range("2025-01-06", periods=42).tolist()
    weekly = table_of(agent, "current_forecast").sort_values("date")["forecast"]
    assert days.groupby("date")["forecast"].sum().tolist() == pytest.approx(weekly.tolist())


def panel(count):
    return long_table({f"s{n}": seasonal(60, n, level=50 + 10 * n) for n in range(count)})


def models_used(agent):
    members = combocast.get_best_agent_run(agent)["members"]
    return {member["model"] for text in members for member in json.loads(text)}


def test_the_global_model_can_run_alone_and_the_pool_changes_no_forecast(tmp_path):
    alone = run_project(tmp_path / "one", panel(30), run_local_models=False)
    pooled = run_project(tmp_path / "two", panel(30)[::-1], run_local_models=False, num_cores=2)
    assert models_used(alone) == {"global_lightgbm"}
    pd.testing.assert_frame_equal(forecast_of(alone), forecast_of(pooled))


def test_the_global_model_does_not_harm_a_panel_of_three(tmp_path):
    history, later = panel(3).query("Date <= '2024-06-01'"), panel(3).query("Date > '2024-06-01'")
    errors = {}
    for is_on in (True, False):
        agent = run_project(tmp_path / str(is_on), history, run_global_models=is_on)
        errors[is_on] = np.abs(forecast_of(agent)["forecast"] - later["value"].to_numpy()).sum()
    assert errors[True] <= 1.01 * errors[False]
