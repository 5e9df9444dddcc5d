"""What a job is asked for, and whether some version already answers it."""

import hashlib
import json
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from uuid import uuid4

from combocast.core.codec import encode
from combocast.project.runs import Kind, Run, all_runs, newest_fit, save_runs
from combocast.runtime import Runtime
from combocast.settings import Settings
from combocast.tables.layout import Layout


@dataclass(frozen=True)
class Request:
    """All that decides a version's results."""

    kind: Kind
    settings: Settings
    layout: Layout
    input_fingerprint: str
    events_fingerprint: str | None  # of people's events, which the input's covers too
    plan_fingerprint: str
    combos: int

    @property
    def fingerprint(self) -> str:
        settings = self.settings.decisive()
        parts = [self.kind, self.input_fingerprint, self.plan_fingerprint, settings]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def matching_run(runtime: Runtime, request: Request) -> Run | None:
    """The current version, or an unpublished one after it, if it was asked for in the same way."""
    runs = all_runs(runtime)
    for run in reversed(runs):
        if run.fingerprint == request.fingerprint and run.status not in ("withdrawn", "discarded"):
            return run
        if run.is_complete:
            return run if _only_reconciled_since(request, run, runs) else None
    return None


def _only_reconciled_since(request: Request, current: Run, runs: list[Run]) -> bool:
    """New overrides that `reconcile` has applied call for no new search."""
    fitted = newest_fit(run for run in runs if run.was_issued)
    as_reconciled = replace(request, kind="reconcile")
    return fitted.kind == request.kind and current.fingerprint == as_reconciled.fingerprint


def begin_run(runtime: Runtime, request: Request, follows: int | None, based_on: int | None) -> Run:
    number = 1 + max((run.agent_version for run in all_runs(runtime)), default=0)
    save_runs(runtime, run := new_run(request, number, follows, based_on))
    return run


def new_run(
    request: Request, number: int, follows: int | None = None, based_on: int | None = None
) -> Run:
    return Run(
        agent_version=number,
        run_id=uuid4().hex,
        kind=request.kind,
        based_on=based_on,
        settings=json.dumps(request.settings.decisive(with_defaults=True), ensure_ascii=False),
        layout=encode(request.layout),
        input_fingerprint=request.input_fingerprint,
        events_fingerprint=request.events_fingerprint,
        plan_fingerprint=request.plan_fingerprint,
        fingerprint=request.fingerprint,
        hist_end_date=date.fromordinal(request.layout.hist_end_date.toordinal()),
        started_at=datetime.now(UTC),
        combos=request.combos,
        follows=follows,
        gate=request.settings.gate.action,
    )


def differences(run: Run, request: Request) -> list[str]:
    changed = [
        f"{name} was {json.dumps(before)} and is {json.dumps(now)}"
        for name, (before, now) in run.changes(request.settings).items()
    ]
    if run.input_fingerprint != request.input_fingerprint:
        changed.insert(0, "an event or the input data has changed")
    return changed
