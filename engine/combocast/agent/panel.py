"""One more search, with the same tools and planners, chooses the global model's recipe."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from combocast.agent.planning import choose
from combocast.agent.search import Search
from combocast.core.arrays import Floats
from combocast.core.candidate import Candidate, Recipe
from combocast.core.outcome import PanelChoice
from combocast.core.series import Combo
from combocast.core.task import Task
from combocast.evaluation.blending import Evidence
from combocast.llm.chat import Endpoint
from combocast.models.fitting import ModelError
from combocast.models.panel import GLOBAL_MODEL, OPTIONS, forecast_panel

USUAL = Candidate(GLOBAL_MODEL)


def may_gain_from_search(task: Task, has_regressors: bool, endpoint: Endpoint | None) -> bool:
    has_ideas = has_regressors or task.holiday_country or task.effort == "thorough" or endpoint
    return task.effort != "fast" and task.max_iter > 0 and bool(has_ideas)


def choose_global_recipe(
    combos: Sequence[Combo], task: Task, endpoint: Endpoint | None
) -> PanelChoice:
    try:
        bench = PanelBench(combos, task)
    except ModelError:
        return PanelChoice(USUAL)
    choice = choose(bench, partial(_ideas, bench), endpoint)
    # Every combo gets the one recipe, so it has to beat the usual one.
    best = min([USUAL, *choice.candidates], key=lambda one: bench.evidence.log_loss({one: 1.0}))
    return PanelChoice(best, choice.decision)


class PanelBench:
    """Scores on the window before the holdout, each series in units of its own size."""

    def __init__(self, combos: Sequence[Combo], task: Task) -> None:
        if not combos:
            raise ModelError("there are no series to learn from")
        holdout = combos[0].series.end - task.horizon
        self.task = task
        self.default = {USUAL: 1.0}
        self._origin = holdout - task.horizon
        past = [replace(combo, series=combo.series.until(holdout)) for combo in combos]
        self._combos = [one for one in past if one.series.until(self._origin).observed.any()]
        self._combos.sort(key=lambda one: one.series.values.tobytes())
        self._sizes = np.array([[np.abs(one.series.observed).mean()] for one in self._combos])
        self._forecasts: dict[Candidate, Floats] = {}
        actual = np.array([one.series.after(self._origin, task.horizon) for one in self._combos])
        actual = np.where(np.isnan(self.run(USUAL)), np.nan, actual / self._sizes)
        sparse = np.mean([one.series.is_sparse for one in self._combos]) > 0.5
        self.evidence = Evidence(actual, self._forecasts, bool(sparse))

    @property
    def regressors(self) -> dict[str, bool]:
        """Whether each is known in advance for any series."""
        every = [one for combo in self._combos for one in combo.series.regressors.items()]
        known = {name for name, regressor in every if regressor.known}
        return {name: name in known for name, _ in every}

    def summary(self) -> dict[str, Any]:
        series = [combo.series for combo in self._combos]
        return {
            "task": "choose one recipe for a model that is fitted across all the series",
            "series_sampled": len(series),
            "period": series[0].calendar.date_type,
            "horizon": self.task.horizon,
            "median_length": int(np.median([len(one.values) for one in series])),
            "sparse_share": round(float(np.mean([one.is_sparse for one in series])), 2),
            "regressors_known_in_advance": self.regressors,
            "holidays_available": self.task.holiday_country is not None,
            "recipe_options": sorted(OPTIONS),
        }

    def forecasters(self) -> Mapping[str, dict[str, Any]]:
        about = "Boosted trees fitted across series"
        return {GLOBAL_MODEL: {"family": "global", "about": about, "options": sorted(OPTIONS)}}

    def canonical(self, candidate: Candidate) -> Candidate:
        recipe = candidate.recipe
        if refused := sorted(recipe.model_dump(exclude_defaults=True).keys() - OPTIONS):
            raise ModelError(f"{GLOBAL_MODEL} does not take {refused}, only {sorted(OPTIONS)}")
        if unknown := sorted(set(recipe.regressors) - self.regressors.keys()):
            raise ModelError(f"Unknown regressors {unknown}")
        if recipe.holidays and not self.task.holiday_country:
            raise ModelError("holidays needs the holiday_country setting, which is not set")
        regressors = tuple(sorted(set(recipe.regressors)))
        return Candidate(GLOBAL_MODEL, recipe.model_copy(update={"regressors": regressors}))

    def run(self, candidate: Candidate) -> Floats:
        forecasts = forecast_panel(self._combos, self._origin, self.task, candidate.recipe)
        if not any(forecasts):
            raise ModelError("the panel is too small to learn from")
        missing = np.full(self.task.horizon, np.nan)
        values = np.array([one.values if one else missing for one in forecasts]) / self._sizes
        usual = self._forecasts.get(USUAL, values)
        self._forecasts[candidate] = np.where(np.isnan(values), usual, values)
        return self._forecasts[candidate]


def _ideas(bench: PanelBench, search: Search) -> Iterator[list[Candidate]]:
    regressors = bench.regressors
    recipes = [
        Recipe(regressors=tuple(name for name, known in regressors.items() if known)),
        Recipe(regressors=tuple(regressors)),
        Recipe(holidays=bench.task.holiday_country is not None),
        Recipe(clean_outliers=bench.task.effort == "thorough"),
    ]
    yield [Candidate(GLOBAL_MODEL, recipe) for recipe in recipes]
