"""Rows that are finer than the periods: where history is cut, and how their regressors combine."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from combocast.core.errors import UserError
from support.inputs import read, refusal, settings_with

SUMMED = {"repeated_rows": "sum", "forecast_horizon": 1}


def lines(start="2024-01-01", end="2024-03-31", freq="D"):
    return pd.DataFrame({"Region": "North", "Date": pd.date_range(start, end, freq=freq)}).assign(
        Amount=10.0
    )


def history(table, date_type, **changes):
    """By date, up to where the forecast begins."""
    series = read(table, date_type=date_type, **SUMMED | changes).combos["North"].series
    days = series.calendar.dates(series.start + np.arange(len(series.values)))
    return dict(zip(days.astype(str), series.values, strict=True))


@pytest.mark.parametrize("absent_rows", ["unknown", "zero"])
def test_a_week_that_a_limit_cuts_is_left_out_and_the_last_is_forecast(absent_rows, caplog):
    limits = {"hist_start_date": "2024-01-10", "hist_end_date": "2024-01-31"}
    found = history(lines(), "week", absent_rows=absent_rows, **limits)
    assert found == {"2024-01-15": 70, "2024-01-22": 70}
    assert "only part of the week dated 2024-01-08, 2024-01-29" in caplog.text


@settings(max_examples=12)
@given(
    st.integers(0, 25),
    st.integers(45, 90),
    st.sampled_from([{}, {"fiscal_calendar": "4-4-5"}]),
)
def test_history_is_the_whole_weeks_within_the_limits(first, last, calendar):
    start, end = (date(2024, 1, 1) + timedelta(days) for days in (first, last))
    table = lines().assign(Amount=np.arange(91.0) + 1)
    within = table[table.Date.dt.date.between(start, end)]
    weeks = within.groupby(within.Date.dt.to_period("W-SAT" if calendar else "W-SUN")).Amount
    found = history(table, "week", hist_start_date=start, hist_end_date=end, **calendar)
    assert list(found.values()) == weeks.sum()[weeks.size() == 7].tolist()


def test_a_working_week_is_whole_on_its_friday():
    found = history(lines(freq="B"), "week", hist_end_date="2024-01-12")
    assert found == {"2024-01-01": 50, "2024-01-08": 50}


@pytest.mark.parametrize("limit", ["2024-02-01", "2024-02-14", "2024-02-29"])
def test_any_day_of_a_month_takes_in_the_whole_month(limit):
    assert history(lines(), "month", hist_end_date=limit) == {"2024-01-01": 310, "2024-02-01": 290}


@pytest.mark.parametrize("freq", ["MS", "ME"])
def test_a_quarter_needs_its_three_months(freq):
    table = lines("2023-05-01", "2024-05-31", freq)
    whole = {"2023-07-01": 30, "2023-10-01": 30, "2024-01-01": 30}
    assert history(table, "quarter") == whole
    assert history(table, "quarter", hist_end_date="2024-03-01") == whole
    assert history(table, "quarter", hist_end_date="2024-02-29") == dict([*whole.items()][:2])


def test_where_the_rows_start_or_end_within_a_period_only_a_limit_keeps_it():
    table = lines("2024-01-10", "2024-03-25")
    assert history(table, "month") == {"2024-02-01": 290}
    limits = {"hist_start_date": "2024-01-01", "hist_end_date": "2024-03-31"}
    assert list(history(table, "month", **limits).values()) == [220, 290, 250]
    assert "make no whole month" in refusal(table.head(9), **SUMMED)


def test_an_hour_needs_all_its_quarters():
    table = lines("2024-01-01 00:30", "2024-01-01 03:15", "15min")
    assert list(history(table, "hour").values()) == [40, 40]


def test_the_limit_that_is_advised_keeps_the_last_whole_week(caplog):
    table = lines().assign(Amount=[10] * 84 + [1] * 7)
    history(table, "week")
    assert "set `hist_end_date: 2024-03-24`" in caplog.text


def priced():
    """Two weeks of sales and one of plans. A return weighs as a sale does."""
    table = lines(end="2024-01-21").assign(Price=2.0, Spend=5.0, Boxes=1.0)
    table.loc[0, ["Amount", "Price", "Boxes"]] = 940, 1, 6
    table.loc[7, ["Amount", "Price"]] = -60, 4
    table.loc[14:, "Amount"] = np.nan
    table.loc[14, "Price"] = 9
    return table


def regressors(table, rules, **changes):
    names = {"external_regressors": ["Price", "Spend", "Boxes"], "regressor_aggregation": rules}
    return read(table, date_type="week", **SUMMED, **names, **changes).rows


@pytest.mark.parametrize(
    ("rule", "prices"),
    [
        ("mean", [13 / 7, 16 / 7, 3]),
        ("sum", [13, 16, 21]),
        ("min", [1, 2, 2]),
        ("max", [2, 4, 9]),
        ("weighted by Amount", [1.06, 3, 3]),
        ("weighted by Boxes", [1.5, 16 / 7, 3]),
    ],
)
def test_a_regressor_combines_by_its_rule(rule, prices):
    rows = regressors(priced(), {"Price": rule, "Spend": "sum"})
    assert rows.Price.tolist() == pytest.approx(prices)
    assert rows.Spend.tolist() == [35] * 3


def test_no_quantity_after_the_end_of_history_weights_a_price():
    rows = regressors(priced(), {"Price": "weighted by Amount"}, hist_end_date="2024-01-10")
    assert rows.Price.tolist() == pytest.approx([1.06, 16 / 7, 3])


def test_the_spend_of_a_few_days_is_not_the_plan_for_their_week():
    rows = regressors(priced().head(10), {"Spend": "sum"})
    np.testing.assert_array_equal(rows.Spend, [35, np.nan])


def test_a_rule_that_cannot_be_followed_is_refused():
    with pytest.raises(UserError, match="'Boxes' has categories"):
        regressors(priced().assign(Boxes="large"), {"Price": "weighted by Boxes"})
    with pytest.raises(UserError, match="'weighted by Amount'"):
        settings_with(external_regressors=["Price"], regressor_aggregation={"Price": "weighted"})


@pytest.mark.parametrize(("end", "last"), [("2024-05-29", "04"), ("2024-05-31", "05")])
def test_a_month_of_weekdays_needs_its_last_weekday(end, last):
    assert max(history(lines(end=end, freq="B"), "month")) == f"2024-{last}-01"


@pytest.mark.parametrize("limit", ["2024-03-01", "2024-03-15"])
def test_a_limit_within_a_month_does_not_make_half_of_it_whole(limit):
    found = history(lines(end="2024-03-15"), "month", hist_end_date=limit)
    assert found == {"2024-01-01": 310, "2024-02-01": 290}


def test_days_that_are_off_in_every_year_cut_no_period_short():
    table = lines("2021-01-01", "2023-12-31")
    table = table[table.Date.dt.dayofyear.between(2, 356)]
    assert len(history(table, "month")) == 36
    assert len(history(table[:-3], "month")) == 35


def test_a_year_is_whole_without_its_last_day():
    assert list(history(lines("2021-01-01", "2023-12-30"), "year").values()) == [3650, 3650, 3640]


def test_best_sellers_do_not_hide_that_a_slow_one_has_days_with_no_line():
    slow = lines().sample(frac=0.6, random_state=0).assign(Region="Slow", Amount=1.0)
    random = np.random.default_rng(0)
    best = [lines().assign(Region=name, Amount=random.normal(50, 9, 91)) for name in "ABCDEF"]
    message = refusal(pd.concat([*best, slow]), date_type="day", **SUMMED)
    assert "of the periods of Slow have no row" in message
