"""Forecast with the weights that ship with combocast."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Self

import numpy as np

from combocast.core.arrays import Flags, Floats
from combocast.core.candidate import Fact, Form, Recipe
from combocast.core.frequency import Frequency
from combocast.core.series import Combo, Series
from combocast.core.task import Task
from combocast.models.panel.combonet.features import Features
from combocast.models.panel.combonet.network import LEVELS, MEDIAN, Array, forward
from combocast.models.patterns.exact import continued_all
from combocast.models.protocols import Prediction, parameters

WEIGHTS = files(__package__) / "weights.npz"
_CACHED_VALUES, _CACHED_STEPS = 60_000, 4_000  # worked on together: few enough for a CPU's cache


@cache
def weights() -> dict[str, Array]:
    with WEIGHTS.open("rb") as file, np.load(file, allow_pickle=False) as stored:
        return {name: stored[name].astype(np.float32) for name in stored}


@cache
def edition() -> str:
    """A digest that names the weights."""
    return sha256(WEIGHTS.read_bytes()).hexdigest()[:12]


def form() -> Form:
    """Of any fit that rests on the network, so that an update notices new weights."""
    return {"weights": edition()}


@dataclass(frozen=True, eq=False)
class Outlook:
    """By step and window, in the history's own units."""

    quantiles: Floats  # with a first axis for the network's `LEVELS`
    mean: Floats

    @classmethod
    def of(cls, features: Features, precision: type = np.float32) -> Self:
        inputs: list[Array] = [array.astype(precision, order="C") for array in features.inputs()]
        quantiles, mean = (output.T for output in forward(np, weights(), inputs))
        quantiles = quantiles[MEDIAN] + (quantiles - quantiles[MEDIAN]) * features.widening
        # Those of a window that was turned over come back in reverse.
        return cls(np.sort(features.amounts(quantiles), axis=0), features.amounts(mean))

    @classmethod
    def after(cls, histories: Sequence[Series], horizon: int, precision: type = np.float32) -> Self:
        """They share a frequency, and each has some value."""
        size = windows_at_once(histories[0].frequency, horizon)
        blocks = (histories[first : first + size] for first in range(0, len(histories), size))
        parts = [cls.of(_features(block, horizon), precision) for block in blocks]
        return cls(
            np.dstack([part.quantiles for part in parts]), np.hstack([part.mean for part in parts])
        )

    def quantile(self, level: float) -> Floats:
        return np.asarray(self.quantiles[LEVELS.index(level)])

    @property
    def spread(self) -> Floats:
        """The usual size of a miss, from the widths of the 80% and the 95% intervals."""
        inner, outer = (self.quantiles[-1 - at] - self.quantiles[at] for at in (1, 0))
        return np.asarray(inner / 7 + outer / 12)

    def point(self, is_sparse: Flags) -> Floats:
        """The median would forecast a slow mover as zero, so a sparse series gets the mean."""
        return np.where(is_sparse, self.mean, self.quantiles[MEDIAN])

    def predictions(self, histories: Sequence[Series], season: int) -> Iterator[Prediction]:
        """One for each window. A history that follows an exact pattern simply goes on."""
        points = self.point(np.array([series.is_sparse for series in histories]))
        usual, named = parameters("Combonet"), Fact("parameter", "weights", text=edition())
        exacts = continued_all([series.values for series in histories], season, len(points))
        for exact, point, spread in zip(exacts, points.T, self.spread.T.tolist(), strict=True):
            values, summary = (exact.values, exact.summary) if exact else (point, usual)
            yield Prediction(values, form(), (*summary, named), tuple(spread), bool(exact))


def windows_at_once(frequency: Frequency, steps: int) -> int:
    return max(min(_CACHED_VALUES // frequency.network.context, _CACHED_STEPS // steps), 1)


def forecast_panel(combos: Sequence[Combo], task: Task, recipe: Recipe) -> list[Prediction | None]:
    """None for a combo with no value."""
    known = [combo for combo in combos if len(combo.series.observed)]
    if not known:
        return [None] * len(combos)
    histories = [combo.series for combo in known]
    outlook = Outlook.after(histories, task.horizon)
    made = outlook.predictions(histories, histories[0].frequency.season)
    predictions = dict(zip(known, made, strict=True))
    return [predictions.get(combo) for combo in combos]


def _features(histories: Sequence[Series], horizon: int) -> Features:
    """A silence at the end is forecast across, so it adds to the steps."""
    frequency = histories[0].frequency
    windows = np.full((frequency.network.context, len(histories)), np.nan)
    silences = [series.silence for series in histories]
    for window, series, silence in zip(windows.T, histories, silences, strict=True):
        values = series.values[: len(series.values) - silence][-len(window) :]
        window[-len(values) :] = values
    return Features(windows, np.arange(1, horizon + 1)[:, None] + silences, frequency)
