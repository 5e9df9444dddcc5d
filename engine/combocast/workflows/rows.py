"""One combo's rows in each table that describes its search."""

import json
from collections.abc import Iterator, Sequence

import numpy as np

from combocast.core.candidate import Fact
from combocast.core.outcome import Backtest, Decision, Member
from combocast.core.series import Series
from combocast.evaluation.metrics import score_at
from combocast.models.defaults import BENCHMARK
from combocast.workflows.batches import Block
from combocast.workflows.results import Result

BLEND = "blend"


def best_run(result: Result) -> Iterator[Block]:
    outcome, decision = result.outcome, result.outcome.decision
    members = sorted(outcome.members, key=lambda member: -member.weight)
    naive = next((one.backtest for one in outcome.trials if one.candidate == BENCHMARK), {})
    searched, holdout = _wmapes(result, outcome.backtest)
    naive_searched, naive_holdout = _wmapes(result, naive)
    yield {
        "status": outcome.status,
        "reason": outcome.reason or None,
        "planner": decision.planner,
        "committed": decision.committed,
        "best_model": members[0].candidate.model if members else None,
        "members": _json([_describe(member) for member in members]),
        "weighted_mape": searched,
        "naive_wmape": naive_searched,
        "holdout_wmape": holdout,
        "holdout_naive_wmape": naive_holdout,
        "regressors_kept": _json(decision.regressors_kept),
        "regressors_dropped": _json(decision.regressors_dropped),
        "rationale": decision.rationale or None,
        "input_tokens": sum(step.input_tokens for step in decision.transcript),
        "output_tokens": sum(step.output_tokens for step in decision.transcript),
        "tokens": sum(step.input_tokens + step.output_tokens for step in decision.transcript),
        "seconds": outcome.seconds,
    }


def backtests(result: Result) -> Iterator[Block]:
    """Exactly the points that were scored."""
    outcome = result.outcome
    named = {BLEND: outcome.backtest} | {one.candidate.name: one.backtest for one in outcome.trials}
    for origin in outcome.folds.origins:
        is_holdout = origin not in outcome.folds.search
        series = result.combo.series if is_holdout else _searchable(result)
        actual = series.after(origin, result.horizon)
        seen = np.flatnonzero(~np.isnan(actual))
        fold = {
            "origin": series.calendar.dates(origin).item(),
            "date": series.calendar.dates(origin + 1 + seen).tolist(),
            "horizon": seen + 1,
            "actual": actual[seen],
            "is_holdout": is_holdout,
        }
        for name, backtest in named.items():
            if origin in backtest:
                forecast = backtest[origin][seen]
                yield {**fold, "candidate": name, "forecast": forecast, "is_best": name == BLEND}


def eda(result: Result) -> Iterator[Block]:
    yield _facts(result.outcome.eda)


def model_summaries(result: Result) -> Iterator[Block]:
    for member in result.outcome.members:
        candidate = member.candidate
        recipe = Fact("recipe", "options", text=_json(_describe(member)["recipe"]))
        identity = {"candidate": candidate.name, "model": candidate.model, "weight": member.weight}
        yield {**identity, **_facts([recipe, *member.summary])}


def transcripts(result: Result) -> Iterator[Block]:
    return steps_of(result.outcome.decision)


def steps_of(decision: Decision) -> Iterator[Block]:
    for number, step in enumerate(decision.transcript, 1):
        yield {"step": number, **vars(step)}


def _searchable(result: Result) -> Series:
    series, holdout = result.combo.series, result.outcome.folds.holdout
    return series if holdout is None else series.until(holdout)


def _wmapes(result: Result, backtest: Backtest) -> tuple[float | None, float | None]:
    """On the search folds, and on the holdout."""
    folds = result.outcome.folds
    if not backtest.keys() >= set(folds.origins):
        return None, None
    holdout = folds.origins[len(folds.search) :]
    return (
        score_at(_searchable(result), backtest, folds.search, result.horizon).wmape,
        score_at(result.combo.series, backtest, holdout, result.horizon).wmape,
    )


def _describe(member: Member) -> dict[str, object]:
    candidate = member.candidate
    recipe = candidate.recipe.model_dump(mode="json", exclude_defaults=True)
    return {
        "candidate": candidate.name,
        "model": candidate.model,
        "recipe": recipe,
        "weight": member.weight,
    }


def _facts(facts: Sequence[Fact]) -> Block:
    columns = ("section", "name", "value", "text")
    return {column: [getattr(fact, column) for fact in facts] for column in columns}


def _json(content: object) -> str:
    return json.dumps(content, ensure_ascii=False)
