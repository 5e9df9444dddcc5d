"""Fit candidates at any origin, to no more than was known there.

A fold's history goes in to a model in two places: `Backtester._fit` for a model of one series,
and `PanelFitter` for a model of a panel. Both take the effects out, and `_fit` puts them back.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.candidate import Candidate, Fit, Form, PanelFits
from combocast.core.errors import ModelError
from combocast.core.outcome import Backtest, Trial
from combocast.core.prior import Sizes
from combocast.core.series import Combo, Series
from combocast.core.signs import bounds_of
from combocast.core.task import Task
from combocast.effects.effect import Explanation
from combocast.effects.explaining import explain
from combocast.evaluation.blending import Weights, among, blend
from combocast.models.fitting import fit
from combocast.models.protocols import PanelForecaster
from combocast.models.registry import NETWORK, PANEL_MODELS, known_models, panel_models

Start = tuple[Combo, int]  # with an origin


@dataclass(frozen=True)
class Workings:
    """What a search has fitted so far, from which another process can take it up."""

    trials: tuple[Trial, ...] = ()
    failures: tuple[tuple[Candidate, int, str], ...] = ()  # each with its origin and cause
    explained: tuple[int, ...] = ()  # origins


class Backtester:
    """For one series. It never makes the same fit twice."""

    def __init__(
        self,
        series: Series,
        task: Task,
        panels: PanelFits | None = None,
        trials: Sequence[Trial] = (),
    ) -> None:
        """`trials` are earlier fits to the same history, which need not be repeated."""
        self.series = series
        self.task = task
        self.panels = panels or {}
        self._trials = {trial.candidate: trial for trial in trials}
        self._failures: dict[tuple[Candidate, int], str] = {}
        self._explanations: dict[int, Explanation] = {}
        self._baselines: dict[Candidate, Floats] = {}  # of the final fits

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
        self._failures |= {(one, origin): cause for one, origin, cause in workings.failures}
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
            found = (fits[origin].sizes for fits in self.panels.values() if origin in fits)
            sizes = next(found, None)
            self._explanations[origin] = explain(self.series.until(origin), self.task, sizes)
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
            origin: np.round(
                (1 - literal) * one.factors(horizon) + literal * one.as_stated.factors(horizon), 6
            )
            for origin, one in sorted(self._explanations.items())
        }
        return {origin: one for origin, one in factors.items() if (one != 1).any()}

    def spreads(self, weights: Weights) -> Backtest:
        """Of the baseline, at each origin where a member of this blend gave one."""
        fits = (pair for member in weights for pair in self.panels.get(member, {}).items())
        return {origin: np.array(fit.spread) for origin, fit in fits if fit.spread}

    def _literal(self, weights: Weights) -> Weights:
        return {one: weight for one, weight in weights.items() if self._is_literal(one)}

    def _is_literal(self, candidate: Candidate) -> bool:
        """Such a model gets the history as it is, but for what people have stated."""
        model = known_models(self.task).get(candidate.model)
        return model is not None and model.is_literal

    def _final_parts(self, weights: Weights) -> Iterator[tuple[float, Explanation, Floats]]:
        """Of the members that share an explanation: their weight, and their baseline."""
        literal, whole = self._literal(weights), self.explanation(self.series.end)
        others = {one: weight for one, weight in weights.items() if one not in literal}
        for members, explanation in ((others, whole), (literal, whole.as_stated)):
            if share := sum(members.values()):
                yield share, explanation, blend(among(members, self._baselines), self._baselines)

    def _fit(self, candidate: Candidate, origin: int, form: Form | None) -> Fit:
        explanation = self.explanation_for(candidate, origin)
        baseline, is_final = explanation.baseline, origin == self.series.end
        if candidate not in self.panels:
            fitted = fit(candidate, baseline, self.task, self.task.horizon, form, is_final)
        elif origin in self.panels[candidate]:
            fitted = self.panels[candidate][origin]
        else:
            raise ModelError(f"{candidate.model} had too little to learn from")
        return self.put_back(fitted, clamp(fitted.forecast, baseline, self.task), origin)

    def put_back(self, fitted: Fit, baseline: Floats, origin: int) -> Fit:
        """The fit, with this forecast of the baseline and the series' effects on it."""
        if origin == self.series.end:
            self._baselines[fitted.candidate] = baseline
        side = self.series.until(origin).side(self.task.negative_forecast)
        forecast = self.explanation_for(fitted.candidate, origin).put_back(baseline)
        bounded = np.clip(forecast, *bounds_of(side))
        return Fit(fitted.candidate, bounded, fitted.form, fitted.summary, baseline=baseline)

    def explanation_for(self, candidate: Candidate, origin: int) -> Explanation:
        if not self._is_literal(candidate):
            return self.explanation(origin)
        if self.series.events or self.series.frequency.fiscal:
            return self.explanation(origin).as_stated
        return Explanation(self.series.until(origin))


class PanelFitter:
    """For many series. It takes the effects out once at each origin, whatever the models."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._baselines: dict[Start, tuple[Series, Sizes | None]] = {}

    def fit(
        self, forecaster: PanelForecaster, candidate: Candidate, starts: Sequence[Start]
    ) -> dict[Start, Fit]:
        """Forecasts of the baselines, but for those that the model has too little to go on for.

        At `balanced`, a call that has folds gets the effort of `fast`.
        """
        task = self._task
        if task.effort == "balanced" and any(origin < combo.series.end for combo, origin in starts):
            task = replace(task, effort="fast")  # more examples help a forecast, not its weights
        # Those that start together share their calendar.
        for combo, origin in sorted(starts, key=lambda start: (start[1], start[0].series.start)):
            if (combo, origin) not in self._baselines:
                explanation = explain(combo.series.until(origin), task)
                self._baselines[combo, origin] = explanation.baseline, explanation.sizes
        histories = [replace(one[0], series=self._baselines[one][0].upright) for one in starts]
        fits = {}
        for start, made in zip(starts, forecaster(histories, task, candidate.recipe), strict=True):
            if made:
                baseline, sizes = self._baselines[start]
                values = baseline.sign * made.values
                fits[start] = Fit(
                    candidate, values, made.form, made.summary, sizes, spread=made.spread
                )
        return fits


def network_fits(series: Series, task: Task, origins: Sequence[int] = ()) -> PanelFits:
    """For a series outside any job: at these origins and at its end, if the network is to run."""
    model, candidate, combo = PANEL_MODELS[NETWORK], Candidate(NETWORK), Combo("", (), series)
    if model not in panel_models(task):
        return {}
    starts = [(combo, origin) for origin in (*origins, series.end)]
    fits = PanelFitter(task).fit(model.forecaster(task), candidate, starts)
    return {candidate: {origin: fit for (_, origin), fit in fits.items()}} if fits else {}


def clamp(forecast: Floats, history: Series, task: Task) -> Floats:
    """Keep within a few ranges of the history, with room for its trend to go on twice as fast."""
    observed = history.observed
    low, high = observed.min(), observed.max()
    steps = history.silence + np.arange(1, len(forecast) + 1)
    room = (high - low) * np.maximum(tuning.RANGES_OF_ROOM, 2 * steps / max(len(observed) - 1, 1))
    bounded: Floats = np.clip(forecast, low - room, high + room)
    bounded[np.abs(bounded) <= tuning.DUST * max(-low, high)] = 0.0
    floor, ceiling = bounds_of(history.side(task.negative_forecast))
    return bounded if low < floor or high > ceiling else np.clip(bounded, floor, ceiling)
