"""Fit candidates at any origin, to no more than was known there.

A model gets a fold's history with the effects taken out, and `Backtester._fit` puts them back.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.candidate import Candidate, Fit, Form, PanelFits
from combocast.core.errors import DeferredError, ModelError
from combocast.core.outcome import Backtest, Trial
from combocast.core.series import Combo, Series
from combocast.core.signs import on_side
from combocast.core.task import Task
from combocast.effects.effect import Explanation
from combocast.effects.explaining import explain
from combocast.evaluation.blending import Weights, among, blend
from combocast.models.defaults import tempered
from combocast.models.fitting import fit
from combocast.models.recipes.guidance import bounded, damped, kept_history
from combocast.models.registry import NETWORK, PANEL_MODELS, known_models

_NETWORK = Candidate(NETWORK)


@dataclass(frozen=True)
class Workings:
    """What a search has fitted so far, from which another process can take it up."""

    trials: tuple[Trial, ...] = ()
    failures: tuple[tuple[Candidate, int, str], ...] = ()  # each with its origin and cause
    explained: tuple[int, ...] = ()  # origins


@dataclass(frozen=True)
class Groundwork:
    """What was worked out for a series along with its cohort, by origin."""

    explanations: dict[int, Explanation] = field(default_factory=dict)
    fits: dict[tuple[Candidate, int], Fit | ModelError] = field(default_factory=dict)
    unusual_periods: dict[int, int | None] = field(default_factory=dict)
    # Nothing there could stop a model that hung, so any but a quick one raises DeferredError.
    is_in_cohort: bool = False


class Backtester:
    """For one series. It never makes the same fit twice."""

    def __init__(
        self,
        series: Series,
        task: Task,
        panels: PanelFits | None = None,
        trials: Sequence[Trial] = (),
        groundwork: Groundwork | None = None,
    ) -> None:
        """`trials` are earlier fits to the same history, which need not be repeated."""
        self.series = series
        self.task = task
        self.panels = panels or {}
        self.groundwork = groundwork or Groundwork()
        self._models = known_models(task)
        self._trials = {trial.candidate: trial for trial in trials}
        self._failures: dict[tuple[Candidate, int], str] = {}
        self._explanations: dict[int, Explanation] = {}
        self._baselines: dict[Candidate, Floats] = {}  # of the final fits
        self._limits: dict[Series, Limits] = {}  # by the history that a model was given
        self._kept: dict[object, Series] = {}
        self._network_fits: dict[Series, Fit] = {}  # to those histories
        self._stated: dict[int, Explanation] = {}
        self._sides: dict[int, int] = {}

    @property
    def trials(self) -> tuple[Trial, ...]:
        return tuple(self._trials.values())

    def adopt(self, trials: Sequence[Trial]) -> None:
        """Take on fits to the same history that were made elsewhere."""
        self._trials |= {trial.candidate: trial for trial in trials}

    def workings(self) -> Workings:
        failures = tuple((*where, cause) for where, cause in self._failures.items())
        return Workings(self.trials, failures, tuple(self._explanations))

    def resume(self, workings: Workings) -> None:
        """Explanations are as long as the history, so they are made again and not carried."""
        self.adopt(workings.trials)
        self._failures |= {(failed, origin): cause for failed, origin, cause in workings.failures}
        for origin in workings.explained:
            self.explanation(origin)

    def backtest(self, candidate: Candidate, origins: Sequence[int]) -> Backtest:
        """The form chosen at the earliest origin is refitted at the later ones."""
        trial = self._trials.get(candidate, Trial(candidate, {}))
        for origin in sorted(set(origins) - trial.backtest.keys()):
            if (candidate, origin) in self._failures:
                raise ModelError(self._failures[candidate, origin])
            try:
                fitted = self._fit(candidate, origin, trial.form)
            except ModelError as error:
                self._failures[candidate, origin] = str(error)
                raise
            trial = Trial(candidate, {**trial.backtest, origin: fitted.forecast}, fitted.form)
            self._trials[candidate] = trial
        return {origin: trial.backtest[origin] for origin in origins}

    def final(self, candidate: Candidate) -> Fit:
        """Fit on all the history, choosing the form afresh."""
        return self._fit(candidate, self.series.end, None)

    def carry_forward(self, earlier: Fit) -> Fit:
        """The same candidate in the same form, on all of this history."""
        return self._fit(earlier.candidate, self.series.end, earlier.form)

    def explanation(self, origin: int) -> Explanation:
        if origin not in self._explanations:
            sizes = (fits[origin].sizes for fits in self.panels.values() if origin in fits)
            self._explanations[origin] = self.groundwork.explanations.get(origin) or explain(
                self.series.until(origin), self.task, next(sizes, None)
            )
        return self._explanations[origin]

    def components(self, weights: Weights) -> dict[str, Floats]:
        """Each effect's part of the blend of these final fits."""
        parts: dict[str, Floats] = {}
        for share, explanation, baseline in self._final_parts(weights):
            for name, amounts in explanation.components(baseline).items():
                parts[name] = parts.get(name, 0) + share * amounts
        return parts

    def guessed(self, weights: Weights) -> Floats | None:
        parts = [share * one.guessed(made) for share, one, made in self._final_parts(weights)]
        return np.sum(parts, axis=0) if np.any(parts) else None

    def factors(self, weights: Weights) -> Backtest:
        """By which effects multiplied the blend, at each origin so far where they did."""
        horizon, literal = self.task.horizon, sum(self._literal(weights).values())
        factors = {
            origin: _mixed(explanation, literal, horizon).round(6)
            for origin, explanation in sorted(self._explanations.items())
            if explanation.effects
        }
        return {origin: factor for origin, factor in factors.items() if (factor != 1).any()}

    def spreads(self, weights: Weights) -> Backtest:
        """Of the baseline, at each origin where a member of this blend gave one."""
        fits = (
            (origin, self._panel_fit(member, origin))
            for member in weights
            for origin in self.panels.get(member.unguided, ())
        )
        return {origin: np.array(fit.spread) for origin, fit in fits if fit and fit.spread}

    def _literal(self, weights: Weights) -> Weights:
        return {one: weight for one, weight in weights.items() if self._is_literal(one)}

    def _is_literal(self, candidate: Candidate) -> bool:
        """Such a model gets the history as it is, but for what people have stated."""
        model = self._models.get(candidate.model)
        return model is not None and model.keeps_effects(candidate.recipe)

    def _final_parts(self, weights: Weights) -> Iterator[tuple[float, Explanation, Floats]]:
        """Of the members that share an explanation: their weight, and their baseline."""
        literal, whole = self._literal(weights), self.explanation(self.series.end)
        others = {one: weight for one, weight in weights.items() if one not in literal}
        for members, explanation in ((others, whole), (literal, whole.as_stated)):
            if share := sum(members.values()):
                yield share, explanation, blend(among(members, self._baselines), self._baselines)

    def _fit(self, candidate: Candidate, origin: int, form: Form | None) -> Fit:
        history = self.history_for(candidate, origin)
        plain, recipe = candidate.unguided, candidate.recipe
        if plain not in self.panels:
            fitted = self._fit_alone(candidate, history, origin, form)
        elif shared := self._panel_fit(candidate, origin):
            fitted = shared
        else:
            raise ModelError(f"{candidate.model} had too little to learn from")
        if history not in self._limits:
            self._limits[history] = Limits(history, self.task)
        network = self._panel_fit(_NETWORK.with_options(candidate.guidance), origin)
        forecast = damped(recipe, tempered(fitted, network, self.task), history)
        fitted = fitted if plain is candidate else replace(fitted, candidate=candidate)
        return self.put_back(fitted, self._limits[history].clamp(forecast), origin)

    def _panel_fit(self, candidate: Candidate, origin: int) -> Fit | None:
        """The panel's fits are to whole histories. Only the network can be run again for one."""
        shared = self.panels.get(candidate.unguided, {}).get(origin)
        if not (shared and candidate.recipe.cuts_history):
            return shared
        if candidate.model != NETWORK:
            raise ModelError(f"{candidate.model} takes the whole history")
        history = self.history_for(candidate, origin)
        if history not in self._network_fits:
            forecaster = PANEL_MODELS[NETWORK].forecaster(self.task)
            (made,) = forecaster([Combo("", (), history.upright)], self.task, _NETWORK.recipe)
            assert made
            self._network_fits[history] = replace(
                shared,
                forecast=history.sign * made.values,
                summary=made.summary,
                spread=made.spread,
            )
        return self._network_fits[history]

    def _fit_alone(
        self, candidate: Candidate, history: Series, origin: int, form: Form | None
    ) -> Fit:
        made = None
        if candidate.recipe.cuts_history:
            form = None  # an earlier fold's may be of the history that is cut
        elif form is None:
            made = self.groundwork.fits.get((candidate.unguided, origin))
        if isinstance(made, ModelError):
            raise made
        model = self._models.get(candidate.model)
        if self.groundwork.is_in_cohort and model and not model.is_quick:
            raise DeferredError
        is_final = origin == self.series.end
        return made or fit(candidate, history, self.task, self.task.horizon, form, is_final)

    def put_back(self, fitted: Fit, baseline: Floats, origin: int) -> Fit:
        """The fit, with this forecast of the baseline and the series' effects on it."""
        if origin == self.series.end:
            self._baselines[fitted.candidate] = baseline
        if origin not in self._sides:
            self._sides[origin] = self.series.until(origin).side(self.task.negative_forecast)
        explanation, recipe = (
            self.explanation_for(fitted.candidate, origin),
            fitted.candidate.recipe,
        )
        made = explanation.put_back(baseline)
        if recipe.bounds:
            made = bounded(recipe, made, explanation.factors(len(made)))
        made = on_side(made, self._sides[origin])
        return Fit(fitted.candidate, made, fitted.form, fitted.summary, baseline=baseline)

    def history_for(self, candidate: Candidate, origin: int) -> Series:
        whole, recipe = self.explanation_for(candidate, origin).baseline, candidate.recipe
        if not recipe.cuts_history:
            return whole
        fewest = (
            self._models[candidate.model].fewest_points if candidate.model in self._models else 1
        )
        key = whole, recipe.start, recipe.leave_out, fewest
        return self._kept.setdefault(key, kept_history(recipe, whole, fewest))

    def explanation_for(self, candidate: Candidate, origin: int) -> Explanation:
        if not self._is_literal(candidate):
            return self.explanation(origin)
        if self.series.events or self.series.frequency.fiscal:
            return self.explanation(origin).as_stated
        if origin not in self._stated:
            self._stated[origin] = Explanation(self.series.until(origin))
        return self._stated[origin]


def _mixed(explanation: Explanation, literal: float, steps: int) -> Floats:
    """The factors of a blend, of which a share is made of literal models."""
    factors = explanation.factors(steps)
    return (
        factors + literal * (explanation.as_stated.factors(steps) - factors) if literal else factors
    )


class Limits:
    """Within a few ranges of the history, with room for its trend to go on twice as fast."""

    def __init__(self, history: Series, task: Task) -> None:
        observed = history.observed
        low, high = float(observed.min()), float(observed.max())
        steps = history.silence + np.arange(1, task.horizon + 1)
        ranges = np.maximum(tuning.RANGES_OF_ROOM, steps * (2 / max(len(observed) - 1, 1)))
        self._low, self._high = low - (high - low) * ranges, high + (high - low) * ranges
        self._dust = tuning.DUST * max(-low, high)
        side = history.side(task.negative_forecast)
        self._side = side * (min(side * low, side * high) >= 0)

    def clamp(self, forecast: Floats) -> Floats:
        within: Floats = np.minimum(np.maximum(forecast, self._low), self._high)
        within[np.abs(within) <= self._dust] = 0.0
        return on_side(within, self._side)
