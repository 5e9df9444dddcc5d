"""The main job: search for each combo's forecast."""

from combocast.core.errors import UserError
from combocast.project.runs import Run, all_runs
from combocast.project.versions import Request, begin_run, differences, matching_run
from combocast.runtime import Runtime, open_runtime
from combocast.settings import Settings
from combocast.tables.work import FOUNDATION, OUTCOMES, PANEL, PANEL_CHOICE
from combocast.workflows.foundation_stage import foundation_stage
from combocast.workflows.intake import Intake, take_in
from combocast.workflows.job import Job
from combocast.workflows.panel_stage import panel_stage
from combocast.workflows.progress import Progress
from combocast.workflows.publish import complete, write_results
from combocast.workflows.search_stage import checked_endpoint, search_stage
from combocast.workflows.snapshot import snapshot
from combocast.workflows.summary import Summary, nothing_to_do, summarise
from combocast.workflows.tenure import tenure


def iterate(
    settings: Settings,
    source: object = None,
    *,
    overwrite: bool = True,
    retry_fallbacks: bool = False,
) -> Summary:
    with open_runtime(settings) as runtime, Progress() as progress:
        progress.stage("Reading the input")
        intake = take_in(runtime, settings, source, "iterate")
        with tenure(runtime, settings, "iterate"):
            return _search(runtime, intake, progress, overwrite, retry_fallbacks)


def _search(
    runtime: Runtime, intake: Intake, progress: Progress, overwrite: bool, retry_fallbacks: bool
) -> Summary:
    settings, run = intake.request.settings, matching_run(runtime, intake.request)
    if run is None and not overwrite:
        _refuse_changes(runtime, intake.request)
    if run and run.is_complete:
        finished = Job(runtime, settings, run)
        if not (retry_fallbacks and _has_fallbacks(finished)):
            return nothing_to_do(finished)
    endpoint = checked_endpoint(runtime, settings)
    job = Job(runtime, settings, _to_work_on(runtime, intake.request, run), progress)
    snapshot(job, intake.input)
    _keep_what_succeeded(job)
    panel_stage(job, endpoint)
    if not job.count(FOUNDATION):
        foundation_stage(job)
    search_stage(job, endpoint)
    write_results(job)
    return summarise(job, complete(job))


def _refuse_changes(runtime: Runtime, request: Request) -> None:
    runs = all_runs(runtime)
    if runs and (changes := differences(runs[-1], request)):
        raise UserError(
            f"This differs from version {runs[-1].agent_version}: {'; '.join(changes)}. "
            "Pass overwrite=True to set_agent_info to start a new version; earlier ones are kept."
        )


def _to_work_on(runtime: Runtime, request: Request, match: Run | None) -> Run:
    if match and not match.is_complete:
        return match
    return begin_run(runtime, request, based_on=match.agent_version if match else None)


def _has_fallbacks(job: Job) -> bool:
    query = "SELECT combo FROM {outcomes} WHERE status = 'fallback' LIMIT 1"
    return not job.runtime.collect(job.runtime.sql(query, outcomes=job.read(OUTCOMES))).empty


def _keep_what_succeeded(job: Job) -> None:
    """A retry starts with all of the earlier version's work but its fallbacks."""
    earlier = job.run.based_on
    if earlier is None or job.count(OUTCOMES):
        return
    job.copy(PANEL_CHOICE, earlier)
    job.copy(PANEL, earlier)
    job.copy(FOUNDATION, earlier)
    query = "SELECT * FROM {outcomes} WHERE status <> 'fallback'"
    job.write(OUTCOMES, job.runtime.sql(query, outcomes=job.read(OUTCOMES, earlier)))
