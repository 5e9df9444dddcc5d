import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from combocast.core.candidate import Recipe
from combocast.core.errors import UserError
from combocast.llm.chat import ProviderError, Reply, connect, tool_spec
from support.scripted_llm import (
    ScriptedLlm,
    call,
    calls,
    completion,
    fail,
    filtered,
    malformed,
    refuse,
    say,
)


class Fit(BaseModel):
    """Not for the LLM."""

    title: str = Field(description="A field that shares its name with a schema word")
    recipes: list[Recipe] = []
    metric: Literal["mae"] | None = None


def opened(server, text="Hello", tools=(), **settings):
    chat = connect(server.llm(**settings)).chat("Be brief.", tools)
    chat.say(text)
    return chat


def test_a_tool_call_and_its_answer_are_replayed_on_the_next_turn():
    with ScriptedLlm(lambda r: "Done." if r.turn else call("fit", title="a")) as server:
        chat = opened(server, tools=[tool_spec("fit", "Fit.", Fit)])
        (made,) = chat.reply().calls
        chat.answer(made, "0.1")
        assert chat.reply() == Reply("Done.", (), 100, 10)
    request = server.requests[1]
    assert (made.name, json.loads(made.arguments)) == ("fit", {"title": "a"})
    assert [one["role"] for one in request.messages] == ["system", "user", "assistant", "tool"]
    assert request.messages[2]["tool_calls"][0]["id"] == request.messages[3]["tool_call_id"]
    assert request.body.keys() == {"model", "messages", "tools", "stream"}


def test_a_tool_schema_is_flat_and_keeps_what_the_llm_needs():
    schema = tool_spec("fit", "Fit.", Fit).parameters
    assert not any(word in json.dumps(schema) for word in ("$ref", "anyOf", "Not for", '"Title"'))
    assert schema["required"] == ["title"]
    assert schema["properties"]["metric"] == {"type": "string", "enum": ["mae"]}
    recipe = schema["properties"]["recipes"]["items"]["properties"]
    assert recipe["box_cox"]["enum"] == ["none", "log", "auto"]


def test_chats_share_no_messages_and_keep_within_max_concurrency():
    with ScriptedLlm(lambda r: say(r.text).after(0.2)) as server:
        endpoint = pickle.loads(pickle.dumps(connect(server.llm(max_concurrency=3))))

        def converse(number):
            chat = endpoint.chat("")
            chat.say(number)
            return chat.reply().text

        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(converse, "01234567")) == list("01234567")
    assert 2 <= server.peak_concurrency <= 3


def test_a_providers_own_fields_are_sent_back():
    signed = {"function": {"name": "fit", "arguments": {}}, "extra_content": {"signature": "s"}}
    with ScriptedLlm(lambda r: completion(tool_calls=[signed, signed])) as server:
        chat = opened(server)
        first, second = chat.reply().calls
        chat.reply()
    assert first.id != second.id
    assert first.arguments == "{}"
    assert server.requests[1].messages[2]["tool_calls"][0]["extra_content"] == {"signature": "s"}


def test_malformed_arguments_reach_the_caller_but_do_not_spoil_the_history():
    with ScriptedLlm(lambda r: calls(("fit", '{"title": '))) as server:
        chat = opened(server)
        assert chat.reply().calls[0].arguments == '{"title": '
        chat.reply()
    assert server.requests[1].messages[2]["tool_calls"][0]["function"]["arguments"] == "{}"


@pytest.mark.parametrize(
    ("response", "text"),
    [
        (refuse("No."), "No."),
        (filtered(), "content filter"),
        (completion(content=[{"type": "reasoning"}, {"type": "text", "text": "Hi"}]), "Hi"),
        (completion("length", content=None, tool_calls=[]), ""),
    ],
)
def test_a_reply_without_calls_is_text_and_the_chat_goes_on(response, text):
    with ScriptedLlm(lambda r: response) as server:
        chat = opened(server)
        reply = chat.reply()
        chat.reply()
    assert text in reply.text
    assert reply.calls == ()
    assert server.requests[1].messages[2].keys() == {"role", "content"}
    assert server.requests[1].messages[2]["content"]


def test_a_rate_limit_is_retried():
    responses = iter([fail(429), fail(503), say("At last.")])
    with ScriptedLlm(lambda r: next(responses)) as server:
        assert opened(server).reply().text == "At last."


@pytest.mark.parametrize(
    ("response", "words", "attempts"),
    [
        (fail(429), "HTTP 429", 2),
        (fail(400, code="content_filter"), "content_filter", 1),
        (malformed(), "not a chat completion", 1),
        (malformed('{"choices": []}'), "not a chat completion", 1),
    ],
)
def test_a_lasting_fault_is_a_provider_error(response, words, attempts):
    with ScriptedLlm(lambda r: response) as server, pytest.raises(ProviderError, match=words):
        opened(server, max_retries=1).reply()
    assert len(server.requests) == attempts


def test_a_slow_server_times_out():
    with ScriptedLlm(lambda r: say("Late.").after(2)) as server:
        chat = opened(server, timeout=0.3, max_retries=0)
        with pytest.raises(ProviderError, match="timed out"):
            chat.reply()


@pytest.mark.parametrize(
    ("response", "remedy"),
    [
        (fail(401), "SCRIPTED_KEY is not set"),
        (fail(404, "No such model."), r"llm\.model \(scripted\)"),
        (fail(429, code="insufficient_quota"), "Add credit"),
        (malformed(), "ends in /v1"),
    ],
)
def test_the_check_names_the_remedy(response, remedy):
    with ScriptedLlm(None, lambda r: response) as server, pytest.raises(UserError, match=remedy):
        connect(server.llm(max_retries=0)).check()


def test_the_check_finds_a_server_that_has_stopped():
    with ScriptedLlm(None) as server:
        endpoint = connect(server.llm(max_retries=0))
        endpoint.check([tool_spec("fit", "Fit.", Fit)])
    assert [check.tools for check in server.checks] == [["fit"]]
    with pytest.raises(UserError, match="cannot be reached"):
        endpoint.check()


def test_the_check_only_warns_of_a_busy_server(caplog):
    with ScriptedLlm(None, lambda r: fail(429)) as server:
        connect(server.llm(max_retries=0)).check()
    assert "HTTP 429" in caplog.text


def test_tokens_that_a_server_does_not_report_are_estimated():
    body = json.dumps({"choices": [{"message": {"content": "word " * 400}}]}, indent=1)
    with ScriptedLlm(lambda r: malformed(body)) as server:
        reply = opened(server, "word " * 800).reply()
    assert (reply.input_tokens, reply.output_tokens) == pytest.approx((1000, 500), rel=0.1)
