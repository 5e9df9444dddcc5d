"""The stage that ends every job: reconcile on one worker, apply overrides and add up totals."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core.arrays import Floats
from combocast.core.codec import decode, encode
from combocast.core.outcome import Folds, Outcome
from combocast.core.series import Combo
from combocast.core.task import Task
from combocast.evaluation.calibration import Calibration
from combocast.hierarchy.levels import level_name, level_of
from combocast.hierarchy.methods import Method
from combocast.hierarchy.overrides import Override
from combocast.hierarchy.panel import Node, Panel
from combocast.hierarchy.reconciliation import Findings, Reconciliation, reconcile
from combocast.inputs import combo_name
from combocast.inputs.overrides import read_overrides
from combocast.inputs.wording import some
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
from combocast.tables.table import NUMBER, TEXT, WHOLE, Table
from combocast.workflows.job import Job
from combocast.workflows.stages.against_budget import compare_with_budget
from combocast.workflows.stages.batches import Block, light_batches, map_batches, map_dealt
from combocast.workflows.stages.components import write_components
from combocast.workflows.stages.fiscal_totals import write_totals
from combocast.workflows.stages.hierarchy import Structure, find_structure
from combocast.workflows.stages.issuing import calibrate, forecast_rows, split_weeks
from combocast.workflows.stages.overrides import match_overrides, unmet
from combocast.workflows.stages.rows import ComboResult, derive

_ERRORS = pa.schema([("combo", TEXT), ("origin", WHOLE), ("horizon", WHOLE), ("error", NUMBER)])
_NODES = pa.schema([("node", pa.string())])
_NAMES_SHOWN = 10


def reconcile_stage(job: Job, overrides: Sequence[Override] | None = None) -> None:
    """`forecasts` must hold this version's rows. Running it again changes nothing."""
    runtime, settings, rows = job.runtime, job.settings, job.read(INPUT_DATA)
    structure = find_structure(runtime, settings, job.layout, rows)
    if overrides is None:
        entries = read_overrides(runtime, settings, quietly=True)
        overrides = match_overrides(entries, structure, settings, rows, quietly=True)
    if structure.has_totals or overrides:
        job.progress.stage("Reconciling")
        job.write(RECONCILED, solve(job, overrides))
        _write_findings(job, structure)
        _issue(job, calibrate(job, RECONCILED))
        issued = job.read(RECONCILED_FORECASTS)
        errors = derive(job, _errors, _ERRORS, outcomes=RECONCILED)
    else:
        none_left_out = "CAST(0 AS BIGINT) AS leaves_left_out, CAST(NULL AS STRING) AS left_out"
        issued = job.sql(f"SELECT *, {none_left_out} FROM {{forecasts}}")
        errors = job.sql(
            "SELECT combo, origin, horizon, actual - forecast AS error "
            "FROM {backtests} WHERE is_best"
        )
    write_components(job)
    write_totals(job, structure, issued, errors)
    compare_with_budget(job, structure)
    if job.run.forecast_table is DAILY_FORECAST:
        split_weeks(job)


def _errors(result: ComboResult) -> Iterator[Block]:
    errors = result.errors
    folds, steps = np.nonzero(~np.isnan(errors))
    yield {"origin": folds, "horizon": steps + 1, "error": errors[folds, steps]}


def _issue(job: Job, calibration: Calibration) -> None:
    runtime, layout = job.runtime, job.layout
    nodes = job.sql("SELECT combo, series, outcome FROM {_series} JOIN {_reconciled} USING (combo)")
    rows = partial(_forecasts, job.layout, calibration, job.settings.task)
    schema, batches = RECONCILED_FORECASTS.schema(layout), light_batches(runtime, job.run.combos)
    job.write(RECONCILED_FORECASTS, map_batches(runtime, nodes, rows, schema, batches))
    columns = column_list(FORECASTS.schema(layout).names)
    job.write(FORECASTS, job.sql(f"SELECT {columns} FROM {{reconciled_forecasts}} WHERE is_leaf"))


def _forecasts(
    layout: Layout, calibration: Calibration, task: Task, rows: pd.DataFrame
) -> Iterator[Block]:
    for series, outcome in zip(rows["series"], rows["outcome"], strict=True):
        combo, settled = decode(Combo, series), decode(Settled, outcome)
        result = ComboResult(combo, settled, task.horizon)
        for block in forecast_rows(calibration, task.negative_forecast, result):
            yield {
                **block,
                **dict(zip(layout.stored_keys, combo.keys, strict=True)),
                "combo": combo.name,
                "level": level_name(level_of(combo.keys), [key.name for key in layout.keys]),
                "is_leaf": combo.is_leaf,
                "base_forecast": settled.base_forecast,
                "model_forecast": settled.model_forecast,
                "leaves_left_out": settled.leaves_left_out,
                "left_out": settled.left_out_text,
            }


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
    together = job.sql("SELECT node, CAST(0 AS INT) AS batch FROM {nodes}", nodes=nodes)
    work = partial(_solve, job.layout.end, job.settings.task, method, overrides)
    return map_dealt(job.runtime, together, work, RECONCILED.schema(), 1)


def _node(result: ComboResult) -> Iterator[Block]:
    combo, outcome = result.combo, result.outcome
    bare = replace(combo, series=replace(combo.series, regressors={}, like=None))
    effects = outcome.factors, outcome.doubt, outcome.guessed
    yield {"node": encode(Node(bare, outcome.forecast, outcome.backtest, outcome.folds, *effects))}


def _solve(
    end: int, task: Task, method: Method | None, overrides: Sequence[Override], rows: pd.DataFrame
) -> Iterator[Block]:
    panel = Panel([decode(Node, node) for node in rows["node"]], end, task)
    reconciled = reconcile(panel, method, overrides)
    yield {"findings": encode(reconciled.findings)}
    left_out = panel.left_out(reconciled.forecast)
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
        factors=node.factors,
        doubt=node.doubt,
        guessed=panel.guessed[row] if panel.guessed[row].any() else None,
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
