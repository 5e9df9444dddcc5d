"""Terms for holidays: each by its name, the days around it, and what all days off share."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from combocast.core.arrays import Flags, Ints
from combocast.core.frequency import Frequency
from combocast.effects.days import Almanac, first_days
from combocast.effects.terms import Family, Row, Term, shifted

HOLIDAYS, YEAR_END = "public holidays", "turn of the year"

_BREAK = Family("break", 0.2)
_HOLIDAY = Family("holiday", 0.25)
_NEAR = Family("near a holiday", 0.1, gives_way=True)
_HOUR = Family("hour of a holiday", 0.5)
_DAYS, _WEEKS = Family("days at the year's end", 0.2), Family("weeks at the year's end", 0.07)
# Days from a holiday, at which its windows end. A longer season is found as an occasion.
_WINDOWS = {"hour": (1,), "day": (1, 2, 3), "week": (3, 7), "month": (7, 21), "quarter": (7, 21)}
# Days from Christmas, at which the year's end has a size of its own.
_KNOTS = {
    "day": (-35, -24, -16, -10, -6, -4, -2, -1, 0, 1, 2, 5, 6, 7, 8, 11, 16, 28),
    "week": (-28, -14, -1, 0, 7, 14),
}


def holiday_rows(almanac: Almanac, frequency: Frequency) -> Iterator[Row]:
    """By day. Where periods are longer, each of a feast's terms adds up to one."""
    is_daily, ends = frequency.days <= 1, _WINDOWS[frequency.name]
    if is_daily:
        yield from _breaks(almanac)
    elif not frequency.months:
        yield Term("holiday", HOLIDAYS, "days off", _BREAK), almanac.public & ~almanac.weekend
    is_named = np.any(list(almanac.named.values()), axis=0) & is_daily
    is_year_end = (np.abs(_from_christmas(almanac) - 3) <= 10) & (frequency.name in _KNOTS)
    own = _HOLIDAY._replace(gives_way=not is_daily)
    # Over months, the season has those that stay put.
    for name, marks in (almanac.moving if frequency.months else almanac.named).items():
        share = 1 if is_daily else first_days(marks).sum() / max(marks.sum(), 1)
        yield Term("holiday", name, "on the day", own), marks * share
        for term, days in _around(name, marks, marks | is_named, ends):
            yield term, days * ~(is_named | is_year_end)
    regional = Family("regional holiday", 0.25, is_long_shot=True, rivals=len(almanac.regional))
    for (name, region), marks in almanac.regional.items():
        if is_daily or almanac.wanders(marks):
            yield Term("holiday", name, f"as in {region}", regional), marks


def year_end_rows(almanac: Almanac, frequency: Frequency) -> Iterator[Row]:
    """By day, in any country: a line that bends at each knot, and what the weekdays add to it."""
    if not (knots := _KNOTS.get(frequency.name)):
        return
    away, weekend = _from_christmas(almanac), almanac.weekend
    share = ~(almanac.public & (frequency.days == 1)) / frequency.length
    for knot in knots[1:-1]:
        term = Term("holiday", YEAR_END, f"day {knot}", _DAYS if -6 <= knot <= 8 else _WEEKS)
        yield term, share * np.interp(away, knots, np.equal(knots, knot))
    marks = {
        "weekends before": weekend & (away >= -28) & (away < 0),
        "last weekend before": weekend & (away >= -7) & (away < 0),
        "weekdays between": ~weekend & (away > 1) & (away < 7),
        "rest of New Year's week": (away > 7) & (away - almanac.weekdays <= 7),
    }
    for detail, days in marks.items():
        yield Term("holiday", YEAR_END, detail, _DAYS), share * days


def _from_christmas(almanac: Almanac) -> Ints:
    nearest = (almanac.days + 183).astype("datetime64[Y]").astype("datetime64[D]") - 7
    return np.asarray(almanac.days - nearest, np.int64)


def hour_rows(is_off: Flags, hours: Ints) -> Iterator[Row]:
    """By hour: a day off changes the shape of the day, and not only its total."""
    for hour in np.unique(hours):
        yield Term("holiday", HOLIDAYS, f"hour {hour}", _HOUR), is_off & (hours == hour)


def _around(name: str, marks: Flags, runs: Flags, ends: tuple[int, ...]) -> Iterator[Row]:
    """In a run of holidays, the days before belong to the first and the days after to the last."""
    for side, sign in (("before", -1), ("after", 1)):
        edge = first_days(marks[::-sign])[::-sign] * (1 - shifted(runs, -sign))
        for near, far in pairwise((0, *ends)):
            days = [shifted(edge, sign * away) for away in range(near + 1, far + 1)]
            term = Term("holiday", name, f"{near + 1} to {far} days {side}", _NEAR)
            yield term, np.mean(days, axis=0)


def _breaks(almanac: Almanac) -> Iterator[Row]:
    """What all holidays share, by their place in a run of days off."""
    off, public = ~almanac.working, almanac.public
    runs = np.cumsum(almanac.working)
    in_break = off & (np.bincount(runs, public & ~almanac.weekend)[runs] > 0)
    before, after = shifted(in_break, -1) > 0, shifted(in_break, 1) > 0
    marks = {
        "on a working day": public & ~almanac.weekend,
        "at a weekend": public & almanac.weekend,
        "long weekend": in_break & ~public,
        "eve of a break": before & ~off,
        "first of a break": in_break & ~after & before,
        "last of a break": in_break & after & ~before,
        "after a break": after & ~off,
        "bridge day": ~off & (before | after) & (shifted(off, 1) * shifted(off, -1) > 0),
        "weekend worked": almanac.weekend & ~off,
    }
    for detail, mark in marks.items():
        yield Term("holiday", HOLIDAYS, detail, _BREAK), mark
