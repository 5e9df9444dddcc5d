"""What is known besides a series' own values: its keys, the date, holidays and regressors."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats, Ints
from combocast.core.calendar import Calendar, date_parts, periods_of
from combocast.core.candidate import Recipe
from combocast.core.series import Regressor, Series
from combocast.core.task import Task
from combocast.models.features.calendar import public_holidays
from combocast.models.panel.trees.baseline import Baseline
from combocast.models.panel.trees.cohort import Samples, StackedSeries
from combocast.models.panel.trees.features import Features
from combocast.models.panel.trees.smoothing import TINY, average

_NOTHING = np.empty(0)


def date_features(periods: Ints, calendar: Calendar, fiscal_year_start: int) -> Features:
    parts = date_parts(calendar, periods, fiscal_year_start)
    if "fiscal_month" in parts:  # it stands for the quarter too
        del parts["fiscal_quarter"]
    return {name: part.astype(float) for name, part in parts.items()}


@dataclass(frozen=True, eq=False)
class Driver:
    """Something that may move the target, stacked as far as it is known in advance."""

    name: str
    track: Floats

    def features(self, stacked: StackedSeries, samples: Samples, baseline: Baseline) -> Features:
        """How unusual its value will be, and what that has meant for this series."""
        past, at = stacked.cut(self.track, samples), samples.windows
        usual = average(past, baseline.windows.shape.recent)
        spread = np.sqrt(average((past - usual) ** 2)) + TINY * np.abs(usual)
        spread[spread == 0] = 1
        surprise = (self.track[samples.targets] - usual[at]) / spread[at]
        slope = _shrunk_slope(past / spread, baseline.windows.adjusted)
        return {self.name: surprise, f"{self.name} effect": surprise * slope[at] / baseline.unit}


def drivers(stacked: StackedSeries, task: Task, recipe: Recipe) -> Iterator[Driver]:
    """Those that are known in advance, and any others that the recipe names."""
    known = [name for one in stacked.series for name, held in one.regressors.items() if held.known]
    for name in sorted({*known, *recipe.regressors}):
        yield from _regressor_drivers(stacked, name)
    if recipe.holidays and task.holiday_country:
        yield _holidays(stacked, task.holiday_country)


def _regressor_drivers(stacked: StackedSeries, name: str) -> Iterator[Driver]:
    """Where its future is unknown, a regressor counts from a whole horizon earlier."""
    held = [one.regressors.get(name, Regressor(_NOTHING, known=False)) for one in stacked.series]
    delay = np.full(stacked.horizon, np.nan)
    for label in _commonest_labels(stacked.series, held) or [None]:
        title = name if label is None else f"{name}={label}"
        columns = [(one.known, _as_numbers(one, label)) for one in held]
        if any(one.known for one in held):
            yield Driver(title, stacked.stack(x if known else _NOTHING for known, x in columns))
        if not all(one.known for one in held):
            lagged = (_NOTHING if known else np.append(delay, x) for known, x in columns)
            yield Driver(f"{title}_lag{stacked.horizon}", stacked.stack(lagged))


def _commonest_labels(series: list[Series], held: list[Regressor]) -> list[str | None]:
    """Ties go to the first seen, so that the labels' text decides nothing."""
    counts: Counter[str] = Counter()
    for one, regressor in zip(series, held, strict=True):
        if regressor.labels:
            codes = regressor.values[: len(one.values)]
            counts.update(regressor.labels[int(code)] for code in codes[~np.isnan(codes)])
    return [label for label, _ in counts.most_common(tuning.MOST_PANEL_CATEGORIES)]


def _as_numbers(regressor: Regressor, label: str | None) -> Floats:
    if label is None:
        return np.full_like(regressor.values, np.nan) if regressor.labels else regressor.values
    code = regressor.labels.index(label) if label in regressor.labels else -1
    return np.where(np.isnan(regressor.values), np.nan, regressor.values == code)


def _holidays(stacked: StackedSeries, country: str) -> Driver:
    calendar, first = stacked.series[0].calendar, min(one.start for one in stacked.series)
    years = calendar.dates([first, stacked.last_period]).astype("datetime64[Y]").astype(int) + 1970
    days = [public_holidays(country, year)[0] for year in range(years[0], years[1] + 2)]
    places = periods_of(np.concatenate(days), calendar.frequency) - first
    places = np.add.outer(places, np.arange(calendar.frequency.per_day)).ravel()
    counts = np.bincount(places[places >= 0], minlength=stacked.last_period - first + 1).astype(
        float
    )
    return Driver("holiday", stacked.stack(counts[one.start - first :] for one in stacked.series))


def _shrunk_slope(cause: Floats, effect: Floats) -> Floats:
    """From changes, which a shared trend cannot fake. Zero unless it stands out from noise."""
    x, y = np.diff(cause, axis=0), np.diff(effect, axis=0)
    paired = ~np.isnan(x + y)
    x, y = np.where(paired, x, 0), np.where(paired, y, 0)
    xx, xy, yy = _products(x, x) + TINY, _products(x, y), _products(y, y) + TINY
    evidence = paired.sum(axis=0) * xy**2 / (xx * yy)
    slope: Floats = xy / xx * np.maximum(1 - 2 / (evidence + TINY), 0)
    return slope


def _products(x: Floats, y: Floats) -> Floats:
    """Summed over time."""
    sums: Floats = np.einsum("tw,tw->w", x, y)
    return sums
