"""What an update does with one combo, and why. Every such decision is made here."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from combocast.agent.combo import without_fitting
from combocast.core.arrays import Floats
from combocast.core.candidate import Candidate
from combocast.core.outcome import Backtest, Decision, Folds, Member, Outcome, Trial
from combocast.core.series import Combo, Regressor, Series
from combocast.core.task import Task
from combocast.evaluation.folds import origin_grid, useful_origins
from combocast.models.defaults import BENCHMARK, LAST_RESORT
from combocast.models.panel.combonet import model as combonet
from combocast.models.registry import GLOBAL_MODEL, NETWORK, PANEL_MODELS, known_models, may_keep

# reuse: the stored choice, with its backtests. refit: the stored choice, backtested again.
# default: the default blend. search: a new search, from the stored choice. none: no model at all.
Plan = Literal["reuse", "refit", "default", "search", "none"]
# What became of the combo, as `update_checks.action` tells it.
Action = Literal["refitted", "new", "defaults", "failed", "discontinued", "skipped"]


@dataclass(frozen=True)
class RefitPlan:
    plan: Plan
    action: Action
    reason: str
    start: Outcome  # the new folds, with the members, backtests and facts that still stand
    restated_from: int | None = None
    unknown_regressors: tuple[str, ...] = ()  # in use, and their future is no longer given


def plan_refit(
    combo: Combo,
    old: Series | None,
    stored: Outcome | None,
    origins: list[int],
    task: Task,
    negative_before: bool | None = None,
) -> RefitPlan:
    """`old`, `stored` and `negative_before`, its `negative_forecast`, are the previous version's.

    The panel shares `origins`.
    """
    series = combo.series
    if old is None or stored is None or not len(old.observed):
        start = Outcome("ok", folds=folds_among(series, origins, series.start, task))
        plan = RefitPlan("default", "new", "It is new.", start)
    else:
        plan = _continue(series, old, stored, origins, task, negative_before)
    if unfitted := without_fitting(combo, task):
        action: Action = "discontinued" if combo.discontinued else "skipped"
        return replace(plan, plan="none", action=action, reason=unfitted.reason)
    return plan


def _continue(
    series: Series,
    old: Series,
    stored: Outcome,
    origins: list[int],
    task: Task,
    negative_before: bool | None,
) -> RefitPlan:
    used = {name for member in stored.members for name in member.candidate.recipe.regressors}
    used |= set(stored.decision.regressors_kept)
    restated = restated_from(old, series, used)
    # A backtest that knew a regressor's future says nothing of a forecast that does not.
    switched = [name for name in sorted(used) if _is_known(name, old) != _is_known(name, series)]
    # Nor does one that was cut off at zero, of a forecast that is not.
    has_other_signs = old.side(negative_before) != old.side(task.negative_forecast)
    has_other_weights = any(map(_has_other_weights, stored.members))
    no_choice = _why_no_choice(stored)
    if no_choice:
        folds = folds_among(series, origins, series.start, task)
    else:
        own = [origin for origin in origins if origin in stored.backtest or origin >= old.end]
        unseen_from = old.end if stored.folds.holdout is None else stored.folds.holdout
        folds = folds_among(series, own, unseen_from, task)
    told = _told_otherwise_from(old, series)
    changed = min((period for period in (restated, told) if period is not None), default=series.end)
    standing = [origin for origin in folds.origins if origin < changed]
    is_outdated = switched or has_other_signs or has_other_weights
    start = _standing_fits([] if is_outdated else standing, stored, old.end, task.horizon)
    start = replace(start, folds=folds)
    if no_choice:
        return RefitPlan("default", "defaults", no_choice, start, restated)

    # The facts last as long as the holdout, so they are about a horizon old at most.
    is_alike = (
        restated is None and not switched and old.regressors.keys() == series.regressors.keys()
    )
    start = replace(
        start, eda=stored.eda if is_alike and folds.holdout == stored.folds.holdout else ()
    )
    candidates = [member.candidate for member in stored.members]
    if obstacle := _obstacle(candidates, series, task):
        reason = failure_reason(obstacle)
        start = replace(start, status="fallback", reason=reason)
        return RefitPlan("default", "failed", reason, start, restated)

    start = replace(
        start,
        members=tuple(replace(member, summary=()) for member in stored.members),
        decision=replace(stored.decision, transcript=()),  # its tokens were counted then
    )
    if switched:
        unknown = tuple(name for name in switched if not _is_known(name, series))
        change = "no longer" if unknown else "now"
        reason = (
            f"The future of {', '.join(unknown or switched)} is {change} given, so its accuracy "
            "was measured again."
        )
        start = replace(start, reason=reason)
        return RefitPlan("refit", "refitted", reason, start, restated, unknown)
    if has_other_signs:
        return RefitPlan("refit", "refitted", "Its allowed signs changed.", start, restated)
    if has_other_weights:
        reason = "This release's network is new to it, so its accuracy was measured again."
        return RefitPlan("refit", "refitted", reason, start, restated)
    if restated is not None:
        reason = f"Its history changed from {series.calendar.dates(restated)} on."
        return RefitPlan("refit", "refitted", reason, start, restated)
    if told is not None:
        return RefitPlan("refit", "refitted", "The events in its history changed.", start)
    return RefitPlan("reuse", "refitted", "Its earlier history is unchanged.", start)


def _has_other_weights(member: Member) -> bool:
    return member.candidate.model in (NETWORK, GLOBAL_MODEL) and member.form != combonet.form()


def _told_otherwise_from(old: Series, new: Series) -> int | None:
    """The first origin that sees other events. Those that hide values show as a restatement."""
    changed = {event for event in {*old.events} ^ {*new.events} if event.kind != "constrained"}
    return min((event.known_from for event in changed if event.known_from <= old.end), default=None)


def _is_known(name: str, series: Series) -> bool:
    return name in series.regressors and series.regressors[name].known


def failure_reason(cause: object) -> str:
    return f"The stored choice failed, so it got the default models: {cause}."


def _why_no_choice(stored: Outcome) -> str | None:
    """A stand-in is no choice, and more of the default models fit as a series grows."""
    candidates = [member.candidate for member in stored.members]
    if not candidates:
        return "It had no model."
    if not stored.folds.search:
        return "It was too short for a choice of its own."
    gave_up = stored.status == "fallback" and candidates == [LAST_RESORT]
    if gave_up or stored.decision == Decision():
        return "Its models had failed, hung or crashed, so it had only a stand-in."
    return None


def _obstacle(candidates: Iterable[Candidate], series: Series, task: Task) -> str | None:
    """What the stored choice needs, and the settings no longer give."""
    for candidate in candidates:
        model = candidate.model
        if gone := [name for name in candidate.recipe.regressors if name not in series.regressors]:
            return f"it uses {gone[0]}, which is no longer in external_regressors"
        if candidate.recipe.holidays and not task.holiday_country:
            return "it uses holidays, and holiday_country is no longer set"
        if model in PANEL_MODELS:
            continue
        if model not in known_models(task):
            return f"{model} needs register_model, and naming in the settings"
        if not may_keep(model, task):
            return f"the settings no longer allow {model}"
    return None


def _standing_fits(origins: list[int], stored: Outcome, issued_at: int, horizon: int) -> Outcome:
    """The members' and the blend's forecasts from these origins, the issued one among them."""

    def kept(backtest: Backtest) -> Backtest:
        wanted = (origin for origin in origins if len(backtest.get(origin, ())) >= horizon)
        return {origin: backtest[origin][:horizon] for origin in wanted}

    if stored.forecast is None or not stored.members:
        return Outcome("ok")
    tried = {trial.candidate: trial for trial in stored.trials}
    trials = {BENCHMARK: tried.get(BENCHMARK, Trial(BENCHMARK, {}))}
    for member in stored.members:
        trial = tried.get(member.candidate, Trial(member.candidate, {}))
        trials[member.candidate] = replace(
            trial, backtest={**trial.backtest, issued_at: member.forecast}
        )
    return Outcome(
        "ok",
        backtest=kept({**stored.backtest, issued_at: stored.forecast}),
        factors=kept(stored.factors),
        spreads=kept(stored.spreads),
        trials=tuple(replace(trial, backtest=kept(trial.backtest)) for trial in trials.values()),
    )


def restated_from(old: Series, new: Series, regressors: Iterable[str]) -> int | None:
    """The first period that differs. Dropping the oldest periods restates nothing."""
    pairs = [(old.values, new.values)]
    for name in regressors:
        if name in old.regressors and name in new.regressors:
            before = old.regressors[name]
            pairs.append((before.values, _coded_as(before, new.regressors[name])))
    length = max(old.end + 1 - new.start, 0)
    same = np.ones(length, bool)
    for was, now in pairs:
        aligned = Series(old.calendar, old.start, was).after(new.start - 1, length)
        same &= np.isclose(aligned, now[:length], rtol=1e-9, atol=0, equal_nan=True)
    return None if same.all() else new.start + int(same.argmin())


def _coded_as(old: Regressor, new: Regressor) -> Floats:
    """A new label shifts the positions of those that sort after it."""
    if not new.labels:
        return new.values
    positions = {label: position for position, label in enumerate(old.labels)}
    codes = np.array([*(positions.get(label, -1) for label in new.labels), np.nan])
    return np.asarray(codes[np.nan_to_num(new.values, nan=-1).astype(int)])


def roll_origins(stored: Iterable[int], issued_at: int, end: int, task: Task) -> list[int]:
    """The panel's origins, oldest first: as many whole windows as a search has, and those since."""
    last_whole = end - task.horizon
    origins = _spaced(sorted({*stored} - {issued_at}), task)
    if issued_at < end:
        origins.append(issued_at)
    if issued_at < last_whole:  # or the newest periods would be in no fold
        origins.append(last_whole)
    wanted = sum(origin <= last_whole for origin in origin_grid(end, task))
    whole = [origin for origin in origins if origin <= last_whole]
    return whole[-wanted:] + origins[len(whole) :]


def folds_among(series: Series, origins: list[int], unseen_from: int, task: Task) -> Folds:
    """The holdout is the newest whole window that starts no earlier than `unseen_from`.

    Until there is a whole one, it is the longest.
    """
    useful = useful_origins(series, origins, task)
    unseen = [origin for origin in useful if origin >= unseen_from]
    if not unseen:
        return Folds(useful)
    holdout = max((one for one in unseen if one + task.horizon <= series.end), default=unseen[0])
    earlier = [origin for origin in useful if origin < holdout]
    search = useful_origins(series.until(holdout), earlier, task)
    return Folds(search, holdout, tuple(origin for origin in useful if origin > holdout))


def _spaced(origins: list[int], task: Task) -> list[int]:
    """Folds that nearly coincide would crowd out the older ones, and say little more."""
    half = max(task.horizon // 2, 1)
    gap = min(task.back_test_spacing or half, half)
    kept: list[int] = []
    for origin in origins:
        if not kept or origin - kept[-1] >= gap:
            kept.append(origin)
    return kept
