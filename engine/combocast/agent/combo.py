"""One combo, from its history to its outcome."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from combocast.agent.experiment import SeriesExperiment, with_verdicts
from combocast.agent.planners import choose
from combocast.agent.replay import Checkpoint, Replay
from combocast.agent.rules import candidate_rounds
from combocast.core.candidate import Candidate, Fact, Fit, PanelFits
from combocast.core.describing import describing
from combocast.core.errors import ModelError
from combocast.core.outcome import Backtest, Folds, Member, Outcome
from combocast.core.series import Combo
from combocast.core.task import Task
from combocast.effects.suggestions import LIKELY_EVENTS, likely_events
from combocast.evaluation.backtest import Backtester, Groundwork
from combocast.evaluation.blending import Evidence, Weights, among, anchor_of, blend, weigh
from combocast.evaluation.components import components_of
from combocast.evaluation.folds import plan_folds
from combocast.evaluation.metrics import actuals_at, forecasts_at
from combocast.llm.chat import Endpoint
from combocast.models.defaults import BENCHMARK, LAST_RESORT

JUMP_NOTE = (
    "It ends on a jump that may be a one-off or a new level, so its interval is wider. "
    "Check the last values."
)


@dataclass(frozen=True)
class Case:
    """All that is known about a combo when its turn comes."""

    combo: Combo
    panels: PanelFits = field(default_factory=dict)
    previous: Outcome | None = None
    checkpoint: Checkpoint | None = None  # where its chat is held elsewhere
    facts: tuple[Fact, ...] = ()
    groundwork: Groundwork = field(default_factory=Groundwork)


@dataclass(frozen=True)
class Work(ABC):
    """What a job does with each combo. It holds no state, so one serves them all."""

    task: Task

    def __call__(self, case: Case) -> Outcome:
        outcome = without_fitting(case.combo, self.task)
        if not outcome:
            start, series = self.start(case), case.combo.series
            backtester = Backtester(series, self.task, case.panels, start.trials, case.groundwork)
            outcome = self.forecast(case, start, backtester)
        reason = " ".join(filter(None, [outcome.reason, *notes_on(case.combo, outcome)]))
        return replace(outcome, reason=reason, eda=case.facts + outcome.eda)

    @property
    def follows_rules(self) -> bool:
        return False

    @abstractmethod
    def start(self, case: Case) -> Outcome:
        """The combo's folds, with any members, backtests and facts that still stand."""

    @abstractmethod
    def forecast(self, case: Case, start: Outcome, backtester: Backtester) -> Outcome: ...


@dataclass(frozen=True)
class Agent(Work):
    """A search. Each combo has its own, with its own chat."""

    key_names: Sequence[str]
    endpoint: Endpoint | Replay | None = None
    why_no_llm: str = ""  # where one was wanted

    @property
    def follows_rules(self) -> bool:
        return self.endpoint is None and self.task.effort != "fast"

    def start(self, case: Case) -> Outcome:
        return Outcome("ok", folds=plan_folds(case.combo.series, self.task))

    def forecast(self, case: Case, start: Outcome, backtester: Backtester) -> Outcome:
        if case.checkpoint:
            backtester.resume(case.checkpoint.workings)
        folds = start.folds
        keys = dict(zip(self.key_names, case.combo.keys, strict=True))
        experiment = SeriesExperiment(
            backtester, folds, {name: keys[name] or "(all)" for name in keys}
        )
        incumbents = [member.candidate for member in case.previous.members] if case.previous else []
        choice = choose(
            experiment,
            partial(candidate_rounds, experiment),
            Replay(case.checkpoint, backtester.workings) if case.checkpoint else self.endpoint,
            incumbents,
            why_no_llm=self.why_no_llm,
        )
        outcome = finish(backtester, folds, experiment, choice.candidates)
        return replace(
            outcome,
            status="fallback" if choice.trouble else outcome.status,
            reason=choice.trouble or outcome.reason,
            decision=with_verdicts(choice.decision, outcome, backtester),
        )


def rescue(task: Task, case: Case, why: str) -> Outcome:
    """For a combo that hung or crashed. Seasonal naive cannot, and the panel's fits are made."""
    series = case.combo.series
    safe = replace(task, models_to_run=(BENCHMARK.model,), models_not_to_run=(), extra_models=())
    backtester = Backtester(series, safe, case.panels)
    folds = case.previous.folds if case.previous else plan_folds(series, task)
    if outcome := without_fitting(case.combo, task):
        return outcome
    outcome = finish(backtester, folds, SeriesExperiment(backtester, folds, {}), ())
    used = " and ".join(member.candidate.model for member in outcome.members)
    reason = f"{why}, so it was forecast by {used}."
    return replace(outcome, status="fallback", reason=reason, eda=case.facts + outcome.eda)


def without_fitting(combo: Combo, task: Task) -> Outcome | None:
    """The outcome of a combo that needs no model."""
    if combo.discontinued and combo.is_averaged:
        return Outcome("ok", "Discontinued, so it has no rate.")
    if combo.discontinued:
        return Outcome("ok", "Discontinued, so forecast as zero.", forecast=np.zeros(task.horizon))
    reason = reason_to_skip(combo, task)
    return Outcome("skipped", reason) if reason else None


def reason_to_skip(combo: Combo, task: Task) -> str | None:
    """Whether it has too little recent history for any model."""
    series = combo.series
    if combo.discontinued:
        return None
    if not len(series.observed):
        return None if series.launch else "It has no observed value."
    limit = task.max_silent_periods
    if limit is None:
        limit = series.frequency.most_silence
    if series.silence > limit:
        last_seen = series.calendar.dates(series.end - series.silence)
        return (
            f"Last observed on {last_seen}, {series.silence} periods before the history ends; "
            f"max_silent_periods is {limit}."
        )
    return None


def notes_on(combo: Combo, outcome: Outcome) -> list[str]:
    series, notes = combo.series, list(combo.notes)
    if outcome.members and series.silence:
        last_seen = series.calendar.dates(series.end - series.silence)
        notes.append(f"Last observed on {last_seen}, and forecast across the gap.")
    if outcome.members and series.like is not None:
        notes.append("It is a launch, so its forecast also rests on the history of others.")
    if outcome.doubt:
        notes.append(JUMP_NOTE)
    if outcome.members and not outcome.folds.origins:
        notes.append("Too short to backtest.")
    return notes


def finish(
    backtester: Backtester, folds: Folds, experiment: SeriesExperiment, chosen: Sequence[Candidate]
) -> Outcome:
    """Measure the search's blend on the holdout; only then weigh and fit on all the history."""
    default, chosen = experiment.arranged(chosen)
    anchor = anchor_of(default, chosen, experiment.evidence)
    searched = weigh(anchor, chosen, experiment.evidence)
    finals, backtests = _fit_all(backtester, folds, searched)
    if not finals:
        return _last_resort(backtester, folds)
    evidence = _evidence(backtester, folds, backtests, experiment.evidence.sparse)
    weights = weigh(among(anchor, finals), [one for one in chosen if one in finals], evidence)
    return assemble(backtester, folds, finals, weights, among(searched, finals))


def _fit_all(
    backtester: Backtester, folds: Folds, candidates: Weights
) -> tuple[dict[Candidate, Fit], dict[Candidate, Backtest]]:
    finals, backtests = {}, {}
    for candidate in candidates:
        with suppress(ModelError):
            backtest = backtester.backtest(candidate, folds.origins)
            finals[candidate], backtests[candidate] = backtester.final(candidate), backtest
    return finals, backtests


def _evidence(
    backtester: Backtester, folds: Folds, backtests: Mapping[Candidate, Backtest], sparse: bool
) -> Evidence:
    horizon = backtester.task.horizon
    forecasts = {one: forecasts_at(backtests[one], folds.origins, horizon) for one in backtests}
    actual = actuals_at(backtester.series.undisturbed, folds.origins, horizon)
    return Evidence(actual, forecasts, sparse, backtester.task.metric)


def _last_resort(backtester: Backtester, folds: Folds) -> Outcome:
    weights = {LAST_RESORT: 1.0}
    finals = {LAST_RESORT: backtester.final(LAST_RESORT)}
    outcome = assemble(backtester, folds, finals, weights, weights)
    reason = "No chosen model could be fitted, so the last value was carried forward."
    return replace(outcome, status="fallback", reason=reason)


def assemble(
    backtester: Backtester,
    folds: Folds,
    finals: Mapping[Candidate, Fit],
    weights: Weights,
    backtest_weights: Weights,
) -> Outcome:
    """`backtest_weights` must owe nothing to the holdout."""
    with suppress(ModelError):
        backtester.backtest(BENCHMARK, folds.origins)
    backtests = {one: backtester.backtest(one, folds.origins) for one in backtest_weights}
    explanation = backtester.explanation(backtester.series.end)
    facts: list[Fact] = []
    with describing(LIKELY_EVENTS, facts):
        facts += likely_events(explanation)
    members = tuple(
        Member(**vars(finals[one]), weight=weight, backtest_weight=backtest_weights.get(one, 0.0))
        for one, weight in weights.items()
    )
    return Outcome(
        "ok",
        members=members,
        forecast=blend(weights, {candidate: finals[candidate].forecast for candidate in weights}),
        folds=folds,
        backtest={
            origin: blend(backtest_weights, {one: backtests[one][origin] for one in backtests})
            for origin in folds.origins
        },
        trials=backtester.trials,
        components=components_of(backtester, members),
        factors=backtester.factors(weights),
        spreads=backtester.spreads(weights),
        doubt=explanation.doubt,
        guessed=backtester.guessed(weights),
        eda=tuple(facts),
    )
