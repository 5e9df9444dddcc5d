import signal
from collections import Counter

import pytest

import combocast
from support import doomed
from support.faults import COMBOS, HISTORY, agent_with, combo_of
from support.jobs import assert_same_tables, stored

pytestmark = pytest.mark.slow

PUBLISHING = [
    "best_runs",
    "backtests",
    "eda",
    "model_summaries",
    "transcripts",
    "forecasts",
    "forecast_totals",
    "current_forecast",
]


def killed(agent, table, nth=1):
    process = doomed.start(agent, table, nth)
    process.join()
    return process.exitcode == -signal.SIGKILL


def test_killed_at_every_step_it_resumes_and_no_chat_is_held_twice(tmp_path, server, undisturbed):
    agent = agent_with(tmp_path, server, max_combo_seconds=0)
    for table in ["runs", "input_data", "_series", "_outcomes", "_outcomes", *PUBLISHING]:
        assert killed(agent, table), table
        with pytest.raises(combocast.UserError, match="no finished forecast"):
            combocast.get_agent_forecast(agent)
    assert killed(agent, "runs")  # complete, but with its claim still standing

    assert "nothing was run" in str(combocast.iterate_forecast(agent))
    assert assert_same_tables(tmp_path / "test", undisturbed) >= {*PUBLISHING}
    assert Counter(map(combo_of, server.requests)) == dict.fromkeys(COMBOS, 2)


def test_a_reader_keeps_the_earlier_version_until_the_next_is_whole(tmp_path, server):
    combocast.iterate_forecast(agent_with(tmp_path, server))
    agent = agent_with(tmp_path, server, forecast_horizon=3, overwrite=True, max_combo_seconds=0)
    for table, current in [("forecasts", [1] * 6), ("current_forecast", [2] * 3)]:
        assert killed(agent, table)
        assert set(combocast.get_agent_forecast(agent).agent_version) == {1}
        shown = stored(tmp_path / "test/current_forecast").agent_version.tolist()
        assert shown == current * HISTORY.id.nunique()
