"""One series as its planner may see it: up to the holdout, and no further."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.candidate import Candidate
from combocast.core.errors import ModelError
from combocast.core.outcome import Decision, Folds, Outcome
from combocast.diagnostics import Eda, explore
from combocast.evaluation.backtest import Backtester
from combocast.evaluation.blending import Evidence, Weights, among
from combocast.evaluation.metrics import Score, actuals_at, forecasts_at
from combocast.models.defaults import BENCHMARK, default_blend
from combocast.models.fitting import canonical
from combocast.models.registry import allowed_models, known_models


class SeriesExperiment:
    def __init__(self, backtester: Backtester, folds: Folds, keys: Mapping[str, str]) -> None:
        series = backtester.series
        self.task = backtester.task
        self.history = series if folds.holdout is None else series.until(folds.holdout)
        self._backtester = backtester
        self._origins = folds.search
        self._keys = keys
        self._forecasts: dict[Candidate, Floats] = {}
        actual = actuals_at(self.history.undisturbed, folds.search, self.task.horizon)
        self._explanation = backtester.explanation(self.history.end)
        self.baseline = self._explanation.baseline
        self.evidence = Evidence(actual, self._forecasts, self.baseline.is_sparse, self.task.metric)
        self.default = self._run_default()

    @cached_property
    def eda(self) -> Eda:
        """Of what the models see, so that nothing is remedied twice."""
        return explore(self.baseline.upright, self.task)

    @property
    def unusual_period(self) -> int | None:
        with suppress(KeyError):
            return self._backtester.groundwork.unusual_periods[self.history.end]
        return self.eda.unusual_period

    def summary(self) -> dict[str, Any]:
        calendar, eda = self.history.calendar, self.eda
        if not self.task.send_values:
            eda = replace(eda, profile=replace(eda.profile, mean=None, std=None))
        return {
            "series": dict(self._keys),
            "period": calendar.date_type,
            "horizon": self.task.horizon,
            "data_ends": str(calendar.dates(self.history.end)),
            "holidays_available": self.task.holiday_country is not None,
            "effects_taken_out": list(dict.fromkeys(one.name for one in self._explanation.effects)),
            **eda.summary(),
        }

    def forecasters(self) -> Mapping[str, dict[str, Any]]:
        models = (known_models(self.task)[name] for name in allowed_models(self.task))
        return {
            model.name: {
                "family": model.family,
                "about": model.about,
                "cost_ms": model.cost_ms,
                "options": sorted(model.options),
            }
            for model in models
        }

    def canonical(self, candidate: Candidate) -> Candidate:
        return canonical(candidate, self.history, self.task)

    def run(self, candidate: Candidate) -> Floats:
        if known_models(self.task)[candidate.model].cost_ms >= tuning.COSTLY_MS:
            self._refuse_if_hopeless(candidate)
        return self._backtest(candidate)

    def _backtest(self, candidate: Candidate) -> Floats:
        backtest = self._backtester.backtest(candidate, self._origins)
        self._forecasts[candidate] = forecasts_at(backtest, self._origins, self.task.horizon)
        return self._forecasts[candidate]

    def _run_default(self) -> Weights:
        prior = default_blend(self.baseline, self.task, self._backtester.panels)
        for candidate in (*prior, BENCHMARK):
            with suppress(ModelError):
                self._backtest(candidate)
        return among(prior, self._forecasts)

    def _refuse_if_hopeless(self, candidate: Candidate) -> None:
        """Spare a costly model's later folds when its first is far behind."""
        first = self._origins[0]
        actual, sparse = self.evidence.actual[0], self.evidence.sparse
        forecast = self._backtester.backtest(candidate, [first])[first]
        worst = max(Score.of(actual, self._forecasts[one][0]).loss(sparse) for one in self.default)
        if Score.of(actual, forecast).loss(sparse) > tuning.HOPELESS * worst:
            raise ModelError("dropped after one fold, far behind every default model")


def with_verdicts(decision: Decision, outcome: Outcome, backtester: Backtester) -> Decision:
    """Adds which regressors the blend uses, and why it does without the others."""
    series, models = backtester.series, known_models(backtester.task)
    candidates = [member.candidate for member in outcome.members]
    left_out = dict(backtester.explanation(series.end).left_out)
    local = {one: models[one.model] for one in candidates if one.model in models}
    if all(one in local and local[one].keeps_effects(one.recipe) for one in candidates):
        left_out = dict.fromkeys(series.regressors, "no chosen model takes it") | left_out
    direct = (one for one in candidates if one not in local or local[one].takes_features)
    named = {name for candidate in direct for name in candidate.recipe.regressors}
    dropped = {name: reason for name, reason in left_out.items() if name not in named}
    kept = tuple(name for name in series.regressors if name not in dropped)
    return replace(decision, regressors_kept=kept, regressors_dropped=dropped)
