"""A young series borrows the season of the older ones that it resembles."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats, Ints, mean_of
from combocast.core.frequency import Frequency
from combocast.core.rows import centred, dots, moving_sums
from combocast.core.series import Series
from combocast.core.siblings import Labels, Season
from combocast.effects.effect import Effect, without

BORROWED = "borrowed season"

_FLOOR = 0.02  # of the level, so that an empty period has a log
_MOST_CYCLES = 4  # the last ones, that a pattern rests on


@dataclass(frozen=True)
class Cycle:
    length: float  # in periods
    block: int = 1  # periods that are taken together, so that a shorter cycle does not show

    @property
    def size(self) -> int:
        return round(self.length / self.block)

    def share(self, age: int) -> float:
        """Of a borrowed season, for a series that is so many periods old."""
        return float(np.interp(age / self.length, tuning.BORROWING_AGES, (1, 0)))

    def last_lender(self, began: int) -> float:
        """One that began later knows too little more than the borrower does."""
        return began - self.length / 2

    def places(self, periods: Floats | Ints) -> Floats:
        """In a pattern. A year's weeks fall between them."""
        return np.asarray(periods * (self.size / self.length) % self.size)

    def read(self, patterns: Floats, places: Floats) -> Floats:
        before, part = places.astype(int), places % 1
        after = (before + 1) % self.size
        return np.asarray(patterns[..., before] * (1 - part) + patterns[..., after] * part)

    def blocks(self, values: Floats, end: int) -> tuple[Floats, Floats]:
        """The means of the last whole blocks, and their places."""
        count = min(len(values) // self.block, _MOST_CYCLES * self.size)
        blocks = values[len(values) - count * self.block :].reshape(count, self.block)
        middles = end - self.block * np.arange(count, dtype=np.float64)[::-1] - (self.block - 1) / 2
        return np.where(np.isnan(blocks).all(axis=1), np.nan, mean_of(blocks)), self.places(middles)


def cycles_of(frequency: Frequency) -> list[Cycle]:
    """The week, if a period is shorter, and then the year."""
    if frequency.days <= 1:
        return [Cycle(frequency.season), Cycle(frequency.per_year, frequency.season)]
    return [Cycle(frequency.per_year)] if frequency.season > 1 else []


def may_borrow(starts: Collection[int], origin: int, frequency: Frequency) -> bool:
    """Whether any series that began in these periods may be served by the seasons at `origin`."""
    oldest = min(starts, default=origin)
    return any(
        oldest <= min(cycle.last_lender(began), origin - cycle.length)
        for cycle in cycles_of(frequency)
        for began in starts
        if cycle.share(origin + 1 - began)
    )


def seasons_of(history: Series, rest: Floats) -> Iterator[Season]:
    """What it can lend. `rest` is its values without their effects."""
    if (began := _began(history)) is None:
        return
    for cycle in cycles_of(history.frequency):
        # A weekday that is shut is part of the week's pattern, but not of the year's.
        own = np.where((history.values == 0) & (cycle.block == 1), 0, rest)
        values, places = cycle.blocks(own[began - history.start :], history.end)
        ratios = values / _level(values, cycle.size)
        ratios, places = ratios[~np.isnan(ratios)], places[~np.isnan(ratios)]
        shares = cycle.read(np.eye(cycle.size), places)
        counts = shares.sum(axis=1)
        met = np.flatnonzero(counts > 0.2)
        if len(ratios) <= cycle.size or len(met) <= 0.75 * cycle.size or ratios.sum() <= 0:
            continue
        means = np.zeros(cycle.size)
        for _ in range(3):  # each round undoes more of the blur between places
            change = (shares @ (ratios - means @ shares))[met] / counts[met]
            means += np.interp(range(cycle.size), met, change, period=cycle.size)
        means = means.clip(ratios.min(), ratios.max())
        misses = _logs(ratios) - _logs(means @ shares)
        noise = float(misses @ misses) / (len(misses) - len(met))
        persistence = float(np.clip(misses[1:] @ misses[:-1] / (misses @ misses + 1e-12), 0, 0.9))
        pattern, cycles = _logs(means).round(4), len(ratios) / cycle.size
        yield Season(history.labels, began, cycle.length, pattern, noise, persistence, cycles)


def borrowed_seasons(history: Series, lent: tuple[Season, ...], steps: int) -> list[Effect]:
    if not lent or (began := _began(history)) is None:
        return []
    effects: list[Effect] = []
    for cycle in cycles_of(history.frequency):
        if not (share := cycle.share(history.end + 1 - began)):
            continue
        values = without(effects, history).values
        own, places = cycle.blocks(values[began - history.start :], history.end)
        pattern = _lenders(lent, cycle).pattern(history.labels, began, own, places)
        if pattern is not None and np.ptp(pattern) > tuning.LEAST_SEASON:
            periods = history.start + np.arange(len(values) + steps)
            factors = np.exp(share * pattern) / np.exp(share * pattern).mean()
            factor = cycle.read(factors, cycle.places(periods))
            # Nothing sold where next to nothing sells says nothing about the level.
            factor[: len(values)] *= (values != 0) | (factor[: len(values)] > 5 * _FLOOR)
            effects.append(Effect(BORROWED, "calendar", factor))
    return effects


class _Lenders:
    """Each is one guess at a young series' season. No season at all is another."""

    def __init__(self, seasons: list[Season], cycle: Cycle) -> None:
        self._cycle = cycle
        self._patterns = centred(np.array([x.pattern for x in seasons]).reshape(-1, cycle.size))
        self._began = np.array([season.began for season in seasons])
        self._noises = np.array([season.noise for season in seasons])
        self._waves = np.fft.rfft(self._patterns, norm="ortho")
        self._errors = np.array([_errors_by_wave(season) for season in seasons])
        columns = zip(*(season.labels for season in seasons), strict=True)
        self._labels = [np.array(column, object) for column in columns]
        self._ties = [self._tie(column) for column in self._labels]

    def pattern(self, labels: Labels, began: int, values: Floats, places: Floats) -> Floats | None:
        """The lenders' mean, by how alike their labels are and how well they fit so far."""
        weights = (self._began <= self._cycle.last_lender(began)).astype(float)
        if not weights.any():
            return None
        for label, column, tie in zip(labels, self._labels, self._ties, strict=False):
            if label and (alike := column == label).any():
                weights *= 1 - tie + tie * alike / alike.mean()
        weights /= weights.sum()
        seen = ~np.isnan(values)
        if seen.sum() < 2 or values[seen].sum() <= 0:
            return self._agreed(weights)
        logs, places = _logs(values[seen]), places[seen]
        own, noise = _swings(logs), float(weights @ self._noises)
        growth = _swings(np.flatnonzero(seen) * tuning.YOUNG_GROWTH / self._cycle.size)
        # Neighbouring periods miss alike, so a long overlap is less evidence than it seems.
        points = (len(own) - 1) / (1 + (len(own) - 1) / tuning.MOST_SEASON_POINTS)
        usual = tuning.LEAST_SEASON_NOISE**2 + min(noise, float(own @ own))

        def odds(patterns: Floats, before: Floats) -> Floats:
            misses = own - _swings(self._cycle.read(patterns, places))
            squares = dots(misses, misses) - (misses @ growth) ** 2 / (growth @ growth + usual)
            squares = 2 * usual + squares * points / (len(own) - 1)
            after = before * (squares.min() / squares) ** (1 + points / 2)
            return np.asarray(after / after.sum())

        pattern = self._agreed(odds(self._patterns, weights))
        strengths, chances = np.array(tuning.SEASON_STRENGTHS).T
        chances[strengths == 0] *= _odds_of_another_kind(logs, noise)
        return pattern * float(strengths @ odds(np.outer(strengths, pattern), chances))

    def _agreed(self, weights: Floats) -> Floats:
        """Each wave of their mean is kept as far as it stands out from their noise."""
        mean = weights @ self._waves
        doubt = weights**2 @ np.maximum(np.abs(self._waves - mean) ** 2, self._errors)
        doubt += tuning.SHARED_NOISE * weights @ self._errors
        kept = np.maximum(1 - doubt / (np.abs(mean) ** 2 + 1e-12), 0)
        return np.fft.irfft(mean * kept, self._cycle.size, norm="ortho")

    def _tie(self, labels: np.ndarray) -> float:
        """The share of the difference between two series' seasons that a common label removes."""
        squares = dots(self._patterns, self._patterns)
        distances = squares + squares[:, None] - 2 * self._patterns @ self._patterns.T
        pairs = ~np.eye(len(labels), dtype=bool)
        alike = distances[pairs & (labels == labels[:, None]) & labels.astype(bool)]
        if not len(alike) or not distances[pairs].any():
            return 0.5
        return float(np.clip(1 - alike.mean() / distances[pairs].mean(), 0, 0.99))


@lru_cache(maxsize=4)
def _lenders(lent: tuple[Season, ...], cycle: Cycle) -> _Lenders:
    seasons = [season for season in lent if season.cycle == cycle.length]
    return _Lenders(sorted(seasons, key=lambda season: season.pattern.tolist()), cycle)


def _odds_of_another_kind(logs: Floats, noise: float) -> float:
    """A series that is far calmer than its lenders, as a fixed fee is, hardly has their season."""
    bends = np.diff(logs, 2)
    own = float(bends @ bends) / (6 * max(len(bends), 1)) + 1e-7
    return float(max(noise / own / tuning.CALMER_THAN_LENDERS, 1) ** (min(len(bends), 4) / 2))


def _errors_by_wave(season: Season) -> Floats:
    """Misses that last, such as a stock-out's, pass for slow waves."""
    turns = np.exp(2j * np.pi * np.fft.rfftfreq(len(season.pattern)))
    colour = (1 - season.persistence**2) / np.abs(1 - season.persistence * turns) ** 2
    return np.asarray(colour * season.noise / season.cycles)


def _began(history: Series) -> int | None:
    """The period of its first sale. Only amounts that keep their sign have factors."""
    sold = np.flatnonzero(history.values > 0)
    return (
        history.start + int(sold[0])
        if len(sold) and history.is_flow and not history.swings
        else None
    )


def _level(values: Floats, size: int) -> Floats:
    """The mean over a whole cycle, carried to either end by the growth from cycle to cycle."""
    time, seen = np.arange(len(values)), ~np.isnan(values)
    paired = seen[size:] & seen[:-size]
    later, earlier = values[size:][paired].sum(), values[:-size][paired].sum()
    if min(later, earlier) <= 0:
        return np.full(len(values), np.nan)
    trend = np.clip(later / earlier, 0.5, 2) ** (time / size)
    filled = np.interp(time, time[seen], (values / trend)[seen])
    means = moving_sums(filled, np.full(size, 1 / size))
    level = trend * np.interp(time, np.arange(len(means)) + (size - 1) / 2, means)
    return np.where(level > 0, level, np.nan)


def _logs(values: Floats) -> Floats:
    return np.asarray(np.log(np.maximum(values / values.mean(), _FLOOR)))


def _swings(logs: Floats) -> Floats:
    """Without the level, and without most of any drift in it, as a new series often grows."""
    swings = centred(logs)
    swings[..., 1:] -= tuning.SEASON_DRIFT * swings[..., :-1]
    swings[..., 0] *= np.sqrt(1 - tuning.SEASON_DRIFT**2)
    return swings
