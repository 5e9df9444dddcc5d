"""The reconcile job: a new version from stored forecasts, with no refit and no LLM."""

from collections.abc import Sequence
from dataclasses import replace

from combocast.core.errors import UserError
from combocast.hierarchy.overrides import Override
from combocast.inputs.overrides import fingerprint_of, read_overrides
from combocast.project.request import Request
from combocast.project.runs import Run, current_run
from combocast.settings import Settings
from combocast.tables import notes, results, work
from combocast.tables.events import EVENTS
from combocast.workflows.job import Job, as_forecast
from combocast.workflows.lifecycle import Work, Workflow
from combocast.workflows.stages.budget_lines import checked_budget
from combocast.workflows.stages.hierarchy import Structure, find_structure
from combocast.workflows.stages.issuing import Issuer, calibrated
from combocast.workflows.stages.lead_times import checked_lead_times
from combocast.workflows.stages.overrides import match_overrides, unmet
from combocast.workflows.stages.reconciliation import reconcile_stage
from combocast.workflows.stages.solving import findings_of, solve
from combocast.workflows.summary import Summary

# Transcripts stay with the version that paid for them, or their tokens would count twice.
_CARRIED_OVER = (
    results.INPUT_DATA,
    EVENTS,
    notes.NOTES,
    notes.PROPOSED_EVENTS,
    notes.READINGS,
    results.BEST_RUNS,
    results.NODE_RUNS,
    results.BACKTESTS,
    results.EDA,
    results.MODEL_SUMMARIES,
    work.SERIES,
    work.POOLED,
    work.PANEL_CHOICE,
    work.PANEL,
    work.OUTCOMES,
)
_SHAPING = (
    "allow_hierarchical_forecast",
    "hierarchy",
    "regressor_aggregation",
    "fiscal_calendar",
    "measure_variable",
    "measures",
)
# What is read off the distributions, which needs no new fit.
_READINGS = ("quantiles", "point_forecast", "lead_time", "service_level")


def reconcile(settings: Settings, overrides: object = None, budget: object = None) -> Summary:
    """`overrides` and `budget` are frames; without one, its setting is read."""
    return _Reconcile(settings, overrides, budget).run()


class _Reconcile(Workflow):
    kind = "reconcile"

    def __init__(self, settings: Settings, overrides: object, budget: object) -> None:
        super().__init__(settings)
        self._source, self._budget_source = overrides, budget

    def plan(self) -> Work | Run:
        self.progress.stage("Reading the stored forecasts")
        runtime, run = self.runtime, current_run(self.runtime)
        _refuse_other_totals(self.settings, run)
        settings = as_forecast(self.settings, run, but=("reconciliation_method", *_READINGS))
        stored = Job(runtime, run, settings)
        rows = stored.read(results.INPUT_DATA)
        structure = find_structure(runtime, settings, stored.layout, rows)
        entries = read_overrides(runtime, settings, self._source)
        self._overrides = match_overrides(entries, structure, settings, rows)
        self._budget = checked_budget(structure, settings, rows, self._budget_source)
        method = run.read_settings()["reconciliation_method"]
        has_new_method = structure.has_totals and method != settings.reconciliation_method
        lead_times = checked_lead_times(runtime, settings, stored.layout, rows)
        files = fingerprint_of(entries) + self._budget.fingerprint + lead_times
        request = Request(
            self.kind, settings, stored.layout, run.input_fingerprint, files, run.combos
        )
        changes = (
            has_new_method,
            self._budget.differ_from(stored),
            lead_times and replace(request, kind=run.kind).fingerprint != run.fingerprint,
            _has_new_readings(settings, run),
        )
        if not (any(changes) or _has_new_overrides(stored, self._overrides)):
            return run
        stored.require(work.OUTCOMES)
        self._own = calibrated(stored, run.widening)
        _refuse_unmet(stored, structure, self._overrides, self._own)
        return Work(request, run, run.agent_version)

    def run_stages(self, job: Job) -> None:
        assert job.run.based_on
        for table in _CARRIED_OVER:
            job.copy(table, job.run.based_on)
        _carry_llm_forecasts(job, job.run.based_on)
        self._budget.store(job)
        reconcile_stage(job, self._own, self._overrides)

    def remarks(self, job: Job) -> list[str]:
        return [f"It reconciles the forecasts of version {job.run.based_on}; nothing was refitted."]


def _carry_llm_forecasts(job: Job, version: int) -> None:
    if job.runtime.exists(notes.LLM_FORECASTS.name):
        query = """
            SELECT combo, `date`, horizon, with_llm, without_llm, 0 * tokens AS tokens FROM {paid}
        """
        job.write(notes.LLM_FORECASTS, job.sql(query, paid=job.read(notes.LLM_FORECASTS, version)))


def _refuse_other_totals(settings: Settings, run: Run) -> None:
    then, now = run.read_settings(), settings.decisive(with_defaults=True)
    if changed := [name for name in _SHAPING if then[name] != now[name]]:
        raise UserError(
            f"{changed[0]} differs from that of version {run.agent_version}, and new totals need "
            "forecasts of their own. Run `combocast iterate`, or set it back."
        )


def _has_new_readings(settings: Settings, run: Run) -> bool:
    then, now = run.read_settings(), settings.decisive(with_defaults=True)
    return any(then[name] != now[name] for name in _READINGS)


def _has_new_overrides(stored: Job, overrides: Sequence[Override]) -> bool:
    findings = findings_of(stored)
    applied = [verdict.override for verdict in findings.verdicts] if findings else []
    before, now = ({replace(one, row=0) for one in some} for some in (applied, overrides))
    return before != now


def _refuse_unmet(
    stored: Job, structure: Structure, overrides: Sequence[Override], own: Issuer
) -> None:
    """A trial that writes nothing, since only the forecast shows what a percentage comes to."""
    if overrides:
        findings = findings_of(stored, solve(stored, structure, overrides, own, only_verdicts=True))
        if findings and (faults := unmet(findings.verdicts)):
            raise UserError(faults)
