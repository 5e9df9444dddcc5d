"""The tables that state accuracy. It is that of what is issued: reconciled, or a formula's."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from combocast.core.codec import decode
from combocast.core.outcome import Backtest, Settled
from combocast.tables.hierarchy import RECONCILED
from combocast.tables.results import BACKTESTS, BEST_RUNS, NODE_RUNS
from combocast.tables.table import Table
from combocast.tables.work import SERIES
from combocast.workflows.job import Job
from combocast.workflows.stages import rows
from combocast.workflows.stages.batches import Block
from combocast.workflows.stages.issuing import Issuer
from combocast.workflows.stages.rows import ComboResult, RowsOf, derive


def write_accuracy(job: Job, issuer: Issuer) -> None:
    settled = None
    if issuer.outcomes is RECONCILED:
        query = "SELECT combo, outcome AS settled FROM {_series} LEFT JOIN {nodes} USING (combo)"
        settled = job.sql(query, nodes=job.read(RECONCILED))

    def write(table: Table, rows_of: RowsOf, where: str) -> None:
        job.write(table, derive(job, rows_of, table.schema(job.layout), where, given=settled))

    write(BEST_RUNS, partial(_best_run, issuer), "is_leaf")
    if job.count(SERIES) > job.run.combos:
        write(NODE_RUNS, partial(_best_run, issuer), "NOT is_leaf")
    write(BACKTESTS, _backtests, "true")


def _best_run(issuer: Issuer, own: ComboResult) -> Iterator[Block]:
    issued = _as_issued(own)
    expected = None if own.outcome.forecast is None else issuer.expected_wmape(issued)
    for block in rows.best_run(own, _tested(issued)):
        yield {**block, "expected_wmape": expected}


def _backtests(own: ComboResult) -> Iterator[Block]:
    issued = _tested(_as_issued(own))
    return rows.backtests(own, None if _is_same(own.outcome.backtest, issued) else issued)


def _as_issued(own: ComboResult) -> ComboResult:
    settled = own.given.get("settled")
    return replace(own, outcome=decode(Settled, settled)) if isinstance(settled, str) else own


def _tested(result: ComboResult) -> Backtest:
    """A total has no figure where most of its leaves had none, so such a fold is left out."""
    series = result.combo.series
    return {
        origin: made
        for origin, made in result.outcome.backtest.items()
        if not (np.isnan(made) & ~np.isnan(series.after(origin, len(made)))).any()
    }


def _is_same(own: Backtest, issued: Backtest) -> bool:
    """But for rounding, and for the periods without an actual, which `issued` may lack."""
    return own.keys() == issued.keys() and not any(
        (np.abs(issued[origin] - made) > 1e-9 * np.abs(made).max()).any()
        for origin, made in own.items()
    )
