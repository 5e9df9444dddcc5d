"""A country's days: which are worked, and which have names."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import cached_property, lru_cache, partial
from itertools import groupby
from operator import itemgetter
from statistics import mode
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from combocast.core.arrays import Dates, Flags, Ints
from combocast.core.calendar import Calendar

if TYPE_CHECKING:
    from holidays import HolidayBase

_Key = TypeVar("_Key", str, tuple[str, str])

_BLOCK = 1024  # days, so that series and origins that are close share one almanac
_MARGIN = 62  # days, for the months and feasts that reach into a span from outside
_OBSERVANCES = ("optional", "unofficial")  # not days off for all, but they move demand
_ASIDE = re.compile(r" \((?:[^()]*(?:estimated|observed|substituted)[^()]*)\)")
_MOST_A_YEAR = 40  # some countries list every Sunday
_WANDERS = 10  # days of the year over which a feast must range to change its month


@dataclass(frozen=True, eq=False)
class Almanac:
    """Each array has a value for every day."""

    days: Dates
    weekend: Flags
    public: Flags
    working: Flags
    named: dict[str, Flags]
    common: Flags  # kept by most of its subdivisions, and so among the named
    regional: dict[tuple[str, str], Flags]  # by name, and the first subdivision with those days

    @property
    def weekdays(self) -> Ints:
        """From Monday."""
        return (self.days - np.datetime64("1970-01-05")).astype(np.int64) % 7

    @cached_property
    def moving(self) -> dict[str, Flags]:
        return {name: marks for name, marks in self.named.items() if self.wanders(marks)}

    def wanders(self, marks: Flags) -> bool:
        days = self.days[marks]
        place = (days - days.astype("datetime64[Y]")).astype(int)
        return bool(len(days) and min(np.ptp(place), np.ptp((place + 183) % 365)) > _WANDERS)


def first_days(marks: Flags) -> Flags:
    """Of each feast, to which any day that is given in lieu belongs."""
    return np.asarray(marks & (np.convolve(marks, np.ones(_WANDERS))[: len(marks)] == 1))


def day_bounds(calendar: Calendar, periods: Ints) -> tuple[Dates, Dates]:
    """The first day of each period and the day after its last. An hour has its whole day."""
    frequency = calendar.frequency
    if frequency.months:
        starts = Calendar.of_starts(frequency)
        return starts.dates(periods), starts.dates(periods + 1)
    days, length = calendar.dates(periods).astype("datetime64[D]"), max(round(frequency.days), 1)
    first = days - calendar.days_before
    return first, first + length


def almanac_for(country: str | None, first: Dates, after: Dates) -> Almanac:
    """One that covers the spans."""
    start, stop = int(first[0].astype(int)) - _MARGIN, int(after[-1].astype(int)) + _MARGIN
    return _almanac(country, start // _BLOCK * _BLOCK, (stop // _BLOCK + 1) * _BLOCK)


@lru_cache(maxsize=64)
def _almanac(country: str | None, start: int, stop: int) -> Almanac:
    days = np.arange(start, stop).astype("datetime64[D]")
    if not country:
        working, never = np.is_busday(days), np.zeros(len(days), dtype=bool)
        return Almanac(days, ~working, never, working, {}, never, {})
    years = [
        holidays_in(country, year) for year in range(days[0].item().year, days[-1].item().year + 1)
    ]

    def marked(dates: Iterable[date]) -> Flags:
        return np.isin(days, np.array(list(dates), dtype="datetime64[D]"))

    named = _grouped(pair for year in years for pair in year.named)
    common = {day for year in years for day in year.common}
    regional = _grouped(pair for year in years for pair in year.regional)
    distinct = {dates: key for key, dates in reversed(regional.items()) if not dates <= common}
    return Almanac(
        days,
        weekend=marked(day for year in years for day in year.weekend),
        public=marked(day for year in years for day in year.public),
        working=marked(day for year in years for day in year.working),
        named={name: marked(dates) for name, dates in named.items()},
        common=marked(common),
        regional={distinct[dates]: marked(dates) for dates in sorted(distinct, key=len)},
    )


def _grouped(pairs: Iterable[tuple[_Key, date]]) -> dict[_Key, frozenset[date]]:
    groups = groupby(sorted(pairs), key=itemgetter(0))
    return {key: frozenset(day for _, day in group) for key, group in groups}


@lru_cache(maxsize=1024)
def country_code(text: str) -> str | None:
    """From a code or an English name, with a subdivision after a hyphen if wanted: `DE-BY`."""
    if not text:
        return None
    import holidays

    regions = holidays.list_supported_countries()
    names = {name.upper(): code for name, code, *_ in holidays.registry.COUNTRIES.values()}
    country, _, region = map(_squeezed, text.partition("-"))
    code = names.get(country, country)
    if code in regions and not region:
        return code
    places = {_squeezed(name): f"{code}-{name}" for name in regions.get(code, ())}
    return places.get(region) or names.get(_squeezed(text))  # as in Guinea-Bissau


def _squeezed(name: str) -> str:
    return re.sub(r"[\s-]", "", name).upper()


@dataclass(frozen=True)
class Holidays:
    """One year's. The fields are as in `Almanac`."""

    weekend: tuple[date, ...]
    public: tuple[date, ...]
    working: tuple[date, ...]
    named: tuple[tuple[str, date], ...]
    common: tuple[date, ...]
    regional: tuple[tuple[tuple[str, str], date], ...]


@lru_cache(maxsize=2048)
def holidays_in(country: str, year: int) -> Holidays:
    """`country` is as `country_code` gives it."""
    import holidays

    code, _, region = country.partition("-")
    # A language is named because the default follows the machine's locale.
    calendar_of = partial(holidays.country_holidays, code, years=year, language="en_US")
    public = calendar_of(region or None)
    observances = [kind for kind in _OBSERVANCES if kind in public.supported_categories]
    kinds = (*public.categories, *observances)
    every = calendar_of(region or None, categories=kinds)
    named = _named(every)
    regions = () if region else public.subdivisions
    regional = [
        ((name, region), day)
        for region in regions
        for name, day in _named(calendar_of(region, categories=kinds))
        if day not in every
    ]
    common = _kept_by_most(regional, len(regions))
    days = np.arange(f"{year}", f"{year + 1}", dtype="datetime64[D]").tolist()
    return Holidays(
        weekend=tuple(filter(public.is_weekend, days)),
        public=tuple(day for _, day in named if day in public),
        working=tuple(filter(public.is_working_day, days)),
        named=(*named, *common),
        common=tuple(day for _, day in common),
        regional=tuple(regional),
    )


def _named(calendar: "HolidayBase") -> list[tuple[str, date]]:
    named = [
        (_ASIDE.sub("", name), day) for day in sorted(calendar) for name in calendar.get_list(day)
    ]
    counts = Counter(name for name, _ in named)
    return [(name, day) for name, day in named if counts[name] <= _MOST_A_YEAR]


def _kept_by_most(
    regional: list[tuple[tuple[str, str], date]], regions: int
) -> list[tuple[str, date]]:
    """Counted by date, since regions have their own names for one day. It gets the commonest."""
    names: dict[date, dict[str, str]] = {}
    for (name, region), day in regional:
        names.setdefault(day, {})[region] = name
    return [(mode(kept.values()), day) for day, kept in names.items() if 2 * len(kept) > regions]
