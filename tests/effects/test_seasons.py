"""A young series borrows the season of its siblings."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from combocast.core.task import Task
from combocast.effects.explaining import contribute_all, explain, seasons_to_lend
from combocast.effects.pooling import prior_of
from combocast.effects.seasons import BORROWED
from support.causes import dates_until, history_of, miss, pooled
from support.projects import IN_PROCESS, run_project, table_of
from support.updates import copy_of, rows_of, run_update

MONTHS = dates_until("2024-06-01", 60, "MS")


def winter(dates):
    return 1 + 1.2 * np.exp(4 * np.cos(2 * np.pi * (dates.dayofyear.to_numpy() / 365 - 0.93)) - 4)


def summer(dates):
    return winter(dates + pd.Timedelta(days=182))


def flat(dates):
    return np.ones(len(dates))


def weekend(dates):
    hours = 1 + 0.6 * np.sin(dates.hour.to_numpy() / 4)
    return np.array([1, 1, 1, 1.2, 1.5, 2, 0])[dates.weekday] * hours


def explained(dates, steps, age, own, siblings, is_labelled=False, noise=0.03):
    """The explanation of a series that is `age` periods old, beside siblings with such seasons."""

    def series(shape, dates, seed, noise=0.03):
        history = history_of(dates, 100 * seed * shape(dates), steps, seed, noise)
        return replace(history, labels=(f"s{seed}", shape.__name__ if is_labelled else "all"))

    old = [series(shape, dates, seed) for seed, shape in enumerate(siblings, 2)]
    young, task = series(own, dates[-age - steps :], 1, noise), Task(steps)
    prior = prior_of(contribute_all(old, task), seasons_to_lend(old, pooled(old, task)))
    return explain(young, replace(task, priors={young.end: prior}))


def error(dates, steps, age, own, siblings, **options):
    """Of a forecast that only holds the baseline level."""
    explanation = explained(dates, steps, age, own, siblings, **options)
    level = np.full(steps, explanation.baseline.observed.mean())
    return miss(explanation.put_back(level), 100 * own(dates))


@pytest.mark.parametrize(
    ("freq", "periods", "steps", "ages"),
    [
        ("QS", 20, 4, (1, 2, 5)),
        ("MS", 48, 12, (1, 3, 7, 14)),
        ("W-MON", 190, 40, (5, 13, 30, 60)),
        ("D", 1000, 200, (40, 200)),
    ],
)
def test_the_year_is_borrowed_at_any_age(freq, periods, steps, ages):
    for age in ages:
        assert (
            error(dates_until("2024-03-01", periods, freq), steps, age, winter, [winter] * 4) < 0.05
        )


@pytest.mark.parametrize(("freq", "per_day"), [("D", 1), ("h", 24)])
def test_the_week_is_borrowed_with_its_closed_day(freq, per_day):
    dates = dates_until("2024-05-14", 60 * per_day, freq)
    assert error(dates, 14 * per_day, 4 * per_day, weekend, [weekend] * 3) < 0.06


def test_a_start_in_the_peak_is_no_decline():
    explanation = explained(dates_until("2024-03-01", 48, "MS"), 12, 4, winter, [winter] * 4)
    history, baseline = explanation.history.values, explanation.baseline.values
    assert history[0] > 1.8 * history[-1]
    assert baseline.max() < 1.15 * baseline.min()


@pytest.mark.parametrize("own", [winter, summer])
def test_opposite_seasons_are_told_apart_by_a_label_or_by_the_overlap(own):
    both = [winter, summer] * 3
    assert error(MONTHS, 12, 1, own, both, is_labelled=True) < 0.06
    assert error(MONTHS, 12, 5, own, both) < 0.06


@pytest.mark.parametrize("siblings", [[flat] * 5, [winter] * 5, [winter, summer, flat] * 2])
def test_a_series_that_shows_no_season_is_given_none(siblings):
    assert error(MONTHS, 12, 9, flat, siblings) < 0.04


@pytest.mark.parametrize("age", [12, 14, 20])
def test_growth_is_not_taken_for_a_season(age):
    def growing(dates):
        return 1.06 ** np.arange(len(dates))

    def wave(dates):
        return 1 + 0.3 * np.cos(dates.month.to_numpy() * np.pi / 6)

    factors = explained(MONTHS, 12, age, growing, [wave] * 5).factors(12)
    np.testing.assert_allclose(factors, 1, atol=0.05)


def test_a_fixed_fee_borrows_no_peak_that_it_has_yet_to_meet():
    assert error(dates_until("2025-08-01", 60, "MS"), 12, 5, flat, [winter] * 5, noise=0) < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_rare_orders_lend_no_season_to_a_steady_series(seed):
    random = np.random.default_rng(seed)

    def rare(dates):
        return random.poisson(0.3, len(dates))

    assert error(MONTHS, 12, 4, flat, [rare] * 2) < 0.05


def test_it_fades_as_the_history_grows():
    def swing(age):
        effects = explained(MONTHS, 12, age, winter, [winter] * 4).effects
        return sum(np.ptp(np.log(effect.factor)) for effect in effects if effect.name == BORROWED)

    swings = np.array([swing(age) for age in range(15, 32, 2)])
    assert swings[0] > 0.7
    assert swings[-1] == 0
    assert (np.diff(swings) <= 0).all()
    assert np.diff(swings).min() > -0.15


def shops():
    """One is 28 months old, and one 2."""
    rng, frames = np.random.default_rng(0), []
    for kind in (winter, summer):
        for number, age in enumerate([60, 60, 60, 60 if kind is winter else 2]):
            dates = MONTHS[-age:]
            value = 100 * kind(dates) * rng.normal(1, 0.02, age)
            keys = {"kind": kind.__name__, "id": f"{kind.__name__} {number}"}
            frames.append(pd.DataFrame({**keys, "Date": dates, "value": value}))
    young = frames[0][-28:].assign(id="young", value=lambda rows: rows["value"] / 2)
    return pd.concat([*frames, young], ignore_index=True)


SETTINGS = {"combo_variables": ["kind", "id"], "effort": "fast", **IN_PROCESS}


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    data = shops()
    return run_project(
        tmp_path_factory.mktemp("shops"), data[data["Date"] < MONTHS[-1]], **SETTINGS
    )


def test_a_job_and_its_update_borrow_it_as_a_component(searched, tmp_path):
    agent, _ = run_update(copy_of(searched, tmp_path), shops(), **SETTINGS)
    for version in (1, 2):
        rows = rows_of(agent, "forecasts", version).loc["summer--summer 3"]
        assert miss(rows["forecast"], 100 * summer(pd.DatetimeIndex(rows["date"]))) < 0.06
    parts = table_of(agent, "forecast_components").query("component == @BORROWED")
    assert set(parts["combo"]) == {"summer--summer 3", "winter--young"}


def test_a_fold_borrows_nothing_from_its_future(searched, tmp_path):
    before = rows_of(searched, "backtests", 1)
    origin, data = before["origin"].min(), shops().query("Date < @MONTHS[-1]")
    later = data["Date"].dt.date > origin
    data.loc[later, "value"] *= np.resize([1, 9, 0.5], later.sum())
    after = rows_of(run_project(tmp_path, data, **SETTINGS), "backtests", 1)
    fits = (rows[~rows["is_best"] & (rows["candidate"] != "blend")] for rows in (before, after))
    was, now = (rows[rows["origin"] == origin] for rows in fits)
    assert "winter--young" in was.index
    assert now["forecast"].tolist() == was["forecast"].tolist()
