"""The publish job: accept a held version, or go back to an earlier one."""

from combocast.project.labels import VersionName
from combocast.project.runs import Run, all_runs, current_run, stored_run
from combocast.runtime import Runtime, open_runtime
from combocast.settings import Settings
from combocast.workflows.job import Job, as_forecast
from combocast.workflows.lifecycle import working_on
from combocast.workflows.progress import Progress
from combocast.workflows.publishing import make_current
from combocast.workflows.summary import Summary, summarise


def publish(settings: Settings, version: VersionName | None = None) -> Summary:
    """By default, the newest version that has been held since the current one."""
    with open_runtime(settings) as runtime, Progress() as progress:
        current_run(runtime)  # a mistyped path gets its error, and no claim
        with working_on(runtime, settings, "publish"):
            current = current_run(runtime)
            run = _waiting(runtime, current) if version is None else stored_run(runtime, version)
            then = as_forecast(settings, run) if run.status == "held" else settings
            # Even the current version is written again, which mends a publish that was cut short.
            job, changes = make_current(Job(runtime, run, then, progress))
            if run == current:
                changes.append("It was current already, and no version is waiting.")
            else:
                changes.insert(0, f"It replaces version {current.agent_version} as the forecast.")
            return summarise(job, changes)


def _waiting(runtime: Runtime, current: Run) -> Run:
    later = [run for run in all_runs(runtime) if run.agent_version > current.agent_version]
    return next((run for run in reversed(later) if run.status == "held"), current)
