"""Fit one model to a cohort's past, and forecast every member."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.typing import NDArray

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.candidate import Recipe
from combocast.core.frequency import Frequency
from combocast.core.series import Combo
from combocast.core.task import Task
from combocast.models.panel.trees.baseline import Baseline, Shape, Windows
from combocast.models.panel.trees.boosting import BUDGETS, Loss, grow, importances
from combocast.models.panel.trees.cohort import Cohort, Samples, StackedSeries
from combocast.models.panel.trees.drivers import date_features, drivers
from combocast.models.panel.trees.features import history_features
from combocast.models.patterns.gaps import carry_forward
from combocast.models.protocols import Prediction

_BLOCK = 250_000  # values, in the windows that are worked on together: few enough for a CPU's cache


def forecast_panel(
    combos: Sequence[Combo], origin: int, task: Task, recipe: Recipe
) -> list[Prediction | None]:
    """The horizon after `origin`. None for a combo, or a cohort, with too little to go on."""
    cohort = Cohort.known_at(combos, origin)
    forecasts = (
        _forecast(cohort, origin, task, recipe) if len(cohort) >= tuning.FEWEST_PANEL_SERIES else {}
    )
    return [forecasts.get(position) for position in range(len(combos))]


def _forecast(cohort: Cohort, origin: int, task: Task, recipe: Recipe) -> dict[int, Prediction]:
    panel, budget = _Panel(cohort, origin, task, recipe), BUDGETS[task.effort]
    stacked = panel.stacked
    past = stacked.past(budget.rows, np.random.default_rng(task.seed))
    if len(past.steps) < tuning.FEWEST_PANEL_ROWS:
        return {}
    inputs, loss = panel.lessons(past)
    horizons = np.isfinite(stacked.observed).sum() / task.horizon
    booster = grow(inputs, cohort.keys.shape[1], loss, budget, horizons, task.seed)

    forecasts = []
    for future in panel.examples(stacked.future()):
        corrections = np.asarray(booster.predict(future.inputs, num_threads=1))
        forecasts.append(future.baseline.corrected(corrections))
    rows = np.concatenate(forecasts).reshape(len(cohort), -1)
    summary = importances(booster, future.names)
    return {
        int(position): Prediction(row, summary=summary)
        for position, row in zip(cohort.positions, rows, strict=True)
        if np.isfinite(row).all()
    }


@dataclass(frozen=True, eq=False)
class _Examples:
    samples: Samples
    baseline: Baseline
    names: list[str]
    inputs: NDArray[np.float32]


class _Panel:
    def __init__(self, cohort: Cohort, origin: int, task: Task, recipe: Recipe) -> None:
        self._cohort, self._task, self._recipe = cohort, task, recipe
        self._calendar = cohort.series[0].calendar
        self._shape = _shape(self._calendar.frequency, recipe)
        self.stacked = StackedSeries(cohort.series, self._shape.width, origin, task.horizon)
        self._history = self.stacked.stack(self._prepared(one.values) for one in cohort.series)
        self._drivers = list(drivers(self.stacked, task, recipe))

    def lessons(self, past: Samples) -> tuple[NDArray[np.float32], Loss]:
        inputs, losses = [], []
        for known in self.examples(past):
            actual = self.stacked.observed[known.samples.targets]
            years_ahead = known.samples.steps / self._calendar.frequency.per_year
            inputs.append(known.inputs)
            losses.append(Loss.of(known.baseline, actual, years_ahead))
        return np.vstack(inputs), Loss.joined(losses)

    def examples(self, samples: Samples) -> Iterator[_Examples]:
        return map(self._block, samples.in_blocks(ceil(_BLOCK / self._shape.width)))

    def _block(self, samples: Samples) -> _Examples:
        stacked = self.stacked
        baseline = Baseline(Windows(stacked.cut(self._history, samples), self._shape), samples)
        keys = self._cohort.keys[samples.members[samples.windows]].T
        dates = date_features(
            stacked.periods(samples), self._calendar, self._task.fiscal_year_start
        )
        columns = [(f"key column {number}", key) for number, key in enumerate(keys, start=1)]
        columns += (history_features(baseline, self._recipe) | dates).items()
        for driver in self._drivers:
            columns += driver.features(stacked, samples, baseline).items()
        inputs = np.array([np.clip(one, -1e9, 1e9) for _, one in columns], dtype=np.float32).T
        return _Examples(samples, baseline, [name for name, _ in columns], inputs)

    def _prepared(self, values: Floats) -> Floats:
        """Windows end on observed values, so no gap is filled from beyond a window's end."""
        seen = np.flatnonzero(~np.isnan(values))
        if self._recipe.missing == "interpolate":
            values = np.interp(np.arange(len(values)), seen, values[seen])
        values = np.nan_to_num(carry_forward(values) if self._recipe.missing == "carry" else values)
        if self._recipe.clean_outliers:
            from combocast.models.patterns.anomalies import decompose  # scipy is slow to import

            return decompose(values, self._shape.season).cleaned
        return values


def _shape(frequency: Frequency, recipe: Recipe) -> Shape:
    """A window holds at least three whole seasons."""
    season = (recipe.seasonal_periods or frequency.seasons)[0]
    width = season * max(ceil(frequency.panel_window / season), 3)
    return Shape(width=width, season=season, recent=frequency.panel_recent)
