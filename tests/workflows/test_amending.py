"""A reconciled version refers to its parent's fits, and works out only what overrides touch."""

import shutil
from dataclasses import replace

import pandas as pd
import pytest

import combocast
from combocast.runtime.local import LocalRuntime
from combocast.storage.delta import open_table
from support.jobs import assert_same_rows
from support.projects import IN_PROCESS, long_table, run_project, seasonal, table_of
from support.updates import before, run_update

HISTORY = long_table({f"s{seed}": seasonal(48 - 6 * seed, seed=seed) for seed in range(7)})
QUICK = {"effort": "fast", "models_to_run": ["theta"], "quantiles": [0.3], "lead_time": 2}
ISSUED = (
    "forecasts",
    "reconciled_forecasts",
    "forecast_components",
    "forecast_quantiles",
    "forecast_totals",
    "lead_time_demand",
    "best_runs",
    "backtests",
)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    return run_project(tmp_path_factory.mktemp("fitted"), before(HISTORY, 1), **QUICK, **IN_PROCESS)


def copy_of(agent, folder, **changes):
    shutil.copytree(agent.settings.path, folder)
    return replace(
        agent, settings=agent.settings.model_copy(update={"path": str(folder), **changes})
    )


def lift(agent, name):
    overrides = pd.DataFrame({"id": [name], "date": "2025-01-01", "percent": 10})
    return combocast.reconcile_forecast(agent, overrides=overrides).agent_version


def versions_in(agent, table):
    return sorted(table_of(agent, table).agent_version.unique())


def test_only_overridden_combos_are_worked_out_and_the_tables_are_as_if_all_were(
    fitted, tmp_path, monkeypatch
):
    whole, amended = (copy_of(fitted, tmp_path / name) for name in ("whole", "amended"))
    for name in ("s0", "s6"):
        open_table(
            str(tmp_path / "whole/test/_calibration")
        ).delete()  # as an older release left it
        lift(whole, name)
    seen, map_groups = set(), LocalRuntime.map_groups

    def watched(runtime, frame, *others, **options):
        seen.update(runtime.collect(frame)["combo"])
        return map_groups(runtime, frame, *others, **options)

    monkeypatch.setattr(LocalRuntime, "map_groups", watched)
    for name in ("s0", "s6"):
        lift(amended, name)
    assert seen == {"s0", "s6"}
    for table in ISSUED:
        assert_same_rows(table_of(amended, table), table_of(whole, table), table)
    lifted = table_of(amended, "current_forecast").query("forecast != model_forecast")
    assert lifted["combo"].tolist() == ["s6"]


@pytest.mark.slow
def test_fits_are_kept_while_any_whole_version_refers_to_them(fitted, tmp_path):
    agent = copy_of(fitted, tmp_path / "project", keep_versions=2)
    lift(agent, "s0")
    run_update(tmp_path / "project", HISTORY, **QUICK, **IN_PROCESS, keep_versions=2)
    assert versions_in(agent, "backtests") == [2, 3]
    assert versions_in(agent, "_outcomes") == [1, 3]
    combocast.publish_forecast(agent, agent_version=2)
    assert lift(agent, "s1") == 4
    run_update(tmp_path / "project", HISTORY, **QUICK, **IN_PROCESS, keep_versions=1)
    assert table_of(agent, "update_checks").set_index("combo").loc["s0", "action"] == "refitted"
    assert versions_in(agent, "_outcomes") == [5]


def test_a_reconciled_version_with_copies_of_the_fits_outlives_its_parents(fitted, tmp_path):
    agent = copy_of(fitted, tmp_path / "project")
    lift(agent, "s0")
    for table in ("_series", "_outcomes"):
        stored = open_table(str(tmp_path / "project/test" / table))
        stored.update(new_values={"agent_version": 2})
    assert lift(agent, "s1") == 3
    assert table_of(agent, "current_forecast")["combo"].nunique() == 7
    assert versions_in(agent, "_outcomes") == [2]


@pytest.mark.slow
@pytest.mark.spark
def test_spark_carries_over_the_same_rows(fitted, tmp_path, spark):
    local, other = (copy_of(fitted, tmp_path / name, engine=name) for name in ("local", "spark"))
    for agent in (local, other):
        lift(agent, "s6")
    for table in ISSUED:
        assert_same_rows(table_of(other, table), table_of(local, table), table)
