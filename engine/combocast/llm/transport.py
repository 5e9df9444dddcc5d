"""One request through the openai SDK, and the words for its failure."""

import re
from dataclasses import replace
from functools import lru_cache
from threading import BoundedSemaphore, Lock
from typing import Any

import openai

from combocast.core.errors import UserError
from combocast.core.redaction import Secrets, hide_in_logs
from combocast.llm import completions, responses
from combocast.llm.access import Access
from combocast.llm.protocol import Message, ProviderError, Reply, Request
from combocast.llm.settings import Llm

_CONNECT_SECONDS = 10
_LONGEST_QUOTE = 300
_CHARACTERS_PER_TOKEN = 4
_OPENING = Lock()
_ABOUT_TOOLS = ("tool_choice", "parallel_tool_calls")  # refused in a request that has none


def complete(llm: Llm, access: Access, request: Request) -> tuple[Reply, Message]:
    api = responses if llm.api == "responses" else completions
    sent = api.body_of(request) | _settings(llm, access, request)
    with _OPENING:
        client, slots = _open(llm, access)
    secrets = access.secrets
    try:
        key = access.current_key()
        secrets = Secrets.of(key, *secrets.spellings) if key != access.key else secrets
        headers = {"Authorization": f"Bearer {key}"}
        headers |= {access.key_header: key} if access.key_header else {}
        with slots:
            body = client.post(api.ROUTE, cast_to=str, body=sent, options={"headers": headers})
        reply, message = api.read_reply(secrets.hide(body), len(request.messages))
        return _counted(reply, request, body), message
    except (openai.OpenAIError, ValueError, responses.FailedResponseError) as error:
        failure = _explain(error, llm, access, secrets)
    raise failure  # outside the handler, so that it carries no earlier error that holds a key


def _counted(reply: Reply, request: Request, body: str) -> Reply:
    """Estimated where the server reports none, so that a token budget still holds."""
    return replace(
        reply,
        input_tokens=reply.input_tokens or len(str(request)) // _CHARACTERS_PER_TOKEN,
        output_tokens=reply.output_tokens or len(body) // _CHARACTERS_PER_TOKEN,
    )


class _OtherClient(openai.OpenAI):
    """Without the headers that the SDK makes of OPENAI_ORG_ID, OPENAI_CUSTOM_HEADERS and so on."""

    @property
    def default_headers(self) -> dict[str, Any]:
        kind = "application/json"
        return {"Accept": kind, "Content-Type": kind, "User-Agent": self.user_agent}


@lru_cache(maxsize=16)
def _open(llm: Llm, access: Access) -> tuple[openai.OpenAI, BoundedSemaphore]:
    """A process's threads share one connection pool and one limit on open requests."""
    hide_in_logs(access.secrets)
    client = (openai.OpenAI if access.is_openai_account else _OtherClient)(
        base_url=access.url,
        api_key=access.key,
        default_query=dict(access.query),
        # A redirect would take the chat, and Azure's key header, to another host.
        http_client=openai.DefaultHttpxClient(follow_redirects=False),
        timeout=openai.Timeout(llm.timeout, connect=min(llm.timeout, _CONNECT_SECONDS)),
        max_retries=llm.max_retries,
    )
    return client, BoundedSemaphore(llm.max_concurrency)


def _settings(llm: Llm, access: Access, request: Request) -> dict[str, Any]:
    given = llm.parameters
    fields = {name: given[name] for name in given if request.tools or name not in _ABOUT_TOOLS}
    # OpenAI's reasoning models refuse the old name, and local servers know no other.
    limit = "max_completion_tokens" if access.is_openai_model else "max_tokens"
    if llm.max_output_tokens:
        fields["max_output_tokens" if llm.api == "responses" else limit] = llm.max_output_tokens
    return {"model": llm.model, "stream": False, **fields}


def _explain(error: Exception, llm: Llm, access: Access, secrets: Secrets) -> ProviderError:
    where = f"The LLM at {access.shown_url}"
    if isinstance(error, openai.APIStatusError):
        said = _quote(secrets.hide(error.response.text))
        return _explain_status(error.status_code, said, where, llm, access)
    if isinstance(error, openai.APITimeoutError) and "Connect" not in repr(error.__cause__):
        return ProviderError(f"{where} timed out after {llm.timeout:g} s (llm.timeout).")
    if isinstance(error, openai.APIConnectionError):
        cause = secrets.hide(str(error.__cause__ or error))
        remedy = "Check llm.base_url, and that the server is running."
        return ProviderError(f"{where} cannot be reached: {cause}", remedy)
    if isinstance(error, UserError):
        return ProviderError(str(error))
    if isinstance(error, responses.FailedResponseError):
        return ProviderError(f"{where} failed: {_quote(str(error))}")
    expected = "a response" if llm.api == "responses" else "a chat completion"
    remedy = "Check llm.base_url: it usually ends in /v1."
    return ProviderError(f"{where} sent something that is not {expected}.", remedy)


def _quote(text: str) -> str:
    return " ".join(text.split())[:_LONGEST_QUOTE]


def _explain_status(status: int, said: str, where: str, llm: Llm, access: Access) -> ProviderError:
    if status == 401:  # the server's words are left out, as they often quote part of the key
        remedy = "Supply a valid key; llm.api_key_env names the variable that holds it."
        return ProviderError(f"{where} answered HTTP 401 to {access.key_source}.", remedy)
    message = f"{where} answered HTTP {status}: {said}"
    if status < 400:
        return ProviderError(message, "That is a redirect. Set llm.base_url to where it leads.")
    if "insufficient_quota" in said:
        return ProviderError(message, "Add credit to the account, or use another key.")
    if status in (408, 409, 429) or status >= 500:
        return ProviderError(message)
    return ProviderError(message, _remedy(status, said.lower(), llm))


def _remedy(status: int, said: str, llm: Llm) -> str:
    """For a refused request, going by what the provider said."""
    usual = f"Check llm.model ({llm.model}), llm.base_url and the key."
    if llm.api == "chat" and "responses" in said:
        if "reasoning_effort" not in said:
            return "Set `llm.api: responses`."
        return "Set `llm.api: responses`, or else `llm.parameters: {reasoning_effort: none}`."
    if named := [name for name in llm.parameters if re.search(rf"\b{re.escape(name)}\b", said)]:
        return f"Change llm.parameters.{named[0]}, or take it out."
    if llm.api == "responses" and "encrypted" in said:
        return "This model does not reason, so take out `llm.api`."
    if llm.api == "responses" and status in (404, 405):
        return f"{usual} If the server has no Responses API, take out `llm.api`."
    if re.search(r"tool|function|schema", said):
        return "Use a model that takes function tools, on a server that has them turned on."
    return usual
