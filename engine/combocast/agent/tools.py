"""The six tools, defined once: each class is a tool's name, description, arguments and work."""

import json
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from combocast.agent.proposal import Proposal, faults_of
from combocast.agent.search import Search, ToolError
from combocast.core.candidate import Recipe
from combocast.core.outcome import Step
from combocast.llm.schemas import tool_spec

ToolResult = dict[str, Any]
T = TypeVar("T", bound=BaseModel)


class Tool(BaseModel):
    """The docstring of each tool is what the LLM reads."""

    model_config = ConfigDict(frozen=True, extra="forbid")
    name: ClassVar[str]

    @abstractmethod
    def use(self, search: Search) -> ToolResult: ...


class SummarizeData(Tool):
    """Statistics."""

    name = "summarize_data"

    def use(self, search: Search) -> ToolResult:
        return search.experiment.summary()


class ListForecasters(Tool):
    """Describe the models."""

    name = "list_forecasters"
    family: str | None = None

    def use(self, search: Search) -> ToolResult:
        return {
            model: facts["about"]
            for model, facts in search.experiment.forecasters().items()
            if self.family in (None, facts["family"])
        }


class InspectForecaster(Tool):
    """A model's options."""

    name = "inspect_forecaster"
    model: str

    def use(self, search: Search) -> ToolResult:
        facts, fields = search.forecaster(self.model), tool_spec("", "", Recipe).parameters
        return facts | {"options": {name: fields["properties"][name] for name in facts["options"]}}


class FitCandidate(Tool):
    """Backtest up to 8 candidates, in one round."""

    name = "fit_candidate"
    candidates: list[Proposal] = Field(min_length=1, max_length=8)

    def use(self, search: Search) -> ToolResult:
        return search.try_round([proposal.candidate for proposal in self.candidates])


class ScoreBlend(Tool):
    """Preview a commit."""

    name = "score"
    names: list[str] = Field(min_length=1, max_length=8)

    def use(self, search: Search) -> ToolResult:
        return search.preview(self.names)


class Commit(Tool):
    """End with default_blend or fitted candidates."""

    name = "commit"
    names: list[str] = Field(min_length=1, max_length=8)
    rationale: str = Field("", max_length=2000, description="Why, in a sentence or two")

    def use(self, search: Search) -> ToolResult:
        return search.commit(self.names, self.rationale)


TOOLS: dict[str, type[Tool]] = {
    tool.name: tool
    for tool in (
        SummarizeData,
        ListForecasters,
        InspectForecaster,
        FitCandidate,
        ScoreBlend,
        Commit,
    )
}


def compact(content: object) -> str:
    return json.dumps(content, ensure_ascii=False, separators=(",", ":"))


def parse_call(tools: Mapping[str, type[T]], name: str, arguments: str) -> T:
    if name not in tools:
        raise ToolError(f"There is no such tool. Choose from: {', '.join(tools)}.")
    try:
        return tools[name].model_validate_json(arguments or "{}")
    except ValidationError as error:
        raise ToolError(f"Invalid arguments: {faults_of(error)}") from None


class Toolbox:
    """A planner's only way to a search. Every call and its result go into the transcript."""

    def __init__(self, search: Search) -> None:
        self.search = search
        self.transcript: list[Step] = []

    def use(self, tool: Tool) -> str:
        return self.call(tool.name, tool.model_dump_json(exclude_defaults=True))

    def call(self, name: str, arguments: str) -> str:
        """Mistakes come back as results, for the planner to put right."""
        try:
            result = self._carry_out(parse_call(TOOLS, name, arguments))
        except ToolError as error:
            result = {"error": str(error)}
        answer = compact(result)
        self.transcript += [Step("call", arguments, name), Step("tool", answer, name)]
        return answer

    def _carry_out(self, tool: Tool) -> ToolResult:
        return tool.use(self.search)
