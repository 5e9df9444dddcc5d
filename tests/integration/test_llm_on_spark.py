"""One job on Spark, in which a scripted server treats each combo differently.

It proves the plumbing, and not that an LLM helps.
"""

import json
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import combocast
from combocast.pipeline.fitting.search import checked_endpoint
from combocast.runtime import open_runtime
from support.projects import agent_for, long_table, run_project, seasonal, table_of
from support.scripted_llm import ScriptedLlm, call, calls, fail, malformed, refuse, say

pytestmark = [pytest.mark.spark, pytest.mark.slow]

TIMEOUT, STEPS = 15, 3
CHOICE = "theta(seasonal_periods=[15])"
FIT = call("fit_candidate", candidates=[{"model": "theta", "seasonal_periods": [15]}])
OTHER = call("fit_candidate", candidates=[{"model": "naive"}])
DEFAULT = call("commit", names=["default_blend"])
OPTIONS = {
    "id_start": "start=2022-01",
    "id_leave_out": "leave_out=[2024-01/2024-03]",
    "id_damping": "damping=0.5",
    "id_floor": "floor=135",
    "id_cap": "cap=115",
}
SETTINGS = {
    "max_steps": STEPS,
    "llm_revisions": False,
    "weighted_mape_goal": 0,
    "run_global_models": False,
}
# Each combo's replies by turn, and how many requests that makes when held only once.
CHATS = {
    "id_chooses": ([FIT, call("commit", names=[CHOICE])], 2),
    "id_accepts": ([OTHER, DEFAULT], 2),
    "id_garbles": ([calls(("fit_candidate", "{not json")), DEFAULT], 2),
    "id_dithers": ([say("Let me think.")] * STEPS, STEPS),
    "id_refuses": ([refuse()] * STEPS, STEPS),
    "id_limited": ([fail(429)], 1),
    "id_too_slow": ([DEFAULT.after(TIMEOUT + 1)], 1),
    "id_not_json": ([malformed()], 1),
    **{name: ([call("commit", names=[f"default_blend({x})"])], 1) for name, x in OPTIONS.items()},
}
HISTORY = long_table(dict.fromkeys(CHATS, seasonal(72, noise=3, period=15)))


def combo_of(request):
    return json.loads(request.opening)["data"]["series"]["id"]


def forecasts_of(agent):
    return table_of(agent, "forecasts").pivot(index="date", columns="combo", values="forecast")


@pytest.fixture(scope="module")
def job(spark, tmp_path_factory):
    with ScriptedLlm(lambda request: CHATS[combo_of(request)][0][request.turn]) as server:
        agent = agent_for(
            tmp_path_factory.mktemp("llm"),
            spark.createDataFrame(HISTORY),
            llm=server.llm(max_retries=0, timeout=TIMEOUT),
            num_cores=2,
            **SETTINGS,
        )
        assert agent.settings.engine == "spark"
        combocast.iterate_forecast(agent)
    best = table_of(agent, "best_runs").set_index("combo")
    return SimpleNamespace(
        requests=server.requests, checks=server.checks, forecasts=forecasts_of(agent), best=best
    )


def test_the_llms_choice_changes_the_forecast(job):
    assert json.loads(job.best.members["id_chooses"])[0]["candidate"] == CHOICE
    assert not np.allclose(job.forecasts["id_chooses"], job.forecasts["id_accepts"], rtol=0.02)


def test_an_experts_options_act_as_they_do_on_the_local_engine(job, tmp_path):
    def script(request):
        return CHATS[combo][0][0] if (combo := combo_of(request)) in OPTIONS else DEFAULT

    with ScriptedLlm(script) as server:
        local = run_project(tmp_path, HISTORY, llm=server.llm(), engine="local", **SETTINGS)
    pd.testing.assert_frame_equal(job.forecasts[[*OPTIONS]], forecasts_of(local)[[*OPTIONS]])
    for combo, option in OPTIONS.items():
        assert f"({option.partition('=')[0]}=" in job.best.members[combo]
        assert not np.allclose(job.forecasts[combo], job.forecasts["id_accepts"])


def test_no_chat_holds_another_combos_messages(job):
    for request in job.requests:
        assert [combo for combo in CHATS if combo in request.text] == [combo_of(request)]


def test_no_conversation_happens_twice(job):
    expected = {combo: requests for combo, (_, requests) in CHATS.items()}
    assert Counter(map(combo_of, job.requests)) == expected


def test_every_kind_of_trouble_ends_in_a_forecast(job):
    assert job.forecasts.shape == (6, len(CHATS))
    assert np.isfinite(job.forecasts).all(axis=None)
    by_the_llm = job.best.query("planner == 'llm' and committed")
    assert set(by_the_llm.index) == {"id_chooses", "id_accepts", *OPTIONS}
    assert job.best.loc["id_garbles", ["planner", "status"]].tolist() == ["rules", "ok"]
    assert set(job.best.status[["id_limited", "id_too_slow", "id_not_json"]]) == {"fallback"}


def test_a_worker_checks_the_llm_too(job):
    assert len(job.checks) == 2


def test_an_llm_that_only_the_driver_reaches_has_its_chats_held_there(
    usual_spark, tmp_path, caplog
):
    with ScriptedLlm(None, on_check=lambda _: server.stop() or "OK") as server:
        history = long_table({"a": seasonal()})
        agent = agent_for(tmp_path, history, llm=server.llm(max_retries=0), engine="spark")
        with open_runtime(agent.settings) as runtime:
            assert checked_endpoint(runtime, agent.settings).is_on_driver
    assert "the driver will hold the chats" in caplog.text
    assert "cannot be reached" in caplog.text
