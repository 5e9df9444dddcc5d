"""Whatever stops a job or comes after it, every copy of the forecast agrees with `runs`."""

import pandas as pd
import pytest

import combocast
from combocast.runtime.local import LocalRuntime
from support.jobs import assert_same_rows
from support.projects import agent_for, long_table, run_project, seasonal, table_of
from support.updates import NAIVE, before, current_version, run_update

pytestmark = pytest.mark.slow

QUICK = NAIVE | {"max_combo_seconds": 0}
LATER = long_table({name: seasonal(50, seed) for seed, name in enumerate("abc")})
OVERRIDE = pd.DataFrame([{"id": "a", "date": "2025-02-01", "percent": 10}])


class Killed(BaseException):
    pass


def kill(job, agent, table, monkeypatch):
    """Straight after its commit to `table`."""
    commit = LocalRuntime._commit

    def commit_then_die(runtime, frame, name, **options):
        commit(runtime, frame, name, **options)
        if name == table:
            raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(LocalRuntime, "_commit", commit_then_die)
        job(agent)


@pytest.mark.parametrize("table", ["forecast_accuracy", "current_forecast"])
@pytest.mark.parametrize("job", [combocast.update_forecast, combocast.reconcile_forecast])
def test_the_next_job_takes_back_an_unfinished_version(tmp_path, monkeypatch, table, job):
    run_project(tmp_path, before(LATER, 2), **QUICK)
    agent, _ = run_update(tmp_path, before(LATER, 1), **QUICK)
    published = {name: table_of(agent, name) for name in ("current_forecast", "forecast_accuracy")}
    kill(combocast.update_forecast, agent_for(tmp_path, LATER, **QUICK), table, monkeypatch)
    assert len(table_of(agent, "forecast_accuracy")) > len(published["forecast_accuracy"])

    assert "Nothing has changed" in str(job(agent))
    for name, rows in published.items():
        assert_same_rows(table_of(agent, name), rows, name)
    assert current_version(run_update(tmp_path, LATER, **QUICK)[0]) == 3


def test_an_unfinished_first_version_does_not_stay_live_behind_a_held_one(tmp_path, monkeypatch):
    agent = agent_for(tmp_path, LATER, **QUICK)
    kill(combocast.iterate_forecast, agent, "current_forecast", monkeypatch)
    with pytest.raises(combocast.HeldError):
        run_project(tmp_path, LATER, **QUICK, hist_end_date="2025-03-01", overwrite=True)
    assert table_of(agent, "current_forecast").empty


@pytest.mark.parametrize("keep", [None, 1])
def test_a_reconciliation_does_not_hide_a_held_version(tmp_path, keep):
    settings = QUICK | {"keep_versions": keep}
    agent = run_project(tmp_path, before(LATER, 1), **settings)
    with pytest.raises(combocast.HeldError):
        run_update(tmp_path, LATER.eval("value = value * 1000"), **settings)
    combocast.reconcile_forecast(agent, overrides=OVERRIDE)
    assert current_version(agent) == 3
    said = str(combocast.publish_forecast(agent))
    assert current_version(agent) == 2
    assert "1 override of version 3" in said


def test_a_mirror_says_which_versions_are_withdrawn(tmp_path):
    settings = QUICK | {"mirror_to": str(tmp_path / "mirror")}
    agent = run_project(tmp_path, before(LATER, 2), **settings)
    for months in (1, 0):
        run_update(tmp_path, before(LATER, months), **settings)
    folders = sorted((tmp_path / "mirror/test").iterdir())

    def statuses():
        return [pd.read_parquet(folder / "runs.parquet")["status"].item() for folder in folders]

    def notices():
        pages = ((folder / "report.html").read_text() for folder in folders)
        return ["This is not the published forecast" in page for page in pages]

    combocast.publish_forecast(agent, 1)
    assert (statuses(), notices()) == (["complete", "withdrawn", "withdrawn"], [False, True, True])
    combocast.publish_forecast(agent, 3)
    assert (statuses(), notices()) == (["complete"] * 3, [False] * 3)
