"""The agent's search on a single series, taken step by step, and the blend that it gives."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from combocast.agent.cohort import network_fits
from combocast.agent.combo import finish
from combocast.agent.experiment import SeriesExperiment, with_verdicts
from combocast.agent.planners import Choice, choose
from combocast.agent.rules import candidate_rounds
from combocast.agent.search import Search
from combocast.agent.tools import Toolbox
from combocast.core.candidate import Candidate
from combocast.core.distribution import Forecast
from combocast.core.errors import CombocastError, ModelError
from combocast.core.outcome import Outcome
from combocast.core.series import Series
from combocast.core.task import Task
from combocast.evaluation.backtest import Backtester
from combocast.evaluation.blending import blend
from combocast.evaluation.calibration import Calibration, tally_folds
from combocast.evaluation.folds import plan_folds
from combocast.evaluation.metrics import actuals_at, forecasts_at, measure
from combocast.llm.chat import Endpoint


@dataclass(frozen=True, eq=False)
class FittedBlend:
    """A search's result, ready to forecast any number of steps."""

    series: Series
    task: Task
    outcome: Outcome
    calibration: Calibration

    @property
    def holdout_score(self) -> float | None:
        folds, horizon = self.outcome.folds, self.task.horizon
        unseen = folds.origins[len(folds.search) :]
        actuals = actuals_at(self.series, unseen, horizon)
        forecasts = forecasts_at(self.outcome.backtest, unseen, horizon)
        return measure(self.task.metric or "wmape", actuals, forecasts)

    @property
    def regressors(self) -> list[str]:
        return sorted(self.outcome.decision.regressors_kept)

    @property
    def forecast(self) -> Forecast:
        return self.calibration.forecast_of(self.outcome, self.series, self.task.negative_forecast)

    def describe(self) -> dict[str, dict[str, Any]]:
        return {
            member.candidate.name: {
                "model": member.candidate.model,
                "recipe": member.candidate.recipe.options,
                "weight": member.weight,
            }
            for member in sorted(self.outcome.members, key=lambda one: -one.weight)
        }

    def refitted(self, series: Series, steps: int = 0) -> Self:
        """The same members, forms and weights, forecasting at least `steps` from `series`."""
        task = replace(self.task, horizon=max(steps, self.task.horizon))
        backtester = Backtester(series, task, network_fits(series, task))
        try:
            members = tuple(
                replace(member, forecast=backtester.carry_forward(member).forecast)
                for member in self.outcome.members
            )
        except ModelError as error:
            raise CombocastError(f"The chosen models no longer fit: {error}. Fit again.") from None
        weights = {member.candidate: member.weight for member in members}
        stored = {
            at: factor for at, factor in self.outcome.factors.items() if at in self.outcome.backtest
        }
        outcome = replace(
            self.outcome,
            members=members,
            forecast=blend(weights, {member.candidate: member.forecast for member in members}),
            factors=stored | backtester.factors(weights),
            spreads=self.outcome.spreads | backtester.spreads(weights),
            doubt=backtester.explanation(series.end).doubt,
        )
        return replace(self, series=series, outcome=outcome)


class SeriesAgent:
    """One series with its folds, and every backtest made on it so far."""

    def __init__(self, series: Series, task: Task, keys: Mapping[str, str] = {}) -> None:
        self.folds = plan_folds(series, task)
        self.backtester = Backtester(series, task, network_fits(series, task, self.folds.origins))
        self.experiment = SeriesExperiment(self.backtester, self.folds, keys)

    @property
    def notes(self) -> list[str]:
        asked, origin = self.experiment.task.holdout, self.folds.holdout
        spared = 0 if origin is None else self.backtester.series.end - origin
        if asked in (None, spared):
            return []
        return [f"The history is too short for a holdout of {asked}, so it is {spared}."]

    def choose(self, endpoint: Endpoint | None, toolbox_for: Callable[[Search], Toolbox]) -> Choice:
        rules = partial(candidate_rounds, self.experiment)
        return choose(self.experiment, rules, endpoint, toolbox_for=toolbox_for)

    def blend(self, chosen: Sequence[Candidate]) -> FittedBlend:
        """A choice from an earlier search is backtested first, and left out if that fails."""
        scored = self.experiment.evidence.forecasts
        for candidate in chosen:
            if candidate not in scored and self.folds.search:
                with suppress(ModelError):
                    self.experiment.run(candidate)
        kept = [candidate for candidate in chosen if candidate in scored]
        outcome = finish(self.backtester, self.folds, self.experiment, kept)
        outcome = replace(
            outcome, decision=with_verdicts(outcome.decision, outcome, self.backtester)
        )
        series = self.backtester.series
        calibration = Calibration(tally_folds([outcome], [series]))
        return FittedBlend(series, self.experiment.task, outcome, calibration)
