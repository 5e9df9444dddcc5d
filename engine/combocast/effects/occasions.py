"""Runs of days that stand out year after year, such as a firm's own sale or the weeks of a fast."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from itertools import compress
from math import comb

import numpy as np
import pandas as pd

from combocast.core import tuning
from combocast.core.arrays import Flags, Floats, Ints, median
from combocast.core.calendar import Calendar
from combocast.core.prior import Belief, Occasion, Prior, Scale
from combocast.core.rows import dots, groups, records, windows
from combocast.effects.days import Almanac, almanac_for, day_bounds, first_days
from combocast.effects.smoothing import Smoother
from combocast.effects.terms import Design, Family, Term

_Likely = dict[Occasion, Callable[[], bool]]  # each with a slow check, which at least one passes

_OCCASION = Family("occasion", 0.5)
_LENGTHS = {  # in days
    "day": (1, 2, 3, 4, 5, 6, 7, 9, 11, 14, 17, 21, 25, 30, 45),
    "week": (1, 3, 5, 7, 14, 21, 30, 45),
    "month": (1, 7, 14, 21, 30),
}
_LONGEST = 45
_OFFSETS = range(-48, 15)  # from a feast that moves
_SHORTLIST = 8  # of each length, for each day in a period
_NTH = pd.Index(["first", "second", "third", "fourth", ""])


def has_occasions(calendar: Calendar, country: str | None) -> bool:
    """Over months, only feasts that move can have any: the season holds the rest."""
    return calendar.frequency.unit == "D" or (calendar.frequency.months == 1 and bool(country))


class Stretch:
    """Periods in a row, and the occasions that they may hold."""

    def __init__(self, calendar: Calendar, start: int, length: int, country: str | None) -> None:
        first, after = day_bounds(calendar, start + np.arange(length))
        self._almanac, self._frequency = almanac_for(country, first, after), calendar.frequency
        self._first = int((first[0] - self._almanac.days[0]).astype(int))
        self._days = (after - first).astype(int)
        self._periods = np.arange(length).repeat(self._days)  # of each day
        self._lengths = np.array(_LENGTHS[self._frequency.name])

    def design(self, occasions: Iterable[Occasion]) -> Design:
        rows = (
            (
                Term("holiday", run.anchor, f"{run.days} from {run.offset}", _OCCASION),
                self._of(run),
            )
            for run in occasions
        )
        return Design.of(rows, len(self._days))

    def occasions(self, misses: Floats) -> dict[Occasion, float]:
        """With their sizes. One at a time, that which best accounts for the misses that remain."""
        seen, misses = ~np.isnan(misses), np.nan_to_num(misses)
        if not misses.any() or len(misses) <= self._frequency.year_lag:
            return {}
        found: dict[Occasion, Floats] = {}
        rest, sizes = misses, np.zeros(0)
        search = self._around_feasts if self._frequency.months else self._recurring
        while len(found) < tuning.MOST_OCCASIONS and (checks := search(rest, seen)):
            likely, smoother = [*checks], Smoother(seen * 1.0, self._frequency.spans)
            swings = smoother.swings(np.array([*map(self._of, likely)])) * seen
            norms = np.sqrt(dots(swings, swings)) + 1e-9
            fits = (np.abs(swings @ rest) / norms).round(9)
            # Feasts keep step with each other, and the nearest is the likeliest cause.
            merits = fits * [1 - abs(occasion.offset) / 2000 for occasion in likely]
            best = next(at for at in np.argsort(-merits, kind="stable") if checks[likely[at]]())
            if fits[best] < tuning.LEAST_OCCASION * norms[best]:
                break
            found[likely[best]] = swings[best]
            sizes = np.linalg.lstsq(chosen := np.array([*found.values()]).T, misses, rcond=None)[0]
            rest = misses - chosen @ sizes
        return dict(zip(found, sizes.tolist(), strict=True))

    @lru_cache(maxsize=1024)  # noqa: B019 (a panel's series try the same ones)
    def _of(self, occasion: Occasion) -> Floats:
        """By period: 1 for one that it fills, or that holds all of it."""
        starts = _anchors(self._almanac).get(occasion.anchor, np.zeros(0, int)) + occasion.offset
        days = (starts[:, None] + np.arange(occasion.days) - self._first).ravel()
        periods = self._periods[days[(days >= 0) & (days < len(self._periods))]]
        held = np.bincount(periods, minlength=len(self._days))
        return np.asarray(held / np.minimum(self._days, occasion.days))

    def _recurring(self, misses: Floats, seen: Flags) -> _Likely:
        """Each run of days is scored against all that are as long, and must stand out each year."""
        names, starts = _candidates(self._almanac)[0], self._starts
        margin = np.zeros(_LONGEST + 1)
        totals = np.concatenate([margin, misses[self._periods], margin]).cumsum()
        runs = windows(totals, len(totals) - _LONGEST)[self._lengths] - totals[:-_LONGEST]
        runs /= np.linalg.norm(runs, axis=1, keepdims=True) / np.sqrt(self._days @ seen) + 1e-9
        scores = runs.astype(np.float32).take(starts, 1)  # by length, year and candidate
        but_one_year = np.abs(scores.sum(axis=1)) - np.abs(scores).max(axis=1)
        most = _SHORTLIST * self._frequency.length
        places = np.sort(but_one_year.argpartition(-most)[:, -most:])
        odds = _odds_of_recurring(scores[np.arange(len(places))[:, None], :, places])
        rows, at = np.nonzero(odds > tuning.OCCASION_EVIDENCE / 2)
        tried = [*records(odds[rows, at], rows, places[rows, at], self._lengths[rows])]

        def will_return(row: int, place: int, days: int) -> bool:
            return _will_return(runs[row], starts[:, place], days)

        for best, *run in sorted(tried, reverse=True):
            if best > tuning.OCCASION_EVIDENCE and will_return(*run):
                return {
                    Occasion(*names[int(place)], days): partial(will_return, row, place, days)
                    for own, row, place, days in tried
                    if own > best / 2
                }
        return {}

    @cached_property
    def _starts(self) -> Ints:
        """Of each candidate's runs, by year. The run at 0 lies before the stretch, and is empty."""
        starts = _candidates(self._almanac)[1] + (_LONGEST - self._first)
        starts = np.sort(starts * ((starts > 0) & (starts < len(self._periods) + _LONGEST)), 0)
        return np.asarray(starts[starts.any(axis=1)])

    def _around_feasts(self, misses: Floats, seen: Flags) -> _Likely:
        """No one year shows these: only how the months differ as a feast moves between them."""
        occasions, swings = self._feasts
        capped = misses.clip(*2.5 * misses[seen].std() * np.array([-1, 1]))
        bars = tuning.FEAST_EVIDENCE * capped[seen].std() * np.linalg.norm(swings * seen, axis=1)
        is_likely = np.abs(swings @ capped) > bars + 1e-9
        return dict.fromkeys(compress(occasions, is_likely), lambda: True)

    @cached_property
    def _feasts(self) -> tuple[list[Occasion], Floats]:
        lengths = self._lengths.tolist()
        runs = [(-lead, days) for days in lengths for lead in (0, *lengths) if lead <= days]
        occasions = [Occasion(name, *run) for name in self._almanac.moving for run in runs]
        shares = np.reshape([*map(self._of, occasions)], (len(occasions), len(self._days)))
        return occasions, Smoother(np.ones(len(self._days)), self._frequency.spans).swings(shares)


stretch = lru_cache(maxsize=32)(Stretch)


def miss_keys(end: int, length: int) -> list[str]:
    """Under which the panel pools what its series' terms missed in each period."""
    return [f"miss at {period}" for period in range(end + 1 - length, end + 1)]


@lru_cache(maxsize=64)
def shared_occasions(
    prior: Prior, scale: Scale, calendar: Calendar, end: int, country: str | None
) -> tuple[Prior, tuple[Occasion, ...]]:
    """Those in a panel's mean misses, where its noise has cancelled; and the prior with them."""
    beliefs = [*map(prior.about, miss_keys(end, calendar.frequency.spans.memory))]
    misses = np.array([belief.unshrunk if belief.siblings else np.nan for belief in beliefs])
    if np.isnan(misses).all():
        return prior, ()
    misses = misses[np.isnan(misses).argmin() :]
    recent = stretch(calendar, end + 1 - len(misses), len(misses), country)
    sizes, siblings = recent.occasions(misses), max(belief.siblings for belief in beliefs)
    learnt = {
        f"{scale} {key}": Belief(size, (tuning.OCCASION_SCATTER * size) ** 2, siblings)
        for key, size in zip(recent.design(sizes).keys, sizes.values(), strict=True)
    }
    return replace(prior, beliefs={**prior.beliefs, **learnt}) if sizes else prior, tuple(sizes)


@lru_cache(maxsize=16)
def _anchors(almanac: Almanac) -> dict[str, Ints]:
    """The ways to name one day in each year, with those days' places. The first wins a tie."""
    dates = pd.DatetimeIndex(almanac.days)
    weekdays = " " + dates.day_name() + " of " + dates.month_name()
    ways = (
        dates.day.astype(str) + " " + dates.month_name(),
        ("last" + weekdays).where(dates.day + 7 > dates.days_in_month, ""),
        (_NTH[(dates.day - 1) // 7] + weekdays).where(dates.day <= 28, ""),
    )
    own = {
        f"every {name}": np.array(at) for way in ways for name, at in groups(way).items() if name
    }
    return own | {name: np.flatnonzero(first_days(marks)) for name, marks in almanac.moving.items()}


@lru_cache(maxsize=16)
def _candidates(almanac: Almanac) -> tuple[list[tuple[str, int]], Ints]:
    """The anchors and offsets at which a run may start, and by year those days' places."""
    anchors = _anchors(almanac)
    names = [(name, by) for name in anchors for by in (_OFFSETS if name in almanac.moving else [0])]
    starts = np.full((max(map(len, anchors.values())), len(names)), -len(almanac.days))
    for column, (name, offset) in zip(starts.T, names, strict=True):
        column[: len(anchors[name])] = anchors[name] + offset
    return names, starts


def _will_return(runs: Floats, starts: Ints, days: int) -> bool:
    """Not if its last year went without, nor in a series whose many spikes must meet by chance."""
    starts = starts[runs[starts] != 0]
    runs = runs * np.sign(runs[starts].sum())
    size = np.sort(runs[starts])[-2]
    whole = starts[starts + days <= len(runs)]
    if len(whole) and runs[whole[-1]] < min(size / 4, size - 4.5 * median(np.abs(runs[runs != 0]))):
        return False
    elsewhere = np.abs(np.flatnonzero(runs > 0.8 * size)[:, None] - starts).min(axis=1) >= days
    chance, years = elsewhere.sum() / np.count_nonzero(runs), int((runs[starts] > size / 2).sum())
    return bool(comb(len(starts), years) * chance**years * 365 / days < tuning.CHANCE_OCCASIONS)


def _odds_of_recurring(scores: Floats) -> Floats:
    """In logs, of a like size each year against chance. Years run last, and are 0 where unseen."""
    is_seen, freedom = scores != 0, tuning.OCCASION_FREEDOM
    years = is_seen.sum(axis=-1, keepdims=True)
    mean = scores.sum(axis=-1, keepdims=True) / np.maximum(years, 1)
    variance = 1 + (tuning.OCCASION_VARIATION * mean) ** 2
    ratios = (freedom + scores**2) / (freedom + (scores - mean) ** 2 / variance)
    odds = ((freedom + 1) * np.log(ratios) - np.log(variance)) / 2
    return np.asarray(odds.sum(axis=-1, where=is_seen & (years > 1)))
