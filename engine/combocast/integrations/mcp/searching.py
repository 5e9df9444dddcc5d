"""The agent's six tools, each with one more argument to name its search; then the forecast."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, create_model

from combocast.agent.search import ToolError
from combocast.agent.tools import TOOLS, Commit, FitCandidate, Result, Tool
from combocast.integrations.mcp.workspace import Workspace

_BOUNDS = {"lo_95": 0.025, "lo_80": 0.1, "hi_80": 0.9, "hi_95": 0.975}


class Request(BaseModel):
    """As with the agent's tools, the docstring of each is what the LLM reads."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)
    name: ClassVar[str]

    @abstractmethod
    def serve(self, workspace: Workspace) -> Result: ...


class SearchRequest(Request):
    search_id: str = Field(description="From load_series")


class _AgentRequest(SearchRequest, Tool):
    def serve(self, workspace: Workspace) -> Result:
        with workspace.session(self.search_id) as session:
            # get_forecast shows the holdout's score, which must not steer a second choice.
            if session.search.chosen is not None and isinstance(self, FitCandidate | Commit):
                raise ToolError("This search is committed. Call get_forecast, or load_series.")
            return self.use(session.search)


AGENT_REQUESTS: list[type[Request]] = [
    create_model(tool.__name__, __base__=(tool, _AgentRequest), __doc__=tool.__doc__)  # type: ignore[arg-type]
    for tool in TOOLS.values()
]


class GetForecast(SearchRequest):
    """After commit: the forecast with intervals, the blend's members and its holdout score."""

    name = "get_forecast"

    def serve(self, workspace: Workspace) -> Result:
        with workspace.session(self.search_id) as session:
            if session.search.chosen is None:
                raise ToolError("Nothing is committed yet. Call commit first.")
            blend = session.study.blend(session.search.chosen)
        series, task = blend.series, blend.task
        dates = series.calendar.dates(series.end + np.arange(1, task.horizon + 1))
        return {
            "date": dates.astype(str).tolist(),
            "forecast": blend.forecast.tolist(),
            **dict(zip(_BOUNDS, blend.quantiles([*_BOUNDS.values()]).tolist(), strict=True)),
            "members": blend.describe(),
            f"holdout_{task.metric or 'wmape'}": blend.holdout_score,
            "notes": [blend.trouble] if blend.trouble else [],
        }
