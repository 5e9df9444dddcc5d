"""Seasonal patterns, short and long."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from combocast.core.arrays import Floats

_CYCLES_REMEMBERED = 6
_CYCLE_DECAY = 0.8


def autocorrelations(y: Floats, lags: int) -> Floats:
    """At lags 0 to `lags`; zeros for a constant."""
    spectrum = np.fft.rfft(y - y.mean(), 2 * max(len(y), lags + 1))
    covariances = np.fft.irfft(np.abs(spectrum) ** 2)[: lags + 1]
    return covariances / covariances[0] if covariances[0] > 0 else covariances


def moving_trend(y: Floats, period: int) -> Floats:
    """The mean of the cycle around each point, continued to both ends along its slope."""
    weights = np.ones(period + 1 - period % 2)
    if period % 2 == 0:
        weights[[0, -1]] = 0.5
    middle = np.convolve(y, weights / period, "valid")
    span = min(period, len(middle) - 1)
    reach = np.arange(1, period // 2 + 1) / max(span, period / 2)
    head = middle[0] - (middle[span] - middle[0]) * reach[::-1]
    tail = middle[-1] + (middle[-1] - middle[-1 - span]) * reach
    return np.concatenate([head, middle, tail])


def by_position(y: Floats, period: int) -> Floats:
    """A row per cycle and a column per position in it, the last row padded with NaN."""
    return np.append(y, np.full(-len(y) % period, np.nan)).reshape(-1, period)


def seasonal_strength(y: Floats, period: int) -> float:
    """The share of detrended variance that repeats with `period`, less what chance explains."""
    if period < 2 or len(y) < period + max(period // 4, 4):
        return 0.0
    detrended = y - moving_trend(y, period)
    if detrended.std() <= 1e-9 * np.abs(y).max():
        return 0.0
    cycles = by_position(detrended, period)
    within = np.nansum((cycles - np.nanmean(cycles, axis=0)) ** 2) / (len(y) - period)
    return float(np.clip(1 - within / detrended.var(ddof=1), 0, 1))


@dataclass(frozen=True, eq=False)
class Season:
    """An effect for each period of the history and of the steps after it."""

    effects: Floats
    multiplicative: bool

    def remove(self, y: Floats) -> Floats:
        effects = self.effects[: len(y)]
        return y / (1 + effects) if self.multiplicative else y - effects

    def restore(self, forecast: Floats) -> Floats:
        effects = self.effects[-len(forecast) :]
        return forecast * (1 + effects) if self.multiplicative else forecast + effects


def shrunk_season(y: Floats, period: float, steps: int) -> Season:
    """The pattern of past cycles, kept only as far as it has been seen to repeat.

    Broad swings and single-period detail are judged apart: summer may repeat where one
    week's spike does not. So a little more than one cycle is enough, and less gives no effect.
    """
    whole = round(period)
    if len(y) < whole + max(whole // 8, 4):
        return Season(np.zeros(len(y) + steps), multiplicative=False)
    trend = moving_trend(y, whole)
    multiplicative = bool(y.min() > 0 and trend.min() > 0.2 * y.mean())
    detrended = y / trend - 1 if multiplicative else y - trend
    broad = gaussian_filter1d(detrended, period / 30)
    effects = _repeating(broad, period, steps) + _repeating(detrended - broad, period, steps)
    return Season(np.maximum(effects, -0.95) if multiplicative else effects, multiplicative)


def _repeating(band: Floats, period: float, steps: int) -> Floats:
    """The mean of the same position in nearby cycles, shrunk by its reliability."""
    reach = _CYCLES_REMEMBERED + int(steps / period)
    cycles = np.arange(-reach, reach + 1)[:, None]
    peers = np.arange(len(band) + steps) + np.round(cycles * period).astype(int)
    weights = ((peers >= 0) & (peers < len(band))) * _CYCLE_DECAY ** np.abs(cycles)
    weights /= weights.sum(axis=0)
    mean = (weights * band.take(peers, mode="clip")).sum(axis=0)
    count, agreement = 1 / (weights**2).sum(axis=0), _agreement(band, round(period))
    shrunk: Floats = mean * count * agreement / (1 + (count - 1) * agreement)  # Spearman-Brown
    return shrunk


def _agreement(band: Floats, lag: int) -> float:
    earlier, later = band[:-lag], band[lag:]
    energy = np.sqrt((earlier @ earlier) * (later @ later))
    return float(np.clip(earlier @ later / energy, 0, 1)) if energy > 0 else 0.0
