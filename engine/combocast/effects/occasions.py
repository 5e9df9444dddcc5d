"""Runs of days that stand out year after year, such as a firm's own sale or the weeks of a fast."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats, Ints
from combocast.core.calendar import Calendar
from combocast.core.prior import Belief, Occasion, Prior
from combocast.core.rows import windows
from combocast.effects.days import almanac_for, day_bounds
from combocast.effects.smoothing import Smoother
from combocast.effects.terms import Design, Family, Term

_OCCASION = Family("occasion", 0.5)
_LENGTHS = {1: (1, 2, 3, 4, 5, 6, 7, 9, 11, 14, 17, 21, 25, 30, 45), 7: (1, 3, 5, 7, 14, 21, 30, 45)}
_OFFSETS = range(-48, 15)  # from a feast that moves
_LONGEST = 45
_SHORTLIST = 8  # of each length


class Stretch:
    """Days or weeks in a row, and the occasions that they may hold."""

    def __init__(self, calendar: Calendar, start: int, length: int, country: str | None) -> None:
        first, after = day_bounds(calendar, start + np.array([0, length - 1]))
        self._almanac, self._first = almanac_for(country, first, after), first[0].astype(int)
        self._spans, self._step = calendar.frequency.spans, calendar.frequency.length
        self._lengths, self._days = np.array(_LENGTHS[self._step]), length * self._step

    def design(self, occasions: Iterable[Occasion]) -> Design:
        rows = ((term_of(occasion), self._shares(occasion)) for occasion in occasions)
        return Design.of(rows, self._days // self._step)

    def occasions(self, misses: Floats) -> dict[Occasion, float]:
        """With their sizes. One at a time, that which best accounts for the misses that remain."""
        seen, misses = ~np.isnan(misses), np.nan_to_num(misses)
        found: list[Occasion] = []
        rest, sizes, swings = misses, np.zeros(0), np.zeros((0, len(seen)))
        smoother = Smoother(seen * 1.0, self._spans)
        least = tuning.LEAST_OCCASION * self._totals(misses).std(axis=1, keepdims=True)
        while len(found) < tuning.MOST_OCCASIONS and (likely := self._recurring(rest, seen, least)):
            shapes = smoother.unexplained(np.array([*map(self._shares, likely)])) * seen
            fits = np.abs(shapes @ rest) / (np.linalg.norm(shapes, axis=1) + 1e-9)
            # Feasts keep step with each other, and the nearest is the likeliest cause.
            best = np.argmax(fits.round(9) * [1 - abs(occasion.offset) / 2000 for occasion in likely])
            if fits[best] <= tuning.SMALLEST * np.linalg.norm(shapes[best]):
                break
            found.append(likely[best])
            swings = np.vstack([swings, shapes[best]])
            sizes = np.linalg.lstsq(swings.T, misses)[0]
            rest = misses - sizes @ swings
        return dict(zip(found, sizes.tolist(), strict=True))

    def _recurring(self, misses: Floats, seen, least: Floats) -> list[Occasion]:
        names, starts = self._candidates
        totals = self._totals(misses)
        usual = np.sqrt(np.square(totals).sum(axis=1, keepdims=True) / (seen.sum() * self._step))
        scores = (totals / (np.maximum(usual, least) + 1e-9)).astype(np.float32).take(starts, 1)
        # One year, however odd, is a shock.
        rough = np.abs(scores.sum(axis=1)) - np.abs(scores).max(axis=1)
        places = np.sort(rough.argpartition(-_SHORTLIST)[:, -_SHORTLIST:])
        odds = _odds_of_recurring(scores[np.arange(len(places))[:, None], :, places])
        is_likely = (odds > odds.max() / 2) & (odds.max() > tuning.OCCASION_EVIDENCE)
        return [
            Occasion(*names[places[length, rank]], int(self._lengths[length]))
            for length, rank in np.argwhere(is_likely)
        ]

    def _totals(self, misses: Floats) -> Floats:
        """Over each run, by its length and its first day, from `_LONGEST` before the stretch."""
        totals = np.pad(misses.repeat(self._step), _LONGEST + 1).cumsum()
        return np.asarray(windows(totals, len(totals) - _LONGEST)[self._lengths] - totals[:-_LONGEST])

    def _shares(self, occasion: Occasion) -> Floats:
        """Of each period."""
        starts = self._almanac.anchors.get(occasion.anchor, np.zeros(0, int)) + occasion.offset
        days = (starts[:, None] + np.arange(occasion.days) - self._first).ravel()
        periods = days[(days >= 0) & (days < self._days)] // self._step
        return np.bincount(periods, minlength=self._days // self._step) / self._step

    @cached_property
    def _candidates(self) -> tuple[list[tuple[str, int]], Ints]:
        """Anchors with offsets, and by year their places in `_totals`. The first holds nothing."""
        anchors, moving = self._almanac.anchors, self._almanac.moving
        names = [(name, by) for name in anchors for by in (_OFFSETS if name in moving else (0,))]
        starts = np.full((max(map(len, anchors.values())), len(names)), -(10**6))
        for column, (name, offset) in zip(starts.T, names, strict=True):
            column[: len(anchors[name])] = anchors[name] + offset
        starts += _LONGEST + 1 - self._first
        starts = np.sort(starts * ((starts > 0) & (starts <= self._days + _LONGEST)), axis=0)
        return names, starts[starts.any(axis=1)]


stretch = lru_cache(maxsize=64)(Stretch)


def term_of(occasion: Occasion) -> Term:
    detail = f"{occasion.days} days from {occasion.offset}"
    return Term("calendar", occasion.anchor, detail, _OCCASION)


def miss_keys(end: int, length: int) -> list[str]:
    return [f"miss at {period}" for period in range(end + 1 - length, end + 1)]


@lru_cache(maxsize=64)
def shared_occasions(
    prior: Prior, calendar: Calendar, end: int, country: str | None
) -> dict[Occasion, Belief]:
    """Those in the panel's mean misses, where the noise of its series has cancelled."""
    beliefs = [*map(prior.about, miss_keys(end, length := calendar.frequency.spans.memory))]
    misses = np.array([belief.mean if belief.siblings else np.nan for belief in beliefs])
    if np.isnan(misses).all():
        return {}
    sizes = stretch(calendar, end + 1 - length, length, country).occasions(misses)
    siblings = max(belief.siblings for belief in beliefs)
    return {
        occasion: Belief(size, (tuning.OCCASION_SCATTER * size) ** 2, siblings)
        for occasion, size in sizes.items()
    }


def _odds_of_recurring(scores: Floats) -> Floats:
    """In logs, of a like size each year against chance. Years run last, and are 0 where unseen."""
    is_seen, freedom = scores != 0, tuning.OCCASION_FREEDOM
    years = is_seen.sum(axis=-1, keepdims=True)
    mean = scores.sum(axis=-1, keepdims=True) / np.maximum(years, 1)
    variance = 1 + (tuning.OCCASION_VARIATION * mean) ** 2
    ratios = (freedom + scores**2) / (freedom + (scores - mean) ** 2 / variance)
    odds = ((freedom + 1) * np.log(ratios) - np.log(variance)) / 2
    return np.asarray(odds.sum(axis=-1, where=is_seen & (years > 1)))
