"""Each series keeps the signs of its history, from its backtests to its reconciled figures."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from combocast.core.candidate import Candidate
from combocast.core.event import Event
from combocast.core.task import Task
from combocast.evaluation.backtest import Backtester
from combocast.evaluation.calibration import Calibration, tally_folds
from combocast.hierarchy.methods import METHODS
from combocast.hierarchy.overrides import Override
from combocast.hierarchy.reconciliation import reconcile
from support.combos import END, outcome_of, series_of
from support.hierarchies import panel_of, recent_mean
from support.projects import seasonal

LEVELS = (0.025, 0.1, 0.5, 0.9, 0.975)
THETA = {"models_to_run": ("theta",), "max_iter": 0}
FALLING = np.linspace(480, 10, 48)

sizes = st.floats(0.01, 1e6)
histories = st.lists(
    st.one_of(st.sampled_from([0.0, np.nan]), sizes, sizes.map(lambda size: -size)), max_size=40
)


def with_values(history, **changes):
    """From at_N=value, where N counts back from the end."""
    changed = history.copy()
    changed[[-int(name[3:]) for name in changes]] = list(changes.values())
    return changed


def issued(series, negative_forecast=None):
    outcome = outcome_of(series, negative_forecast=negative_forecast, **THETA)
    calibration = Calibration(tally_folds([outcome], [series]))
    return outcome, calibration.forecast_of(outcome, series, negative_forecast)


@pytest.mark.parametrize(
    ("values", "side"),
    [
        (seasonal(), 1),
        (-seasonal(), -1),
        (np.zeros(9), 1),
        ([0, 0, -3, 0, np.nan], -1),
        (with_values(seasonal(), at_1=-1e6), 1),
        (with_values(seasonal(), at_3=-400, at_20=-900), 1),
        (with_values(seasonal(), at_2=-1, at_5=-2, at_9=-1, at_16=-3), 1),
        (with_values(seasonal(), at_3=-9, at_15=-9), 1),
        (seasonal() - 100, 0),
        (np.linspace(450, -20, 48), 0),
        (np.tile([*[100] * 11, -10], 3), 0),
        ([5, -3, 4, -6, 2], 0),
    ],
    ids=lambda given: given if isinstance(given, int) else "history",
)
def test_a_sign_is_kept_unless_the_other_is_more_than_stray(values, side):
    series = series_of(values)
    assert [series.side(setting) for setting in (None, True, False)] == [side, 0, 1]


@given(histories, sizes)
def test_the_side_mirrors_with_the_history_and_ignores_its_unit(values, unit):
    values = np.array(values)
    assume(np.nan_to_num(values).any())
    side = series_of(values).side(None)
    assert series_of(-values).side(None) == -side
    assert series_of(values * 2 ** round(np.log2(unit))).side(None) == side


@given(st.lists(sizes, min_size=2, max_size=40), sizes, st.data())
def test_one_credit_never_frees_a_sales_series(sales, credit, data):
    sales.insert(data.draw(st.integers(0, len(sales))), -credit)
    assert series_of(sales).side(None) == 1


@settings(max_examples=15)
@given(
    st.integers(0, 999),
    st.integers(5, 50),
    st.sampled_from([0, 0.5]),
    st.sampled_from([None, True]),
    st.sampled_from([None, -300.0, 40.0]),
)
def test_refunds_are_the_mirror_of_sales(seed, length, idle, negative_forecast, amount):
    is_busy = np.random.default_rng(seed).random(length) >= idle
    values = np.abs(seasonal(length, seed, noise=25)).round() * is_busy
    assume(values.any())
    found = []
    for sign in (1, -1):
        events = (
            [Event("one_off", "deal", END + 2, END + 2, amount=sign * amount)] if amount else []
        )
        series = replace(series_of(sign * values), events=tuple(events))
        outcome, forecast = issued(series, negative_forecast)
        spread = forecast.distribution
        figures = [forecast.point, spread.mean, *outcome.backtest.values()]
        for shown in (spread, spread.sums(np.tril(np.ones((6, 6)))), spread.moved(-50 * sign)):
            figures += [*shown.quantiles(LEVELS)[::sign], shown.mean]
        found.append(sign * np.array(figures))
    np.testing.assert_allclose(found[1], found[0], rtol=1e-6, atol=1e-6)
    assert negative_forecast or (found[1] >= 0).all()


@pytest.mark.parametrize("sign", [1, -1])
def test_a_stray_entry_does_not_take_a_falling_series_across_zero(sign):
    _, forecast = issued(series_of(sign * with_values(FALLING, at_20=-300)))
    assert (sign * forecast.point).min() == 0
    assert (sign * forecast.distribution.quantiles(LEVELS)).min() == 0


def test_the_setting_rules_where_it_is_given():
    assert issued(series_of(FALLING), True)[1].point[-1] < 0
    _, refunds = issued(series_of(-seasonal()), False)
    assert not refunds.point.any()
    assert refunds.distribution.quantiles(LEVELS).min() == 0


def test_a_fold_knows_only_the_signs_up_to_its_origin():
    backtester = Backtester(series_of(np.linspace(400, -70, 48)), Task(6))
    before, after = backtester.backtest(Candidate("drift"), [END - 8, END - 3]).values()
    assert not before.any()
    assert (after < 0).all()


@settings(max_examples=25)
@given(st.sampled_from(METHODS), st.floats(-500, 500), st.floats(-3000, 3000))
def test_neither_a_total_nor_its_override_takes_a_leaf_across_zero(method, bias, target):
    leaves = {("a", "sales"): seasonal(), ("a", "refunds"): -seasonal(seed=1, level=20)}

    def forecaster(keys, series):
        return recent_mean(keys, series) + bias * (None in keys and series.end == END)

    panel = panel_of(leaves, forecaster)
    found = reconcile(panel, method, [Override(("a", None), date(2025, 1, 1), 0, target)])
    refunds, sales = found.forecast[panel.totals :]
    assert refunds.max() <= 0 <= sales.min()
    assert refunds[0] + sales[0] == pytest.approx(target, abs=1e-3)
    assert abs(bias) > 5 or refunds[1] < -20
