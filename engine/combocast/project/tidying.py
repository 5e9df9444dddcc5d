"""Drop old versions' rows, and delete the files that no reader needs any more."""

from combocast.project.runs import Run, all_runs, save_run
from combocast.runtime import Runtime
from combocast.tables.catalogue import PUBLIC, TRACK_RECORD, WORK
from combocast.tables.hierarchy import RECONCILED
from combocast.tables.work import CLAIMS

_TIDY_EVERY = 10  # versions; on Spark it takes a minute or two


def tidy(runtime: Runtime, keep: int | None, is_new_version: bool) -> None:
    """`keep` is how many of the newest complete versions stay whole."""
    runs = all_runs(runtime)
    complete = [run for run in runs if run.is_complete]
    current = complete[-1].agent_version
    surplus = _surplus(complete, keep)
    if not surplus and not (is_new_version and current % _TIDY_EVERY == 0):
        return
    for run in surplus:  # first, so that no reader trusts a version that is half gone
        save_run(runtime, run.model_copy(update={"status": "dropped"}))
    in_use = [run.agent_version for run in runs if run.agent_version >= current]
    whole = [run.agent_version for run in complete if run not in surplus]
    issued = [run.agent_version for run in runs if run.was_issued]
    kept = {
        **{table.name: in_use for table in WORK},
        **{table.name: in_use + whole for table in (*PUBLIC, RECONCILED)},
        **{table.name: in_use + issued for table in TRACK_RECORD},
    }
    for name, versions in kept.items():
        if runtime.exists(name):
            runtime.keep_only(name, versions)
            runtime.vacuum(name)
    runtime.vacuum(CLAIMS.name)


def _surplus(complete: list[Run], keep: int | None) -> list[Run]:
    """The newest fit stays, since later jobs compare themselves with it."""
    newest_fit = [run for run in complete if run.kind != "reconcile"][-1]
    return [run for run in complete[:-keep] if run is not newest_fit] if keep else []
