import sys
import threading
from importlib import import_module

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import combocast
from combocast import UserError
from combocast.core.candidate import Candidate
from combocast.core.errors import ModelError
from combocast.core.task import Task
from combocast.models import registry
from combocast.models.fitting import fit
from combocast.models.own import own_model
from support.combos import member_names, outcome_of, series_of
from support.projects import agent_for, long_table, run_project, seasonal

pytestmark = pytest.mark.slow

QUICK = {"effort": "fast", "forecast_horizon": 3}
HISTORY = long_table({f"s{seed}": seasonal(36, seed) for seed in range(3)})


@pytest.fixture(autouse=True)
def _nothing_registered(monkeypatch):
    monkeypatch.setattr(registry, "_REGISTERED", {})


def last_plus(amount):
    def plan(y, horizon, season):
        return np.full(horizon, y.iloc[-1] + amount)

    return plan


def fitted(model, values):
    task = Task(6, own_models=(own_model("mine", model),))
    return fit(Candidate("mine"), series_of(values), task, 6, summarise=True)


def test_a_function_gets_the_history_in_the_users_units_by_date_and_without_gaps():
    def echo(y, horizon, season):
        return [len(y), y.iloc[2], y.index[-1].year, y.index[-1].month, horizon, season]

    result = fitted(echo, [10, 20, np.nan, 40, 50])
    assert result.forecast == pytest.approx([5, 30, 2024, 12, 6, 12])
    assert result.summary[0].text == "echo"


def test_no_fit_remembers_another():
    class Counter:
        calls = 0

        def __call__(self, y, horizon, season):
            self.calls += 1
            return [self.calls] * horizon

    task = Task(1, own_models=(own_model("mine", Counter()),))
    fits = [fit(Candidate("mine"), series_of([1, 1]), task, 1) for _ in range(2)]
    assert [one.forecast[0] for one in fits] == [1, 1]


@pytest.mark.parametrize(
    ("regressor", "named"),
    [
        (Ridge(), "Ridge"),
        (ExtraTreesRegressor(10), "ExtraTreesRegressor"),
        (
            make_pipeline(StandardScaler(), KNeighborsRegressor()),
            "StandardScaler + KNeighborsRegressor",
        ),
    ],
)
def test_any_regressor_learns_the_season_and_gives_the_same_forecast_twice(regressor, named):
    values = seasonal(78, noise=2)
    first, second = fitted(regressor, values[:-6]), fitted(regressor, values[:-6])
    assert (
        np.abs(first.forecast - values[-6:]).mean() < 0.6 * np.abs(values[-6:] - values[-7]).mean()
    )
    assert first.forecast.tolist() == second.forecast.tolist()
    assert first.summary[0].text == named
    assert sum(one.value for one in first.summary if one.section == "importance") == pytest.approx(
        1
    )


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda y, horizon, season: [1.0], "1 values for a horizon of 6"),
        (lambda y, horizon, season: [np.nan] * horizon, "not finite"),
        (lambda y, horizon, season: y["Price"], "mine could not be fitted: .*Price"),
    ],
)
def test_a_bad_forecast_is_an_error_of_that_model(model, message):
    with pytest.raises(ModelError, match=message):
        fitted(model, seasonal())


@pytest.mark.parametrize(
    ("name", "model", "message"),
    [
        ("ets", Ridge(), "built-in"),
        ("glmnet", Ridge(), "built-in"),
        ("default_blend", Ridge(), "built-in"),
        ("my model", Ridge(), "cannot name a model"),
        ("mine", Ridge, "such as Ridge"),
        ("mine", LogisticRegression(), "regressor"),
        ("mine", lambda y: y, "horizon, season"),
        ("mine", last_plus(threading.Lock()), "cannot be sent to workers"),
    ],
)
def test_what_cannot_be_registered_is_refused_at_once(name, model, message):
    with pytest.raises(UserError, match=message):
        combocast.register_model(name, model)


def test_an_extra_model_is_tried_and_kept_only_if_it_wins():
    values = np.resize(np.random.default_rng(0).uniform(50, 150, 29), 80)
    repeat = own_model("repeat", lambda y, horizon, season: y.iloc[-29:][:horizon])
    own = {"own_models": (repeat, own_model("wild", last_plus(90)))}
    outcome = outcome_of(series_of(values), extra_models=("repeat", "wild"), **own)
    assert "wild" in {trial.candidate.model for trial in outcome.trials}
    assert member_names(outcome) == ["repeat"]


def test_a_model_that_is_not_named_changes_nothing(tmp_path):
    before = agent_for(tmp_path, HISTORY).settings
    task, decisive = before.task, before.decisive()
    combocast.register_model("plan", last_plus(1))
    after = agent_for(tmp_path, HISTORY).settings
    assert (after.task, after.decisive()) == (task, decisive)


@pytest.mark.parametrize("make", [last_plus, Ridge])
def test_another_model_under_the_same_name_is_a_change_of_settings(tmp_path, make):
    def decisive(model):
        combocast.register_model("mine", model)
        return agent_for(tmp_path, HISTORY, extra_models=["mine"]).settings.decisive()

    assert decisive(make(1)) == decisive(make(1)) != decisive(make(2))


@pytest.mark.parametrize(
    "where",
    [
        {"num_cores": 2},
        pytest.param({"engine": "spark"}, marks=pytest.mark.spark),
    ],
)
def test_a_model_from_a_file_that_workers_lack_reaches_them(tmp_path, monkeypatch, request, where):
    if "engine" in where:
        request.getfixturevalue("usual_spark")
    file = tmp_path / "our_models.py"
    file.write_text("def plan(y, horizon, season):\n    return [y.iloc[-1] + 1] * horizon\n")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)
    combocast.register_model("plan", import_module("our_models").plan)
    file.unlink()
    del sys.modules["our_models"]

    agent = run_project(tmp_path, HISTORY, models_to_run=["plan"], **QUICK, **where)

    forecast = combocast.get_agent_forecast(agent).groupby("id").forecast.mean()
    assert forecast.tolist() == pytest.approx((HISTORY.groupby("id").value.last() + 1).tolist())


def test_update_refits_a_registered_model_and_says_so_when_it_is_missing(tmp_path):
    def until(month, **settings):
        return agent_for(tmp_path, HISTORY, hist_end_date=f"2024-{month}-01", **QUICK | settings)

    combocast.register_model("plan", last_plus(1))
    combocast.iterate_forecast(until(10, models_to_run=["plan"]))
    combocast.update_forecast(agent := until(11, models_to_run=["plan"]))
    november = HISTORY[HISTORY.Date == "2024-11-01"].value
    forecast = combocast.get_agent_forecast(agent).groupby("id").forecast.mean()
    assert forecast.tolist() == pytest.approx((november + 1).tolist())

    registry._REGISTERED.clear()
    with pytest.raises(UserError, match=r"plan is not a model.*register_model"):
        until(12, models_to_run=["plan"])
    combocast.update_forecast(agent := until(12, models_to_run=["naive"]))
    best = combocast.get_best_agent_run(agent)
    assert set(best.status) == {"fallback"}
    assert best.reason.str.contains("plan needs register_model").all()
