"""The Chat Completions API, in any provider's dialect."""

from dataclasses import asdict
from typing import Any

from pydantic import Field

from combocast.llm.protocol import (
    EMPTY,
    FILTERED,
    Arguments,
    Message,
    Part,
    Reply,
    Request,
    ToolCall,
    ToolSpec,
    tokens,
    tool_calls,
)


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


class _Block(Part):
    text: str = ""


class _Message(Part):
    content: str | list[_Block] | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(Part):
    message: _Message = _Message()
    finish_reason: str | None = None


class _Usage(Part):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None


class _Completion(Part):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


def read_reply(body: str, turn: int) -> tuple[Reply, Message]:
    """The reply, and the message that stands for it in the history. Raises ValueError."""
    completion = _Completion.model_validate_json(body)
    choice, usage = completion.choices[0], completion.usage or _Usage()
    message = choice.message
    declined = message.refusal or choice.finish_reason == "content_filter"
    written = [] if declined else message.tool_calls or []
    calls = tool_calls(
        ((one.id, one.function.name, one.function.arguments) for one in written), turn
    )
    text = message.refusal or _text(message.content) or (FILTERED if declined else "")

    replayed = message.model_dump(exclude_none=True, exclude={"refusal", "tool_calls"})
    replayed.update(role="assistant", content=message.content and replayed["content"])
    if calls:
        replayed["tool_calls"] = list(map(_replay, written, calls))
    elif not replayed["content"]:
        replayed["content"] = text or EMPTY
    used = tokens(usage.prompt_tokens, usage.completion_tokens, usage.total_tokens)
    return Reply(text, calls, *used), replayed


def _text(content: str | list[_Block] | None) -> str:
    return "".join(block.text for block in content) if isinstance(content, list) else content or ""


def _replay(written: _Call, call: ToolCall) -> Message:
    function = {"name": call.name, "arguments": call.replayed_arguments}
    extras = written.model_dump(exclude_none=True)
    return {**extras, "id": call.id, "type": "function", "function": function}
