from dataclasses import replace

import numpy as np
import pytest

from combocast.agent.combo import JUMP_NOTE
from combocast.core.candidate import Candidate, Fit
from combocast.core.codec import decode, encode
from combocast.core.series import Regressor
from combocast.core.task import Task
from combocast.effects import explaining
from combocast.effects.explaining import explain
from combocast.evaluation.backtest import Backtester
from combocast.evaluation.calibration import Calibration
from support.causes import dates_until, history_of, miss, outcome_among, pooled

WEEKS, MONTHS = dates_until("2025-06-02", 160, "W-MON"), dates_until("2025-06-01", 78, "MS")
SEASON = 100 + 15 * np.sin(2 * np.pi * MONTHS.month.to_numpy() / 12)


def promoted(weeks):
    return np.isin(np.arange(160), [*weeks, 155]).astype(float)


def test_an_elasticity_holds_a_little_outside_the_prices_seen():
    price = np.append(np.random.default_rng(0).uniform(9, 11, 152), np.full(8, 12.0))
    truth = 500 * (price / 10) ** -2
    assert miss(outcome_among([history_of(WEEKS, truth, 8, price=price)], 8).forecast, truth) < 0.04


def test_a_promotion_has_its_dip_afterwards():
    flag = promoted(range(5, 150, 11))
    truth = 100 * (1 + flag - 0.3 * np.roll(flag, 1))
    outcome = outcome_among([history_of(WEEKS, truth, 8, flag=flag)], 8)
    assert miss(outcome.forecast, truth, [3]) < 0.05
    assert miss(outcome.forecast, truth, [4]) < 0.08


def test_each_category_has_its_own_lift():
    kind = np.random.default_rng(0).choice(3, 160, p=[0.7, 0.15, 0.15])
    kind[-3:] = 0, 1, 2
    truth = 100 * np.array([1, 1.5, 3])[kind]
    labelled = {"kind": Regressor(kind * 1.0, True, ("none", "leaflet", "television"))}
    history = replace(history_of(WEEKS, truth, 8), regressors=labelled)
    assert miss(outcome_among([history], 8).forecast, truth) < 0.04


def test_a_driver_that_is_not_known_ahead_acts_only_through_its_lag():
    orders = np.random.default_rng(0).uniform(50, 150, 160)
    truth = 2 * np.roll(orders, 3)
    past = {"orders": Regressor(orders[:-8], known=False)}
    forecast = outcome_among([replace(history_of(WEEKS, truth, 8), regressors=past)], 8).forecast
    assert miss(forecast, truth, slice(3)) < 0.06
    assert np.ptp(forecast[4:]) < 0.05 * forecast.mean()


@pytest.mark.parametrize("level", [np.linspace(50, 400, 160), np.linspace(-150, 100, 160)])
def test_an_amount_stays_an_amount_as_the_level_moves(level):
    flag = promoted(range(5, 150, 9))
    history = history_of(WEEKS, level + 80 * flag, 8, noise=0.01, flag=flag)
    added = outcome_among([history], 8, negative_forecast=True).components["flag"]
    assert added[3] == pytest.approx(80, rel=0.1)


def test_a_series_borrows_what_it_has_not_seen_and_keeps_what_it_has():
    often, never = promoted(range(5, 150, 7)), promoted([])
    siblings = [history_of(WEEKS, 100 * (1 + often), 8, seed, flag=often) for seed in range(1, 9)]
    new = history_of(WEEKS, 40 * (1 + never), 8, flag=never)
    assert outcome_among([new], 8).forecast[3] == pytest.approx(40, rel=0.05)
    assert outcome_among([new, *siblings], 8).forecast[3] == pytest.approx(80, rel=0.1)
    unlike = history_of(WEEKS, 40 * (1 + 0.2 * often), 8, flag=often)
    assert outcome_among([unlike, *siblings], 8).forecast[3] == pytest.approx(48, rel=0.05)


@pytest.mark.parametrize("as_amounts", [False, True])
def test_the_sizes_in_a_panel_fit_spare_the_series_its_estimate(as_amounts, monkeypatch):
    flag, level, task = promoted(range(5, 150, 9)), np.linspace(50, 400, 160), Task(8)
    history = history_of(WEEKS, level + flag * (80 if as_amounts else level), 8, flag=flag)
    alone, trees = explain(history, task), Candidate("global_lightgbm")
    stored = decode(Fit, encode(Fit(trees, np.full(8, 400.0), sizes=alone.sizes)))
    monkeypatch.delattr(explaining, "estimate")
    backtester = Backtester(history, task, {trees: {history.end: stored}})
    final = backtester.final(trees)
    assert (stored.sizes.scale == "amount") == as_amounts
    assert final.forecast[3] > 450
    assert final.sizes is None
    np.testing.assert_array_equal(final.forecast, alone.put_back(stored.forecast))


@pytest.mark.parametrize(
    ("search", "factor"),
    [
        ("closures", np.where(MONTHS.month == 8, 0, 1)),
        ("rhythm", np.resize([1, 1, 4, 1, 1], 78)),
        ("shocks", np.where(np.arange(78) == 30, 3, 1)),
    ],
)
def test_known_sizes_repeat_only_the_searches_that_found_something(search, factor):
    values = factor * (SEASON + np.random.default_rng(0).normal(size=78))
    history, task = history_of(MONTHS, values, 6), Task(6)
    first = explain(history, task)
    stored = decode(Fit, encode(Fit(Candidate("global_lightgbm"), np.ones(6), sizes=first.sizes)))
    assert search not in stored.sizes.absent
    assert stored.sizes.absent
    for sizes in (stored.sizes, replace(stored.sizes, absent=())):
        again = explain(history, task, sizes)
        np.testing.assert_array_equal(again.baseline.values, first.baseline.values)
        np.testing.assert_array_equal(again.put_back(np.ones(6)), first.put_back(np.ones(6)))


def test_clean_series_are_left_nearly_as_they_are():
    histories = [history_of(MONTHS, SEASON, 6, seed, noise=0.05) for seed in range(40)]
    task = pooled(histories, Task(6, holiday_country="DE"))
    factors = np.array([explain(one, task).factors(6) for one in histories])
    assert np.mean((factors != 1).any(axis=1)) <= 0.2
    assert np.abs(factors - 1).mean() < 0.003


@pytest.mark.parametrize("times", [0.1, 8])
@pytest.mark.parametrize(("dates", "horizon"), [(MONTHS, 6), (WEEKS, 8)], ids=["month", "week"])
def test_a_last_spike_is_no_level_but_is_flagged_and_widens_the_interval(dates, horizon, times):
    calm = history_of(dates, np.full(len(dates), 100), horizon)
    spiky = replace(calm, values=np.append(calm.values[:-1], 100 * times))
    outcomes = [outcome_among([one], horizon) for one in (calm, spiky)]
    assert miss(outcomes[1].forecast, np.full(horizon, 100)) < 0.08
    assert [JUMP_NOTE in one.reason for one in outcomes] == [False, True]
    usual, wide = (
        Calibration().forecast_of(outcome, series, False).distribution.spread[0]
        for outcome, series in zip(outcomes, (calm, spiky), strict=True)
    )
    assert wide > 2 * usual


@pytest.mark.parametrize("times", [0.4, 1.3, 3])
@pytest.mark.parametrize(("dates", "horizon"), [(MONTHS, 6), (WEEKS, 8)], ids=["month", "week"])
def test_a_lasting_change_is_followed_within_four_periods(dates, horizon, times):
    truth = np.where(np.arange(len(dates)) < len(dates) - horizon - 4, 100, 100 * times)
    assert miss(outcome_among([history_of(dates, truth, horizon)], horizon).forecast, truth) < 0.1


def test_a_jump_that_the_siblings_made_too_is_believed_more():
    jumped = np.where(np.arange(78) < 71, 100, 135)
    alone, together = (
        [history_of(MONTHS, jumped if not seed or shared else SEASON, 6, seed) for seed in range(9)]
        for shared in (False, True)
    )
    kept = [explain(one[0], pooled(one, Task(6))).baseline.values[-1] for one in (alone, together)]
    assert kept[1] > kept[0] + 3


@pytest.mark.parametrize("times", [0, 0.3, 3])
def test_an_abnormal_stretch_does_not_come_back_a_year_later(times):
    shocked = SEASON * np.where((MONTHS >= "2024-02") & (MONTHS <= "2024-05"), times, 1)
    assert miss(outcome_among([history_of(MONTHS, shocked, 6)], 6).forecast, SEASON) < 0.05


def test_a_peak_that_comes_every_year_is_no_shock():
    truth = SEASON * np.where(MONTHS.month == 4, 6, 1)
    assert miss(outcome_among([history_of(MONTHS, truth, 6)], 6).forecast, truth, [3]) < 0.08
