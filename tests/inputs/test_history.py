"""Where series start and end, what is unobserved, and what `check` says of it."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from combocast.core.errors import UserError
from combocast.inputs import combos_from_rows
from combocast.inputs.rows import Rows
from support.inputs import read, refusal, sales, saved, settings_with, store

NAN = np.nan


def ragged():
    """North is whole, Late starts late, Gappy has a blank and an absent row, and Early stops."""
    values = {
        "North": [1, 2, 3, 4, 5, 6],
        "Late": [NAN, NAN, NAN, 0, -5, 6],
        "Gappy": [1, NAN, 3, 99, 5, 6],
        "Early": [1, 2, 3, 4, 99, 99],
        "Never": [NAN] * 6,
    }
    table = pd.DataFrame(values).assign(Date=pd.date_range("2024-01-01", periods=6, freq="MS"))
    return table.melt("Date", var_name="Region", value_name="Amount").query("Amount != 99")


def assert_values(found, **expected):
    for name, values in expected.items():
        np.testing.assert_array_equal(found.combos[name].series.values, values)


def test_no_history_is_invented():
    found = read(ragged())
    assert_values(found, Late=[0, -5, 6], Gappy=[1, NAN, 3, NAN, 5, 6], Never=[])
    assert_values(found, Early=[1, 2, 3, 4, NAN, NAN])
    assert {combo.series.end for combo in found.combos.values()} == {found.input.layout.end}


def test_absent_rows_may_mean_zero_while_blanks_stay_unknown():
    found = read(ragged(), absent_rows="zero")
    assert_values(found, Late=[0, -5, 6], Gappy=[1, NAN, 3, 0, 5, 6], Early=[1, 2, 3, 4, 0, 0])


def test_the_profile_names_what_it_found(caplog):
    found = read(ragged())
    assert (found.input.profile.combos, found.input.profile.points) == (5, 17)
    assert found.findings.splitlines() == [
        "Series: 5, by Region; 1 with no values (Never); 1 starting late (Late); "
        "1 ending early (Early)",
        "Span: 2024-01-01 to 2024-06-01, 6 months",
        "Gaps: 2 in 1 series (Gappy)",
        "Zeros: 1 of 17 values (6%)",
        "Negatives: 1 in 1 series (Late)",
        "Assumed: A blank is unknown, and an absent row is unknown (`absent_rows`). "
        "Gaps that recur by a rhythm, such as weekends, are zeros.",
    ]
    assert "negative values" not in caplog.text
    read(ragged(), negative_forecast=False)
    assert "Late has negative values" in caplog.text


def test_history_limits_hide_values_but_lose_no_combo():
    found = read(ragged(), hist_start_date="2024-02-01", hist_end_date="2024-03-01")
    assert_values(found, North=[2, 3], Gappy=[3], Late=[])
    assert found.rows.target.max() == 3


@pytest.mark.parametrize(
    ("freq", "date_type", "limit", "end"),
    [
        ("ME", "month", "2023-06-01", "2023-06-30"),
        ("MS", "month", "2023-06-30", "2023-06-01"),
        ("W-SUN", "week", "2023-02-04", "2023-01-29"),
        ("YS-JUL", "year", "2030-06-30", "2029-07-01"),
        ("MS", "month", "2024-05-20", "2024-05-01"),
    ],
)
def test_history_ends_on_the_last_of_the_inputs_dates_within_the_limit(freq, date_type, limit, end):
    found = read(sales(freq), date_type=date_type, hist_end_date=limit)
    assert found.input.layout.hist_end_date == date.fromisoformat(end)


def test_limits_that_leave_no_history_are_explained():
    assert "from 2023-01-01 to 2024-02-01" in refusal(sales(), hist_end_date="2020-01-01")
    assert "`hist_end_date`" in refusal(sales(), hist_end_date="9999-01-01")


def test_excluded_periods_are_unobserved_for_the_combos_that_they_pick():
    periods = [
        {"start": "2024-01-01"},
        {"start": "2024-03-15", "end": "2024-04-10", "where": {"Region": "North"}},
    ]
    found = read(ragged(), exclude_periods=periods)
    assert_values(found, North=[2, NAN, NAN, 5, 6], Early=[2, 3, 4, NAN, NAN])


@pytest.mark.parametrize(
    ("dated", "week_dated_by", "first_day"),
    [
        ("2024-03-04", None, "2024-03-04"),  # a Monday
        ("2024-03-04", "last_day", "2024-02-27"),
        ("2024-03-06", None, "2024-03-06"),
        ("2024-03-09", None, "2024-03-03"),
        ("2024-03-09", "first_day", "2024-03-09"),
        ("2024-03-10", None, "2024-03-04"),
        ("2024-03-10", "first_day", "2024-03-10"),
    ],
)
def test_each_of_a_weeks_days_excludes_that_week(dated, week_dated_by, first_day):
    weekly = {"date_type": "week", "week_dated_by": week_dated_by}
    found = read(sales("7D", pd.Timestamp(dated) - pd.Timedelta(weeks=5)), **weekly)

    def excluded(**span):
        settings = settings_with(exclude_periods=[span], **weekly)
        north, _ = combos_from_rows(found.rows, found.input.layout, settings)
        return np.flatnonzero(np.isnan(north.series.values)).tolist()

    days = pd.date_range(first_day, periods=7).date
    assert [excluded(start=day) for day in days] == [[5]] * 7
    assert excluded(start=days[0], end=days[-1]) == [5]
    assert excluded(start=dated, end="9999-12-31") == [*range(5, 14)]


@pytest.mark.parametrize(("since", "is_idle"), [("2024-03-09", False), ("2024-03-10", True)])
def test_a_sale_in_the_week_that_ended_before_the_cleanup_date_keeps_no_combo(since, is_idle):
    saturdays = pd.date_range("2024-02-03", periods=14, freq="7D")
    sold = np.where(saturdays <= "2024-03-09", 5.0, 0.0)
    rows = pd.DataFrame({"Region": "North", "Date": saturdays, "Amount": sold})
    assert (
        read(rows, date_type="week", combo_cleanup_date=since).combos["North"].discontinued
        is is_idle
    )


@pytest.mark.parametrize(
    ("days_ago", "week_dated_by", "is_running"),
    [
        (1, "last_day", False),
        (0, "last_day", True),
        (6, "first_day", True),
        (7, "first_day", False),
    ],
)
def test_a_week_runs_until_its_own_last_day(caplog, days_ago, week_dated_by, is_running):
    first = pd.Timestamp.today().normalize() - pd.Timedelta(weeks=13, days=days_ago)
    read(sales("7D", first), date_type="week", week_dated_by=week_dated_by)
    assert ("has not ended yet" in caplog.text) is is_running


def test_a_total_shares_its_leaves_exclusions_but_not_their_end():
    picked = {"Region": "North"}
    changes = {
        "exclude_periods": [{"start": "2024-02-01", "where": picked}],
        "discontinued": [picked],
    }
    found = read(ragged())
    rows = found.rows.query("combo == 'North'").assign(Region=None)
    rows["date"] = pd.to_datetime(rows["date"])
    (total,) = combos_from_rows(rows, found.input.layout, settings_with(**changes))
    np.testing.assert_array_equal(total.series.values, [1, NAN, 3, 4, 5, 6])
    assert (total.keys, total.discontinued) == ((None,), False)


@pytest.mark.parametrize(
    "setting", [{"discontinued": [{"Region": "Early"}]}, {"combo_cleanup_date": "2024-05-01"}]
)
def test_combos_are_discontinued_by_name_or_by_idleness(setting):
    combos = read(ragged(), **setting).combos
    assert [name for name, combo in combos.items() if combo.discontinued] == ["Early"]


def test_a_horizon_beyond_the_history_is_refused_and_a_long_one_warned_of(caplog):
    assert "`forecast_horizon` is 15, but the longest history is 14" in refusal(
        sales(), forecast_horizon=15
    )
    read(sales(), forecast_horizon=8)
    assert "backtests will say little" in caplog.text


def test_an_update_given_only_the_new_month_is_told_to_give_the_whole_history(tmp_path):
    layout = store(tmp_path, sales())
    message = refusal(sales(start="2024-03-01", periods=1), previous=layout, path=tmp_path)
    assert "starts on 2023-01-01" in message
    assert "give it the whole history" in message
    assert "forecast_horizon" not in message
    assert "lower it" in refusal(sales(), previous=layout, path=tmp_path, forecast_horizon=15)


def test_a_series_past_the_length_limit_is_refused():
    table = pd.concat([sales("D", "1800-01-01"), sales("D")])
    assert "50,000 periods" in refusal(table, date_type="day")


def test_a_last_period_that_looks_incomplete_gets_a_warning(caplog):
    table = sales()
    read(table)
    assert "incomplete" not in caplog.text
    read(table.assign(Amount=table.Amount.where(table.Date < "2024-02", table.Amount / 3)))
    assert (
        "its total is 34% of the usual. To leave it out, set `hist_end_date: 2024-01-01`"
        in caplog.text
    )
    read(table.head(-1))
    assert "1 series have a value, against 2" in caplog.text


def test_zeros_in_periods_still_to_come_get_a_warning(caplog):
    table = sales(periods=24)
    read(table.assign(Amount=table.Amount.where(table.Date < "2024-07", 0)))
    assert "set `hist_end_date: 2024-06-01`" in caplog.text


@pytest.mark.parametrize("layout", ["long", "column_per_series"])
def test_sales_with_no_row_for_a_zero_must_say_what_an_absent_row_is(layout):
    counts = np.random.default_rng(0).poisson(0.8, (36, 3))
    table = pd.DataFrame(counts, pd.date_range("2021", periods=36, freq="MS", name="Date"))
    table = table.where(table > 0)
    if layout == "long":
        table = table.melt(var_name="Region", value_name="Amount", ignore_index=False).dropna()
    assert "Set `absent_rows` to zero" in refusal(table, input_layout=layout)
    for meaning in ("zero", "unknown"):
        values = read(table, input_layout=layout, absent_rows=meaning).combos["0"].series.values
        assert np.isnan(values).any() == (meaning == "unknown")


def test_a_stray_zero_does_not_show_that_an_export_writes_its_zeros():
    table = sales(periods=60).assign(Amount=np.random.default_rng(0).poisson(1, 120))
    table = table[(table.Amount > 0) | (table.index == table.Amount.idxmin())]
    assert "Set `absent_rows` to zero" in refusal(table)


def test_rows_that_a_rhythm_or_a_loss_accounts_for_stop_nothing(caplog):
    read(sales("B", periods=200), date_type="day")
    assert "`absent_rows" not in caplog.text
    north = sales(periods=60).head(60)
    read(north.sample(frac=0.7, random_state=0))
    assert "are taken as unknown" in caplog.text


def test_a_seasonal_low_is_not_taken_for_an_incomplete_period(caplog):
    table = sales()
    read(table.assign(Amount=table.Amount.where(table.Date.dt.month != 2, 5)))
    assert "incomplete" not in caplog.text


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.assign(Amount=np.nextafter(table.Amount, 0)),
        lambda table: table.assign(Amount=table.Amount[::-1].to_numpy()),
        lambda table: table.replace("North", "north"),
        lambda table: table.assign(Date=table.Date + pd.Timedelta(days=1)),
        lambda table: table.assign(Price=3),
        lambda table: table.tail(-1),
    ],
)
def test_any_change_of_content_changes_the_fingerprint(change):
    table = sales().assign(Price=2)
    before, after = (read(one, external_regressors=["Price"]) for one in (table, change(table)))
    assert before.input.fingerprint != after.input.fingerprint


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ({"forecast_horizon": 2001}, "less than or equal to 2000"),
        ({"external_regressors": [f"x{n}" for n in range(201)]}, "at most 200"),
        ({"external_regressors": ["Amount"]}, "two roles"),
        ({"categorical_regressors": ["Tier"]}, "add it to external_regressors"),
        ({"encoding": "ansi-ish"}, "not an encoding"),
        ({"time_zone": "Berlin"}, "not a time zone"),
        ({"discontinued": [{"Product": "A"}]}, "'Product' is not one of"),
        ({"exclude_periods": [{"start": "2024-02-01", "end": "2024-01-01"}]}, "before start"),
        ({"hist_start_date": "2024-02-01", "hist_end_date": "2024-01-01"}, "swap them"),
        ({"input_layout": "row_per_year", "external_regressors": ["A"]}, "no room"),
    ],
)
def test_settings_that_cannot_hold_are_refused(setting, expected):
    with pytest.raises(UserError, match=expected):
        settings_with(**setting)


def test_a_clean_file_takes_four_queries(tmp_path, monkeypatch):
    queries, ask = [], Rows.ask
    monkeypatch.setattr(Rows, "ask", lambda rows, query: queries.append(query) or ask(rows, query))
    read(saved(tmp_path, sales()))
    assert len(queries) == 4
