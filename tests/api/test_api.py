import json
import subprocess
import sys

import pandas as pd
import pytest
from deltalake import DeltaTable

import combocast
from support.projects import agent_for, long_table, seasonal
from support.spark import REPOSITORY

FINNTS_ONLY = """
    driver_llm reason_llm parallel_processing inner_parallel storage_object data_output
    object_output overwrite forecast_approach run_ensemble_models average_models max_model_average
    num_hyperparameters pca global_model_recipes box_cox clean_missing_values clean_outliers
    feature_selection fourier_periods lag_periods multistep_horizon recipes_to_run
    rolling_window_periods seasonal_period stationary
"""


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    series = {"007": seasonal(), "short": seasonal(5), "blank": [None] * 3}
    data = long_table(series, end="2024-12-31", freq="ME").rename(columns={"id": "Sales Region"})
    project = combocast.set_project_info(
        project_name="sales",
        path=tmp_path_factory.mktemp("api"),
        combo_variables="Sales Region",
        target_variable="value",
        date_type="month",
        mlflow={"enabled": False},
    )
    agent = combocast.set_agent_info(project, input_data=data, forecast_horizon=3)
    combocast.iterate_forecast(agent, max_iter=2, parallel_processing="local_machine", num_cores=1)
    return agent


def test_every_public_name_can_be_imported():
    assert all(callable(getattr(combocast, name)) for name in combocast.__all__)


def test_the_forecast_has_the_users_keys_and_date_convention(agent):
    forecast = combocast.get_agent_forecast(agent)
    assert forecast["Sales Region"].tolist() == ["007"] * 3 + ["short"] * 3
    assert forecast["date"][:3].tolist() == pd.date_range("2025-01", periods=3, freq="ME").tolist()
    ladder = forecast[["lo_95", "lo_80", "forecast", "hi_80", "hi_95"]]
    assert (ladder.diff(axis=1).iloc[:, 1:] > 0).all(axis=None)


def test_backtest_rows_can_be_added(agent):
    rows = combocast.get_agent_forecast(agent, include_backtests=True)
    past = rows.query("run_type != 'future'")
    assert set(past["run_type"]) == {"backtest", "holdout"}
    assert past[["Sales Region", "actual", "forecast"]].notna().all(axis=None)
    assert len(rows) - len(past) == 6


def test_every_combo_has_a_best_run_with_a_blend_or_a_reason(agent):
    best = combocast.get_best_agent_run(agent, full_run_info=True).set_index("combo")
    assert best["status"].to_dict() == {"007": "ok", "blank": "skipped", "short": "ok"}
    assert best["reason"]["short"] == "Too short to backtest."
    assert pd.isna(best["holdout_wmape"]["short"])
    assert sum(one["weight"] for one in json.loads(best["members"]["007"])) == pytest.approx(1)
    assert (best["max_iter"] == 2).all()


def test_eda_and_fitted_parameters_are_stored_as_numbers(agent):
    eda = combocast.get_eda_data(agent).set_index(["combo", "section", "name"])["value"]
    assert eda["007", "profile", "observed"] == 48
    summaries = combocast.get_summarized_models(agent)
    assert 0 < summaries.query("model == 'theta' and name == 'alpha'")["value"].iloc[0] < 1


def test_every_table_is_versioned_and_in_the_oldest_protocol(agent):
    for name in ("runs", "input_data", "current_forecast", "forecasts", "best_runs", "backtests"):
        table = DeltaTable(f"{agent.settings.project_root}/{name}")
        protocol = table.protocol()
        assert (protocol.min_reader_version, protocol.min_writer_version) == (1, 2)
        assert set(table.to_pandas()["agent_version"]) == {1}


def test_an_unknown_version_lists_those_that_exist(agent):
    with pytest.raises(combocast.UserError, match=r"no complete version 7.*\[1\]"):
        combocast.get_eda_data(agent, agent_version=7)


def test_a_jobs_finnts_argument_without_a_counterpart_is_refused(agent):
    with pytest.raises(combocast.UserError, match=r"inner_parallel: .*Coming from finnts"):
        combocast.iterate_forecast(agent, inner_parallel=True)


@pytest.mark.parametrize("name", FINNTS_ONLY.split())
def test_a_finnts_argument_without_a_counterpart_leads_to_its_replacement(name):
    with pytest.raises(combocast.UserError, match=f"{name}: is not a setting.*docs/usage.md"):
        combocast.set_project_info("a", "out", "Shop", "Sales", "month", **{name: True})
    page = (REPOSITORY / "docs/usage.md").read_text().partition("## Coming from finnts")[2]
    assert any(f"`{name}`" in row.split("|")[1] for row in page.splitlines() if "|" in row)


def test_without_a_path_a_later_program_finds_the_results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    quick = {"models_to_run": ["snaive"], "num_cores": 1, "mlflow": {"enabled": False}}
    combocast.iterate_forecast(agent_for(None, long_table({"a": seasonal()}), **quick))
    assert len(combocast.get_agent_forecast(agent_for(None, None))) == 6
    assert (tmp_path / "combocast-results/test/forecasts").is_dir()


def test_the_jobs_leave_the_slowest_libraries_to_the_processes_that_use_them():
    slow = {"scipy.stats", "sklearn", "statsforecast", "statsmodels", "lightgbm", "pyspark"}
    code = f"import sys, combocast.api.jobs; print({slow} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
