import json
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import openai
import pandas as pd
import pytest

from benchmarks.notes import cases
from benchmarks.notes.__main__ import by_group
from benchmarks.notes.relay import Mailbox, Recording, Relay
from combocast.llm.chat import CHECK_PROMPT

SYSTEM = {"role": "system", "content": "You review forecasts."}
TOOLS = [{"type": "function", "function": {"name": "propose", "parameters": {"type": "object"}}}]
PERIOD = {"day": {"days": 1}, "week": {"days": 7}, "month": {"months": 1}, "quarter": {"months": 3}}


def user(content):
    return {"role": "user", "content": content if isinstance(content, str) else json.dumps(content)}


def ask(relay, *messages):
    address = {name: relay.settings[name] for name in ("base_url", "api_key", "max_retries")}
    with openai.OpenAI(**address, timeout=60) as client:
        return client.chat.completions.create(model="relay", messages=messages, tools=TOOLS)


def answerer(folder, command, replies=""):
    """The folder's own copy, with no package in reach."""
    arguments = [sys.executable, "-I", "-S", "relay.py", command, ".", "--quiet", "0"]
    return subprocess.run(arguments, cwd=folder, input=replies, capture_output=True, text=True)


def test_the_halves_have_the_same_kinds():
    tuning, untouched = (cases.load(half).values() for half in cases.HALVES)
    assert Counter(one.kind for one in tuning) == Counter(one.kind for one in untouched)
    groups = Counter(one.group for one in cases.load().values())
    assert groups == {"relevant": 28, "irrelevant": 14, "none": 6}


def test_nothing_given_is_dated_after_the_origin(shared_data):
    for name, case in cases.load().items():
        source, origin = cases.SOURCES[case.source], pd.Timestamp(case.origin)
        history, actuals = case.split(shared_data)
        step = pd.DateOffset(**PERIOD[source.date_type])
        assert history["Date"].max() == origin, name
        assert history.groupby(source.keys).ngroups == len(case.all_series), name
        dates = pd.date_range(origin + step, periods=case.horizon, freq=step)
        assert actuals.dropna().index.tolist() == dates.tolist(), name
        assert (case.notes_table()["date"] < origin + step).all(), name
        assert bool(case.notes) == (case.group != "none"), name
        for note in case.notes:
            assert all(value in set(history[key]) for key, value in note.keys.items()), name


def test_a_planted_move_keeps_the_total_and_touches_nothing_else(shared_data):
    case = cases.load("tuning")["orders_ahead_of_surcharge"]
    history, actuals = case.split(shared_data)
    real_history, real = case.model_copy(update={"planted": []}).split(shared_data)
    gained = history["Turnover"] - real_history["Turnover"]
    assert gained[gained != 0].tolist() == pytest.approx([0.3 * real.iloc[0]])
    assert (actuals / real).tolist() == pytest.approx([0.7, 1, 1, 1, 1, 1])


def test_a_reply_is_asked_for_once_and_then_replayed(tmp_path):
    file, folder, opening = tmp_path / "replies.jsonl", tmp_path / "mail", user({"series": "北"})
    call = {"name": "propose", "arguments": {"percent": 5}}
    with (
        ThreadPoolExecutor() as pool,
        Mailbox(folder) as mailbox,
        Relay("secret_case", Recording(file), mailbox) as relay,
    ):
        assert ask(relay, user(CHECK_PROMPT)).choices[0].message.content == "OK"
        asking = pool.submit(ask, relay, SYSTEM, opening)
        shown = answerer(folder, "next").stdout
        assert SYSTEM["content"] in shown
        assert "secret_case" not in shown + "".join(one.read_text() for one in folder.iterdir())
        good = json.dumps({"id": mailbox.pending()[0].stem, "tool_calls": [call]})
        assert "Nothing was sent" in answerer(folder, "answer", good + '{"id": "x"}').stderr
        assert answerer(folder, "answer", good).stdout == "Sent 1.\n"
        first = asking.result()
        (made,) = first.choices[0].message.tool_calls
        assert json.loads(made.function.arguments) == call["arguments"]

        result = {"role": "tool", "tool_call_id": made.id, "content": "Accepted."}
        asking = pool.submit(ask, relay, SYSTEM, opening, first.choices[0].message, result)
        shown = answerer(folder, "next").stdout
        assert "Accepted." in shown
        assert SYSTEM["content"] not in shown
        answerer(folder, "answer", json.dumps([{"id": mailbox.pending()[0].stem, "text": "Done"}]))
        assert asking.result().usage.prompt_tokens > first.usage.prompt_tokens > 0
    assert answerer(folder, "next").stdout == "The run has ended.\n"

    assert list(Recording(file).replies) == [("secret_case", "北", 0), ("secret_case", "北", 1)]
    with Relay("secret_case", Recording(file)) as relay:
        assert ask(relay, SYSTEM, opening).choices == first.choices
        with pytest.raises(openai.APIStatusError, match="No reply is recorded for notes"):
            ask(relay, SYSTEM, user("Some notes"))
        with pytest.raises(openai.APIStatusError, match="Two chats"):
            ask(relay, SYSTEM, user({"series": "北", "another": "chat"}))
    assert len(relay.refusals) == 2


def test_a_group_is_summed_up_over_its_own_cases():
    columns = ["half", "group", "rules", "llm", "series", "tokens/series"]
    rows = [
        ("tuning", "relevant", 0.8, 0.2, 1, 400),
        ("untouched", "relevant", 0.2, 0.2, 3, 800),
        ("tuning", "none", 0.1, 0.2, 2, 0),
    ]
    figures = by_group(pd.DataFrame(rows, columns=columns).eval("ratio = llm / rules"))
    expected = [0.5, 0.2, 0.4, 0.5, 1, 1, 0, 700]
    assert figures.loc["both", "relevant"].tolist() == pytest.approx(expected)
    assert figures.loc[("tuning", "none"), "worse"] == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "low", "high"),
    [("parking_rate", 0.3, 0.6), ("pharmacies_roll_out", 0, 0.3), ("orders_in_a_comment", 1, 1)],
)
def test_the_recorded_replies_still_have_their_effect(shared_data, name, low, high):
    rules, llm = cases.replay(name, shared_data)
    assert low <= llm.wmape / rules.wmape <= high
    assert llm.tokens > 0
