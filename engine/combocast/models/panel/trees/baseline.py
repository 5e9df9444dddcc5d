"""A quick statistical forecast from every window. The trees learn to correct it."""

from dataclasses import dataclass

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.models.panel.trees.cohort import Samples
from combocast.models.panel.trees.smoothing import ALPHAS, TINY, Seasons, average, line, smooth

_LEAST_UNIT = 1e-6


@dataclass(frozen=True)
class Shape:
    """Lengths, in periods."""

    width: int  # of a window
    season: int
    recent: int  # what counts as lately


class Windows:
    """Each is divided by its own recent size, so a series' unit and growth teach nothing."""

    def __init__(self, history: Floats, shape: Shape) -> None:
        self.shape = shape
        self.scale = average(np.abs(history), shape.recent)
        self.values = history / np.where(self.scale > 0, self.scale, 1)
        self.length = (~np.isnan(history)).sum(axis=0)
        self.seasons = Seasons.of(self.values, shape.season)
        self.adjusted = self.seasons.adjusted

        memory = 4 * shape.recent
        self.zeros = average(np.where(np.isnan(history), np.nan, history == 0), memory)
        self.is_sparse = self.zeros >= tuning.SPARSE_SHARE
        self.is_positive = np.nanmin(history, axis=0) >= 0
        self.drift = np.where(
            self.is_sparse, 0, tuning.BASELINE_DRIFT * line(self.adjusted, memory)[1]
        )
        self.levels, self.errors = smooth(self.adjusted, self.drift, memory)
        trust = self._trust()
        self.level, self.alpha = (trust * self.levels).sum(axis=0), ALPHAS @ trust
        spread = np.sqrt(average((self.adjusted - self.level) ** 2, memory))
        self.noise = np.where(self.is_sparse, spread, self.errors.min(axis=0)) + TINY

    def _trust(self) -> Floats:
        """A weight for each smoothed level, by how well it foresaw the window's values."""
        evidence = 0.3 * np.minimum(self.length, 6 * self.shape.recent)
        trust = (self.errors.min(axis=0) / self.errors) ** evidence
        trust[:, self.is_sparse] = (ALPHAS <= 0.1)[:, None]  # absolute error would chase the zeros
        weights: Floats = trust / trust.sum(axis=0)
        return weights

    @property
    def naive_error(self) -> Floats:
        """The scale of MASE."""
        season = self.shape.season
        error = average(np.abs(self.values[season:] - self.values[:-season]))
        return np.where((error > 0) & ~self.is_sparse, error, self.noise)


class Baseline:
    """By sample, on its window's scale: a forecast, and the unit of its likely error."""

    def __init__(self, windows: Windows, samples: Samples) -> None:
        self.windows, self.at, self.steps = windows, samples.windows, samples.steps
        at, steps = self.at, self.steps
        self.scale, self.level = windows.scale[at], windows.level[at]
        self.phase = (steps - 1) % windows.shape.season
        self.swing = windows.seasons.swings[self.phase, at]

        travel, is_positive = windows.drift[at] * steps, windows.is_positive[at]
        lowest = np.where(is_positive, tuning.LOWEST_TREND * self.level, -np.inf)
        self.trend = np.maximum(self.level + travel, lowest)
        self.size = np.where(is_positive, self.trend, 1)
        self.forecast = self.trend + self.swing * self.size

        wander = windows.noise[at] * np.sqrt(1 + (steps - 1) * windows.alpha[at] ** 2)
        stretch = np.where(is_positive, np.maximum(1 + self.swing, 0.2), 1)
        self.unit = (wander + np.abs(travel)) * stretch + _LEAST_UNIT

    def corrected(self, corrections: Floats) -> Floats:
        """In the series' own units, and not below zero where the window never was."""
        values: Floats = (self.forecast + self.unit * corrections) * self.scale
        return np.where(self.windows.is_positive[self.at], np.maximum(values, 0), values)
