"""The reconcile job, from Python."""

from os import PathLike

from combocast.api.info import AgentInfo
from combocast.workflows.reconcile import reconcile
from combocast.workflows.summary import Summary


def reconcile_forecast(
    agent_info: AgentInfo,
    parallel_processing: str | None = None,
    num_cores: int | None = None,
    *,
    overrides: object = None,
    reconciliation_method: str | None = None,
) -> Summary:
    """Apply new overrides or another method to the stored forecasts, as a new version.

    Nothing is refitted and no LLM is called; with nothing new, nothing is written. `overrides` is
    a path or a frame, and replaces the earlier ones. An argument left as None keeps its setting.
    """
    is_path = isinstance(overrides, str | PathLike)
    settings = agent_info.settings_for(
        parallel_processing,
        num_cores=num_cores,
        overrides=overrides if is_path else None,
        reconciliation_method=reconciliation_method,
    )
    return reconcile(settings, None if is_path else overrides)
