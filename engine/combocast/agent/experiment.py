"""One series as its planner may see it: up to the holdout, and no further."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from math import log
from typing import Any

from combocast.agent.picture import Picture, index_unit
from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.candidate import GUIDANCE, Candidate
from combocast.core.errors import ModelError
from combocast.core.outcome import Decision, Folds, Outcome
from combocast.diagnostics import Eda, explore
from combocast.effects.explaining import explain
from combocast.evaluation.backtest import Backtester
from combocast.evaluation.blending import Evidence, Weights, among, blend
from combocast.evaluation.metrics import Score, actuals_at, forecasts_at
from combocast.models.defaults import BENCHMARK, DEFAULT_BLEND, default_blend
from combocast.models.fitting import canonical
from combocast.models.recipes.guidance import check_guidance, kept_history
from combocast.models.registry import NETWORK, allowed_models, known_models


class SeriesExperiment:
    def __init__(self, backtester: Backtester, folds: Folds, keys: Mapping[str, str]) -> None:
        series = backtester.series
        self.task = backtester.task
        self.history = series if folds.holdout is None else series.until(folds.holdout)
        self._backtester = backtester
        self._origins = folds.search
        self._keys = keys
        self._forecasts: dict[Candidate, Floats] = {}
        self._blends: dict[
            Candidate, Weights
        ] = {}  # the default's members, under an expert's options
        actual = actuals_at(self.history.undisturbed, folds.search, self.task.horizon)
        self._explanation = backtester.explanation(self.history.end)
        self.baseline = self._explanation.baseline
        self.evidence = Evidence(actual, self._forecasts, self.baseline.is_sparse, self.task.metric)
        self.default = self._run_default()

    @cached_property
    def eda(self) -> Eda:
        """Of what the models see, so that the rules remedy nothing twice. No planner is told it."""
        return explore(self.baseline.upright, self.task)

    @property
    def unusual_period(self) -> int | None:
        with suppress(KeyError):
            return self._backtester.groundwork.unusual_periods[self.history.end]
        return self.eda.unusual_period

    @cached_property
    def _unit(self) -> float:
        """What 1 is worth in the figures that a planner reads and writes."""
        return 1.0 if self.task.send_values else index_unit(self.history)

    @cached_property
    def _findings(self) -> Eda:
        """Of the values as they are. The baseline's gaps and outliers may be of our own making."""
        return replace(explore(self.history, self.task), unusual_period=self.unusual_period)

    def summary(self) -> dict[str, Any]:
        eda = self._findings
        if not self.task.send_values:
            eda = replace(eda, profile=replace(eda.profile, mean=None, std=None))
        return {
            **self._heading(),
            "data_ends": str(self.history.calendar.dates(self.history.end)),
            "holidays_available": self.task.holiday_country is not None,
            "effects_taken_out": list(dict.fromkeys(one.name for one in self._explanation.effects)),
            **eda.summary(),
        }

    def opening(self) -> dict[str, Any]:
        picture, explanation = Picture(self.history, self._unit), self._explanation
        if explanation.past:  # its effects were kept for the horizon alone
            explanation = explain(self.history, self.task, explanation.sizes)
        made = blend(self.default, self._forecasts)
        folds = {
            str(self.history.calendar.dates(origin + 1)): f"{score.wmape:.2f} {score.bias:+.2f}"
            for origin, score in zip(
                self._origins, map(Score.of, self.evidence.actual, made), strict=True
            )
            if score.volume
        }
        shown = {
            "values" if self.task.send_values else "index": picture.values(),
            "taken_out": picture.taken_out(explanation),
            "unusual_period": self.unusual_period,
            "default_wmape_and_bias_by_fold": folds,
        }
        return self._heading() | {name: part for name, part in shown.items() if part}

    def _heading(self) -> dict[str, Any]:
        period = self.history.calendar.date_type
        return {"series": dict(self._keys), "period": period, "horizon": self.task.horizon}

    def forecasters(self) -> Mapping[str, dict[str, Any]]:
        models = (known_models(self.task)[name] for name in allowed_models(self.task))
        offered = {
            model.name: {
                "family": model.family,
                "about": model.about,
                "cost_ms": model.cost_ms,
                "options": sorted(model.options | GUIDANCE),
            }
            for model in models
        }
        others = {DEFAULT_BLEND: "The default blend, with the same options for every member"}
        if Candidate(NETWORK) in self._backtester.panels:
            others[NETWORK] = "A pretrained network"
        return offered | {
            model: {"family": "default", "about": about, "options": sorted(GUIDANCE)}
            for model, about in others.items()
        }

    def canonical(self, candidate: Candidate) -> Candidate:
        check_guidance(candidate.recipe, self._backtester.series, self.task.horizon)
        bounds = candidate.recipe.bounds.items()
        candidate = candidate.with_options({name: bound * self._unit for name, bound in bounds})
        if candidate.model not in (DEFAULT_BLEND, NETWORK):
            return canonical(candidate, self.history, self.task)
        if candidate.unguided.recipe.options or candidate == Candidate(DEFAULT_BLEND):
            raise ModelError(f"{candidate.model} takes some of {', '.join(sorted(GUIDANCE))}")
        return candidate

    def as_shown(self, candidate: Candidate) -> Candidate:
        bounds = candidate.recipe.bounds.items()
        shown = {name: float(f"{bound / self._unit:.12g}") for name, bound in bounds}
        return candidate.with_options(shown)

    def run(self, candidate: Candidate) -> Floats:
        if candidate.model == DEFAULT_BLEND:
            return self._run_guided_default(candidate)
        model = known_models(self.task).get(candidate.model)
        if model and model.cost_ms >= tuning.COSTLY_MS:
            self._refuse_if_hopeless(candidate)
        return self._backtest(candidate)

    def arranged(self, chosen: Sequence[Candidate]) -> tuple[Weights, Sequence[Candidate]]:
        """A cap or a start means little on a part of the blend, so one that stands is on it all."""
        standing = next(filter(self._stands, chosen), None)
        members = [
            member
            for candidate in chosen
            if candidate is not standing
            for member in self._blends.get(candidate, [candidate])
        ]
        if not standing:
            return self.default, members
        guided = [member.with_options(standing.guidance) for member in members]
        return self._blends[standing], self._scored(guided)

    def _stands(self, candidate: Candidate) -> bool:
        """On the word of a description, unless the backtests refute it."""
        if not (candidate in self._blends and self.task.description):
            return False
        excess = self.evidence.log_loss({candidate: 1.0}) - self.evidence.log_loss(self.default)
        return excess <= log(tuning.TOLERATED_LOSS)

    def _run_guided_default(self, candidate: Candidate) -> Floats:
        recipe, panels = candidate.recipe, self._backtester.panels
        able = [one for one in panels if one.model == NETWORK or not recipe.cuts_history]
        plain = default_blend(kept_history(recipe, self.baseline), self.task, able)
        prior = {member.with_options(candidate.guidance): plain[member] for member in plain}
        if not (members := among(prior, self._scored(list(prior)))):
            raise ModelError("no member of the default blend can take these options")
        self._blends[candidate] = members
        self._forecasts[candidate] = blend(members, self._forecasts)
        return self._forecasts[candidate]

    def _scored(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Those that can be backtested."""
        for candidate in candidates:
            with suppress(ModelError):
                self._backtest(candidate)
        return [candidate for candidate in candidates if candidate in self._forecasts]

    def _backtest(self, candidate: Candidate) -> Floats:
        backtest = self._backtester.backtest(candidate, self._origins)
        self._forecasts[candidate] = forecasts_at(backtest, self._origins, self.task.horizon)
        return self._forecasts[candidate]

    def _run_default(self) -> Weights:
        prior = default_blend(self.baseline, self.task, self._backtester.panels)
        self._scored([*prior, BENCHMARK])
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
