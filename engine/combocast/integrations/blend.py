"""A search's result for one series, ready to forecast any number of steps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from combocast.core.arrays import Floats
from combocast.core.errors import CombocastError
from combocast.core.outcome import Member, Outcome
from combocast.core.series import Series
from combocast.core.task import Task
from combocast.evaluation.backtest import Backtester
from combocast.evaluation.blending import blend
from combocast.evaluation.intervals import Calibration, tally_folds
from combocast.evaluation.metrics import actuals_at, errors_at, forecasts_at, measure
from combocast.models.fitting import ModelError


@dataclass(frozen=True, eq=False)
class Blend:
    series: Series
    task: Task
    members: tuple[Member, ...]
    errors: Floats  # of its backtests, by fold and step
    calibration: Calibration
    holdout_score: float | None
    trouble: str

    @classmethod
    def of(cls, outcome: Outcome, series: Series, task: Task) -> Self:
        origins, horizon = outcome.folds.origins, task.horizon
        unseen = origins[len(outcome.folds.search) :]
        holdout_score = measure(
            task.metric or "wmape",
            actuals_at(series, unseen, horizon),
            forecasts_at(outcome.backtest, unseen, horizon),
        )
        errors = errors_at(series, outcome.backtest, origins, horizon)
        calibration = Calibration(tally_folds(series, outcome, horizon))
        members = outcome.members
        return cls(series, task, members, errors, calibration, holdout_score, outcome.reason)

    @property
    def regressors(self) -> list[str]:
        return sorted({name for one in self.members for name in one.candidate.recipe.regressors})

    @property
    def forecast(self) -> Floats:
        weights = {one.candidate: one.weight for one in self.members}
        return blend(weights, {one.candidate: one.forecast for one in self.members})

    def describe(self) -> dict[str, dict[str, Any]]:
        return {
            one.candidate.name: {
                "model": one.candidate.model,
                "recipe": one.candidate.recipe.model_dump(mode="json", exclude_defaults=True),
                "weight": one.weight,
            }
            for one in sorted(self.members, key=lambda one: -one.weight)
        }

    def refitted(self, series: Series, steps: int = 0) -> Self:
        """The same members, forms and weights, forecasting at least `steps` from `series`."""
        backtester = Backtester(series, replace(self.task, horizon=max(steps, self.task.horizon)))
        try:
            members = tuple(
                replace(one, forecast=backtester.final(one.candidate, one.form).values)
                for one in self.members
            )
        except ModelError as error:
            raise CombocastError(f"The chosen models no longer fit: {error}. Fit again.") from None
        return replace(self, series=series, members=members)

    def quantiles(self, levels: Sequence[float]) -> Floats:
        """By level and step."""
        forecast, tails = self.forecast, 2 * np.array(levels) - 1
        untested = (0, len(forecast) - self.task.horizon)
        errors = np.pad(self.errors, ((0, 0), untested), constant_values=np.nan)
        margins = self.calibration.margins(self.series, errors, np.abs(tails).tolist())
        floor = -np.inf if self.task.negative_forecast else 0.0
        return np.asarray(np.maximum(forecast + np.sign(tails)[:, None] * margins, floor))
