"""The agent's six tools, each with one more argument to name its search; then the forecast."""

from abc import abstractmethod
from typing import ClassVar

from pydantic import BaseModel, ConfigDict, Field, create_model

from combocast.agent.search import ToolError
from combocast.agent.tools import TOOLS, Commit, FitCandidate, Tool, ToolResult
from combocast.integrations.mcp.workspace import Workspace
from combocast.tables.intervals import bound_columns


class Request(BaseModel):
    """As with the agent's tools, the docstring of each is what the LLM reads."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)
    name: ClassVar[str]

    @abstractmethod
    def serve(self, workspace: Workspace) -> ToolResult: ...


class SearchRequest(Request):
    search_id: str = Field(description="From load_series")


class _AgentRequest(SearchRequest, Tool):
    def serve(self, workspace: Workspace) -> ToolResult:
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

    def serve(self, workspace: Workspace) -> ToolResult:
        with workspace.session(self.search_id) as session:
            if session.search.chosen is None:
                raise ToolError("Nothing is committed yet. Call commit first.")
            blend = session.agent.blend(session.search.chosen)
        forecast = blend.forecast
        bounds = bound_columns(forecast.distribution, forecast.point)
        return {
            "date": forecast.dates.astype(str).tolist(),
            "forecast": forecast.point.tolist(),
            **{name: values.tolist() for name, values in bounds.items()},
            "members": blend.describe(),
            f"holdout_{blend.task.metric or 'wmape'}": blend.holdout_score,
            "notes": [blend.outcome.reason] if blend.outcome.reason else [],
        }
