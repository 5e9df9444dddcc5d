"""What reconciling has to tell: accuracy by level, and what became of each override."""

from collections.abc import Sequence
from dataclasses import asdict

import pyarrow as pa

from combocast.hierarchy.overrides import Override
from combocast.hierarchy.reconciliation import Findings
from combocast.inputs import combo_name
from combocast.tables.hierarchy import OVERRIDES, RECONCILIATION_ACCURACY
from combocast.tables.layout import Layout
from combocast.workflows.stages.hierarchy import Structure


def needs_solving(structure: Structure, overrides: Sequence[Override]) -> bool:
    return bool(structure.has_totals or overrides or structure.layout.measures.formulas)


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
            "combo": combo_name(verdict.override.keys),
            **dict(zip(layout.stored_keys, verdict.override.keys, strict=True)),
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
