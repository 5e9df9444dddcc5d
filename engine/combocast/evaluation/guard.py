"""Bounds that no model's forecast may pass."""

import numpy as np

from combocast.core.arrays import Floats
from combocast.core.series import Series
from combocast.core.task import Task

_RANGES_OF_ROOM = 3


def rein_in(forecast: Floats, history: Series, task: Task) -> Floats:
    """Keep within a few ranges of the history, with room for its trend to go on twice as fast."""
    observed = history.observed
    low, high = observed.min(), observed.max()
    steps = history.silence + np.arange(1, len(forecast) + 1)
    room = (high - low) * np.maximum(_RANGES_OF_ROOM, 2 * steps / max(len(observed) - 1, 1))
    bounded: Floats = np.clip(forecast, low - room, high + room)
    return bounded if task.negative_forecast else np.maximum(bounded, 0.0)
