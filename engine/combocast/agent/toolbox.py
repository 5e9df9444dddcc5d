"""A planner's only way to a search. Every call and its result go into the transcript."""

import json
from collections.abc import Mapping
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from combocast.agent.search import Search, ToolError
from combocast.agent.tools import TOOLS, Result, Tool
from combocast.core.outcome import Step

T = TypeVar("T", bound=BaseModel)


def compact(content: object) -> str:
    return json.dumps(content, ensure_ascii=False, separators=(",", ":"))


def parse_call(tools: Mapping[str, type[T]], name: str, arguments: str) -> T:
    if name not in tools:
        raise ToolError(f"There is no such tool. Choose from: {', '.join(tools)}.")
    try:
        return tools[name].model_validate_json(arguments or "{}")
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, one['loc']))} {one['msg']}" for one in error.errors()[:5])
        raise ToolError(f"Invalid arguments: {'; '.join(faults)}") from None


class Toolbox:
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

    def _carry_out(self, tool: Tool) -> Result:
        return tool.use(self.search)
