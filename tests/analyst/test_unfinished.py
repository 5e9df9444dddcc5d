"""A reply that was cut off, filtered or refused is never an answer."""

import pytest

import combocast
from support.scripted_analyst import analyst, ask, step, with_settings
from support.scripted_llm import ScriptedLlm, completion, cut_off, refuse, say

pytestmark = pytest.mark.slow

TOTAL = step("total", "SELECT sum(forecast) AS total FROM forecasts", tables=["forecasts"])
HALF = "Sales will rise, unless"


@pytest.mark.parametrize(
    ("api", "reply", "cause"),
    [
        ("chat", cut_off(say(HALF)), "cut off"),
        ("responses", cut_off(say(HALF)), "cut off"),
        ("chat", completion("content_filter", content=HALF), "content filter"),
        ("responses", refuse("No."), "refused: No"),
        ("chat", say(" "), "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_question_whose_answer_stays_unfinished_fails_with_the_cause(agent, api, reply, cause):
    with ScriptedLlm(analyst([TOTAL], lambda shown: reply)) as server:
        asking = with_settings(agent, llm=server.settings(api=api))
        with pytest.raises(combocast.CombocastError, match=cause):
            combocast.ask_agent(asking, "What now?")


def test_an_unfinished_answer_is_asked_for_again(agent):
    drafts = iter([cut_off(say(HALF)), "Sales will rise."])
    answer, _ = ask(agent, analyst([TOTAL], lambda shown: next(drafts)))
    assert str(answer) == "Sales will rise."


def test_an_unfinished_note_fails_its_step(agent):
    drafts = iter([*[cut_off(say(HALF))] * 3, "Sales will rise."])
    steps = [TOTAL, step("reading", kind="TEXT", depends_on=["total"])]
    answer, requests = ask(agent, analyst(steps, lambda shown: next(drafts)))
    assert HALF not in requests[-1].opening
    assert str(answer).endswith("These steps gave no result: reading")


def test_a_plan_that_is_cut_off_names_that_cause(agent):
    with pytest.raises(combocast.CombocastError, match="cut off"):
        ask(agent, lambda request: cut_off(analyst([TOTAL])(request)))
