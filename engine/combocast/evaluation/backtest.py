"""Fit candidates to one series at any origin, and never the same thing twice."""

from collections.abc import Sequence
from dataclasses import replace

from combocast.core.candidate import Candidate, Forecast, Form, PanelForecast
from combocast.core.outcome import Backtest, Trial
from combocast.core.series import Series
from combocast.core.task import Task
from combocast.evaluation.guard import rein_in
from combocast.models.fitting import ModelError, fit


class Backtester:
    def __init__(
        self,
        series: Series,
        task: Task,
        panels: Sequence[PanelForecast] = (),
        trials: Sequence[Trial] = (),
    ) -> None:
        """`trials` are earlier fits to the same history, which need not be repeated."""
        self.series = series
        self.task = task
        self.panels = {panel.candidate: panel for panel in panels}
        self._trials = {trial.candidate: trial for trial in trials}

    @property
    def trials(self) -> tuple[Trial, ...]:
        return tuple(self._trials.values())

    def adopt(self, trials: Sequence[Trial]) -> None:
        """Take on fits to the same history that were made elsewhere."""
        self._trials |= {trial.candidate: trial for trial in trials}

    def backtest(self, candidate: Candidate, origins: Sequence[int]) -> Backtest:
        """The form chosen at the earliest origin is refitted at the later ones."""
        trial = self._trials.get(candidate, Trial(candidate, {}))
        for origin in sorted(set(origins) - trial.backtest.keys()):
            forecast = self._forecast(candidate, origin, trial.form)
            trial = Trial(candidate, {**trial.backtest, origin: forecast.values}, forecast.form)
            self._trials[candidate] = trial
        return {origin: trial.backtest[origin] for origin in origins}

    def final(self, candidate: Candidate, form: Form | None = None) -> Forecast:
        """Fit on all the history, choosing the form afresh unless one is given."""
        return self._forecast(candidate, self.series.end, form)

    def _forecast(self, candidate: Candidate, origin: int, form: Form | None) -> Forecast:
        history = self.series.until(origin)
        if candidate in self.panels:
            forecast = _from_panel(self.panels[candidate], origin)
        else:
            is_final = origin == self.series.end
            forecast = fit(candidate, history, self.task, self.task.horizon, form, is_final)
        return replace(forecast, values=rein_in(forecast.values, history, self.task))


def _from_panel(panel: PanelForecast, origin: int) -> Forecast:
    if origin not in panel.forecasts:
        raise ModelError(f"{panel.candidate.model} had too little to learn from")
    return Forecast(panel.forecasts[origin], summary=panel.summary)
