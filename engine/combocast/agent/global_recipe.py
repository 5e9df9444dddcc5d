"""The search for the global model's recipe."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from combocast.agent.cohort import USUAL
from combocast.agent.planners import choose
from combocast.agent.replay import Checkpoint, Replay
from combocast.agent.search import Search
from combocast.core.arrays import Floats
from combocast.core.candidate import Candidate, Recipe
from combocast.core.errors import ModelError
from combocast.core.outcome import PanelChoice, Trial
from combocast.core.series import Combo
from combocast.core.task import Task
from combocast.evaluation.backtest import Workings
from combocast.evaluation.blending import Evidence, Weights
from combocast.evaluation.groundwork import CohortFitter
from combocast.llm.chat import Endpoint
from combocast.models.registry import GLOBAL_MODEL, PANEL_MODELS

_OPTIONS = PANEL_MODELS[GLOBAL_MODEL].options


def may_gain_from_search(task: Task, endpoint: Endpoint | None) -> bool:
    return (
        task.effort != "fast" and task.max_iter > 0 and bool(task.effort == "thorough" or endpoint)
    )


def choose_global_recipe(
    combos: Sequence[Combo],
    task: Task,
    endpoint: Endpoint | None,
    checkpoint: Checkpoint | None = None,
) -> PanelChoice:
    try:
        experiment = PanelExperiment(combos, task, checkpoint.workings.trials if checkpoint else ())
    except ModelError:
        return PanelChoice(USUAL)
    replay = Replay(checkpoint, experiment.workings) if checkpoint else None
    choice = choose(experiment, partial(_recipe_rounds, experiment), replay or endpoint)
    # Every combo gets the one recipe, so it has to beat the usual one.
    best = min(
        [USUAL, *choice.candidates], key=lambda one: experiment.evidence.log_loss({one: 1.0})
    )
    return PanelChoice(best, choice.decision)


class PanelExperiment:
    """Scores on the window before the holdout, each series in units of its own size."""

    def __init__(self, combos: Sequence[Combo], task: Task, trials: Sequence[Trial] = ()) -> None:
        if not combos:
            raise ModelError("there are no series to learn from")
        holdout = combos[0].series.end - task.horizon
        self.task = task
        self.default = {USUAL: 1.0}
        self._origin = holdout - task.horizon
        past = [replace(combo, series=combo.series.until(holdout)) for combo in combos]
        self._combos = [combo for combo in past if combo.series.until(self._origin).observed.any()]
        self._combos.sort(key=lambda one: one.series.values.tobytes())
        histories = [combo.series.undisturbed for combo in self._combos]
        self._sizes = np.array([[np.abs(series.observed).mean() or 1] for series in histories])
        self._fitter = CohortFitter(task)
        self._fitted = {trial.candidate: trial.backtest[self._origin] for trial in trials}
        self._forecasts: dict[Candidate, Floats] = {}
        actual = np.array([series.after(self._origin, task.horizon) for series in histories])
        actual = np.where(np.isnan(self.run(USUAL)), np.nan, actual / self._sizes)
        sparse = np.mean([combo.series.is_sparse for combo in self._combos]) > 0.5
        self.evidence = Evidence(actual, self._forecasts, bool(sparse))

    @property
    def regressors(self) -> dict[str, bool]:
        """Whether each is known in advance for any series."""
        every = [named for combo in self._combos for named in combo.series.regressors.items()]
        known = {name for name, regressor in every if regressor.known}
        return {name: name in known for name, _ in every}

    def summary(self) -> dict[str, Any]:
        series = [combo.series for combo in self._combos]
        return {
            "task": "choose one recipe for a model that is fitted across all the series",
            "series_sampled": len(series),
            "period": series[0].calendar.date_type,
            "horizon": self.task.horizon,
            "median_length": int(np.median([len(history.values) for history in series])),
            "sparse_share": round(float(np.mean([history.is_sparse for history in series])), 2),
            "regressors_known_in_advance": self.regressors,
            "holidays_available": self.task.holiday_country is not None,
            "recipe_options": sorted(_OPTIONS),
        }

    def opening(self) -> dict[str, Any]:
        return self.summary()

    def as_shown(self, candidate: Candidate) -> Candidate:
        return candidate

    def arranged(self, chosen: Sequence[Candidate]) -> tuple[Weights, Sequence[Candidate]]:
        return self.default, chosen

    def forecasters(self) -> Mapping[str, dict[str, Any]]:
        about = "Boosted trees fitted across series"
        return {GLOBAL_MODEL: {"family": "global", "about": about, "options": sorted(_OPTIONS)}}

    def canonical(self, candidate: Candidate) -> Candidate:
        recipe = candidate.recipe
        if refused := sorted(recipe.model_dump(exclude_defaults=True).keys() - _OPTIONS):
            raise ModelError(f"{GLOBAL_MODEL} does not take {refused}, only {sorted(_OPTIONS)}")
        if unknown := sorted(set(recipe.regressors) - self.regressors.keys()):
            raise ModelError(f"Unknown regressors {unknown}")
        if recipe.holidays and not self.task.holiday_country:
            raise ModelError("holidays needs the holiday_country setting, which is not set")
        regressors = tuple(sorted(set(recipe.regressors)))
        return Candidate(GLOBAL_MODEL, recipe.model_copy(update={"regressors": regressors}))

    def workings(self) -> Workings:
        """Each trial has a row of forecasts for each series."""
        fitted = self._fitted.items()
        return Workings(tuple(Trial(one, {self._origin: values}) for one, values in fitted))

    def run(self, candidate: Candidate) -> Floats:
        if candidate not in self._fitted:
            self._fitted[candidate] = self._fit(candidate)
        values = self._fitted[candidate]
        usual = self._forecasts.get(USUAL, values)
        self._forecasts[candidate] = np.where(np.isnan(values), usual, values)
        return self._forecasts[candidate]

    def _fit(self, candidate: Candidate) -> Floats:
        forecaster = PANEL_MODELS[GLOBAL_MODEL].forecaster(self.task)
        starts = [(combo, self._origin) for combo in self._combos]
        if not (fits := self._fitter.fit(forecaster, candidate, starts)):
            raise ModelError("the panel is too small to learn from")
        missing = np.full(self.task.horizon, np.nan)
        explained = zip(self._fitter.explain(starts), map(fits.get, starts), strict=True)
        forecasts = [how.put_back(fit.forecast) if fit else missing for how, fit in explained]
        scaled: Floats = np.array(forecasts) / self._sizes
        return scaled


def _recipe_rounds(experiment: PanelExperiment, search: Search) -> Iterator[list[Candidate]]:
    unknown = tuple(name for name, known in experiment.regressors.items() if not known)
    recipes = [
        Recipe(regressors=unknown),
        Recipe(clean_outliers=experiment.task.effort == "thorough"),
    ]
    yield [Candidate(GLOBAL_MODEL, recipe) for recipe in recipes]
