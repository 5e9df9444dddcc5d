"""Check a new version before it is published, and say why it is held."""

import logging
from collections.abc import Mapping, Sequence

from combocast.core.errors import HeldError
from combocast.gate.changes import Changes
from combocast.gate.checks import Check
from combocast.gate.first import FirstVersion
from combocast.pipeline.earlier import as_renamed, renames_by_version
from combocast.pipeline.job import Job
from combocast.pipeline.totals.solving import findings_of
from combocast.project.runs import Run, complete_runs
from combocast.project.version import Version
from combocast.runtime import Runtime
from combocast.statements.overrides import unmet


def findings_against(job: Job, follows: Run | None) -> list[str]:
    """A sentence or two for each check that fails. One of another subject is a first version."""
    if job.run.kind == "reconcile":
        return []
    layout = job.layout
    present = job.measure_names(layout)
    if follows and job.run.has_same_subject(follows):
        before = as_renamed(
            job.runtime, follows, job.settings, renames_by_version(job)[job.version]
        )
        checks = {}
        for name in Version(job.runtime, follows).measure_names(layout):
            changes = Changes(job.only(name, layout), before.only(name, layout))
            has_vanished = name not in present
            checks[name] = (
                {"max_lost_volume": changes.lost_series} if has_vanished else changes.by_limit()
            )
    else:
        checks = {name: FirstVersion(job.only(name, layout)).by_limit() for name in present}
    verdicts = found.verdicts if (found := findings_of(job)) else ()
    left_out = unmet(verdicts, "conflict")
    return [f"{left_out} This version leaves them out."] * bool(left_out) + [
        finding if layout.measures.key is None else f"{name}: {finding}"
        for name in checks
        for finding in _findings(checks[name], dict(job.settings.gate))
    ]


def _findings(checks: Mapping[str, Check], limits: Mapping[str, float | None]) -> list[str]:
    return [
        _with_limit(finding, name, limit)
        for name, check in checks.items()
        if (limit := limits[name]) is not None and (finding := check(limit))
    ]


def _with_limit(finding: str, name: str, limit: float) -> str:
    words, *rows_to_paste = finding.partition("\n")
    return "".join([f"{words} (gate.{name} is {limit:g})", *rows_to_paste])


def hold(runtime: Runtime, run: Run, findings: Sequence[str]) -> HeldError:
    version, published = run.agent_version, complete_runs(runtime)
    current = f"version {published[-1].agent_version} is still" if published else "none is"
    return HeldError(
        f"Version {version} is held, and {current} current.{_listed(findings)}\n"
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
