"""The main job, from Python."""

from combocast.api.info import AgentInfo
from combocast.workflows.iterate import iterate
from combocast.workflows.summary import Summary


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
        settings, agent_info.source, overwrite=agent_info.overwrite, retry_fallbacks=retry_fallbacks
    )
