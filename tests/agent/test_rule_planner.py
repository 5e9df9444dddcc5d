"""Each plants something in several series, and judges on periods that the agent never got."""

import numpy as np
import pytest

from combocast.core.series import Regressor
from support.combos import member_names, outcome_of, series_of
from support.projects import seasonal

HORIZON = 12
SEEDS = range(4)


def spikes(rng, seed):
    values = seasonal(96, seed, noise=4)
    values[[20, 39, 44, 51, 62, 75, 80]] += rng.uniform(150, 300, 7)
    return values


def level_shift(rng, seed):
    values = seasonal(96, seed, noise=4) - 0.3 * np.arange(96)
    values[48:] += 300
    return values


def unusual_period(rng, seed):
    return seasonal(96, seed, noise=3, period=15)


def seasonal_intermittency(rng, seed):
    in_season = np.isin(np.arange(96) % 12, [4, 5, 6])
    return rng.poisson(np.where(in_season, 8, 0.15)).astype(float)


def steady_growth(rng, seed):
    return (seasonal(96, seed, noise=3) - 0.3 * np.arange(96)) * 1.03 ** np.arange(96)


@pytest.mark.parametrize(
    ("plant", "allowed"), [(spikes, 0.04), (steady_growth, 0.05), (level_shift, 0.04)]
)
def test_the_default_blend_needs_no_remedy_for_these(plant, allowed):
    misses = []
    for seed in SEEDS:
        values = plant(np.random.default_rng(seed), seed)
        outcome = outcome_of(series_of(values[:-HORIZON]), HORIZON)
        assert not any(trial.candidate.recipe.options for trial in outcome.trials)
        misses.append(outcome.forecast / values[-HORIZON:] - 1)
    assert np.abs(misses).mean() < allowed


@pytest.mark.parametrize("plant", [unusual_period, seasonal_intermittency])
def test_rules_beat_the_default_blend_on_later_data(plant):
    searched, default = [], []
    for seed in SEEDS:
        values = plant(np.random.default_rng(seed), seed)
        history, later = series_of(values[:-HORIZON]), values[-HORIZON:]
        searched.append(outcome_of(history, HORIZON).forecast - later)
        default.append(outcome_of(history, HORIZON, max_iter=0).forecast - later)
    assert np.mean(np.square(searched)) ** 0.5 < 0.9 * np.mean(np.square(default)) ** 0.5


def test_a_level_shift_is_searched_only_at_thorough_effort():
    values = seasonal(84, noise=1.5) - 0.3 * np.arange(84)
    values[36:] += 20
    series, options = series_of(values), {"weighted_mape_goal": 0, "max_iter": 1}
    balanced = outcome_of(series, **options)
    assert not any(trial.candidate.recipe.options for trial in balanced.trials)
    thorough = outcome_of(series, effort="thorough", back_test_scenarios=2, **options)
    assert any(trial.candidate.recipe.level_shift for trial in thorough.trials)


def priced(seed, future_price=10.0):
    rng = np.random.default_rng(seed)
    price = np.concatenate([rng.uniform(8, 12, 60), np.full(6, future_price)])
    sales = seasonal(60, seed, level=200, noise=4) - 15 * (price[:60] - 10)
    noise = {f"noise_{n}": Regressor(rng.normal(size=66), known=True) for n in range(2)}
    flat = Regressor(np.ones(66), known=True)
    return series_of(sales, price=Regressor(price, known=True), flat=flat, **noise)


def test_a_planted_price_effect_is_found_and_the_future_price_moves_the_forecast():
    cheap, dear = outcome_of(priced(0, future_price=9)), outcome_of(priced(0, future_price=11))
    assert cheap.decision.regressors_kept == ("price",)
    assert cheap.decision.regressors_dropped["flat"] == "constant"
    assert np.mean(cheap.forecast - dear.forecast) == pytest.approx(30, rel=0.2)


def test_regressors_of_pure_noise_are_dropped_in_most_series():
    kept = 0
    for seed in range(12):
        rng = np.random.default_rng(100 + seed)
        noise = {f"x{n}": Regressor(rng.normal(size=66), known=n < 2) for n in range(3)}
        decision = outcome_of(series_of(seasonal(60, seed, noise=10), **noise)).decision
        assert {*decision.regressors_kept, *decision.regressors_dropped} == set(noise)
        kept += bool(decision.regressors_kept)
    assert kept <= 2


@pytest.mark.parametrize("plant", [spikes, unusual_period, seasonal_intermittency])
def test_scrambling_the_holdout_changes_nothing_that_the_search_did(plant):
    values = plant(np.random.default_rng(0), 0)
    scrambled = np.concatenate([values[:-HORIZON], np.random.default_rng(1).normal(900, 300, 12)])
    true, false = outcome_of(series_of(values), HORIZON), outcome_of(series_of(scrambled), HORIZON)
    assert true.decision.transcript == false.decision.transcript != ()
    assert member_names(true) == member_names(false)
    for origin in true.folds.origins:
        assert true.backtest[origin].tolist() == false.backtest[origin].tolist()
    assert not np.allclose(true.forecast, false.forecast)


def test_only_the_models_that_the_user_lists_are_run():
    outcome = outcome_of(series_of(spikes(np.random.default_rng(0), 0)), models_to_run=("theta",))
    assert {trial.candidate.model for trial in outcome.trials} == {"theta", "snaive"}
    assert {member.candidate.model for member in outcome.members} == {"theta"}


def test_thorough_effort_reaches_the_costly_models_and_fast_effort_searches_nothing():
    series = series_of(seasonal(40, noise=15))
    thorough = outcome_of(series, effort="thorough", back_test_scenarios=2)
    assert {"auto_arima", "lightgbm"} <= {trial.candidate.model for trial in thorough.trials}
    assert outcome_of(series, effort="fast").decision.transcript == ()


@pytest.mark.parametrize(("silence", "status"), [(12, "ok"), (13, "skipped")])
def test_a_series_is_forecast_across_a_gap_up_to_the_limit(silence, status):
    outcome = outcome_of(series_of([*np.arange(1.0, 41), *[np.nan] * silence]))
    assert outcome.status == status
    assert "Last observed on" in outcome.reason
    if status == "ok":
        assert outcome.forecast == pytest.approx(np.arange(53, 59), rel=0.01)
