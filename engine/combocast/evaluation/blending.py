"""Blend weights that start from the default and move only as far as the backtests carry them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from math import exp, log, sqrt

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.candidate import Candidate
from combocast.core.task import Metric
from combocast.evaluation.metrics import Score, measure

Weights = dict[Candidate, float]


@dataclass(frozen=True, eq=False)
class Evidence:
    """Actuals and each candidate's forecasts of them, by fold and step."""

    actual: Floats
    forecasts: Mapping[Candidate, Floats]
    sparse: bool
    metric: Metric | None = None  # overrules the choice that `sparse` makes
    _scores: dict[object, Score] = field(default_factory=dict, init=False)  # a search asks often

    def score(self, weights: Weights) -> Score:
        if (key := tuple(weights.items())) not in self._scores:
            self._scores[key] = Score.of(self.actual, blend(weights, self.forecasts))
        return self._scores[key]

    def measure(self, metric: Metric, weights: Weights) -> float | None:
        return measure(metric, self.actual, blend(weights, self.forecasts))

    def log_loss(self, weights: Weights) -> float:
        # Errors at the level of rounding must not tell perfect fits apart.
        if self.metric:
            loss = self.measure(self.metric, weights) or 0.0
            rounding = measure(self.metric, self.actual, self.actual * (1 + 1e-9)) or 0.0
        else:
            score = self.score(weights)
            loss, rounding = score.loss(self.sparse), 1e-9 * score.volume / max(score.points, 1)
        return log(loss + rounding + 1e-300)

    def independent_points(self, weights: Weights) -> float:
        """A run of errors on one side is one miss repeated, not many."""
        errors = np.nan_to_num(blend(weights, self.forecasts) - self.actual)
        neighbours = (errors[:, 1:] * errors[:, :-1]).sum()
        persistence = np.clip(neighbours / (np.square(errors).sum() or 1), 0, 0.9)
        return float(self.points * (1 - persistence) / (1 + persistence))

    @property
    def points(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.actual)))


def blend(weights: Weights, forecasts: Mapping[Candidate, Floats]) -> Floats:
    first, *others = weights
    mixed = anchor = forecasts[first]
    for candidate in others:  # by their differences, so that members that agree stay exact
        mixed = mixed + weights[candidate] * (forecasts[candidate] - anchor)
    return mixed


def among(weights: Weights, survivors: Iterable[Candidate]) -> Weights:
    """Share the others' weight out."""
    kept = {candidate: weights[candidate] for candidate in survivors if candidate in weights}
    total = sum(kept.values())
    return {candidate: weight / total for candidate, weight in kept.items()}


def anchor_of(default: Weights, chosen: Iterable[Candidate], evidence: Evidence) -> Weights:
    """The default blend, or nothing where the planner's choice leaves it far behind."""
    challenger = _tilted(dict.fromkeys(chosen, 1.0), evidence)
    if not default or not challenger:
        return default
    share = _challengers_share(_tilted(default, evidence), challenger, evidence)
    return {} if share > tuning.DECISIVE_SHARE else default


def weigh(default: Weights, chosen: Iterable[Candidate], evidence: Evidence) -> Weights:
    """Mix the default blend with a planner's choice, by how their backtests compare."""
    anchor = _tilted(default, evidence)
    challenger = _tilted(dict.fromkeys(chosen, 1.0), evidence)
    if not anchor or not challenger:
        return anchor or challenger
    share = _challengers_share(anchor, challenger, evidence)
    return {
        candidate: (1 - share) * anchor.get(candidate, 0) + share * challenger.get(candidate, 0)
        for candidate in anchor | challenger
    }


def _tilted(prior: Weights, evidence: Evidence) -> Weights:
    """In inverse proportion to error. Any steeper, and the weights follow the folds' luck."""
    if not prior:
        return {}
    losses = {candidate: evidence.log_loss({candidate: 1.0}) for candidate in prior}
    least = min(losses.values())
    return among({one: prior[one] * exp(least - losses[one]) for one in prior}, prior)


def _challengers_share(anchor: Weights, challenger: Weights, evidence: Evidence) -> float:
    gain = evidence.log_loss(anchor) - evidence.log_loss(challenger)
    power = min(2 * sqrt(evidence.independent_points(anchor)), tuning.MOST_EVIDENCE)
    odds_against = exp(min(tuning.SCEPTICISM - power * gain, 100))
    return max(1 / (1 + odds_against), tuning.LEAST_CHOICE_SHARE)
