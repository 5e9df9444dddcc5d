"""A ratio of two sums, and how far luck may have moved it.

Forecasts of one date share its surprises, whatever their series and origins, so only each date's
sums count. Dates that one origin forecast share its mistakes too. How much they do is not known:
every share is tried, and weighed by how well it explains the sums.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax, stdtr, stdtrit

from combocast.core.arrays import Floats

CONFIDENCE = 0.95
FEWEST = 4  # origins, and dates

# Shares of a date's variance, each as likely beforehand. With more high ones, ranges held 99%.
_CARRIED = np.array([0, 0, 0, 0.15, 0.35, 0.6, 0.9])[:, None]
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Estimate:
    value: float  # NaN if it is a share of nothing
    margin: float  # infinite if there is too little to go by

    @property
    def is_bounded(self) -> bool:
        return bool(np.isfinite(self.margin))

    @property
    def low(self) -> float:
        return self.value - self.margin

    @property
    def high(self) -> float:
        return self.value + self.margin

    def side(self, of: float = 0.0) -> int:
        """1 if it is surely above, -1 if surely below, and otherwise 0."""
        return int(self.low > of + _ROUNDING) - int(self.high < of - _ROUNDING)


@dataclass(frozen=True)
class Sample:
    """The dates that have forecasts. Long records come in blocks of dates."""

    dates: Floats
    points: Floats  # at each
    reach: float  # the longest lag, in the same unit
    origins: int

    def ratio(self, above: Floats, below: Floats) -> Estimate:
        """From the sums at each date."""
        if not below.sum():
            return Estimate(np.nan, np.inf)
        value = float(above.sum() / below.sum())
        if min(self.origins, len(self.dates)) < FEWEST:
            return Estimate(value, np.inf)
        residuals = (above - value * below) / self.points / below.sum()
        return Estimate(value, self._margin(residuals) if np.ptp(residuals) else 0.0)

    def _margin(self, residuals: Floats) -> float:
        """Of their sum over the points: a mixture of t, by each share's restricted likelihood."""
        apart = np.abs(self.dates[:, None] - self.dates)
        overlaps, axes = np.linalg.eigh(np.maximum(1 - apart / (self.reach + 1), 0))
        variances = 1 - _CARRIED + _CARRIED * overlaps
        ones, values, weights = axes.sum(0), residuals @ axes, self.points @ axes
        precision = (ones**2 / variances).sum(1)
        means = (ones * values / variances).sum(1) / precision
        freedom = len(residuals) - 1
        noise = ((values - means[:, None] * ones) ** 2 / variances).sum(1) / freedom
        chances = softmax(
            -(np.log(variances).sum(1) + np.log(precision) + freedom * np.log(noise)) / 2
        )
        scales = np.sqrt(noise * (weights**2 * variances).sum(1))
        level = (1 + CONFIDENCE) / 2
        margins = stdtrit(freedom, level) * np.linspace(scales.min(), scales.max())
        return float(np.interp(level, stdtr(freedom, margins[:, None] / scales) @ chances, margins))
