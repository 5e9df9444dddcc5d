import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from combocast.core.calendar import Calendar, periods_of
from combocast.core.candidate import Recipe
from combocast.core.frequency import FREQUENCIES
from combocast.core.series import Combo, Regressor, Series
from combocast.core.task import Task
from combocast.models.features.calendar import public_holidays
from combocast.models.panel.trees.model import forecast_panel
from combocast.models.registry import GLOBAL_MODEL, PANEL_MODELS

HORIZON = 6
ORIGIN = 659
TASK = Task(HORIZON, "fast")


def combo(values, keys=("a",), date_type="month", origin=ORIGIN, **regressors):
    """The last HORIZON values come after the origin."""
    start = origin + HORIZON + 1 - len(values)
    return Combo("", keys, Series(Calendar(date_type), start, np.array(values, float), regressors))


def wavy(count=12, length=60, season=12, seed=0):
    rng, time = np.random.default_rng(seed), np.arange(length)
    waves = np.sin(2 * np.pi * (time / season + rng.random((count, 1))))
    return 100 + 0.2 * time + 25 * waves + rng.normal(0, 3, (count, length))


def known_at(origin, combos):
    return [replace(one, series=one.series.until(origin)) for one in combos]


def forecasts(combos, task=TASK, origin=ORIGIN, **recipe):
    found = forecast_panel(known_at(origin, combos), task, Recipe(**recipe))
    return np.array([one.values if one else np.full(task.horizon, np.nan) for one in found])


def error(found, values):
    return np.abs(found - values[:, -HORIZON:]).mean()


@pytest.fixture(scope="module")
def panel():
    return [combo(one, (f"region {at % 3}", f"shop {at}")) for at, one in enumerate(wavy())]


@pytest.mark.parametrize(
    ("date_type", "length"), [("day", 420), ("week", 170), ("month", 60), ("quarter", 30)]
)
def test_seasonal_series_are_forecast_better_than_by_seasonal_naive(date_type, length):
    season = FREQUENCIES[date_type].season
    values = wavy(20, length, season)
    found = forecasts([combo(one, date_type=date_type) for one in values])
    naive = np.array([np.resize(one[-HORIZON - season : -HORIZON], HORIZON) for one in values])
    assert error(found, values) < 0.95 * error(naive, values)


def test_yearly_growth_shared_by_the_cohort_is_learned_in_full():
    noise = np.random.default_rng(0).normal(0, 0.01, (150, 25))
    values = 100 * 1.08 ** np.arange(25) * (1 + noise)
    found = forecasts([combo(one, date_type="year", origin=50) for one in values], origin=50)
    assert np.abs(found / values[:, -HORIZON:] - 1).mean() < 0.03


def test_a_later_origin_in_the_same_call_changes_nothing_at_an_earlier_one(panel):
    later = [replace(one, series=replace(one.series, values=one.series.values**2)) for one in panel]
    together = forecast_panel([*later, *known_at(ORIGIN, panel)], TASK, Recipe())
    assert np.array_equal([one.values for one in together[len(panel) :]], forecasts(panel))


def test_trees_that_were_grown_at_one_origin_serve_the_later_ones(panel):
    both = [*known_at(ORIGIN - 6, panel), *known_at(ORIGIN, panel)]
    found = forecast_panel(both, TASK, Recipe())
    assert found[0].summary == found[-1].summary != ()
    assert error(np.array([one.values for one in found[len(panel) :]]), wavy()) < 4


def test_row_order_and_key_text_change_nothing(panel):
    twins = [*panel, *(replace(one, keys=("region 0", "twin")) for one in panel[:4])]
    order = np.random.default_rng(0).permutation(len(twins))
    renamed = [
        replace(twins[at], keys=tuple(str(hash(key)) for key in twins[at].keys)) for at in order
    ]
    assert np.array_equal(forecasts(renamed), forecasts(twins)[order])


@pytest.mark.parametrize("unit", [2.0**-30, 2.0**43])
def test_a_change_of_unit_scales_the_forecasts(unit):
    values = wavy()
    scaled = forecasts([combo(one * unit) for one in values])
    assert scaled / unit == pytest.approx(forecasts([combo(one) for one in values]))


def test_one_runaway_series_leaves_the_others_accurate(panel):
    runaway = combo(np.append(np.ones(30), 10.0 ** np.linspace(0, 15, 30)), (None, None))
    beside = forecasts([*panel, runaway])
    assert np.isfinite(beside).all()
    assert error(beside[:-1], wavy()) < 1.1 * error(forecasts(panel), wavy())


@pytest.mark.filterwarnings("error")
def test_awkward_series_get_sensible_forecasts(panel):
    whole = wavy(1, seed=5)[0]
    awkward = {
        "gaps": np.where(np.arange(60) % 5 == 2, np.nan, whole),
        "ended early": np.where(np.arange(60) > 48, np.nan, whole),
        "negative": -whole,
        "crosses zero": whole - 110,
        "late starter": np.full(HORIZON + 4, 50.0),
        "constant": np.full(60, 7.0),
        "zero": np.zeros(60),
    }
    found = forecasts([*(combo(one, (None, None)) for one in awkward.values()), *panel])
    future = whole[-HORIZON:]
    assert found[:4] == pytest.approx(np.array([future, future, -future, future - 110]), abs=13)
    assert found[4:7] == pytest.approx(np.tile([[50], [7], [0]], HORIZON), rel=1e-4)


def test_a_series_with_too_little_history_gets_none(panel):
    short = [combo([], (None, None)), combo(np.ones(HORIZON + 3), (None, None))]
    found = forecast_panel(known_at(ORIGIN, [*short, *panel]), TASK, Recipe())
    assert [one is None for one in found] == [True, True] + [False] * len(panel)


@pytest.mark.parametrize(
    ("count", "length"), [(0, 60), (3, 60), (6, HORIZON + 5), (6, HORIZON + 4)]
)
def test_a_cohort_too_small_to_learn_from_gets_none(count, length):
    combos = [combo(one) for one in wavy(count, length)]
    assert forecast_panel(known_at(ORIGIN, combos), TASK, Recipe()) == [None] * count


def test_sparse_series_are_forecast_near_their_mean_and_not_as_zero():
    values = np.random.default_rng(0).poisson(0.4, (150, 60))
    found = forecasts([combo(one) for one in values])
    assert found.min() >= 0
    assert found.mean() == pytest.approx(0.4, rel=0.2)


def test_keys_pool_a_trend_that_noise_hides_in_each_series():
    pattern = np.outer([1, -1] * 150, np.arange(24))
    values = pattern + np.random.default_rng(0).normal(100, 10, pattern.shape)
    grouped = forecasts([combo(one, ("ab"[at % 2],)) for at, one in enumerate(values)])
    apart = forecasts([combo(one, (str(at),)) for at, one in enumerate(values)])
    assert error(grouped, 100 + pattern) < 0.9 * error(apart, 100 + pattern)


@pytest.fixture(scope="module")
def priced():
    prices = np.random.default_rng(1).choice([8.0, 10.0], (40, 60))
    return prices, wavy(40) - 15 * (prices - 10)


def test_a_price_effect_is_found_and_named(priced):
    combos = [combo(y, price=Regressor(x, known=True)) for x, y in zip(*priced, strict=True)]
    found = forecast_panel(known_at(ORIGIN, combos), TASK, Recipe())
    values = np.array([one.values for one in found])
    assert error(values, priced[1]) < 0.6 * error(forecasts(list(map(combo, priced[1]))), priced[1])
    leader = found[0].summary[0]
    assert (leader.section, leader.name.split()[0]) == ("importance", "price")


def test_a_categorical_regressor_counts_by_label_whatever_its_code(priced):
    combos = []
    for at, (price, values) in enumerate(zip(*priced, strict=True)):
        labels, code = (("on", "off"), 10) if at % 2 else (("off", "on"), 8)
        combos.append(combo(values, offer=Regressor((price == code) * 1.0, True, labels)))
    uninformed = forecasts(list(map(combo, priced[1])))
    assert error(forecasts(combos), priced[1]) < 0.6 * error(uninformed, priced[1])


@pytest.mark.filterwarnings("error")
def test_absent_constant_and_blank_regressors_fail_no_series():
    kinds = [np.ones(60), np.zeros(60), np.full(60, np.nan), np.arange(30.0)]
    combos = [
        combo(one, x=Regressor(kinds[at % 4], known=at % 3 == 0)) if at else combo(one)
        for at, one in enumerate(wavy())
    ]
    assert error(forecasts(combos, regressors=["x"]), wavy()) < 5


def test_a_holiday_in_the_horizon_is_foreseen():
    origin = int(periods_of("2024-07-01", "day"))
    days = Calendar("day").dates(origin + np.arange(-299, HORIZON + 1))
    closed = np.isin(days, np.concatenate([public_holidays("US", y)[0] for y in (2023, 2024)]))
    values = np.random.default_rng(0).normal(100, 3, (20, len(days))) - 40 * closed
    combos = [combo(one, date_type="day", origin=origin) for one in values]
    task = replace(TASK, holiday_country="US", effort="thorough")  # few windows meet a holiday
    found = forecasts(combos, task, origin, holidays=True)
    usual, fourth_of_july = np.delete(found, 2, axis=1), found[:, 2]
    assert usual == pytest.approx(100, abs=5)
    assert fourth_of_july.mean() < 80


@pytest.mark.parametrize(
    "option",
    [
        {"seasonal_periods": [1]},
        {"seasonal_periods": [1000]},
        {"missing": "zero"},
        {"missing": "carry"},
        {"clean_outliers": True},
        {"lags": [5, 1000]},
        {"rolling_windows": [5, 1000]},
    ],
    ids=str,
)
def test_each_option_changes_the_forecast(option):
    values = wavy(6)
    values[:, 50], values[:, 45] = np.nan, 900
    combos = [combo(one) for one in values]
    found = forecasts(combos, **option)
    assert set(option) <= PANEL_MODELS[GLOBAL_MODEL].options
    assert np.isfinite(found).all()
    assert not np.allclose(found, forecasts(combos))


def test_naming_the_model_imports_no_heavy_library():
    code = "import sys, combocast.models.registry; print({'lightgbm', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [0, 5, -5])
def test_a_cohort_in_which_nothing_ever_changes_stays_put(value):
    found = forecasts([combo(np.full(60, value)) for _ in range(6)])
    assert found == pytest.approx(value, rel=1e-4)


def test_a_horizon_longer_than_the_history_is_forecast_in_full():
    combos = [combo(one, date_type="day") for one in wavy(6, 100, 7)]
    found = forecasts(combos, replace(TASK, horizon=800))
    assert found.shape == (6, 800)
    assert ((found > 50) & (found < 400)).all()
