from unittest.mock import Mock

import pytest

from combocast.workflows import head_start
from support.projects import agent_for


@pytest.mark.parametrize(
    ("size", "engine", "loaded"),
    [
        (100, "local", ["mlflow"]),
        (3 * 2**20, "local", ["workers"]),
        (3 * 2**20, "spark", []),
        (None, "local", []),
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
