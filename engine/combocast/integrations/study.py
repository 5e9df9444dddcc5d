"""The agent's steps for one series, for a caller that takes them one at a time."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial

from combocast.agent.combo import finish
from combocast.agent.ideas import ideas_for
from combocast.agent.planning import Choice, choose
from combocast.agent.search import Search
from combocast.agent.series_bench import SeriesBench
from combocast.agent.toolbox import Toolbox
from combocast.core.candidate import Candidate
from combocast.core.series import Series
from combocast.core.task import Task
from combocast.evaluation.backtest import Backtester
from combocast.evaluation.folds import plan_folds
from combocast.integrations.blend import Blend
from combocast.llm.chat import Endpoint
from combocast.models.fitting import ModelError


class Study:
    def __init__(self, series: Series, task: Task, keys: Mapping[str, str] = {}) -> None:
        self.backtester = Backtester(series, task)
        self.folds = plan_folds(series, task)
        self.bench = SeriesBench(self.backtester, self.folds, keys)

    @property
    def notes(self) -> list[str]:
        asked, origin = self.bench.task.holdout, self.folds.holdout
        spared = 0 if origin is None else self.backtester.series.end - origin
        if asked in (None, spared):
            return []
        return [f"The history is too short for a holdout of {asked}, so it is {spared}."]

    def choose(self, endpoint: Endpoint | None, toolbox_for: Callable[[Search], Toolbox]) -> Choice:
        ideas = partial(ideas_for, self.bench)
        return choose(self.bench, ideas, endpoint, toolbox_for=toolbox_for)

    def blend(self, chosen: Sequence[Candidate]) -> Blend:
        """A choice from an earlier search is backtested first, and left out if that fails."""
        scored = self.bench.evidence.forecasts
        for candidate in chosen:
            if candidate not in scored and self.folds.search:
                with suppress(ModelError):
                    self.bench.run(candidate)
        kept = [candidate for candidate in chosen if candidate in scored]
        outcome = finish(self.backtester, self.folds, self.bench, kept)
        return Blend.of(outcome, self.backtester.series, self.bench.task)
