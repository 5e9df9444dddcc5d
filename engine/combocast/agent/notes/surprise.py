"""Whether something has happened to a series, so that its forecast is worth a review."""

from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.series import Series
from combocast.evaluation.grids import count, divided

_SPANS_COMPARED = 4  # that a comparison with the year before needs, to know what is usual


class Surprise(NamedTuple):
    amount: float = 0.0  # a period, which is about the most that a review could gain
    times: float = 0.0  # what is ordinary for the series, so above 1 something has happened


def surprise_in(series: Series, forecast: Floats) -> Surprise:
    """The last periods and the forecast each differ from the year before, and from each other.

    A young series is compared with its last cycle. What people have stated is no surprise.
    """
    frequency = series.frequency
    span, lag = frequency.spans.patience, frequency.year_lag
    values = series.undisturbed.values[-frequency.spans.memory :]
    if len(values) < lag + _SPANS_COMPARED * span:
        cycle = frequency.season if frequency.season < lag else 1
        lag = cycle * ceil(span / cycle)
    if len(values) <= lag + span:
        return Surprise()
    whole = np.append(values, forecast[:lag])
    differences, steps = whole[lag:] - whole[:-lag], len(forecast[:lag])
    periods = series.end + steps - np.arange(len(differences))[::-1]
    for event in series.events:
        is_stated = event.shape(periods) != event.shape(periods - lag)
        differences[is_stated | event.disturbs(periods)] = np.nan
    changes = means(sliding_window_view(differences[:-steps], span))
    earlier = np.abs(changes[:-1][~np.isnan(changes[:-1])])
    if not len(earlier):
        return Surprise()
    lately, ahead = changes[-1], means(differences[-steps:])
    amount = np.nan_to_num(np.abs([lately, ahead, ahead - lately])).max()
    level = np.nan_to_num(means(np.abs(values[-max(lag, span) :])))
    ordinary = tuning.SURPRISE * np.median(earlier) + tuning.ORDINARY_CHANGE * level
    # Single precision, so that the last digits of a forecast do not show.
    times = amount / max(ordinary, tuning.DUST * amount) if amount else 0
    return Surprise(float(np.float32(amount)), float(np.float32(times)))


def means_of(width: int, values: Floats) -> Floats:
    """Of so many periods at a time. The last may have fewer."""
    return means(np.append(values, np.full(-len(values) % width, np.nan)).reshape(-1, width))


def means(values: Floats) -> Floats:
    """Along the last axis, and NaN where there is no value."""
    return divided(np.nansum(values, axis=-1), count(values, -1))
