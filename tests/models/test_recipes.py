import numpy as np
import pytest
from statsforecast.models import DynamicOptimizedTheta
from statsmodels.tsa.arima.model import ARIMA

from combocast.core.candidate import Candidate, Recipe
from combocast.core.errors import ModelError
from combocast.core.task import Task
from combocast.models.fitting import canonical
from combocast.models.patterns.shrunk_season import shrunk_season
from support.combos import series_of
from support.models import facts, fitted, problem_of
from support.projects import seasonal


def noise(length, size=1.0):
    return np.random.default_rng(0).normal(0, size, length)


def wave(length, period):
    return np.sin(2 * np.pi * np.arange(length) / period)


@pytest.mark.parametrize("model", ["ets", "airline", "mstl", "regression", "elastic_net"])
@pytest.mark.parametrize(
    ("date_type", "length", "periods", "recipe"),
    [("day", 1150, (7, 365.25), ()), ("week", 230, (52.18, 9), (52, 9))],
)
def test_several_seasons_are_followed_at_once(model, date_type, length, periods, recipe):
    signal = 100 + sum(20 * wave(length + 60, period) for period in periods)
    series = series_of(signal[:length] + noise(length, 2), date_type)
    both = fitted(model, series, 60, seasonal_periods=recipe).forecast
    one = fitted(model, series, 60, seasonal_periods=[round(periods[0])]).forecast
    errors = [np.abs(values - signal[length:]).mean() for values in (both, one)]
    assert errors[0] < min(5, errors[1])


@pytest.mark.parametrize(
    ("missing", "expected"),
    [("interpolate", [2, 4, 6, 8]), ("zero", [2, 0, 0, 8]), ("carry", [2, 2, 2, 8])],
)
def test_gaps_are_filled_but_no_history_is_invented_at_the_ends(missing, expected):
    series = series_of([np.nan, 2, np.nan, np.nan, 8, np.nan])
    problem = problem_of(series, Task(3), missing=missing)
    assert problem.y * problem.unit == pytest.approx(expected)
    assert (problem.start, problem.steps) == (series.start + 1, 4)


def test_a_gap_is_filled_along_the_season():
    values = seasonal(60, noise=0)
    holed = np.where(np.isin(range(60), range(25, 30)), np.nan, values)
    problem = problem_of(series_of(holed), Task(3))
    assert problem.y * problem.unit == pytest.approx(values, abs=2)


def test_a_spike_is_replaced():
    values = 100 + noise(48) + 300 * (np.arange(48) == 40)
    result = fitted("snaive", series_of(values), 12, clean_outliers=True)
    assert result.forecast == pytest.approx(100, abs=4)
    assert facts(result, "parameter")["outliers_replaced"] == 1


def test_history_before_a_step_is_moved_to_the_new_level():
    values = 100 + noise(48) + 50 * (np.arange(48) >= 42)
    result = fitted("snaive", series_of(values), 12, level_shift=True)
    assert result.forecast == pytest.approx(150, abs=4)
    assert facts(result, "parameter")["level_shift"] == pytest.approx(50, abs=2)


@pytest.mark.parametrize("box_cox", ["log", "auto"])
def test_a_transform_continues_compound_growth(box_cox):
    values = 100 * 1.05 ** np.arange(46)
    result = fitted("drift", series_of(values[:40], "year"), box_cox=box_cox)
    assert result.forecast == pytest.approx(values[40:])


def test_differences_are_summed_back():
    values = np.arange(46.0) ** 2
    result = fitted("ets", series_of(values[:40], "year"), difference=True)
    assert result.forecast == pytest.approx(values[40:])


@pytest.mark.parametrize(
    "options",
    [
        {"multistep": "direct"},
        {"multistep": "stacked"},
        {"feature_selection": True},
        {"tune": True},
    ],
    ids=str,
)
def test_each_form_of_a_learned_model_is_accurate(options):
    values = seasonal(108, noise=1)
    result = fitted("lightgbm", series_of(values[:-12]), 12, **options)
    assert np.abs(result.forecast - values[-12:]).mean() < 4


def test_lags_and_windows_name_the_features_and_may_not_outrun_the_history():
    series = series_of(seasonal(60), "year")
    result = fitted("elastic_net", series, lags=[12], rolling_windows=[5])
    shares = facts(result, "importance")
    assert max(shares, key=shares.get) == "lag12"
    assert set(shares) <= {"lag12", "rolling_mean5"}
    with pytest.raises(ModelError, match="use shorter ones"):
        fitted("elastic_net", series, lags=[58])


def test_zeros_before_a_launch_are_left_out():
    values = 100 + noise(20, 5)
    late, plain = (fitted("theta", series_of(one)) for one in ([*[0] * 30, *values], values))
    assert late.forecast == pytest.approx(plain.forecast)


def test_the_airline_model_agrees_with_statsmodels():
    values = seasonal(96) + 4 * noise(96)[::-1].cumsum()
    reference = ARIMA(values, None, (0, 1, 1), (0, 1, 1, 12)).fit().forecast(6)
    assert fitted("airline", series_of(values)).forecast == pytest.approx(reference, rel=2e-3)


@pytest.mark.parametrize(("slope", "wander"), [(2, 0), (-1, 3), (1, 8)])
def test_theta_agrees_with_statsforecast(slope, wander):
    values = 1000 + slope * np.arange(80) + noise(80, 10) + wander * noise(80)[::-1].cumsum()
    reference = DynamicOptimizedTheta().forecast(values, 12)["mean"]
    ours = fitted("theta", series_of(values), 12, seasonal_periods=[1]).forecast
    assert ours == pytest.approx(reference, abs=1)


def test_the_season_of_two_cycles_does_not_hang_on_rounding():
    values = 100 + 20 * wave(100, 52) + noise(100, 5)
    effects = shrunk_season(np.outer(np.linspace(1, 2, 12), values), 52, 8).effects
    assert np.ptp(effects, axis=0).max() < 1e-9


@pytest.mark.parametrize("length", [4, 5])
def test_theta_on_so_few_points_that_many_rates_fit_does_not_hang_on_rounding(length):
    for values in 100 + np.random.default_rng(0).normal(0, 9, (10, length)).cumsum(axis=1):
        forecasts = [
            fitted("theta", series_of(values * unit, "year")).forecast / unit
            for unit in np.linspace(1, 2, 8)
        ]
        assert np.ptp(forecasts, axis=0).max() < 1e-6


def test_equal_fits_get_one_name():
    recipe = Recipe(seasonal_periods=(12, 12, 1), missing="zero", lags=(3, 1, 3))
    found = canonical(Candidate("lightgbm", recipe), series_of(seasonal()), Task(6))
    assert found.name == "lightgbm(lags=[1, 3])"


@pytest.mark.parametrize(
    ("candidate", "message"),
    [
        (Candidate("thetta"), "Did you mean theta"),
        (Candidate("ets", Recipe(tune=True)), "does not take tune"),
        (Candidate("ets", Recipe(regressors=("price",))), "Unknown regressors"),
    ],
)
def test_a_candidate_that_cannot_be_is_explained(candidate, message):
    with pytest.raises(ModelError, match=message):
        canonical(candidate, series_of(seasonal()), Task(6))
