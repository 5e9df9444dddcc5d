"""What a series would have done from some period on, going by the periods before it."""

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats, Ints
from combocast.core.frequency import Frequency
from combocast.core.rows import median_by_position

_FEWEST_TRIALS = 5


class Counterfactual:
    """The recent level times the usual season. Positions count from the start of `values`."""

    def __init__(self, values: Floats, start: int, frequency: Frequency) -> None:
        reach = tuning.COUNTERFACTUAL_CYCLES * max(frequency.season, frequency.spans.level)
        start = min(max(start, 0), len(values))
        self._first = max(start - reach, 0)
        past = values[self._first : start]
        seen = np.flatnonzero(~np.isnan(past))
        self._pattern = _pattern(past, seen, frequency)
        self._cycles = len(seen) / len(self._pattern)
        usual = self._pattern[seen % len(self._pattern)]
        self._amounts = np.append(0, np.cumsum(past[seen] * np.sign(usual)))
        self._shapes = np.append(0, np.cumsum(np.abs(usual)))
        self._width = max(min(frequency.spans.level, len(seen) // 2), min(len(seen), 1))

    def at(self, positions: Ints) -> tuple[Floats, float]:
        """The values, and the standard deviation of their sum as a share of it."""
        count = len(self._amounts) - 1
        level = np.nan_to_num(self._level(np.array([count - self._width]), self._width)[0])
        drift, noise = self._record(len(positions))
        usual = self._pattern[(positions - self._first) % len(self._pattern)]
        return usual * level * drift, noise

    def _level(self, starts: Ints, periods: int) -> Floats:
        shapes = self._shapes[starts + periods] - self._shapes[starts]
        amounts = self._amounts[starts + periods] - self._amounts[starts]
        return np.asarray(amounts / np.where(shapes > 0, shapes, np.nan))

    def _record(self, periods: int) -> tuple[float, float]:
        """The truth's usual ratio to the same guess at earlier times, and its scatter."""
        starts = np.arange(self._width, len(self._amounts) - periods)
        before = self._level(starts - self._width, self._width)
        ratios = self._level(starts, periods) / np.where(before == 0, np.nan, before)
        ratios = ratios[~np.isnan(ratios)]
        if len(ratios) < _FEWEST_TRIALS or self._cycles < 2:
            return 1.0, tuning.UNTESTED_COUNTERFACTUAL
        drift = float(np.clip(np.median(ratios), *tuning.DRIFT_RANGE))
        scatter = float(np.quantile(np.abs(ratios - drift), 0.8)) / 1.28
        # The pattern was fitted to those same periods, which flatters them.
        return drift, scatter * (self._cycles + 1) / (self._cycles - 1)


def _pattern(past: Floats, seen: Ints, frequency: Frequency) -> Floats:
    """One cycle, from the first position. Level and season are found in turn, to allow for gaps."""
    from scipy.ndimage import uniform_filter1d  # scipy is slow to import

    cycle = frequency.season
    if len(past) < cycle or len(seen) < cycle / 2:
        return np.ones(1)
    pattern = median_by_position(past, cycle)[:cycle]
    if np.count_nonzero(pattern) <= cycle / 2 and np.count_nonzero(past[seen]) > 0:
        sold = pattern[seen % cycle] != 0
        if np.abs(past[seen][sold]).sum() < 0.9 * np.abs(past[seen]).sum():  # sparse, not shut
            return np.ones(1)
    for _ in range(2 * (len(seen) >= 2 * cycle)):
        sizes = np.abs([past[seen], pattern[seen % cycle]])
        amounts, shapes = uniform_filter1d(sizes, frequency.spans.level)
        swings = np.full(len(past), np.nan)
        swings[seen] = past[seen] * shapes / np.where(amounts > 1e-9 * sizes.max(), amounts, np.nan)
        pattern = median_by_position(swings, cycle)[:cycle]
    is_unseen = np.bincount(seen % cycle, minlength=cycle) == 0
    return np.where(is_unseen, pattern[~is_unseen].mean(), pattern)


def weighed(stated: float, measured: float, noise: float) -> tuple[float, float]:
    """A size from what was said and what was seen, and the weight that is left to what was said.

    The more clearly the actuals contradict a statement, the less it was worth.
    """
    doubt = max((tuning.GUESS * stated) ** 2, (measured - stated) ** 2 - (2 * noise) ** 2)
    weight = noise**2 / (noise**2 + doubt) if noise else 0.0
    return weight * stated + (1 - weight) * measured, weight
