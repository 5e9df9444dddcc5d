from dataclasses import replace

import numpy as np
import pytest

from combocast.core.candidate import Candidate, Recipe
from combocast.core.series import Regressor
from combocast.core.task import Task
from combocast.evaluation.backtest import Backtester
from combocast.models.fitting import canonical
from combocast.models.own import own_model
from support.combos import outcome_of, series_of
from support.models import facts, fitted, priced
from support.projects import seasonal

MODELS = ["regression", "elastic_net"]  # the two kinds that take features


def with_effects(model, series, task=None, **recipe):
    """As a search fits it."""
    return Backtester(series, task or Task(6)).final(Candidate(model, Recipe(**recipe))).forecast


def with_useless_ones(series):
    price = series.regressors["price"].values
    useless = {
        "constant": np.ones(66),
        "in_cents": 100 * price,
        "mostly_missing": np.where(np.arange(66) % 20, np.nan, np.arange(66)),
        "only_ahead": np.where(np.arange(66) < 60, np.nan, 1),
    }
    more = {name: Regressor(values, known=True) for name, values in useless.items()}
    return replace(series, regressors=series.regressors | more)


@pytest.mark.parametrize("model", ["regression", "prophet"])
def test_the_price_effect_is_reported_in_the_users_units(model):
    result = fitted(model, priced(10), regressors=["price"])
    assert facts(result, "coefficient")["price"] == pytest.approx(-15, abs=1)


@pytest.mark.parametrize("model", ["ets", *MODELS])
def test_the_price_effect_survives_differencing(model):
    recipe = {"regressors": ["price"], "difference": True}
    cheap, dear = (with_effects(model, priced(price), **recipe) for price in (9, 11))
    assert np.mean(cheap - dear) == pytest.approx(30, rel=0.3)
    assert cheap / dear == pytest.approx(np.mean(cheap / dear), rel=0.01)  # a step, not a slope


def test_a_users_function_has_the_effects_taken_out_only_if_it_asks():
    flat = own_model("flat", lambda y, horizon, season: np.full(horizon, y.mean()))
    task = Task(6, own_models=(flat,))
    cheap, dear = (with_effects("flat", priced(x), task, regressors=["price"]) for x in (9, 11))
    assert cheap - dear == pytest.approx(30, rel=0.3)
    assert with_effects("flat", priced(9), task) == pytest.approx(priced(9).values.mean())


def test_naming_a_regressor_for_a_model_without_features_is_the_same_candidate():
    named = Candidate("ets", Recipe(regressors=("price",)))
    assert canonical(named, priced(9), Task(6)) == Candidate("ets")


@pytest.mark.parametrize("model", MODELS)
def test_constant_collinear_and_missing_regressors_do_no_harm(model):
    series = with_useless_ones(priced(9))
    alone = fitted(model, series, regressors=["price"])
    together = fitted(model, series, regressors=list(series.regressors))
    assert together.forecast == pytest.approx(alone.forecast, rel=0.03)


def test_the_agent_says_why_it_dropped_each_and_counts_a_twin_once():
    outcome = outcome_of(with_useless_ones(priced(9)))
    assert outcome.decision.regressors_kept == ("price", "in_cents")
    assert outcome.decision.regressors_dropped == {
        "constant": "constant",
        "mostly_missing": "no relation to the target once trend and season are removed",
        "only_ahead": "it has no value in the history",
    }
    assert sum(outcome.components.values()).mean() == pytest.approx(15, rel=0.3)


def test_listed_models_get_the_regressors_too():
    cheap, dear = (outcome_of(priced(one), models_to_run=("theta", "ces")) for one in (9, 11))
    assert cheap.decision.regressors_kept == ("price",)
    assert np.mean(cheap.forecast - dear.forecast) == pytest.approx(30, rel=0.3)


def test_noise_gets_next_to_no_weight():
    junk = Regressor(np.random.default_rng(9).normal(size=66), known=True)
    series = replace(priced(10), regressors=priced(10).regressors | {"junk": junk})
    result = fitted("regression", series, regressors=["junk", "price"])
    assert abs(facts(result, "coefficient")["junk"]) < 0.5


@pytest.mark.parametrize("model", MODELS)
def test_one_without_future_values_acts_through_its_lag(model):
    orders = np.random.default_rng(1).normal(size=86)
    sales = seasonal(86, noise=1) + 20 * np.roll(orders, 3)
    series = series_of(sales[:80], orders=Regressor(orders[:80], known=False))
    result = fitted(model, series, regressors=["orders"])
    assert "orders_lag3" in facts(result, "coefficient")
    assert result.forecast[:3] == pytest.approx(sales[80:83], abs=7)


def test_each_category_has_its_effect_and_a_new_one_fails_nothing():
    codes = np.append(np.random.default_rng(2).integers(0, 3, 60), [0, 1, 2, 3]).astype(float)
    sales = np.choose(codes[:60].astype(int), [100, 160, 70]) + seasonal(60, level=0, noise=1) / 9
    deal = Regressor(codes, known=True, labels=("none", "flyer", "closed", "new"))
    values = fitted("regression", series_of(sales, deal=deal), 4, regressors=["deal"]).forecast
    assert values[:3] == pytest.approx([102, 162, 72], abs=3)
    assert 70 < values[3] < 160


@pytest.mark.parametrize("model", ["ets", *MODELS])
def test_cleaning_spares_the_spikes_that_a_promotion_explains(model):
    promotion = np.isin(np.arange(86), [15, 29, 44, 58, 71, 82]).astype(float)
    sales = 100 + np.random.default_rng(3).normal(0, 2, 86) + 80 * promotion
    series = series_of(sales[:80], promotion=Regressor(promotion, known=True))
    values = with_effects(model, series, regressors=["promotion"], clean_outliers=True)
    assert values[2] - values[1] == pytest.approx(80, rel=0.2)


@pytest.mark.parametrize("name", ["trend", "month", "holiday"])
def test_a_regressors_name_changes_no_forecast(name):
    series = priced(9, "week", 120)
    renamed = replace(series, regressors={name: series.regressors["price"]})
    task = Task(6, holiday_country="US")
    usual = fitted("regression", series, 6, task, regressors=["price"], holidays=True)
    found = fitted("regression", renamed, 6, task, regressors=[name], holidays=True)
    assert found.forecast == pytest.approx(usual.forecast, rel=1e-9)
