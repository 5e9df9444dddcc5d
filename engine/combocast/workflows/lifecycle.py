"""The life of every job: claim, begin or resume, run the stages, pass the gate and publish."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import ClassVar

from combocast.gate import findings_against, hold, warn_of
from combocast.gate.faults import at_fault
from combocast.inputs.fiscal_table import with_fiscal_table
from combocast.pipeline.job import Job, as_forecast
from combocast.pipeline.progress import Progress
from combocast.pipeline.results.scenarios import ScenarioStage, scenario_lines
from combocast.project.claim import claimed
from combocast.project.request import Request, begin_run, matching_run
from combocast.project.runs import Kind, Run, all_runs, complete_runs, current_run, save_runs
from combocast.project.tidying import tidy
from combocast.runtime import Runtime, open_runtime
from combocast.settings import Settings
from combocast.statements.scenarios import Future
from combocast.summaries.attention import write_attention
from combocast.summaries.summary import Summary, run_totals, summarise
from combocast.tables.work import OUTCOMES
from combocast.tracking import Tracker
from combocast.workflows.current_version import make_current, undo_unfinished
from combocast.workflows.head_start import give_head_start
from combocast.workflows.mirror import mirror


@dataclass(frozen=True)
class NewVersion:
    """A version to make."""

    request: Request
    follows: Run | None  # the published version that it is checked against, and replaces
    based_on: int | None = None  # the version whose work it starts from


class Workflow(ABC):
    """What differs between the jobs. `run` is what they share."""

    kind: ClassVar[Kind]
    runtime: Runtime
    progress: Progress

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def prepare(self) -> None:
        """Before the claim, which would leave a table at a mistyped path."""
        current_run(self.runtime)

    @abstractmethod
    def plan(self) -> NewVersion | Run:
        """What to make, or else the published version that already answers the request."""

    @abstractmethod
    def run_stages(self, job: Job) -> float:
        """Write the version's tables, and give their widening. After a crash it is called again."""

    @abstractmethod
    def scenarios(self) -> Sequence[Future]:
        """Those of the settings, as `plan` has read them."""

    def remarks(self, job: Job) -> list[str]:
        """The job's own lines of the summary."""
        return []

    def beside_others(self, job: Job) -> list[str]:
        """Other forecasts are no part of a request, so they are scored even if nothing is made."""
        return []

    def run(self) -> Summary:
        with Tracker() as tracker:
            give_head_start(self.settings, tracker, fits=self.kind != "reconcile")
            with open_runtime(self.settings) as self.runtime, Progress() as self.progress:
                self.settings = with_fiscal_table(self.runtime, self.settings)
                self.prepare()
                with working_on(self.runtime, self.settings, self.kind):
                    work = self.plan()
                    return (
                        self._make(work, tracker)
                        if isinstance(work, NewVersion)
                        else self._keep(work)
                    )

    def _keep(self, run: Run) -> Summary:
        job = Job(self.runtime, run, self.settings, self.progress)
        if run != current_run(self.runtime):
            job, changes = make_current(job)
            lines = ["The input is again what it was made from.", *changes]
        elif self.scenarios():
            lines = ["The forecast is up to date, so only the scenarios were run."]
        else:
            lines = ["Nothing has changed since it was made, so nothing was run."]
        stored = replace(job, settings=as_forecast(self.settings, run))
        return summarise(job, [*lines, *self.beside_others(job), *self._run_scenarios(stored)])

    def _make(self, work: NewVersion, tracker: Tracker) -> Summary:
        run = self._resume_or_begin(work)
        job = Job(self.runtime, run, work.request.settings, self.progress, tracker)
        if run.status == "running":
            widening = self.run_stages(job)
            job = _with(job, **run_totals(job), widening=widening, finished_at=datetime.now(UTC))
        scenarios = self._run_scenarios(job)
        job = _through_the_gate(job, work.follows)
        job, changes = make_current(job)
        return summarise(job, [*self.remarks(job), *self.beside_others(job), *changes, *scenarios])

    def _run_scenarios(self, job: Job) -> list[str]:
        """They are no part of a request, so they may have changed though the version has not."""
        if not (scenarios := self.scenarios()):
            return []
        job.require(OUTCOMES)
        ScenarioStage(job, scenarios).write()
        return ["Scenarios, over the horizon:", *scenario_lines(job, scenarios)]

    def _resume_or_begin(self, work: NewVersion) -> Run:
        follows = work.follows.agent_version if work.follows else None
        run = matching_run(self.runtime, work.request)
        if run and not run.is_complete and run.follows == follows:
            return run
        if not (run and run.is_complete):
            _refuse_withdrawn(self.runtime, work)
        return begin_run(self.runtime, work.request, follows, work.based_on)


@contextmanager
def working_on(runtime: Runtime, settings: Settings, task: str) -> Iterator[None]:
    """A job with nothing to do still mends a publishing, a copy or a tidying that was cut short."""
    with claimed(runtime, settings.claim, task):
        began = datetime.now(UTC)
        undo_unfinished(runtime, settings)
        yield
        if published := complete_runs(runtime):
            mirror(runtime, settings, run := published[-1])
            tidy(runtime, settings.keep_versions, (run.finished_at or began) > began)


def _refuse_withdrawn(runtime: Runtime, work: NewVersion) -> None:
    """Or the next scheduled job would publish again what somebody has just taken back."""
    since = work.follows.agent_version if work.follows else 0
    for run in all_runs(runtime):
        is_again = run.fingerprint == work.request.fingerprint and run.agent_version > since
        if is_again and run.status == "withdrawn":
            cause = "It was withdrawn, and this job was given the same data and settings."
            raise hold(runtime, run, [cause])


def _through_the_gate(job: Job, follows: Run | None) -> Job:
    action = job.settings.gate.action
    found = findings_against(job, follows) if action != "off" else []
    write_attention(job, at_fault(job, found), is_held=bool(found) and action == "hold")
    findings = [finding.text for finding in found]
    job = _with(job, gate=action, findings="\n".join(findings) or None)
    if findings and action == "hold":
        save_runs(job.runtime, job.run.marked("held"))
        raise hold(job.runtime, job.run, findings)
    if findings:
        warn_of(job.run, findings)
    return job


def _with(job: Job, **changes: object) -> Job:
    return replace(job, run=job.run.model_copy(update=changes))
