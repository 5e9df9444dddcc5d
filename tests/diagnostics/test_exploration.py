import json

import numpy as np
import pytest
from statsmodels.tsa.stattools import acf, adfuller, kpss, pacf

from combocast.core.series import Regressor
from combocast.core.task import Task
from combocast.diagnostics import explore, explore_all, unusual_periods
from support.cohorts import mixed_histories
from support.combos import series_of
from support.projects import seasonal

NAN = np.nan


def eda_of(values, date_type="month", **regressors):
    return explore(series_of(values, date_type, **regressors), Task(6))


def noise(length, seed=0):
    return np.random.default_rng(seed).normal(size=length)


def test_the_profile_and_the_gaps_are_counted():
    eda = eda_of([4, NAN, NAN, -2, 0, NAN, 6, NAN])
    profile, missing = eda.profile, eda.missing
    assert (profile.periods, profile.observed, profile.negatives) == (8, 4, 1)
    assert (profile.first_date, profile.last_date) == ("2024-05-01", "2024-11-01")
    assert (profile.mean, profile.std) == pytest.approx((2, 10**0.5))
    assert (missing.count, missing.longest_gap, missing.trailing) == (3, 2, 1)
    assert missing.share == pytest.approx(3 / 7)


@pytest.mark.parametrize(
    ("cycle", "kind", "zero_share"),
    [
        ([9, 10, 11, 10], "smooth", 0),
        ([1, 1, 1, 30], "erratic", 0),
        ([0, 5, 0, 6], "intermittent", 0.5),
        ([0, 1, 0, 30], "lumpy", 0.5),
        ([0, 0, 0, 0], "none", 1),
    ],
)
def test_demand_is_classed(cycle, kind, zero_share):
    found = eda_of(cycle * 6).intermittency
    assert (found.kind, found.zero_share) == (kind, zero_share)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("memory", [0, 0.5, 0.8, 0.9, 1])
def test_stationarity_agrees_with_statsmodels(memory):
    values = 50 + np.convolve(noise(100), memory ** np.arange(100))[:100]
    adf, adf_chance = adfuller(values, maxlag=4, autolag=None)[:2]
    level, level_chance = kpss(values, nlags=4)[:2]
    found = eda_of(values).stationarity
    assert (found.adf, found.kpss) == pytest.approx((adf, level))
    assert found.is_stationary == (adf_chance < 0.05 < level_chance)


def test_rounding_does_not_decide_whether_an_exact_pattern_has_a_unit_root():
    assert eda_of([10, 15] * 20).stationarity.adf < -1e6
    assert eda_of(5 + 2 * np.arange(40)).stationarity.adf == pytest.approx(0, abs=0.01)


def test_autocorrelations_agree_with_statsmodels():
    values = seasonal(96)
    eda = eda_of(values)
    for found, reference in [
        (eda.acf, acf(values, nlags=14)),
        (eda.pacf, pacf(values, 14, method="ldb")),
    ]:
        significant = {lag: one for lag, one in enumerate(reference) if abs(one) > 1.96 / 96**0.5}
        assert {0: 1, **found} == pytest.approx(significant)


def test_noise_is_stationary_and_a_random_walk_is_not():
    assert eda_of(100 + noise(200)).stationarity.is_stationary
    assert not eda_of(100 + noise(200).cumsum()).stationarity.is_stationary


def test_season_and_trend_are_measured():
    eda = eda_of(seasonal(96, noise=2))
    assert eda.seasonal_strengths[12] > 0.9
    assert eda.trend.strength > 0.9
    assert eda.trend.growth_per_year == pytest.approx(3.6 / 114, rel=0.15)
    assert not eda.trend.spread_grows_with_level
    assert eda_of(seasonal(96, noise=2) * 1.02 ** np.arange(96)).trend.spread_grows_with_level


def test_daily_data_has_a_week_and_a_year():
    time = np.arange(1100)
    values = 100 + 20 * (time % 7 == 0) + 20 * np.sin(2 * np.pi * time / 365) + noise(1100)
    strengths = eda_of(values, "day").seasonal_strengths
    assert list(strengths) == [7, 365]
    assert min(strengths.values()) > 0.6


@pytest.mark.parametrize("period", [5, 7, 17])
def test_an_unusual_period_is_found(period):
    assert eda_of(seasonal(96, period=period)).unusual_period == period


def test_outliers_and_a_step_are_dated_and_sized():
    values = 100 + noise(60) + 40 * (np.arange(60) >= 36)
    values[[10, 50]] += [200, -90]
    eda = eda_of([*values, NAN])
    assert [(one.date, one.periods_ago) for one in eda.outliers] == [
        ("2020-10-01", 50),
        ("2024-02-01", 10),
    ]
    typical = np.median(values)
    assert [one.size * typical for one in eda.outliers] == pytest.approx([200, -90], abs=4)
    assert eda.level_shift.date == "2022-12-01"
    assert eda.level_shift.size * typical == pytest.approx(40, abs=2)


def test_plain_series_seldom_raise_an_alarm():
    found = [eda_of(seasonal(72, seed)) for seed in range(40)]
    assert sum(bool(one.outliers) for one in found) <= 4
    assert sum(bool(one.level_shift) for one in found) <= 2
    assert not any(one.unusual_period for one in found)


def test_a_shared_trend_is_no_link_but_a_lagged_effect_is():
    orders, population = noise(80, 1), np.arange(80) + noise(80, 2)
    found = eda_of(
        seasonal(80, noise=2) - 8 * np.roll(orders, 2),
        orders=Regressor(orders, known=False),
        population=Regressor(population, known=True),
    ).regressors
    assert (found["orders"].promising, found["orders"].lag) == (True, 2)
    assert found["orders"].correlation < -0.8
    assert not found["population"].promising


@pytest.mark.parametrize("date_type", ["day", "week", "month", "quarter", "year"])
def test_any_history_gets_finite_facts(date_type):
    shapes = [
        lambda n: np.full(n, NAN),
        np.zeros,
        np.ones,
        lambda n: np.arange(n),
        lambda n: np.arange(n) % 2,
        lambda n: np.arange(n) == n - 1,
        lambda n: 1e15 * noise(n),
    ]
    for length in (1, 2, 3, 8, 9, 13, 25, 60):
        for shape in shapes:
            driver = Regressor(noise(length, 1), known=False)
            eda = eda_of(shape(length), date_type, driver=driver)
            assert all(fact.text or np.isfinite(fact.value) for fact in eda.facts())
            assert json.loads(json.dumps(eda.summary(), allow_nan=False))["profile"]


def test_stored_facts_have_every_section_and_the_summary_is_bounded():
    def spiky(length):
        return eda_of(seasonal(length) + 300 * (np.random.default_rng(0).random(length) < 0.03))

    short, long = spiky(120), spiky(1200)
    assert {fact.section for fact in long.facts()} >= {
        *("profile", "missing", "intermittency", "trend", "seasonality", "stationarity"),
        *("acf", "pacf", "outliers"),
    }
    assert sum(fact.name == "date" for fact in long.facts()) == len(long.outliers) > 20
    assert len(json.dumps(long.summary())) < 1.3 * len(json.dumps(short.summary()))


@pytest.mark.parametrize(("seed", "date_type"), enumerate(["month", "quarter", "year", "day"]))
def test_what_is_found_does_not_depend_on_a_series_companions(seed, date_type):
    histories, task = mixed_histories(seed, date_type), Task(6)
    together = explore_all(histories, task)
    for history, eda in zip(histories, together, strict=True):
        for fact, alone in zip(eda.facts(), explore(history, task).facts(), strict=True):
            assert vars(fact) == pytest.approx(vars(alone))
    assert not any(eda.failures for eda in together)
    periods = unusual_periods(histories, task)
    assert periods == [eda.unusual_period for eda in together]
    assert any(periods)
