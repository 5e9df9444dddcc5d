"""Dates, beats and seasons that nobody declared, which the history has to show by itself."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from combocast.core.codec import decode, encode
from combocast.core.prior import Occasion, Sizes
from combocast.core.task import Task
from combocast.effects.explaining import contribute_all, explain, explain_all
from combocast.effects.pooling import added
from support.causes import dates_until, feast, history_of, miss, outcome_among, pooled

HORIZONS = {"D": 42, "W-MON": 13, "MS": 6}
WEEK = np.array([1, 0.95, 1, 1.05, 1.2, 1.3, 0.8])


def run_from(starts, days, offset=0):
    """Marks so many days from each start."""
    marks = pd.Series(np.asarray(starts, float))
    return sum(marks.shift(offset + day, fill_value=0) for day in range(days)).to_numpy()


def on_date(month, day, days):
    return lambda dates: run_from((dates.month == month) & (dates.day == day), days)


def on_weekday(month, weekday, dates_in_month, days):
    return lambda dates: run_from(
        (dates.month == month) & (dates.weekday == weekday) & dates.day.isin(dates_in_month), days
    )


def around(country, name, offset, days):
    def marks(dates):
        is_feast = feast(dates, country, name)
        return run_from(is_feast & (run_from(is_feast, 20, 1) == 0), days, offset)

    return marks


def month_of(country, name):
    return lambda dates: (
        pd.Series(around(country, name, 0, 1)(dates))
        .groupby([dates.year, dates.month])
        .transform("max")
        .to_numpy()
    )


def every(cycle):
    return lambda dates: np.arange(len(dates)) % cycle == 3


def christmas(dates):
    """A run-up that peaks on the last Saturday, and a slump until the Monday after New Year."""
    year = pd.to_datetime([f"{year}-12-25" for year in dates.year - (dates.month < 7)])
    away, weekday = (dates - year).days.to_numpy(), dates.weekday.to_numpy()
    run_up = np.clip(1 + away / 28, 0, 1) ** 2 + 0.5 * (weekday == 5) * (away >= -7)
    return np.where(away < 0, run_up, -0.5 * (away - weekday <= 7))


def panel(shape, lift, freq, years, end, series=4, noise=0.05, seed=0):
    """Histories, their truth, and which periods of the horizon the shape moves."""
    days, horizon = dates_until(end, round(365 * years), "D"), HORIZONS[freq]
    factor = pd.Series(1.0 + lift * shape(days), days)
    factor = factor.resample(freq, closed="left", label="left").mean()[1:-1]
    truth = 100 * factor.to_numpy() * (WEEK[factor.index.weekday] if freq == "D" else 1)
    seeds = range(100 * seed, 100 * seed + series)
    histories = [history_of(factor.index, truth, horizon, own, noise) for own in seeds]
    return histories, truth, np.abs(factor.to_numpy()[-horizon:] - 1) > 0.1


SALE, SHUTDOWN = on_date(10, 10, 5), around("CN", "Chinese New Year (", 0, 21)
CASES = {
    "a sale": (None, SALE, 3, "D", 3.8, "2024-10-31"),
    "a sale seen twice": ("DE", on_date(3, 14, 3), 1.5, "D", 2.3, "2025-04-10", 2, 0.08),
    "a long sale, alone": ("GB", on_date(6, 2, 11), 0.8, "D", 3.2, "2025-06-30", 1, 0.1),
    "a stocktake": ("US", on_date(2, 10, 1), -0.7, "D", 3.2, "2025-02-28"),
    "a sale in weeks": (None, on_date(9, 3, 7), 1, "W-MON", 5.3, "2025-10-20"),
    "a second Saturday": (None, on_weekday(6, 5, range(8, 15), 2), 2, "D", 3.3, "2025-06-30"),
    "a last Friday": ("FR", on_weekday(11, 4, range(24, 31), 4), 1.5, "D", 4.3, "2024-12-10"),
    "a weekend in weeks": (None, on_weekday(6, 5, range(8, 15), 3), 3, "W-MON", 5.3, "2025-07-20"),
    "every 14 days": (None, every(14), 0.6, "D", 1.2, "2025-06-30", 2, 0.08),
    "every 28 days": (None, every(28), 0.8, "D", 2, "2025-06-30", 1, 0.08),
    "every 28 days, in weeks": (None, every(28), 3, "W-MON", 3, "2025-06-30"),
    "a third pay day": (None, every(14), 200, "MS", 5, "2026-01-10"),
    "a second invoice": (None, every(28), 40, "MS", 8, "2026-01-10", 1, 0.03),
    "Ramadan in days": ("TR", around("TR", "Fitr", -29, 29), -0.4, "D", 2.3, "2025-04-05"),
    "Ramadan in weeks": ("SA", around("SA", "Fitr", -30, 30), 0.5, "W-MON", 5.3, "2025-05-06"),
    "Ramadan in months": ("ID", around("ID", "Fitr", -30, 30), 0.8, "MS", 9, "2025-07-10"),
    "before Lunar New Year": ("SG", around("SG", "Chinese", -21, 21), 1, "MS", 6.6, "2024-07-10"),
    "a shutdown": ("CN", SHUTDOWN, -0.5, "W-MON", 5.3, "2025-03-30"),
    "New Year's month": ("SG", month_of("SG", "Chinese"), -0.4, "MS", 8.6, "2025-07-10"),
    "the month of Easter": ("DE", month_of("DE", "Good Friday"), 0.5, "MS", 10.5, "2024-07-10"),
    "Lent": ("DE", around("DE", "Easter Monday", -47, 46), 0.5, "W-MON", 6.3, "2025-05-10"),
    "before Easter": ("GB", around("GB", "Good Friday", -18, 18), 1, "D", 3.3, "2025-04-30"),
    "Diwali in weeks": ("IN", around("IN", "Diwali", -21, 21), 0.9, "W-MON", 5.3, "2024-11-30"),
    "Diwali in months": ("IN", around("IN", "Diwali", -25, 25), 0.9, "MS", 8, "2025-01-10"),
    "Christmas on a Wednesday": (None, christmas, 0.9, "D", 3.3, "2025-01-12"),
    "Christmas on a Monday": ("DE", christmas, 0.9, "D", 3.3, "2024-01-12"),
    "after Christmas": (None, christmas, 0.9, "D", 3.3, "2025-02-02"),
    "Christmas in weeks": ("US", christmas, 0.9, "W-MON", 4.3, "2025-02-10"),
}


@pytest.mark.parametrize("name", CASES)
def test_what_recurs_is_forecast_on_its_dates(name):
    country, *recipe = CASES[name]
    histories, truth, focus = panel(*recipe, seed=list(CASES).index(name))
    forecast = outcome_among(histories, len(focus), holiday_country=country).forecast
    assert miss(forecast, truth) < 0.1
    assert miss(forecast, truth, focus) < 0.1


def test_an_occasion_is_a_component_and_is_rebuilt_from_stored_sizes():
    (history,), _, focus = panel(SALE, 3, "D", 3.8, "2024-10-31", series=1)
    found, task = explain(history, Task(42)), Task(42)
    assert found.sizes.occasions[0] == Occasion("every 10 October", 0, 5)
    assert found.components(np.ones(42))["every 10 October"][focus] == pytest.approx(3, rel=0.1)
    again = explain(history, task, decode(Sizes, encode(found.sizes)))
    np.testing.assert_array_equal(again.factors(42), found.factors(42))


def test_a_panel_finds_what_is_too_faint_for_one_series_and_lends_it_to_a_new_one():
    histories, _, focus = panel(SALE, 0.4, "D", 3.2, "2024-10-31", series=16, noise=0.25)
    task, old = pooled(histories, Task(42)), histories[0]
    new = replace(old, start=old.end - 199, values=old.values[-200:])
    assert not explain(old, Task(42)).sizes.occasions
    for explanation in explain_all([old, new], task):
        assert explanation.factors(42)[focus].mean() == pytest.approx(1.4, abs=0.12)


@pytest.mark.parametrize(("freq", "years"), [("D", 2.2), ("D", 3.2), ("W-MON", 5), ("MS", 8)])
def test_noise_wandering_and_shocks_hold_no_occasions(freq, years):
    random, task = np.random.default_rng(0), Task(HORIZONS[freq], holiday_country="CN")
    histories = []
    for calm in panel(SALE, 0, freq, years, "2025-01-12", series=20, noise=0.08)[0]:
        logs = random.normal(0, 0.01, len(calm.values)).cumsum()
        logs[random.integers(len(logs)) :][: random.integers(1, 6)] += random.normal()
        histories.append(replace(calm, values=calm.values * np.exp(logs)))
    explanations = explain_all(histories, pooled(histories, task))
    assert sum(bool(found.sizes.occasions) for found in explanations) <= 1


def test_a_sale_that_all_series_had_once_does_not_come_back():
    def once(dates):
        return SALE(dates) * (dates.year == 2023)

    histories, truth, _ = panel(once, 3, "D", 3.8, "2024-10-31")
    assert not explain(histories[0], pooled(histories, Task(42))).sizes.occasions
    assert miss(outcome_among(histories, 42).forecast, truth) < 0.06


@pytest.mark.parametrize("name", ["a sale", "Ramadan in weeks", "Ramadan in months"])
def test_occasions_do_not_depend_on_companions_or_on_a_later_prior(name):
    country, *recipe = CASES[name]
    histories, _, focus = panel(*recipe)
    plain = Task(len(focus), holiday_country=country)
    task = pooled(histories, plain)
    parts = added(contribute_all([history], plain) for history in histories)
    assert contribute_all(histories, plain) == parts
    together, earlier = explain_all(histories, task), histories[0].until(histories[0].end - 1)
    assert together[1].sizes.occasions
    assert together[1].sizes == explain(histories[1], task).sizes
    assert explain(earlier, task).sizes == explain(earlier, plain).sizes


def test_the_days_before_a_flagged_closure_have_their_rush():
    days = dates_until("2025-06-30", 700, "D")
    shut = (np.random.default_rng(0).random(700) < 0.03) | (np.arange(700) == 690)
    eve = np.roll(shut, -1) & ~shut
    truth = 100 * (1 - 0.6 * shut + 0.4 * eve)
    outcome = outcome_among([history_of(days, truth, 28, shut=shut)], 28)
    assert miss(outcome.forecast, truth, eve[-28:]) < 0.05


@pytest.mark.parametrize(("freq", "years"), [("D", 3.2), ("W-MON", 6.2)])
@pytest.mark.parametrize("last_year", [2022, 2023])
def test_a_sale_that_has_stopped_does_not_come_back(freq, years, last_year):
    def stopped(dates):
        return on_date(10, 8, 7)(dates) * (dates.year <= last_year)

    histories = panel(stopped, 2, freq, years, "2025-11-10")[0]
    assert not explain(histories[0], pooled(histories, Task(HORIZONS[freq]))).sizes.occasions


def test_a_sale_that_has_just_begun_goes_on():
    (history,), _, _ = panel(SALE, 3, "D", 3.8, "2024-11-22", series=1)
    assert explain(history, Task(42)).factors(42)[:3] == pytest.approx(4, rel=0.25)


def test_large_orders_that_fall_on_one_date_by_chance_are_no_occasion():
    days, random = dates_until("2025-10-31", 830, "D"), np.random.default_rng(0)
    truths = 100 + 600 * (random.random((20, 830)) < 0.015)
    histories = [history_of(days, truth, 28, seed) for seed, truth in enumerate(truths)]
    assert sum(bool(found.sizes.occasions) for found in explain_all(histories, Task(28))) <= 1


@pytest.mark.parametrize("week", [[100.0], 100 * WEEK])
def test_a_young_series_that_repeats_exactly_is_lent_no_christmas(week):
    histories = panel(christmas, 0.9, "D", 3.3, "2025-01-12")[0]
    fixed = replace(histories[0], start=histories[0].end - 199, values=np.resize(week, 200))
    np.testing.assert_allclose(explain(fixed, pooled(histories, Task(42))).factors(42), 1)


@pytest.mark.parametrize("sizes", [(10,), (50,), (1e4,), (10, 20)])
def test_freak_months_are_no_pay_day_wherever_they_fall(sizes):
    histories, random = [], np.random.default_rng(0)
    for length in range(24, 61, 2):
        for seed in range(10):
            truth = np.full(length + 12, 100.0)
            truth[random.choice(length - 3, len(sizes), replace=False)] *= sizes
            histories += [history_of(dates_until("2025-12-01", len(truth), "MS"), truth, 12, seed)]
    assert max(np.ptp(found.factors(12)) for found in explain_all(histories, Task(12))) < 0.15
