"""A replay's rows and its scorecard, through `sql`, `ask` and MCP."""

import io
import json
import shutil

import anyio
import pandas as pd
import pytest
from mcp import Client

import combocast
from combocast.analyst.sql import print_query
from combocast.integrations.mcp.server import public_server
from support.mcp_clients import use
from support.projects import agent_for, long_table, seasonal
from support.scripted_analyst import analyst, ask, step, with_settings

HISTORY = long_table({"a": seasonal(), "b": seasonal(seed=1)}).rename(columns={"id": "Source"})
VERDICT = "SELECT finding FROM replay_scorecard WHERE topic = 'Who was better'"


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    """A project with no version, and what its replay printed. The planners ran 5% high."""
    last = HISTORY[HISTORY["Date"] == "2024-12-01"]
    planners = pd.DataFrame({"Source": last["Source"], "forecast": 1.05 * last["value"]})
    agent = agent_for(
        tmp_path_factory.mktemp("replayed"),
        HISTORY,
        combo_variables=["Source"],
        effort="fast",
        models_to_run=["theta"],
        other_forecasts={"planners": planners.assign(origin="2024-11", date="2024-12")},
    )
    return agent, str(combocast.replay_forecast(agent, 2))


def rows_of(agent, query):
    print_query(agent.settings, query, "json", out := io.StringIO())
    return json.loads(out.getvalue())


def test_the_scorecard_has_what_the_replay_printed(replayed):
    agent, printed = replayed
    rows = rows_of(agent, "FROM replay_scorecard")
    assert all(row["topic"] in printed and row["finding"] in printed for row in rows)
    assert "against their 5.0%" in rows_of(agent, VERDICT)[0]["finding"]
    assert {"name": "replay_scorecard"} in rows_of(agent, "SHOW TABLES")


@pytest.mark.parametrize("has_version", [False, True])
def test_a_question_is_answered_from_the_replay(replayed, tmp_path, has_version):
    shutil.copytree(replayed[0].settings.path, tmp_path / "copy")
    agent = with_settings(replayed[0], path=tmp_path / "copy")
    if has_version:
        combocast.iterate_forecast(agent)
    steps = [step("verdict", VERDICT, tables=["replay_scorecard"])]
    answer, requests = ask(agent, analyst(steps, lambda _: "The planners were 5.0% off."))
    assert answer.warnings == ()
    briefing = next(request.opening for request in requests if "# Tables" in request.opening)
    assert "select all of replay_scorecard" in briefing and "## replay_forecasts" in briefing
    assert ("there is only a replay" in briefing) is not has_version
    again = combocast.ask_agent(agent, rerun=answer.number)
    assert again.tables["verdict"].equals(answer.tables["verdict"])


def test_an_mcp_client_finds_the_scorecard_and_the_name_of_a_key(replayed):
    agent, _ = replayed

    async def query(sql):
        async with Client(public_server([agent.settings.path])) as client:
            return await use(client, "query_project", project="test", query=sql)

    assert list(anyio.run(query, None)["tables"]) == ["replay_forecasts", "replay_scorecard"]
    assert anyio.run(query, VERDICT)["rows"] == rows_of(agent, VERDICT)
    error = anyio.run(query, "FROM forecasts")["error"]
    assert "Source is called key_Source" in error and "no finished forecast" in error
