"""Origins that have too few cohorts for the workers are forecast side by side."""

import pandas as pd
import pytest

from combocast.api.jobs import replay_forecast
from combocast.runtime import local
from combocast.tables.work import STAGED
from combocast.workflows import replay as workflow
from support.projects import agent_for, long_table, seasonal


@pytest.mark.parametrize("models", [None, ["ets"]], ids=["in the cohort", "in their own pass"])
def test_sharing_a_wave_changes_no_forecast(tmp_path, monkeypatch, models):
    data = long_table({f"s{seed}": seasonal(48 + seed, seed) for seed in range(2 if models else 6)})
    settings = {"forecast_horizon": 3, "models_to_run": models, "max_combo_seconds": 0}
    waves, map_here = [], local.map_on_this_machine

    def in_this_process(rows, function, schema, workers, on_group):
        if schema.names == STAGED.schema().names[1:]:
            waves.append(len(rows["batch"].unique()))
        return map_here(rows, function, schema, 1, on_group)

    def replayed(name):
        return replay_forecast(agent_for(tmp_path / name, data, num_cores=2, **settings), 3).table

    monkeypatch.setattr(local, "map_on_this_machine", in_this_process)
    apart = replayed("apart")
    assert waves == [1, 1, 1]  # too light to start the workers for
    monkeypatch.setattr(workflow, "largest_batch", lambda layout: 1)
    pd.testing.assert_frame_equal(replayed("together"), apart, check_exact=True)
    assert waves[3:] == [2, 1]
