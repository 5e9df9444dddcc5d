"""Dates that come in two parts, a year and a period of it, such as `2023/24` and `Jul`."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import date, timedelta
from typing import Literal, NamedTuple

from combocast.core.errors import UserError
from combocast.core.fiscal import FiscalCalendar
from combocast.inputs.date_text import (
    Period,
    Reading,
    full_year,
    looks_like_a_date,
    months_spanned,
    period_in,
)
from combocast.inputs.wording import quoted, warn
from combocast.settings import Settings

JOINT = " ▸ "  # between parts that come from different cells

YEAR = re.compile(
    r"(?P<fiscal>(?:f\.?y|fiscal[\W_]*year)[\W_]*)?(?<!\d)(?P<first>\d{4}|\d\d)"
    r"(?: ?[/–-] ?(?P<second>\d{4}|\d\d))?(?!\d)",
    re.IGNORECASE,
)
# The rest of a typed cell, a footnote's mark, or a word that changes nothing.
_BESIDE_A_YEAR = re.compile(r"(?i)(-01-01|-12-31|\.0|[\s*†]+)$|[\s(]*actuals?[\s)]*")
_PLAN = re.compile(r"(?i)\b(budget|forecast|fcst|plan|outlook|projected|projection)\b")
_MAY_BE_FISCAL = re.compile(r"(?i)f\.?y|fiscal|[a-z].*\d[/–-]\d|\d[/–-]\d.*[a-z]")
_LONGEST = 200  # characters. The patterns are slow on a page of prose.
HALF_A_MONTH = timedelta(14)


class Year(NamedTuple):
    number: int
    kind: Literal["plain", "fiscal", "span"]  # as in 2024, FY24 and 2023/24


def year_in(text: str) -> Year | None:
    """If that is all that `text` holds."""
    if not (found := YEAR.fullmatch(_BESIDE_A_YEAR.sub("", text.strip()))):
        return None
    first = found["first"]
    number = full_year(int(first)) if len(first) == 2 else int(first)
    if not 1000 < number < 9000:
        return None
    if found["second"]:
        return Year(number, "span") if (int(found["second"]) - number) % 100 == 1 else None
    if found["fiscal"]:
        return Year(number, "fiscal")
    return Year(number, "plain") if len(first) == 4 else None


def parts_of(text: str) -> tuple[Year, Period] | None:
    """Of two cells that were joined, or of one that names a fiscal year, as `Q1 FY24` does."""
    if len(text) > _LONGEST:
        return None
    if JOINT in text:
        period, _, year = text.rpartition(JOINT)
        period, year = (period, year) if year_in(year) else (year, period)
        # A heading that shows just its month may be a date of any year.
        period = re.sub(r"^\d{4}-(\d\d)-(01|2[89]|3[01])$", r"\1", period)
        parts = year_in(year), period_in(period)
        return (parts[0], parts[1]) if parts[0] and parts[1] else None
    for found in YEAR.finditer(text) if _MAY_BE_FISCAL.search(text) else ():
        is_clear = found["fiscal"] or len(found["first"]) == 4  # `Mar-23-24` is a day
        if is_clear and (named := year_in(found[0])) and named.kind != "plain":
            rest = text.replace(found[0], " ").strip()
            within = period_in(rest) if rest else Period("year", 0)
            return (named, within) if within and within.unit != "number" else None
    return None


def period_of(text: str) -> Period | None:
    """Alone, or as a part."""
    return parts[1] if (parts := parts_of(text)) else period_in(text)


def is_dated(text: str, settings: Settings) -> bool:
    """Whether it is a date, or a part of one."""
    return looks_like_a_date(text, settings) or any(f(text) for f in (period_in, year_in, parts_of))


def is_a_plan(text: str, settings: Settings) -> bool:
    """Such as `Forecast` or `Budget 2025`, which is no history."""
    rest, count = _PLAN.subn("", text)
    return bool(count) and (not (rest := rest.strip(" ()-:")) or is_dated(rest, settings))


def months_in(text: str) -> int:
    """12 for any kind of year, 3 for a quarter, and 1 for a month or less."""
    parts = parts_of(text)
    return 12 if parts and parts[1].unit == "year" else months_spanned(text, None) or 1


def read_parts(texts: Collection[str], settings: Settings) -> tuple[Reading, list[str]]:
    """The first days of those that have parts. `texts` are in the order of the table."""
    reading: Reading = {text: None for text in texts if JOINT in text}
    parts = {
        text: found
        for text in (reading if settings.date_format else texts)
        if (found := parts_of(text))
    }
    if not parts:
        return reading, []
    starts = _first_months(parts.values())
    periods = _meanings({period for _, period in parts.values()}, 1 not in starts, settings)
    units = {period.unit for period in periods.values()}
    examples = {year.kind: text for text, (year, _) in parts.items()}
    calendars = {
        kind: _calendar(kind, text, starts, units, settings) for kind, text in examples.items()
    }
    for text, (year, period) in parts.items():
        reading[text] = _first_day(year, periods[period], calendars[year.kind], settings)
    example = next(filter(reading.get, parts), None)
    said = [f"{quoted(example)} is the period from {reading[example]}."] if example else []
    if said and "number" in units and not all(x.is_calendar_year for x in calendars.values()):
        warn(f"{said[0]} If the numbers are the calendar's months, write their names.")
    return reading, said


def _first_months(parts: Iterable[tuple[Year, Period]]) -> list[int]:
    """Those with which a year may start, given the order of its months or else its quarters."""
    months, quarters = defaultdict[Year, list[int]](list), defaultdict[Year, list[int]](list)
    for year, (unit, number) in parts:
        if unit in ("month", "number") and number <= 12:
            months[year].append(number)
        elif unit in ("quarter", "calendar_quarter"):
            quarters[year].append(3 * number - 2)

    def keeps_order(start: int, step: int) -> bool:
        runs = [[(month - start) % 12 for month in run] for run in (months or quarters).values()]
        return all(run[::step] == sorted(run) for run in runs)

    every = list(range(1, 13))
    forward, backward = ([start for start in every if keeps_order(start, step)] for step in (1, -1))
    return forward or backward or every


def _meanings(periods: set[Period], turns: bool, settings: Settings) -> dict[Period, Period]:
    """Numbers and quarters are the calendar's if they start again within a year, as it `turns`."""
    numbers = [number for unit, number in periods if unit == "number"]
    units = {period.unit: period.unit for period in periods}
    if not settings.frequency.months:
        units["number"] = "week" if settings.date_type == "week" else "unknown"
    elif turns:
        units["number"] = "month"
    elif settings.date_type == "quarter" and max(numbers, default=0) <= 4:
        units["number"] = "quarter"
    are_calendars = turns and all(unit == "quarter" for unit, _ in periods)
    return {
        period: Period("month", 3 * period.number - 2)
        if are_calendars or period.unit == "calendar_quarter"
        else Period(units[period.unit], period.number)
        for period in periods
    }


def _calendar(
    kind: str, example: str, starts: list[int], units: set[str], settings: Settings
) -> FiscalCalendar:
    """The one that years of this kind belong to. Nothing is guessed."""
    fiscal, said, turns = settings.fiscal, settings.model_fields_set, 1 not in starts
    start = (fiscal.days_of(fiscal.own.first_year if fiscal.own else 2000)[0] + HALF_A_MONTH).month
    is_set = "fiscal_year_start" in said or not fiscal.has_months
    if kind == "span" and turns:
        return FiscalCalendar(starts[-1])
    if kind == "plain" and not turns and "period" not in units:
        if units & {"month", "week"} or fiscal.is_calendar_year:
            return FiscalCalendar()
    elif kind == "fiscal" and starts == [1] and "month" in units and not is_set:
        return FiscalCalendar()
    if not is_set or (turns and start not in starts) or (kind == "span" and start == 1):
        month = f"`fiscal_year_start: {starts[-1]}`" if turns else "`fiscal_year_start`"
        naming = ", and `fiscal_year_named_for` to the year of its start or its end"
        raise UserError(
            f"{quoted(example)} is of a fiscal year, and the settings do not say when that is. "
            f"Set {month}, its first month{naming * (kind != 'span')}."
        )
    if kind == "plain" and start > 1 and not (fiscal.own or "fiscal_year_named_for" in said):
        raise UserError(
            f"{quoted(example)} may be of the fiscal year that starts in that year, or of the one "
            "that ends in it. Set `fiscal_year_named_for` to start or end."
            + " For the calendar's year, name each period by its first month."
            * (not turns)
        )
    return fiscal


def _first_day(
    year: Year, period: Period, fiscal: FiscalCalendar, settings: Settings
) -> date | None:
    unit, number = period
    name, first = year.number, fiscal.days_of(year.number)[0] + HALF_A_MONTH
    if year.kind == "span":
        first = date(year.number, first.month, 15)
        name = int(fiscal.place(first).year)
    if unit == "week" and fiscal.is_calendar_year:
        weeks = date(name, 12, 28).isocalendar().week
        return date.fromisocalendar(name, number, 1) if 0 < number <= weeks else None
    most = {"month": 12, "quarter": 4, "period": fiscal.per_year, "number": fiscal.per_year}
    if unit != "year" and not 0 < number <= most.get(unit, 0):
        return None
    if unit != "month":
        quarter = number * (unit == "quarter")
        return fiscal.days_of(name, quarter, number - quarter)[0]
    day = date(first.year + (number < first.month), number, 1)
    if own := settings.frequency.fiscal:  # the period that covers most of the month
        year_of, _, number = map(int, own.place(day + HALF_A_MONTH))
        return own.days_of(year_of, period=number)[0]
    return day
