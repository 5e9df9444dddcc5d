"""The periods that a statement covers, which are found in one way for every kind."""

from collections.abc import Sequence
from datetime import date, timedelta
from functools import lru_cache

import numpy as np

from combocast.core.calendar import Calendar
from combocast.core.fiscal import FiscalCalendar
from combocast.inputs.sheet import NEVER, When
from combocast.inputs.wording import some, warn
from combocast.settings import Settings
from combocast.statements.statement import Statement, refuse
from combocast.tables.layout import Layout

_DAY = timedelta(1)


@lru_cache(4096)
def periods_in(when: When, calendar: Calendar) -> range:
    """A day is in one period. A longer stretch holds the periods that are dated within it."""
    days, frequency = (when.first, when.last), calendar.frequency
    if when.offset:  # March is in the year that began in July, wherever that year is dated
        fiscal = FiscalCalendar(when.offset + 1)
        counts = fiscal.count(np.array(days), frequency.months)
        if counts[0] == counts[1]:
            start, after = fiscal.first_days(counts + np.arange(2), frequency.months)
            days = start.item(), (after - 1).item()
    first, last = calendar.holding(days[0])[0], calendar.holding(days[1])[1]
    if first != last:
        first, last = calendar.dated_within(*days)
    return range(first, last + 1)


def span_of(statement: Statement, calendar: Calendar) -> range:
    assert statement.start
    last = statement.end or statement.start
    return range(periods_in(statement.start, calendar).start, periods_in(last, calendar).stop)


def stretches_of(statement: Statement, layout: Layout, span: range) -> list[range]:
    """`span` in the stretches that a figure is for: each is as long as the one that `start` names.

    So 1,000 for August is 1,000 in all, whether the data is by months, weeks or days.
    """
    start = statement.start
    assert start
    if not (statement.end and span):
        return [span]
    periods = np.arange(span.start, span.stop)
    days = layout.calendar.dates(periods).astype("datetime64[D]")
    if len(periods_in(start, layout.calendar)) == 1:
        stretch = periods
    elif start.is_fiscal or layout.frequency.fiscal:
        stretch = layout.fiscal.count(days, start.months)
    else:
        stretch = days.astype("datetime64[M]").astype(int) // start.months if start.months else days
    edges = [span.start, *periods[1:][stretch[1:] != stretch[:-1]].tolist(), span.stop]
    return list(map(range, edges, edges[1:]))


def known_statements(
    statements: Sequence[Statement], layout: Layout, settings: Settings
) -> list[Statement]:
    """`hist_end_date` asks for the forecast as it was then, so what came to light later is not."""
    if not settings.hist_end_date:
        return list(statements)
    calendar, end = layout.calendar, layout.end
    later = {
        statement.row
        for statement in statements
        if statement.known_on and periods_in(statement.known_on, calendar).start > end
    }
    if later:
        warn(f"Row {some(sorted(later))} is left out, since its known_on is after hist_end_date.")
    return [statement for statement in statements if statement.row not in later]


def refuse_unclear_dates(noun: str, statements: Sequence[Statement], layout: Layout) -> None:
    calendar, period = layout.calendar, layout.date_type
    dated = [statement for statement in statements if statement.start]
    refuse(f"{noun} end before they start", (x for x in dated if not span_of(x, calendar)))
    refuse(
        f"{noun} cover only a part of a {period}. Give the {period}'s own date for all of it, or "
        f"else a one_off with what the {period} as a whole gains or loses",
        (_dates(x) for x in dated if _needs_whole_periods(x) and _cuts_a_period(x, calendar)),
    )
    if period == "week":
        refuse(
            f"{noun} may be for a week or for a month. Give the week's own date, or write the "
            "month as the text 2025-08",
            (_dates(x) for x in dated if _is_sized(x) and _may_be_months(x, calendar)),
        )


def _dates(statement: Statement) -> tuple[Statement, str]:
    return statement, " to ".join(when.label for when in (statement.start, statement.end) if when)


def _needs_whole_periods(statement: Statement) -> bool:
    is_share = statement.kind == "one_off" and statement.percent is not None
    return statement.kind == "closed" or (is_share and statement.end is not None)


def _is_sized(statement: Statement) -> bool:
    is_passing = statement.kind in ("one_off", "override", "regressor")
    return is_passing and (statement.has_figure or statement.percent is not None)


def _cuts_a_period(statement: Statement, calendar: Calendar) -> bool:
    """A week is named by its own date alone, and a longer period by its first or last day too."""
    start = statement.start
    assert start
    frequency, end = calendar.frequency, statement.end

    def is_edge(when: When, day: date, outwards: timedelta) -> bool:
        if len(periods_in(when, calendar)) > 1 or frequency.days <= 1 or when == NEVER:
            return True
        period = periods_in(when, calendar).start
        (own,) = calendar.dates([period]).tolist()
        steps = (_DAY, -_DAY) if frequency.months else (outwards,) * (end is not None)
        beside = (When(day + step, day + step, "", offset=when.offset) for step in steps)
        return when.first <= own <= when.last or any(
            period not in periods_in(neighbour, calendar) for neighbour in beside
        )

    return not (is_edge(start, start.first, -_DAY) and (not end or is_edge(end, end.last, _DAY)))


def _may_be_months(statement: Statement, calendar: Calendar) -> bool:
    """A spreadsheet saves `Aug-25` as the first of August."""
    start = statement.start
    assert start
    end, span = statement.end or start, span_of(statement, calendar)
    if start.first != start.last or start.first.day != 1 or end == NEVER:
        return False
    is_own = calendar.dates([span[0], span[-1]]).tolist() == [start.first, end.last]
    return not is_own and 1 in (end.last.day, (end.last + _DAY).day)
