"""Turn each combo's stored outcome into rows of the public tables, on the workers."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core.candidate import Fact
from combocast.core.codec import decode
from combocast.core.outcome import Backtest, Decision, Member, Outcome, Settled
from combocast.core.series import Combo, Series
from combocast.evaluation.metrics import score_at
from combocast.models.defaults import BENCHMARK
from combocast.runtime import Frame
from combocast.tables.hierarchy import RECONCILED
from combocast.tables.table import Table
from combocast.tables.work import OUTCOMES
from combocast.workflows.job import Job
from combocast.workflows.stages.batches import Block

BLEND = "blend"
ISSUED = "issued"  # where reconciling or a formula takes the place of the blend


@dataclass(frozen=True)
class ComboResult:
    """A combo beside its outcome: the source of every public table."""

    combo: Combo
    outcome: Outcome
    horizon: int
    given: Block = field(default_factory=dict)


RowsOf = Callable[[ComboResult], Iterable[Block]]


def derive(
    job: Job,
    rows_of: RowsOf,
    schema: pa.Schema,
    where: str = "true",
    outcomes: Table = OUTCOMES,
    given: Frame | None = None,
) -> Frame:
    """Each block gains `combo` and the keys. `where` may test `is_leaf` and `status`.

    `given` has a row for each combo that is wanted, and its other columns go with the result.
    """
    results = job.sql(
        f"""
        SELECT combos.combo, series, outcome
        FROM {{_series}} AS combos JOIN {{outcomes}} AS outcomes ON combos.combo = outcomes.combo
        WHERE {where}
        """,
        outcomes=job.read(outcomes),
    )
    if given is not None:
        query = "SELECT * FROM {results} JOIN {given} USING (combo)"
        results = job.sql(query, results=results, given=given)
    kind = Settled if outcomes is RECONCILED else Outcome
    blocks = partial(_blocks, rows_of, kind, job.layout.stored_keys, job.settings.forecast_horizon)
    return job.map_lightly(results, blocks, schema)


def _blocks(
    rows_of: RowsOf, kind: type[Outcome], keys: list[str], horizon: int, rows: pd.DataFrame
) -> Iterator[Block]:
    for given in rows.drop(columns=["combo", "batch"], errors="ignore").to_dict("records"):
        combo, outcome = decode(Combo, given.pop("series")), decode(kind, given.pop("outcome"))
        identity = {"combo": combo.name, **dict(zip(keys, combo.keys, strict=True))}
        for block in rows_of(ComboResult(combo, outcome, horizon, given)):
            yield {**identity, **block}


def best_run(result: ComboResult, issued: Backtest) -> Iterator[Block]:
    outcome, decision = result.outcome, result.outcome.decision
    members = sorted(outcome.members, key=lambda member: -member.weight)
    naive = next((one.backtest for one in outcome.trials if one.candidate == BENCHMARK), {})
    searched, holdout = _wmapes(result, issued)
    naive_searched, naive_holdout = _wmapes(result, {at: naive[at] for at in naive if at in issued})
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
        "tokens": decision.tokens,
        "seconds": outcome.seconds,
    }


def backtests(result: ComboResult, issued: Backtest | None = None) -> Iterator[Block]:
    """Exactly the points that were scored."""
    outcome = result.outcome
    named = {BLEND: outcome.backtest} | {one.candidate.name: one.backtest for one in outcome.trials}
    named[ISSUED], best = issued or {}, BLEND if issued is None else ISSUED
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
                yield {**fold, "candidate": name, "forecast": forecast, "is_best": name == best}


def eda(result: ComboResult) -> Iterator[Block]:
    yield _facts(result.outcome.eda)


def model_summaries(result: ComboResult) -> Iterator[Block]:
    for member in result.outcome.members:
        candidate = member.candidate
        identity = {"candidate": candidate.name, "model": candidate.model, "weight": member.weight}
        yield {
            **identity,
            **_facts(member.describe()),
        }


def transcripts(result: ComboResult) -> Iterator[Block]:
    return steps_of(result.outcome.decision)


def steps_of(decision: Decision) -> Iterator[Block]:
    for number, step in enumerate(decision.transcript, 1):
        yield {"step": number, **vars(step)}


def _searchable(result: ComboResult) -> Series:
    series, holdout = result.combo.series, result.outcome.folds.holdout
    return series if holdout is None else series.until(holdout)


def _wmapes(result: ComboResult, backtest: Backtest) -> tuple[float | None, float | None]:
    """On the search folds, and on the holdout."""
    folds = result.outcome.folds
    search = [origin for origin in folds.search if origin in backtest]
    holdout = [origin for origin in folds.origins[len(folds.search) :] if origin in backtest]
    return (
        score_at(_searchable(result), backtest, search, result.horizon).wmape,
        score_at(result.combo.series, backtest, holdout, result.horizon).wmape,
    )


def _describe(member: Member) -> dict[str, object]:
    candidate = member.candidate
    return {
        "candidate": candidate.name,
        "model": candidate.model,
        "recipe": candidate.recipe.options,
        "weight": member.weight,
    }


def _facts(facts: Sequence[Fact]) -> Block:
    columns = ("section", "name", "value", "text")
    return {column: [getattr(fact, column) for fact in facts] for column in columns}


def _json(content: object) -> str:
    return json.dumps(content, ensure_ascii=False)
