"""The state of one search and its rules: the planner explores, and this judges."""

from collections.abc import Mapping, Sequence
from math import exp
from typing import Any, Protocol

from pydantic import ValidationError

from combocast.agent.proposal import Proposal, faults_of
from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.candidate import Candidate
from combocast.core.errors import ModelError
from combocast.core.task import Task
from combocast.evaluation.blending import Evidence, Weights, anchor_of, weigh
from combocast.models.defaults import DEFAULT_BLEND

_IN_UNITS = ("mae", "rmse")


class Experiment(Protocol):
    """What the tools work on: one series, or the panel that a global model learns from.

    It shows nothing of the holdout. Methods raise ModelError for a candidate that will not do.
    """

    task: Task
    default: Weights

    @property
    def evidence(self) -> Evidence:
        """The backtests of every candidate that has been run."""

    def summary(self) -> dict[str, Any]: ...

    def opening(self) -> dict[str, Any]:
        """What an LLM is shown unasked."""

    def forecasters(self) -> Mapping[str, dict[str, Any]]:
        """By name: `family`, `about`, `cost_ms` and the recipe `options` that it takes."""

    def canonical(self, candidate: Candidate) -> Candidate:
        """From a planner's words, whose figures may be an index."""

    def as_shown(self, candidate: Candidate) -> Candidate:
        """And back into them."""

    def arranged(self, chosen: Sequence[Candidate]) -> tuple[Weights, Sequence[Candidate]]:
        """What a choice comes to: the blend to start from, and the models to weigh against it."""

    def run(self, candidate: Candidate) -> Floats:
        """Backtest a candidate, and add it to the evidence."""


class ToolError(Exception):
    """The planner's mistake, worded so that it can put it right."""


class Search:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self.rounds = 0
        self.chosen: tuple[Candidate, ...] | None = None
        self.rationale = ""

        self._baselines = set(experiment.evidence.forecasts)
        self._tried = set(self._baselines)

    @property
    def rounds_left(self) -> int:
        return 0 if self.goal_met else self.experiment.task.max_iter - self.rounds

    @property
    def goal_met(self) -> bool:
        wmape = self.experiment.evidence.score(self._weights(self.leaders())).wmape
        return wmape is not None and wmape <= self.experiment.task.weighted_mape_goal

    def has_tried(self, candidate: Candidate) -> bool:
        return candidate in self._tried

    def relative_loss(self, weights: Weights) -> float:
        """Error as a multiple of the default blend's."""
        evidence = self.experiment.evidence
        return exp(min(evidence.log_loss(weights) - evidence.log_loss(self.experiment.default), 9))

    def leaders(self) -> tuple[Candidate, ...]:
        """The best few new candidates that clearly beat the default blend."""
        new = [one for one in self._scored().values() if one not in self._baselines]
        losses = {candidate: self.relative_loss({candidate: 1.0}) for candidate in new}
        bar = min(tuning.CLEAR_GAIN, tuning.NEAR_THE_LEADER * min(losses.values(), default=1))
        ranked = sorted(losses, key=lambda candidate: round(losses[candidate], 9))
        return tuple(candidate for candidate in ranked if losses[candidate] <= bar)[
            : tuning.MOST_LEADERS
        ]

    def leader_names(self) -> list[str]:
        return [self._name(candidate) for candidate in self.leaders()] or [DEFAULT_BLEND]

    def scores(self) -> dict[str, Any]:
        """The default blend's, and those of any other candidates."""
        default, scored = self.experiment.default, self._scored().items()
        singles = {name: self._report({one: 1.0}) for name, one in scored if one not in default}
        return {DEFAULT_BLEND: self._report(self.experiment.default), **singles}

    def forecaster(self, model: str) -> dict[str, Any]:
        on_offer = self.experiment.forecasters()
        if model not in on_offer:
            raise ToolError(f"{model} is not on offer. Choose from: {', '.join(on_offer)}.")
        return on_offer[model]

    def try_round(self, candidates: Sequence[Candidate]) -> dict[str, Any]:
        """A round in which nothing was fitted is not counted."""
        if not self.rounds_left:
            raise ToolError(f"No rounds are left. Commit; the leaders are {self.leader_names()}.")
        tried_before = len(self._tried)
        results: dict[str, Any] = {}
        for candidate in candidates:
            try:
                results.update(self._try(candidate))
            except (ModelError, ToolError) as error:
                results.setdefault(candidate.name, {"error": str(error)})
        self.rounds += len(self._tried) > tried_before
        return {"scores": results, "leaders": self.leader_names(), "rounds_left": self.rounds_left}

    def preview(self, names: Sequence[str]) -> dict[str, Any]:
        weights = self._weights(self._named(names))
        shares = {self._name(member): round(weight, 2) for member, weight in weights.items()}
        return {**self._report(weights), "weights": shares}

    def commit(self, names: Sequence[str], rationale: str) -> dict[str, Any]:
        self.chosen, self.rationale = self._named(names), rationale
        return {"committed": list(names), **self._report(self._weights(self.chosen))}

    def _try(self, proposed: Candidate) -> dict[str, Any]:
        self.forecaster(proposed.model)
        candidate = self.experiment.canonical(proposed)
        if candidate in self._tried:
            raise ToolError(f"{self._name(candidate)} has been tried already.")
        self._tried.add(candidate)
        self.experiment.run(candidate)
        return {self._name(candidate): self._report({candidate: 1.0})}

    def _name(self, candidate: Candidate) -> str:
        return self.experiment.as_shown(candidate).name

    def _scored(self) -> dict[str, Candidate]:
        return {
            self._name(one): one for one in self.experiment.evidence.forecasts if one in self._tried
        }

    def _named(self, names: Sequence[str]) -> tuple[Candidate, ...]:
        found = (self._find(name) for name in names if name != DEFAULT_BLEND)
        chosen = tuple(dict.fromkeys(found))
        for candidate in chosen:
            if candidate not in self.experiment.default:
                self.forecaster(candidate.model)
        return chosen

    def _find(self, name: str) -> Candidate:
        """In any spelling. Options on the default blend are backtested here, to spare a request."""
        if name in (scored := self._scored()):
            return scored[name]
        try:
            proposed = Proposal.model_validate(name).candidate
            candidate = self.experiment.canonical(proposed)
            may_try = self.rounds < self.experiment.task.max_iter and not self.has_tried(candidate)
            if proposed.model == DEFAULT_BLEND and may_try:
                self._try(proposed)
                self.rounds += 1
        except ValidationError as error:
            raise ToolError(f"{name} has no score: {faults_of(error)}") from None
        except ModelError as error:
            raise ToolError(f"{name} has no score: {error}") from None
        if candidate not in self._scored().values():
            raise ToolError(f"{name} has no score. Choose from: {[DEFAULT_BLEND, *scored]}.")
        return candidate

    def _weights(self, chosen: Sequence[Candidate]) -> Weights:
        (default, chosen), evidence = self.experiment.arranged(chosen), self.experiment.evidence
        return weigh(anchor_of(default, chosen, evidence), chosen, evidence)

    def _report(self, weights: Weights) -> dict[str, float | None]:
        score = self.experiment.evidence.score(weights)
        figures = {"wmape": score.wmape, "bias": score.bias, "loss": self.relative_loss(weights)}
        metric = self.experiment.evidence.metric
        if metric and (self.experiment.task.send_values or metric not in _IN_UNITS):
            figures[metric] = self.experiment.evidence.measure(metric, weights)
        return {name: None if value is None else round(value, 3) for name, value in figures.items()}
