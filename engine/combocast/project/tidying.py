"""Drop old versions' rows, and delete the files that no reader needs any more."""

from combocast.project.labels import all_labels
from combocast.project.runs import (
    Run,
    all_runs,
    holders_of_fits,
    newest_fit,
    save_runs,
    waiting_runs,
)
from combocast.runtime import Runtime
from combocast.runtime.migration import RETIRED
from combocast.tables.catalogue import FITS, PUBLIC, REPLAYS, SCRATCH, STATE, TRACK_RECORD
from combocast.tables.replay import NO_VERSION
from combocast.tables.results import RUNS
from combocast.tables.work import CLAIMS, STAGED

_TIDY_EVERY = 10  # versions; on Spark it takes a minute or two


def tidy(runtime: Runtime, keep: int | None, is_new_version: bool) -> None:
    """`keep` is how many of the newest complete versions stay whole. So do labelled ones."""
    runs = all_runs(runtime)
    current = max(run.agent_version for run in runs if run.is_complete)
    labelled = {label.agent_version for label in all_labels(runtime)} if keep else set()
    surplus = [run for run in _surplus(runs, keep) if run.agent_version not in labelled]
    if not surplus and not (is_new_version and current % _TIDY_EVERY == 0):
        return
    if surplus:  # first, so that no reader trusts a version that is half gone
        gone = (run.marked("dropped" if run.is_complete else "discarded") for run in surplus)
        save_runs(runtime, *gone)
    in_use = [run.agent_version for run in runs if run.agent_version >= current]
    whole = in_use + [run.agent_version for run in runs if run.is_whole and run not in surplus]
    holders = [holder for version in whole for holder in holders_of_fits(runs, version)]
    kept = {
        **dict.fromkeys(RETIRED, in_use),
        **{table.name: in_use for table in (*SCRATCH, STAGED)},
        **{table.name: whole for table in (*PUBLIC, *STATE)},
        **{table.name: holders for table in FITS},
        **{
            table.name: whole + [run.agent_version for run in runs if run.was_issued]
            for table in TRACK_RECORD
        },
        **{table.name: [NO_VERSION] for table in REPLAYS},
        RUNS.name: whole + [run.agent_version for run in runs if run.status != "running"],
    }
    for name, versions in kept.items():
        if runtime.exists(name):
            runtime.keep_only(name, sorted(set(versions)))
            runtime.vacuum(name)
    runtime.vacuum(CLAIMS.name)


def _surplus(runs: list[Run], keep: int | None) -> list[Run]:
    """The newest fit stays, since later jobs compare themselves with it. So do those that wait."""
    if not keep:
        return []
    complete = [run for run in runs if run.is_complete]
    oldest = complete[-keep:][0].agent_version
    fit = newest_fit(run for run in runs if run.was_issued)  # after going back, it may be gone
    kept = [fit, *waiting_runs(runs)]
    return [run for run in runs if run.is_whole and run.agent_version < oldest and run not in kept]
