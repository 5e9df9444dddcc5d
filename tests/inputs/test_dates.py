from datetime import date

import pandas as pd
import pytest

from support.inputs import assert_same, read, refusal, sales, saved

FREQUENCIES = {"day": "D", "week": "W-MON", "month": "MS", "quarter": "QS", "year": "YS"}


def written(table, form):
    return table.assign(Date=[spelled(form, day) for day in table.Date])


def spelled(form, day):
    return day.strftime(form).format(d=day, serial=(day - pd.Timestamp("1899-12-30")).days)


@pytest.mark.parametrize(
    ("date_type", "form"),
    [
        *(("month", form) for form in ["%d/%m/%Y", "{d.month}/{d.day}/%Y", "%d.%m.%Y", "%d/%m/%y"]),
        *(("month", form) for form in ["%b %Y", "%B %Y", "%b-%y", "%Y-%m", "%Y%m", "%m/%Y"]),
        *(("month", form) for form in ["%YM%m", "%Y年%m月", "{serial}", "%Y-%m-%d 00:00:00"]),
        *(("day", form) for form in ["%d/%m/%Y", "%m/%d/%Y", "%Y%m%d", "%Y/%m/%d", "%d-%b-%y"]),
        *(("day", form) for form in ["%A, %B %d, %Y", "%m/%d/%Y 12:00:00 AM", "%y-%m-%d"]),
        *(("day", f"%Y-%m-%dT00:00:00{zone}") for zone in ["Z", "+09:00", ".000-0800"]),
        *(("quarter", form) for form in ["%Y Q{d.quarter}", "%YQ{d.quarter}", "Q{d.quarter} %Y"]),
        ("quarter", "%d/%m/%Y"),
        ("week", "%G-W%V"),
        ("year", "%Y"),
    ],
)
def test_dates_are_read_as_written(date_type, form):
    clean = sales(FREQUENCIES[date_type])
    found = read(written(clean, form), date_type=date_type)
    assert found.rows.date.tolist() == clean.Date.dt.date.tolist()


@pytest.mark.parametrize("form", ["%d/%m/%Y", "{d.month}/{d.day}/%Y", "%d.%m.%y"])
def test_month_ends_are_read_in_either_order(form):
    assert read(written(sales("ME"), form)).rows.date.tolist() == sales("ME").Date.dt.date.tolist()


def test_numbers_may_stand_for_dates():
    assert_same(read(sales().assign(Date=lambda t: t.Date.dt.year * 100.0 + t.Date.dt.month)))


@pytest.mark.parametrize(
    "zone",
    [
        "UTC",
        "Europe/London",
        "Asia/Kolkata",
        "Pacific/Auckland",
        "America/Los_Angeles",
        "Pacific/Honolulu",
    ],
)
def test_midnight_in_any_zone_is_that_day(tmp_path, zone):
    local = sales().assign(Date=lambda table: table.Date.dt.tz_localize(zone))
    local.to_parquet(tmp_path / "sales.parquet")
    assert_same(read(local))
    assert_same(read(tmp_path / "sales.parquet"))


def test_a_local_midnight_written_in_utc_is_that_day(caplog):
    berlin = sales().Date.dt.tz_localize("Europe/Berlin").dt.tz_convert("UTC")
    table = sales().assign(Date=berlin.dt.strftime("%Y-%m-%dT%H:%M:%SZ"))
    assert_same(read(table))
    assert "`time_zone`" in caplog.text
    assert read(table, time_zone="UTC").rows.date[0] == date(2022, 12, 31)


def test_one_evening_hour_in_utc_needs_the_time_zone():
    table = written(sales("ME"), "%Y-%m-%dT22:00:00Z")
    assert "Set `time_zone`" in refusal(table)
    assert_same(read(table, time_zone="America/New_York"), read(sales("ME")))


@pytest.mark.parametrize("clock", ["23:59:59Z", "12:00:00Z"])
def test_noon_or_the_last_second_of_a_day_stays_on_it(clock):
    assert_same(read(written(sales(), f"%Y-%m-%dT{clock}")))


def test_midnight_by_the_date_line_needs_the_time_zone(tmp_path, caplog):
    local = sales().assign(Date=lambda table: table.Date.dt.tz_localize("Pacific/Tongatapu"))
    local.to_parquet(file := tmp_path / "sales.parquet")
    read(file)
    assert "`time_zone`" in caplog.text
    assert_same(read(file, time_zone="Pacific/Tongatapu"))


def test_date_type_decides_between_day_first_and_month_first():
    table = written(sales(periods=9), "%d/%m/%Y")
    assert read(table).rows.date[1] == date(2023, 2, 1)
    assert read(table, date_type="day").rows.date[1] == date(2023, 1, 2)


def test_dates_that_fit_both_ways_need_the_format():
    table = written(sales("YS-JUL", periods=5), "%d/%m/%Y")
    message = refusal(table, date_type="year")
    assert "'01/07/2023' may be 2023-07-01 or 2023-01-07" in message
    assert "`date_format`" in message
    assert read(table, date_type="year", date_format="%d/%m/%Y").rows.date[0] == date(2023, 7, 1)


def test_years_of_monthly_dates_are_not_taken_for_januarys_days():
    assert "date_type" in refusal(written(sales(periods=30), "%d/%m/%Y"), date_type="day")


def test_transactions_with_short_years_and_a_pause_are_not_taken_for_year_first():
    days = sales("D", periods=730).head(730).query("not '2024-03-01' <= Date < '2024-07-01'")
    assert "`date_format`" in refusal(written(days, "%d/%m/%y"), repeated_rows="sum")


def test_months_that_a_spreadsheet_turned_into_januarys_days_are_refused():
    table = written(sales(), "%Y-%d-%m")
    assert "`date_format: '%Y-%d-%m'`" in refusal(table, repeated_rows="sum")
    assert_same(read(table, date_format="%Y-%d-%m"))


def test_a_format_reads_weeks_that_look_like_months():
    table = written(sales("W-MON"), "%G%V")
    assert "%G%V" in refusal(table, date_type="week")
    assert read(table, date_type="week", date_format="%G%V").rows.date[0] == date(2023, 1, 2)


def test_dates_that_a_spreadsheet_half_converted_are_refused():
    days = sales("D", periods=40)
    mangled = [day.strftime("%Y-%d-%m" if day.day <= 12 else "%d/%m/%Y") for day in days.Date]
    assert "swapped" in refusal(days.assign(Date=mangled), date_type="day")


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("0224-03-01", "years outside 1700 to 2199"),
        ("9999-12-31", "years outside 1700 to 2199"),
        ("2123-03-01", "far from all the others"),
        ("2023-02-30", "cannot be read as dates"),
        ("soon", "cannot be read as dates"),
        ("", "is blank"),
    ],
)
def test_a_wrong_date_is_refused_with_its_row(tmp_path, cell, expected):
    table = sales().astype(str)
    table.loc[2, "Date"] = cell
    message = refusal(saved(tmp_path, table))
    assert expected in message
    assert "row 4 (North" in message


@pytest.mark.parametrize(
    ("table", "date_type", "following"),
    [
        (sales("ME"), "month", "2024-03-31"),
        (
            sales().assign(Date=lambda table: table.Date + pd.Timedelta(days=14)),
            "month",
            "2024-03-15",
        ),
        (sales("QE-JAN", periods=4), "quarter", "2024-01-31"),
        (sales("W-SUN", periods=4), "week", "2023-01-29"),
        (sales("W-WED", periods=4), "week", "2023-02-01"),
        (sales("YS", "2091-01-01"), "year", "2105-01-01"),
    ],
)
def test_a_series_keeps_its_own_dating(table, date_type, following):
    series = read(table, date_type=date_type).combos["North"].series
    assert str(series.calendar.dates(series.end + 1)) == following
    assert series.values.tolist() == table.Amount[table.Region == "North"].tolist()


def test_series_may_put_their_weeks_on_different_days():
    table = pd.concat([sales("W-WED").head(14), sales("W-FRI").tail(14)])
    series = [combo.series for combo in read(table, date_type="week").combos.values()]
    assert [str(one.calendar.dates(one.end)) for one in series] == ["2023-04-05", "2023-04-07"]


@pytest.mark.parametrize(
    ("actual", "declared"),
    [
        ("month", "day"),
        ("month", "week"),
        ("week", "day"),
        ("quarter", "month"),
        ("day", "month"),
        ("month", "year"),
    ],
)
def test_a_date_type_that_contradicts_the_dates_is_refused(actual, declared):
    message = refusal(sales(FREQUENCIES[actual]), date_type=declared)
    assert f"a {actual} apart" in message
    assert "`date_type" in message


@pytest.mark.parametrize(("dated", "first"), [("start", "2023-01-01"), ("end", "2023-01-28")])
def test_retail_periods_are_refused_as_months_until_the_setting_maps_them(dated, first):
    weeks = pd.Series([0, *[4, 4, 5] * 5] if dated == "start" else [0, *[4, 5, 4] * 5]).cumsum()
    days = pd.Timestamp(first) + pd.to_timedelta(weeks[:14] * 7, "D")
    table = sales().assign(Date=[*days, *days])
    assert "4-4-5" in refusal(table)
    assert_same(read(table, retail_periods=dated))


def test_retail_quarters_are_not_merged_where_two_end_in_one_calendar_quarter():
    table, settings = sales("13W-SAT", "2023-04-01", 6), {"date_type": "quarter"}
    assert "`retail_periods`" in refusal(table, repeated_rows="sum", **settings)
    assert read(table, retail_periods="end", **settings).rows.target.tolist() == [*table.Amount]


@pytest.mark.parametrize("day", [15, 30, 31])
def test_a_series_has_the_same_calendar_whatever_is_read_beside_it(day):
    def rows(region, *months):
        starts = pd.to_datetime([f"2024-{month}-01" for month in months])
        dates = [start.replace(day=min(day, start.days_in_month)) for start in starts]
        return pd.DataFrame({"Region": region, "Date": dates, "Amount": 1.0})

    short, settings = rows("a", 4, 6), {"absent_rows": "unknown"}
    both = pd.concat([short, rows("b", 1, 2, 3, 4, 5, 6)])
    alone, beside = (read(table, **settings).combos["a"].series for table in (short, both))
    assert alone.calendar == beside.calendar
    assert alone.calendar.day == (15 if day == 15 else 31)
