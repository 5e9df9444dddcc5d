"""Windows of history, on one scale and without their seasons; and their levels and trends.

Arrays run by time, then window. A trait has a row for each of its variants.
"""

import numpy as np

from combocast.core.arrays import Floats, Ints
from combocast.core.frequency import FREQUENCIES, Frequency
from combocast.models.panel.combonet.averages import TINY, averages, changes, lines, ratio
from combocast.models.panel.combonet.seasons import CUSHION, Season

Traits = dict[str, Floats]
FURTHEST = 300.0  # units: so that every input is bounded

# Half-lives, in periods.
_LEVEL_LIVES = (0.3, 1.0, 2.0, 4.0, 8.0, 16.0, 48.0, 400.0)
_LINE_LIVES = (1.5, 3.0, 6.0, 14.0, 60.0)
_DRIFT_LIVES = (1.0, 4.0, 16.0, 400.0)
_GROWTH_LIVES = (3.0, 8.0, 40.0)
_RECENT = 16  # periods that are shown one by one. Earlier ones are averaged between these ages:
_AGES = np.array([16, 19, 23, 28, 35, 44, 56, 72, 96, 130, 180, 260, 380, 600, 1000, 2000])


class Window:
    """Turned over if it is mostly below zero, and scaled to about 1."""

    def __init__(self, history: Floats, frequency: Frequency) -> None:
        """`history` has NaN where it is unobserved, but not in its last row."""
        self.frequency = frequency
        self.memory = float(max(frequency.season, 4 if frequency.months else 14))
        self.seen = (~np.isnan(history)).astype(history.dtype)
        self.length = self.seen.sum(axis=0)
        values = np.fmax(history, 0) + np.fmin(history, 0)  # NaN becomes 0
        peak = np.abs(values).max(axis=0)
        values /= np.where(peak > 0, peak, 1)  # first, so that no sum overflows
        # With such a half-life, whole numbers never cancel and leave the sign in doubt.
        self.sign = np.copysign(1, averages(values, self.seen, np.pi * self.memory)[0])
        size = np.maximum(averages(np.abs(values), self.seen, self.memory)[0], 1e-4)
        self.scale, self.values = peak * size, values * (self.sign / size)
        self.is_positive = (self.values.min(axis=0) >= 0).astype(history.dtype)
        self.varies = np.abs((self.values - self.values[-1]) * self.seen).max(axis=0) > 0

        self.adjusted, self.weights = self.values, self.seen
        self.seasons: list[Season] = []
        for period in frequency.network_seasons:
            season = Season(self.adjusted, self.weights, self.is_positive, period)
            self.adjusted, self.weights = season.adjusted, season.weights
            self.seasons.append(season)

    def naive_forecasts(self, steps: Ints) -> list[Floats]:
        """With no season taken out: the last value, two means and the last cycle."""
        season = self.frequency.season
        means = averages(self.values, self.seen, 2.0, 12.0)
        cycle = np.where(self.seen[-season:] > 0, self.values[-season:], means[1])
        return [self.values[-1], *means, np.take_along_axis(cycle, (steps - 1) % season, 0)]

    def traits(self) -> Traits:
        moves, paired = changes(self.values, self.seen, 1)
        span = len(self.seen) - self.seen.argmax(axis=0)
        is_named = np.array([name == self.frequency.name for name in FREQUENCIES])
        pauses = [(self.values != 0)[::-1], (moves * paired != 0)[::-1]]
        return {
            "frequency": np.outer(is_named, np.ones_like(span)),
            "is_positive": self.is_positive[None],
            "history_length": np.log([self.length, span]) / 2,
            "zero_share": averages(self.values == 0, self.seen, 1.0, 4.0, 16.0, 100.0),
            "repeat_share": averages(moves == 0, paired, 4.0, 32.0),
            "negative_share": averages(self.values < 0, self.seen, 32.0),
            "pause": np.log1p([pause.argmax(axis=0) for pause in pauses]),
        }


class Level:
    """A window's level and trend, over short spans and long ones, as distances from `now`."""

    def __init__(self, window: Window) -> None:
        self._window, weights = window, window.weights
        (self.now,) = averages(window.adjusted, weights, 2.0)
        self._values = window.adjusted - self.now
        self._size = np.maximum(self.now, CUSHION)
        self._logs = np.log(np.maximum(window.adjusted, CUSHION) / self._size) * window.is_positive
        self._moves, self._paired = changes(self._values, weights, 1)
        self.unit = self._usual_move()

        self._levels = averages(self._values, weights, *_LEVEL_LIVES)
        self._ends, self._slopes = lines(self._values, weights, *_LINE_LIVES)
        self._drifts = averages(self._moves, self._paired, *_DRIFT_LIVES)
        self._log_ends, self._growths = lines(self._logs, weights, *_GROWTH_LIVES)
        recent = self._values[-27:] * np.minimum(2 * weights[-27:], 1)
        self._medians = np.array([np.sort(recent[-n:], axis=0)[n // 2] for n in (3, 5, 11, 27)])

    def alternatives(self, steps: Floats) -> Traits:
        """By variant, step and window."""
        compounded = _travel(self._growths, _GROWTH_LIVES, steps) + self._log_ends[:, None]
        return {
            "level": self._levels[:, None],
            "median": self._medians[:, None],
            "line": self._ends[:, None],
            "slope": _travel(self._slopes, _LINE_LIVES, steps),
            "drift": _travel(self._drifts, _DRIFT_LIVES, steps),
            "compound_growth": self._size * np.expm1(np.minimum(compounded, 2)),
        }

    def traits(self) -> Traits:
        window, weights = self._window, self._window.weights
        ages = np.digitize(np.arange(len(weights))[::-1], _AGES)
        spans = (ages == np.arange(1, len(_AGES))[:, None]).astype(weights.dtype)
        filled, lately = spans @ weights, self._values[-40:] * weights[-40:]
        distances = {
            "recent_values": self._values[-_RECENT:] * window.seen[-_RECENT:],
            "raw_values": (window.values[-13:] - self.now) * window.seen[-13:],
            "earlier_values": ratio(spans @ (self._values * weights), filled),
            "moves": 2 * self._moves[-12:] * self._paired[-12:],
            "levels": np.vstack([self._levels, self._medians, self._ends]),
            "slopes": 4 * np.vstack([self._slopes, self._drifts]),
            "range": np.array([lately.max(axis=0), lately.min(axis=0), self.now]),
        }
        return {
            **{
                name: np.arcsinh(np.clip(rows / self.unit, -FURTHEST, FURTHEST))
                for name, rows in distances.items()
            },
            "recent_weights": weights[-_RECENT:],
            "earlier_weights": filled / np.maximum(spans.sum(axis=1, keepdims=True), 1),
            "growth": np.arcsinh(self._growths * 5 * min(window.frequency.per_year, 52)),
            "noise": np.log(self.unit[None]) / 2,
            "roughness": self._roughness(),
        }

    def _usual_move(self) -> Floats:
        """At today's size. A short history's season may hide its noise, so its range counts too."""
        window, life = self._window, 3 * self._window.memory
        (move,) = averages(np.abs(self._moves), self._paired, life)
        (share,) = averages(np.abs(np.diff(self._logs, axis=0)), self._paired, life)
        move = np.where(window.is_positive, np.clip(share * self._size, move / 5, 2 * move), move)
        (swing,) = averages(np.abs(window.values - self.now), window.seen, life / 2)
        least = swing / np.minimum(2 + 4 * self._paired.sum(axis=0), 50)
        return np.asarray(np.maximum(move, least + 100 * TINY))

    def _roughness(self) -> Floats:
        """How changes grow with their span tells noise from a wandering level, and from a trend."""
        weights, life = self._window.weights, 8 * self._window.memory
        sizes = []
        for values, scale in ((self._values, 1), (self._logs, self._size)):
            for lag in (1, 2, 4, 12):
                moves, paired = changes(values, weights, lag)
                moves -= averages(moves, paired, life)
                sizes.append(scale * averages(np.abs(moves), paired, 3.0 * lag, life))
        bends, paired = changes(self._moves, self._paired, 1)
        moves = np.abs(self._moves - self._drifts[-1])
        sizes += [
            averages(np.abs(bends), paired, 6.0, life),
            averages(moves**2, self._paired, life) ** 0.5,
            averages(moves**0.5, self._paired, life) ** 2,
            averages(np.abs(self._values - self._levels[-2]), weights, life),
        ]
        skew = ratio(*(averages(one, paired, life) for one in (bends * np.abs(bends), bends**2)))
        return np.vstack([np.log(np.vstack(sizes) / self.unit + 0.01), 3 * skew])


def _travel(slopes: Floats, half_lives: tuple[float, ...], steps: Floats) -> Floats:
    """How far each slope leads. That of a short span soon dies away."""
    lives = np.array(half_lives, slopes.dtype)[:, None, None]
    return np.asarray(slopes[:, None] * steps / (1 + steps / (10 * lives)))
