import pytest
from deltalake import DeltaTable

import combocast
from combocast.project import tidying
from support.jobs import assert_same_rows
from support.projects import agent_for, long_table, run_project, seasonal, table_of
from support.updates import NAIVE, before, run_update

pytestmark = pytest.mark.slow

HISTORY = long_table({"a": seasonal(), "b": seasonal(seed=1)})


def three_versions(folder, **settings):
    run_project(folder, before(HISTORY, 2), **NAIVE, **settings)
    for months in (1, 0):
        agent, _ = run_update(folder, before(HISTORY, months), **NAIVE, **settings)
    return agent


def versions_in(agent, table):
    return sorted(table_of(agent, table).agent_version.unique())


def test_dropped_versions_keep_only_their_track_record(tmp_path):
    whole = three_versions(tmp_path / "whole")
    agent = three_versions(tmp_path / "tidy", keep_versions=1)
    runs = table_of(agent, "runs").sort_values("agent_version")
    assert runs.status.tolist() == ["dropped", "dropped", "complete"]
    for table in ("backtests", "input_data", "best_runs", "_outcomes"):
        assert (versions_in(agent, table), versions_in(whole, table)) == ([3], [1, 2, 3])
    for table in ("forecasts", "forecast_accuracy", "current_forecast"):
        assert_same_rows(table_of(agent, table), table_of(whole, table), table)
    with pytest.raises(combocast.UserError, match=r"no complete version 1.*\[3\]"):
        combocast.get_agent_forecast(agent, agent_version=1)


def test_now_and_then_old_working_rows_and_unused_files_go(tmp_path, monkeypatch):
    monkeypatch.setattr(tidying, "_TIDY_EVERY", 3)
    run_project(tmp_path, before(HISTORY, 2), **NAIVE)
    run_update(tmp_path, before(HISTORY, 1), **NAIVE)
    plans = tmp_path / "test/_plans"
    retention = {"delta.deletedFileRetentionDuration": "interval 0 days"}
    DeltaTable(plans).alter.set_table_properties(retention)
    agent, _ = run_update(tmp_path, HISTORY, **NAIVE)
    assert {file.parent.name for file in plans.glob("agent*/*.parquet")} == {"agent_version=3"}
    assert versions_in(agent, "backtests") == [1, 2, 3]
    assert len(combocast.get_agent_forecast(agent, agent_version=1)) == 12


def test_a_job_with_nothing_to_do_drops_versions_but_keeps_the_newest_fit(tmp_path):
    agent = three_versions(tmp_path)
    overrides = HISTORY[:1].assign(date="2025-01-01", percent=10)[["id", "date", "percent"]]
    combocast.reconcile_forecast(agent, overrides=overrides)
    tidy = agent_for(tmp_path, HISTORY, **NAIVE, keep_versions=1)
    assert "nothing was run" in str(combocast.reconcile_forecast(tidy, overrides=overrides))
    assert versions_in(agent, "backtests") == [3, 4]
