"""Store what reconciliation found: accuracy by level, and what became of each override."""

import logging
from dataclasses import asdict

import pyarrow as pa

from combocast.core.codec import decode
from combocast.hierarchy.reconciliation import Findings
from combocast.inputs import combo_name
from combocast.runtime import Frame, Runtime
from combocast.tables.hierarchy import OVERRIDES, RECONCILED, RECONCILIATION_ACCURACY
from combocast.tables.table import Table
from combocast.workflows.hierarchy.matching import unmet
from combocast.workflows.hierarchy.structure import Structure
from combocast.workflows.job import Job


def findings_in(runtime: Runtime, reconciled: Frame) -> Findings | None:
    query = "SELECT findings FROM {reconciled} WHERE findings IS NOT NULL"
    found = runtime.collect(runtime.sql(query, reconciled=reconciled))["findings"]
    return decode(Findings, found.iloc[0]) if len(found) else None


def stored_findings(job: Job) -> Findings | None:
    """None for a version with neither a hierarchy nor overrides."""
    if not job.runtime.exists(RECONCILED.name):
        return None
    return findings_in(job.runtime, job.read(RECONCILED))


def write_findings(job: Job, structure: Structure) -> None:
    findings = stored_findings(job)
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
        schema = table.schema(job.layout.stored_keys)
        job.write(table, job.runtime.frame(pa.Table.from_pylist(rows, schema)))
