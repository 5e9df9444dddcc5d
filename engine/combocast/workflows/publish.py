"""The publish job: accept a held version, or go back to an earlier one."""

from combocast.pipeline.job import Job, as_forecast
from combocast.pipeline.progress import Progress
from combocast.project.labels import VersionName
from combocast.project.runs import Run, all_runs, complete_runs, stored_run, waiting_runs
from combocast.runtime import Runtime, open_runtime
from combocast.settings import Settings
from combocast.summaries.attention import write_attention
from combocast.summaries.summary import Summary, summarise
from combocast.tables.attention import ATTENTION
from combocast.workflows.current_version import make_current
from combocast.workflows.lifecycle import working_on


def publish(settings: Settings, version: VersionName | None = None) -> Summary:
    """By default, the newest version that is waiting."""
    with open_runtime(settings) as runtime, Progress() as progress:
        _chosen(runtime, version)  # a mistyped path gets its error, and no claim
        with working_on(runtime, settings, "publish"):
            run, replaced = _chosen(runtime, version), complete_runs(runtime)[-1:]
            then = as_forecast(settings, run) if run.status == "held" else settings
            job, changes = make_current(Job(runtime, run, then, progress))
            if run.status == "held":  # its list had only the series at fault
                write_attention(job, job.read(ATTENTION))
            if run in replaced:
                changes.append("It was current already, and no version is waiting.")
            elif replaced:
                number = replaced[0].agent_version
                changes.insert(0, f"It replaces version {number} as the forecast.")
            return summarise(job, changes)


def _chosen(runtime: Runtime, version: VersionName | None) -> Run:
    if version is None and (waiting := waiting_runs(all_runs(runtime))):
        return waiting[-1]
    return stored_run(runtime, version)
