"""What the network is shown of a window of history. Training and use share it.

A plain forecast is made first: a recent level, with its seasons. Many alternatives to it follow,
each as a distance from it in units of the window's noise. The network chooses how far to go
towards each.
"""

from typing import NamedTuple

import numpy as np

from combocast.core.arrays import Floats, Ints
from combocast.core.frequency import Frequency
from combocast.models.panel.combonet import seasons
from combocast.models.panel.combonet.window import FURTHEST, Level, Traits, Window

SEASONS = ("season", "second_season", "third_season")


class Inputs(NamedTuple):
    """The network's."""

    summary: Floats  # by window and feature
    details: Floats  # by window, step and feature
    alternatives: Floats  # by window, step and alternative
    floor: Floats  # by window and step: where zero lies, if the window is never below it


class Features:
    """Arrays run by step, then window, after any axis of variants."""

    def __init__(self, history: Floats, steps: Ints, frequency: Frequency) -> None:
        self.window = window = Window(history, frequency)
        level = Level(window)
        self._unit = level.unit
        self.plain = level.now + np.zeros(steps.shape, history.dtype)
        self._stretch = np.ones_like(self.plain)  # by which the seasons multiply the level
        self._details: list[Floats] = []
        self.traits = window.traits()
        self.alternatives: Traits = {}
        for place, name in enumerate(SEASONS):
            if place < len(window.seasons):
                self._add_season(name, window.seasons[place], level.now, steps)
            else:
                self._add_nothing(name)
        self.traits |= level.traits()

        self._ahead = np.minimum(steps, frequency.network.reach).astype(history.dtype)
        self.widening = np.sqrt(steps / self._ahead)  # beyond the steps that training reached
        for name, rows in level.alternatives(self._ahead).items():
            self.alternatives[name] = rows * self._stretch
        naive = window.naive_forecasts(steps)
        self.alternatives["naive"] = np.array([forecast - self.plain for forecast in naive])

    @property
    def unit(self) -> Floats:
        """What a distance of 1 is worth on the window's scale. For a constant, nothing."""
        return np.asarray(self._unit * self.window.varies)

    def inputs(self) -> Inputs:
        window, ahead, height = self.window, self._ahead, self.plain / self._unit
        distances = np.vstack([*self.alternatives.values()]) / self._unit
        distances = np.clip(distances, -FURTHEST, FURTHEST)
        about_step = [
            np.log(ahead) / 2,
            1 / ahead,
            np.sqrt(ahead / window.frequency.network.reach),
            np.log1p(ahead / window.length),
            np.arcsinh(height) / 2,
            np.log(np.maximum(self._stretch, 0.02)),
        ]
        details = np.vstack([*self._details, about_step, np.arcsinh(distances)])
        summary = np.vstack([*self.traits.values()], dtype=ahead.dtype)
        floor = np.where(window.is_positive, -height, -1e9)
        return Inputs(summary.T, details.T, distances.T, floor.T)

    def amounts(self, distances: Floats) -> Floats:
        """In the history's own units."""
        window = self.window
        floor = np.where(window.is_positive, 0, -np.inf)
        values = np.maximum(self.plain + self.unit * distances, floor) * window.sign
        with np.errstate(over="ignore"):
            return np.asarray(np.nan_to_num(values * window.scale) + 0.0)

    def _add_season(self, name: str, season: seasons.Season, level: Floats, steps: Ints) -> None:
        swing, others, traits = season.ahead(steps)
        size = season.size_at(self.plain)
        least = season.size_at(level) / 4  # so that a period that seems shut can be opened
        self.alternatives[name] = np.vstack([[swing * size], others * np.maximum(size, least)])
        self._details.append(np.vstack([traits, [np.arcsinh(2 * swing)]]))
        self.traits[f"{name}_strength"] = season.traits
        self.plain = self.plain + swing * size
        self._stretch *= 1 + self.window.is_positive * swing

    def _add_nothing(self, name: str) -> None:
        """Every frequency gives the network as many inputs."""
        shape, dtype = self.plain.shape, self.plain.dtype
        self.alternatives[name] = np.zeros((1 + seasons.ALTERNATIVES, *shape), dtype)
        self._details.append(np.zeros((1 + seasons.PHASE_TRAITS, *shape), dtype))
        self.traits[f"{name}_strength"] = np.zeros((seasons.TRAITS, shape[1]), dtype)
