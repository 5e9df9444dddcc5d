"""Jobs that once went wrong without a word."""

import json

import numpy as np
import pandas as pd
import pytest

import combocast
from combocast.agent.combo import Agent, rescue
from combocast.agent.refit import Refit
from support.projects import IN_PROCESS, agent_for, long_table, run_project, seasonal, table_of
from support.updates import before, copy_of, current_version, rows_of, run_update

QUICK = {"models_to_run": ["theta"], **IN_PROCESS}
DATA = long_table({name: seasonal(seed=seed) for seed, name in enumerate("abc")})


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    return run_project(tmp_path_factory.mktemp("searched"), before(DATA, 1), **QUICK)


@pytest.mark.parametrize(
    ("job", "work"), [(combocast.iterate_forecast, Agent), (combocast.update_forecast, Refit)]
)
def test_if_every_combo_fails_so_does_the_job_and_a_rerun_tries_again(
    searched, tmp_path, monkeypatch, job, work
):
    agent = agent_for(copy_of(searched, tmp_path), DATA, **QUICK, overwrite=True, gate="off")
    with monkeypatch.context() as broken:
        broken.setattr(work, "__call__", lambda *_: 1 / 0)
        with pytest.raises(combocast.CombocastError, match=r"No combo could.*ZeroDivisionError"):
            job(agent)
    assert current_version(agent) == 1
    assert len(table_of(agent, "current_forecast")) == 18
    assert job(agent).agent_version == 2
    assert combocast.get_best_agent_run(agent)["status"].eq("ok").all()


def test_without_a_regressors_future_the_update_warns_and_states_the_true_error(tmp_path, caplog):
    price = np.random.default_rng(1).uniform(0, 10, 55)
    rows = long_table({"a": seasonal(55, noise=1) + 20 * price}).assign(price=price)
    settings = {"external_regressors": ["price"], "models_to_run": ["regression"], **IN_PROCESS}
    agent = run_project(tmp_path, rows, hist_end_date=rows["Date"][47].date(), **settings)
    first = combocast.get_best_agent_run(agent).iloc[0]
    assert json.loads(first["regressors_kept"]) == ["price"]
    assert first["holdout_wmape"] < 0.05

    agent, summary = run_update(tmp_path, rows[:49], **settings)
    assert "a on price" in summary["No drivers"]
    assert "relied on future values that the input no longer has" in caplog.text
    assert rows_of(agent, "update_checks", 2).loc["a", "plan"] == "refit"
    forecast, actual = (
        combocast.get_agent_forecast(agent)["forecast"],
        rows["value"][49:].to_numpy(),
    )
    realised = np.abs(forecast - actual).sum() / actual.sum()
    stated = combocast.get_best_agent_run(agent)["holdout_wmape"][0]
    assert realised > 0.1
    assert realised / 2 < stated < realised * 2


def test_a_combo_that_timed_out_gets_real_models_at_the_next_update(tmp_path, monkeypatch):
    search = Agent.__call__

    def time_out(agent, case):
        if case.combo.name == "b":
            return rescue(agent.task, case, "It ran for over 1 seconds (max_combo_seconds)")
        return search(agent, case)

    monkeypatch.setattr(Agent, "__call__", time_out)
    run_project(tmp_path, before(DATA, 1), **QUICK)
    agent, _ = run_update(tmp_path, DATA, **QUICK)
    was, now = (rows_of(agent, "best_runs", version).loc["b"] for version in (1, 2))
    assert (was["status"], was["best_model"]) == ("fallback", "snaive")
    assert (now["status"], now["best_model"]) == ("ok", "theta")
    assert rows_of(agent, "update_checks", 2)["plan"].tolist() == ["reuse", "default", "reuse"]


def test_overrides_that_an_update_drops_are_named(searched, tmp_path, caplog):
    agent = agent_for(copy_of(searched, tmp_path), before(DATA, 1), **QUICK)
    planned = pd.DataFrame({"id": "a", "date": ["2024-12-01", "2025-02-01"], "value": 140})
    combocast.reconcile_forecast(agent, overrides=planned)
    (file := tmp_path / "overrides.csv").write_text("id,date,value\na,2025-03,140")
    _, summary = run_update(tmp_path, DATA, **QUICK, overrides=str(file))
    assert summary["Dropped"] == "1 override of version 2: a on 2025-02-01"
    assert "put them in the `overrides` file" in caplog.text


def test_forecasts_of_another_target_are_not_scored_against_this_one(searched, tmp_path):
    data = DATA.assign(units=DATA["value"] / 30)
    agent, summary = run_update(copy_of(searched, tmp_path), data, **QUICK, target_variable="units")
    assert table_of(agent, "forecast_accuracy").empty
    assert rows_of(agent, "update_checks", 2)["baseline_wmape"].isna().all()
    assert "another target_variable" in summary["Not scored"]
    assert not {"As issued", "Moved most", "Outside 95%"} & summary.keys()
