"""Turn each combo's stored outcome into rows of the public tables, on the workers."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core.candidate import Fact
from combocast.core.codec import decode
from combocast.core.distribution import Forecast
from combocast.core.outcome import Backtest, Decision, Member, Outcome, ReconciledOutcome
from combocast.core.series import Combo, Series
from combocast.evaluation.metrics import score_at, share
from combocast.models.defaults import BENCHMARK
from combocast.runtime import Frame
from combocast.runtime.pieces import PIECE_ROWS, packed
from combocast.tables.hierarchy import RECONCILED
from combocast.tables.table import Table
from combocast.tables.work import OUTCOMES, STAGED
from combocast.workflows.job import Job
from combocast.workflows.stages.batches import Block, stacked, unstamped

BLEND = "blend"
ISSUED = "issued"  # where reconciling or a formula takes the place of the blend


@dataclass(frozen=True)
class ComboResult:
    """A combo beside its outcome: the source of every public table."""

    combo: Combo
    outcome: Outcome
    horizon: int
    given: Block
    issued: Outcome  # the outcome, or what reconciling made of it

    @cached_property
    def tested(self) -> Backtest:
        """As issued. A total has no figure where most leaves had none, so that fold is left out."""
        series = self.combo.series
        return {
            origin: made
            for origin, made in self.issued.backtest.items()
            if not (np.isnan(made) & ~np.isnan(series.after(origin, len(made)))).any()
        }


RowsOf = Callable[[ComboResult], Iterable[Block]]
# Blocks are drawn only for the tables that are wanted, so a generator costs nothing otherwise.
TablesOf = Callable[[ComboResult], Iterable[tuple[Table, Iterable[Block]]]]
_Reader = Callable[[pd.DataFrame], Iterator[tuple[Block, ComboResult]]]  # each with name and keys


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
    results = _joined(job, outcomes, where, "JOIN", [] if given is None else [given])
    return job.map_combos(results, partial(_blocks, _reader(job, outcomes), rows_of), schema)


def derive_tables(
    job: Job, tables_of: TablesOf, tables: Iterable[Table], given: Iterable[Frame]
) -> dict[str, Frame]:
    """As `derive`, for several tables in one pass over all combos. Each frame can be used often.

    A column of `given` that is called `settled` has the combo's row of `_reconciled`.
    """
    schemas = {table.name: unstamped(table.schema(job.layout)) for table in tables}
    results = _joined(job, OUTCOMES, "true", "LEFT JOIN", given)
    pack = partial(_pieces, _reader(job, OUTCOMES), tables_of, schemas)
    return job.runtime.unpacked(job.map_combos(results, pack, STAGED.schema()), schemas)


def _joined(job: Job, outcomes: Table, where: str, join: str, given: Iterable[Frame]) -> Frame:
    frames = {f"given{number}": frame for number, frame in enumerate(given)}
    query = f"""
        SELECT * FROM (
            SELECT combo, series, outcome FROM {{_series}} JOIN {{outcomes}} USING (combo)
            WHERE {where}
        ) AS results {" ".join(f"{join} {{{name}}} USING (combo)" for name in frames)}
    """
    return job.sql(query, outcomes=job.read(outcomes), **frames)


def _reader(job: Job, outcomes: Table) -> _Reader:
    kind = ReconciledOutcome if outcomes is RECONCILED else Outcome
    return partial(_results, kind, job.layout.stored_keys, job.settings.forecast_horizon)


def _results(
    kind: type[Outcome], keys: list[str], horizon: int, rows: pd.DataFrame
) -> Iterator[tuple[Block, ComboResult]]:
    for given in rows.drop(columns=["combo", "batch"]).to_dict("records"):
        combo, outcome = decode(Combo, given.pop("series")), decode(kind, given.pop("outcome"))
        settled = given.pop("settled", None)
        issued = decode(ReconciledOutcome, settled) if isinstance(settled, str) else outcome
        identity = {"combo": combo.name, **dict(zip(keys, combo.keys, strict=True))}
        yield identity, ComboResult(combo, outcome, horizon, given, issued)


def _blocks(read: _Reader, rows_of: RowsOf, rows: pd.DataFrame) -> Iterator[Block]:
    return ({**identity, **block} for identity, result in read(rows) for block in rows_of(result))


def _pieces(
    read: _Reader, tables_of: TablesOf, schemas: Mapping[str, pa.Schema], rows: pd.DataFrame
) -> Iterator[Block]:
    found: dict[str, list[Block]] = {name: [] for name in schemas}
    for identity, result in read(rows):
        for table, blocks in tables_of(result):
            if table.name in found:
                found[table.name] += ({**identity, **block} for block in blocks)
    for name, schema in schemas.items():
        for batch in stacked(found.pop(name), schema).to_batches(PIECE_ROWS):
            yield {"part": name, "piece": packed(batch)}


def best_run(result: ComboResult, forecast: Forecast | None) -> Iterator[Block]:
    """The accuracy is that of what is issued: reconciled, or a formula's."""
    outcome, decision, issued = result.outcome, result.outcome.decision, result.tested
    expected = _expected_wmape(forecast) if forecast and outcome.forecast is not None else None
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
        "expected_wmape": expected,
    }


def backtests(result: ComboResult) -> Iterator[Block]:
    """Exactly the points that were scored."""
    outcome, calendar = result.outcome, result.combo.series.calendar
    named = {BLEND: outcome.backtest} | {one.candidate.name: one.backtest for one in outcome.trials}
    best = BLEND if _is_same(outcome.backtest, result.tested) else ISSUED
    named[ISSUED] = result.tested if best == ISSUED else {}
    for origin in outcome.folds.origins:
        is_holdout = origin not in outcome.folds.search
        series = result.combo.series if is_holdout else _searchable(result)
        actual = series.after(origin, result.horizon)
        seen = np.flatnonzero(~np.isnan(actual))
        dates = calendar.dates(origin + np.arange(result.horizon + 1))
        fold = {
            "origin": dates[0].item(),
            "date": dates[seen + 1],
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
        yield {**identity, **_facts(member.describe())}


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


def _expected_wmape(forecast: Forecast) -> float | None:
    distance_from = forecast.distribution.distance_from
    return share(float(distance_from(forecast.point).sum()), float(distance_from(0).sum()))


def _is_same(own: Backtest, issued: Backtest) -> bool:
    """But for rounding, and for the periods without an actual, which `issued` may lack."""
    return own.keys() == issued.keys() and not any(
        made is not issued[origin] and (abs(issued[origin] - made) > 1e-9 * abs(made).max()).any()
        for origin, made in own.items()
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
