"""Check a new version before it is published, and say why it is held."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

from combocast.core.errors import HeldError
from combocast.gate.changes import Changes
from combocast.gate.checks import Check
from combocast.gate.faults import Finding
from combocast.gate.first import FirstVersion
from combocast.pipeline.earlier import as_renamed, renames_by_version
from combocast.pipeline.job import Job
from combocast.pipeline.totals.solving import findings_of
from combocast.project.runs import Run, complete_runs
from combocast.project.version import Version
from combocast.runtime import Runtime
from combocast.statements.overrides import unmet


def findings_against(job: Job, follows: Run | None) -> list[Finding]:
    """One for each check that fails. A version of another subject is a first version."""
    if job.run.kind == "reconcile":
        return []
    layout, measure = job.layout, job.layout.measures.named
    present = job.measure_names(layout)
    if follows and job.run.has_same_subject(follows):
        before = as_renamed(
            job.runtime, follows, job.settings, renames_by_version(job)[job.version]
        )
        checks = {}
        for name in Version(job.runtime, follows).measure_names(layout):
            changes = Changes(job.only(name, layout), before.only(name, layout), measure(name))
            has_vanished = name not in present
            checks[name] = (
                {"max_lost_volume": changes.lost_series} if has_vanished else changes.by_limit()
            )
    else:
        checks = {x: FirstVersion(job.only(x, layout), measure(x)).by_limit() for x in present}
    return _conflicts(job) + [
        finding if layout.measures.key is None else replace(finding, text=f"{name}: {finding.text}")
        for name in checks
        for finding in _findings(checks[name], dict(job.settings.gate))
    ]


def _conflicts(job: Job) -> list[Finding]:
    verdicts = found.verdicts if (found := findings_of(job)) else ()
    if not (left_out := unmet(verdicts, "conflict")):
        return []
    asked = "coalesce(`value` - model_forecast, adjustment, `percent` * model_forecast / 100)"
    query = f"""
        SELECT combo, max(abs({asked})) AS amount FROM {{overrides}}
        WHERE status = 'conflict' GROUP BY combo
    """
    reason = "An override cannot hold beside the others, so it was left out."
    return [Finding(f"{left_out} This version leaves them out.", reason, job.sql(query))]


def _findings(checks: Mapping[str, Check], limits: Mapping[str, float | None]) -> list[Finding]:
    return [
        replace(finding, text=_with_limit(finding.text, name, limit))
        for name, check in checks.items()
        if (limit := limits[name]) is not None and (finding := check(limit))
    ]


def _with_limit(finding: str, name: str, limit: float) -> str:
    words, *rows_to_paste = finding.partition("\n")
    return "".join([f"{words} (gate.{name} is {limit:g})", *rows_to_paste])


def hold(runtime: Runtime, run: Run, findings: Sequence[str]) -> HeldError:
    version, published = run.agent_version, complete_runs(runtime)
    current = f"version {published[-1].agent_version} is still" if published else "none is"
    query = f'combocast sql SETTINGS "SELECT * FROM attention" --agent-version {version}'
    where = f"`{query}` lists the series at fault.\n"
    return HeldError(
        f"Version {version} is held, and {current} current.{_listed(findings)}\n"
        f"{where if run.findings else ''}"
        "If the data is wrong, correct it and run the job again. If it is right, accept it with "
        f"`combocast publish SETTINGS --agent-version {version}` (in Python, publish_forecast).",
        version,
    )


def warn_of(run: Run, findings: Sequence[str]) -> None:
    back = f"To go back, run `combocast publish SETTINGS --agent-version {run.follows}`. "
    logging.getLogger("combocast").warning(
        "Version %s is published, but its data looks wrong.%s\n"
        "%sTo stop such versions in future, set `gate: hold`.",
        run.agent_version,
        _listed(findings),
        back if run.follows else "",
    )


def _listed(findings: Sequence[str]) -> str:
    return "".join(f"\n- {finding}" for finding in findings)
