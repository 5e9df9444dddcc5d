"""An error in what only describes a series costs no forecast."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import combocast
from combocast.core.candidate import Candidate
from combocast.core.task import Task
from combocast.diagnostics import explore_all, structure
from combocast.diagnostics.dependence import stationarity
from combocast.models.fitting import fit
from combocast.models.own import own_model
from support.combos import series_of
from support.projects import IN_PROCESS, agent_for, long_table, seasonal, table_of

HISTORY = long_table({"a": seasonal(noise=15)})  # noisy enough for a search, which explores too


def fail(*arguments):
    raise np.linalg.LinAlgError("Singular matrix")


def run_until(folder, job, month):
    agent = agent_for(folder, HISTORY, hist_end_date=f"2024-{month}-01", **IN_PROCESS)
    job(agent)
    return agent


def iterated_and_updated(folder):
    run_until(folder, combocast.iterate_forecast, "03")
    agent = run_until(folder, combocast.update_forecast, "11")
    return table_of(agent, "forecasts").sort_values(["agent_version", "date"]).forecast.tolist()


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return iterated_and_updated(tmp_path_factory.mktemp("sound"))


@pytest.mark.parametrize(
    "broken",
    [
        "diagnostics.structure.stationarity",
        "diagnostics.exploration.missing",
        "agent.combo.likely_events",
    ],
)
def test_the_forecast_stands_and_the_error_is_on_record(tmp_path, monkeypatch, sound, broken):
    with monkeypatch.context() as patch:
        patch.setattr(f"combocast.{broken}", fail)
        assert iterated_and_updated(tmp_path) == sound
    eda = table_of(run_until(tmp_path, combocast.update_forecast, "12"), "eda")
    failed = eda.query("section == 'failed'").sort_values("agent_version")
    assert failed[["agent_version", "text"]].to_numpy().tolist() == [
        [1, "LinAlgError"],
        [2, "LinAlgError"],
    ]
    assert "stationarity" in set(eda.query("agent_version == 3").section)


def test_an_error_costs_only_its_own_series_its_findings(monkeypatch):
    monkeypatch.setattr(
        structure, "stationarity", lambda y: fail() if y.min() < 0 else stationarity(y)
    )
    histories = [series_of(seasonal(40, seed) - 100 * (seed == 3)) for seed in range(5)]
    edas = explore_all(histories, Task(6))
    assert [bool(eda.failures) for eda in edas] == [False, False, False, True, False]
    assert [eda.stationarity is None for eda in edas] == [False, False, False, True, False]
    assert edas[3].profile.observed == 40


def test_a_regressor_whose_importances_cannot_be_read_still_forecasts():
    class Secretive(Ridge):
        feature_importances_ = None

    def fitted(regressor):
        task = Task(6, own_models=(own_model("mine", regressor),))
        return fit(Candidate("mine"), series_of(seasonal()), task, 6, summarise=True)

    result = fitted(Secretive())
    assert result.forecast.tolist() == fitted(Ridge()).forecast.tolist()
    assert result.summary[-1].section == "failed"
