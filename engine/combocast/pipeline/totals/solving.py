"""Reconcile and apply overrides on the workers: on one, or in parts where it cannot hold them."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core.codec import decode, encode
from combocast.core.task import Task
from combocast.hierarchy.methods import Method
from combocast.hierarchy.overrides import Override
from combocast.hierarchy.panel import Node, Panel
from combocast.hierarchy.parts import together
from combocast.hierarchy.reconciliation import Findings, ReconciledNode, reconciled_nodes
from combocast.inputs.combos import node_name
from combocast.pipeline.batches import Block
from combocast.pipeline.job import Job
from combocast.pipeline.results.issuing import Issuer
from combocast.pipeline.rows import Results, count_of, derive_together
from combocast.pipeline.totals.amending import leaves_under
from combocast.pipeline.totals.hierarchy import Structure
from combocast.pipeline.totals.in_parts import InParts, find_cut, is_large, stored_rows
from combocast.planning.agreement import reconcile_measures
from combocast.runtime import Frame
from combocast.runtime.isolation import stop_idle
from combocast.tables.hierarchy import OVERRIDES, RECONCILED, RECONCILIATION_ACCURACY
from combocast.tables.layout import Layout
from combocast.tables.table import TEXT


def solve(
    job: Job,
    structure: Structure,
    overrides: Sequence[Override],
    own: Issuer,
    only_verdicts: bool = False,
) -> Frame:
    """Rows for `_reconciled`. Use the result once.

    A combo that stands alone has a row only if it is overridden.
    """
    chosen = job.settings.reconciliation_method
    method = None if chosen == "auto" else chosen
    columns = dict.fromkeys(["combo", *job.layout.stored_labels, "node"], TEXT)
    overridden = None
    if not structure.is_linked:
        overridden = leaves_under(job, structure, {override.keys for override in overrides})
    leaves = job.run.combos if overridden is None else count_of(job, overridden)
    nodes = derive_together(job, partial(_nodes, own), pa.schema(columns), among=overridden)
    if cut := find_cut(job, structure, leaves):
        parts = InParts(job, cut, method, overrides, nodes)
        return parts.overridden() if only_verdicts else parts.solved()
    work = partial(_solve, job.layout, job.settings.task, method, overrides)
    return job.map_at_once(nodes, work, RECONCILED.schema(), leaves)


def findings_of(job: Job, reconciled: Frame | None = None) -> Findings | None:
    """The stored ones by default. None for a version with neither a hierarchy nor overrides."""
    if reconciled is None and not job.runtime.exists(RECONCILED.name):
        return None
    rows = job.read(RECONCILED) if reconciled is None else reconciled
    found = job.query("SELECT findings FROM {given} WHERE findings IS NOT NULL", given=rows)
    texts = sorted(found["findings"])
    return together([decode(Findings, text) for text in texts]) if texts else None


def tables_of_findings(findings: Findings, structure: Structure) -> dict[str, pa.Table]:
    """Those that have rows."""
    layout = structure.layout
    accuracy = [
        {
            **asdict(row),
            "level": structure.name_of(row.level),
            "is_chosen": row.method == findings.method,
        }
        for row in findings.accuracy
    ]
    verdicts = [
        {
            **vars(verdict.override),
            **vars(verdict),
            "override": verdict.override.id,
            "last_date": _last_date(verdict.override, layout),
            "adjustment": verdict.override.amount,
            "combo": node_name(verdict.override.keys, layout),
            **dict(zip(layout.stored_labels, verdict.override.keys, strict=True)),
        }
        for verdict in findings.verdicts
    ]
    return {
        table.name: pa.Table.from_pylist(rows, table.schema(layout))
        for table, rows in ((RECONCILIATION_ACCURACY, accuracy), (OVERRIDES, verdicts))
        if rows
    }


def _last_date(override: Override, layout: Layout) -> object:
    last = layout.end + override.step + override.steps
    return layout.calendar.dates(last).item() if override.steps > 1 else override.date


def _nodes(own: Issuer, results: Results) -> Iterator[Block]:
    issued, nodes = own.issue(results), []
    figures = zip(issued.expected, issued.forecast.point, strict=True) if issued else iter(())
    for result in results.each:
        combo, outcome = result.combo, result.outcome
        # To the arithmetic of totals, an attribute is one more key.
        series = replace(combo.series, regressors={})
        bare = replace(combo, keys=combo.stored_labels, attributes=(), series=series)
        effects = outcome.factors, outcome.doubt, outcome.guessed, outcome.spreads
        made = (None, None) if outcome.forecast is None else next(figures)
        node = Node(bare, outcome.forecast, outcome.backtest, outcome.folds, *effects, *made)
        nodes.append(encode(replace(node, review=outcome.review)))
    yield results.rows(np.array(True), {"node": np.array(nodes, dtype=object)})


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
    nodes = (_without_summed_doubts(layout, node) for node in reconciled_nodes(panel, reconciled))
    return stored_rows(reconciled.findings, nodes)


def _without_summed_doubts(layout: Layout, node: ReconciledNode) -> ReconciledNode:
    """The doubts about a rate's leaves do not add up."""
    if node.combo.is_leaf or layout.measures.of(node.combo.keys).kind != "rate":
        return node
    return replace(node, outcome=node.outcome and replace(node.outcome, guessed=None))
