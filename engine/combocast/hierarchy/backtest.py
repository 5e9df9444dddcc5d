"""Replay reconciliation on the stored folds, to choose a method and to learn its errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats, mean_of
from combocast.evaluation.metrics import Score
from combocast.hierarchy.levels import Level
from combocast.hierarchy.methods import Method, Reconciler
from combocast.hierarchy.panel import Panel
from combocast.hierarchy.reliability import capped


@dataclass(frozen=True)
class Accuracy:
    """One level's errors before reconciliation and after it, on the same points."""

    level: Level
    method: Method
    nodes: int
    base_wmape: float | None
    weighted_mape: float | None
    base_holdout_wmape: float | None
    holdout_wmape: float | None
    relative_error: float | None


class Replay:
    """Arrays here have a row per node or leaf, and a column per origin and step."""

    def __init__(self, panel: Panel, methods: Sequence[Method]) -> None:
        self._panel = panel
        origins, horizon = panel.origins, panel.task.horizon
        self._origins = np.repeat(origins, horizon)
        self._periods = self._origins + np.tile(np.arange(1, horizon + 1), len(origins))
        self._actuals = self._joined([panel.actuals(origin) for origin in origins])
        self._base = self._joined([panel.base(origin) for origin in origins])
        tamed = [capped(panel, panel.base(origin), panel.past(origin)) for origin in origins]
        self.base_errors = self._actuals - self._joined(tamed)
        folds = [Reconciler(panel, origin, self._errors_apart_from(origin)) for origin in origins]
        self._leaves = {
            method: self._joined([fold.leaves(method) for fold in folds], panel.totals)
            for method in methods
        }

    def relative_error(
        self, method: Method, nodes: slice | np.ndarray = slice(None)
    ) -> float | None:
        """The geometric mean over nodes of RMSE after to RMSE before, on the search folds."""
        before, after = (
            mean_of((self._scored - forecasts)[nodes][:, self._is_search] ** 2)
            for forecasts in (self._base, self._reconciled(method))
        )
        ratios = np.sqrt(after[before > 0] / before[before > 0])
        ratios = np.clip(ratios, 1 / tuning.LARGEST_ERROR_RATIO, tuning.LARGEST_ERROR_RATIO)
        return float(np.exp(np.log(ratios).mean())) if len(ratios) else None

    def accuracy(self, method: Method) -> list[Accuracy]:
        reconciled, report = self._reconciled(method), []
        for level in dict.fromkeys(self._panel.levels):
            nodes = np.array([one == level for one in self._panel.levels])
            errors = [
                Score.of(self._scored[nodes][:, points], forecasts[nodes][:, points]).wmape
                for points in (self._is_search, self._origins == self._panel.holdout)
                for forecasts in (self._base, reconciled)
            ]
            errors.append(self.relative_error(method, nodes))
            report.append(Accuracy(level, method, int(nodes.sum()), *errors))
        return report

    def errors(self, method: Method) -> Floats:
        """Out-of-sample errors after reconciliation, by node, origin and step.

        Where some of a total's leaves have no backtest, the others' errors are scaled up for them.
        """
        panel = self._panel
        leaves = self._actuals[panel.totals :] - self._leaves[method]
        volume = self._size * [node.forecast is not None for node in panel.nodes[panel.totals :]]
        whole = (panel.summing @ volume)[:, None]
        tested = panel.summing @ (volume[:, None] * ~np.isnan(leaves))
        share = np.divide(tested, whole, out=np.ones_like(tested), where=whole > 0)
        errors = panel.summed(leaves) / np.where(share >= tuning.LEAST_TESTED, share, np.nan)
        return np.asarray(errors).reshape(len(errors), len(panel.origins), panel.task.horizon)

    def _errors_apart_from(self, origin: int) -> Floats:
        """Folds overlap, so every period that this one scores is left out, as is the holdout."""
        scored = np.isin(self._periods, self._panel.periods(origin))
        return self.base_errors[:, ~scored & (self._periods <= max(origin, self._panel.holdout))]

    @cached_property
    def _is_search(self) -> np.ndarray:
        return np.asarray(self._periods <= self._panel.holdout)

    @cached_property
    def _size(self) -> Floats:
        return mean_of(np.abs(self._panel.past(self._panel.end)[self._panel.totals :]))

    def _reconciled(self, method: Method) -> Floats:
        leaves = self._leaves[method]
        return self._panel.summed(np.where(np.isnan(leaves), self._stand_ins, leaves))

    @cached_property
    def _stand_ins(self) -> Floats:
        """A total's own forecast allows for leaves with no backtest, so their sum must too."""
        panel = self._panel
        seasons = [panel.past(origin)[panel.totals :, -panel.season :] for origin in panel.origins]
        means = self._joined([mean_of(season)[:, None] for season in seasons], panel.totals)
        return np.repeat(means, panel.task.horizon, axis=1)

    @cached_property
    def _scored(self) -> Floats:
        """The actuals, where both the node and some leaf under it made a forecast."""
        made = self._base + self._panel.summed(self._base[self._panel.totals :])
        return np.where(np.isnan(made), np.nan, self._actuals)

    def _joined(self, folds: list[Floats], first_row: int = 0) -> Floats:
        return np.hstack([np.empty((len(self._panel.nodes) - first_row, 0)), *folds])
