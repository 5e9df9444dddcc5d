"""Simulated series, as the network's inputs and the answers that it should give."""

from typing import NamedTuple

import numpy as np

from combocast.core.arrays import Ints
from combocast.core.frequency import FREQUENCIES, Frequency
from combocast.models.panel.combonet.features import Features
from combocast.models.panel.combonet.network import Array
from training.simulator import simulate
from training.simulator.behaviours import by
from training.simulator.draws import Paths, Values

STEPS = 16  # of each series' future, that it is asked about
_SERIES = by(256, 1024, 1024, 3328, 1536, 1024)  # in a lot of 8,192
_USUAL_HORIZONS = by(168, 42, 16, 18, 8, 6)
_CACHED = 120_000  # values that are worked on together


class Examples(NamedTuple):
    """By series. Amounts are distances from the plain forecast, as the network's are."""

    summary: Array
    details: Array
    alternatives: Array
    floor: Array
    actual: Array  # by step, and NaN where unobserved


def lot(rng: np.random.Generator, paths: Paths) -> Examples:
    """Of all the frequencies."""
    parts = []
    for name, frequency in FREQUENCIES.items():
        values = simulate(rng, paths, frequency, int(_SERIES[name]))
        for block in np.array_split(values, 1 + len(values) * frequency.network.context // _CACHED):
            parts.append(examples(block, _steps(rng, frequency, len(block)), frequency))
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def examples(values: Values, steps: Ints, frequency: Frequency) -> Examples:
    history, future = np.split(values, [frequency.network.context], axis=1)
    features = Features(np.ascontiguousarray(history.T), steps.T, frequency)
    window, unit = features.window, np.where(features.unit > 0, features.unit, np.nan)
    actual = np.take_along_axis(future, steps - 1, axis=1).T * window.sign
    actual = (actual / np.where(window.varies, window.scale, 1) - features.plain) / unit
    return Examples(*features.inputs(), actual.T)


def _steps(rng: np.random.Generator, frequency: Frequency, count: int) -> Ints:
    """Mostly within the horizons that people use."""
    is_far = rng.random((count, STEPS)) < 0.2
    furthest = np.where(is_far, frequency.network.reach, _USUAL_HORIZONS[frequency.name])
    return np.asarray(1 + furthest * rng.random((count, STEPS)) ** 1.25, np.int64)
