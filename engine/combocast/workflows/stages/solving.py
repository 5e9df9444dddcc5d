"""Reconcile and apply overrides on the workers: on one, or in parts where it cannot hold them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd
import pyarrow as pa

from combocast.core.codec import decode, encode
from combocast.core.task import Task
from combocast.hierarchy.methods import Method
from combocast.hierarchy.overrides import Override
from combocast.hierarchy.panel import Node, Panel
from combocast.hierarchy.parts import together
from combocast.hierarchy.reconciliation import Findings, settled
from combocast.planning.agreement import reconcile_measures
from combocast.runtime import Frame
from combocast.runtime.isolation import stop_idle
from combocast.tables.hierarchy import RECONCILED
from combocast.tables.layout import Layout
from combocast.tables.table import TEXT
from combocast.workflows.job import Job
from combocast.workflows.stages.batches import Block, map_dealt
from combocast.workflows.stages.hierarchy import Structure
from combocast.workflows.stages.in_parts import InParts, find_cut, is_large
from combocast.workflows.stages.issuing import Issuer
from combocast.workflows.stages.rows import ComboResult, derive


def solve(
    job: Job,
    structure: Structure,
    overrides: Sequence[Override],
    own: Issuer,
    only_verdicts: bool = False,
) -> Frame:
    """Rows for `_reconciled`. Use the result once."""
    chosen = job.settings.reconciliation_method
    method = None if chosen == "auto" else chosen
    columns = dict.fromkeys(["combo", *job.layout.stored_keys, "node"], TEXT)
    nodes = derive(job, partial(_node, own), pa.schema(columns))
    if cut := find_cut(job, structure):
        parts = InParts(job, cut, method, overrides, nodes)
        return parts.overridden() if only_verdicts else parts.solved()
    at_once = job.sql("SELECT node, CAST(0 AS INT) AS batch FROM {nodes}", nodes=nodes)
    work = partial(_solve, job.layout, job.settings.task, method, overrides)
    return map_dealt(job.runtime, at_once, work, RECONCILED.schema(), 1)


def findings_of(job: Job, reconciled: Frame | None = None) -> Findings | None:
    """The stored ones by default. None for a version with neither a hierarchy nor overrides."""
    if reconciled is None and not job.runtime.exists(RECONCILED.name):
        return None
    rows = job.read(RECONCILED) if reconciled is None else reconciled
    found = job.query("SELECT findings FROM {given} WHERE findings IS NOT NULL", given=rows)
    texts = sorted(found["findings"])
    return together([decode(Findings, text) for text in texts]) if texts else None


def _node(own: Issuer, result: ComboResult) -> Iterator[Block]:
    combo, outcome = result.combo, result.outcome
    bare = replace(combo, series=replace(combo.series, regressors={}))
    effects = outcome.factors, outcome.doubt, outcome.guessed, outcome.spreads
    node = Node(bare, outcome.forecast, outcome.backtest, outcome.folds, *effects)
    if issued := own.issue(combo, outcome):
        node = replace(node, expected=issued.expected, point=issued.forecast.point)
    yield {"node": encode(node)}


def _solve(
    layout: Layout,
    task: Task,
    method: Method | None,
    overrides: Sequence[Override],
    rows: pd.DataFrame,
) -> Iterator[Block]:
    if is_large(len(rows), layout):
        stop_idle()
    panel = Panel([decode(Node, node) for node in rows["node"]], layout.end, task)
    reconciled = reconcile_measures(panel, layout.measures, method, overrides)
    yield {"findings": encode(reconciled.findings)}
    left_out = panel.left_out(reconciled.forecast)
    for row, node in enumerate(panel.nodes):
        if outcome := settled(panel, reconciled, row, left_out.get(row, [])):
            if row < panel.totals and layout.measures.of(node.combo.keys).kind == "rate":
                outcome = replace(outcome, guessed=None)  # it is the sum of the leaves' doubts
            yield {"combo": node.combo.name, "status": "ok", "outcome": encode(outcome)}
