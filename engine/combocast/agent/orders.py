"""Which forecasts a combo will need from the foundation models, before its turn comes."""

from collections.abc import Collection, Iterator

from combocast.agent.combo import Case
from combocast.core.candidate import Candidate
from combocast.core.outcome import Outcome
from combocast.core.series import Series
from combocast.core.task import Task
from combocast.evaluation.folds import plan_folds
from combocast.models.foundation import Order, usual_candidate


def orders_for(case: Case, models: Collection[str], task: Task) -> Iterator[Order]:
    """A search needs every fold. An update, which has a `previous`, needs only the new ones."""
    series = case.combo.series
    stored = case.previous or Outcome("ok", folds=plan_folds(series, task))
    standing = {trial.candidate: trial.backtest for trial in stored.trials}
    for candidate in _candidates(series, stored, models):
        lacking = [one for one in stored.folds.origins if one not in standing.get(candidate, ())]
        yield Order(series, candidate, [*lacking, series.end])


def _candidates(series: Series, stored: Outcome, models: Collection[str]) -> list[Candidate]:
    """The stored choice's own, or else the usual ones, which the default blend falls back on."""
    chosen = [member.candidate for member in stored.members]
    uses = {name for candidate in chosen for name in candidate.recipe.regressors}
    if chosen and uses <= series.regressors.keys():
        return [candidate for candidate in chosen if candidate.model in models]
    return [usual_candidate(model, series) for model in models]
