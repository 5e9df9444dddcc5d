"""The reconcile job: a new version from stored forecasts, with no refit and no LLM."""

from collections.abc import Sequence
from dataclasses import replace

from combocast.core.errors import UserError
from combocast.hierarchy.overrides import Override
from combocast.project.runs import Run, complete_run
from combocast.project.versions import Request, begin_run, matching_run
from combocast.runtime import Runtime, open_runtime
from combocast.settings import Settings, validate_settings
from combocast.tables import results, work
from combocast.workflows.hierarchy import reconcile_stage
from combocast.workflows.hierarchy.findings import findings_in, stored_findings
from combocast.workflows.hierarchy.matching import match_overrides, unmet
from combocast.workflows.hierarchy.overrides_file import fingerprint_of, read_overrides
from combocast.workflows.hierarchy.solving import solve
from combocast.workflows.hierarchy.structure import find_structure
from combocast.workflows.issuing import issue_forecasts
from combocast.workflows.job import Job
from combocast.workflows.progress import Progress
from combocast.workflows.publish import complete
from combocast.workflows.summary import Summary, nothing_to_do, summarise
from combocast.workflows.tenure import tenure

# Transcripts stay with the version that paid for them, or their tokens would count twice.
_CARRIED_OVER = (
    results.INPUT_DATA,
    results.BEST_RUNS,
    results.NODE_RUNS,
    results.BACKTESTS,
    results.EDA,
    results.MODEL_SUMMARIES,
    work.SERIES,
    work.PANEL_CHOICE,
    work.PANEL,
    work.FOUNDATION,
    work.OUTCOMES,
)
_SHAPING = ("allow_hierarchical_forecast", "hierarchy", "regressor_aggregation")


def reconcile(settings: Settings, overrides: object = None) -> Summary:
    """`overrides` is a frame; without one, the `overrides` setting is read."""
    with open_runtime(settings) as runtime, Progress() as progress:
        complete_run(runtime)  # a mistyped path gets its error, and no claim
        with tenure(runtime, settings, "reconcile"):
            return _reconcile(runtime, settings, overrides, progress)


def _reconcile(
    runtime: Runtime, settings: Settings, overrides: object, progress: Progress
) -> Summary:
    progress.stage("Reading the stored forecasts")
    run = complete_run(runtime)
    stored = Job(runtime, _as_forecast(settings, run), run)
    rows = stored.read(results.INPUT_DATA)
    structure = find_structure(runtime, stored.settings, stored.layout, rows)
    entries = read_overrides(runtime, stored.settings, overrides)
    matched = match_overrides(entries, structure, stored.settings, rows)
    has_new_method = structure.has_totals and _has_new_method(stored)
    if not (has_new_method or _has_new_overrides(stored, matched)):
        return nothing_to_do(stored)
    _refuse_unmet(stored, matched)
    request = Request(
        "reconcile",
        stored.settings,
        stored.layout,
        run.input_fingerprint,
        fingerprint_of(entries),
        run.combos,
    )
    job = Job(runtime, stored.settings, _to_work_on(runtime, request, run), progress)
    for table in _CARRIED_OVER:
        job.copy(table, run.agent_version)
    issue_forecasts(job)
    reconcile_stage(job, matched)
    return summarise(job, complete(job), [_origin(run)])


def _as_forecast(settings: Settings, run: Run) -> Settings:
    """The settings that the forecasts were made with, but for what reconciliation may change."""
    then, now = run.read_settings(), settings.decisive(with_defaults=True)
    if changed := [name for name in _SHAPING if then.get(name) != now.get(name)]:
        raise UserError(
            f"{changed[0]} differs from that of version {run.agent_version}, and new totals need "
            "forecasts of their own. Run `combocast iterate`, or set it back."
        )
    free = {"llm", "own_models", "reconciliation_method"}
    kept = {name: then[name] for name in then.keys() & now.keys() - free}
    return validate_settings({**dict(settings), **kept})


def _has_new_method(stored: Job) -> bool:
    before = stored.run.read_settings().get("reconciliation_method")
    return before != stored.settings.reconciliation_method


def _has_new_overrides(stored: Job, overrides: Sequence[Override]) -> bool:
    findings = stored_findings(stored)
    applied = [verdict.override for verdict in findings.verdicts] if findings else []
    before, now = ({replace(one, row=0) for one in some} for some in (applied, overrides))
    return before != now


def _refuse_unmet(stored: Job, overrides: Sequence[Override]) -> None:
    """A trial that writes nothing, since only the forecast shows what a percentage comes to."""
    if overrides:
        findings = findings_in(stored.runtime, solve(stored, overrides))
        if findings and (faults := unmet(findings.verdicts)):
            raise UserError(faults)


def _to_work_on(runtime: Runtime, request: Request, base: Run) -> Run:
    match = matching_run(runtime, request)
    if match and not match.is_complete:
        return match
    return begin_run(runtime, request, based_on=base.agent_version)


def _origin(base: Run) -> str:
    return f"It reconciles the forecasts of version {base.agent_version}; nothing was refitted."
