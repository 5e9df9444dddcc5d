"""How many series a worker is given at a time, and how many a commit holds."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from deltalake import DeltaTable

import combocast
from combocast.pipeline import batches
from combocast.pipeline.fitting import recipe, series
from combocast.runtime.local import LocalRuntime
from support.projects import IN_PROCESS, long_table, run_project, seasonal

DATA = long_table({f"s{seed}": seasonal(seed=seed) for seed in range(12)})
BULK = 48 + 50 * 6
QUICK = {"effort": "fast", "models_to_run": ["theta"], **IN_PROCESS}


def watched(monkeypatch):
    """The number of series in each batch from now on, with the columns that it had."""
    sizes, map_groups = [], LocalRuntime.map_groups

    def counting(runtime, frame, function, *others, **options):
        def count(rows):
            sizes.append((set(rows), rows["combo"].nunique()))
            return function(rows)

        return map_groups(runtime, frame, count, *others, **options)

    monkeypatch.setattr(LocalRuntime, "map_groups", counting)
    return sizes


def test_batches_are_cut_by_their_values_and_change_no_forecast(tmp_path, monkeypatch):
    whole = run_project(tmp_path / "whole", DATA, **QUICK)
    monkeypatch.setattr(batches, "_LIGHT_VALUES", 3 * BULK)
    sizes = watched(monkeypatch)
    cut = run_project(tmp_path / "cut", DATA, **QUICK)
    assert max(size for columns, size in sizes if "cohort" not in columns) == 3
    pd.testing.assert_frame_equal(*map(combocast.get_agent_forecast, (cut, whole)))


def test_outcomes_are_read_once_for_the_calibration_and_once_for_all_tables(tmp_path, monkeypatch):
    sizes = watched(monkeypatch)
    run_project(tmp_path, DATA, **QUICK, quantiles=[0.3], lead_time=2)
    assert [size for columns, size in sizes if "outcome" in columns] == [12, 12]


def test_blocks_may_mix_single_values_lists_and_arrays():
    schema = pa.schema({"name": pa.string(), "value": pa.float64(), "day": pa.date32()})
    days = np.array(["2025-01-01", "2025-02-01"], "datetime64[D]")
    blocks = [
        {"name": "a", "value": np.array([1, np.nan]), "day": days},
        {"name": "empty", "value": [], "day": days[:0]},
        {"value": 3, "day": days[1:], "unwanted": [1, 2, 3]},
    ]
    assert batches.stacked(blocks, schema).to_pydict() == {
        "name": ["a", "a", None],
        "value": [1, None, 3],
        "day": days[[0, 1, 1]].tolist(),
    }


def test_long_series_make_smaller_cohorts(tmp_path, monkeypatch):
    monkeypatch.setattr(recipe, "_COHORT_VALUES", 6 * BULK)
    monkeypatch.setattr(recipe, "_LEAST_COHORT", 1)
    sizes = watched(monkeypatch)
    run_project(tmp_path, DATA, **QUICK | {"models_to_run": ["theta", "global_lightgbm"]})
    cohorts = {size for columns, size in sizes if "digest" in columns}
    assert len(cohorts) == 2
    assert sum(cohorts) == 12


@pytest.mark.parametrize(("seconds", "waves"), [(0, 6), (3600, 2)])
def test_quick_waves_grow_to_save_commits(tmp_path, monkeypatch, seconds, waves):
    monkeypatch.setattr(series, "_WAVE_PER_WORKER", 2)
    monkeypatch.setattr(series, "_WAVE_SECONDS", seconds)
    agent = run_project(tmp_path, DATA, **QUICK | {"models_to_run": ["ets"]})
    (outcomes,) = tmp_path.rglob("_outcomes")
    assert DeltaTable(outcomes).version() + 1 == waves
    assert combocast.get_agent_forecast(agent)["combo"].nunique() == 12


def test_many_equal_series_do_not_swamp_one_cohort(tmp_path, monkeypatch):
    monkeypatch.setattr(recipe, "_COHORT", 20)
    sizes = watched(monkeypatch)
    unsold = long_table({f"unsold {number}": np.zeros(48) for number in range(68)})
    run_project(tmp_path, pd.concat([DATA, unsold]), **QUICK)
    cohorts = [size for columns, size in sizes if "cohort" in columns]
    assert sum(cohorts) == 80
    assert max(cohorts) <= 25
