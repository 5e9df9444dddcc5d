"""Random numbers and random paths, with a row for each simulated series."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.signal import lfilter

from combocast.core.arrays import Flags, Ints
from combocast.core.frequency import Frequency

Values = NDArray[Any]  # in single precision, for speed
Number = float | Values

_HALF_LIVES = 2 ** np.arange(-2, 16, 0.5)


class Paths:
    """Long random paths that all series cut their own from, ten times quicker than drawing them."""

    def __init__(self, rng: np.random.Generator, length: int = 200_000) -> None:
        self.normal = rng.standard_normal(length, np.float32)
        self.heavy = (rng.standard_t(4, length) / 2**0.5).astype(np.float32)
        self.uniform = rng.random(length, np.float32)
        wandering = [self._wandering(rng, life) for life in _HALF_LIVES]
        self.wandering = np.concatenate(wandering)
        self.gliding = np.concatenate(list(map(_gliding, wandering, _HALF_LIVES)))

    def _wandering(self, rng: np.random.Generator, half_life: float) -> Values:
        kept = 0.5 ** (1 / half_life)
        shocks = rng.standard_t(7, len(self.normal)) * (5 / 7 * (1 - kept**2)) ** 0.5
        shocks[0] = rng.normal()
        return np.asarray(lfilter([1], [1, -kept], shocks), np.float32)


def _gliding(wandering: Values, half_life: float) -> Values:
    kept = 0.5 ** (1 / half_life)
    smooth = lfilter([1 - kept], [1, -kept], wandering) * (1 + kept) / (1 + kept**2) ** 0.5
    return np.asarray(smooth, np.float32)


@dataclass(frozen=True, eq=False)
class Draws:
    """For some series of one frequency. A number is a column, and a path has a value per period."""

    rng: np.random.Generator
    paths: Paths
    frequency: Frequency
    start: Values  # the first period of its history
    wildness: Values  # about 1: a restless series is so in every way
    noise: Values  # in logs
    is_tidy: Flags  # it has a shape that a person sees at a glance, and hardly wanders from it

    def __len__(self) -> int:
        return len(self.start)

    def only(self, rows: Ints) -> Self:
        columns = (self.start, self.wildness, self.noise, self.is_tidy)
        return type(self)(self.rng, self.paths, self.frequency, *(one[rows] for one in columns))

    @property
    def now(self) -> int:
        """The first period of the future."""
        return self.frequency.network.context

    @property
    def year(self) -> float:
        return self.frequency.per_year

    @property
    def is_new(self) -> Flags:
        """It has yet to show a season twice, so what it did once is seldom taken for one."""
        return np.asarray(self.now - self.start <= 2 * self.frequency.season)

    @cached_property
    def time(self) -> Values:
        return np.arange(self.now + self.frequency.network.reach, dtype=np.float32)

    @property
    def age(self) -> Values:
        """In years."""
        return np.maximum(self.time - self.start, 0) / np.float32(self.year)

    def uniform(self, low: Number = 0, high: Number = 1, count: int = 1) -> Values:
        return np.asarray(
            low + (high - low) * self.rng.random((len(self), count), np.float32), np.float32
        )

    def between(self, low: Number, high: Number) -> Values:
        """Evenly in logs."""
        return np.exp(self.uniform(np.log(low), np.log(high)))

    def normal(self, count: int = 1) -> Values:
        return self.rng.standard_normal((len(self), count), np.float32)

    def about(self, usual: Number, scatter: Number = 0.7) -> Values:
        """Log-normal."""
        return np.asarray(usual * np.exp(scatter * self.normal()), np.float32)

    def heavy(self) -> Values:
        """Of variance 1, with long tails."""
        return self.rng.choice(self.paths.heavy, (len(self), 1))

    def chance(self, chance: Number) -> Flags:
        return self.uniform() < chance

    def moment(self) -> Values:
        """A period of the history or the future. Those near the present decide the forecast."""
        near = self.now + self.normal() * min(2 * self.year + 2, self.frequency.network.reach / 2)
        return np.where(self.chance(0.4), near, self.uniform(self.start, len(self.time)))

    def white(self) -> Values:
        return self._cut(self.paths.normal)

    def shocks(self) -> Values:
        """White noise with long tails."""
        return self._cut(self.paths.heavy)

    def events(self, chance: Number) -> Flags:
        return self._cut(self.paths.uniform) < chance

    def wander(self, half_life: Number) -> Values:
        """Of variance 1. It forgets half of where it was in so many periods."""
        return self._cut(self.paths.wandering, half_life)

    def glide(self, half_life: Number) -> Values:
        """As `wander`, but smooth: it keeps its direction for a while."""
        return self._cut(self.paths.gliding, half_life)

    def pattern(self, profile: Values, period: float) -> Values:
        """Each row of `profile` over and over, stretched to the period."""
        slots = profile.shape[1]
        phases = (np.arange(len(self.time)) + self.rng.integers(1000)) / period * slots
        return profile.take((phases + 1e-6).astype(int) % slots, axis=1)

    def _cut(self, paths: Values, half_life: Number = _HALF_LIVES[0]) -> Values:
        """`paths` are end to end, one for each half-life."""
        length = len(self.paths.normal)
        nearest = np.digitize(np.ravel(half_life), _HALF_LIVES[1:] / 2**0.25)
        firsts = nearest * length + self.rng.integers(length - len(self.time), size=len(self))
        return np.asarray(sliding_window_view(paths, len(self.time))[firsts])
