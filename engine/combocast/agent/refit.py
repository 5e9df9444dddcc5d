"""One combo's update: its stored choice on the new history, with no search and no LLM."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from combocast.agent.combo import Case, Work, assemble, finish
from combocast.agent.experiment import SeriesExperiment, with_verdicts
from combocast.agent.refit_plan import failure_reason
from combocast.core.errors import ModelError
from combocast.core.outcome import Decision, Folds, Member, Outcome
from combocast.evaluation.backtest import Backtester
from combocast.models.registry import PANEL_MODELS, panel_models

_NO_SEARCH = Decision(rationale="An update gave it the default blend, with no search.")


@dataclass(frozen=True)
class Refit(Work):
    """Carries out a `RefitPlan`, whose `start` is `case.previous`."""

    def start(self, case: Case) -> Outcome:
        return case.previous or Outcome("ok")

    def forecast(self, case: Case, start: Outcome, backtester: Backtester) -> Outcome:
        try:
            fitted = (_refitted if start.members else _by_default)(backtester, start)
        except ModelError as error:
            start = replace(start, status="fallback", reason=failure_reason(error))
            fitted = _by_default(backtester, start)
        fitted = replace(fitted, decision=with_verdicts(fitted.decision, fitted, backtester))
        status = fitted.status if start.status == "ok" else start.status
        return replace(fitted, status=status, reason=f"{start.reason} {fitted.reason}".strip())


def _refitted(backtester: Backtester, stored: Outcome) -> Outcome:
    members, note = _without_starved(backtester, stored)
    for member in members:
        plain = member.candidate.unguided
        if plain.model in PANEL_MODELS and plain not in backtester.panels:
            raise ModelError(f"{member.candidate.name} is turned off, or could not be fitted")
    outcome = assemble(
        backtester,
        stored.folds,
        {member.candidate: backtester.carry_forward(member) for member in members},
        {member.candidate: member.weight for member in members},
        {member.candidate: member.backtest_weight for member in members},
    )
    # A fold that was once a forecast keeps the weights that it was issued with.
    backtest = outcome.backtest | stored.backtest
    return replace(
        outcome,
        reason=note,
        backtest=backtest,
        factors=outcome.factors | stored.factors,
        spreads=stored.spreads | outcome.spreads,
        decision=stored.decision,
    )


def _without_starved(backtester: Backtester, stored: Outcome) -> tuple[Sequence[Member], str]:
    """The members, less a global model that has lost the series to learn from; and a note."""
    starved = [member for member in stored.members if _is_starved(member, backtester, stored.folds)]
    others = [member for member in stored.members if member not in starved]
    if not starved or not others:
        return stored.members, ""
    weight = sum(member.weight for member in others)
    backtest_weight = sum(member.backtest_weight for member in others)
    names = " and ".join(member.candidate.model for member in starved)
    return [
        replace(
            one, weight=one.weight / weight, backtest_weight=one.backtest_weight / backtest_weight
        )
        for one in others
    ], f"The panel is now too small for {names}, so the other members share its weight."


def _is_starved(member: Member, backtester: Backtester, folds: Folds) -> bool:
    running = [model.name for model in panel_models(backtester.task) if model.is_trained]
    if member.candidate.model not in running:
        return False
    standing = {trial.candidate: trial.backtest for trial in backtester.trials}
    shared = backtester.panels.get(member.candidate.unguided)
    return shared is None or not {*shared, *standing.get(member.candidate, ())} >= {*folds.origins}


def _by_default(backtester: Backtester, stored: Outcome) -> Outcome:
    experiment = SeriesExperiment(backtester, stored.folds, {})
    return replace(finish(backtester, stored.folds, experiment, ()), decision=_NO_SEARCH)
