import json

import numpy as np
import pytest

from combocast.core.task import Task
from combocast.models.panel.combonet import model
from combocast.models.registry import panel_models
from support.combos import member_names, outcome_of, series_of
from support.projects import IN_PROCESS, long_table, run_project, seasonal
from support.updates import before, copy_of, rows_of, run_update

DATA = long_table({f"s{n}": seasonal(seed=n, level=100 + 10 * n) for n in range(2)})


def editions(agent, version):
    facts = rows_of(agent, "model_summaries", version)
    return set(facts.query("model == 'combonet' and name == 'weights'")["text"])


def network_backtests(agent, version):
    rows = rows_of(agent, "backtests", version).query("candidate == 'combonet'")
    return rows.set_index(["origin", "date"], append=True)["forecast"]


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    return run_project(tmp_path_factory.mktemp("network"), before(DATA, 1), **IN_PROCESS)


def test_it_leads_the_blend_of_a_small_panel_and_its_weights_are_recorded(searched):
    assert set(rows_of(searched, "best_runs", 1)["best_model"]) == {"combonet"}
    assert editions(searched, 1) == {model.edition()}


def test_an_update_keeps_the_backtests_of_the_same_weights(searched, tmp_path):
    agent, _ = run_update(copy_of(searched, tmp_path), DATA, **IN_PROCESS)
    was, now = network_backtests(agent, 1).align(network_backtests(agent, 2), join="inner")
    assert len(was) and was.equals(now)


def test_an_update_with_other_weights_measures_its_accuracy_again(searched, tmp_path, monkeypatch):
    other = {name: values * 0.9 for name, values in model.weights().items()}
    monkeypatch.setattr(model, "weights", lambda: other)
    monkeypatch.setattr(model, "edition", lambda: "other")
    agent, _ = run_update(copy_of(searched, tmp_path), DATA, **IN_PROCESS)
    was, now = network_backtests(agent, 1).align(network_backtests(agent, 2), join="inner")
    assert len(was) and (was != now).all()
    assert editions(agent, 2) == {"other"}
    assert set(rows_of(agent, "best_runs", 2)["status"]) == {"ok"}
    assert rows_of(agent, "update_checks", 2)["reason"].str.contains("measured again").all()


def test_it_can_run_alone(tmp_path):
    agent = run_project(tmp_path, DATA, models_to_run=["combonet"], **IN_PROCESS)
    for members in rows_of(agent, "best_runs", 1)["members"].map(json.loads):
        assert [(one["model"], one["weight"]) for one in members] == [("combonet", 1)]


def test_a_fall_that_has_stopped_does_not_rebound_and_stalled_growth_stays_put(tmp_path):
    months, rng = np.arange(48), np.random.default_rng(0)
    shapes = {
        "fell": np.interp(months, [20, 35], [180, 100]),
        "grew": np.interp(months, [0, 39], [40, 100]),
    }
    series = {
        f"{name} {n}": shape * rng.normal(1, 0.02, 48)
        for name, shape in shapes.items()
        for n in range(4)
    }
    agent = run_project(tmp_path, long_table(series), forecast_horizon=12, **IN_PROCESS)
    forecasts = rows_of(agent, "forecasts", 1)["forecast"]
    assert (forecasts - 100).abs().groupby(forecasts.index.str[:4]).mean().max() < 5


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, ["combonet", "global_lightgbm"]),
        ({"run_global_models": False}, ["combonet"]),
        ({"run_local_models": False}, ["global_lightgbm"]),
        ({"models_not_to_run": ("combonet",)}, ["global_lightgbm"]),
        ({"models_to_run": ("ets",)}, []),
        ({"models_to_run": ("ets",), "run_global_models": True}, ["global_lightgbm"]),
    ],
)
def test_the_settings_say_whether_it_runs(settings, expected):
    assert [one.name for one in panel_models(Task(6, **settings))] == expected


def test_a_line_that_is_too_short_to_backtest_goes_on_exactly(tmp_path):
    agent = run_project(tmp_path, long_table({"a": np.arange(10.0, 90, 10)}), **IN_PROCESS)
    assert rows_of(agent, "forecasts", 1)["forecast"].tolist() == pytest.approx(range(90, 150, 10))


def test_an_exact_season_goes_on_exactly_among_noisy_siblings(tmp_path):
    year = np.arange(100.0, 1300, 100)
    series = {f"s{n}": seasonal(seed=n) for n in range(5)} | {"exact": np.tile(year, 4)}
    agent = run_project(tmp_path, long_table(series), effort="fast", **IN_PROCESS)
    found = rows_of(agent, "forecasts", 1).loc["exact"]
    assert found["forecast"].tolist() == pytest.approx(year[:6], rel=1e-9)


def test_its_spread_counts_only_in_a_blend_that_it_is_part_of():
    assert outcome_of(series_of(seasonal())).spreads
    outcome = outcome_of(series_of(seasonal(96, noise=1, period=15)), 12)
    assert "combonet" not in member_names(outcome)
    assert not outcome.spreads
