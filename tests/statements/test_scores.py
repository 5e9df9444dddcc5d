"""Each event and override is scored by itself, as actuals arrive."""

import numpy as np
import pytest

import combocast
from combocast.pipeline.job import Job
from combocast.pipeline.track_record.statement_scores import score_statements
from combocast.project.runs import all_runs
from combocast.report.record import statement_scores
from combocast.runtime import open_runtime
from support.events import QUICK, sheet
from support.hierarchies import keyed_table
from support.projects import run_project
from support.updates import before, rows_of, run_update

pytestmark = pytest.mark.slow

LEVELS = {("North", "Ash"): 100.0, ("North", "Elm"): 300.0, ("South", "Fir"): 50.0}
DATA = keyed_table({place: np.full(27, level) for place, level in LEVELS.items()})
FLAT = {"models_to_run": ["naive"], "combo_variables": ["Region", "City"], "gate": "off", **QUICK}
FLAT |= {"hierarchy": ["Region > City"]}
EVENTS = """
    Region,City,kind,start,percent,amount,reason,statement
    ,,one_off,2024-10,10,,Fair,all
    ,Fir,one_off,2024-10,,-20,Fair,fir
    ,Fir,one_off,2024-12,,7,Fair,again
    ,Fir,one_off,2025-02,,7,Fair,later
"""
OVERRIDES = """
    node,date,percent,amount,value,reason,statement
    North,2024-11,10,,,Hunch,up
    Ash,2024-11,,-30,,Doubt,down
    Fir,FY2025 Q1,,,300,Target,quarter
"""


def scores_of(agent, version):
    rows = rows_of(agent, "statement_accuracy", version).reset_index()
    sums = rows.groupby(["statement", "combo"])[["added", "value_added"]].sum().round(6)
    return {" ".join(names): tuple(row) for names, row in sums.iterrows()}


def test_statements_that_share_a_figure_are_scored_apart_and_follow_a_rename(tmp_path):
    agent = run_project(tmp_path, before(DATA, 3), events=sheet(EVENTS), **FLAT)
    combocast.reconcile_forecast(agent, overrides=sheet(OVERRIDES))
    renamed = sheet("City,kind,start,from\nOak,renamed,2025-01,Elm")
    agent, summary = run_update(tmp_path, DATA, events=renamed, **FLAT)
    expected = {
        "all North--Ash": (10, -10),
        "all North--Oak": (30, -30),
        # Together they take off 15. With only one of them, the miss would have been 20, or 5.
        "all South--Fir": (5, 5),
        "fir South--Fir": (-20, -10),
        "again South--Fir": (7, -7),
        "up North--Ash": (10, 10),
        "up North--Oak": (30, -30),
        "down North--Ash": (-30, -10),
    }
    assert scores_of(agent, 2) == expected
    assert rows_of(agent, "statement_accuracy", 1)["is_superseded"].all()
    assert "override 'Hunch' on North--(all) (id up) raised the error by 20" in summary["Hurt"]


def test_a_value_for_a_quarter_is_scored_month_by_month_and_outlives_its_version(tmp_path):
    data = keyed_table({("South", "Fir"): np.full(27, 50.0), ("South", "Yew"): np.full(27, 5.0)})
    settings = FLAT | {"keep_versions": 1}
    agent = run_project(tmp_path, before(data, 3), **settings)
    target = sheet("node,date,value,reason,statement\nFir,FY2024 Q4,180,Target,quarter")
    combocast.reconcile_forecast(agent, overrides=target)
    for months in (1, 0):
        agent, summary = run_update(tmp_path, before(data, months), **settings)
        assert scores_of(agent, 2) == {"quarter South--Fir": (20, -20)}
    assert scores_of(agent, 3) == {"quarter South--Fir": (30, -30)}
    assert summary["Hurt"].endswith("by 50")


@pytest.mark.spark
def test_spark_gives_the_same_scores(tmp_path, spark):
    agent = run_project(tmp_path, before(DATA, 3), events=sheet(EVENTS), **FLAT)
    combocast.reconcile_forecast(agent, overrides=sheet(OVERRIDES))
    agent, summary = run_update(tmp_path, DATA, **FLAT)
    expected, settings = scores_of(agent, 2), agent.settings_for("spark")
    with open_runtime(settings) as runtime:
        *earlier, run = all_runs(runtime)
        score_statements(job := Job(runtime, run, settings), earlier)
        worst = statement_scores(job, earlier, 10)[0]
    assert scores_of(agent, 2) == expected
    assert summary["Hurt"].startswith(f"{worst['kind']} {worst['reason']!r}")
