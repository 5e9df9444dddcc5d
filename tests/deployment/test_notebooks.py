import json
import re
import runpy
import tempfile
from collections import Counter
from io import StringIO

import numpy as np
import pytest

from combocast.analyst.sql import print_query
from combocast.tables.comparing import COMPARED, PARTS
from support.scripted_llm import ScriptedLlm, call
from support.spark import REPOSITORY
from support.workbooks import assert_totals_match

pytestmark = pytest.mark.slow

NOTEBOOKS = REPOSITORY / "notebooks"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("MPLBACKEND", "Agg")
    monkeypatch.delenv("LLM_MODEL", raising=False)
    return lambda name: runpy.run_path(NOTEBOOKS / name)


def test_each_is_in_the_source_format_of_databricks():
    first_lines = [one.read_text().partition("\n")[0] for one in NOTEBOOKS.glob("*.py")]
    assert first_lines == ["# Databricks notebook source"] * 5


def test_the_first_forecast(run):
    assert len(run("1_first_forecast.py")["forecast"]) == 6 * 12


def test_the_planted_fault_is_taken_out(run):
    steps = run("2_the_agents_reasoning.py")["steps"]
    assert steps.content.str.contains('"effects_taken_out":["shock"]', regex=False).any()


def test_the_typed_description_reaches_the_llm(run, monkeypatch, capsys):
    with ScriptedLlm(lambda _: call("commit", names=["default_blend"])) as server:
        monkeypatch.setenv("LLM_MODEL", "scripted")
        monkeypatch.setenv("LLM_BASE_URL", server.url)
        monkeypatch.setenv("LLM_API_KEY", "a-key-for-this-test")
        typed = run("2_the_agents_reasoning.py")["description"]
    assert json.loads(server.requests[-1].opening)["description"] == typed
    assert server.requests[-1].headers["authorization"] == "Bearer a-key-for-this-test"
    assert typed in capsys.readouterr().out


def test_the_monthly_cycle(run):
    south = run("3_the_monthly_cycle.py")["march"].query("Region == 'South' and not is_leaf")
    assert south.forecast.item() == pytest.approx(1.1 * south.model_forecast.item())


def test_every_bridge_of_the_finance_teams_quarter_adds_up(run, shared_data):
    found = run("5_a_finance_teams_quarter.py")
    bridge, totals = found["table"]("bridge"), found["table"]("forecast_totals")
    made = bridge.drop_duplicates(["agent_version", *COMPARED])["comparison"]
    assert Counter(made) == {"version": 3, "scenario": 2, "budget": 1}
    change = bridge["total_after"] - bridge["total_before"]
    np.testing.assert_allclose(bridge[list(PARTS)].sum(axis="columns"), change, rtol=0, atol=0.05)

    year = "combo == '(all)--(all)--(all)' and period == 'year' and fiscal_year == 2020"
    outlook = totals.query(year).set_index("agent_version")
    board = bridge.query(f"{year} and agent_version == 4 and against_version == 1").iloc[0]
    assert board["total_before"] == pytest.approx(outlook["total"][1])
    assert board["total_after"] == pytest.approx(outlook["total"][4])
    assert min(board["events"], board["overrides"]) > 0
    np.testing.assert_allclose(outlook["budget_amount"], 1.03 * outlook["last_year"])
    lines = ["(all)--(all)--(all)", "nontax--(all)--(all)"]
    assert_totals_match(found["workbook"], totals.query("agent_version == 4"), lines, "FY2020")


@pytest.mark.spark
def test_sql_over_tables_in_sparks_own_catalog(run, spark, tmp_path):
    spark.sql(f"CREATE SCHEMA notebook LOCATION '{tmp_path}/schema'")
    spark.catalog.setCurrentDatabase("notebook")
    try:
        agent = run("4_sql.py")["agent"]
        cells = re.findall(r"%sql\n((?:# MAGIC .*\n)+)", (NOTEBOOKS / "4_sql.py").read_text())
        assert [spark.sql(cell.replace("# MAGIC ", "")).count() for cell in cells] == [24, 4, 6]
        print_query(
            agent.settings, "SELECT count(*) FROM current_forecast", "csv", out := StringIO()
        )
        assert out.getvalue().split()[-1] == "24"
    finally:
        spark.catalog.setCurrentDatabase("default")
