from unittest.mock import Mock

import psutil
import pytest

import combocast
from combocast.runtime import isolation, local, worker
from combocast.workflows import head_start
from support.projects import agent_for, long_table, run_project, seasonal


@pytest.mark.parametrize(
    ("size", "engine", "loaded"),
    [
        (100, "local", ["mlflow"]),
        (3 * 2**20, "local", ["workers"]),
        (3 * 2**20, "spark", []),
        (None, "local", ["mlflow"]),
    ],
)
def test_a_job_loads_what_it_will_wait_for_first(tmp_path, monkeypatch, size, engine, loaded):
    def start_pool(_, load):
        load()
        started.append("workers")

    started, file = [], tmp_path / "history.csv"
    if size:
        file.write_bytes(bytes(size))
    monkeypatch.setattr(head_start, "start_pool", start_pool)
    changes = {"input_data": str(file), "engine": engine}
    settings = agent_for(tmp_path, None).settings.model_copy(update=changes)
    tracker = Mock(warm_up=lambda _: started.append("mlflow"))
    head_start.give_head_start(settings, tracker, fits=True)
    assert started == loaded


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
