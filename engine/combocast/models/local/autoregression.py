"""Train a regressor on a series' own past, and forecast several steps with it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.candidate import Fact, Form
from combocast.core.describing import describing
from combocast.models.features.calendar import date_features, fourier_terms
from combocast.models.features.lags import LagTable
from combocast.models.features.regressors import external_features
from combocast.models.protocols import Prediction, Problem, parameters

_MOST_ROWS_SHUFFLED = 200


@dataclass(frozen=True)
class Learner:
    """A scikit-learn regressor, and the settings that tuning tries; the first is the default."""

    build: Callable[..., Any]
    grid: tuple[dict[str, float], ...]

    def __call__(self, problem: Problem) -> Prediction:
        return _forecast(problem, self)


@dataclass(frozen=True)
class Setup:
    """A learner with its settings and columns."""

    learner: Learner
    table: LagTable
    columns: list[int]
    settings: Mapping[str, float]
    seed: int


class TrainedLearner:
    """A learner on standardised inputs, all amounts measured from the longest rolling mean.

    Trees cannot leave the range that they were trained on; distances from a recent level can.
    """

    def __init__(self, setup: Setup, inputs: Floats, targets: Floats) -> None:
        self._setup = setup
        relative, changes = self._relative(inputs), targets - self._anchor(inputs)
        self._centres, self._spreads = relative.mean(axis=0), relative.std(axis=0)
        self._spreads[self._spreads < 1e-12] = np.inf
        self._size = changes.std() or 1.0
        self.estimator = setup.learner.build(len(targets), setup.seed, **setup.settings)
        self._examples = self._standardised(inputs), (changes / self._size).round(7)
        self.estimator.fit(*self._examples)

    def predict(self, inputs: Floats) -> Floats:
        changes: Floats = np.ravel(self.estimator.predict(self._standardised(inputs)))
        return self._anchor(inputs) + changes * self._size

    @property
    def importances(self) -> Floats:
        """Of the table's kept columns, summing to one unless none matters."""
        kept = self._influences()[: len(self._setup.columns)]
        shares: Floats = kept / (kept.sum() or 1)
        return shares

    def _influences(self) -> Floats:
        for reported in ("feature_importances_", "coef_"):
            if hasattr(self.estimator, reported):
                sizes: Floats = np.abs(np.ravel(getattr(self.estimator, reported)))
                return sizes
        from sklearn.inspection import permutation_importance

        inputs, targets = (part[-_MOST_ROWS_SHUFFLED:] for part in self._examples)
        shuffled = permutation_importance(
            self.estimator, inputs, targets, n_repeats=1, random_state=self._setup.seed
        )
        losses: Floats = shuffled.importances_mean.clip(min=0)
        return losses

    def _anchor(self, inputs: Floats) -> Floats:
        return inputs[:, self._setup.table.past_width - 1]

    def _relative(self, inputs: Floats) -> Floats:
        table, relative = self._setup.table, inputs.copy()
        relative[:, : table.past_width - 1] -= self._anchor(inputs)[:, None]
        return relative[:, [*self._setup.columns, *range(len(table.names), inputs.shape[1])]]

    def _standardised(self, inputs: Floats) -> Floats:
        # Rounded, so that a tie between two splits is broken the same way at any scale.
        scores: Floats = (self._relative(inputs) - self._centres) / self._spreads
        return scores.round(7)


def _forecast(problem: Problem, learner: Learner) -> Prediction:
    features = [*external_features(problem), *date_features(problem), *fourier_terms(problem, 6)]
    table = LagTable(problem, features)
    setup = Setup(learner, table, list(range(len(table.names))), learner.grid[0], problem.task.seed)
    form: Form = {}
    if problem.recipe.feature_selection:
        setup = replace(setup, columns=_remembered_columns(problem, table) or _select(setup))
        form["features"] = [table.names[column] for column in setup.columns]
    if problem.recipe.tune:
        known = (problem.form or {}).get("settings")
        form["settings"] = choice = known if isinstance(known, int) else _tune(setup)
        setup = replace(setup, settings=learner.grid[choice])
    values, fitted = _STRATEGIES[problem.recipe.multistep](setup, problem.steps)
    return Prediction(values, form or None, _summary(setup, fitted))


def _recursive(setup: Setup, steps: int) -> tuple[Floats, TrainedLearner]:
    fitted = TrainedLearner(setup, *setup.table.examples(1))
    return setup.table.feed_back(fitted), fitted


def _direct(setup: Setup, steps: int) -> tuple[Floats, TrainedLearner]:
    fits = {
        step: TrainedLearner(setup, *setup.table.examples(step)) for step in _trained(setup, steps)
    }
    values = [
        fits[min(fits, key=lambda trained: abs(trained - step))].predict(setup.table.ahead(step))
        for step in range(1, steps + 1)
    ]
    return np.concatenate(values), fits[1]


def _stacked(setup: Setup, steps: int) -> tuple[Floats, TrainedLearner]:
    examples = {step: setup.table.examples(step) for step in _trained(setup, steps)}
    inputs = np.vstack([_with_step(rows, step) for step, (rows, _) in examples.items()])
    fitted = TrainedLearner(
        setup, inputs, np.concatenate([targets for _, targets in examples.values()])
    )
    ahead = [_with_step(setup.table.ahead(step), step) for step in range(1, steps + 1)]
    return fitted.predict(np.vstack(ahead)), fitted


_STRATEGIES = {"recursive": _recursive, "direct": _direct, "stacked": _stacked}


def _trained(setup: Setup, steps: int) -> list[int]:
    """The steps to train for: those that keep half of the examples, thinned if they are many."""
    furthest = min(steps, len(setup.table.examples(1)[1]) // 2)
    return sorted({round(step) for step in np.geomspace(1, furthest, tuning.MOST_STEPS_TRAINED)})


def _with_step(inputs: Floats, step: int) -> Floats:
    return np.column_stack([inputs, np.full(len(inputs), step)])


def _remembered_columns(problem: Problem, table: LagTable) -> list[int]:
    names = (problem.form or {}).get("features")
    if not isinstance(names, list) or not set(names) <= set(table.names):
        return []
    return [column for column, name in enumerate(table.names) if name in names]


def _select(setup: Setup) -> list[int]:
    """The fewest columns that hold most of the importance."""
    importances = TrainedLearner(setup, *setup.table.examples(1)).importances
    ranked = np.argsort(-importances, kind="stable")
    count = np.searchsorted(np.cumsum(importances[ranked]), tuning.IMPORTANCE_KEPT) + 1
    return sorted(ranked[:count].tolist())


def _tune(setup: Setup) -> int:
    """The grid's best settings, by one-step error on the last quarter of the examples."""
    inputs, targets = setup.table.examples(1)
    split = len(targets) * 3 // 4
    errors = []
    for settings in setup.learner.grid:
        fitted = TrainedLearner(replace(setup, settings=settings), inputs[:split], targets[:split])
        errors.append(np.abs(fitted.predict(inputs[split:]) - targets[split:]).mean())
    return int(np.argmin(errors))


def _class_of(estimator: Any) -> str:
    if hasattr(estimator, "steps"):
        return " + ".join(_class_of(step) for _, step in estimator.steps)
    name, inner = type(estimator).__name__, estimator.get_params(deep=False).get("estimator")
    return name if inner is None else f"{name}({_class_of(inner)})"


def _summary(setup: Setup, fitted: TrainedLearner) -> tuple[Fact, ...]:
    names = [setup.table.names[column] for column in setup.columns]
    facts: list[Fact] = []
    with describing("summary", facts):  # a user's regressor may answer in any way
        facts += parameters(_class_of(fitted.estimator), **setup.settings)
        sections = {"importance": fitted.importances}
        if hasattr(fitted.estimator, "coef_"):
            sections["coefficient"] = np.ravel(fitted.estimator.coef_)
        for section, values in sections.items():
            pairs = zip(names, values.tolist(), strict=False)
            facts += [Fact(section, name, value) for name, value in pairs if value]
    return tuple(facts)
