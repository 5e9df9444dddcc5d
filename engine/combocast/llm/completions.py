"""The Chat Completions API, in any provider's dialect."""

from dataclasses import asdict
from typing import Any

from pydantic import Field

from combocast.llm.protocol import (
    EMPTY,
    Arguments,
    Block,
    Message,
    Part,
    Reply,
    Request,
    ToolCall,
    ToolSpec,
    Usage,
    set_aside,
    tool_calls,
    why_not_whole,
)

ROUTE = "/chat/completions"


def body_of(request: Request) -> dict[str, Any]:
    body: dict[str, Any] = {"messages": list(request.messages)}
    return body | {"tools": list(map(_tool, request.tools))} if request.tools else body


def _tool(tool: ToolSpec) -> dict[str, Any]:
    function = asdict(tool)
    if not tool.takes_arguments:
        del function["parameters"]
    return {"type": "function", "function": function}


class _Function(Part):
    name: str | None = None
    arguments: Arguments = None


class _Call(Part):
    id: str | None = None
    function: _Function = _Function()


Content = str | list[Block] | None


class _Message(Part):
    content: Content = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(Part):
    message: _Message = _Message()
    finish_reason: str | None = None


class _Completion(Part):
    choices: list[_Choice] = Field(min_length=1)
    usage: Usage | None = None


def read_reply(body: str, turn: int) -> tuple[Reply, Message]:
    """The reply, and the message that stands for it in the history. Raises ValueError."""
    completion = _Completion.model_validate_json(body)
    choice, used = completion.choices[0], (completion.usage or Usage()).tokens
    message = choice.message
    if why := why_not_whole(message.refusal, choice.finish_reason or ""):
        return set_aside(why, used)
    written = message.tool_calls or []
    calls = tool_calls(
        ((call.id, call.function.name, call.function.arguments) for call in written), turn
    )
    replayed = message.model_dump(exclude_none=True, exclude={"refusal", "tool_calls"})
    replayed.update(role="assistant", content=_never_blank(message.content))
    if calls:
        replayed["tool_calls"] = list(map(_replay, written, calls))
    return Reply(_text(message.content), calls, *used), replayed


def _text(content: Content) -> str:
    if isinstance(content, list):
        return "".join(block.text or "" for block in content)
    return content or ""


def _never_blank(content: Content) -> str | list[dict[str, Any]]:
    has_text = bool(_text(content).strip())
    if not isinstance(content, list):
        return content if content and has_text else EMPTY
    kept = [block for block in content if block.text is None or block.text.strip()]
    filler = [] if has_text else [{"type": "text", "text": EMPTY}]
    return [block.model_dump(exclude_none=True) for block in kept] + filler


def _replay(written: _Call, call: ToolCall) -> Message:
    function = {"name": call.name, "arguments": call.replayed_arguments}
    extras = written.model_dump(exclude_none=True)
    return {**extras, "id": call.id, "type": "function", "function": function}
