"""Each kind of event, where the right forecast is known. History ends in December 2024."""

import numpy as np
import pandas as pd
import pytest

from combocast.core.candidate import Candidate
from combocast.core.errors import UserError
from combocast.evaluation.backtest import Backtester
from support.events import outcome_told, steady, told
from support.projects import long_table

HEAD = "id,kind,start,end,percent,amount,to,reason,known_on\n"
APRIL = np.resize([1, 1, 1, 6, 1, 1, 1, 1, 1, 1, 1, 1], 72)


def forecast(values, *rows, **settings):
    data = long_table({"a": values}, **settings.pop("dates", {}))
    return outcome_told(data, HEAD + "\n".join(rows), **settings).forecast


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("a,one_off,2025-03,,50", [100, 100, 150, 100, 100, 100]),
        (",one_off,2025 Q1,,,-60", [80, 80, 80, 100, 100, 100]),
        ("a,level_change,2025-03,,5", [100, 100, 105, 105, 105, 105]),
        ("a,Level Change,2025-02,2025-05,,40", [100, 110, 120, 130, 140, 140]),
        ("a,closed,2025-02,2025-03", [100, 0, 0, 100, 100, 100]),
        ("a,closed,2025-05,never", [100, 100, 100, 100, 0, 0]),
        ("a,closed,2025-05,9999-12-31", [100, 100, 100, 100, 0, 0]),
        ("a,moved,2025-02,,,,2025-04", [100, 0, 100, 200, 100, 100]),
        ("a,moved,2025-02,2025-03,30,,2025-01", [160, 70, 70, 100, 100, 100]),
        ("a,moved,2025-02,,,25,2026-09", [100, 75, 100, 100, 100, 100]),
        ("a,moved,2026-09,,50,,2025-01", [150, 100, 100, 100, 100, 100]),
        (
            "a,moved,2025-02,,50,,2025-03\na,moved,2025-02,,50,,2025-04",
            [100, 0, 150, 150, 100, 100],
        ),
        ("a,moved,2025-02,,,300,2025-04", [100, 0, 100, 200, 100, 100]),
        ("a,moved,2025-02,,,50,2025-04\na,closed,2025-02", [100, 0, 100, 150, 100, 100]),
        ("a,one_off,2025-02,,,10\n,one_off,2025-02,,,10", [100, 120, 100, 100, 100, 100]),
        ("a,level_change,2025-06,,10\n,level_change,2025-06,,10", [100] * 5 + [121]),
        ("a,recurring,2025-06,,20,,,Sale", [100, 100, 100, 100, 100, 120]),
    ],
)
@pytest.mark.parametrize("models", [None, ["naive"]])
def test_a_future_event_is_put_on_the_baseline(row, expected, models):
    found = forecast(np.full(48, 100.0), row, models_to_run=models)
    assert found[:6] == pytest.approx(expected)


@pytest.mark.parametrize("months", [1, 3, 9])
@pytest.mark.parametrize("stated", ["5", "20", "2", ""])
def test_actuals_outweigh_the_stated_size_and_a_rise_is_counted_once(months, stated):
    values = np.append(np.full(48 - months, 100.0), np.full(months, 105.0))
    start = pd.Period("2025-01") - months
    assert forecast(values, f"a,level_change,{start},,{stated}") == pytest.approx(105, rel=0.005)


def test_one_noisy_actual_does_not_outweigh_it():
    histories = [np.append(steady(100, 47, seed, noise=0.15), 104) for seed in range(12)]
    levels = [forecast(one, "a,level_change,2024-12,,20").mean() for one in histories]
    assert np.median(levels) == pytest.approx(118, abs=6)


def test_a_ramp_goes_on_at_the_pace_that_it_has_shown():
    values = steady(100) + np.append(np.zeros(45), [10, 20, 30])
    found = forecast(values, "a,level_change,2024-10,2025-03,,120")
    assert found[:5] == pytest.approx([140, 150, 160, 160, 160], rel=0.04)


@pytest.mark.parametrize("size", ["", "-60", "-30"])
def test_a_past_one_off_teaches_neither_the_level_nor_the_season(size):
    values = steady(100, 30)
    values[-5:] *= 0.4
    assert forecast(values, f"a,one_off,2024-08,2024-12,{size}") == pytest.approx(100, rel=0.04)


def test_a_one_off_that_goes_on_has_the_size_that_it_has_shown():
    values = steady(100)
    values[-2:] *= 0.4
    found = forecast(values, "a,one_off,2024-11,2025-02")
    assert found[:4] == pytest.approx([40, 40, 100, 100], rel=0.04)


@pytest.mark.parametrize("kind", ["closed", "constrained"])
def test_periods_without_stock_or_opening_say_nothing_about_demand(kind):
    values = np.append(np.full(33, 20.0), [0, 0, 0])
    assert forecast(values, f"a,{kind},2024-10,2024-12")[:3].sum() == pytest.approx(60)


def test_a_flag_column_marks_constraints_as_events_do():
    data = long_table({"a": np.append(np.full(33, 20.0), [3, 0, 0])})
    data["Out"] = np.where(data["value"] < 20, "yes", "")
    outcome = outcome_told(data, None, constrained_variable="Out")
    assert outcome.forecast[:3].sum() == pytest.approx(60)
    assert not outcome.decision.regressors_dropped


def test_months_that_were_excluded_every_year_are_not_taken_as_shut():
    years = [{"start": f"{year}-12-01"} for year in range(2019, 2025)]
    outcome = outcome_told(long_table({"a": steady(100, 72)}), None, exclude_periods=years)
    assert outcome.forecast == pytest.approx(100, rel=0.03)


def test_what_has_left_a_past_month_is_still_to_come():
    values = (APRIL * steady(100, 72))[:64]
    values[-1] = 150
    found = forecast(values, "a,moved,2024-04,,,,2024-07", dates={"end": "2024-04-01"})
    assert found[[1, 2, 11]] == pytest.approx([100, 550, 600], rel=0.05)


def test_what_came_early_does_not_come_again():
    values = (APRIL * steady(100, 72))[:63]
    values[-1] = 400
    found = forecast(values, "a,moved,2024-04,,40,,2024-03", dates={"end": "2024-03-01"})
    assert found[[0, 1, 11]] == pytest.approx([300, 100, 100], rel=0.06)


@pytest.mark.parametrize(
    ("last", "rows", "expected"),
    [
        ([150, 75], "a,level_change,2024-11,,50\na,moved,2024-12,,50,,2025-02", [150, 225, 150]),
        ([0, 0], "a,moved,2024-11,,,,2024-12\na,moved,2024-12,,,,2025-01", [300, 100, 100]),
        ([100, 0], "a,moved,2024-12,,50,,2025-01\na,moved,2024-12,,50,,2025-03", [150, 100, 150]),
    ],
)
def test_a_move_is_sized_in_the_light_of_other_events(last, rows, expected):
    assert forecast(np.append(np.full(46, 100.0), last), rows)[:3] == pytest.approx(expected)


def test_next_years_season_is_not_taught_a_move():
    values = (APRIL * steady(100, 72))[:36]
    values[[27, 30]] += [-500, 500]
    found = forecast(values, "a,moved,2024-04,,,,2024-07")
    assert found == pytest.approx(100 * APRIL[:12], rel=0.05)


def test_a_campaigns_size_is_learned_from_its_past_and_from_other_series():
    weeks = pd.date_range(end="2024-12-30", periods=120, freq="W-MON")
    past = {"a": [], "b": [20, 50, 90], "c": [15, 60, 100], "d": [33, 70, 111]}
    series = {name: steady(100, 120, seed) for seed, name in enumerate(past)}
    rows = [",recurring,2025-01-20,,,,,big  SALE"]
    for name, positions in past.items():
        series[name][positions] *= 1.8
        rows += [f"{name},recurring,{weeks[at].date()},,,,,Big sale" for at in positions]
    data = long_table(series, weeks[-1], "W-MON")
    for name in "ab":
        outcome = outcome_told(data, HEAD + "\n".join(rows), name, date_type="week")
        assert outcome.forecast[:4] == pytest.approx([100, 100, 180, 100], rel=0.05)
        assert outcome.components["recurring: Big sale"][2] == pytest.approx(80, abs=8)


def test_a_campaign_that_fell_short_before_is_expected_to_again():
    values = steady(100)
    values[[25, 40]] *= 1.2
    rows = [f"a,recurring,{month},,40,,,Sale" for month in ("2023-02", "2024-05", "2025-03")]
    assert forecast(values, *rows)[2] == pytest.approx(120, rel=0.04)


def test_a_lasting_amount_does_not_open_a_shop_on_sundays():
    days = pd.date_range(end="2024-12-29", periods=200)
    values = steady(100, 200) * (days.weekday < 6)
    dates = {"end": days[-1], "freq": "D"}
    found = forecast(values, "a,level_change,2024-12-30,,,50", date_type="day", dates=dates)
    assert found[:7] == pytest.approx([150] * 6 + [0], rel=0.03)


def test_a_day_means_all_of_its_hours():
    dates = {"end": "2024-12-31 23:00", "freq": "h"}
    rows = "a,closed,2025-01-02,2025-01-02", "a,one_off,2025-01-01 08:00,,,5"
    found = forecast(np.full(400, 10.0), *rows, date_type="hour", forecast_horizon=72, dates=dates)
    assert found == pytest.approx([10] * 8 + [15] + [10] * 15 + [0] * 24 + [10] * 24)


@pytest.mark.parametrize(
    ("known_on", "expected"), [("", 100), ("2024-07-01", 100), ("2024-06-30", 150)]
)
def test_a_fold_sees_an_event_only_if_it_was_known_at_its_origin(known_on, expected):
    values = np.full(48, 100.0)
    values[-4] = 150
    event = HEAD + f"a,one_off,2024-09,,50,,,,{known_on}"
    settings, combos, _ = told(long_table({"a": values}), event)
    series, june = combos["a"].series, combos["a"].series.end - 6
    backtest = Backtester(series, settings.task).backtest(Candidate("theta"), [june])
    assert backtest[june][2] == pytest.approx(expected)


def test_the_forecast_sees_an_event_that_became_known_after_the_history_ended():
    assert forecast(np.full(48, 100.0), "a,one_off,2025-03,,50,,,,2025-01-20")[2] == pytest.approx(
        150
    )


def test_an_amount_for_several_series_is_shared_by_their_volume():
    data = long_table({"a": np.full(30, 100.0), "b": np.full(30, 300.0)})
    firsts = [outcome_told(data, HEAD + ",one_off,2025-01,,,40", one).forecast[0] for one in "ab"]
    assert firsts == pytest.approx([110, 330])


def test_a_series_that_is_shut_takes_no_share():
    data = long_table({"a": np.full(30, 100.0), "b": np.full(30, 300.0)})
    outcome = outcome_told(data, HEAD + ",one_off,2025-01,,,40", discontinued=[{"id": "b"}])
    assert outcome.forecast[0] == pytest.approx(140)


def test_the_settings_for_exclusions_and_ends_are_short_for_events():
    data = long_table({"a": steady(100), "b": steady(50)})
    short = {"exclude_periods": [{"start": "2024-03-01", "end": "2024-05-01"}]}
    _, by_setting, _ = told(data, None, **short, discontinued=[{"id": "b"}])
    _, by_event, _ = told(data, HEAD + ",constrained,2024-03,2024-05\nb,closed,2025-01,never")
    for combos in (by_setting, by_event):
        assert [one.discontinued for one in combos.values()] == [False, True]
        assert [one.kind for one in combos["b"].series.events] == ["constrained", "closed"]
        assert np.flatnonzero(np.isnan(combos["a"].series.values)).tolist() == [38, 39, 40]


def test_an_event_in_the_period_that_is_numbered_zero_is_placed():
    data = long_table({"a": steady(100), "b": steady(100)}, end="1969-11-01")
    closure = "b,closed,1970-01,1970-01\n"
    outcome = outcome_told(data, HEAD + closure + ",one_off,1970-01,,,60")
    assert outcome.forecast[:3] == pytest.approx([100, 160, 100], abs=3)
    with pytest.raises(UserError, match="periods that are closed"):
        told(data, HEAD + closure + "b,moved,1969-12,,50,,1970-01")
