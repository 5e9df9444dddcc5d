from datetime import date

import pytest

from combocast.core.calendar import Calendar, periods_of
from combocast.core.fiscal import FiscalCalendar
from combocast.planning.fiscal import fiscal_spans


def spans(last_date, date_type, horizon, fiscal_year_start=1):
    calendar, end = Calendar.fitting([last_date], date_type), int(periods_of(last_date, date_type))
    found = fiscal_spans(calendar, end, horizon, FiscalCalendar(fiscal_year_start))
    return calendar, {(span.fiscal_year, span.fiscal_quarter): span for span in found}


@pytest.mark.parametrize(
    ("start", "year", "first_month"),
    [(1, 2024, "2024-01"), (4, 2025, "2024-04"), (7, 2024, "2023-07")],
)
def test_a_fiscal_year_is_named_for_the_year_in_which_it_ends(start, year, first_month):
    calendar, found = spans(date(2024, 5, 1), "month", 12, start)
    assert min(found, key=lambda name: name[0])[0] == year
    assert str(calendar.dates(found[year, None].periods[0])).startswith(first_month)
    assert (found[year, None].periods - found[year, None].last_year == 12).all()


def test_last_year_is_cut_to_match_where_the_horizon_stops_short():
    _, found = spans(date(2024, 3, 1), "month", 2)
    assert list(found) == [(2024, 1), (2024, 2), (2024, None)]
    assert [span.is_complete for span in found.values()] == [True, False, False]
    assert [len(span.last_year) for span in found.values()] == [3, 2, 5]


def test_a_year_of_weeks_has_its_own_days_and_so_has_last_year():
    year = spans(date(2021, 6, 4), "week", 52)[1][2021, None]
    assert (len(year.slots), len(year.slots_last_year)) == (365, 366)


def test_yearly_data_has_no_quarters():
    assert list(spans(date(2024, 1, 1), "year", 2)[1]) == [(2025, None), (2026, None)]
