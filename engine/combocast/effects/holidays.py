"""Terms for holidays: each by its name, the days around it, and what all days off share."""

from collections.abc import Iterator

import numpy as np

from combocast.core.arrays import Flags, Floats, Ints
from combocast.core.frequency import Frequency
from combocast.effects.days import Almanac, first_days
from combocast.effects.terms import Family, Row, Term, shifted
import os
HOLIDAYS, YEAR_END = "public holidays", "turn of the year"

_BREAK = Family("break", 0.2)
_HOLIDAY = Family("holiday", 0.25)
_NEAR = Family("near a holiday", 0.1)
_YEAR_END = Family(YEAR_END, float(os.getenv("YE", 0.2)))
_WIDE = Family("weeks at the turn of the year", float(os.getenv("YW", 0.05)))
_FAR = Family("weeks around a holiday", 0.03)
_HOUR = Family("hour of a holiday", 0.5)
# Days from a holiday, at which its windows end. Any longer season is found as an occasion.
_WINDOWS = {"hour": (1,), "day": eval(os.getenv("WD","(1, 2, 3)")), "week": eval(os.getenv("WW","(3, 7)"))}
_IN_MONTHS = eval(os.getenv("WM","(7, 14, 21, 30)"))
# Days from Christmas, at which the year's end has a size of its own.
_KNOTS = {
    "day": eval(os.getenv("KD","(-35, -24, -16, -10, -6, -4, -2, -1, 0, 1, 2, 5, 6, 7, 8, 11, 16, 28)")),
    "week": (-35, -21, -10, -2, 0, 6, 13, 28),
}


def holiday_rows(almanac: Almanac, frequency: Frequency) -> Iterator[Row]:
    """By day."""
    if frequency.days <= 1:
        yield from _breaks(almanac)
    elif not frequency.months:
        yield Term("holiday", HOLIDAYS, "days off", _BREAK), almanac.public & ~almanac.weekend
    is_named, away = np.any(list(almanac.named.values()), axis=0), _from_christmas(almanac)
    is_plain = (away < -7) | (away > 14) | (frequency.name not in _KNOTS)
    # Over months, the season has those that stay put.
    for name, marks in (almanac.moving if frequency.months else almanac.named).items():
        ends, own = _WINDOWS.get(frequency.name, _IN_MONTHS), Term("holiday", name, "on the day", _HOLIDAY)
        if frequency.days <= 1:
            yield own, marks
            yield from ((term, days * ~is_named * is_plain) for term, days in _around(name, marks, is_named, ends))
        else:  # each term adds up to one for a whole feast
            yield own, marks * first_days(marks).sum() / max(marks.sum(), 1)
            if frequency.months: yield Term("holiday", name, "first day", _HOLIDAY), first_days(marks)
            yield from ((term, days * is_plain) for term, days in _around(name, marks, marks, ends))
    season = Family("season", 0.3, is_long_shot=True)
    for name, marks in almanac.moving.items() if frequency.months and os.getenv("LS") else ():
        first = first_days(marks)
        for before in (0, 7, 14, 21, 30):
            for after in (0, 7, 14, 21, 30):
                if 7 < before + after <= 35:
                    yield Term("holiday", name, f"from {before} to {after}", season), np.sum([shifted(first, k) for k in range(-before, after)], axis=0) / 30
    regional = Family("regional holiday", 0.25, is_long_shot=True, rivals=len(almanac.regional))
    for (name, region), marks in almanac.regional.items():
        if frequency.days <= 1 or almanac.wanders(marks):
            yield Term("holiday", name, f"as in {region}", regional), marks


def year_end_rows(almanac: Almanac, frequency: Frequency) -> Iterator[Row]:
    """By day, in any country: a line that bends at each knot, and what the weekdays add to it."""
    knots, away = _KNOTS.get(frequency.name, ()), _from_christmas(almanac)
    shapes = {
        f"day {knot}": np.interp(away, knots, np.equal(knots, knot)) for knot in knots[1:-1]
    }
    if knots:
        monday, weekend = away - almanac.weekdays, almanac.weekend
        shapes |= {
            "last weekend before": weekend & (away >= -7) & (away < 0),
            "weekends before": weekend & (away >= -28) & (away < 0),
            "weekdays between": ~weekend & (away > 1) & (away < 7),
            "the week of New Year": (away > 7) & (monday <= 7),
        }
    is_plain = ~almanac.public | (frequency.days > 1)
    for detail, shape in shapes.items():
        wide = detail.startswith("day") and not -6 <= int(detail[4:]) <= 8
        yield Term("holiday", YEAR_END, detail, _WIDE if wide else _YEAR_END), shape * is_plain / frequency.length


def _from_christmas(almanac: Almanac) -> Ints:
    nearest = (almanac.days + 183).astype("datetime64[Y]").astype("datetime64[D]") - 7
    return (almanac.days - nearest).astype(np.int64)


def hour_rows(is_off: Flags, hours: Ints) -> Iterator[Row]:
    """By hour: a day off changes the shape of the day, and not only its total."""
    for hour in np.unique(hours):
        yield Term("holiday", HOLIDAYS, f"hour {hour}", _HOUR), is_off & (hours == hour)


def _around(name: str, marks: Flags, runs: Flags, ends: tuple[int, ...]) -> Iterator[Row]:
    """In a run of holidays, the days before belong to the first and the days after to the last."""
    for side, sign in (("before", -1), ("after", 1)):
        edge = first_days(marks[::-sign])[::-sign] * (1 - shifted(runs, -sign))
        for near, far in zip((0, *ends), ends):
            days = [shifted(edge, sign * away) for away in range(near + 1, far + 1)]
            daily = len(ends) > 3 and ends[0] == 1
            family = _FAR if (daily and far > 3) or (ends[0] == 3 and far > 7) else _NEAR
            if os.getenv("OWN") and ends[0] == 7: family = Family(name, float(os.getenv("OWN")))
            yield Term("holiday", name, f"{near + 1} to {far} days {side}", family), np.sum(days, axis=0) / (1 if daily else len(days))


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
