"""A scripted server proves the plumbing: none of this shows that an LLM helps."""

import json
from dataclasses import replace

import numpy as np
import pytest

from combocast.llm.chat import connect
from combocast.models.registry import LOCAL_MODELS
from support.combos import member_names, outcome_of, series_of
from support.projects import seasonal
from support.scripted_llm import ScriptedLlm, call, calls, fail, filtered, malformed, refuse, say

# A shorter cycle is taken out as a rhythm, and would leave a planner nothing to find.
ODD_CYCLE = series_of(seasonal(72, noise=3, period=15))
RIGHT = {"model": "theta", "seasonal_periods": [15]}
RIGHT_NAME = "theta(seasonal_periods=[15])"


def search(script, series=ODD_CYCLE, llm=None, **task):
    with ScriptedLlm(script) as server:
        endpoint = connect(server.llm(**{"max_retries": 1, **(llm or {})}))
        task = {"weighted_mape_goal": 0.001, **task}
        return outcome_of(series, endpoint=endpoint, **task), server.requests


def in_turn(*replies):
    return lambda request: replies[min(request.turn, len(replies) - 1)]


def fit(*candidates):
    return call("fit_candidate", candidates=candidates)


def commit(*names):
    return call("commit", names=names, rationale="Because.")


def test_the_llms_choice_changes_the_forecast():
    chosen, _ = search(in_turn(fit(RIGHT), commit(RIGHT_NAME)))
    default, _ = search(in_turn(fit({"model": "naive"}), commit("default_blend")))
    assert member_names(chosen) == [RIGHT_NAME]
    assert not np.allclose(chosen.forecast, default.forecast, rtol=0.02)
    decision = chosen.decision
    assert (chosen.status, decision.planner, decision.committed) == ("ok", "llm", True)
    assert decision.rationale == "Because."


def test_an_llm_that_tries_nothing_costs_none_of_the_rules_remedies():
    outcome, requests = search(in_turn(commit("default_blend")))
    assert (len(requests), outcome.status, outcome.decision.planner) == (1, "ok", "rules")
    by_rules = outcome_of(ODD_CYCLE, weighted_mape_goal=0.001)
    np.testing.assert_array_equal(outcome.forecast, by_rules.forecast)


def test_a_poor_choice_costs_little():
    series = series_of(seasonal(72))
    outcome, _ = search(in_turn(fit({"model": "naive"}), commit("naive")), series)
    assert {m.candidate.name: m.weight for m in outcome.members}["naive"] == pytest.approx(0.1)


def test_the_first_message_has_the_description_the_findings_the_baselines_and_six_tools():
    _, [request] = search(in_turn(commit("default_blend")), description='Say "hi"\n}')
    briefing = json.loads(request.opening)
    assert briefing["description"] == 'Say "hi"\n}'
    assert briefing["data"]["unusual_period"] == 15
    assert {"default_blend", "snaive"} <= briefing["scores"].keys()
    assert request.tools == [
        *("summarize_data", "list_forecasters", "inspect_forecaster"),
        *("fit_candidate", "score", "commit"),
    ]


def test_every_tool_answers_and_the_transcript_keeps_the_results():
    looking = calls(
        ("summarize_data", {}),
        ("list_forecasters", {"family": "intermittent"}),
        ("inspect_forecaster", {"model": "ets"}),
        ("score", {"names": ["theta"]}),
    )
    outcome, _ = search(in_turn(looking, commit("theta")))
    steps = outcome.decision.transcript
    results = {step.tool: json.loads(step.content) for step in steps if step.role == "tool"}
    assert results["summarize_data"]["profile"]["observed"] == 66
    assert "croston" in results["list_forecasters"] and "ets" not in results["list_forecasters"]
    assert "box_cox" in results["inspect_forecaster"]["options"]
    assert results["score"]["wmape"] == results["commit"]["wmape"] > 0


@pytest.mark.parametrize(
    ("mistake", "told"),
    [
        (calls(("fit_candidate", "{not json")), "Invalid arguments"),
        (call("run_python", code="1"), "no such tool"),
        (fit({"model": "ets", "box_cox": "cube"}), "box_cox"),
        (fit({"model": "oracle"}), "not on offer"),
        (fit({"model": "theta"}), "tried already"),
        (fit({"model": "ets", "regressors": ["price"]}), "Unknown regressors"),
        (commit("tbats"), "has no score"),
        (fit("ets(box_cox=[log)"), "write a candidate as in"),
        (fit("ets(cap)"), "cap needs a value"),
        (fit("ets(cap=nan)"), "finite"),
        (fit("combonet(box_cox=log)"), "takes some of"),
        (commit("default_blend(start=March)"), "write a date as"),
        (commit("default_blend(start=2023-13)"), "Month out of range"),
        (commit("default_blend(start=2031)"), "periods would be left"),
        (commit("default_blend(leave_out=[1999])"), "leaves nothing out"),
        (commit("default_blend(leave_out=[2022/2021])"), "ends before it begins"),
        (commit("default_blend(floor=2, cap=1)"), "floor is above the cap"),
        (say("I would pick ETS."), "Answer with a tool call"),
    ],
)
def test_a_mistake_goes_back_to_the_llm_and_costs_no_round(mistake, told):
    outcome, requests = search(in_turn(mistake, fit(RIGHT), commit(RIGHT_NAME)), max_iter=1)
    assert told in requests[1].last
    assert member_names(outcome) == [RIGHT_NAME]


def test_rounds_end_at_max_iter():
    replies = fit({"model": "naive"}), fit(RIGHT), commit("default_blend")
    outcome, requests = search(in_turn(*replies), max_iter=1)
    assert "No rounds are left" in requests[2].text
    assert RIGHT_NAME not in {trial.candidate.name for trial in outcome.trials}


def test_rounds_end_when_the_goal_is_met():
    _, requests = search(in_turn(fit(RIGHT), commit(RIGHT_NAME)), weighted_mape_goal=0.05)
    assert requests[1].last == f'Call commit now. The leaders are ["{RIGHT_NAME}"].'


def test_a_default_blend_that_meets_the_goal_costs_no_request():
    outcome, requests = search(in_turn(commit("ets")), weighted_mape_goal=0.5)
    assert requests == []
    assert outcome.status == "ok"


def test_an_llm_that_never_commits_gets_the_best_of_what_it_scored():
    outcome, requests = search(in_turn(fit(RIGHT, {"model": "naive"}), say("Hmm.")), max_steps=6)
    assert len(requests) == 6
    assert RIGHT_NAME in requests[-1].last
    assert member_names(outcome) == [RIGHT_NAME]
    assert (outcome.status, outcome.decision.committed) == ("fallback", False)
    assert "did not commit" in outcome.reason


@pytest.mark.parametrize("reply", [refuse(), filtered()])
def test_refusals_end_in_the_default_blend(reply):
    outcome, _ = search(in_turn(reply), max_steps=2)
    assert outcome.status == "fallback"
    assert np.isfinite(outcome.forecast).all()


@pytest.mark.parametrize("reply", [fail(429), fail(500), malformed(), say("Late.").after(1)])
def test_an_outage_gives_the_forecast_of_the_rules(reply):
    outcome, _ = search(in_turn(reply), llm={"timeout": 0.3, "max_retries": 0})
    assert (outcome.status, outcome.decision.planner) == ("fallback", "rules")
    ruled = outcome_of(ODD_CYCLE, weighted_mape_goal=0.001)
    assert outcome.forecast.tolist() == ruled.forecast.tolist()


def test_one_429_is_retried():
    replies = iter([fail(429), commit("default_blend")])
    assert search(lambda request: next(replies))[0].status == "ok"


def test_three_rounds_take_four_requests_whose_size_does_not_grow_with_the_series():
    rounds = [
        fit(*({"model": model, **recipe} for model in ("theta", "mean", "naive")))
        for recipe in ({"clean_outliers": True}, {"level_shift": True}, {"seasonal_periods": [5]})
    ]
    tokens = []
    for length in (100, 10_000):
        series = series_of(seasonal(length, period=7, noise=20), "day")
        _, requests = search(in_turn(*rounds, commit("default_blend")), series)
        assert len(requests) == 4
        tokens.append(sum(len(json.dumps(request.body)) for request in requests) / 4)
    assert max(tokens) < 6_000
    assert tokens[1] == pytest.approx(tokens[0], rel=0.1)


def test_every_request_starts_alike_so_that_a_provider_can_cache_it():
    script = in_turn(fit(RIGHT), commit("default_blend"))
    _, (first, second) = search(script, description="Shops.")
    _, (other, _) = search(script, series_of(seasonal(40, level=900)), description="Shops.")
    assert second.messages[:2] == first.messages
    assert first.body["tools"] == second.body["tools"] == other.body["tools"]
    assert first.system == other.system
    shared = first.opening.partition(',"data":')[0]
    assert other.opening.startswith(shared)
    assert json.loads(shared + "}").keys() == {"description", "models"}


@pytest.mark.parametrize("send_values", [True, False])
def test_with_values_withheld_nothing_that_is_sent_depends_on_the_units(send_values, monkeypatch):
    def quoting(problem):
        raise ValueError(f"cannot take {problem.y[-1] * problem.unit}")

    monkeypatch.setitem(LOCAL_MODELS, "mean", replace(LOCAL_MODELS["mean"], function=quoting))
    values = seasonal(48)
    values[20] *= 3
    looking = calls(("summarize_data", {}), ("score", {"names": ["theta"]}))
    script = in_turn(fit(RIGHT, {"model": "mean"}), looking, commit("default_blend"))
    small, large = (
        search(script, series_of(values * unit), send_values=send_values, metric="mae")[1][-1].text
        for unit in (1, 1024)
    )
    assert "mean could not be fitted" in small
    assert (small == large) is not send_values
