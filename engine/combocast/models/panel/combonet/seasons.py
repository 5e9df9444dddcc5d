"""What repeats in each window at one period, measured in several ways for the network to weigh."""

from functools import cached_property

import numpy as np

from combocast.core.arrays import Floats, Ints
from combocast.models.panel.combonet.averages import (
    TINY,
    averages,
    centred_sums,
    changes,
    fading,
    padded,
    ratio,
)

ALTERNATIVES, PHASE_TRAITS, TRAITS = 11, 4, 10  # how many of each a season gives
CUSHION = 0.02  # the least size, in a window that is scaled to about 1


class Season:
    """A swing is a share of the trend where `grows` is 1, and an amount where it is 0.

    Profiles run by phase, then window. Phase 0 is the next period's.
    """

    def __init__(self, values: Floats, weights: Floats, grows: Floats, period: int) -> None:
        self.period, self._grows = period, grows
        trend = _trend(values, weights, grows, period)
        sizes = self.size_at(trend)
        self._departures, self._sizes = self._by_cycle(values - trend), self._by_cycle(sizes)
        self._weights = self._by_cycle(weights)
        self._zeros = self._by_cycle((np.abs(values) < TINY).astype(values.dtype))
        self._swings = self._departures / np.maximum(self._sizes, CUSHION)
        self._kernels = fading(len(self._weights), (1.0, 2.0, 4.0, 16.0), values.dtype)
        self._counts = self._fade(self._weights)
        self._profiles = ratio(
            self._fade(self._departures * self._weights), self._fade(self._sizes * self._weights)
        )
        self._recurrence = _recurrence(values, weights, period)
        self.profile = self._shrunk(self._profiles[2])

        swings = np.tile(self.profile, (len(self._weights), 1))[-len(values) :]
        stretch = 1 + grows * swings
        self.adjusted = trend + (values - trend - swings * sizes) / np.maximum(stretch, 0.25)
        self.weights = weights * np.clip(2 * stretch, 0.02, 1)  # a shut day says little

    def size_at(self, trend: Floats) -> Floats:
        return self._grows * np.maximum(trend, CUSHION) + (1 - self._grows)

    def ahead(self, steps: Ints) -> tuple[Floats, Floats, Floats]:
        """By step and window: the swing, how far others would differ from it, and its traits."""
        latest = padded(self._weights, 2)[-3:] * (padded(self._swings, 2)[-3:] - self.profile)
        middle = latest.sum(axis=0) - latest.max(axis=0) - latest.min(axis=0)
        left = self._profiles - self.profile
        near, broad = _around(left[1], 3), _around(left[1], 2 * (self.period // 14) + 5)
        others = [
            left[0],
            left[2],
            left[3],
            *latest,
            middle,
            self._robust - self.profile,
            near,
            broad,
            broad[-1] + 0 * broad,
        ]
        traits = [
            np.log1p(self._counts[3]),
            np.minimum(self._counts[0], 1),
            ratio(self._fade(self._zeros * self._weights)[2], self._counts[2]),
            np.log((self._scatter + TINY) / (self._scatter.mean(axis=0) + TINY) + 0.05) / 2,
        ]
        phases = (steps - 1) % self.period * steps.shape[1] + np.arange(steps.shape[1])
        table = np.array([self.profile, *others, *traits])
        found = table.reshape(len(table), -1).take(phases, axis=1)
        return found[0], found[1 : 1 + ALTERNATIVES], found[1 + ALTERNATIVES :]

    @property
    def traits(self) -> Floats:
        """How large the swings are, and how well one cycle foretells another."""
        swings, weights = (one.reshape(-1, one.shape[2]) for one in (self._swings, self._weights))
        moves, paired = changes(swings, weights, 1)
        noise = self._scatter.mean(axis=0) + 1e-5 * self._profiles[2].var(axis=0) + TINY**2
        return np.array(
            [
                np.log(noise) / 8,
                np.arcsinh(np.sqrt(self._profiles[2].var(axis=0) / noise)),
                np.arcsinh(np.sqrt(self.profile.var(axis=0) / noise)),
                np.arcsinh(
                    np.sqrt(np.square(np.diff(self._profiles[2], axis=0)).mean(axis=0) / noise)
                ),
                np.log1p(self._repeats),
                2 * self._recurrence,
                _correlation(swings, weights, self.period),
                _correlation(moves, paired, self.period),
                _correlation(moves, paired, 2 * self.period),
                _correlation(moves, paired, 3 * self.period),
            ]
        )

    def _by_cycle(self, values: Floats) -> Floats:
        return padded(values, -len(values) % self.period).reshape(-1, self.period, values.shape[1])

    def _fade(self, cycles: Floats) -> Floats:
        """Sums over the cycles, with a profile for each half-life."""
        return np.tensordot(self._kernels, cycles, 1)

    @cached_property
    def _repeats(self) -> Floats:
        return np.asarray(np.maximum(self._weights.sum(axis=0) - 1, 0).mean(axis=0))

    @cached_property
    def _scatter(self) -> Floats:
        """By phase, the mean squared departure of a swing from the usual one."""
        squares = np.square(self._swings - self._profiles[2]) * self._weights
        return ratio(self._fade(squares)[2], self._counts[2])

    @property
    def _robust(self) -> Floats:
        """A profile in which an odd cycle counts for little, as it does in a median."""
        profile, slack = self._profiles[2], np.sqrt(self._scatter) / 8 + TINY
        for _ in range(2):
            weights = self._weights / (np.abs(self._swings - profile) + slack)
            profile = ratio(self._fade(weights * self._swings)[2], self._fade(weights)[2])
        return np.asarray(profile)

    def _shrunk(self, profile: Floats) -> Floats:
        """Each harmonic counts as far as it stands out from noise, and none until it recurs."""
        noise = self._scatter.mean(axis=0) / np.maximum(np.minimum(self._repeats, 10), 0.1)
        harmonics = np.fft.rfft(profile, axis=0)
        harmonics[0] = 0
        power = np.square(np.abs(harmonics)) / self.period
        nearby = (3 * power + centred_sums(np.pad(power, ((2, 2), (0, 0)), "edge"), 5)) / 8
        # In two cycles, a step or a spike fits a trend and a season. Only its return tells.
        belief = np.clip(self._repeats - 1 + 2 * np.maximum(self._recurrence, 0), 0, 1)
        gain = np.clip(1 - ratio(1.5 * noise, nearby), 0, 1) * belief
        shrunk = np.fft.irfft(harmonics * gain, self.period, axis=0).astype(profile.dtype)
        return np.maximum(shrunk, -1 - 1e3 * (1 - self._grows))


def _trend(values: Floats, weights: Floats, grows: Floats, period: int) -> Floats:
    """A centred mean over one cycle. What is missing, at the ends too, is borrowed from the
    cycles on either side, so that the season does not leak into it."""
    (rise,) = averages(*changes(values, weights, period), period)
    margin = period + period // 2
    values, weights = padded(values, margin, margin), padded(weights, margin, margin)
    own, earlier, later = slice(period, -period), slice(-2 * period), slice(2 * period, None)
    floor = 1e3 * (grows - 1)
    loans = weights[earlier] * np.maximum(values[earlier] + rise, floor)
    loans += weights[later] * np.maximum(values[later] - rise, floor)
    lenders = weights[earlier] + weights[later]
    lack = (1 - weights[own]) / np.maximum(lenders, 1)
    sums = centred_sums(values[own] * weights[own] + lack * loans, period)
    return ratio(sums, centred_sums(weights[own] + lack * lenders, period))


def _recurrence(values: Floats, weights: Floats, period: int) -> Floats:
    """The share of the history's movement that was seen again a cycle before or after."""
    moves, paired = changes(values, weights, max(period // 12, 1))
    moves = (moves - averages(moves, paired, np.inf)) * paired
    return ratio(2 * (moves[period:] * moves[:-period]).sum(axis=0), np.square(moves).sum(axis=0))


def _around(profile: Floats, width: int) -> Floats:
    """The mean of the phases about each."""
    phases = np.arange(-(width // 2), len(profile) + width // 2) % len(profile)
    return centred_sums(profile[phases], width) / width


def _correlation(values: Floats, weights: Floats, lag: int) -> Floats:
    later, earlier = values[lag:], values[:-lag]
    kernel = fading(len(later), (8.0 * lag,), values.dtype)[0]
    paired = weights[lag:] * weights[:-lag]
    return ratio(
        kernel @ (2 * later * earlier * paired),
        kernel @ ((later**2 + earlier**2) * paired) + TINY**2,
    )
