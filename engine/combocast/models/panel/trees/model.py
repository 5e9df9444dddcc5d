"""Learn how the network misses on a cohort's past, and correct its forecast of every member."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.candidate import Recipe
from combocast.core.frequency import Frequency
from combocast.core.series import Combo
from combocast.core.task import Task
from combocast.models.panel.combonet.model import form, windows_at_once
from combocast.models.panel.trees.boosting import THOROUGH, USUAL, Loss, grow, importances
from combocast.models.panel.trees.drivers import Drivers, date_columns
from combocast.models.panel.trees.features import Baseline
from combocast.models.panel.trees.samples import Lineup, Samples, StackedSeries
from combocast.models.patterns.anomalies import decompose
from combocast.models.patterns.gaps import carry_forward, interpolate
from combocast.models.protocols import Prediction
from combocast.models.registry import NETWORK

if TYPE_CHECKING:
    from lightgbm import Booster

_CHANGE_WINDOWS = {"missing", "clean_outliers", "seasonal_periods"}  # of the recipe's options


def forecast_panel(combos: Sequence[Combo], task: Task, recipe: Recipe) -> list[Prediction | None]:
    """The trees are grown at the oldest origin that has enough to learn from, and serve the later
    ones too. None for a combo, or a cohort, with too little to go on."""
    by_origin = defaultdict(list)
    for combo in combos:
        if len(combo.series.observed) >= tuning.FEWEST_PANEL_POINTS:
            by_origin[combo.series.end].append(combo)
    predictions: dict[Combo, Prediction] = {}
    trees = None
    for _, members in sorted(by_origin.items()):
        trees = trees or _Trees.grown(members, task, recipe)
        if trees:
            predictions.update(trees.forecast(Lineup.of(members).combos))
    return [predictions.get(combo) for combo in combos]


@dataclass(frozen=True, eq=False)
class _Examples:
    samples: Samples
    baseline: Baseline
    names: list[str]
    inputs: NDArray[np.float32]  # a row for each step of each window


@dataclass(frozen=True, eq=False)
class _Reader:
    """Makes examples from any origin's series, with the columns that the trees were grown on."""

    lineup: Lineup
    drivers: Drivers
    task: Task
    recipe: Recipe

    def stacked(self, combos: Sequence[Combo]) -> StackedSeries:
        frequency = _with_season(combos[0].series.frequency, self.recipe)
        return StackedSeries([combo.series for combo in combos], frequency, self.task.horizon)

    def examples(
        self, combos: Sequence[Combo], stacked: StackedSeries, samples: Samples
    ) -> Iterator[_Examples]:
        frequency, calendar = stacked.frequency, combos[0].series.calendar
        history = stacked.stack(self._prepared(one.values, frequency) for one in stacked.series)
        groups, drivers = self.lineup.groups_of(combos), self.drivers.of(stacked)
        for block in samples.in_blocks(windows_at_once(frequency, len(samples.steps))):
            baseline = Baseline(stacked.cut(history, block), block.steps, frequency)
            columns = [(f"key column {n}", key[block.members]) for n, key in enumerate(groups, 1)]
            columns += baseline.columns(self.recipe)
            columns += date_columns(stacked.periods(block), calendar, self.task.fiscal_year_start)
            for driver in drivers:
                columns += driver.columns(stacked, block, baseline)
            inputs = np.empty((len(columns), *block.steps.shape), np.float32)
            for row, (_, values) in zip(inputs, columns, strict=True):
                row[:] = np.clip(values, -1e9, 1e9)
            names = [name for name, _ in columns]
            yield _Examples(block, baseline, names, inputs.reshape(len(names), -1).T)

    def _prepared(self, values: Floats, frequency: Frequency) -> Floats:
        """The network takes gaps as they are, so they are filled only if the recipe says how."""
        if self.recipe.missing != "interpolate":
            values = np.nan_to_num(
                carry_forward(values) if self.recipe.missing == "carry" else values
            )
        if self.recipe.clean_outliers:
            cleaned = decompose(interpolate(values, 1), frequency.season).cleaned
            return np.where(np.isnan(values), np.nan, cleaned)
        return values


@dataclass(frozen=True, eq=False)
class _Trees:
    reader: _Reader
    booster: "Booster"

    @classmethod
    def grown(cls, combos: Sequence[Combo], task: Task, recipe: Recipe) -> Self | None:
        if len(combos) < tuning.FEWEST_PANEL_SERIES:
            return None
        lineup, budget = Lineup.of(combos), THOROUGH if task.effort == "thorough" else USUAL
        reader = _Reader(lineup, Drivers.chosen(lineup.series, task, recipe), task, recipe)
        stacked = reader.stacked(lineup.combos)
        past = stacked.past(budget.windows, np.random.default_rng(task.seed))
        if np.isfinite(stacked.observed[past.targets]).sum() < tuning.FEWEST_PANEL_ROWS:
            return None
        inputs, losses = [], []
        for known in reader.examples(lineup.combos, stacked, past):
            actual = stacked.observed[known.samples.targets]
            is_lesson = np.isfinite(actual).ravel()
            years_ahead = known.samples.steps / stacked.frequency.per_year
            inputs.append(known.inputs[is_lesson])
            losses.append(Loss.of(known.baseline, actual, years_ahead).only(is_lesson))
        horizons = np.isfinite(stacked.observed).sum() / task.horizon
        keys, loss = len(lineup.groups), Loss.joined(losses)
        return cls(reader, grow(np.vstack(inputs), keys, loss, budget, horizons, task.seed))

    def forecast(self, combos: Sequence[Combo]) -> Iterator[tuple[Combo, Prediction]]:
        stacked, summary = self.reader.stacked(combos), None
        is_plain = not self.reader.recipe.options.keys() & _CHANGE_WINDOWS
        for future in self.reader.examples(combos, stacked, stacked.future()):
            summary = summary or importances(self.booster, future.names)
            corrections = np.asarray(self.booster.predict(future.inputs, num_threads=1))
            forecasts = future.baseline.corrected(corrections.reshape(stacked.horizon, -1))
            members = [combos[at] for at in future.samples.members]
            histories = [combo.series for combo in members]
            bases = future.baseline.outlook.predictions(histories, stacked.frequency.season)
            for combo, values, base in zip(members, forecasts.T, bases, strict=True):
                own = (
                    replace(base, spread=())
                    if base.is_exact
                    else Prediction(values, form(), summary)
                )
                if np.isfinite(own.values).all():
                    yield combo, replace(own, bases={NETWORK: base}) if is_plain else own


def _with_season(frequency: Frequency, recipe: Recipe) -> Frequency:
    """A window holds at least three of the recipe's seasons."""
    if not recipe.seasonal_periods:
        return frequency
    season, network = recipe.seasonal_periods[0], frequency.network
    network = replace(network, context=max(network.context, 3 * season), rhythms=())
    return replace(frequency, seasons=(season,), network=network)
