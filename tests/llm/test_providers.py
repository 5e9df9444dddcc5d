"""Each provider's differences, as a scripted server imitates them. None of them is called."""

import json

import pytest
from pydantic import ValidationError

from combocast.agent.notes.reader import Reader
from combocast.agent.notes.review import Review
from combocast.agent.planners import search_tools
from combocast.agent.tools import FitCandidate
from combocast.analyst.dialogue import tool_for
from combocast.analyst.steps import Plan, Program
from combocast.core.errors import UserError
from combocast.llm.chat import ProviderError, Reply, ToolSpec, connect
from combocast.llm.schemas import tool_spec
from combocast.llm.settings import Llm
from combocast.settings import load_settings
from support.providers import THINKING_TOKENS
from support.scripted_llm import (
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    ScriptedLlm,
    call,
    calls,
    completion,
    fail,
    filtered,
    malformed,
    refuse,
)

OUR_TOOLS = [*search_tools(), tool_for(Plan), tool_for(Program)]
RESPONSES = {"api": "responses"}


def opened(server, **settings):
    chat = connect(server.llm(max_retries=0, **settings)).chat("Be brief.", OUR_TOOLS)
    chat.say("Hello")
    return chat


def tool_taking(schema):
    return ToolSpec("tool", "", {"type": "object", "properties": {"argument": schema}})


@pytest.mark.parametrize(
    ("like", "settings"),
    [
        ("openai", RESPONSES),
        ("openai", {"parameters": {"reasoning_effort": "none", "tool_choice": "auto"}}),
        ("openai without reasoning", {}),
        ("databricks", {}),
        ("gemini", {}),
    ],
)
def test_each_provider_takes_all_our_tools_or_none(like, settings):
    with ScriptedLlm(None, like=like) as server:
        endpoint = connect(server.llm(**settings))
        offers = [OUR_TOOLS, Reader.tool_specs(True), Review.tool_specs(True), []]
        for tools in offers:
            endpoint.check(tools)
    assert [len(check.tools) for check in server.checks] == list(map(len, offers))


@pytest.mark.parametrize(
    ("like", "settings", "tools", "remedy"),
    [
        ("openai", {}, OUR_TOOLS, "api: responses`, or else .*reasoning_effort: none"),
        ("openai", {"parameters": {"temperature": 0}}, [], "llm.parameters.temperature"),
        (
            "openai",
            {**RESPONSES, "parameters": {"reasoning_effort": "low"}},
            OUR_TOOLS,
            "llm.parameters.reasoning_effort",
        ),
        ("openai without reasoning", RESPONSES, [], "does not reason"),
        ("gemini", RESPONSES, [], "no Responses API"),
        ("gemini", {}, [tool_taking({"type": "object"})], "should be non-empty"),
        ("databricks", {}, [tool_taking({"type": "integer", "minimum": 1})], "function tools"),
    ],
)
def test_a_refused_check_names_the_remedy(like, settings, tools, remedy):
    with ScriptedLlm(None, like=like) as server, pytest.raises(UserError, match=remedy):
        connect(server.llm(**settings)).check(tools)


def test_limits_are_said_in_words():
    fit = tool_spec("fit_candidate", "", FitCandidate)
    candidates = fit.parameters["properties"]["candidates"]
    lags = candidates["items"]["properties"]["lags"]
    assert candidates["description"] == "up to 8 items"
    assert lags["description"] == "ML models: lags of the target (up to 24 items)"
    assert lags["items"] == {"type": "integer", "description": "at least 1, at most 1000"}


def test_thinking_that_is_only_in_the_total_counts_as_output():
    with ScriptedLlm(lambda _: "Hi", like="gemini") as server:
        reply = opened(server).reply()
    assert reply == Reply("Hi", (), INPUT_TOKENS, OUTPUT_TOKENS + THINKING_TOKENS)


@pytest.mark.parametrize("is_encrypted", [True, False])
def test_the_responses_api_stores_nothing_and_gets_its_reasoning_back(is_encrypted):
    asks = calls(("score", {"names": ["ets"]}), ("score", '{"names": '))
    parameters = {"reasoning": {"effort": "low"}} | ({} if is_encrypted else {"include": []})
    with ScriptedLlm(lambda r: "Done." if r.turn else asks, like="openai") as server:
        chat = opened(server, **RESPONSES, parameters=parameters, max_output_tokens=99)
        for made in chat.reply().calls:
            chat.answer(made, made.arguments)
        assert chat.reply() == Reply("Done.", (), INPUT_TOKENS, OUTPUT_TOKENS)
        chat.say("Thanks.")
        chat.reply()
    body = server.requests[-1].body
    assert server.requests[-1].path == "/v1/responses"
    assert (body["store"], body["max_output_tokens"]) == (False, 99)
    assert body["reasoning"] == {"effort": "low"}
    assert not any(tool["strict"] for tool in body["tools"])
    thought = ["reasoning"] * is_encrypted
    assert [item.get("type") or item["role"] for item in body["input"]] == [
        *("system", "user", *thought, "function_call", "function_call"),
        *("function_call_output", "function_call_output", *thought, "message", "user"),
    ]
    arguments = [item["arguments"] for item in body["input"] if "arguments" in item]
    assert arguments == ['{"names": ["ets"]}', "{}"]


@pytest.mark.parametrize(
    ("response", "text"),
    [(refuse("No."), "No."), (filtered(), "content filter"), (completion("length"), "")],
)
def test_a_response_that_is_declined_or_all_reasoning_lets_the_chat_go_on(response, text):
    with ScriptedLlm(lambda r: call("commit") if r.turn else response) as server:
        chat = opened(server, **RESPONSES)
        reply = chat.reply()
        chat.say("Go on.")
        assert chat.reply().calls
    assert text in reply.text
    assert (reply.calls, reply.output_tokens) == ((), OUTPUT_TOKENS)


@pytest.mark.parametrize(
    ("response", "words"),
    [
        (malformed('{"output": [], "error": {"message": "Overloaded."}}'), "failed: Overloaded"),
        (malformed(), "not a response"),
    ],
)
def test_a_response_that_failed_is_a_provider_error(response, words):
    with ScriptedLlm(lambda _: response) as server, pytest.raises(ProviderError, match=words):
        opened(server, **RESPONSES).reply()


@pytest.mark.parametrize("route", ["/v1/responses", "/responses?api-version=2025-04-01-preview"])
def test_an_address_for_responses_from_the_azure_portal_works(route):
    with ScriptedLlm(lambda _: "Hi") as server:
        url = f"{server.url.removesuffix('/v1')}/openai{route}"
        opened(server, **RESPONSES, provider="azure", base_url=url, api_key="for-tests").reply()
    assert server.requests[0].path == f"/openai{route}"


@pytest.mark.parametrize("name", ["model", "messages", "input", "tools", "stream", "max_tokens"])
def test_a_parameter_that_would_replace_ours_is_refused(name):
    with pytest.raises(ValidationError, match=name):
        Llm(model="m", max_output_tokens=9, parameters={name: 1})


def test_parameters_and_the_api_identify_a_version():
    variants = [{}, RESPONSES, {"parameters": {"seed": 1}}, {"parameters": {"seed": 2}}]
    identities = [Llm(model="m", **one).identity() for one in variants]
    assert identities[0] == {"model": "m"}
    assert len(set(map(json.dumps, identities))) == len(variants)


def test_a_key_among_the_parameters_is_sent_but_never_shown(monkeypatch):
    monkeypatch.setenv("SCRIPTED_KEY", "planted-in-variable")
    parameters = {"routes": [{"api_key": "planted-in-body"}], "user": "planted-in-variable", "n": 1}
    with ScriptedLlm(None, lambda request: fail(400, json.dumps(request.body))) as server:
        llm = server.llm(parameters=parameters)
        with pytest.raises(UserError, match="routes") as raised:
            connect(llm).check()
    assert server.checks[0].body.items() >= parameters.items()
    assert "planted" not in f"{raised.value} {llm!r} {llm.model_dump_json()} {llm.identity()}"
    assert llm.identity()["parameters"] == {"routes": [{"api_key": "***"}], "user": "***", "n": 1}


def test_parameters_from_a_file_or_a_flag_keep_their_types(tmp_path):
    file = tmp_path / "settings.yaml"
    file.write_text("""
        {project_name: 2025, path: out, combo_variables: [id], target_variable: y,
         date_type: month, forecast_horizon: 1, llm: {model: m, parameters: {
            reasoning_effort: none, temperature: 0.5, user: "42", stop: [NO, 7], a: {b: False}}}}
    """)
    flags = ["llm.parameters.seed=7", "llm.parameters.c={d: 1, 2: x}", "llm.parameters.e=low"]
    assert load_settings(file, flags).llm.parameters == {
        **{"reasoning_effort": "none", "temperature": 0.5, "user": "42", "stop": ["NO", 7]},
        **{"a": {"b": False}, "seed": 7, "c": {"d": 1, "2": "x"}, "e": "low"},
    }
