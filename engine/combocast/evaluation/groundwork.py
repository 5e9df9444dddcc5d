"""Work that is quicker for many series at once, done before any of them is looked at alone."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from combocast.core.candidate import Candidate, Fit
from combocast.core.rows import groups
from combocast.core.series import Combo
from combocast.core.task import Task
from combocast.effects.effect import Explanation
from combocast.effects.explaining import explain_all
from combocast.evaluation.backtest import Backtester, Groundwork
from combocast.models.fitting import fit_all
from combocast.models.protocols import PanelForecaster, Prediction
from combocast.models.registry import known_models

Start = tuple[Combo, int]  # with an origin

_VALUES_AT_ONCE = 400_000  # whose effects take up to 100 MB


class CohortFitter:
    """It takes the effects out once at each origin, whatever the models."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self.groundwork: dict[Combo, Groundwork] = defaultdict(
            lambda: Groundwork(is_in_cohort=True)
        )
        self._bases: dict[tuple[Candidate, Start], Prediction] = {}

    def explain(self, starts: Sequence[Start]) -> list[Explanation]:
        new = [(combo, at) for combo, at in starts if at not in self.groundwork[combo].explanations]
        histories = {(combo, origin): combo.series.until(origin) for combo, origin in new}
        new.sort(key=lambda start: len(histories[start].values))  # like ones are worked together
        calls = np.cumsum([len(histories[start].values) for start in new]) // _VALUES_AT_ONCE
        for positions in groups(calls.tolist()).values():
            part = [new[at] for at in positions]
            explanations = explain_all([histories[start] for start in part], self._task)
            for start, found in zip(part, explanations, strict=True):
                kept = found if _is_final(start) else found.shortened()
                self.groundwork[start[0]].explanations[start[1]] = kept
        return [self.groundwork[combo].explanations[origin] for combo, origin in starts]

    def fit(
        self, forecaster: PanelForecaster, candidate: Candidate, starts: Sequence[Start]
    ) -> dict[Start, Fit]:
        """A panel model's forecasts of the baselines, but where it has too little to go on."""
        explanations = dict(zip(starts, self.explain(starts), strict=True))
        made = {start: self._bases.pop((candidate, start), None) for start in starts}
        lacking = [start for start in starts if not made[start]]
        histories = [replace(one[0], series=explanations[one].baseline.upright) for one in lacking]
        if histories:
            made |= zip(lacking, forecaster(histories, self._task, candidate.recipe), strict=True)
        fits = {}
        for start, prediction in made.items():
            if prediction:
                fits[start] = _fit_of(candidate, prediction, explanations[start], start)
                for model, base in prediction.bases.items():
                    self._bases[Candidate(model), start] = base
        return fits

    def fit_each(self, candidate: Candidate, starts: Sequence[Start]) -> None:
        """A model of one series. Its fits go into the groundwork."""
        if not known_models(self._task)[candidate.model].is_literal:
            self.explain(starts)
        for is_final in (False, True):
            part = [start for start in starts if _is_final(start) == is_final]
            histories = [self._backtester(combo).history_for(candidate, at) for combo, at in part]
            fits = fit_all(candidate, histories, self._task, summarise=is_final)
            for (combo, origin), fitted in zip(part, fits, strict=True):
                self.groundwork[combo].fits[candidate, origin] = fitted

    def _backtester(self, combo: Combo) -> Backtester:
        return Backtester(combo.series, self._task, groundwork=self.groundwork[combo])


def _is_final(start: Start) -> bool:
    return start[1] == start[0].series.end


def _fit_of(candidate: Candidate, made: Prediction, explanation: Explanation, start: Start) -> Fit:
    values, summary = explanation.baseline.sign * made.values, made.summary * _is_final(start)
    return Fit(candidate, values, made.form, summary, explanation.sizes, spread=made.spread)
