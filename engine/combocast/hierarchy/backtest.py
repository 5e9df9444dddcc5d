"""Replay reconciliation on the stored folds, to choose a method and to learn its errors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats, mean_of
from combocast.evaluation.metrics import Score, share
from combocast.hierarchy.levels import Level
from combocast.hierarchy.methods import Method, Reconciler, Used
from combocast.hierarchy.panel import Panel
from combocast.hierarchy.reliability import capped


@dataclass(frozen=True)
class Accuracy:
    """One level's errors before reconciliation and after it, on the same points."""

    level: Level
    method: Used
    nodes: int
    base_wmape: float | None
    weighted_mape: float | None
    base_holdout_wmape: float | None
    holdout_wmape: float | None
    relative_error: float | None
    # What those are means over, so that they can be pooled.
    volume: float = 0.0
    holdout_volume: float = 0.0
    compared: int = 0


def pooled_accuracy(parts: Sequence[Accuracy]) -> Accuracy:
    """Of one level."""

    def summed(name: str) -> Any:
        return sum(getattr(part, name) for part in parts)

    def mean(name: str, weight: str) -> float | None:
        weighted = sum((getattr(part, name) or 0) * getattr(part, weight) for part in parts)
        return share(weighted, summed(weight))

    logs = sum(np.log(part.relative_error or 1) * part.compared for part in parts)
    return replace(
        parts[0],
        **{name: summed(name) for name in ("nodes", "volume", "holdout_volume", "compared")},
        base_wmape=mean("base_wmape", "volume"),
        weighted_mape=mean("weighted_mape", "volume"),
        base_holdout_wmape=mean("base_holdout_wmape", "holdout_volume"),
        holdout_wmape=mean("holdout_wmape", "holdout_volume"),
        relative_error=float(np.exp(logs / summed("compared"))) if summed("compared") else None,
    )


class Replay:
    """Arrays here have a row per node or leaf, and a column per origin and step."""

    def __init__(self, panel: Panel, methods: Sequence[Method]) -> None:
        self._panel = panel
        origins, horizon = panel.origins, panel.task.horizon
        self._origins = np.repeat(origins, horizon)
        self._periods = self._origins + np.tile(np.arange(1, horizon + 1), len(origins))
        self._actuals = self._joined([panel.actuals(one, undisturbed=True) for one in origins])
        self._base = self._joined([panel.base(origin) for origin in origins])
        tamed = [capped(panel, panel.base(origin), panel.past(origin)) for origin in origins]
        self.base_errors = self._actuals - self._joined(tamed)
        folds = [Reconciler(panel, origin, self._errors_apart_from(origin)) for origin in origins]
        self._leaves = {
            method: self._joined([fold.leaves(method) for fold in folds], panel.totals)
            for method in methods
        }

    def relative_error(self, method: Method) -> float | None:
        """The geometric mean over nodes of RMSE after to RMSE before, on the search folds."""
        return _geometric_mean(self._ratios(self._reconciled(method), slice(None)))

    def accuracy(self, method: Method) -> list[Accuracy]:
        reconciled, report = self._reconciled(method), []
        for level in dict.fromkeys(self._panel.levels):
            nodes = np.array([other == level for other in self._panel.levels])
            base, after, held_base, held = [
                Score.of(self._scored[nodes][:, points], forecasts[nodes][:, points])
                for points in (self._is_search, self._origins == self._panel.holdout)
                for forecasts in (self._base, reconciled)
            ]
            ratios = self._ratios(reconciled, nodes)
            errors = base.wmape, after.wmape, held_base.wmape, held.wmape, _geometric_mean(ratios)
            weights = base.volume, held.volume, len(ratios)
            report.append(Accuracy(level, method, int(nodes.sum()), *errors, *weights))
        return report

    def errors(self, method: Method) -> Floats:
        """Out-of-sample errors after reconciliation, by node, origin and step.

        Where some of a total's leaves have no backtest, the others' errors are scaled up for them.
        """
        panel = self._panel
        actuals = self._joined([panel.actuals(origin) for origin in panel.origins])
        leaves = actuals[panel.totals :] - self._leaves[method]
        volume = self._size * [node.forecast is not None for node in panel.nodes[panel.totals :]]
        whole = (panel.summing @ volume)[:, None]
        tested = panel.summing @ (volume[:, None] * ~np.isnan(leaves))
        part = np.divide(tested, whole, out=np.ones_like(tested), where=whole > 0)
        errors = panel.summed(leaves) / np.where(part >= tuning.LEAST_TESTED, part, np.nan)
        return np.asarray(errors).reshape(len(errors), len(panel.origins), panel.task.horizon)

    def _ratios(self, reconciled: Floats, nodes: slice | np.ndarray) -> Floats:
        before, after = (
            mean_of((self._scored[nodes] - forecasts[nodes])[:, self._is_search] ** 2)
            for forecasts in (self._base, reconciled)
        )
        ratios = np.sqrt(after[before > 0] / before[before > 0])
        limit = tuning.LARGEST_ERROR_RATIO
        return np.asarray(np.clip(ratios, 1 / limit, limit))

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


def _geometric_mean(ratios: Floats) -> float | None:
    return float(np.exp(np.log(ratios).mean())) if len(ratios) else None
