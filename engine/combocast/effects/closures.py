"""Times when nothing happens: they are forecast as zero, and teach the level nothing."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
import pandas as pd

from combocast.core import tuning
from combocast.core.arrays import Flags, Floats, Ints
from combocast.core.calendar import Calendar
from combocast.core.series import Series
from combocast.effects.days import Almanac, almanac_for, day_bounds
from combocast.effects.drivers import laid_out
from combocast.effects.effect import Effect
from combocast.effects.idle import off_beats

CLOSED = "closed"

_MOST_VALUES = 12  # of a numeric driver that may say when a series is shut
_RELIABLE = 0.9  # the share of its occasions on which something that is shut is empty
_FEWEST_LULLS = 3


@dataclass(frozen=True, eq=False)
class _Occasions:
    """One way to sort the periods into kinds, numbered from 0. Those of no kind have -1."""

    kinds: Ints
    name: str = CLOSED
    periods: int = 1  # to one occasion: the hours of a holiday are not 24 witnesses
    spared: Callable[[], Flags] | None = None  # seldom needed


def closures(history: Series, steps: int, country: str | None, hidden: Flags) -> list[Effect]:
    """Occasions that have been empty too reliably for chance, but for the `hidden` periods."""
    length = len(history.values)
    empty = ~(np.abs(history.values) > 0)
    if not (empty & ~hidden).any() or (empty | hidden).all():
        return []
    shut = np.append(hidden, np.zeros(steps, dtype=bool))
    effects = []
    for occasions in _occasions(history, steps, country, empty, shut[:length]):
        found = _always_empty(occasions, empty, shut[:length]) & ~shut
        if occasions.spared and found.any():
            found &= ~occasions.spared()
        found[:length] &= empty
        if found.any():
            effects.append(Effect(occasions.name, "closure", factor=(~found).astype(float)))
            shut |= found
    return effects


def skipped_hours(history: Series, steps: int, time_zone: str | None) -> list[Effect]:
    """When the clocks go forward, an hour does not happen."""
    if not time_zone or not history.frequency.has_clock:
        return []
    periods = history.start + np.arange(len(history.values) + steps)
    clock = pd.DatetimeIndex(history.calendar.dates(periods))
    happens = clock.tz_localize(time_zone, np.ones(len(clock), bool), "NaT").notna()
    return [] if happens.all() else [Effect("clock change", "closure", factor=happens * 1.0)]


def _occasions(
    history: Series, steps: int, country: str | None, empty: Flags, shut: Flags
) -> Iterator[_Occasions]:
    """`shut` grows as they are judged."""
    length, frequency = len(history.values), history.frequency
    periods = history.start + np.arange(length + steps)
    per_day = frequency.per_day
    cycles = (per_day, 7 * per_day) if frequency.days <= 1 else (frequency.season,)
    for cycle in cycles:
        if cycle > 1 and (frequency.months or frequency.days <= 1):
            yield _Occasions(periods % cycle)
    for name, regressor in history.regressors.items():
        values = laid_out(regressor, length, steps)
        distinct = np.unique(values)
        if regressor.known and (regressor.labels or len(distinct) <= _MOST_VALUES):
            kinds = np.where(np.isnan(values), -1, distinct.searchsorted(values))
            is_flag = bool(regressor.labels) or 0 in distinct
            yield _Occasions(kinds, name, spared=partial(_blameless, kinds, empty, shut, is_flag))
    if frequency.months:
        yield _Occasions(off_beats(empty, shut, steps, frequency, {}) - 1)
        return
    almanac, at, day, date = _days(history.calendar, history.start, len(periods), country)
    if country and frequency.days <= 1:
        yield from _holidays(empty, almanac, at, per_day)
    yield _Occasions(date, periods=per_day)
    dated = {frequency.per_year / 12: day, frequency.per_year: date}
    yield _Occasions(off_beats(empty, shut, steps, frequency, dated) - 1)


@lru_cache(maxsize=8)
def _days(
    calendar: Calendar, start: int, count: int, country: str | None
) -> tuple[Almanac, Ints, Ints, Ints]:
    """The periods' almanac, and their places in it, in the month and in the year."""
    first, after = day_bounds(calendar, start + np.arange(count))
    almanac, months = almanac_for(country, first, after), first.astype("datetime64[M]")
    at, day = (first - almanac.days[0]).astype(int), (first - months).astype(int)
    date = months.astype(int) % 12 * 31 + day
    return almanac, at, day, date if calendar.frequency.days <= 1 else date // 7


def _blameless(kinds: Ints, empty: Flags, shut: Flags, is_flag: bool) -> Flags:
    """A driver holds a value for long, so any lull falls under one that may have no part in it.

    That value must have been far emptier than the others all along, and in several lulls. One is
    enough only for a flag, in a series that otherwise seldom misses a period.
    """
    past, empty = kinds[: len(empty)][~shut] + 1, empty[~shut]
    size, sales_so_far = kinds.max() + 2, np.cumsum(~empty)
    periods, sales = np.bincount(past, minlength=size), np.bincount(past, ~empty, size)
    elsewhere = (sales.sum() - sales) / np.maximum(len(past) - periods, 1)
    shutting = (periods > 0) & (sales / np.maximum(periods, 1) < (1 - _RELIABLE) * elsewhere)
    is_plain = is_flag & (elsewhere > 1 - tuning.INTERMITTENT_SHARE)
    for kind in np.flatnonzero(shutting & ~is_plain):
        shutting[kind] = len(np.unique(sales_so_far[(past == kind) & empty])) >= _FEWEST_LULLS
    return np.asarray(~shutting[kinds + 1])


def _holidays(empty: Flags, almanac: Almanac, at: Ints, per_day: int) -> Iterator[_Occasions]:
    """All together, but for any that was open when last seen; then each by its name."""
    names, regional = _numbered_holidays(almanac).take(at, 1)

    def spared() -> Flags:
        is_open = np.bincount(at[: len(empty)], ~empty)[at[: len(empty)]] > 0
        latest = dict(zip(names.tolist(), is_open.tolist(), strict=False))
        return np.isin(names, [name for name, was_open in latest.items() if was_open])

    for together in (almanac.public, almanac.common):
        yield _Occasions(together[at] - 1, periods=per_day, spared=spared)
    for kinds in (names, regional):
        yield _Occasions(kinds, periods=per_day)


@lru_cache(maxsize=16)
def _numbered_holidays(almanac: Almanac) -> Ints:
    """By day: a row for the named ones, and one for the regional."""
    kinds = np.full((2, len(almanac.days)), -1)
    for row, holidays in enumerate([almanac.named.values(), almanac.regional.values()]):
        for number, marks in enumerate(holidays):
            kinds[row, marks] = number
    return kinds


def _always_empty(occasions: _Occasions, empty: Flags, shut: Flags) -> Flags:
    """The kinds whose latest occasions tell that they are shut."""
    kinds, periods = occasions.kinds, occasions.periods
    at = (~shut & (kinds[: len(empty)] >= 0)).nonzero()[0][::-1]
    found = np.zeros(len(kinds), dtype=bool)
    if not (is_empty := empty[at]).any():
        return found
    counts, reach = np.bincount(kind := kinds[at]), tuning.CLOSURE_NEARBY * periods
    bar = tuning.CLOSURE_EVIDENCE + math.log(np.count_nonzero(counts))
    fewest = periods * bar / math.log(4 * reach + 2)  # if each had the longest odds there can be
    if np.bincount(kind[is_empty]).max() < _RELIABLE * fewest:
        return found
    # Kind by kind, the latest first. Short integers sort several times as fast.
    order = kind.astype(np.min_scalar_type(len(counts))).argsort(kind="stable")
    at, kind, is_empty = at[order], kind[order], is_empty[order]
    first = (counts.cumsum() - counts)[kind]
    nth = np.arange(len(at)) - first + 1

    def running(values: Floats | Flags) -> Floats:
        totals = _totals(values)
        return np.asarray(totals[1:] - totals[first])

    is_sure = (nth <= tuning.CLOSURE_OCCASIONS * periods) & (running(is_empty) >= _RELIABLE * nth)
    is_sure &= (nth >= fewest) & (running(is_empty & (nth <= 2 * periods)) > 0)
    if not is_sure.any():
        return found
    chance = _chance_of_empty(at, kind, empty, shut, reach)
    odds = np.where(
        is_empty, (1 - tuning.CLOSURE_EXCEPTIONS) / chance, tuning.CLOSURE_EXCEPTIONS / (1 - chance)
    )
    is_sure &= running(np.log(odds)) / periods > bar
    return np.isin(kinds, kind[is_sure]) if is_sure.any() else found


def _chance_of_empty(at: Ints, kind: Ints, empty: Flags, shut: Flags, reach: int) -> Floats:
    """For each occasion, among the periods near it that are of another kind."""
    low, high = np.maximum(at - reach, 0), np.minimum(at + reach + 1, len(empty))
    places = kind * (len(empty) + 2 * reach) - at
    own_low, own_high = places.searchsorted(places - reach), places.searchsorted(places + reach + 1)
    empties, own, counted = _totals(empty & ~shut), _totals(empty[at]), _totals(~shut)
    others = counted[high] - counted[low] - (own_high - own_low)
    empty_others = empties[high] - empties[low] - (own[own_high] - own[own_low])
    return np.asarray((empty_others + 0.5) / (others + 1))


def _totals(values: Floats | Flags) -> Floats:
    """Of the values before each position, and lastly of all."""
    return np.concatenate([[0], values.cumsum()])
