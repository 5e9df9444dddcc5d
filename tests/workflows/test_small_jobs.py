import psutil
import pytest

import combocast
from combocast.inputs import Profile
from combocast.runtime import isolation, local, worker
from combocast.workflows.small_jobs import is_small
from support.projects import agent_for, long_table, run_project, seasonal


@pytest.mark.parametrize(
    ("settings", "combos", "points", "expected"),
    [
        ({}, 6, 360, True),
        ({}, 21, 1260, False),
        ({}, 6, 6570, False),
        ({"num_cores": 2}, 6, 360, False),
        ({"engine": "spark"}, 6, 360, False),
        ({"effort": "thorough"}, 6, 360, False),
        ({"models_to_run": ["tbats"]}, 6, 360, False),
    ],
)
def test_only_quick_work_is_left_to_one_worker(tmp_path, settings, combos, points, expected):
    agent = agent_for(tmp_path, None, **{"num_cores": None} | settings)
    assert is_small(agent.settings, Profile(combos, points, None, 60, 60, ())) == expected


@pytest.mark.slow
def test_a_small_job_starts_no_pool_and_no_child(tmp_path, monkeypatch):
    monkeypatch.setattr(local, "cpu_count", lambda: 8)
    monkeypatch.setattr(worker, "get_reusable_executor", None)
    monkeypatch.setattr(isolation, "_IDLE", [])
    before = set(psutil.Process().children())
    history = long_table({name: seasonal(seed=seed) for seed, name in enumerate("abc")})
    agent = run_project(tmp_path, history, num_cores=None)
    assert set(psutil.Process().children()) <= before
    assert list(combocast.get_best_agent_run(agent).status) == ["ok"] * 3
