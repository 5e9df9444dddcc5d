import json
from collections import Counter
from pathlib import Path

import pytest

import combocast
from combocast.agent import global_recipe
from combocast.evaluation.groundwork import CohortFitter
from support.jobs import assert_same_tables
from support.projects import agent_for, files_of, long_table, run_project, seasonal, table_of
from support.scripted_llm import ScriptedLlm, call, fail
from support.varied_chats import ODD_CYCLE, ODD_CYCLE_TREES, VARIED_LLM, VARIED_SETTINGS, varied

pytestmark = pytest.mark.slow

NAMES = ["alpha", "bravo", "charlie", "delta"]
DATA = long_table({name: seasonal(seed=seed, noise=15) for seed, name in enumerate(NAMES)})
QUICK = {"models_to_run": ["theta", "naive"]}
COMMIT = call("commit", names=["default_blend"])


def combo_of(request):
    return json.loads(request.opening)["data"].get("series", {}).get("id")


@pytest.fixture(scope="module")
def held_by_workers(tmp_path_factory):
    """A project, the requests that it made, and its server, whose address a reason may quote."""
    folder = tmp_path_factory.mktemp("workers")
    with ScriptedLlm(varied, like="openai") as server:
        agent = run_project(folder, ODD_CYCLE, llm=server.llm(**VARIED_LLM), **VARIED_SETTINGS)
        yield agent, tuple(server.requests), server


def test_each_combo_has_one_chat_of_its_own_within_the_concurrency_limit(tmp_path):
    def script(request):
        if request.turn == 0:
            return call("summarize_data").after(0.2)
        return call("commit", names=["theta"], rationale=f"For {combo_of(request)}.")

    with ScriptedLlm(script) as server:
        agent = agent_for(tmp_path, DATA, llm=server.llm(max_concurrency=2), **QUICK)
        summary = combocast.iterate_forecast(agent)
        combocast.iterate_forecast(agent)
    assert Counter(map(combo_of, server.requests)) == dict.fromkeys(NAMES, 2)
    assert server.checks[0].body["tools"] == server.requests[0].body["tools"]
    for request in server.requests:
        assert [name for name in NAMES if name in request.text] == [combo_of(request)]
    assert server.peak_concurrency <= 2
    best = combocast.get_best_agent_run(agent)
    assert best["rationale"].tolist() == [f"For {name}." for name in NAMES]
    assert best["tokens"].tolist() == [220] * 4
    assert "committed 4 of 4 combos (100%); 880 tokens" in str(summary)


def test_workers_share_the_concurrency_limit(tmp_path):
    many = long_table({f"s{seed}": seasonal(seed=seed, noise=15) for seed in range(24)})
    with ScriptedLlm(lambda _: COMMIT.after(0.5)) as server:
        run_project(tmp_path, many, llm=server.llm(max_concurrency=4), num_cores=2, **QUICK)
    assert 2 <= server.peak_concurrency <= 4


def test_retrying_redoes_only_the_fallbacks(tmp_path):
    down = {"bravo"}
    with ScriptedLlm(lambda request: fail(503) if combo_of(request) in down else COMMIT) as server:
        agent = run_project(tmp_path, DATA, llm=server.llm(max_retries=0), **QUICK)
        down.clear()
        server.requests.clear()
        combocast.iterate_forecast(agent, retry_fallbacks=True)
        assert combocast.iterate_forecast(agent, retry_fallbacks=True).agent_version == 2
    assert list(map(combo_of, server.requests)) == ["bravo"]
    before = combocast.get_best_agent_run(agent, agent_version=1)
    assert before["status"].tolist() == ["ok", "fallback", "ok", "ok"]
    assert combocast.get_best_agent_run(agent)["status"].tolist() == ["ok"] * 4
    assert table_of(agent, "runs").sort_values("agent_version")["tokens"].tolist() == [330, 440]


def test_a_wrong_key_stops_the_job_before_anything_is_written(tmp_path):
    with ScriptedLlm(lambda request: COMMIT, on_check=lambda request: fail(401)) as server:
        with pytest.raises(combocast.UserError, match="key"):
            run_project(tmp_path, DATA, llm=server.llm())
        assert server.requests == []
    assert not files_of(tmp_path)


def test_a_key_that_the_server_echoes_is_stored_nowhere(tmp_path, monkeypatch, capfd):
    key = "sk-planted-0123456789"
    monkeypatch.setenv("SCRIPTED_KEY", key)
    with ScriptedLlm(lambda request: fail(500, request.headers["authorization"])) as server:
        agent = run_project(tmp_path, DATA, llm=server.llm(max_retries=0), **QUICK)
    assert key in server.requests[0].headers["authorization"]
    assert set(combocast.get_best_agent_run(agent)["status"]) == {"fallback"}
    tables = [log.parent.name for log in tmp_path.glob("test/*/_delta_log")]
    stored = "".join(table_of(agent, table).to_csv() for table in tables)
    assert "The LLM failed" in stored
    assert key not in stored + "".join(capfd.readouterr())


def test_one_extra_chat_chooses_the_global_recipe(held_by_workers):
    agent, requests, _ = held_by_workers
    assert [request.turn for request in requests if not combo_of(request)] == [0, 1, 2]
    candidates = set(combocast.get_summarized_models(agent)["candidate"])
    assert {one for one in candidates if "global" in one} == {ODD_CYCLE_TREES}
    assert table_of(agent, "transcripts").query("combo.isna()")["input_tokens"].sum() == 300


def test_with_values_withheld_each_chat_is_shown_an_index(held_by_workers):
    shown = [json.loads(one.opening)["data"] for one in held_by_workers[1] if combo_of(one)]
    assert {("index" in data, "values" in data) for data in shown} == {(True, False)}


def test_chats_that_the_driver_holds_give_the_same_tables(held_by_workers, tmp_path, monkeypatch):
    agent, requests, server = held_by_workers
    server.requests, server.peak_concurrency, panel_fits = [], 0, []

    class Watched(CohortFitter):
        def fit(self, forecaster, candidate, starts):
            panel_fits.append(candidate.name)
            return super().fit(forecaster, candidate, starts)

    monkeypatch.setattr(global_recipe, "CohortFitter", Watched)
    llm = server.llm(**VARIED_LLM, chats_on="driver", max_concurrency=3)
    run_project(tmp_path, ODD_CYCLE, llm=llm, **VARIED_SETTINGS)
    compared = assert_same_tables(tmp_path / "test", Path(agent.settings.project_root))
    assert {"forecasts", "transcripts", "best_runs"} <= compared
    assert set(table_of(agent, "best_runs").status) == {"ok", "fallback"}
    assert sorted(one.text for one in server.requests) == sorted(one.text for one in requests)
    assert 2 <= server.peak_concurrency <= 3
    assert panel_fits == ["global_lightgbm", ODD_CYCLE_TREES]
