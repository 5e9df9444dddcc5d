"""The stage that ends every job: reconcile, apply overrides and add up totals."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial

import pyarrow as pa

from combocast.core.outcome import Settled
from combocast.hierarchy.levels import level_name, level_of
from combocast.hierarchy.overrides import Override, Verdict
from combocast.hierarchy.reconciliation import NAMES_KEPT
from combocast.inputs import combo_name
from combocast.inputs.wording import some, warn
from combocast.project.version import column_list
from combocast.statements.overrides import unmet
from combocast.statements.plan import Plan
from combocast.tables.budget import BUDGET
from combocast.tables.events import STATEMENTS
from combocast.tables.hierarchy import (
    OVERRIDES,
    RECONCILED,
    RECONCILED_FORECASTS,
    RECONCILIATION_ACCURACY,
)
from combocast.tables.layout import Layout
from combocast.tables.results import DAILY_FORECAST, FORECAST_COMPONENTS, FORECASTS, INPUT_DATA
from combocast.tables.table import Table
from combocast.workflows.job import Job
from combocast.workflows.stages.accuracy import write_accuracy
from combocast.workflows.stages.against_budget import compare_with_budget
from combocast.workflows.stages.batches import Block
from combocast.workflows.stages.components import components_of, work_out_formulas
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
from combocast.workflows.stages.solving import findings_of, solve


def reconcile_stage(job: Job, own: Issuer, plan: Plan) -> None:
    """`own` issues the combos' own forecasts. Running it again changes nothing."""
    runtime, settings, rows = job.runtime, job.settings, job.read(INPUT_DATA)
    structure = find_structure(runtime, settings, job.layout, rows)
    verdicts: Sequence[Verdict] = ()
    if is_solved := needs_solving(structure, plan.overrides):
        job.progress.stage("Reconciling")
        job.write(RECONCILED, solve(job, structure, plan.overrides, own))
        verdicts = _write_findings(job, structure)
    issuer = issue(job, own, is_solved)
    none_left_out = "CAST(0 AS BIGINT) AS leaves_left_out, CAST(NULL AS STRING) AS left_out"
    unsolved = f"SELECT *, {none_left_out} FROM {{forecasts}}"
    issued = job.read(RECONCILED_FORECASTS) if is_solved else job.sql(unsolved)
    write_accuracy(job, issuer)
    job.write(FORECAST_COMPONENTS, components_of(job, own))
    work_out_formulas(job, structure, FORECAST_COMPONENTS)
    write_totals(job, structure, issued, issuer)
    if len(plan.budget):
        job.write(BUDGET, plan.budget)
    compare_with_budget(job, structure, issuer)
    write_quantiles(job, issuer)
    write_lead_time_demand(job, issuer, plan.lead_times)
    if len(records := plan.records([(one.override.row, one.status) for one in verdicts])):
        job.write(STATEMENTS, records)
    if job.run.forecast_table is DAILY_FORECAST:
        split_weeks(job)


def needs_solving(structure: Structure, overrides: Sequence[Override]) -> bool:
    return bool(structure.has_totals or overrides or structure.layout.measures.formulas)


def issue(job: Job, own: Issuer, is_solved: bool) -> Issuer:
    """Write the forecasts, and give what issued them."""
    if not is_solved:
        job.write(FORECASTS, own.derive(job, forecast_rows, FORECASTS.schema(job.layout)))
        return own
    issuer = calibrated(job, own.calibration.widening, RECONCILED)
    rows = partial(_node_rows, [key.name for key in job.layout.keys])
    job.write(
        RECONCILED_FORECASTS, issuer.derive(job, rows, RECONCILED_FORECASTS.schema(job.layout))
    )
    columns = column_list(FORECASTS.schema(job.layout).names)
    job.write(FORECASTS, job.sql(f"SELECT {columns} FROM {{reconciled_forecasts}} WHERE is_leaf"))
    return issuer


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
            "left_out": some(settled.left_out, settled.leaves_left_out, NAMES_KEPT) or None,
        }


def _write_findings(job: Job, structure: Structure) -> Sequence[Verdict]:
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
            "override": verdict.override.id,
            "last_date": _last_date(verdict.override, job.layout),
            "adjustment": verdict.override.amount,
            "combo": combo_name(verdict.override.keys),
            **dict(zip(job.layout.stored_keys, verdict.override.keys, strict=True)),
        }
        for verdict in findings.verdicts
    ]
    _write(job, RECONCILIATION_ACCURACY, accuracy)
    _write(job, OVERRIDES, verdicts)
    if faults := unmet(findings.verdicts):  # the fitting is done, so the gate decides
        warn(f"{faults}\nThey were left out.")
    return findings.verdicts


def _last_date(override: Override, layout: Layout) -> object:
    last = layout.end + override.step + override.steps
    return layout.calendar.dates(last).item() if override.steps > 1 else override.date


def _write(job: Job, table: Table, rows: list[dict[str, object]]) -> None:
    if rows:
        schema = table.schema(job.layout)
        job.write(table, pa.Table.from_pylist(rows, schema))
