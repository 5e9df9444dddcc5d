"""Terms for holidays: each by its name, the days around it, and what all days off share."""

from collections.abc import Iterator

import numpy as np

from combocast.core.arrays import Flags, Floats, Ints
from combocast.core.frequency import Frequency
from combocast.effects.days import Almanac
from combocast.effects.terms import Family, Row, Term, shifted

HOLIDAYS = "public holidays"

_BREAK = Family("break", 0.2)
_HOLIDAY = Family("holiday", 0.25)
_NEAR = Family("near a holiday", 0.1)
_FAR = Family("weeks around a holiday", 0.03)
_HOUR = Family("hour of a holiday", 0.5)
_WANDERS = 10  # days of the year over which a feast must range to change its month


def holiday_rows(almanac: Almanac, frequency: Frequency) -> Iterator[Row]:
    """By day."""
    if frequency.days <= 1:
        yield from _breaks(almanac)
    elif not frequency.months:
        yield Term("holiday", HOLIDAYS, "days off", _BREAK), almanac.public & ~almanac.weekend
    is_named = np.any(list(almanac.named.values()), axis=0)
    for name, marks in almanac.named.items():
        if frequency.days <= 1:
            yield from _day_by_day(name, marks, is_named, frequency)
        elif not frequency.months or _wanders(almanac, marks):  # the season has the others
            yield from _in_shares(name, marks, frequency)
    regional = Family("regional holiday", 0.25, is_long_shot=True, rivals=len(almanac.regional))
    for (name, region), marks in almanac.regional.items():
        if frequency.days <= 1 or _wanders(almanac, marks):
            yield Term("holiday", name, f"as in {region}", regional), marks


def hour_rows(is_off: Flags, hours: Ints) -> Iterator[Row]:
    """By hour: a day off changes the shape of the day, and not only its total."""
    for hour in np.unique(hours):
        yield Term("holiday", HOLIDAYS, f"hour {hour}", _HOUR), is_off & (hours == hour)


def _day_by_day(name: str, marks: Flags, is_named: Flags, frequency: Frequency) -> Iterator[Row]:
    yield Term("holiday", name, "on the day", _HOLIDAY), marks
    windows = [(1, 1, _NEAR), (2, 2, _NEAR), (3, 3, _NEAR), (4, 7, _FAR), (8, 14, _FAR)]
    for term, days, _ in _around(name, marks, is_named, windows[: 5 if frequency.days == 1 else 1]):
        yield term, days * ~is_named


def _in_shares(name: str, marks: Flags, frequency: Frequency) -> Iterator[Row]:
    """Each term adds up to one for a whole feast."""
    feasts = max(int(np.count_nonzero(np.diff(marks, prepend=False))) // 2, 1)
    yield Term("holiday", name, "on the day", _HOLIDAY), marks * feasts / max(int(marks.sum()), 1)
    weekly = [(1, 3, _NEAR), (4, 7, _NEAR), (8, 21, _FAR)]
    windows = [(1, 7, _NEAR), (8, 21, _NEAR)] if frequency.months else weekly
    for term, days, count in _around(name, marks, marks, windows):
        yield term, days / count


def _around(
    name: str, marks: Flags, runs: Flags, windows: list[tuple[int, int, Family]]
) -> Iterator[tuple[Term, Floats, int]]:
    """In a run of holidays, the days before belong to the first and the days after to the last."""
    for side, sign in (("before", -1), ("after", 1)):
        edge = marks * (1 - shifted(runs, -sign))
        for nearest, farthest, family in windows:
            days = [shifted(edge, sign * away) for away in range(nearest, farthest + 1)]
            term = Term("holiday", name, f"{nearest} to {farthest} days {side}", family)
            yield term, np.sum(days, axis=0), len(days)


def _wanders(almanac: Almanac, marks: Flags) -> bool:
    days = almanac.days[marks]
    into_year = (days - days.astype("datetime64[Y]")).astype(int)
    return bool(len(days) and min(np.ptp(into_year), np.ptp((into_year + 183) % 365)) > _WANDERS)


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
    for detail, one in marks.items():
        yield Term("holiday", HOLIDAYS, detail, _BREAK), one
