"""What is known besides a series' own values: its keys, the date, holidays and regressors."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats, Ints
from combocast.core.calendar import Calendar, date_parts, periods_of
from combocast.core.candidate import Recipe
from combocast.core.series import Regressor, Series
from combocast.core.task import Task
from combocast.models.features.calendar import public_holidays
from combocast.models.panel.combonet.averages import averages, changes
from combocast.models.panel.trees.features import Baseline, Columns
from combocast.models.panel.trees.samples import Samples, StackedSeries

_NOTHING = np.empty(0)
_TINY = 1e-9


def date_columns(periods: Ints, calendar: Calendar, fiscal_year_start: int) -> Columns:
    parts = date_parts(calendar, periods.ravel(), fiscal_year_start)
    if "fiscal_month" in parts:  # it stands for the quarter too
        del parts["fiscal_quarter"]
    return [(name, part.reshape(periods.shape).astype(float)) for name, part in parts.items()]


@dataclass(frozen=True, eq=False)
class Driver:
    """Something that may move the target, stacked as far as it is known in advance."""

    name: str
    track: Floats

    def columns(self, stacked: StackedSeries, samples: Samples, baseline: Baseline) -> Columns:
        """How unusual its value will be, and what that has meant for this series."""
        window, past = baseline.window, stacked.cut(self.track, samples)
        values, seen = np.where(is_seen := np.isfinite(past), past, 0), 1.0 * is_seen
        (usual,) = averages(values, seen, stacked.frequency.panel_recent)
        spread = np.sqrt(averages((values - usual) ** 2, seen, np.inf)[0]) + _TINY * np.abs(usual)
        spread[spread == 0] = 1
        surprise = (self.track[samples.targets] - usual) / spread
        slope = _shrunk_slope(*changes(values / spread, seen * window.seen, 1), window.adjusted)
        effect = baseline.in_units(surprise * slope * window.sign * window.scale)
        return [(self.name, surprise), (f"{self.name} effect", effect)]


@dataclass(frozen=True)
class Drivers:
    """Which there are. That is settled when the trees are grown, for every later origin."""

    regressors: list[tuple[str, str | None, bool]]  # each name, with a label, and if it is known
    country: str | None  # whose holidays count

    @classmethod
    def chosen(cls, series: list[Series], task: Task, recipe: Recipe) -> Self:
        """Those that are known in advance, and any others that the recipe names."""
        known = [name for one in series for name, held in one.regressors.items() if held.known]
        regressors = []
        for name in sorted({*known, *recipe.regressors}):
            held = _held(series, name)
            labels = _commonest_labels(series, held) or [None]
            kinds = sorted({regressor.known for regressor in held}, reverse=True)
            regressors += [(name, label, is_known) for label in labels for is_known in kinds]
        return cls(regressors, task.holiday_country if recipe.holidays else None)

    def of(self, stacked: StackedSeries) -> list[Driver]:
        holidays = [_holidays(stacked, self.country)] if self.country else []
        return [*(_regressor(stacked, *one) for one in self.regressors), *holidays]


def _regressor(stacked: StackedSeries, name: str, label: str | None, is_known: bool) -> Driver:
    """Where its future is unknown, a regressor counts from a whole horizon earlier."""
    delay = np.full(0 if is_known else stacked.horizon, np.nan)
    track = stacked.stack(
        np.append(delay, _as_numbers(regressor, label)) if regressor.known == is_known else _NOTHING
        for regressor in _held(stacked.series, name)
    )
    title = name if label is None else f"{name}={label}"
    return Driver(title if is_known else f"{title}_lag{stacked.horizon}", track)


def _held(series: list[Series], name: str) -> list[Regressor]:
    return [history.regressors.get(name, Regressor(_NOTHING, known=False)) for history in series]


def _commonest_labels(series: list[Series], held: list[Regressor]) -> list[str | None]:
    """Ties go to the first seen, so that the labels' text decides nothing."""
    counts: Counter[str] = Counter()
    for history, regressor in zip(series, held, strict=True):
        if regressor.labels:
            codes = regressor.values[: len(history.values)]
            counts.update(regressor.labels[int(code)] for code in codes[~np.isnan(codes)])
    return [label for label, _ in counts.most_common(tuning.MOST_PANEL_CATEGORIES)]


def _as_numbers(regressor: Regressor, label: str | None) -> Floats:
    if label is None:
        return np.full_like(regressor.values, np.nan) if regressor.labels else regressor.values
    code = regressor.labels.index(label) if label in regressor.labels else -1
    return np.where(np.isnan(regressor.values), np.nan, regressor.values == code)


def _holidays(stacked: StackedSeries, country: str) -> Driver:
    calendar, first = stacked.series[0].calendar, min(history.start for history in stacked.series)
    years = calendar.dates([first, stacked.last_period]).astype("datetime64[Y]").astype(int) + 1970
    days = [public_holidays(country, year)[0] for year in range(years[0], years[1] + 2)]
    places = periods_of(np.concatenate(days), calendar.frequency) - first
    places = np.add.outer(places, np.arange(calendar.frequency.per_day)).ravel()
    counts = np.bincount(places[places >= 0], minlength=stacked.last_period - first + 1).astype(
        float
    )
    return Driver("holiday", stacked.stack(counts[one.start - first :] for one in stacked.series))


def _shrunk_slope(moves: Floats, paired: Floats, effect: Floats) -> Floats:
    """From changes, which a shared trend cannot fake. Zero unless it stands out from noise."""
    x, y = moves * paired, np.diff(effect, axis=0) * paired
    xx, xy, yy = _products(x, x) + _TINY, _products(x, y), _products(y, y) + _TINY
    evidence = paired.sum(axis=0) * xy**2 / (xx * yy)
    slope: Floats = xy / xx * np.maximum(1 - 2 / (evidence + _TINY), 0)
    return slope


def _products(x: Floats, y: Floats) -> Floats:
    """Summed over time."""
    sums: Floats = np.einsum("tw,tw->w", x, y)
    return sums
