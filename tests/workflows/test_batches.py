"""A worker is given fewer series the more values each has."""

import pandas as pd

import combocast
from combocast.runtime.local import LocalRuntime
from combocast.workflows.stages import batches, panel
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
    assert max(size for _, size in sizes) == 3
    pd.testing.assert_frame_equal(*map(combocast.get_agent_forecast, (cut, whole)))


def test_long_series_make_smaller_cohorts(tmp_path, monkeypatch):
    monkeypatch.setattr(panel, "_COHORT_VALUES", 6 * BULK)
    monkeypatch.setattr(panel, "_LEAST_COHORT", 1)
    sizes = watched(monkeypatch)
    run_project(tmp_path, DATA, **QUICK | {"models_to_run": ["theta", "global_lightgbm"]})
    cohorts = {size for columns, size in sizes if "digest" in columns}
    assert len(cohorts) == 2
    assert sum(cohorts) == 12
