"""How hosted providers differ, as their documents and their users' reports have it."""

from uuid import uuid4

THINKING_TOKENS = 500
UNSUPPORTED_ON_DATABRICKS = {"minimum", "maximum", "minItems", "maxItems", "pattern"}
UNSUPPORTED_ON_DATABRICKS |= {"anyOf", "oneOf", "allOf", "prefixItems", "$ref"}
_IDS = {"id", "call_id"}


class Provider:
    """Takes anything that keeps to the rules of the API."""

    def refusal(self, request):
        """A status and a message, or None."""
        return _fault_in_items(request.body) if request.api == "responses" else None

    def counted(self, completion):
        return completion

    def labelled(self, response):
        return response


class ReasoningOpenAi(Provider):
    def refusal(self, request):
        body = request.body
        if request.api == "chat" and request.tools and body.get("reasoning_effort") != "none":
            return 400, (
                f"Function tools with reasoning_effort are not supported for {body['model']} in "
                "/v1/chat/completions. To use function tools, use /v1/responses or set "
                "reasoning_effort to 'none'."
            )
        if "tool_choice" in body and not request.tools:
            return 400, "'tool_choice' is only allowed when 'tools' are specified."
        unknown = ["temperature", "max_tokens"]
        unknown += ["reasoning_effort"] if request.api == "responses" else []
        if sent := [name for name in unknown if name in body]:
            return 400, f"Unsupported parameter: '{sent[0]}'."
        return super().refusal(request)


class PlainOpenAi(Provider):
    def refusal(self, request):
        if "reasoning.encrypted_content" in request.body.get("include", []):
            return 400, "Encrypted content is not supported with this model."
        return super().refusal(request)


class Databricks(Provider):
    """With Claude behind it. It gives out ids that are too long to be sent back."""

    def refusal(self, request):
        for schema in _schemas(request.functions):
            for word in schema.keys() & UNSUPPORTED_ON_DATABRICKS:
                return 400, f"Invalid JSON schema - {word} is not supported"
        for function in request.functions:
            if sum(len(schema.get("properties", {})) for schema in _schemas([function])) > 16:
                return 400, f"The schema of {function['name']} has more than 16 keys."
        if len(request.functions) > 32:
            return 400, "There are more than 32 functions."
        if any(_is_blank(message["content"]) for message in request.body.get("messages", [])):
            return 400, "messages: text content blocks must be non-empty"
        for item in request.body.get("input", []):
            if max(len(item.get(name, "")) for name in ("id", "call_id")) > 64:
                return 400, "Invalid id: string too long. Expected a maximum length of 64."
        return None

    def labelled(self, response):
        for item in response["output"]:
            item.update({name: item[name].ljust(191, "x") for name in item.keys() & _IDS})
        return response


def _is_blank(content):
    if isinstance(content, list):
        texts = [block.get("text") for block in content if block["type"] == "text"]
        return not texts or any(map(_is_blank, texts))
    return not (content or "").strip()


class Gemini(Provider):
    def refusal(self, request):
        if request.api == "responses":
            return 404, "Not found."
        schemas = _schemas(request.functions)
        if any(one["type"] == "object" and not one.get("properties") for one in schemas):
            return 400, "parameters.properties: should be non-empty for OBJECT type"
        return None

    def counted(self, completion):
        total = sum(completion["usage"].values()) + THINKING_TOKENS
        return {**completion, "usage": {**completion["usage"], "total_tokens": total}}


PROVIDERS = {
    "openai": ReasoningOpenAi,
    "openai without reasoning": PlainOpenAi,
    "databricks": Databricks,
    "gemini": Gemini,
}


def _schemas(functions):
    waiting = [one["parameters"] for one in functions if one.get("parameters")]
    while waiting:
        yield (schema := waiting.pop())
        waiting += schema.get("properties", {}).values()
        waiting += [schema["items"]] if "items" in schema else []


def _fault_in_items(body):
    """What OpenAI asks of a chat that it does not store. A reply's ids share their ending."""
    items = body["input"]
    ids = {item["id"] for item in items if "id" in item}
    answered = {item["call_id"] for item in items if item.get("type") == "function_call_output"}
    for item, following in zip(items, [*items[1:], {}], strict=True):
        kind, reply = item.get("type"), item.get("id", "").rpartition("_")[2]
        if kind == "reasoning" and not item.get("encrypted_content"):
            return 404, f"Item {item['id']} not found. Items are not persisted."
        if kind == "reasoning" and not following.get("id", "").endswith(reply):
            return 400, f"Item {item['id']} was provided without its required following item."
        if reply and f"rs_{reply}" not in ids:
            return 400, f"Item {item['id']} was provided without its required 'reasoning' item."
        if kind == "function_call" and item["call_id"] not in answered:
            return 400, f"No tool output found for function call {item['call_id']}."
    return None


def as_messages(items):
    messages = []
    for item in items:
        if item.get("type") == "function_call_output":
            messages.append({"role": "tool", "content": item["output"]})
        elif "type" not in item:
            messages.append(item)
        elif messages[-1]["role"] != "assistant":  # one reply has several items
            messages.append({"role": "assistant", "content": None})
    return messages


def as_response(completion, request):
    """A scripted completion as a reasoning model gives it through the Responses API."""
    (choice,), usage, reply = completion["choices"], completion["usage"], uuid4().hex
    message = choice["message"]
    output = [{"type": "reasoning", "id": f"rs_{reply}", "summary": []}]
    if "reasoning.encrypted_content" in request.body.get("include", []):
        output[0]["encrypted_content"] = f"sealed {reply}"
    if text := message.get("refusal") or message.get("content"):
        block = {"type": "output_text", "text": text, "annotations": []}
        block = {"type": "refusal", "refusal": text} if message.get("refusal") else block
        output += [
            {"type": "message", "id": f"msg_{reply}", "role": "assistant", "content": [block]}
        ]
    output += [
        {
            "type": "function_call",
            "id": f"fc_{place}_{reply}",
            "call_id": one["id"],
            **one["function"],
        }
        for place, one in enumerate(message.get("tool_calls") or [])
    ]
    reason = {"content_filter": "content_filter", "length": "max_output_tokens"}.get(
        choice["finish_reason"]
    )
    return {
        "status": "incomplete" if reason else "completed",
        "error": None,
        "incomplete_details": reason and {"reason": reason},
        "output": output,
        "usage": {
            "input_tokens": usage["prompt_tokens"],
            "output_tokens": usage["completion_tokens"],
        },
    }
