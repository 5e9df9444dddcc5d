"""The jobs, from Python."""

from collections.abc import Mapping, Sequence

import pandas as pd

from combocast.api.info import AgentInfo, paths_and_frames
from combocast.settings.loading import validate_scenarios
from combocast.summaries.replay_summary import ReplaySummary
from combocast.summaries.summary import Summary
from combocast.workflows import label as labelling
from combocast.workflows.intake import Frames
from combocast.workflows.iterate import iterate
from combocast.workflows.proposals import accept
from combocast.workflows.publish import publish
from combocast.workflows.reconcile import reconcile
from combocast.workflows.replay import replay
from combocast.workflows.scenarios import work_out_scenarios
from combocast.workflows.update import update

_ROWS_READ_AT_ONCE = 1_000_000


def iterate_forecast(
    agent_info: AgentInfo,
    max_iter: int | None = None,
    weighted_mape_goal: float | None = None,
    parallel_processing: str | None = None,
    inner_parallel: bool = False,
    num_cores: int | None = None,
    seed: int | None = None,
    *,
    retry_fallbacks: bool = False,
) -> Summary:
    """Search for every combo's forecast, and store the results as a version.

    With the same data and settings it resumes, or does nothing if the version is complete.
    `parallel_processing="spark"` runs it on Spark. An argument left as None keeps its setting.
    """
    settings = agent_info.settings_for(
        parallel_processing,
        inner_parallel,
        max_iter=max_iter,
        weighted_mape_goal=weighted_mape_goal,
        num_cores=num_cores,
        seed=seed,
    )
    return iterate(
        settings,
        agent_info.source,
        **agent_info.frames,
        overwrite=agent_info.overwrite,
        retry_fallbacks=retry_fallbacks,
    )


def update_forecast(
    agent_info: AgentInfo,
    weighted_mape_goal: float | None = None,
    allow_iterate_forecast: bool | None = None,
    max_iter: int | None = None,
    parallel_processing: str | None = None,
    inner_parallel: bool = False,
    num_cores: int | None = None,
    seed: int | None = None,
) -> Summary:
    """Refit each combo's stored choice on the whole of the new history, as a new version.

    It calls the LLM only for notes and reviews, or if accuracy has degraded and
    `allow_iterate_forecast` lets the agent search again; `weighted_mape_goal` and `max_iter` bound
    that search. It needs no `overwrite`. An argument left as None keeps its setting.
    """
    settings = agent_info.settings_for(
        parallel_processing,
        inner_parallel,
        weighted_mape_goal=weighted_mape_goal,
        allow_iterate_forecast=allow_iterate_forecast,
        max_iter=max_iter,
        num_cores=num_cores,
        seed=seed,
    )
    return update(settings, agent_info.source, **agent_info.frames)


def replay_forecast(
    agent_info: AgentInfo,
    origins: int,
    *,
    every: int | None = None,
    use_llm: bool = False,
    parallel_processing: str | None = None,
    num_cores: int | None = None,
) -> ReplaySummary:
    """Say what a search would have issued at so many past origins, from what was known at each.

    Origins are `every` periods apart: by default one, but a week of days and a day of hours. It
    makes no version, and calls the LLM only with `use_llm`. Print the result, or take its `table`.
    """
    settings = agent_info.settings_for(parallel_processing, num_cores=num_cores)
    result = replay(
        settings, Frames(agent_info.source, **agent_info.frames), origins, every, use_llm
    )
    if result.rows <= _ROWS_READ_AT_ONCE:
        _ = result.table  # now, so that it outlasts the next replay
    return result


def reconcile_forecast(
    agent_info: AgentInfo,
    parallel_processing: str | None = None,
    num_cores: int | None = None,
    *,
    overrides: object = None,
    budget: object = None,
    reconciliation_method: str | None = None,
    withdraw: str | Sequence[str] = (),
) -> Summary:
    """Apply new overrides, a budget or another method to the stored forecasts, as a new version.

    Nothing is refitted and no LLM is called; with nothing new, nothing is written. `overrides` and
    `budget` are each a path or a frame, and replace the earlier ones. An argument left as None
    keeps its setting. `withdraw` has the ids of overrides in force that are to end.
    """
    budget = agent_info.frames.get("budget") if budget is None else budget
    paths, frames = paths_and_frames({"overrides": overrides, "budget": budget})
    settings = agent_info.settings_for(
        parallel_processing,
        num_cores=num_cores,
        reconciliation_method=reconciliation_method,
        **paths,
    )
    ids = [withdraw] if isinstance(withdraw, str) else withdraw
    return reconcile(settings, ids, events=agent_info.frames.get("events"), **frames)


def accept_proposed_events(
    agent_info: AgentInfo, proposals: str | Sequence[str] | None = None
) -> str:
    """Take the LLM's proposals into the `events` file, and return a text that says what changed.

    `proposals` has their ids, by default all that have no objection. The next update applies them.
    """
    ids = [proposals] if isinstance(proposals, str) else proposals
    return accept(agent_info.settings, ids, Frames(agent_info.source, **agent_info.frames))


def run_scenarios(
    agent_info: AgentInfo,
    scenarios: Mapping[str, Mapping[str, object]] | None = None,
    *,
    agent_version: int | str | None = None,
) -> Summary:
    """Set other futures beside a version, the current one by default, in `scenario_forecasts`.

    `scenarios` is like the setting that it replaces, and also takes frames. Nothing is refitted, no
    LLM is called, and the current forecast stays as it is.
    """
    settings = agent_info.settings
    named = settings.scenarios if scenarios is None else validate_scenarios(scenarios)
    return work_out_scenarios(settings, named, agent_version)


def publish_forecast(agent_info: AgentInfo, agent_version: int | str | None = None) -> Summary:
    """Make a stored version the current forecast: by default, the newest that is held.

    Naming an earlier version goes back to it. Later ones are withdrawn, not deleted, and can be
    published again.
    """
    return publish(agent_info.settings, agent_version)


def label_forecast(
    agent_info: AgentInfo,
    label: str | None = None,
    *,
    agent_version: int | str | None = None,
    move: bool = False,
    remove: bool = False,
) -> pd.DataFrame:
    """Name a version, by default the current one, and return every label with its version.

    Any `agent_version` then takes the label, and `keep_versions` never drops that version. A
    label that another version has needs `move`. Without `label`, it only lists them.
    """
    return labelling.label(agent_info.settings, label, agent_version, move=move, remove=remove)
