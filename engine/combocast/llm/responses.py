"""The Responses API. The provider stores nothing, so each request carries the whole chat."""

from typing import Any

from combocast.llm.protocol import (
    EMPTY,
    LONGEST_ID,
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

ROUTE = "/responses"


def body_of(request: Request) -> dict[str, Any]:
    body: dict[str, Any] = {
        "input": [item for message in request.messages for item in _items(message)],
        "store": False,
        "include": ["reasoning.encrypted_content"],
    }
    return body | {"tools": list(map(_tool, request.tools))} if request.tools else body


def _items(message: Message) -> list[dict[str, Any]]:
    if message["role"] == "tool":
        call, output = message["tool_call_id"], message["content"]
        return [{"type": "function_call_output", "call_id": call, "output": output}]
    return list(message.get("items", [message]))


def _tool(tool: ToolSpec) -> dict[str, Any]:
    return {
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.parameters if tool.takes_arguments else None,
        "strict": False,  # otherwise every optional argument becomes required
    }


class _Item(Part):
    type: str
    id: str | None = None
    content: list[Block] | None = None
    encrypted_content: str | None = None
    call_id: str | None = None
    name: str | None = None
    arguments: Arguments = None


class _Details(Part):
    reason: str | None = None
    message: str | None = None


class _Response(Part):
    output: list[_Item]
    status: str | None = None
    usage: Usage | None = None
    error: _Details | None = None
    incomplete_details: _Details | None = None


class FailedResponseError(Exception):
    """A failure that came with HTTP 200."""


def read_reply(body: str, turn: int) -> tuple[Reply, Message]:
    """The reply, and the message that stands for it in the history. Raises ValueError."""
    response = _Response.model_validate_json(body)
    if response.error:
        raise FailedResponseError(response.error.message)
    items, used = response.output, (response.usage or Usage()).tokens
    blocks = [block for item in items if item.type == "message" for block in item.content or ()]
    refusal = "".join(block.refusal or "" for block in blocks)
    reason = (response.incomplete_details or _Details()).reason
    is_unfinished = reason or response.status not in (None, "completed")
    stop_reason = f"incomplete, {reason or response.status}" if is_unfinished else ""
    if why := why_not_whole(refusal, stop_reason):
        return set_aside(why, used)
    text = "".join(block.text or "" for block in blocks)
    written = [item for item in items if item.type == "function_call"]
    if not (text.strip() or written):
        return Reply(text, (), *used), {"role": "assistant", "content": EMPTY}
    calls = tool_calls(((call.call_id, call.name, call.arguments) for call in written), turn)
    return Reply(text, calls, *used), {"role": "assistant", "items": _replay(items, calls)}


def _replay(items: list[_Item], calls: tuple[ToolCall, ...]) -> list[dict[str, Any]]:
    """Reasoning can go back only encrypted, and ahead of what it led to.

    Where it cannot, the ids go too, since they would make the provider ask for it.
    """
    while items[-1].type == "reasoning":
        items = items[:-1]
    is_whole = all(item.encrypted_content for item in items if item.type == "reasoning")
    kept = [item for item in items if is_whole or item.type != "reasoning"]
    left_out = set() if is_whole else {"id"}
    replayed = [item.model_dump(exclude_none=True, exclude=left_out) for item in kept]
    for item in replayed:
        if "id" in item:
            item["id"] = item["id"][:LONGEST_ID]
    written = (item for item in replayed if item["type"] == "function_call")
    for item, call in zip(written, calls, strict=True):
        item.update(call_id=call.id, name=call.name, arguments=call.replayed_arguments)
    return replayed
