"""The LLM, the storage and MLflow fail; and the token budget runs out."""

import re
import socket
from collections import Counter

import pytest

import combocast
from combocast.pipeline.fitting import series as series_stage
from support.faults import COMBOS, agent_with, assert_only_these_fell_back, combo_of, thoughtful
from support.jobs import assert_same_tables, stored
from support.scripted_llm import INPUT_TOKENS, OUTPUT_TOKENS, fail

pytestmark = pytest.mark.slow

PER_COMBO = 2 * (INPUT_TOKENS + OUTPUT_TOKENS)


@pytest.fixture(autouse=True)
def _a_wave_is_one_combo(monkeypatch):
    monkeypatch.setattr(series_stage, "_WAVE_PER_CHAT", 1)


def test_the_llm_dies_half_way(tmp_path, server, undisturbed):
    def die_after_b(request):
        if combo_of(request) == "b" and request.turn:
            server.stop()
        return thoughtful(request)

    server.script = die_after_b
    combocast.iterate_forecast(agent_with(tmp_path, server))
    reasons = assert_only_these_fell_back(tmp_path / "test", undisturbed, ["c", "d"])
    assert "cannot be reached" in reasons["c"]


@pytest.mark.parametrize("table", ["_series", "eda", "current_forecast"])
def test_the_storage_refuses_a_write(tmp_path, server, undisturbed, table):
    agent, blocker = agent_with(tmp_path, server), tmp_path / "test" / table
    blocker.parent.mkdir()
    blocker.write_text("a file, where the table's folder belongs")
    with pytest.raises(combocast.CombocastError, match=f"Could not (read|write) .*{table}"):
        combocast.iterate_forecast(agent)
    blocker.unlink()
    combocast.iterate_forecast(agent)
    assert "forecasts" in assert_same_tables(tmp_path / "test", undisturbed)
    assert Counter(map(combo_of, server.requests)) == dict.fromkeys(COMBOS, 2)


def test_mlflow_is_down(tmp_path, server, undisturbed, caplog):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        uri = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        combocast.iterate_forecast(agent_with(tmp_path, server, mlflow={"uri": uri}))
    assert "MLflow" in caplog.text
    assert "forecasts" in assert_same_tables(tmp_path / "test", undisturbed)


@pytest.mark.parametrize(
    ("budget", "paid", "chats_on"),
    [(2 * PER_COMBO - 1, 1, "workers"), (3 * PER_COMBO, 3, "driver")],
)
def test_a_budget_goes_to_the_most_at_stake_and_the_rules_plan_the_rest(
    tmp_path, server, undisturbed, caplog, budget, paid, chats_on
):
    ranked = stored(undisturbed / "_series").sort_values("stake", ascending=False).combo.tolist()
    assert ranked != COMBOS
    llm = server.settings(chats_on=chats_on)  # with room for all four in a wave
    combocast.iterate_forecast(agent_with(tmp_path, server, llm=llm, token_budget=budget))
    reasons = assert_only_these_fell_back(tmp_path / "test", undisturbed, sorted(ranked[paid:]))
    assert reasons[ranked[-1]] == f"The token_budget of {budget} was spent, so the rules chose."
    assert f"the rules plan the other {4 - paid} combos" in caplog.text

    combocast.iterate_forecast(agent_with(tmp_path, server), retry_fallbacks=True)
    assert set(stored(tmp_path / "test/best_runs").query("agent_version == 2").planner) == {"llm"}
    assert Counter(map(combo_of, server.requests)) == dict.fromkeys(COMBOS, 2)


def test_waves_that_cost_nothing_grow_however_small_the_budget(tmp_path, server, capsys):
    server.script = lambda _: fail(503)
    combocast.iterate_forecast(agent_with(tmp_path, server, chats=8, token_budget=1))
    assert re.findall(r"(\d) of 4\b", capsys.readouterr().err) == ["1", "3"]
