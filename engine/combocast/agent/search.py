"""The state of one search and its rules: the planner explores, and this judges."""

from collections.abc import Sequence
from math import exp
from typing import Any

from combocast.agent.bench import Bench
from combocast.core.candidate import Candidate
from combocast.evaluation.blending import Weights, anchor_of, weigh
from combocast.models.fitting import ModelError

DEFAULT_BLEND = "default_blend"
_CLEAR_GAIN = 0.9  # smaller gains are mostly luck, and do not last
_NEAR_THE_LEADER = 1.15
_MOST_LEADERS = 3


class ToolError(Exception):
    """The planner's mistake, worded so that it can put it right."""


class Search:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.rounds = 0
        self.chosen: tuple[Candidate, ...] | None = None
        self.rationale = ""
        self._baselines = set(bench.evidence.forecasts)
        self._tried = set(self._baselines)

    @property
    def rounds_left(self) -> int:
        return 0 if self.goal_met else self.bench.task.max_iter - self.rounds

    @property
    def goal_met(self) -> bool:
        wmape = self.bench.evidence.score(self._weights(self.leaders())).wmape
        return wmape is not None and wmape <= self.bench.task.weighted_mape_goal

    def has_tried(self, candidate: Candidate) -> bool:
        return candidate in self._tried

    def relative_loss(self, weights: Weights) -> float:
        """Error as a multiple of the default blend's."""
        evidence = self.bench.evidence
        return exp(min(evidence.log_loss(weights) - evidence.log_loss(self.bench.default), 9))

    def leaders(self) -> tuple[Candidate, ...]:
        """The best few new candidates that clearly beat the default blend."""
        new = [one for one in self.bench.evidence.forecasts if one not in self._baselines]
        losses = {candidate: self.relative_loss({candidate: 1.0}) for candidate in new}
        bar = min(_CLEAR_GAIN, _NEAR_THE_LEADER * min(losses.values(), default=1))
        ranked = sorted(losses, key=lambda candidate: round(losses[candidate], 9))
        return tuple(candidate for candidate in ranked if losses[candidate] <= bar)[:_MOST_LEADERS]

    def leader_names(self) -> list[str]:
        return [candidate.name for candidate in self.leaders()] or [DEFAULT_BLEND]

    def scores(self) -> dict[str, Any]:
        singles = {one.name: self._report({one: 1.0}) for one in self.bench.evidence.forecasts}
        return {DEFAULT_BLEND: self._report(self.bench.default), **singles}

    def forecaster(self, model: str) -> dict[str, Any]:
        on_offer = self.bench.forecasters()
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
        shares = {candidate.name: round(weight, 2) for candidate, weight in weights.items()}
        return {**self._report(weights), "weights": shares}

    def commit(self, names: Sequence[str], rationale: str) -> dict[str, Any]:
        self.chosen, self.rationale = self._named(names), rationale
        return {"committed": list(names), **self._report(self._weights(self.chosen))}

    def _try(self, proposed: Candidate) -> dict[str, Any]:
        self.forecaster(proposed.model)
        candidate = self.bench.canonical(proposed)
        if candidate in self._tried:
            raise ToolError(f"{candidate.name} has been tried already.")
        self._tried.add(candidate)
        self.bench.run(candidate)
        return {candidate.name: self._report({candidate: 1.0})}

    def _named(self, names: Sequence[str]) -> tuple[Candidate, ...]:
        scored = {candidate.name: candidate for candidate in self.bench.evidence.forecasts}
        if unknown := [name for name in names if name not in scored and name != DEFAULT_BLEND]:
            raise ToolError(f"{unknown} has no score. Choose from: {[DEFAULT_BLEND, *scored]}.")
        chosen = tuple(scored[name] for name in dict.fromkeys(names) if name != DEFAULT_BLEND)
        for candidate in chosen:
            if candidate not in self.bench.default:
                self.forecaster(candidate.model)
        return chosen

    def _weights(self, chosen: Sequence[Candidate]) -> Weights:
        evidence = self.bench.evidence
        return weigh(anchor_of(self.bench.default, chosen, evidence), chosen, evidence)

    def _report(self, weights: Weights) -> dict[str, float | None]:
        score = self.bench.evidence.score(weights)
        figures = {"wmape": score.wmape, "bias": score.bias, "loss": self.relative_loss(weights)}
        if metric := self.bench.evidence.metric:
            figures[metric] = self.bench.evidence.measure(metric, weights)
        return {name: None if value is None else round(value, 3) for name, value in figures.items()}
