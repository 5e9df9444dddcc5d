"""What every provider's API has in common: the tools offered, the reply, and failure."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from combocast.core.errors import CombocastError

# A chat's history is a list of these, with the roles of Chat Completions.
Message = dict[str, Any]

EMPTY = "(empty)"  # providers refuse a message that is blank, some even beside tool calls
LONGEST_ID = 64  # Databricks gives out longer ones, and refuses to take them back

# In a reason for stopping. Servers have many words for a normal end, so those are not listed.
_FILTER = re.compile("filter|safety|refusal", re.IGNORECASE)
_CUT_SHORT = re.compile("length|max_|incomplete|error", re.IGNORECASE)


class ProviderError(CombocastError):
    """An outage, a time-out, a refused request or an unreadable reply. Its text holds no key."""

    def __init__(self, message: str, remedy: str | None = None) -> None:
        super().__init__(message)
        self.remedy = remedy  # None where waiting may be enough


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]

    @property
    def takes_arguments(self) -> bool:
        """If not, no schema is sent, since Gemini refuses an object without properties."""
        return bool(self.parameters.get("properties"))


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # as written, so perhaps not JSON

    @property
    def replayed_arguments(self) -> str:
        """Some servers parse the history, and would refuse every turn after a bad call."""
        try:
            return self.arguments if isinstance(json.loads(self.arguments), dict) else "{}"
        except (ValueError, RecursionError):
            return "{}"


@dataclass(frozen=True)
class Request:
    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...] = ()


@dataclass(frozen=True)
class Reply:
    text: str
    calls: tuple[ToolCall, ...] = ()
    input_tokens: int = 0
    output_tokens: int = 0  # thinking included
    is_whole: bool = True  # if not, it has no calls, and its text says only what went wrong


class Part(BaseModel):
    """Of a provider's reply. Unknown fields are kept, since Gemini wants its own back."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)


class Block(Part):
    text: str | None = None
    refusal: str | None = None


class Usage(Part):
    read: int | None = Field(None, validation_alias=AliasChoices("prompt_tokens", "input_tokens"))
    written: int | None = Field(
        None, validation_alias=AliasChoices("completion_tokens", "output_tokens")
    )
    total_tokens: int | None = None

    @property
    def tokens(self) -> tuple[int, int]:
        """Input and output. Gemini bills thinking as output, but counts it only in the total."""
        return self.read or 0, max(self.written or 0, (self.total_tokens or 0) - (self.read or 0))


Arguments = str | dict[str, Any] | None


def tool_calls(
    written: Iterable[tuple[str | None, str | None, Arguments]], turn: int
) -> tuple[ToolCall, ...]:
    """From each call's id, name and arguments, any of which a server may leave out or repeat."""
    calls: dict[str, ToolCall] = {}
    for place, (given, name, arguments) in enumerate(written):
        is_usable = given not in calls and len(given or "") <= LONGEST_ID
        label = given if given and is_usable else f"call_{turn}_{place}"
        text = arguments if isinstance(arguments, str) else json.dumps(arguments or {})
        calls[label] = ToolCall(label, name or "unnamed", text or "{}")
    return tuple(calls.values())


def why_not_whole(refusal: str | None, stop_reason: str) -> str:
    """Empty for a reply that ran to its end."""
    if refusal:
        return f"(The LLM refused: {refusal})"
    if _FILTER.search(stop_reason):
        return "(The provider's content filter withheld this reply.)"
    if _CUT_SHORT.search(stop_reason):
        return f"(This reply was cut off before its end, and is lost: {stop_reason}.)"
    return ""


def set_aside(why: str, used: tuple[int, int]) -> tuple[Reply, Message]:
    """Half a sentence or half a call may read as a whole one, so nobody gets either."""
    return Reply(why, (), *used, is_whole=False), {"role": "assistant", "content": why}
