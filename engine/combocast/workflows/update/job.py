"""The update job, stage by stage."""

from combocast.project.runs import complete_run
from combocast.project.versions import begin_run, matching_run
from combocast.runtime import Runtime, open_runtime
from combocast.settings import Settings
from combocast.tables.accuracy import FORECAST_ACCURACY, UPDATE_CHECKS
from combocast.workflows.intake import take_in
from combocast.workflows.job import Job
from combocast.workflows.progress import Progress
from combocast.workflows.publish import complete, write_results
from combocast.workflows.snapshot import snapshot
from combocast.workflows.summary import Summary, nothing_to_do, summarise
from combocast.workflows.tenure import tenure
from combocast.workflows.update import guards
from combocast.workflows.update.carrying import carry_over, panel_origins
from combocast.workflows.update.checks import Checks, check_refits
from combocast.workflows.update.fitting import keep_refits, refit_stage, search_again
from combocast.workflows.update.news import news_lines
from combocast.workflows.update.scoring import issued_accuracy, score_issued


def update(settings: Settings, source: object = None) -> Summary:
    with open_runtime(settings) as runtime, Progress() as progress:
        complete_run(runtime)  # a mistyped path gets its error, and no claim
        with tenure(runtime, settings, "update"):
            return _update(runtime, settings, source, progress)


def _update(runtime: Runtime, settings: Settings, source: object, progress: Progress) -> Summary:
    progress.stage("Reading the input")
    previous = Job(runtime, settings, complete_run(runtime))
    guards.refuse_other_series(previous)
    intake = take_in(runtime, settings, source, "update")
    if guards.is_up_to_date(previous, intake.request):
        return nothing_to_do(previous)
    guards.refuse_older_history(previous, intake.input)
    guards.warn_of_lost_history(previous, intake.input)
    guards.limit_new_series(previous, intake.input)
    run = matching_run(runtime, intake.request)
    run = run or begin_run(runtime, intake.request, based_on=previous.version)
    job = Job(runtime, settings, run, progress)
    snapshot(job, intake.input)
    return _publish(job, previous, _forecast(job, previous))


def _forecast(job: Job, previous: Job) -> Checks:
    origins = panel_origins(job, previous)
    carry_over(job, previous, origins)
    refit_stage(job, previous, origins)
    checks = check_refits(job, previous)
    guards.limit_failures(job, previous, checks)
    if checks.is_degraded and job.settings.allow_iterate_forecast:
        search_again(job)
    else:
        keep_refits(job)
    return checks


def _publish(job: Job, previous: Job, checks: Checks) -> Summary:
    write_results(job)
    score_issued(job)
    issued = issued_accuracy(job)
    run = complete(job, checks.metrics | issued, [UPDATE_CHECKS, FORECAST_ACCURACY])
    return summarise(job, run, news_lines(job, previous, checks, issued))
