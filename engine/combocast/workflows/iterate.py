"""The main job: search for each combo's forecast."""

from collections.abc import Sequence
from dataclasses import replace

from combocast.core.errors import UserError
from combocast.gate.corrections import version_to_follow
from combocast.llm.chat import Endpoint
from combocast.pipeline.fitting.pooling import pooling_stage
from combocast.pipeline.fitting.recipe import choose_recipe
from combocast.pipeline.fitting.search import checked_endpoint, search_stage
from combocast.pipeline.fitting.snapshot import snapshot
from combocast.pipeline.job import Job
from combocast.pipeline.notes.agenda import reserved_tokens
from combocast.pipeline.notes.reading import store_readings
from combocast.pipeline.notes.review import news_for, review_stage
from combocast.pipeline.results.result_tables import write_results
from combocast.pipeline.track_record.others import score_others
from combocast.project.request import differences, matching_run
from combocast.project.runs import Run, all_runs
from combocast.project.version import Version
from combocast.scorecard.records import issued
from combocast.settings import Settings
from combocast.statements.other_forecasts import read_other_forecasts
from combocast.statements.scenarios import Future
from combocast.summaries.scorecard import scorecard_texts
from combocast.summaries.summary import Summary, labelled
from combocast.tables.work import OUTCOMES, PANEL_CHOICE, POOLED, SERIES
from combocast.workflows.intake import Frames, Intake, take_in, with_notes_read
from combocast.workflows.lifecycle import NewVersion, Workflow


def iterate(
    settings: Settings,
    source: object = None,
    *,
    events: object = None,
    notes: object = None,
    budget: object = None,
    attributes: object = None,
    overwrite: bool = True,
    retry_fallbacks: bool = False,
) -> Summary:
    frames = Frames(source, events, notes, budget, attributes)
    return _Iterate(settings, frames, overwrite, retry_fallbacks).run()


class _Iterate(Workflow):
    kind = "iterate"

    def __init__(self, settings: Settings, frames: Frames, overwrite: bool, retry: bool) -> None:
        super().__init__(settings)
        self._frames, self._overwrite, self._retry = frames, overwrite, retry

    def prepare(self) -> None:
        self.progress.stage("Reading the input")
        self._intake = take_in(self.runtime, self.settings, self.kind, self._frames)
        self._others = read_other_forecasts(self._intake.events.names)

    def plan(self) -> NewVersion | Run:
        request = self._intake.request
        run = matching_run(self.runtime, request)
        if run is None and not self._overwrite:
            self._refuse_changes()
        done = run if run and run.is_complete else None
        retries = done and self._retry and _has_fallbacks(Version(self.runtime, done))
        if done and not (retries or self._intake.job_notes.has_work_left):
            return done
        self._endpoint = checked_endpoint(self.runtime, self.settings)
        follows = version_to_follow(self.runtime, self.settings, self._intake.input)
        before = self._intake
        self._intake = intake = with_notes_read(self.runtime, before, follows, self.progress)
        if done and not retries:
            job, overrides = Job(self.runtime, done, self.settings), intake.plan.overrides
            if not (news := news_for(job, intake.job_notes, before.job_notes, overrides)):
                return done
            self._intake = replace(intake, job_notes=news)
        is_alike = intake.job_notes.applied == before.job_notes.applied
        based_on = done.agent_version if done and is_alike else None
        return NewVersion(intake.request, follows, based_on)

    def scenarios(self) -> Sequence[Future]:
        return self._intake.futures

    def run_stages(self, job: Job) -> float:
        prepare_search(job, self._intake, self._endpoint)
        search(job, self._intake, self._endpoint)
        return write_results(job, self._intake.plan)

    def beside_others(self, job: Job) -> list[str]:
        read = score_others(job, self._others)
        return labelled(scorecard_texts(issued(job), read)) if read else []

    def _refuse_changes(self) -> None:
        runs = all_runs(self.runtime)
        # Data that was held is meant to be corrected.
        if any(run.status != "held" for run in runs) and (
            changes := differences(runs[-1], self._intake.request)
        ):
            raise UserError(
                f"This differs from version {runs[-1].agent_version}: {'; '.join(changes)}. Pass "
                "overwrite=True to set_agent_info to start a new version; earlier ones are kept."
            )


def prepare_search(job: Job, intake: Intake, endpoint: Endpoint | None) -> None:
    """The stages from the input to what all the combos share."""
    store_readings(job, intake.job_notes)
    snapshot(job, intake.input, intake.events)
    _keep_what_succeeded(job)
    pooling_stage(job)
    choose_recipe(job, endpoint)


def search(job: Job, intake: Intake, endpoint: Endpoint | None) -> None:
    """And from there to each combo's own forecast."""
    job_notes = intake.job_notes
    search_stage(job, endpoint, job.read(SERIES), reserved_tokens(job, job_notes))
    review_stage(job, job_notes, intake.plan.overrides, endpoint)


def _has_fallbacks(version: Version) -> bool:
    return not version.query("SELECT 1 FROM {_outcomes} WHERE status = 'fallback' LIMIT 1").empty


def _keep_what_succeeded(job: Job) -> None:
    """A retry starts with all of the earlier version's work but its fallbacks."""
    earlier = job.run.based_on
    if earlier is None or job.count(OUTCOMES):
        return
    job.copy((POOLED, PANEL_CHOICE), earlier)
    query = "SELECT * FROM {earlier} WHERE status <> 'fallback'"
    job.write(OUTCOMES, job.sql(query, earlier=job.read(OUTCOMES, earlier)))
