"""What a job's summary says about reconciliation."""

from collections import Counter

from combocast.hierarchy.backtest import Accuracy
from combocast.hierarchy.levels import level_name
from combocast.hierarchy.reconciliation import Findings
from combocast.inputs.wording import counted, some
from combocast.workflows.hierarchy.findings import stored_findings
from combocast.workflows.job import Job

_LABEL_WIDTH = 16


def summary_lines(job: Job) -> list[str]:
    if not (findings := stored_findings(job)):
        return []
    levels = [row for row in findings.accuracy if row.method == findings.method]
    names = [key.name for key in job.layout.keys]
    lines = [
        ("Hierarchy:", _method(job, findings, levels)),
        *(("", _before_and_after(level_name(row.level, names), row)) for row in levels),
        ("Set aside:", _set_aside(findings)),
        ("Runaways:", some(findings.runaways)),
        ("Overrides:", _overrides(findings)),
    ]
    return [f"{label:<{_LABEL_WIDTH}}{text}" for label, text in lines if text]


def _method(job: Job, findings: Findings, levels: list[Accuracy]) -> str:
    if not levels:
        return ""
    how = "chosen by backtest" if job.settings.reconciliation_method == "auto" else "as set"
    nodes = sum(row.nodes for row in levels)
    return f"{nodes:,} nodes reconciled by {findings.method} ({how})"


def _before_and_after(name: str, row: Accuracy) -> str:
    for window, before, after in (
        ("holdout", row.base_holdout_wmape, row.holdout_wmape),
        ("backtest", row.base_wmape, row.weighted_mape),
    ):
        if before is not None and after is not None:
            return f"{name} ({row.nodes:,}): {window} WMAPE {before:.1%} before, {after:.1%} after"
    return ""


def _set_aside(findings: Findings) -> str:
    if findings.method == "bottom_up" or not findings.set_aside:
        return ""
    return (
        f"the own forecast of {counted(findings.set_aside, 'total')}, "
        "where combos have lately started, ended or run away"
    )


def _overrides(findings: Findings) -> str:
    counts = Counter(verdict.status.replace("_", " ") for verdict in findings.verdicts)
    return ", ".join(f"{counts[status]:,} {status}" for status in sorted(counts))
