"""Bring every node's forecasts to one worker, and reconcile them there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core.arrays import Floats
from combocast.core.codec import decode, encode
from combocast.core.outcome import Folds, Outcome
from combocast.core.task import Task
from combocast.hierarchy.methods import Method
from combocast.hierarchy.overrides import Override
from combocast.hierarchy.panel import Node, Panel
from combocast.hierarchy.reconciliation import Reconciliation, reconcile
from combocast.inputs.wording import some
from combocast.runtime import Frame
from combocast.tables.hierarchy import RECONCILED
from combocast.workflows.batches import Block, map_dealt
from combocast.workflows.job import Job
from combocast.workflows.results import Result, derive

_NODES = pa.schema([("node", pa.string())])
_NAMES_SHOWN = 10


@dataclass(frozen=True, eq=False)
class Settled(Outcome):
    """A node's outcome once reconciled: `forecast` and `backtest` are the coherent ones."""

    base_forecast: Floats | None = None
    model_forecast: Floats | None = None
    left_out: tuple[str, ...] = field(default_factory=tuple)
    leaves_left_out: int = 0

    @property
    def left_out_text(self) -> str | None:
        return some(self.left_out, self.leaves_left_out, _NAMES_SHOWN) or None


def solve(job: Job, overrides: Sequence[Override]) -> Frame:
    """Rows for `_reconciled`. Use the result once."""
    chosen = job.settings.reconciliation_method
    method = None if chosen == "auto" else chosen
    nodes = derive(job, _node, _NODES)
    together = job.runtime.sql("SELECT node, CAST(0 AS INT) AS batch FROM {nodes}", nodes=nodes)
    work = partial(_solve, job.layout.end, job.settings.task, method, overrides)
    return map_dealt(job.runtime, together, work, RECONCILED.schema(), 1)


def _node(result: Result) -> Iterator[Block]:
    combo, outcome = result.combo, result.outcome
    bare = replace(combo, series=replace(combo.series, regressors={}))
    yield {"node": encode(Node(bare, outcome.forecast, outcome.backtest, outcome.folds))}


def _solve(
    end: int, task: Task, method: Method | None, overrides: Sequence[Override], rows: pd.DataFrame
) -> Iterator[Block]:
    panel = Panel([decode(Node, node) for node in rows["node"]], end, task)
    reconciled = reconcile(panel, method, overrides)
    yield {"findings": encode(reconciled.findings)}
    left_out = panel.left_out()
    for row in np.flatnonzero(~np.isnan(reconciled.forecast[:, 0])).tolist():
        settled = _settled(panel, reconciled, row, left_out.get(row, []))
        yield {"combo": panel.nodes[row].combo.name, "status": "ok", "outcome": encode(settled)}


def _settled(panel: Panel, reconciled: Reconciliation, row: int, left_out: list[str]) -> Settled:
    node = panel.nodes[row]
    backtest = {
        origin: panel.actuals(origin)[row] - errors
        for origin, errors in zip(panel.origins, reconciled.errors[row], strict=True)
        if not np.isnan(errors).all()
    }
    holdout = node.folds.holdout if node.combo.is_leaf else panel.holdout
    return Settled(
        "ok",
        forecast=reconciled.forecast[row],
        folds=_folds(list(backtest), holdout),
        backtest=backtest,
        base_forecast=node.forecast,
        model_forecast=reconciled.model_forecast[row],
        left_out=tuple(left_out[:_NAMES_SHOWN]),
        leaves_left_out=len(left_out),
    )


def _folds(origins: list[int], holdout: int | None) -> Folds:
    if holdout is None or holdout not in origins:
        return Folds(tuple(origins))
    at = origins.index(holdout)
    return Folds(tuple(origins[:at]), holdout, tuple(origins[at + 1 :]))
