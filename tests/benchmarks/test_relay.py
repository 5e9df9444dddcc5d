"""The relay's rounds. The answers are scripted, so this proves the plumbing alone."""

import json
import re

import openai
import pandas as pd
import pytest

from benchmarks.relay import Key, Mailbox, Recording, Relay, Request
from benchmarks.reviews.__main__ import figures, main
from benchmarks.reviews.replies import Digests
from combocast.llm.chat import CHECK_PROMPT

SYSTEM = {"role": "system", "content": "You review forecasts."}
TOOLS = [{"type": "function", "function": {"name": "conclude", "parameters": {"type": "object"}}}]


def opening(series="北", end="2024-12", **more):
    return {"role": "user", "content": json.dumps({"series": series, "history_ends": end, **more})}


def ask(relay, *messages):
    address = {name: relay.settings[name] for name in ("base_url", "api_key", "max_retries")}
    with openai.OpenAI(**address, timeout=60) as client:
        return client.chat.completions.create(model="relay", messages=messages, tools=TOOLS)


def answer(batch, **arguments):
    calls = [{"name": "conclude", "arguments": arguments}]
    ids = re.findall(r"===== Chat (\w+)", batch.read_text("utf-8"))
    lines = (json.dumps({"id": name, "tool_calls": calls}) for name in ids)
    batch.with_suffix(".jsonl").write_text("\n".join(lines))


def test_a_reply_is_asked_for_kept_without_values_and_replayed_whatever_the_last_digits(tmp_path):
    file, mailbox = tmp_path / "replies.jsonl", Mailbox(tmp_path / "mail")

    def chat(forecast):
        return SYSTEM, opening(history=["2024-11: 7310 - 7330"], forecast=[f"2025-01: {forecast}"])

    with Relay("secret_case", "panel", Digests(file)) as relay:
        check = {"role": "user", "content": CHECK_PROMPT}
        assert ask(relay, check).choices[0].message.content == "OK"
        with pytest.raises(openai.APIStatusError, match="No reply is recorded"):
            ask(relay, *chat(7.341))
    (batch,) = mailbox.post([*relay.pending.values()])
    assert SYSTEM["content"] in batch.read_text("utf-8")
    assert "secret_case" not in batch.read_text("utf-8")
    batch.with_suffix(".jsonl").write_text('{"id": "x", "text": "Hello"}')
    with pytest.raises(ValueError, match="Nothing was taken in"):
        mailbox.collect(Digests(file))
    answer(batch, forecast=[7330, 0], remark="It is at 7330.")
    assert mailbox.collect(Digests(file)) == 1
    assert "7330" not in file.read_text()
    with Relay("secret_case", "panel", Digests(file)) as relay:
        (made,) = ask(relay, *chat(7.342)).choices[0].message.tool_calls
        assert json.loads(made.function.arguments)["forecast"] == [7330, 0]
        with pytest.raises(openai.APIStatusError):
            ask(relay, *chat(9.5))


def test_no_review_is_asked_for_while_the_reader_waits(tmp_path):
    with Relay("case", "panel", Recording(tmp_path / "none")) as relay:
        for message in ({"role": "user", "content": "Some notes"}, opening()):
            with pytest.raises(openai.APIStatusError):
                ask(relay, SYSTEM, message)
    assert list(relay.pending) == [("case", "notes", 0)]


def test_no_batch_has_two_origins_of_a_panel(tmp_path):
    requests = [
        Request(Key(panel + end, str(at), 0), panel, [SYSTEM, opening(panel, end)], TOOLS)
        for panel, count in (("a", 90), ("b", 5))
        for end in ("2024-06", "2024-12")
        for at in range(count)
    ]
    texts = [file.read_text("utf-8") for file in Mailbox(tmp_path).post(requests)]
    chats = [re.findall(r'"series": "(.)", "history_ends": "(.{7})', text) for text in texts]
    assert sorted(map(len, chats)) == [15, 15, 80, 80]
    assert all(len(set(batch)) == len(dict(batch)) for batch in chats)
    assert all(text.count(SYSTEM["content"]) == 1 for text in texts)


def test_ratios_are_of_each_series_and_pooled_within_its_panel():
    rows = pd.DataFrame({"rules": [1, 3, 100, 0], "llm": [0.25, 3, 100, 0], "set": [*"aabb"]})
    found = figures(rows.assign(half="", is_reviewed=True, weight=1.0))
    assert found["geometric mean"].startswith("0.707 (")
    assert found["pooled"].startswith(f"{3.625 / 4:.3f} (")


@pytest.mark.slow
def test_a_model_that_keeps_every_forecast_scores_one_in_two_rounds(shared_data, tmp_path, capsys):
    arguments = ["--parts", "business", "--sets", "phl_city_revenue", "--half", "tuning"]
    arguments += ["--data", shared_data, "--relay", tmp_path, "--replies", tmp_path / "replies"]
    with pytest.raises(SystemExit, match="requests have no reply"):
        main([*map(str, arguments)])
    for batch in tmp_path.glob("batch-*.txt"):
        answer(batch)
    main([*map(str, arguments)])
    assert "1.000 (1.000 to 1.000)" in capsys.readouterr().out
    assert not [*tmp_path.glob("batch-*.txt")]
