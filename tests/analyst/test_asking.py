import json
import re
from base64 import b64decode
from dataclasses import replace

import pytest

import combocast
from combocast.cli import main
from support.projects import table_of
from support.scripted_analyst import analyst, ask, step, with_settings
from support.scripted_llm import ScriptedLlm, call, fail, refuse

pytestmark = pytest.mark.slow

TOTAL = step("total", "SELECT sum(forecast) AS total FROM forecasts", tables=["forecasts"])


def total_of(agent, version):
    return table_of(agent, "forecasts").query(f"agent_version == {version}").forecast.sum()


def first_plan(reply, script):
    def amended(request):
        return reply if request.tools == ["submit_plan"] and not request.turn else script(request)

    return amended


def test_a_plan_that_names_what_does_not_exist_is_sent_back(agent):
    wrong = [
        {"name": "a", "goal": "", "tables": ["forcasts"]},
        {"name": "b", "goal": "", "tables": ["best_runs"], "columns": ["best_runs.wmape"]},
        {"name": "eda", "goal": "", "depends_on": ["later"], "language": "python"},
    ]
    answer, requests = ask(agent, first_plan(call("submit_plan", steps=wrong), analyst([TOTAL])))
    objection = requests[1].last
    assert "no table forcasts. The nearest: forecasts" in objection
    assert "no column best_runs.wmape. The nearest: best_runs." in objection
    assert all(words in objection for words in ("has that name", "not an earlier", "Python is not"))
    assert [one["name"] for one in answer.plan] == ["total"]


def test_a_plan_written_as_text_is_taken(agent):
    text = f"```json\n{json.dumps({'steps': [TOTAL.plan], 'cannot_answer': None})}\n```"
    answer, requests = ask(agent, first_plan(text, analyst([TOTAL])))
    assert (len(requests), list(answer.tables)) == (3, ["total"])


@pytest.mark.parametrize(("reply", "words"), [(refuse(), "no valid plan"), (fail(500), "HTTP 500")])
def test_an_llm_that_gives_no_plan_is_an_error(agent, reply, words):
    with pytest.raises(combocast.CombocastError, match=words):
        ask(agent, lambda request: reply)


def test_a_question_that_the_data_cannot_answer_says_so(agent):
    reason = "The forecast ends in June 2025, not in May 2031."
    answer, _ = ask(agent, lambda request: call("submit_plan", cannot_answer=reason))
    assert answer.answer == f"The data cannot answer this. {reason}"
    assert answer.untraced == ("May 2031",)  # the tables' own dates may be quoted


def test_failed_code_is_repaired_from_its_error(agent):
    broken = replace(TOTAL, attempts=("SELECT sum(forcast) FROM forecasts", *TOTAL.attempts))
    answer, requests = ask(agent, analyst([broken]))
    assert '"forcast" not found' in requests[2].last
    assert answer.tables["total"].total[0] == pytest.approx(total_of(agent, 2))
    assert answer.code == {"total": TOTAL.attempts[0]}


def test_repairs_are_bounded_and_a_failure_is_reported_whatever_the_llm_says(agent):
    steps = [TOTAL, step("bad", "FROM nowhere", tables=["eda"]), step("next", depends_on=["bad"])]
    answer, requests = ask(agent, analyst(steps, lambda shown: "All is well."))
    assert sum("# Your step: bad" in request.text for request in requests) == 3
    assert str(answer).endswith("Warning: These steps gave no result: bad, next")


def test_an_invented_figure_is_sent_back_and_then_flagged(agent):
    def wording(shown):
        return f"The total is {shown['total'][0]['total']:,.0f}, up 41.7%."

    answer, requests = ask(agent, analyst([TOTAL], wording))
    assert requests[-1].turn == 2
    assert "in no step's result: 41.7%\n" in requests[-1].last
    assert answer.untraced == ("41.7%",)
    assert "do not rely on them: 41.7%" in str(answer)
    assert "do not rely on them: 41.7%" in answer.page.read_text("utf-8")


def test_a_corrected_figure_is_not_flagged(agent):
    drafts = iter(["It is up 41.7%.", "It covers the 6 months after December 2024."])
    answer, _ = ask(agent, analyst([TOTAL], lambda shown: next(drafts)))
    assert str(answer) == "It covers the 6 months after December 2024."


def test_the_reporter_sees_bounded_results_and_notes_but_no_other_data(agent):
    steps = [
        step("long", "SELECT date, target FROM input_data", tables=["input_data"]),
        step("reading", kind="TEXT", depends_on=["long"]),
    ]
    answer, requests = ask(agent, analyst(steps, lambda shown: "It wobbles."), audience="the CFO")
    shown = requests[-1].opening
    assert len(re.findall(r"^\d{4}-", shown, re.MULTILINE)) == 40 < len(answer.tables["long"])
    assert all(words in shown for words in ("only the first 40", "It wobbles.", "the CFO"))
    assert "best_runs" not in shown


def test_saved_code_reruns_on_a_later_version_with_no_llm(versions, agent):
    older = with_settings(versions[0], questions_path=agent.settings.questions_path)
    half = step("half", "SELECT total / 2 AS half FROM q1_total", tables=["q1_total"])
    ask(older, analyst([TOTAL]), "What is the total?")
    asked, requests = ask(older, analyst([half]))
    assert 'From earlier question 1, on version 1: "What is the total?"' in requests[0].opening
    assert "assistant" not in [message["role"] for message in requests[0].messages]
    assert asked.tables["half"].half[0] == pytest.approx(total_of(agent, 1) / 2)

    again = combocast.ask_agent(agent, rerun=asked.number)
    assert again.tables["half"].half[0] == pytest.approx(total_of(agent, 2) / 2)
    assert (again.agent_version, again.tokens, again.number) == (2, 0, 3)


@pytest.mark.parametrize("file", ["answer.json", "total.parquet"])
def test_a_damaged_earlier_answer_is_named(agent, file):
    answer, _ = ask(agent, analyst([TOTAL]))
    (answer.page.parent / file).write_text("cut sho")
    with pytest.raises(combocast.UserError, match=f"{file} is damaged"):
        ask(agent, analyst([TOTAL]))


def test_the_page_holds_the_whole_audit_and_keeps_keys_as_text(agent):
    chart = {"kind": "bar", "title": "<b>", "x": "combo", "y": ["weighted_mape"]}
    errors = step("errors", "FROM nowhere", "FROM best_runs", tables=["best_runs"], chart=chart)
    answer, _ = ask(agent, analyst([errors], lambda shown: "<img src=x>"), "Is <script> safe?")
    page = answer.page.read_text("utf-8")
    assert not any(markup in page for markup in ("<script", "<img src=x", "<b>"))
    assert all(words in page for words in ("&lt;script&gt;alert(1)", "FROM nowhere", "image/svg"))
    assert "&lt;script&gt;alert(1)" in answer.charts[0].read_text("utf-8")
    assert (answer.page.parent / "errors.sql").read_text() == "FROM best_runs"


def test_the_brief_has_the_answer_and_its_chart_and_none_of_the_workings(agent):
    chart = {"kind": "bar", "title": "Errors by group", "x": "combo", "y": ["error"]}
    code = "SELECT combo, weighted_mape AS error, 'SECRET cell' AS cell FROM best_runs -- SECRET"
    errors = step("secret_step", "FROM SECRET", code, tables=["best_runs"], chart=chart)
    steps = [errors, step("secret_note", kind="TEXT", depends_on=["secret_step"])]
    drafts = iter(["A SECRET note.", "A SECRET 41.7%.", *["It is <b>up</b> 52.3%."] * 2])
    script = analyst(steps, lambda shown: next(drafts))
    answer, _ = ask(agent, script, "How good is it?", audience="a SECRET reader")
    brief = answer.brief.read_text("utf-8")
    (image,) = re.findall(r"base64,([^\"]+)", brief)
    whole = brief.replace(image, b64decode(image).decode()).lower()
    shown = ("how good is it?", "it is &lt;b&gt;up", "rely on them: 52.3%", "errors by group")
    assert [words for words in shown if words not in whole] == []
    hidden = ("secret", "best_runs", "tokens", "submit_", "you plan", "worked out")
    assert [words for words in hidden if words in whole] == []
    assert all(words in answer.page.read_text("utf-8").lower() for words in hidden)


def test_the_command_answers_and_reruns_and_stores_no_key(
    agent, settings_file, tmp_path, capsys, monkeypatch
):
    monkeypatch.setenv("SCRIPTED_KEY", "planted-key-1234")
    with ScriptedLlm(analyst([TOTAL], lambda shown: "[red]planted-key-1234\x1b[2J")) as server:
        llm = f"llm={json.dumps(server.settings())}"
        assert main(["ask", settings_file, "What is the total?", "--set", llm]) == 0
    assert [check.tools for check in server.checks] == [["submit_plan", "submit_code"]]
    assert capsys.readouterr().out.startswith("[red]*** [2J\n")
    assert not any(b"planted" in file.read_bytes() for file in tmp_path.glob("questions/*/*"))
    assert main(["ask", settings_file, "--rerun", "1"]) == 0
    assert f"{total_of(agent, 2):.1f}"[:-2] in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["Why?"], r"(?s)need an LLM.*combocast sql.*combocast report"),
        (["Why?", "--set=llm={model: m, send_values: false}"], "send_values is false"),
        (["--rerun", "7"], "no question 7"),
        (["--rerun", "Why?"], "saved question's number"),
    ],
)
def test_the_command_names_the_remedy(settings_file, capsys, arguments, words):
    assert main(["ask", settings_file, *arguments]) == 2
    assert re.search(words, capsys.readouterr().err)


def test_python_without_a_sandbox_is_refused_before_any_request(agent, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(combocast.UserError, match="only in a sandbox"):
        ask(agent, None, allow_python=True)
