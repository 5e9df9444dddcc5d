"""Whether a job resumes a version, has nothing to do, or starts a new one."""

import hashlib
import json
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from uuid import uuid4

from combocast.core.codec import encode
from combocast.project.runs import Kind, Run, all_runs, save_run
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
    overrides_fingerprint: str
    combos: int

    @property
    def fingerprint(self) -> str:
        parts = [
            self.kind,
            self.input_fingerprint,
            self.overrides_fingerprint,
            self.settings.decisive(),
        ]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def matching_run(runtime: Runtime, request: Request) -> Run | None:
    """The current version, or an unfinished one after it, if it was asked for in the same way."""
    runs = all_runs(runtime)
    for run in reversed(runs):
        if run.fingerprint == request.fingerprint:
            return run
        if run.is_complete:
            return run if _only_reconciled_since(request, run, runs) else None
    return None


def _only_reconciled_since(request: Request, current: Run, runs: list[Run]) -> bool:
    """New overrides that `reconcile` has applied call for no new search."""
    fitted = [run for run in runs if run.is_complete and run.kind != "reconcile"][-1]
    as_reconciled = replace(request, kind="reconcile")
    return fitted.kind == request.kind and current.fingerprint == as_reconciled.fingerprint


def begin_run(runtime: Runtime, request: Request, based_on: int | None = None) -> Run:
    run = Run(
        agent_version=1 + max((run.agent_version for run in all_runs(runtime)), default=0),
        run_id=uuid4().hex,
        kind=request.kind,
        based_on=based_on,
        settings=json.dumps(request.settings.decisive(with_defaults=True), ensure_ascii=False),
        layout=encode(request.layout),
        input_fingerprint=request.input_fingerprint,
        fingerprint=request.fingerprint,
        hist_end_date=request.layout.hist_end_date,
        started_at=datetime.now(UTC),
        combos=request.combos,
    )
    save_run(runtime, run)
    return run


def differences(run: Run, request: Request) -> list[str]:
    before, now = run.read_settings(), request.settings.decisive(with_defaults=True)
    changed = [
        f"{name} was {json.dumps(before.get(name))} and is {json.dumps(now.get(name))}"
        for name in sorted({*before, "llm"})
        if before.get(name) != now.get(name)
    ]
    if run.input_fingerprint != request.input_fingerprint:
        changed.insert(0, "the input data has changed")
    return changed
