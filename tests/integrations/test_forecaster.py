import pickle

import numpy as np
import pandas as pd
import pytest
from sktime.forecasting.model_evaluation import evaluate
from sktime.forecasting.naive import NaiveForecaster
from sktime.forecasting.trend import TrendForecaster
from sktime.performance_metrics import forecasting as metrics
from sktime.split import ExpandingWindowSplitter
from sktime.transformations.difference import Differencer
from sktime.utils.estimator_checks import check_estimator

import combocast
from combocast import AgenticForecaster, UserError
from combocast.models import registry
from support.combos import outcome_of, series_of
from support.projects import seasonal


def only(*models, **parameters):
    return AgenticForecaster(settings={"models_to_run": models, "effort": "fast"}, **parameters)


def monthly(values):
    return pd.Series(values, pd.period_range(end="2024-12", periods=len(values), freq="M"))


@pytest.mark.slow
def test_every_check_of_sktime_passes():
    results = check_estimator(AgenticForecaster, verbose=False)
    assert {name: result for name, result in results.items() if result != "PASSED"} == {}
    assert len(results) > 700


def test_it_forecasts_the_airline_passengers_better_than_seasonal_naive(airline):
    past, future = airline[:-12], airline[-12:]
    forecaster = AgenticForecaster(holdout=12, metric="mape").fit(past, fh=12)
    forecast = forecaster.predict()
    assert forecast.index.equals(future.index)
    assert (forecast - future).abs().mean() < 0.6 * np.abs(past[-12:].values - future).mean()
    assert forecaster.transcript_[-1]["tool"] == "commit"
    assert sum(one["weight"] for one in forecaster.selected_params_.values()) == pytest.approx(1)


def test_it_gives_the_forecast_of_the_batch_agent():
    values = seasonal(60, period=7)
    forecaster = AgenticForecaster().fit(monthly(values), fh=6)
    outcome = outcome_of(series_of(values), weighted_mape_goal=0)
    assert "seasonal_periods" in forecaster.selected_
    assert forecaster.rationale_ == outcome.decision.rationale
    assert forecaster.predict().tolist() == outcome.forecast.tolist()


@pytest.mark.parametrize(
    ("metric", "oracle"),
    [
        ("mape", metrics.MeanAbsolutePercentageError()),
        ("mae", metrics.MeanAbsoluteError()),
        ("rmse", metrics.MeanSquaredError(square_root=True)),
    ],
)
def test_the_holdout_score_is_the_metric_on_the_last_periods(airline, metric, oracle):
    forecaster = only("snaive", metric=metric, holdout=24).fit(airline, fh=12)
    assert forecaster.holdout_score_ == pytest.approx(
        oracle(airline[-24:], airline.shift(12)[-24:])
    )


def test_the_search_never_sees_the_holdout(airline):
    spoilt = airline.where(airline.index < airline.index[-20], 1.0)
    one, other = (AgenticForecaster(holdout=20).fit(y, fh=6) for y in (airline, spoilt))
    assert one.transcript_ == other.transcript_
    assert one.holdout_score_ < other.holdout_score_


def test_a_holdout_that_cannot_be_spared_is_shortened_with_a_warning(airline, caplog):
    only("snaive", holdout=140).fit(airline, fh=6)
    assert "too short for a holdout of 140, so it is 6" in caplog.text


@pytest.mark.parametrize(
    ("index", "season"),
    [
        (pd.date_range("2001-01-31", periods=60, freq="ME"), 12),
        (pd.date_range("2001-02-01", periods=60, freq="3MS"), 4),
        (pd.date_range("2024-03-01", periods=60, freq="D", tz="Europe/Berlin"), 7),
        (pd.period_range("2020-01-01", periods=120, freq="W-WED"), 52),
        (pd.period_range("1500Q1", periods=60, freq="Q"), 4),
        (pd.date_range("2024-01-01", periods=60, freq="B"), 1),
        (pd.RangeIndex(5, 65), 1),
    ],
)
def test_the_index_gives_the_season(index, season):
    y = pd.Series(np.arange(len(index)), index)
    assert only("snaive").fit(y).predict(1).item() == y.iloc[-season]


def test_a_season_is_found_where_the_index_has_no_calendar():
    values = seasonal(264, period=24, noise=1)
    y = pd.Series(values[:240], pd.date_range("2024-01-01", periods=240, freq="h"))
    forecaster = AgenticForecaster().fit(y, fh=24)
    assert "seasonal_periods=[24]" in forecaster.selected_
    assert np.allclose(forecaster.predict(), values[240:], atol=6)


def test_gaps_and_missing_values_keep_their_place(airline):
    y = airline.drop(airline.index[[5, -6]])
    y.iloc[[0, -1]] = np.nan
    assert only("snaive").fit(y).predict([2]).to_dict() == {
        pd.Period("1961-02"): airline["1960-02"]
    }


@pytest.mark.parametrize("labels", [(0, 1), ("off", "on")])
def test_the_forecast_follows_the_x_that_predict_is_given(labels):
    promo = np.random.default_rng(0).integers(0, 2, 66)
    y = monthly(seasonal(66, noise=1) + 80 * promo)
    drivers = pd.DataFrame({7: np.array(labels)[promo]}, y.index)
    forecaster = AgenticForecaster().fit(y[:60], drivers[:60], fh=6)
    assert np.allclose(forecaster.predict(X=drivers[60:]), y[60:], atol=5)
    always = pd.DataFrame({7: labels[1]}, y.index[60:])
    assert np.allclose(forecaster.predict(X=always), (y + 80 * (1 - promo))[60:], atol=5)
    for lacking in (None, drivers[60:63]):
        with pytest.raises(UserError, match="uses 7"):
            forecaster.predict(X=lacking)


def test_intervals_nest_and_widen_beyond_the_horizon_of_the_search():
    forecaster = only("ets").fit(monthly(seasonal(120)), fh=6)
    near = forecaster.predict()
    bounds = forecaster.predict_interval(18, coverage=[0.5, 0.9]).to_numpy()
    forecast = forecaster.predict()
    assert np.allclose(forecast[:6], near, rtol=1e-3)
    assert (np.diff(np.column_stack([bounds[:, [2, 0]], forecast, bounds[:, [1, 3]]])) > 0).all()
    widths = bounds[:, 3] - bounds[:, 2]
    assert (widths[12:] > widths[:-12]).all()
    assert forecaster.predict_quantiles(alpha=0.5).squeeze().tolist() == forecast.tolist()


@pytest.mark.parametrize("update_params", [True, False])
def test_update_forecasts_from_the_new_data_and_reweighs_only_if_asked(airline, update_params):
    forecaster = only("naive", "snaive").fit(airline[:-9], fh=[1])
    before = forecaster.selected_params_
    forecaster.update(airline[-9:], update_params=update_params)
    weights = {name: one["weight"] for name, one in forecaster.selected_params_.items()}
    expected = weights["naive"] * airline.iloc[-1] + weights["snaive"] * airline.iloc[-12]
    assert forecaster.predict().to_dict() == {pd.Period("1961-01"): pytest.approx(expected)}
    assert (forecaster.selected_params_ != before) == update_params


def test_the_forecast_goes_below_zero_once_the_history_has():
    y = monthly(np.arange(30.0, -3, -1))
    forecaster = only("drift").fit(y[:30], fh=[5])
    assert forecaster.predict().item() == 0
    assert forecaster.update(y[30:]).predict().item() == pytest.approx(-7)


def test_each_series_of_a_panel_gets_its_own_search(airline):
    panel = pd.concat({"a": airline, "b": 10 * airline}).to_frame()
    forecaster = only("snaive").fit(panel, fh=3)
    assert np.allclose(forecaster.predict().loc["b"].squeeze(), 10 * airline[-12:-9])
    assert forecaster.forecasters_.loc["a"].item().selected_ == "default_blend"


def test_it_survives_pickling_in_a_pipeline_and_is_scored_by_evaluate(airline):
    pipeline = pickle.loads(pickle.dumps((Differencer() * only("snaive")).fit(airline, fh=3)))
    expected = airline.iloc[-1] + airline.diff()[-12:-9].cumsum()
    assert np.allclose(pipeline.predict(), expected)
    folds = ExpandingWindowSplitter(fh=[1, 2, 3], initial_window=120, step_length=6)
    ours = evaluate(only("snaive"), folds, airline, strategy="update", error_score="raise")
    theirs = evaluate(NaiveForecaster(sp=12), folds, airline)
    assert np.allclose(ours.iloc[:, 0], theirs.iloc[:, 0])


@pytest.mark.parametrize("freq", ["D", "W", "M", "Q", "Y", None])
def test_a_forecaster_of_sktime_can_be_a_candidate(freq, monkeypatch):
    monkeypatch.setattr(registry, "_REGISTERED", {})
    combocast.register_model("line", TrendForecaster())
    index = pd.period_range("1990", periods=400, freq=freq) if freq else None
    y = pd.Series(seasonal(400, noise=20, period=2), index)
    settings = {"models_to_run": ["naive"], "extra_models": ["line"]}
    assert "line" in AgenticForecaster(settings=settings).fit(y, fh=6).selected_
    expected = TrendForecaster().fit(y, fh=6).predict()
    assert np.allclose(only("line").fit(y, fh=6).predict(), expected)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"backend": "claude"}, "backend: .*'anthropic'"),
        ({"metric": "smape"}, "metric: .*'rmse'"),
        ({"transport": "http"}, "transport: .*'mcp'"),
        ({"holdout": -1}, "holdout"),
        ({"llm": "a-model"}, "set backend too"),
        ({"settings": {"path": "out"}}, "cannot hold path"),
        ({"settings": {"models_to_run": ["etz"]}}, "did you mean ets"),
    ],
)
def test_bad_parameters_are_named(airline, parameters, message):
    with pytest.raises(UserError, match=message):
        AgenticForecaster(**parameters).fit(airline, fh=3)


@pytest.mark.parametrize(
    ("y", "fh", "message"),
    [
        (monthly([np.nan] * 3), 1, "no observed value"),
        (monthly([1, np.inf, 3]), 1, "infinite"),
        (monthly([1, 2, 3]), [2001], "2,000 at most"),
        (pd.Series([1, 2], [0, 10**12]), 1, "counts in ones"),
        (pd.Series(1.0, pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-09"])), 1, "asfreq"),
    ],
)
def test_bad_series_are_refused(y, fh, message):
    with pytest.raises(UserError, match=message):
        only("naive").fit(y, fh=fh)
