"""The pretrained network by itself."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from combocast.core.calendar import Calendar
from combocast.core.frequency import FREQUENCIES
from combocast.core.series import Series
from combocast.models.panel.combonet.features import Features
from combocast.models.panel.combonet.model import WEIGHTS, Outlook
from combocast.settings.data import MAX_HORIZON

pytestmark = pytest.mark.filterwarnings("error")

MONTHS = np.arange(60.0)
DATE_TYPES = st.sampled_from(list(FREQUENCIES))
AMOUNTS = st.one_of(st.integers(-3, 9).map(float), st.floats(-1e3, 1e6).map(lambda x: round(x, 2)))


def histories(amounts):
    values = st.lists(st.one_of(amounts, amounts, st.just(np.nan)), min_size=1, max_size=90)
    return values.filter(lambda found: not np.isnan(found).all()).map(np.array)


def outlook(rows, horizon=12, date_type="month"):
    return Outlook.after(
        [Series(Calendar(date_type), 0, np.array(row, float)) for row in rows], horizon
    )


def noisy(shape, noise=0.03, count=40):
    return shape * (1 + noise * np.random.default_rng(0).normal(size=(count, len(shape))))


@given(histories(st.floats(allow_nan=False, allow_infinity=False)), DATE_TYPES)
def test_any_finite_history_gets_bounded_quantiles_that_never_cross(values, date_type):
    found = outlook([values], 30, date_type)
    assert np.isfinite(found.quantiles).all() and np.isfinite(found.mean).all()
    assert (found.quantiles[1:] >= found.quantiles[:-1]).all()
    assert np.abs(found.quantile(0.5)).max() / 1e3 <= np.nanmax(np.abs(values))


@given(histories(AMOUNTS), DATE_TYPES, st.integers(-200, 200))
def test_a_change_of_unit_or_sign_is_followed_exactly(values, date_type, power):
    plain, turned = (outlook([one], 6, date_type) for one in (values, -(2.0**power) * values))
    assert np.array_equal(turned.quantiles, -(2.0**power) * plain.quantiles[::-1])
    assert np.array_equal(turned.mean, -(2.0**power) * plain.mean)


def test_a_unit_that_rounds_differently_changes_only_the_last_digits():
    values = noisy(100 + MONTHS)
    assert outlook(values * 0.3048).quantiles == pytest.approx(outlook(values).quantiles * 0.3048)


@given(histories(AMOUNTS.map(abs)), DATE_TYPES)
def test_what_was_never_negative_stays_so(values, date_type):
    found = outlook([values], 6, date_type)
    assert min(found.quantiles.min(), found.mean.min()) >= 0


@pytest.mark.parametrize("value", [0, 7.5, -3])
def test_a_constant_goes_on(value):
    found = outlook([[value], [value, np.nan, value], [value] * 200])
    assert found.quantiles == pytest.approx(value, rel=1e-12)


def test_a_forecast_does_not_depend_on_the_others_in_its_batch():
    values = noisy(100 + MONTHS, count=700)
    assert outlook(values[-1:]).mean[:, 0] == pytest.approx(outlook(values).mean[:, -1], rel=1e-6)


def test_a_silence_at_the_end_is_forecast_across():
    (values,) = noisy(100 + 30 * np.sin(MONTHS * np.pi / 6), count=1)
    silent = outlook([np.append(values, [np.nan] * 3)], 9)
    assert silent.quantiles == pytest.approx(outlook([values]).quantiles[:, 3:], rel=1e-6)


@pytest.mark.parametrize("date_type", FREQUENCIES)
def test_the_longest_horizon_keeps_the_season_and_widens(date_type):
    season = FREQUENCIES[date_type].season
    length = max(5 * season, 40)
    shape = 100 + 30 * np.cos(2 * np.pi * np.arange(length + MAX_HORIZON) / season)
    found = outlook(noisy(shape[:length], count=5), MAX_HORIZON, date_type)
    misses = np.abs(found.quantile(0.5).T / shape[length:] - 1)
    assert misses[:, :season].mean() < 0.03
    assert misses.mean() < 0.12
    assert found.spread[-season:].mean() > 1.5 * found.spread[:season].mean()


def test_a_year_of_thirteen_periods_has_its_own_season():
    frequency = replace(FREQUENCIES["month"], seasons=(13,), per_year=13)
    shape = 100 + 60.0 * (np.arange(157) % 13 == 4)
    features = Features(noisy(shape[:144]).T, np.arange(1, 14)[:, None].repeat(40, 1), frequency)
    assert Outlook.of(features).quantile(0.5).T / shape[144:] == pytest.approx(1, abs=0.1)


GLANCES = {
    "flat": (100 + 0 * MONTHS, 0.02),
    "a line": (50 + 1.5 * MONTHS, 0.04),
    "fell, and flat for a year": (np.interp(MONTHS, [20, 35], [100, 55]), 0.04),
    "grew, and flat for eight months": (np.interp(MONTHS, [0, 39], [50, 120]), 0.05),
    "a step three months ago": (100 + 40.0 * (MONTHS >= 45), 0.05),
    "compound growth": (50 * 1.025**MONTHS, 0.05),
    "run-off": (1000 * 0.94**MONTHS, 0.05),
    "filling up": (5 + 100 / (1 + np.exp((25 - MONTHS) / 6)), 0.05),
    "a decline that turned": (100 * np.exp(0.015 * np.abs(MONTHS - 34)), 0.07),
    "one month in the year": (10 + 200.0 * (MONTHS % 12 == 3), 0.04),
    "open in summer": (100.0 * (MONTHS % 12 > 7), 0.04),
}


@pytest.mark.parametrize("name", GLANCES)
def test_what_a_person_sees_at_a_glance(name):
    shape, allowed = GLANCES[name]
    medians = outlook(noisy(shape[:48])).quantile(0.5).T
    assert np.abs(medians - shape[48:]).mean() < allowed * shape[48:].mean()


def test_one_spike_is_neither_a_new_level_nor_a_season():
    values = noisy(np.full(48, 100.0))
    values[:, 42] *= 4
    assert np.abs(outlook(values).quantile(0.5) - 100).mean(axis=1).max() < 8


def test_a_young_product_goes_on_climbing_and_a_lone_posting_is_not_a_new_level():
    climbing, lone = outlook([[5, 12, 21, 33, 41, 55], [0] * 35 + [5000]]).mean.T
    assert climbing.min() > 55
    assert lone.mean() < 1500


@pytest.mark.parametrize("rate", [0.3, 2.0, 30.0])
def test_counts_get_their_mean_and_an_interval_that_holds(rate):
    counts = np.random.default_rng(0).poisson(rate, (300, 66))
    found, actual = outlook(counts[:, :60], 6), counts[:, 60:].T
    assert found.mean.mean() == pytest.approx(rate, rel=0.12)
    assert 0.04 < np.mean(actual > found.quantile(0.9)) < 0.15


def test_the_weights_are_small_and_hold_only_numbers():
    assert len(WEIGHTS.read_bytes()) < 10e6
    with np.load(str(WEIGHTS), allow_pickle=False) as stored:
        assert {stored[name].dtype.name for name in stored} == {"float16"}


def test_it_needs_only_numpy():
    code = (
        "import sys, combocast.models.panel.combonet.model as model; model.weights();"
        "print({'torch', 'scipy', 'lightgbm', 'training'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
