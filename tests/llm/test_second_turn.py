"""What goes back to a provider after its first reply, and what is kept from the caller."""

import json

import pytest

from combocast.agent.planners import search_tools
from combocast.core.errors import UserError
from combocast.llm.chat import connect
from support.scripted_llm import ScriptedLlm, call, calls, completion, cut_off, fail, malformed, say

BOTH_APIS = pytest.mark.parametrize("api", ["chat", "responses"])
THOUGHT = {"type": "reasoning", "summary": [{"type": "summary_text", "signature": "s"}]}
CALLS = [{"id": "a", "function": {"name": "summarize_data", "arguments": ""}}]


def two_turns(server, api="chat"):
    chat = connect(server.llm(api=api, max_retries=0)).chat("", search_tools())
    chat.say("Hello")
    first = chat.reply()
    for made in first.calls:
        chat.answer(made, "Done.")
    if not first.calls:
        chat.say("Go on.")
    assert chat.reply().text == "Bye"
    return first


def opening_with(response, like=None):
    return ScriptedLlm(lambda request: "Bye" if request.turn else response, like=like)


@pytest.mark.parametrize("made", [CALLS, None])
@pytest.mark.parametrize("content", [None, "", "\n", [], [{"type": "text", "text": ""}], [THOUGHT]])
def test_claude_on_databricks_takes_back_a_reply_without_text(content, made):
    with opening_with(completion(content=content, tool_calls=made), "databricks") as server:
        two_turns(server)
    if content == [THOUGHT]:
        assert server.requests[1].messages[1]["content"][0] == THOUGHT


def test_databricks_takes_back_the_long_ids_that_it_gave():
    with opening_with(calls(("score", {}), ("score", {})), "databricks") as server:
        two_turns(server, "responses")
    _, thought, *items = server.requests[1].body["input"]
    assert thought["encrypted_content"]
    first, second, *answered = [item["call_id"] for item in items]
    assert answered == [first, second] != [first, first]


@BOTH_APIS
def test_the_check_finds_a_provider_that_refuses_the_second_turn(api):
    def refuses_history(request):
        return fail(400, "Bad history.") if request.turn else call("summarize_data")

    with ScriptedLlm(None, refuses_history) as server, pytest.raises(UserError, match="history"):
        connect(server.llm(api=api)).check(search_tools())


@BOTH_APIS
def test_the_check_ends_after_a_sound_second_turn(api):
    with ScriptedLlm(None, lambda _: call("summarize_data"), like="databricks") as server:
        connect(server.llm(api=api)).check(search_tools())
    assert [check.turn for check in server.checks] == [0, 1]


@BOTH_APIS
@pytest.mark.parametrize(
    ("response", "words"),
    [
        (cut_off(say("Sales fall by 1")), "cut off"),
        (cut_off(calls(("conclude", ""))), "cut off"),
        (completion("content_filter", content="Sales fall by 1"), "content filter"),
    ],
    ids=["text", "call", "filter"],
)
def test_no_part_of_an_unfinished_reply_is_used(api, response, words):
    with opening_with(response) as server:
        reply = two_turns(server, api)
    assert words in reply.text
    assert "Sales" not in reply.text + json.dumps(server.requests[1].body)
    assert (reply.calls, reply.is_whole, reply.output_tokens) == ((), False, 10)


@pytest.mark.parametrize(
    "ending",
    [{"status": "incomplete"}, {"incomplete_details": {"reason": "reasoning_deadline_exceeded"}}],
)
def test_a_response_is_unfinished_whatever_the_reason(ending):
    output = [{"type": "message", "content": [{"type": "output_text", "text": "Sales fall"}]}]
    with opening_with(malformed(json.dumps({"output": output, **ending}))) as server:
        assert "Sales" not in two_turns(server, "responses").text


@pytest.mark.parametrize("reason", ["stop", "eos", "end_turn", None])
def test_any_word_for_a_normal_end_will_do(reason):
    with opening_with(completion(reason, content="Hi")) as server:
        assert two_turns(server).text == "Hi"
