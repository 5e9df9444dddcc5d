"""A learner with its settings and columns, and what training it yields."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from sklearn.inspection import permutation_importance

from combocast.core.arrays import Floats
from combocast.models.families.learned import Learner
from combocast.models.features.lags import LagTable

_MOST_ROWS_SHUFFLED = 200


@dataclass(frozen=True)
class Setup:
    learner: Learner
    table: LagTable
    columns: list[int]
    settings: Mapping[str, float]
    seed: int


class Fitted:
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
