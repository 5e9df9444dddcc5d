"""The update job, from Python."""

from combocast.api.info import AgentInfo
from combocast.workflows.summary import Summary
from combocast.workflows.update import update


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

    It calls no LLM, unless accuracy has degraded and `allow_iterate_forecast` lets the agent
    search again; `weighted_mape_goal` and `max_iter` bound that search. It needs no `overwrite`.
    An argument left as None keeps its setting.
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
    return update(settings, agent_info.source)
