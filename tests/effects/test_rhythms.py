"""Values and gaps that recur by a rhythm which need not be the calendar's."""

import numpy as np
import pandas as pd
import pytest

import combocast
from combocast.core.frequency import FREQUENCIES
from combocast.effects.idle import idle_gaps
from support.causes import DATE_TYPES, dates_until, history_of, miss, outcome_among
from support.projects import IN_PROCESS, long_table, run_project, table_of
from support.updates import rows_of, run_update

HOURS, DAYS = dates_until("2025-06-01", 24 * 70, "h"), dates_until("2025-06-02", 1200, "D")
WEEKS = dates_until("2025-06-02", 156, "W-MON")
RHYTHMS = {
    "opening hours": ("hour", (HOURS.hour > 7) & (HOURS.hour < 19) & (HOURS.weekday < 6)),
    "a month of weekdays": ("day", DAYS[:30].weekday < 5),
    "every 14 days": ("day", np.arange(80) % 14 == 0),
    "twice a month": ("day", DAYS[:300].day.isin([1, 15])),
    "a quarter's last weekday": ("day", DAYS.map(pd.offsets.BQuarterEnd().is_on_offset)),
    "summer weekdays": ("day", DAYS.month.isin(range(4, 11)) & (DAYS.weekday < 5)),
    "every other week": ("week", np.arange(16) % 2 == 0),
    "every 6 weeks": ("week", np.arange(40) % 6 == 0),
    "a month's first week": ("week", WEEKS.day < 8),
    "once a quarter": ("month", np.arange(18) % 3 == 0),
    "once a year": ("month", np.arange(40) % 12 == 0),
    "never in August": ("month", np.arange(48) % 12 != 7),
    "one quarter a year": ("quarter", np.arange(18) % 4 == 0),
    "every other year": ("year", np.arange(20) % 2 == 0),
}


def idle_among(has_value, date_type):
    values = np.where(np.trim_zeros(np.asarray(has_value, bool), "f"), 1.0, np.nan)
    return idle_gaps(values, FREQUENCIES[date_type]), np.isnan(values)


@pytest.mark.parametrize(
    ("freq", "length", "pattern"),
    [
        ("W-MON", 152, [500, 1400]),
        ("W-MON", 60, [100, 100, 100, 250]),
        ("W-MON", 100, [-200, 50, 300]),
        ("W-MON", 114, [100] * 9 + [900]),
        ("D", 300, [100] * 13 + [600]),
        ("D", 200, [100, 200, 300, 400, 500]),
        ("MS", 28, [300, 900]),
        ("MS", 34, [100, 100, 300]),
        ("MS", 70, [100, 100, 100, 100, 300]),
    ],
)
def test_a_series_alone_keeps_its_pattern(freq, length, pattern):
    truth = np.resize(pattern, length) * np.linspace(1, 1.1, length)
    history = history_of(dates_until("2025-06-02", length, freq), truth, 14)
    outcome = outcome_among([history], 14, negative_forecast=True)
    assert miss(outcome.forecast, truth) < 0.07
    assert f"every {len(pattern)} {DATE_TYPES[freq]}s" in outcome.components


def test_an_offer_in_every_other_week_is_the_offers_effect():
    offer = np.append(np.arange(150) % 2, np.zeros(6))
    truth = 100 * (1 + offer)
    assert miss(outcome_among([history_of(WEEKS, truth, 6, offer=offer)], 6).forecast, truth) < 0.05


@pytest.mark.parametrize("name", RHYTHMS)
def test_gaps_that_recur_are_idle(name):
    date_type, has_value = RHYTHMS[name]
    idle, gaps = idle_among(has_value, date_type)
    assert idle.sum() >= 0.95 * gaps.sum()
    assert not (idle & ~gaps).any()


@pytest.mark.parametrize(("date_type", "length"), [("day", 500), ("week", 150), ("month", 60)])
def test_gaps_at_random_and_outages_stay_unknown(date_type, length):
    random, mistaken = np.random.default_rng(0), []
    for share, run in [(0.05, 1), (0.3, 1), (0.7, 1), (0.05, 4), (0.01, 20)] * 20:
        is_lost = np.convolve(random.random(length) < share, np.ones(run), "same") > 0
        mistaken.append(idle_among(~is_lost, date_type)[0].any())
    assert np.mean(mistaken) <= 0.02


def test_a_value_that_was_due_stays_unknown_and_so_does_the_time_after_the_end():
    weeks = np.arange(156)
    is_lost = np.isin(weeks, [20, 44, *range(70, 100)]) | (weeks > 130)
    idle, _ = idle_among((weeks % 2 == 0) & ~is_lost, "week")
    assert not idle[::2].any()
    assert idle[1:70:2].all()
    assert np.flatnonzero(idle)[-1] == 131


@pytest.mark.parametrize(("freq", "cycle", "length"), [("D", 14, 280), ("W-MON", 6, 120)])
def test_rare_rows_are_forecast_on_their_dates(tmp_path, freq, cycle, length):
    truth = np.where(np.arange(length + 14) % cycle, 0, 700.0)
    noisy = truth[:length] * np.random.default_rng(0).normal(1, 0.03, length)
    rows = long_table({"a": noisy, "b": np.ones(length)}, "2025-06-02", freq).query("value > 0")
    settings = {"date_type": DATE_TYPES[freq], "forecast_horizon": 14, "effort": "fast"}
    forecasts = combocast.get_agent_forecast(run_project(tmp_path, rows, **settings, **IN_PROCESS))
    assert miss(forecasts.query("id == 'a'")["forecast"].to_numpy(), truth) < 0.07


@pytest.mark.parametrize(
    ("dates", "is_due", "steps"),
    [
        (DAYS, DAYS.map(pd.offsets.BMonthEnd().is_on_offset), 61),
        (DAYS, DAYS.day == 25, 61),
        (DAYS, DAYS.month.isin(range(4, 11)) & (DAYS.weekday < 5), 120),
        (WEEKS, WEEKS.day < 8, 13),
    ],
    ids=["last weekday", "the 25th", "summer weekdays", "first week"],
)
def test_what_falls_due_by_the_calendar_keeps_its_dates_and_its_size(dates, is_due, steps):
    truth = 100.0 * np.asarray(is_due, bool)
    assert miss(outcome_among([history_of(dates, truth, steps)], steps).forecast, truth) < 0.07


def test_idle_weeks_are_zeros_in_backtests_totals_and_updates(tmp_path):
    """Two are paid in turn. So their total has a row every week, and alternates."""
    is_even, random = np.arange(156) % 2 == 0, np.random.default_rng(0)
    truths = {"a": 500.0 * is_even, "b": 1400.0 * ~is_even}
    noisy = {name: truth * random.normal(1, 0.03, 156) for name, truth in truths.items()}
    rows = long_table(noisy, WEEKS[-1], "W-MON").query("value > 0")
    settings = {"date_type": "week", "forecast_horizon": 4, "hierarchy": ["id"], "effort": "fast"}
    run_project(tmp_path, rows[rows["Date"] <= WEEKS[-8]], **settings, **IN_PROCESS)
    agent, _ = run_update(tmp_path, rows[rows["Date"] <= WEEKS[-5]], **settings, **IN_PROCESS)

    nodes = rows_of(agent, "reconciled_forecasts", 2).sort_values("date")["forecast"]
    for name, truth in (truths | {"(all)": sum(truths.values())}).items():
        assert miss(nodes[name].to_numpy(), truth) < 0.05
    for table in ("backtests", "forecast_accuracy"):
        actual = table_of(agent, table)["actual"]
        assert actual.notna().all()
        assert 0.3 < np.mean(actual == 0) < 0.7
    assert set(table_of(agent, "forecast_totals")["missing_actuals"]) == {0}


def test_the_ledgers_quarterly_payments_keep_their_yearly_total(shared_data, tmp_path):
    rows = pd.read_csv(shared_data / "phl_city_revenue.csv").query("Account == 'cable_television'")
    ledger = {"combo_variables": ["Account"], "target_variable": "Amount", "forecast_horizon": 12}
    forecasts = combocast.get_agent_forecast(run_project(tmp_path, rows, **ledger, **IN_PROCESS))
    assert forecasts["forecast"].sum() == pytest.approx(rows["Amount"][-24:].sum() / 2, rel=0.2)


@pytest.mark.parametrize("months", [24, 30, 36])
def test_the_ledgers_payments_are_not_filled_in_while_their_history_is_short(shared_data, months):
    rows = pd.read_csv(shared_data / "phl_city_revenue.csv").query("Account == 'cable_television'")
    idle, gaps = idle_among(rows["Amount"].notna()[:months], "month")
    assert idle.sum() == gaps.sum()
