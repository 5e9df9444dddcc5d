import anyio
import numpy as np
import pandas as pd
import pytest
from mcp import Client

import combocast
from combocast.agent.tools import TOOLS
from combocast.integrations.mcp import workspace
from combocast.integrations.mcp.server import public_server
from combocast.llm.chat import tool_spec
from support.mcp_clients import use
from support.projects import long_table, run_project, seasonal

pytestmark = pytest.mark.anyio

HISTORY = long_table({"a": seasonal()})
ASKED = {"target_variable": "value", "date_type": "month", "forecast_horizon": 6}
CHEAP = {"models_to_run": ["snaive"]}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("mcp")
    for name in ("served", "served-not"):
        (root / name).mkdir()
        HISTORY.drop(columns="id").to_csv(root / name / "one.csv", index=False)
    return root


@pytest.fixture(scope="module")
def batch(root):
    return run_project(root / "served", HISTORY, max_iter=0)


@pytest.fixture(scope="module")
async def client(root):
    async with Client(public_server([root / "served"]), raise_exceptions=True) as client:
        yield client


def table_of(values, **more):
    dates = pd.date_range("2020-01-31", periods=len(values), freq="ME").astype(str).tolist()
    return {"Date": dates, "value": list(values), **more}


async def load(client, **arguments):
    return await use(client, "load_series", **{**ASKED, "settings": CHEAP, **arguments})


async def test_the_six_tools_are_the_ones_that_an_llm_gets_plus_an_id(client):
    served = {tool.name: tool for tool in (await client.list_tools()).tools}
    assert served.keys() - TOOLS.keys() == {"load_series", "get_forecast", "query_project"}
    for name, tool in TOOLS.items():
        spec, schema = tool_spec(name, tool.__doc__, tool), served[name].input_schema
        assert served[name].description == spec.description
        assert set(schema["required"]) == {"search_id", *spec.parameters.get("required", [])}
        del schema["properties"]["search_id"]
        assert schema["properties"] == spec.parameters["properties"]


async def test_the_forecast_and_its_intervals_are_those_of_a_batch_job(client, batch):
    search_id = (await load(client, file="one.csv", settings={}))["search_id"]
    await use(client, "commit", search_id=search_id, names=["default_blend"])
    result = await use(client, "get_forecast", search_id=search_id)
    expected = combocast.get_agent_forecast(batch)
    for column in ("forecast", "lo_95", "lo_80", "hi_80", "hi_95"):
        assert result[column] == pytest.approx(expected[column].tolist())
    best = combocast.get_best_agent_run(batch)
    assert result["holdout_wmape"] == pytest.approx(best.holdout_wmape.item())


async def test_a_regressor_in_a_table_drives_the_forecast(client):
    promo = np.random.default_rng(0).integers(0, 2, 54)
    values = [*(seasonal(noise=1) + 80 * promo[:48]), *[None] * 6]
    table = table_of(values, promo=promo.tolist())
    loaded = await load(
        client, table=table, external_regressors=["promo"], metric="mae", settings={}
    )
    search = {"search_id": loaded["search_id"]}
    proposal = {"model": "regression", "regressors": ["promo"]}
    fitted = await use(client, "fit_candidate", **search, candidates=[proposal])
    await use(client, "commit", **search, names=fitted["leaders"])
    result = await use(client, "get_forecast", **search)
    assert result["date"][:2] == ["2024-01-31", "2024-02-29"]
    assert np.allclose(result["forecast"], seasonal(54, noise=0)[48:] + 80 * promo[48:], atol=5)
    assert result["holdout_mae"] < 3


async def test_a_total_beside_its_parts_may_be_the_one_series(client):
    parts = {"East": seasonal(), "West": seasonal(seed=1)}
    rows = long_table({**parts, "All": sum(parts.values())}).astype({"Date": str})
    assert "search_id" in await load(client, table=rows.to_dict("list"), keys={"id": "All"})


async def test_the_holdout_is_shown_only_once_the_choice_is_final(client):
    search = {"search_id": (await load(client, file="one.csv"))["search_id"]}
    assert "commit first" in (await use(client, "get_forecast", **search))["error"]
    await use(client, "commit", **search, names=["default_blend"])
    assert "is committed" in (await use(client, "commit", **search, names=["snaive"]))["error"]
    again = await use(client, "fit_candidate", **search, candidates=[{"model": "snaive"}])
    assert "is committed" in again["error"]


async def test_a_series_too_short_to_search_still_gets_a_forecast(client):
    loaded = await load(client, table=table_of([5, 6, 7, 8]), forecast_horizon=2)
    assert "nothing to backtest" in loaded["next"]
    result = await use(client, "get_forecast", search_id=loaded["search_id"])
    assert (result["forecast"], result["holdout_wmape"]) == ([8, 8], None)


async def test_warnings_about_the_input_reach_only_the_client_that_sent_it(client):
    notes = {}

    async def send(sign):
        table, settings = table_of(sign * seasonal()), {**CHEAP, "negative_forecast": False}
        notes[sign] = (await load(client, table=table, settings=settings))["notes"]

    async with anyio.create_task_group() as both:
        both.start_soon(send, 1)
        both.start_soon(send, -1)
    assert notes[1] == []
    assert "negative_forecast" in notes[-1][0]


async def test_the_search_least_recently_used_lapses(root, monkeypatch):
    monkeypatch.setattr(workspace, "MOST_SEARCHES", 2)
    async with Client(public_server([root])) as client:
        first, second = [(await load(client, file="served/one.csv"))["search_id"] for _ in "ab"]
        await use(client, "list_forecasters", search_id=first)
        await load(client, file="served/one.csv")
        assert "snaive" in await use(client, "list_forecasters", search_id=first)
        assert "load_series" in (await use(client, "list_forecasters", search_id=second))["error"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either file or table"),
        ({"file": "absent.csv"}, "is not a file"),
        ({"file": "nul\0.csv"}, "Invalid arguments"),
        ({"file": "one.csv", "target_variable": "valu"}, "Did you mean"),
        ({"file": "one.csv", "forecast_horizon": 0}, "forecast_horizon"),
        ({"file": "one.csv", "settings": {"input_data": "x"}}, "cannot hold input_data"),
        ({"file": "one.csv", "settings": {"models_to_run": ["global_lightgbm"]}}, "batch job"),
        ({"table": {"Date": ["2024-01-01"], "value": []}}, "one length"),
        ({"table": table_of(["n/a?"] * 9)}, "value"),
        ({"table": table_of(range(9), id=["a"] * 9), "keys": {"id": "b"}}, "one of: a"),
        ({"table": {"Date": ["2024-01-01"] * 9, "value": [1] * 9}}, "repeated_rows"),
    ],
)
async def test_bad_input_is_explained(client, arguments, message):
    assert message in (await load(client, **arguments))["error"]


async def test_nothing_is_read_outside_the_folders(client, root):
    outside = root / "served-not/one.csv"
    (root / "served/link.csv").symlink_to(outside)
    for file in (str(outside), "../served-not/one.csv", "link.csv", "../served-not/absent.csv"):
        assert "outside the folders" in (await load(client, file=file))["error"]
    assert "outside the folders" in (await load(client, file=outside.as_uri()))["error"]
    (root / "served/linked").mkdir()
    (root / "served/linked/runs").symlink_to(outside.parent)
    for project in ("linked", "../served-not"):
        assert "outside" in (await use(client, "query_project", project=project))["error"]
    async with Client(public_server([])) as no_folders:
        assert "reads no files" in (await load(no_folders, file=str(outside)))["error"]


async def test_a_stored_project_can_be_queried_and_nothing_else(client, batch, root):
    async def query(sql):
        return await use(client, "query_project", project="test", query=sql)

    assert "hi_95" in (await query(None))["tables"]["forecasts"]["columns"]
    rows = (await query("SELECT date, forecast FROM forecasts ORDER BY date"))["rows"]
    assert rows[0]["date"] == "2025-01-01"
    assert [row["forecast"] for row in rows] == combocast.get_agent_forecast(
        batch
    ).forecast.tolist()
    assert "read-only" in (await query("DROP VIEW forecasts"))["error"]
    assert "disabled" in (await query(f"FROM read_csv('{root}/served-not/one.csv')"))["error"]
    assert "1000 rows" in (await query("FROM range(1001)"))["error"]
    (root / "served/empty").mkdir()
    assert "not a project" in (await use(client, "query_project", project="empty"))["error"]
