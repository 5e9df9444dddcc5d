"""Other future effects on the same baseline. No model is fitted again."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from combocast.core.arrays import Floats
from combocast.core.event import Event
from combocast.core.outcome import Outcome
from combocast.core.series import Keys, Regressor, Series
from combocast.core.signs import bounds_of
from combocast.core.task import Task
from combocast.effects.drivers import with_a_future
from combocast.effects.effect import Explanation
from combocast.effects.explaining import explain

Doubt = Literal["far", "no_effect"]

_FAR = 0.5  # of the range that a driver has had, or for one that hardly moves:
_LEAST_FAR = 0.1  # of its size
_DUST = 1e-12


@dataclass(frozen=True)
class DriverChange:
    keys: Keys  # None for all of a key's values
    regressor: str
    steps: range  # of the horizon, from 0
    value: float | str | None = None  # a category's is its label
    percent: float | None = None


class WhatIf:
    """For one series. `published` is its forecast as reconciled, and before any override."""

    def __init__(self, series: Series, outcome: Outcome, published: Floats, task: Task) -> None:
        self._series, self._outcome, self._published, self._task = series, outcome, published, task
        self._bases: dict[frozenset[str], tuple[Series, Explanation]] = {}

    def changes(
        self, drivers: Sequence[DriverChange], events: Sequence[Event]
    ) -> tuple[dict[str, Floats], list[tuple[str, Doubt]]]:
        """What each component gains, and the doubts about each driver."""
        series, was = self._base({one.regressor for one in drivers})
        regressors = dict(series.regressors)
        for one in drivers:
            regressors[one.regressor] = _changed(regressors[one.regressor], one, len(series.values))
        told = (*series.events, *(one for one in events if one not in series.events))
        now = explain(replace(series, regressors=regressors, events=told), self._task)
        baseline = self._baseline(was)
        before, after = was.components(baseline), now.components(baseline)
        none = np.zeros(len(baseline))
        gains = {name: after.get(name, none) - before.get(name, none) for name in before | after}
        named = {one.regressor: regressors[one.regressor] for one in drivers}
        return self._bounded(gains, now), list(_doubts(named, now, len(series.values)))

    def _base(self, changed: Collection[str]) -> tuple[Series, Explanation]:
        """A driver that had no future gets its recent mean, so that there is one to change."""
        series = self._series
        unknown = frozenset(name for name in changed if not series.regressors[name].known)
        if unknown not in self._bases:
            length, steps = len(series.values), self._task.horizon
            given = {
                name: with_a_future(series.regressors[name], length, steps) for name in unknown
            }
            series = replace(series, regressors=series.regressors | given)
            self._bases[unknown] = series, explain(series, self._task)
        return self._bases[unknown]

    def _baseline(self, was: Explanation) -> Floats:
        """With what reconciliation added, so that a percentage is one of the published figure."""
        assert self._outcome.forecast is not None
        own = self._outcome.forecast - sum(self._outcome.components.values())
        factors = was.factors(len(own))
        gap = self._published - was.put_back(own)
        return own + np.divide(gap, factors, out=np.zeros(len(own)), where=factors > 0)

    def _bounded(self, gains: dict[str, Floats], now: Explanation) -> dict[str, Floats]:
        published = self._published
        total = sum(gains.values(), np.zeros(len(published)))
        floor, ceiling = bounds_of(self._series.side(self._task.negative_forecast))
        wanted = np.clip(total, floor - published, ceiling - published)
        scale = np.divide(wanted, total, out=np.ones(len(total)), where=total != 0)
        dust = _DUST * np.abs(now.history.observed).max()
        return {
            name: np.where(np.abs(gain) > dust, gain * scale, 0.0) for name, gain in gains.items()
        }


def _changed(regressor: Regressor, change: DriverChange, length: int) -> Regressor:
    values, labels = regressor.values.copy(), regressor.labels
    ahead = slice(length + change.steps.start, length + change.steps.stop)
    if isinstance(change.value, str):
        labels = tuple(dict.fromkeys([*labels, change.value]))
        values[ahead] = labels.index(change.value)
    elif change.percent is None:
        values[ahead] = change.value
    else:
        values[ahead] *= 1 + change.percent / 100
    return Regressor(values, True, labels)


def _doubts(
    changed: dict[str, Regressor], now: Explanation, length: int
) -> Iterator[tuple[str, Doubt]]:
    for name, regressor in changed.items():
        past, future = regressor.values[:length], regressor.values[length:]
        if name in now.left_out:
            yield name, "no_effect"
        if np.isnan(past).all():
            continue
        low, high = np.nanmin(past), np.nanmax(past)
        reach = 0 if regressor.labels else max(_FAR * (high - low), _LEAST_FAR * abs(high))
        if ((future < low - reach) | (future > high + reach)).any():
            yield name, "far"
