"""The reconcile job: a new version from stored forecasts, with no refit and no LLM."""

from collections.abc import Sequence
from dataclasses import replace

from combocast.core.errors import UserError
from combocast.core.event import KINDS
from combocast.hierarchy.overrides import Override
from combocast.pipeline.earlier import names_of
from combocast.pipeline.job import Job, as_forecast
from combocast.pipeline.results.issuing import Issuer, as_calibrated
from combocast.pipeline.results.lead_times import check_lead_times
from combocast.pipeline.results.result_tables import write_tables
from combocast.pipeline.rows import count_of
from combocast.pipeline.totals.hierarchy import Structure, find_structure
from combocast.pipeline.totals.solving import findings_of, solve
from combocast.project.request import Request
from combocast.project.runs import Run, current_run
from combocast.runtime import Frame
from combocast.settings import Settings
from combocast.statements.overrides import unmet
from combocast.statements.plan import Plan, Told
from combocast.statements.scenarios import Future
from combocast.statements.statement import fingerprint_of
from combocast.summaries.summary import Summary
from combocast.tables import notes, results, work
from combocast.tables.budget import BUDGET
from combocast.tables.events import EVENTS, STATEMENTS
from combocast.workflows.lifecycle import NewVersion, Workflow
from combocast.workflows.scenarios import futures_beside

# Transcripts stay with the version that paid for them, or their tokens would count twice.
_CARRIED_OVER = (
    results.INPUT_DATA,
    EVENTS,
    notes.NOTES,
    notes.PROPOSED_EVENTS,
    notes.REVIEWS,
    results.EDA,
    results.MODEL_SUMMARIES,
)
_SHAPING = (
    "allow_hierarchical_forecast",
    "hierarchy",
    "regressor_aggregation",
    "fiscal_calendar",
    "week_dated_by",
    "measure_variable",
    "measures",
)
# What is read off the distributions, which needs no new fit.
_READINGS = ("quantiles", "point_forecast", "lead_time", "service_level")


def reconcile(settings: Settings, withdraw: Sequence[str] = (), **frames: object) -> Summary:
    """`frames` take the place of the settings `overrides`, `budget` and `events`."""
    if withdraw and (settings.overrides is not None or frames.get("overrides") is not None):
        raise UserError("To withdraw an override that a file or a frame has, remove its row.")
    return _Reconcile(settings, withdraw, frames).run()


class _Reconcile(Workflow):
    kind = "reconcile"

    def __init__(
        self, settings: Settings, withdraw: Sequence[str], frames: dict[str, object]
    ) -> None:
        super().__init__(settings)
        self._withdraw, self._frames = withdraw, frames

    def plan(self) -> NewVersion | Run:
        self.progress.stage("Reading the stored forecasts")
        runtime, run = self.runtime, current_run(self.runtime)
        _refuse_other_totals(self.settings, run)
        settings = as_forecast(self.settings, run, but=("reconciliation_method", *_READINGS))
        stored = Job(runtime, run, settings)
        rows = stored.read(results.INPUT_DATA)
        structure = find_structure(runtime, settings, stored.layout, rows)
        layout, names = stored.layout, names_of(stored)
        told = Told.read(names, stored, **self._frames)
        if settings.events is not None or self._frames.get("events") is not None:
            _refuse_other_events(told, run)
        told = replace(told, set_aside=[one for one in told.set_aside if one[0].kind not in KINDS])
        self._plan = plan = Plan.of(told.without(self._withdraw), names, structure.levels)
        check_lead_times(runtime, settings, layout, rows, plan.lead_times)
        self._futures = futures_beside(stored, settings.scenarios, names, plan.overrides)
        method = run.read_settings()["reconciliation_method"]
        has_new_readings = _has_new_readings(settings, run)
        changes = (
            structure.has_totals and method != settings.reconciliation_method,
            plan.fingerprint != (run.plan_fingerprint or ""),
            has_new_readings,
        )
        if not any(changes):
            return run
        fingerprints = run.input_fingerprint, run.events_fingerprint, plan.fingerprint
        request = Request(self.kind, settings, layout, *fingerprints, run.combos)
        stored.require(work.OUTCOMES)
        self._own = as_calibrated(stored)
        can_amend = not has_new_readings and _can_amend(stored, plan)
        self._amends = run.agent_version if can_amend else None
        self._solved = _tried(stored, structure, plan.overrides, self._own)
        return NewVersion(request, run, run.agent_version)

    def scenarios(self) -> Sequence[Future]:
        return self._futures

    def run_stages(self, job: Job) -> float:
        assert job.run.based_on
        job.copy(_CARRIED_OVER, job.run.based_on)
        _carry_llm_forecasts(job, job.run.based_on)
        write_tables(job, self._own, self._plan, self._solved, amends=self._amends)
        _carry_stated_events(job, job.run.based_on)
        return self._own.calibration.widening

    def remarks(self, job: Job) -> list[str]:
        return [f"It reconciles the forecasts of version {job.run.based_on}; nothing was refitted."]


def _carry_llm_forecasts(job: Job, version: int) -> None:
    if job.runtime.exists(notes.LLM_FORECASTS.name):
        query = """
            SELECT combo, `date`, horizon, with_llm, without_llm, 0 * tokens AS tokens FROM {paid}
        """
        job.write(notes.LLM_FORECASTS, job.sql(query, paid=job.read(notes.LLM_FORECASTS, version)))


def _carry_stated_events(job: Job, version: int) -> None:
    is_event, earlier = f"kind IN {KINDS}", job.read(STATEMENTS, version)
    events = job.sql(f"SELECT * FROM {{earlier}} WHERE {is_event}", earlier=earlier)
    if count_of(job, events):
        query = f"SELECT * FROM {{statements}} WHERE NOT {is_event} UNION ALL SELECT * FROM {{old}}"
        job.write(STATEMENTS, job.sql(query, old=events))


def _refuse_other_events(told: Told, run: Run) -> None:
    if run.events_fingerprint not in (None, fingerprint_of(told.events)):
        raise UserError(
            f"The events differ from those of version {run.agent_version}. They act on the "
            "history too, so they need a refit: run `combocast update`, which also applies the "
            "overrides and the budget."
        )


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


def _can_amend(stored: Job, plan: Plan) -> bool:
    """A version without votes had its rows from an older release. A budget would linger in them."""
    drops_budget = not len(plan.budget) and stored.count(BUDGET)
    return bool(stored.count(work.CALIBRATION) and plan.lead_times is None and not drops_budget)


def _tried(
    stored: Job, structure: Structure, overrides: Sequence[Override], own: Issuer
) -> Frame | None:
    """A trial that writes nothing, since only the forecast shows what a percentage comes to.

    It gives the rows for `_reconciled`, if it had to make them all.
    """
    if not overrides:
        return None
    trial = stored.runtime.cached(solve(stored, structure, overrides, own, only_verdicts=True))
    if (findings := findings_of(stored, trial)) and (faults := unmet(findings.verdicts)):
        raise UserError(faults)
    return trial if "outcome" in stored.runtime.schema(trial).names else None
