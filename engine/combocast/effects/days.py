"""A country's days: which are worked, and which have names."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from combocast.core.arrays import Dates, Flags, Ints
from combocast.core.calendar import Calendar

_BLOCK = 1024  # days, so that series and origins that are close share one almanac
_MARGIN = 62  # days, for the months and feasts that reach into a span from outside
_OBSERVANCES = ("optional", "unofficial")  # not days off for all, but they move demand
_ASIDE = re.compile(r" \((?:[^()]*(?:estimated|observed|substituted)[^()]*)\)")
_MOST_A_YEAR = 40  # some countries list every Sunday


@dataclass(frozen=True, eq=False)
class Almanac:
    """Each array has a value for every day."""

    days: Dates
    weekend: Flags
    public: Flags
    working: Flags
    named: dict[str, Flags]

    @property
    def weekdays(self) -> Ints:
        """From Monday."""
        return (self.days - np.datetime64("1970-01-05")).astype(np.int64) % 7


def day_bounds(calendar: Calendar, periods: Ints) -> tuple[Dates, Dates]:
    """The first day of each period and the day after its last. An hour has its whole day."""
    frequency = calendar.frequency
    if frequency.months:
        starts = Calendar.of_starts(frequency)
        return starts.dates(periods), starts.dates(periods + 1)
    days, length = calendar.dates(periods).astype("datetime64[D]"), max(round(frequency.days), 1)
    # A week that is dated from Friday to Sunday is nearly always named for its end.
    first = days - (length - 1) * (calendar.offset >= 4)
    return first, first + length


def almanac_for(country: str | None, first: Dates, after: Dates) -> Almanac:
    """One that covers the spans."""
    start, stop = int(first[0].astype(int)) - _MARGIN, int(after[-1].astype(int)) + _MARGIN
    return _almanac(country, start // _BLOCK * _BLOCK, (stop // _BLOCK + 1) * _BLOCK)


@lru_cache(maxsize=64)
def _almanac(country: str | None, start: int, stop: int) -> Almanac:
    days = np.arange(start, stop).astype("datetime64[D]")
    first, last = days[[0, -1]].astype("datetime64[Y]").astype(int) + 1970
    years = [holidays_in(country, year) for year in range(first, last + 1)] if country else []
    dates: dict[str, list[np.datetime64]] = {}
    for name, day in (one for year in years for one in year.named):
        dates.setdefault(name, []).append(day)
    weekend = np.isin((np.arange(start, stop) + 3) % 7, years[-1].weekend if years else (5, 6))
    public = np.isin(days, _dates([day for year in years for day in year.public]))
    worked = np.isin(days, _dates([day for year in years for day in year.worked_weekends]))
    named = {name: np.isin(days, _dates(dates[name])) for name in sorted(dates)}
    return Almanac(days, weekend, public, (~weekend | worked) & ~public, named)


def _dates(days: list[np.datetime64]) -> Dates:
    return np.array(days, dtype="datetime64[D]")


@lru_cache(maxsize=1024)
def country_code(text: str) -> str | None:
    """From a code or an English name, with a subdivision after a hyphen if wanted: `DE-BY`."""
    if not text:
        return None
    import holidays

    names = {name.upper(): code for name, code, *_ in holidays.registry.COUNTRIES.values()}
    country, _, region = text.strip().upper().partition("-")
    country = names.get(country.replace(" ", ""), country)
    regions = holidays.list_supported_countries().get(country)
    if regions is None or (region and region not in regions):
        return None
    return f"{country}-{region}" if region else country


@dataclass(frozen=True)
class Holidays:
    named: tuple[tuple[str, np.datetime64], ...]
    public: tuple[np.datetime64, ...]
    weekend: tuple[int, ...]
    worked_weekends: tuple[np.datetime64, ...]


@lru_cache(maxsize=2048)
def holidays_in(country: str, year: int) -> Holidays:
    """`country` is an ISO code, with a subdivision after a hyphen if wanted: `US`, `DE-BY`."""
    import holidays

    code, _, subdivision = country.upper().partition("-")
    # A language is named because the default follows the machine's locale.
    public = holidays.country_holidays(code, subdivision or None, year, language="en_US")
    kinds = [one for one in _OBSERVANCES if one in public.supported_categories]
    every = holidays.country_holidays(
        code, subdivision or None, year, language="en_US", categories=(*public.categories, *kinds)
    )
    named = [(_ASIDE.sub("", name), day) for day in sorted(every) for name in every.get_list(day)]
    names = [name for name, _ in named]
    named = [(name, day) for name, day in named if names.count(name) <= _MOST_A_YEAR]
    weekend = set(public.weekend)
    if len(weekend) == 1:  # where the law gives one day, offices take the day before as well
        weekend.add((min(weekend) - 1) % 7)
    return Holidays(
        tuple((name, np.datetime64(day)) for name, day in named),
        tuple(np.datetime64(day) for _, day in named if day in public),
        tuple(sorted(weekend)),
        tuple(np.datetime64(day) for day in sorted(public.weekend_workdays)),
    )
