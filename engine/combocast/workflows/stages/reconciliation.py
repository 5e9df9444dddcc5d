"""The stage that ends every job: reconcile on one worker, apply overrides and add up totals."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core.codec import decode, encode
from combocast.core.outcome import Folds, Settled
from combocast.core.task import Task
from combocast.hierarchy.levels import level_name, level_of
from combocast.hierarchy.methods import Method
from combocast.hierarchy.overrides import Override
from combocast.hierarchy.panel import Node, Panel
from combocast.hierarchy.reconciliation import Findings, Reconciliation
from combocast.inputs import combo_name
from combocast.inputs.overrides import read_overrides
from combocast.inputs.wording import some
from combocast.planning.agreement import reconcile_measures
from combocast.project.version import column_list
from combocast.runtime import Frame
from combocast.tables.hierarchy import (
    OVERRIDES,
    RECONCILED,
    RECONCILED_FORECASTS,
    RECONCILIATION_ACCURACY,
)
from combocast.tables.layout import Layout
from combocast.tables.results import DAILY_FORECAST, FORECASTS, INPUT_DATA
from combocast.tables.table import Table
from combocast.workflows.job import Job
from combocast.workflows.stages.against_budget import compare_with_budget
from combocast.workflows.stages.batches import Block, map_dealt
from combocast.workflows.stages.components import write_components
from combocast.workflows.stages.fiscal_totals import write_totals
from combocast.workflows.stages.hierarchy import Structure, find_structure
from combocast.workflows.stages.issuing import (
    Issued,
    Issuer,
    calibrated,
    forecast_rows,
    split_weeks,
    write_quantiles,
)
from combocast.workflows.stages.lead_times import write_lead_time_demand
from combocast.workflows.stages.overrides import match_overrides, unmet
from combocast.workflows.stages.rows import ComboResult, derive

_NODES = pa.schema([("node", pa.string())])
_NAMES_SHOWN = 10


def reconcile_stage(job: Job, own: Issuer, overrides: Sequence[Override] | None = None) -> None:
    """`own` issues the combos' own forecasts. Running it again changes nothing."""
    runtime, settings, rows = job.runtime, job.settings, job.read(INPUT_DATA)
    structure = find_structure(runtime, settings, job.layout, rows)
    if overrides is None:
        entries = read_overrides(runtime, settings, quietly=True)
        overrides = match_overrides(entries, structure, settings, rows, quietly=True)
    if structure.has_totals or overrides or job.layout.measures.formulas:
        job.progress.stage("Reconciling")
        job.write(RECONCILED, solve(job, overrides, own))
        _write_findings(job, structure)
        issuer = calibrated(job, own.calibration.widening, RECONCILED)
        _issue(job, issuer)
        issued = job.read(RECONCILED_FORECASTS)
    else:
        issuer = own
        job.write(FORECASTS, issuer.derive(job, forecast_rows, FORECASTS.schema(job.layout)))
        none_left_out = "CAST(0 AS BIGINT) AS leaves_left_out, CAST(NULL AS STRING) AS left_out"
        issued = job.sql(f"SELECT *, {none_left_out} FROM {{forecasts}}")
    write_components(job, structure, own)
    write_totals(job, structure, issued, issuer)
    compare_with_budget(job, structure, issuer)
    write_quantiles(job, issuer)
    write_lead_time_demand(job, issuer)
    if job.run.forecast_table is DAILY_FORECAST:
        split_weeks(job)


def _issue(job: Job, issuer: Issuer) -> None:
    rows = partial(_node_rows, [key.name for key in job.layout.keys])
    job.write(
        RECONCILED_FORECASTS, issuer.derive(job, rows, RECONCILED_FORECASTS.schema(job.layout))
    )
    columns = column_list(FORECASTS.schema(job.layout).names)
    job.write(FORECASTS, job.sql(f"SELECT {columns} FROM {{reconciled_forecasts}} WHERE is_leaf"))


def _node_rows(key_names: list[str], issued: Issued) -> Iterator[Block]:
    combo, settled = issued.combo, issued.outcome
    assert isinstance(settled, Settled)
    for block in forecast_rows(issued):
        yield {
            **block,
            "level": level_name(level_of(combo.keys), key_names),
            "is_leaf": combo.is_leaf,
            "base_forecast": settled.base_forecast,
            "model_forecast": settled.model_forecast,
            "leaves_left_out": settled.leaves_left_out,
            "left_out": some(settled.left_out, settled.leaves_left_out, _NAMES_SHOWN) or None,
        }


def solve(job: Job, overrides: Sequence[Override], own: Issuer) -> Frame:
    """Rows for `_reconciled`. Use the result once."""
    chosen = job.settings.reconciliation_method
    method = None if chosen == "auto" else chosen
    nodes = derive(job, partial(_node, own), _NODES)
    together = job.sql("SELECT node, CAST(0 AS INT) AS batch FROM {nodes}", nodes=nodes)
    work = partial(_solve, job.layout, job.settings.task, method, overrides)
    return map_dealt(job.runtime, together, work, RECONCILED.schema(), 1)


def _node(own: Issuer, result: ComboResult) -> Iterator[Block]:
    combo, outcome = result.combo, result.outcome
    bare = replace(combo, series=replace(combo.series, regressors={}, like=None))
    effects = outcome.factors, outcome.doubt, outcome.guessed
    node = Node(bare, outcome.forecast, outcome.backtest, outcome.folds, *effects)
    if outcome.forecast is not None:
        forecast = own.forecast(result)
        node = replace(node, expected=forecast.distribution.mean, point=forecast.point)
    yield {"node": encode(node)}


def _solve(
    layout: Layout,
    task: Task,
    method: Method | None,
    overrides: Sequence[Override],
    rows: pd.DataFrame,
) -> Iterator[Block]:
    panel = Panel([decode(Node, node) for node in rows["node"]], layout.end, task)
    reconciled = reconcile_measures(panel, layout.measures, method, overrides)
    yield {"findings": encode(reconciled.findings)}
    left_out = panel.left_out(reconciled.forecast)
    for row in np.flatnonzero(~np.isnan(reconciled.forecast[:, 0])).tolist():
        settled = _settled(panel, reconciled, row, left_out.get(row, []))
        if row < panel.totals and layout.measures.of(panel.nodes[row].combo.keys).kind == "rate":
            settled = replace(settled, guessed=None)  # it is the sum of the leaves' doubts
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
        forecast=reconciled.blend[row],
        folds=_folds(list(backtest), holdout),
        backtest=backtest,
        factors=node.factors,
        doubt=node.doubt,
        guessed=panel.guessed[row] if panel.guessed[row].any() else None,
        base_forecast=node.point,
        model_forecast=reconciled.model_forecast[row],
        issued=reconciled.forecast[row],
        model_expected=reconciled.model_expected[row],
        expected=reconciled.expected[row],
        left_out=tuple(left_out[:_NAMES_SHOWN]),
        leaves_left_out=len(left_out),
    )


def _folds(origins: list[int], holdout: int | None) -> Folds:
    if holdout is None or holdout not in origins:
        return Folds(tuple(origins))
    at = origins.index(holdout)
    return Folds(tuple(origins[:at]), holdout, tuple(origins[at + 1 :]))


def findings_of(job: Job, reconciled: Frame | None = None) -> Findings | None:
    """The stored ones by default. None for a version with neither a hierarchy nor overrides."""
    if reconciled is None and not job.runtime.exists(RECONCILED.name):
        return None
    rows = job.read(RECONCILED) if reconciled is None else reconciled
    found = job.query("SELECT findings FROM {given} WHERE findings IS NOT NULL", given=rows)
    return decode(Findings, found.iat[0, 0]) if len(found) else None


def _write_findings(job: Job, structure: Structure) -> None:
    """Accuracy by level, and what became of each override."""
    findings = findings_of(job)
    assert findings is not None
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
            "adjustment": verdict.override.amount,
            "combo": combo_name(verdict.override.keys),
            **dict(zip(job.layout.stored_keys, verdict.override.keys, strict=True)),
        }
        for verdict in findings.verdicts
    ]
    _write(job, RECONCILIATION_ACCURACY, accuracy)
    _write(job, OVERRIDES, verdicts)
    if faults := unmet(findings.verdicts):  # the fitting is done, so the rest is worth keeping
        logging.getLogger("combocast").warning(
            "%s\nThey were left out. Correct them, then run `combocast reconcile`.", faults
        )


def _write(job: Job, table: Table, rows: list[dict[str, object]]) -> None:
    if rows:
        schema = table.schema(job.layout)
        job.write(table, pa.Table.from_pylist(rows, schema))
